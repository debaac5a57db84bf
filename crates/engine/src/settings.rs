//! The choices that hold for all inferiors.

use std::collections::{BTreeMap, HashMap};

use host::Signal;

/// Which threads run when one is resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchedulerLocking {
    /// The others stay stopped during a step, until it turns out to need them.
    #[default]
    Auto,
    /// All of them.
    Off,
    /// Only that one.
    On,
    /// Only that one during a step, and otherwise all.
    Step,
}

/// What happens when a program gets a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignalPolicy {
    /// The program stops.
    pub stop: bool,
    /// The user is told.
    pub print: bool,
    /// The program gets it.
    pub pass: bool,
}

/// The choices that hold for all inferiors.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Which threads run when one is resumed.
    pub scheduler_locking: SchedulerLocking,
    /// Whether a wave gets past a breakpoint out of line, or with all other threads stopped.
    pub displaced_stepping: bool,
    /// Whether resuming one inferior resumes all.
    pub schedule_multiple: bool,
    /// Whether the child of a fork becomes the selected inferior.
    pub follow_fork_child: bool,
    /// Whether the side of a fork that is not followed is let go.
    pub detach_on_fork: bool,
    /// Whether an exec makes a new inferior.
    pub exec_makes_new_inferior: bool,
    /// Whether programs have the same addresses in every run.
    pub disable_randomization: bool,
    /// Whether a backtrace goes on above `main`.
    pub backtrace_past_main: bool,
    /// The most frames that a stack shows; at least one.
    pub backtrace_limit: usize,
    /// Whether a Fortran program stops before its runtime ends it for an error.
    pub stop_at_fortran_errors: bool,
    /// Whether a signal in a called function takes the thread back to before the call.
    pub unwind_on_signal: bool,
    /// Nobody is at a prompt: programs stay in our process group, get every signal, and stop only
    /// for those that would end them.
    pub unattended: bool,
    /// What `step` passes over, by number.
    pub skips: BTreeMap<u32, crate::Skip>,
    signals: HashMap<Signal, SignalPolicy>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scheduler_locking: SchedulerLocking::Auto,
            displaced_stepping: true,
            schedule_multiple: false,
            follow_fork_child: false,
            detach_on_fork: true,
            exec_makes_new_inferior: false,
            disable_randomization: true,
            backtrace_past_main: false,
            backtrace_limit: Self::BACKTRACE_LIMIT,
            stop_at_fortran_errors: true,
            unwind_on_signal: false,
            unattended: false,
            skips: BTreeMap::new(),
            signals: HashMap::new(),
        }
    }
}

impl Settings {
    /// The default for [`Self::backtrace_limit`]: what a stack of 64 MiB can hold.
    pub const BACKTRACE_LIMIT: usize = 1 << 22;

    /// Runs a whole tree of processes as if there were no debugger, until one of them crashes.
    pub fn unattended() -> Self {
        Self {
            schedule_multiple: true,
            detach_on_fork: false,
            disable_randomization: false,
            stop_at_fortran_errors: false,
            unattended: true,
            ..Self::default()
        }
    }

    /// What happens when a program gets `signal`.
    pub fn signal_policy(&self, signal: Signal) -> SignalPolicy {
        let is_news = !signal.is_routine() && !self.unattended;
        let is_ours = matches!(signal, Signal::INT | Signal::TRAP) && !self.unattended;
        let default = SignalPolicy { stop: is_news, print: is_news, pass: !is_ours };
        self.signals.get(&signal).copied().unwrap_or(default)
    }

    /// Changes what happens when a program gets `signal`.
    pub fn set_signal_policy(&mut self, signal: Signal, policy: SignalPolicy) {
        self.signals.insert(signal, policy);
    }
}
