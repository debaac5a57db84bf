//! Buffer accesses that convert between the components of an element in memory and registers.
//!
//! The descriptor gives the format unless the instruction does, so it is known only at run time.

use half::f16;
use isa::{Addressing, Form, Part};

use super::float::{Float, scale, split, truncate_to_f16};
use super::integer::{extract_signed, insert};
use super::transfer::{Address, Transfer};
use super::vector_memory::Descriptor;
use crate::access::{OUTSIDE_BUFFER, Request};
use crate::block::{Action, Flow, Op};
use crate::lanes::each;
use crate::machine::Machine;
use crate::registers::{Registers, Source};
use crate::translate::{Builder, slot};

/// The widths of each data format's components, from the lowest bit. The first means no buffer.
const WIDTHS: [&[u32]; 15] = [
    &[],
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8, 8, 8, 8],
    &[32, 32],
    &[16, 16, 16, 16],
    &[32, 32, 32],
    &[32, 32, 32, 32],
];
const SELECT_ONE: usize = 1;
const SELECT_FIRST: usize = 4;

/// Appends the access. Its immediate tells whether the instruction has a format, and which.
pub(super) fn transfer(
    builder: &mut Builder,
    addressing: Addressing,
    address: Address,
    Transfer { form, result, data: [data, _], .. }: Transfer,
) -> Option<()> {
    let (access, count): (fn(&mut Machine, &Op, Registers) -> Flow, _) = match form {
        Form::LoadFormat(count, Part::Whole) => (load::<32, 0>, count),
        Form::LoadFormat(count, Part::U16Low) => (load::<16, 0>, count),
        Form::LoadFormat(count, Part::U16High) => (load::<16, 16>, count),
        Form::StoreFormat(count, Part::Whole) => (store::<32, 0>, count),
        Form::StoreFormat(count, Part::U16Low) => (store::<16, 0>, count),
        Form::StoreFormat(count, Part::U16High) => (store::<16, 16>, count),
        _ => return None,
    };
    // An observer is not shown formatted accesses, and a probe must not make one.
    if builder.probing.is_some() {
        return Some(());
    }
    let data = result.unwrap_or(data);
    let format =
        addressing.format.map_or(0, |(data, number)| u32::from_le_bytes([1, data, number, 0]));
    let way = builder.next_way();
    let sources = [address.base, Source::word(slot(addressing.base))];
    let op = builder.emit(Action::indirect(access), data, &sources);
    (op.space, op.immediate, op.words, op.way) = (address.space, format.into(), count, way);
    Some(())
}

/// What the bits of a component mean, apart from their sign.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// An integer that stands for a fraction of its largest value.
    Normalized,
    /// An integer in memory, and a float in registers.
    Scaled,
    Integer,
    Float,
}

/// The type of a component, in memory or in a register.
#[derive(Clone, Copy, PartialEq)]
struct Number {
    meaning: Meaning,
    signed: bool,
    width: u32,
}

impl Number {
    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    fn largest(self) -> f64 {
        (self.mask() >> u32::from(self.signed)).into()
    }

    /// Its counterpart in `width` bits of a register.
    fn in_register(self, width: u32) -> Self {
        match self.meaning {
            Meaning::Integer => Self { width, ..self },
            _ => Self { meaning: Meaning::Float, signed: true, width },
        }
    }

    fn value(self, bits: u32) -> f64 {
        let integer = match (self.signed, self.width) {
            (false, _) => f64::from(bits),
            (true, 32) => f64::from(bits as i32),
            (true, width) => extract_signed(bits as i32, 0, width).into(),
        };
        match (self.meaning, self.width) {
            (Meaning::Normalized, _) => (integer / self.largest()).max(-1.0),
            (Meaning::Scaled | Meaning::Integer, _) => integer,
            (Meaning::Float, 32) => f32::from_bits(bits).into(),
            (Meaning::Float, 16) => f16::from_bits(bits as u16).into(),
            // The narrower floats are an f16 without its sign and its last bits.
            (Meaning::Float, width) => f16::from_bits((bits << (15 - width)) as u16).into(),
        }
    }

