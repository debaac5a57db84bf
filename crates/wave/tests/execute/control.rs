//! Branches, calls, hardware registers, indexing, and what makes a wave yield.

use gpu::{Access, AddressSpace, Fault};
use wave::Yield;

use crate::bench::{Bench, CODE, State};

pub fn cases(bench: &mut Bench) {
    branches(bench);
    registers(bench);
    yields(bench);
    bench.exact(
        "s_sethalt 0; s_setkill 0; s_nop 3; s_waitcnt 0; s_wakeup; s_setprio 2; s_icache_inv; s_incperflevel 1; s_decperflevel 1; s_ttracedata",
        |_| (),
    );
}

fn branches(bench: &mut Bench) {
    type Condition = fn(&State) -> bool;
    let conditions: [(&str, Condition); 11] = [
        ("branch", |_| true),
        ("cbranch_scc0", |state| !state.scc),
        ("cbranch_scc1", |state| state.scc),
        ("cbranch_vccz", |state| state.vcc == 0),
        ("cbranch_vccnz", |state| state.vcc != 0),
        ("cbranch_execz", |state| state.exec == 0),
        ("cbranch_execnz", |state| state.exec != 0),
        ("cbranch_cdbgsys", |_| false),
        ("cbranch_cdbguser", |_| false),
        ("cbranch_cdbgsys_or_user", |_| false),
        ("cbranch_cdbgsys_and_user", |_| false),
    ];
    for (name, is_taken) in conditions {
        bench.case(
            format!("s_{name} 1; s_mov_b32 s32, 7"),
            |state, random| {
                [state.vcc, state.exec] = [(); 2].map(|()| [0, 1, 1 << 40][random.usize(..3)])
            },
            move |state, _| state.s[32] = if is_taken(state) { state.s[32] } else { 7 },
        );
    }
    bench.exact(
        "s_mov_b32 s32, 0; s_add_u32 s32, s32, 3; s_cmp_lt_u32 s32, 20; s_cbranch_scc1 -3",
        |state| {
            (state.s[32], state.scc) = (21, false);
        },
    );
    bench
        .exact("s_nop 0; s_getpc_b64 s[32:33]", |state| state.set_scalar(32, 2, (CODE + 8).into()));
    bench.exact(
        "s_call_b64 s[32:33], 1; s_branch 2; s_mov_b32 s34, 5; s_setpc_b64 s[32:33]",
        |state| {
            state.set_scalar(32, 3, u128::from(CODE + 4) | 5 << 64);
        },
    );
    bench.case(
        "s_swappc_b64 s[32:33], s[32:33]; s_mov_b32 s34, 5",
        |state, _| state.set_scalar(32, 2, (CODE + 8).into()),
        |state, _| state.set_scalar(32, 2, (CODE + 4).into()),
    );
    for leave_trap in ["s_rfe_b64 s[32:33]", "s_rfe_restore_b64 s[32:33], s0"] {
        bench.case(
            format!("{leave_trap}; s_mov_b32 s34, 5; s_mov_b32 s35, 6"),
            |state, _| state.set_scalar(32, 2, (CODE + 8).into()),
            |state, _| state.s[35] = 6,
        );
    }
    // The lanes in s[40:41] store 2, and the others 1. The stack of paths is at s[0:3].
    for fork in ["s_cbranch_i_fork s[40:41], 2", "s_cbranch_g_fork s[40:41], s[42:43]"] {
        bench.case(
            format!("{fork}; v_mov_b32 v32, 1; s_branch 1; v_mov_b32 v32, 2; s_cbranch_join s44"),
            |state, _| state.set_scalar(42, 3, (CODE + 12).into()),
            |state, actual| {
                state
                    .active()
                    .for_each(|lane| state.v[32][lane] = 1 + (state.pair(40) >> lane & 1) as u32);
                state.s[..4].copy_from_slice(&actual.s[..4]);
                let parts = [state.exec & state.pair(40), state.exec & !state.pair(40)];
                state.exec = parts[usize::from(parts[1].count_ones() >= parts[0].count_ones())];
            },
        );
    }
    bench.exact(
        "s_setvskip 2, 1; v_mov_b32 v32, 1; s_mov_b32 s32, 1; s_setvskip 2, 0; v_mov_b32 v33, 1",
        |state| {
            state.s[32] = 1;
            state.active().for_each(|lane| state.v[33][lane] = 1);
        },
    );
}

