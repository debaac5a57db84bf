//! A simulated AMD GPU, which lives in the debugger's process.
//!
//! [`Simulator`] gives a program an environment in which it loads our HSA library. That connects
//! to the `server`, which starts a `session` to answer its requests. Each such `process` has a
//! `machine` of its own: `memory`, code from the `loader`, `queue`s, and the resident `workgroup`s
//! that worker threads run in turns. A debugger reaches it through a `device`.

mod checking;
mod device;
mod dump;
mod events;
mod kernel;
mod library;
mod loader;
mod machine;
mod memory;
mod peer;
mod process;
mod queue;
pub mod raw;
pub mod registers;
pub mod saving;
mod scheduler;
mod screens;
mod server;
mod session;
mod simulator;
mod stop;
mod target;
mod watch;
mod workgroup;

pub use simulator::{ARCHITECTURES, Config, Monitor, Progress, Simulator};
pub use target::links_to_hip;

/// HSA's error for a request or a packet, and its cause in words for the user.
type Refusal = (hsa_wire::Status, String);
