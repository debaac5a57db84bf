//! One table per encoding. A row reads `number mnemonic Form [Result = Sources] if ARCHITECTURES`.

use crate::{Arch, Archs};

/// Makes a table's rows, and an enum of its mnemonics for an interpreter to match on.
macro_rules! table {
    (@or $default:expr $(, $given:expr)?) => { [$($given,)? $default][0] };
    (
        $(#[$doc:meta])* $table:ident:
        $($number:literal $name:ident $form:ident $(($($detail:expr),+))?
            $([$result:ident $(= $($source:ident)+)?])? $(if $archs:ident)?;)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, missing_docs, reason = "the variants are mnemonics")]
        pub enum $table { $($name),* }

        impl $table {
            pub(super) const ROWS: &[super::Row] = {
                #[allow(unused_imports, reason = "few tables have details")]
                use super::{Atomic::*, Element::*, Part::*};
                &[$(super::Row {
                    number: $number,
                    name: stringify!($name),
                    opcode: super::Opcode::$table(Self::$name),
                    form: super::Form::$form $(($($detail),+))?,
                    result: table!(@or super::Type::No $(, super::Type::$result)?),
                    sources: super::padded(&[$($($(super::Type::$source),+)?)?]),
                    archs: table!(@or crate::Archs::ALL $(, crate::Archs::$archs)?),
                }),*]
            };
        }
    };
}

mod compare;
mod graphics;
mod matrix;
mod memory;
mod scalar;
mod vector;

macro_rules! encodings {
    ($($file:ident: $($table:ident)*;)*) => {
        /// The mnemonics of each table.
        pub mod opcodes {
            $($(pub use super::$file::$table;)*)*
        }

        /// A layout of an instruction's bits, named as in AMD's manuals.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "the tables of the same names are documented")]
        pub enum Encoding { $($($table,)*)* }

        /// What an instruction does: its table, and its mnemonic there.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "the tables of the same names are documented")]
        pub enum Opcode { $($($table($file::$table),)*)* }

        impl Encoding {
            /// Every encoding.
            pub const ALL: &[Self] = &[$($(Self::$table,)*)*];

            /// Its table, in the order of the numbers.
            pub fn rows(self) -> &'static [Row] {
                match self { $($(Self::$table => $file::$table::ROWS,)*)* }
            }
        }
    };
}

encodings! {
    scalar: Sop2 Sopk Sop1 Sopc Sopp;
    vector: Vop2 Vop1 Vop3 Vop3p;
    matrix: Mai;
    compare: Vopc;
    memory: Smem Ds Flat Mubuf Mtbuf;
    graphics: Vintrp Mimg Exp;
}

impl Encoding {
    pub(crate) fn find(self, arch: Arch, number: u32) -> Option<&'static Row> {
        let rows = self.rows();
        let first = rows.partition_point(|row| u32::from(row.number) < number);
        let mut same = rows[first..].iter().take_while(|row| u32::from(row.number) == number);
        same.find(|row| row.archs.contains(arch))
    }
}

/// One instruction of a table.
#[derive(Debug, PartialEq, Eq)]
pub struct Row {
    /// The value of the encoding's opcode field.
    pub number: u16,
    /// Its mnemonic, without what the encoding adds.
    pub name: &'static str,
    /// The same, to match on.
    pub opcode: Opcode,
    /// How its operands differ from the encoding's usual ones.
    pub form: Form,
    /// The type of its result.
    pub result: Type,
    /// The types of its sources.
    pub sources: [Type; 3],
    /// The architectures that have it.
    pub archs: Archs,
}

const fn padded(types: &[Type]) -> [Type; 3] {
    let mut all = [Type::No; 3];
    all.split_at_mut(types.len()).0.copy_from_slice(types);
    all
}

/// The type of an operand, as far as registers, constants and modifiers depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "B is bits, F a float, I a signed integer, x2 a packed pair")]
pub enum Type {
    No,
    B16,
    F16,
    B16x2,
    F16x2,
    B32,
    F32,
    B32x2,
    F32x2,
    B64,
    I64,
    F64,
    B96,
    B128,
    B256,
    B512,
    B1024,
}

impl Type {
    /// How many registers it fills.
    pub fn words(self) -> u8 {
        match self {
            Self::No => 0,
            Self::B16 | Self::F16 | Self::B16x2 | Self::F16x2 | Self::B32 | Self::F32 => 1,
            Self::B32x2 | Self::F32x2 | Self::B64 | Self::I64 | Self::F64 => 2,
            Self::B96 => 3,
            Self::B128 => 4,
            Self::B256 => 8,
            Self::B512 => 16,
            Self::B1024 => 32,
        }
    }

