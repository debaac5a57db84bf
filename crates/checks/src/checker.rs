//! Passes what happens on a device on to the checks.

use std::ops::Range;
use std::sync::Arc;

use gpu::{Check, Checks, DispatchId, Label, Violation};
use rustc_hash::FxHashMap;
use wave::{Code, Environment, Pace, Translations, Wave, Yield};

use crate::calls::CallTree;
use crate::findings::{Findings, Reporter};
use crate::group::{Group, Kernel, Member};
use crate::mapped::{Mapped, Memories};
use crate::onlooker::Onlooker;
use crate::races::{DispatchRaces, Races};
use crate::undefined::{Mark, Reads, Shadow, Undefined};

/// The checks of one process's GPUs. It runs one wave at a time.
#[derive(Default)]
pub struct Checker {
    checks: Checks,
    /// The addresses that only the GPU can reach, so that no write to them goes unseen.
    device: Range<u64>,
    translations: Translations,
    mapped: Mapped,
    calls: CallTree,
    findings: Findings,
    /// Those that have been watched from their start.
    dispatches: FxHashMap<DispatchId, DispatchRaces>,
    undefined: Shadow,
    undefined_reads: Reads,
    /// The user hears once of each limit that has been reached.
    limits_reached: Vec<&'static str>,
}

impl Checker {
    /// A checker with no check on, for GPUs whose own memory lies in `device`.
    pub fn new(device: Range<u64>, memories: Arc<dyn Memories>) -> Self {
        Self { device, mapped: Mapped::new(memories), ..Self::default() }
    }

    /// Changes the checks. They start afresh, since they may have missed something meanwhile.
    pub fn choose(&mut self, checks: Checks) {
        if checks != self.checks {
            let (device, mapped) = (self.device.clone(), self.mapped.emptied());
            *self = Self { checks, device, mapped, ..Self::default() };
        }
    }

    /// See [`gpu::Checked::label`].
    pub fn label(&mut self, label: Label) {
        self.mapped.label(label);
    }

    /// See [`gpu::Checked::unlabel`].
    pub fn unlabel(&mut self, id: u64, address: u64) {
        self.mapped.unlabel(id, address);
    }

    /// See [`gpu::Checked::lost_results`].
    pub fn lost_results(&mut self, is_ending: bool) -> Vec<Violation> {
        let mut lost = self.mapped.lost_results(is_ending, &mut self.findings, &mut self.calls);
        lost.retain(|_| self.checks.has(Check::LostResult));
        lost
    }

    /// The runtime is about to copy over these bytes, or to free them.
    pub fn discarding(&mut self, range: Range<u64>) {
        self.mapped.discarding(range);
    }

    /// The program has allocated these bytes, on a device or in memory that the host shares.
    pub fn allocated(&mut self, range: Range<u64>) {
        self.mapped.allocated(range.clone());
        if self.device.contains(&range.start) {
            self.undefined.set(range, Mark::UNWRITTEN);
        }
    }

    /// The program has freed the allocation that had these pages.
    pub fn freed(&mut self, range: Range<u64>) {
        self.mapped.freed(range.clone());
        self.undefined.set(range, Mark::DEFINED);
    }

    /// The runtime has copied bytes without a kernel. Either end may be the host's memory.
    pub fn copied(&mut self, to: u64, from: Range<u64>) {
        self.mapped.transferred(to..to.saturating_add(from.end - from.start));
        self.mapped.transferred(from.clone());
        if self.device.contains(&to) {
            self.undefined.copy(to, from);
        }
    }

    /// The debugger has written these bytes.
    pub fn poked(&mut self, range: Range<u64>) {
        self.mapped.poked(range.clone());
        self.undefined.set(range, Mark::DEFINED);
    }

    /// Instructions have been changed or unloaded.
    pub fn code_changed(&mut self) {
        self.translations = Translations::default();
    }

    /// A dispatch is about to start, and its labels are up to date.
    pub fn begin_dispatch(&mut self, kernel: &Kernel) {
        self.mapped.begin_dispatch(kernel);
        self.dispatches.insert(kernel.dispatch, DispatchRaces::default());
    }

    /// A workgroup has finished. Returns a warning for each limit that it was the first to pass.
    pub fn end_group(&mut self, group: &Group) -> Vec<String> {
        let mut is_news = |limit| {
            let is_news = !self.limits_reached.contains(&limit);
            self.limits_reached.extend(is_news.then_some(limit));
            is_news
        };
        let has_races = group.kernel.is_own && self.checks.has(Check::DataRace);
        let dispatch = self.dispatches.get(&group.kernel.dispatch).filter(|_| has_races);
        let excess = dispatch.and_then(|it| it.excess(group.races.as_ref()));
        let mut warnings = Vec::from_iter(excess.filter(|what| is_news(what)).map(|what| {
            format!(
                "A kernel has too many {what} for the race check, and was checked only in part. \
                 Check a smaller input."
            )
        }));
        if self.findings.is_full() && is_news("findings") {
            warnings.push(
                "There are too many different findings to report more. Fix these first.".into(),
            );
        }
        warnings
    }

    /// A dispatch has finished, or its queue was destroyed.
    pub fn end_dispatch(&mut self, dispatch: DispatchId) {
        self.dispatches.remove(&dispatch);
    }

    /// Runs the wave with this number in `group`, unless its dispatch is not being checked. See
    /// [`Group::violations`] afterwards.
    pub fn run(
        &mut self,
        (group, number): (&mut Group, usize),
        wave: &mut Wave,
        code: &Code,
        environment: &mut Environment,
        pace: Pace,
    ) -> Option<Yield> {
        let who = group.who(number);
        let Member { seen, stack, doubts, violations } = &mut group.waves[number];
        violations.clear();
        let (kernel, dispatch) = (&group.kernel, self.dispatches.get_mut(&group.kernel.dispatch)?);
        if wave.executed() == 0 {
            self.undefined.set(wave.scratch.clone(), Mark::DEFINED);
            dispatch.reuse_stack(if kernel.lanes_are_threads {
                0..0
            } else {
                wave.scratch.clone()
            });
        }
        let checks = if group.kernel.is_own { self.checks } else { Checks::default() };
        let reporter = Reporter {
            findings: &mut self.findings,
            calls: &mut self.calls,
            who,
            chain: stack.chain,
            new: violations,
        };
        let races = group.races.as_mut().filter(|_| checks.has(Check::DataRace));
        let undefined = self.checks.has(Check::UninitializedRead).then(|| Undefined {
            global: &mut self.undefined,
            local: &mut group.undefined,
            doubts,
            reads: &mut self.undefined_reads,
            device: self.device.clone(),
            stack: wave.scratch.clone(),
            only_copies: !kernel.is_own,
            loaded: Vec::new(),
        });
        let mut onlooker = Onlooker {
            checks,
            kernel,
            lds_size: environment.lds.len() as u64,
            stack,
            private: if kernel.lanes_are_threads { wave.scratch.clone() } else { 0..0 },
            races: races.map(|group| Races { kernel, dispatch, group, wave: number }),
            undefined,
            reporter,
            mapped: &mut self.mapped,
        };
        let outcome = self.translations.run((wave, seen), code, environment, &mut onlooker, pace);
        if outcome == Yield::Barrier && checks.has(Check::BarrierDivergence) {
            group.barrier.arrive(wave.pc.wrapping_sub(BARRIER_SIZE), &mut onlooker.reporter);
        }
        Some(outcome)
    }
}

/// The size of `s_barrier`, which a wave that waits is past.
const BARRIER_SIZE: u64 = 4;
