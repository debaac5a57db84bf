//! Runs really compiled programs on the simulator, and drives its `Device` without ptrace.

mod c_interface;
mod clang;
mod debugging;
mod differential;
mod faults;
mod harness;
mod hip;
mod launching;
#[cfg(feature = "oracles")]
mod newer_toolchains;
mod protocol;
mod results;
