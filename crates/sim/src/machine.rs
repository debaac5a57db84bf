//! The GPUs of one process, from the start of its runtime to its end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use gpu::{AgentId, CodeObjectId, CodeSource, DispatchId, EventKind, QueueId, WaveId};
use hsa_wire::layout::Failure;
use hsa_wire::{Status, limits};
use isa::Arch;
use wave::Code;

use crate::Refusal;
use crate::checking::{Clearance, SharedChecker};
use crate::events::Debugger;
use crate::loader::Loaded;
use crate::memory::{Memory, Owner};
use crate::process::lock;
use crate::queue::{Queue, Running, Step};
use crate::scheduler::Scheduler;
use crate::stop::Cause;
use crate::workgroup::{Admission, Control, News, Surroundings, Workgroup};

pub struct Machine {
    pub arch: Arch,
    pub memory: Arc<Memory>,
    pub code_objects: BTreeMap<CodeObjectId, (Loaded, CodeSource)>,
    pub queues: BTreeMap<QueueId, Queue>,
    pub scheduler: Scheduler,
    pub checker: SharedChecker,
    /// Whether any check is on. One thread runs the waves then, so that the schedule repeats.
    pub is_checking: bool,
    /// Instructions that a debugger keeps for a queue's waves, outside all memory.
    buffers: BTreeMap<QueueId, Arc<Code>>,
    /// The code of `code_objects` and `buffers`, for threads to take along; made again after a change.
    pub codes: Option<Arc<[Arc<Code>]>>,
    /// Shared by all processes.
    kernels_run: Arc<AtomicU64>,
    /// Whether a queue waits for a signal, which a kernel or host code may change unannounced.
    pub needs_polling: bool,
    /// Set for good when the program was told to abort.
    halted: bool,
    last_code_object: u64,
    last_queue: u64,
    last_dispatch: u64,
}

/// A workgroup for a thread to run.
pub enum Turn {
    New(Admission),
    Next(Box<Workgroup>),
}

impl Machine {
    pub fn new(arch: Arch, memory: Arc<Memory>, kernels_run: Arc<AtomicU64>) -> Self {
        Self {
            arch,
            checker: Arc::new(
                checks::Checker::new(memory.device_addresses(), memory.clone()).into(),
            ),
            is_checking: false,
            memory,
            code_objects: BTreeMap::new(),
            queues: BTreeMap::new(),
            scheduler: Scheduler::default(),
            buffers: BTreeMap::new(),
            codes: None,
            kernels_run,
            needs_polling: false,
            halted: false,
            last_code_object: 0,
            last_queue: 0,
            last_dispatch: 0,
        }
    }

    pub fn add_code_object(&mut self, loaded: Loaded, source: CodeSource) -> CodeObjectId {
        self.last_code_object += 1;
        let id = CodeObjectId(self.last_code_object);
        self.code_objects.insert(id, (loaded, source));
        self.codes = None;
        id
    }

    pub fn remove_code_object(&mut self, id: CodeObjectId) -> Result<(), Refusal> {
        let missing = || (Status::INVALID_CODE_OBJECT, "no such code object is loaded".into());
        let (loaded, _) = self.code_objects.remove(&id).ok_or_else(missing)?;
        self.memory.free(loaded.base, Owner::Simulator);
        lock(&self.checker).code_changed();
        self.codes = None;
        Ok(())
    }

    /// Writes global memory, instructions included. No thread may be running a workgroup.
    pub fn poke(&mut self, address: u64, bytes: &[u8]) -> Result<(), u64> {
        self.memory.store(address, bytes)?;
        lock(&self.checker).poked(address..address + bytes.len() as u64);
        for (Loaded { code, .. }, _) in self.code_objects.values_mut() {
            if address < code.range().end && code.range().start < address + bytes.len() as u64 {
                // Without other references, the code is patched in place.
                self.codes = None;
                Arc::make_mut(code).patch(address, bytes);
                lock(&self.checker).code_changed();
            }
        }
        Ok(())
    }

    /// A queue's instruction buffer, which `make` makes at first. No thread may be running a workgroup.
    pub fn buffer(&mut self, queue: QueueId, make: impl FnOnce() -> Code) -> &mut Code {
        self.codes = None;
        Arc::make_mut(self.buffers.entry(queue).or_insert_with(|| Arc::new(make())))
    }