    /// The bits of the nearest number to `value`.
    fn bits(self, value: f64) -> u32 {
        let (largest, sign) = (self.largest(), f64::from(self.signed));
        let integer = match (self.meaning, self.width) {
            (Meaning::Normalized, _) => (value.clamp(-sign, 1.0) * largest).round_ties_even(),
            (Meaning::Scaled | Meaning::Integer, _) => {
                value.clamp(-sign * (largest + 1.0), largest)
            }
            (Meaning::Float, 32) => return (value as f32).to_bits(),
            (Meaning::Float, 16) => return <f16 as Float>::round(value).to_bits().into(),
            (Meaning::Float, _) if value.is_nan() => return self.mask(),
            (Meaning::Float, width) => return unsigned_float(value, width as i32 - 5),
        };
        integer as i64 as u32 & self.mask()
    }

    fn convert(self, bits: u32, to: Self) -> u32 {
        let bits = bits & self.mask();
        if self == to { bits } else { to.bits(self.value(bits)) }
    }
}

/// The nearest float that has no sign, five bits of exponent, and so many of fraction.
fn unsigned_float(value: f64, fraction_bits: i32) -> u32 {
    if value <= 0.0 {
        return 0;
    }
    let value = value.min(65536.0);
    let exponent = (split(value).1 - 1).max(-14);
    let units = scale(value, fraction_bits - exponent).round_ties_even() as u32;
    units + ((exponent + 14) << fraction_bits) as u32
}

/// The layout of the elements that an operation accesses.
struct Format {
    /// The lowest bit and the type of each component in memory.
    components: Vec<(u32, Number)>,
    /// The type of a component in a register.
    register: Number,
    /// What each of the instruction's components is, as in [`Descriptor::selects`].
    selects: Vec<usize>,
    bytes: u32,
    /// The distance between the words of an element.
    word_stride: u64,
}

impl Format {
    /// Nothing, if it is reserved.
    fn of(op: &Op, registers: Registers, register_width: u32) -> Option<Self> {
        let buffer = Descriptor::read(registers, op.sources[1].0);
        let ((data, number), selects) = match op.immediate.to_le_bytes() {
            [0, ..] => (buffer.format, buffer.selects),
            [_, data, number, ..] => ((data, number), [0, 1, 2, 3].map(|it| SELECT_FIRST + it)),
        };
        let meaning = match number {
            0 | 1 => Meaning::Normalized,
            2 | 3 => Meaning::Scaled,
            4 | 5 => Meaning::Integer,
            7 => Meaning::Float,
            _ => return None,
        };
        let word = Number { meaning, signed: number % 2 == 1, width: 32 };
        let (mut components, mut bits) = (Vec::new(), 0);
        for &width in *WIDTHS.get(usize::from(data))? {
            (meaning != Meaning::Float || width >= 10).then_some(())?;
            // Whole words are not converted.
            let number = if width == 32 { word.in_register(32) } else { Number { width, ..word } };
            components.push((bits, number));
            bits += width;
        }
        let selects = selects[..op.words.into()].to_vec();
        selects.iter().all(|select| !(SELECT_ONE + 1..SELECT_FIRST).contains(select)).then(|| {
            Self {
                components,
                register: word.in_register(register_width),
                selects,
                bytes: bits / 8,
                word_stride: 4 * buffer.interleaved.unwrap_or(1),
            }
        })
    }

