//! What the checks have found: the first violation of its kind in full, and repeats as a count.

use gpu::{Check, Count, Occurrence, Touched, Violation};
use rustc_hash::FxHashMap;
use wave::Touch;

use crate::calls::{CallTree, Chain, Place};

/// How many different violations of each check are reported. Later ones are dropped.
const MAX_VIOLATIONS: usize = 1 << 16;

/// Names a wave of a dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Who {
    pub workgroup: [u32; 3],
    pub wave: u32,
}

/// An [`Occurrence`] in a form that is cheap to keep.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub place: Place,
    pub who: Who,
    pub lane: Option<u32>,
    pub touched: Option<Touched>,
}

/// The counts of each check, by the places of a violation.
#[derive(Default)]
pub struct Findings(FxHashMap<Check, FxHashMap<(Place, Option<Place>), Count>>);

impl Findings {
    pub fn is_full(&self) -> bool {
        self.0.values().any(|counts| counts.len() >= MAX_VIOLATIONS)
    }
}

/// Takes the reports about one running wave.
pub struct Reporter<'a> {
    pub findings: &'a mut Findings,
    pub calls: &'a mut CallTree,
    pub who: Who,
    pub chain: Chain,
    /// What the wave has to stop for.
    pub new: &'a mut Vec<Violation>,
}

impl Reporter<'_> {
    /// The wave at the instruction at `pc`.
    pub fn at(&self, pc: u64) -> Moment {
        Moment { place: Place { pc, chain: self.chain }, who: self.who, ..Moment::default() }
    }

    /// One of its lanes at an access.
    pub fn at_access(&self, touch: &Touch, lane: usize) -> Moment {
        Moment { lane: Some(lane as u32), touched: Some(touch.touched(lane)), ..self.at(touch.pc) }
    }

    /// Counts a violation. If it is new, this returns it, for any details to be added.
    #[cold]
    pub fn report(
        &mut self,
        check: Check,
        here: Moment,
        earlier: Option<Moment>,
    ) -> Option<&mut Violation> {
        let counts = self.findings.0.entry(check).or_default();
        let key = (here.place, earlier.map(|moment| moment.place));
        if let Some(count) = counts.get(&key) {
            count.increment();
            return None;
        }
        let count = (counts.len() < MAX_VIOLATIONS).then(|| counts.entry(key).or_default())?;
        count.increment();
        let occurrence = |Moment { place, who, lane, touched }| Occurrence {
            pc: place.pc,
            callers: self.calls.callers(place.chain),
            workgroup: who.workgroup,
            wave: who.wave,
            lane,
            touched,
        };
        Some(self.new.push_mut(Violation {
            check,
            here: occurrence(here),
            earlier: earlier.map(occurrence),
            label: None,
            count: count.clone(),
        }))
    }
}
