//! Floating-point numbers of every format, computed and printed exactly.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round};

use crate::syntax::Binary;
use crate::types::FloatFormat;
use crate::value::integer_from;

/// Runs `$body` with `$T` standing for the type of `$format`.
macro_rules! in_format {
    ($format:expr, $T:ident => $body:expr) => {
        in_format!($format, $T, $body, Half Half, Brain BFloat, Single Single, Double Double,
            Extended X87DoubleExtended, Quad Quad)
    };
    ($format:expr, $T:ident, $body:expr, $($variant:ident $ty:ty),*) => {
        match $format {
            $(FloatFormat::$variant => {
                type $T = $ty;
                $body
            })*
        }
    };
}

/// A number of any format, held in the widest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Float(Quad);

fn convert<From: FloatConvert<To>, To: rustc_apfloat::Float>(number: From) -> To {
    number.convert(&mut false).value
}

impl Float {
    pub(crate) const ZERO: Self = Self(Quad::ZERO);

    pub(crate) fn parse(text: &str, format: FloatFormat) -> Option<Self> {
        in_format!(format, T => text.parse::<T>().ok().map(|number| Self(convert(number))))
    }

    pub(crate) fn from_bytes(bytes: &[u8], format: FloatFormat) -> Self {
        in_format!(format, T => Self(convert(T::from_bits(raw_bits(bytes, T::BITS)))))
    }

    pub(crate) fn to_bytes(self, format: FloatFormat) -> Vec<u8> {
        in_format!(format, T => convert::<_, T>(self.0).to_bits().to_le_bytes()[..T::BITS / 8].to_vec())
    }

    pub(crate) fn from_integer(number: i128, signed: bool) -> Self {
        Self(if signed { Quad::from_i128(number) } else { Quad::from_u128(number as u128) }.value)
    }

    /// Rounded towards zero.
    pub(crate) fn to_integer(self) -> i128 {
        self.0.to_i128(128).value
    }

    pub(crate) fn from_f64(number: f64) -> Self {
        Self::from_bytes(&number.to_le_bytes(), FloatFormat::Double)
    }

    pub(crate) fn to_f64(self) -> f64 {
        f64::from_bits(convert::<_, Double>(self.0).to_bits() as u64)
    }

    pub(crate) fn is_zero(self) -> bool {
        self.0.is_zero()
    }

    pub(crate) fn is_negative(self) -> bool {
        self.0.is_negative()
    }

    pub(crate) fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    pub(crate) fn negated(self) -> Self {
        Self(-self.0)
    }

    pub(crate) fn rounded(self, up: bool) -> Self {
        let direction = if up { Round::TowardPositive } else { Round::TowardNegative };
        Self(self.0.round_to_integral(direction).value)
    }

    pub(crate) fn compare(self, other: Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }

    /// The result as `format` would compute it; `None` for an operator of integers.
    pub(crate) fn apply(self, operator: Binary, other: Self, format: FloatFormat) -> Option<Self> {
        in_format!(format, T => {
            let (a, b): (T, T) = (convert(self.0), convert(other.0));
            let result = match operator {
                Binary::Add => a + b,
                Binary::Subtract => a - b,
                Binary::Multiply => a * b,
                Binary::Divide => a / b,
                Binary::Remainder => a % b,
                Binary::Power => return Some(Self::from_f64(self.to_f64().powf(other.to_f64()))),
                _ => return None,
            };
            Some(Self(convert(result.value)))
        })
    }

    /// As `print` shows the number in `bytes`: with the digits that tell it from its neighbours.
    pub(crate) fn text(bytes: &[u8], format: FloatFormat) -> String {
        let number = Self::from_bytes(bytes, format);
        let sign = if number.is_negative() { "-" } else { "" };
        let precision = in_format!(format, T => T::PRECISION);
        if number.0.is_nan() {
            let stored = if format == FloatFormat::Extended { precision } else { precision - 1 };
            return format!("{sign}nan({:#x})", raw_bits(bytes, stored));
        }
        format!("{sign}{}", number.magnitude('g', 1 + (precision * 30103).div_ceil(100_000), false))
    }

