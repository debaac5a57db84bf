//! Loads, stores and atomic operations, through every way to make an address.

use fastrand::Rng;
use isa::{Arch, Encoding, Form, Row, Type};
use wave::LANES;

use crate::bench::{A0, Bench, GLOBAL, MEMORY_SIZE, State, registers};
use crate::model::extreme;
use crate::numbers::{Kind, U32, field, replace};

/// The registers of the data, of the second datum of LDS instructions, and of the result.
const DATA: usize = 4;
const SECOND: usize = 8;
const RESULT: usize = 32;
const SHARED_APERTURE: u64 = 1 << 48;
const PRIVATE_APERTURE: u64 = 2 << 48;

pub fn cases(bench: &mut Bench) {
    bench.rows(&[Encoding::Flat]).for_each(|row| flat(bench, row));
    let unformatted = bench.rows(&[Encoding::Mubuf]).filter(|row| !row.name.contains("format"));
    unformatted.for_each(|row| buffer(bench, row));
    bench.rows(&[Encoding::Ds]).for_each(|row| lds(bench, row));
    bench.rows(&[Encoding::Smem]).for_each(|row| scalar(bench, row));
    bench.case(
        "buffer_load_dwordx2 v[32:33], v0, s[0:3], 0 offen; buffer_store_dword v4, v0, s[0:3], 0 offen offset:4",
        |state, _| {
            state.set_scalar(0, 4, u128::from(GLOBAL) | 100 << 64);
            state.v[0] = [96; LANES];
        },
        // Outside a buffer, a load gives zero and a store is dropped.
        |state, _| state.active().for_each(|lane| state.set(RESULT, 2, lane, read(&state.global, &[96, 97, 98, 99]))),
    );
    let types = [(0, "u8"), (1, "u16"), (2, "u32"), (4, "i8"), (5, "i16")];
    for (number, name) in
        types.into_iter().filter(|_| bench.arch < Arch::Gfx90a).collect::<Vec<_>>()
    {
        bench.case(
            "v_mov_b32 v32, lds_direct",
            move |state, _| state.m0 = number << 16 | 40,
            move |state, _| {
                let value = Kind::named(name).unwrap().integer(read(&state.lds, &[40, 41, 42, 43]));
                state.active().for_each(|lane| state.v[RESULT][lane] = value as u32);
            },
        );
    }
    if bench.arch >= Arch::Gfx90a {
        bench.case(
            "ds_write_b32 v0, a4; ds_read_b32 a32, v0",
            |state, _| state.v[0] = std::array::from_fn(|lane| 4 * lane as u32),
            |state, _| {
                for lane in state.active() {
                    state.v[A0 + RESULT][lane] = state.v[A0 + DATA][lane];
                    state.lds[4 * lane..][..4]
                        .copy_from_slice(&state.v[A0 + DATA][lane].to_le_bytes());
                }
            },
        );
    }
}

pub fn read(memory: &[u8], places: &[usize]) -> u128 {
    places.iter().rev().fold(0, |value, &place| value << 8 | u128::from(memory[place]))
}

pub fn write(memory: &mut [u8], places: &[usize], value: u128) {
    places.iter().zip(value.to_le_bytes()).for_each(|(&place, byte)| memory[place] = byte);
}

/// What a mnemonic says about an access.
#[derive(Clone)]
struct Access {
    /// `load`, `store`, or the atomic operation.
    operation: String,
    kind: Kind,
    bytes: usize,
    /// The lowest bit of the half of the register that it uses, if only one.
    half: Option<u32>,
}

impl Access {
    fn of(mnemonic: &str) -> Self {
        let parts: Vec<_> = mnemonic.split('_').collect();
        let has = |part| parts.contains(&part);
        let named = |part: &&str| match *part {
            "ubyte" | "byte" => Kind::named("u8"),
            "sbyte" => Kind::named("i8"),
            "ushort" | "short" => Kind::named("u16"),
            "sshort" => Kind::named("i16"),
            "x2" => Kind::named("u64"),
            _ if let Some(count) = part.strip_prefix("dwordx") => {
                Some(Kind::unsigned(32 * count.parse::<u32>().unwrap()))
            }
            _ => Kind::named(part),
        };
        let mut kind = parts.iter().find_map(named).unwrap_or(U32);
        let noise = ["s", "ds", "buffer", "scratch", "atomic", "pk"];
        let operation = match *parts.iter().find(|part| !noise.contains(part)).unwrap() {
            name @ ("smin" | "smax" | "umin" | "umax") => {
                kind.signed = name.starts_with('s');
                &name[1..]
            }
            name if name.starts_with("read") => "load",
            name if name.starts_with("write") => "store",
            name if name.starts_with("wrxchg") => "swap",
            name => name,
        };
        let bytes = if has("pk") { 4 } else { kind.bits as usize / 8 };
        Self {
            operation: operation.into(),
            kind,
            bytes,
            half: has("d16").then_some(16 * u32::from(has("hi"))),
        }
    }

