//! Turns what the engine returns into text.

mod frame;
mod notice;
mod openmp;
mod stop;
mod table;

pub(crate) use notice::notice;
pub(crate) use openmp::label;
pub use openmp::{state_text, task_text};
pub(crate) use stop::{breakpoint_title, watch_text};
pub(crate) use table::table;

use engine::ThreadInfo;

/// `Thread 0x7ffff7d85740 (LWP 12) "saxpy"`.
pub(crate) fn target_and_name(thread: &ThreadInfo) -> String {
    format!("{}{}", thread.target_id, quoted_name(thread))
}

/// `Thread 2 "saxpy"`.
fn thread_title(thread: &ThreadInfo) -> String {
    format!("Thread {}{}", thread.label, quoted_name(thread))
}

fn quoted_name(thread: &ThreadInfo) -> String {
    thread.name.as_ref().map(|name| format!(" \"{}\"", eval::printable(name))).unwrap_or_default()
}

/// `Program received signal SIGINT, Interrupt.`, after an empty line.
fn signal_message(thread: Option<&ThreadInfo>, signal: engine::Signal) -> String {
    let who = thread.filter(|thread| !thread.is_alone).map_or("Program".into(), thread_title);
    format!("\n{who} received signal {signal}, {}.\n", signal.description())
}
