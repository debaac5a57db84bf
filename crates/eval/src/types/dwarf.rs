//! Types from their DWARF descriptions.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use symbols::{AddressSpace, Attribute, Die, Module, dw};

use super::{
    Enumeration, FloatFormat, Kind, MAX_DEPTH, PAST_LIMITS, Qualifier, Record, Signature, Type,
    canonical, dynamic, split_qualified,
};

const CACHE_SIZE: usize = 4096;
/// A type keeps its whole module in memory, also one that a rebuild has replaced.
const CACHED_MODULES: usize = 16;

thread_local! {
    /// Records find their members' types here rather than own them, so types never form a cycle.
    static CACHE: RefCell<HashMap<Die, Type>> = RefCell::default();
    /// The modules that those types are from.
    static MODULES: RefCell<HashSet<*const Module>> = RefCell::default();
    /// Whether the cache has types that were cut short only for being deep inside another.
    static WAS_CUT: Cell<bool> = const { Cell::new(false) };
}

impl Type {
    /// The type of a variable, member or parameter, or what a function returns.
    pub fn of(die: &Die) -> Self {
        die.type_die().map_or_else(Self::void, |ty| cached(&ty, 0))
    }

    /// The type that `die` describes; for a function, its signature.
    pub fn described_by(die: &Die) -> Self {
        cached(die, 0)
    }
}

pub(super) fn below(die: &Die, depth: usize) -> Type {
    die.type_die().map_or_else(Type::void, |inner| cached(&inner, depth + 1))
}

fn cached(die: &Die, depth: usize) -> Type {
    if let Some(ty) = CACHE.with_borrow(|cache| cache.get(die).cloned()) {
        return ty;
    }
    let ty = match (depth < MAX_DEPTH).then(|| build(die, depth)) {
        Some(Some(ty)) if ty.is_bounded() => ty,
        Some(None) => Type::unknown("<unknown type>"),
        _ => Type::unknown(PAST_LIMITS),
    };
    if depth >= MAX_DEPTH {
        WAS_CUT.set(true);
    }
    let is_outermost = depth == 0;
    CACHE.with_borrow_mut(|cache| {
        let is_full =
            cache.len() >= CACHE_SIZE || MODULES.with_borrow(HashSet::len) > CACHED_MODULES;
        if is_outermost && WAS_CUT.take() || is_full {
            cache.clear();
            MODULES.take();
        }
        MODULES.with_borrow_mut(|modules| modules.insert(Arc::as_ptr(die.module())));
        cache.insert(die.clone(), ty.clone());
    });
    ty
}

fn build(die: &Die, depth: usize) -> Option<Type> {
    let size = die.unsigned(dw::DW_AT_byte_size);
    let inner = || below(die, depth);
    let named = |size, kind| Type::new(name_of(die).as_deref(), size, kind);
    let indirect = |kind| {
        // clang leaves the size of a pointer to its address space.
        let usual = match kind {
            Kind::Pointer { space, .. } | Kind::Reference { space, .. }
                if space != AddressSpace::GLOBAL =>
            {
                4
            }
            _ => 8,
        };
        Type::new(None, size.unwrap_or(usual).min(8), kind)
    };
    let reference =
        |rvalue| indirect(Kind::Reference { target: inner(), space: die.address_space(), rvalue });
    Some(match die.tag() {
        dw::DW_TAG_base_type => base(die, size.filter(|size| (1..=32).contains(size))?)?,
        dw::DW_TAG_unspecified_type if die.name() == Some("decltype(nullptr)") => {
            named(8, Kind::Integer { signed: false })
        }
        dw::DW_TAG_unspecified_type => Type::void(),
        dw::DW_TAG_pointer_type => {
            indirect(Kind::Pointer { target: inner(), space: die.address_space() })
        }
        dw::DW_TAG_reference_type => reference(false),
        dw::DW_TAG_rvalue_reference_type => reference(true),
        dw::DW_TAG_ptr_to_member_type => Type::member_pointer(
            cached(&die.reference(dw::DW_AT_containing_type)?, depth + 1),
            inner(),
        ),
        dw::DW_TAG_typedef | dw::DW_TAG_template_alias => named(0, Kind::Typedef(inner())),
        dw::DW_TAG_const_type => inner().qualified(Qualifier::Const),
        dw::DW_TAG_volatile_type => inner().qualified(Qualifier::Volatile),
        dw::DW_TAG_restrict_type => inner().qualified(Qualifier::Restrict),
        dw::DW_TAG_atomic_type => inner().qualified(Qualifier::Atomic),
        dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
            named(0, Kind::Record(Record::new(die)))
        }
        dw::DW_TAG_enumeration_type => {
            let underlying = die.has(dw::DW_AT_type).then(inner);
            let size = size.or(underlying.as_ref().map(Type::size)).unwrap_or(4).clamp(1, 16);
            named(size, Kind::Enum(enumeration(die, size, underlying)))
        }
        dw::DW_TAG_array_type | dw::DW_TAG_string_type => dynamic::declared(die, depth)?,
        dw::DW_TAG_subroutine_type | dw::DW_TAG_subprogram => Type::function(signature(die, depth)),
        _ => return None,
    })
}

fn name_of(die: &Die) -> Option<String> {
    let name = match die.language() {
        symbols::Language::Cpp => canonical(&die.name().and(die.qualified_name())?),
        _ => die.name()?.into(),
    };
    Some(crate::printable(&name))
}

