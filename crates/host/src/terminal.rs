//! Hands the terminal to the program while it runs, and takes it back.

use std::fs::File;

use rustix::process::{Pid, getpgid, getpgrp};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

/// The controlling terminal. Its calls fail only once it has hung up, which SIGHUP then reports.
#[derive(Debug)]
pub struct Terminal {
    device: File,
    our_modes: Termios,
    /// The modes as the program last left them, and which process that was.
    their_modes: Option<(crate::Pid, Termios)>,
    lent_to: Option<crate::Pid>,
}

impl Terminal {
    /// The terminal, if the debugger is in its foreground.
    pub fn open() -> Option<Self> {
        let device = File::open("/dev/tty").ok()?;
        let our_modes = tcgetattr(&device).ok()?;
        let in_foreground = tcgetpgrp(&device).ok()? == getpgrp();
        in_foreground.then_some(Self { device, our_modes, their_modes: None, lent_to: None })
    }

    /// Makes the process's group the foreground one, so that it reads input and gets Ctrl-C.
    pub fn lend(&mut self, pid: crate::Pid) {
        if self.lent_to.is_some() {
            return;
        }
        if let Some((_, modes)) = self.their_modes.as_ref().filter(|(owner, _)| *owner == pid) {
            let _ = tcsetattr(&self.device, OptionalActions::Now, modes);
        }
        let _ = getpgid(Pid::from_raw(pid)).and_then(|group| tcsetpgrp(&self.device, group));
        self.lent_to = Some(pid);
    }

    /// Makes the debugger the foreground group again, with its own modes.
    pub fn reclaim(&mut self) {
        if let Some(pid) = self.lent_to.take() {
            self.their_modes = tcgetattr(&self.device).ok().map(|modes| (pid, modes));
            let _ = tcsetpgrp(&self.device, getpgrp());
            self.restore_modes();
        }
    }

    fn restore_modes(&self) {
        if tcgetpgrp(&self.device) == Ok(getpgrp()) {
            let _ = tcsetattr(&self.device, OptionalActions::Now, &self.our_modes);
        }
    }
}

impl Drop for Terminal {
    /// A signal can end the debugger while its line editor has the terminal in raw mode.
    fn drop(&mut self) {
        self.reclaim();
        self.restore_modes();
    }
}

/// A new terminal that passes bytes on unchanged: the end to read, and the end to write to. Unlike
/// with a pipe, a program writes each line to it at once, and survives the reader.
pub fn output_terminal() -> std::io::Result<(File, File)> {
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    let (mut reading, mut writing) = (0, 0);
    // SAFETY: the call only fills the two numbers, and the new descriptors have no other owner.
    let (reading, writing) = unsafe {
        if libc::openpty(&mut reading, &mut writing, null_mut(), null(), null()) == -1 {
            return Err(std::io::Error::last_os_error());
        }
        (File::from_raw_fd(reading), File::from_raw_fd(writing))
    };
    let mut modes = tcgetattr(&writing)?;
    modes.make_raw();
    tcsetattr(&writing, OptionalActions::Now, &modes)?;
    // The copies, unlike the originals, are closed by an exec.
    Ok((reading.try_clone()?, writing.try_clone()?))
}
