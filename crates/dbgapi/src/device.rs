//! The debugger's contract, over one process that the library has attached to.
//!
//! To reach a wave, the library has the driver save its whole queue, and by default lets the queue
//! go on after each request. That is slow, so queues are held from the first request until the
//! debugger finds no new event and is about to wait.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::os::fd::{BorrowedFd, RawFd};
use std::rc::Rc;
use std::sync::Arc;

use gpu::{
    Agent, AgentId, Architecture, CodeObject, Device, Dispatch, Error, Event, EventId, Host,
    MemoryView, Queue, Register, RegisterId, Result, Resume, Simulated, Watchpoint, WatchpointId,
    Wave, WaveId,
};

use crate::api::{self, Handle, Query, Status};
use crate::architecture::InstructionSet;
use crate::events::{OWN_EVENT, exceptions_for};
use crate::log;
use crate::session::{Client, Session, take};

pub struct Process {
    pub session: Arc<Session>,
    pub id: Handle,
    pub client: Rc<Client>,
    pub memory_map: crate::MemoryMap,
    notifier: RawFd,
    pub has_runtime: bool,
    pub has_unannounced_code: bool,
    pub displaced: HashMap<WaveId, DisplacedStep>,
    /// Of the waves that are stepping a call which the library gets wrong.
    pub call_targets: HashMap<WaveId, u64>,
    /// Whether the library has been told to keep queues suspended.
    is_held: Cell<bool>,
    requires_progress: bool,
    /// Whether the last call for an event gave one, which the debugger will now act on.
    has_given_event: bool,
    instruction_sets: RefCell<HashMap<Handle, Arc<InstructionSet>>>,
}

pub struct DisplacedStep {
    handle: Handle,
    /// What the breakpoint has replaced.
    pub original: Vec<u8>,
}

/// The wave, the lane and the address space that the library takes for a [`MemoryView`].
type Eyes = (Handle, u32, Handle);

impl Process {
    pub fn attach(
        session: Arc<Session>,
        host: Rc<dyn Host>,
        core_note: Option<Vec<u8>>,
        memory_map: crate::MemoryMap,
    ) -> Result<Self> {
        let (client, mut id) =
            (Rc::new(Client { host, core_note, breakpoints: RefCell::default() }), 0);
        // SAFETY: the client stays where it is until the process has been detached.
        match unsafe { (session.api.process_attach)(Rc::as_ptr(&client).cast(), &mut id) } {
            api::STATUS_ERROR_RESTRICTION => {
                let usual = || "another debugger has it".into();
                return Err(Error::Other(log::take_warning().unwrap_or_else(usual)));
            }
            status => session.check(status)?,
        }
        let mut process = Self {
            session,
            id,
            client,
            memory_map,
            notifier: -1,
            has_runtime: false,
            has_unannounced_code: false,
            displaced: HashMap::new(),
            call_targets: HashMap::new(),
            is_held: Cell::new(false),
            requires_progress: true,
            has_given_event: false,
            instruction_sets: RefCell::default(),
        };
        let session = &process.session;
        process.notifier =
            session.get(session.api.process_get_info, id, api::PROCESS_INFO_NOTIFIER)?;
        Ok(process)
    }

    /// Changes one of the process's settings.
    #[track_caller]
    fn set(&self, function: unsafe extern "C" fn(Handle, u32) -> Status, value: u32) -> Result<()> {
        // SAFETY: these functions take only numbers.
        self.session.check(unsafe { function(self.id, value) })
    }

    /// Keeps the queues that the library suspends from now on suspended.
    pub fn hold(&self) -> Result<()> {
        if self.is_held.replace(true) {
            return Ok(());
        }
        self.set(self.session.api.process_set_progress, api::PROGRESS_NO_FORWARD)
    }

    fn release(&self) -> Result<()> {
        if !self.requires_progress || !self.is_held.replace(false) {
            return Ok(());
        }
        self.set(self.session.api.process_set_progress, api::PROGRESS_NORMAL)
    }

