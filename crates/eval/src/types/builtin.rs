//! The types that exist without debug information: those of literals, casts and registers.

use std::sync::LazyLock;

use super::{Array, Extent, Flavor, FloatFormat, Kind, Record, Signature, Type};
use crate::{Register, RegisterKind};

macro_rules! constants {
    ($($visibility:vis $function:ident = $name:literal, $size:literal, $kind:expr;)*) => {$(
        #[doc = concat!("`", $name, "`.")]
        $visibility fn $function() -> Self {
            static TYPE: LazyLock<Type> = LazyLock::new(|| Type::new(Some($name), $size, $kind));
            TYPE.clone()
        }
    )*};
}

const KEYWORDS: [&str; 13] = [
    "void", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "_Bool",
    "bool", "__int128", "_Complex",
];

#[rustfmt::skip]
const EFLAGS: &[(u32, &str)] = &[
    (0, "CF"), (2, "PF"), (4, "AF"), (6, "ZF"), (7, "SF"), (8, "TF"), (9, "IF"), (10, "DF"),
    (11, "OF"), (14, "NT"), (16, "RF"), (17, "VM"), (18, "AC"), (19, "VIF"), (20, "VIP"), (21, "ID"),
];

#[rustfmt::skip]
const MXCSR: &[(u32, &str)] = &[
    (0, "IE"), (1, "DE"), (2, "ZE"), (3, "OE"), (4, "UE"), (5, "PE"), (6, "DAZ"), (7, "IM"),
    (8, "DM"), (9, "ZM"), (10, "OM"), (11, "UM"), (12, "PM"), (15, "FZ"),
];

impl Type {
    constants! {
        pub void = "void", 1, Kind::Void;
        pub char = "char", 1, Kind::Char { signed: true };
        pub int = "int", 4, Kind::Integer { signed: true };
        pub long = "long", 8, Kind::Integer { signed: true };
        pub unsigned_long = "unsigned long", 8, Kind::Integer { signed: false };
        pub double = "double", 8, Kind::Float(FloatFormat::Double);
        pub(crate) unsigned = "unsigned int", 4, Kind::Integer { signed: false };
        pub(crate) bool = "bool", 1, Kind::Bool;
        pub(crate) float = "float", 4, Kind::Float(FloatFormat::Single);
        pub(crate) long_double = "long double", 16, Kind::Float(FloatFormat::Extended);
        pub(crate) logical = "logical(kind=4)", 4, Kind::Bool;
        pub(crate) character = "character", 1, Kind::Char { signed: false };
    }

    pub(crate) fn integer(name: &str, size: u64, signed: bool) -> Self {
        Self::new(Some(name), size, Kind::Integer { signed })
    }

    /// The type of C's arithmetic on integers of this size.
    pub(crate) fn promoted(size: u64, signed: bool) -> Self {
        match (size, signed) {
            (..4, _) | (4, true) => Self::int(),
            (4, false) => Self::unsigned(),
            (..=8, true) => Self::long(),
            (..=8, false) => Self::unsigned_long(),
            (_, true) => Self::integer("__int128", 16, true),
            (_, false) => Self::integer("unsigned __int128", 16, false),
        }
    }

    /// A type of which only a description is known.
    pub(crate) fn unknown(description: &str) -> Self {
        Self::new(Some(description), 0, Kind::Unknown)
    }

    /// Of a function with no debug information.
    pub(crate) fn unknown_function() -> Self {
        let signature = Signature::unprototyped(Self::unknown("<unknown return type>"));
        Self::new(Some("<text variable, no debug info>"), 1, Kind::Function(signature))
    }

    pub(crate) fn complex(&self) -> Self {
        let name = format!("_Complex {}", self.stripped().own_name().unwrap_or_default());
        Self::new(Some(&name), self.size() * 2, Kind::Complex(self.clone()))
    }

    pub(crate) fn member_pointer(class: Self, target: Self) -> Self {
        let size = if target.is_function() { 16 } else { 8 };
        Self::new(None, size, Kind::MemberPointer { class, target })
    }

    /// Fortran's intrinsic type `word` of this kind.
    pub(crate) fn fortran(word: &str, kind: u64) -> Option<Self> {
        let (size, meaning) = match (word, kind) {
            ("character", 1) => return Some(Self::character()),
            ("integer", 1 | 2 | 4 | 8 | 16) => (kind, Kind::Integer { signed: true }),
            ("logical", 1 | 2 | 4 | 8) => (kind, Kind::Bool),
            ("real", 4) => (4, Kind::Float(FloatFormat::Single)),
            ("real", 8) => (8, Kind::Float(FloatFormat::Double)),
            ("real", 10) => (16, Kind::Float(FloatFormat::Extended)),
            ("real", 16) => (16, Kind::Float(FloatFormat::Quad)),
            ("complex", _) => {
                let part = Self::fortran("real", kind)?;
                (part.size() * 2, Kind::Complex(part))
            }
            _ => return None,
        };
        Some(Self::new(Some(&format!("{word}*{kind}")), size, meaning))
    }

