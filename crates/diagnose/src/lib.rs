//! Turns crashes, GPU faults and hangs into findings, and runs a program to its end to get them.

mod checks;
mod code;
mod explain;
mod hang;
mod mappings;
mod overflow;
mod run;
mod snapshot;

pub use checks::{Suppressions, enable_checks, enabled_checks, explain_violation};
pub use explain::explain;
pub use hang::{Diagnosis, diagnose, thread_stacks};
pub use run::{News, Options, Outcome, is_crash, run};
pub use snapshot::merged_stacks;
