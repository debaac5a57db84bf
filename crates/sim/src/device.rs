//! The debugger's contract, over one process's machine.

use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use gpu::{
    AddressSpace, Agent, AgentId, Architecture, CodeObject, Device, Dispatch, Error, Event,
    EventId, EventKind, Fault, MemoryView, Origin, Queue, Register, RegisterId, Result, Resume,
    Simulated, Watchpoint, WatchpointId, Wave, WaveId,
};
use rustix::event::EventfdFlags;
use wave::{Apertures, Place, Raised};

use crate::events::Debugger;
use crate::machine::Machine;
use crate::process::{Process, State};
use crate::registers::{self, InstructionSet};
use crate::stop::Cause;
use crate::workgroup::{Control, Resident, Workgroup};

pub struct SimulatedDevice {
    pub process: Arc<Process>,
    notifier: Arc<OwnedFd>,
}

fn debugger(state: &mut State) -> &mut Debugger {
    state.debugger.as_mut().expect("a device keeps its debugger attached")
}

/// A live wave's workgroup, and its place there.
fn live(state: &mut State, wave: WaveId) -> Result<(&mut Workgroup, usize)> {
    state.machine.as_mut().and_then(|machine| machine.scheduler.find(wave)).ok_or(Error::WaveExited)
}

/// The same for a wave whose stop was acknowledged.
fn stopped(state: &mut State, wave: WaveId) -> Result<(&mut Workgroup, usize)> {
    let (group, index) = live(state, wave)?;
    let Control::Stopped { event: Some(event), .. } = group.waves[index].control else {
        return Err(Error::WaveNotStopped);
    };
    if debugger(state).is_acknowledged(event) {
        live(state, wave)
    } else {
        Err(Error::WaveNotStopped)
    }
}

/// Calls `access` for each contiguous piece of `size` bytes at `address`, with the piece's place
/// and its range within those bytes. An error is the place's first refused address.
fn for_each_piece(
    state: &mut State,
    view: MemoryView,
    address: u64,
    size: usize,
    mut access: impl FnMut(Piece, Range<usize>) -> std::result::Result<(), u64>,
) -> Result<()> {
    let mut done = 0;
    while done < size {
        let at = address.wrapping_add(done as u64);
        let (place, contiguous) = match view {
            MemoryView::Global => (Place::Global(at), u64::MAX),
            MemoryView::Lane { wave, lane, space } => {
                let (group, index) = stopped(state, wave)?;
                locate(&group.waves[index], lane, space, at)?
            }
        };
        let length = contiguous.min((size - done) as u64) as usize;
        let piece = match (place, view) {
            (Place::Local(offset), MemoryView::Lane { wave, .. }) => {
                let rest = live(state, wave)?.0.lds.get_mut(offset as usize..).unwrap_or_default();
                let refused = Error::Memory(at.wrapping_add(rest.len() as u64));
                Piece::Local(rest.get_mut(..length).ok_or(refused)?)
            }
            (Place::Global(start) | Place::Local(start), _) => {
                Piece::Global(state.machine.as_mut().ok_or(Error::Memory(at))?, start)
            }
        };
        let (Place::Global(start) | Place::Local(start)) = place;
        access(piece, done..done + length)
            .map_err(|refused| Error::Memory(at.wrapping_add(refused - start)))?;
        done += length;
    }
    Ok(())
}

fn locate(wave: &Resident, lane: u32, space: AddressSpace, address: u64) -> Result<(Place, u64)> {
    wave.state.locate(Apertures::default(), lane, space, address).ok_or(Error::Memory(address))
}

