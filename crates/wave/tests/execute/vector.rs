//! The vector unit's arithmetic, with and without modifiers.

use fastrand::Rng;
use isa::{Arch, Encoding, Form, Row, Type};
use wave::LANES;

use crate::bench::{Bench, State, registers};
use crate::model::{Lane, Outcome, compute, times_two_to};
use crate::numbers::{F16, F32, F64, Kind, U32, field, parse, replace};

/// The registers of the result, of the mask that is a source, and of the one that is a result.
const RESULT: usize = 32;
const MASK_IN: usize = 8;
const MASK_OUT: usize = 10;
/// The literal of the instructions that must have one: 3.0 as an f16, and near it as an f32.
const LITERAL: u128 = 0x4200;

/// Parts of the mnemonics that have cases of their own.
const SPECIAL: [&str; 8] =
    ["lane", "v_nop", "clrexcp", "swap", "accvgpr", "div_scale", "div_fmas", "trig_preop"];

/// The operations that are tried with `clamp` too.
const CLAMPING: &str = "add sub subrev add_co sub_co subrev_co addc_co subb_co subbrev_co mad mul fma \
                        sad sad_hi msad qsad_pk mqsad_pk mqsad dot2 dot4 dot8 pk_add pk_sub pk_mad \
                        pk_mul_lo pk_min pk_max pk_lshlrev pk_lshrrev pk_ashrrev";

pub fn cases(bench: &mut Bench) {
    use Encoding::{Vop1, Vop2, Vop3, Vop3p, Vopc};
    for row in bench.rows(&[Vop1, Vop2, Vop3, Vopc, Vop3p]) {
        let operation = parse(row.name).0;
        let takes_clamp = CLAMPING.split(' ').any(|name| name == operation);
        for clamp in
            [false].into_iter().chain((takes_clamp && !row.name.contains("dot2_f")).then_some(true))
        {
            match row.form {
                _ if SPECIAL.iter().any(|part| row.name.contains(part)) => {}
                Form::Mixed => mixed(bench, row),
                _ if row.name.starts_with("v_pk_") => packed(bench, row, clamp),
                _ => plain(bench, row, clamp),
            }
        }
    }
    modifiers(bench);
    modifiers_of_pairs(bench);
    [F32, F64].into_iter().for_each(|kind| division(bench, kind));
    reduction_of_angles(bench);
    bench.exact("v_nop; v_clrexcp", |_| ());
}

/// Source N is at `4 * N`. Some lanes have equal sources.
fn fill(state: &mut State, random: &mut Rng, row: &Row) {
    let (operation, to, from) = parse(row.name);
    for (index, first) in [0, 4, 8, RESULT].into_iter().enumerate() {
        let is_float = row.sources[index.min(2)].is_float();
        let kind = if is_float == from.is_float() || from.bits == 8 { from } else { U32 };
        state.fill(first, 4, if index > 1 && to.bits > from.bits { to } else { kind }, random);
    }
    for lane in 0..LANES {
        if lane % 7 == 3 {
            state.set(4, 4, lane, state.get(0, 4, lane));
        }
        let [x, y, z] = [0, 4, 8].map(|first| from.real(state.get(first, 4, lane)));
        // What the cube instructions do with a NaN is not specified.
        if operation.starts_with("cube") && (x + y + z).is_nan() {
            [0, 4, 8].into_iter().for_each(|first| state.set(first, 4, lane, 0));
        }
        // The last step of a division gets the right magnitude, unless the operands are special.
        if operation.starts_with("div_fixup")
            && [y, z].iter().all(|it| it.is_finite() && *it != 0.0)
        {
            state.set(0, 4, lane, from.encode((z / y).copysign(x)));
        }
    }
}

fn lane_of(state: &State, number: usize) -> Lane {
    let sources = [0, 4, 8].map(|first| state.get(first, 4, number));
    Lane { number, sources, flag: state.pair(MASK_IN) >> number & 1 != 0, clamp: false }
}