fn registers(bench: &mut Bench) {
    bench.exact(
        "s_setreg_b32 hwreg(HW_REG_TRAPSTS, 2, 3), s0; s_setreg_b32 hwreg(HW_REG_IB_STS), s0; \
         s_getreg_b32 s32, hwreg(HW_REG_TRAPSTS); s_getreg_b32 s33, hwreg(HW_REG_IB_STS)",
        |state| (state.s[32], state.s[33]) = (state.s[0] % 8 * 4, 0),
    );
    bench.exact("s_mov_b64 ttmp[14:15], -1; s_mov_b64 s[32:33], ttmp[14:15]", |state| {
        state.set_scalar(32, 2, 0);
    });
    bench.exact(
        "s_getreg_b32 s32, hwreg(HW_REG_MODE, 4, 6); s_getreg_b32 s33, hwreg(HW_REG_SH_MEM_BASES)",
        |state| {
            (state.s[32], state.s[33]) = (0x3f, 0x1_0002);
        },
    );
    bench.exact(
        "s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s0; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 8, 2), 1",
        |state| {
            state.mode = 0x1c0 | (state.s[0] % 4) << 4;
        },
    );
    bench.exact(
        "s_mov_b32 m0, 6; s_movrels_b32 s32, s1; s_movrels_b64 s[34:35], s[2:3]; s_movreld_b32 s40, s0; s_movreld_b64 s[42:43], s[2:3]",
        |state| {
            state.m0 = 6;
            [(32, 7), (34, 8), (35, 9), (46, 0), (48, 2), (49, 3)].into_iter().for_each(|(to, from)| state.s[to] = state.s[from]);
        },
    );
    bench.exact(
        "s_set_gpr_idx_on 3, gpr_idx(SRC0); v_mov_b32 v32, v1; s_set_gpr_idx_idx 5; s_set_gpr_idx_mode gpr_idx(DST); \
         v_mov_b32 v32, v1; s_set_gpr_idx_off; v_mov_b32 v33, v1",
        |state| {
            state.m0 = 0x8005;
            for (to, from) in [(32, 4), (37, 1), (33, 1)] {
                state.active().for_each(|lane| state.v[to][lane] = state.v[from][lane]);
            }
        },
    );
    bench.case("s_memtime s[32:33]; s_memrealtime s[34:35]; s_nop 0; s_memtime s[36:37]; s_memrealtime s[38:39]", |_, _| (), |state, actual| {
        if actual.pair(32) < actual.pair(36) && actual.pair(34) <= actual.pair(38) && actual.pair(38) < 1 << 40 {
            state.s[32..40].copy_from_slice(&actual.s[32..40]);
        }
    });
}

fn yields(bench: &mut Bench) {
    let lacking = |mnemonic: &str| {
        Yield::Fault(Fault::Instruction { pc: CODE + 4, mnemonic: mnemonic.into() })
    };
    let (space, access) = (AddressSpace::GLOBAL, Access::Write);
    let refused = Fault::Memory { pc: CODE + 4, lane: 0, space, address: 8, size: 4, access };
    for (text, outcome) in [
        ("s_endpgm", Yield::End),
        ("s_barrier", Yield::Barrier),
        ("s_sleep 1", Yield::Sleep),
        ("s_trap 2", Yield::Trap(2)),
        ("s_sendmsg sendmsg(MSG_INTERRUPT)", Yield::Message(1)),
        ("s_branch -1", Yield::Budget),
        ("s_branch 100", Yield::OutsideCode),
        ("s_store_dword s0, s[2:3], 8", Yield::Fault(refused)),
        ("s_endpgm_saved", Yield::End),
        ("s_endpgm_ordered_ps_done", Yield::End),
        ("s_setkill 1", Yield::End),
        ("s_sethalt 1", Yield::Sleep),
        ("s_sendmsghalt sendmsg(MSG_INTERRUPT)", Yield::Message(1)),
        ("v_screen_partition_4se_b32 v0, v0", lacking("v_screen_partition_4se_b32")),
    ] {
        bench.exact(format!("s_mov_b64 s[2:3], 0; {text}; s_mov_b32 s32, 1"), move |state| {
            state.set_scalar(2, 2, 0);
            state.outcome = outcome.clone();
        });
    }
}
