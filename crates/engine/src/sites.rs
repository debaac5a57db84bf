//! Breakpoint instructions in memory. One site serves everyone who wants to stop at its address.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::{Rc, Weak};

use symbols::LoadedModule;

use crate::Result;
use crate::detours::{Detours, Position};

/// Memory that holds code.
pub(crate) trait Code {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()>;
    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;
    /// Makes every breakpoint instruction trap again, where some were screened.
    fn remove_screens(&self) {}
}

impl Code for host::Process {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(self.read_memory(address, buffer)?)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        Ok(self.write_memory(address, bytes)?)
    }
}

/// A breakpoint instruction, which stays in memory for as long as a clone of this lives.
#[derive(Clone, Debug)]
pub(crate) struct Site(Rc<Claim>);

#[derive(Debug)]
struct Claim {
    table: Weak<Sites>,
    address: u64,
}

impl Site {
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Whether anyone else wants it too.
    pub fn is_shared(&self) -> bool {
        Rc::strong_count(&self.0) > 1
    }

    /// Whether it is at `address` in the memory that `table` describes.
    pub fn is_at(&self, table: &Rc<Sites>, address: u64) -> bool {
        self.0.address == address && table.holds(&self.0)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(table) = self.table.upgrade().filter(|table| table.holds(self)) {
            table.lift(self.address);
        }
    }
}

struct Planted {
    original: Vec<u8>,
    claim: Weak<Claim>,
}

/// The sites of one address space.
pub(crate) struct Sites {
    code: Rc<dyn Code>,
    instruction: Vec<u8>,
    planted: RefCell<BTreeMap<u64, Planted>>,
    /// The original bytes of sites that were lifted while threads ran. A trap from one of them, or
    /// a forked child that has a copy of it, may still turn up.
    retired: RefCell<BTreeMap<u64, Vec<u8>>>,
    detours: RefCell<Detours>,
    /// Whether their instructions are out of memory for now.
    are_withdrawn: Cell<bool>,
}

impl Sites {
    pub fn new(code: Rc<dyn Code>, instruction: &[u8]) -> Rc<Self> {
        let (planted, retired, detours, are_withdrawn) = Default::default();
        let instruction = instruction.to_vec();
        Rc::new(Self { code, instruction, planted, retired, detours, are_withdrawn })
    }

    pub fn plant(self: &Rc<Self>, address: u64) -> Result<Site> {
        let mut planted = self.planted.borrow_mut();
        if let Some(claim) = planted.get(&address).and_then(|site| site.claim.upgrade()) {
            // Its new user wants every hit.
            self.remove_screens();
            return Ok(Site(claim));
        }
        let mut original = vec![0; self.instruction.len()];
        self.code.read(address, &mut original)?;
        // Writing the same bytes shows whether it can be done later.
        let bytes = if self.are_withdrawn.get() { &original } else { &self.instruction };
        self.code.write(address, bytes)?;
        let claim = Rc::new(Claim { table: Rc::downgrade(self), address });
        planted.insert(address, Planted { original, claim: Rc::downgrade(&claim) });
        Ok(Site(claim))
    }

    pub fn remove_screens(&self) {
        self.code.remove_screens();
    }

    pub fn has(&self, address: u64) -> bool {
        self.planted.borrow().contains_key(&address)
    }

    /// The site that a thread ran into, given its pc afterwards, unless the trap is the program's.
    pub fn that_trapped(&self, pc: u64) -> Option<u64> {
        let address = pc.wrapping_sub(self.instruction.len() as u64);
        let was_ours = |original: &Vec<u8>| *original != self.instruction;
        (self.has(address) || self.retired.borrow().get(&address).is_some_and(was_ours))
            .then_some(address)
    }

    /// The detour round the site at `address`. `describe` gives its module and its instruction.
    pub fn enter_detour(
        &self,
        address: u64,
        describe: impl FnOnce() -> Option<(LoadedModule, Vec<u8>)>,
    ) -> Option<u64> {
        self.detours.borrow_mut().enter(address, &*self.code, describe)
    }

