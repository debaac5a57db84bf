//! Runs a program for a limited time, and notices whether its threads get past given places.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use host::Signal;

use super::Cause;
use crate::sites::Site;
use crate::{Engine, Motion, Reason, Result, Stop, ThreadId};

#[derive(Default)]
pub(crate) struct Vigil {
    allowance: Option<Duration>,
    /// When the threads were let go. On a busy machine that can be long after it was asked for.
    started: Option<Instant>,
    /// With their inferiors.
    tripwires: Vec<(u32, Site)>,
    /// Threads whose system call a stop has cut short, so that their next return means nothing.
    excused: HashSet<ThreadId>,
    tripped_at: Option<Instant>,
    /// How long a run goes on after a thread has tripped.
    grace: Duration,
}

impl Vigil {
    /// The shorter of `timeout` and the time that the run has left. The first call starts the clock.
    pub(super) fn limit(&mut self, timeout: Option<Duration>) -> Option<Duration> {
        let left = self.allowance.map(|allowance| {
            let left =
                allowance.saturating_sub(self.started.get_or_insert_with(Instant::now).elapsed());
            self.tripped_at.map_or(left, |at| left.min(self.grace.saturating_sub(at.elapsed())))
        });
        timeout.into_iter().chain(left).min()
    }

    pub(super) fn is_over(&mut self) -> bool {
        self.limit(None) == Some(Duration::ZERO)
    }

    /// A host thread is at the site at `pc`. One trip tells all, so the rest are taken away.
    pub(super) fn note_arrival(&mut self, id: ThreadId, pc: u64) {
        let is_here =
            |(inferior, site): &(u32, Site)| (*inferior, site.address()) == (id.inferior, pc);
        if self.tripwires.iter().any(is_here) && !self.excused.remove(&id) {
            self.tripwires.clear();
            self.tripped_at = Some(Instant::now());
        }
    }
}

impl Engine {
    /// Continues for `time`, or until `grace` after a tripwire is touched, and says how long that
    /// was. If nothing else has happened there is no stop to report, but everything is stopped.
    pub fn continue_for(
        &mut self,
        time: Duration,
        grace: Duration,
    ) -> Result<(Option<Stop>, Duration)> {
        (self.vigil.allowance, self.vigil.grace) = (Some(time), grace);
        let stop = self.go(Motion::Continue);
        self.vigil.allowance = None;
        let elapsed = self.vigil.started.take().map(|at| at.elapsed()).unwrap_or_default();
        Ok((Some(stop?).filter(|stop| !matches!(stop.reason, Reason::NothingRuns)), elapsed))
    }

    /// The end of a process that came while everything was being stopped for another reason.
    pub fn take_unreported_exit(&mut self) -> Option<Stop> {
        let at = self.causes.iter().position(|(_, cause)| matches!(cause, Cause::Exited(..)))?;
        let (thread, Cause::Exited(pid, exit)) = self.remove_cause(at)? else { return None };
        Some(Stop { thread, reason: Reason::Exited(pid, exit) })
    }

    /// Notes from now on whether any thread of this host thread's process reaches `address`.
    pub fn plant_tripwire(&mut self, thread: ThreadId, address: u64) -> Result<()> {
        let site = self.sites_of(thread)?.plant(address)?;
        self.vigil.tripwires.push((thread.inferior, site));
        if self.general_registers(thread)?.is_cut_short() {
            self.vigil.excused.insert(thread);
        }
        Ok(())
    }

    /// Takes the tripwires away, and returns whether any was touched, or anything else has happened
    /// that is still to be dealt with.
    pub fn collect_tripwires(&mut self) -> bool {
        std::mem::take(&mut self.vigil).tripped_at.is_some() || !self.causes.is_empty()
    }

    /// Whether a thread of the inferior has received `signal`, and that is still to be dealt with.
    pub fn has_signal_waiting(&self, inferior: u32, signal: Signal) -> bool {
        self.causes.iter().any(|(id, cause)| {
            id.inferior == inferior && matches!(cause, Cause::Signal(it) if it.signal == signal)
        })
    }
}
