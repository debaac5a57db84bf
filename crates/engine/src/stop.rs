//! Why the program stopped.

use std::path::PathBuf;

use eval::Value;
use host::{Exit, OwnSignal, Pid, Signal};
use symbols::Function;

use crate::{Breakpoint, ThreadId};

/// The end of a run. The thread that it concerns, if that lives, is selected.
#[derive(Clone, Debug)]
pub struct Stop {
    /// That thread.
    pub thread: ThreadId,
    /// What happened.
    pub reason: Reason,
}

/// What ended a run.
#[derive(Clone, Debug)]
pub enum Reason {
    /// Breakpoints, watchpoints or catchpoints, of which there is at least one.
    Hit(Vec<Hit>),
    /// A step is done.
    Stepped {
        /// Whether it ended in another function or another call.
        is_new_frame: bool,
    },
    /// The frame that was to be finished has returned, from this function if it left a result.
    Finished(Option<Function>),
    /// The place that the thread was sent to, or its caller, is reached.
    Arrived,
    /// A function that the debugger called has returned, and the thread is as before the call.
    CallReturned(eval::ReturnRegisters),
    /// The thread got a signal, or is a wave that faulted.
    Signal(ReceivedSignal),
    /// Checks have found these, of which there is at least one, at the instruction a wave is at.
    Violations(Vec<gpu::Violation>),
    /// The Fortran runtime has reported an error and is about to end the program.
    FortranError,
    /// The debugger got a signal.
    Interrupted(OwnSignal),
    /// The thread that was being stepped has exited.
    ThreadExited,
    /// Every thread that was allowed to run has exited.
    NothingRuns,
    /// The thread's process, which had this id, is gone.
    Exited(Pid, Exit),
}

/// A signal, with what is known of its cause.
#[derive(Clone, Debug)]
pub struct ReceivedSignal {
    /// Which one.
    pub signal: Signal,
    /// The address that a host thread could not access.
    pub address: Option<u64>,
    /// What a simulated wave did wrong.
    pub fault: Option<gpu::Fault>,
    /// Whether a wave may have run on past the access at fault.
    pub is_imprecise: bool,
}

impl From<Signal> for ReceivedSignal {
    fn from(signal: Signal) -> Self {
        Self { signal, address: None, fault: None, is_imprecise: false }
    }
}

/// One breakpoint's part in a stop.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The breakpoint as it was then, since a temporary one is gone.
    pub breakpoint: Breakpoint,
    /// What it saw.
    pub detail: HitDetail,
    /// The lanes that hit it, if a wave's lanes are threads.
    pub lanes: Option<u64>,
    /// Why its condition could not be tested, which counts as true.
    pub condition_error: Option<String>,
}

/// What a breakpoint saw.
#[derive(Clone, Debug)]
pub enum HitDetail {
    /// The thread reached its place, in this function.
    Code(Option<Function>),
    /// The watched value changed from the first to the second. `None` is unreadable.
    Changed(Option<Value>, Option<Value>),
    /// The watched value was accessed and is still this.
    Accessed(Option<Value>),
    /// The watched expression's frame is gone, and so is the watchpoint.
    OutOfScope,
    /// A wave's arithmetic raised this.
    Exception(crate::Exception),
    /// The thread forked or vforked this child.
    Forked(Pid),
    /// The process executed this program.
    Execed(PathBuf),
}
