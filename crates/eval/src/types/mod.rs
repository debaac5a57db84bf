//! The types of all three languages in one model, and their notation.

mod builtin;
mod c_definition;
mod c_name;
mod canonical;
mod dwarf;
mod dynamic;
mod fortran_name;
mod record;

use std::fmt;
use std::sync::Arc;

pub(crate) use canonical::{abbreviated, canonical, split_qualified};
pub(crate) use dwarf::{is_constructor, parameters};
pub(crate) use fortran_name::fortran_definition;
pub(crate) use record::{Member, Position, Record, RecordKey, Role};
use symbols::{AddressSpace, Die};

use crate::Language;

/// The most pointers, arrays, typedefs and qualifiers in one type, and the deepest inheritance.
pub(crate) const MAX_DEPTH: usize = 64;

/// The most parts of one type, short of the members of records.
pub(crate) const MAX_WEIGHT: usize = 1000;

/// The name of the unknown type that stands for one past those limits.
pub(crate) const PAST_LIMITS: &str = "<type too deep or too large>";

/// A type of the program or of the debugger. It is cheap to clone.
#[derive(Clone)]
pub struct Type(Arc<Data>);

struct Data {
    /// With its namespaces, and without `struct`.
    name: Option<String>,
    /// Of a scalar; other sizes follow from the kind.
    size: u64,
    /// The types that a walk over it visits.
    weight: usize,
    kind: Kind,
}

pub(crate) enum Kind {
    Void,
    Bool,
    Integer {
        signed: bool,
    },
    /// An integer that is shown with its character.
    Char {
        signed: bool,
    },
    Float(FloatFormat),
    Complex(Type),
    Enum(Enumeration),
    /// A register's named bits.
    Flags(&'static [(u32, &'static str)]),
    Pointer {
        target: Type,
        space: AddressSpace,
    },
    Reference {
        target: Type,
        space: AddressSpace,
        rvalue: bool,
    },
    MemberPointer {
        class: Type,
        target: Type,
    },
    Array(Array),
    Record(Record),
    Function(Signature),
    Typedef(Type),
    Qualified(Qualifier, Type),
    /// Of a symbol with no debug information, or one that DWARF describes in a way unknown to us.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatFormat {
    Half,
    Brain,
    Single,
    Double,
    Extended,
    Quad,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
}

impl Qualifier {
    const KEYWORDS: [&str; 4] = ["const", "volatile", "restrict", "_Atomic"];

    pub(crate) fn from_keyword(word: &str) -> Option<Self> {
        let all = [Self::Const, Self::Volatile, Self::Restrict, Self::Atomic];
        all.into_iter().find(|qualifier| qualifier.keyword() == word)
    }

    fn keyword(self) -> &'static str {
        Self::KEYWORDS[self as usize]
    }
}

pub(crate) struct Enumeration {
    /// Qualified names.
    pub(crate) enumerators: Vec<(String, i128)>,
    pub(crate) signed: bool,
    pub(crate) is_class: bool,
    pub(crate) underlying: Option<Type>,
}

/// One dimension. The outermost is C's first and Fortran's last.
#[derive(Clone)]
pub(crate) struct Array {
    pub(crate) element: Type,
    pub(crate) lower: i64,
    pub(crate) extent: Extent,
    /// The bytes from one element to the next, if they are not packed.
    pub(crate) stride: Option<i64>,
    /// Whether `lower` and `stride` are known.
    pub(crate) is_placed: bool,
    pub(crate) flavor: Flavor,
    /// The description to evaluate for each object, if the layout is known only at run time.
    pub(crate) dynamic: Option<Die>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Known(u64),
    /// `int a[]` or `a(*)`.
    Open,
    /// Not evaluated yet, or optimised out.
    Variable,
    NotAllocated,
    NotAssociated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavor {
    Plain,
    /// A SIMD vector, which is passed by value.
    Vector,
    /// A Fortran character string.
    String,
    Allocatable,
    /// A Fortran array pointer.
    Pointer,
}

impl Array {
    pub(crate) fn new(element: Type, extent: Extent) -> Self {
        Self {
            element,
            lower: 0,
            extent,
            stride: None,
            is_placed: true,
            flavor: Flavor::Plain,
            dynamic: None,
        }
    }

    pub(crate) fn count(&self) -> Option<u64> {
        match self.extent {
            Extent::Known(count) => Some(count),
            _ => None,
        }
    }

    pub(crate) fn upper(&self) -> Option<i64> {
        Some(self.lower.wrapping_add_unsigned(self.count()?).wrapping_sub(1))
    }

    pub(crate) fn step(&self) -> i64 {
        self.stride.unwrap_or_else(|| self.element.size() as i64)
    }
}

#[derive(Clone)]
pub(crate) struct Signature {
    pub(crate) returns: Type,
    pub(crate) parameters: Vec<Type>,
    pub(crate) variadic: bool,
    pub(crate) prototyped: bool,
    /// The first parameter is `this`.
    pub(crate) is_method: bool,
}

impl Signature {
    pub(crate) fn new(returns: Type, parameters: Vec<Type>, variadic: bool) -> Self {
        Self { returns, parameters, variadic, prototyped: true, is_method: false }
    }

