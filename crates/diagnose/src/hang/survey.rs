//! What each host thread of a stopped process is doing.

use engine::{Engine, Posture, StackFrame, ThreadId, ThreadKind, Wait};
use runtimes::{Entry, is_users_line};
use symbols::FrameKind;

use super::libraries::{Library, depth_in_libraries, is_library_frame, library_of};
use crate::code::{Code, LockCall, LockKind, dwarf_number};

/// What stands for the stack of the thread that the simulated GPU's library starts.
pub(crate) const SHIM_LABEL: &str = "<the simulated GPU's own thread>";
const FUTEX: u64 = 202;
/// `FUTEX_WAIT` and `FUTEX_WAIT_BITSET`, and the bits that hold them.
const FUTEX_WAITS: ([u64; 2], u64) = ([0, 9], 0x7f);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    /// It belongs to a library, and has no frame of the program's.
    Helper,
    /// It is the thread of the simulated GPU's library.
    Shim,
    /// It is a worker that waits for a region.
    Idle,
    /// It is a worker that is either idle or at the end of a region, which only OMPD could tell.
    Parked,
    /// It is in the program's code, or in a library function that computes.
    Running,
    Lock(LockKind),
    /// It waits at a barrier inside a region.
    Barrier,
    /// It waits at the end of a region.
    RegionEnd,
    /// It waits in the OpenMP runtime in another way.
    OpenMp(Option<Wait>),
    /// It waits for the thread with this id to end.
    Join(i32),
    Gpu,
    Mpi,
    /// It is in a system call, or spins in the C library.
    System,
}

/// The call through which the program has entered a library.
#[derive(Clone, Debug)]
pub(super) struct Entrance {
    pub name: String,
    /// The address of the jump, if the function that made the call has left the stack with it.
    pub tail_call: Option<u64>,
}

pub(super) struct Thread {
    pub id: ThreadId,
    pub tid: i32,
    pub number: u32,
    pub posture: Posture,
    /// How many of its innermost frames are not the program's.
    pub depth: usize,
    pub entrance: Option<Entrance>,
    pub activity: Activity,
    /// The futex that it sleeps on without a time limit, which still has the value that it waits out.
    pub futex: Option<u64>,
}

/// The host threads of an inferior.
pub(super) fn survey(engine: &Engine, inferior: u32) -> Vec<Thread> {
    let own = engine.threads().into_iter().filter(|id| id.inferior == inferior);
    own.filter_map(|id| Thread::of(engine, id)).collect()
}

impl Thread {
    /// `None` for a wave, and for a thread that has been killed.
    pub fn of(engine: &Engine, id: ThreadId) -> Option<Self> {
        let ThreadKind::Host(tid) = id.kind else { return None };
        let (code, posture) = (Code(engine.inferior(id.inferior).ok()?), engine.posture(id).ok()?);
        let registers = &posture.registers;
        let is_asleep = registers.is_in_system_call()
            && registers.system_call() == Some(FUTEX)
            && FUTEX_WAITS.0.contains(&(registers["rsi"] & FUTEX_WAITS.1))
            && registers["r10"] == 0
            && code.read(registers["rdi"], 4) == Some(registers["rdx"] & 0xffff_ffff);
        let depth = depth_in_libraries(posture.frames.iter().map(|it| &it.frame));
        let mut thread = Self {
            id,
            tid,
            number: engine.thread_number(id)?,
            depth,
            entrance: entrance(engine, code, &posture.frames, depth),
            activity: Activity::Running,
            futex: is_asleep.then_some(registers["rdi"]),
            posture,
        };
        thread.activity = match is_shim(engine, id) {
            true => Activity::Shim,
            false => thread.classify(code.0.pid() == Some(tid)),
        };
        Some(thread)
    }

    pub fn called(&self) -> &str {
        self.entrance.as_ref().map_or("", |it| &it.name)
    }

    /// The innermost frame of the program's, which a wait returns to.
    pub fn caller(&self) -> Option<&StackFrame> {
        self.posture.frames.get(self.depth)
    }

    /// The innermost frame that the user has written, as opposed to a system header's.
    pub fn own_frame(&self) -> Option<&StackFrame> {
        let mut frames = self.posture.frames.iter().skip(self.depth);
        let own = frames.find(|it| {
            !is_library_frame(&it.frame) && it.source().is_some_and(|it| is_users_line(&it))
        });
        own.or(self.caller())
    }

    /// Whether it is a worker, or is inside of a region that it has opened.
    pub fn is_in_team(&self) -> bool {
        let is_runtimes = |it: &StackFrame| library_of(&it.frame) == Some(Library::OpenMp);
        self.posture.is_worker
            || self.activity == Activity::RegionEnd
            || self.posture.frames.iter().skip(self.depth).any(is_runtimes)
    }

