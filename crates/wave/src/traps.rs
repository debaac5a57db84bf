//! The exceptions that MODE enables: those of arithmetic, and writes to watched memory.
//!
//! Code is translated apart for waves that have one enabled, with operations around each
//! instruction that can raise it. Other waves pay nothing, and their TRAPSTS gathers nothing.

use gpu::{Exceptions, Origin};
use isa::{Form, Instruction, Type};

use crate::access::Space;
use crate::block::{Action, Flow, Op};
use crate::lanes::each;
use crate::machine::Machine;
use crate::registers::{Registers, Slot, Source};
use crate::semantics::transfer::Address;
use crate::translate::{Builder, slot};

/// The bit of MODE that makes a wave stop after it has written to a watched range.
pub const ADDRESS_WATCH: u32 = 1 << 19;
/// The bits of MODE that enable the arithmetic exceptions that are modelled.
pub(crate) const ARITHMETIC: u32 = (Exceptions::SERIOUS.0 as u32) << Exceptions::MODE_SHIFT;

/// What one instruction raised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Raised {
    /// The instruction and its lanes.
    pub origin: Origin,
    /// The arithmetic exception that they raised.
    pub exceptions: Exceptions,
    /// A bit for each of [`Environment::watched`](crate::Environment) that it wrote to.
    pub watches: u8,
}

impl Raised {
    /// The bits that it sets in TRAPSTS.
    pub fn status(self) -> u32 {
        let watches = u32::from(self.watches);
        u32::from(self.exceptions.0) | (watches & 1) << 7 | (watches >> 1) << 12
    }
}

/// What the operations around an instruction pass on to each other. Masks are of lanes.
#[derive(Default)]
pub(crate) struct Traps {
    pub(crate) raised: Raised,
    /// Who raised each exception, by its bit.
    pub(crate) kinds: [u64; 4],
    had_nan: u64,
    had_infinity: u64,
    had_zero_divisor: u64,
}

/// The magnitude of each float in `bits`, or twice that of the only one.
fn magnitudes(bits: u64, width: u8) -> [f64; 2] {
    let single = |bits: u64| f64::from(f32::from_bits(bits as u32).abs());
    match width {
        SINGLE => [single(bits); 2],
        DOUBLE => [f64::from_bits(bits).abs(); 2],
        _ => [single(bits), single(bits >> 32)],
    }
}

// The types of float, as an operation's `words` holds them.
const SINGLE: u8 = 1;
const DOUBLE: u8 = 2;
const PAIR: u8 = 3;

fn width(ty: Type) -> Option<u8> {
    match ty {
        Type::F32 => Some(SINGLE),
        Type::F64 => Some(DOUBLE),
        Type::F32x2 => Some(PAIR),
        _ => None,
    }
}

/// The type of the result, if the instruction makes floats from floats of its own lane.
fn checked_result(instruction: &Instruction) -> Option<u8> {
    let row = instruction.row;
    let is_plain = instruction.dpp.is_none() && instruction.sdwa.is_none();
    let computes = row.name.starts_with("v_") && !row.name.starts_with("v_mfma");
    // Its NaN only tells `v_div_fixup` to take over.
    let prepares = row.name.starts_with("v_div_scale");
    let takes_floats = row.sources.iter().all(|&ty| width(ty).is_some() || !ty.is_float());
    (is_plain && computes && !prepares && takes_floats).then_some(())?;
    width(row.sources[0]).and(width(row.result))
}

impl Builder {
    /// Notes what is special about the operands, before the instruction overwrites one.
    pub(crate) fn before_instruction(&mut self, instruction: &Instruction) -> Option<()> {
        if self.mode.0 & ARITHMETIC == 0 || checked_result(instruction).is_none() {
            return Some(());
        }
        let name = instruction.row.name;
        let ends_division = name.starts_with("v_div_fixup");
        let has_pole = ["v_rcp", "v_rsq", "v_log"].iter().any(|start| name.starts_with(start));
        let divisor = if ends_division { Some(1) } else { has_pole.then_some(0) };
        // The quotient that a division has reached so far is no operand of it.
        for index in usize::from(ends_division)..3 {
            let ty = instruction.row.sources[index];
            let Some(width) = width(ty) else { continue };
            let source = self.source(instruction.sources[index], ty)?;
            let op = self.effect(Action::indirect(note_operand), (divisor == Some(index)).into());
            (op.sources[0], op.words) = (source, width);
        }
        Some(())
    }

