//! Signals by number, real-time ones included, with gdb's names for them.

use std::fmt;

/// A signal. It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(pub i32);

/// The signals from 1 up.
const NAMED: [(&str, &str); 31] = [
    ("SIGHUP", "Hangup"),
    ("SIGINT", "Interrupt"),
    ("SIGQUIT", "Quit"),
    ("SIGILL", "Illegal instruction"),
    ("SIGTRAP", "Trace/breakpoint trap"),
    ("SIGABRT", "Aborted"),
    ("SIGBUS", "Bus error"),
    ("SIGFPE", "Arithmetic exception"),
    ("SIGKILL", "Killed"),
    ("SIGUSR1", "User defined signal 1"),
    ("SIGSEGV", "Segmentation fault"),
    ("SIGUSR2", "User defined signal 2"),
    ("SIGPIPE", "Broken pipe"),
    ("SIGALRM", "Alarm clock"),
    ("SIGTERM", "Terminated"),
    ("SIGSTKFLT", "Stack fault"),
    ("SIGCHLD", "Child status changed"),
    ("SIGCONT", "Continued"),
    ("SIGSTOP", "Stopped (signal)"),
    ("SIGTSTP", "Stopped (user)"),
    ("SIGTTIN", "Stopped (tty input)"),
    ("SIGTTOU", "Stopped (tty output)"),
    ("SIGURG", "Urgent I/O condition"),
    ("SIGXCPU", "CPU time limit exceeded"),
    ("SIGXFSZ", "File size limit exceeded"),
    ("SIGVTALRM", "Virtual timer expired"),
    ("SIGPROF", "Profiling timer expired"),
    ("SIGWINCH", "Window size changed"),
    ("SIGIO", "I/O possible"),
    ("SIGPWR", "Power fail/restart"),
    ("SIGSYS", "Bad system call"),
];

#[allow(missing_docs, reason = "each is the signal of that name")]
impl Signal {
    pub const HUP: Self = Self(libc::SIGHUP);
    pub const INT: Self = Self(libc::SIGINT);
    pub const QUIT: Self = Self(libc::SIGQUIT);
    pub const ILL: Self = Self(libc::SIGILL);
    pub const TRAP: Self = Self(libc::SIGTRAP);
    pub const ABRT: Self = Self(libc::SIGABRT);
    pub const BUS: Self = Self(libc::SIGBUS);
    pub const FPE: Self = Self(libc::SIGFPE);
    pub const KILL: Self = Self(libc::SIGKILL);
    pub const USR1: Self = Self(libc::SIGUSR1);
    pub const SEGV: Self = Self(libc::SIGSEGV);
    pub const USR2: Self = Self(libc::SIGUSR2);
    pub const PIPE: Self = Self(libc::SIGPIPE);
    pub const TERM: Self = Self(libc::SIGTERM);
    pub const IO: Self = Self(libc::SIGIO);
    pub const SYS: Self = Self(libc::SIGSYS);
}

impl Signal {
    /// Every signal, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=64).map(Self)
    }

    /// The signal with this name, such as `SIGSEGV` or `SIG34`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|signal| signal.to_string() == name)
    }

    /// What it means, such as `Segmentation fault`.
    pub fn description(self) -> String {
        self.named().map_or_else(|| format!("Real-time event {}", self.0), |named| named.1.into())
    }

    /// The exit status that a shell gives a process which it has ended.
    pub fn exit_status(self) -> i32 {
        128 + self.0
    }

    /// Whether its default action stops the process.
    pub fn stops_the_process(self) -> bool {
        matches!(self.0, libc::SIGSTOP | libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU)
    }

    /// Whether its default action ends the process.
    pub fn ends_the_process(self) -> bool {
        use libc::{SIGCHLD, SIGCONT, SIGURG, SIGWINCH};
        !self.stops_the_process() && !matches!(self.0, SIGCHLD | SIGCONT | SIGURG | SIGWINCH)
    }

    /// Whether programs get it in the normal course of things. 32 and 33 belong to glibc's threads.
    pub fn is_routine(self) -> bool {
        use libc::{SIGALRM, SIGCHLD, SIGIO, SIGPROF, SIGURG, SIGVTALRM, SIGWINCH};
        matches!(
            self.0,
            SIGALRM | SIGURG | SIGIO | SIGVTALRM | SIGPROF | SIGCHLD | SIGWINCH | 32 | 33
        )
    }

    /// Whether an instruction can raise it.
    pub fn is_synchronous(self) -> bool {
        matches!(self, Self::SEGV | Self::BUS | Self::ILL | Self::FPE | Self::TRAP | Self::SYS)
    }

    fn named(self) -> Option<(&'static str, &'static str)> {
        NAMED.get(usize::try_from(self.0).ok()?.checked_sub(1)?).copied()
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.named() {
            Some((name, _)) => f.pad(name),
            None => f.pad(&format!("SIG{}", self.0)),
        }
    }
}

/// A signal that is about to be delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignalInfo {
    /// Which one.
    pub signal: Signal,
    /// The address at fault, when the kernel raised it for a memory access and knows the address.
    pub fault_address: Option<u64>,
}
