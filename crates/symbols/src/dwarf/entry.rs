//! One debugging information entry, borrowed and parsed on demand.

use std::ops::Range;

use gimli::{Abbreviation, UnitOffset};

use super::unit::{FileId, Unit, UnitId};
use crate::{FileAddress, Reader, dw};

/// An attribute's value, as its form gives it.
pub(crate) type Value<'a> = gimli::AttributeValue<Reader<'a>>;

/// Real chains of origins have three links; a longer one is a cycle.
const LONGEST_ORIGIN_CHAIN: usize = 8;

/// Names an entry within its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EntryId {
    pub(super) unit: UnitId,
    pub(super) offset: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub unit: Unit<'a>,
    pub(super) offset: usize,
}

/// What a walk learns of an entry without reading its attributes.
pub(super) struct Visit<'a> {
    pub entry: Entry<'a>,
    /// 0 for the entry that the walk started from.
    pub depth: usize,
    pub abbreviation: &'a Abbreviation,
}

impl Visit<'_> {
    pub fn form(&self, name: dw::DwAt) -> Option<dw::DwForm> {
        let mut attributes = self.abbreviation.attributes().iter();
        attributes.find(|attribute| attribute.name() == name).map(|attribute| attribute.form())
    }
}

impl<'a> Entry<'a> {
    pub fn id(self) -> EntryId {
        EntryId { unit: self.unit.id, offset: self.offset }
    }

    pub fn tag(self) -> dw::DwTag {
        let header = self.unit.header();
        let entries = header.entries_raw(self.unit.abbreviations(), Some(UnitOffset(self.offset)));
        let abbreviation = entries.ok().and_then(|mut entries| entries.read_abbreviation().ok()?);
        abbreviation.map_or(dw::DW_TAG_null, Abbreviation::tag)
    }

