//! Parses commands, renders results, and runs the prompt. Names and messages are gdb's.

mod command;
mod commands;
mod complete;
mod console;
mod embed;
mod error;
mod output;
mod parse;
mod prompt;
mod render;
mod script;
mod unknown;

pub use commands::{Description, descriptions};
pub use console::{Console, Exit};
pub use embed::Failure;
pub use render::{state_text, task_text};
pub use unknown::closest;
