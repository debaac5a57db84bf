//! Threads and waves: their identity and their state.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use gpu::WaveId;
use host::{Signal, Tid};

use crate::control::Call;
use crate::error::error;
use crate::stack::Unwound;
use crate::{Engine, Result};

/// Names a thread or a wave. Host threads sort before waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId {
    /// The number of its inferior.
    pub inferior: u32,
    /// What it is there.
    pub kind: ThreadKind,
}

/// What a thread is to the system that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ThreadKind {
    /// A thread on the CPU.
    Host(Tid),
    /// A wave on a GPU.
    Wave(WaveId),
}

impl ThreadId {
    pub(crate) fn host(inferior: u32, tid: Tid) -> Self {
        Self { inferior, kind: ThreadKind::Host(tid) }
    }

    pub(crate) fn wave(inferior: u32, wave: WaveId) -> Self {
        Self { inferior, kind: ThreadKind::Wave(wave) }
    }

    /// Whether it runs on a GPU.
    pub fn is_wave(self) -> bool {
        matches!(self.kind, ThreadKind::Wave(_))
    }
}

/// What a front end shows of a thread.
#[derive(Clone, Debug)]
pub struct ThreadInfo {
    /// Its identity.
    pub id: ThreadId,
    /// Its number within its inferior.
    pub number: u32,
    /// That number, after the inferior's if there are several: `2` or `1.2`.
    pub label: String,
    /// `Thread 0x7ffff7d85740 (LWP 12)` or `AMDGPU Wave 1:1:2:5 (0,0,0)/0`.
    pub target_id: String,
    /// The name that the user or the program gave it.
    pub name: Option<String>,
    /// Whether it is gone, and listed only because it is selected.
    pub has_exited: bool,
    /// Whether no other thread has been seen, so that messages need not say which one they mean.
    pub is_alone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Stopped,
    Running,
    /// Running, and asked to stop.
    Stopping,
    Exited,
}

/// A signal that a stopped thread gets when it goes on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Delivery {
    /// It arrived by itself, and the policy at that time decides.
    Received(Signal),
    /// The user sends it.
    Sent(Signal),
}

/// Where a thread stands with respect to breakpoints and signals. A call must preserve it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Standing {
    pub delivery: Option<Delivery>,
    /// The signal that a wave's stop was shown as.
    pub reported_signal: Option<Signal>,
    /// The pc at which its breakpoints have been dealt with, so that they are stepped over.
    pub seen_pc: Option<u64>,
    /// The pc and stack pointer of a breakpoint that it left for a signal handler after the hit.
    pub returning_to: Option<(u64, u64)>,
    /// How many inlined frames start at its pc and have not been stepped into.
    pub hidden_frames: usize,
}

pub(crate) struct Thread {
    /// Its numbers in its inferior and among all threads. A wave has none until it is shown.
    pub numbers: Option<(u32, u32)>,
    pub state: State,
    pub standing: Standing,
    pub name: Option<String>,
    /// Its `pthread_t`, as last seen.
    pub handle: Cell<u64>,
    /// A wave's coordinates, which outlive the wave.
    pub wave: Option<gpu::Wave>,
    /// The lane of a wave that the user, a hit or a step has chosen.
    pub lane: Option<u32>,
    /// Whether a wave is running the instruction under a breakpoint out of line.
    pub is_displaced: bool,
    /// Whether it was let go for one instruction that somebody waits for.
    pub is_stepping: bool,
    /// Whether a cause of its stop is queued.
    pub has_cause: bool,
    /// Whether a vforked child has its stack.
    pub awaits_vfork: bool,
    /// The debugger's calls that it is in, outermost first.
    pub calls: Vec<Call>,
    /// The signal, pc and address of its last signal, if that was for a fault.
    pub last_fault: Option<((host::Signal, u64), u64)>,
    pub unwound: RefCell<Unwound>,
}

