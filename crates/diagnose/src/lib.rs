//! Turns crashes and GPU faults into findings, and runs a program to its end to get them.

mod checks;
mod explain;
mod mappings;
mod run;
mod snapshot;

pub use checks::{Suppressions, enable_checks, enabled_checks, explain_violation};
pub use explain::explain;
pub use run::{Options, Outcome, run};
pub use snapshot::merged_stacks;