fn base(die: &Die, size: u64) -> Option<Type> {
    // Values are read in the machine's byte order, so one in another is not known.
    if size > 1 && die.unsigned(dw::DW_AT_endianity) == Some(dw::DW_END_big.0.into()) {
        return None;
    }
    let name = crate::printable(&canonical(die.name().unwrap_or("?")));
    let float = |size| {
        Some(match size {
            2 if name.contains("bf16") => FloatFormat::Brain,
            2 => FloatFormat::Half,
            4 => FloatFormat::Single,
            8 => FloatFormat::Double,
            16 if name.contains("128") || name.contains("=16") => FloatFormat::Quad,
            16 => FloatFormat::Extended,
            _ => return None,
        })
    };
    let kind = match dw::DwAte(die.unsigned(dw::DW_AT_encoding)?.try_into().ok()?) {
        dw::DW_ATE_complex_float => {
            let part = name.strip_prefix("complex ").map(String::from);
            let part = part.unwrap_or_else(|| match size {
                _ if name.contains("kind") => name.replace("complex", "real"),
                8 => "float".into(),
                16 => "double".into(),
                _ => "long double".into(),
            });
            Kind::Complex(Type::new(Some(&part), size / 2, Kind::Float(float(size / 2)?)))
        }
        _ if size > 16 => return None,
        dw::DW_ATE_float => Kind::Float(float(size)?),
        dw::DW_ATE_boolean => Kind::Bool,
        _ if name == "char8_t" => Kind::Char { signed: false },
        dw::DW_ATE_signed => Kind::Integer { signed: true },
        dw::DW_ATE_unsigned | dw::DW_ATE_address => Kind::Integer { signed: false },
        dw::DW_ATE_signed_char => Kind::Char { signed: true },
        dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF | dw::DW_ATE_ASCII | dw::DW_ATE_UCS => {
            Kind::Char { signed: false }
        }
        _ => return None,
    };
    Some(Type::new(Some(&name), size, kind))
}

fn enumeration(die: &Die, size: u64, underlying: Option<Type>) -> Enumeration {
    let is_class = die.flag(dw::DW_AT_enum_class);
    let scope = match die.language() {
        symbols::Language::Cpp if is_class => name_of(die),
        symbols::Language::Cpp if die.name().is_some() => {
            name_of(die).and_then(|name| split_qualified(&name).0.map(String::from))
        }
        symbols::Language::Cpp => die.parent().filter(is_named_scope).as_ref().and_then(name_of),
        _ => None,
    };
    let prefix = scope.map(|scope| scope + "::").unwrap_or_default();
    let enumerator = |child: &Die| {
        let number = match child.attribute(dw::DW_AT_const_value)? {
            Attribute::Signed(number) => i128::from(number),
            Attribute::Unsigned(number) => i128::from(number),
            Attribute::Bytes(bytes) => i128::from_le_bytes(bytes.try_into().ok()?),
            _ => return None,
        };
        Some((format!("{prefix}{}", crate::printable(child.name()?)), number))
    };
    let mut enumerators: Vec<_> = die.children().iter().filter_map(enumerator).collect();
    let has_negative = || enumerators.iter().any(|(_, number)| *number < 0);
    let signed = underlying.as_ref().map_or_else(has_negative, Type::is_signed);
    for (_, number) in &mut enumerators {
        *number = crate::value::integer_from(&number.to_le_bytes()[..size as usize], signed);
    }
    Enumeration { enumerators, signed, is_class, underlying }
}

fn is_named_scope(die: &Die) -> bool {
    matches!(die.tag(), dw::DW_TAG_namespace | dw::DW_TAG_structure_type | dw::DW_TAG_class_type)
}

/// The first declaration of a function, which lists every parameter in order.
pub(crate) fn declaration(function: &Die) -> Die {
    let chain = std::iter::successors(Some(function.clone()), Die::origin);
    chain.take(8).last().unwrap_or_else(|| function.clone())
}

pub(crate) fn is_constructor(function: &Die) -> bool {
    let stem = |die: &Die| Some(die.name()?.split('<').next()?.to_owned());
    let class = function
        .declaring_parent()
        .filter(|parent| parent.has(dw::DW_AT_byte_size) || parent.is_declaration());
    function.tag() == dw::DW_TAG_subprogram
        && class.is_some_and(|class| stem(&class) == stem(function))
}

/// The parameters of a function or function type.
pub(crate) fn parameters(function: &Die) -> Vec<Die> {
    let unpacked =
        declaration(function).children().into_iter().flat_map(|child| match child.tag() {
            dw::DW_TAG_GNU_formal_parameter_pack => child.children(),
            _ => vec![child],
        });
    unpacked.filter(|child| child.tag() == dw::DW_TAG_formal_parameter).collect()
}

fn signature(die: &Die, depth: usize) -> Signature {
    let dies = parameters(die);
    let is_cpp = matches!(die.language(), symbols::Language::Cpp);
    let is_method = is_cpp && dies.first().is_some_and(|first| first.flag(dw::DW_AT_artificial));
    let mut parameters: Vec<_> = dies.iter().map(|parameter| below(parameter, depth)).collect();
    if let Some(this) = parameters.first_mut().filter(|_| is_method) {
        *this = this.unqualified().qualified(Qualifier::Const);
    }
    let children = declaration(die).children();
    let prototyped =
        die.flag(dw::DW_AT_prototyped) || !matches!(die.language(), symbols::Language::C);
    let variadic = children.iter().any(|child| child.tag() == dw::DW_TAG_unspecified_parameters);
    Signature {
        returns: below(die, depth),
        parameters,
        variadic: variadic && prototyped,
        prototyped,
        is_method,
    }
}
