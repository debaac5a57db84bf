//! The scalar unit's instructions.

table! {
    /// Scalar operations on two sources.
    Sop2:
    0 s_add_u32 Plain [B32 = B32 B32];
    1 s_sub_u32 Plain [B32 = B32 B32];
    2 s_add_i32 Plain [B32 = B32 B32];
    3 s_sub_i32 Plain [B32 = B32 B32];
    4 s_addc_u32 Plain [B32 = B32 B32];
    5 s_subb_u32 Plain [B32 = B32 B32];
    6 s_min_i32 Plain [B32 = B32 B32];
    7 s_min_u32 Plain [B32 = B32 B32];
    8 s_max_i32 Plain [B32 = B32 B32];
    9 s_max_u32 Plain [B32 = B32 B32];
    10 s_cselect_b32 Plain [B32 = B32 B32];
    11 s_cselect_b64 Plain [B64 = B64 B64];
    12 s_and_b32 Plain [B32 = B32 B32];
    13 s_and_b64 Plain [B64 = B64 B64];
    14 s_or_b32 Plain [B32 = B32 B32];
    15 s_or_b64 Plain [B64 = B64 B64];
    16 s_xor_b32 Plain [B32 = B32 B32];
    17 s_xor_b64 Plain [B64 = B64 B64];
    18 s_andn2_b32 Plain [B32 = B32 B32];
    19 s_andn2_b64 Plain [B64 = B64 B64];
    20 s_orn2_b32 Plain [B32 = B32 B32];
    21 s_orn2_b64 Plain [B64 = B64 B64];
    22 s_nand_b32 Plain [B32 = B32 B32];
    23 s_nand_b64 Plain [B64 = B64 B64];
    24 s_nor_b32 Plain [B32 = B32 B32];
    25 s_nor_b64 Plain [B64 = B64 B64];
    26 s_xnor_b32 Plain [B32 = B32 B32];
    27 s_xnor_b64 Plain [B64 = B64 B64];
    28 s_lshl_b32 Plain [B32 = B32 B32];
    29 s_lshl_b64 Plain [B64 = B64 B32];
    30 s_lshr_b32 Plain [B32 = B32 B32];
    31 s_lshr_b64 Plain [B64 = B64 B32];
    32 s_ashr_i32 Plain [B32 = B32 B32];
    33 s_ashr_i64 Plain [B64 = I64 B32];
    34 s_bfm_b32 Plain [B32 = B32 B32];
    35 s_bfm_b64 Plain [B64 = B32 B32];
    36 s_mul_i32 Plain [B32 = B32 B32];
    37 s_bfe_u32 Plain [B32 = B32 B32];
    38 s_bfe_i32 Plain [B32 = B32 B32];
    39 s_bfe_u64 Plain [B64 = B64 B32];
    40 s_bfe_i64 Plain [B64 = I64 B32];
    41 s_cbranch_g_fork Plain [No = B64 B64];
    42 s_absdiff_i32 Plain [B32 = B32 B32];
    43 s_rfe_restore_b64 Plain [No = B64 B32];
    44 s_mul_hi_u32 Plain [B32 = B32 B32];
    45 s_mul_hi_i32 Plain [B32 = B32 B32];
    46 s_lshl1_add_u32 Plain [B32 = B32 B32];
    47 s_lshl2_add_u32 Plain [B32 = B32 B32];
    48 s_lshl3_add_u32 Plain [B32 = B32 B32];
    49 s_lshl4_add_u32 Plain [B32 = B32 B32];
    50 s_pack_ll_b32_b16 Plain [B32 = B32 B32];
    51 s_pack_lh_b32_b16 Plain [B32 = B32 B32];
    52 s_pack_hh_b32_b16 Plain [B32 = B32 B32];
}

table! {
    /// Scalar operations with a 16-bit constant.
    Sopk:
    0 s_movk_i32 Constant [B32];
    1 s_cmovk_i32 Constant [B32 = B32];
    2 s_cmpk_eq_i32 Constant [No = B32];
    3 s_cmpk_lg_i32 Constant [No = B32];
    4 s_cmpk_gt_i32 Constant [No = B32];
    5 s_cmpk_ge_i32 Constant [No = B32];
    6 s_cmpk_lt_i32 Constant [No = B32];
    7 s_cmpk_le_i32 Constant [No = B32];
    8 s_cmpk_eq_u32 Constant [No = B32];
    9 s_cmpk_lg_u32 Constant [No = B32];
    10 s_cmpk_gt_u32 Constant [No = B32];
    11 s_cmpk_ge_u32 Constant [No = B32];
    12 s_cmpk_lt_u32 Constant [No = B32];
    13 s_cmpk_le_u32 Constant [No = B32];
    14 s_addk_i32 Constant [B32 = B32];
    15 s_mulk_i32 Constant [B32 = B32];
    16 s_cbranch_i_fork Branch [No = B64];
    17 s_getreg_b32 HardwareRegister [B32];
    18 s_setreg_b32 HardwareRegister [No = B32];
    20 s_setreg_imm32_b32 HardwareLiteral [No = B32];
    21 s_call_b64 Branch [B64];
}

