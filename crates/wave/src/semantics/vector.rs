//! The kernels of the vector unit's arithmetic, one for each row of its tables.

use std::marker::PhantomData;

use half::f16;
use isa::Opcode;
use isa::opcodes::{Vop1, Vop2, Vop3};

use super::float::{self, Float, approximate, normalize, normalize_signed, widened};
use super::integer::{self, multiply_i24, multiply_u24, pack};
use super::integer::{saturate_i16, saturate_i32, saturate_u16, saturate_u32};
use super::minifloat::{Bf8, Fp8};
use super::packed::{dot_f16, integer_dot};
use crate::Simd;
use crate::block::{Action, Flow, Op};
use crate::lanes::{Paths, arithmetic, each, plain};
use crate::machine::Machine;
use crate::registers::{Registers, Slot};
use crate::wide::Wide;

pub(super) fn kernel(simd: Simd, opcode: Opcode) -> Option<Action> {
    match opcode {
        Opcode::Vop1(opcode) => vop1(simd, opcode),
        Opcode::Vop2(opcode) => Some(vop2(simd, opcode)),
        Opcode::Vop3(opcode) => vop3(simd, opcode),
        _ => None,
    }
}

pub(super) fn vop1(simd: Simd, opcode: Vop1) -> Option<Action> {
    use Vop1::*;
    Some(match opcode {
        v_mov_b32 | v_accvgpr_mov_b32 => simd.fast(|a: u32| a),
        v_mov_b64 => simd.fast(|a: u64| a),
        v_not_b32 => simd.fast(|a: u32| !a),
        v_bfrev_b32 => plain(u32::reverse_bits),
        v_ffbh_u32 => simd.fast(integer::leading_zeros),
        v_ffbl_b32 => plain(integer::first_set),
        v_ffbh_i32 => plain(integer::leading_signs),
        v_sat_pk_u8_i16 => plain(|a: u32| {
            u16::from_le_bytes([a, a >> 16].map(|half| (half as i16).clamp(0, 255) as u8))
        }),

        v_cvt_i32_f64 => simd.fast(|a: f64| a as i32),
        v_cvt_u32_f64 => simd.fast(|a: f64| a as u32),
        v_cvt_f64_i32 => simd.fast(|a: i32| f64::from(a)),
        v_cvt_f64_u32 => simd.fast(|a: u32| f64::from(a)),
        v_cvt_f32_i32 => simd.fast(|a: i32| a as f32),
        v_cvt_f32_u32 => simd.fast(|a: u32| a as f32),
        v_cvt_u32_f32 => simd.fast(|a: f32| a as u32),
        v_cvt_i32_f32 => simd.fast(|a: f32| a as i32),
        v_cvt_f32_f64 => simd.fast(|a: f64| a as f32),
        v_cvt_f64_f32 => simd.fast(|a: f32| f64::from(a)),
        v_cvt_f16_f32 => plain(f16::from_f32),
        v_cvt_f32_f16 => plain(f16::to_f32),
        v_cvt_rpi_i32_f32 => plain(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        v_cvt_flr_i32_f32 => plain(|a: f32| a.floor() as i32),
        v_cvt_off_f32_i4 => plain(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        v_cvt_f32_ubyte0 => simd.fast(|a: u32| f32::from(a as u8)),
        v_cvt_f32_ubyte1 => plain(|a: u32| f32::from((a >> 8) as u8)),
        v_cvt_f32_ubyte2 => plain(|a: u32| f32::from((a >> 16) as u8)),
        v_cvt_f32_ubyte3 => plain(|a: u32| f32::from((a >> 24) as u8)),
        v_cvt_f16_u16 => plain(|a: u16| f16::from_f32(a.into())),
        v_cvt_f16_i16 => plain(|a: i16| f16::from_f32(a.into())),
        v_cvt_u16_f16 => plain(|a: f16| a.to_f32() as u16),
        v_cvt_i16_f16 => plain(|a: f16| a.to_f32() as i16),
        v_cvt_f32_fp8 => plain(Fp8::widen),
        v_cvt_f32_bf8 => plain(Bf8::widen),
        v_cvt_pk_f32_fp8 => plain(Fp8::widen_pair),
        v_cvt_pk_f32_bf8 => plain(Bf8::widen_pair),
        v_cvt_norm_i16_f16 => plain(normalize_signed::<f16>),
        v_cvt_norm_u16_f16 => plain(normalize::<f16>),

        v_trunc_f64 => simd.fast(f64::trunc),
        v_ceil_f64 => plain(f64::ceil),
        v_rndne_f64 => simd.fast(f64::round_ties_even),
        v_floor_f64 => simd.fast(f64::floor),
        v_fract_f64 => plain(float::fraction::<f64>),
        v_rcp_f64 => simd.fast(f64::recip),
        v_rsq_f64 => plain(float::reciprocal_root),
        v_sqrt_f64 => simd.fast(f64::sqrt),
        v_frexp_mant_f64 => plain(|a: f64| float::split(a).0),
        v_frexp_exp_i32_f64 => plain(|a: f64| float::split(a).1),

        v_trunc_f32 => simd.fast(f32::trunc),
        v_ceil_f32 => simd.fast(f32::ceil),
        v_rndne_f32 => simd.fast(f32::round_ties_even),
        v_floor_f32 => simd.fast(f32::floor),
        v_fract_f32 => plain(float::fraction::<f32>),
        v_rcp_f32 | v_rcp_iflag_f32 => simd.fast(|a: f32| float::flush(float::flush(a).recip())),
        v_rsq_f32 => plain(approximate(float::reciprocal_root)),
        v_sqrt_f32 => simd.fast(|a: f32| float::flush(a).sqrt()),
        v_exp_f32 | v_exp_legacy_f32 => plain(approximate(f64::exp2)),
        v_log_f32 | v_log_legacy_f32 => plain(approximate(f64::log2)),
        v_sin_f32 => plain(widened::<f32>(float::sine)),
        v_cos_f32 => plain(widened::<f32>(float::cosine)),
        v_frexp_mant_f32 => plain(|a: f32| float::split(a).0),
        v_frexp_exp_i32_f32 => plain(|a: f32| float::split(a).1),

        v_trunc_f16 => plain(widened::<f16>(f64::trunc)),
        v_ceil_f16 => plain(widened::<f16>(f64::ceil)),
        v_rndne_f16 => plain(widened::<f16>(f64::round_ties_even)),
        v_floor_f16 => plain(widened::<f16>(f64::floor)),
        v_fract_f16 => plain(float::fraction::<f16>),
        v_rcp_f16 => plain(widened::<f16>(f64::recip)),
        v_rsq_f16 => plain(widened::<f16>(float::reciprocal_root)),
        v_sqrt_f16 => plain(widened::<f16>(f64::sqrt)),
        v_exp_f16 => plain(widened::<f16>(f64::exp2)),
        v_log_f16 => plain(widened::<f16>(f64::log2)),
        v_sin_f16 => plain(widened::<f16>(float::sine)),
        v_cos_f16 => plain(widened::<f16>(float::cosine)),
        v_frexp_mant_f16 => plain(|a: f16| float::split(a).0),
        v_frexp_exp_i16_f16 => plain(|a: f16| float::split(a).1 as i16),

        // These are no functions of one lane.
        v_nop | v_clrexcp | v_readfirstlane_b32 | v_swap_b32 => return None,
        v_screen_partition_4se_b32 => return None,
    })
}

pub(super) fn vop2(simd: Simd, opcode: Vop2) -> Action {
    use Vop2::*;
    match opcode {
        v_cndmask_b32 => simd.fast(|a: u32, b: u32, set: bool| if set { b } else { a }),
        v_and_b32 => simd.fast(|a: u32, b: u32| a & b),
        v_or_b32 => simd.fast(|a: u32, b: u32| a | b),
        v_xor_b32 => simd.fast(|a: u32, b: u32| a ^ b),
        v_xnor_b32 => plain(|a: u32, b: u32| !(a ^ b)),
        v_lshlrev_b32 => simd.fast(integer::shift_left),
        v_lshrrev_b32 => simd.fast(|count: u32, a: u32| a.wrapping_shr(count)),
        v_ashrrev_i32 => simd.fast(|count: u32, a: i32| a.wrapping_shr(count)),
        v_add_u32 => simd.fast(u32::wrapping_add),
        v_sub_u32 => simd.fast(u32::wrapping_sub),
        v_subrev_u32 => simd.fast(|a: u32, b: u32| b.wrapping_sub(a)),
        v_add_co_u32 => simd.fast(|a: u32, b: u32| integer::add_with_carry(a, b, false)),
        v_sub_co_u32 => simd.fast(|a: u32, b: u32| (a.wrapping_sub(b), a < b)),
        v_subrev_co_u32 => simd.fast(|a: u32, b: u32| (b.wrapping_sub(a), b < a)),
        v_addc_co_u32 => simd.fast(integer::add_with_carry),
        v_subb_co_u32 => simd.fast(integer::subtract_with_borrow),
        v_subbrev_co_u32 => {
            simd.fast(|a: u32, b: u32, c: bool| integer::subtract_with_borrow(b, a, c))
        }
        v_mul_i32_i24 => simd.fast(|a: i32, b: i32| multiply_i24(a, b) as i32),
        v_mul_u32_u24 => simd.fast(|a: u32, b: u32| multiply_u24(a, b) as u32),
        v_mul_hi_i32_i24 => simd.fast(|a: i32, b: i32| (multiply_i24(a, b) >> 32) as i32),
        v_mul_hi_u32_u24 => simd.fast(|a: u32, b: u32| (multiply_u24(a, b) >> 32) as u32),
        v_min_i32 => simd.fast(i32::min),
        v_max_i32 => simd.fast(i32::max),
        v_min_u32 => simd.fast(u32::min),
        v_max_u32 => simd.fast(u32::max),

        v_add_f32 => simd.fast(|a: f32, b: f32| a + b),
        v_sub_f32 => simd.fast(|a: f32, b: f32| a - b),
        v_subrev_f32 => simd.fast(|a: f32, b: f32| b - a),
        v_mul_f32 => simd.fast(|a: f32, b: f32| a * b),
        v_mul_legacy_f32 => plain(float::multiply_legacy),
        v_min_f32 => simd.fast(float::min::<f32>),
        v_max_f32 => simd.fast(float::max::<f32>),
        v_mac_f32 | v_madmk_f32 | v_madak_f32 => simd.fast(float::mad),
        v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 => simd.fast(f32::mul_add),
        v_fmac_f64 => simd.fast(f64::mul_add),

        v_dot2c_f32_f16 => plain(dot_f16),
        v_dot2c_i32_i16 => integer_dot::<16, true>(false),
        v_dot4c_i32_i8 => integer_dot::<8, true>(false),
        v_dot8c_i32_i4 => integer_dot::<4, true>(false),
        v_pk_fmac_f16 => plain(|a: u32, b: u32, c: u32| float::each_half(a, b, c, Float::fma)),

        v_add_f16 => plain(|a: f16, b: f16| a + b),
        v_sub_f16 => plain(|a: f16, b: f16| a - b),
        v_subrev_f16 => plain(|a: f16, b: f16| b - a),
        v_mul_f16 => plain(|a: f16, b: f16| a * b),
        v_min_f16 => plain(float::min::<f16>),
        v_max_f16 => plain(float::max::<f16>),
        v_mac_f16 | v_madmk_f16 | v_madak_f16 => plain(float::mad_f16),
        v_ldexp_f16 => plain(|a: f16, power: i16| float::scale(a, power.into())),

        v_add_u16 => simd.fast(u16::wrapping_add),
        v_sub_u16 => simd.fast(u16::wrapping_sub),
        v_subrev_u16 => plain(|a: u16, b: u16| b.wrapping_sub(a)),
        v_mul_lo_u16 => simd.fast(u16::wrapping_mul),
        v_lshlrev_b16 => simd.fast(|count: u32, a: u16| a.wrapping_shl(count)),
        v_lshrrev_b16 => simd.fast(|count: u32, a: u16| a.wrapping_shr(count)),
        v_ashrrev_i16 => plain(|count: u32, a: i16| a.wrapping_shr(count)),
        v_min_u16 => plain(u16::min),
        v_max_u16 => plain(u16::max),
        v_min_i16 => plain(i16::min),
        v_max_i16 => plain(i16::max),
    }
}

pub(super) fn vop3(simd: Simd, opcode: Vop3) -> Option<Action> {
    use Vop3::*;
    use integer::{absolute_differences, masked_differences, quad_differences};
    fn align(high: u32, low: u32, bits: u32) -> u32 {
        ((u64::from(high) << 32 | u64::from(low)) >> (bits & 31)) as u32
    }
    Some(match opcode {
        v_add_i32 => vop2(simd, Vop2::v_add_u32),
        v_sub_i32 => vop2(simd, Vop2::v_sub_u32),
        v_mul_lo_u32 => simd.fast(u32::wrapping_mul),
        v_mul_hi_u32 => simd.fast(integer::multiply_high),
        v_mul_hi_i32 => simd.fast(integer::multiply_high_signed),
        v_mad_i32_i24 => {
            simd.fast(|a: i32, b: i32, c: i32| c.wrapping_add(multiply_i24(a, b) as i32))
        }
        v_mad_u32_u24 => {
            simd.fast(|a: u32, b: u32, c: u32| c.wrapping_add(multiply_u24(a, b) as u32))
        }
        v_mad_u64_u32 => {
            simd.fast(|a: u32, b: u32, c: u64| c.overflowing_add(u64::from(a) * u64::from(b)))
        }
        v_mad_i64_i32 => simd.fast(|a: i32, b: i32, c: i64| {
            // The flag is bit 64 of the exact sum.
            let (sum, overflowed) = c.overflowing_add(i64::from(a) * i64::from(b));
            (sum, (sum < 0) != overflowed)
        }),
        v_add3_u32 => simd.fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        v_lshl_add_u32 => simd.fast(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        v_lshl_add_u64 => simd.fast(|a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c)),
        v_add_lshl_u32 => simd.fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        v_lshl_or_b32 => simd.fast(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        v_and_or_b32 => simd.fast(|a: u32, b: u32, c: u32| a & b | c),
        v_or3_b32 => simd.fast(|a: u32, b: u32, c: u32| a | b | c),
        v_xad_u32 => simd.fast(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        v_lshlrev_b64 => simd.fast(|count: u32, a: u64| a.wrapping_shl(count)),
        v_lshrrev_b64 => simd.fast(|count: u32, a: u64| a.wrapping_shr(count)),
        v_ashrrev_i64 => simd.fast(|count: u32, a: i64| a.wrapping_shr(count)),
        v_bfe_u32 => simd.fast(integer::extract),
        v_bfe_i32 => simd.fast(integer::extract_signed),
        v_bfi_b32 => simd.fast(integer::insert),
        v_bfm_b32 => plain(integer::bit_mask),
        v_bcnt_u32_b32 => simd.fast(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        v_alignbit_b32 => simd.fast(align),
        v_alignbyte_b32 => plain(|a: u32, b: u32, bytes: u32| align(a, b, bytes << 3)),
        v_perm_b32 => plain(integer::permute_bytes),
        v_min3_i32 => simd.fast(|a: i32, b: i32, c: i32| a.min(b).min(c)),
        v_min3_u32 => simd.fast(|a: u32, b: u32, c: u32| a.min(b).min(c)),
        v_max3_i32 => simd.fast(|a: i32, b: i32, c: i32| a.max(b).max(c)),
        v_max3_u32 => simd.fast(|a: u32, b: u32, c: u32| a.max(b).max(c)),
        v_med3_i32 => simd.fast(integer::median::<i32>),
        v_med3_u32 => plain(integer::median::<u32>),
        v_lerp_u8 => plain(integer::average_bytes),
        v_sad_u8 => plain(|a: u32, b: u32, c: u32| c.wrapping_add(absolute_differences(a, b, 8))),
        v_sad_hi_u8 => {
            plain(|a: u32, b: u32, c: u32| c.wrapping_add(absolute_differences(a, b, 8) << 16))
        }
        v_sad_u16 => plain(|a: u32, b: u32, c: u32| c.wrapping_add(absolute_differences(a, b, 16))),
        v_sad_u32 => plain(|a: u32, b: u32, c: u32| c.wrapping_add(a.abs_diff(b))),
        v_msad_u8 => plain(|a: u32, b: u32, c: u32| c.wrapping_add(masked_differences(a, b))),
        v_qsad_pk_u16_u8 => plain(|a: u64, b: u32, c: u64| {
            quad_differences(a, c, u16::wrapping_add, |a| absolute_differences(a, b, 8))
        }),
        v_mqsad_pk_u16_u8 => plain(|a: u64, b: u32, c: u64| {
            quad_differences(a, c, u16::wrapping_add, |a| masked_differences(a, b))
        }),

        v_add_i16 => vop2(simd, Vop2::v_add_u16),
        v_sub_i16 => vop2(simd, Vop2::v_sub_u16),
        v_mad_u16 | v_mad_i16 | v_mad_legacy_u16 | v_mad_legacy_i16 => {
            plain(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
        }
        v_mad_u32_u16 => {
            plain(|a: u16, b: u16, c: u32| c.wrapping_add(u32::from(a) * u32::from(b)))
        }
        v_mad_i32_i16 => {
            plain(|a: i16, b: i16, c: i32| c.wrapping_add(i32::from(a) * i32::from(b)))
        }
        v_min3_i16 => plain(|a: i16, b: i16, c: i16| a.min(b).min(c)),
        v_min3_u16 => plain(|a: u16, b: u16, c: u16| a.min(b).min(c)),
        v_max3_i16 => plain(|a: i16, b: i16, c: i16| a.max(b).max(c)),
        v_max3_u16 => plain(|a: u16, b: u16, c: u16| a.max(b).max(c)),
        v_med3_i16 => plain(integer::median::<i16>),
        v_med3_u16 => plain(integer::median::<u16>),

        v_fma_f32 => simd.fast(f32::mul_add),
        v_mad_f32 => simd.fast(float::mad),
        v_mad_legacy_f32 => plain(|a: f32, b: f32, c: f32| {
            float::mad(float::multiply_legacy(float::flush(a), float::flush(b)), 1.0, c)
        }),
        v_mul_legacy_f32 => vop2(simd, Vop2::v_mul_legacy_f32),
        v_cubeid_f32 => plain(|x: f32, y: f32, z: f32| float::cube(x, y, z)[0]),
        v_cubesc_f32 => plain(|x: f32, y: f32, z: f32| float::cube(x, y, z)[1]),
        v_cubetc_f32 => plain(|x: f32, y: f32, z: f32| float::cube(x, y, z)[2]),
        v_cubema_f32 => plain(|x: f32, y: f32, z: f32| float::cube(x, y, z)[3]),
        v_min3_f32 => plain(float::min3::<f32>),
        v_max3_f32 => plain(float::max3::<f32>),
        v_med3_f32 => plain(float::median::<f32>),
        v_ldexp_f32 => plain(float::scale::<f32>),
        v_div_scale_f32 => simd.fast(float::divide_scale::<f32>),
        v_div_fixup_f32 => simd.fast(float::divide_fixup::<f32>),

        v_add_f64 => simd.fast(|a: f64, b: f64| a + b),
        v_mul_f64 => simd.fast(|a: f64, b: f64| a * b),
        v_fma_f64 => simd.fast(f64::mul_add),
        v_min_f64 => simd.fast(float::min::<f64>),
        v_max_f64 => simd.fast(float::max::<f64>),
        v_ldexp_f64 => plain(float::scale::<f64>),
        v_div_scale_f64 => simd.fast(float::divide_scale::<f64>),
        v_div_fixup_f64 => simd.fast(float::divide_fixup::<f64>),
        v_trig_preop_f64 => plain(float::two_over_pi),

        v_mad_f16 | v_mad_legacy_f16 => plain(float::mad_f16),
        v_fma_f16 | v_fma_legacy_f16 => plain(<f16 as Float>::fma),
        v_min3_f16 => plain(float::min3::<f16>),
        v_max3_f16 => plain(float::max3::<f16>),
        v_med3_f16 => plain(float::median::<f16>),
        v_div_fixup_f16 | v_div_fixup_legacy_f16 => plain(float::divide_fixup::<f16>),

        v_pack_b32_f16 => simd.fast(pack),
        v_cvt_pk_u8_f32 | v_cvt_pkaccum_u8_f32 => plain(float::insert_byte),
        v_cvt_pk_fp8_f32 => plain(Fp8::nearest_pair),
        v_cvt_pk_bf8_f32 => plain(Bf8::nearest_pair),
        v_cvt_sr_fp8_f32 => plain(Fp8::stochastic),
        v_cvt_sr_bf8_f32 => plain(Bf8::stochastic),
        v_cvt_pkrtz_f16_f32 => {
            plain(|a: f32, b: f32| pack(float::truncate_to_f16(a), float::truncate_to_f16(b)))
        }
        v_cvt_pknorm_i16_f32 => {
            plain(|a: f32, b: f32| pack(normalize_signed(a), normalize_signed(b)))
        }
        v_cvt_pknorm_u16_f32 => plain(|a: f32, b: f32| pack(normalize(a), normalize(b))),
        v_cvt_pknorm_i16_f16 => {
            plain(|a: f16, b: f16| pack(normalize_signed(a), normalize_signed(b)))
        }
        v_cvt_pknorm_u16_f16 => plain(|a: f16, b: f16| pack(normalize(a), normalize(b))),
        v_cvt_pk_u16_u32 => {
            plain(|a: u32, b: u32| pack(saturate_u16(a.into()), saturate_u16(b.into())))
        }
        v_cvt_pk_i16_i32 => plain(|a: i32, b: i32| {
            pack(saturate_i16(a.into()) as u16, saturate_i16(b.into()) as u16)
        }),

        v_div_fmas_f32 => simd.choose(DivideFmas::<f32>(PhantomData)),
        v_div_fmas_f64 => simd.choose(DivideFmas::<f64>(PhantomData)),
        v_mbcnt_lo_u32_b32 => Action::indirect(super::crosslane::count_lower_lanes::<0>),
        v_mbcnt_hi_u32_b32 => Action::indirect(super::crosslane::count_lower_lanes::<32>),

        // These are no functions of one lane.
        v_readlane_b32 | v_writelane_b32 | v_mqsad_u32_u8 => return None,
        v_interp_p1_f32
        | v_interp_p2_f32
        | v_interp_mov_f32
        | v_interp_p1ll_f16
        | v_interp_p1lv_f16
        | v_interp_p2_legacy_f16
        | v_interp_p2_f16 => return None,
    })
}

/// VCC is a fourth source, which tells whether the result is scaled back.
pub(super) fn divide_fmas<F: Float>(
    op: &Op,
    registers: Registers,
    kernel: impl Fn(F, F, F, bool) -> F,
) -> Flow {
    for lane in each(registers.exec()) {
        let [a, b, c] = op.sources.map(|source| F::from_bits(registers.in_lane(source, lane)));
        let bits = kernel(a, b, c, registers.pair(Slot::VCC) >> lane & 1 != 0).bits();
        for word in 0..F::BITS as usize / 32 {
            registers.set_lane(op.result, word, lane, (bits >> (32 * word)) as u32);
        }
    }
    Flow::Next
}

#[derive(Clone, Copy)]
struct DivideFmas<F>(PhantomData<F>);

impl<F: Float> Paths for DivideFmas<F> {
    fn each_lane(self, _: &mut Machine, op: &Op, registers: Registers) -> Flow {
        divide_fmas(op, registers, |a: F, b, c, is_scaled| match is_scaled {
            true => float::scaled_fma(a, b, c),
            false => a.fma(b, c),
        })
    }

    #[inline(always)]
    fn first_lane(self, machine: &Machine, op: &Op, registers: Registers) -> bool {
        registers.pair(Slot::VCC) & 1 == 0 && arithmetic(F::fma).first_lane(machine, op, registers)
    }

    #[inline(always)]
    fn all_lanes<W: Wide>(
        self,
        wide: W,
        machine: &mut Machine,
        op: &Op,
        registers: Registers,
    ) -> bool {
        let none_is_scaled = registers.pair(Slot::VCC) & registers.exec() == 0;
        none_is_scaled && arithmetic(F::fma).all_lanes(wide, machine, op, registers)
    }
}

/// The kernel of an integer instruction with `clamp`, unless that changes nothing, as for
/// operations on bits and those that cannot overflow.
pub(super) fn saturating(opcode: Opcode) -> Option<Action> {
    use Opcode::{Vop2 as Two, Vop3 as Three};
    use integer::{absolute_differences, masked_differences, quad_differences};
    fn subtract(a: u32, b: u32, borrow: bool) -> (u32, bool) {
        let (difference, borrow) = integer::subtract_with_borrow(a, b, borrow);
        (if borrow { 0 } else { difference }, borrow)
    }
    fn mad<T: Into<i64>>(a: T, b: T, c: impl Into<i64>) -> i64 {
        a.into() * b.into() + c.into()
    }
    Some(match opcode {
        Two(Vop2::v_add_u32) => plain(u32::saturating_add),
        Two(Vop2::v_sub_u32) => plain(u32::saturating_sub),
        Two(Vop2::v_subrev_u32) => plain(|a: u32, b: u32| b.saturating_sub(a)),
        Two(Vop2::v_add_co_u32) => plain(|a: u32, b: u32| (a.saturating_add(b), b > !a)),
        Two(Vop2::v_sub_co_u32) => plain(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
        Two(Vop2::v_subrev_co_u32) => plain(|a: u32, b: u32| (b.saturating_sub(a), b < a)),
        Two(Vop2::v_addc_co_u32) => plain(|a: u32, b: u32, carry: bool| {
            let (sum, carry) = integer::add_with_carry(a, b, carry);
            (if carry { u32::MAX } else { sum }, carry)
        }),
        Two(Vop2::v_subb_co_u32) => plain(subtract),
        Two(Vop2::v_subbrev_co_u32) => plain(|a: u32, b: u32, c: bool| subtract(b, a, c)),
        Three(Vop3::v_mad_u64_u32) => plain(|a: u32, b: u32, c: u64| {
            let product = u64::from(a) * u64::from(b);
            (c.saturating_add(product), product > !c)
        }),
        Three(Vop3::v_mad_i64_i32) => plain(|a: i32, b: i32, c: i64| {
            let sum = c.saturating_add(i64::from(a) * i64::from(b));
            (sum, sum < 0)
        }),
        Two(Vop2::v_mul_lo_u16) => plain(u16::saturating_mul),
        Two(Vop2::v_add_u16) => plain(u16::saturating_add),
        Two(Vop2::v_sub_u16) => plain(u16::saturating_sub),
        Two(Vop2::v_subrev_u16) => plain(|a: u16, b: u16| b.saturating_sub(a)),
        Three(Vop3::v_add_i32) => plain(i32::saturating_add),
        Three(Vop3::v_sub_i32) => plain(i32::saturating_sub),
        Three(Vop3::v_add_i16) => plain(i16::saturating_add),
        Three(Vop3::v_sub_i16) => plain(i16::saturating_sub),
        Three(Vop3::v_mad_u16 | Vop3::v_mad_legacy_u16) => {
            plain(|a: u16, b: u16, c: u16| saturate_u16(mad(a, b, c)))
        }
        Three(Vop3::v_mad_i16 | Vop3::v_mad_legacy_i16) => {
            plain(|a: i16, b: i16, c: i16| saturate_i16(mad(a, b, c)))
        }
        Three(Vop3::v_mad_u32_u16) => plain(|a: u16, b: u16, c: u32| saturate_u32(mad(a, b, c))),
        Three(Vop3::v_mad_i32_i16) => plain(|a: i16, b: i16, c: i32| saturate_i32(mad(a, b, c))),
        Three(Vop3::v_mad_u32_u24) => {
            plain(|a: u32, b: u32, c: u32| saturate_u32(multiply_u24(a, b) as i64 + i64::from(c)))
        }
        Three(Vop3::v_mad_i32_i24) => {
            plain(|a: i32, b: i32, c: i32| saturate_i32(multiply_i24(a, b) + i64::from(c)))
        }
        Two(Vop2::v_mul_u32_u24) => plain(|a: u32, b: u32| saturate_u32(multiply_u24(a, b) as i64)),
        Two(Vop2::v_mul_i32_i24) => plain(|a: i32, b: i32| saturate_i32(multiply_i24(a, b))),
        Two(Vop2::v_dot2c_i32_i16) => integer_dot::<16, true>(true),
        Two(Vop2::v_dot4c_i32_i8) => integer_dot::<8, true>(true),
        Two(Vop2::v_dot8c_i32_i4) => integer_dot::<4, true>(true),
        Three(Vop3::v_sad_u8) => {
            plain(|a: u32, b: u32, c: u32| c.saturating_add(absolute_differences(a, b, 8)))
        }
        Three(Vop3::v_sad_u16) => {
            plain(|a: u32, b: u32, c: u32| c.saturating_add(absolute_differences(a, b, 16)))
        }
        Three(Vop3::v_sad_hi_u8) => {
            plain(|a: u32, b: u32, c: u32| c.saturating_add(absolute_differences(a, b, 8) << 16))
        }
        Three(Vop3::v_qsad_pk_u16_u8) => plain(|a: u64, b: u32, c: u64| {
            quad_differences(a, c, u16::saturating_add, |a| absolute_differences(a, b, 8))
        }),
        Three(Vop3::v_mqsad_pk_u16_u8) => plain(|a: u64, b: u32, c: u64| {
            quad_differences(a, c, u16::saturating_add, |a| masked_differences(a, b))
        }),
        Three(Vop3::v_sad_u32) => plain(|a: u32, b: u32, c: u32| c.saturating_add(a.abs_diff(b))),
        Three(Vop3::v_msad_u8) => {
            plain(|a: u32, b: u32, c: u32| c.saturating_add(masked_differences(a, b)))
        }
        _ => return None,
    })
}
