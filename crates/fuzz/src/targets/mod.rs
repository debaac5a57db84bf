//! The targets, one file each.

mod call_frames;
mod code_objects;
mod commands;
mod core_notes;
mod dap_framing;
mod dap_requests;
mod expressions;
mod instructions;
mod libgomp;
mod locations;
mod reports;
mod saved_waves;
mod suppressions;
mod wire;

use crate::Target;

macro_rules! target {
    ($name:ident, is_text: $is_text:literal, rounds: $rounds:literal) => {
        Target {
            name: stringify!($name),
            is_text: $is_text,
            seeds: $name::seeds,
            run: $name::run,
            rounds: $rounds,
        }
    };
}

/// Every target.
pub const TARGETS: &[Target] = &[
    target!(commands, is_text: true, rounds: 40),
    target!(expressions, is_text: true, rounds: 6000),
    target!(locations, is_text: false, rounds: 1000),
    target!(call_frames, is_text: false, rounds: 300),
    target!(instructions, is_text: false, rounds: 1000),
    target!(code_objects, is_text: false, rounds: 100),
    target!(wire, is_text: false, rounds: 100),
    target!(libgomp, is_text: false, rounds: 40),
    target!(core_notes, is_text: false, rounds: 20),
    target!(saved_waves, is_text: false, rounds: 200),
    target!(dap_framing, is_text: true, rounds: 500),
    target!(dap_requests, is_text: true, rounds: 40),
    target!(reports, is_text: true, rounds: 300),
    target!(suppressions, is_text: true, rounds: 2000),
];
