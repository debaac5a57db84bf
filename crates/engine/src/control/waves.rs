//! Stops and resumes waves, and takes in the events of devices.

use gpu::{EventKind, Exceptions, Resume, StopReasons, WaveId};
use host::Signal;
use symbols::register::PC;

use super::Cause;
use crate::thread::{State, Thread};
use crate::{Engine, Notice, ReceivedSignal, Result, ThreadId, ThreadKind};

/// The signal that stands for a wave's stop, in the order of priority that ROCgdb gives them.
pub(crate) fn signal_for(reasons: StopReasons) -> Option<Signal> {
    let signals = [
        (reasons.address_error, Signal::BUS),
        (reasons.memory_violation, Signal::SEGV),
        (reasons.illegal_instruction, Signal::ILL),
        (reasons.exceptions != Exceptions::NONE, Signal::FPE),
        (reasons.trap, Signal::TRAP),
        (reasons.assert_trap, Signal::ABRT),
    ];
    signals.into_iter().find(|(holds, _)| *holds).map(|(_, signal)| signal)
}

impl Engine {
    /// Simulated waves stand still until a drain finds nothing, and so while a stop is judged.
    pub(super) fn drain_device(&mut self, inferior: u32) -> Result<bool> {
        let hold = |engine: &Self, is_held| {
            if let Ok(gpu) = engine.gpu(inferior) {
                gpu.device().simulated().inspect(|simulator| simulator.hold_waves(is_held));
            }
        };
        hold(self, true);
        let has_news = self.take_device_events(inferior)?;
        hold(self, has_news);
        Ok(has_news)
    }

    fn take_device_events(&mut self, inferior: u32) -> Result<bool> {
        let mut has_news = false;
        loop {
            let Ok(gpu) = self.gpu(inferior) else { return Ok(has_news) };
            let Some(event) = gpu.device().next_event()? else { return Ok(has_news) };
            has_news = true;
            let handled = match event.kind {
                EventKind::RuntimeLoaded => self.gpu_runtime_loaded(inferior),
                EventKind::RuntimeUnloaded => self.gpu_runtime_unloaded(inferior),
                EventKind::CodeObjectsChanged => self.update_code_objects(inferior),
                EventKind::Warning(ref text) => {
                    self.warn(text.clone());
                    Ok(())
                }
                EventKind::WaveStopped { .. } => Ok(()),
                EventKind::DispatchHeld(_) => {
                    self.label_mappings(inferior);
                    Ok(())
                }
                EventKind::WaveTerminated(wave) => {
                    self.wave_exited(ThreadId::wave(inferior, wave));
                    Ok(())
                }
            };
            self.gpu(inferior)?.device().acknowledge(event.id)?;
            // A stopped wave can be looked at only after the acknowledgement.
            let handled = match event.kind {
                EventKind::WaveStopped { wave, reasons } => {
                    self.wave_stopped(inferior, wave, reasons)
                }
                _ => handled,
            };
            match handled {
                Err(error) if !error.is_thread_gone() => return Err(error),
                _ => {}
            }
        }
    }

    /// Tells the device if a host thread has come to a breakpoint that it asked for.
    pub(super) fn run_device_hook(&mut self, inferior: u32, pc: u64) -> Result<()> {
        if let Some(gpu) = self.gpu(inferior).ok().filter(|gpu| gpu.host.has_breakpoint(pc)) {
            gpu.device().host_breakpoint_hit(pc)?;
            self.drain_device(inferior)?;
        }
        Ok(())
    }

    /// Stops the waves of a process that was attached to, which it may have had for long.
    pub(crate) fn meet_waves(&mut self, inferior: u32) -> Result<()> {
        self.drain_device(inferior)?;
        self.stop_all()?;
        for wave in self.threads.matching(|_, thread| thread.numbers.is_none()) {
            self.number_thread(wave);
        }
        Ok(())
    }

