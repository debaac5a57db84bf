//! Decides whether the cause of a thread's stop ends the run.

use host::WatchRange;

use super::{Cause, Company, Run};
use crate::breakpoint::Trigger;
use crate::sites::Site;
use crate::thread::Delivery;
use crate::{Catch, Engine, HitDetail, Notice, Reason, ReceivedSignal, Result, Stop, ThreadId};

impl Engine {
    pub(super) fn judge(
        &mut self,
        run: &mut Run,
        thread: ThreadId,
        cause: Cause,
    ) -> Result<Option<Stop>> {
        let reason = match cause {
            Cause::Idle => None,
            Cause::Site => self.judge_arrival(run, thread, None, Vec::new())?,
            Cause::Stepped(touched) => {
                self.judge_arrival(run, thread, Some(&touched), Vec::new())?
            }
            Cause::Raised { write, exception, has_stepped } => {
                let mut triggers = Vec::new();
                if let Some(write) = write.filter(|_| !run.is_quiet) {
                    triggers.extend(self.gpu_watch_triggers(thread, &write)?);
                }
                if let Some(exception) = exception.filter(|_| !run.is_quiet) {
                    triggers.extend(self.exception_triggers(thread, exception)?);
                }
                match has_stepped || !triggers.is_empty() {
                    true => self.judge_arrival(run, thread, Some(&[]), triggers)?,
                    false => None,
                }
            }
            Cause::Triggered(triggers) => self.judge_triggers(run, thread, triggers)?,
            Cause::Signal(received) => self.judge_signal(run, thread, received)?,
            Cause::Violation => self.judge_violations(thread)?,
            Cause::Forked(fork) => self.judge_fork(run, thread, fork)?,
            Cause::Execed(from, path) => {
                if from == run.thread.inferior {
                    (run.thread, run.plan, run.company) = (thread, None, Company::Always);
                    self.select_thread(thread);
                }
                self.has_idle_threads = true;
                let triggers = self.triggers_of(thread, Catch::Exec, &HitDetail::Execed(path))?;
                self.judge_triggers(run, thread, triggers)?
            }
            Cause::Exited(pid, exit) => Some(Reason::Exited(pid, exit)),
        };
        // A condition may have called a function that did not return.
        Ok(self.stop_in_call.take().or(reason.map(|reason| Stop { thread, reason })))
    }

    /// A thread is at a site, or with `touched` has made a single step or set off a watchpoint.
    fn judge_arrival(
        &mut self,
        run: &mut Run,
        id: ThreadId,
        touched: Option<&[WatchRange]>,
        mut triggers: Vec<Trigger>,
    ) -> Result<Option<Reason>> {
        let pc = self.pc(id)?;
        let position = self.general_registers(id).ok().map(|registers| (pc, registers.sp()));
        let standing = &mut self.threads.get_mut(id)?.standing;
        standing.seen_pc = Some(pc);
        let is_back_from_handler =
            standing.returning_to.take_if(|it| Some(*it) == position).is_some();

        if let Some(touched @ [_, ..]) = touched.filter(|_| !run.is_quiet) {
            triggers.extend(self.watch_triggers(id, touched)?);
        }
        if self.sites_of(id)?.has(pc) && !is_back_from_handler {
            if let Some(reason) = self.run_hooks(id, pc)? {
                return Ok(Some(reason));
            }
            if !run.is_quiet {
                triggers.extend(self.triggers_at(id, pc)?);
                triggers.extend(self.omp_triggers(id, pc)?);
                triggers.extend(self.division_triggers(id, pc)?);
            }
        }
        match (self.judge_triggers(run, id, triggers)?, &mut run.plan) {
            (None, Some(plan)) if id == run.thread && self.stop_in_call.is_none() => {
                let reason = plan.arrive(self, id, touched.is_some());
                if let Some(heir) = plan.take_heir() {
                    (run.thread, run.company) = (heir, Company::Always);
                }
                reason
            }
            (reason, _) => Ok(reason),
        }
    }

