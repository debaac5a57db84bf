//! Runs a program to its end, with nobody at a prompt.

use std::time::{Duration, Instant};

use engine::{Engine, Exit, Reason, Result, Signal, Stop};
use report::{Finding, Kinds, ThreadStack};

use crate::checks::Tally;
use crate::explain::explain_death;
use crate::hang::{Turn, Watch};
use crate::{diagnose, explain, thread_stacks};

/// The exit status for a GPU fault or any other error finding.
const FOUND_ERRORS: i32 = 66;
/// The inferior that was launched. The others are its descendants.
const ROOT: u32 = 1;
/// The signals with which a launcher ends a job.
const DISMISSALS: [Signal; 3] = [Signal::TERM, Signal::INT, Signal::HUP];
/// A signal that reaches the program this soon after it has reached us was sent to the whole group.
const SAME_SIGNAL: Duration = Duration::from_secs(1);

/// What to look for in a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The checks to switch on. Crashes and GPU faults are reported without any.
    pub checks: Kinds,
    /// What they are not to report.
    pub suppressions: crate::Suppressions,
    /// How long the program may make no progress, if that is limited.
    pub hang_after: Option<Duration>,
    /// Whether the program is a rank of a job, which its launcher may end at any moment.
    pub is_rank: bool,
}

/// How a run went, or has gone so far.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The status that the program exited with, if it got to.
    pub own_status: Option<i32>,
    /// The signal that it, or a process that it started, has died of.
    pub fatal_signal: Option<Signal>,
    /// The signal with which a launcher has ended it, which is no fault of its own.
    pub dismissal: Option<Signal>,
    /// If it hangs: how much later another rank that hangs with it may notice. It is left stopped.
    pub hung: Option<Duration>,
    /// What went wrong.
    pub findings: Vec<Finding>,
    /// Where its threads were at the hang, or as a rank when it was last looked at.
    pub stacks: Vec<ThreadStack>,
}

impl Outcome {
    /// The status to exit with.
    pub fn exit_status(&self) -> i32 {
        match self.fatal_signal {
            Some(signal) => signal.exit_status(),
            None if self.findings.iter().any(Finding::is_error) => FOUND_ERRORS,
            None => self.own_status.unwrap_or(0),
        }
    }
}

/// What a front end hears during a run, while everything is stopped.
pub enum News<'a> {
    /// SIGUSR1 asks for the stacks.
    StacksWanted,
    /// This is what a rank has to leave behind if it is killed now.
    SoFar(&'a Outcome),
}

struct Run<'a, Listener> {
    engine: &'a mut Engine,
    options: &'a Options,
    listener: Listener,
    tally: Tally,
    /// Without the findings of the tally.
    outcome: Outcome,
    stacks_asked_at: Option<Instant>,
}

/// Runs the program of an unattended engine.
pub fn run(
    engine: &mut Engine,
    options: &Options,
    listener: impl FnMut(&mut Engine, News),
) -> Result<Outcome> {
    // Where the GPU can stop right at a fault, the stack is the access's.
    engine.request_precise_memory(true)?;
    crate::enable_checks(engine, &options.checks, options.suppressions.clone());
    let (tally, outcome) = Default::default();
    let mut run = Run { engine, options, listener, tally, outcome, stacks_asked_at: None };
    run.tell();
    run.engine.launch()?;
    let mut watch = Watch::new(options.hang_after);
    loop {
        match watch.run(run.engine)? {
            Turn::Stopped(stop) => match run.take(stop)? {
                Next::GoOn => {}
                Next::End => break run.engine.release_all(),
            },
            Turn::Looked => run.leave_stacks(),
            Turn::Hung => break run.note_hang(),
        }
        run.engine.select_inferior(ROOT)?;
    }
    Ok(run.so_far())
}

enum Next {
    GoOn,
    End,
}

