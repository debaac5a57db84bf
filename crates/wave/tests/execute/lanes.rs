//! Moves between lanes, and between kinds of registers.

use isa::Arch;
use wave::LANES;

use crate::bench::{A0, Bench, State};

pub fn cases(bench: &mut Bench) {
    bench.exact(
        "v_readfirstlane_b32 s32, v0; v_readlane_b32 s33, v1, s0; v_readlane_b32 s34, v2, 41",
        |state| {
            let first = state.active().next().unwrap();
            [state.s[32], state.s[33], state.s[34]] =
                [state.v[0][first], state.v[1][state.s[0] as usize % 64], state.v[2][41]];
        },
    );
    bench.exact("v_writelane_b32 v32, 5, s0; v_writelane_b32 v33, s1, 63", |state| {
        (state.v[32][state.s[0] as usize % 64], state.v[33][63]) = (5, state.s[1]);
    });
    bench.exact("v_swap_b32 v0, v1", |state| {
        state.active().for_each(|lane| {
            (state.v[0][lane], state.v[1][lane]) = (state.v[1][lane], state.v[0][lane])
        });
    });
    let moves = [
        (Arch::Gfx908, "v_accvgpr_read_b32 v32, a3", 32, A0 + 3),
        (Arch::Gfx908, "v_accvgpr_write_b32 a32, v3", A0 + 32, 3),
        (Arch::Gfx90a, "v_accvgpr_mov_b32 a32, a3", A0 + 32, A0 + 3),
    ];
    for (since, text, to, from) in moves {
        if bench.arch >= since {
            bench.exact(text, move |state| {
                state.active().for_each(|lane| state.v[to][lane] = state.v[from][lane])
            });
        }
    }
    dpp(bench);
    permutations(bench);
}

/// The value of `register` in `lane`, if there is such a lane and it is active.
fn supplied(state: &State, register: usize, lane: i32) -> Option<u32> {
    state.active().find(|&active| active as i32 == lane).map(|lane| state.v[register][lane])
}

/// The lane that a lane reads, or a negative number for none.
type Pattern = fn(i32) -> i32;

fn dpp(bench: &mut Bench) {
    let mut patterns: Vec<(&str, Pattern)> = vec![
        ("quad_perm:[3,0,0,2]", |lane| lane / 4 * 4 + [3, 0, 0, 2][lane as usize % 4]),
        ("row_shl:3", |lane| if lane % 16 < 13 { lane + 3 } else { -1 }),
        ("row_shr:5", |lane| if lane % 16 >= 5 { lane - 5 } else { -1 }),
        ("row_ror:7", |lane| if lane % 16 >= 7 { lane - 7 } else { lane + 9 }),
        ("wave_shl:1", |lane| lane + 1),
        ("wave_rol:1", |lane| (lane + 1) % 64),
        ("wave_shr:1", |lane| lane - 1),
        ("wave_ror:1", |lane| (lane + 63) % 64),
        ("row_mirror", |lane| lane / 16 * 16 + 15 - lane % 16),
        ("row_half_mirror", |lane| lane / 8 * 8 + 7 - lane % 8),
        ("row_bcast:15", |lane| lane / 16 * 16 - 1),
        ("row_bcast:31", |lane| lane / 32 * 32 - 1),
    ];
    if bench.arch >= Arch::Gfx90a {
        patterns.push(("row_newbcast:6", |lane| lane / 16 * 16 + 6));
    }
    for (name, pattern) in patterns {
        for (options, rows, banks, fill) in [("", 15, 15, None), ("bound_ctrl:1", 13, 7, Some(0))] {
            bench.exact(
                format!(
                    "v_sub_u32_dpp v0, v0, v4 {name} row_mask:{rows} bank_mask:{banks} {options}"
                ),
                move |state| {
                    let before = state.clone();
                    for lane in state
                        .active()
                        .filter(|lane| rows >> (lane / 16) & banks >> (lane % 16 / 4) & 1 != 0)
                    {
                        if let Some(value) = supplied(&before, 0, pattern(lane as i32)).or(fill) {
                            state.v[0][lane] = value.wrapping_sub(state.v[4][lane]);
                        }
                    }
                },
            );
        }
    }
    if bench.arch >= Arch::Gfx942 {
        bench.exact("v_mov_b64_dpp v[32:33], v[0:1] row_newbcast:2 bound_ctrl:1", |state| {
            for (lane, word) in state.active().flat_map(|lane| [(lane, 0), (lane, 1)]) {
                state.v[32 + word][lane] =
                    supplied(state, word, lane as i32 / 16 * 16 + 2).unwrap_or(0);
            }
        });
    }
}

fn permutations(bench: &mut Bench) {
    let swizzles: [(&str, Pattern); 7] = [
        ("swizzle(QUAD_PERM,1,1,3,0)", |lane| lane / 4 * 4 + [1, 1, 3, 0][lane as usize % 4]),
        ("swizzle(SWAP,4)", |lane| if lane % 8 < 4 { lane + 4 } else { lane - 4 }),
        ("swizzle(BROADCAST,8,3)", |lane| lane / 8 * 8 + 3),
        ("0xc020", |lane| lane / 32 * 32 + (lane + 1) % 32),
        ("0xc458", |lane| lane / 8 * 8 + (lane + 6) % 8),
        ("0xe01f", |lane| lane),
        ("0xe010", |lane| {
            lane / 16 * 16
                + [0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15][lane as usize % 16]
        }),
    ];
    for (name, pattern) in swizzles {
        bench.exact(format!("ds_swizzle_b32 v32, v0 offset:{name}"), move |state| {
            state.active().for_each(|lane| {
                state.v[32][lane] = supplied(state, 0, pattern(lane as i32)).unwrap_or(0)
            });
        });
    }
    let addressed = |state: &State, lane: usize| (state.v[0][lane] / 4 + 2) as usize % LANES;
    bench.exact("ds_bpermute_b32 v32, v0, v4 offset:8", move |state| {
        state.active().for_each(|lane| {
            state.v[32][lane] = supplied(state, 4, addressed(state, lane) as i32).unwrap_or(0)
        });
    });
    bench.exact("ds_permute_b32 v32, v0, v4 offset:8", move |state| {
        for lane in state.active() {
            let sender = state.active().filter(|&sender| addressed(state, sender) == lane).last();
            state.v[32][lane] = sender.map_or(0, |sender| state.v[4][sender]);
        }
    });
}
