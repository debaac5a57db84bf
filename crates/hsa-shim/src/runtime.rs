//! Start-up, the state of the whole library, and what it says about the system.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use hsa_wire::layout::{CLOCK_RATE, Failure, Notice};
use hsa_wire::{Reply, Request, Status};

use crate::abi::{Out, Result, call, is_extension, require, say, unknown_attribute};
use crate::agent::Agent;
use crate::background::Work;
use crate::connection::{Connection, give_up};
use crate::executable::Executables;
use crate::fork;
use crate::memory::Blocks;
use crate::queue::{self, QueueOwner};

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
/// How many times it has been started and not yet shut down.
static USERS: AtomicU32 = AtomicU32::new(0);

pub struct Runtime {
    pub connection: Connection,
    /// How many GPUs there are.
    pub agents: u64,
    /// Their instruction set with its features.
    pub target: String,
    /// Whether they claim to have images.
    pub claims_images: bool,
    objects: Mutex<Objects>,
}

/// What the program has made. The lock is never held across a request or a callback.
#[derive(Default)]
pub struct Objects {
    pub free_signals: Vec<u64>,
    /// By address.
    pub queues: BTreeMap<u64, QueueOwner>,
    pub executables: Executables,
    pub debug_list: crate::debug_list::DebugList,
    pub blocks: Blocks,
    pub background: Work,
    fault_handlers: Vec<(FaultHandler, usize)>,
}

/// It takes an `hsa_amd_event_t`: the kind, the agent, the address and the reasons.
type FaultHandler = extern "C" fn(&[u64; 4], usize) -> Status;

/// The time, at [`CLOCK_RATE`].
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the structure is live.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * CLOCK_RATE + time.tv_nsec as u64
}

impl Runtime {
    pub fn get() -> Option<&'static Self> {
        RUNTIME.get()
    }

    /// The runtime, unless the program has shut it down as often as it has started it.
    pub fn in_use() -> Option<&'static Self> {
        Self::get().filter(|_| USERS.load(SeqCst) > 0)
    }

    fn start() -> io::Result<Self> {
        let connection = Connection::open()?;
        crate::debug_list::publish(connection.notice());
        let xnack = std::env::var_os("HSA_XNACK").is_some_and(|value| value == "1");
        let answer = connection.ask(Request::Start { window: connection.window, xnack });
        match answer.unwrap_or_else(|(_, cause)| give_up(&cause)) {
            Reply::Started { agents, architecture: target, images: claims_images } => {
                fork::watch();
                Ok(Self { connection, agents, target, claims_images, objects: Mutex::default() })
            }
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    /// The GPUs' instruction set, such as `gfx906`.
    pub fn architecture(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }

    pub fn notice(&self) -> &Notice {
        self.connection.notice()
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
        const MEMORY_FAULT: u64 = 0;
        const PAGE_NOT_PRESENT: u64 = 1;
        let Some(Failure { text, queue, fault }) =
            self.notice().take().filter(|_| !fork::is_child())
        else {
            return;
        };
        say(text);
        if let Some((queue, status)) = queue {
            return queue::report_error(self, queue, status);
        }
        if let Some([agent, address]) = fault {
            let event = [MEMORY_FAULT, Agent::Gpu(agent - 1).handle(), address, PAGE_NOT_PRESENT];
            let handlers = self.objects().fault_handlers.clone();
            for (handler, data) in handlers {
                handler(&event, data);
            }
        }
        std::process::abort();
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    // After an error, OpenMP would go on with the host, and HIP would abort.
    let fail = |cause| give_up(&format!("cannot reach the simulated GPU: {cause}"));
    RUNTIME.get_or_init(|| Runtime::start().unwrap_or_else(fail));
    USERS.fetch_add(1, SeqCst);
    Status::SUCCESS
}

/// The GPUs stay until the process ends, since it may start the runtime again.
#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    let left = USERS.fetch_update(SeqCst, SeqCst, |users| users.checked_sub(1));
    left.map_or(Status::NOT_INITIALIZED, |_| Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_register_system_event_handler(
    handler: Option<FaultHandler>,
    data: usize,
) -> Status {
    call(|runtime| {
        runtime.objects().fault_handlers.push((handler.ok_or(Status::INVALID_ARGUMENT)?, data));
        Ok(())
    })
}

/// The system has no extension.
#[unsafe(no_mangle)]
extern "C" fn hsa_system_extension_supported(
    extension: u16,
    _: u16,
    _: u16,
    has: Out<bool>,
) -> Status {
    call(|_| require(is_extension(extension)).and_then(|()| has.set(false)))
}

/// HIP asks for the loader's table without asking whether it exists, and does without it.
#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_major_extension_table(
    _: u16,
    _: u16,
    _: usize,
    _table: Out,
) -> Status {
    call(|_| Err(Status::INVALID_ARGUMENT))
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
    const BUILD_VERSION: u32 = 0x200;
    const SVM_SUPPORTED: u32 = 0x201;
    const SVM_ACCESSIBLE_BY_DEFAULT: u32 = 0x202;
    const HAS_DMABUF: u32 = 0x204;
    const HAS_VIRTUAL_MEMORY: u32 = 0x205;
    const XNACK: u32 = 0x206;
    const LITTLE_ENDIAN: u32 = 0;
    call(|runtime| match attribute {
        VERSION_MAJOR | VERSION_MINOR => value.put(1u16),
        TIMESTAMP => value.put(now()),
        TIMESTAMP_FREQUENCY => value.put(CLOCK_RATE),
        SIGNAL_MAX_WAIT => value.put(u64::MAX),
        ENDIANNESS => value.put(LITTLE_ENDIAN),
        MACHINE_MODEL => value.put(crate::agent::LARGE_MODEL),
        EXTENSIONS => value.put([0u8; 128]),
        BUILD_VERSION => value.put(c"wavebreak".as_ptr()),
        SVM_SUPPORTED | HAS_DMABUF | HAS_VIRTUAL_MEMORY => value.put(false),
        SVM_ACCESSIBLE_BY_DEFAULT | XNACK => value.put(runtime.target.ends_with("xnack+")),
        _ => unknown_attribute("hsa_system_get_info", attribute),
    })
}
