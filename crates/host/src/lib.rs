//! Linux x86-64 processes and core files: threads, memory, registers, instructions and events.
//!
//! One thread must make every call, because ptrace ties a tracee to the thread that attached.
#![allow(unsafe_code)]

mod core;
mod debug_registers;
mod displaced;
mod effort;
mod error;
mod instruction;
mod launch;
mod named_file;
mod own_signals;
mod process;
mod ptrace;
mod registers;
mod signal;
mod terminal;
mod tracer;

pub use self::core::{AMD_NOTE, Core, NoteKind, Piece, PieceReader, Supplement, write_core};
pub use debug_registers::{WatchRange, split_into_watch_ranges};
pub use displaced::StepOver;
pub use effort::Effort;
pub use error::{Error, Result, describe};
pub use instruction::{BREAKPOINT_INSTRUCTION, Flow, Instruction, JUMP_SIZE, MAX_INSTRUCTION_SIZE};
pub use launch::Launch;
pub use named_file::open_named;
pub use own_signals::{OwnSignal, OwnSignals};
pub use proc_files::Mapping;
pub use process::{Auxv, Process};
pub use registers::{ExtendedRegisters, GeneralRegisters, Register, RegisterClass, Registers};
pub use signal::{Signal, SignalInfo};
pub use terminal::{Terminal, output_terminal};
pub use tracer::{Event, Exit, Spawn, Tracer, Trap, ptrace_scope};

/// The id of a process.
pub type Pid = i32;
/// The id of a thread, which gdb calls its LWP.
pub type Tid = i32;
