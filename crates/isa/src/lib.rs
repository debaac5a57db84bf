//! AMDGPU instructions: decode and print.
//!
//! [`decode`] turns bytes into an [`Instruction`], whose `size` is its length in bytes and which
//! displays as LLVM prints it.
#![forbid(unsafe_code)]

mod arch;
mod decode;
mod instruction;
mod operand;
mod print;
mod tables;

pub use arch::{Arch, Archs};
pub use decode::{Invalid, MAX_SIZE, decode};
pub use instruction::{
    Addressing, Broadcast, Dpp, Instruction, Modifiers, Sdwa, Segment, Select, Unused,
};
pub use operand::{INLINE_FLOATS, Operand, register};
pub use tables::{Atomic, Element, Encoding, Form, Opcode, Part, Row, Type, opcodes};

/// The bytes of `s_trap 1`, the breakpoint instruction.
pub const BREAKPOINT: [u8; 4] = 0xbf92_0001_u32.to_le_bytes();
