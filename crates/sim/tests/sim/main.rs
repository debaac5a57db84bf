//! Runs really compiled programs on the simulator, and drives its `Device` without ptrace.

mod clang;
mod debugging;
mod differential;
mod faults;
mod harness;
mod hip;
mod launching;
mod protocol;
mod results;