    fn words(&self) -> usize {
        self.bytes.div_ceil(4)
    }

    /// Does it to the bytes at `places`, and gives the new value of the result's registers.
    fn perform(
        &self,
        memory: &mut [u8],
        places: &[usize],
        [data, second, result]: [u128; 3],
    ) -> u128 {
        let old = read(memory, places);
        match &*self.operation {
            "load" => {
                let value = if self.bytes < 4 { self.kind.integer(old) as u128 } else { old };
                return self.half.map_or(value, |lowest| replace(result, lowest, 16, value));
            }
            "store" => write(memory, places, data >> self.half.unwrap_or(0)),
            _ => {
                let width = self.kind.bits;
                let parts = (0..8 * self.bytes as u32).step_by(width as usize);
                let new = parts
                    .map(|at| field(self.combine([old >> at, data >> at, second]), 0, width) << at);
                write(memory, places, new.sum());
            }
        }
        old
    }

    fn combine(&self, [old, data, second]: [u128; 3]) -> u128 {
        let kind = self.kind;
        let [x, y, z] = [old, data, second].map(|bits| kind.integer(bits));
        (match &*self.operation {
            "add" if kind.is_float() => return kind.encode(kind.real(old) + kind.real(data)),
            "min" | "max" if kind.is_float() => return extreme(kind, self.operation == "max", old, data),
            "cmpst" if kind.is_float() => [x, z][usize::from(kind.real(old) == kind.real(data))],
            "cmpst" => [x, z][usize::from(x == y)],
            "cmpswap" => [x, y][usize::from(x == kind.integer(data >> kind.bits))],
            "condxchg32" => [0, 32].map(|at| if y >> at >> 31 & 1 == 1 { field(data, at, 31) } else { field(old, at, 32) } << at).iter().sum::<u128>() as i128,
            "swap" => y,
            "add" => x + y,
            "sub" => x - y,
            "rsub" => y - x,
            "min" => x.min(y),
            "max" => x.max(y),
            "and" => x & y,
            "or" => x | y,
            "xor" => x ^ y,
            "mskor" => x & !y | z,
            "inc" => [x + 1, 0][usize::from(x >= y)],
            "dec" => [x - 1, y][usize::from(x == 0 || x > y)],
            "wrap" => [x + z, x - y][usize::from(x >= y)],
            other => panic!("no model of {other}"),
        }) as u128
    }

    /// Fills memory and data with a few values, so that comparisons come out both ways.
    fn prepare(&self, state: &mut State, random: &mut Rng) {
        if !["load", "store"].contains(&&*self.operation) {
            let kind = self.kind;
            let finite = |random: &mut Rng| kind.encode((random.usize(..64) as f64 - 32.0) / 8.0);
            let few = [(); 4]
                .map(|()| if kind.is_float() { finite(random) } else { kind.sample(random) });
            let mut pick = || {
                (0..128 / kind.bits)
                    .map(|index| few[random.usize(..4)] << (index * kind.bits))
                    .sum::<u128>()
            };
            state.global = (0..MEMORY_SIZE / 16).flat_map(|_| pick().to_le_bytes()).collect();
            state.lds.clone_from(&state.global);
            for first in [DATA, SECOND, RESULT] {
                (0..LANES).for_each(|lane| state.set(first, 4, lane, pick()));
                state.set_scalar(first + 8, 4, pick());
            }
        }
    }
}

/// Offsets for the lanes: all alike, adjacent, or scattered.
fn offsets(random: &mut Rng, size: usize) -> [u32; LANES] {
    let shape = random.usize(..3);
    std::array::from_fn(|lane| (size * [3, lane, random.usize(..128)][shape]) as u32)
}

/// Where a lane's bytes are: whether in LDS, and the offset of the byte with each index.
type Locate = fn(&State, usize, usize) -> (bool, usize);

