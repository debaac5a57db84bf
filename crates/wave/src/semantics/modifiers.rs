//! A vector instruction is its kernel, between operations that prepare the sources and finish the
//! result. Most instructions need none of those.

use half::f16;
use isa::opcodes::{Vop1, Vop2, Vop3};
use isa::{Form, Instruction, Opcode, Select, Type, Unused};

use super::float::{clamp, each_half, flush};
use super::{compare, crosslane, integer, rounding, vector};
use crate::block::Action;
use crate::lanes::plain;
use crate::registers::{Slot, Source, Temporary};
use crate::translate::{Builder, slot};

pub(super) fn half(high: bool) -> Select {
    Select { offset: if high { 16 } else { 0 }, width: 16 }
}

pub(crate) fn vector(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    match instruction.row.opcode {
        Opcode::Vop1(Vop1::v_nop | Vop1::v_clrexcp) => Some(()),
        Opcode::Vop1(Vop1::v_readfirstlane_b32)
        | Opcode::Vop3(Vop3::v_readlane_b32 | Vop3::v_writelane_b32) => {
            crosslane::move_lane(builder, instruction)
        }
        Opcode::Vop1(Vop1::v_swap_b32) => {
            let [a, b] = [instruction.result, instruction.sources[0]].map(slot);
            let spare = Temporary::Spare.slot();
            [(spare, a), (a, b), (b, spare)]
                .into_iter()
                .try_for_each(|(to, from)| builder.copy(to, from, 1))
        }
        Opcode::Vop3(Vop3::v_mqsad_u32_u8) => masked_windows(builder, instruction),
        _ => arithmetic(builder, instruction),
    }
}

/// The one instruction whose result fills four registers: each is that of a window of bytes.
fn masked_windows(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    let [bytes, reference, sums] = builder.sources(instruction)?;
    let (window, add) = (Temporary::First.slot(), Opcode::Vop3(Vop3::v_msad_u8));
    let add = builder.kernel(instruction, add, Type::B32)?;
    sums.0.is_vector().then_some(())?;
    for word in 0..4 {
        let count = builder.constant(8 * u64::from(word));
        builder.emit(vector::vop3(builder.simd, Vop3::v_lshrrev_b64)?, window, &[count, bytes]);
        let sources = [Source::word(window), reference, Source::word(sums.0.after(word))];
        builder.emit(add, slot(instruction.result).after(word), &sources);
    }
    Some(())
}

fn arithmetic(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    let row = instruction.row;
    let compares = matches!(row.opcode, Opcode::Vopc(_));
    let mut sources = builder.sources(instruction)?;
    let mut saved_exec = None;
    if let Some(dpp) = instruction.dpp {
        let saved = *saved_exec.insert(builder.scalar_temporary());
        builder.copy_pair(saved, Source::pair(Slot::EXEC));
        sources[0] = crosslane::begin_dpp(builder, dpp, sources[0]);
    }
    for (index, source) in sources.iter_mut().enumerate() {
        *source = prepare(builder, instruction, index, *source);
    }

    let result = slot(instruction.result);
    if compares {
        let (action, reversed) = compare::kernel(builder.simd, row);
        if reversed {
            sources.swap(0, 1);
        }
        builder.emit(action, result, &sources).flag = result;
    } else {
        let action = builder.kernel(instruction, row.opcode, row.result)?;
        let part = result_part(instruction);
        let whole = if part.is_some() { Temporary::Result.slot() } else { result };
        builder.emit(action, whole, &sources).flag = slot(instruction.carry);
        builder.finish_float(instruction, whole, row.result)?;
        if let Some((select, unused)) = part {
            builder.deposit(result, whole, select, unused);
        }
    }

    match saved_exec {
        _ if row.form == Form::CompareExec => builder.copy_pair(Slot::EXEC, Source::pair(result)),
        Some(saved) => builder.copy_pair(Slot::EXEC, Source::pair(saved)),
        None => {}
    }
    Some(())
}

