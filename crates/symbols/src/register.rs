//! The numbers that DWARF gives registers.

/// The program counter, on the CPU and on a GPU.
pub const PC: u16 = 16;
/// Where a call or a system call leaves its result on the CPU.
pub const RAX: u16 = 0;
/// The CPU's frame pointer.
pub const RBP: u16 = 6;
/// The CPU's stack pointer.
pub const RSP: u16 = 7;
/// A wave's mask of active lanes.
pub const EXEC: u16 = 17;
/// A wave's mask of comparison results.
pub const VCC: u16 = 768;
/// `v0` in a wave with 64 lanes. The other vector registers follow it.
pub const FIRST_VGPR: u16 = 2560;

/// A wave's scalar register.
pub const fn sgpr(index: u16) -> u16 {
    if index < 64 { 32 + index } else { 1024 + index }
}
