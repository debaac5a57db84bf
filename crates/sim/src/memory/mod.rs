//! The address space of one process's GPUs: what is allocated in its window, and so reachable.

mod arena;
mod host;
mod recent;
mod touched;
mod window;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use hsa_wire::layout::{DEVICE, LARGE_PAGE, Notice, PAGE, SHARED, WINDOW_SIZE};
use hsa_wire::{Pool, Status, limits};
use wave::Mapping;

use crate::Refusal;
use crate::peer::Peer;
use crate::process::lock;
use arena::Arena;
pub use host::HostMemory;
use recent::Version;
use window::{Overlay, Window};
pub use window::{copy, shared_file};

/// The unreachable gap after each allocation, so that an overrun faults.
pub const GUARD: u64 = 64 << 10;
/// How much device memory is allocated before a freed address is used again.
const QUARANTINE: u64 = 1 << 30;
/// Freed shared memory up to this size stays committed, because each launch allocates it again.
const KEPT_COMMITTED: u64 = 1 << 20;

/// Who may free an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Program,
    Simulator,
}

/// What an access has to be allowed to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Right {
    /// Reading, or the loader's and the debugger's writing, which may change code.
    Reach,
    Write,
}

struct Allocation {
    /// An offset in the window, as are all positions here.
    end: u64,
    pool: Pool,
    owner: Owner,
    /// The part that holds instructions, which kernels may not write.
    code: Range<u64>,
}

struct Table {
    /// By start.
    allocations: BTreeMap<u64, Allocation>,
    shared: Arena,
    device: Arena,
    /// Bytes allocated on each agent.
    used: Vec<u64>,
}

pub struct Memory {
    /// The window's address in the program.
    base: u64,
    window: Window,
    table: RwLock<Table>,
    /// Changes whenever rights are taken away.
    version: Version,
    pub host: HostMemory,
}

impl Memory {
    /// `base` is aligned, and the window fits above it.
    pub fn new(base: u64, shared_file: BorrowedFd, agents: u32, peer: Peer) -> io::Result<Self> {
        let table = Table {
            allocations: BTreeMap::new(),
            shared: Arena::new(SHARED.start + GUARD..SHARED.end, 0),
            device: Arena::new(DEVICE, QUARANTINE),
            used: vec![0; agents as usize],
        };
        Ok(Self {
            base,
            window: Window::new(shared_file)?,
            table: RwLock::new(table),
            version: Version::default(),
            host: HostMemory::new(peer),
        })
    }

    pub fn is_in_window(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < WINDOW_SIZE
    }

    /// The addresses that device memory can have.
    pub fn device_addresses(&self) -> Range<u64> {
        self.base + DEVICE.start..self.base + DEVICE.end
    }