    /// The instruction set that a query about an agent or a wave names.
    pub fn instruction_set(
        &self,
        function: Query,
        object: Handle,
        query: u32,
    ) -> Result<Arc<InstructionSet>> {
        let handle = self.session.get(function, object, query)?;
        let mut sets = self.instruction_sets.borrow_mut();
        if let Some(set) = sets.get(&handle) {
            return Ok(set.clone());
        }
        let set = Arc::new(InstructionSet::new(self.session.clone(), handle)?);
        Ok(sets.entry(handle).or_insert(set).clone())
    }

    fn is_stopped(&self, wave: WaveId) -> Result<bool> {
        let state = self.session.get(self.session.api.wave_get_info, wave.0, api::WAVE_INFO_STATE);
        state.map(|state: u32| state == api::WAVE_STATE_STOP)
    }

    /// Prepares for a request that needs a stopped wave, and gives the wave's instruction set.
    pub fn stopped(&self, wave: WaveId) -> Result<Arc<InstructionSet>> {
        if !self.is_stopped(wave)? {
            return Err(Error::WaveNotStopped);
        }
        self.hold()?;
        self.instruction_set(self.session.api.wave_get_info, wave.0, api::WAVE_INFO_ARCHITECTURE)
    }

    /// Has `piece` transfer from an offset, with the size to attempt, until `size` bytes are done.
    fn transfer(
        &self,
        view: MemoryView,
        address: u64,
        size: usize,
        mut piece: impl FnMut(Eyes, u64, usize, &mut u64) -> Status,
    ) -> Result<()> {
        let eyes = match view {
            MemoryView::Global => (api::WAVE_NONE, api::LANE_NONE, api::ADDRESS_SPACE_GLOBAL),
            MemoryView::Lane { wave, lane, space } => {
                let space = self.stopped(wave)?.address_space(space);
                (wave.0, lane, space.ok_or(Error::Memory(address))?)
            }
        };
        let mut done = 0;
        while done < size {
            let (at, mut count) = (address.wrapping_add(done as u64), (size - done) as u64);
            match piece(eyes, at, done, &mut count) {
                api::STATUS_ERROR_MEMORY_ACCESS | api::STATUS_ERROR_MEMORY_UNAVAILABLE => count = 0,
                // The library calls it fatal to touch the memory of a process that has ended.
                api::STATUS_FATAL => count = 0,
                status => self.session.check(status)?,
            }
            if count == 0 {
                return Err(Error::Memory(at));
            }
            done += count as usize;
        }
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // SAFETY: the client is still alive for the callbacks that this makes.
        let _ = self.session.check(unsafe { (self.session.api.process_detach)(self.id) });
    }
}

