//! Instructions for graphics, which are only named.

table! {
    /// Interpolation.
    Vintrp:
    0 v_interp_p1_f32 Opaque if UP_TO_GFX908;
    1 v_interp_p2_f32 Opaque if UP_TO_GFX908;
    2 v_interp_mov_f32 Opaque if UP_TO_GFX908;
}

table! {
    /// Images.
    Mimg:
    0 image_load Opaque if UP_TO_GFX90A;
    1 image_load_mip Opaque if UP_TO_GFX90A;
    2 image_load_pck Opaque if UP_TO_GFX90A;
    3 image_load_pck_sgn Opaque if UP_TO_GFX90A;
    4 image_load_mip_pck Opaque if UP_TO_GFX90A;
    5 image_load_mip_pck_sgn Opaque if UP_TO_GFX90A;
    8 image_store Opaque if UP_TO_GFX90A;
    9 image_store_mip Opaque if UP_TO_GFX90A;
    10 image_store_pck Opaque if UP_TO_GFX90A;
    11 image_store_mip_pck Opaque if UP_TO_GFX90A;
    14 image_get_resinfo Opaque if UP_TO_GFX90A;
    16 image_atomic_swap Opaque if UP_TO_GFX90A;
    17 image_atomic_cmpswap Opaque if UP_TO_GFX90A;
    18 image_atomic_add Opaque if UP_TO_GFX90A;
    19 image_atomic_sub Opaque if UP_TO_GFX90A;
    20 image_atomic_smin Opaque if UP_TO_GFX90A;
    21 image_atomic_umin Opaque if UP_TO_GFX90A;
    22 image_atomic_smax Opaque if UP_TO_GFX90A;
    23 image_atomic_umax Opaque if UP_TO_GFX90A;
    24 image_atomic_and Opaque if UP_TO_GFX90A;
    25 image_atomic_or Opaque if UP_TO_GFX90A;
    26 image_atomic_xor Opaque if UP_TO_GFX90A;
    27 image_atomic_inc Opaque if UP_TO_GFX90A;
    28 image_atomic_dec Opaque if UP_TO_GFX90A;
    32 image_sample Opaque if UP_TO_GFX90A;
    33 image_sample_cl Opaque if UP_TO_GFX908;
    34 image_sample_d Opaque if UP_TO_GFX908;
    35 image_sample_d_cl Opaque if UP_TO_GFX908;
    36 image_sample_l Opaque if UP_TO_GFX908;
    37 image_sample_b Opaque if UP_TO_GFX908;
    38 image_sample_b_cl Opaque if UP_TO_GFX908;
    39 image_sample_lz Opaque if UP_TO_GFX908;
    40 image_sample_c Opaque if UP_TO_GFX908;
    41 image_sample_c_cl Opaque if UP_TO_GFX908;
    42 image_sample_c_d Opaque if UP_TO_GFX908;
    43 image_sample_c_d_cl Opaque if UP_TO_GFX908;
    44 image_sample_c_l Opaque if UP_TO_GFX908;
    45 image_sample_c_b Opaque if UP_TO_GFX908;
    46 image_sample_c_b_cl Opaque if UP_TO_GFX908;
    47 image_sample_c_lz Opaque if UP_TO_GFX908;
    48 image_sample_o Opaque if UP_TO_GFX908;
    49 image_sample_cl_o Opaque if UP_TO_GFX908;
    50 image_sample_d_o Opaque if UP_TO_GFX908;
    51 image_sample_d_cl_o Opaque if UP_TO_GFX908;
    52 image_sample_l_o Opaque if UP_TO_GFX908;
    53 image_sample_b_o Opaque if UP_TO_GFX908;
    54 image_sample_b_cl_o Opaque if UP_TO_GFX908;
    55 image_sample_lz_o Opaque if UP_TO_GFX908;
    56 image_sample_c_o Opaque if UP_TO_GFX908;
    57 image_sample_c_cl_o Opaque if UP_TO_GFX908;
    58 image_sample_c_d_o Opaque if UP_TO_GFX908;
    59 image_sample_c_d_cl_o Opaque if UP_TO_GFX908;
    60 image_sample_c_l_o Opaque if UP_TO_GFX908;
    61 image_sample_c_b_o Opaque if UP_TO_GFX908;
    62 image_sample_c_b_cl_o Opaque if UP_TO_GFX908;
    63 image_sample_c_lz_o Opaque if UP_TO_GFX908;
    64 image_gather4 Opaque if UP_TO_GFX908;
    65 image_gather4_cl Opaque if UP_TO_GFX908;
    66 image_gather4h Opaque if UP_TO_GFX908;
    68 image_gather4_l Opaque if UP_TO_GFX908;
    69 image_gather4_b Opaque if UP_TO_GFX908;
    70 image_gather4_b_cl Opaque if UP_TO_GFX908;
    71 image_gather4_lz Opaque if UP_TO_GFX908;
    72 image_gather4_c Opaque if UP_TO_GFX908;
    73 image_gather4_c_cl Opaque if UP_TO_GFX908;
    76 image_gather4_c_l Opaque if UP_TO_GFX908;
    77 image_gather4_c_b Opaque if UP_TO_GFX908;
    78 image_gather4_c_b_cl Opaque if UP_TO_GFX908;
    79 image_gather4_c_lz Opaque if UP_TO_GFX908;
    80 image_gather4_o Opaque if UP_TO_GFX908;
    81 image_gather4_cl_o Opaque if UP_TO_GFX908;
    84 image_gather4_l_o Opaque if UP_TO_GFX908;
    85 image_gather4_b_o Opaque if UP_TO_GFX908;
    86 image_gather4_b_cl_o Opaque if UP_TO_GFX908;
    87 image_gather4_lz_o Opaque if UP_TO_GFX908;
    88 image_gather4_c_o Opaque if UP_TO_GFX908;
    89 image_gather4_c_cl_o Opaque if UP_TO_GFX908;
    92 image_gather4_c_l_o Opaque if UP_TO_GFX908;
    93 image_gather4_c_b_o Opaque if UP_TO_GFX908;
    94 image_gather4_c_b_cl_o Opaque if UP_TO_GFX908;
    95 image_gather4_c_lz_o Opaque if UP_TO_GFX908;
    96 image_get_lod Opaque if UP_TO_GFX908;
    104 image_sample_cd Opaque if UP_TO_GFX908;
    105 image_sample_cd_cl Opaque if UP_TO_GFX908;
    106 image_sample_c_cd Opaque if UP_TO_GFX908;
    107 image_sample_c_cd_cl Opaque if UP_TO_GFX908;
    108 image_sample_cd_o Opaque if UP_TO_GFX908;
    109 image_sample_cd_cl_o Opaque if UP_TO_GFX908;
    110 image_sample_c_cd_o Opaque if UP_TO_GFX908;
    111 image_sample_c_cd_cl_o Opaque if UP_TO_GFX908;
}

table! {
    /// Export.
    Exp:
    0 exp Opaque if UP_TO_GFX908;
}