fn prepare(
    builder: &mut Builder,
    instruction: &Instruction,
    index: usize,
    mut source: Source,
) -> Source {
    let (row, modifiers) = (instruction.row, instruction.modifiers);
    let (ty, temporary) = (row.sources[index], Temporary::SOURCES[index].slot());
    let has = |mask: u8| mask >> index & 1 != 0;
    let select = match instruction.sdwa {
        _ if ty == Type::No => return source,
        Some(sdwa) if index < 2 => sdwa.sources[index],
        _ if has(modifiers.op_sel) && matches!(ty, Type::B16 | Type::F16) => half(true),
        _ => Select::DWORD,
    };
    source = builder.extract(temporary, source, select, has(modifiers.sext));
    // A selection between floats may change their signs too.
    let signed_as = if row.form == Form::Select && index < 2 { Type::F32 } else { ty };
    source =
        builder.change_sign(temporary, source, signed_as, has(modifiers.abs), has(modifiers.neg));
    let classifies = row.name.contains("class");
    if classifies { source } else { builder.flush_source(temporary, source, ty) }
}

/// The part of its register that the result goes to, unless it fills all of it.
fn result_part(instruction: &Instruction) -> Option<(Select, Unused)> {
    let row = instruction.row;
    let is_half = matches!(row.result, Type::B16 | Type::F16);
    match (instruction.sdwa, row.form) {
        (Some(sdwa), _) => (sdwa.result != Select::DWORD).then_some((sdwa.result, sdwa.unused)),
        (_, Form::ToByte) => Some((
            Select { offset: 8 * (instruction.modifiers.op_sel >> 2), width: 8 },
            Unused::Preserve,
        )),
        (_, Form::Halves) if is_half => {
            Some((half(instruction.modifiers.op_sel & 8 != 0), Unused::Preserve))
        }
        _ => None,
    }
}

/// The kernel `$kernel` for the float type `$ty`, with `F` standing for that type.
macro_rules! for_float {
    ($ty:expr, $kernel:expr) => {
        match $ty {
            Type::F16 => {
                type F = f16;
                plain($kernel)
            }
            Type::F64 => {
                type F = f64;
                plain($kernel)
            }
            _ => {
                type F = f32;
                plain($kernel)
            }
        }
    };
}

/// Steps on the active lanes. Each uses `temporary` only if it has something to do.
impl Builder {
    /// The kernel of `opcode` for a result of type `ty`, which saturates if `instruction` clamps.
    pub(super) fn kernel(
        &self,
        instruction: &Instruction,
        opcode: Opcode,
        ty: Type,
    ) -> Option<Action> {
        // A conversion from a float always saturates.
        let on_integers = !ty.is_float() && !instruction.row.sources[0].is_float();
        let clamps = instruction.modifiers.clamp && on_integers;
        let saturating = clamps.then(|| vector::saturating(opcode)).flatten();
        saturating.or_else(|| self.rounding(opcode, ty))
    }

    /// The kernel of `opcode` that rounds a result of type `ty` as MODE says.
    pub(super) fn rounding(&self, opcode: Opcode, ty: Type) -> Option<Action> {
        rounding::kernel(self.mode, opcode, ty).or_else(|| vector::kernel(self.simd, opcode))
    }

    pub(super) fn copy(&mut self, to: Slot, from: Slot, words: u8) -> Option<()> {
        let copy = vector::vop1(self.simd, Vop1::v_mov_b32)?;
        for word in 0..words {
            self.emit(copy, to.after(word), &[Source::word(from.after(word))]);
        }
        Some(())
    }

    fn with_constants(
        &mut self,
        action: Action,
        result: Slot,
        source: Source,
        constants: [u32; 2],
    ) -> Source {
        let [b, c] = constants.map(|constant| self.constant(constant.into()));
        self.emit(action, result, &[source, b, c]);
        Source::word(result)
    }

    pub(super) fn extract(
        &mut self,
        temporary: Slot,
        source: Source,
        select: Select,
        signed: bool,
    ) -> Source {
        let action = match signed {
            _ if select == Select::DWORD => return source,
            true => self.simd.fast(integer::extract_signed),
            false => self.simd.fast(integer::extract),
        };
        self.with_constants(action, temporary, source, [select.offset.into(), select.width.into()])
    }

