//! From instructions to the operations of a [`Block`].

pub(crate) mod observed;

use isa::{Arch, Instruction, MAX_SIZE, Opcode, Operand, Type, register};

use crate::block::{Action, Block, Flow, Op};
use crate::kernel::scalar;
use crate::machine::WAYS;
use crate::registers::{Slot, Source};
use crate::traps::{ADDRESS_WATCH, ARITHMETIC};
use crate::{Simd, semantics};

const MAX_INSTRUCTIONS: u8 = 64;
/// A block's instructions lie within so many bytes from its start.
pub(crate) const MAX_BLOCK_BYTES: usize = MAX_INSTRUCTIONS as usize * MAX_SIZE;

/// What code is translated from, and for.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) arch: Arch,
    pub(crate) simd: Simd,
}

/// The usual value of [`FloatMode::rounding`].
const NEAREST: u32 = 0;

/// The bits of MODE that translation depends on.
#[derive(Clone, Copy)]
pub(crate) struct FloatMode(pub(crate) u32);

impl FloatMode {
    /// How many modes round to nearest, with and without each of the two kinds of trap.
    pub(crate) const COUNT: usize = 256;

    pub(crate) fn index(self) -> usize {
        let enables = |bits: u32| usize::from(self.0 & bits != 0);
        (self.0 >> 4 & 63) as usize | enables(ARITHMETIC) << 6 | enables(ADDRESS_WATCH) << 7
    }

    /// The two bits for `ty` of a field that has two for f32, then two for the other floats.
    fn field(self, lowest: u32, ty: Type) -> u32 {
        self.0 >> (lowest + if matches!(ty, Type::F32 | Type::F32x2) { 0 } else { 2 }) & 3
    }

    /// How a result of type `ty` is rounded: to nearest, up, down or toward zero.
    pub(crate) fn rounding(self, ty: Type) -> u32 {
        if ty.is_float() { self.field(0, ty) } else { NEAREST }
    }

    pub(crate) fn flushes_source(self, ty: Type) -> bool {
        ty.is_float() && self.field(4, ty) & 1 == 0
    }

    pub(crate) fn flushes_result(self, ty: Type) -> bool {
        ty.is_float() && self.field(4, ty) & 2 == 0
    }

    pub(crate) fn clamps_nan(self) -> bool {
        self.0 & 1 << 8 != 0
    }

    /// The hardware ignores `omod` in IEEE mode, and when results may be denormal.
    pub(crate) fn scales_result(self, ty: Type) -> bool {
        self.0 & 1 << 9 == 0 && self.flushes_result(ty)
    }
}

/// The block at `pc`, where `bytes` are. It stops short of an instruction that cannot run.
pub(crate) fn block(target: Target, mode: FloatMode, pc: u64, mut bytes: &[u8]) -> Block {
    let (mut builder, mut previous) = (Builder::new(target, mode, pc), None);
    while !builder.ended && builder.count < MAX_INSTRUCTIONS && !bytes.is_empty() {
        let instruction = isa::decode(target.arch, bytes).ok();
        let operations = builder.ops.len();
        builder.add(instruction.as_ref());
        if let (Some(first), Some(second)) = (&previous, &instruction)
            && builder.ops.len() == operations + 1
        {
            builder.fuse(first, second);
        }
        previous = instruction;
        bytes = &bytes[instruction.map_or(0, |instruction| instruction.size)..];
    }
    builder.finish()
}

/// A block of one instruction.
pub(crate) fn single(target: Target, mode: FloatMode, pc: u64, instruction: &Instruction) -> Block {
    let mut builder = Builder::new(target, mode, pc);
    builder.add(Some(instruction));
    builder.finish()
}

/// A block that passes over `size` bytes.
pub(crate) fn skipped(pc: u64, size: usize) -> Block {
    Block::new(Vec::new(), 1, pc.wrapping_add(size as u64))
}

/// Collects the operations of a block. Its methods give `None` for what cannot be executed.
pub(crate) struct Builder {
    pub(crate) simd: Simd,
    pub(crate) mode: FloatMode,
    /// The address of the instruction at hand.
    pub(crate) pc: u64,
    /// Set while accesses are to be translated into probes for an observer.
    pub(crate) probing: Option<crate::observe::probe::Probing>,
    ops: Vec<Op>,
    count: u8,
    temporaries: u16,
    way: u8,
    ended: bool,
}

