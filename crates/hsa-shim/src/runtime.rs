//! Start-up, the state of the whole library, and what it says about the system.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::io;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use hsa_wire::layout::{Failure, Notice};
use hsa_wire::{Reply, Request, Status};

use crate::abi::{Out, Result, call, say, unknown_attribute};
use crate::connection::Connection;
use crate::executable::Executables;
use crate::fork;
use crate::queue::{self, QueueOwner};

static RUNTIME: OnceLock<Option<Runtime>> = OnceLock::new();

pub struct Runtime {
    pub connection: Connection,
    /// How many GPUs there are.
    pub agents: u64,
    pub architecture: String,
    started: Instant,
    objects: Mutex<Objects>,
}

/// What the program has made. The lock is never held across a request or a callback.
#[derive(Default)]
pub struct Objects {
    pub free_signals: Vec<u64>,
    /// By address.
    pub queues: BTreeMap<u64, QueueOwner>,
    pub executables: Executables,
}

impl Runtime {
    pub fn get() -> Option<&'static Self> {
        RUNTIME.get()?.as_ref()
    }

    fn start() -> io::Result<Self> {
        let connection = Connection::open()?;
        let answer = connection.ask(Request::Start { window: connection.window });
        match answer.map_err(|(_, cause)| io::Error::other(cause))? {
            Reply::Started { agents, architecture } => {
                fork::watch();
                let (started, objects) = (Instant::now(), Mutex::default());
                Ok(Self { connection, agents, architecture, started, objects })
            }
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    pub fn objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks the simulator, and tells the user the cause of a refusal.
    pub fn ask(&self, request: Request) -> Result<Reply> {
        if fork::is_child() {
            return fork::answer(request);
        }
        self.heed_failure();
        self.connection.ask(request).map_err(|(status, cause)| {
            say(cause);
            status
        })
    }

    /// Asks the simulator to make something, and returns its address.
    pub fn make(&self, request: Request) -> Result<u64> {
        match self.ask(request)? {
            Reply::Address(address) => Ok(address),
            _ => Err(Status::ERROR),
        }
    }

    /// Reports a failure of the GPU as AMD's runtime does: a fault aborts, and a refused packet
    /// goes to its queue's callback.
    pub fn heed_failure(&self) {
        // SAFETY: the window stays mapped for good, and starts with a notice, which is all atomics.
        let notice = unsafe { &*(self.connection.window as *const Notice) };
        if let Some(Failure { text, queue }) = notice.take().filter(|_| !fork::is_child()) {
            say(text);
            match queue {
                Some((queue, status)) => queue::report_error(self, queue, status),
                None => std::process::abort(),
            }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    let start = || {
        let explain = |cause: &_| say(format_args!("cannot reach the simulated GPU: {cause}"));
        Runtime::start().inspect_err(explain).ok()
    };
    if RUNTIME.get_or_init(start).is_some() { Status::SUCCESS } else { Status::OUT_OF_RESOURCES }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(status: Status, text: Out<*const c_char>) -> Status {
    let description = status.description().ok_or(Status::INVALID_ARGUMENT);
    description.and_then(|found| text.set(found.as_ptr())).err().unwrap_or(Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_info(attribute: u32, value: Out) -> Status {
    const VERSION_MAJOR: u32 = 0;
    const VERSION_MINOR: u32 = 1;
    const TIMESTAMP: u32 = 2;
    const TIMESTAMP_FREQUENCY: u32 = 3;
    const SIGNAL_MAX_WAIT: u32 = 4;
    const ENDIANNESS: u32 = 5;
    const MACHINE_MODEL: u32 = 6;
    const EXTENSIONS: u32 = 7;
    const SVM_SUPPORTED: u32 = 0x201;
    const SVM_ACCESSIBLE_BY_DEFAULT: u32 = 0x202;
    const LITTLE_ENDIAN: u32 = 0;
    call(|runtime| match attribute {
        VERSION_MAJOR | VERSION_MINOR => value.put(1u16),
        TIMESTAMP => value.put(runtime.started.elapsed().as_nanos() as u64),
        TIMESTAMP_FREQUENCY => value.put(1_000_000_000u64),
        SIGNAL_MAX_WAIT => value.put(u64::MAX),
        ENDIANNESS => value.put(LITTLE_ENDIAN),
        MACHINE_MODEL => value.put(crate::agent::LARGE_MODEL),
        EXTENSIONS => value.put([0u8; 128]),
        SVM_SUPPORTED | SVM_ACCESSIBLE_BY_DEFAULT => value.put(false),
        _ => unknown_attribute("hsa_system_get_info", attribute),
    })
}
