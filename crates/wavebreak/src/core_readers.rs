//! Who reads the GPU's side of a core, whichever GPU a program would get.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use dbgapi::{Hardware, Library};
use gpu::{Backend, Device, Error, Host, Result};
use gpucore::CoreDevice;

/// A back end that reads cores by itself, and needs AMD's library only for other architectures.
pub struct WithCoreReaders {
    live: Box<dyn Backend>,
    /// The library that the user has named.
    library_path: Option<PathBuf>,
    /// Loaded for the first core that needs it, unless `live` has it.
    library: Option<Hardware>,
}

impl WithCoreReaders {
    pub fn around(live: Box<dyn Backend>, library_path: Option<PathBuf>) -> Box<dyn Backend> {
        Box::new(Self { live, library_path, library: None })
    }

    fn through_library(&mut self, core: Rc<dyn Host>, note: &[u8]) -> Result<Box<dyn Device>> {
        match self.live.open_core(core.clone(), note) {
            Err(Error::NotSupported) => {}
            answer => return answer,
        }
        let library = match &mut self.library {
            Some(library) => library,
            unloaded => {
                let found = Library::find(self.library_path.as_deref());
                unloaded.insert(Hardware::new(found.map_err(|it| Error::Other(it.to_string()))?))
            }
        };
        library.open_core(core, note)
    }
}

impl Backend for WithCoreReaders {
    fn name(&self) -> &'static str {
        self.live.name()
    }

    fn launch_environment(
        &mut self,
        architectures: &[String],
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Vec<(OsString, OsString)>> {
        self.live.launch_environment(architectures, inherited)
    }

    fn attach(&mut self, host: Rc<dyn Host>) -> Result<Box<dyn Device>> {
        self.live.attach(host)
    }

    fn kernels_run(&self) -> Option<u64> {
        self.live.kernels_run()
    }

    fn open_core(&mut self, core: Rc<dyn Host>, note: &[u8]) -> Result<Box<dyn Device>> {
        let mut device = CoreDevice::open(core.clone(), note)?;
        let unknown = device.unknown_architecture().map(String::from);
        // That mode is there to have the library do all that it can.
        if unknown.is_none() && self.live.name() != "sim-dbgapi" {
            return Ok(Box::new(device));
        }
        let cause = match device.is_damaged() {
            true => "it cannot be given a damaged core".into(),
            false => match self.through_library(core, note) {
                Ok(device) => return Ok(device),
                Err(cause) if unknown.is_none() => return Err(cause),
                Err(cause) => cause.to_string(),
            },
        };
        if let Some(architecture) = unknown {
            device.warn(format!(
                "The waves of a {architecture} GPU need AMD's debugger library: {cause}."
            ));
        }
        Ok(Box::new(device))
    }
}
