//! What this crate needs to know about a stopped thread.

use crate::{AddressSpace, CodeCache, LoadedModule, Result};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// The host.
    X86_64,
    /// An AMD GPU; [`Module::gpu_name`](crate::Module::gpu_name) tells which.
    Amdgpu,
}

/// A stopped CPU thread or GPU wave, or a program that has not started and so has only memory.
pub trait ThreadView {
    /// What it executes.
    fn architecture(&self) -> Architecture;

    /// A live register by DWARF number, little-endian. The pc is 16. A VGPR is all lanes, and
    /// EXEC, which is 17, has a bit for each.
    fn register(&self, dwarf_number: u16) -> Result<Vec<u8>>;

    /// Fills all of `buffer`, or fails with [`Error::Memory`](crate::Error::Memory).
    fn read_memory(&self, space: AddressSpace, address: u64, buffer: &mut [u8]) -> Result<()>;

    /// The modules whose code and data it can reach.
    fn modules(&self) -> &[LoadedModule];

    /// The address of the thread's copy of the variable at `offset` in `module`'s TLS block.
    fn tls_address(&self, module: &LoadedModule, offset: u64) -> Result<u64>;

    /// The lane in focus; 0 on a CPU.
    fn lane(&self) -> u32;

    /// Where its frames can share their look-ups with others.
    fn code_cache(&self) -> Option<&CodeCache> {
        None
    }
}