    /// Makes a queue, and returns its address.
    pub fn create_queue(&mut self, agent: AgentId, packets: u64) -> Result<u64, Refusal> {
        if self.queues.len() >= limits::QUEUES as usize {
            let cause = format!("the simulated GPU has no more than {} queues", limits::QUEUES);
            return Err((Status::OUT_OF_RESOURCES, cause));
        }
        let id = QueueId(self.last_queue + 1);
        let queue = Queue::create(&self.memory, id, agent, packets)?;
        self.last_queue = id.0;
        Ok(self.queues.entry(id).or_insert(queue).address)
    }

    pub fn queue_at(&self, address: u64) -> Option<QueueId> {
        self.queues.values().find(|queue| queue.address == address).map(|queue| queue.facts.id)
    }

    /// Ends a queue and its waves. No thread may be running a workgroup.
    pub fn destroy_queue(&mut self, id: QueueId, mut debugger: Option<&mut Debugger>) {
        let doomed = self.scheduler.groups().map(|group| &group.admission);
        let doomed = doomed.filter(|admission| admission.launch.dispatch.queue == id);
        for key in doomed.map(|admission| admission.first_wave).collect::<Vec<_>>() {
            let group = self.scheduler.remove(key, &self.memory);
            let (Some(group), Some(debugger)) = (group, debugger.as_deref_mut()) else { continue };
            for wave in group.live_waves() {
                match wave.control {
                    Control::Step | Control::FinishStep => {
                        debugger.post(EventKind::WaveTerminated(wave.facts.id));
                    }
                    Control::Stopped { event: Some(event), .. } => {
                        debugger.revoke_stop(event, wave.facts.id)
                    }
                    Control::Stopped { event: None, .. } | Control::Free => {}
                }
            }
        }
        self.buffers.remove(&id);
        if let Some(queue) = self.queues.remove(&id) {
            if let Some(running) = &queue.running {
                lock(&self.checker).end_dispatch(running.launch.dispatch.id);
            }
            self.memory.free(queue.address, Owner::Simulator);
        }
    }

    /// Lets every queue go on as far as it can. One's barrier may open another's.
    pub fn advance_queues(&mut self) {
        // The program must know that we listen before we look, or a change could be missed.
        self.memory.notice().queues_wait.store(1, SeqCst);
        // A program that keeps feeding barriers gets the rest of them passed at the next poll.
        for _ in 0..limits::MAX_QUEUE_SIZE {
            if !self.step_queues() {
                break;
            }
        }
        self.memory.notice().queues_wait.store(self.needs_polling.into(), SeqCst);
    }

    /// Takes up a packet of each queue, and tells whether any was a barrier that is open.
    fn step_queues(&mut self) -> bool {
        let (mut passed, mut waits, mut refused) = (false, false, None);
        for queue in self.queues.values_mut() {
            match queue.step(&self.memory, self.arch, DispatchId(self.last_dispatch + 1)) {
                Ok(Step::Nothing) => {}
                Ok(Step::Waits) => waits = true,
                Ok(Step::PassedBarrier) => passed = true,
                Ok(Step::Started(kernel)) => {
                    self.last_dispatch += 1;
                    let mut loaded = self.code_objects.values();
                    let is_own =
                        !loaded.any(|(loaded, _)| loaded.runtime_kernels.contains(&kernel));
                    self.kernels_run.fetch_add(is_own.into(), Relaxed);
                    if let Some(running) = queue.running.as_mut().filter(|_| self.is_checking) {
                        let entry = running.launch.dispatch.entry;
                        let is_from_gcc =
                            (self.code_objects.values()).any(|(it, _)| it.is_gcc_code(entry));
                        running.clearance = Clearance::new(&running.launch, is_own, is_from_gcc);
                    }
                }
                Err((status, text)) => {
                    refused =
                        Some(Failure { text, queue: Some((queue.address, status)), fault: None })
                }
            }
        }
        if let Some(failure) = refused {
            self.tell_program(&failure);
        }
        self.needs_polling = passed || waits;
        passed
    }

    /// Halts every wave, and has the program print `text` and abort.
    pub fn fail(&mut self, text: String) {
        self.halt(&Failure { text, queue: None, fault: None });
    }

    pub fn halt(&mut self, failure: &Failure) {
        self.tell_program(failure);
        self.halted = true;
    }

    fn tell_program(&self, failure: &Failure) {
        if !self.halted {
            self.memory.notice().post(failure);
            self.memory.wake_waiters();
        }
    }

    pub fn is_halted(&self) -> bool {
        self.halted
    }

    /// Whether a thread that looked for a turn might find one.
    pub fn may_have_work(&self) -> bool {
        let mut running = self.queues.values().filter_map(|queue| queue.running.as_ref());
        !self.halted && (self.scheduler.has_ready() || running.any(Running::has_more))
    }

