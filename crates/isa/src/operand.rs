//! Registers and constants as operands.

use std::fmt;

use crate::Type;

/// The numbers by which instructions name scalar registers and special sources.
#[allow(missing_docs, reason = "named as in AMD's manuals")]
pub mod register {
    pub const SGPR_COUNT: u16 = 102;
    pub const VGPR_COUNT: u16 = 256;
    pub const FLAT_SCRATCH: u8 = 102;
    pub const XNACK_MASK: u8 = 104;
    pub const VCC: u8 = 106;
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 124;
    pub const EXEC: u8 = 126;
    pub const SHARED_BASE: u8 = 235;
    pub const SHARED_LIMIT: u8 = 236;
    pub const PRIVATE_BASE: u8 = 237;
    pub const PRIVATE_LIMIT: u8 = 238;
    pub const POPS_EXITING_WAVE_ID: u8 = 239;
    pub const VCCZ: u8 = 251;
    pub const EXECZ: u8 = 252;
    pub const SCC: u8 = 253;
    pub const LDS_DIRECT: u8 = 254;
}

/// The floats that need no literal, as the bits of an f16, an f32 and an f64.
pub const INLINE_FLOATS: [(u16, u32, u64); 9] = [
    (0x3800, 0x3f00_0000, 0x3fe0 << 48),
    (0xb800, 0xbf00_0000, 0xbfe0 << 48),
    (0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    (0xbc00, 0xbf80_0000, 0xbff0 << 48),
    (0x4000, 0x4000_0000, 0x4000 << 48),
    (0xc000, 0xc000_0000, 0xc000 << 48),
    (0x4400, 0x4080_0000, 0x4010 << 48),
    (0xc400, 0xc080_0000, 0xc010 << 48),
    (0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

const FLOAT_NAMES: [&str; 9] =
    ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];

/// A source or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    /// The instruction has none here.
    #[default]
    None,
    /// The first of so many scalar registers, all below 128; see [`register`].
    Scalar(u8, u8),
    /// The first of so many vector registers, all below 256.
    Vector(u8, u8),
    /// The first of so many accumulator registers, all below 256.
    Accumulator(u8, u8),
    /// A value that the hardware supplies; see [`register`].
    Special(u8),
    /// An integer that is part of the instruction.
    Integer(i8),
    /// An index into [`INLINE_FLOATS`].
    Float(u8),
    /// The word after the instruction.
    Literal(u32),
}

impl Operand {
    /// Its bits, if it is a constant and used as `ty`.
    pub fn constant(self, ty: Type) -> Option<u64> {
        Some(match (self, ty) {
            (Self::Integer(value), _) if ty.words() > 1 => value as u64,
            (Self::Integer(value), _) => (value as u32).into(),
            (Self::Float(index), _) => float_bits(*INLINE_FLOATS.get(usize::from(index))?, ty),
            (Self::Literal(word), Type::F64) => u64::from(word) << 32,
            (Self::Literal(word), Type::I64) => word as i32 as u64,
            (Self::Literal(word), _) => word.into(),
            _ => return None,
        })
    }

    /// The accumulator registers of the same numbers, if these are vector registers and `wanted`.
    pub(crate) fn accumulator_if(self, wanted: bool) -> Self {
        match self {
            Self::Vector(first, count) if wanted => Self::Accumulator(first, count),
            _ => self,
        }
    }

    /// Shows it as an operand of type `ty`.
    pub(crate) fn display(self, ty: Type) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::None => f.write_str("off"),
            Self::Scalar(first, count) => scalar(f, first, count),
            Self::Vector(first, count) => range(f, "v", first, count),
            Self::Accumulator(first, count) => range(f, "a", first, count),
            Self::Special(number) => f.write_str(special_name(number).unwrap_or("?")),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(8) if ty.is_double() => f.write_str("0.15915494309189532"),
            Self::Float(index) if ty == Type::B16 => {
                write!(f, "{:#x}", INLINE_FLOATS[usize::from(index)].0)
            }
            Self::Float(index) => f.write_str(FLOAT_NAMES[usize::from(index)]),
            Self::Literal(word) => literal(f, word, ty),
        })
    }
}

fn float_bits((half, single, double): (u16, u32, u64), ty: Type) -> u64 {
    match ty {
        Type::F16 | Type::F16x2 => half.into(),
        _ if ty.is_double() => double,
        _ => single.into(),
    }
}

/// LLVM shows a literal that could have been inline as if it were.
fn literal(f: &mut fmt::Formatter, word: u32, ty: Type) -> fmt::Result {
    let (bits, signed) = match ty {
        Type::B16 | Type::F16 => (u64::from(word as u16), i64::from(word as i16)),
        _ if ty.words() > 1 => (word.into(), word.into()),
        _ => (word.into(), (word as i32).into()),
    };
    match INLINE_FLOATS.iter().position(|&float| float_bits(float, ty) == bits) {
        _ if (-16..=64).contains(&signed) => write!(f, "{signed}"),
        Some(index) => f.write_str(FLOAT_NAMES[index]),
        None => write!(f, "{bits:#x}"),
    }
}

fn scalar(f: &mut fmt::Formatter, first: u8, count: u8) -> fmt::Result {
    let pair = match first & !1 {
        register::FLAT_SCRATCH => "flat_scratch",
        register::XNACK_MASK => "xnack_mask",
        register::VCC => "vcc",
        register::EXEC => "exec",
        register::M0 => return f.write_str("m0"),
        register::TTMP.. => return range(f, "ttmp", first - register::TTMP, count),
        _ => return range(f, "s", first, count),
    };
    let half = if count > 1 { "" } else { ["_lo", "_hi"][usize::from(first & 1)] };
    write!(f, "{pair}{half}")
}

fn range(f: &mut fmt::Formatter, prefix: &str, first: u8, count: u8) -> fmt::Result {
    match count {
        0 | 1 => write!(f, "{prefix}{first}"),
        _ => write!(f, "{prefix}[{first}:{}]", u16::from(first) + u16::from(count) - 1),
    }
}

pub(crate) fn special_name(number: u8) -> Option<&'static str> {
    Some(match number {
        register::SHARED_BASE => "src_shared_base",
        register::SHARED_LIMIT => "src_shared_limit",
        register::PRIVATE_BASE => "src_private_base",
        register::PRIVATE_LIMIT => "src_private_limit",
        register::POPS_EXITING_WAVE_ID => "src_pops_exiting_wave_id",
        register::VCCZ => "src_vccz",
        register::EXECZ => "src_execz",
        register::SCC => "src_scc",
        register::LDS_DIRECT => "src_lds_direct",
        _ => return None,
    })
}
