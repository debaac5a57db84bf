//! Every way to run a program gives what single steps give on the portable path: with each level of
//! the host's vector instructions, with one lane, and with pairs of instructions joined.

use fastrand::Rng;
use isa::Arch;
use wave::{Code, LANES, Simd, Yield};

use crate::bench::{ASTRIDE, Bench, CODE, GLOBAL, MEMORY_SIZE, State, registers, run, run_by};
use crate::numbers::U32;

/// Runs each program in so many `rounds`, and gives the share of them that ran to their end.
fn agree(programs: &[String], rounds: usize, prepare: impl Fn(&str, &mut State, &mut Rng)) -> f64 {
    let (mut bench, mut random, mut ended) = (Bench::new(Arch::Gfx906), Rng::with_seed(1), 0);
    programs.iter().for_each(|program| bench.exact(program, |_| ()));
    let any = State::random(&mut random, 0);
    for (program, bytes) in programs.iter().zip(bench.assemble()) {
        let levels = Simd::available();
        let codes =
            Vec::from_iter(levels.iter().map(|&it| Code::with_simd(bench.arch, CODE, &bytes, it)));
        for _ in 0..rounds {
            let (bits, count) = (random.u64(..), random.usize(..LANES));
            let masks = [u64::MAX, u64::MAX, 1, bits, u64::MAX >> count, u64::MAX << count];
            let mut before = State { exec: masks[random.usize(..masks.len())], ..any.clone() };
            prepare(program, &mut before, &mut random);
            let expected = run_by(before.clone(), |wave, around| {
                let mut steps = std::iter::repeat_with(|| wave::step(wave, &codes[0], around));
                steps.find(|outcome| *outcome != Yield::Budget).unwrap()
            });
            for (code, level) in codes.iter().zip(&levels) {
                assert_eq!(
                    run(code, before.clone()).difference(&expected),
                    None,
                    "{program} on {level:?}"
                );
            }
            ended += usize::from(expected.outcome == Yield::End);
        }
    }
    ended as f64 / (programs.len() * rounds) as f64
}

/// Addresses in rows and columns, which lie at either end of memory, in its middle, or just outside.
fn addresses(program: &str, state: &mut State, random: &mut Rng) {
    const SHARED_APERTURE: u64 = 1 << 48;
    let step = [0, 1, 4, 4, 8, 8, 12, 16, -4][random.usize(..9)];
    let (width, pitch) = ([4, 16, 32, 64][random.usize(..4)], [0, 64, 200][random.usize(..3)]);
    let jitter = [1, 1, 1, 16, 32, 33][random.usize(..6)];
    let offsets: [i64; LANES] = std::array::from_fn(|lane| {
        (lane as i64 % width) * step
            + (lane as i64 / width) * pitch
            + 4 * random.usize(..jitter) as i64
    });
    let (size, highest) = (MEMORY_SIZE as i64, *offsets.iter().max().unwrap());
    let start = [16, size / 2, size - highest][random.usize(..3)] - 4 * random.usize(..12) as i64;
    let base = match &program[..2] {
        "ds" => 0,
        "fl" => [GLOBAL, SHARED_APERTURE][random.usize(..2)],
        _ => [GLOBAL, ASTRIDE][random.usize(..2)],
    };
    for (lane, offset) in offsets.into_iter().enumerate() {
        state.set(0, 2, lane, base.wrapping_add_signed(start + offset).into());
    }
    // A lane may be off by 4 GiB, or all may have the high word of the first.
    match random.usize(..8) {
        0 => state.v[1][random.usize(..LANES)] ^= 1,
        1 => state.v[1] = [state.v[1][0]; LANES],
        _ => {}
    }
}

#[test]
fn accesses_of_every_shape() {
    let mut programs = Vec::new();
    for (global, local, words) in [
        (["ubyte", "byte"], ["u8", "b8"], 1_u8),
        (["ushort", "short"], ["u16", "b16"], 1),
        (["dword"; 2], ["b32"; 2], 1),
        (["dwordx2"; 2], ["b64"; 2], 2),
        (["dwordx3"; 2], ["b96"; 2], 3),
        (["dwordx4"; 2], ["b128"; 2], 4),
    ] {
        // The result overwrites the address.
        let (result, data) = (registers("v", 0, words), registers("v", 4, words));
        programs.extend([
            format!("global_load_{} {result}, v[0:1], off offset:-8", global[0]),
            format!("global_store_{} v[0:1], {data}, off offset:8", global[1]),
            format!("flat_load_{} {result}, v[0:1]", global[0]),
            format!("flat_store_{} v[0:1], {data}", global[1]),
            format!("ds_read_{} {result}, v0 offset:16", local[0]),
            format!("ds_write_{} v0, {data} offset:16", local[1]),
        ]);
    }
    for pair in ["b32 v[0:1]", "b64 v[0:3]", "b32 v[4:5]"] {
        let offsets = ["offset1:1", "offset0:1 offset1:9", "offset0:2", ""];
        programs.extend(offsets.map(|offsets| format!("ds_read2_{pair}, v0 {offsets}")));
    }
    let ended = agree(&programs, 200, addresses);
    assert!((0.5..0.95).contains(&ended), "some must fault, and most not: {ended}");
}

#[test]
fn pairs_of_instructions_with_any_overlap_of_registers() {
    let random = &mut Rng::with_seed(2);
    let mut programs = Vec::new();
    for _ in 0..300 {
        let [low, a, b, c, d] = [(); 5].map(|()| random.usize(..5));
        let high = low + usize::from(random.usize(..5) > 0);
        let [carry, taken, left] =
            [(); 3].map(|()| ["vcc", "s[0:1]"][usize::from(random.usize(..6) == 0)]);
        let first = [format!("v{a}"), format!("s{a}"), "vcc_lo".into(), "-1".into()];
        let first = &first[random.usize(..first.len())];
        let test = ["s_cmp_lt_u32 s0, s1", "s_cmpk_gt_i32 s2, 3", "s_bitcmp1_b32 s3, 0"][a % 3];
        programs.extend([
            format!("v_add_co_u32 v{low}, {carry}, {first}, v{b}; v_addc_co_u32 v{high}, {left}, v{c}, v{d}, {taken}"),
            format!("s_add_u32 s{low}, s{a}, s{b}; s_addc_u32 s{high}, s{c}, s{d}"),
            format!("{test}; s_cbranch_scc{} 1; s_cbranch_scc{} 1; s_mov_b32 s9, 1; s_memtime s[10:11]", b % 2, c % 2),
        ]);
    }
    let ended = agree(&programs, 3, |_, state, random| {
        state.fill(0, 4, U32, random);
        state.set_scalar(0, 4, U32.samples(random));
    });
    assert_eq!(ended, 1.0);
}
