//! The scalar unit's arithmetic.

use isa::opcodes::{Sop1, Sop2, Sopc, Sopk};
use isa::{Instruction, Operand, register};

use super::control;
use super::integer::{self, found, nonzero, scalar_field};
use crate::block::Action;
use crate::kernel::scalar;
use crate::registers::{Slot, Source};
use crate::translate::{Builder, slot};

/// SCC is the third source.
pub(crate) fn sop2(builder: &mut Builder, instruction: &Instruction, opcode: Sop2) -> Option<()> {
    let [a, b, _] = builder.sources(instruction)?;
    let (result, sources) = (slot(instruction.result), [a, b, Source::word(Slot::SCC)]);
    match opcode {
        Sop2::s_cbranch_g_fork => control::fork(builder, a, b),
        Sop2::s_rfe_restore_b64 => control::call(builder, instruction, a),
        _ => _ = builder.emit(binary(opcode)?, result, &sources),
    }
    Some(())
}

fn binary(opcode: Sop2) -> Option<Action> {
    use Sop2::*;
    fn shift_and_add<const COUNT: u32>(a: u32, b: u32) -> (u32, bool) {
        let sum = (u64::from(a) << COUNT) + u64::from(b);
        (sum as u32, sum >> 32 != 0)
    }
    Some(match opcode {
        s_add_u32 => scalar(u32::overflowing_add),
        s_sub_u32 => scalar(u32::overflowing_sub),
        s_add_i32 => scalar(i32::overflowing_add),
        s_sub_i32 => scalar(i32::overflowing_sub),
        s_addc_u32 => scalar(integer::add_with_carry),
        s_subb_u32 => scalar(integer::subtract_with_borrow),
        s_min_i32 => scalar(|a: i32, b: i32| (a.min(b), a < b)),
        s_min_u32 => scalar(|a: u32, b: u32| (a.min(b), a < b)),
        s_max_i32 => scalar(|a: i32, b: i32| (a.max(b), a > b)),
        s_max_u32 => scalar(|a: u32, b: u32| (a.max(b), a > b)),
        s_cselect_b32 => scalar(|a: u32, b: u32, scc: bool| if scc { a } else { b }),
        s_cselect_b64 => scalar(|a: u64, b: u64, scc: bool| if scc { a } else { b }),
        s_and_b32 => scalar(|a: u32, b: u32| nonzero(a & b)),
        s_and_b64 => scalar(|a: u64, b: u64| nonzero(a & b)),
        s_or_b32 => scalar(|a: u32, b: u32| nonzero(a | b)),
        s_or_b64 => scalar(|a: u64, b: u64| nonzero(a | b)),
        s_xor_b32 => scalar(|a: u32, b: u32| nonzero(a ^ b)),
        s_xor_b64 => scalar(|a: u64, b: u64| nonzero(a ^ b)),
        s_andn2_b32 => scalar(|a: u32, b: u32| nonzero(a & !b)),
        s_andn2_b64 => scalar(|a: u64, b: u64| nonzero(a & !b)),
        s_orn2_b32 => scalar(|a: u32, b: u32| nonzero(a | !b)),
        s_orn2_b64 => scalar(|a: u64, b: u64| nonzero(a | !b)),
        s_nand_b32 => scalar(|a: u32, b: u32| nonzero(!(a & b))),
        s_nand_b64 => scalar(|a: u64, b: u64| nonzero(!(a & b))),
        s_nor_b32 => scalar(|a: u32, b: u32| nonzero(!(a | b))),
        s_nor_b64 => scalar(|a: u64, b: u64| nonzero(!(a | b))),
        s_xnor_b32 => scalar(|a: u32, b: u32| nonzero(!(a ^ b))),
        s_xnor_b64 => scalar(|a: u64, b: u64| nonzero(!(a ^ b))),
        s_lshl_b32 => scalar(|a: u32, b: u32| nonzero(a.wrapping_shl(b))),
        s_lshl_b64 => scalar(|a: u64, b: u32| nonzero(a.wrapping_shl(b))),
        s_lshr_b32 => scalar(|a: u32, b: u32| nonzero(a.wrapping_shr(b))),
        s_lshr_b64 => scalar(|a: u64, b: u32| nonzero(a.wrapping_shr(b))),
        s_ashr_i32 => scalar(|a: i32, b: u32| nonzero(a.wrapping_shr(b))),
        s_ashr_i64 => scalar(|a: i64, b: u32| nonzero(a.wrapping_shr(b))),
        s_bfm_b32 => scalar(integer::bit_mask),
        s_bfm_b64 => scalar(|a: u32, b: u32| (!u64::MAX.wrapping_shl(a)).wrapping_shl(b)),
        s_mul_i32 => scalar(u32::wrapping_mul),
        s_mul_hi_u32 => scalar(integer::multiply_high),
        s_mul_hi_i32 => scalar(integer::multiply_high_signed),
        s_bfe_u32 => {
            scalar(|a: u32, b: u32| nonzero(scalar_field(a.into(), b & 31, b, false) as u32))
        }
        s_bfe_i32 => {
            scalar(|a: i32, b: u32| nonzero(scalar_field(a.into(), b & 31, b, true) as u32))
        }
        s_bfe_u64 => scalar(|a: u64, b: u32| nonzero(scalar_field(a.into(), b & 63, b, false))),
        s_bfe_i64 => scalar(|a: i64, b: u32| nonzero(scalar_field(a.into(), b & 63, b, true))),
        s_absdiff_i32 => scalar(|a: i32, b: i32| nonzero(a.wrapping_sub(b).wrapping_abs())),
        s_lshl1_add_u32 => scalar(shift_and_add::<1>),
        s_lshl2_add_u32 => scalar(shift_and_add::<2>),
        s_lshl3_add_u32 => scalar(shift_and_add::<3>),
        s_lshl4_add_u32 => scalar(shift_and_add::<4>),
        s_pack_ll_b32_b16 => scalar(integer::pack),
        s_pack_lh_b32_b16 => scalar(|a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        s_pack_hh_b32_b16 => scalar(|a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        s_cbranch_g_fork | s_rfe_restore_b64 => return None,
    })
}

/// Each is an instruction of another encoding, with the constant as a source.
pub(crate) fn sopk(builder: &mut Builder, instruction: &Instruction, opcode: Sopk) -> Option<()> {
    use Sopk::*;
    let (signed, unsigned) = (instruction.immediate as i16 as u32, instruction.immediate.into());
    let (action, constant) = match opcode {
        s_movk_i32 => return set_word(builder, instruction, signed),
        s_cmovk_i32 => {
            (scalar(|old: u32, new: u32, scc: bool| if scc { new } else { old }), signed)
        }
        s_cmpk_eq_i32 => (comparison(Sopc::s_cmp_eq_i32)?, signed),
        s_cmpk_lg_i32 => (comparison(Sopc::s_cmp_lg_i32)?, signed),
        s_cmpk_gt_i32 => (comparison(Sopc::s_cmp_gt_i32)?, signed),
        s_cmpk_ge_i32 => (comparison(Sopc::s_cmp_ge_i32)?, signed),
        s_cmpk_lt_i32 => (comparison(Sopc::s_cmp_lt_i32)?, signed),
        s_cmpk_le_i32 => (comparison(Sopc::s_cmp_le_i32)?, signed),
        s_cmpk_eq_u32 => (comparison(Sopc::s_cmp_eq_u32)?, unsigned),
        s_cmpk_lg_u32 => (comparison(Sopc::s_cmp_lg_u32)?, unsigned),
        s_cmpk_gt_u32 => (comparison(Sopc::s_cmp_gt_u32)?, unsigned),
        s_cmpk_ge_u32 => (comparison(Sopc::s_cmp_ge_u32)?, unsigned),
        s_cmpk_lt_u32 => (comparison(Sopc::s_cmp_lt_u32)?, unsigned),
        s_cmpk_le_u32 => (comparison(Sopc::s_cmp_le_u32)?, unsigned),
        s_addk_i32 => (binary(Sop2::s_add_i32)?, signed),
        s_mulk_i32 => (binary(Sop2::s_mul_i32)?, signed),
        s_getreg_b32 => return control::get_hardware_register(builder, instruction),
        s_setreg_b32 | s_setreg_imm32_b32 => {
            return control::set_hardware_register(builder, instruction);
        }
        s_call_b64 => {
            let target = builder.constant(instruction.branch_target(builder.pc));
            control::call(builder, instruction, target);
            return Some(());
        }
        s_cbranch_i_fork => {
            let [mask, ..] = builder.sources(instruction)?;
            let target = builder.constant(instruction.branch_target(builder.pc));
            control::fork(builder, mask, target);
            return Some(());
        }
    };
    let [register, ..] = builder.sources(instruction)?;
    let sources = [register, builder.constant(constant.into()), Source::word(Slot::SCC)];
    builder.emit(action, slot(instruction.result), &sources);
    Some(())
}

fn set_word(builder: &mut Builder, instruction: &Instruction, value: u32) -> Option<()> {
    let set = Action::simple(|op, registers| registers.set(op.result, 0, op.immediate as u32));
    builder.emit(set, slot(instruction.result), &[]).immediate = value.into();
    Some(())
}

/// The result's old value is the second source, and SCC the third.
pub(crate) fn sop1(builder: &mut Builder, instruction: &Instruction, opcode: Sop1) -> Option<()> {
    let result = slot(instruction.result);
    match (opcode, instruction.sources[0].constant(instruction.row.sources[0])) {
        (Sop1::s_mov_b32, Some(value)) => return set_word(builder, instruction, value as u32),
        (Sop1::s_mov_b64, Some(value)) => builder.set_pair(result, value),
        (Sop1::s_getpc_b64, _) => builder.set_pair(result, builder.pc.wrapping_add(4)),
        _ => {
            let [source, ..] = builder.sources(instruction)?;
            let Some(action) = unary(opcode) else {
                return special_unary(builder, instruction, opcode, source);
            };
            builder.emit(action, result, &[source, Source::pair(result), Source::word(Slot::SCC)]);
        }
    }
    Some(())
}

fn unary(opcode: Sop1) -> Option<Action> {
    use Sop1::*;
    use integer::{quad_mask, replicate};
    Some(match opcode {
        s_mov_b32 => scalar(|a: u32| a),
        s_mov_b64 => scalar(|a: u64| a),
        s_cmov_b32 => binary(Sop2::s_cselect_b32)?,
        s_cmov_b64 => binary(Sop2::s_cselect_b64)?,
        s_not_b32 => scalar(|a: u32| nonzero(!a)),
        s_not_b64 => scalar(|a: u64| nonzero(!a)),
        s_wqm_b32 => scalar(|a: u32| nonzero(replicate(quad_mask(a.into()), 4) as u32)),
        s_wqm_b64 => scalar(|a: u64| nonzero(replicate(quad_mask(a), 4))),
        s_quadmask_b32 => scalar(|a: u32| nonzero(quad_mask(a.into()) as u32)),
        s_quadmask_b64 => scalar(|a: u64| nonzero(quad_mask(a))),
        s_bitreplicate_b64_b32 => scalar(|a: u32| replicate(a.into(), 2)),
        s_brev_b32 => scalar(u32::reverse_bits),
        s_brev_b64 => scalar(u64::reverse_bits),
        s_bcnt0_i32_b32 => scalar(|a: u32| nonzero(a.count_zeros())),
        s_bcnt0_i32_b64 => scalar(|a: u64| nonzero(a.count_zeros())),
        s_bcnt1_i32_b32 => scalar(|a: u32| nonzero(a.count_ones())),
        s_bcnt1_i32_b64 => scalar(|a: u64| nonzero(a.count_ones())),
        s_ff0_i32_b32 => scalar(|a: u32| integer::first_set(!a)),
        s_ff0_i32_b64 => scalar(|a: u64| found(a.trailing_ones(), 64)),
        s_ff1_i32_b32 => scalar(integer::first_set),
        s_ff1_i32_b64 => scalar(|a: u64| found(a.trailing_zeros(), 64)),
        s_flbit_i32_b32 => scalar(integer::leading_zeros),
        s_flbit_i32_b64 => scalar(|a: u64| found(a.leading_zeros(), 64)),
        s_flbit_i32 => scalar(integer::leading_signs),
        s_flbit_i32_i64 => scalar(|a: i64| found((a ^ a >> 63).leading_zeros(), 64)),
        s_sext_i32_i8 => scalar(|a: i32| i32::from(a as i8)),
        s_sext_i32_i16 => scalar(|a: i16| i32::from(a)),
        s_bitset0_b32 => scalar(|bit: u32, old: u32| old & !1_u32.wrapping_shl(bit)),
        s_bitset0_b64 => scalar(|bit: u32, old: u64| old & !1_u64.wrapping_shl(bit)),
        s_bitset1_b32 => scalar(|bit: u32, old: u32| old | 1_u32.wrapping_shl(bit)),
        s_bitset1_b64 => scalar(|bit: u32, old: u64| old | 1_u64.wrapping_shl(bit)),
        s_abs_i32 => scalar(|a: i32| nonzero(a.wrapping_abs())),
        _ => return None,
    })
}

/// Those that use the pc, EXEC or M0.
fn special_unary(
    builder: &mut Builder,
    instruction: &Instruction,
    opcode: Sop1,
    source: Source,
) -> Option<()> {
    use Sop1::*;
    let (result, exec) = (slot(instruction.result), Source::pair(Slot::EXEC));
    let (logic, sources) = match opcode {
        // A wave has no privilege to give up, so a return from a trap is a jump.
        s_setpc_b64 | s_swappc_b64 | s_rfe_b64 => {
            control::call(builder, instruction, source);
            return Some(());
        }
        s_cbranch_join => {
            control::join(builder, source);
            return Some(());
        }
        s_set_gpr_idx_idx => {
            control::set_m0_bits(builder, source, 0, 8);
            return Some(());
        }
        s_movrels_b32 | s_movrels_b64 => {
            return move_relative::<true>(builder, instruction, source);
        }
        s_movreld_b32 | s_movreld_b64 => {
            return move_relative::<false>(builder, instruction, source);
        }
        s_and_saveexec_b64 => (Sop2::s_and_b64, [source, exec]),
        s_or_saveexec_b64 => (Sop2::s_or_b64, [source, exec]),
        s_xor_saveexec_b64 => (Sop2::s_xor_b64, [source, exec]),
        s_nand_saveexec_b64 => (Sop2::s_nand_b64, [source, exec]),
        s_nor_saveexec_b64 => (Sop2::s_nor_b64, [source, exec]),
        s_xnor_saveexec_b64 => (Sop2::s_xnor_b64, [source, exec]),
        s_andn2_saveexec_b64 | s_andn2_wrexec_b64 => (Sop2::s_andn2_b64, [source, exec]),
        s_andn1_saveexec_b64 | s_andn1_wrexec_b64 => (Sop2::s_andn2_b64, [exec, source]),
        s_orn2_saveexec_b64 => (Sop2::s_orn2_b64, [source, exec]),
        s_orn1_saveexec_b64 => (Sop2::s_orn2_b64, [exec, source]),
        _ => return None,
    };
    let new = builder.scalar_temporary();
    builder.emit(binary(logic)?, new, &sources);
    let saves = !matches!(opcode, s_andn1_wrexec_b64 | s_andn2_wrexec_b64);
    builder.copy_pair(result, if saves { exec } else { Source::pair(new) });
    builder.copy_pair(Slot::EXEC, Source::pair(new));
    Some(())
}

/// M0 is added to the number of the source, or of the result. Past the last register, the hardware
/// reads `s0` and writes nothing.
fn move_relative<const SOURCE: bool>(
    builder: &mut Builder,
    instruction: &Instruction,
    source: Source,
) -> Option<()> {
    let indexed = if SOURCE { instruction.sources[0] } else { instruction.result };
    let Operand::Scalar(first, words) = indexed else { return None };
    let copy = Action::simple(|op, registers| {
        let number = op.immediate + u64::from(registers.get(Slot::M0, 0));
        let exists = number + u64::from(op.words) <= register::SGPR_COUNT.into();
        let indexed = Slot::scalar(if exists { number as u8 } else { 0 });
        let (result, value) = match SOURCE {
            true => (op.result, registers.pair(indexed)),
            false if exists => (indexed, registers.first(op.sources[0])),
            false => return,
        };
        (0..op.words).for_each(|word| registers.set(result, word, (value >> (32 * word)) as u32));
    });
    let op = builder.emit(copy, slot(instruction.result), &[source]);
    (op.immediate, op.words) = (first.into(), words);
    Some(())
}

pub(crate) fn sopc(builder: &mut Builder, instruction: &Instruction, opcode: Sopc) -> Option<()> {
    let sources = builder.sources(instruction)?;
    if opcode == Sopc::s_set_gpr_idx_on {
        let mode = builder.constant(instruction.immediate.into());
        control::set_m0_bits(builder, sources[0], 0, 8);
        control::set_m0_bits(builder, mode, 12, 4);
        builder.end(Action::new(control::set_indexing::<true>), 0);
    } else if opcode == Sopc::s_setvskip {
        builder.end(Action::new(control::set_vskip), 0).sources = sources;
    } else {
        builder.effect(comparison(opcode)?, 0).sources = sources;
    }
    Some(())
}

fn comparison(opcode: Sopc) -> Option<Action> {
    use Sopc::*;

    use super::fusion::comparison as compare;
    Some(match opcode {
        s_cmp_eq_i32 | s_cmp_eq_u32 => compare(|a: u32, b: u32| a == b),
        s_cmp_lg_i32 | s_cmp_lg_u32 => compare(|a: u32, b: u32| a != b),
        s_cmp_gt_i32 => compare(|a: i32, b: i32| a > b),
        s_cmp_ge_i32 => compare(|a: i32, b: i32| a >= b),
        s_cmp_lt_i32 => compare(|a: i32, b: i32| a < b),
        s_cmp_le_i32 => compare(|a: i32, b: i32| a <= b),
        s_cmp_gt_u32 => compare(|a: u32, b: u32| a > b),
        s_cmp_ge_u32 => compare(|a: u32, b: u32| a >= b),
        s_cmp_lt_u32 => compare(|a: u32, b: u32| a < b),
        s_cmp_le_u32 => compare(|a: u32, b: u32| a <= b),
        s_cmp_eq_u64 => compare(|a: u64, b: u64| a == b),
        s_cmp_lg_u64 => compare(|a: u64, b: u64| a != b),
        s_bitcmp0_b32 => compare(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        s_bitcmp1_b32 => compare(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        s_bitcmp0_b64 => compare(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        s_bitcmp1_b64 => compare(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        s_setvskip | s_set_gpr_idx_on => return None,
    })
}
