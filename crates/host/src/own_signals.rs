//! The signals that the debugger itself receives, as a descriptor for its event loop.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::error::failed_to;
use crate::{Result, Signal};

/// A signal that was sent to the debugger.
#[derive(Clone, Copy, Debug)]
pub struct OwnSignal {
    /// Which one.
    pub signal: Signal,
    /// Whether a key on the terminal sent it, and so sent it to the whole foreground process group.
    pub from_terminal: bool,
}

/// Readable when a child has news, or when somebody asks the debugger to stop or to end.
pub struct OwnSignals {
    descriptor: OwnedFd,
    /// The mask that the debugger was started with, which is the one its children should get.
    pub(crate) original_mask: libc::sigset_t,
}

impl OwnSignals {
    /// Takes over the signals. Call it before any thread starts, so that all inherit the mask.
    pub fn block() -> Result<Self> {
        use libc::{SIGCHLD, SIGTTOU};
        // Any that would end the debugger must first let it take its breakpoints out.
        let is_read = |signal: &Signal| {
            let is_glibcs = matches!(signal.0, 32 | 33);
            let is_own_fault =
                signal.is_synchronous() || matches!(signal.0, libc::SIGABRT | libc::SIGPIPE);
            signal.0 == SIGCHLD || signal.ends_the_process() && !is_glibcs && !is_own_fault
        };
        let read =
            signal_set(&Signal::all().filter(is_read).map(|signal| signal.0).collect::<Vec<_>>());
        let mut original_mask = signal_set(&[]);
        // SAFETY: every pointer is to an initialised set, and the new descriptor has no other owner.
        let descriptor = unsafe {
            // An inherited SIG_IGN would suppress the signal that wakes the event loop.
            libc::signal(SIGCHLD, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_BLOCK, &read, &mut original_mask);
            // Taking the terminal back from the program would otherwise stop the debugger.
            libc::pthread_sigmask(libc::SIG_BLOCK, &signal_set(&[SIGTTOU]), std::ptr::null_mut());
            match libc::signalfd(-1, &read, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                -1 => return Err(failed_to("watch for signals")(std::io::Error::last_os_error())),
                descriptor => OwnedFd::from_raw_fd(descriptor),
            }
        };
        Ok(Self { descriptor, original_mask })
    }

    /// Keeps what `command` starts from inheriting the signals that the debugger has blocked.
    pub fn unblock_for(&self, command: &mut Command) {
        let mask = self.original_mask;
        // SAFETY: the child makes one async-signal-safe call, with a set of its own.
        unsafe {
            command.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut());
                Ok(())
            })
        };
    }

    /// The next signal but for SIGCHLD, which only wakes the event loop, and SIGXFSZ, whose write
    /// has failed with an error too.
    pub fn next(&self) -> Option<OwnSignal> {
        loop {
            let mut info = MaybeUninit::<libc::signalfd_siginfo>::uninit();
            let size = size_of_val(&info);
            // SAFETY: the buffer has room for `size` bytes, and is used only if all were written.
            let info = unsafe {
                let read = libc::read(self.descriptor.as_raw_fd(), info.as_mut_ptr().cast(), size);
                (read == size as isize).then(|| info.assume_init())?
            };
            let signal = Signal(info.ssi_signo as i32);
            if !matches!(signal.0, libc::SIGCHLD | libc::SIGXFSZ) && !is_ignored(signal) {
                // A hang-up goes only to the session's leader, and the kernel's timers only to us.
                let is_key = matches!(signal, Signal::INT | Signal::QUIT);
                return Some(OwnSignal {
                    signal,
                    from_terminal: is_key && info.ssi_code == libc::SI_KERNEL,
                });
            }
        }
    }
}

impl AsFd for OwnSignals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

/// A blocked signal is queued even when ignored, which would defeat `nohup`.
fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: the call only fills `action`, for which all zeros is valid too.
    let action = unsafe {
        libc::sigaction(signal.0, std::ptr::null(), action.as_mut_ptr());
        action.assume_init()
    };
    signal == Signal::HUP && action.sa_sigaction == libc::SIG_IGN
}

fn signal_set(signals: &[i32]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before anything reads it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}