impl Builder {
    fn new(target: Target, mode: FloatMode, pc: u64) -> Self {
        let (simd, way) = (target.simd, (pc / 4 % WAYS as u64) as u8);
        Self {
            simd,
            mode,
            pc,
            probing: None,
            ops: Vec::new(),
            count: 0,
            temporaries: 0,
            way,
            ended: false,
        }
    }

    fn add(&mut self, instruction: Option<&Instruction>) {
        let first = self.ops.len();
        self.temporaries = 0;
        let size = instruction.and_then(|it| {
            self.before_instruction(it)?;
            self.translate(it)?;
            self.after_instruction(it);
            Some(it.size as u8)
        });
        match size {
            Some(_) => self.count += 1,
            None => {
                self.ops.truncate(first);
                self.end(
                    Action::new(|machine, op, _| machine.leave(op, op.pc, Flow::Unsupported)),
                    0,
                );
            }
        }
        let (size, end) = (size.unwrap_or(0), self.ops.len());
        for (index, op) in self.ops.iter_mut().enumerate().skip(first) {
            (op.pc, op.size, op.count, op.last) = (self.pc, size, self.count, index + 1 == end);
        }
        self.pc = self.pc.wrapping_add(size.into());
    }

    /// Joins the last two operations, which end these instructions, if one can do for both.
    fn fuse(&mut self, first: &Instruction, second: &Instruction) {
        if let [.., first_op, second_op] = &mut self.ops[..]
            && let Some(both) =
                semantics::fusion::fuse(self.simd, (first, first_op), (second, second_op))
        {
            *first_op = both;
            self.ops.pop();
        }
    }

    fn finish(self) -> Block {
        Block::new(self.ops, self.count, self.pc)
    }

    fn translate(&mut self, instruction: &Instruction) -> Option<()> {
        self.hide_trap_registers(instruction);
        match instruction.row.opcode {
            Opcode::Sop2(opcode) => semantics::scalar::sop2(self, instruction, opcode),
            Opcode::Sopk(opcode) => semantics::scalar::sopk(self, instruction, opcode),
            Opcode::Sop1(opcode) => semantics::scalar::sop1(self, instruction, opcode),
            Opcode::Sopc(opcode) => semantics::scalar::sopc(self, instruction, opcode),
            Opcode::Sopp(opcode) => semantics::control::sopp(self, instruction, opcode),
            Opcode::Vop1(_) | Opcode::Vop2(_) | Opcode::Vop3(_) | Opcode::Vopc(_) => {
                semantics::modifiers::vector(self, instruction)
            }
            Opcode::Vop3p(opcode) => semantics::packed::vop3p(self, instruction, opcode),
            Opcode::Mai(_) => semantics::matrix::mai(self, instruction),
            Opcode::Smem(opcode) => semantics::scalar_memory::smem(self, instruction, opcode),
            Opcode::Ds(opcode) => semantics::lds::ds(self, instruction, opcode),
            Opcode::Flat(_) => semantics::vector_memory::flat(self, instruction),
            Opcode::Mubuf(opcode) => semantics::vector_memory::mubuf(self, instruction, opcode),
            Opcode::Mtbuf(_) => semantics::vector_memory::buffer(self, instruction),
            Opcode::Vintrp(_) | Opcode::Mimg(_) | Opcode::Exp(_) => None,
        }
    }

    /// Outside a trap handler, `ttmp` registers read as zero whatever was written to them.
    fn hide_trap_registers(&mut self, instruction: &Instruction) {
        const TRAP_REGISTERS: std::ops::Range<u8> = register::TTMP..register::M0;
        let isa::Addressing { base, scalar_offset, .. } = instruction.addressing;
        let mut read = instruction.sources.into_iter().chain([base, scalar_offset]);
        if read.any(|it| matches!(it, Operand::Scalar(first, _) if TRAP_REGISTERS.contains(&first)))
        {
            TRAP_REGISTERS.step_by(2).for_each(|first| self.set_pair(Slot::scalar(first), 0));
        }
    }

