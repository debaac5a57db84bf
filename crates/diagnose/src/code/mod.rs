//! Reads the host's machine code for what memory does not tell: which locks a frame has taken, and
//! whether a loop does anything but wait.

mod flow;
mod holds;
mod idle;
mod state;
mod term;

use std::ops::Range;

use engine::Inferior;
pub(crate) use holds::{Holdings, LockCall, LockKind, Locks};
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, OpKind, Register};
use symbols::Symbol;

/// A larger function is not looked into.
const MAX_FUNCTION_SIZE: u64 = 128 << 10;
const MAX_INSTRUCTION_SIZE: usize = 15;
/// A direct call, one through the global offset table, and those through a register.
const CALL_SIZES: [u64; 4] = [5, 6, 3, 2];

/// The code of one process.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a>(pub &'a Inferior);

/// Where a call or a jump leads.
pub(crate) struct Callee {
    pub name: String,
    /// Its address, unless the way there leads out of the module or into a runtime.
    pub local: Option<u64>,
}

impl Code<'_> {
    /// The symbol that holds `address`, and how far into it that is.
    pub fn symbol(self, address: u64) -> Option<(Symbol, u64)> {
        self.0.module_at(address)?.symbol_at(address)
    }

    /// The little-endian number of `size` bytes, at most eight, at `address`.
    pub fn read(self, address: u64, size: usize) -> Option<u64> {
        let mut bytes = [0; 8];
        self.0.read_memory(address, bytes.get_mut(..size)?).ok()?;
        Some(u64::from_le_bytes(bytes))
    }

    pub fn instruction(self, address: u64) -> Option<Instruction> {
        let mut bytes = [0; MAX_INSTRUCTION_SIZE];
        self.0.read_memory(address, &mut bytes).ok()?;
        let decoded = Decoder::with_ip(64, &bytes, address, DecoderOptions::NONE).decode();
        (!decoded.is_invalid()).then_some(decoded)
    }

    /// The call that returns to `pc`.
    pub fn call_before(self, pc: u64) -> Option<Instruction> {
        let mut candidates =
            CALL_SIZES.iter().flat_map(|&it| self.instruction(pc.wrapping_sub(it)));
        candidates.find(|it| is_call(it) && it.next_ip() == pc)
    }

    /// The function that a call or a jump enters, if it enters one at its start.
    pub fn callee(self, branch: &Instruction) -> Option<Callee> {
        let is_direct = branch.op0_kind() == OpKind::NearBranch64;
        let target = match is_direct {
            true => branch.near_branch_target(),
            false if branch.is_ip_rel_memory_operand() => {
                self.read(branch.ip_rel_memory_address(), 8)?
            }
            false => return None,
        };
        let (symbol, _) = self.symbol(target).filter(|(_, offset)| *offset == 0)?;
        // A static libgomp has a second name for each function.
        let name = symbol.name.split('@').next()?.trim_start_matches("gomp_ialias_").to_owned();
        let is_foreign = symbol.name.ends_with("@plt") || runtimes::Entry::named(&name).is_some();
        let local = (is_direct && !is_foreign).then_some(target);
        // GCC moves a function's unlikely blocks out under such a name.
        (!name.contains(".cold")).then_some(Callee { name, local })
    }

    /// The extent and the instructions of the function that holds `address`.
    pub fn function(self, address: u64) -> Option<(Range<u64>, Vec<Instruction>)> {
        let (symbol, offset) = self.symbol(address)?;
        let start = address.wrapping_sub(offset);
        (1..=MAX_FUNCTION_SIZE).contains(&symbol.size).then_some(())?;
        let mut bytes = vec![0; symbol.size as usize];
        self.0.read_memory(start, &mut bytes).ok()?;
        let instructions = Decoder::with_ip(64, &bytes, start, DecoderOptions::NONE).into_iter();
        Some((start..start.saturating_add(symbol.size), instructions.collect()))
    }

    /// The jumps with which the function at `entry` ends in a call to another.
    pub fn tail_calls(self, entry: u64) -> Vec<(u64, Callee)> {
        let Some((range, instructions)) = self.function(entry) else { return Vec::new() };
        let leaving = instructions.iter().filter(|it| leaves(it, &range));
        leaving.filter_map(|jump| Some((jump.ip(), self.callee(jump)?))).collect()
    }
}

fn is_call(instruction: &Instruction) -> bool {
    instruction.is_call_near() || instruction.is_call_near_indirect()
}

/// Whether it is a jump out of the function at `range`.
fn leaves(instruction: &Instruction, range: &Range<u64>) -> bool {
    match instruction.flow_control() {
        FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch => {
            !range.contains(&instruction.near_branch_target())
        }
        FlowControl::IndirectBranch => instruction.is_ip_rel_memory_operand(),
        _ => false,
    }
}

/// The number that DWARF gives an integer register, or any part of it.
pub(crate) fn dwarf_number(register: Register) -> Option<usize> {
    use Register::*;
    let order = [RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15];
    order.iter().position(|&known| known == register.full_register())
}

const RAX: usize = 0;
const RDX: usize = 1;
const RDI: usize = 5;
const RBP: usize = 6;
const RSP: usize = 7;
/// The registers that a call leaves as they are, which unwinding therefore recovers.
const PRESERVED: [usize; 7] = [3, RBP, RSP, 12, 13, 14, 15];
