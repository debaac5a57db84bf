//! Sums and products that MODE rounds up, down or toward zero: the nearest result is moved by one
//! step if it lies on the wrong side of the exact one.

use std::cmp::Ordering;

use isa::Opcode;
use isa::opcodes::{Vop1, Vop2, Vop3};

use super::float::Float;
use crate::block::Action;
use crate::lanes::plain;

const UP: u32 = 1;
const DOWN: u32 = 2;
const TOWARD_ZERO: u32 = 3;

/// The kernel of `opcode` for a `direction` of MODE's, if it has one.
pub(super) fn kernel(direction: u32, opcode: Opcode) -> Option<Action> {
    match direction {
        UP => directed::<UP>(opcode),
        DOWN => directed::<DOWN>(opcode),
        _ => directed::<TOWARD_ZERO>(opcode),
    }
}

fn directed<const TO: u32>(opcode: Opcode) -> Option<Action> {
    use Opcode::{Vop1 as One, Vop2 as Two, Vop3 as Three};
    Some(match opcode {
        One(Vop1::v_cvt_f32_i32) => plain(|a: i32| round(TO, a as f32, [a.into(), 1.0, 0.0])),
        One(Vop1::v_cvt_f32_u32) => plain(|a: u32| round(TO, a as f32, [a.into(), 1.0, 0.0])),
        Two(Vop2::v_add_f32) => plain(|a: f32, b: f32| fma(TO, a, 1.0, b)),
        Two(Vop2::v_sub_f32) => plain(|a: f32, b: f32| fma(TO, b, -1.0, a)),
        Two(Vop2::v_subrev_f32) => plain(|a: f32, b: f32| fma(TO, a, -1.0, b)),
        Three(Vop3::v_add_f64) => plain(|a: f64, b: f64| fma(TO, a, 1.0, b)),
        // Adding a zero of the product's own sign changes nothing in any direction.
        Two(Vop2::v_mul_f32) => plain(|a: f32, b: f32| fma(TO, a, b, 0_f32.copysign(a * b))),
        Three(Vop3::v_mul_f64) => plain(|a: f64, b: f64| fma(TO, a, b, 0_f64.copysign(a * b))),
        Three(Vop3::v_fma_f32) | Two(Vop2::v_fmac_f32 | Vop2::v_fmamk_f32 | Vop2::v_fmaak_f32) => {
            plain(|a: f32, b: f32, c: f32| fma(TO, a, b, c))
        }
        Three(Vop3::v_fma_f64) | Two(Vop2::v_fmac_f64) => {
            plain(|a: f64, b: f64, c: f64| fma(TO, a, b, c))
        }
        _ => return None,
    })
}

fn fma<F: Float>(direction: u32, a: F, b: F, c: F) -> F {
    round(direction, a.fma(b, c), [a, b, c].map(F::into))
}

/// `a * b + c` rounded in `direction`, from the float that is `nearest` to it.
fn round<F: Float>(direction: u32, nearest: F, [a, b, c]: [f64; 3]) -> F {
    if ![a, b, c].into_iter().all(f64::is_finite) {
        return nearest;
    }
    let (value, negative): (f64, _) = (nearest.into(), nearest.bits() & F::SIGN != 0);
    let outward = direction == if negative { DOWN } else { UP };
    let exact_magnitude = match () {
        () if value.is_infinite() => Ordering::Less,
        () if negative => sign_of_sum([(a, b), (c, 1.0), (value, -1.0)]).reverse(),
        () => sign_of_sum([(a, b), (c, 1.0), (value, -1.0)]),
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
