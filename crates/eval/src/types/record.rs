//! Structures, classes, unions and derived types. Their members are read on first use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use symbols::{Attribute, Die, NameKind, dw};

use super::{Type, is_constructor, parameters};

/// The most classes that one search through bases and members visits.
const MAX_VISITS: usize = 10_000;

/// libstdc++ fixes this layout, and clang leaves it out of the debug information.
const STRING: (&str, u64) = ("basic_string<", 32);

pub(crate) struct Record {
    pub(crate) key: RecordKey,
    die: Option<Die>,
    layout: OnceLock<Layout>,
    /// The answers of [`Type::path_to_member`], which a condition needs at every hit.
    paths: Mutex<HashMap<String, Option<Arc<[Member]>>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RecordKey {
    Struct,
    Class,
    Union,
}

#[derive(Default)]
struct Layout {
    definition: Option<Die>,
    size: u64,
    members: Vec<Member>,
}

#[derive(Clone)]
pub(crate) struct Member {
    /// Empty for a base and for an anonymous structure or union.
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) position: Position,
    /// The width of a bit-field.
    pub(crate) bits: Option<u64>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Dwarf(Die),
    Builtin(Type),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Field,
    Static,
    Base,
    VirtualBase,
}

#[derive(Clone)]
pub(crate) enum Position {
    Bits(u64),
    /// From the address of the object.
    Computed(symbols::Expression),
}

impl Member {
    fn new(die: Die) -> Option<Self> {
        let role = match die.tag() {
            dw::DW_TAG_inheritance if die.unsigned(dw::DW_AT_virtuality) > Some(0) => {
                Role::VirtualBase
            }
            dw::DW_TAG_inheritance => Role::Base,
            dw::DW_TAG_member if !die.is_declaration() => Role::Field,
            dw::DW_TAG_member | dw::DW_TAG_variable => Role::Static,
            _ => return None,
        };
        let bits = die.unsigned(dw::DW_AT_bit_size).map(|bits| bits.min(128));
        let position = match die.attribute(dw::DW_AT_data_member_location) {
            Some(Attribute::Expression(expression)) => Position::Computed(expression),
            _ => Position::Bits(bit_offset(&die, bits)),
        };
        let name = crate::printable(die.name().unwrap_or_default());
        Some(Self { name, role, position, bits, source: Source::Dwarf(die) })
    }

    pub(crate) fn ty(&self) -> Type {
        match &self.source {
            Source::Dwarf(die) => Type::of(die),
            Source::Builtin(ty) => ty.clone(),
        }
    }

    pub(crate) fn die(&self) -> Option<&Die> {
        match &self.source {
            Source::Dwarf(die) => Some(die),
            Source::Builtin(_) => None,
        }
    }

    pub(crate) fn is_base(&self) -> bool {
        matches!(self.role, Role::Base | Role::VirtualBase)
    }

    /// Whether its members are found as those of the record that holds it. Fortran keeps the
    /// parent of an extended type in a first component that has the parent's name.
    fn is_transparent(&self) -> bool {
        let is_parent = || {
            matches!(
                (&self.position, self.die().map(Die::language)),
                (Position::Bits(0), Some(symbols::Language::Fortran))
            ) && self.ty().own_name() == Some(&self.name)
        };
        self.name.is_empty() || is_parent()
    }
}

fn bit_offset(member: &Die, bits: Option<u64>) -> u64 {
    let start = member.unsigned(dw::DW_AT_data_member_location).unwrap_or(0).wrapping_mul(8);
    // Before DWARF 5, a bit-field is counted from the top of its storage unit.
    let from_top = member.signed(dw::DW_AT_bit_offset).zip(bits).map(|(offset, bits)| {
        let unit = member.unsigned(dw::DW_AT_byte_size).unwrap_or_else(|| Type::of(member).size());
        unit.wrapping_mul(8).wrapping_sub(offset as u64).wrapping_sub(bits)
    });
    start.wrapping_add(member.unsigned(dw::DW_AT_data_bit_offset).or(from_top).unwrap_or(0))
}

impl Record {
    pub(super) fn new(die: &Die) -> Self {
        let key = match die.tag() {
            dw::DW_TAG_class_type => RecordKey::Class,
            dw::DW_TAG_union_type => RecordKey::Union,
            _ => RecordKey::Struct,
        };
        Self { key, die: Some(die.clone()), layout: OnceLock::new(), paths: Mutex::default() }
    }

