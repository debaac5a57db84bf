//! The Debug Adapter Protocol over the engine. Commands from the debug console go to `cli`.
//!
//! The thread that owns the engine answers every request: from the session's loop while the
//! program is stopped, and from inside the engine's own loop while it runs.

mod breakpoints;
mod disassembly;
mod evaluate;
pub mod framing;
mod handles;
mod inbox;
mod lifecycle;
mod link;
mod memory;
mod outbox;
mod protocol;
mod running;
mod scopes;
mod session;
mod sources;
mod stack;
mod stops;
mod streams;
mod threads;
mod variables;

use std::path::Path;

use engine::OwnSignals;

/// Makes the source of GPUs for a program, given further options of the command line.
pub type ChooseGpu =
    Box<dyn Fn(Vec<String>, Option<&Path>) -> Result<Option<Box<dyn gpu::Backend>>, String>>;

/// Serves one editor on standard input and output until it leaves, and returns the exit status.
pub fn serve(signals: OwnSignals, choose_gpu: ChooseGpu) -> std::io::Result<u8> {
    let (input, streams) = streams::Streams::take_over()?;
    let link = link::Link::new(inbox::Inbox::reading(input), streams);
    Ok(session::Session::new(signals, link, choose_gpu).serve())
}
