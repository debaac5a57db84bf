//! The one event loop, which runs threads and waves until something should stop them.
//!
//! Each turn has three parts. `collect` takes in events, keeps the books, and queues a [`Cause`] for
//! each thread that has stopped. `judge` takes the first cause that is the run's business and says
//! whether it ends the run. `resume` lets the thread go on if it does not.

mod call;
mod collect;
mod exits;
mod fence;
mod fork;
mod fortran;
mod judge;
mod line_step;
mod plan;
mod redirect;
mod resume;
mod skip;
mod vigil;
mod waited;
mod waves;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub(crate) use call::{ARGUMENT_REGISTERS, Call};
use host::{Effort, Exit, Pid, Signal, WatchRange};
use plan::{Plan, Start};
pub use skip::Skip;
pub(crate) use vigil::Vigil;
use waited::Waited;
pub(crate) use waves::signal_for;

use crate::breakpoint::{Exception, Trigger, Write};
use crate::stack::Selection;
use crate::thread::Delivery;
use crate::{
    Engine, HitDetail, Place, Reason, ReceivedSignal, Result, SchedulerLocking, Stop, ThreadId,
};

/// A step that has waited this long probably needs another thread, at a barrier or for a lock.
const HOLD_OTHERS: Duration = Duration::from_millis(50);
/// Until then, the others' breakpoints wait for the step to finish.
const HOLD_HITS: Duration = Duration::from_millis(400);

/// How the selected thread goes on.
#[derive(Clone, Debug)]
pub enum Motion {
    /// Until something stops it.
    Continue,
    /// To another line, into a call if that has lines.
    Step,
    /// To another line, over calls.
    Next,
    /// The same, but not backwards in a loop.
    Until,
    /// For one instruction.
    StepInstruction,
    /// The same, with a call as one instruction.
    NextInstruction,
    /// Until the selected frame returns.
    Finish,
    /// To a place or until the selected frame returns.
    Advance(Place),
    /// The same, but only if the place is reached in that frame.
    UntilPlace(Place),
}

/// Why a thread is stopped.
#[derive(Debug)]
pub(crate) enum Cause {
    /// For no reason that still matters.
    Idle,
    /// It ran into a site, and its pc is back there.
    Site,
    /// It finished a single step, or touched these ranges, or both.
    Stepped(Vec<WatchRange>),
    /// It is a wave that set off a watchpoint or raised an exception, and may have made its step.
    Raised {
        write: Option<Write>,
        exception: Option<Exception>,
        has_stepped: bool,
    },
    /// These breakpoints want to stop it, and it waits for its turn.
    Triggered(Vec<Trigger>),
    Signal(ReceivedSignal),
    /// It is a wave in which a check has found something.
    Violation,
    Forked(fork::Fork),
    /// The process of this inferior now runs this program.
    Execed(u32, PathBuf),
    Exited(Pid, Exit),
}

/// Whether the other threads run with the one that is resumed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Company {
    Never,
    WhenNeeded,
    Always,
}

/// One resumption, from the command to the stop.
struct Run {
    thread: ThreadId,
    plan: Option<Plan>,
    company: Company,
    /// How long the loop has been waiting for events, as opposed to working.
    waited: Waited,
    /// Whether it serves the debugger itself, and so passes the user's breakpoints.
    is_quiet: bool,
}

impl Run {
    fn holds_others(&self) -> bool {
        self.company == Company::Never
            || self.company == Company::WhenNeeded && self.waited.total < HOLD_OTHERS
    }

    fn holds_hits(&self) -> bool {
        self.company == Company::WhenNeeded && self.waited.total < HOLD_HITS
    }
}