    pub(crate) fn unprototyped(returns: Type) -> Self {
        Self { prototyped: false, ..Self::new(returns, Vec::new(), false) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name(Language::C))
    }
}

impl Type {
    /// Its name in full.
    pub fn name(&self, language: Language) -> String {
        match language {
            Language::Fortran => fortran_name::fortran_name(self),
            Language::C | Language::Cpp => c_name::Notation::new(language, false).name(self),
        }
    }

    /// The same without the standard library's default template arguments.
    pub fn brief_name(&self, language: Language) -> String {
        match language {
            Language::Cpp => c_name::Notation::new(language, true).name(self),
            Language::C | Language::Fortran => self.name(language),
        }
    }

    /// Its definition as `ptype` shows it.
    pub fn definition(&self, language: Language) -> String {
        match language {
            Language::Fortran => fortran_definition(self, None),
            Language::C | Language::Cpp => {
                c_name::Notation::new(language, true).declaration(self, "", 1, 0)
            }
        }
    }

    /// Its size in bytes; 0 if that is not known.
    pub fn size(&self) -> u64 {
        let ty = self.stripped();
        match &ty.0.kind {
            Kind::Array(array) => array.count().unwrap_or(0).saturating_mul(array.element.size()),
            Kind::Record(record) => record.size(),
            _ => ty.0.size,
        }
    }

    /// Whether it is `void`.
    pub fn is_void(&self) -> bool {
        matches!(self.kind(), Kind::Void)
    }

    /// Whether it is a function's.
    pub fn is_function(&self) -> bool {
        matches!(self.kind(), Kind::Function(_))
    }

    /// Whether it is a pointer.
    pub fn is_pointer(&self) -> bool {
        matches!(self.kind(), Kind::Pointer { .. })
    }

    /// A pointer to it.
    pub fn pointer(&self) -> Self {
        self.pointer_in(AddressSpace::GLOBAL)
    }

    /// An array of `count` of it.
    pub fn array(&self, count: Option<u64>) -> Self {
        Array::new(self.clone(), count.map_or(Extent::Open, Extent::Known)).into()
    }

    fn new(name: Option<&str>, size: u64, kind: Kind) -> Self {
        let parts = match &kind {
            Kind::Complex(inner)
            | Kind::Typedef(inner)
            | Kind::Qualified(_, inner)
            | Kind::Pointer { target: inner, .. }
            | Kind::Reference { target: inner, .. }
            | Kind::Array(Array { element: inner, .. }) => inner.0.weight,
            Kind::MemberPointer { class, target } => class.0.weight + target.0.weight,
            Kind::Function(Signature { returns, parameters, .. }) => {
                parameters.iter().chain([returns]).map(|ty| ty.0.weight).sum()
            }
            _ => 0,
        };
        Self(Arc::new(Data { name: name.map(String::from), size, weight: parts + 1, kind }))
    }

    /// Whether it is small enough to be walked by recursion.
    pub(crate) fn is_bounded(&self) -> bool {
        self.0.weight <= MAX_WEIGHT
    }

    pub(crate) fn pointer_in(&self, space: AddressSpace) -> Self {
        Self::new(None, 8, Kind::Pointer { target: self.clone(), space })
    }

    pub(crate) fn reference(&self, rvalue: bool) -> Self {
        self.reference_in(AddressSpace::GLOBAL, rvalue)
    }

    pub(crate) fn reference_in(&self, space: AddressSpace, rvalue: bool) -> Self {
        Self::new(None, 8, Kind::Reference { target: self.clone(), space, rvalue })
    }

    /// A qualified array is an array of qualified elements.
    pub(crate) fn qualified(&self, qualifier: Qualifier) -> Self {
        match &self.0.kind {
            Kind::Array(array) if array.flavor == Flavor::Plain => {
                Array { element: array.element.qualified(qualifier), ..array.clone() }.into()
            }
            _ => Self::new(None, 0, Kind::Qualified(qualifier, self.clone())),
        }
    }

    pub(crate) fn function(signature: Signature) -> Self {
        Self::new(None, 1, Kind::Function(signature))
    }

    /// Without typedefs and qualifiers.
    pub(crate) fn stripped(&self) -> &Self {
        let mut ty = self;
        while let Kind::Typedef(inner) | Kind::Qualified(_, inner) = &ty.0.kind {
            ty = inner;
        }
        ty
    }

    /// Without the outermost qualifiers.
    pub(crate) fn unqualified(&self) -> &Self {
        match &self.0.kind {
            Kind::Qualified(_, inner) => inner.unqualified(),
            _ => self,
        }
    }

    /// Without one typedef.
    pub(crate) fn unrolled(&self) -> &Self {
        match &self.0.kind {
            Kind::Typedef(inner) => inner,
            _ => self,
        }
    }

