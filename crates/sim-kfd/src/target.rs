//! What the driver keeps for one debugged process.

use std::collections::{BTreeMap, BTreeSet};

use gpu::{EventId, EventKind, MemoryView, QueueId, StopReasons, Watchpoint};
use kfd::abi::{self, DeviceEntry, QueueEntry, RuntimeInfo, exception_bit};
use rustix::io::Errno;
use sim::raw::RawDevice;
use sim::saving::{self, WATCH_BITS};

use crate::calls::Answer;
use crate::queue::Queue;
use crate::waves::MOST_WAVES;

const RUNTIME: u64 = exception_bit(abi::EC_PROCESS_RUNTIME);

/// The debugger's side of a read or a write.
pub enum Transfer<'a> {
    Read(&'a mut [u8]),
    Write(&'a [u8]),
}

impl Transfer<'_> {
    pub fn size(&self) -> usize {
        match self {
            Self::Read(buffer) => buffer.len(),
            Self::Write(bytes) => bytes.len(),
        }
    }

    /// Transfers up to `most` bytes of the simulator's memory, and tells how many there were.
    pub fn with_device(
        &mut self,
        device: &mut RawDevice,
        address: u64,
        most: usize,
    ) -> Option<usize> {
        let size = self.size().min(most);
        let outcome = match self {
            Self::Read(buffer) => {
                device.read_memory(MemoryView::Global, address, &mut buffer[..size])
            }
            Self::Write(bytes) => device.write_memory(MemoryView::Global, address, &bytes[..size]),
        };
        match outcome {
            Ok(()) => Some(size),
            Err(gpu::Error::Memory(end))
                if (1..size as u64).contains(&end.wrapping_sub(address)) =>
            {
                self.with_device(device, address, (end - address) as usize)
            }
            Err(_) => None,
        }
    }
}

pub struct Target {
    device: RawDevice,
    /// The exceptions that the debugger wants to hear of.
    subscribed: u64,
    /// Those of the process itself that it has not cleared.
    raised: u64,
    /// The start of the runtime, which waits for the debugger's answer.
    starting: Option<EventId>,
    queues: BTreeMap<u32, Queue>,
    /// The simulator's watchpoints serve all agents. Each is listed with those that have asked.
    watches: [Option<(Watchpoint, BTreeSet<u32>)>; 1 << WATCH_BITS],
    launch_traps: u32,
    flags: u32,
}

/// The exception that the trap handler sends for a stop.
fn exception_for(reasons: StopReasons) -> u64 {
    exception_bit(match reasons {
        StopReasons { memory_violation: true, .. } => abi::EC_QUEUE_WAVE_MEMORY_VIOLATION,
        StopReasons { address_error: true, .. } => abi::EC_QUEUE_WAVE_APERTURE_VIOLATION,
        StopReasons { illegal_instruction: true, .. } => abi::EC_QUEUE_WAVE_ILLEGAL_INSTRUCTION,
        StopReasons { assert_trap: true, .. } => abi::EC_QUEUE_WAVE_ABORT,
        StopReasons { exceptions: gpu::Exceptions(1..), .. } => abi::EC_QUEUE_WAVE_MATH_ERROR,
        _ => abi::EC_QUEUE_WAVE_TRAP,
    })
}

fn done<T>(outcome: gpu::Result<T>) -> Answer {
    outcome.map(|_| 0).map_err(|_| Errno::INVAL)
}

impl Target {
    pub fn new(device: RawDevice, subscribed: u64) -> Self {
        let (starting, queues, watches) = Default::default();
        let mut target = Self {
            device,
            subscribed,
            raised: 0,
            starting,
            queues,
            watches,
            launch_traps: 0,
            flags: 0,
        };
        // A runtime that is up already is told of by the answer to this call, and not by an event.
        if target.catch_up().is_ok() {
            target.release_runtime();
        }
        target
    }

    /// Takes in what has happened on the GPUs, as the driver's interrupt handler would have.
    pub fn catch_up(&mut self) -> Answer<()> {
        if self.device.is_abandoned() {
            return Err(Errno::SRCH);
        }
        self.update_queues();
        while let Ok(Some(event)) = self.device.next_event() {
            match event.kind {
                EventKind::RuntimeLoaded => {
                    self.device.limit_waves(MOST_WAVES);
                    (self.starting, self.raised) = (Some(event.id), RUNTIME);
                    continue;
                }
                EventKind::WaveStopped { wave, reasons } => self.note_stop(wave, reasons),
                // The debugger learns of code objects from the runtime, and of exits by looking.
                _ => {}
            }
            done(self.device.acknowledge(event.id))?;
        }
        Ok(())
    }

