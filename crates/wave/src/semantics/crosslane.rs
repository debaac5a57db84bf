//! Instructions that move values between lanes, or between a lane and the scalar unit.

use isa::opcodes::{Ds, Vop1, Vop3};
use isa::{Dpp, Instruction, Opcode, Type};

use crate::LANES;
use crate::block::{Action, Flow, Op};
use crate::kernel::scalar;
use crate::lanes::{commit, each};
use crate::machine::Machine;
use crate::registers::{Registers, Slot, Source, Temporary};
use crate::translate::{Builder, slot};

/// `v_readlane_b32`, `v_writelane_b32` and `v_readfirstlane_b32`, which ignore EXEC.
pub(super) fn move_lane(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    fn read(op: &Op, registers: Registers, lane: usize) {
        registers.set(op.result, 0, registers.in_lane(op.sources[0], lane) as u32);
    }
    fn chosen(op: &Op, registers: Registers) -> usize {
        registers.get(op.sources[1].0, 0) as usize % LANES
    }
    let (mut result, mut sources) = (slot(instruction.result), builder.sources(instruction)?);
    let copy = scalar(|a: u32| a);
    let action = match (instruction.row.opcode, instruction.sources[1].constant(Type::B32)) {
        (Opcode::Vop1(Vop1::v_readfirstlane_b32), _) => Action::simple(|op, registers| {
            read(op, registers, registers.exec().trailing_zeros() as usize % LANES);
        }),
        (Opcode::Vop3(Vop3::v_readlane_b32), None) => {
            Action::simple(|op, registers| read(op, registers, chosen(op, registers)))
        }
        (Opcode::Vop3(Vop3::v_readlane_b32), Some(lane)) => {
            sources[0].0 = sources[0].0.lane(lane as u8);
            copy
        }
        (_, None) => Action::simple(|op, registers| {
            let value = registers.get(op.sources[0].0, 0);
            registers.set_lane(op.result, 0, chosen(op, registers), value);
        }),
        (_, Some(lane)) => {
            result = result.lane(lane as u8);
            copy
        }
    };
    builder.emit(action, result, &sources);
    Some(())
}

/// Counts the bits for lower lanes in the half of a mask that starts at lane `FIRST`.
pub(super) fn count_lower_lanes<const FIRST: u32>(
    _: &mut Machine,
    op: &Op,
    registers: Registers,
) -> Flow {
    for lane in each(registers.exec()) {
        let [mask, start, _] = op.sources.map(|source| registers.in_lane(source, lane) as u32);
        let lower = u64::from(mask) << FIRST & ((1 << lane) - 1);
        registers.set_lane(op.result, 0, lane, start.wrapping_add(lower.count_ones()));
    }
    Flow::Next
}

/// The lane that `lane` reads under a DPP pattern, if any.
fn dpp_source(control: u16, lane: usize) -> Option<usize> {
    let (row, column, count) = (lane & !15, lane & 15, usize::from(control & 15));
    match control {
        0..0x100 => Some(quad_source(control, lane)),
        0x100..0x110 => (column + count < 16).then_some(lane + count),
        0x110..0x120 => column.checked_sub(count).map(|column| row + column),
        0x120..0x130 => Some(row + (column + 16 - count) % 16),
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        _ => Some(row + count),
    }
}

fn quad_source(pattern: u16, lane: usize) -> usize {
    lane & !3 | usize::from(pattern >> (2 * (lane & 3)) & 3)
}

/// Fetches `source` from other lanes, and narrows EXEC to the lanes that the instruction writes.
pub(super) fn begin_dpp(builder: &mut Builder, dpp: Dpp, source: Source) -> Source {
    const BOUND_CONTROL: u64 = 1 << 16;
    let fetch = Action::indirect(|_, op, registers| {
        let (exec, values) = (registers.exec(), op.sources[0]);
        let mut written = exec & registers.first(op.sources[1]);
        for lane in each(written) {
            let from = dpp_source(op.immediate as u16, lane).filter(|from| exec >> from & 1 != 0);
            let value = from.map_or(0, |from| registers.in_lane(values, from));
            registers.set_lane(op.result, 0, lane, value as u32);
            registers.set_lane(op.result, 1, lane, (value >> 32) as u32);
            if from.is_none() && op.immediate & BOUND_CONTROL == 0 {
                written &= !(1 << lane);
            }
        }
        registers.set_pair(Slot::EXEC, written);
        Flow::Next
    });
    let enabled = |lane: u32| dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1;
    let lanes = builder.constant((0..64).map(|lane| u64::from(enabled(lane)) << lane).sum());
    let result = Temporary::First.slot();
    builder.emit(fetch, result, &[source, lanes]).immediate =
        u64::from(dpp.control) | if dpp.bound_control { BOUND_CONTROL } else { 0 };
    Source::pair(result)
}

/// The exchanges that use the wiring of LDS, but not its memory. An inactive lane supplies zero.
pub(super) fn exchange(opcode: Ds, offset: u16) -> Option<Action> {
    fn addressed(op: &Op, registers: Registers, lane: usize) -> usize {
        (registers.in_lane(op.sources[0], lane) + op.immediate) as usize / 4 % LANES
    }
    fn gather(op: &Op, registers: Registers, data: Source, from: impl Fn(usize) -> usize) -> Flow {
        let (exec, values) = (registers.exec(), registers.row(data.0, 0));
        let value = |from: usize| if exec >> from & 1 != 0 { values[from] } else { 0 };
        commit(registers, op.result, &std::array::from_fn(|lane| value(from(lane))));
        Flow::Next
    }
    Some(Action::indirect(match opcode {
        Ds::ds_bpermute_b32 => |_, op, registers| {
            gather(op, registers, op.sources[1], |lane| addressed(op, registers, lane))
        },
        Ds::ds_permute_b32 => |_, op, registers| {
            let mut row = [0; LANES];
            for lane in each(registers.exec()) {
                row[addressed(op, registers, lane)] = registers.lane(op.sources[1].0, 0, lane);
            }
            commit(registers, op.result, &row);
            Flow::Next
        },
        Ds::ds_swizzle_b32 if offset < 0x8000 => |_, op, registers| {
            let [and, or, xor] = [0, 5, 10].map(|shift| op.immediate as usize >> shift & 31);
            gather(op, registers, op.sources[0], |lane| (lane & (32 | and) | or) ^ xor)
        },
        Ds::ds_swizzle_b32 if offset < 0xc000 => |_, op, registers| {
            gather(op, registers, op.sources[0], |lane| quad_source(op.immediate as u16, lane))
        },
        Ds::ds_swizzle_b32 if offset < 0xe000 => |_, op, registers| {
            let (fixed, count) = (op.immediate as usize & 31, op.immediate as usize >> 5 & 31);
            let step = if op.immediate & 0x400 != 0 { 32 - count } else { count };
            gather(op, registers, op.sources[0], |lane| {
                lane & (32 | fixed) | (lane + step) & 31 & !fixed
            })
        },
        Ds::ds_swizzle_b32 => |_, op, registers| {
            let fixed = op.immediate as usize & 31;
            let reversed =
                |lane: usize| usize::from((lane as u8).reverse_bits() >> 3) >> fixed.count_ones();
            gather(op, registers, op.sources[0], |lane| lane & (32 | fixed) | reversed(lane))
        },
        _ => return None,
    }))
}