    /// The type's name and those of the typedefs below it.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = &str> {
        let chain = std::iter::successors(Some(self), |ty| match &ty.0.kind {
            Kind::Typedef(inner) | Kind::Qualified(_, inner) => Some(inner),
            _ => None,
        });
        chain.filter_map(Self::own_name)
    }

    pub(crate) fn is_const(&self) -> bool {
        match &self.0.kind {
            Kind::Qualified(Qualifier::Const, _) => true,
            Kind::Typedef(inner) | Kind::Qualified(_, inner) => inner.is_const(),
            Kind::Array(array) => array.element.is_const(),
            _ => false,
        }
    }

    /// What it is below typedefs and qualifiers.
    pub(crate) fn kind(&self) -> &Kind {
        &self.stripped().0.kind
    }

    pub(crate) fn own_name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// What a pointer or reference refers to.
    pub(crate) fn target(&self) -> Option<&Self> {
        match self.kind() {
            Kind::Pointer { target, .. } | Kind::Reference { target, .. } => Some(target),
            _ => None,
        }
    }

    pub(crate) fn is_indirect(&self) -> bool {
        self.target().is_some()
    }

    pub(crate) fn is_reference(&self) -> bool {
        matches!(self.kind(), Kind::Reference { .. })
    }

    /// What a reference refers to, or else the type itself.
    pub(crate) fn referent(&self) -> &Self {
        self.target().filter(|_| self.is_reference()).unwrap_or(self)
    }

    pub(crate) fn is_integral(&self) -> bool {
        use Kind::{Bool, Char, Enum, Flags, Integer};
        matches!(self.kind(), Bool | Integer { .. } | Char { .. } | Enum(_) | Flags(_))
    }

    pub(crate) fn is_signed(&self) -> bool {
        match self.kind() {
            Kind::Integer { signed } | Kind::Char { signed } => *signed,
            Kind::Enum(enumeration) => enumeration.signed,
            _ => false,
        }
    }

    pub(crate) fn is_aggregate(&self) -> bool {
        matches!(self.kind(), Kind::Array(_) | Kind::Record(_))
    }

    pub(crate) fn float_format(&self) -> Option<FloatFormat> {
        match self.kind() {
            Kind::Float(format) => Some(*format),
            _ => None,
        }
    }

    pub(crate) fn as_array(&self) -> Option<&Array> {
        match self.kind() {
            Kind::Array(array) => Some(array),
            _ => None,
        }
    }

    /// The dimensions of a Fortran array, the last first. A string is not an array.
    pub(crate) fn dimensions(&self) -> impl Iterator<Item = &Array> {
        let all = std::iter::successors(self.as_array(), |array| array.element.as_array());
        all.take_while(|array| array.flavor != Flavor::String)
    }

    pub(crate) fn as_record(&self) -> Option<&Record> {
        match self.kind() {
            Kind::Record(record) => Some(record),
            _ => None,
        }
    }

    pub(crate) fn signature(&self) -> Option<&Signature> {
        match self.kind() {
            Kind::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// Whether it is an array with gaps, or with its elements out of order.
    pub(crate) fn is_strided(&self) -> bool {
        self.as_array().is_some_and(|array| array.stride.is_some() || array.element.is_strided())
    }

    /// The elements of an array of any rank, or else the type itself. A vector counts as a scalar.
    pub(crate) fn innermost(&self) -> Self {
        match self.as_array() {
            Some(array) if array.flavor != Flavor::Vector => array.element.innermost(),
            _ => self.clone(),
        }
    }

    /// The same array without gaps.
    pub(crate) fn packed(&self) -> Self {
        match self.as_array() {
            Some(array) => {
                Array { element: array.element.packed(), stride: None, ..array.clone() }.into()
            }
            None => self.clone(),
        }
    }

    pub(crate) fn is_vector(&self) -> bool {
        self.as_array().is_some_and(|array| array.flavor == Flavor::Vector)
    }

    pub(crate) fn is_string(&self) -> bool {
        self.as_array().is_some_and(|array| array.flavor == Flavor::String)
    }

    /// Whether the two are one type, whatever their typedefs, qualifiers and units.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let (a, b) = (self.stripped(), other.stripped());
        match (&a.0.kind, &b.0.kind) {
            _ if Arc::ptr_eq(&a.0, &b.0) => true,
            (Kind::Pointer { target: x, .. }, Kind::Pointer { target: y, .. })
            | (Kind::Reference { target: x, .. }, Kind::Reference { target: y, .. }) => {
                x.is_same(y)
            }
            (Kind::Array(x), Kind::Array(y)) => {
                x.extent == y.extent && x.element.is_same(&y.element)
            }
            (Kind::Record(x), Kind::Record(y)) if a.0.name.is_none() => x.die() == y.die(),
            (Kind::Function(_), Kind::Function(_)) => {
                a.name(Language::Cpp) == b.name(Language::Cpp)
            }
            _ => a.0.name.is_some() && a.0.name == b.0.name,
        }
    }
}

impl From<Array> for Type {
    fn from(array: Array) -> Self {
        Self::new(None, 0, Kind::Array(array))
    }
}