impl Device for Process {
    fn notifier(&self) -> BorrowedFd<'_> {
        // SAFETY: the library keeps it open until the process is detached.
        unsafe { BorrowedFd::borrow_raw(self.notifier) }
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        let event = self.fetch_event()?;
        let had_event = std::mem::replace(&mut self.has_given_event, event.is_some());
        if event.is_none() && !had_event {
            self.release()?;
        }
        Ok(event)
    }

    fn acknowledge(&mut self, event: EventId) -> Result<()> {
        if event == OWN_EVENT {
            return Ok(());
        }
        // SAFETY: it takes only a number.
        self.session.check(unsafe { (self.session.api.event_processed)(event.0) })
    }

    fn host_breakpoint_hit(&mut self, address: u64) -> Result<()> {
        let breakpoints = self.client.breakpoints.borrow().clone();
        for (id, _) in breakpoints.into_iter().filter(|(_, at)| *at == address) {
            // Either action comes to the same: the thread waits until no event is left.
            let (thread, mut action) = (Rc::as_ptr(&self.client).cast(), 0);
            // SAFETY: it only hands `thread` back, and writes the action.
            let status =
                unsafe { (self.session.api.report_breakpoint_hit)(id, thread, &mut action) };
            self.session.check(status)?;
        }
        Ok(())
    }

    fn agents(&self) -> Result<Vec<Agent>> {
        self.describe_all(self.session.api.process_agent_list, Self::agent)
    }

    fn queues(&self) -> Result<Vec<Queue>> {
        self.describe_all(self.session.api.process_queue_list, Self::queue)
    }

    fn dispatches(&self) -> Result<Vec<Dispatch>> {
        self.describe_all(self.session.api.process_dispatch_list, Self::dispatch)
    }

    fn code_objects(&self) -> Result<Vec<CodeObject>> {
        self.describe_all(self.session.api.process_code_object_list, Self::code_object)
    }

    fn waves(&self) -> Result<Vec<Wave>> {
        let describe = |process: &Self, wave| process.wave_facts(wave).map(Some);
        self.describe_all(self.session.api.process_wave_list, describe)
    }

    fn wave(&self, wave: WaveId) -> Result<Wave> {
        if !self.is_stopped(wave)? {
            self.handles(self.session.api.process_wave_list)?;
        }
        self.wave_facts(wave.0)
    }

    fn architecture(&self, agent: AgentId) -> Result<Arc<dyn Architecture>> {
        let query = self.session.api.agent_get_info;
        Ok(self.instruction_set(query, agent.0, api::AGENT_INFO_ARCHITECTURE)?)
    }

    fn stop_wave(&mut self, wave: WaveId) -> Result<()> {
        self.hold()?;
        // SAFETY: it takes only a number.
        self.session.check(unsafe { (self.session.api.wave_stop)(wave.0) })
    }

    fn resume_wave(&mut self, wave: WaveId, mode: Resume) -> Result<()> {
        self.stopped(wave)?;
        let exceptions = exceptions_for(self.stop_bits(wave)?);
        let mode = match mode {
            Resume::Continue => api::RESUME_MODE_NORMAL,
            Resume::SingleStep => {
                let target = self.target_of_overlapping_call(wave)?;
                self.call_targets.extend(target.map(|target| (wave, target)));
                api::RESUME_MODE_SINGLE_STEP
            }
        };
        // SAFETY: it takes only numbers.
        self.session.check(unsafe { (self.session.api.wave_resume)(wave.0, mode, exceptions) })
    }

    fn allow_wave_creation(&mut self, allow: bool) -> Result<()> {
        self.hold()?;
        let creation = if allow { api::WAVE_CREATION_NORMAL } else { api::WAVE_CREATION_STOP };
        self.set(self.session.api.process_set_wave_creation, creation)
    }

    fn require_forward_progress(&mut self, required: bool) -> Result<()> {
        self.requires_progress = required;
        Ok(())
    }

    fn set_precise_memory(&mut self, enabled: bool) -> Result<()> {
        let choices = [api::MEMORY_PRECISION_NONE, api::MEMORY_PRECISION_PRECISE];
        self.set(self.session.api.set_memory_precision, choices[usize::from(enabled)])
    }

    fn set_precise_arithmetic(&mut self, enabled: bool) -> Result<()> {
        let choices = [api::ALU_EXCEPTIONS_PRECISION_NONE, api::ALU_EXCEPTIONS_PRECISION_PRECISE];
        self.set(self.session.api.set_alu_exceptions_precision, choices[usize::from(enabled)])
    }

    fn set_watchpoint(&mut self, address: u64, size: u64) -> Result<Watchpoint> {
        self.hold()?;
        let (session, kind, mut id) = (&self.session, api::WATCHPOINT_KIND_STORE_AND_RMW, 0);
        // SAFETY: it only writes the handle.
        session.check(unsafe {
            (session.api.set_watchpoint)(self.id, address, size.max(1), kind, &mut id)
        })?;
        let ask = |query| session.get::<u64>(session.api.watchpoint_get_info, id, query);
        let (start, size) = (ask(api::WATCHPOINT_INFO_ADDRESS)?, ask(api::WATCHPOINT_INFO_SIZE)?);
        Ok(Watchpoint { id: WatchpointId(id), range: start..start.saturating_add(size) })
    }

    fn remove_watchpoint(&mut self, watchpoint: WatchpointId) -> Result<()> {
        self.hold()?;
        // SAFETY: it takes only a number.
        self.session.check(unsafe { (self.session.api.remove_watchpoint)(watchpoint.0) })
    }

    fn watchpoints_hit(&self, wave: WaveId) -> Result<Vec<WatchpointId>> {
        self.stopped(wave)?;
        if self.stop_bits(wave)? & api::WAVE_STOP_REASON_WATCHPOINT == 0 {
            return Ok(Vec::new());
        }
        let query = self.session.api.wave_get_info;
        let list: api::WatchpointList =
            self.session.get(query, wave.0, api::WAVE_INFO_WATCHPOINTS)?;
        // SAFETY: the library has allocated that many for us.
        Ok(unsafe { take(list.watchpoint_ids, list.count) }.into_iter().map(WatchpointId).collect())
    }

    fn start_displaced_step(&mut self, wave: WaveId, original: &[u8]) -> Result<()> {
        if original.len() < self.stopped(wave)?.breakpoint_instruction().len() {
            return Err(Error::Other("the bytes under the breakpoint are incomplete".into()));
        }
        let (start, mut step) = (self.session.api.displaced_stepping_start, 0);
        // SAFETY: it reads as many bytes as a breakpoint has, and writes the handle.
        match unsafe { start(wave.0, original.as_ptr(), &mut step) } {
            api::STATUS_ERROR_ILLEGAL_INSTRUCTION => return Err(Error::NotSupported),
            status => self.session.check(status)?,
        }
        self.displaced.insert(wave, DisplacedStep { handle: step, original: original.into() });
        Ok(())
    }

    fn complete_displaced_step(&mut self, wave: WaveId) -> Result<()> {
        self.stopped(wave)?;
        let not_started = || Error::Other("the wave is not in a displaced step".into());
        let step = self.displaced.remove(&wave).ok_or_else(not_started)?.handle;
        // SAFETY: it takes only numbers.
        let status = unsafe { (self.session.api.displaced_stepping_complete)(wave.0, step) };
        self.session.check(status)?;
        self.finish_overlapping_call(wave)
    }

    fn registers(&self, wave: WaveId) -> Result<Vec<Register>> {
        self.stopped(wave)?.registers_of(wave)
    }

    fn read_register(&self, wave: WaveId, register: RegisterId) -> Result<Vec<u8>> {
        let (register, size) = self.stopped(wave)?.resolve(wave, register)?;
        let (read, mut bytes) = (self.session.api.read_register, vec![0; size]);
        // SAFETY: it writes `size` bytes.
        let status = unsafe { read(wave.0, register, 0, size as u64, bytes.as_mut_ptr()) };
        self.session.check(status).map(|()| bytes)
    }

    fn write_register(
        &mut self,
        wave: WaveId,
        register: RegisterId,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        self.check_writable()?;
        let (register, size) = self.stopped(wave)?.resolve(wave, register)?;
        if bytes.is_empty() || offset.saturating_add(bytes.len()) > size {
            return Err(Error::Other("the value does not fit in the register".into()));
        }
        let (write, size) = (self.session.api.write_register, bytes.len() as u64);
        // SAFETY: it reads `size` bytes.
        self.session.check(unsafe { write(wave.0, register, offset as u64, size, bytes.as_ptr()) })
    }

    fn read_memory(&self, view: MemoryView, address: u64, buffer: &mut [u8]) -> Result<()> {
        let read = self.session.api.read_memory;
        self.transfer(view, address, buffer.len(), |(wave, lane, space), at, done, count| {
            // SAFETY: it writes no more than `count` bytes, which the buffer has left.
            unsafe { read(self.id, wave, lane, space, at, count, buffer[done..].as_mut_ptr()) }
        })
    }

    fn write_memory(&mut self, view: MemoryView, address: u64, bytes: &[u8]) -> Result<()> {
        self.check_writable()?;
        let write = self.session.api.write_memory;
        self.transfer(view, address, bytes.len(), |(wave, lane, space), at, done, count| {
            // SAFETY: it reads no more than `count` bytes, which are left.
            unsafe { write(self.id, wave, lane, space, at, count, bytes[done..].as_ptr()) }
        })
    }

    fn dump(&mut self) -> Result<Option<gpu::Dump>> {
        self.has_runtime.then(|| self.freeze_for_core()).transpose()
    }

    fn simulated(&self) -> Option<&dyn Simulated> {
        None
    }
}
