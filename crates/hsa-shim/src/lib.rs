//! `libhsa-runtime64.so.1` for a program that runs on the simulated GPU: a thin client.
//!
//! Each module exports one chapter of the HSA runtime's C interface. Signals and queues are shared
//! memory; everything else is a request to the simulator. `sim`'s build script links the library.
//!
//! The exported functions trust their pointers as far as the HSA specification lets them: each is
//! null, or valid for what the specification says about that argument.
#![allow(unsafe_code)]

mod abi;
mod agent;
mod background;
mod connection;
mod copy;
mod debug_list;
mod executable;
mod fork;
mod image;
mod memory;
mod missing;
mod pool;
mod queue;
mod runtime;
mod signal;
