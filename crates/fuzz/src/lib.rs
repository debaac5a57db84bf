//! Each part of Wavebreak that reads what it cannot trust, as a function over bytes.
//!
//! `main.rs` runs a [`Target`] under libFuzzer, and `tests/properties.rs` on a few seeded mutants.
#![forbid(unsafe_code)]

mod edits;
mod fixtures;
mod input;
mod made_up_thread;
mod mutator;
mod session;
mod simulator_client;
mod targets;

pub use mutator::{Draw, Mutator};
pub use targets::TARGETS;

/// Something to fuzz. It fails by a panic on any thread, by hanging, or by using up memory.
pub struct Target {
    /// What `make fuzz TARGET=` calls it.
    pub name: &'static str,
    /// Whether its inputs are made of words.
    pub is_text: bool,
    /// Makes the inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Tries an input, and tells whether that got past the first checks, to the code that matters.
    pub run: fn(&[u8]) -> bool,
    /// How many mutants `make test` tries.
    pub rounds: usize,
}