    fn wave_stopped(&mut self, inferior: u32, wave: WaveId, reasons: StopReasons) -> Result<()> {
        let id = ThreadId::wave(inferior, wave);
        self.epoch += 1;
        self.end_lone_step(id);
        if !self.threads.is_alive(id) {
            let facts = self.gpu(inferior)?.device().wave(wave)?;
            self.add_wave(inferior, facts);
        }
        let thread = self.threads.get_mut(id)?;
        thread.state = State::Stopped;
        let (was_stepping, was_displaced) =
            (thread.is_stepping, std::mem::take(&mut thread.is_displaced));
        if reasons.single_step || reasons.watchpoint || reasons.exceptions != Exceptions::NONE {
            thread.standing.seen_pc = None;
        }
        let gpu = self.gpu(inferior)?;
        if was_displaced {
            gpu.device().complete_displaced_step(wave)?;
        }
        let site = match reasons.breakpoint {
            true => gpu.sites()?.that_trapped(self.pc(id)?),
            false => None,
        };
        let own_trap = (reasons.breakpoint && site.is_none()).then_some(Signal::TRAP);
        let exception = self.caught_exception(id, wave, reasons.exceptions)?;
        let exceptions = if exception.is_some() { Exceptions::NONE } else { reasons.exceptions };
        let write = reasons.watchpoint.then(|| self.watched_write(id, wave)).transpose()?;
        let cause = match signal_for(StopReasons { exceptions, ..reasons }).or(own_trap) {
            Some(signal) => Cause::Signal(ReceivedSignal {
                fault: gpu.device().simulated().and_then(|simulator| simulator.fault(wave)),
                is_imprecise: matches!(signal, Signal::SEGV | Signal::BUS)
                    && !gpu.has_precise_memory(),
                ..signal.into()
            }),
            None if reasons.violation => Cause::Violation,
            None if write.is_some() || exception.is_some() => {
                Cause::Raised { write, exception, has_stepped: was_stepping }
            }
            None if site.is_some() => Cause::Site,
            None if reasons.single_step && was_stepping => Cause::Stepped(Vec::new()),
            None => Cause::Idle,
        };
        // A trap that nothing returns from is shown where it is, as a fault would be.
        let trap_size = gpu.architecture()?.breakpoint_instruction().len() as u64;
        let is_fatal_trap = own_trap.is_some() || reasons.assert_trap;
        let trap =
            is_fatal_trap.then(|| self.pc(id)).transpose()?.map(|pc| pc.wrapping_sub(trap_size));
        if let Some(address) = site.or(trap) {
            self.write_register(id.into(), PC, &address.to_le_bytes())?;
        }
        if reasons != StopReasons::default() {
            self.queue(id, cause);
        }
        Ok(())
    }

    /// Lets the others go on, now that a wave that was stepping alone has stopped or ended.
    pub(crate) fn end_lone_step(&mut self, id: ThreadId) {
        if let Some((_, lifted)) = self.lone_wave.take_if(|(stepper, _)| *stepper == id) {
            // It fails only if the code is gone.
            let _ = lifted.map(|address| self.sites_of(id)?.set_armed(address, true));
            self.has_idle_threads = true;
        }
    }

    fn add_wave(&mut self, inferior: u32, facts: gpu::Wave) {
        let thread = Thread { wave: Some(facts), ..Thread::new(State::Running) };
        self.threads.all.entry(ThreadId::wave(inferior, facts.id)).or_insert(thread);
    }

    fn wave_exited(&mut self, id: ThreadId) {
        let is_stepping = self.threads.get(id).is_ok_and(|thread| thread.is_stepping);
        if let Some(info) = self.thread_info(id).filter(|_| is_stepping) {
            self.notify(Notice::ThreadExited(info));
        }
        self.bury_thread(id);
    }

    /// A wave that runs freely exits without an event.
    pub(super) fn bury_wave_if_gone(&mut self, id: ThreadId) {
        if self.has_vanished(id)
            && let Ok(thread) = self.threads.get_mut(id)
        {
            thread.is_stepping = true;
            self.wave_exited(id);
        }
    }

    /// Asks every running wave to stop, those that the engine has not met included.
    pub(super) fn stop_waves(&mut self, inferior: u32) -> Result<()> {
        let Some(gpu) = self.gpu(inferior).ok().filter(|gpu| gpu.sites().is_ok()) else {
            return Ok(());
        };
        let is_running = |id: ThreadId, thread: &Thread| {
            id.inferior == inferior && id.is_wave() && thread.state == State::Running
        };
        if gpu.admits_waves {
            self.admit_waves(inferior, false)?;
            let waves = self.gpu(inferior)?.device().waves()?;
            waves.into_iter().for_each(|facts| self.add_wave(inferior, facts));
        }
        let running = self.threads.matching(is_running);
        self.in_bulk(inferior, running.len(), |engine| {
            for id in running {
                let ThreadKind::Wave(wave) = id.kind else { continue };
                let outcome = engine.gpu(inferior)?.device().stop_wave(wave);
                match outcome {
                    // If it has stopped by itself, that event is on its way.
                    Ok(()) | Err(gpu::Error::WaveAlreadyStopped) => {
                        engine.threads.get_mut(id)?.state = State::Stopping;
                    }
                    Err(gpu::Error::WaveExited) => engine.bury_thread(id),
                    Err(other) => return Err(other.into()),
                }
            }
            Ok(())
        })
    }