/// Sets the result of each active lane, and returns the mask of flags.
fn each_lane(
    state: &mut State,
    actual: &State,
    words: usize,
    model: impl Fn(Lane, u128) -> Outcome,
) -> u64 {
    let outcomes: Vec<_> = state
        .active()
        .map(|lane| (lane, model(lane_of(state, lane), state.get(RESULT, 4, lane))))
        .collect();
    for (lane, outcome) in &outcomes {
        state.set(RESULT, words, *lane, outcome.settle(actual.get(RESULT, words, *lane), words));
    }
    outcomes.iter().map(|(lane, outcome)| u64::from(outcome.flag) << lane).sum()
}

fn operands(row: &Row) -> Vec<String> {
    let sources = (0..3).filter(|&index| row.sources[index] != Type::No);
    let mut all: Vec<_> =
        sources.map(|index| registers("v", 4 * index, row.sources[index].words())).collect();
    let literal = format!("{LITERAL:#x}");
    match row.form {
        Form::Select | Form::Carry => all[2] = registers("s", MASK_IN, 2u8),
        Form::Accumulate => drop(all.pop()),
        Form::TimesLiteral => all[1] = literal,
        Form::PlusLiteral => all[2] = literal,
        _ => {}
    }
    if sets_mask(row) {
        all.insert(0, registers("s", MASK_OUT, 2u8));
    }
    if !row.name.starts_with("v_cmp") {
        all.insert(0, registers("v", RESULT, row.result.words()));
    }
    all
}

fn sets_mask(row: &Row) -> bool {
    matches!(row.form, Form::Carry | Form::CarryOut | Form::Compare | Form::CompareExec)
}

fn plain(bench: &mut Bench, row: &'static Row, clamp: bool) {
    let text =
        format!("{} {} {}", row.name, operands(row).join(", "), if clamp { "clamp" } else { "" });
    let words = if row.name.starts_with("v_cmp") { 0 } else { row.result.words().into() };
    bench.case(
        text,
        |state, random| fill(state, random, row),
        move |state, actual| {
            let mask = each_lane(state, actual, words, |mut lane, old| {
                match row.form {
                    Form::Accumulate => lane.sources[2] = old,
                    Form::TimesLiteral => lane.sources[1] = LITERAL,
                    Form::PlusLiteral => lane.sources[2] = LITERAL,
                    _ => {}
                }
                let outcome = compute(row.name, Lane { clamp, ..lane });
                match (row.form, row.result) {
                    (Form::Halves, Type::B16 | Type::F16) => {
                        Outcome { bits: replace(old, 0, 16, outcome.bits), ..outcome }
                    }
                    (Form::ToByte, _) => {
                        Outcome { bits: replace(old, 0, 8, outcome.bits), ..outcome }
                    }
                    _ => outcome,
                }
            });
            if sets_mask(row) {
                state.set_scalar(MASK_OUT, 2, mask.into());
            }
            if row.name.starts_with("v_cmpx") {
                state.exec = mask;
            }
        },
    );
}

/// Each half is the instruction without `pk`, and the halves of the first source are swapped.
fn packed(bench: &mut Bench, row: &'static Row, clamp: bool) {
    let (kind, selects) = (parse(row.name).2, row.form != Form::Accumulate);
    let more = if row.sources[2] == Type::No { ["", ""] } else { [",0", ",1"] };
    let mut text = format!("{} {}", row.name, operands(row).join(", "));
    if selects {
        text += &format!(" op_sel:[1,0{}] op_sel_hi:[0,1{}]", more[0], more[1]);
    }
    let negates = selects && kind.is_float();
    text +=
        &if negates { format!(" neg_lo:[0,1{0}] neg_hi:[1,0{0}]", more[0]) } else { String::new() };
    text += if clamp { " clamp" } else { "" };
    bench.case(
        text,
        |state, random| fill(state, random, row),
        move |state, actual| {
            each_lane(state, actual, row.result.words().into(), |lane, old| {
                let [a, b, c] = lane.sources;
                let [low, high] = [0, kind.bits].map(|at| {
                    let mut sources = if selects {
                        [a >> (kind.bits - at), b >> at, c >> at]
                    } else {
                        [a >> at, b >> at, old >> at]
                    };
                    sources[usize::from(at == 0)] ^= if negates { kind.sign() } else { 0 };
                    compute(&row.name.replace("pk_", ""), Lane { sources, clamp, ..lane })
                });
                let high = if row.name == "v_pk_mov_b32" { field(b, 0, 32) } else { high.bits };
                Outcome { bits: low.bits | high << kind.bits, ..low }
            });
        },
    );
}

