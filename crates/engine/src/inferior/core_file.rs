//! Opens a core file as an inferior's state, and writes a process's state as one.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use host::{Core, Supplement};

use super::{Gpu, Target};
use crate::error::{bail, error};
use crate::thread::State;
use crate::{Engine, ReceivedSignal, Result, ThreadKind};

/// What a core file says of its process.
#[derive(Clone, Debug)]
pub struct CoreSummary {
    /// The start of its command line.
    pub command: String,
    /// The signal that the selected thread or wave had got, if any.
    pub signal: Option<ReceivedSignal>,
    /// The file that the GPU's side came from, if that is another.
    pub gpu_file: Option<PathBuf>,
}

/// A core, with its GPUs if it has any that can be read.
pub(crate) struct OpenCore {
    file: Rc<Core>,
    pub gpu: Option<Gpu>,
}

impl std::ops::Deref for OpenCore {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.file
    }
}

impl Engine {
    /// Gives the selected inferior the state in a core file. Without a program, it takes the core's.
    pub fn open_core(&mut self, path: &Path) -> Result<CoreSummary> {
        let number = self.selection.inferior;
        if self.selected_inferior().is_live() {
            bail!("The program is running. Use \"kill\" or \"detach\" first.");
        }
        let mut core = Core::open(path)?;
        let gpu_file = core.add_gpu_file().unwrap_or_else(|cause| {
            self.warn(format!("The GPU's side of the core is left out. {cause}"));
            None
        });
        for path in core.truncated_files() {
            self.warn(format!("{} is truncated, so some memory cannot be read.", path.display()));
        }
        let former_program = core.executable();
        match self.selected_inferior().program.clone() {
            Some(program) => core.move_executable(&program),
            None => {
                let found =
                    core.executable().map(|program| self.set_program(number, Some(&program)));
                if let Some(Err(cause)) = found {
                    self.warn(format!("{cause}\nName the program: wavebreak PROGRAM CORE."));
                }
            }
        }
        self.reset_to_file(number);
        let mut summary = CoreSummary {
            command: core.command().into(),
            signal: core.signal().map(Into::into),
            gpu_file,
        };
        let core = Rc::new(core);
        let tids: Vec<_> = core.threads().collect();
        self.inferior_mut(number).target =
            Target::Core(Box::new(OpenCore { file: core.clone(), gpu: None }));
        for &tid in &tids {
            self.add_host_thread(number, tid, State::Stopped);
        }
        self.load_modules(number);
        let inferior = self.selected_inferior();
        if inferior.modules.first().is_some_and(|loaded| !inferior.has_same_build(loaded)) {
            self.warn("core file may not match specified executable file.");
        }
        self.select_inferior(number)?;
        match self.open_gpu_core(number, &core, former_program.as_deref()) {
            Ok(of_wave) => summary.signal = of_wave.unwrap_or(summary.signal),
            Err(cause) => self.warn(format!("The GPU's side of the core is left out: {cause}.")),
        }
        Ok(summary)
    }

    /// Takes the core file away from the selected inferior, and returns whether it had one.
    pub fn close_core(&mut self) -> bool {
        let had_core = matches!(self.selected_inferior().target, Target::Core(_));
        if had_core {
            self.reset_to_file(self.selection.inferior);
        }
        had_core
    }

    /// Writes the selected inferior's threads, waves and memory as a core file.
    pub fn write_core(&mut self, path: &Path) -> Result<()> {
        if let Some(cause) = self.write_what_can_be_had(path)? {
            self.warn(format!("The core has nothing of the GPU. {cause}"));
        }
        Ok(())
    }

    /// Returns why the GPU's side had to be left out, if it had.
    fn write_what_can_be_had(&self, path: &Path) -> Result<Option<crate::Error>> {
        let number = self.selection.inferior;
        let live = self
            .live(number)
            .map_err(|_| error!("You can't do that without a process to debug."))?;
        let mut ids: Vec<_> =
            self.threads().into_iter().filter(|id| id.inferior == number).collect();
        // Readers take the first thread for the one that stopped.
        ids.sort_by_key(|&id| Some(id) != self.selection.thread);
        let mut threads = Vec::new();
        for &id in &ids {
            if let ThreadKind::Host(tid) = id.kind {
                threads.push((tid, self.view(id).host_registers(true)?));
            }
        }
        let signal =
            ids.first().filter(|id| !id.is_wave()).and_then(|&id| self.signal_to_deliver(id));
        let hide_sites = |address, bytes: &mut [u8]| live.sites.hide(address, bytes);
        let (supplement, failure) = match self.gpu_supplement(number) {
            Ok(supplement) => (supplement, None),
            Err(cause) => (Supplement::default(), Some(cause)),
        };
        host::write_core(path, &live.process, &threads, signal, &hide_sites, &supplement)?;
        Ok(failure)
    }
}
