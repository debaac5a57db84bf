//! The types that mnemonics name, as exact integers and as the host's `f64`.

use fastrand::Rng;

/// A type such as `u32`, `i24`, `f16` or `fp8`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    pub bits: u32,
    pub signed: bool,
    /// The bits of a float's fraction, or 0.
    pub fraction: u32,
}

pub const U32: Kind = Kind::unsigned(32);
pub const F16: Kind = Kind { bits: 16, signed: true, fraction: 10 };
pub const F32: Kind = Kind { bits: 32, signed: true, fraction: 23 };
pub const F64: Kind = Kind { bits: 64, signed: true, fraction: 52 };

/// A mnemonic without its prefix and its types, the type of its result, and that of its sources.
pub fn parse(mnemonic: &str) -> (String, Kind, Kind) {
    let parts = mnemonic.split('_').skip(1);
    let kinds: Vec<_> = parts.clone().filter_map(Kind::named).collect();
    let rest: Vec<_> = parts.filter(|part| Kind::named(part).is_none()).collect();
    (rest.join("_"), *kinds.first().unwrap_or(&U32), *kinds.last().unwrap_or(&U32))
}

/// `count` bits from bit `lowest`.
pub fn field(bits: u128, lowest: u32, count: u32) -> u128 {
    bits >> lowest & ((1 << count) - 1)
}

/// `old` with `count` bits from bit `lowest` replaced.
pub fn replace(old: u128, lowest: u32, count: u32, new: u128) -> u128 {
    old - (field(old, lowest, count) << lowest) + (field(new, 0, count) << lowest)
}

