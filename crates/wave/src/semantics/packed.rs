//! Instructions on pairs of values, mixed precision, and dot products.

use half::f16;
use isa::opcodes::{Vop1, Vop2, Vop3, Vop3p};
use isa::{Instruction, Opcode, Type, Unused};

use super::integer::{self, saturate_i32, saturate_u32};
use super::modifiers::half;
use super::{float, vector};
use crate::block::Action;
use crate::lanes::plain;
use crate::registers::{Source, Temporary};
use crate::translate::{Builder, slot};

pub(crate) fn vop3p(builder: &mut Builder, instruction: &Instruction, opcode: Vop3p) -> Option<()> {
    use Opcode::{Vop2 as Two, Vop3 as Three};
    use Vop3p::*;
    let (mad, fma) = (Three(Vop3::v_mad_f32), Three(Vop3::v_fma_f32));
    let clamp = instruction.modifiers.clamp;
    let each_half = match opcode {
        v_pk_mad_i16 => Three(Vop3::v_mad_i16),
        v_pk_mad_u16 => Three(Vop3::v_mad_u16),
        v_pk_mul_lo_u16 => Two(Vop2::v_mul_lo_u16),
        v_pk_add_i16 => Three(Vop3::v_add_i16),
        v_pk_sub_i16 => Three(Vop3::v_sub_i16),
        v_pk_add_u16 => Two(Vop2::v_add_u16),
        v_pk_sub_u16 => Two(Vop2::v_sub_u16),
        v_pk_lshlrev_b16 => Two(Vop2::v_lshlrev_b16),
        v_pk_lshrrev_b16 => Two(Vop2::v_lshrrev_b16),
        v_pk_ashrrev_i16 => Two(Vop2::v_ashrrev_i16),
        v_pk_max_i16 => Two(Vop2::v_max_i16),
        v_pk_min_i16 => Two(Vop2::v_min_i16),
        v_pk_max_u16 => Two(Vop2::v_max_u16),
        v_pk_min_u16 => Two(Vop2::v_min_u16),
        v_pk_fma_f16 => Three(Vop3::v_fma_f16),
        v_pk_add_f16 => Two(Vop2::v_add_f16),
        v_pk_mul_f16 => Two(Vop2::v_mul_f16),
        v_pk_min_f16 => Two(Vop2::v_min_f16),
        v_pk_max_f16 => Two(Vop2::v_max_f16),
        v_pk_fma_f32 => return words(builder, instruction, Three(Vop3::v_fma_f32)),
        v_pk_mul_f32 => return words(builder, instruction, Two(Vop2::v_mul_f32)),
        v_pk_add_f32 => return words(builder, instruction, Two(Vop2::v_add_f32)),
        v_pk_mov_b32 => return move_words(builder, instruction),
        v_mad_mix_f32 => return mixed(builder, instruction, mad, None),
        v_mad_mixlo_f16 => return mixed(builder, instruction, mad, Some(false)),
        v_mad_mixhi_f16 => return mixed(builder, instruction, mad, Some(true)),
        v_fma_mix_f32 => return mixed(builder, instruction, fma, None),
        v_fma_mixlo_f16 => return mixed(builder, instruction, fma, Some(false)),
        v_fma_mixhi_f16 => return mixed(builder, instruction, fma, Some(true)),
        v_dot2_f32_f16 => return dot(builder, instruction, plain(dot_f16)),
        v_dot2_i32_i16 => return dot(builder, instruction, integer_dot::<16, true>(clamp)),
        v_dot2_u32_u16 => return dot(builder, instruction, integer_dot::<16, false>(clamp)),
        v_dot4_i32_i8 => return dot(builder, instruction, integer_dot::<8, true>(clamp)),
        v_dot4_u32_u8 => return dot(builder, instruction, integer_dot::<8, false>(clamp)),
        v_dot8_i32_i4 => return dot(builder, instruction, integer_dot::<4, true>(clamp)),
        v_dot8_u32_u4 => return dot(builder, instruction, integer_dot::<4, false>(clamp)),
    };
    packed(builder, instruction, each_half)
}

/// One half of source `index`, as the low or the `high` half of the result sees it.
fn source_half(
    builder: &mut Builder,
    instruction: &Instruction,
    (index, source): (usize, Source),
    high: bool,
    temporary: Temporary,
) -> Source {
    let (modifiers, temporary) = (instruction.modifiers, temporary.slot());
    let masks =
        if high { [modifiers.op_sel_hi, modifiers.abs] } else { [modifiers.op_sel, modifiers.neg] };
    let [from_high, negated] = masks.map(|mask| mask >> index & 1 != 0);
    let ty = half_type(instruction.row.sources[index]);
    let source =
        if from_high { builder.extract(temporary, source, half(true), false) } else { source };
    let source = builder.change_sign(temporary, source, ty, false, negated);
    builder.flush_source(temporary, source, ty)
}

fn half_type(packed: Type) -> Type {
    if packed.is_float() { Type::F16 } else { Type::B16 }
}

fn packed(builder: &mut Builder, instruction: &Instruction, each_half: Opcode) -> Option<()> {
    let ty = half_type(instruction.row.result);
    let action = builder.kernel(instruction, each_half, ty)?;
    let sources = builder.sources(instruction)?;
    let halves = [Temporary::Result, Temporary::Spare].map(Temporary::slot);
    for (high, result) in [false, true].into_iter().zip(halves) {
        let sources = [0, 1, 2].map(|index| {
            source_half(
                builder,
                instruction,
                (index, sources[index]),
                high,
                Temporary::SOURCES[index],
            )
        });
        builder.emit(action, result, &sources);
        builder.finish_float(instruction, result, ty)?;
    }
    builder.emit(
        builder.simd.fast(integer::pack),
        slot(instruction.result),
        &halves.map(Source::word),
    );
    Some(())
}