/// The place of a lane's private byte in scratch memory, which starts at [`GLOBAL`].
fn private(address: usize, lane: usize) -> (bool, usize) {
    (false, address / 4 * 256 + lane * 4 + address % 4)
}

/// Adds a case of a vector instruction, whose data is in the registers from `data`.
fn vector_case(
    bench: &mut Bench,
    text: String,
    row: &Row,
    data: usize,
    address: impl Fn(&mut State, [u32; LANES]) + 'static,
    locate: Locate,
) {
    let (access, returns) =
        (Access::of(row.name), row.result != Type::No && !text.ends_with("no result"));
    let (to_lds, prepared) = (text.contains("lds"), access.clone());
    let prepare = move |state: &mut State, random: &mut Rng| {
        prepared.prepare(state, random);
        state.m0 = 512;
        address(state, offsets(random, if prepared.bytes == 12 { 16 } else { prepared.bytes }));
    };
    bench.case(text.replace("no result", ""), prepare, move |state, _| {
        for lane in state.active() {
            let places: Vec<_> =
                (0..access.bytes).map(|byte| locate(state, lane, byte).1).collect();
            let operands = [data, SECOND, RESULT].map(|first| state.get(first, 4, lane));
            let memory = if locate(state, lane, 0).0 { &mut state.lds } else { &mut state.global };
            let result = access.perform(memory, &places, operands);
            if to_lds {
                state.lds[512 + 16 + 4 * lane..][..4]
                    .copy_from_slice(&(result as u32).to_le_bytes());
            } else if returns {
                state.set(RESULT, access.words(), lane, result);
            }
        }
    });
}

/// The option that makes an atomic operation return the old value.
fn returning(bench: &Bench, row: &Row) -> &'static str {
    match (row.form, bench.arch) {
        (Form::Atomic(_), Arch::Gfx908)
            if row.archs.contains(Arch::Gfx908) != row.archs.contains(Arch::Gfx906) =>
        {
            "no result"
        }
        (Form::Atomic(_), Arch::Gfx942) => "sc0",
        (Form::Atomic(_), _) => "glc",
        _ => "",
    }
}

fn flat(bench: &mut Bench, row: &'static Row) {
    fn at(state: &State, lane: usize) -> usize {
        state.v[0][lane] as u16 as usize + 16
    }
    let option = returning(bench, row);
    let operand = |first, ty: Type| (ty != Type::No).then(|| registers("v", first, ty.words()));
    let result = operand(RESULT, row.result).filter(|_| option != "no result");
    let text = |segment: &str, address: &str, base: Option<&str>| {
        let operands = [
            result.clone(),
            Some(address.into()),
            operand(DATA, row.sources[1]),
            base.map(String::from),
        ];
        format!(
            "{segment}_{} {} offset:16 {option}",
            row.name,
            Vec::from_iter(operands.into_iter().flatten()).join(", ")
        )
    };
    let based = |base: u64, mask: u32| {
        move |state: &mut State, offsets: [u32; LANES]| {
            (0..LANES).for_each(|lane| {
                state.set(0, 2, lane, (base + u64::from(offsets[lane] & mask)).into())
            });
            state.set_scalar(0, 3, GLOBAL.into());
        }
    };
    let global: Locate = |state, lane, byte| (false, at(state, lane) + byte);
    let scratch: Locate = |state, lane, byte| private(at(state, lane) + byte, lane);
    vector_case(bench, text("global", "v[0:1]", Some("off")), row, DATA, based(GLOBAL, !0), global);
    vector_case(bench, text("global", "v0", Some("s[0:1]")), row, DATA, based(0, !0), global);
    if !matches!(row.form, Form::Atomic(_)) {
        vector_case(bench, text("scratch", "v0", Some("off")), row, DATA, based(0, 63), scratch);
        vector_case(bench, text("scratch", "off", Some("s2")), row, DATA, based(0, 0), scratch);
        if bench.arch >= Arch::Gfx942 {
            vector_case(bench, text("scratch", "v0", Some("s2")), row, DATA, based(0, 63), scratch);
        }
    }
    let only_global = row.name.ends_with("add_f32") || row.name.ends_with("add_f16");
    if !(row.name.contains("lds") || only_global && bench.arch < Arch::Gfx942) {
        let generic = text("flat", "v[0:1]", None);
        vector_case(bench, generic.clone(), row, DATA, based(GLOBAL, !0), global);
        vector_case(
            bench,
            generic.clone(),
            row,
            DATA,
            based(SHARED_APERTURE, !0),
            |state, lane, byte| (true, at(state, lane) + byte),
        );
        vector_case(bench, generic, row, DATA, based(PRIVATE_APERTURE, 63), scratch);
    }
}

