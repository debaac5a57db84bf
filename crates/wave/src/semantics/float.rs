//! Floating-point kernels that are too long for a table, or that all three widths share.

use std::f64::consts::TAU;
use std::num::FpCategory;

use half::{bf16, f16};

use crate::kernel::{Input, Output};

/// The first 1,201 bits of the fraction of 2/π, as the hardware has them.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// A float of any width. An `f64` holds each exactly.
pub(crate) trait Float: Input + Output + PartialOrd + Into<f64> {
    const BITS: u32;
    const FRACTION_BITS: u32;
    const SIGN: u64 = 1 << (Self::BITS - 1);
    const QUIET: u64 = 1 << (Self::FRACTION_BITS - 1);
    const INFINITY_BITS: u64 = Self::SIGN - (1 << Self::FRACTION_BITS);
    const BIAS: i32 = (Self::INFINITY_BITS >> (Self::FRACTION_BITS + 1)) as i32;

    /// The nearest to `value`.
    fn round(value: f64) -> Self;
    /// `self * b + c`, rounded once.
    fn fma(self, b: Self, c: Self) -> Self;

    #[inline(always)]
    fn bits(self) -> u64 {
        self.into_bits().0
    }

    #[inline(always)]
    fn magnitude(self) -> u64 {
        self.bits() & !Self::SIGN
    }

    /// With its bias.
    #[inline(always)]
    fn exponent(self) -> i32 {
        (self.magnitude() >> Self::FRACTION_BITS) as i32
    }

    #[inline(always)]
    fn nan(self) -> bool {
        self.magnitude() > Self::INFINITY_BITS
    }

    #[inline(always)]
    fn signals(self) -> bool {
        self.nan() & (self.bits() & Self::QUIET == 0)
    }

    #[inline(always)]
    fn quiet(self) -> Self {
        Self::from_bits(self.bits() | Self::QUIET)
    }
}

impl Float for f16 {
    const BITS: u32 = 16;
    const FRACTION_BITS: u32 = 10;

    /// The library drops low bits before it rounds, so go through an `f32` rounded to odd.
    fn round(value: f64) -> Self {
        let single = value as f32;
        let inexact = f64::from(single) != value && single.is_finite();
        let too_large = inexact && f64::from(single).abs() > value.abs();
        Self::from_f32(f32::from_bits(
            (single.to_bits() - u32::from(too_large)) | u32::from(inexact),
        ))
    }

    fn fma(self, b: Self, c: Self) -> Self {
        Self::round(f64::from(self) * f64::from(b) + f64::from(c))
    }
}

impl Float for f32 {
    const BITS: u32 = 32;
    const FRACTION_BITS: u32 = 23;

    fn round(value: f64) -> Self {
        value as Self
    }

    #[inline(always)]
    fn fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

impl Float for f64 {
    const BITS: u32 = 64;
    const FRACTION_BITS: u32 = 52;

