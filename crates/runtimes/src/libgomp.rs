//! GCC's runtime.

use gompd::{NativeId, Program};
use ompd::{Error, Rc, Result, Target};

/// The bits of a barrier's generation that are flags.
const GENERATION_FLAGS: u32 = 7;

struct Reader<'a>(&'a dyn Target);

impl Program for Reader<'_> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> gompd::Result<()> {
        let bytes = self.0.read(address, buffer.len()).filter(|bytes| bytes.len() == buffer.len());
        bytes.map(|bytes| buffer.copy_from_slice(&bytes)).ok_or(Rc::DEVICE_READ_ERROR)
    }

    fn symbol(&self, name: &str, thread: Option<NativeId>) -> Option<u64> {
        let lwp = thread.and_then(|id| match id {
            NativeId::Pthread(id) => self.0.lwp(ompd::ThreadId::Pthread(id)),
            NativeId::Lwp(id) => Some(id),
        });
        self.0.symbol(name, None, lwp)
    }
}

/// The parts of one libgomp that OMPD has no call for. Threads are named by their `pthread_t`.
pub struct Libgomp(gompd::Runtime);

impl Libgomp {
    /// Examines the libgomp in `target`.
    pub fn discover(target: &dyn Target) -> Option<Self> {
        gompd::Runtime::discover(&Reader(target)).ok().map(Self)
    }

    /// The body of each task that is ready in the thread's team. A `target` task has none.
    pub fn queued_tasks(&self, target: &dyn Target, thread: u64) -> Result<Vec<Option<u64>>> {
        let reader = Reader(target);
        let view = self.0.view(&reader);
        let tasks = view
            .thread(NativeId::Pthread(thread))
            .and_then(|thread| view.queued_tasks(view.region(thread)?));
        Ok(tasks.map_err(Error::Code)?.into_iter().map(|task| view.function(task).ok()).collect())
    }

    /// Whether a thread that is in the runtime with these `registers` waits at its team's barrier.
    ///
    /// Spinning or asleep, it holds the barrier's address and the generation that it waits out.
    pub fn is_at_barrier(&self, target: &dyn Target, thread: u64, registers: &[u64]) -> bool {
        let reader = Reader(target);
        let view = self.0.view(&reader);
        let futex = view
            .thread(NativeId::Pthread(thread))
            .and_then(|thread| view.barrier_futex(view.region(thread)?));
        futex.is_ok_and(|futex| {
            let is_current = |value: u64| {
                futex_word(target, futex)
                    .is_some_and(|now| (now ^ value as u32) & !GENERATION_FLAGS == 0)
            };
            registers.iter().any(|&value| value == futex || value == futex.wrapping_sub(4))
                && registers.iter().copied().any(is_current)
        })
    }
}

/// The lock that a thread waits for inside the runtime. It stays in the first argument's register,
/// as the futex call wants it, and is held.
pub fn awaited_lock(target: &dyn Target, rdi: u64) -> Option<u64> {
    matches!(futex_word(target, rdi)? as i32, 1 | -1).then_some(rdi)
}

/// The name of the critical section whose lock has this symbol.
pub fn critical_name(symbol: &str) -> Option<&str> {
    let name = symbol.strip_prefix(".gomp_critical_user_")?;
    // clang adds a suffix.
    name.split('.').next().filter(|name| !name.is_empty())
}

fn futex_word(target: &dyn Target, address: u64) -> Option<u32> {
    Some(u32::from_le_bytes(target.read(address, 4)?.try_into().ok()?))
}
