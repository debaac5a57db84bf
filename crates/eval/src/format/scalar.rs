//! Numbers, enumerations, pointers and references.

use symbols::{AddressSpace, Attribute, Die, SymbolKind, dw};

use super::text::Encoding;
use super::{Format, Printer, printable};
use crate::env::Env;
use crate::error::bail;
use crate::float::Float;
use crate::types::{Enumeration, FloatFormat, Kind, Member, Position, Role};
use crate::value::integer_from;
use crate::{Language, Result, Type, Value};

/// The names that ROCgdb gives to a GPU's address spaces.
pub(crate) const SPACES: [(&str, AddressSpace); 5] = [
    ("global", AddressSpace::GLOBAL),
    ("generic", AddressSpace::GENERIC),
    ("local", AddressSpace::LOCAL),
    ("private_lane", AddressSpace::PRIVATE_LANE),
    ("private_wave", AddressSpace::PRIVATE_WAVE),
];

/// `0x10`, or `local#0x10` in a GPU's own memories.
pub fn address_text(space: AddressSpace, address: u64) -> String {
    match SPACES.iter().find(|entry| entry.1 == space) {
        _ if space.is_flat() => format!("{address:#x}"),
        Some((name, _)) => format!("{name}#{address:#x}"),
        None => format!("{}#{address:#x}", space.0),
    }
}

/// The symbol that holds `address`, and the offset into it.
pub(crate) fn symbol_name(env: &Env, address: u64) -> Option<(String, u64)> {
    let loaded = env.module_at(address)?;
    let (symbol, offset) = loaded.symbol_at(address)?;
    let name = match symbol.kind {
        // GCC numbers the static variables of functions.
        SymbolKind::Data => match symbol.name.rsplit_once('.') {
            Some((name, number)) if number.parse::<u32>().is_ok() && !name.starts_with('_') => {
                name.into()
            }
            _ => symbol.demangled(),
        },
        _ if symbol.name.contains("_MOD_") || symbol.name.ends_with('_') => loaded
            .module
            .function_at(loaded.to_file(address))
            .map_or_else(|| symbol.demangled(), |function| function.name()),
        _ => symbol.demangled(),
    };
    Some((printable(&name), offset))
}

pub(super) fn symbolic(env: &Env, address: u64) -> Option<String> {
    Some(match symbol_name(env, address)? {
        (name, 0) => format!("<{name}>"),
        (name, offset) => format!("<{name}+{offset}>"),
    })
}

fn with_symbol(env: &Env, space: AddressSpace, address: u64) -> String {
    let symbol = space.is_flat().then(|| symbolic(env, address)).flatten();
    address_text(space, address) + &symbol.map(|symbol| format!(" {symbol}")).unwrap_or_default()
}

fn decimal(number: i128, signed: bool) -> String {
    if signed { number.to_string() } else { (number as u128).to_string() }
}

/// A scalar in the format that the user asked for. `x` has its digits `padded` to the unit's size.
pub(super) fn formatted(value: &Value, format: Format, padded: bool, env: &Env) -> Result<String> {
    let ty = value.ty();
    let bytes = value.complete_bytes(env)?;
    let (unsigned, size) = (integer_from(&bytes, false) as u128, bytes.len().min(16));
    let pad = |digits: usize| if padded { digits } else { 0 };
    Ok(match format {
        Format::Hex => format!("0x{unsigned:0width$x}", width = pad(size * 2)),
        Format::PaddedHex => format!("0x{unsigned:0width$x}", width = size * 2),
        Format::Binary => format!("{unsigned:0width$b}", width = pad(size * 8)),
        Format::Octal if unsigned == 0 => "0".into(),
        Format::Octal => format!("0{unsigned:o}"),
        Format::Unsigned => unsigned.to_string(),
        Format::Signed | Format::String => integer_from(&bytes, true).to_string(),
        Format::Address => with_symbol(env, AddressSpace::GLOBAL, unsigned as u64),
        Format::Character => {
            let byte = [value.to_integer(env)? as u8];
            let number = integer_from(&byte, ty.is_signed() || ty.float_format().is_some());
            format!("{number} {}", Encoding { width: 1, prefix: "" }.character(&byte))
        }
        Format::Float => match (ty.float_format(), size) {
            (Some(format), _) => Float::text(&bytes, format),
            (None, 4) => Float::text(&bytes, FloatFormat::Single),
            (None, 8) => Float::text(&bytes, FloatFormat::Double),
            _ => decimal(value.bits(env)?, ty.is_signed()),
        },
    })
}

fn enumerator(enumeration: &Enumeration, number: i128) -> String {
    let all = &enumeration.enumerators;
    if let Some((name, _)) = all.iter().find(|(_, own)| *own == number) {
        return name.clone();
    }
    let are_flags = all.iter().all(|(_, own)| *own >= 0 && own.count_ones() <= 1);
    if !are_flags || all.is_empty() || number <= 0 {
        return decimal(number, enumeration.signed);
    }
    let (mut names, mut rest) = (Vec::new(), number);
    for (name, bit) in all {
        if rest & bit != 0 {
            names.push(name.clone());
            rest &= !bit;
        }
    }
    if rest != 0 {
        names.push(format!("unknown: {rest:#x}"));
    }
    format!("({})", names.join(" | "))
}

