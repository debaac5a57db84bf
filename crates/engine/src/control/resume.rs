//! Lets threads go on, over the breakpoints that they stand at.

use host::{Signal, StepOver, Tid};

use super::{Cause, Run};
use crate::detours::Position;
use crate::thread::{Delivery, Standing, State};
use crate::{Engine, Result, ThreadId, ThreadKind};

impl Engine {
    pub(super) fn resume_all_allowed(&mut self, run: &Run) -> Result<()> {
        self.lend_terminal(run);
        let idle = self
            .threads
            .matching(|id, thread| thread.state == State::Stopped && self.allows(run, id));
        for inferior in self.live_inferiors() {
            let own: Vec<_> = idle.iter().filter(|id| id.inferior == inferior).collect();
            // A wave that ran before others were admitted would make the schedule depend on time.
            let requests = own.iter().filter(|id| id.is_wave()).count() + 1;
            self.in_bulk(inferior, requests, |engine| {
                own.into_iter().try_for_each(|&id| engine.resume_if_allowed(run, id))?;
                match engine.allows_all_of(run, inferior) {
                    true => engine.admit_waves(inferior, true),
                    false => Ok(()),
                }
            })?;
        }
        Ok(())
    }

    fn lend_terminal(&mut self, run: &Run) {
        // With every host thread held, Ctrl-C sent to the program would go unnoticed.
        let is_deaf = run.thread.is_wave() && run.company == super::Company::Never;
        let live = self.live(run.thread.inferior).ok();
        let borrower =
            live.filter(|live| !live.is_attached && !self.settings.unattended && !is_deaf);
        if let (Some(pid), Some(terminal)) =
            (borrower.map(|live| live.process.pid()), &mut self.terminal)
        {
            terminal.lend(pid);
        }
    }

    pub(super) fn resume_if_allowed(&mut self, run: &Run, id: ThreadId) -> Result<()> {
        let is_ready = |it: &crate::thread::Thread| {
            it.state == State::Stopped && !it.has_cause && !it.awaits_vfork
        };
        if !self.threads.get(id).is_ok_and(is_ready) || !self.allows(run, id) {
            return Ok(());
        }
        self.epoch += 1;
        let plan = run.plan.as_ref().filter(|_| id == run.thread);
        let single_step = plan.is_some_and(|plan| plan.single_steps());
        self.threads.get_mut(id)?.lane.take_if(|_| plan.is_none());
        let resumed = match id.kind {
            ThreadKind::Host(tid) => self.resume_host_thread(id, tid, single_step),
            ThreadKind::Wave(wave) => self.resume_wave(id, wave, single_step),
        };
        match resumed {
            // A killed thread's exit is on its way; a wave's handle just dies.
            Err(error) if error.is_thread_gone() => {
                self.threads.get_mut(id).map(|thread| thread.state = State::Running).or(Ok(()))
            }
            other => other,
        }
    }

    fn resume_host_thread(&mut self, id: ThreadId, tid: Tid, single_step: bool) -> Result<()> {
        let live = self.live(id.inferior)?;
        let (process, sites, watched) =
            (live.process.clone(), live.sites.clone(), live.watched.clone());
        sites.set_withdrawn(false);
        self.tracer.watch(tid, &watched)?;
        let signal = self.signal_to_deliver(id);
        let Standing { seen_pc, mut returning_to, .. } = self.threads.get(id)?.standing;
        let registers =
            seen_pc.filter(|&pc| sites.has(pc)).map(|_| self.general_registers(id)).transpose()?;
        // A thread in a system call has not yet reached the instruction that its pc names.
        let at_site = registers.filter(|it| Some(it.pc()) == seen_pc && !it.is_in_system_call());

        let mut cause = None;
        let mut is_preempted = false;
        match at_site {
            Some(registers) if signal.is_some() => {
                returning_to = Some((registers.pc(), registers.sp()))
            }
            Some(registers) if !single_step && let Some(copy) = self.detour(id, registers.pc()) => {
                self.tracer.set_pc(tid, copy)?;
            }
            Some(registers) => {
                let original =
                    self.view(id).fetch(registers.pc()).map_err(|_| host::Error::ThreadGone)?;
                match self.tracer.step_over(&process, tid, &original) {
                    Ok(StepOver::Done(touched)) if single_step || !touched.is_empty() => {
                        cause = Some(Cause::Stepped(touched));
                    }
                    Ok(StepOver::Done(_) | StepOver::InSystemCall) => {}
                    Ok(StepOver::Preempted) => is_preempted = true,
                    // The memory goes away when another thread ends the process.
                    Err(host::Error::Memory(_)) => return Err(host::Error::ThreadGone.into()),
                    Err(other) => return Err(other.into()),
                }
            }
            None => {}
        }
        let thread = self.threads.get_mut(id)?;
        let seen_pc = seen_pc.filter(|_| is_preempted);
        thread.standing = Standing { seen_pc, returning_to, ..Standing::default() };
        if let Some(cause) = cause {
            self.queue(id, cause);
            return Ok(());
        }
        thread.state = State::Running;
        if !is_preempted {
            self.tracer.resume(tid, single_step, signal)?;
        }
        Ok(())
    }

    /// Leaves nothing in attached processes that would harm them if the debugger were killed now.
    /// Each thread gets it all back as it is resumed.
    pub(super) fn settle_attached(&mut self) {
        for number in self.live_inferiors() {
            let Some(live) = self.live(number).ok().filter(|live| live.is_attached) else {
                continue;
            };
            live.sites.set_withdrawn(true);
            for (_, tid) in self.threads.on_host(number) {
                // It fails only for a thread that has been killed.
                let _ = self.tracer.settle(tid);
            }
        }
    }

    fn detour(&self, id: ThreadId, pc: u64) -> Option<u64> {
        self.sites_of(id).ok()?.enter_detour(pc, || {
            let loaded = self.inferiors[&id.inferior].module_at(pc)?;
            Some((loaded.clone(), self.view(id).fetch(pc).ok()?))
        })
    }

    /// Moves a thread that has stopped in a detour to the real code.
    pub(super) fn leave_detour(&mut self, id: ThreadId, tid: Tid, pc: u64) -> Result<()> {
        match self.sites_of(id)?.leave_detour(pc) {
            Some(Position::Before(site)) => {
                self.threads.get_mut(id)?.standing.seen_pc = Some(site);
                Ok(self.tracer.set_pc(tid, site)?)
            }
            Some(Position::After(next)) => Ok(self.tracer.set_pc(tid, next)?),
            None => Ok(()),
        }
    }

    /// The signal that a stopped thread would get if it went on now.
    pub(crate) fn signal_to_deliver(&self, id: ThreadId) -> Option<Signal> {
        match self.threads.get(id).ok()?.standing.delivery? {
            Delivery::Sent(signal) => Some(signal),
            Delivery::Received(signal) => {
                self.settings.signal_policy(signal).pass.then_some(signal)
            }
        }
    }

    /// The signal that a thread has got but the user has not heard of, which a detach must not lose.
    pub(crate) fn take_queued_signal(&mut self, thread: ThreadId) -> Option<Signal> {
        match self
            .take_causes(|id, cause| id == thread && matches!(cause, Cause::Signal(_)))
            .pop()?
        {
            Cause::Signal(received) => Some(received.signal),
            _ => None,
        }
    }
}
