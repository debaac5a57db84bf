//! Gives a thread a signal as it goes on, wherever it has stopped.
//!
//! ptrace injects a signal only at a stop for one, and makes up its details if that was another.

use libc::{SIGTRAP, siginfo_t};

use crate::{Pid, Result, Signal, Tid, ptrace};

/// The signals that are on their way to one thread.
#[derive(Debug, Default)]
pub(super) struct Deliveries {
    /// Those that were reported and not passed on. A function call may stop the thread anew.
    withheld: Vec<siginfo_t>,
    /// Those that could not be injected, and were sent instead.
    sent: Vec<Signal>,
}

impl Deliveries {
    /// Keeps the details of a signal that is being reported.
    pub fn withhold(&mut self, info: siginfo_t) {
        self.withheld.retain(|other| other.si_signo != info.si_signo);
        self.withheld.push(info);
    }

    /// Whether a stop for `signal` comes from [`Self::prepare`], and so is nobody's business.
    pub fn take_sent(&mut self, signal: Signal) -> bool {
        let index = self.sent.iter().position(|&sent| sent == signal);
        index.map(|index| self.sent.remove(index)).is_some()
    }

    /// Sees to it that the thread gets `signal`, and returns what its restart has to inject.
    pub fn prepare(&mut self, pid: Pid, tid: Tid, signal: Signal) -> Result<Option<Signal>> {
        if !is_delivery_stop(&ptrace::signal_info(tid)?) {
            self.sent.push(signal);
            ptrace::send_to_thread(pid, tid, signal);
            return Ok(None);
        }
        if let Some(index) = self.withheld.iter().position(|info| info.si_signo == signal.0) {
            ptrace::set_signal_info(tid, &self.withheld.remove(index))?;
        }
        Ok(Some(signal))
    }
}

/// The code of any other stop holds an event, or is SIGTRAP, as after a step into a handler.
fn is_delivery_stop(info: &siginfo_t) -> bool {
    let is_notice = info.si_signo == SIGTRAP && info.si_code > 0 && info.si_code & 0x7f == SIGTRAP;
    info.si_code <= 0xff && !is_notice
}