    /// Leaves the block if the instruction has raised an exception.
    pub(crate) fn after_instruction(&mut self, instruction: &Instruction) {
        let writes = matches!(
            instruction.row.form,
            Form::Store(_) | Form::StoreFormat(..) | Form::FromLds | Form::Atomic(_)
        );
        let result = checked_result(instruction).filter(|_| self.mode.0 & ARITHMETIC != 0);
        if let Some(width) = result {
            let op = self.effect(Action::indirect(judge_result), 0);
            let source = if width == SINGLE { Source::word } else { Source::pair };
            (op.sources[0], op.words) = (source(slot(instruction.result)), width);
        }
        if result.is_some() || writes && self.mode.0 & ADDRESS_WATCH != 0 {
            self.effect(Action::indirect(stop_if_raised), 0);
        }
    }

    /// Compares the `size` bytes that each lane is about to write with the watched ranges.
    pub(crate) fn before_write(&mut self, address: Address, size: usize) {
        let is_global = !matches!(address.space, Space::Local | Space::Private);
        if is_global && self.mode.0 & ADDRESS_WATCH != 0 {
            let op = self.emit(Action::indirect(note_write), Slot::ZERO, &[address.base]);
            (op.immediate, op.words) = (address.offset as u64, size as u8);
        }
    }
}

fn note_operand(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    // The approximations of `f32` take a denormal for zero.
    let least = if op.words == DOUBLE { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    let traps = &mut machine.traps;
    for lane in each(registers.exec()) {
        for value in magnitudes(registers.in_lane(op.sources[0], lane), op.words) {
            traps.had_nan |= u64::from(value.is_nan()) << lane;
            traps.had_infinity |= u64::from(value.is_infinite()) << lane;
            traps.had_zero_divisor |= u64::from(op.immediate != 0 && value < least) << lane;
        }
    }
    Flow::Next
}

fn judge_result(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    let Traps { had_nan, had_infinity, had_zero_divisor, .. } = std::mem::take(&mut machine.traps);
    let enabled = Exceptions((machine.mode >> Exceptions::MODE_SHIFT) as u8);
    for lane in each(registers.exec() & !had_nan) {
        let values = magnitudes(registers.in_lane(op.sources[0], lane), op.words);
        let exception = match () {
            () if values.iter().all(|value| value.is_finite()) => continue,
            () if values.iter().any(|value| value.is_nan()) => Exceptions::INVALID,
            () if had_infinity >> lane & 1 != 0 => continue,
            () if had_zero_divisor >> lane & 1 != 0 => Exceptions::DIVIDE_BY_ZERO,
            () => Exceptions::OVERFLOW,
        };
        if exception.intersects(enabled) {
            machine.traps.raised.origin.lanes |= 1 << lane;
            machine.traps.kinds[exception.0.trailing_zeros() as usize % 4] |= 1 << lane;
        }
    }
    Flow::Next
}

fn note_write(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    for lane in each(registers.exec()) {
        let start = registers.in_lane(op.sources[0], lane).wrapping_add(op.immediate);
        machine.note_write(lane, start, op.words.into());
    }
    Flow::Next
}

impl Machine<'_> {
    /// Compares a lane's write to global memory with the watched ranges.
    pub(crate) fn note_write(&mut self, lane: usize, start: u64, size: u64) {
        let ranges = if self.mode & ADDRESS_WATCH == 0 { &[] } else { self.watched };
        for (index, range) in ranges.iter().enumerate() {
            if start < range.end && range.start < start.saturating_add(size) {
                self.traps.raised.watches |= 1 << index;
                self.traps.raised.origin.lanes |= 1 << lane;
            }
        }
    }
}

fn stop_if_raised(machine: &mut Machine, op: &Op, _: Registers) -> Flow {
    match machine.check_fault(op) {
        Flow::Next if machine.traps.raised.origin.lanes != 0 => {
            machine.traps.raised.origin.pc = op.pc;
            machine.leave(op, op.next_pc(), Flow::Raised)
        }
        flow => {
            machine.traps.raised = Raised::default();
            flow
        }
    }
}