table! {
    /// Scalar operations on one source.
    Sop1:
    0 s_mov_b32 Plain [B32 = B32];
    1 s_mov_b64 Plain [B64 = B64];
    2 s_cmov_b32 Plain [B32 = B32];
    3 s_cmov_b64 Plain [B64 = B64];
    4 s_not_b32 Plain [B32 = B32];
    5 s_not_b64 Plain [B64 = B64];
    6 s_wqm_b32 Plain [B32 = B32];
    7 s_wqm_b64 Plain [B64 = B64];
    8 s_brev_b32 Plain [B32 = B32];
    9 s_brev_b64 Plain [B64 = B64];
    10 s_bcnt0_i32_b32 Plain [B32 = B32];
    11 s_bcnt0_i32_b64 Plain [B32 = B64];
    12 s_bcnt1_i32_b32 Plain [B32 = B32];
    13 s_bcnt1_i32_b64 Plain [B32 = B64];
    14 s_ff0_i32_b32 Plain [B32 = B32];
    15 s_ff0_i32_b64 Plain [B32 = B64];
    16 s_ff1_i32_b32 Plain [B32 = B32];
    17 s_ff1_i32_b64 Plain [B32 = B64];
    18 s_flbit_i32_b32 Plain [B32 = B32];
    19 s_flbit_i32_b64 Plain [B32 = B64];
    20 s_flbit_i32 Plain [B32 = B32];
    21 s_flbit_i32_i64 Plain [B32 = I64];
    22 s_sext_i32_i8 Plain [B32 = B32];
    23 s_sext_i32_i16 Plain [B32 = B32];
    24 s_bitset0_b32 Plain [B32 = B32];
    25 s_bitset0_b64 Plain [B64 = B32];
    26 s_bitset1_b32 Plain [B32 = B32];
    27 s_bitset1_b64 Plain [B64 = B32];
    28 s_getpc_b64 Plain [B64];
    29 s_setpc_b64 Plain [No = B64];
    30 s_swappc_b64 Plain [B64 = B64];
    31 s_rfe_b64 Plain [No = B64];
    32 s_and_saveexec_b64 Plain [B64 = B64];
    33 s_or_saveexec_b64 Plain [B64 = B64];
    34 s_xor_saveexec_b64 Plain [B64 = B64];
    35 s_andn2_saveexec_b64 Plain [B64 = B64];
    36 s_orn2_saveexec_b64 Plain [B64 = B64];
    37 s_nand_saveexec_b64 Plain [B64 = B64];
    38 s_nor_saveexec_b64 Plain [B64 = B64];
    39 s_xnor_saveexec_b64 Plain [B64 = B64];
    40 s_quadmask_b32 Plain [B32 = B32];
    41 s_quadmask_b64 Plain [B64 = B64];
    42 s_movrels_b32 Plain [B32 = B32];
    43 s_movrels_b64 Plain [B64 = B64];
    44 s_movreld_b32 Plain [B32 = B32];
    45 s_movreld_b64 Plain [B64 = B64];
    46 s_cbranch_join Plain [No = B32];
    48 s_abs_i32 Plain [B32 = B32];
    50 s_set_gpr_idx_idx Plain [No = B32];
    51 s_andn1_saveexec_b64 Plain [B64 = B64];
    52 s_orn1_saveexec_b64 Plain [B64 = B64];
    53 s_andn1_wrexec_b64 Plain [B64 = B64];
    54 s_andn2_wrexec_b64 Plain [B64 = B64];
    55 s_bitreplicate_b64_b32 Plain [B64 = B32];
}

table! {
    /// Scalar comparisons.
    Sopc:
    0 s_cmp_eq_i32 Plain [No = B32 B32];
    1 s_cmp_lg_i32 Plain [No = B32 B32];
    2 s_cmp_gt_i32 Plain [No = B32 B32];
    3 s_cmp_ge_i32 Plain [No = B32 B32];
    4 s_cmp_lt_i32 Plain [No = B32 B32];
    5 s_cmp_le_i32 Plain [No = B32 B32];
    6 s_cmp_eq_u32 Plain [No = B32 B32];
    7 s_cmp_lg_u32 Plain [No = B32 B32];
    8 s_cmp_gt_u32 Plain [No = B32 B32];
    9 s_cmp_ge_u32 Plain [No = B32 B32];
    10 s_cmp_lt_u32 Plain [No = B32 B32];
    11 s_cmp_le_u32 Plain [No = B32 B32];
    12 s_bitcmp0_b32 Plain [No = B32 B32];
    13 s_bitcmp1_b32 Plain [No = B32 B32];
    14 s_bitcmp0_b64 Plain [No = B64 B32];
    15 s_bitcmp1_b64 Plain [No = B64 B32];
    16 s_setvskip Plain [No = B32 B32];
    17 s_set_gpr_idx_on IndexMode [No = B32];
    18 s_cmp_eq_u64 Plain [No = B64 B64];
    19 s_cmp_lg_u64 Plain [No = B64 B64];
}

table! {
    /// Program control.
    Sopp:
    0 s_nop Immediate;
    1 s_endpgm End;
    2 s_branch Branch;
    3 s_wakeup Plain;
    4 s_cbranch_scc0 Branch;
    5 s_cbranch_scc1 Branch;
    6 s_cbranch_vccz Branch;
    7 s_cbranch_vccnz Branch;
    8 s_cbranch_execz Branch;
    9 s_cbranch_execnz Branch;
    10 s_barrier Plain;
    11 s_setkill Immediate;
    12 s_waitcnt Wait;
    13 s_sethalt Immediate;
    14 s_sleep Immediate;
    15 s_setprio Immediate;
    16 s_sendmsg Message;
    17 s_sendmsghalt Message;
    18 s_trap Immediate;
    19 s_icache_inv Plain;
    20 s_incperflevel Immediate;
    21 s_decperflevel Immediate;
    22 s_ttracedata Plain;
    23 s_cbranch_cdbgsys Branch;
    24 s_cbranch_cdbguser Branch;
    25 s_cbranch_cdbgsys_or_user Branch;
    26 s_cbranch_cdbgsys_and_user Branch;
    27 s_endpgm_saved Plain;
    28 s_set_gpr_idx_off Plain;
    29 s_set_gpr_idx_mode IndexMode;
    30 s_endpgm_ordered_ps_done Plain;
}