    pub fn leave_detour(&self, pc: u64) -> Option<Position> {
        self.detours.borrow().leave(pc)
    }

    /// Reads memory as it would be without sites.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        self.code.read(address, buffer)?;
        self.hide(address, buffer);
        Ok(())
    }

    /// Puts the original bytes into `buffer`, which was read from `address`.
    pub fn hide(&self, address: u64, buffer: &mut [u8]) {
        for (&at, site) in self.planted.borrow().range(self.near(address, buffer.len())) {
            copy_overlap((at, &site.original), (address, buffer));
        }
    }

    /// Writes memory underneath the sites.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let mut with_sites = bytes.to_vec();
        for (&at, site) in self.planted.borrow_mut().range_mut(self.near(address, bytes.len())) {
            copy_overlap((address, bytes), (at, &mut site.original));
            copy_overlap((at, &self.instruction), (address, &mut with_sites));
        }
        self.code.write(address, if self.are_withdrawn.get() { bytes } else { &with_sites })
    }

    /// Takes a site's instruction out of memory for one step, or puts it back.
    pub fn set_armed(&self, address: u64, is_armed: bool) -> Result<()> {
        let planted = self.planted.borrow();
        let Some(site) = planted.get(&address) else { return Ok(()) };
        self.code.write(address, if is_armed { &self.instruction } else { &site.original })
    }

    /// Takes all of their instructions out of memory while nothing runs, or puts them back.
    pub fn set_withdrawn(&self, are_withdrawn: bool) {
        if self.are_withdrawn.replace(are_withdrawn) != are_withdrawn {
            for &address in self.planted.borrow().keys() {
                // It fails only if the memory is gone, and the site with it.
                let _ = self.set_armed(address, !are_withdrawn);
            }
        }
    }

    /// Restores the code in a forked child's copy of the memory.
    pub fn clean(&self, copy: &dyn Code) {
        let (planted, retired) = (self.planted.borrow(), self.retired.borrow());
        let planted = planted.iter().map(|(address, site)| (address, &site.original));
        for (&address, original) in retired.iter().chain(planted) {
            let mut found = original.clone();
            if copy.read(address, &mut found).is_ok() && found == self.instruction {
                // Only a child that has been killed refuses.
                let _ = copy.write(address, original);
            }
        }
    }

    /// Restores all of the code, whoever still wants a site.
    pub fn lift_all(&self) {
        let addresses: Vec<u64> = self.planted.borrow().keys().copied().collect();
        addresses.into_iter().for_each(|address| self.lift(address));
    }

    /// Drops the sites of code that was unmapped, without touching what is there now.
    pub fn forget(&self, range: &Range<u64>) {
        self.planted.borrow_mut().retain(|address, _| !range.contains(address));
        self.detours.borrow_mut().forget(range);
    }

    /// Every thread is stopped and has reported, so no late trap can come, and none is in a detour.
    pub fn forget_retired(&self) {
        self.retired.borrow_mut().clear();
        self.detours.take();
    }

    fn holds(&self, claim: &Claim) -> bool {
        let planted = self.planted.borrow();
        planted.get(&claim.address).is_some_and(|site| std::ptr::eq(site.claim.as_ptr(), claim))
    }

    fn lift(&self, address: u64) {
        if let Some(site) = self.planted.borrow_mut().remove(&address) {
            // It fails only if the memory is gone, and the site with it.
            let _ = self.code.write(address, &site.original);
            self.retired.borrow_mut().insert(address, site.original);
        }
    }

    /// Where a site would have to start to overlap these bytes.
    fn near(&self, address: u64, size: usize) -> Range<u64> {
        address.saturating_sub(self.instruction.len() as u64 - 1)
            ..address.saturating_add(size as u64)
    }
}

/// Copies between two pieces of memory, each given with its address, where they overlap.
fn copy_overlap((from, source): (u64, &[u8]), (to, target): (u64, &mut [u8])) {
    let source = source.iter().skip(to.saturating_sub(from) as usize);
    let target = target.iter_mut().skip(from.saturating_sub(to) as usize);
    target.zip(source).for_each(|(target, source)| *target = *source);
}
