//! Results that MODE rounds up, down or toward zero: the nearest result is moved by one step if it
//! lies on the wrong side of the exact one.

use std::cmp::Ordering;

use half::f16;
use isa::opcodes::{Vop1, Vop2, Vop3};
use isa::{Opcode, Type};

use super::float::{self, Float, each_half, flush};
use crate::block::{Action, Flow, Op};
use crate::lanes::plain;
use crate::machine::Machine;
use crate::registers::Registers;
use crate::translate::FloatMode;

const UP: u32 = 1;
const DOWN: u32 = 2;
const TOWARD_ZERO: u32 = 3;

/// The kernel of `opcode` for a result of type `ty`, unless that rounds to nearest, is always
/// exact, or is an approximation that ignores MODE.
pub(super) fn kernel(mode: FloatMode, opcode: Opcode, ty: Type) -> Option<Action> {
    // Every narrowing conversion obeys the field of f16 and f64.
    let ty = if opcode == Opcode::Vop1(Vop1::v_cvt_f32_f64) { Type::F64 } else { ty };
    match mode.rounding(ty) {
        UP => directed::<UP>(opcode),
        DOWN => directed::<DOWN>(opcode),
        TOWARD_ZERO => directed::<TOWARD_ZERO>(opcode),
        _ => None,
    }
}

fn directed<const TO: u32>(opcode: Opcode) -> Option<Action> {
    match opcode {
        Opcode::Vop1(opcode) => vop1::<TO>(opcode),
        Opcode::Vop2(opcode) => vop2::<TO>(opcode),
        Opcode::Vop3(opcode) => vop3::<TO>(opcode),
        _ => None,
    }
}

fn vop1<const TO: u32>(opcode: Vop1) -> Option<Action> {
    use Vop1::*;
    Some(match opcode {
        v_cvt_f32_i32 => plain(|a: i32| narrow::<f32>(TO, a.into())),
        v_cvt_f32_u32 => plain(|a: u32| narrow::<f32>(TO, a.into())),
        v_cvt_f32_f64 => plain(|a: f64| narrow::<f32>(TO, a)),
        v_cvt_f16_f32 => plain(|a: f32| narrow::<f16>(TO, a.into())),
        v_cvt_f16_i16 => plain(|a: i16| narrow::<f16>(TO, a.into())),
        v_cvt_f16_u16 => plain(|a: u16| narrow::<f16>(TO, a.into())),
        v_fract_f16 => plain(|a: f16| fraction(TO, a)),
        v_fract_f32 => plain(|a: f32| fraction(TO, a)),
        v_fract_f64 => plain(|a: f64| fraction(TO, a)),
        _ => return None,
    })
}

fn vop2<const TO: u32>(opcode: Vop2) -> Option<Action> {
    use Vop2::*;
    Some(match opcode {
        v_add_f32 => plain(|a: f32, b: f32| add(TO, a, b)),
        v_sub_f32 => plain(|a: f32, b: f32| add(TO, a, -b)),
        v_subrev_f32 => plain(|a: f32, b: f32| add(TO, b, -a)),
        v_mul_f32 => plain(|a: f32, b: f32| multiply(TO, a, b)),
        v_mul_legacy_f32 => plain(|a: f32, b: f32| multiply_legacy(TO, a, b)),
        v_mac_f32 | v_madmk_f32 | v_madak_f32 => plain(|a: f32, b: f32, c: f32| mad(TO, a, b, c)),
        v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 => plain(|a: f32, b: f32, c: f32| fma(TO, a, b, c)),
        v_fmac_f64 => plain(|a: f64, b: f64, c: f64| fma(TO, a, b, c)),
        v_add_f16 => plain(|a: f16, b: f16| add(TO, a, b)),
        v_sub_f16 => plain(|a: f16, b: f16| add(TO, a, -b)),
        v_subrev_f16 => plain(|a: f16, b: f16| add(TO, b, -a)),
        v_mul_f16 => plain(|a: f16, b: f16| multiply(TO, a, b)),
        v_mac_f16 | v_madmk_f16 | v_madak_f16 => plain(|a: f16, b: f16, c: f16| mad(TO, a, b, c)),
        v_ldexp_f16 => plain(|a: f16, power: i16| scale(TO, a, power.into())),
        v_pk_fmac_f16 => {
            plain(|a: u32, b: u32, c: u32| each_half(a, b, c, |a, b, c| fma(TO, a, b, c)))
        }
        _ => return None,
    })
}

