//! Formatted and typed buffer instructions. The model takes a format's meaning from its name.

use fastrand::Rng;
use gpu::Fault;
use isa::{Encoding, Row};
use wave::{LANES, Yield};

use crate::bench::{Bench, CODE, GLOBAL, State, registers};
use crate::memory::{read, write};
use crate::numbers::{F16, F32, Kind, field, replace};

const DATA_FORMATS: &str = "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 \
                            8_8_8_8 32_32 16_16_16_16 32_32_32 32_32_32_32 RESERVED_15";
const NUMBER_FORMATS: [&str; 8] =
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];
const DATA: usize = 32;
/// The higher indices are outside the buffer.
const RECORDS: usize = 50;

/// Each architecture takes a fifth of the formats, so every instruction meets all of them.
pub fn cases(bench: &mut Bench) {
    let rows = bench.rows(&[Encoding::Mubuf, Encoding::Mtbuf]);
    for row in rows.filter(|row| row.name.contains("format")) {
        for format in (bench.arch as usize..128).step_by(5) {
            let access = Access::new(row, format);
            let (text, prepared) = (access.text(), access.clone());
            bench.case(
                text,
                move |state, random| prepared.prepare(state, random),
                move |state, actual| {
                    if access.perform(state, actual).is_none() {
                        let mnemonic = row.name.into();
                        state.outcome = Yield::Fault(Fault::Instruction { pc: CODE, mnemonic });
                    }
                },
            );
        }
    }
}

#[derive(Clone)]
struct Access {
    name: &'static str,
    /// Eight times the data format, plus the number format.
    format: usize,
    data: &'static str,
    number: &'static str,
    /// The type of a component in registers, and the lowest bit of each.
    register: Kind,
    places: Vec<u32>,
    swizzled: bool,
    to_lds: bool,
}

impl Access {
    fn new(&Row { name, .. }: &Row, format: usize) -> Self {
        let number = NUMBER_FORMATS[format % 8];
        let float = if name.contains("d16") { F16 } else { F32 };
        let integer = Kind { signed: number == "SINT", ..Kind::unsigned(float.bits) };
        let count = name.rsplit('_').next().unwrap().len() as u32;
        let first = if name.contains("_hi") { 16 } else { 0 };
        Self {
            name,
            format,
            data: DATA_FORMATS.split(' ').nth(format / 8).unwrap(),
            number,
            register: if number.ends_with("INT") { integer } else { float },
            places: (0..count).map(|index| first + index * float.bits).collect(),
            swizzled: format.is_multiple_of(3),
            to_lds: name == "buffer_load_format_x" && format.is_multiple_of(7),
        }
    }

    fn is_typed(&self) -> bool {
        self.name.starts_with('t')
    }

    fn text(&self) -> String {
        let (name, words) = (self.name, *self.places.last().unwrap() as usize / 32 + 1);
        let format =
            format!("format:[BUF_DATA_FORMAT_{},BUF_NUM_FORMAT_{}]", self.data, self.number);
        let format = if self.is_typed() { &format } else { "" };
        let address = format!("v0, s[0:3], 32 {format} idxen offset:16");
        match self.to_lds {
            true => format!("{name} {address} lds"),
            false => format!("{name} {}, {address}", registers("v", DATA, words)),
        }
    }

    fn prepare(&self, state: &mut State, random: &mut Rng) {
        let any = u128::from(random.u64(..));
        let selects = [0o7654, 0o7456, 0o4567, 0o1054, field(any, 0, 12)][random.usize(..5)];
        let format = if self.is_typed() { random.usize(..128) } else { self.format };
        let layout = 32 << 48 | u128::from(self.swizzled) << 63 | (RECORDS as u128) << 64;
        state.set_scalar(
            0,
            4,
            u128::from(GLOBAL) | layout | selects << 96 | (format as u128) << 108,
        );
        (state.v[0], state.m0) = (std::array::from_fn(|lane| (lane * 5 % LANES) as u32), 512);
        state.fill(DATA, 4, self.register, random);
    }

