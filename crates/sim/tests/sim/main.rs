//! Runs really compiled programs on the simulator, and drives its `Device` without ptrace.

mod debugging;
mod faults;
mod harness;
mod launching;
mod protocol;
mod results;