    /// Whether it holds floating-point numbers.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F16x2 | Self::F32 | Self::F32x2 | Self::F64)
    }

    /// Whether it is one number of 64 bits, so that a constant has that size too.
    pub(crate) fn is_double(self) -> bool {
        matches!(self, Self::B64 | Self::I64 | Self::F64)
    }
}

/// The shape of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The encoding's usual operands.
    Plain,
    /// Its operands are not decoded.
    Opaque,
    /// One register, which may be both result and source, and a 16-bit constant.
    Constant,
    /// The immediate is a number.
    Immediate,
    /// The immediate is a distance in words.
    Branch,
    /// The immediate holds the counters to wait for.
    Wait,
    /// The immediate names a message.
    Message,
    /// The immediate is shown unless it is zero.
    End,
    /// The immediate tells which operands are indexed.
    IndexMode,
    /// The immediate names bits of a hardware register.
    HardwareRegister,
    /// The same, and the source is a literal.
    HardwareLiteral,
    /// The result is a mask of lanes.
    Compare,
    /// The result is a mask of lanes, and goes to EXEC too.
    CompareExec,
    /// The last source is a mask of lanes.
    Select,
    /// A second result is a mask of lanes.
    CarryOut,
    /// A second result and the last source are masks of lanes.
    Carry,
    /// The last source is the result's register.
    Accumulate,
    /// The second source is a literal.
    TimesLiteral,
    /// The third source is a literal.
    PlusLiteral,
    /// The result goes to a scalar register.
    ToScalar,
    /// The source is written too.
    Exchange,
    /// `op_sel` chooses halves of the sources and of the result.
    Halves,
    /// `op_sel_hi` tells which sources are f16 rather than f32.
    Mixed,
    /// Bits 2 and 3 of `op_sel` choose the byte of the result.
    ToByte,
    /// SDWA chooses a part of the source only.
    Widen,
    /// Whether the result, and whether the source, is an accumulator register.
    Accumulators(bool, bool),
    /// The product of two matrices with these elements, added to a square one of this size. If
    /// the first fills fewer registers it is sparse, and the last source tells where its elements go.
    Matrix(u8, Element, Element),
    /// A load.
    Load(Part),
    /// A store.
    Store(Part),
    /// A store of one word of LDS for each lane.
    FromLds,
    /// The immediate tells for which kinds of access an address is translated ahead of time.
    Probe,
    /// A load that converts so many components, each to a register or to a half, from this one on.
    LoadFormat(u8, Part),
    /// The same for a store.
    StoreFormat(u8, Part),
    /// An atomic operation.
    Atomic(Atomic),
    /// An atomic operation on so many words, whose datum is in LDS too.
    InMemory(Atomic, u8),
    /// Two accesses to LDS, whose offsets count in this many elements.
    Pair(u8),
    /// The offset is a pattern of lanes.
    Swizzle,
}

/// A number in a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named as in AMD's manuals")]
pub enum Element {
    Int8,
    Fp8,
    Bf8,
    Fp16,
    Bf16,
    Xf32,
    Fp32,
    Fp64,
}

/// How much a load or store moves. `Low` and `High` use one half of the register only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "named after the integer types")]
pub enum Part {
    Whole,
    U8,
    I8,
    U16,
    I16,
    U8Low,
    I8Low,
    U16Low,
    U8High,
    I8High,
    U16High,
}

/// What an atomic instruction makes of the old value. Unless named so, numbers are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the irregular ones are documented")]
pub enum Atomic {
    Swap,
    /// Swaps each word whose new value has its top bit set, and clears that bit.
    SwapFlagged,
    /// The data is the new value, then the expected one.
    CompareSwap,
    /// The data is the expected value, then the new one.
    CompareStore,
    CompareStoreFloat,
    Add,
    AddFloat,
    /// Adds two pairs of f16.
    AddHalves,
    /// Adds two pairs of bf16.
    AddBfloats,
    Sub,
    SubReversed,
    Min,
    MinSigned,
    MinFloat,
    Max,
    MaxSigned,
    MaxFloat,
    And,
    Or,
    Xor,
    /// Clears the bits of the first datum, and sets those of the second.
    MaskOr,
    /// Counts up to the datum, then starts again from zero.
    Increment,
    /// Counts down to zero, then starts again from the datum.
    Decrement,
    /// Subtracts the first datum if it can, and else adds the second.
    Wrap,
}
