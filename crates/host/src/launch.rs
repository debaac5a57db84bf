//! Starts a program that is traced from its first instruction.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::error::{describe, failed_to};
use crate::ptrace::{self, Restart, Status};
use crate::{Error, Exit, OwnSignals, Pid, Result, Signal};

/// What to start, and how.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The file to execute.
    pub program: PathBuf,
    /// Its whole argument vector, its own name first.
    pub arguments: Vec<OsString>,
    /// Its whole environment.
    pub environment: Vec<(OsString, OsString)>,
    /// Where it starts, if not in the debugger's directory.
    pub directory: Option<PathBuf>,
    /// The file is a shell that execs the real program, which is where the launch ends.
    pub through_shell: bool,
    /// Give it a process group, so that it can be handed the terminal.
    pub own_process_group: bool,
    /// Keep its addresses the same from run to run.
    pub fixed_addresses: bool,
}

impl Launch {
    /// Returns once the program is stopped before its first instruction.
    pub(crate) fn start(&self, signals: &OwnSignals) -> Result<Pid> {
        let program = c_string(self.program.as_os_str())?;
        let directory =
            self.directory.as_ref().map(|path| c_string(path.as_os_str())).transpose()?;
        let arguments =
            self.arguments.iter().map(|word| c_string(word)).collect::<Result<Vec<_>>>()?;
        let assignment = |(name, value): &(OsString, OsString)| {
            c_string(&[name.as_os_str(), value].join(OsStr::new("=")))
        };
        let environment = self.environment.iter().map(assignment).collect::<Result<Vec<_>>>()?;
        let (argv, envp) = (pointers(&arguments), pointers(&environment));
        let (seized, mut tell_seized) = io::pipe().map_err(failed_to("create a pipe"))?;
        let (failure, tell_failure) = io::pipe().map_err(failed_to("create a pipe"))?;

        // SAFETY: the child makes only async-signal-safe calls, on data that was prepared above,
        // and never returns.
        let pid = unsafe {
            let pid = libc::fork();
            if pid == 0 {
                libc::close(tell_seized.as_raw_fd());
                // The end of the pipe means that the debugger died before it could trace us.
                if libc::read(seized.as_raw_fd(), [0u8].as_mut_ptr().cast(), 1) != 1 {
                    libc::_exit(127);
                }
                if self.own_process_group {
                    libc::setpgid(0, 0);
                }
                if self.fixed_addresses {
                    libc::personality(
                        (libc::personality(0xffff_ffff) | libc::ADDR_NO_RANDOMIZE) as _,
                    );
                }
                libc::signal(libc::SIGPIPE, libc::SIG_DFL);
                libc::sigprocmask(libc::SIG_SETMASK, &signals.original_mask, std::ptr::null_mut());
                let in_place =
                    directory.as_ref().is_none_or(|path| libc::chdir(path.as_ptr()) == 0);
                if in_place {
                    libc::execve(program.as_ptr(), argv.as_ptr(), envp.as_ptr());
                }
                let report = [*libc::__errno_location() as u8, u8::from(in_place)];
                libc::write(tell_failure.as_raw_fd(), report.as_ptr().cast(), report.len());
                libc::_exit(127);
            }
            pid
        };
        if pid == -1 {
            return Err(failed_to("start a process")(io::Error::last_os_error()));
        }
        drop(tell_failure);

        if let Err(error) = ptrace::seize(pid, true).and_then(|()| tell_seized.write_all(&[1])) {
            if let Some((_, Status::Ended(exit))) = ptrace::wait(Some(pid), false) {
                return Err(self.explain_early_exit(exit, failure));
            }
            ptrace::send(pid, Signal::KILL);
            ptrace::wait(Some(pid), true);
            return Err(Error::Refused(format!(
                "Cannot trace the program: {}.\nptrace may be forbidden here. In a container, allow \
                 it with --cap-add=SYS_PTRACE; elsewhere, see /proc/sys/kernel/yama/ptrace_scope.",
                describe(&error)
            )));
        }
        match run_through_execs(pid, 1 + usize::from(self.through_shell)) {
            None => Ok(pid),
            Some(exit) => Err(self.explain_early_exit(exit, failure)),
        }
    }

    fn explain_early_exit(&self, exit: Exit, mut failure: io::PipeReader) -> Error {
        let mut report = [0; 2];
        if failure.read_exact(&mut report).is_ok() {
            let action = match &self.directory {
                Some(directory) if report[1] == 0 => format!("change to {}", directory.display()),
                _ => format!("execute {}", self.program.display()),
            };
            return failed_to(&action)(io::Error::from_raw_os_error(report[0].into()));
        }
        Error::Refused(match exit {
            Exit::Code(0) => "During startup program exited normally.".into(),
            Exit::Code(code) => format!("During startup program exited with code {code}."),
            Exit::Signal(signal) => format!(
                "During startup program terminated with signal {signal}, {}.",
                signal.description()
            ),
        })
    }
}

/// Returns how the process ended, if it did so before its last exec.
fn run_through_execs(pid: Pid, mut execs: usize) -> Option<Exit> {
    loop {
        let (mut how, mut signal) = (Restart::Continue, None);
        match ptrace::wait(Some(pid), true).map(|(_, status)| status) {
            None => return Some(Exit::Signal(Signal::KILL)),
            Some(Status::Ended(exit)) => return Some(exit),
            // The event comes inside the call, and a first step would only end that.
            Some(Status::Execed) if execs == 1 => how = Restart::UntilSyscall,
            Some(Status::Syscall) => return None,
            Some(Status::Execed) => execs -= 1,
            Some(Status::Signal(received)) => signal = Some(received),
            // The shell's own children, such as those of `$(...)`, are not ours to debug.
            Some(Status::Forked | Status::Vforked | Status::Cloned) => {
                if let Ok(child) = ptrace::event_message(pid) {
                    ptrace::wait(Some(child as Pid), true);
                    let _ = ptrace::restart(child as Pid, Restart::Detach, None);
                }
            }
            Some(_) => {}
        }
        // If it was killed meanwhile, the next wait says so.
        let _ = ptrace::restart(pid, how, signal);
    }
}

fn c_string(text: &OsStr) -> Result<CString> {
    CString::new(text.as_bytes()).map_err(failed_to("pass text with a NUL byte to the program"))
}

fn pointers(strings: &[CString]) -> Vec<*const libc::c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
}