    fn round(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn fma(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

/// `function` computed in double precision, then rounded.
pub(super) fn widened<F: Float>(function: impl Fn(f64) -> f64 + Copy) -> impl Fn(F) -> F + Copy {
    move |a| F::round(function(a.into()))
}

/// The same for the approximations of `f32`, which know no denormals.
pub(super) fn approximate(function: impl Fn(f64) -> f64 + Copy) -> impl Fn(f32) -> f32 + Copy {
    move |a| flush(function(flush(a).into()) as f32)
}

#[inline(always)]
pub(super) fn flush<F: Float>(a: F) -> F {
    if a.exponent() == 0 { F::from_bits(a.bits() & F::SIGN) } else { a }
}

/// The smaller or the larger: a quiet NaN loses, a signalling one wins, and -0 is below +0.
#[inline(always)]
fn extreme<F: Float>(a: F, b: F, a_wins: bool, if_equal: u64) -> F {
    match () {
        () if a.signals() => a.quiet(),
        () if b.signals() => b.quiet(),
        () if a.nan() => b,
        () if b.nan() | a_wins => a,
        () if a == b => F::from_bits(if_equal),
        () => b,
    }
}

#[inline(always)]
pub(crate) fn min<F: Float>(a: F, b: F) -> F {
    extreme(a, b, a < b, a.bits() | b.bits())
}

#[inline(always)]
pub(crate) fn max<F: Float>(a: F, b: F) -> F {
    extreme(a, b, a > b, a.bits() & b.bits())
}

pub(super) fn min3<F: Float>(a: F, b: F, c: F) -> F {
    min(min(a, b), c)
}

pub(super) fn max3<F: Float>(a: F, b: F, c: F) -> F {
    max(max(a, b), c)
}

pub(super) fn median<F: Float>(a: F, b: F, c: F) -> F {
    if a.nan() || b.nan() || c.nan() { min3(a, b, c) } else { max(min(a, b), min(max(a, b), c)) }
}

/// To 0..1. A NaN becomes zero only if `NAN_TO_ZERO`.
pub(super) fn clamp<F: Float, const NAN_TO_ZERO: bool>(a: F) -> F {
    match a.into() {
        _ if a.nan() && !NAN_TO_ZERO => a,
        value if value > 0.0 => F::round(value.min(1.0)),
        _ => F::round(0.0),
    }
}

/// The multiply-add that rounds twice and knows no denormals.
#[inline(always)]
pub(super) fn mad(a: f32, b: f32, c: f32) -> f32 {
    flush(flush(flush(a) * flush(b)) + flush(c))
}

pub(super) fn mad_f16(a: f16, b: f16, c: f16) -> f16 {
    flush(flush(flush(a) * flush(b)) + flush(c))
}

/// `function` of the low halves, and of the high halves.
pub(crate) fn each_half(a: u32, b: u32, c: u32, function: impl Fn(f16, f16, f16) -> f16) -> u32 {
    let [low, high] = [0, 16].map(|shift| {
        let [a, b, c] = [a, b, c].map(|pair| f16::from_bits((pair >> shift) as u16));
        function(a, b, c).to_bits()
    });
    super::integer::pack(low, high)
}

pub(crate) fn add_bfloats(a: u32, b: u32) -> u32 {
    let [low, high] = [0, 16].map(|shift| {
        let [a, b] = [a, b].map(|pair| bf16::from_bits((pair >> shift) as u16));
        (a + b).to_bits()
    });
    super::integer::pack(low, high)
}

/// The face of a cube that a direction points at, the two coordinates there, and twice the distance.
pub(super) fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    let (axis, major) = match () {
        () if z.abs() >= x.abs() && z.abs() >= y.abs() => (2, z),
        () if y.abs() >= x.abs() => (1, y),
        () => (0, x),
    };
    let face = 2 * axis + usize::from(major < 0.0);
    let [s, t] = [[-z, -y], [z, -y], [x, z], [x, -z], [x, -y], [-x, -y]][face];
    [face as f32, s, t, 2.0 * major]
}

/// Puts `a`, rounded and saturated, in one byte of `old`.
pub(super) fn insert_byte(a: f32, byte: u32, old: u32) -> u32 {
    let mut bytes = old.to_le_bytes();
    bytes[byte as usize % 4] = a.round_ties_even() as u8;
    u32::from_le_bytes(bytes)
}

/// Zero times anything is zero.
pub(super) fn multiply_legacy(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

pub(super) fn reciprocal_root(a: f64) -> f64 {
    a.sqrt().recip()
}

/// The sine of so many turns, exact at the quarters.
pub(super) fn sine(turns: f64) -> f64 {
    let rest = turns - turns.round();
    let folded = if rest.abs() > 0.25 { 0.5_f64.copysign(rest) - rest } else { rest };
    if turns == 0.0 { turns } else { (folded * TAU).sin() }
}

pub(super) fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round()).abs())
}

/// What is above the floor, and always below 1.
pub(super) fn fraction<F: Float>(a: F) -> F {
    below_one(F::round(a.into() - a.into().floor()))
}

pub(super) fn below_one<F: Float>(rest: F) -> F {
    let one = F::round(1.0);
    if rest == one { F::from_bits(one.bits() - 1) } else { rest }
}

/// For exponents of normal numbers.
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The mantissa in 0.5..1 and the exponent; for zero, infinity and NaN, the number and 0.
pub(super) fn split<F: Float>(a: F) -> (F, i32) {
    let (value, extra) = match a.into().classify() {
        FpCategory::Normal => (a.into(), 0),
        FpCategory::Subnormal => (a.into() * power_of_two(64), 64),
        _ => return (a, 0),
    };
    let mantissa = f64::from_bits(value.to_bits() & !f64::INFINITY_BITS | 0.5_f64.to_bits());
    (F::round(mantissa), value.exponent() - 1022 - extra)
}

/// `a` times 2 to the `power`, rounded once.
pub(super) fn scale<F: Float>(a: F, power: i32) -> F {
    if power == 0 {
        return a;
    }
    let [first, second] = scaled_factors(a.into(), power);
    F::round(first * second)
}

/// Two numbers whose product rounds as `a` times 2 to the `power` does.
pub(super) fn scaled_factors(a: f64, power: i32) -> [f64; 2] {
    let (mantissa, exponent) = split(a);
    let exponent = exponent.saturating_add(power).clamp(-1100, 1100);
    [mantissa * power_of_two(exponent / 2), power_of_two(exponent - exponent / 2)]
}

/// Whether `mask` has the bit for the class of `a`.
#[inline(always)]
pub(super) fn is_in_class<F: Float>(a: F, mask: u32) -> bool {
    let from_zero = match a.magnitude() {
        _ if a.nan() => return mask >> u32::from(!a.signals()) & 1 != 0,
        0 => 0,
        _ if a.exponent() == 0 => 1,
        magnitude if magnitude < F::INFINITY_BITS => 2,
        _ => 3,
    };
    mask >> (if a.bits() & F::SIGN != 0 { 5 - from_zero } else { 6 + from_zero }) & 1 != 0
}

/// Rounds toward zero.
pub(super) fn truncate_to_f16(a: f32) -> u16 {
    let nearest = f16::from_f32(a);
    nearest.to_bits() - u16::from(nearest.to_f32().abs() > a.abs())
}

pub(super) fn normalize_signed<F: Float>(a: F) -> u16 {
    (a.into().clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16
}

pub(super) fn normalize<F: Float>(a: F) -> u16 {
    (a.into() * 65535.0).round_ties_even() as u16
}

/// The power of two by which a division's operands are kept away from the ends of the range.
fn division_scale<F: Float>() -> i32 {
    2 * F::BITS as i32
}

/// Scales `a`, which is one of the operands of a division, so that the steps of the division meet
/// no denormal. The flag tells that the quotient must be scaled back.
#[inline(always)]
pub(super) fn divide_scale<F: Float>(a: F, denominator: F, numerator: F) -> (F, bool) {
    let is_ordinary = |operand: F| (operand.exponent() - F::BIAS).abs() < F::BIAS / 4;
    if is_ordinary(denominator) & is_ordinary(numerator) {
        (a, false)
    } else {
        scale_extremes(a, denominator, numerator)
    }
}

#[cold]
fn scale_extremes<F: Float>(a: F, denominator: F, numerator: F) -> (F, bool) {
    let [up, down] = [1, -1].map(|sign| scale(a, sign * division_scale::<F>()));
    let only = |operand: F, scaled: F| (if a == operand { scaled } else { a }, true);
    let is_tiny = |dividend: f64| F::round(dividend / denominator.into()).exponent() == 0;
    match (is_tiny(1.0), is_tiny(numerator.into())) {
        _ if numerator.magnitude() == 0 || denominator.magnitude() == 0 => {
            (F::round(f64::NAN), false)
        }
        _ if numerator.exponent() - denominator.exponent() >= (F::BIAS + 1) / 4 * 3 => {
            only(denominator, up)
        }
        _ if denominator.exponent() == 0 => (up, false),
        (true, true) => only(denominator, down),
        (true, false) => (down, false),
        (false, true) => only(numerator, up),
        _ if numerator.exponent() <= F::FRACTION_BITS as i32 + 1 => (up, false),
        _ => (a, false),
    }
}

/// The power of two that undoes the scaling of a `quotient`.
pub(super) fn scaled_back<F: Float>(quotient: F) -> i32 {
    division_scale::<F>() * if quotient.exponent() > F::BIAS { 1 } else { -1 }
}

/// The last step of a division, scaled back and rounded once.
pub(super) fn scaled_fma<F: Float>(a: F, b: F, quotient: F) -> F {
    let power = scaled_back(quotient);
    let [a, b, c] = [a, b, quotient].map(F::into);
    let sum = a.mul_add(b, c);
    let result = scale(sum, power);
    // A denormal `f64` is rounded a second time, which goes wrong only on a seeming tie.
    let is_tie = (sum - scale(result, -power)).abs() == power_of_two(-1075 + 128);
    F::round(match a.mul_add(b, c - sum) {
        error if is_tie && error > 0.0 => scale(sum.next_up(), power),
        error if is_tie && error < 0.0 => scale(sum.next_down(), power),
        _ => result,
    })
}

/// The `quotient`, unless the operands of the division make a special case.
#[inline(always)]
pub(super) fn divide_fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let infinity = F::INFINITY_BITS;
    let lowest_exponent = -F::BIAS - F::FRACTION_BITS as i32;
    let magnitude = match (numerator.magnitude(), denominator.magnitude()) {
        _ if numerator.nan() => return numerator.quiet(),
        _ if denominator.nan() => return denominator.quiet(),
        (above, below) if above == below && (above == 0 || above == infinity) => {
            return F::from_bits(F::SIGN | infinity).quiet();
        }
        (above, below) if below == 0 || above == infinity => infinity,
        (above, below) if below == infinity || above == 0 => 0,
        _ if numerator.exponent() - denominator.exponent() < lowest_exponent => 0,
        _ => quotient.magnitude().min(infinity),
    };
    F::from_bits((numerator.bits() ^ denominator.bits()) & F::SIGN | magnitude)
}

/// A `segment` of 53 bits of 2/π, placed to reduce the argument `a` of a sine or cosine.
pub(super) fn two_over_pi(a: f64, segment: u32) -> f64 {
    let skipped = (segment & 31) as i32 * 53 + (a.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(*TWO_OVER_PI.get(index as usize).unwrap_or(&0));
    let bits = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - 53);
    scale(bits as f64, -53 - skipped + if a.exponent() >= 1968 { 128 } else { 0 })
}
