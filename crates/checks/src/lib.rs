//! Finds faults in kernels by watching the waves that run them.
//!
//! The simulator tells one [`Checker`] of allocations, copies, dispatches and barriers, and has it
//! run the waves. `checker` and `onlooker` pass each event on to the checks, which have a module
//! each and tell `findings` what they see. Nothing here knows of source lines or runtimes: the
//! debugger judges each new violation.
#![forbid(unsafe_code)]

mod barriers;
mod calls;
mod checker;
mod findings;
mod group;
mod labels;
mod onlooker;
mod shared_bounds;
mod undefined;

pub use checker::Checker;
pub use group::{Group, Kernel};