    /// A record of the debugger's own, whose members lie `step` bytes apart: at none, a union.
    pub(super) fn builtin(size: u64, step: u64, members: Vec<(String, Type)>) -> Self {
        let key = if step == 0 { RecordKey::Union } else { RecordKey::Struct };
        let member = |(index, (name, ty)): (u64, _)| Member {
            name,
            role: Role::Field,
            position: Position::Bits(8 * step * index),
            bits: None,
            source: Source::Builtin(ty),
        };
        let layout =
            Layout { definition: None, size, members: (0..).zip(members).map(member).collect() };
        Self { key, die: None, layout: layout.into(), paths: Mutex::default() }
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| match self.die.as_ref().and_then(definition_of) {
            Some(definition) => Layout {
                size: definition.unsigned(dw::DW_AT_byte_size).unwrap_or(0),
                members: definition.children().into_iter().filter_map(Member::new).collect(),
                definition: Some(definition),
            },
            None if self
                .die
                .as_ref()
                .and_then(Die::name)
                .is_some_and(|name| name.starts_with(STRING.0)) =>
            {
                Layout { size: STRING.1, ..Layout::default() }
            }
            None => Layout::default(),
        })
    }

    /// Its definition.
    pub(crate) fn die(&self) -> Option<&Die> {
        self.layout().definition.as_ref()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.die.is_none() || self.die().is_some()
    }

    pub(crate) fn size(&self) -> u64 {
        self.layout().size
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.layout().members
    }

    /// The entries of its definition that have this tag.
    pub(crate) fn entries(&self, tag: dw::DwTag) -> Vec<Die> {
        let mut entries = self.die().map(Die::children).unwrap_or_default();
        entries.retain(|entry| entry.tag() == tag);
        entries
    }

    pub(crate) fn template_argument(&self, index: usize) -> Option<Type> {
        self.entries(dw::DW_TAG_template_type_parameter).get(index).map(Type::of)
    }

    pub(crate) fn methods(&self, name: &str) -> Vec<Die> {
        let is_named = |own: &str| {
            own == name
                || own
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.starts_with('<') && !name.starts_with("operator"))
        };
        let mut methods = self.entries(dw::DW_TAG_subprogram);
        methods.retain(|method| method.name().is_some_and(is_named) && !is_constructor(method));
        methods
    }

    /// Whether copying or destroying it runs code of its own.
    fn manages_itself(&self) -> bool {
        let Some(die) = self.die() else { return self.die.is_some() };
        if let Some(convention) = die.unsigned(dw::DW_AT_calling_convention) {
            return convention == u64::from(dw::DW_CC_pass_by_reference.0);
        }

        let is_special = |method: &Die| {
            let copies = || match &parameters(method)[..] {
                [_, other] => {
                    Type::of(other).is_reference()
                        && Type::of(other).referent().is_same(&Type::described_by(die))
                }
                _ => false,
            };
            let is_trivial = method.flag(dw::DW_AT_artificial)
                || method.flag(dw::DW_AT_deleted)
                || method.unsigned(dw::DW_AT_defaulted) == Some(dw::DW_DEFAULTED_in_class.0.into());
            !is_trivial
                && (method.name().is_some_and(|name| name.starts_with('~'))
                    || is_constructor(method) && copies())
        };
        self.has_own_vtable() || self.entries(dw::DW_TAG_subprogram).iter().any(is_special)
    }

    fn has_own_vtable(&self) -> bool {
        let is_vptr = |name: &str| name.starts_with("_vptr.") || name.starts_with("_vptr$");
        self.members()
            .iter()
            .any(|member| member.role == Role::VirtualBase || is_vptr(&member.name))
    }
}

fn definition_of(die: &Die) -> Option<Die> {
    if !die.is_declaration() {
        return Some(die.clone());
    }
    let name = die.qualified_name();
    let is_record = |tag| {
        matches!(tag, dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type)
    };
    let mut found = die.module().lookup(die.name()?, NameKind::Type).into_iter();
    found.find(|other| {
        is_record(other.tag()) && !other.is_declaration() && other.qualified_name() == name
    })
}