    /// Its absolute value as C's `%e`, `%f` or `%g` shows it. `alternate` is the flag `#`.
    pub(crate) fn magnitude(self, letter: char, precision: usize, alternate: bool) -> String {
        if !self.is_finite() {
            return if self.0.is_nan() { "nan" } else { "inf" }.into();
        }
        let exact = Decimal::of(self.0);
        let significant = precision.max(1) as i64;
        let exponent = exact.rounded(significant).point - 1;
        let (scientific, decimals) = match letter {
            'g' if (-4..significant).contains(&exponent) => (false, significant - 1 - exponent),
            'g' => (true, significant - 1),
            _ => (letter == 'e', precision as i64),
        };
        let number = exact.rounded(decimals + if scientific { 1 } else { exact.point });
        let point = if scientific { 1 } else { number.point };
        let whole = number.span(point.min(1) - 1..point);
        let mut text = format!("{whole}.{}", number.span(point..point + decimals));
        if !alternate {
            let kept = if letter == 'g' { text.trim_end_matches('0') } else { &text };
            text.truncate(kept.trim_end_matches('.').len());
        }
        if scientific { format!("{text}e{:+03}", number.point - 1) } else { text }
    }
}

fn raw_bits(bytes: &[u8], count: usize) -> u128 {
    integer_from(bytes, false) as u128 & (u128::MAX >> (128 - count))
}

/// `0.DIGITS` times ten to the power of `point`.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    /// Every digit of a finite number.
    fn of(number: Quad) -> Self {
        const LIMB: u64 = 1_000_000_000;
        let bits = number.abs().to_bits();
        let (biased, fraction) = ((bits >> 112) as i64, bits & ((1 << 112) - 1));
        let mut mantissa = fraction | u128::from(biased > 0) << 112;
        if mantissa == 0 {
            return Self { digits: Vec::new(), point: 1 };
        }
        let exponent = biased.max(1) - 16383 - 112 + i64::from(mantissa.trailing_zeros());
        mantissa >>= mantissa.trailing_zeros();
        let mut limbs = Vec::new();
        while mantissa > 0 {
            limbs.push((mantissa % u128::from(LIMB)) as u64);
            mantissa /= u128::from(LIMB);
        }
        // Halving is multiplying by five and moving the point.
        let (base, mut left) = (if exponent < 0 { 5_u64 } else { 2 }, exponent.unsigned_abs());
        while left > 0 {
            let (factor, mut carry) = (base.pow(left.min(12) as u32), 0);
            for limb in &mut limbs {
                let product = *limb * factor + carry;
                (*limb, carry) = (product % LIMB, product / LIMB);
            }
            limbs.extend((carry > 0).then_some(carry));
            left = left.saturating_sub(12);
        }
        let text: String = limbs.iter().rev().map(|limb| format!("{limb:09}")).collect();
        let digits: Vec<u8> =
            text.trim_start_matches('0').bytes().map(|digit| digit - b'0').collect();
        Self { point: digits.len() as i64 + exponent.min(0), digits }
    }

    /// To `count` digits, a tie going to the even one.
    fn rounded(&self, count: i64) -> Self {
        let Ok(count) = usize::try_from(count) else {
            return Self { digits: Vec::new(), point: 1 };
        };
        let (kept, dropped) = self.digits.split_at(count.min(self.digits.len()));
        let (mut digits, mut point) = (kept.to_vec(), self.point);
        let is_odd = kept.last().is_some_and(|digit| digit % 2 == 1);
        if let [first, rest @ ..] = dropped
            && (*first > 5 || *first == 5 && (is_odd || rest.iter().any(|digit| *digit > 0)))
        {
            while digits.pop_if(|digit| *digit == 9).is_some() {}
            match digits.last_mut() {
                Some(digit) => *digit += 1,
                None => (digits, point) = (vec![1], point + 1),
            }
        }
        Self { digits, point }
    }

    /// The digits at these places, with zeros beyond both ends.
    fn span(&self, places: std::ops::Range<i64>) -> String {
        let digit = |place: i64| self.digits.get(usize::try_from(place).ok()?).copied();
        places.map(|place| char::from(b'0' + digit(place).unwrap_or(0))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_agree_with_the_standard_library() {
        let mut bits = 0x9e37_79b9_7f4a_7c15_u64;
        let random = std::iter::repeat_with(|| {
            bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            f64::from_bits(bits >> 1)
        });
        let edges = [0.0, 0.5, 1.5, 2.5, 0.05, 0.0004, 9.9999, 999.5, 5e-324, f64::MAX];
        for number in random.take(200).filter(|number| number.is_finite()).chain(edges) {
            for precision in [0, 2, 17] {
                let ours = |letter| Float::from_f64(number).magnitude(letter, precision, false);
                assert_eq!(ours('f'), format!("{number:.precision$}"));
                let theirs = format!("{number:.precision$e}");
                let (digits, exponent) = theirs.split_once('e').unwrap();
                assert_eq!(ours('e'), format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap()));
            }
        }
    }
}
