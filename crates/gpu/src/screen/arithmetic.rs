//! The operations of a formula, on one lane or on all. The choice is made outside the lanes' loop.

use Domain::{Float, Signed};

type Lanes<const N: usize> = [u64; N];

/// What can be done to one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// Keeps this many low bits, as a signed integer.
    Signed(u8),
    /// Keeps this many low bits.
    Unsigned(u8),
    /// From the bits of a `float`.
    FromSingle,
    /// Rounds a `double` to what a `float` can hold.
    ToSingle,
    /// From an integer to the nearest `float` or `double`.
    ToFloat {
        /// Whether the integer has a sign.
        is_signed: bool,
        /// Whether it is to a `float`.
        is_single: bool,
    },
}

/// What can be done with two numbers. Integers wrap, and a comparison gives 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `+`.
    Add(Domain),
    /// `-`.
    Subtract(Domain),
    /// `*`.
    Multiply(Domain),
    /// `/`. An integer divided by zero gives zero.
    Divide(Domain),
    /// `%` of integers, likewise.
    Remainder(Domain),
    /// `<<`.
    ShiftLeft,
    /// `>>`.
    ShiftRight(Domain),
    /// `&`.
    And,
    /// `|`.
    Or,
    /// `^`.
    Xor,
    /// `==`.
    Equal(Domain),
    /// `!=`.
    NotEqual(Domain),
    /// `<`.
    Less(Domain),
    /// `<=`.
    LessEqual(Domain),
}

/// What an operation takes its operands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// `int64_t`.
    Signed,
    /// `uint64_t`.
    Unsigned,
    /// `double`.
    Float,
}

impl Conversion {
    /// Its result for one number.
    #[inline(always)]
    pub fn of(self, a: u64) -> u64 {
        let mut out = [0];
        self.apply(&[a], &mut out);
        out[0]
    }

    /// Its result in each lane.
    #[inline(always)]
    pub fn apply<const N: usize>(self, a: &Lanes<N>, out: &mut Lanes<N>) {
        macro_rules! each {
            ($x:ident => $result:expr) => {
                for (out, &$x) in out.iter_mut().zip(a) {
                    *out = $result;
                }
            };
        }
        let single = |number: f32| f64::from(number).to_bits();
        let mask = |bits: u8| u64::MAX >> (64_u8.wrapping_sub(bits) % 64);
        match self {
            Conversion::Signed(bits) => {
                let (mask, sign) = (mask(bits), mask(bits) / 2 + 1);
                each!(x => (x & mask ^ sign).wrapping_sub(sign));
            }
            Conversion::Unsigned(bits) => each!(x => x & mask(bits)),
            Conversion::FromSingle => each!(x => single(f32::from_bits(x as u32))),
            Conversion::ToSingle => each!(x => single(f64::from_bits(x) as f32)),
            Conversion::ToFloat { is_signed, is_single } => match (is_signed, is_single) {
                (true, true) => each!(x => single(x as i64 as f32)),
                (false, true) => each!(x => single(x as f32)),
                (true, false) => each!(x => (x as i64 as f64).to_bits()),
                (false, false) => each!(x => (x as f64).to_bits()),
            },
        }
    }
}

impl Operation {
    /// Its result for two numbers.
    #[inline(always)]
    pub fn of(self, a: u64, b: u64) -> u64 {
        let mut out = [0];
        self.apply(&[a], &[b], &mut out);
        out[0]
    }

    /// Its result in each lane.
    #[inline(always)]
    pub fn apply<const N: usize>(self, a: &Lanes<N>, b: &Lanes<N>, out: &mut Lanes<N>) {
        macro_rules! each {
            ($read:expr, $x:ident $y:ident => $result:expr) => {
                for ((out, &x), &y) in out.iter_mut().zip(a).zip(b) {
                    let ($x, $y) = ($read(x), $read(y));
                    *out = $result;
                }
            };
        }
        let (float, signed, bits) =
            (f64::from_bits, u64::cast_signed, std::convert::identity::<u64>);
        match self {
            Operation::Add(Float) => each!(float, x y => (x + y).to_bits()),
            Operation::Add(_) => each!(bits, x y => x.wrapping_add(y)),
            Operation::Subtract(Float) => each!(float, x y => (x - y).to_bits()),
            Operation::Subtract(_) => each!(bits, x y => x.wrapping_sub(y)),
            Operation::Multiply(Float) => each!(float, x y => (x * y).to_bits()),
            Operation::Multiply(_) => each!(bits, x y => x.wrapping_mul(y)),
            Operation::Divide(Float) => each!(float, x y => (x / y).to_bits()),
            Operation::Divide(Signed) => {
                each!(signed, x y => if y == 0 { 0 } else { x.wrapping_div(y) as u64 })
            }
            Operation::Divide(_) => each!(bits, x y => x.checked_div(y).unwrap_or(0)),
            Operation::Remainder(Signed) => {
                each!(signed, x y => x.checked_rem(y).unwrap_or(0) as u64)
            }
            Operation::Remainder(_) => each!(bits, x y => x.checked_rem(y).unwrap_or(0)),
            Operation::ShiftLeft => each!(bits, x y => x.wrapping_shl(y as u32)),
            Operation::ShiftRight(Signed) => each!(signed, x y => x.wrapping_shr(y as u32) as u64),
            Operation::ShiftRight(_) => each!(bits, x y => x.wrapping_shr(y as u32)),
            Operation::And => each!(bits, x y => x & y),
            Operation::Or => each!(bits, x y => x | y),
            Operation::Xor => each!(bits, x y => x ^ y),
            Operation::Equal(Float) => each!(float, x y => (x == y).into()),
            Operation::Equal(_) => each!(bits, x y => (x == y).into()),
            Operation::NotEqual(Float) => each!(float, x y => (x != y).into()),
            Operation::NotEqual(_) => each!(bits, x y => (x != y).into()),
            Operation::Less(Float) => each!(float, x y => (x < y).into()),
            Operation::Less(Signed) => each!(signed, x y => (x < y).into()),
            Operation::Less(_) => each!(bits, x y => (x < y).into()),
            Operation::LessEqual(Float) => each!(float, x y => (x <= y).into()),
            Operation::LessEqual(Signed) => each!(signed, x y => (x <= y).into()),
            Operation::LessEqual(_) => each!(bits, x y => (x <= y).into()),
        }
    }
}