    /// Writes the low bits of `value`, which is spoiled, to a part of `result`.
    pub(super) fn deposit(&mut self, result: Slot, value: Slot, select: Select, unused: Unused) {
        let (source, low) = (Source::word(value), Select { offset: 0, ..select });
        self.extract(value, source, low, unused == Unused::SignExtend);
        let offset = self.constant(select.offset.into());
        let shifted = if unused == Unused::Preserve { value } else { result };
        self.emit(self.simd.fast(integer::shift_left), shifted, &[offset, source]);
        if unused == Unused::Preserve {
            let mask =
                self.constant(integer::bit_mask(select.width.into(), select.offset.into()).into());
            self.emit(
                self.simd.fast(integer::insert),
                result,
                &[mask, source, Source::word(result)],
            );
        }
    }

    pub(super) fn change_sign(
        &mut self,
        temporary: Slot,
        source: Source,
        ty: Type,
        abs: bool,
        neg: bool,
    ) -> Source {
        let (word, sign) = match ty {
            Type::F16 => (source.0, 1 << 15),
            Type::F16x2 => (source.0, 1 << 15 | 1 << 31),
            Type::F32 => (source.0, 1 << 31),
            Type::F64 => (source.1, 1 << 31),
            _ => return source,
        };
        let (logic, mask) = match (abs, neg) {
            (true, true) => (Vop2::v_or_b32, sign),
            (true, false) if ty == Type::F16 => (Vop2::v_and_b32, sign - 1),
            (true, false) => (Vop2::v_and_b32, !sign),
            (false, true) => (Vop2::v_xor_b32, sign),
            (false, false) => return source,
        };
        let action = vector::vop2(self.simd, logic);
        if ty == Type::F64 {
            let high =
                self.with_constants(action, temporary.after(1), Source::word(word), [mask, 0]);
            Source(source.0, high.0)
        } else {
            self.with_constants(action, temporary, Source::word(word), [mask, 0])
        }
    }

    pub(super) fn flush_source(&mut self, temporary: Slot, source: Source, ty: Type) -> Source {
        if !self.mode.flushes_source(ty) {
            return source;
        }
        self.emit(self.flush_kernel(ty), temporary, &[source]);
        Source::pair(temporary)
    }

    fn flush_kernel(&self, ty: Type) -> Action {
        match ty {
            Type::F16 => plain(flush::<f16>),
            Type::F16x2 => plain(|pair: u32| each_half(pair, 0, 0, |a, _, _| flush(a))),
            Type::F64 => plain(flush::<f64>),
            _ => self.simd.fast(flush::<f32>),
        }
    }

    /// Scales, flushes and clamps a `result` in place.
    pub(super) fn finish_float(
        &mut self,
        instruction: &Instruction,
        result: Slot,
        ty: Type,
    ) -> Option<()> {
        let (modifiers, value) = (instruction.modifiers, Source::pair(result));
        let scaling = match ty {
            Type::F16 => Opcode::Vop2(Vop2::v_ldexp_f16),
            Type::F32 => Opcode::Vop3(Vop3::v_ldexp_f32),
            Type::F64 => Opcode::Vop3(Vop3::v_ldexp_f64),
            Type::F32x2 => {
                self.finish_float(instruction, result, Type::F32)?;
                return self.finish_float(instruction, result.after(1), Type::F32);
            }
            Type::F16x2 => return self.finish_halves(instruction, result),
            _ => return Some(()),
        };
        if modifiers.omod != 0 && self.mode.scales_result(ty) {
            let power = [0, 1, 2, -1][usize::from(modifiers.omod)];
            self.with_constants(self.rounding(scaling, ty)?, result, value, [power as u32, 0]);
        }
        if self.mode.flushes_result(ty) {
            self.emit(self.flush_kernel(ty), result, &[value]);
        }
        if modifiers.clamp {
            let action = match self.mode.clamps_nan() {
                true => for_float!(ty, clamp::<F, true>),
                false => for_float!(ty, clamp::<F, false>),
            };
            self.emit(action, result, &[value]);
        }
        Some(())
    }

    fn finish_halves(&mut self, instruction: &Instruction, result: Slot) -> Option<()> {
        let [low, high] = [Temporary::First, Temporary::Second].map(Temporary::slot);
        for (temporary, is_high) in [(low, false), (high, true)] {
            self.extract(temporary, Source::word(result), half(is_high), false);
            self.finish_float(instruction, temporary, Type::F16)?;
        }
        self.emit(self.simd.fast(integer::pack), result, &[low, high].map(Source::word));
        Some(())
    }
}
