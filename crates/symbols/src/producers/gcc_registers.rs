//! Tells when a register no longer holds the variable that GCC says it does.
//!
//! GCC 12 does not track variables in offloaded code. It gives each the register that it was
//! allocated, for the whole function, although the register serves others before and after.
//! The function's instructions show where that claim cannot be relied on.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use isa::{Arch, Form, Instruction, Operand};

use crate::unwind::registers::{FIRST_VGPR, is_preserved, sgpr};
use crate::{Architecture, FileAddress, Frame, Function};

const ARGUMENT_REGISTERS: RangeInclusive<u16> = sgpr(24)..=sgpr(29);

/// What may have happened to a register on the paths from the function's entry: a set of these.
type History = u8;
const UNTOUCHED: History = 1;
const WRITTEN_ONCE: History = 2;
const REWRITTEN: History = 4;
const LOST_IN_CALL: History = 8;

/// Answers by address and register, kept because a breakpoint's condition asks again and again.
#[derive(Default)]
pub(crate) struct Histories(Mutex<HashMap<(FileAddress, u16), History>>);

/// `is_input` says that the register is to hold an argument, and so should never change.
pub(crate) fn is_stale(frame: &Frame, register: u16, is_input: bool) -> bool {
    let Some((loaded, function)) = frame.module().zip(frame.physical_function()) else {
        return false;
    };
    let address = loaded.to_file(frame.pc());
    let mut known =
        loaded.module.register_histories.0.lock().unwrap_or_else(PoisonError::into_inner);
    let history = *known
        .entry((address, register))
        .or_insert_with(|| history_at(function, address, register).unwrap_or(LOST_IN_CALL));
    let allowed = match is_input {
        true if ARGUMENT_REGISTERS.contains(&register) => UNTOUCHED,
        true => WRITTEN_ONCE,
        false => WRITTEN_ONCE | REWRITTEN,
    };
    history & !allowed != 0
}

/// `None` if the way to `goal` cannot be followed.
fn history_at(function: &Function, goal: FileAddress, register: u16) -> Option<History> {
    let module = function.die().module();
    let arch = Arch::from_name(module.gpu_name()?)?;
    let mut histories = BTreeMap::new();
    let mut pending = vec![(function.entry(), UNTOUCHED)];
    while let Some((address, arriving)) = pending.pop() {
        let before: &mut History = histories.entry(address).or_default();
        let is_news = arriving & !*before != 0;
        *before |= arriving;
        if is_news && function.contains(address) {
            let instruction = isa::decode(arch, module.stored_at(address)).ok()?;
            let after = advance(*before, &instruction, register);
            if !matches!(instruction.row.name, "s_branch" | "s_setpc_b64" | "s_endpgm") {
                pending.push((address + instruction.size as u64, after));
            }
            if instruction.row.form == Form::Branch {
                pending.push((FileAddress(instruction.branch_target(address.0)), after));
            }
        }
    }
    histories.get(&goal).copied()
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
    const FIRST_HIGH_SGPR: u16 = 1088;
    let (first, count) = match operand {
        Operand::Scalar(index @ ..64, count) => (sgpr(index.into()), count),
        Operand::Scalar(index, count) => (FIRST_HIGH_SGPR + u16::from(index - 64), count),
        Operand::Vector(index, count) => (FIRST_VGPR + u16::from(index), count),
        _ => return false,
    };
    (first..first + u16::from(count)).contains(&register)
}
