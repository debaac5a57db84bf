//! What a flat, buffer or LDS instruction moves between registers and a known address.

use isa::{Form, Instruction, Operand, Part, Select, Unused};

use super::modifiers::half;
use crate::access::{self, Space};
use crate::block::Action;
use crate::observe::probe;
use crate::registers::{Slot, Source, Temporary};
use crate::translate::{Builder, slot};

/// Where each lane's access goes.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) space: Space,
    pub(crate) base: Source,
    pub(crate) offset: i32,
}

/// The registers of one access. Without a `result`, the old value of an atomic is dropped.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) form: Form,
    pub(super) words: u8,
    pub(super) result: Option<Slot>,
    pub(super) data: [Slot; 2],
}

impl Transfer {
    pub(super) fn of(instruction: &Instruction) -> Self {
        if let (true, form @ (Form::Load(_) | Form::LoadFormat(..))) =
            (instruction.addressing.lds, instruction.row.form)
        {
            return Self {
                form,
                words: 1,
                result: Some(Temporary::Spare.slot()),
                data: [Slot::ZERO; 2],
            };
        }
        if instruction.row.form == Form::FromLds {
            let (form, data) = (Form::Store(Part::Whole), [Temporary::Spare.slot(); 2]);
            return Self { form, words: 1, result: None, data };
        }
        let (row, [_, first, second]) = (instruction.row, instruction.sources);
        let words = if let Form::Store(_) = row.form { row.sources[1] } else { row.result }.words();
        let words = if words == 0 { row.sources[1].words() } else { words };
        let second = if second == Operand::None { slot(first).after(words) } else { slot(second) };
        let result = (instruction.result != Operand::None).then(|| slot(instruction.result));
        Self { form: row.form, words, result, data: [slot(first), second] }
    }
}

/// An access notices its own fault only when it is the last step of its instruction.
pub(super) fn check_fault(builder: &mut Builder) {
    builder.effect(Action::new(|machine, op, _| machine.check_fault(op)), 0);
}

/// Appends one access, and tells whether other steps follow it.
pub(super) fn transfer(
    builder: &mut Builder,
    address: Address,
    transfer: Transfer,
) -> Option<bool> {
    let Transfer { form, words, result, data } = transfer;
    let temporary = Temporary::Result.slot();
    if builder.probing.is_some() {
        return probe_transfer(builder, address, transfer).map(|()| false);
    }
    let result = result.unwrap_or(temporary);
    let emit = |builder: &mut Builder, action, result, [first, second]: [Slot; 2]| {
        let way = builder.next_way();
        let op = builder.emit(
            action,
            result,
            &[address.base, Source::pair(first), Source::pair(second)],
        );
        (op.space, op.immediate, op.words, op.way) =
            (address.space, address.offset as u64, words, way);
        if let Form::Atomic(atomic) = form {
            op.atomic = atomic;
        }
    };
    match form {
        Form::Atomic(_) => {
            builder.before_write(address, 4 * usize::from(words));
            emit(builder, Action::indirect(access::atomic), result, data);
        }
        Form::Store(part) => {
            let (bytes, _, to_half) = layout(part, words);
            let select = to_half.unwrap_or(Select::DWORD);
            let Source(data, _) = builder.extract(temporary, Source::word(data[0]), select, false);
            builder.before_write(address, bytes);
            emit(builder, access::store(builder.simd, bytes), temporary, [data; 2]);
        }
        Form::Load(part) => {
            let (bytes, signed, to_half) = layout(part, words);
            let loaded = if to_half.is_some() { temporary } else { result };
            emit(builder, access::load(builder.simd, bytes), loaded, [Slot::ZERO; 2]);
            if signed {
                let select = Select { offset: 0, width: 8 * bytes as u8 };
                builder.extract(loaded, Source::word(loaded), select, true);
            }
            if let Some(select) = to_half {
                builder.deposit(result, loaded, select, Unused::Preserve);
            }
            return Some(signed || to_half.is_some());
        }
        _ => return None,
    }
    Some(false)
}

/// Appends what shows that access to an observer.
fn probe_transfer(builder: &mut Builder, address: Address, transfer: Transfer) -> Option<()> {
    let Transfer { form, words, data: [data, _], .. } = transfer;
    let part = if let Form::Load(part) | Form::Store(part) = form { part } else { Part::Whole };
    let ((bytes, ..), data) = (layout(part, words), Source::word(data));
    let (sources, action) = ([address.base, data], builder.simd.choose(probe::Vector));
    probe::access(builder, (address.space, address.offset), (form, bytes), &sources, action)
}

/// The size in memory, whether a load extends the sign, and the half of the register, if one.
fn layout(part: Part, words: u8) -> (usize, bool, Option<Select>) {
    use Part::*;
    let bytes = match part {
        Whole => 4 * usize::from(words),
        U8 | I8 | U8Low | I8Low | U8High | I8High => 1,
        U16 | I16 | U16Low | U16High => 2,
    };
    let to_half = match part {
        U8Low | I8Low | U16Low => Some(half(false)),
        U8High | I8High | U16High => Some(half(true)),
        Whole | U8 | I8 | U16 | I16 => None,
    };
    (bytes, matches!(part, I8 | I16 | I8Low | I8High), to_half)
}
