//! Parses commands, renders results, and runs the prompt. Names and messages are gdb's.

mod command;
mod commands;
mod complete;
mod console;
mod error;
mod output;
mod parse;
mod prompt;
mod render;
mod script;
mod unknown;

pub use commands::{Description, descriptions};
pub use console::{Console, Exit};
