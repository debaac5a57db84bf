//! A foreign library, in a process of its own. Calls go one way over a socket, and callbacks the other.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};

use ompd_abi::Rc;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::call::{Answer, Call};
use crate::ffi::Library;
use crate::{Error, Result, Target, ThreadId};

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_MESSAGE: u64 = 8 << 20;
const MAX_READ: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
enum FromChild {
    Done(Answer),
    Read(u64, usize),
    Write(u64, Vec<u8>),
    Lwp(ThreadId),
    Symbol(String, Option<String>, Option<u64>),
}

/// One JSON value a line.
struct Channel(BufReader<UnixStream>);

impl Channel {
    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.get_mut().write_all((serde_json::to_string(message)? + "\n").as_bytes())
    }

    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.0.by_ref().take(MAX_MESSAGE).read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

pub(crate) struct Child {
    library: PathBuf,
    process: process::Child,
    /// Or why the library is of no more use.
    channel: Result<Channel>,
}

impl Child {
    /// `host` is a command that calls [`serve_as_child`] with its last argument.
    pub fn start(library: &Path, mut host: Command) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        ours.set_write_timeout(Some(PATIENCE))?;
        host.arg(library).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it does not get the user's Ctrl-C.
        let process = host.process_group(0).spawn()?;
        Ok(Self { library: library.into(), process, channel: Ok(Channel(BufReader::new(ours))) })
    }

    pub fn call(&mut self, target: &dyn Target, call: Call) -> Result<Answer> {
        let channel = self.channel.as_mut().map_err(|error| error.clone())?;
        exchange(channel, target, call).map_err(|error| {
            let is_late =
                matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
            let what = if is_late { "does not answer" } else { "has crashed" };
            let error = Error::Unusable(format!("{} {what}", self.library.display()));
            self.channel = Err(error.clone());
            self.end();
            error
        })
    }

    fn end(&mut self) {
        // This fails if the debugger's own wait has reaped it, and then the id is not ours to kill.
        if let Ok(None) = self.process.try_wait() {
            let _ = self.process.kill().and_then(|()| self.process.wait());
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

fn exchange(channel: &mut Channel, target: &dyn Target, call: Call) -> io::Result<Answer> {
    channel.send(&call)?;
    // The time that the debugger takes over callbacks is not the library's fault.
    let mut waited = Duration::ZERO;
    while waited < PATIENCE {
        let start = Instant::now();
        let message = channel.receive()?;
        waited += start.elapsed();
        match message {
            FromChild::Done(answer) => return Ok(answer),
            FromChild::Read(address, size) => {
                channel.send(&target.read(address, size.min(MAX_READ)))
            }
            FromChild::Write(address, bytes) => channel.send(&target.write(address, &bytes)),
            FromChild::Lwp(thread) => channel.send(&target.lwp(thread)),
            FromChild::Symbol(name, file, lwp) => {
                channel.send(&target.symbol(&name, file.as_deref(), lwp))
            }
        }?;
    }
    Err(io::ErrorKind::TimedOut.into())
}

/// The debugger, as the child sees it.
struct Parent(RefCell<Channel>);

impl Parent {
    fn ask<T: DeserializeOwned + Default>(&self, question: FromChild) -> T {
        let mut channel = self.0.borrow_mut();
        channel.send(&question).and_then(|()| channel.receive()).unwrap_or_default()
    }
}

impl Target for Parent {
    fn read(&self, address: u64, size: usize) -> Option<Vec<u8>> {
        self.ask(FromChild::Read(address, size))
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.ask(FromChild::Write(address, bytes.into()))
    }

    fn lwp(&self, thread: ThreadId) -> Option<u64> {
        self.ask(FromChild::Lwp(thread))
    }

    fn symbol(&self, name: &str, file: Option<&str>, lwp: Option<u64>) -> Option<u64> {
        self.ask(FromChild::Symbol(name.into(), file.map(Into::into), lwp))
    }
}

/// All that the child process does: answers calls on its standard input until that ends.
pub fn serve_as_child(library: &Path) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A library that hangs would never notice that the debugger is gone, as it may be already.
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    if rustix::process::getppid() != Some(rustix::net::sockopt::socket_peercred(&socket)?.pid) {
        return Ok(());
    }
    let parent = Parent(RefCell::new(Channel(BufReader::new(socket))));
    let mut library = Library::load(library);
    loop {
        let call = parent.0.borrow_mut().receive()?;
        let answer = match &mut library {
            Ok(library) => library.call(&parent, call),
            Err(reason) => {
                Answer { code: Rc::INCOMPATIBLE.0, text: reason.clone(), ..Answer::default() }
            }
        };
        parent.0.borrow_mut().send(&FromChild::Done(answer))?;
    }
}