    /// Appends an operation, and returns it for any further operands.
    pub(crate) fn emit(&mut self, action: Action, result: Slot, sources: &[Source]) -> &mut Op {
        let mut op = Op { result, ..Op::new(action) };
        op.sources[..sources.len()].copy_from_slice(sources);
        self.ops.push_mut(op)
    }

    /// Appends an operation that has an immediate and no result.
    pub(crate) fn effect(&mut self, action: Action, immediate: u64) -> &mut Op {
        self.ops.push_mut(Op { immediate, ..Op::new(action) })
    }

    /// The same, for one that always leaves the block.
    pub(crate) fn end(&mut self, action: Action, immediate: u64) -> &mut Op {
        self.ended = true;
        self.effect(action, immediate)
    }

    /// A remembered region for the next access, other than those of the accesses just before it.
    pub(crate) fn next_way(&mut self) -> u8 {
        self.way = (self.way + 1) % WAYS as u8;
        self.way
    }

    /// A scalar pair that lasts for the instruction.
    pub(crate) fn scalar_temporary(&mut self) -> Slot {
        self.temporaries += 1;
        Slot::scalar_temporary(self.temporaries)
    }

    /// Sets a scalar pair.
    pub(crate) fn set_pair(&mut self, result: Slot, value: u64) {
        let set = Action::simple(|op, registers| registers.set_pair(op.result, op.immediate));
        self.emit(set, result, &[]).immediate = value;
    }

    /// Copies a scalar pair.
    pub(crate) fn copy_pair(&mut self, result: Slot, source: Source) {
        self.emit(scalar(|a: u64| a), result, &[source]);
    }

    pub(crate) fn constant(&mut self, value: u64) -> Source {
        match (Slot::constant(value as u32), Slot::constant((value >> 32) as u32)) {
            (Some(low), Some(high)) => Source(low, high),
            _ => {
                let temporary = self.scalar_temporary();
                self.set_pair(temporary, value);
                Source::pair(temporary)
            }
        }
    }

    /// Where the value of `operand` is when the next operation runs.
    pub(crate) fn source(&mut self, operand: Operand, ty: Type) -> Option<Source> {
        match operand {
            Operand::None => Some(Source::ZERO),
            Operand::Scalar(_, count)
            | Operand::Vector(_, count)
            | Operand::Accumulator(_, count) => {
                Some(if count == 1 { Source::word } else { Source::pair }(slot(operand)))
            }
            Operand::Special(number) => self.special(number),
            _ => Some(self.constant(operand.constant(ty)?)),
        }
    }

    /// The same for all of an instruction's sources.
    pub(crate) fn sources(&mut self, instruction: &Instruction) -> Option<[Source; 3]> {
        let mut source =
            |index| self.source(instruction.sources[index], instruction.row.sources[index]);
        Some([source(0)?, source(1)?, source(2)?])
    }

    fn special(&mut self, number: u8) -> Option<Source> {
        let is_zero = scalar(|mask: u64| u64::from(mask == 0));
        let aperture = Action::new(|machine, op, registers| {
            let crate::Apertures { shared, private } = machine.apertures;
            let values = [shared, shared | 0xffff_ffff, private, private | 0xffff_ffff];
            registers.set_pair(op.result, values[op.immediate as usize % 4]);
            Flow::Next
        });
        let result = self.scalar_temporary();
        match number {
            register::SCC => return Some(Source::word(Slot::SCC)),
            register::VCCZ => _ = self.emit(is_zero, result, &[Source::pair(Slot::VCC)]),
            register::EXECZ => _ = self.emit(is_zero, result, &[Source::pair(Slot::EXEC)]),
            register::LDS_DIRECT => semantics::lds::read_direct(self, result),
            register::SHARED_BASE..=register::PRIVATE_LIMIT => {
                self.emit(aperture, result, &[]).immediate =
                    (number - register::SHARED_BASE).into();
            }
            _ => return None,
        }
        Some(Source::pair(result))
    }
}

/// The first register of `operand`; if it is no register, a scalar pair that nothing reads.
pub(crate) fn slot(operand: Operand) -> Slot {
    match operand {
        Operand::Scalar(first, _) => Slot::scalar(first),
        Operand::Vector(first, _) => Slot::vgpr(first),
        Operand::Accumulator(first, _) => Slot::agpr(first),
        _ => Slot::scalar_temporary(0),
    }
}
