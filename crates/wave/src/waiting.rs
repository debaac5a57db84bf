//! What holds a wave up until someone else acts: the global wave sync unit (GWS), or a halt.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isa::opcodes::Ds;

use crate::LANES;
use crate::block::{Action, Flow, Op};
use crate::machine::Machine;
use crate::registers::{Registers, Slot};

const RESOURCES: usize = 64;

/// The barriers and semaphores that the waves of a cooperative queue share, whatever their workgroup.
#[derive(Debug)]
pub struct GlobalSync(Mutex<[Resource; RESOURCES]>);

impl Default for GlobalSync {
    fn default() -> Self {
        Self(Mutex::new([Resource::default(); RESOURCES]))
    }
}

impl GlobalSync {
    fn resources(&self) -> MutexGuard<'_, [Resource; RESOURCES]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A counter, and a line of waves that are let go in the order that they came.
#[derive(Clone, Copy, Debug, Default)]
struct Resource {
    counter: u32,
    queued: u64,
    released: u64,
}

impl Resource {
    /// Lets `count` waves go, now or when they come.
    fn release(&mut self, count: u32) {
        let waiting = (self.queued - self.released).min(count.into());
        self.released += waiting;
        self.counter = self.counter.saturating_add(count - waiting as u32);
    }

    /// Does what `opcode` asks. If the wave must wait, this gives its place in the line.
    fn serve(&mut self, opcode: Ds, datum: u32) -> Option<u64> {
        let is_zero = self.counter == 0;
        match opcode {
            Ds::ds_gws_init => self.counter = datum,
            Ds::ds_gws_sema_v => self.release(1),
            Ds::ds_gws_sema_br => self.release(datum),
            Ds::ds_gws_sema_release_all => self.released = self.queued,
            Ds::ds_gws_sema_p if !is_zero => self.counter -= 1,
            // A barrier counts the waves before the last, which sets the count for the next round.
            Ds::ds_gws_barrier if is_zero => (self.released, self.counter) = (self.queued, datum),
            _ => {
                self.counter = self.counter.saturating_sub(1);
                self.queued += 1;
                return Some(self.queued);
            }
        }
        None
    }
}

/// One wave's part in that.
#[derive(Clone, Debug, Default)]
pub(crate) struct Waiting {
    pub(crate) unit: Option<Arc<GlobalSync>>,
    /// A resource, and the wave's place in its line.
    pub(crate) place: Option<(usize, u64)>,
    pub(crate) halted: bool,
}

impl Waiting {
    /// Whether the wave cannot go on yet.
    #[inline]
    pub(crate) fn holds(&mut self) -> bool {
        if let (Some((resource, place)), Some(unit)) = (self.place, &self.unit)
            && unit.resources()[resource].released >= place
        {
            self.place = None;
        }
        self.halted || self.place.is_some()
    }
}

/// The action of a `ds_gws_*` instruction, whose immediate is its offset.
pub(crate) fn action(opcode: Ds) -> Option<Action> {
    macro_rules! one_of {
        ($($name:ident)*) => {
            match opcode {
                $(Ds::$name => Some(Action::indirect(|machine, op, registers| {
                    request(Ds::$name, machine, op, registers)
                })),)*
                _ => None,
            }
        };
    }
    one_of!(
        ds_gws_init ds_gws_barrier ds_gws_sema_v ds_gws_sema_br ds_gws_sema_p ds_gws_sema_release_all
    )
}

fn request(opcode: Ds, machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    let Some(unit) = &machine.waiting.unit else { return machine.unsupported(op) };
    machine.observer.iter_mut().for_each(|observer| observer.meet());
    let base = registers.get(Slot::M0, 0) >> 16;
    let resource = (base as usize + op.immediate as usize) % RESOURCES;
    let lane = registers.exec().trailing_zeros() as usize % LANES;
    let datum = registers.in_lane(op.sources[0], lane) as u32;
    let Some(place) = unit.resources()[resource].serve(opcode, datum) else { return Flow::Next };
    machine.waiting.place = Some((resource, place));
    machine.leave(op, op.next_pc(), Flow::Sleep)
}
