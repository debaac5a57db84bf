//! Arithmetic that does not round to nearest, against the host's processor in the same mode.
#![allow(unsafe_code)]

use std::arch::asm;

use isa::Arch;
use wave::LANES;

use crate::bench::{Bench, State};
use crate::numbers::{F32, F64, Kind, Random, U32};

/// The host's result from MXCSR and three sources.
type Host = fn(u32, [u64; 3]) -> u64;

/// The host's `$instruction`, whose sources are in `xmm0` to `xmm2`, and whose result is in `xmm0`.
macro_rules! host {
    ($instruction:literal) => {
        |control, [mut a, b, c]| {
            assert!(is_x86_feature_detected!("fma"));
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

pub fn cases(bench: &mut Bench) {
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
        // Up, down and toward zero, as MODE and as MXCSR number them.
        for (mode, control) in [(1, 2), (2, 1), (3, 3)].repeat(3) {
            let prepare = move |state: &mut State, random: &mut Random| {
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
