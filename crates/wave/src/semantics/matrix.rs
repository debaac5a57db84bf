//! The matrix unit. It uses every lane, whatever EXEC says.

use half::{bf16, f16};
use isa::{Broadcast, Element, Encoding, Form, Instruction, Row, Type};

use super::minifloat::{Bf8, Fp8};
use crate::LANES;
use crate::block::{Action, Flow, Op};
use crate::machine::Machine;
use crate::registers::{Registers, Slot, Source};
use crate::translate::{Builder, slot};

/// The most elements that one lane holds of a source, and of a result.
const MOST_INPUTS: usize = 16;
const MOST_WORDS: usize = 32;

/// Each source of the operation is its first and its last register, and its flag is the result's last.
pub(crate) fn mai(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    let (row, result) = (instruction.row, slot(instruction.result));
    let Form::Matrix(_, element, _) = row.form else {
        let [source, ..] = builder.sources(instruction)?;
        return builder.copy(result, source.0, 1);
    };
    let mut sources = [0, 1, 2].map(|index| {
        let first = slot(instruction.sources[index]);
        Source(first, first.after(row.sources[index].words() - 1))
    });
    let ty = if element == Element::Fp64 { Type::F64 } else { Type::F32 };
    if !sources[2].0.is_vector() {
        sources[2] = builder.source(instruction.sources[2], ty)?;
    }
    let number = Encoding::Mai.rows().iter().position(|other| other.opcode == row.opcode)? as u8;
    let Broadcast { cbsz, abid, blgp } = instruction.broadcast;
    let op = builder.emit(Action::indirect(multiply), result, &sources);
    op.flag = result.after(row.result.words() - 1);
    op.immediate =
        u64::from_le_bytes([number, cbsz, abid, blgp, instruction.modifiers.neg, 0, 0, 0]);
    Some(())
}

fn bits_in(element: Element) -> usize {
    match element {
        Element::Int8 | Element::Fp8 | Element::Bf8 => 8,
        Element::Fp16 | Element::Bf16 => 16,
        Element::Xf32 | Element::Fp32 => 32,
        Element::Fp64 => 64,
    }
}

/// The element in the low `bits`. An `f64` holds each exactly.
fn value(element: Element, bits: u64) -> f64 {
    match element {
        Element::Int8 => (bits as i8).into(),
        Element::Fp8 => Fp8::widen(bits as u32).into(),
        Element::Bf8 => Bf8::widen(bits as u32).into(),
        Element::Fp16 => f16::from_bits(bits as u16).into(),
        Element::Bf16 => bf16::from_bits(bits as u16).into(),
        Element::Xf32 => f32::from_bits(bits as u32 & !0x1fff).into(),
        Element::Fp32 => f32::from_bits(bits as u32).into(),
        Element::Fp64 => f64::from_bits(bits),
    }
}

/// The 32 bits of `lane` at `bit` of the registers from `first` on, and the next 32 if `wide`.
fn read(registers: Registers, first: Slot, lane: usize, bit: usize, wide: bool) -> u64 {
    let low = first.after((bit / 32) as u8);
    registers.in_lane(if wide { Source::pair(low) } else { Source::word(low) }, lane) >> (bit % 32)
}

/// A source: each lane has a run of adjacent elements along the depth.
struct Input {
    lanes: [[f64; MOST_INPUTS]; LANES],
    run: usize,
}

impl Input {
    fn read(registers: Registers, first: Slot, ty: Type, element: Element, negated: bool) -> Self {
        let width = bits_in(element);
        let mut input = Self { lanes: [[0.0; _]; _], run: 32 * usize::from(ty.words()) / width };
        for (lane, values) in input.lanes.iter_mut().enumerate() {
            for (index, slot) in values.iter_mut().enumerate().take(input.run) {
                let number =
                    value(element, read(registers, first, lane, index * width, width == 64));
                *slot = if negated { -number } else { number };
            }
        }
        input
    }

    /// Spreads each two elements over four places, by two bits for each from `first_bit` of `places`.
    fn expand(&mut self, registers: Registers, places: Slot, first_bit: usize) {
        for (lane, values) in self.lanes.iter_mut().enumerate() {
            let (kept, places) =
                (std::mem::take(values), read(registers, places, lane, first_bit, false));
            for index in 0..self.run {
                values[index / 2 * 4 + (places >> (2 * index)) as usize % 4] += kept[index];
            }
        }
        self.run *= 2;
    }
}