    pub(crate) fn is_keyword(word: &str) -> bool {
        KEYWORDS.contains(&word)
    }

    /// The type that C's keywords name, in any order.
    pub(crate) fn from_keywords(words: &[&str]) -> Option<Self> {
        let has = |word| words.contains(&word);
        let mut core = words.to_vec();
        core.retain(|word| !matches!(*word, "signed" | "unsigned" | "_Complex"));
        core.sort_unstable();
        let integer = |name: &str, size| {
            let prefix = if has("unsigned") { "unsigned " } else { "" };
            Self::integer(&format!("{prefix}{name}"), size, !has("unsigned"))
        };
        let ty = match core[..] {
            ["char"] if has("unsigned") => {
                Self::new(Some("unsigned char"), 1, Kind::Char { signed: false })
            }
            ["char"] if has("signed") => {
                Self::new(Some("signed char"), 1, Kind::Char { signed: true })
            }
            ["char"] => Self::char(),
            ["short"] | ["int", "short"] => integer("short", 2),
            [] | ["int"] => integer("int", 4),
            ["long"] | ["int", "long"] => integer("long", 8),
            ["long", "long"] | ["int", "long", "long"] => integer("long long", 8),
            ["__int128"] => integer("__int128", 16),
            _ if has("signed") || has("unsigned") => return None,
            ["void"] => Self::void(),
            [name @ ("_Bool" | "bool")] => Self::new(Some(name), 1, Kind::Bool),
            ["float"] => Self::float(),
            ["double"] => Self::double(),
            ["double", "long"] => Self::long_double(),
            _ => return None,
        };
        Some(if has("_Complex") { ty.complex() } else { ty })
    }

    pub(crate) fn of_register(register: &Register) -> Self {
        let size = register.bytes.len() as u64;
        match register.kind {
            RegisterKind::CodePointer => {
                Self::function(Signature::unprototyped(Self::void())).pointer()
            }
            RegisterKind::DataPointer => Self::void().pointer(),
            RegisterKind::Integer => Self::sized(size, true),
            RegisterKind::Unsigned => Self::sized(size, false),
            RegisterKind::Flags => Self::new(Some("i386_eflags"), size, Kind::Flags(EFLAGS)),
            RegisterKind::SseControl => Self::new(Some("i386_mxcsr"), size, Kind::Flags(MXCSR)),
            RegisterKind::Float => {
                Self::new(Some("builtin_type_i387_ext"), size, Kind::Float(FloatFormat::Extended))
            }
            RegisterKind::Vector => Self::vector_register(size),
            RegisterKind::Lanes => Self::sized(4, true).vector(size / 4),
        }
    }

    fn sized(size: u64, signed: bool) -> Self {
        Self::integer(&format!("{}int{}_t", if signed { "" } else { "u" }, size * 8), size, signed)
    }

    /// The type of HIP's `threadIdx` and its kin.
    pub(crate) fn dim3() -> Self {
        let members = ["x", "y", "z"].map(|name| (name.into(), Self::unsigned()));
        Self::new(Some("dim3"), 12, Kind::Record(Record::builtin(12, 4, members.into())))
    }

    fn vector(self, count: u64) -> Self {
        Array { flavor: Flavor::Vector, ..Array::new(self, Extent::Known(count)) }.into()
    }

    fn vector_register(size: u64) -> Self {
        let half = |name, format| Self::new(Some(name), 2, Kind::Float(format));
        let halves = [half("bfloat16", FloatFormat::Brain), half("half", FloatFormat::Half)];
        let floats = halves.into_iter().chain([Self::float(), Self::double()]);
        let views =
            floats.chain([1, 2, 4, 8, 16].map(|size| Self::sized(size, true))).map(|element| {
                let name = element.own_name().unwrap_or_default().trim_end_matches("_t");
                match size / element.size() {
                    1 => ("uint128".into(), Self::sized(16, false)),
                    count => (format!("v{count}_{name}"), element.vector(count)),
                }
            });
        let record = Record::builtin(size, 0, views.collect());
        Self::new(Some(&format!("vec{}", size * 8)), size, Kind::Record(record))
    }
}
