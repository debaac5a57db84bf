//! Arithmetic that does not round to nearest, against the host's processor in the same mode.
#![allow(unsafe_code)]

use std::arch::asm;

use fastrand::Rng;
use isa::Arch;
use wave::LANES;

use crate::bench::{Bench, State};
use crate::model::times_two_to;
use crate::numbers::{F16, F32, F64, Kind, U32, replace};

/// The host's result from MXCSR and three sources.
type Host = fn(u32, [u64; 3]) -> u64;

/// The host's `$instruction`, whose sources are in `xmm0` to `xmm2`, and whose result is in `xmm0`.
macro_rules! host {
    ($instruction:literal) => {
        |control, [mut a, b, c]| {
            assert!(is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c"));
            let mut controls = [control, 0];
            // SAFETY: the host has the instruction, and MXCSR is restored before Rust goes on.
            unsafe {
                asm!(
                    "stmxcsr [{0} + 4]", "ldmxcsr [{0}]", $instruction, "ldmxcsr [{0} + 4]",
                    in(reg) &raw mut controls, inout("xmm0") a, in("xmm1") b, in("xmm2") c,
                    inout("rax") a as u32 as u64 => _,
                );
            }
            a
        }
    };
}

/// Up, down and toward zero, as MODE and as MXCSR number them.
const DIRECTIONS: [(u32, u32); 3] = [(1, 2), (2, 1), (3, 3)];

pub fn cases(bench: &mut Bench) {
    like_the_host(bench);
    narrow_results(bench);
}

/// A number of type `to`, rounded by the host from `a * b + c`. Rounding twice in one direction is
/// like rounding once.
fn directed(to: Kind, control: u32, [a, b, c]: [f64; 3]) -> f64 {
    let (fused, narrow): (Host, Host) =
        (host!("vfmadd213sd xmm0, xmm1, xmm2"), host!("cvtsd2ss xmm0, xmm0"));
    let halve: Host = host!("vcvtps2ph xmm0, xmm0, 4");
    let steps = [(64, fused), (32, narrow), (16, halve)].into_iter().filter(|it| it.0 >= to.bits);
    let bits = steps.fold(a.to_bits(), |bits, (_, step)| {
        step(0x1f80 | control << 13, [bits, b.to_bits(), c.to_bits()])
    });
    to.real(bits.into())
}

/// Each case has the type of its sources and of its result, and finds that from the sources and a
/// function that rounds `a * b + c` to a type.
fn narrow_results(bench: &mut Bench) {
    type Round<'a> = &'a dyn Fn(Kind, [f64; 3]) -> f64;
    type Model = fn(Kind, Round, [f64; 3]) -> f64;
    fn times(a: f64, b: f64) -> [f64; 3] {
        [a, b, 0_f64.copysign(a * b)]
    }
    let convert: Model = |to, round, [a, ..]| round(to, times(a, 1.0));
    let add: Model = |to, round, [a, b, _]| round(to, [a, 1.0, b]);
    let multiply: Model = |to, round, [a, b, _]| round(to, times(a, b));
    let fused: Model = |to, round, sources| round(to, sources);
    let twice: Model = |to, round, sources| {
        let [a, b, c] = sources.map(|source| to.flush(source));
        to.flush(round(to, [to.flush(round(to, times(a, b))), 1.0, c]))
    };
    let legacy: Model =
        |to, round, [a, b, _]| if a == 0.0 || b == 0.0 { 0.0 } else { round(to, times(a, b)) };
    let fraction: Model = |to, round, [a, ..]| match round(to, [a, 1.0, -a.floor()]) {
        1.0 => to.real(to.encode(1.0) - 1),
        rest => rest,
    };
    let shrink: Model = |to, round, [a, ..]| round(to, times(a, times_two_to(1.0, -9)));
    let grow: Model = |to, round, [a, ..]| round(to, times(a, 512.0));
    let scaled_back: Model = |to, round, [a, b, c]| {
        let unit = times_two_to(1.0, if c.abs() >= 2.0 { 64 } else { -64 });
        round(to, [a * unit, b, c * unit])
    };
    let (i16, u16) = (Kind::named("i16").unwrap(), Kind::unsigned(16));
    let mut all: Vec<(&str, Kind, Kind, Model)> = vec![
        ("v_cvt_f32_f64 v8, v[0:1]", F64, F32, convert),
        ("v_cvt_f16_f32 v8, v0", F32, F16, convert),
        ("v_cvt_f16_i16 v8, v0", i16, F16, convert),
        ("v_cvt_f16_u16 v8, v0", u16, F16, convert),
        ("v_add_f16 v8, v0, v4", F16, F16, add),
        ("v_sub_f16 v8, v0, -v4", F16, F16, add),
        ("v_subrev_f16 v8, -v0, v4", F16, F16, add),
        ("v_pk_add_f16 v8, v0, v4", F16, F16, add),
        ("v_mul_f16 v8, v0, v4", F16, F16, multiply),
        ("v_fma_f16 v8, v0, v4, v8", F16, F16, fused),
        ("v_mad_f16 v8, v0, v4, v8", F16, F16, twice),
        ("v_mul_legacy_f32 v8, v0, v4", F32, F32, legacy),
        ("v_fract_f16 v8, v0", F16, F16, fraction),
        ("v_fract_f32 v8, v0", F32, F32, fraction),
        ("v_fract_f64 v[8:9], v[0:1]", F64, F64, fraction),
        ("v_ldexp_f16 v8, v0, -9", F16, F16, shrink),
        ("v_ldexp_f32 v8, v0, -9", F32, F32, shrink),
        ("v_ldexp_f32 v8, v0, 9", F32, F32, grow),
        ("v_ldexp_f64 v[8:9], v[0:1], -9", F64, F64, shrink),
        ("v_ldexp_f64 v[8:9], v[0:1], 9", F64, F64, grow),
        ("s_mov_b64 vcc, -1; v_div_fmas_f32 v8, v0, v4, v8", F32, F32, scaled_back),
        ("s_mov_b64 vcc, 0; v_div_fmas_f64 v[8:9], v[0:1], v[4:5], v[8:9]", F64, F64, fused),
        ("v_floor_f32 v8, v0", F32, F32, |_, _, [a, ..]| a.floor()),
    ];
    all.extend(match bench.arch {
        Arch::Gfx900 => Some(("v_mad_f32 v8, v0, v4, v8", F32, F32, twice)),
        Arch::Gfx906 => Some(("v_fma_mix_f32 v8, v0, v4, v8", F32, F32, fused)),
        Arch::Gfx908 => Some(("v_pk_fmac_f16 v8, v0, v4", F16, F16, fused)),
        Arch::Gfx90a => Some(("v_pk_mul_f32 v[8:9], v[0:1], v[4:5]", F32, F32, multiply)),
        Arch::Gfx942 => None,
    });
    for (text, from, to, model) in all {
        let count = if text.starts_with("v_pk") { 2 } else { 1 };
        for (mode, control) in DIRECTIONS {
            let prepare = move |state: &mut State, random: &mut Rng| {
                state.mode |= mode << if (from, to) == (F32, F32) { 0 } else { 2 };
                [0, 4, 8].into_iter().for_each(|first| state.fill(first, 2, from, random));
            };
            bench.case(text, prepare, move |state, actual| {
                state.vcc = actual.vcc;
                for lane in state.active() {
                    // What becomes of the rest of the register is another test's concern.
                    let seen = actual.get(8, 2, lane);
                    let result = (0..count).map(|index| index * to.bits).fold(seen, |all, at| {
                        let sources = [0, 4, 8].map(|it| from.real(state.get(it, 2, lane) >> at));
                        let value = model(to, &|to, terms| directed(to, control, terms), sources);
                        replace(all, at, to.bits, to.tolerate(to.encode(value), seen >> at, 0))
                    });
                    state.set(8, 2, lane, result);
                }
            });
        }
    }
}

fn like_the_host(bench: &mut Bench) {
    let (single, double): (Host, Host) =
        (host!("vfmadd213ss xmm0, xmm1, xmm2"), host!("vfmadd213sd xmm0, xmm1, xmm2"));
    let all: [(&str, Kind, Arch, Host); 14] = [
        ("v_cvt_f32_i32 v8, v0", U32, Arch::Gfx900, host!("cvtsi2ss xmm0, eax")),
        ("v_cvt_f32_u32 v8, v0", U32, Arch::Gfx900, host!("cvtsi2ss xmm0, rax")),
        ("v_add_f32 v8, v0, v4", F32, Arch::Gfx900, host!("addss xmm0, xmm1")),
        ("v_sub_f32 v8, v0, v4", F32, Arch::Gfx900, host!("subss xmm0, xmm1")),
        ("v_subrev_f32 v8, v0, v4", F32, Arch::Gfx900, host!("vsubss xmm0, xmm1, xmm0")),
        ("v_mul_f32 v8, v0, v4", F32, Arch::Gfx900, host!("mulss xmm0, xmm1")),
        ("v_fma_f32 v8, v0, v4, v8", F32, Arch::Gfx900, single),
        ("v_fmac_f32 v8, v0, v4", F32, Arch::Gfx906, single),
        ("v_fmamk_f32 v8, v0, 0x40490fdb, v8", F32, Arch::Gfx942, single),
        ("v_fmaak_f32 v8, v0, v4, 0x40490fdb", F32, Arch::Gfx942, single),
        ("v_add_f64 v[8:9], v[0:1], v[4:5]", F64, Arch::Gfx900, host!("addsd xmm0, xmm1")),
        ("v_mul_f64 v[8:9], v[0:1], v[4:5]", F64, Arch::Gfx900, host!("mulsd xmm0, xmm1")),
        ("v_fma_f64 v[8:9], v[0:1], v[4:5], v[8:9]", F64, Arch::Gfx900, double),
        ("v_fmac_f64 v[8:9], v[0:1], v[4:5]", F64, Arch::Gfx90a, double),
    ];
    let arch = bench.arch;
    for (text, from, _, host) in all.into_iter().filter(|case| arch >= case.2) {
        let to = if from == F64 { F64 } else { F32 };
        for (mode, control) in DIRECTIONS.repeat(3) {
            let prepare = move |state: &mut State, random: &mut Rng| {
                state.mode |= mode << if to == F64 { 2 } else { 0 };
                [0, 4, 8].into_iter().for_each(|first| state.fill(first, 2, from, random));
                // In some lanes the terms cancel, or nearly.
                for lane in (0..LANES).step_by(8) {
                    let [a, b] = [0, 4].map(|first| to.real(state.get(first, 2, lane)));
                    state.set(8, 2, lane, to.encode(-a * b));
                    state.set(4, 2, lane + 1, state.get(0, 2, lane + 1) ^ to.sign());
                    state.set(4, 2, lane + 2, state.get(0, 2, lane + 2));
                }
            };
            bench.case(text, prepare, move |state, actual| {
                for lane in state.active() {
                    let mut sources = [0, 4, 8].map(|first| state.get(first, 2, lane) as u64);
                    if let Some(at) = ["fmamk", "fmaak"].iter().position(|it| text.contains(it)) {
                        sources[at + 1] = 0x4049_0fdb;
                    }
                    let bits = to.wrap(host(0x1f80 | control << 13, sources).into());
                    state.set(8, to.words(), lane, to.tolerate(bits, actual.get(8, 2, lane), 0));
                }
            });
        }
    }
}