enum Piece<'a> {
    Global(&'a mut Machine, u64),
    Local(&'a mut [u8]),
}

impl SimulatedDevice {
    pub fn attach(process: Arc<Process>) -> Result<Self> {
        let notifier = rustix::event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)
            .map_err(|cause| {
                Error::Other(format!("cannot attach to the simulated GPU: {cause}"))
            })?;
        let notifier = Arc::new(notifier);
        {
            let state = &mut *process.pause();
            if state.debugger.is_some() {
                return Err(Error::Other("this process's GPU is already being debugged".into()));
            }
            let debugger = state.debugger.insert(Debugger::new(notifier.clone()));
            if state.machine.is_some() {
                debugger.post(EventKind::RuntimeLoaded);
                debugger.post(EventKind::CodeObjectsChanged);
            }
        }
        Ok(Self { process, notifier })
    }

    /// A list from the machine, which is empty while the runtime is not up.
    fn list<T>(&self, items: impl FnOnce(&Machine) -> Vec<T>) -> Result<Vec<T>> {
        Ok(self.process.lock().machine.as_ref().map(items).unwrap_or_default())
    }

    fn with_stopped<T>(
        &self,
        wave: WaveId,
        act: impl FnOnce(&mut Resident) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.process.pause();
        let (group, index) = stopped(&mut state, wave)?;
        act(&mut group.waves[index])
    }

    /// What a stopped wave has raised, if that is why it stopped.
    fn raised(&self, wave: WaveId) -> Result<Option<Raised>> {
        self.with_stopped(wave, |wave| match wave.control {
            Control::Stopped { cause: Cause::Raised(raised), .. } => Ok(Some(raised)),
            _ => Ok(None),
        })
    }

    /// Changes a setting with the workers paused, so that it holds for all that runs afterwards.
    fn configure(&mut self, change: impl FnOnce(&mut Debugger)) -> Result<()> {
        change(debugger(&mut self.process.pause()));
        Ok(())
    }
}

impl Drop for SimulatedDevice {
    fn drop(&mut self) {
        let state = &mut *self.process.pause();
        if let (Some(debugger), Some(machine)) = (state.debugger.take(), &mut state.machine) {
            machine.choose_checks(gpu::Checks::default());
            machine.release_waves(&debugger);
        }
        self.process.note_acknowledgement();
    }
}

