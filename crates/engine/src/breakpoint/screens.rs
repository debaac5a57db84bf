//! Has a simulated GPU test conditions by itself, so that a false one does not stop the wave.
//!
//! A screen is made at a false hit, and only for a site that nothing else wants. All are removed
//! when the run stops, when an editor is heard, and when one of the GPU's sites gains a user.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use eval::Expression;
use gpu::{Screen, Term};

use crate::{Engine, StackFrame, ThreadId, ThreadKind};

/// How many screens are made for a site before they have to pay for more.
const TRIALS: u64 = 256;
/// How many passes pay for one more.
const PASSES_PER_SCREEN: u64 = 2;

/// How screens have fared.
#[derive(Default)]
pub(crate) struct Screens {
    /// In this run, by inferior and address.
    sites: BTreeMap<(u32, u64), Tally>,
    earlier_passes: u64,
}

#[derive(Default)]
struct Tally {
    /// Those that could not be made count too.
    made: u64,
    passes: Arc<AtomicU64>,
}

impl Screens {
    /// How often a wave has got past a breakpoint without stopping.
    pub fn passes(&self) -> u64 {
        self.earlier_passes + self.sites.values().map(|it| it.passes.load(Relaxed)).sum::<u64>()
    }
}

impl Engine {
    /// Whether a screen finds the condition false for a wave that has stopped in spite of it.
    pub(super) fn is_screened(&self, thread: ThreadId) -> bool {
        let ThreadKind::Wave(wave) = thread.kind else { return false };
        self.gpu(thread.inferior)
            .is_ok_and(|gpu| gpu.device().simulated().is_some_and(|it| it.is_screened(wave)))
    }

    /// Tries to spare other waves the stop in which `thread` has just found `test` false.
    pub(super) fn screen(
        &mut self,
        number: u32,
        thread: ThreadId,
        test: &Expression,
        frame: &StackFrame,
    ) -> Option<()> {
        let pc = thread.is_wave().then(|| frame.frame.pc())?;
        let gpu = self.gpu(thread.inferior).ok().filter(|_| self.settings.displaced_stepping)?;
        gpu.device().simulated()?;
        let table = gpu.sites().ok()?;
        let locations = &self.breakpoint(number).ok()?.locations;
        let mut sites = locations.iter().filter_map(|location| location.site.as_ref());
        sites.find(|site| site.is_at(table, pc) && !site.is_shared())?;
        let mut original = gpu.architecture().ok()?.breakpoint_instruction().to_vec();
        table.hide(pc, &mut original);

        let tally = self.breakpoints.screens.sites.entry((thread.inferior, pc)).or_default();
        if tally.made >= TRIALS + tally.passes.load(Relaxed) / PASSES_PER_SCREEN {
            return None;
        }
        tally.made += 1;
        let passes = tally.passes.clone();
        let has_lanes = self.lanes_as_threads(thread).is_some();
        let formula = test.compile(&self.context_of(frame))?;
        // One of GCC's waves is tested in the lane that the user has chosen for it, if any.
        let has_choice = || self.threads.all.values().any(|it| it.lane.is_some());
        if !has_lanes && formula.terms.contains(&Term::Lane) && has_choice() {
            return None;
        }
        let screen = Screen { pc, original, has_lanes, formula, passes };
        self.gpu(thread.inferior).ok()?.device().simulated()?.add_screen(screen);
        Some(())
    }

    pub(crate) fn remove_screens(&mut self) {
        if self.breakpoints.screens.sites.is_empty() {
            return;
        }
        let tables = self.inferiors.values().flat_map(|inferior| inferior.sites(true));
        tables.for_each(|table| table.remove_screens());
        let earlier_passes = self.breakpoints.screens.passes();
        self.breakpoints.screens = Screens { earlier_passes, ..Screens::default() };
    }
}
