//! Tells when a register no longer holds the variable that GCC says it does.
//!
//! GCC 12 does not track variables in offloaded code. It gives each the register that it was
//! allocated, for the whole function, although the register serves others before and after.
//! The function's instructions show where that claim cannot be relied on.

use std::ops::RangeInclusive;

use isa::{Instruction, Operand};

use super::flow::{Answers, Knowledge, knowledge_at};

use crate::register::{FIRST_VGPR, sgpr};
use crate::unwind::registers::is_preserved;
use crate::{Architecture, FileAddress, Frame};

const ARGUMENT_REGISTERS: RangeInclusive<u16> = sgpr(24)..=sgpr(29);

/// What may have happened to a register on the paths from the function's entry: a set of these.
type History = u8;
const UNTOUCHED: History = 1;
const WRITTEN_ONCE: History = 2;
const REWRITTEN: History = 4;
const LOST_IN_CALL: History = 8;

/// By address and register.
pub(crate) type Histories = Answers<(FileAddress, u16), History>;

impl Knowledge for History {
    fn meet(&mut self, other: &Self) {
        *self |= other;
    }
}

/// `is_input` says that the register is to hold an argument, and so should never change.
pub(crate) fn is_stale(frame: &Frame, register: u16, is_input: bool) -> bool {
    let Some((loaded, function)) = frame.module().zip(frame.physical_function()) else {
        return false;
    };
    let address = loaded.to_file(frame.pc());
    let history = loaded.module.register_histories.get((address, register), || {
        let step = |history: &mut History, next: &Instruction| {
            *history = advance(*history, next, register)
        };
        let start = (function.entry(), UNTOUCHED);
        knowledge_at(&loaded.module, start, |it| function.contains(it), address, step)
            .unwrap_or(LOST_IN_CALL)
    });
    let allowed = match is_input {
        true if ARGUMENT_REGISTERS.contains(&register) => UNTOUCHED,
        true => WRITTEN_ONCE,
        false => WRITTEN_ONCE | REWRITTEN,
    };
    history & !allowed != 0
}

fn advance(history: History, instruction: &Instruction, register: u16) -> History {
    if instruction.row.name == "s_swappc_b64" && !is_preserved(Architecture::Amdgpu, register) {
        LOST_IN_CALL
    } else if covers(instruction.result, register) || covers(instruction.carry, register) {
        let first = if history & UNTOUCHED != 0 { WRITTEN_ONCE } else { 0 };
        first | if history & !UNTOUCHED != 0 { REWRITTEN } else { 0 }
    } else {
        history
    }
}

fn covers(operand: Operand, register: u16) -> bool {
    let (first, count) = match operand {
        Operand::Scalar(index, count) => (sgpr(index.into()), count),
        Operand::Vector(index, count) => (FIRST_VGPR + u16::from(index), count),
        _ => return false,
    };
    (first..first + u16::from(count)).contains(&register)
}
