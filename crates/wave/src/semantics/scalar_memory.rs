//! The scalar unit's loads, stores and atomic operations, and its clocks.

use std::sync::LazyLock;
use std::time::Instant;

use isa::opcodes::Smem;
use isa::{Atomic, Form, Instruction, Type};

use super::control::flush_cache;
use super::vector_memory::Descriptor;
use crate::access::{OUTSIDE_BUFFER, Request, Space};
use crate::block::{Action, Flow, Op};
use crate::kernel::scalar;
use crate::machine::Machine;
use crate::observe::probe;
use crate::registers::{Registers, Source};
use crate::translate::{Builder, slot};

pub(crate) fn smem(builder: &mut Builder, instruction: &Instruction, opcode: Smem) -> Option<()> {
    use Smem::*;
    let (row, result) = (instruction.row, slot(instruction.result));
    match (row.form, opcode) {
        (Form::Load(_), _) => access(builder, instruction, load, row.result)?,
        (Form::Store(_), _) => access(builder, instruction, store, row.sources[1])?,
        (Form::Atomic(_), _) => access(builder, instruction, update, row.result)?,
        (_, s_dcache_inv | s_dcache_wb | s_dcache_inv_vol | s_dcache_wb_vol) => {
            flush_cache(builder)
        }
        (_, s_dcache_discard | s_dcache_discard_x2 | s_atc_probe | s_atc_probe_buffer) => {}
        (_, s_memtime) => _ = builder.emit(Action::new(count_cycles), result, &[]),
        (_, s_memrealtime) => _ = builder.emit(Action::simple(read_clock), result, &[]),
        _ => return None,
    }
    Some(())
}

/// Every instruction takes four cycles.
fn count_cycles(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    registers.set_pair(op.result, machine.executed.wrapping_add(op.count.into()).wrapping_mul(4));
    Flow::Next
}

/// Real time, at 100 MHz.
fn read_clock(op: &Op, registers: Registers) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    registers.set_pair(op.result, (START.elapsed().as_nanos() / 10) as u64);
}

/// The sources are the base or the descriptor, the data, and the scalar offset.
fn access(
    builder: &mut Builder,
    instruction: &Instruction,
    function: fn(&mut Machine, &Op, Registers) -> Flow,
    ty: Type,
) -> Option<()> {
    let [base, data, _] = builder.sources(instruction)?;
    let mut offset = builder.source(instruction.addressing.scalar_offset, Type::B32)?;
    if instruction.row.name.starts_with("s_scratch") {
        let scaled = builder.scalar_temporary();
        builder.emit(scalar(|lines: u32| 64 * u64::from(lines)), scaled, &[offset]);
        offset = Source::pair(scaled);
    }
    let space =
        if instruction.row.sources[0] == Type::B128 { Space::Buffer } else { Space::Global };
    if builder.probing.is_some() {
        let place = (space, instruction.addressing.offset.unwrap_or(0));
        let shape = (instruction.row.form, 4 * usize::from(ty.words()));
        return probe::access(builder, place, shape, &[base, data, offset], probe::scalar());
    }
    let way = builder.next_way();
    let op =
        builder.emit(Action::indirect(function), slot(instruction.result), &[base, data, offset]);
    op.immediate = i64::from(instruction.addressing.offset.unwrap_or(0)) as u64;
    op.space = space;
    (op.words, op.way) = (ty.words(), way);
    op.atomic = if let Form::Atomic(atomic) = instruction.row.form { atomic } else { Atomic::Swap };
    Some(())
}

/// The access to word `index`. The low two bits of an address are ignored.
fn request<'a>(
    machine: &Machine,
    op: &'a Op,
    registers: Registers,
    index: u8,
) -> Option<Request<'a>> {
    let [base, _, offset] = op.sources;
    let offset =
        registers.first(offset).wrapping_add(op.immediate).wrapping_add(4 * u64::from(index));
    let address = if op.space == Space::Buffer {
        let buffer = Descriptor::read(registers, base.0);
        let inside = offset < buffer.records * buffer.stride.max(1);
        if inside { (buffer.base + offset) & !3 } else { OUTSIDE_BUFFER }
    } else {
        registers.first(base).wrapping_add(offset) & !3
    };
    Request::new(machine, op, registers, 0, address)
}

fn load(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    if load_at_once(machine, op, registers).is_some() {
        return Flow::Next;
    }
    // The result may overwrite the address, so it is written last.
    let mut words = [0; 16];
    for (index, word) in (0..op.words).zip(&mut words) {
        let request = request(machine, op, registers, index);
        *word = request.map_or(0, |request| u32::from_le_bytes(request.load(machine)));
    }
    (0..op.words).zip(words).for_each(|(index, word)| registers.set(op.result, index, word));
    machine.check_fault(op)
}

/// Every wave starts by loading its arguments, which lie in one region.
fn load_at_once(machine: &mut Machine, op: &Op, registers: Registers) -> Option<()> {
    (op.space == Space::Global).then_some(())?;
    let [base, _, offset] = op.sources.map(|source| registers.first(source));
    let address = base.wrapping_add(offset).wrapping_add(op.immediate) & !3;
    let region = machine.region(op, address);
    region.pointer(address, 4 * u64::from(op.words), false)?;
    for index in 0..op.words {
        let word = region.load(address + 4 * u64::from(index))?;
        registers.set(op.result, index, u32::from_le_bytes(word));
    }
    Some(())
}

fn store(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    for index in 0..op.words {
        if let Some(request) = request(machine, op, registers, index) {
            request
                .watched(machine, 4)
                .store(machine, registers.get(op.sources[1].0, index).to_le_bytes());
        }
    }
    machine.check_fault(op)
}

fn update(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    let Source(data, _) = op.sources[1];
    let data = [data, data.after(op.words)].map(|datum| registers.pair(datum));
    let old = request(machine, op, registers, 0).map_or(0, |request| {
        request.watched(machine, 4 * u64::from(op.words)).update(machine, data)
    });
    (0..op.words).for_each(|index| registers.set(op.result, index, (old >> (32 * index)) as u32));
    machine.check_fault(op)
}
