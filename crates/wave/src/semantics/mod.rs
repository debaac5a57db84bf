//! What each instruction does, as operations appended to a block.

mod compare;
pub(crate) mod control;
mod crosslane;
pub(crate) mod float;
mod formatted;
pub(crate) mod fusion;
mod integer;
pub(crate) mod lds;
pub(crate) mod matrix;
mod minifloat;
pub(crate) mod modifiers;
pub(crate) mod packed;
mod rounding;
pub(crate) mod scalar;
pub(crate) mod scalar_memory;
pub(crate) mod transfer;
mod vector;
pub(crate) mod vector_memory;