    fn note_stop(&mut self, wave: gpu::WaveId, reasons: StopReasons) {
        let Ok(gpu::Wave { queue: id, .. }) = self.device.wave(wave) else { return };
        if !self.queues.contains_key(&(id.0 as u32)) {
            self.update_queues();
        }
        if let Some(queue) = self.queues.get_mut(&(id.0 as u32)) {
            queue.entry.exception_status |= exception_for(reasons);
            queue.hold_at_stop(&self.device);
        }
    }

    fn update_queues(&mut self) {
        let live = self.device.queues().unwrap_or_default();
        self.queues.retain(|&id, _| live.iter().any(|queue| queue.id.0 == id.into()));
        for facts in live {
            if !self.queues.contains_key(&(facts.id.0 as u32)) {
                let is_taken = |address| self.queues.values().any(|queue| queue.owns(address));
                let queue = Queue::new(&self.device, &facts, is_taken);
                self.queues.extend(queue.map(|queue| (queue.entry.queue_id, queue)));
            }
        }
    }

    fn release_runtime(&mut self) {
        self.raised = 0;
        // It is awaited, so it cannot be refused.
        let _ = self.starting.take().map(|event| self.device.acknowledge(event));
    }

    pub fn runtime(&self) -> RuntimeInfo {
        match self.device.debug_list() {
            Some(r_debug) => saving::runtime_entry(r_debug),
            None => RuntimeInfo {
                runtime_state: abi::DEBUG_RUNTIME_STATE_DISABLED,
                ..Default::default()
            },
        }
    }

    /// There are none until the runtime is up, as the program's code decides what they are.
    pub fn device_entries(&self) -> Vec<DeviceEntry> {
        let entry = |agent: gpu::Agent| {
            let imprecise = &self.device.config().without_precise_memory;
            let is_precise = !imprecise.contains(&(agent.driver_id as u32));
            saving::device_entry(&gpu::Agent { wave_slots: MOST_WAVES, ..agent }, is_precise)
        };
        self.device.agents().unwrap_or_default().into_iter().map(entry).collect()
    }

    /// Every queue. The first `count`, which the debugger gets to see, lose the `cleared` exceptions.
    pub fn queue_entries(&mut self, count: usize, cleared: u64) -> Vec<QueueEntry> {
        let entries = self.queues.values().map(|queue| queue.entry).collect();
        self.queues
            .values_mut()
            .take(count)
            .for_each(|queue| queue.entry.exception_status &= !cleared);
        entries
    }

    pub fn subscribe(&mut self, call: &mut abi::SetExceptionsEnabled) -> Answer {
        self.subscribed = call.exception_mask;
        Ok(0)
    }

    pub fn next_exception(&mut self, call: &mut abi::QueryDebugEvent) -> Answer {
        let of_queues = self
            .queues
            .values_mut()
            .map(|Queue { entry, .. }| (&mut entry.exception_status, entry.gpu_id, entry.queue_id));
        let mut sources = of_queues.chain([(&mut self.raised, 0, 0)]);
        let (raised, gpu_id, queue_id) =
            sources.find(|it| *it.0 & self.subscribed != 0).ok_or(Errno::AGAIN)?;
        let exception_mask = std::mem::replace(raised, *raised & !call.exception_mask);
        *call = abi::QueryDebugEvent { exception_mask, gpu_id, queue_id };
        Ok(0)
    }

    pub fn exception_info(&mut self, call: &abi::QueryExceptionInfo) -> Answer<RuntimeInfo> {
        if call.exception_code != abi::EC_PROCESS_RUNTIME || self.raised == 0 {
            return Err(Errno::NODATA);
        }
        if call.clear_exception != 0 {
            self.raised = 0;
        }
        Ok(self.runtime())
    }

    pub fn tell_runtime(&mut self, call: &mut abi::SendRuntimeEvent) -> Answer {
        match call.exception_mask {
            RUNTIME => self.release_runtime(),
            _ => self.device.raise_failure(QueueId(call.queue_id.into())),
        }
        Ok(0)
    }

    pub fn suspend(&mut self, ids: &mut [u32], cleared: u64) -> Answer {
        // Stops are taken in once no more can come, so that none is left over for a saved wave.
        self.each_queue(ids, |queue, device| queue.freeze(device));
        self.catch_up()?;
        Ok(self.each_queue(ids, |queue, device| {
            queue.entry.exception_status &= !cleared;
            queue.save(device);
        }))
    }

    pub fn resume(&mut self, ids: &mut [u32]) -> Answer {
        Ok(self.each_queue(ids, |queue, device| queue.resume(device)))
    }

