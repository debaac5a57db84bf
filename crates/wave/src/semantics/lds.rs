//! Instructions on the workgroup's shared memory.

use isa::opcodes::Ds;
use isa::{Arch, Atomic, Form, Instruction, Part, Type};

use super::crosslane;
use super::transfer::{Address, Transfer, check_fault, transfer};
use crate::access::{self, Request, Space};
use crate::block::{Action, Flow, Op};
use crate::lanes::{commit, plain};
use crate::machine::Machine;
use crate::registers::{Registers, Slot, Source, Temporary};
use crate::translate::{Builder, slot};
use crate::{LANES, waiting};

pub(crate) fn ds(builder: &mut Builder, instruction: &Instruction, opcode: Ds) -> Option<()> {
    let (sources, result) = (builder.sources(instruction)?, slot(instruction.result));
    let offset = instruction.addressing.offset?;
    if let Some(action) = waiting::action(opcode) {
        builder.emit(action, result, &sources).immediate = offset as u64;
        return instruction.addressing.gds.then_some(());
    }
    if instruction.addressing.gds || opcode == Ds::ds_ordered_count {
        return global_data_share(builder, instruction);
    }
    let address = match opcode {
        Ds::ds_read_addtid_b32 | Ds::ds_write_addtid_b32 => by_lane(builder, offset),
        _ => Address { space: Space::Local, base: sources[0], offset },
    };
    match instruction.row.form {
        _ if opcode == Ds::ds_nop => {}
        _ if let Ds::ds_append | Ds::ds_consume = opcode => {
            let op = builder.emit(Action::indirect(count_lanes), result, &[]);
            (op.space, op.immediate, op.words) = (Space::Local, offset as u64, 1);
            op.atomic = if opcode == Ds::ds_append { Atomic::Add } else { Atomic::Sub };
        }
        Form::Plain | Form::Swizzle => {
            let action = crosslane::exchange(opcode, offset as u16)?;
            builder.emit(action, result, &sources).immediate = offset as u64;
        }
        Form::Pair(stride) => pair(builder, instruction, address, stride)?,
        Form::InMemory(atomic, words) => in_memory(builder, address, atomic, words)?,
        _ if transfer(builder, address, Transfer::of(instruction))? => check_fault(builder),
        _ => {}
    }
    Some(())
}

/// HSA gives a queue no part of the global data share, so every access to it is out of range: it
/// reads zero and writes nothing. From gfx90a on there is none.
fn global_data_share(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    (instruction.arch < Arch::Gfx90a).then_some(())?;
    let result = slot(instruction.result);
    let mut words = 0..instruction.row.result.words();
    words.try_for_each(|word| builder.copy(result.after(word), Slot::ZERO, 1))
}

/// The source `lds_direct`: one number for all lanes, whose address and type are in M0.
pub(crate) fn read_direct(builder: &mut Builder, result: Slot) {
    let read = Action::indirect(|machine, op, registers| {
        let kind = registers.get(Slot::M0, 0) >> 16 & 7;
        let request = Request::new(machine, op, registers, 0, base(registers).into());
        let value = match (request, kind) {
            (Some(request), 0) => u8::from_le_bytes(request.load(machine)).into(),
            (Some(request), 1) => u16::from_le_bytes(request.load(machine)).into(),
            (Some(request), 2) => u32::from_le_bytes(request.load(machine)),
            (Some(request), 4) => i8::from_le_bytes(request.load(machine)) as u32,
            (Some(request), 5) => i16::from_le_bytes(request.load(machine)) as u32,
            _ => return machine.unsupported(op),
        };
        registers.set_pair(op.result, value.into());
        machine.check_fault(&Op { last: true, ..*op })
    });
    builder.emit(read, result, &[]).space = Space::Local;
}

/// The base address that some instructions take from M0.
fn base(registers: Registers) -> u32 {
    registers.get(Slot::M0, 0) & 0xffff
}

/// One word for each lane, from `offset` past the base.
pub(super) fn by_lane(builder: &mut Builder, offset: i32) -> Address {
    let count = Action::simple(|op, registers| {
        registers.set_row(
            op.result,
            0,
            &std::array::from_fn(|lane| base(registers) + 4 * lane as u32),
        );
    });
    builder.emit(count, Temporary::Third.slot(), &[]);
    Address { space: Space::Local, base: Source::word(Temporary::Third.slot()), offset }
}

/// Moves a counter by the number of active lanes, each of which gets its old value.
fn count_lanes(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    let request =
        Request::new(machine, op, registers, 0, u64::from(base(registers)) + op.immediate);
    let old = request.map_or(0, |it| it.update(machine, [registers.exec().count_ones().into(), 0]));
    commit(registers, op.result, &[old as u32; LANES]);
    machine.check_fault(op)
}

/// The offset is the distance in words to the datum, or with its top bit set, says that the
/// distance is in the top 15 bits of the address.
fn in_memory(builder: &mut Builder, address: Address, atomic: Atomic, words: u8) -> Option<()> {
    fn target(address: u32, offset: u32) -> u32 {
        if offset & 0x8000 != 0 { address & 0x1_ffff } else { address }
    }
    let datum = |address: u32, offset: u32| {
        let words = if offset & 0x8000 != 0 { address } else { offset << 17 } as i32 >> 17;
        target(address, offset).wrapping_add_signed(4 * words)
    };
    let (located, data) = (Temporary::First.slot(), [Temporary::Second.slot(); 2]);
    let sources = [address.base, builder.constant(address.offset as u64)];
    for (locate, form, result) in [
        (plain(datum), Form::Load(Part::Whole), Some(data[0])),
        (plain(target), Form::Atomic(atomic), None),
    ] {
        builder.emit(locate, located, &sources);
        let address = Address { base: Source::word(located), offset: 0, ..address };
        transfer(builder, address, Transfer { form, words, result, data })?;
    }
    Some(())
}

/// Two accesses to LDS. The first result waits in a temporary, as it may overwrite a source.
fn pair(
    builder: &mut Builder,
    instruction: &Instruction,
    address: Address,
    stride: u8,
) -> Option<()> {
    let (row, result) = (instruction.row, slot(instruction.result));
    let (form, words) = match (row.result.words(), row.sources[1].words()) {
        (both, 0) => (Form::Load(Part::Whole), both / 2),
        (0, each) => (Form::Store(Part::Whole), each),
        (_, each) => (Form::Atomic(Atomic::Swap), each),
    };
    let size = 4 * i32::from(words);
    let offsets = [0, 8].map(|shift| (address.offset >> shift & 0xff) * i32::from(stride) * size);
    // An observer is shown the two apart.
    if let (Form::Load(_), Ok(gap), None) =
        (form, u32::try_from(offsets[1] - offsets[0] - size), builder.probing)
    {
        let op = builder.emit(access::load_pair(builder.simd, words), result, &[address.base]);
        (op.space, op.immediate, op.gap) = (Space::Local, offsets[0] as u64, gap);
        return Some(());
    }
    let first = Temporary::Second.slot();
    for (index, result) in [first, result.after(words)].into_iter().enumerate() {
        let data = [slot(instruction.sources[1 + index]); 2];
        transfer(
            builder,
            Address { offset: offsets[index], ..address },
            Transfer { form, words, result: Some(result), data },
        )?;
    }
    if row.result != Type::No {
        builder.copy(result, first, words)?;
    }
    check_fault(builder);
    Some(())
}
