//! `barrier-divergence`: the waves of a workgroup wait at different barriers.
//!
//! Hardware has one barrier for a workgroup and counts any `s_barrier` towards it. Runtimes rely
//! on that, and the debugger excuses them.

use gpu::Check;

use crate::findings::{Moment, Reporter};

/// The first wave that waits at each place.
#[derive(Default)]
pub struct Barrier(Vec<Moment>);

impl Barrier {
    pub fn arrive(&mut self, pc: u64, reporter: &mut Reporter) {
        let here = reporter.at(pc);
        if self.0.iter().all(|other| other.place != here.place) {
            for &other in &self.0 {
                reporter.report(Check::BarrierDivergence, here, Some(other));
            }
            self.0.push(here);
        }
    }

    pub fn open(&mut self) {
        self.0.clear();
    }
}