    /// The first of `names` that the entry itself has.
    fn own_any(self, names: &[dw::DwAt]) -> Option<Value<'a>> {
        let (header, offset) = (self.unit.header(), UnitOffset(self.offset));
        let mut entries = header.entries_raw(self.unit.abbreviations(), Some(offset)).ok()?;
        let attributes = entries.read_abbreviation().ok()??.attributes();
        let position = attributes.iter().position(|attribute| names.contains(&attribute.name()))?;
        entries.skip_attributes(&attributes[..position]).ok()?;
        Some(entries.read_attribute(attributes[position]).ok()?.raw_value())
    }

    /// An attribute that the entry itself has.
    pub fn own(self, name: dw::DwAt) -> Option<Value<'a>> {
        self.own_any(&[name])
    }

    /// An attribute, maybe inherited, and the entry that holds it.
    pub fn find(self, name: dw::DwAt) -> Option<(Entry<'a>, Value<'a>)> {
        let is_personal = matches!(
            name,
            dw::DW_AT_declaration
                | dw::DW_AT_sibling
                | dw::DW_AT_low_pc
                | dw::DW_AT_high_pc
                | dw::DW_AT_ranges
                | dw::DW_AT_inline
        );
        if let Some(value) = self.own(name) {
            return Some((self, value));
        }
        let mut origins = self.with_origins().skip(1).take_while(|_| !is_personal);
        origins.find_map(|entry| Some((entry, entry.own(name)?)))
    }

    /// The entry that this one completes or is an instance of.
    pub fn origin(self) -> Option<Entry<'a>> {
        let links = [dw::DW_AT_abstract_origin, dw::DW_AT_specification, dw::DW_AT_signature];
        self.follow(self.own_any(&links)?)
    }

    pub fn with_origins(self) -> impl Iterator<Item = Entry<'a>> {
        std::iter::successors(Some(self), |entry| entry.origin()).take(LONGEST_ORIGIN_CHAIN)
    }

    /// The entry that one of this entry's values refers to.
    pub fn follow(self, value: Value) -> Option<Entry<'a>> {
        match value {
            Value::UnitRef(offset) => self.unit.entry(offset.0),
            Value::DebugInfoRef(offset) => self.unit.entry_in_section(offset.0),
            Value::DebugInfoRefSup(offset) => self.unit.entry_in_file(FileId::Supplement, offset.0),
            Value::DebugTypesRef(signature) => self.unit.type_by_signature(signature.0),
            _ => None,
        }
    }

    /// A stub that stands for a type unit's type is replaced by that type.
    pub fn resolved(self) -> Entry<'a> {
        self.own(dw::DW_AT_signature).and_then(|value| self.follow(value)).unwrap_or(self)
    }

    pub fn reference(self, name: dw::DwAt) -> Option<Entry<'a>> {
        let (holder, value) = self.find(name)?;
        holder.follow(value).map(Entry::resolved)
    }

    pub fn bytes(self, name: dw::DwAt) -> Option<&'a [u8]> {
        let (holder, value) = self.find(name)?;
        holder.unit.string(value)
    }

    pub fn string(self, name: dw::DwAt) -> Option<&'a str> {
        str::from_utf8(self.bytes(name)?).ok()
    }

    pub fn name(self) -> Option<&'a str> {
        self.string(dw::DW_AT_name)
    }

    pub fn linkage_name(self) -> Option<&'a str> {
        self.string(dw::DW_AT_linkage_name).or_else(|| self.string(dw::DW_AT_MIPS_linkage_name))
    }

    pub fn flag(self, name: dw::DwAt) -> bool {
        matches!(self.find(name), Some((_, Value::Flag(true))))
    }

    pub fn unsigned(self, name: dw::DwAt) -> Option<u64> {
        self.find(name)?.1.udata_value()
    }

    pub fn address(self, name: dw::DwAt) -> Option<u64> {
        self.unit.address(self.own(name)?)
    }

    /// Its code, in the order listed, without empty and discarded ranges.
    pub fn ranges(self) -> Vec<Range<FileAddress>> {
        let contiguous = || {
            let begin = self.address(dw::DW_AT_low_pc)?;
            let high = self.own(dw::DW_AT_high_pc)?;
            let end = self.unit.address(high).or_else(|| begin.checked_add(high.udata_value()?))?;
            self.unit.dwarf.code_range(gimli::Range { begin, end })
        };
        match self.own(dw::DW_AT_ranges) {
            Some(list) => self.unit.ranges(list).unwrap_or_default(),
            None => contiguous().into_iter().collect(),
        }
    }

    /// Visits this entry and all below it in order, up to the first damaged one.
    pub(super) fn walk(self, mut visit: impl FnMut(Visit<'a>)) {
        let (unit, header) = (self.unit, self.unit.header());
        let entries = header.entries_raw(unit.abbreviations(), Some(UnitOffset(self.offset)));
        let Ok(mut entries) = entries else { return };
        loop {
            let (offset, depth) = (entries.next_offset().0, entries.next_depth() as usize);
            let Ok(abbreviation) = entries.read_abbreviation() else { return };
            if let Some(abbreviation) = abbreviation {
                if entries.skip_attributes(abbreviation.attributes()).is_err() {
                    return;
                }
                visit(Visit { entry: Entry { unit, offset }, depth, abbreviation });
            }
            if entries.next_depth() <= 0 {
                return;
            }
        }
    }

    pub fn children(self) -> Vec<Entry<'a>> {
        let mut children = Vec::new();
        self.walk(|visit| children.extend((visit.depth == 1).then_some(visit.entry)));
        children
    }

    /// Its parent, that one's parent, and so on up to the unit's root.
    pub fn ancestors(self) -> impl Iterator<Item = Entry<'a>> {
        std::iter::successors(self.parent(), |entry| entry.parent())
    }

    /// The scope that it was declared in: a method's class, a variable's namespace.
    pub fn declaring_parent(self) -> Option<Entry<'a>> {
        self.with_origins().last()?.parent().map(Entry::resolved)
    }
}