/// The lane that supplies `lane`'s part of the second matrix.
fn supplier(pattern: u8, lane: usize) -> usize {
    match pattern {
        0 => lane,
        1 | 2 => lane % 32 + 32 * usize::from(pattern - 1),
        3 => (lane + 16) % LANES,
        _ => lane % 16 + 16 * usize::from(pattern % 4),
    }
}

/// The block and the row of element `index` of a lane of the result, whose column is `lane % size`.
fn place(size: usize, wide: bool, lane: usize, index: usize) -> (usize, usize) {
    let (group, per_block) = (lane / size, size * size / LANES);
    match (size, wide) {
        (4, true) => (group % 4, group / 4),
        (4, false) => (group, index),
        (_, true) => (0, 4 * index + group),
        (_, false) => {
            (index / per_block, index % per_block / 4 * 4 * LANES / size + 4 * group + index % 4)
        }
    }
}

fn multiply(_: &mut Machine, op: &Op, registers: Registers) -> Flow {
    let [number, cbsz, abid, blgp, negated, ..] = op.immediate.to_le_bytes();
    let row: &Row = &Encoding::Mai.rows()[usize::from(number)];
    let Form::Matrix(size, first, second) = row.form else { return Flow::Next };
    let (size, wide) = (usize::from(size), first == Element::Fp64);
    let [mut a, b] = [(0, first), (1, second)].map(|(index, element)| {
        Input::read(
            registers,
            op.sources[index].0,
            row.sources[index],
            element,
            negated >> index & 1 != 0,
        )
    });
    let (width, mut addend) = (if wide { 2 } else { 1 }, op.sources[2]);
    let count = usize::from(row.result.words()) / width;
    let blocks = count * LANES / (size * size);
    if row.is_sparse() {
        let set = if cbsz == 0 { usize::from(abid) } else { 0 };
        a.expand(registers, addend.0, set * 2 * a.run % 32);
        addend.0 = op.result;
    }
    // Products of f64 ignore the broadcasts.
    let (shared, blgp) = if wide { (0, 0) } else { ((1 << cbsz).min(blocks) - 1, blgp) };

    let mut results = [[0; LANES]; MOST_WORDS];
    for (index, lane) in (0..count).flat_map(|index| (0..LANES).map(move |lane| (index, lane))) {
        let (block, matrix_row) = place(size, wide, lane, index);
        let from_block = block & !shared | usize::from(abid) & shared;
        let pairs = (0..LANES).step_by(size * blocks).flat_map(|start| {
            let across = &a.lanes[start + from_block * size + matrix_row][..b.run];
            across.iter().zip(&b.lanes[supplier(blgp, start + block * size + lane % size)])
        });
        let start = match addend.0.is_vector() {
            true => read(registers, addend.0, lane, 32 * width * index, wide),
            false => registers.first(addend),
        };
        let bits = accumulate(first, start ^ u64::from(negated >> 2) << 63, pairs);
        (0..width)
            .for_each(|word| results[width * index + word][lane] = (bits >> (32 * word)) as u32);
    }
    for (word, values) in (0..row.result.words()).zip(&results) {
        registers.set_row(op.result.after(word), 0, values);
    }
    Flow::Next
}

/// Adds products to the number whose bits are `start`. Those of narrow elements are rounded together.
fn accumulate<'a>(
    element: Element,
    start: u64,
    pairs: impl Iterator<Item = (&'a f64, &'a f64)>,
) -> u64 {
    let single = f32::from_bits(start as u32);
    match element {
        Element::Fp64 => {
            pairs.fold(f64::from_bits(start), |sum, (a, b)| a.mul_add(*b, sum)).to_bits()
        }
        Element::Fp32 => {
            pairs.fold(single, |sum, (a, b)| (*a as f32).mul_add(*b as f32, sum)).to_bits().into()
        }
        Element::Int8 => pairs.fold(start, |sum, (a, b)| sum.wrapping_add_signed((a * b) as i64)),
        _ => (pairs.fold(single.into(), |sum: f64, (a, b)| a * b + sum) as f32).to_bits().into(),
    }
}