impl Thread {
    pub fn new(state: State) -> Self {
        Self {
            numbers: None,
            state,
            standing: Standing::default(),
            name: None,
            handle: Cell::new(0),
            wave: None,
            lane: None,
            is_displaced: false,
            is_stepping: false,
            has_cause: false,
            awaits_vfork: false,
            calls: Vec::new(),
            last_fault: None,
            unwound: RefCell::default(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Threads {
    pub all: BTreeMap<ThreadId, Thread>,
    last_global_number: u32,
}

impl Threads {
    pub fn get(&self, id: ThreadId) -> Result<&Thread> {
        let thread = self.all.get(&id).filter(|thread| thread.state != State::Exited);
        Ok(thread.ok_or(host::Error::ThreadGone)?)
    }

    pub fn get_mut(&mut self, id: ThreadId) -> Result<&mut Thread> {
        let thread = self.all.get_mut(&id).filter(|thread| thread.state != State::Exited);
        Ok(thread.ok_or(host::Error::ThreadGone)?)
    }

    pub fn is_alive(&self, id: ThreadId) -> bool {
        self.get(id).is_ok()
    }

    /// The live threads that pass `test`.
    pub fn matching(&self, test: impl Fn(ThreadId, &Thread) -> bool) -> Vec<ThreadId> {
        let live = self.all.iter().filter(|(_, thread)| thread.state != State::Exited);
        live.filter(|(id, thread)| test(**id, thread)).map(|(id, _)| *id).collect()
    }

    /// The live host threads of an inferior.
    pub fn on_host(&self, inferior: u32) -> Vec<(ThreadId, Tid)> {
        // They sort before the waves, of which there can be thousands.
        let own = self.all.range(ThreadId::host(inferior, 0)..=ThreadId::host(inferior, Tid::MAX));
        own.filter_map(|(&id, thread)| match id.kind {
            ThreadKind::Host(tid) if thread.state != State::Exited => Some((id, tid)),
            _ => None,
        })
        .collect()
    }
}

impl Engine {
    /// Every thread in the order of listing: by inferior, host threads first, then by number.
    pub fn threads(&self) -> Vec<ThreadId> {
        let is_listed = |id: ThreadId, thread: &Thread| {
            thread.numbers.is_some() && self.inferior(id.inferior).is_ok()
        };
        let mut ids = self.threads.matching(is_listed);
        ids.sort_by_key(|id| (id.inferior, id.is_wave(), self.threads.all[id].numbers));
        ids
    }

    /// The threads of an inferior whose numbers are in `range`, in the order of listing.
    pub fn threads_numbered(&self, inferior: u32, range: &RangeInclusive<u32>) -> Vec<ThreadId> {
        let is_wanted = |id: &ThreadId| {
            id.inferior == inferior
                && self.threads.all[id].numbers.is_some_and(|it| range.contains(&it.0))
        };
        self.threads().into_iter().filter(is_wanted).collect()
    }

    /// A thread's number within its inferior.
    pub fn thread_number(&self, id: ThreadId) -> Option<u32> {
        Some(self.threads.all.get(&id)?.numbers?.0)
    }

    /// A thread's number among those of all inferiors.
    pub fn global_thread_number(&self, id: ThreadId) -> Option<u32> {
        Some(self.threads.all.get(&id)?.numbers?.1)
    }

    /// That number, after the inferior's if there are several: `2` or `1.2`.
    pub fn thread_label(&self, id: ThreadId) -> Option<String> {
        let number = self.thread_number(id)?;
        let has_one_inferior = self.inferiors().map(|inferior| inferior.number).eq([1]);
        Some(if has_one_inferior {
            number.to_string()
        } else {
            format!("{}.{number}", id.inferior)
        })
    }

    /// What to show of a thread that is alive or selected.
    pub fn thread_info(&self, id: ThreadId) -> Option<ThreadInfo> {
        let thread = self.threads.all.get(&id)?;
        let number = thread.numbers?.0;
        let (target_id, own_name) = match id.kind {
            ThreadKind::Wave(_) => (thread.wave?.to_string(), None),
            ThreadKind::Host(tid) => {
                if let Ok(registers) = self.general_registers(id) {
                    thread.handle.set(registers.thread_pointer());
                }
                let target_id = match thread.handle.get() {
                    0 => format!("process {tid}"),
                    handle => format!("Thread {handle:#x} (LWP {tid})"),
                };
                let live = self.live(id.inferior).ok();
                (target_id, live.and_then(|live| live.process.thread_name(tid)))
            }
        };

        Some(ThreadInfo {
            id,
            number,
            label: self.thread_label(id)?,
            target_id,
            name: thread.name.clone().or(own_name),
            has_exited: thread.state == State::Exited,
            is_alone: self.threads.last_global_number == 1,
        })
    }

    /// Gives the selected thread a name, or takes it away.
    pub fn name_thread(&mut self, name: Option<String>) -> Result<()> {
        let id = self.selection.thread.ok_or_else(|| error!("No thread selected."))?;
        self.threads.get_mut(id)?.name = name;
        Ok(())
    }

    pub(crate) fn add_host_thread(&mut self, inferior: u32, tid: Tid, state: State) -> ThreadId {
        let id = ThreadId::host(inferior, tid);
        self.threads.all.insert(id, Thread::new(state));
        self.number_thread(id);
        id
    }

    pub(crate) fn number_thread(&mut self, id: ThreadId) {
        let thread = self.threads.all.get_mut(&id).filter(|thread| thread.numbers.is_none());
        let inferior = self.inferiors.get_mut(&id.inferior).filter(|it| !it.is_hidden());
        if let (Some(thread), Some(inferior)) = (thread, inferior) {
            inferior.last_thread_number += 1;
            self.threads.last_global_number += 1;
            thread.numbers = Some((inferior.last_thread_number, self.threads.last_global_number));
        }
    }

    /// Forgets a thread that has ended. While it is selected, its id can still be shown.
    pub(crate) fn bury_thread(&mut self, id: ThreadId) {
        self.end_lone_step(id);
        let Some(thread) = self.threads.all.get_mut(&id) else { return };
        thread.state = State::Exited;
        if std::mem::take(&mut thread.has_cause) {
            self.discard_causes(|owner| owner == id);
        }
        self.forget_thread_in_breakpoints(id);
        if self.selection.thread != Some(id) {
            self.threads.all.remove(&id);
        }
    }

    /// Forgets every thread of an inferior whose process is gone or has a new program.
    pub(crate) fn remove_threads(&mut self, inferior: u32) {
        self.discard_causes(|owner| owner.inferior == inferior);
        if self.selection.inferior == inferior {
            self.selection.thread = None;
        }
        for id in self.threads.matching(|id, _| id.inferior == inferior) {
            self.bury_thread(id);
        }
        self.threads.all.retain(|id, _| id.inferior != inferior);
        if self.threads.all.is_empty() {
            self.threads.last_global_number = 0;
        }
    }
}