impl Printer<'_> {
    pub(super) fn scalar(&mut self, value: &Value) -> Result<()> {
        let (ty, env) = (value.ty(), self.env);
        let text = match (ty.kind(), self.format()) {
            (Kind::Void, _) if value.address().is_some() => {
                bail!("Attempt to dereference a generic pointer.")
            }
            (Kind::Void, _) => "void".into(),
            (Kind::Unknown, _) => return Err(value.unknown_type(env)),
            (Kind::Reference { space, .. }, _) => return self.reference(value, *space),
            (Kind::Complex(_), _) => return self.complex(value),
            (Kind::Function(_), Some(format)) => {
                formatted(&value.address_of(env)?, format, false, env)?
            }
            (Kind::Function(_), None) => {
                let (space, address) = value.require_address()?;
                format!(
                    "{{{}}} {}",
                    ty.name(self.options.language),
                    with_symbol(env, space, address)
                )
            }
            (_, Some(format)) => formatted(value, format, false, env)?,
            (Kind::Pointer { target, space }, _) => {
                self.pointer(target, *space, value.bits(env)? as u64);
                return Ok(());
            }
            (Kind::MemberPointer { class, target }, _) => {
                self.member_pointer(value, class, target)?
            }
            (Kind::Float(format), _) => Float::text(&value.complete_bytes(env)?, *format),
            (Kind::Enum(enumeration), _) => enumerator(enumeration, value.bits(env)?),
            (Kind::Flags(flags), _) => {
                let bits = value.bits(env)?;
                let set = flags.iter().filter(|(bit, _)| bits >> bit & 1 == 1);
                format!("[ {}]", set.flat_map(|(_, name)| [name, " "]).collect::<String>())
            }
            (Kind::Bool, _) => match (value.bits(env)?, self.is_fortran()) {
                (0, true) => ".FALSE.".into(),
                (_, true) => ".TRUE.".into(),
                (number @ (0 | 1), false) => (number == 1).to_string(),
                (number, false) => number.to_string(),
            },
            _ => {
                let number = decimal(value.bits(env)?, ty.is_signed());
                match Encoding::of(ty) {
                    Some(encoding) => {
                        format!("{number} {}", encoding.character(&value.complete_bytes(env)?))
                    }
                    None => number,
                }
            }
        };
        self.put(text);
        Ok(())
    }

    /// An address, with its symbol and the string that is there.
    pub(super) fn pointer(&mut self, target: &Type, space: AddressSpace, address: u64) {
        self.put(with_symbol(self.env, space, address));
        if let Some(encoding) = Encoding::of(target).filter(|_| address != 0 || !space.is_flat()) {
            self.put(" ");
            self.string_at(space, address, encoding);
        }
    }

    /// A member shows only the address, since it can lead back to the object that holds it.
    fn reference(&mut self, value: &Value, space: AddressSpace) -> Result<()> {
        let place = match value.implicit_target() {
            Some(_) => value.referent(self.env)?.address(),
            None => Some((space, value.bits(self.env)? as u64)),
        };
        self.put(place.map_or("<synthetic pointer>".into(), |(space, address)| {
            format!("@{}", address_text(space, address))
        }));
        if self.depth == 0 {
            self.put(": ");
            self.part(value.referent(self.env));
        }
        Ok(())
    }

    fn complex(&mut self, value: &Value) -> Result<()> {
        let [open, middle, close] =
            if self.is_fortran() { ["(", ",", ")"] } else { ["", " + ", "i"] };
        self.put(open);
        self.part(value.complex_part(0));
        self.put(middle);
        self.part(value.complex_part(1));
        self.put(close);
        Ok(())
    }

    fn virtual_method(&self, class: &Type, slot: u64) -> Option<String> {
        let is_in_slot = |method: &&Die| match method.attribute(dw::DW_AT_vtable_elem_location) {
            Some(Attribute::Expression(place)) => place.value(&self.env.dwarf(), &[]) == Ok(slot),
            _ => false,
        };
        let methods = class.as_record()?.entries(dw::DW_TAG_subprogram);
        symbols::demangle(methods.iter().find(is_in_slot)?.linkage_name()?)
    }

    fn member_pointer(&self, value: &Value, class: &Type, target: &Type) -> Result<String> {
        if target.is_function() {
            return Ok(match value.method_words(self.env)?.0 {
                0 => "NULL".into(),
                slot if slot % 2 == 1 => match self.virtual_method(class, slot / 8) {
                    Some(name) => format!("&virtual {}", printable(&name)),
                    None => format!("&virtual table offset {}", slot / 8),
                },
                address => {
                    let name = value.ty().stripped().name(Language::Cpp);
                    format!("({name}) {}", with_symbol(self.env, AddressSpace::GLOBAL, address))
                }
            });
        }
        let offset = value.bits(self.env)? as i64;
        let members = class.as_record().map(|record| record.members()).unwrap_or_default();
        let is_there = |member: &&Member| match member.position {
            Position::Bits(bits) => member.role == Role::Field && bits as i64 / 8 == offset,
            Position::Computed(_) => false,
        };
        Ok(match members.iter().find(is_there) {
            Some(member) => format!("&{}::{}", class.name(Language::Cpp), member.name),
            None if offset == -1 => "NULL".into(),
            None => offset.to_string(),
        })
    }
}
