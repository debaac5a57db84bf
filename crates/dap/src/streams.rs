//! Keeps the protocol's streams from everything else, and turns all other output into events.
//!
//! The process's own standard streams are replaced, so that no program, shell command or library
//! can read a request or write into a response.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::event::{PollFd, PollFlags};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use crate::outbox::Outbox;

/// More than a terminal holds. What comes on top is from a writer that is still at work.
const MAX_DRAINED: u64 = 1 << 18;

pub struct Streams {
    pub outbox: Arc<Outbox>,
    captured: Vec<Arc<Captured>>,
    real_stderr: Option<OwnedFd>,
}

struct Captured {
    category: &'static str,
    terminal: File,
    /// The start of a character whose end has not arrived.
    unfinished: Mutex<Vec<u8>>,
}

impl Streams {
    /// Also returns the protocol's input.
    pub fn take_over() -> io::Result<(File, Self)> {
        let input = io::stdin().as_fd().try_clone_to_owned()?.into();
        let outbox = Arc::new(Outbox::new(io::stdout().as_fd().try_clone_to_owned()?.into()));
        let real_stderr = Some(io::stderr().as_fd().try_clone_to_owned()?);
        let (stdout, to_stdout) = Captured::start("stdout", outbox.clone())?;
        let (stderr, to_stderr) = Captured::start("stderr", outbox.clone())?;
        dup2_stdin(File::open("/dev/null")?)?;
        dup2_stdout(to_stdout)?;
        dup2_stderr(to_stderr)?;
        Ok((input, Self { outbox, captured: vec![stdout, stderr], real_stderr }))
    }

    /// The protocol's output, with nothing captured.
    pub fn only(output: File) -> Self {
        Self { outbox: Arc::new(Outbox::new(output)), captured: Vec::new(), real_stderr: None }
    }

    /// Sends what has been written so far, so that it comes before the news of a stop.
    pub fn drain(&self) {
        self.captured.iter().for_each(|captured| captured.forward(&self.outbox));
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        self.drain();
        // It only serves a last complaint.
        let _ = self.real_stderr.as_ref().map(dup2_stderr);
    }
}

impl Captured {
    fn start(category: &'static str, outbox: Arc<Outbox>) -> io::Result<(Arc<Self>, File)> {
        let (terminal, writing) = engine::output_terminal()?;
        rustix::io::ioctl_fionbio(&terminal, true)?;
        let captured = Arc::new(Self { category, terminal, unfinished: Mutex::default() });
        let own = captured.clone();
        std::thread::Builder::new().spawn(move || {
            loop {
                let mut sources = [PollFd::new(&own.terminal, PollFlags::IN)];
                let _ = rustix::event::poll(&mut sources, None);
                own.forward(&outbox);
                if sources[0].revents().contains(PollFlags::HUP) {
                    return;
                }
            }
        })?;
        Ok((captured, writing))
    }

    fn forward(&self, outbox: &Outbox) {
        let mut bytes = self.unfinished.lock().unwrap_or_else(PoisonError::into_inner);
        // It fails when nothing is left, and keeps what it has read by then.
        let _ = (&self.terminal).take(MAX_DRAINED).read_to_end(&mut bytes);
        let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_go_on = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let whole = bytes.len() - if may_go_on { tail.len() } else { 0 };
        outbox.output(self.category, &String::from_utf8_lossy(&bytes[..whole]));
        bytes.drain(..whole);
    }
}