fn buffer(bench: &mut Bench, row: &'static Row) {
    if row.sources[0] == Type::No {
        return bench.exact(row.name, |_| ());
    }
    if row.form == Form::FromLds {
        // The descriptor adds the lane's number to the index, and has a stride of 8.
        let prepare = |state: &mut State, _: &mut Rng| {
            state.set_scalar(0, 4, u128::from(GLOBAL) | 8 << 48 | 64 << 64 | 1 << 119);
            state.m0 = 512;
        };
        let text = format!("{} s[0:3], 32 offset:16 lds", row.name);
        return bench.case(text, prepare, |state, _| {
            for lane in state.active() {
                state.global[48 + 8 * lane..][..4]
                    .copy_from_slice(&state.lds[528 + 4 * lane..][..4]);
            }
        });
    }
    let (option, data) = (
        returning(bench, row),
        registers("v", RESULT, row.result.words().max(row.sources[1].words())),
    );
    let text = |address: &str, mode: &str| {
        format!("{} {data}, {address}, s[0:3], 32 {mode} offset:16 {option}", row.name)
    };
    let described = |flags: u128, mask: u32| {
        move |state: &mut State, offsets: [u32; LANES]| {
            state.set_scalar(0, 4, u128::from(GLOBAL) | flags | (MEMORY_SIZE as u128) << 64);
            (state.v[0], state.v[1]) =
                (offsets.map(|offset| offset & mask), offsets.map(|offset| offset % 5));
            state.v.swap(0, usize::from(flags == 64 << 48));
        }
    };
    let linear: Locate = |state, lane, byte| (false, 48 + state.v[0][lane] as usize + byte);
    vector_case(bench, text("v0", "offen"), row, RESULT, described(0, !0), linear);
    vector_case(
        bench,
        text("v[0:1]", "idxen offen"),
        row,
        RESULT,
        described(64 << 48, !0),
        |state, lane, byte| {
            (false, 48 + 64 * state.v[0][lane] as usize + state.v[1][lane] as usize + byte)
        },
    );
    if !matches!(row.form, Form::Atomic(_)) {
        const AS_SCRATCH: u128 = 1 << 63 | 0x00ea_4fac << 96;
        let scratch: Locate = |state, lane, byte| {
            (false, 32 + private(16 + state.v[0][lane] as usize + byte, lane).1)
        };
        vector_case(bench, text("v0", "offen"), row, RESULT, described(AS_SCRATCH, 63), scratch);
        vector_case(bench, text("off", ""), row, RESULT, described(AS_SCRATCH, 0), scratch);
    }
    if ["buffer_load_dword", "buffer_load_ubyte"].contains(&row.name) {
        vector_case(
            bench,
            format!("{} v0, s[0:3], 32 offen offset:16 lds", row.name),
            row,
            RESULT,
            described(0, !0),
            linear,
        );
    }
}

