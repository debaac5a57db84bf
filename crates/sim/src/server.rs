//! The socket that programs connect to, and the table of the processes that use it.

use std::collections::HashMap;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::{self, JoinHandle};

use isa::Arch;
use rustix::net::Shutdown;
use rustix::rand::GetRandomFlags;

use crate::peer::Peer;
use crate::process::{Process, lock};
use crate::target::{self, Target};
use crate::{Config, session};

/// What the simulator's threads have in common.
pub struct Shared {
    pub config: Config,
    /// Over all processes.
    pub kernels_run: Arc<AtomicU64>,
    /// What the first process was told whose GPU code cannot be run.
    pub refusal: OnceLock<String>,
    /// The architecture for a process in which no GPU code is found.
    preferred: Mutex<Arch>,
    /// An entry lives as long as its device or its session.
    processes: Mutex<HashMap<i32, Weak<Process>>>,
}

impl Shared {
    pub fn new(config: Config) -> Self {
        let preferred = Mutex::new(Arch::Gfx906);
        Self {
            config,
            kernels_run: Arc::default(),
            refusal: OnceLock::new(),
            preferred,
            processes: Mutex::default(),
        }
    }

    pub fn prefer(&self, arch: Arch) {
        *lock(&self.preferred) = arch;
    }

    /// The error is for the user. A launch cannot check what a script will start, so this does.
    pub fn target_for(&self, peer: Peer, xnack: bool) -> Result<Target, String> {
        let preferred = *lock(&self.preferred);
        let required = self.config.architecture.is_some().then_some(preferred);
        if let Some(target) = Target::of(peer, required, xnack) {
            return Ok(target);
        }
        self.config.choose_architecture(&target::architectures(peer))?;
        Ok(Target::usual(preferred, xnack))
    }

    pub fn live_processes(&self) -> Vec<Arc<Process>> {
        lock(&self.processes).values().filter_map(Weak::upgrade).collect()
    }

    /// The GPU side of the program that `pid` runs now. After an exec, that is a new one.
    pub fn process(&self, pid: i32) -> Arc<Process> {
        let mut processes = lock(&self.processes);
        processes.retain(|_, process| process.strong_count() > 0);
        let known = processes.get(&pid).and_then(Weak::upgrade);
        known.filter(|process| !process.has_hung_up()).unwrap_or_else(|| {
            let process = Arc::new(Process::new(self.config.clone()));
            processes.insert(pid, Arc::downgrade(&process));
            process
        })
    }
}

pub struct Server {
    /// In the abstract namespace, so that nothing is left behind.
    name: String,
    listener: Arc<UnixListener>,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(shared: &Arc<Shared>) -> io::Result<Self> {
        let mut random = [0; 8];
        rustix::rand::getrandom(&mut random, GetRandomFlags::empty())?;
        let name = format!("wavebreak-{:016x}", u64::from_le_bytes(random));
        let listener = Arc::new(UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?);
        let accepting = (listener.clone(), shared.clone());
        let thread = with_signals_blocked(|| {
            thread::Builder::new().name("gpu-server".into()).spawn(move || {
                let (listener, shared) = accepting;
                // The first error is the shutdown, or a lack of descriptors.
                for socket in listener.incoming().map_while(Result::ok) {
                    // A program that is turned away sees its socket close, and says so.
                    let _ = admit(socket, &shared);
                }
                let _ = rustix::net::shutdown(&listener, Shutdown::Both);
            })
        })?;
        Ok(Self { name, listener, shared: shared.clone(), thread: Some(thread) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if rustix::net::shutdown(&self.listener, Shutdown::Both).is_ok() {
            let _ = self.thread.take().map(JoinHandle::join);
        }
        self.shared.live_processes().iter().for_each(|process| process.hang_up());
    }
}

fn admit(socket: UnixStream, shared: &Arc<Shared>) -> io::Result<()> {
    let peer = Peer::of(&socket)?;
    if !peer.is_our_descendant() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let (socket, process) = (Arc::new(socket), shared.process(peer.pid()));
    if !process.connect(&socket) {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    let served = (socket.clone(), shared.clone());
    let serve = move || session::serve(served.0, peer, &process, &served.1);
    let started = thread::Builder::new().name("gpu-session".into()).spawn(serve);
    started.map(drop).inspect_err(|error| session::turn_away(&socket, shared, error))
}

/// Threads inherit the mask, so no thread of ours takes a signal that is meant for the debugger.
#[allow(unsafe_code)]
fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid signal set, and each call gets live sets.
    unsafe {
        let [mut all, mut old]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut old);
        let result = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, &old, std::ptr::null_mut());
        result
    }
}