/// The low or the high word of source `index`, as bit `index` of `mask` says.
fn word_of(sources: [Source; 3], index: usize, mask: u8) -> Source {
    Source::word(if mask >> index & 1 != 0 { sources[index].1 } else { sources[index].0 })
}

/// `each_word` on pairs of f32. The low result waits in a temporary, as it may overwrite a source.
fn words(builder: &mut Builder, instruction: &Instruction, each_word: Opcode) -> Option<()> {
    let (modifiers, action) = (instruction.modifiers, builder.rounding(each_word, Type::F32)?);
    let (sources, result, low) =
        (builder.sources(instruction)?, slot(instruction.result), Temporary::Result.slot());
    for (to, select, negate) in [
        (low, modifiers.op_sel, modifiers.neg),
        (result.after(1), modifiers.op_sel_hi, modifiers.abs),
    ] {
        let sources = [0, 1, 2].map(|index| {
            let (temporary, negated) = (Temporary::SOURCES[index].slot(), negate >> index & 1 != 0);
            let word = builder.change_sign(
                temporary,
                word_of(sources, index, select),
                Type::F32,
                false,
                negated,
            );
            builder.flush_source(temporary, word, Type::F32)
        });
        builder.emit(action, to, &sources);
        builder.finish_float(instruction, to, Type::F32)?;
    }
    builder.copy(result, low, 1)
}

fn move_words(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    let (modifiers, sources) = (instruction.modifiers, builder.sources(instruction)?);
    (modifiers.neg | modifiers.abs == 0).then_some(())?;
    let [low, high] = [0, 1].map(|index| word_of(sources, index, modifiers.op_sel).0);
    let copy = vector::vop1(builder.simd, Vop1::v_mov_b64)?;
    builder.emit(copy, slot(instruction.result), &[Source(low, high)]);
    Some(())
}

/// A multiply-add in f32, whose result may go as an f16 `to_high` or low half of its register.
fn mixed(
    builder: &mut Builder,
    instruction: &Instruction,
    opcode: Opcode,
    to_high: Option<bool>,
) -> Option<()> {
    let (modifiers, action) = (instruction.modifiers, builder.rounding(opcode, Type::F32)?);
    let mut sources = [Source::ZERO; 3];
    for (index, temporary) in Temporary::SOURCES.map(Temporary::slot).into_iter().enumerate() {
        let has = |mask: u8| mask >> index & 1 != 0;
        let ty = if has(modifiers.op_sel_hi) { Type::F16 } else { Type::F32 };
        let mut source = builder.source(instruction.sources[index], ty)?;
        if ty == Type::F16 {
            source = builder.extract(temporary, source, half(has(modifiers.op_sel)), false);
            builder.emit(plain(f16::to_f32), temporary, &[source]);
            source = Source::word(temporary);
        }
        source = builder.change_sign(
            temporary,
            source,
            Type::F32,
            has(modifiers.abs),
            has(modifiers.neg),
        );
        sources[index] = builder.flush_source(temporary, source, Type::F32);
    }
    let (result, whole) = (slot(instruction.result), Temporary::Result.slot());
    let Some(high) = to_high else {
        builder.emit(action, result, &sources);
        return builder.finish_float(instruction, result, Type::F32);
    };
    builder.emit(action, whole, &sources);
    let narrow = builder.rounding(Opcode::Vop1(Vop1::v_cvt_f16_f32), Type::F16)?;
    builder.emit(narrow, whole, &[Source::word(whole)]);
    builder.finish_float(instruction, whole, Type::F16)?;
    builder.deposit(result, whole, half(high), Unused::Preserve);
    Some(())
}

fn dot(builder: &mut Builder, instruction: &Instruction, action: Action) -> Option<()> {
    let (row, mut sources) = (instruction.row, builder.sources(instruction)?);
    for index in (0..2).filter(|&index| row.sources[index] != Type::B32) {
        let halves =
            [(false, Temporary::Result), (true, Temporary::Spare)].map(|(high, temporary)| {
                source_half(builder, instruction, (index, sources[index]), high, temporary)
            });
        let pair = Temporary::SOURCES[index].slot();
        builder.emit(builder.simd.fast(integer::pack), pair, &halves);
        sources[index] = Source::word(pair);
    }
    let negated = instruction.modifiers.neg & 4 != 0;
    sources[2] =
        builder.change_sign(Temporary::Third.slot(), sources[2], row.result, false, negated);
    builder.emit(action, slot(instruction.result), &sources);
    builder.finish_float(instruction, slot(instruction.result), row.result)
}

pub(super) fn dot_f16(a: u32, b: u32, c: f32) -> f32 {
    let half = |pair: u32, shift: u32| f64::from(f16::from_bits((pair >> shift) as u16));
    float::flush(
        (half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16) + f64::from(float::flush(c))) as f32,
    )
}

pub(super) fn integer_dot<const WIDTH: u32, const SIGNED: bool>(clamp: bool) -> Action {
    let exact = |a: u32, b: u32, c: u32| {
        let start = if SIGNED { i64::from(c as i32) } else { c.into() };
        start + integer::sum_fields([a, b], WIDTH, SIGNED, |a, b| a * b)
    };
    match clamp {
        true => plain(move |a: u32, b: u32, c: u32| match exact(a, b, c) {
            sum if SIGNED => saturate_i32(sum) as u32,
            sum => saturate_u32(sum),
        }),
        false => plain(move |a: u32, b: u32, c: u32| exact(a, b, c) as u32),
    }
}
