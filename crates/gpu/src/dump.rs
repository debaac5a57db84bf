//! What a core file has to hold of a process's GPUs.

use std::ops::Range;

/// The state of a process's GPUs, in the form that AMD's tools read.
#[derive(Clone, Debug, Default)]
pub struct Dump {
    /// The body of the note "AMDGPU", which says where in memory the waves are saved.
    pub note: Vec<u8>,
    /// The memory that the host's side of a core lacks, with what a truncated core needs most first.
    pub memory: Vec<Extent>,
}

/// A range of addresses that a core file is to have.
#[derive(Clone, Debug)]
pub struct Extent {
    /// The addresses.
    pub addresses: Range<u64>,
    /// What is there.
    pub filling: Filling,
}

/// Where the bytes of an [`Extent`] come from.
#[derive(Clone, Debug)]
pub enum Filling {
    /// They are all zero. Reading them could commit them.
    Zeros,
    /// The device's global memory has them, from this address on.
    Memory(u64),
    /// They exist only for the core.
    Bytes(Vec<u8>),
}

impl Extent {
    /// Global memory, at its own addresses.
    pub fn of_memory(addresses: Range<u64>) -> Self {
        Self { filling: Filling::Memory(addresses.start), addresses }
    }
}