    /// Marks the ids of queues that are gone, and counts the others.
    fn each_queue(
        &mut self,
        ids: &mut [u32],
        mut act: impl FnMut(&mut Queue, &mut RawDevice),
    ) -> usize {
        for id in &mut *ids {
            match self.queues.get_mut(id) {
                Some(queue) => act(queue, &mut self.device),
                None => *id |= abi::KFD_DBG_QUEUE_INVALID_MASK,
            }
        }
        ids.iter().filter(|&id| id & abi::KFD_DBG_QUEUE_INVALID_MASK == 0).count()
    }

    /// Waves that hardware would launch halted are not launched yet.
    pub fn set_launch_mode(&mut self, call: &mut abi::SetLaunchMode) -> Answer {
        match call.launch_mode {
            abi::KFD_DBG_TRAP_WAVE_LAUNCH_MODE_NORMAL => {
                done(self.device.allow_wave_creation(true))
            }
            abi::KFD_DBG_TRAP_WAVE_LAUNCH_MODE_HALT => done(self.device.allow_wave_creation(false)),
            _ => Err(Errno::INVAL),
        }
    }

    /// The simulator enables the one supported trap by itself while there is a watchpoint.
    pub fn override_traps(&mut self, call: &mut abi::SetLaunchOverride) -> Answer {
        const SUPPORTED: u32 = abi::KFD_DBG_TRAP_MASK_DBG_ADDRESS_WATCH;
        if call.support_request_mask & !SUPPORTED != 0 {
            return Err(Errno::ACCESS);
        }
        let new = self.launch_traps & !call.support_request_mask | call.enable_mask;
        (call.enable_mask, call.support_request_mask) =
            (std::mem::replace(&mut self.launch_traps, new), SUPPORTED);
        Ok(0)
    }

    pub fn set_flags(&mut self, call: &mut abi::SetFlags) -> Answer {
        let is_precise = call.flags & abi::KFD_DBG_TRAP_FLAG_SINGLE_MEM_OP != 0;
        self.device.set_precise_memory(is_precise).map_err(|_| Errno::ACCESS)?;
        std::mem::swap(&mut self.flags, &mut call.flags);
        Ok(0)
    }

    pub fn watch(&mut self, call: &mut abi::SetAddressWatch) -> Answer {
        if call.mode != abi::KFD_DBG_TRAP_ADDRESS_WATCH_MODE_NONREAD {
            return Err(Errno::INVAL);
        }
        let size = u64::from(!call.mask) + 1;
        let range = call.address..call.address.saturating_add(size);
        let can_join = |(watch, gpus): &(Watchpoint, BTreeSet<u32>)| {
            watch.range == range && !gpus.contains(&call.gpu_id)
        };
        let shared = self.watches.iter().position(|slot| slot.as_ref().is_some_and(can_join));
        // The simulator too takes the first free slot, so its numbers are the same.
        let slot = shared.or(self.watches.iter().position(Option::is_none)).ok_or(Errno::NOMEM)?;
        let (_, gpus) = match &mut self.watches[slot] {
            Some(watch) => watch,
            free => {
                let watch =
                    self.device.set_watchpoint(call.address, size).map_err(|_| Errno::NOMEM)?;
                free.insert((watch, BTreeSet::new()))
            }
        };
        gpus.insert(call.gpu_id);
        call.id = slot as u32;
        Ok(0)
    }

    pub fn unwatch(&mut self, call: &mut abi::ClearAddressWatch) -> Answer {
        let slot = self.watches.get_mut(call.id as usize).ok_or(Errno::INVAL)?;
        let (_, gpus) = slot.as_mut().ok_or(Errno::INVAL)?;
        gpus.take(&call.gpu_id).ok_or(Errno::INVAL)?;
        match slot.take_if(|(_, gpus)| gpus.is_empty()) {
            Some((watch, _)) => done(self.device.remove_watchpoint(watch.id)),
            None => Ok(0),
        }
    }

    /// What only the GPUs have, for a core.
    pub fn memory_map(&self) -> Vec<gpu::Extent> {
        let made_up = self.queues.values().flat_map(|queue| queue.extents(&self.device));
        made_up.chain(self.device.memory_map()).collect()
    }

    /// Reads or writes what only the GPUs have. `None` leaves it to the process's own memory.
    pub fn transfer(&mut self, address: u64, mut transfer: Transfer) -> Option<Answer> {
        match self.queues.values_mut().find(|queue| queue.owns(address)) {
            Some(queue) => {
                Some(queue.transfer(&mut self.device, address, transfer).ok_or(Errno::IO))
            }
            None => transfer.with_device(&mut self.device, address, usize::MAX).map(Ok),
        }
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        // A stop that is not acknowledged would be taken for one that the debugger has not undone.
        let _ = self.catch_up();
        self.queues.values_mut().for_each(|queue| queue.resume(&self.device));
    }
}
