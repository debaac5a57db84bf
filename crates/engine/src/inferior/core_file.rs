//! Opens a core file as an inferior's state, and writes a process's state as one.

use std::path::Path;

use host::{Core, Signal};

use super::Target;
use crate::error::{bail, error};
use crate::thread::State;
use crate::{Engine, Result, ThreadKind};

/// What a core file says of its process.
#[derive(Clone, Debug)]
pub struct CoreSummary {
    /// The start of its command line.
    pub command: String,
    /// The signal that it had got, if any.
    pub signal: Option<Signal>,
}

impl Engine {
    /// Gives the selected inferior the state in a core file. Without a program, it takes the core's.
    pub fn open_core(&mut self, path: &Path) -> Result<CoreSummary> {
        let number = self.selection.inferior;
        if self.selected_inferior().is_live() {
            bail!("The program is running. Use \"kill\" or \"detach\" first.");
        }
        let mut core = Core::open(path)?;
        if core.is_truncated() {
            self.warn(format!("{} is truncated, so some memory cannot be read.", path.display()));
        }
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
        let summary = CoreSummary { command: core.command().into(), signal: core.signal() };
        let tids: Vec<_> = core.threads().collect();
        self.inferior_mut(number).target = Target::Core(Box::new(core));
        for &tid in &tids {
            self.add_host_thread(number, tid, State::Stopped);
        }
        self.load_modules(number);
        let inferior = self.selected_inferior();
        if inferior.modules.first().is_some_and(|loaded| !inferior.has_same_build(loaded)) {
            self.warn("core file may not match specified executable file.");
        }
        self.select_inferior(number)?;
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

    /// Writes the selected inferior's host threads and memory as a core file.
    pub fn write_core(&self, path: &Path) -> Result<()> {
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
        let signal = ids.first().and_then(|&id| self.signal_to_deliver(id));
        let hide_sites = |address, bytes: &mut [u8]| live.sites.hide(address, bytes);
        Ok(host::write_core(path, &live.process, &threads, signal, &hide_sites)?)
    }
}