    /// The pages of the allocation that holds `address`.
    pub fn allocation(&self, address: u64) -> Option<Range<u64>> {
        let (range, _) = self.extent(address, Right::Reach)?;
        Some(self.base + range.start..self.base + range.end)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Allocates whole pages. A new device allocation reads as zeros.
    pub fn allocate(&self, pool: Pool, size: u64, owner: Owner) -> Result<u64, Refusal> {
        if size == 0 {
            return Err((Status::INVALID_ARGUMENT, "cannot allocate 0 bytes".into()));
        }
        let rounded = size.min(WINDOW_SIZE).next_multiple_of(PAGE);
        let alignment = if rounded >= LARGE_PAGE { LARGE_PAGE } else { PAGE };
        let Table { allocations, shared, device, used } = &mut *self.table_mut();
        let start = match pool {
            Pool::Shared => shared.take(rounded + GUARD, alignment),
            Pool::Device(agent) => {
                let used = used.get_mut(agent as usize).ok_or_else(|| no_agent(agent))?;
                let fits = *used + rounded <= limits::DEVICE_MEMORY;
                fits.then(|| device.take(rounded + GUARD, alignment))
                    .flatten()
                    .inspect(|_| *used += rounded)
            }
        };
        let start = start.ok_or_else(|| {
            let total = limits::DEVICE_MEMORY >> 30;
            let cause = format!("no room for {size} more bytes in the simulated GPU's {total} GiB");
            (Status::OUT_OF_RESOURCES, cause)
        })?;
        let end = start + rounded;
        allocations.insert(start, Allocation { end, pool, owner, code: end..end });
        Ok(self.base + start)
    }

    /// How many bytes of an agent's memory are free.
    pub fn available(&self, agent: u64) -> Result<u64, Refusal> {
        let used = self.table_mut().used.get(agent as usize).copied();
        Ok(limits::DEVICE_MEMORY - used.ok_or_else(|| no_agent(agent))?)
    }

    /// Frees `owner`'s allocation that starts at `address`, and tells whether there was one.
    pub fn free(&self, address: u64, owner: Owner) -> bool {
        let start = address.wrapping_sub(self.base);
        let table = &mut *self.table_mut();
        let found = table.allocations.get(&start).filter(|found| found.owner == owner);
        let Some(&Allocation { end, pool, .. }) = found else { return false };
        table.allocations.remove(&start);
        self.version.advance();
        if pool != Pool::Shared || end - start > KEPT_COMMITTED {
            self.window.discard(start..end);
        }
        match pool {
            Pool::Shared => table.shared.give_back(start..end + GUARD),
            Pool::Device(agent) => {
                table.used[agent as usize] -= end - start;
                table.device.give_back(start..end + GUARD);
            }
        }
        true
    }

    /// Says that `code`, inside the allocation at `address`, holds instructions.
    pub fn protect_code(&self, address: u64, code: Range<u64>) {
        if let Some(allocation) = self.table_mut().allocations.get_mut(&(address - self.base)) {
            allocation.code = code.start - self.base..code.end - self.base;
            self.version.advance();
        }
    }

    /// The widest run of offsets around `address` that has the same rights.
    fn extent(&self, address: u64, right: Right) -> Option<(Range<u64>, bool)> {
        let offset = address.wrapping_sub(self.base);
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        let (&start, Allocation { end, code, .. }) =
            table.allocations.range(..=offset).next_back()?;
        let (range, writable) = match right {
            Right::Reach => (start..*end, false),
            Right::Write if offset < code.start => (start..code.start, true),
            Right::Write if offset < code.end => (start..*end, false),
            Right::Write => (code.end..*end, true),
        };
        (offset < *end).then_some((range, writable))
    }

    /// The `size` bytes at `address`, or the first address among them that is refused.
    pub fn bytes(&self, address: u64, size: u64, right: Right) -> Result<&[AtomicU8], u64> {
        let extent = self.extent(address, right);
        let (range, _) =
            extent.filter(|&(_, writable)| writable || right == Right::Reach).ok_or(address)?;
        let offset = address - self.base;
        if size > range.end - offset {
            return Err(self.base + range.end);
        }
        Ok(self.window.bytes(offset..offset + size))
    }

    pub fn load(&self, address: u64, buffer: &mut [u8]) -> Result<(), u64> {
        if !self.is_in_window(address) {
            return self.host.read(address, buffer).then_some(()).ok_or(address);
        }
        let bytes = self.bytes(address, buffer.len() as u64, Right::Reach)?;
        buffer.iter_mut().zip(bytes).for_each(|(to, from)| *to = from.load(Relaxed));
        Ok(())
    }

    /// Writes even over code, and does not tell the interpreter so.
    pub fn store(&self, address: u64, new: &[u8]) -> Result<(), u64> {
        if !self.is_in_window(address) {
            return self.host.write(address, new).then_some(()).ok_or(address);
        }
        let bytes = self.bytes(address, new.len() as u64, Right::Reach)?;
        bytes.iter().zip(new).for_each(|(to, from)| to.store(*from, Relaxed));
        Ok(())
    }

    /// The structure at `address`, if that is in the memory that the program shares.
    pub fn shared<T: Overlay>(&self, address: u64) -> Option<&T> {
        self.window.overlay(address.wrapping_sub(self.base))
    }

    pub fn notice(&self) -> &Notice {
        self.shared(self.base).expect("the shared part starts with it")
    }

    /// Wakes the program's threads that wait for any signal.
    pub fn wake_waiters(&self) {
        self.notice().changes.fetch_add(1, SeqCst);
        let between_processes = rustix::thread::futex::Flags::empty();
        // Waiters poll now and then, so a failure only delays them.
        let _ =
            rustix::thread::futex::wake(&self.notice().changes, between_processes, i32::MAX as u32);
    }
}

pub fn no_agent(index: u64) -> Refusal {
    (Status::INVALID_AGENT, format!("there is no simulated GPU with index {index}"))
}

/// The window is reached directly, and the program's own memory by system calls.
impl wave::Memory for Memory {
    fn resolve(&self, address: u64) -> Mapping<'_> {
        if !self.is_in_window(address) {
            return Mapping::Indirect;
        }
        let extent =
            self.version.recall(address - self.base, || self.extent(address, Right::Write));
        extent.map_or(Mapping::Refused, |(range, writable)| {
            Mapping::Direct(self.window.region(self.base + range.start, range, writable))
        })
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.host.read(address, buffer)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.host.write(address, bytes)
    }

    fn update(&self, address: u64, buffer: &mut [u8], change: &mut dyn FnMut(&mut [u8])) -> bool {
        let _alone = lock(&self.host.updating);
        self.host.read(address, buffer) && {
            change(buffer);
            self.host.write(address, buffer)
        }
    }
}
