//! The debug interface of AMD's kernel driver, answered by the simulator, so that AMD's own
//! debugger library can drive it.
//!
//! The library's `imports` from libc are redirected, and nothing else in the process is. Its `calls`
//! then reach a `target` for each debugged process, whose `queue`s save and restore their `waves`.

mod calls;
mod imports;
mod queue;
mod target;
mod waves;

use std::ffi::OsString;
use std::rc::Rc;

use dbgapi::{Hardware, Library};
use gpu::{Backend, Device, Error, Host, Result};
use sim::Simulator;

/// The simulator, driven through AMD's library. Like hardware, it offers no extras.
pub struct ThroughLibrary {
    simulator: Simulator,
    hardware: Hardware,
}

impl ThroughLibrary {
    /// Connects the two. From now on, `library` cannot reach a real driver in this process.
    pub fn new(library: Library, simulator: Simulator) -> Result<Self> {
        imports::redirect(&library, simulator.bus()).map_err(|cause| {
            Error::Other(format!("cannot put {} on the simulator: {cause}", library.path.display()))
        })?;
        Ok(Self {
            simulator,
            hardware: Hardware::new(library).with_memory_map(imports::memory_map),
        })
    }
}

impl Backend for ThroughLibrary {
    fn name(&self) -> &'static str {
        "sim-dbgapi"
    }

    fn launch_environment(
        &mut self,
        architectures: &[String],
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Vec<(OsString, OsString)>> {
        self.simulator.launch_environment(architectures, inherited)
    }

    fn attach(&mut self, host: Rc<dyn Host>) -> Result<Box<dyn Device>> {
        self.hardware.attach(host)
    }

    fn open_core(&mut self, core: Rc<dyn Host>, note: &[u8]) -> Result<Box<dyn Device>> {
        self.hardware.open_core(core, note)
    }
}
