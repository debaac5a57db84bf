//! Runs a wave while an [`Observer`] looks on.
//!
//! Observed code is translated apart from the rest, with probes in front of the instructions that
//! access memory, call or return. So a wave that nobody observes pays nothing.

pub(crate) mod probe;
mod register_set;
mod run;
mod touch;

use isa::Instruction;

pub use register_set::{RegisterSet, Values};
pub use run::{Pace, Seen, Translations};
pub use touch::Touch;

/// Hears of instructions before they run.
pub trait Observer {
    /// An instruction is about to access memory. One may do so in several parts.
    fn touch(&mut self, touch: &Touch);
    /// A call is about to be made, which comes back to `return_address`.
    fn call(&mut self, return_address: u64);
    /// A jump through a register, as a return is, is about to be made to `target`.
    fn jump(&mut self, target: u64);
    /// The wave comes to a barrier or a semaphore of the whole grid, or is let go from one.
    fn meet(&mut self);
    /// Asked after an instruction's accesses: whether it has to be followed, or stopped at.
    fn needs_attention(&self) -> bool;
    /// The registers whose every use has to be followed. It is slow to have any.
    fn followed(&self) -> Option<&RegisterSet>;
    /// An instruction that needs attention, or may use such a register, is about to run. Tells
    /// whether the wave is to yield first; it is not shown the instruction again.
    fn follow(&mut self, pc: u64, instruction: &Instruction, values: Values) -> bool;
}