fn vop3<const TO: u32>(opcode: Vop3) -> Option<Action> {
    use Vop3::*;
    Some(match opcode {
        v_add_f64 => plain(|a: f64, b: f64| add(TO, a, b)),
        v_mul_f64 => plain(|a: f64, b: f64| multiply(TO, a, b)),
        v_fma_f64 => vop2::<TO>(Vop2::v_fmac_f64)?,
        v_ldexp_f64 => plain(|a: f64, power: i32| scale(TO, a, power)),
        v_div_fmas_f64 => Action::indirect(divide_fmas::<f64, TO>),
        v_fma_f32 => vop2::<TO>(Vop2::v_fmac_f32)?,
        v_mad_f32 => vop2::<TO>(Vop2::v_mac_f32)?,
        v_mul_legacy_f32 => vop2::<TO>(Vop2::v_mul_legacy_f32)?,
        v_mad_legacy_f32 => {
            plain(|a: f32, b: f32, c: f32| mad(TO, multiply_legacy(TO, flush(a), flush(b)), 1.0, c))
        }
        v_ldexp_f32 => plain(|a: f32, power: i32| scale(TO, a, power)),
        v_div_fmas_f32 => Action::indirect(divide_fmas::<f32, TO>),
        v_fma_f16 | v_fma_legacy_f16 => plain(|a: f16, b: f16, c: f16| fma(TO, a, b, c)),
        v_mad_f16 | v_mad_legacy_f16 => vop2::<TO>(Vop2::v_mac_f16)?,
        _ => return None,
    })
}

fn narrow<F: Float>(direction: u32, value: f64) -> F {
    product(direction, [value, 1.0])
}

fn add<F: Float>(direction: u32, a: F, b: F) -> F {
    fma(direction, a, F::round(1.0), b)
}

fn multiply<F: Float>(direction: u32, a: F, b: F) -> F {
    product(direction, [a, b].map(F::into))
}

fn multiply_legacy(direction: u32, a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { multiply(direction, a, b) }
}

fn scale<F: Float>(direction: u32, a: F, power: i32) -> F {
    product(direction, float::scaled_factors(a.into(), power))
}

/// Unless `F` is `f64`, the product is exact or far out of its range.
fn product<F: Float>(direction: u32, [a, b]: [f64; 2]) -> F {
    // Adding a zero of the product's own sign changes nothing in any direction.
    round(direction, F::round(a * b), [a, b, 0_f64.copysign(a * b)], 1.0)
}

fn fma<F: Float>(direction: u32, a: F, b: F, c: F) -> F {
    round(direction, a.fma(b, c), [a, b, c].map(F::into), 1.0)
}

fn mad<F: Float>(direction: u32, a: F, b: F, c: F) -> F {
    flush(add(direction, flush(multiply(direction, flush(a), flush(b))), flush(c)))
}

fn fraction<F: Float>(direction: u32, a: F) -> F {
    float::below_one(add(direction, a, F::round(-a.into().floor())))
}

fn divide_fmas<F: Float, const TO: u32>(_: &mut Machine, op: &Op, registers: Registers) -> Flow {
    super::vector::divide_fmas(op, registers, |a: F, b, c, is_scaled| match is_scaled {
        true => {
            let unit = float::scale(1.0, -float::scaled_back(c));
            round(TO, float::scaled_fma(a, b, c), [a, b, c].map(F::into), unit)
        }
        false => fma(TO, a, b, c),
    })
}

/// `(a * b + c) / unit` rounded in `direction`, from the float that is `nearest` to it.
fn round<F: Float>(direction: u32, nearest: F, [a, b, c]: [f64; 3], unit: f64) -> F {
    if ![a, b, c].into_iter().all(f64::is_finite) {
        return nearest;
    }
    let (value, negative): (f64, _) = (nearest.into(), nearest.bits() & F::SIGN != 0);
    let outward = direction == if negative { DOWN } else { UP };
    let excess = [(a, b), (c, 1.0), (value, -unit)];
    let exact_magnitude = match () {
        () if value.is_infinite() => Ordering::Less,
        () if negative => sign_of_sum(excess).reverse(),
        () => sign_of_sum(excess),
    };
    match exact_magnitude {
        Ordering::Greater if outward => F::from_bits(nearest.bits() + 1),
        Ordering::Less if !outward => F::from_bits(nearest.bits() - 1),
        // Terms that cancel give -0 in this direction alone.
        Ordering::Equal if value == 0.0 && direction == DOWN => F::round(-(-a).mul_add(b, -c)),
        _ => nearest,
    }
}

/// How the exact sum of products of finite numbers compares with zero.
fn sign_of_sum(products: [(f64, f64); 3]) -> Ordering {
    let parts = |value: f64| {
        let exponent = value.exponent().max(1) as u64;
        let mantissa = i128::from(value.magnitude() - ((exponent - 1) << 52));
        (if value < 0.0 { -mantissa } else { mantissa }, exponent as usize)
    };
    // A fixed-point number with digits of 32 bits, wide enough for any product. Carries come last.
    let mut digits = [0_i128; 2 * 2048 / 32 + 2];
    for (a, b) in products {
        let [(a, a_exponent), (b, b_exponent)] = [a, b].map(parts);
        let (product, position) = (a * b, a_exponent + b_exponent);
        digits[position / 32] += i128::from(product as u64) << (position % 32);
        digits[position / 32 + 2] += product >> 64 << (position % 32);
    }
    let (top, below) = digits.iter().fold((0, false), |(carry, below), digit| {
        ((carry + digit) >> 32, below || (carry + digit) as u32 != 0)
    });
    (top, below).cmp(&(0, false))
}