    /// Whether it waits on a futex, with a time limit or without.
    pub fn is_in_futex(&self) -> bool {
        self.posture.registers.system_call() == Some(FUTEX)
    }

    /// Whether it takes no part in what the program does.
    pub fn is_bystander(&self) -> bool {
        matches!(self.activity, Activity::Helper | Activity::Shim)
    }

    fn classify(&self, is_main_thread: bool) -> Activity {
        let Posture { frames, registers, seats, is_worker, .. } = &self.posture;
        let library = frames[..self.depth].iter().filter_map(|it| library_of(&it.frame)).max();
        let (name, has_caller) = (self.called(), self.caller().is_some());
        let lock = LockCall::named(name).filter(|call| call.takes());
        match (library, Entry::named(name)) {
            _ if !has_caller && !is_worker && !is_main_thread => Activity::Helper,
            (Some(Library::Mpi), _) => Activity::Mpi,
            (Some(Library::Gpu), _) => Activity::Gpu,
            _ if let Some(lock) = lock => Activity::Lock(lock.kind),
            (Some(Library::OpenMp), entry) => match (entry, seats.as_deref()) {
                (Some(Entry::Wait(Wait::Barrier | Wait::ImplicitBarrier)), _) => Activity::Barrier,
                (Some(Entry::Wait(wait)), _) => Activity::OpenMp(Some(wait)),
                (Some(Entry::Parallel(_)), _) => Activity::RegionEnd,
                (_, Some([])) => Activity::Idle,
                (_, None) if !has_caller => Activity::Parked,
                _ if !has_caller || self.posture.is_at_closed_barrier => Activity::RegionEnd,
                _ => Activity::OpenMp(None),
            },
            _ if self.futex.is_some() && name.ends_with("mutex_lock") => {
                Activity::Lock(LockKind::Mutex)
            }
            _ if self.futex.is_some() && name.contains("join") => {
                Activity::Join(registers["rdx"] as i32)
            }
            _ if registers.system_call().is_some() || name == "pthread_spin_lock" => {
                Activity::System
            }
            _ => Activity::Running,
        }
    }
}

/// Whether the thread is the one that the simulated GPU's library starts.
pub(crate) fn is_shim(engine: &Engine, id: ThreadId) -> bool {
    engine.thread_info(id).is_some_and(|it| it.name.as_deref() == Some(hsa_wire::THREAD_NAME))
}

fn entrance(engine: &Engine, code: Code, frames: &[StackFrame], depth: usize) -> Option<Entrance> {
    let inside = frames.get(..depth).filter(|inside| !inside.is_empty())?;
    let callee = frames.get(depth).and_then(|it| code.callee(&code.call_before(it.frame.pc())?));
    // A region's body that ends in a call leaves only the runtime's frame that has called it.
    let body = inside.iter().find_map(|shown| {
        (library_of(&shown.frame) == Some(Library::OpenMp)).then_some(())?;
        let register = dwarf_number(code.call_before(shown.frame.pc())?.op0_register())?;
        let address = engine.register_in(shown, register as u16)?;
        runtimes::is_outlined(&code.symbol(address)?.0.name).then_some(address)
    });
    let outermost = inside.iter().rfind(|it| it.frame.kind() == FrameKind::Normal);
    let symbol = outermost.and_then(|it| it.frame.symbol()).filter(|_| depth < frames.len());
    let vanished = body.or(callee.as_ref().and_then(|it| it.local));
    let direct = |name| Entrance { name, tail_call: None };
    match (vanished, callee) {
        (Some(entry), _) if let Some(found) = waiting_tail_call(code, entry, 3) => Some(found),
        (None, Some(callee)) => Some(direct(callee.name)),
        _ if body.is_some() => Some(direct(String::new())),
        _ => symbol.map(|symbol| direct(symbol.name)),
    }
}

/// The one call that can wait, of those in which the function at `entry` ends.
fn waiting_tail_call(code: Code, entry: u64, depth: u32) -> Option<Entrance> {
    let depth = depth.checked_sub(1)?;
    let resolve = |(site, callee): (u64, crate::code::Callee)| match callee.local {
        _ if Entry::named(&callee.name).is_some() => {
            Some(Entrance { name: callee.name, tail_call: Some(site) })
        }
        Some(inner) => waiting_tail_call(code, inner, depth),
        None => None,
    };
    let found: Vec<_> = code.tail_calls(entry).into_iter().filter_map(resolve).collect();
    let first = found.first().filter(|first| found.iter().all(|it| it.name == first.name))?;
    Some(Entrance { tail_call: first.tail_call.filter(|_| found.len() == 1), ..first.clone() })
}
