//! What a device may ask back of its process.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::sites::{Site, Sites};

pub(crate) struct DeviceHost {
    pid: host::Pid,
    memory: Rc<Sites>,
    breakpoints: RefCell<BTreeMap<u64, Site>>,
}

impl DeviceHost {
    pub fn new(pid: host::Pid, memory: Rc<Sites>) -> Rc<Self> {
        Rc::new(Self { pid, memory, breakpoints: RefCell::default() })
    }

    pub fn has_breakpoint(&self, address: u64) -> bool {
        self.breakpoints.borrow().contains_key(&address)
    }
}

impl gpu::Host for DeviceHost {
    fn pid(&self) -> i32 {
        self.pid
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.memory.read(address, buffer).is_ok()
    }

    fn write_memory(&self, address: u64, bytes: &[u8]) -> bool {
        self.memory.write(address, bytes).is_ok()
    }

    fn insert_breakpoint(&self, address: u64) -> bool {
        let site = self.memory.plant(address);
        site.map(|site| self.breakpoints.borrow_mut().insert(address, site)).is_ok()
    }

    fn remove_breakpoint(&self, address: u64) {
        self.breakpoints.borrow_mut().remove(&address);
    }
}