    /// The accesses to the words of a lane's element, with their lowest bits; none outside the buffer.
    fn requests<'a>(
        &self,
        machine: &Machine,
        op: &'a Op,
        registers: Registers,
        lane: usize,
    ) -> Vec<(u32, Request<'a>)> {
        let first = registers.in_lane(op.sources[0], lane);
        let words = if first == OUTSIDE_BUFFER { 0 } else { self.bytes.div_ceil(4) };
        let request = |word: u32| {
            let address = first.wrapping_add(u64::from(word) * self.word_stride);
            Some((32 * word, Request::new(machine, op, registers, lane, address)?))
        };
        (0..words).filter_map(request).collect()
    }

    /// For each component in memory, which of a store's it gets; it is zero if the store lacks it.
    /// Scaled formats are for loads only.
    fn suppliers(&self) -> Option<Vec<Option<usize>>> {
        let supplier = |(index, (_, number)): (usize, &(u32, Number))| {
            let found = self.selects.iter().position(|&select| select == SELECT_FIRST + index);
            (number.meaning != Meaning::Scaled).then_some(found)
        };
        self.components.iter().enumerate().map(supplier).collect()
    }
}

/// The register and the lowest bit of a component, if each has `width` bits from bit `first` on.
fn place(index: usize, width: u32, first: u32) -> (usize, u32) {
    let bit = first + width * index as u32;
    (bit as usize / 32, bit % 32)
}

fn load<const WIDTH: u32, const FIRST: u32>(
    machine: &mut Machine,
    op: &Op,
    registers: Registers,
) -> Flow {
    let Some(format) = Format::of(op, registers, WIDTH) else { return machine.unsupported(op) };
    let to = format.register;
    for lane in each(registers.exec()) {
        let mut element = 0;
        for (lowest, request) in format.requests(machine, op, registers, lane) {
            let word = match format.bytes {
                1 => u8::from_le_bytes(request.load(machine)).into(),
                2 => u16::from_le_bytes(request.load(machine)).into(),
                _ => u32::from_le_bytes(request.load(machine)),
            };
            element |= u128::from(word) << lowest;
        }
        for (index, &select) in format.selects.iter().enumerate() {
            let component =
                select.checked_sub(SELECT_FIRST).and_then(|it| format.components.get(it));
            let bits = match component.map(|&(lowest, from)| ((element >> lowest) as u32, from)) {
                Some((bits, Number { meaning: Meaning::Float, width: 32, .. })) if WIDTH == 16 => {
                    truncate_to_f16(f32::from_bits(bits)).into()
                }
                Some((bits, from)) => from.convert(bits, to),
                None => to.bits(f64::from(select == SELECT_ONE)),
            };
            let (word, lowest) = place(index, WIDTH, FIRST);
            let old = registers.lane(op.result, word, lane);
            registers.set_lane(
                op.result,
                word,
                lane,
                insert(to.mask() << lowest, bits << lowest, old),
            );
        }
    }
    Flow::Next
}

/// Its data are where a load has its result.
fn store<const WIDTH: u32, const FIRST: u32>(
    machine: &mut Machine,
    op: &Op,
    registers: Registers,
) -> Flow {
    let format = Format::of(op, registers, WIDTH).and_then(|it| Some((it.suppliers()?, it)));
    let Some((suppliers, format)) = format else { return machine.unsupported(op) };
    for lane in each(registers.exec()) {
        let mut element = 0;
        for (&index, &(position, to)) in suppliers.iter().zip(&format.components) {
            let Some(index) = index else { continue };
            let (word, lowest) = place(index, WIDTH, FIRST);
            let bits = registers.lane(op.result, word, lane) >> lowest;
            element |= u128::from(format.register.convert(bits, to)) << position;
        }
        for (lowest, request) in format.requests(machine, op, registers, lane) {
            let word = (element >> lowest) as u32;
            let request = request.watched(machine, format.bytes.min(4).into());
            match format.bytes {
                1 => request.store(machine, [word as u8]),
                2 => request.store(machine, (word as u16).to_le_bytes()),
                _ => request.store(machine, word.to_le_bytes()),
            }
        }
    }
    Flow::Next
}
