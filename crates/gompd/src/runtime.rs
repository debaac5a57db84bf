//! One libgomp in one process, and its threads' identities.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ompd_abi::Rc;

use crate::display::Display;
use crate::machine::{Machine, THREAD_POINTER};
use crate::program::sign_extend;
use crate::symbols::Symbols;
use crate::{Field, Global, Layout, NativeId, Program, Result, Thread};

/// Why a program's libgomp cannot be read.
#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    /// `INCOMPATIBLE`, or `UNAVAILABLE` if it may work later.
    pub code: Rc,
    /// A clause about the program.
    pub reason: &'static str,
}

impl Refusal {
    pub(crate) fn incompatible(reason: &'static str) -> Self {
        Self { code: Rc::INCOMPATIBLE, reason }
    }
}

/// What stays true of a libgomp for as long as it is loaded.
pub struct Runtime {
    pub(crate) layout: Layout,
    pub(crate) display: Option<Display>,
    /// The preload companion's directory.
    pub(crate) companion: Option<u64>,
    /// The threads that the tool has named. Some primary threads can be found in no other way.
    pub(crate) seen: Mutex<BTreeSet<Thread>>,
    /// From the thread pointer to `errno`, to the kernel's id, and to libgomp's structure.
    errno_offset: Option<u64>,
    lwp_offset: Option<u64>,
    thread_offset: OnceLock<u64>,
    by_lwp: Mutex<HashMap<u64, Thread>>,
    /// The first thread that was named by its LWP.
    first: OnceLock<Thread>,
}

impl Runtime {
    /// Examines the libgomp in `program`.
    pub fn discover(program: &dyn Program) -> std::result::Result<Self, Refusal> {
        let symbols = Symbols::new(program);
        let layout = Layout::find(program, &symbols)?;
        let in_libc = |name| symbols.in_libc(program, name);
        let display = symbols.in_libgomp(program, "omp_display_env");
        Ok(Self {
            display: display
                .and_then(|function| Some(Display { function, stderr: in_libc("stderr")? })),
            companion: symbols.exported(program, ompd_abi::companion::DIRECTORY),
            seen: Mutex::default(),
            errno_offset: in_libc("__errno_location")
                .and_then(|function| errno_offset(program, function)),
            // The descriptor is three numbers: bits, elements, offset.
            lwp_offset: in_libc("_thread_db_pthread_tid")
                .and_then(|at| program.number(at, 8, 4).ok()),
            thread_offset: layout.thread_offset.map(OnceLock::from).unwrap_or_default(),
            by_lwp: Mutex::default(),
            first: OnceLock::new(),
            layout,
        })
    }

    /// Where it keeps things.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Reads its state in `program`, which must be the one that it was found in.
    pub fn view<'a>(&'a self, program: &'a dyn Program) -> View<'a> {
        View { runtime: self, program }
    }
}

fn errno_offset(program: &dyn Program, errno_location: u64) -> Option<u64> {
    let mut loads = |address, size| program.number(address, 0, size);
    let mut machine = Machine::new(program, errno_location, &[], &mut loads);
    machine.finish().ok()?;
    Some(machine.result().wrapping_sub(THREAD_POINTER))
        .filter(|&offset| i32::try_from(offset as i64).is_ok())
}

/// No lock is held while the tool is called, and none guards anything that a panic could spoil.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The present state of a [`Runtime`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) program: &'a dyn Program,
}

impl View<'_> {
    /// To libgomp, a thread that it did not start is an initial thread.
    pub fn thread(&self, id: NativeId) -> Result<Thread> {
        let runtime = self.runtime;
        let symbol = |name| self.program.symbol(name, Some(id)).ok_or(Rc::UNAVAILABLE);
        let pointer = match id {
            NativeId::Pthread(pointer) => pointer,
            NativeId::Lwp(lwp) => {
                if let Some(thread) = self.known(lwp).or_else(|| self.in_first_team(lwp)) {
                    locked(&runtime.seen).insert(thread);
                    return Ok(thread);
                }
                symbol("errno")?.wrapping_sub(runtime.errno_offset.ok_or(Rc::UNAVAILABLE)?)
            }
        };
        // A thread that has not been set up yet has no pointer to itself.
        if self.program.word(pointer, 0) != Ok(pointer) {
            return Err(Rc::UNAVAILABLE);
        }
        let offset = match runtime.thread_offset.get() {
            Some(&offset) => offset,
            None => {
                let offset = symbol("gomp_tls_data")?.wrapping_sub(pointer);
                *runtime.thread_offset.get_or_init(|| offset)
            }
        };
        let thread = Thread(pointer.wrapping_add(offset));
        locked(&runtime.seen).insert(thread);
        if let NativeId::Lwp(lwp) = id {
            locked(&runtime.by_lwp).insert(lwp, thread);
            runtime.first.get_or_init(|| thread);
        }
        Ok(thread)
    }

    fn known(&self, lwp: u64) -> Option<Thread> {
        let thread = locked(&self.runtime.by_lwp).get(&lwp).copied();
        thread.filter(|&thread| self.lwp(thread) == Ok(lwp))
    }

    /// Learns a whole team's ids at once. A thread context from LLVM's gdb plugin is slow to get,
    /// and is invalid if many threads have started out of order.
    fn in_first_team(&self, lwp: u64) -> Option<Thread> {
        let region = self.region(*self.runtime.first.get()?).ok()?;
        for number in 0..self.team_size(region).ok()? {
            // The rest of a team that is being started may not be readable yet.
            let member = self.member(region, number).ok()?;
            let id = self.lwp(member).ok()?;
            locked(&self.runtime.by_lwp).insert(id, member);
        }
        self.known(lwp)
    }

    pub(crate) fn thread_pointer(&self, thread: Thread) -> Result<u64> {
        Ok(thread.0.wrapping_sub(*self.runtime.thread_offset.get().ok_or(Rc::UNAVAILABLE)?))
    }

    pub(crate) fn pthread(&self, thread: Thread) -> Result<u64> {
        match self.get(thread.0, Field::Handle) {
            // libgomp fills it in when the thread first joins a team.
            Err(Rc::UNAVAILABLE) | Ok(0) => self.thread_pointer(thread),
            handle => handle,
        }
    }

    /// Zero once the thread has ended.
    pub(crate) fn lwp(&self, thread: Thread) -> Result<u64> {
        let offset = self.runtime.lwp_offset.ok_or(Rc::UNAVAILABLE)?;
        self.program.number(self.thread_pointer(thread)?, offset, 4)
    }

    pub(crate) fn offset(&self, field: Field) -> Result<u64> {
        Ok(self.runtime.layout.place(field)?.at)
    }

    /// The address of a member of the structure at `base`.
    pub(crate) fn at(&self, base: u64, field: Field) -> Result<u64> {
        Ok(base.wrapping_add(self.offset(field)?))
    }

    pub(crate) fn get(&self, base: u64, field: Field) -> Result<u64> {
        let place = self.runtime.layout.place(field)?;
        self.program.number(base, place.at, place.size)
    }

    pub(crate) fn get_signed(&self, base: u64, field: Field) -> Result<i64> {
        Ok(sign_extend(self.get(base, field)?, self.runtime.layout.place(field)?.size))
    }

    pub(crate) fn global(&self, global: Global) -> Result<u64> {
        let place = self.runtime.layout.globals.get(&global).ok_or(Rc::UNAVAILABLE)?;
        self.program.number(place.at, 0, place.size)
    }
}
