//! Turns on the checks of a device that has them, and stops for what they find.

use std::rc::Rc;

use gpu::{Checks, Violation};

use crate::{Engine, Reason, Result, ThreadId, ThreadKind};

/// Tells whether what a wave has stopped for is worth the user's attention. Other threads may be
/// running meanwhile.
pub type ViolationFilter = Rc<dyn Fn(&mut Engine, ThreadId, &Violation) -> bool>;

/// What is asked of every inferior's GPUs.
#[derive(Default)]
pub(crate) struct Checking {
    checks: Checks,
    filter: Option<ViolationFilter>,
}

impl Engine {
    /// The checks that are asked for.
    pub fn checks(&self) -> Checks {
        self.checking.checks
    }

    /// Chooses the checks for all programs, from their next allocations and kernels on. A wave
    /// stops for the violations that pass `filter`.
    pub fn choose_checks(&mut self, checks: Checks, filter: ViolationFilter) {
        let is_new = checks != self.checking.checks;
        self.checking = Checking { checks, filter: Some(filter) };
        for inferior in self.live_inferiors().into_iter().filter(|_| is_new) {
            self.apply_checks(inferior);
            self.relabel_mappings(inferior);
        }
    }

    /// Passes the choice on to an inferior's GPUs, if its runtime is up.
    pub(crate) fn apply_checks(&mut self, inferior: u32) {
        let checks = self.checking.checks;
        let Some(gpu) = self.gpu(inferior).ok().filter(|gpu| gpu.sites().is_ok()) else { return };
        let is_applied = gpu.device().checked().map(|it| it.choose_checks(checks)).is_some();
        if !is_applied && !checks.is_empty() {
            self.warn("This GPU cannot make checks. Use --gpu sim.");
        }
    }

    /// Whether a wave has faulted because it ran past its stack, if that is ordinary memory.
    pub fn has_overrun_stack(&self, thread: ThreadId) -> bool {
        let (ThreadKind::Wave(wave), Ok(gpu)) = (thread.kind, self.gpu(thread.inferior)) else {
            return false;
        };
        gpu.device().checked().is_some_and(|device| device.has_overrun_stack(wave))
    }

    pub(crate) fn that_matter(
        &mut self,
        thread: ThreadId,
        mut all: Vec<Violation>,
    ) -> Vec<Violation> {
        let filter = self.checking.filter.clone();
        all.retain(|it| filter.as_ref().is_some_and(|filter| filter(self, thread, it)));
        all
    }

    pub(crate) fn judge_violations(&mut self, thread: ThreadId) -> Result<Option<Reason>> {
        let ThreadKind::Wave(wave) = thread.kind else { return Ok(None) };
        let found = self.gpu(thread.inferior)?.device().checked().map(|it| it.violations(wave));
        let violations = self.that_matter(thread, found.unwrap_or_default());
        if let Some(lane) = violations.first().and_then(|violation| violation.here.lane)
            && self.lanes_as_threads(thread).is_some()
        {
            self.select_lane(thread, lane)?;
        }
        Ok((!violations.is_empty()).then_some(Reason::Violations(violations)))
    }
}