impl Engine {
    /// Resumes the selected thread, and returns when everything has stopped again.
    pub fn go(&mut self, motion: Motion) -> Result<Stop> {
        let thread = self.thread_to_resume()?;
        self.stop_in_call = None;
        if self.live(thread.inferior)?.is_initialised && !thread.is_wave() {
            self.resolve_indirect_functions(thread, None);
        }
        // A hit that is still to be reported needs the value from before it.
        if !self
            .causes
            .iter()
            .any(|(_, cause)| matches!(cause, Cause::Stepped(_) | Cause::Raised { .. }))
        {
            self.restart_watchpoints(thread.inferior);
        }
        let is_step = !matches!(
            motion,
            Motion::Continue | Motion::Finish | Motion::Advance(_) | Motion::UntilPlace(_)
        );
        let mut plan = match self.start_plan(thread, motion)? {
            Start::Done(reason) => {
                let stop = Stop { thread, reason };
                self.attendance.tell(|attendant| attendant.stopped(&stop));
                return Ok(stop);
            }
            Start::Run(plan) => plan,
        };
        let thread = plan.as_mut().and_then(Plan::take_heir).unwrap_or(thread);
        if plan.is_some() && self.lanes_as_threads(thread).is_some() {
            // A step follows one lane, whichever others become active.
            self.select_lane(thread, self.current_lane(thread))?;
        }
        let company = match self.settings.scheduler_locking {
            SchedulerLocking::On => Company::Never,
            SchedulerLocking::Step if is_step => Company::Never,
            SchedulerLocking::Auto if plan.is_some() => Company::WhenNeeded,
            _ => Company::Always,
        };
        self.attendance.tell(|attendant| attendant.resumed(self));
        let stop =
            self.drive(Run { thread, plan, company, waited: Waited::default(), is_quiet: false })?;
        self.present(&stop);
        Ok(stop)
    }

    /// Sets the signal that the selected thread gets when it goes on, in place of any it has.
    pub fn set_signal(&mut self, signal: Option<Signal>) -> Result<()> {
        let thread = self.thread_to_resume()?;
        if thread.is_wave() && signal.is_some() {
            crate::error::bail!("A wave cannot be sent a signal. Select a host thread first.");
        }
        self.threads.get_mut(thread)?.standing.delivery = signal.map(Delivery::Sent);
        Ok(())
    }

    /// The stop that has cut a function call short, if an expression has just failed for one.
    pub fn take_stop_in_call(&mut self) -> Option<Stop> {
        self.stop_in_call.take()
    }

    /// However it ends, everything is stopped afterwards and the terminal is ours.
    fn drive(&mut self, mut run: Run) -> Result<Stop> {
        self.has_idle_threads = true;
        self.attendance.is_due = true;
        for number in self.live_inferiors() {
            self.arm_omp_catchpoints(number);
            self.arm_exceptions(number)?;
        }
        let result = loop {
            let stop = self.run_to_stop(&mut run);
            let stop = self
                .stop_all()
                .and(stop)
                .and_then(|stop| self.notice_kill(stop.thread).map(|()| stop));
            // The process may have ended while the others were being stopped, and that comes first.
            let is_stale = |stop: &Stop| {
                !self.threads.is_alive(stop.thread)
                    && !matches!(
                        stop.reason,
                        Reason::Exited(..)
                            | Reason::ThreadExited
                            | Reason::NothingRuns
                            | Reason::Interrupted(_)
                    )
            };
            if !stop.as_ref().is_ok_and(is_stale) {
                break stop;
            }
        };
        self.remove_screens();
        self.discard_finished_steps();
        if self.is_at_rest() {
            self.settle_attached();
        }
        if let Some(terminal) = &mut self.terminal {
            terminal.reclaim();
        }
        result
    }

    fn run_to_stop(&mut self, run: &mut Run) -> Result<Stop> {
        // The debugger's own calls are made in the middle of changes to its breakpoints.
        let is_attended = !run.is_quiet;
        loop {
            if is_attended && self.attendance.is_due {
                self.attend(true);
            }
            if let Some(signal) = self.interruptions.pop_front() {
                return Ok(Stop { thread: run.thread, reason: Reason::Interrupted(signal) });
            }
            while let Some((thread, cause)) = self.take_cause(run) {
                match self.judge(run, thread, cause) {
                    Ok(Some(stop)) => return Ok(stop),
                    Ok(None) => self.resume_if_allowed(run, thread)?,
                    // An error that comes through an unwinder or an evaluator is only a text.
                    Err(error) if error.is_thread_gone() || self.has_vanished(thread) => {}
                    Err(error) => return Err(error),
                }
                // A step over a breakpoint queues a cause without waiting, and could for ever.
                if self.causes.back().is_some_and(|(last, _)| *last == thread) {
                    break;
                }
            }
            if std::mem::take(&mut self.has_idle_threads) {
                self.resume_all_allowed(run)?;
            }

            let has_work = self.causes.iter().any(|(id, cause)| self.concerns(run, *id, cause))
                || is_attended && self.attendance.is_due;
            let is_watchful = run.plan.is_some() || run.company != Company::Always;
            let pause = if run.holds_hits() { waited::SAMPLE } else { HOLD_OTHERS };
            let timeout =
                if has_work { Some(Duration::ZERO) } else { is_watchful.then_some(pause) };
            let (started, held) = (Instant::now(), run.holds_others());
            let timeout = self.vigil.limit(timeout);
            let had_news = self.collect(timeout)?;
            if run.holds_hits() {
                run.waited.add(started.elapsed(), || self.effort_of(run.thread));
            }
            self.has_idle_threads |= held && !run.holds_others();
            if let Some(reason) = self.check_on_thread(run, had_news || has_work) {
                return Ok(Stop { thread: run.thread, reason });
            }
        }
    }

