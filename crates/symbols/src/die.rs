//! A debugging information entry that can be kept.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::dwarf::{Entry, EntryId, Value};
use crate::producers::{Producer, llvm};
use crate::{AddressSpace, Architecture, Expression, FileAddress, Module, SourceLine, dw};

const DW_AT_LLVM_ADDRESS_SPACE: dw::DwAt = dw::DwAt(0x3e10);

/// A source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// C of any edition.
    C,
    /// C++ and HIP.
    Cpp,
    /// Fortran of any edition.
    Fortran,
    /// Hand-written machine code.
    Assembly,
    /// Anything else.
    Other,
}

impl Language {
    pub(crate) fn from_code(code: dw::DwLang) -> Self {
        match code.0 {
            0x01 | 0x02 | 0x0c | 0x15 | 0x1d | 0x2c => Self::C,
            0x04 | 0x19 | 0x1a | 0x21 | 0x2a | 0x2b | 0x30 => Self::Cpp,
            0x07 | 0x08 | 0x0e | 0x22 | 0x23 | 0x2d => Self::Fortran,
            0x31 | 0x8001 => Self::Assembly,
            _ => Self::Other,
        }
    }
}

/// An attribute's value.
#[derive(Clone, Debug)]
pub enum Attribute<'a> {
    /// A constant whose form has no sign.
    Unsigned(u64),
    /// A constant whose form has a sign.
    Signed(i64),
    /// A flag.
    Flag(bool),
    /// Text.
    String(&'a str),
    /// A block, a 16-byte constant, or text that is not UTF-8.
    Bytes(&'a [u8]),
    /// An address.
    Address(FileAddress),
    /// Another entry.
    Reference(Die),
    /// Something to compute.
    Expression(Expression),
    /// Expressions that depend on the pc.
    LocationList,
    /// An offset into another section.
    Other,
}

/// A debugging information entry.
///
/// Attributes are inherited through `DW_AT_abstract_origin` and `DW_AT_specification`, apart from
/// `DW_AT_declaration`, `DW_AT_sibling` and code ranges.
#[derive(Clone)]
pub struct Die {
    module: Arc<Module>,
    id: EntryId,
}

impl PartialEq for Die {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && Arc::ptr_eq(&self.module, &other.module)
    }
}

impl Eq for Die {}

impl Hash for Die {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(&self.module), self.id).hash(state);
    }
}

impl fmt::Debug for Die {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {:x?}", self.tag(), self.name().unwrap_or("?"), self.id)
    }
}

impl Die {
    pub(crate) fn new(module: &Arc<Module>, entry: Entry) -> Self {
        Self { module: module.clone(), id: entry.id() }
    }

