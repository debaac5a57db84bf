//! Core files, in the format that the kernel and gdb write.

mod beside;
mod read;
mod write;

use object::elf::{PF_R, PF_W, PF_X};
pub use read::Core;
pub use write::{Piece, PieceReader, Supplement, write_core};

/// The name and the type of a note.
pub type NoteKind = (&'static str, u32);
/// The note that leads to the state of AMD GPUs.
pub const AMD_NOTE: NoteKind = ("AMDGPU", 33);

/// A mapping's letters, and a segment's flags.
const PERMISSIONS: [(char, u32); 3] = [('r', PF_R), ('w', PF_W), ('x', PF_X)];
/// A flag, in `PF_MASKOS`, of a segment that is all zero. Others with no bytes were left out.
const PF_ZEROS: u32 = 0x0010_0000;

const PAGE: u64 = 4096;

/// The offsets in the kernel's `elf_prstatus`, which describes one thread.
mod status {
    pub const SIGNAL: usize = 12;
    pub const TID: usize = 32;
    pub const REGISTERS: usize = 112;
    pub const HAS_FLOAT_REGISTERS: usize = 328;
    pub const SIZE: usize = 336;
}

/// The offsets in the kernel's `elf_prpsinfo`, which describes the process.
mod summary {
    pub const PID: usize = 24;
    pub const NAME: usize = 40;
    pub const COMMAND: usize = 56;
    pub const SIZE: usize = 136;
}

/// The size of the part of an XSAVE area that `NT_PRFPREG` holds.
const FXSAVE_SIZE: usize = 512;