    fn effort_of(&self, id: ThreadId) -> Effort {
        match id.kind {
            crate::ThreadKind::Host(tid) => Effort::of(&[tid]),
            crate::ThreadKind::Wave(_) => {
                let effort = Effort::of_own_threads();
                // The simulator also sleeps once the wave has made its move.
                let has_moved = self.threads.get(id).is_ok_and(|wave| wave.has_cause);
                Effort { is_asleep: effort.is_asleep && !has_moved, ..effort }
            }
        }
    }

    /// Notices that the thread which the run is about has ended, or that its time is up.
    fn check_on_thread(&mut self, run: &mut Run, had_news: bool) -> Option<Reason> {
        // The debugger's own calls are not cut short.
        if !run.is_quiet && self.vigil.is_over() {
            return Some(Reason::NothingRuns);
        }
        if !had_news && run.thread.is_wave() {
            self.bury_wave_if_gone(run.thread);
        }
        if self.threads.is_alive(run.thread) {
            return None;
        }
        let was_stepping = run.plan.take().is_some();
        match run.company {
            _ if was_stepping && run.thread.is_wave() && self.live(run.thread.inferior).is_ok() => {
                Some(Reason::ThreadExited)
            }
            // If the whole process is ending, more news follows at once.
            Company::Never => {
                let has_others = !self.threads.on_host(run.thread.inferior).is_empty();
                (has_others && !had_news).then_some(Reason::NothingRuns)
            }
            Company::WhenNeeded => {
                (run.company, self.has_idle_threads) = (Company::Always, true);
                None
            }
            Company::Always => None,
        }
    }

    /// Whether a run lets this thread move.
    fn allows(&self, run: &Run, id: ThreadId) -> bool {
        if let Some((stepper, _)) = self.lone_wave {
            return id == stepper;
        }
        id == run.thread
            || self.is_borrowing_memory(run, id.inferior)
            || self.allows_all_of(run, id.inferior)
    }

    fn allows_all_of(&self, run: &Run, inferior: u32) -> bool {
        !run.holds_others()
            && self.lone_wave.is_none()
            && (inferior == run.thread.inferior || self.settings.schedule_multiple)
    }

    /// Whether the inferior is a vforked child that a thread of the run is waiting for.
    fn is_borrowing_memory(&self, run: &Run, inferior: u32) -> bool {
        let lender = self.live(inferior).ok().and_then(|live| live.vfork_parent);
        lender.is_some_and(|(parent, _)| self.allows(run, parent) || !self.threads.is_alive(parent))
    }

    fn concerns(&self, run: &Run, id: ThreadId, cause: &Cause) -> bool {
        match cause {
            Cause::Exited(..) => true,
            Cause::Execed(from, _) if *from == run.thread.inferior => true,
            Cause::Triggered(_) if id != run.thread && run.holds_hits() => false,
            _ => self.allows(run, id),
        }
    }

    fn take_cause(&mut self, run: &Run) -> Option<(ThreadId, Cause)> {
        let index = self.causes.iter().position(|(id, cause)| self.concerns(run, *id, cause))?;
        self.remove_cause(index)
    }