    pub(crate) fn entry(&self) -> Entry<'_> {
        self.module.dwarf().entry(self.id)
    }

    /// Another entry of the same module.
    pub(crate) fn related(&self, entry: Entry) -> Self {
        Self::new(&self.module, entry)
    }

    /// The module that it describes.
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// What kind of thing it describes.
    pub fn tag(&self) -> dw::DwTag {
        self.entry().tag()
    }

    /// An attribute of any form.
    pub fn attribute(&self, name: dw::DwAt) -> Option<Attribute<'_>> {
        let (holder, value) = self.entry().find(name)?;
        let is_data = matches!(name, dw::DW_AT_const_value | dw::DW_AT_discr_list);
        let expression =
            |bytes| Attribute::Expression(Expression::new(self.related(holder), bytes));
        Some(match value {
            Value::Sdata(number) => Attribute::Signed(number),
            Value::Flag(flag) => Attribute::Flag(flag),
            Value::Block(bytes) if is_data => Attribute::Bytes(bytes.slice()),
            Value::Block(bytes) | Value::Exprloc(gimli::Expression(bytes)) => {
                expression(bytes.slice())
            }
            Value::DebugLocListsIndex(_) => Attribute::LocationList,
            Value::SecOffset(_) if holder.parent().is_some() && name != dw::DW_AT_ranges => {
                Attribute::LocationList
            }
            _ => (value.udata_value().map(Attribute::Unsigned))
                .or_else(|| {
                    Some(Attribute::Reference(self.related(holder.follow(value)?.resolved())))
                })
                .or_else(|| Some(Attribute::Address(FileAddress(holder.unit.address(value)?))))
                .or_else(|| {
                    let bytes = holder.unit.string(value)?;
                    Some(str::from_utf8(bytes).map_or(Attribute::Bytes(bytes), Attribute::String))
                })
                .unwrap_or(Attribute::Other),
        })
    }

    /// Whether it has the attribute.
    pub fn has(&self, name: dw::DwAt) -> bool {
        self.entry().find(name).is_some()
    }

    /// A constant that is not negative.
    pub fn unsigned(&self, name: dw::DwAt) -> Option<u64> {
        self.entry().unsigned(name)
    }

    /// A constant. `DW_FORM_dataN` is extended with zeros.
    pub fn signed(&self, name: dw::DwAt) -> Option<i64> {
        match self.entry().find(name)?.1 {
            Value::Sdata(number) => Some(number),
            value => value.udata_value().map(|number| number as i64),
        }
    }

    /// Whether the flag is there and set.
    pub fn flag(&self, name: dw::DwAt) -> bool {
        self.entry().flag(name)
    }

    /// A text attribute.
    pub fn string(&self, name: dw::DwAt) -> Option<&str> {
        self.entry().string(name)
    }

    /// The entry that an attribute refers to. A stub is replaced by its type unit's type.
    pub fn reference(&self, name: dw::DwAt) -> Option<Die> {
        self.entry().reference(name).map(|entry| self.related(entry))
    }

    /// Its name without any scope.
    pub fn name(&self) -> Option<&str> {
        self.entry().name()
    }

    /// Its ELF name, where that differs.
    pub fn linkage_name(&self) -> Option<&str> {
        self.entry().linkage_name()
    }

    /// Such as `ns::Class::member`, `module::name` or `(anonymous namespace)::x`.
    pub fn qualified_name(&self) -> Option<String> {
        crate::naming::qualified_name(self.entry())
    }

    /// Its `DW_AT_type`.
    pub fn type_die(&self) -> Option<Die> {
        self.reference(dw::DW_AT_type)
    }

    /// Whether it is defined elsewhere.
    pub fn is_declaration(&self) -> bool {
        self.flag(dw::DW_AT_declaration)
    }

    /// Whether other units can refer to it.
    pub fn is_external(&self) -> bool {
        self.flag(dw::DW_AT_external)
    }

    /// Where the source declares it.
    pub fn declared_at(&self) -> Option<SourceLine> {
        self.entry().source_line(dw::DW_AT_decl_file, dw::DW_AT_decl_line)
    }

    /// One step along `DW_AT_abstract_origin` or `DW_AT_specification`.
    pub fn origin(&self) -> Option<Die> {
        self.entry().origin().map(|entry| self.related(entry))
    }

    /// The entries directly below it.
    pub fn children(&self) -> Vec<Die> {
        self.entry().children().into_iter().map(|entry| self.related(entry)).collect()
    }

    /// The entry that it is stored under.
    pub fn parent(&self) -> Option<Die> {
        self.entry().parent().map(|entry| self.related(entry))
    }

    /// The scope that it was declared in: a method's class, a variable's namespace.
    pub fn declaring_parent(&self) -> Option<Die> {
        self.entry().declaring_parent().map(|entry| self.related(entry))
    }

    /// The root of its unit.
    pub fn unit(&self) -> Die {
        self.related(self.entry().unit.root())
    }

    /// The language of its source.
    pub fn language(&self) -> Language {
        self.entry().language()
    }

    /// Where its language's arrays start unless they say.
    pub fn default_lower_bound(&self) -> i64 {
        let code = self.unit().unsigned(dw::DW_AT_language);
        match self.language() {
            Language::Other => code
                .and_then(|code| dw::DwLang(code as u16).default_lower_bound())
                .unwrap_or(0) as i64,
            language => (language == Language::Fortran).into(),
        }
    }

    /// The version of DWARF that it is written in.
    pub fn dwarf_version(&self) -> u16 {
        self.entry().unit.encoding().version
    }

    /// The space that a pointer or a reference of this type points into.
    pub fn address_space(&self) -> AddressSpace {
        let (unit, class) = (self.entry().unit, self.unsigned(dw::DW_AT_address_class));
        match (Producer::of(unit), self.unsigned(DW_AT_LLVM_ADDRESS_SPACE), class) {
            _ if self.module.architecture() != Architecture::Amdgpu => AddressSpace::GLOBAL,
            (_, Some(number), _) => llvm::numbered_space(number),
            (Producer::Other, _, Some(class)) => llvm::space_of_class(unit, class),
            (Producer::Gcc, _, Some(3)) => AddressSpace::LOCAL,
            (Producer::Gcc, _, Some(4)) => AddressSpace::PRIVATE_LANE,
            _ => AddressSpace::GLOBAL,
        }
    }

    /// The compiler and its flags.
    pub fn producer(&self) -> Option<&str> {
        self.entry().unit.producer()
    }
}

impl Entry<'_> {
    /// Code made at link time may mix languages, so the origin decides.
    pub(crate) fn language(self) -> Language {
        self.with_origins().last().unwrap_or(self).unit.language()
    }
}