    /// The lowest bit and the type of each component. A name has the highest first.
    fn components(&self) -> Option<Vec<(u32, Kind)>> {
        if self.data.contains("RESERVED") || self.number.contains("RESERVED") {
            return None;
        }
        let mut end = 0;
        let component = |bits: u32| {
            end += bits;
            let kind = match (self.number, bits) {
                (_, 32) if self.register.is_float() => F32,
                ("FLOAT", 16) => F16,
                // As if it had a sign.
                ("FLOAT", 10 | 11) => Kind { bits: bits + 1, fraction: bits - 5, signed: true },
                ("FLOAT", _) => return None,
                (number, _) => Kind { signed: number.starts_with('S'), ..Kind::unsigned(bits) },
            };
            Some((end - bits, kind))
        };
        self.data.rsplit('_').filter_map(|bits| bits.parse().ok()).map(component).collect()
    }

    /// The integer that stands for 1, if they are fractions.
    fn unit(&self, kind: Kind) -> Option<f64> {
        (self.number.ends_with("NORM") && kind != F32).then(|| kind.saturate(i128::MAX) as f64)
    }

    fn loaded(&self, kind: Kind, bits: u128) -> u128 {
        let value = kind.real(bits);
        match self.unit(kind) {
            Some(unit) => self.register.encode(value.max(-unit) / unit),
            None if (kind, self.register) == (F32, F16) && value.is_finite() => {
                F16.round_with(value.clamp(-65504.0, 65504.0), |_, _| false)
            }
            None => self.register.encode(value),
        }
    }

    fn stored(&self, kind: Kind, bits: u128) -> u128 {
        let value = self.register.real(bits);
        match self.unit(kind) {
            Some(unit) => kind.encode((value * unit).clamp(-unit, unit).round_ties_even()),
            None if width(kind) < kind.bits && value <= 0.0 => 0,
            None => kind.encode(value),
        }
    }

    /// Gives nothing if the wave must stop.
    fn perform(&self, state: &mut State, actual: &State) -> Option<()> {
        let components = self.components()?;
        let selects = if self.is_typed() { 0o7654 } else { state.s[3] };
        let selects = (0..).map(|index| (selects >> (3 * index)) as usize % 8);
        let selects: Vec<_> = self.places.iter().copied().zip(selects).collect();
        selects.iter().all(|(_, select)| ![2, 3].contains(select)).then_some(())?;
        let stores = self.name.contains("store");
        let mut stored = Vec::new();
        for (select, &(lowest, kind)) in (4..).zip(&components).filter(|_| stores) {
            (kind == F32 || !self.number.ends_with("SCALED")).then_some(())?;
            stored.push((selects.iter().find(|it| it.1 == select).map(|it| it.0), lowest, kind));
        }

        let size = components.iter().map(|&(_, kind)| width(kind)).sum::<u32>() as usize / 8;
        for lane in state.active() {
            let index = state.v[0][lane] as usize;
            let address = |offset: usize| match self.swizzled {
                true => 32 + (index / 8 * 32 + offset / 4 * 4) * 8 + index % 8 * 4 + offset % 4,
                false => 32 + 32 * index + offset,
            };
            let bytes: Vec<_> = (16..16 + size).filter(|_| index < RECORDS).map(address).collect();
            let (mut element, mut data) = (read(&state.global, &bytes), state.get(DATA, 4, lane));
            for &(place, lowest, kind) in &stored {
                let seen = field(read(&actual.global, &bytes), lowest, width(kind));
                let bits =
                    place.map_or(0, |it| kind.tolerate(self.stored(kind, data >> it), seen, 0));
                element = replace(element, lowest, width(kind), bits);
            }
            write(&mut state.global, &bytes, element);

            let in_lds = Vec::from_iter((0..4).map(|byte| 512 + 16 + 4 * lane + byte));
            let seen =
                if self.to_lds { read(&actual.lds, &in_lds) } else { actual.get(DATA, 4, lane) };
            for &(place, select) in selects.iter().filter(|_| !stores) {
                let bits = match components.get(select.wrapping_sub(4)) {
                    Some(&(lowest, kind)) => self.loaded(kind, field(element, lowest, width(kind))),
                    None => self.register.encode(if select == 1 { 1.0 } else { 0.0 }),
                };
                let bits = self.register.tolerate(bits, seen >> place, 0);
                data = replace(data, place, self.register.bits, bits);
            }
            match self.to_lds {
                true => write(&mut state.lds, &in_lds, data),
                false => state.set(DATA, 4, lane, data),
            }
        }
        Some(())
    }
}

/// Its bits in memory, where the narrowest floats have no sign.
fn width(kind: Kind) -> u32 {
    kind.bits - u32::from(kind.is_float() && kind.bits < 16)
}