impl<Listener: FnMut(&mut Engine, News)> Run<'_, Listener> {
    fn take(&mut self, Stop { thread, reason }: Stop) -> Result<Next> {
        let is_dismissal = |signal| self.options.is_rank && DISMISSALS.contains(&signal);
        match reason {
            Reason::Exited(_, Exit::Code(code)) => {
                self.outcome.own_status = Some(code);
                self.outcome.dismissal.take_if(|_| code == 0);
                if self.outcome.dismissal.is_none() && self.outcome.findings.is_empty() {
                    self.outcome.stacks.clear();
                }
                return Ok(Next::End);
            }
            Reason::Exited(pid, Exit::Signal(signal)) => {
                // SIGKILL gives no chance to look.
                let is_news = self.outcome.fatal_signal.replace(signal) != Some(signal);
                if is_news && self.outcome.dismissal.is_none() {
                    self.outcome.findings.push(explain_death(pid, signal));
                }
                return Ok(Next::End);
            }
            Reason::Violations(violations) => {
                self.tally.add(self.engine, thread, violations);
                self.tell();
            }
            Reason::Signal(received) if thread.is_wave() => {
                let finding = explain(self.engine, thread, &received);
                self.add(finding);
                self.leave_stacks();
                self.engine.kill(thread.inferior)?;
                if thread.inferior == ROOT {
                    return Ok(Next::End);
                }
            }
            // A launcher passes SIGUSR1 on to the rank's whole group, but it is meant for us.
            Reason::Signal(received)
                if received.signal == Signal::USR1
                    && self.stacks_asked_at.is_some_and(|at| at.elapsed() < SAME_SIGNAL) =>
            {
                self.engine.set_signal(None)?
            }
            Reason::Signal(received)
                if thread.inferior == ROOT && is_dismissal(received.signal) =>
            {
                self.note_dismissal(received.signal)
            }
            // Scripts end their helpers with signals as a matter of course, but not with these.
            Reason::Signal(received) if thread.inferior == ROOT || is_crash(received.signal) => {
                let finding = explain(self.engine, thread, &received);
                self.add(finding);
                self.outcome.fatal_signal = Some(received.signal);
                self.leave_stacks();
            }
            Reason::Interrupted(own) if own.signal == Signal::USR1 => {
                (self.listener)(self.engine, News::StacksWanted);
                self.leave_stacks();
                self.stacks_asked_at = Some(Instant::now());
            }
            Reason::Interrupted(own) => {
                if is_dismissal(own.signal) {
                    self.note_dismissal(own.signal);
                }
                // What comes from the terminal, or goes to the group, has reached the program too.
                if !own.from_terminal && !self.engine.has_signal_waiting(ROOT, own.signal) {
                    // It fails only if the program has ended, which is the next stop.
                    let _ = self.engine.send_signal(ROOT, own.signal);
                }
            }
            _ => {}
        }
        Ok(Next::GoOn)
    }

    /// There is one finding for each kind and line.
    fn add(&mut self, new: Finding) {
        let is_same =
            |old: &&mut Finding| (old.kind, &old.file, old.line) == (new.kind, &new.file, new.line);
        match self.outcome.findings.iter_mut().find(is_same) {
            Some(old) => old.count += 1,
            None => self.outcome.findings.push(new),
        }
    }

    fn so_far(&self) -> Outcome {
        let mut outcome = self.outcome.clone();
        outcome.findings.splice(..0, self.tally.findings());
        outcome
    }

    fn tell(&mut self) {
        if self.options.is_rank {
            let outcome = self.so_far();
            (self.listener)(self.engine, News::SoFar(&outcome));
        }
    }

    fn leave_stacks(&mut self) {
        if self.options.is_rank {
            self.outcome.stacks = thread_stacks(self.engine, false);
            self.tell();
        }
    }

    /// SIGKILL may follow at once, so what is known is told before the stacks are taken.
    fn note_dismissal(&mut self, signal: Signal) {
        if self.outcome.fatal_signal.is_none() && self.outcome.dismissal.replace(signal).is_none() {
            self.tell();
            self.leave_stacks();
        }
    }

    /// Each process that is stuck for good gets a finding. If none is, the likeliest suspect does.
    fn note_hang(&mut self) {
        let term = self.options.hang_after;
        let live: Vec<_> =
            self.engine.inferiors().filter(|it| it.is_live()).map(|it| it.number).collect();
        let all = live.into_iter().filter_map(|number| {
            self.engine.select_inferior(number).ok()?;
            diagnose(self.engine, number, term)
        });
        let (mut shown, others): (Vec<_>, Vec<_>) = all.partition(|it| it.is_certain());
        if shown.is_empty() {
            shown.extend(others.into_iter().min_by_key(|it| it.obscurity));
        }
        shown.into_iter().for_each(|diagnosis| self.add(diagnosis.finding));
        self.outcome.stacks = thread_stacks(self.engine, false);
        self.outcome.hung = term.map(Watch::pause);
    }
}

/// Whether a program gets this signal for a fault of its own.
pub fn is_crash(signal: Signal) -> bool {
    signal.is_synchronous() || signal == Signal::ABRT
}
