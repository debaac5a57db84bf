//! The typed numbers on an expression's stack.

use std::cmp::Ordering;

use crate::{AddressSpace, Error, Result, dw};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// The size of an address; signed or not as each operation says.
    Generic,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct NumberType {
    pub class: Class,
    /// In bytes, from 1 to 16.
    pub size: u8,
}

impl NumberType {
    pub const GENERIC: Self = Self { class: Class::Generic, size: 8 };
}

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub bits: u128,
    pub kind: NumberType,
    /// The space that it points into, if it is used as an address.
    pub space: AddressSpace,
}

impl Number {
    pub fn new(bits: u128, kind: NumberType) -> Self {
        let bits = bits & u128::MAX >> (128 - 8 * u32::from(kind.size));
        Self { bits, kind, space: AddressSpace::GLOBAL }
    }

    pub fn generic(bits: u64) -> Self {
        Self::new(bits.into(), NumberType::GENERIC)
    }

    pub fn bytes(self) -> Vec<u8> {
        self.bits.to_le_bytes()[..self.kind.size.into()].to_vec()
    }

    /// Extended as its type says, then cut to 64 bits.
    pub fn word(self) -> u64 {
        (if self.kind.class == Class::Signed { self.signed() as u128 } else { self.bits }) as u64
    }

    fn signed(self) -> i128 {
        let unused = 128 - 8 * u32::from(self.kind.size);
        (self.bits << unused) as i128 >> unused
    }

    /// Wider floats cannot be computed exactly here, so their results are unknown.
    fn float(self) -> Result<f64> {
        match self.kind.size {
            4 => Ok(f32::from_bits(self.bits as u32).into()),
            8 => Ok(f64::from_bits(self.bits as u64)),
            _ => Err(Error::OptimizedOut),
        }
    }

    fn from_float(value: f64, kind: NumberType) -> Result<Self> {
        match (kind.class, kind.size) {
            (Class::Float, 4) => Ok(Self::new((value as f32).to_bits().into(), kind)),
            (Class::Float, 8) => Ok(Self::new(value.to_bits().into(), kind)),
            (Class::Float, _) => Err(Error::OptimizedOut),
            _ => Ok(Self::new(value as i128 as u128, kind)),
        }
    }

    pub fn convert(self, kind: NumberType) -> Result<Self> {
        match (self.kind.class, kind.class) {
            _ if self.kind == kind => Ok(self),
            (Class::Float, _) => Self::from_float(self.float()?, kind),
            // By way of a double it would be rounded twice.
            (class, Class::Float) if kind.size == 4 => {
                let value =
                    if class == Class::Signed { self.signed() as f32 } else { self.bits as f32 };
                Self::from_float(value.into(), kind)
            }
            (Class::Signed, Class::Float) => Self::from_float(self.signed() as f64, kind),
            (_, Class::Float) => Self::from_float(self.bits as f64, kind),
            (Class::Signed, _) => Ok(Self::new(self.signed() as u128, kind)),
            _ => Ok(Self::new(self.bits, kind)),
        }
    }

    pub fn unary(self, operation: dw::DwOp) -> Result<Self> {
        let bits = match (operation, self.kind.class) {
            (dw::DW_OP_neg, Class::Float) => return Self::from_float(-self.float()?, self.kind),
            (dw::DW_OP_abs, Class::Float) => {
                return Self::from_float(self.float()?.abs(), self.kind);
            }
            (dw::DW_OP_neg, _) => self.bits.wrapping_neg(),
            (dw::DW_OP_abs, Class::Unsigned) => self.bits,
            (dw::DW_OP_abs, _) => self.signed().unsigned_abs(),
            _ => !self.bits,
        };
        Ok(Self::new(bits, self.kind))
    }

    pub fn compare(self, operation: dw::DwOp, other: Self) -> Result<Self> {
        let order = match self.kind.class {
            Class::Float => self.float()?.partial_cmp(&other.float()?),
            Class::Unsigned => Some(self.bits.cmp(&other.bits)),
            _ => Some(self.signed().cmp(&other.signed())),
        };
        let holds = match operation {
            dw::DW_OP_eq => order.is_some_and(Ordering::is_eq),
            dw::DW_OP_ge => order.is_some_and(Ordering::is_ge),
            dw::DW_OP_gt => order.is_some_and(Ordering::is_gt),
            dw::DW_OP_le => order.is_some_and(Ordering::is_le),
            dw::DW_OP_lt => order.is_some_and(Ordering::is_lt),
            _ => order.is_none_or(Ordering::is_ne),
        };
        Ok(Self::generic(holds.into()))
    }

    pub fn binary(self, operation: dw::DwOp, other: Self) -> Result<Self> {
        if self.kind.class == Class::Float {
            let (a, b) = (self.float()?, other.float()?);
            let value = match operation {
                dw::DW_OP_plus => a + b,
                dw::DW_OP_minus => a - b,
                dw::DW_OP_mul => a * b,
                dw::DW_OP_div => a / b,
                _ => return Err(Error::dwarf(format!("{operation} is applied to a float"))),
            };
            return Self::from_float(value, self.kind);
        }
        let (a, b, class) = (self.bits, other.bits, self.kind.class);
        let shift = u32::try_from(b).unwrap_or(u32::MAX);
        let bits = match operation {
            // The program has not reached the division yet, or never will.
            dw::DW_OP_div | dw::DW_OP_mod if b == 0 => return Err(Error::OptimizedOut),
            dw::DW_OP_div if class == Class::Unsigned => a / b,
            dw::DW_OP_div => self.signed().wrapping_div(other.signed()) as u128,
            dw::DW_OP_mod if class == Class::Signed => {
                self.signed().wrapping_rem(other.signed()) as u128
            }
            dw::DW_OP_mod => a % b,
            dw::DW_OP_plus => a.wrapping_add(b),
            dw::DW_OP_minus => a.wrapping_sub(b),
            dw::DW_OP_mul => a.wrapping_mul(b),
            dw::DW_OP_and => a & b,
            dw::DW_OP_or => a | b,
            dw::DW_OP_shl => a.unbounded_shl(shift),
            dw::DW_OP_shr => a.unbounded_shr(shift),
            dw::DW_OP_shra => self.signed().unbounded_shr(shift) as u128,
            _ => a ^ b,
        };
        Ok(Self { space: self.space, ..Self::new(bits, self.kind) })
    }
}
