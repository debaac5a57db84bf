//! Instructions for graphics, which are only named.

table! {
    /// Interpolation.
    Vintrp:
    0 v_interp_p1_f32 Opaque;
    1 v_interp_p2_f32 Opaque;
    2 v_interp_mov_f32 Opaque;
}

table! {
    /// Typed buffers.
    Mtbuf:
    0 tbuffer_load_format_x Opaque;
    1 tbuffer_load_format_xy Opaque;
    2 tbuffer_load_format_xyz Opaque;
    3 tbuffer_load_format_xyzw Opaque;
    4 tbuffer_store_format_x Opaque;
    5 tbuffer_store_format_xy Opaque;
    6 tbuffer_store_format_xyz Opaque;
    7 tbuffer_store_format_xyzw Opaque;
    8 tbuffer_load_format_d16_x Opaque;
    9 tbuffer_load_format_d16_xy Opaque;
    10 tbuffer_load_format_d16_xyz Opaque;
    11 tbuffer_load_format_d16_xyzw Opaque;
    12 tbuffer_store_format_d16_x Opaque;
    13 tbuffer_store_format_d16_xy Opaque;
    14 tbuffer_store_format_d16_xyz Opaque;
    15 tbuffer_store_format_d16_xyzw Opaque;
}

table! {
    /// Images.
    Mimg:
    0 image_load Opaque;
    1 image_load_mip Opaque;
    2 image_load_pck Opaque;
    3 image_load_pck_sgn Opaque;
    4 image_load_mip_pck Opaque;
    5 image_load_mip_pck_sgn Opaque;
    8 image_store Opaque;
    9 image_store_mip Opaque;
    10 image_store_pck Opaque;
    11 image_store_mip_pck Opaque;
    14 image_get_resinfo Opaque;
    16 image_atomic_swap Opaque;
    17 image_atomic_cmpswap Opaque;
    18 image_atomic_add Opaque;
    19 image_atomic_sub Opaque;
    20 image_atomic_smin Opaque;
    21 image_atomic_umin Opaque;
    22 image_atomic_smax Opaque;
    23 image_atomic_umax Opaque;
    24 image_atomic_and Opaque;
    25 image_atomic_or Opaque;
    26 image_atomic_xor Opaque;
    27 image_atomic_inc Opaque;
    28 image_atomic_dec Opaque;
    32 image_sample Opaque;
    33 image_sample_cl Opaque;
    34 image_sample_d Opaque;
    35 image_sample_d_cl Opaque;
    36 image_sample_l Opaque;
    37 image_sample_b Opaque;
    38 image_sample_b_cl Opaque;
    39 image_sample_lz Opaque;
    40 image_sample_c Opaque;
    41 image_sample_c_cl Opaque;
    42 image_sample_c_d Opaque;
    43 image_sample_c_d_cl Opaque;
    44 image_sample_c_l Opaque;
    45 image_sample_c_b Opaque;
    46 image_sample_c_b_cl Opaque;
    47 image_sample_c_lz Opaque;
    48 image_sample_o Opaque;
    49 image_sample_cl_o Opaque;
    50 image_sample_d_o Opaque;
    51 image_sample_d_cl_o Opaque;
    52 image_sample_l_o Opaque;
    53 image_sample_b_o Opaque;
    54 image_sample_b_cl_o Opaque;
    55 image_sample_lz_o Opaque;
    56 image_sample_c_o Opaque;
    57 image_sample_c_cl_o Opaque;
    58 image_sample_c_d_o Opaque;
    59 image_sample_c_d_cl_o Opaque;
    60 image_sample_c_l_o Opaque;
    61 image_sample_c_b_o Opaque;
    62 image_sample_c_b_cl_o Opaque;
    63 image_sample_c_lz_o Opaque;
    64 image_gather4 Opaque;
    65 image_gather4_cl Opaque;
    66 image_gather4h Opaque;
    68 image_gather4_l Opaque;
    69 image_gather4_b Opaque;
    70 image_gather4_b_cl Opaque;
    71 image_gather4_lz Opaque;
    72 image_gather4_c Opaque;
    73 image_gather4_c_cl Opaque;
    76 image_gather4_c_l Opaque;
    77 image_gather4_c_b Opaque;
    78 image_gather4_c_b_cl Opaque;
    79 image_gather4_c_lz Opaque;
    80 image_gather4_o Opaque;
    81 image_gather4_cl_o Opaque;
    84 image_gather4_l_o Opaque;
    85 image_gather4_b_o Opaque;
    86 image_gather4_b_cl_o Opaque;
    87 image_gather4_lz_o Opaque;
    88 image_gather4_c_o Opaque;
    89 image_gather4_c_cl_o Opaque;
    92 image_gather4_c_l_o Opaque;
    93 image_gather4_c_b_o Opaque;
    94 image_gather4_c_b_cl_o Opaque;
    95 image_gather4_c_lz_o Opaque;
    96 image_get_lod Opaque;
    104 image_sample_cd Opaque;
    105 image_sample_cd_cl Opaque;
    106 image_sample_c_cd Opaque;
    107 image_sample_c_cd_cl Opaque;
    108 image_sample_cd_o Opaque;
    109 image_sample_cd_cl_o Opaque;
    110 image_sample_c_cd_o Opaque;
    111 image_sample_c_cd_cl_o Opaque;
}

table! {
    /// Export.
    Exp:
    0 exp Opaque;
}
