//! The 8-bit floats of gfx942. They have no infinity and no negative zero, whose bits mean NaN.

use super::float::{scale, split};

const NAN: u8 = 0x80;

/// A float of 8 bits, of which so many are the fraction.
pub(super) struct Mini<const FRACTION_BITS: i32>;
pub(super) type Fp8 = Mini<3>;
pub(super) type Bf8 = Mini<2>;

impl<const FRACTION_BITS: i32> Mini<FRACTION_BITS> {
    /// The power of two that the smallest number is.
    const LOWEST: i32 = 1 - (64 >> FRACTION_BITS) - FRACTION_BITS;

    /// The value of the low byte.
    pub(super) fn widen(bits: u32) -> f32 {
        let magnitude = bits as i32 & 0x7f;
        let doublings = (magnitude >> FRACTION_BITS).max(1) - 1;
        let value =
            scale((magnitude - (doublings << FRACTION_BITS)) as f32, Self::LOWEST + doublings);
        match bits as u8 {
            NAN => f32::NAN,
            ..NAN => value,
            _ => -value,
        }
    }

    pub(super) fn widen_pair(bits: u32) -> u64 {
        u64::from(Self::widen(bits).to_bits()) | u64::from(Self::widen(bits >> 8).to_bits()) << 32
    }

    /// `round` gets the magnitude in units of the last place. What is too large becomes NaN.
    fn narrow(value: f32, round: impl Fn(f64) -> f64) -> u8 {
        let unit = (split(value).1 - 1 - FRACTION_BITS).max(Self::LOWEST);
        let units = round(scale(f64::from(value.abs()), -unit)) as i64;
        match units.saturating_add(((unit - Self::LOWEST) << FRACTION_BITS).into()) {
            _ if !value.is_finite() => NAN,
            _ if units == 0 => 0,
            0x80.. => NAN,
            magnitude => magnitude as u8 | if value < 0.0 { 0x80 } else { 0 },
        }
    }

    pub(super) fn nearest_pair(low: f32, high: f32) -> u16 {
        u16::from_le_bytes([low, high].map(|value| Self::narrow(value, f64::round_ties_even)))
    }

    /// Rounds away from zero with a chance that grows with the distance from the number below.
    pub(super) fn stochastic(value: f32, random: u32) -> u32 {
        Self::narrow(value, |units| (units + scale(f64::from(random), -32)).floor()).into()
    }
}