impl Kind {
    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false, fraction: 0 }
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "f16" => F16,
            "f32" | "xf32" => F32,
            "f64" => F64,
            "bf16" => Self { fraction: 7, ..F16 },
            "fp8" => Self { bits: 8, fraction: 3, ..F16 },
            "bf8" => Self { bits: 8, fraction: 2, ..F16 },
            _ => Self {
                signed: name.starts_with('i'),
                ..Self::unsigned(name.strip_prefix(['b', 'i', 'u'])?.parse().ok()?)
            },
        })
    }

    pub fn is_float(self) -> bool {
        self.fraction > 0
    }

    pub fn words(self) -> usize {
        self.bits.div_ceil(32) as usize
    }

    /// The integer in the low bits.
    pub fn integer(self, bits: u128) -> i128 {
        let value = field(bits, 0, self.bits) as i128;
        if value > self.largest() { value - (1 << self.bits) } else { value }
    }

    fn largest(self) -> i128 {
        (1 << (self.bits - u32::from(self.signed))) - 1
    }

    pub fn wrap(self, value: i128) -> u128 {
        field(value as u128, 0, self.bits)
    }

    pub fn saturate(self, value: i128) -> u128 {
        self.wrap(value.clamp(if self.signed { !self.largest() } else { 0 }, self.largest()))
    }

    pub fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }

    /// The bits of the first magnitude that is not finite.
    fn overflow(self) -> u128 {
        if self.bits == 8 { 0x80 } else { self.sign() - (1 << self.fraction) }
    }

    /// The value of a small float's magnitude, as if the exponent had no limit.
    fn magnitude(self, bits: u128) -> f64 {
        let bias = (1 << (self.bits - self.fraction - 2)) - i32::from(self.bits > 8);
        let (exponent, fraction) =
            ((bits >> self.fraction) as i32, field(bits, 0, self.fraction) as f64);
        let mantissa =
            fraction / f64::from(1 << self.fraction) + if exponent > 0 { 1.0 } else { 0.0 };
        mantissa * 2f64.powi(exponent.max(1) - bias)
    }

    /// The number in the low bits.
    pub fn real(self, bits: u128) -> f64 {
        let rest = field(bits, 0, self.bits - 1);
        let sign = if bits & self.sign() != 0 { -1.0 } else { 1.0 };
        match self {
            F64 => f64::from_bits(bits as u64),
            F32 => f32::from_bits(bits as u32).into(),
            _ if !self.is_float() => self.integer(bits) as f64,
            _ if rest > self.overflow() || self.bits == 8 && bits as u8 == 0x80 => f64::NAN,
            _ if rest == self.overflow() => sign * f64::INFINITY,
            _ => sign * self.magnitude(rest),
        }
    }

    pub fn signals(self, bits: u128) -> bool {
        self.real(bits).is_nan() && field(bits, self.fraction - 1, 1) == 0
    }

    pub fn smallest_normal(self) -> f64 {
        self.real(1 << self.fraction)
    }

    pub fn flush(self, value: f64) -> f64 {
        if value.abs() < self.smallest_normal() { 0f64.copysign(value) } else { value }
    }

    /// A small float next to `value`. `up` is given how far that is on the way to the next larger
    /// magnitude, and the bits of the smaller.
    pub fn round_with(self, value: f64, up: impl Fn(f64, u128) -> bool) -> u128 {
        let below = (0..self.bits).rev().fold(0, |found, bit| {
            let guess = found | 1 << bit;
            if guess <= self.overflow() && self.magnitude(guess) <= value.abs() {
                guess
            } else {
                found
            }
        });
        let [low, high] = [below, below + 1].map(|bits| self.magnitude(bits));
        match (below + u128::from(up((value.abs() - low) / (high - low), below)))
            .min(self.overflow())
        {
            _ if value.is_nan() => {
                if self.bits == 8 {
                    0x80
                } else {
                    self.sign() - 1
                }
            }
            0 if self.bits == 8 => 0,
            bits => bits | if value.is_sign_negative() { self.sign() } else { 0 },
        }
    }

    /// The bits of the nearest float; or of an integer, toward zero and saturated.
    pub fn encode(self, value: f64) -> u128 {
        match self {
            F64 => value.to_bits().into(),
            F32 => (value as f32).to_bits().into(),
            _ if !self.is_float() => self.saturate(value as i128),
            _ => self.round_with(value, |way, below| way > 0.5 || way == 0.5 && below % 2 == 1),
        }
    }

    pub fn round(self, value: f64) -> f64 {
        self.real(self.encode(value))
    }

    /// `actual` if it is a float within `steps` of `expected` or both are NaN, and else `expected`.
    pub fn tolerate(self, expected: u128, actual: u128, steps: u128) -> u128 {
        let actual = field(actual, 0, self.bits);
        let both_nan = self.real(expected).is_nan() && self.real(actual).is_nan();
        let both_zero = steps > 0 && self.real(expected) == self.real(actual);
        if self.is_float() && (both_nan || both_zero || actual.abs_diff(expected) <= steps) {
            actual
        } else {
            expected
        }
    }

    pub fn sample(self, random: &mut Rng) -> u128 {
        let (any, small) = (u128::from(random.u64(..)), random.usize(..41) as i128 - 20);
        let sign = any & self.sign();
        let bits = match random.usize(..8) {
            0 | 1 => any,
            2 if self.is_float() => {
                [0, 1, self.overflow(), self.overflow() - 1, self.overflow() + 1, self.sign() - 1]
                    [random.usize(..6)]
                    | sign
            }
            3 if self.is_float() => field(any, 0, self.fraction + 1) | sign,
            4 | 5 if self.is_float() => self.encode(small as f64 / 4.0),
            _ if self.is_float() => {
                self.encode(any as i64 as f64 / 2f64.powi(52 + random.usize(..16) as i32))
            }
            2 => self.sign().wrapping_add_signed(small / 10),
            3 => any >> random.usize(..64),
            4 => (small / 10) as u128,
            _ => small as u128,
        };
        field(bits, 0, self.bits)
    }

    /// Samples side by side.
    pub fn samples(self, random: &mut Rng) -> u128 {
        let width = self.bits.next_power_of_two();
        (0..128 / width).map(|index| self.sample(random) << (index * width)).sum()
    }
}