fn mixed(bench: &mut Bench, row: &'static Row) {
    let text = format!("{} v32, -v0, |v4|, v8 op_sel:[1,0,0] op_sel_hi:[1,0,1]", row.name);
    let prepare = |state: &mut State, random: &mut Rng| {
        [(0, F16), (4, F32), (8, F16)]
            .into_iter()
            .for_each(|(first, kind)| state.fill(first, 1, kind, random));
    };
    bench.case(text, prepare, |state, actual| {
        each_lane(state, actual, 1, |lane, old| {
            let [a, b, c] = lane.sources;
            let sources =
                [-F16.real(a >> 16), F32.real(b).abs(), F16.real(c)].map(|it| F32.encode(it));
            let single = compute(&format!("{}_f32", &row.name[..5]), Lane { sources, ..lane });
            let Some(at) = ["mixlo", "mixhi"].iter().position(|part| row.name.contains(part))
            else {
                return single;
            };
            Outcome {
                bits: replace(old, 16 * at as u32, 16, F16.encode(F32.real(single.bits))),
                kind: F16,
                ..single
            }
        });
    });
}

/// Each program comes with the type of its sources and result, MODE, and the result from the first
/// two sources and the old result.
fn modifiers(bench: &mut Bench) {
    type Model = fn(u128, u128, u128) -> u128;
    const USUAL: u32 = 0x3f0;
    const FLUSHING: u32 = 0x100;
    fn single(bits: u128) -> f64 {
        F32.real(bits)
    }
    fn flushed(kind: Kind, a: u128, b: u128) -> f64 {
        kind.flush(kind.round(kind.flush(kind.real(a)) * kind.flush(kind.real(b))))
    }
    fn signed(bits: u128, lowest: u32, count: u32) -> u128 {
        Kind { signed: true, ..Kind::unsigned(count) }.integer(bits >> lowest) as u128
    }
    let mut cases: Vec<(&str, Kind, u32, Model)> = vec![
        ("v_add_f32_e64 v32, -|v0|, -v4", F32, USUAL, |a, b, _| {
            F32.encode(-single(a).abs() - single(b))
        }),
        ("v_mul_f64 v[32:33], |v[0:1]|, -v[4:5]", F64, USUAL, |a, b, _| {
            F64.encode(F64.real(a).abs() * -F64.real(b))
        }),
        ("v_mul_f64 v[32:33], v[0:1], 0.15915494309189532", F64, USUAL, |a, _, _| {
            F64.encode(F64.real(a) * 0.15915494309189532)
        }),
        ("v_sub_f16_e64 v32, -4.0, |v4|", F16, USUAL, |_, b, _| {
            F16.encode(-4.0 - F16.real(b).abs())
        }),
        ("v_mul_f32 v32, 0x40490fdb, v4", F32, USUAL, |_, b, _| {
            F32.encode(single(0x4049_0fdb) * single(b))
        }),
        ("v_sqrt_f64 v[32:33], 9.0", F64, USUAL, |_, _, _| F64.encode(3.0)),
        ("v_xor_b32_sdwa v32, v0, v4 clamp", U32, USUAL, |a, b, _| a ^ b),
        ("v_add_u32 v32, -16, v4", U32, USUAL, |_, b, _| b + 0xffff_fff0),
        ("v_mul_f32 v32, v0, v4", F32, FLUSHING, |a, b, _| F32.encode(flushed(F32, a, b))),
        ("v_mul_f16 v32, v0, v4", F16, FLUSHING, |a, b, _| F16.encode(flushed(F16, a, b))),
        ("v_mul_f64 v[32:33], v[0:1], v[4:5]", F64, FLUSHING, |a, b, _| {
            F64.encode(flushed(F64, a, b))
        }),
        ("v_max_f32_e64 v32, 1.0, 2.0 mul:4", F32, FLUSHING, |_, _, _| F32.encode(8.0)),
        ("v_max_f32_e64 v32, 1.0, 1.0 div:2", F32, FLUSHING, |_, _, _| F32.encode(0.5)),
        ("v_max_f32_e64 v32, 1.0, 2.0 mul:2", F32, USUAL, |_, _, _| F32.encode(2.0)),
        ("v_add_i16 v32, v0, v4 op_sel:[1,0,1]", U32, USUAL, |a, b, old| {
            replace(old, 16, 16, (a >> 16) + b)
        }),
        ("v_mad_u32_u16 v32, v0, v4, v32 op_sel:[0,1,0,0]", U32, USUAL, |a, b, old| {
            field(a, 0, 16) * field(b, 16, 16) + old
        }),
        (
            "v_add_u32_sdwa v32, sext(v0), v4 dst_sel:DWORD src0_sel:BYTE_1 src1_sel:WORD_1",
            U32,
            USUAL,
            |a, b, _| signed(a, 8, 8).wrapping_add(field(b, 16, 16)),
        ),
        (
            "v_xor_b32_sdwa v32, v0, v4 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3",
            U32,
            USUAL,
            |a, b, old| replace(old, 16, 8, a >> 24 ^ b),
        ),
        ("v_mov_b32_sdwa v32, v0 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", U32, USUAL, |a, _, _| {
            signed(a, 0, 8) << 8
        }),
        ("v_mov_b32_sdwa v32, v0 dst_sel:WORD_1 dst_unused:UNUSED_PAD", U32, USUAL, |a, _, _| {
            a << 16
        }),
        ("v_cvt_f32_f16_sdwa v32, -v0 src0_sel:WORD_1", F32, USUAL, |a, _, _| {
            F32.encode(-F16.real(a >> 16))
        }),
    ];
    if bench.arch >= Arch::Gfx942 {
        cases.push(("v_cvt_f32_bf8_sdwa v32, v0 src0_sel:BYTE_2", F32, USUAL, |a, _, _| {
            F32.encode(Kind::named("bf8").unwrap().real(a >> 16))
        }));
        cases.push(("v_cvt_sr_fp8_f32 v32, 1.0, v4 op_sel:[0,0,0,1]", U32, USUAL, |_, _, old| {
            replace(old, 16, 8, 0x40)
        }));
        cases.push(("v_cvt_pk_fp8_f32 v32, 1.0, -2.0 op_sel:[0,0,1]", U32, USUAL, |_, _, old| {
            replace(old, 16, 16, 0xc840)
        }));
    }
    for (text, kind, mode, model) in cases {
        let prepare = move |state: &mut State, random: &mut Rng| {
            state.mode = mode;
            [0, 4].into_iter().for_each(|first| state.fill(first, 2, kind, random));
        };
        bench.case(text, prepare, move |state, actual| {
            each_lane(state, actual, kind.words(), |Lane { sources: [a, b, _], .. }, old| {
                let [a, b, old] = [a, b, old].map(|bits| field(bits, 0, 32 * kind.words() as u32));
                Outcome { bits: model(a, b, old), kind, flag: false, tolerance: 0 }
            });
        });
    }
}