    /// Resumes the waves of a process that is about to be detached. AMD's library would leave one
    /// that has faulted or raised an exception halted for good, with the runtime waiting for it.
    pub(crate) fn release_waves(&self, inferior: u32) {
        let Some(gpu) = self.gpu(inferior).ok().filter(|gpu| gpu.device().simulated().is_none())
        else {
            return;
        };
        for id in
            self.threads.matching(|id, it| id.inferior == inferior && it.state == State::Stopped)
        {
            if let ThreadKind::Wave(wave) = id.kind {
                // It fails only for a wave that is gone.
                let _ = gpu.device().resume_wave(wave, Resume::Continue);
            }
        }
    }

    /// Lets the device hold its waves back while `work` makes `count` requests.
    pub(super) fn in_bulk(
        &mut self,
        inferior: u32,
        count: usize,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let require_progress = |engine: &Self, required| match engine.gpu(inferior) {
            Ok(gpu) if count > 1 => gpu.device().require_forward_progress(required),
            _ => Ok(()),
        };
        require_progress(self, false)?;
        let result = work(self);
        require_progress(self, true)?;
        result
    }

    pub(super) fn admit_waves(&mut self, inferior: u32, admit: bool) -> Result<()> {
        if let Some(gpu) = self.gpu_mut(inferior).ok().filter(|gpu| gpu.admits_waves != admit) {
            gpu.device().allow_wave_creation(admit)?;
            gpu.admits_waves = admit;
        }
        Ok(())
    }

    pub(super) fn resume_wave(
        &mut self,
        id: ThreadId,
        wave: WaveId,
        single_step: bool,
    ) -> Result<()> {
        let seen_pc = self.threads.get(id)?.standing.seen_pc;
        let gpu = self.gpu(id.inferior)?;
        let site = seen_pc
            .filter(|&pc| gpu.sites().is_ok_and(|it| it.has(pc)) && self.pc(id).ok() == Some(pc));
        // A barrier needs the others, and so is never stepped with them held.
        let mut in_line = site.filter(|&pc| {
            !self.settings.displaced_stepping && !self.is_instruction(id, pc, "s_barrier")
        });
        // The last wave's end would let the host run on before the user has heard of it.
        if in_line.is_some() || single_step && self.is_at_end(id) {
            self.stop_all()?;
            self.lone_wave = Some((id, in_line));
        }
        let gpu = self.gpu(id.inferior)?;
        if let Some(pc) = in_line {
            gpu.sites()?.set_armed(pc, false)?;
        } else if let Some(pc) = site {
            let mut original = gpu.architecture()?.breakpoint_instruction().to_vec();
            gpu.sites()?.hide(pc, &mut original);
            let started = gpu.device().start_displaced_step(wave, &original);
            match started {
                Err(gpu::Error::NoStepBuffer) => {
                    // A wave that has one will report, and this one is tried again then.
                    self.has_idle_threads = true;
                    return Ok(());
                }
                Err(gpu::Error::NotSupported) => {
                    self.stop_all()?;
                    (in_line, self.lone_wave) = (site, Some((id, site)));
                    self.sites_of(id)?.set_armed(pc, false)?;
                }
                other => other?,
            }
        }
        let mode =
            if single_step || site.is_some() { Resume::SingleStep } else { Resume::Continue };
        self.gpu(id.inferior)?.device().resume_wave(wave, mode)?;
        let thread = self.threads.get_mut(id)?;
        (thread.state, thread.is_stepping, thread.is_displaced) =
            (State::Running, single_step, site.is_some() && in_line.is_none());
        thread.standing = crate::thread::Standing { seen_pc: site, ..Default::default() };
        if thread.numbers.is_none() && mode == Resume::Continue {
            self.threads.all.remove(&id);
        }
        Ok(())
    }

    /// Drops the queued faults of other waves that only repeat the one that is being reported.
    pub(super) fn merge_wave_faults(&mut self, reported: ThreadId, received: &ReceivedSignal) {
        let place = |received: &ReceivedSignal| match received.fault {
            Some(gpu::Fault::Memory { pc, .. } | gpu::Fault::Instruction { pc, .. }) => Some(pc),
            None => None,
        };
        self.take_causes(|id, cause| {
            let is_alike = |other: &ReceivedSignal| {
                other.signal == received.signal && place(other) == place(received)
            };
            id.inferior == reported.inferior
                && id.is_wave()
                && matches!(cause, Cause::Signal(it) if is_alike(it))
        });
    }
}
