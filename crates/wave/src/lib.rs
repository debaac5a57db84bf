//! The state of one 64-lane wave, and the interpreter that runs it.
//!
//! A scheduler makes a [`Code`] for each executable segment and a [`Wave`] for each wave, sets the
//! registers that the kernel's ABI promises, and calls [`run`] until it returns [`Yield::End`].
//!
//! Instructions are translated once, a block at a time, into operations that hold a handler and
//! resolved operands. Modifiers, SDWA and DPP become operations of their own around the plain one,
//! so an instruction's meaning is one small function of its sources.

mod access;
mod block;
mod code;
mod kernel;
mod lanes;
mod machine;
mod memory;
mod observe;
mod registers;
mod run;
mod screen;
mod semantics;
mod speculation;
mod state;
mod translate;
mod traps;
mod waiting;
mod wide;
mod wide_access;

pub use code::Code;
pub use lanes::{Simd, each as each_lane};
pub use memory::{Apertures, Environment, Mapping, Memory, Place, Region};
pub use observe::{Observer, Pace, RegisterSet, Seen, Touch, Translations, Values};
pub use run::{Yield, run, step, step_displaced};
pub use screen::Position;
pub use state::{LANES, Wave};
pub use traps::{ADDRESS_WATCH, Raised};
pub use waiting::GlobalSync;