/// A modifier applies to both numbers of a pair.
fn modifiers_of_pairs(bench: &mut Bench) {
    const SIGNS: u128 = 0x8000_8000;
    let prepare = |state: &mut State, random: &mut Rng| {
        [0, 4, RESULT].into_iter().for_each(|first| state.fill(first, 1, F16, random));
    };
    if bench.arch >= Arch::Gfx908 {
        bench.case("v_dot2c_f32_f16_e64 v32, -v0, |v4| clamp", prepare, |state, actual| {
            each_lane(state, actual, 1, |lane @ Lane { sources: [a, b, _], .. }, old| {
                let sources = [a ^ SIGNS, b & !SIGNS, old];
                compute("v_dot2c_f32_f16", Lane { sources, clamp: true, ..lane })
            });
        });
        // LLVM lacks the encoding of `v_pk_fmac_f16_e64 v32, -v0, |v4| clamp`.
        bench.case(".long 0xd13c8220; .long 0x20020900", prepare, |state, actual| {
            each_lane(state, actual, 1, |lane @ Lane { sources: [a, b, _], .. }, old| {
                let [low, high] = [0, 16].map(|at| {
                    let sources = [a ^ SIGNS, b & !SIGNS, old].map(|pair| pair >> at);
                    compute("v_fma_f16", Lane { sources, clamp: true, ..lane })
                });
                Outcome { bits: low.bits | high.bits << 16, ..low }
            });
        });
    }
    if bench.arch >= Arch::Gfx942 {
        let text = "v_cvt_pk_f32_fp8_e64 v[32:33], v0 clamp mul:2";
        bench.case(
            text,
            |state, _| state.mode = 0x100,
            |state, actual| {
                each_lane(state, actual, 2, |Lane { sources: [a, ..], .. }, _| {
                    let values =
                        [a, a >> 8].map(|bits| 2.0 * Kind::named("fp8").unwrap().real(bits));
                    let [low, high] =
                        values.map(|it| F32.encode(if it > 0.0 { it.min(1.0) } else { 0.0 }));
                    Outcome { bits: low | high << 32, kind: F32, flag: false, tolerance: 0 }
                });
            },
        );
    }
}

