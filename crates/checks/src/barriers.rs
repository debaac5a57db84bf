//! `barrier-divergence`: the waves of a workgroup wait at different barriers.
//!
//! Hardware has one barrier for a workgroup and counts any `s_barrier` towards it. Runtimes rely
//! on that, and the debugger excuses them.

use gpu::Check;

use crate::findings::{Moment, Reporter};

/// The first wave that waits.
#[derive(Default)]
pub struct Barrier(Option<Moment>);

impl Barrier {
    pub fn arrive(&mut self, pc: u64, reporter: &mut Reporter) {
        let here = reporter.at(pc);
        let first = *self.0.get_or_insert(here);
        if first.place != here.place {
            reporter.report(Check::BarrierDivergence, here, Some(first));
        }
    }

    pub fn open(&mut self) {
        self.0 = None;
    }
}
