//! Stops a Fortran program that its runtime is about to end for an error.
//!
//! libgfortran has no one exported function for that, and reports errors that the program goes on
//! to handle through the same ones as fatal errors. But every fatal one ends in `exit`.

use crate::{Engine, StackFrame, ThreadId};

/// How many frames of the runtime can lie between `exit` and the program.
const MAX_DEPTH: usize = 32;

fn is_runtime(StackFrame { frame, .. }: &StackFrame) -> bool {
    frame.module_name().starts_with("libgfortran") || frame.symbol_name().starts_with("_gfortran")
}

impl Engine {
    pub(crate) fn hook_fortran_errors(&mut self, number: u32) {
        let Ok(inferior) = self.inferior(number) else { return };
        let is_fortran = self.settings.stop_at_fortran_errors
            && inferior.is_live()
            && inferior.symbol_address("_gfortran_set_args").is_some();
        let exit = is_fortran.then(|| inferior.symbol_address("exit")).flatten();
        let hook = exit.and_then(|address| inferior.sites(false).ok()?.plant(address).ok());
        if let Ok(live) = self.live_mut(number) {
            live.exit_hook = hook;
        }
    }

    /// The runtime's frames above a thread that is at the start of `exit`.
    fn fortran_runtime_frames(&self, thread: ThreadId) -> Vec<StackFrame> {
        self.physical_frames(thread).skip(1).take(MAX_DEPTH).take_while(is_runtime).collect()
    }

    pub(super) fn is_fortran_error(&self, thread: ThreadId) -> bool {
        let is_plain_stop = |frame: &StackFrame| {
            let name = frame.frame.symbol_name();
            name.starts_with("_gfortran_stop_") || name.starts_with("_gfortran_exit_")
        };
        let frames = self.fortran_runtime_frames(thread);
        self.settings.stop_at_fortran_errors
            && !frames.is_empty()
            && !frames.iter().any(is_plain_stop)
    }

    /// Selects the frame that called into the runtime.
    pub(super) fn select_fortran_culprit(&mut self, thread: ThreadId) {
        let _ = self.select_frame(self.fortran_runtime_frames(thread).len() + 1);
    }
}
