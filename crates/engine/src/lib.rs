//! Inferiors, threads and waves, breakpoints, stepping and frames.
//!
//! The [`Engine`] returns data and prints nothing. A CPU thread and a GPU wave are both a thread to
//! it. All of them stop together: between two calls of [`Engine::go`], nothing runs.

mod attendant;
mod block_cache;
mod breakpoint;
mod checks;
mod context;
mod control;
mod detours;
mod error;
mod files;
mod inferior;
mod lanes;
mod machine;
mod notice;
mod openmp;
mod settings;
mod sites;
mod sources;
mod stack;
mod stop;
mod thread;
mod view;

use std::collections::{BTreeMap, VecDeque};

pub use attendant::{Attendant, ring};
pub use breakpoint::{
    Breakpoint, BreakpointKind, Catch, Exception, Location, Place, Request, Watch, WatchAccess,
};
pub use checks::ViolationFilter;
pub use context::{COMPUTED_VARIABLES, FrameContext};
pub use control::{Motion, Skip};
pub use error::{Error, Result};
pub use host::{
    Exit, OwnSignal, OwnSignals, Pid, Signal, describe, open_named, output_terminal, ptrace_scope,
};
pub use inferior::{CoreSummary, Inferior, InferiorSettings, Library};
pub use lanes::{GpuContents, Lane, LaneState, lanes_in};
pub use machine::Instruction;
pub use notice::Notice;
pub use openmp::{
    Boundary, Launch, OMPD_HOST_FLAG, OmpEvent, OmpIcv, OmpRegion, OmpState, OmpSubject, OmpTask,
    OmpTasks, OmpThread, OmpWave, Posture, Seat, Wait, serve_ompd,
};
pub use openmp::{Difference, History, Lifetime, Mapped, Origin, Variable};
pub use runtimes::maps::{Clause, Role};
pub use settings::{SchedulerLocking, Settings, SignalPolicy};
pub use sources::{SourceText, Sources};
pub use stack::StackFrame;
pub use stop::{Hit, HitDetail, Reason, ReceivedSignal, Stop};
pub use thread::{ThreadId, ThreadInfo, ThreadKind};

/// The debugger without its front end. Dropping it kills what it launched and detaches the rest.
pub struct Engine {
    /// What holds for all inferiors.
    pub settings: Settings,
    /// The source files, and where to look for them.
    pub sources: Sources,
    files: files::Files,
    tracer: host::Tracer,
    backend: Option<Box<dyn gpu::Backend>>,
    /// The architecture of the GPUs that a program has used last.
    gpu_architecture: Option<String>,
    terminal: Option<host::Terminal>,
    own_signals: OwnSignals,
    /// Signals to the debugger that were read while it waited for something else.
    interruptions: VecDeque<OwnSignal>,
    observer: Box<dyn FnMut(Notice)>,
    attendance: attendant::Attendance,

    inferiors: BTreeMap<u32, Inferior>,
    last_inferior_number: u32,
    threads: thread::Threads,
    selection: stack::Selection,
    breakpoints: breakpoint::Breakpoints,
    values: context::Values,
    openmp: openmp::OpenMp,
    checking: checks::Checking,

    /// Why threads are stopped, where that has not been dealt with yet.
    causes: VecDeque<(ThreadId, control::Cause)>,
    /// Whether threads that should run may be standing still.
    has_idle_threads: bool,
    /// The wave that makes a step alone, and the address of the site that is lifted for it.
    lone_wave: Option<(ThreadId, Option<u64>)>,
    /// The stop that cut a function call short.
    stop_in_call: Option<Stop>,
    vigil: control::Vigil,
    /// Changes whenever memory or registers may have, which outdates every unwound stack.
    epoch: u64,
    block_cache: block_cache::BlockCache,
    code_cache: symbols::CodeCache,
}

impl Engine {
    /// An engine with one empty inferior. `observer` hears what happens on the way to a stop.
    pub fn new(
        own_signals: OwnSignals,
        backend: Option<Box<dyn gpu::Backend>>,
        observer: Box<dyn FnMut(Notice)>,
    ) -> Self {
        let first = Inferior::new(1, InferiorSettings::default());
        Self {
            settings: Settings::default(),
            sources: Sources::default(),
            files: files::Files::default(),
            tracer: host::Tracer::default(),
            backend,
            gpu_architecture: None,
            terminal: host::Terminal::open(),
            own_signals,
            interruptions: VecDeque::new(),
            observer,
            attendance: attendant::Attendance::default(),
            inferiors: BTreeMap::from([(1, first)]),
            last_inferior_number: 1,
            threads: thread::Threads::default(),
            selection: stack::Selection { inferior: 1, thread: None, level: 0 },
            breakpoints: breakpoint::Breakpoints::default(),
            values: context::Values::default(),
            openmp: openmp::OpenMp::default(),
            checking: checks::Checking::default(),
            causes: VecDeque::new(),
            has_idle_threads: false,
            lone_wave: None,
            stop_in_call: None,
            vigil: control::Vigil::default(),
            epoch: 0,
            block_cache: Default::default(),
            code_cache: Default::default(),
        }
    }

    /// The source of GPUs, unless they are turned off.
    pub fn backend(&self) -> Option<&dyn gpu::Backend> {
        self.backend.as_deref()
    }

    /// Changes the source of GPUs for the programs that are started from now on.
    pub fn set_backend(&mut self, backend: Option<Box<dyn gpu::Backend>>) {
        self.backend = backend;
    }

    /// The next signal that the debugger itself has got, for a front end that works for long.
    pub fn next_own_signal(&mut self) -> Option<OwnSignal> {
        self.read_own_signals();
        self.attend(false);
        self.interruptions.pop_front()
    }

    /// At a prompt, the signals that are meant for a program mean nothing.
    fn read_own_signals(&mut self) -> bool {
        let (before, mut has_rung) = (self.interruptions.len(), false);
        while let Some(own) = self.own_signals.next() {
            if self.attendance.takes(own) {
                has_rung = true;
            } else if self.settings.unattended
                || !matches!(own.signal, Signal::QUIT | Signal::USR1 | Signal::USR2)
            {
                self.interruptions.push_back(own);
            }
        }
        has_rung || self.interruptions.len() > before
    }

    /// Readable when there may be such a signal, for a front end that waits.
    pub fn own_signals(&self) -> &OwnSignals {
        &self.own_signals
    }

    /// Where separate debug information is looked for in files that are opened from now on.
    pub fn debug_search(&mut self) -> &mut symbols::DebugSearch {
        &mut self.files.search
    }

    fn notify(&mut self, notice: Notice) {
        (self.observer)(notice);
    }

    fn warn(&mut self, text: impl Into<String>) {
        self.notify(Notice::Warning(text.into()));
    }
}
