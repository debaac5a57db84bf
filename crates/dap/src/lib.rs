//! The Debug Adapter Protocol over the engine. Commands from the debug console go to `cli`.
//!
//! The thread that owns the engine answers every request: from the session's loop while the
//! program is stopped, and from inside the engine's own loop while it runs.

mod breakpoints;
mod disassembly;
mod evaluate;
mod frame_name;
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

use std::fs::File;
use std::path::Path;

use cli::Console;
use engine::OwnSignals;

/// Makes the source of GPUs for a program, given further options of the command line.
pub type ChooseGpu =
    Box<dyn Fn(Vec<String>, Option<&Path>) -> Result<Option<Box<dyn gpu::Backend>>, String>>;

/// Serves one editor on standard input and output until it leaves, and returns the exit status.
pub fn serve(signals: OwnSignals, choose_gpu: ChooseGpu) -> std::io::Result<u8> {
    let (input, streams) = streams::Streams::take_over()?;
    let link = link::Link::new(inbox::Inbox::reading(input)?, streams);
    Ok(session::Session::new(Console::new(signals, None, false), link, choose_gpu).serve())
}

/// Answers a recorded stream of requests into `output`, and leaves the standard streams alone.
pub fn replay(console: Console, choose_gpu: ChooseGpu, input: &[u8], output: File) -> u8 {
    let link = link::Link::new(inbox::Inbox::holding(input), streams::Streams::only(output));
    session::Session::new(console, link, choose_gpu).serve()
}