    pub fn surroundings(&mut self, debugger: Option<&Debugger>) -> Surroundings {
        let loaded = self.code_objects.values().map(|(loaded, _)| &loaded.code);
        let all = || loaded.chain(self.buffers.values()).cloned().collect();
        Surroundings {
            memory: self.memory.clone(),
            checker: self.checker.clone(),
            codes: self.codes.get_or_insert_with(all).clone(),
            precise_memory: debugger.is_some_and(|debugger| debugger.precise_memory),
            watched: debugger.map(|debugger| debugger.watchpoints.ranges()).unwrap_or_default(),
        }
    }

    pub fn next_turn(&mut self, debugger: Option<&Debugger>) -> Option<Turn> {
        if self.halted {
            return None;
        }
        if self.scheduler.wants_another()
            && let Some(admission) = self.admit(debugger)
        {
            return Some(Turn::New(admission));
        }
        self.scheduler.take_ready().map(Turn::Next).or_else(|| self.admit(debugger).map(Turn::New))
    }

    fn admit(&mut self, debugger: Option<&Debugger>) -> Option<Admission> {
        if self.halted || debugger.is_some_and(|debugger| !debugger.allows_wave_creation) {
            return None;
        }
        let admission = self.scheduler.admit(&mut self.queues, &self.memory)?;
        admission.map_err(|(_, cause)| self.fail(format!("a kernel cannot start: {cause}"))).ok()
    }

    /// Acts on what became of a workgroup when it ran, or when the debugger changed it.
    pub fn settle(&mut self, key: WaveId, mut debugger: Option<&mut Debugger>) {
        let Some(group) = self.scheduler.get(key) else { return };
        let (mut failure, mut trapped) = (None, false);
        for news in std::mem::take(&mut group.news) {
            let (News::Stopped(index) | News::EndedInStep(index)) = news;
            let wave = &mut group.waves[index];
            let id = wave.facts.id;
            match (&mut wave.control, debugger.as_deref_mut()) {
                (Control::Stopped { cause, event }, Some(debugger)) => {
                    *event = Some(
                        debugger
                            .post(EventKind::WaveStopped { wave: id, reasons: cause.reasons() }),
                    );
                    trapped |= cause.is_own_doing();
                    debugger.owes_verdict |= *cause == Cause::Violation;
                }
                (Control::Stopped { cause, .. }, None) => {
                    failure = failure.or(cause.failure(&wave.facts, wave.state.pc));
                    wave.control = Control::Free;
                }
                (_, Some(debugger)) => drop(debugger.post(EventKind::WaveTerminated(id))),
                (_, None) => {}
            }
        }
        if group.live_waves().next().is_none() {
            let gpu::Dispatch { id, queue, .. } = group.admission.launch.dispatch;
            let was_checked = group.checks.is_some();
            let warnings = group.checks.as_ref().map(|it| lock(&self.checker).end_group(it));
            if let Some((warnings, debugger)) = warnings.zip(debugger.as_deref_mut()) {
                for warning in warnings {
                    debugger.post(EventKind::Warning(warning));
                }
            }
            self.scheduler.remove(key, &self.memory);
            if self.queues.get_mut(&queue).is_some_and(|queue| queue.finish_workgroup(&self.memory))
            {
                if was_checked {
                    lock(&self.checker).end_dispatch(id);
                }
                self.advance_queues();
            }
        } else if group.can_run() {
            self.scheduler.make_ready(key);
        }
        if let Some(failure) = failure {
            self.halt(&failure);
        }
        // Hardware would have started all that fit, so that is what the debugger gets to see.
        while trapped && let Some(admission) = self.admit(debugger.as_deref()) {
            self.scheduler.add(Workgroup::new(admission));
        }
    }

    /// Lets every wave go on as if there had been no debugger.
    pub fn release_waves(&mut self, debugger: &Debugger) {
        let keys: Vec<_> =
            self.scheduler.groups().map(|group| group.admission.first_wave).collect();
        for key in keys {
            let Some(group) = self.scheduler.get(key) else { continue };
            for (index, wave) in group.waves.iter_mut().enumerate() {
                wave.displaced = None;
                match &wave.control {
                    Control::Stopped { cause, event } if cause.is_breakpoint() => {
                        // The debugger has not moved the pc back to the instruction it restored.
                        if event.is_some_and(|event| !debugger.is_acknowledged(event)) {
                            wave.state.pc -= isa::BREAKPOINT.len() as u64;
                        }
                        wave.control = Control::Free;
                    }
                    Control::Stopped { .. } => group.news.push(News::Stopped(index)),
                    _ => wave.control = Control::Free,
                }
            }
            self.settle(key, None);
        }
    }
}
