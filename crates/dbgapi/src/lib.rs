//! Real AMD GPUs, as a [`gpu::Backend`] over AMD's `librocm-dbgapi`, which is loaded at run time.
//!
//! [`survey`] tells what a machine has, and [`Library::find`] loads the library for [`Hardware`].
//! The library has one `session` for all processes, and each process is a `device`.
#![allow(unsafe_code)]

pub mod api;
mod architecture;
mod calls;
mod cores;
mod device;
mod events;
mod library;
mod log;
mod objects;
mod session;
mod survey;

use std::ffi::OsString;
use std::rc::Rc;
use std::sync::{Arc, Weak};

pub use cores::MemoryMap;
use gpu::{Architecture, Backend, Device, Host, Result};
pub use library::{Library, LoadError, Version};
use session::Session;
pub use survey::{FoundGpu, Obstacle, Survey, survey};

/// The machine's own GPUs.
pub struct Hardware {
    library: Library,
    /// It ends with its last device, so that a new run's handles count from 1 again.
    session: Weak<Session>,
    memory_map: MemoryMap,
}

impl Hardware {
    /// The GPUs that `library` reaches. Only one of these may have devices at a time.
    pub fn new(library: Library) -> Self {
        Self { library, session: Weak::new(), memory_map: cores::mapped_by_driver }
    }

    /// The instruction set of code objects with this `EF_AMDGPU_MACH`. It needs no GPU.
    pub fn architecture(&mut self, elf_machine: u32) -> Result<Arc<dyn Architecture>> {
        let set = architecture::InstructionSet::of_machine(self.session()?, elf_machine)?;
        Ok(Arc::new(set))
    }

    fn session(&mut self) -> Result<Arc<Session>> {
        let session = self.session.upgrade().map_or_else(|| Session::start(&self.library), Ok)?;
        self.session = Arc::downgrade(&session);
        Ok(session)
    }
}

impl Backend for Hardware {
    fn name(&self) -> &'static str {
        "hardware"
    }

    /// The program finds its runtime as it would without a debugger.
    fn launch_environment(
        &mut self,
        _: &[String],
        _: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Vec<(OsString, OsString)>> {
        Ok(Vec::new())
    }

    fn attach(&mut self, host: Rc<dyn Host>) -> Result<Box<dyn Device>> {
        Ok(Box::new(device::Process::attach(self.session()?, host, None, self.memory_map)?))
    }

    fn open_core(&mut self, core: Rc<dyn Host>, note: &[u8]) -> Result<Box<dyn Device>> {
        Ok(Box::new(self.device_of_core(core, note)?))
    }
}
