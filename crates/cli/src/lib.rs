//! Parses commands, renders results, and runs the prompt. Names and messages are gdb's.

mod command;
mod commands;
mod console;
mod error;
mod output;
mod parse;
mod prompt;
mod render;
mod script;

pub use console::{Console, Exit};
