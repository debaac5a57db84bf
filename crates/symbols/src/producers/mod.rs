//! What each compiler's output means where it departs from the DWARF standard.

mod flow;
pub(crate) mod gcc;
pub(crate) mod gcc_registers;
pub(crate) mod gfortran;
pub(crate) mod llvm;
pub(crate) mod llvm_frames;
pub(crate) mod llvm_loops;

use crate::dwarf::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Producer {
    Gcc,
    /// clang and flang, or anything else that is taken at its word.
    Other,
}

impl Producer {
    pub fn of(unit: Unit) -> Self {
        let is_gcc = unit.producer().is_some_and(|name| name.starts_with("GNU "));
        if is_gcc { Self::Gcc } else { Self::Other }
    }
}