impl Device for SimulatedDevice {
    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        Ok(debugger(&mut self.process.lock()).fetch())
    }

    fn acknowledge(&mut self, event: EventId) -> Result<()> {
        if !debugger(&mut self.process.lock()).acknowledge(event) {
            return Err(Error::Other(format!("GPU event {} awaits no acknowledgement", event.0)));
        }
        self.process.note_acknowledgement();
        Ok(())
    }

    fn agents(&self) -> Result<Vec<Agent>> {
        self.list(|machine| {
            let architecture = machine.arch.name();
            let agent = |number: u32| Agent {
                id: AgentId(number.into()),
                name: format!("Simulated {architecture}"),
                architecture: architecture.into(),
                driver_id: number.into(),
                cores: hsa_wire::limits::COMPUTE_UNITS,
                wave_slots: crate::scheduler::MAX_RESIDENT_WAVES,
                location: None,
            };
            (1..=self.process.config.agents).map(agent).collect()
        })
    }

    fn queues(&self) -> Result<Vec<Queue>> {
        self.list(|machine| {
            machine.queues.values().map(|queue| queue.describe(&machine.memory)).collect()
        })
    }

    fn dispatches(&self) -> Result<Vec<Dispatch>> {
        self.list(|machine| {
            let running = machine.queues.values().filter_map(|queue| queue.running.as_ref());
            let with_waves = running.filter(|running| running.started > running.finished);
            with_waves.map(|running| running.launch.dispatch.clone()).collect()
        })
    }

    fn code_objects(&self) -> Result<Vec<CodeObject>> {
        self.list(|machine| {
            let objects = machine.code_objects.iter();
            objects
                .map(|(&id, (loaded, source))| CodeObject {
                    id,
                    load_bias: loaded.base,
                    source: source.clone(),
                })
                .collect()
        })
    }

    fn waves(&self) -> Result<Vec<Wave>> {
        let state = self.process.pause();
        let groups = state.machine.iter().flat_map(|machine| machine.scheduler.groups());
        Ok(groups.flat_map(Workgroup::live_waves).map(|wave| wave.facts).collect())
    }

    fn wave(&self, wave: WaveId) -> Result<Wave> {
        live(&mut self.process.pause(), wave).map(|(group, index)| group.waves[index].facts)
    }

    fn architecture(&self, agent: AgentId) -> Result<Arc<dyn Architecture>> {
        let exists = (1..=self.process.config.agents.into()).contains(&agent.0);
        match self.process.lock().machine.as_ref().filter(|_| exists) {
            Some(machine) => Ok(Arc::new(InstructionSet(machine.arch))),
            None => Err(Error::Other(format!("there is no GPU {}", agent.0))),
        }
    }

    fn stop_wave(&mut self, wave: WaveId) -> Result<()> {
        let state = &mut *self.process.pause();
        let (group, index) = live(state, wave)?;
        if matches!(group.waves[index].control, Control::Stopped { .. }) {
            return Err(Error::WaveAlreadyStopped);
        }
        group.stop(index, Cause::Request);
        let key = group.admission.first_wave;
        state.machine.as_mut().ok_or(Error::WaveExited)?.settle(key, state.debugger.as_mut());
        Ok(())
    }

    fn resume_wave(&mut self, wave: WaveId, mode: Resume) -> Result<()> {
        let state = &mut *self.process.pause();
        debugger(state).owes_verdict = false;
        let (group, index) = stopped(state, wave)?;
        let (key, resident) = (group.admission.first_wave, &mut group.waves[index]);
        let control = match mode {
            Resume::SingleStep => Control::Step,
            Resume::Continue if resident.displaced.is_none() => Control::Free,
            Resume::Continue => return Err(Error::Other("the wave is in a displaced step".into())),
        };
        resident.state.trap_status = 0;
        let failure = resident.failure();
        resident.control = control;
        let machine = state.machine.as_mut().ok_or(Error::WaveExited)?;
        if let Some(failure) = failure {
            machine.halt(&failure);
        }
        // Stepping here saves two switches of thread for each hit of a conditional breakpoint.
        if mode == Resume::SingleStep && !machine.is_halted() {
            let around = machine.surroundings(state.debugger.as_ref());
            machine.scheduler.get(key).ok_or(Error::WaveExited)?.run(index, &around);
        }
        machine.settle(key, state.debugger.as_mut());
        Ok(())
    }

    fn allow_wave_creation(&mut self, allow: bool) -> Result<()> {
        self.configure(|debugger| debugger.allows_wave_creation = allow)
    }

    fn require_forward_progress(&mut self, required: bool) -> Result<()> {
        self.configure(|debugger| debugger.requires_progress = required)
    }

    fn set_precise_memory(&mut self, enabled: bool) -> Result<()> {
        if enabled && !self.process.config.without_precise_memory.is_empty() {
            return Err(Error::NotSupported);
        }
        self.configure(|debugger| debugger.precise_memory = enabled)
    }

    /// Its arithmetic is always precise.
    fn set_precise_arithmetic(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn set_watchpoint(&mut self, address: u64, size: u64) -> Result<Watchpoint> {
        debugger(&mut self.process.pause()).watchpoints.set(address, size)
    }

    fn remove_watchpoint(&mut self, watchpoint: WatchpointId) -> Result<()> {
        debugger(&mut self.process.pause()).watchpoints.remove(watchpoint)
    }

    fn watchpoints_hit(&self, wave: WaveId) -> Result<Vec<WatchpointId>> {
        let slots = self.raised(wave)?.map_or(0, |raised| raised.watches);
        Ok(debugger(&mut self.process.lock()).watchpoints.in_slots(slots))
    }

    fn start_displaced_step(&mut self, wave: WaveId, original: &[u8]) -> Result<()> {
        self.with_stopped(wave, |wave| match wave.displaced {
            Some(_) => Err(Error::Other("the wave is already in a displaced step".into())),
            None => {
                wave.displaced = Some(original.to_vec());
                Ok(())
            }
        })
    }

    fn complete_displaced_step(&mut self, wave: WaveId) -> Result<()> {
        let not_started = || Error::Other("the wave is not in a displaced step".into());
        self.with_stopped(wave, |wave| wave.displaced.take().map(drop).ok_or_else(not_started))
    }

    fn registers(&self, wave: WaveId) -> Result<Vec<Register>> {
        self.with_stopped(wave, |wave| Ok(registers::list(&wave.state)))
    }

    fn read_register(&self, wave: WaveId, register: RegisterId) -> Result<Vec<u8>> {
        let missing = || Error::Other("the wave has no such register".into());
        self.with_stopped(wave, |wave| registers::read(&wave.state, register).ok_or_else(missing))
    }

    fn write_register(
        &mut self,
        wave: WaveId,
        register: RegisterId,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        let misfit =
            || Error::Other("the wave has no such register, or the value does not fit".into());
        self.with_stopped(wave, |wave| {
            registers::write(&mut wave.state, register, offset, bytes).ok_or_else(misfit)
        })
    }

    fn read_memory(&self, view: MemoryView, address: u64, buffer: &mut [u8]) -> Result<()> {
        for_each_piece(&mut self.process.pause(), view, address, buffer.len(), |piece, part| {
            match piece {
                Piece::Global(machine, address) => machine.memory.load(address, &mut buffer[part]),
                Piece::Local(lds) => {
                    buffer[part].copy_from_slice(lds);
                    Ok(())
                }
            }
        })
    }

    fn write_memory(&mut self, view: MemoryView, address: u64, bytes: &[u8]) -> Result<()> {
        for_each_piece(&mut self.process.pause(), view, address, bytes.len(), |piece, part| {
            match piece {
                Piece::Global(machine, address) => machine.poke(address, &bytes[part]),
                Piece::Local(lds) => {
                    lds.copy_from_slice(&bytes[part]);
                    Ok(())
                }
            }
        })
    }

    fn dump(&mut self) -> Result<Option<gpu::Dump>> {
        let (agents, imprecise) = (self.agents()?, &self.process.config.without_precise_memory);
        let dump =
            |machine| crate::dump::dump(machine, &agents, imprecise).ok_or(Error::NotSupported);
        self.process.pause().machine.as_ref().map(dump).transpose()
    }

    fn simulated(&self) -> Option<&dyn Simulated> {
        Some(self)
    }

    fn checked(&self) -> Option<&dyn gpu::Checked> {
        Some(self)
    }
}

impl Simulated for SimulatedDevice {
    fn fault(&self, wave: WaveId) -> Option<Fault> {
        let mut state = self.process.pause();
        let (group, index) = live(&mut state, wave).ok()?;
        match &group.waves[index].control {
            Control::Stopped { cause: Cause::Fault(fault), .. } => Some(fault.clone()),
            _ => None,
        }
    }

    fn origin(&self, wave: WaveId) -> Option<Origin> {
        Some(self.raised(wave).ok()??.origin)
    }

    fn add_screen(&self, screen: gpu::Screen) {
        if let Some(machine) = &mut self.process.pause().machine {
            machine.add_screen(screen);
        }
    }

    fn is_screened(&self, wave: WaveId) -> bool {
        self.process.pause().machine.as_mut().is_some_and(|machine| machine.is_screened(wave))
    }

    fn hold_waves(&self, is_held: bool) {
        debugger(&mut self.process.lock()).holds_waves = is_held;
    }

    fn remove_screens(&self) {
        self.process.pause().machine.iter_mut().for_each(Machine::remove_screens);
    }
}