impl Type {
    /// Visits this type and those of the members that `enter` accepts, the nearest first. Gives
    /// the first answer of `visit`, with the members that lead to where it was given.
    fn search<T>(
        &self,
        enter: impl Fn(&Member) -> bool,
        mut visit: impl FnMut(&Type) -> Option<T>,
    ) -> Option<(Vec<Member>, T)> {
        let mut queue = std::collections::VecDeque::from([(Vec::new(), self.clone())]);
        for _ in 0..MAX_VISITS {
            let (path, ty) = queue.pop_front()?;
            if let Some(answer) = visit(&ty) {
                return Some((path, answer));
            }
            let members =
                ty.as_record().filter(|_| path.len() < super::MAX_DEPTH).map(Record::members);
            for member in members.unwrap_or_default().iter().filter(|member| enter(member)) {
                if queue.len() < MAX_VISITS {
                    queue.push_back((
                        [&path[..], std::slice::from_ref(member)].concat(),
                        member.ty().innermost(),
                    ));
                }
            }
        }
        None
    }

    /// The members that lead to the data member `name`, ending in it.
    pub(crate) fn path_to_member(&self, name: &str) -> Option<Arc<[Member]>> {
        let mut paths = self.as_record()?.paths.lock().ok()?;
        if let Some(path) = paths.get(name) {
            return path.clone();
        }
        let own = |ty: &Type| {
            ty.as_record()?.members().iter().find(|member| member.name == name).cloned()
        };
        let found = self.search(Member::is_transparent, own);
        let path = found.map(|(path, member)| path.into_iter().chain([member]).collect());
        paths.entry(name.into()).or_insert(path).clone()
    }

    /// The names that can follow `.`, `->` or `%` after a value of this type.
    pub fn member_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        let object = self.referent();
        object.target().unwrap_or(object).search(Member::is_transparent, |ty| {
            let record = ty.as_record()?;
            names.extend(record.members().iter().map(|member| member.name.clone()));
            let methods = record.entries(dw::DW_TAG_subprogram);
            let methods = methods.iter().filter(|method| !is_constructor(method));
            names.extend(methods.filter_map(|method| method.name().map(String::from)));
            None::<()>
        });
        names.retain(|name| !name.is_empty() && !name.starts_with("_vptr"));
        names
    }

    /// The data member `name`, also of a base or an anonymous member.
    pub(crate) fn find_member(&self, name: &str) -> Option<Member> {
        self.path_to_member(name)?.last().cloned()
    }

    /// The bases that lead to `base`; none if this is that class.
    pub(crate) fn path_to_base(&self, base: &Type) -> Option<Vec<Member>> {
        Some(self.search(Member::is_base, |ty| ty.is_same(base).then_some(()))?.0)
    }

    /// The first answer that `find` gives for the class or a base, and the bases that lead there.
    pub(crate) fn find_in_bases<T>(
        &self,
        find: impl Fn(&Record) -> Option<T>,
    ) -> Option<(Vec<Member>, T)> {
        self.search(Member::is_base, |ty| find(ty.as_record()?))
    }

    /// The overloads of the method `name`, and the bases that lead to the class that has them.
    pub(crate) fn find_methods(&self, name: &str) -> Option<(Vec<Member>, Vec<Die>)> {
        self.find_in_bases(|record| {
            Some(record.methods(name)).filter(|methods| !methods.is_empty())
        })
    }

    pub(crate) fn has_vtable(&self) -> bool {
        self.find_in_bases(|record| record.has_own_vtable().then_some(())).is_some()
    }

    /// Whether C++ passes and returns it through a hidden pointer, whatever its size.
    pub(crate) fn is_passed_by_address(&self) -> bool {
        let manages = |ty: &Type| ty.as_record()?.manages_itself().then_some(());
        self.search(|member| member.role != Role::Static, manages).is_some()
    }

    pub(crate) fn alignment(&self) -> u64 {
        let mut largest = 1;
        self.innermost().search(
            |member| member.role != Role::Static,
            |ty| {
                largest = largest.max(match ty.kind() {
                    super::Kind::Record(record) => {
                        let stated = record.die().and_then(|die| die.unsigned(dw::DW_AT_alignment));
                        stated.unwrap_or(1)
                    }
                    super::Kind::Complex(part) => part.size(),
                    super::Kind::MemberPointer { .. } => 8,
                    _ => ty.size(),
                });
                None::<()>
            },
        );
        largest.min(1 << 16).next_power_of_two()
    }
}
