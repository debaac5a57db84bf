//! Compiles test programs and runs the oracles. A missing tool fails the test.
#![forbid(unsafe_code)]

mod program;
mod retarget;
mod run;

pub use program::{Build, Program, device_libraries};
pub use retarget::retarget;
pub use run::{Output, gdb, run, run_with_input};