    /// Does what the debugger's own breakpoints are there for.
    fn run_hooks(&mut self, id: ThreadId, pc: u64) -> Result<Option<Reason>> {
        if id.is_wave() {
            self.arm_new_wave(id, pc)?;
            let aborts = self.gpu(id.inferior)?.abort_hooks.iter().any(|site| site.address() == pc);
            return Ok(aborts.then(|| Reason::Signal(host::Signal::ABRT.into())));
        }
        self.run_device_hook(id.inferior, pc)?;
        self.vigil.note_arrival(id, pc);
        if let Some(returned) = self.finish_call(id, pc)? {
            return Ok(Some(Reason::CallReturned(returned)));
        }
        let lost_results = self.pass_mapping_hook(id, pc);
        let live = self.live(id.inferior)?;
        let is_here = |hook: &Option<Site>| hook.as_ref().is_some_and(|site| site.address() == pc);
        if is_here(&live.exit_hook) && self.is_fortran_error(id) {
            return Ok(Some(Reason::FortranError));
        }
        let is_starting = !live.is_initialised;
        if is_here(&live.loader_hook) && self.update_libraries(id.inferior) && is_starting {
            // The libraries are relocated by now, and their resolvers may never run again.
            self.resolve_indirect_functions(id, None);
            self.restart_watchpoints(id.inferior);
        }
        Ok(lost_results)
    }

    pub(super) fn judge_triggers(
        &mut self,
        run: &Run,
        id: ThreadId,
        triggers: Vec<Trigger>,
    ) -> Result<Option<Reason>> {
        if !triggers.is_empty() && id != run.thread && run.holds_hits() {
            self.queue(id, Cause::Triggered(triggers));
            return Ok(None);
        }
        if !triggers.is_empty() {
            // Or the others would run past a temporary breakpoint, which the commit removes.
            self.stop_all()?;
        }
        let hits = self.commit_hits(triggers)?;
        Ok((!hits.is_empty()).then_some(Reason::Hit(hits)))
    }

    /// gfortran's and MPI's handlers raise a fault's signal again, which then has no address.
    fn recall_fault(&mut self, id: ThreadId, received: ReceivedSignal) -> Result<ReceivedSignal> {
        let place = (received.signal, self.pc(id)?);
        let last = &mut self.threads.get_mut(id)?.last_fault;
        let recalled =
            last.take().filter(|(before, _)| *before == place).map(|(_, address)| address);
        *last = received.address.map(|address| (place, address));
        Ok(ReceivedSignal { address: received.address.or(recalled), ..received })
    }

    fn judge_signal(
        &mut self,
        run: &mut Run,
        id: ThreadId,
        received: ReceivedSignal,
    ) -> Result<Option<Reason>> {
        if id.is_wave() {
            // The others that fault in the same way have to report before they can be merged.
            self.stop_all()?;
            self.merge_wave_faults(id, &received);
            return Ok(Some(Reason::Signal(received)));
        }
        let received = self.recall_fault(id, received)?;
        let signal = received.signal;
        let policy = self.settings.signal_policy(signal);
        let stops = match self.settings.unattended {
            true => self.live(id.inferior)?.process.would_die_of(signal),
            false => policy.stop && self.inferior(id.inferior).is_ok(),
        };
        // The stop that the user sees is the one that such a signal asks for.
        let is_served = stops && signal.stops_the_process();
        self.threads.get_mut(id)?.standing.delivery =
            (!is_served).then_some(Delivery::Received(signal));
        if stops {
            return Ok(Some(Reason::Signal(received)));
        }
        if let Some(info) = policy.print.then(|| self.thread_info(id)).flatten() {
            self.notify(Notice::Signal(info, signal));
        }
        if let Some(plan) = run.plan.as_mut().filter(|_| id == run.thread && policy.pass) {
            plan.let_handler_run(self, id)?;
        }
        Ok(None)
    }
}