/// The steps by which compilers divide give the host's quotient.
fn division(bench: &mut Bench, kind: Kind) {
    let [n, d, q, sd, sn, r, e] =
        [0, 4, RESULT, 12, 14, 16, 18].map(|first| registers("v", first, kind.words()));
    let f = format!("f{}", kind.bits);
    let refine = format!("v_fma_{f} {e}, -{sd}, {r}, 1.0; v_fma_{f} {r}, {e}, {r}, {r}");
    let residual = format!("v_fma_{f} {e}, -{sd}, {q}, {sn}");
    let text = format!(
        "v_div_scale_{f} {sd}, vcc, {d}, {d}, {n}; v_div_scale_{f} {sn}, vcc, {n}, {d}, {n}; v_rcp_{f} {r}, {sd}; \
         {refine}; {refine}; v_mul_{f} {q}, {sn}, {r}; {residual}; v_fma_{f} {q}, {e}, {r}, {q}; {residual}; \
         v_div_fmas_{f} {q}, {e}, {r}, {q}; v_div_fixup_{f} {q}, {q}, {d}, {n}"
    );
    for _ in 0..20 {
        let prepare = move |state: &mut State, random: &mut Rng| {
            [0, 4].into_iter().for_each(|first| state.fill(first, 2, kind, random))
        };
        bench.case(&text, prepare, move |state, actual| {
            state.v[12..20].copy_from_slice(&actual.v[12..20]);
            state.vcc = actual.vcc;
            each_lane(state, actual, kind.words(), |Lane { sources: [a, b, _], .. }, _| Outcome {
                bits: kind.encode(kind.real(a) / kind.real(b)),
                kind,
                flag: false,
                tolerance: 0,
            });
        });
    }
}

/// The pieces of 2/π reduce any power of two to the angle that has the host's sine.
fn reduction_of_angles(bench: &mut Bench) {
    let text = [0, 1, 2]
        .map(|n| format!("v_trig_preop_f64 {}, v[0:1], {n}", registers("v", RESULT + 2 * n, 2u8)));
    let prepare = |state: &mut State, random: &mut Rng| {
        (0..LANES).for_each(|lane| {
            state.set(0, 2, lane, F64.encode(times_two_to(1.0, random.usize(..1024) as i128)))
        });
    };
    bench.case(text.join(";"), prepare, |state, actual| {
        for lane in state.active() {
            let angle = F64.real(state.get(0, 2, lane));
            let scaled = if angle >= 2f64.powi(945) { times_two_to(angle, -128) } else { angle };
            let pieces = [0, 2, 4].map(|at| actual.get(RESULT + at, 2, lane));
            let quarters: f64 = pieces.iter().map(|&piece| scaled * F64.real(piece) % 4.0).sum();
            if ((quarters * std::f64::consts::FRAC_PI_2).sin() - angle.sin()).abs() < 1e-12 {
                (0..3).for_each(|n| state.set(RESULT + 2 * n, 2, lane, pieces[n]));
            }
        }
    });
}