    fn remove_cause(&mut self, index: usize) -> Option<(ThreadId, Cause)> {
        let (id, cause) = self.causes.remove(index)?;
        if let Ok(thread) = self.threads.get_mut(id) {
            thread.has_cause = false;
        }
        Some((id, cause))
    }

    fn queue(&mut self, id: ThreadId, cause: Cause) {
        if let Ok(thread) = self.threads.get_mut(id) {
            thread.has_cause = true;
        }
        self.causes.push_back((id, cause));
    }

    /// Removes the queued causes that pass `test`, and returns them.
    fn take_causes(&mut self, test: impl Fn(ThreadId, &Cause) -> bool) -> Vec<Cause> {
        let (taken, kept): (Vec<_>, Vec<_>) =
            self.causes.drain(..).partition(|(id, cause)| test(*id, cause));
        self.causes = kept.into();
        for (id, _) in &taken {
            if let Ok(thread) = self.threads.get_mut(*id) {
                thread.has_cause = false;
            }
        }
        taken.into_iter().map(|(_, cause)| cause).collect()
    }

    /// Drops the causes of threads that are gone. A child that one of them forked runs on.
    pub(crate) fn discard_causes(&mut self, is_gone: impl Fn(ThreadId) -> bool) {
        for cause in self.take_causes(|id, _| is_gone(id)) {
            if let Cause::Forked(fork) = cause {
                // It fails only for a child that has been killed.
                let _ = self.tracer.detach(fork.child, None);
            }
        }
    }

    /// A step that ended while another thread was stopping the run belongs to no plan now.
    fn discard_finished_steps(&mut self) {
        self.take_causes(|_, cause| matches!(cause, Cause::Stepped(touched) if touched.is_empty()));
    }

    /// Selects the thread of a stop, with its frames as the user should see them.
    fn present(&mut self, stop: &Stop) {
        self.attendance.tell(|attendant| attendant.stopped(stop));
        let inferiors = self.live_inferiors().into_iter();
        let hidden: Vec<_> = inferiors.flat_map(|number| self.runtime_waves(number)).collect();
        let is_shown = |id| id == stop.thread || hidden.binary_search(&id).is_err();
        for wave in self.threads.matching(|id, thread| thread.numbers.is_none() && is_shown(id)) {
            self.number_thread(wave);
        }
        let thread = stop.thread;
        let Ok(pc) = self.pc(thread) else {
            if self.threads.all.contains_key(&thread) {
                self.select_thread(thread);
            } else if self.inferior(thread.inferior).is_ok() {
                self.select(Selection { inferior: thread.inferior, thread: None, level: 0 });
                let _ = self.select_inferior(thread.inferior);
            }
            return;
        };
        self.select_thread(thread);
        if let Ok(stopped) = self.threads.get_mut(thread)
            && !stopped.has_cause
        {
            stopped.standing.seen_pc = Some(pc);
        }
        if let (Reason::Signal(received), Ok(stopped)) =
            (&stop.reason, self.threads.get_mut(thread))
            && thread.is_wave()
        {
            stopped.standing.reported_signal = Some(received.signal);
        }
        if let Ok(live) = self.live_mut(thread.inferior) {
            // A static program has no dynamic linker to say when it is ready.
            live.is_initialised |= live.process.auxv().interpreter_base().is_none();
        }
        let first_hit = if let Reason::Hit(hits) = &stop.reason { hits.first() } else { None };
        if let Some(lanes) = first_hit.and_then(|hit| hit.lanes) {
            // A lane that has hit exists.
            let _ = self.select_lane(thread, lanes.trailing_zeros());
        }
        // A stack that cannot be read is reported when it is shown.
        match (&stop.reason, first_hit.map(|hit| &hit.detail)) {
            (Reason::Stepped { .. } | Reason::CallReturned(_), _) => {}
            (Reason::FortranError, _) => self.select_fortran_culprit(thread),
            (_, Some(HitDetail::Exception(_))) => {
                drop(self.hide_entered_frames(thread, |_| false));
                drop(self.select_frame(self.programs_level(thread)));
            }
            (_, Some(HitDetail::Code(function))) => {
                drop(self.frame_of_hit(thread, function.as_ref()))
            }
            _ => drop(self.hide_entered_frames(thread, |_| false)),
        }
    }
}
