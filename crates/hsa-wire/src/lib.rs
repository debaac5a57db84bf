//! What the HSA shim and the simulator say to each other, and the memory they share.
//!
//! The shim connects to the abstract Unix socket that [`SOCKET_VARIABLE`] names and receives one
//! byte, which carries the file behind the [shared part](layout::SHARED) of its window. From then
//! on it sends [`Request`]s, starting with [`Request::Start`], and reads an [`Answer`] to each.
//! A byte that carries no file is followed by the refusal.
#![forbid(unsafe_code)]

pub mod layout;
pub mod limits;
mod message;
mod status;

pub use message::{Answer, Pool, Reply, Request, Symbol, SymbolKind, read_answer, write_answer};
pub use status::Status;

/// The environment variable that holds the name of the simulator's socket.
pub const SOCKET_VARIABLE: &str = "WAVEBREAK_SIMULATOR";

/// The name of the one thread that the shim may start in a program. It only ever waits for work.
pub const THREAD_NAME: &str = "wavebreak-hsa";
