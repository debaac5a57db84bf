//! Turns what the simulator's checks find into findings.

mod excuses;
mod suppressions;
mod trail;
mod wording;

use std::collections::HashMap;
use std::rc::Rc;

use engine::{Engine, ThreadId};
use gpu::{Check, Count, Violation};
use report::{Finding, Frame, Kind, Kinds, Related, Stack};

use crate::mappings::{self, Reprieve};
use crate::snapshot::{describe, frames_of};
pub use suppressions::Suppressions;
use trail::Trail;

/// Each check, and the kind of its findings.
const KINDS: [(Check, Kind); 7] = [
    (Check::OutOfBounds, Kind::OutOfBounds),
    (Check::UseAfterFree, Kind::UseAfterFree),
    (Check::UninitializedRead, Kind::UninitializedRead),
    (Check::StaleDeviceCopy, Kind::StaleDeviceCopy),
    (Check::LostResult, Kind::LostResult),
    (Check::DataRace, Kind::DataRace),
    (Check::BarrierDivergence, Kind::BarrierDivergence),
];

fn kind_of(check: Check) -> Kind {
    KINDS.iter().find(|(known, _)| *known == check).map_or(Kind::Signal, |&(_, kind)| kind)
}

/// Makes waves stop for these kinds of finding, but for the runtimes' own doings and what the user
/// has suppressed.
pub fn enable_checks(engine: &mut Engine, kinds: &Kinds, suppressions: Suppressions) {
    let checks = KINDS.iter().filter(|(_, kind)| kinds.contains(*kind)).map(|&(check, _)| check);
    let matters = move |engine: &mut Engine, thread: ThreadId, violation: &Violation| {
        let (here, earlier) = Trail::both(engine, thread, violation);
        let mut steps = here.steps.iter().chain(earlier.iter().flat_map(|trail| &trail.steps));
        if steps.any(|step| suppressions.cover(kind_of(violation.check), &step.frame)) {
            return false;
        }
        let functions: Vec<_> = here.steps.iter().map(|step| step.function()).collect();
        !excuses::is_excused(violation, &here, earlier.as_ref())
            && !mappings::is_excused(engine, thread, violation, &functions)
    };
    engine.choose_checks(checks.collect(), Rc::new(matters));
}

/// The kinds of finding that waves stop for.
pub fn enabled_checks(engine: &Engine) -> Kinds {
    let enabled = KINDS.iter().filter(|(check, _)| engine.checks().has(*check));
    Kinds(enabled.map(|&(_, kind)| kind).collect())
}

/// What is wrong with an undefined value is its read. The wave stops where it turns out to matter.
fn is_to_blame(violation: &Violation, earlier: &Trail) -> bool {
    violation.check == Check::UninitializedRead && earlier.culprit().frame.line.is_some()
}

/// The finding for a violation that a wave is stopped at.
pub fn explain_violation(engine: &mut Engine, thread: ThreadId, violation: &Violation) -> Finding {
    let (here, earlier) = Trail::both(engine, thread, violation);
    let words = wording::words(violation);
    let mut place = Related {
        thread: engine.thread_info(thread).map(|info| info.target_id).unwrap_or_default(),
        stack: Stack(frames_of(engine, thread).iter().map(describe).collect()),
        ..here.place()
    };
    if !thread.is_wave() {
        place = here.place();
    }
    let blames_earlier = earlier.as_ref().is_some_and(|it| is_to_blame(violation, it));
    let mut other = earlier.map(|trail| trail.place());
    if let Some(read) = other.as_mut().filter(|_| violation.check == Check::UninitializedRead) {
        if (&read.file, read.line) == (&place.file, place.line) || !blames_earlier {
            other = None;
        } else {
            std::mem::swap(read, &mut place);
        }
    }
    if let Some(other) =
        other.as_mut().filter(|it| (&it.file, it.line) == (&place.file, place.line))
    {
        other.source = None;
    }
    let touched = wording::subject(violation);
    let Related { file, line, source, function, thread: who, lane, stack, .. } = place;
    let finding = Finding {
        file,
        line,
        source,
        function,
        lane,
        stack,
        address: touched.map(|touched| format!("{:#x}", touched.address)),
        advice: words.advice.map(String::from),
        related: Vec::from_iter(other.map(|other| Related { label: words.other, ..other })),
        ..Finding::new(kind_of(violation.check), words.message, who)
    };
    mappings::explain_violation(engine, thread, violation, touched, finding)
}

/// The findings of the checks in a run, whose repeats the simulator goes on counting.
#[derive(Default)]
pub(crate) struct Tally {
    entries: Vec<(Finding, Vec<Count>, Vec<Option<Reprieve>>)>,
    index: HashMap<Identity, usize>,
}

/// There is one finding for each kind and line. Without a line, the function has to do.
type Identity = (Check, Option<String>, Result<u32, Option<String>>);

impl Tally {
    /// Only the first violation of a finding is explained, since that unwinds the wave.
    pub fn add(&mut self, engine: &mut Engine, thread: ThreadId, violations: Vec<Violation>) {
        for violation in violations {
            let (here, earlier) = Trail::both(engine, thread, &violation);
            let blamed = earlier.filter(|it| is_to_blame(&violation, it)).unwrap_or(here);
            let Frame { file, line, function, .. } = blamed.culprit().frame.clone();
            let identity = (violation.check, file, line.ok_or(function));
            let at = *self.index.entry(identity).or_insert(self.entries.len());
            if at == self.entries.len() {
                let finding = explain_violation(engine, thread, &violation);
                self.entries.push((finding, Vec::new(), Vec::new()));
            }
            let (_, counts, reprieves) = &mut self.entries[at];
            reprieves.push(Reprieve::of(engine, thread, &violation));
            counts.push(violation.count);
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.entries.iter().map(|(finding, counts, reprieves)| Finding {
            count: counts.iter().map(Count::get).sum(),
            ..Reprieve::verdict(reprieves, finding.clone())
        })
    }
}