fn lds(bench: &mut Bench, row: &'static Row) {
    let operands = [
        (RESULT, row.result),
        (0, row.sources[0]),
        (DATA, row.sources[1]),
        (SECOND, row.sources[2]),
    ];
    let operands = operands
        .iter()
        .filter(|it| it.1 != Type::No)
        .map(|&(first, ty)| registers("v", first, ty.words()));
    let text = format!("{} {}", row.name, Vec::from_iter(operands).join(", "));
    let address = |state: &mut State, offsets| state.v[0] = offsets;
    // Every access to the global data share is out of range.
    let reaches_memory =
        !["nop", "swizzle", "permute", "gws"].iter().any(|it| row.name.contains(it));
    if reaches_memory && bench.arch < Arch::Gfx90a {
        bench.exact(format!("{text} gds"), |state| {
            state.active().for_each(|lane| state.set(RESULT, row.result.words().into(), lane, 0));
        });
    }
    match row.name {
        "ds_nop" => bench.exact(text, |_| ()),
        name if name.contains("gws") || name.contains("ordered") => {}
        "ds_swizzle_b32" | "ds_permute_b32" | "ds_bpermute_b32" => {}
        "ds_append" | "ds_consume" => bench.case(
            text + " offset:16",
            |state, _| state.m0 = 64,
            |state, _| {
                let (places, count) = ([80, 81, 82, 83], u128::from(state.exec.count_ones()));
                let old = read(&state.lds, &places);
                write(
                    &mut state.lds,
                    &places,
                    if row.name == "ds_append" { old + count } else { old.wrapping_sub(count) },
                );
                state.active().for_each(|lane| state.set(RESULT, 1, lane, old));
            },
        ),
        name if name.contains("addtid") => {
            vector_case(bench, text + " offset:16", row, DATA, address, |_, lane, byte| {
                (true, 512 + 16 + 4 * lane + byte)
            });
        }
        name if name.contains("src2") => {
            two_places(bench, text + " offset:1024", row, |_| [0, 4096])
        }
        name if name.contains("2st64_") => {
            two_places(bench, text + " offset0:1 offset1:9", row, |size| [64 * size, 9 * 64 * size])
        }
        name if name.contains("2_") && !name.contains("32_") => {
            two_places(bench, text + " offset0:2 offset1:200", row, |size| [2 * size, 200 * size])
        }
        _ => vector_case(bench, text + " offset:16", row, DATA, address, |state, lane, byte| {
            (true, 16 + state.v[0][lane] as usize + byte)
        }),
    }
}

/// An LDS instruction with two addresses, whose offsets follow from the size of an element.
fn two_places(
    bench: &mut Bench,
    text: String,
    row: &'static Row,
    distances: fn(usize) -> [usize; 2],
) {
    let access = Access::of(row.name);
    let (prepared, size) = (access.clone(), access.bytes);
    let prepare = move |state: &mut State, random: &mut Rng| {
        prepared.prepare(state, random);
        state.v[0] = offsets(random, size);
    };
    bench.case(text, prepare, move |state, _| {
        for lane in state.active() {
            let places = distances(size).map(|distance| {
                Vec::from_iter((0..size).map(|byte| state.v[0][lane] as usize + distance + byte))
            });
            if row.name.contains("src2") {
                let datum = read(&state.lds, &places[1]);
                access.perform(&mut state.lds, &places[0], [datum, 0, 0]);
                continue;
            }
            for (index, data) in
                [DATA, SECOND].map(|first| state.get(first, 2, lane)).into_iter().enumerate()
            {
                let result = access.perform(&mut state.lds, &places[index], [data, 0, 0]);
                state.set(
                    RESULT + index * size / 4,
                    usize::from(row.result.words()) / 2,
                    lane,
                    result,
                );
            }
        }
    });
}

fn scalar(bench: &mut Bench, row: &'static Row) {
    const DATA: usize = 40;
    let base = registers("s", 0, row.sources[0].words().max(1));
    match row.form {
        _ if row.name.contains("discard") => {
            return bench.exact(format!("{} {base}, 0", row.name), |_| ());
        }
        _ if row.name.contains("dcache") => return bench.exact(row.name, |_| ()),
        Form::Probe => return bench.exact(format!("{} 7, {base}, 0", row.name), |_| ()),
        Form::Plain => return,
        _ => {}
    }
    let (access, data) = (
        Access::of(row.name),
        registers("s", DATA, row.result.words().max(row.sources[1].words())),
    );
    let (prepared, is_atomic) = (access.clone(), row.name.contains("atomic"));
    let prepare = move |state: &mut State, random: &mut Rng| {
        prepared.prepare(state, random);
        state.set_scalar(0, 4, u128::from(GLOBAL) | (MEMORY_SIZE as u128) << 64);
        state.s[6] = 8 * random.usize(..12) as u32;
    };
    let text =
        format!("{} {data}, {base}, s6 offset:16 {}", row.name, if is_atomic { "glc" } else { "" });
    bench.case(text, prepare, move |state, _| {
        let start = 16 + state.s[6] as usize * if row.name.contains("scratch") { 64 } else { 1 };
        for done in (0..access.bytes).step_by(16) {
            let (places, first) = (
                Vec::from_iter((done..access.bytes).take(16).map(|byte| start + byte)),
                DATA + done / 4,
            );
            let data = u128::from(state.pair(first)) | u128::from(state.pair(first + 2)) << 64;
            let result = access.perform(&mut state.global, &places, [data, 0, 0]);
            state.set_scalar(first, row.result.words().min(4).into(), result);
        }
    });
}
