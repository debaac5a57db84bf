//! One unit: its header, and the tables that its attributes point into.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gimli::{
    Abbreviations, DebugAbbrevOffset, DebugAddr, DebugAddrBase, DebugAddrIndex, DebugLocListsBase,
    DebugRngListsBase, DebugStr, DebugStrOffset, DebugStrOffsetsBase, DwarfFileType, Encoding,
    LocationLists, LocationListsOffset, RangeLists, RangeListsOffset, UnitHeader,
    UnitSectionOffset, UnitType,
};

use super::file::{DebugFile, Part};
use super::lines::LineTable;
use super::names::Names;
use super::outline::Outline;
use super::{Dwarf, Entry, Value};
use crate::elf::{Elf, path_of};
use crate::{FileAddress, Language, Reader, Result, SourceFile, dw, reader};

/// A list with more entries than this is cut short.
const LONGEST_LIST: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum FileId {
    Main,
    Supplement,
    /// The `.dwo` file of the main file's unit with this index.
    Split(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct UnitId {
    pub file: FileId,
    pub index: u32,
}

/// Units that use the same abbreviations share one parsed copy.
type SharedAbbreviations = Arc<OnceLock<Abbreviations>>;

pub(super) struct UnitData {
    pub section: usize,
    pub offset: usize,
    pub kind: UnitType<usize>,
    encoding: Encoding,
    length: usize,
    header_size: usize,
    size: usize,
    abbreviations_offset: DebugAbbrevOffset,
    abbreviations: SharedAbbreviations,
    bases: OnceLock<Bases>,
    split: OnceLock<Option<Box<DebugFile>>>,
    pub outline: OnceLock<Outline>,
    pub names: [OnceLock<Names>; 2],
    pub files: OnceLock<Vec<Option<SourceFile>>>,
    pub lines: OnceLock<LineTable>,
}

impl UnitData {
    pub fn new(section: usize, header: &UnitHeader<Reader>, shared: SharedAbbreviations) -> Self {
        Self {
            section,
            offset: match header.offset() {
                UnitSectionOffset::DebugInfoOffset(offset) => offset.0,
                UnitSectionOffset::DebugTypesOffset(offset) => offset.0,
            },
            kind: header.type_(),
            encoding: header.encoding(),
            length: header.unit_length(),
            header_size: header.header_size(),
            size: header.length_including_self(),
            abbreviations_offset: header.debug_abbrev_offset(),
            abbreviations: shared,
            bases: OnceLock::new(),
            split: OnceLock::new(),
            outline: OnceLock::new(),
            names: Default::default(),
            files: OnceLock::new(),
            lines: OnceLock::new(),
        }
    }
}

/// What the unit's indices and offsets are relative to.
struct Bases {
    strings: DebugStrOffsetsBase,
    addresses: DebugAddrBase,
    locations: DebugLocListsBase,
    ranges: DebugRngListsBase,
}

#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub(super) dwarf: &'a Dwarf,
    pub(super) file: &'a DebugFile,
    pub(super) data: &'a UnitData,
    pub(super) id: UnitId,
}

impl<'a> Unit<'a> {
    pub fn encoding(self) -> Encoding {
        self.data.encoding
    }

    pub fn root(self) -> Entry<'a> {
        Entry { unit: self, offset: self.data.header_size }
    }

    /// The entry at this offset from the start of the unit.
    pub fn entry(self, offset: usize) -> Option<Entry<'a>> {
        let is_inside = (self.data.header_size..self.data.size).contains(&offset);
        is_inside.then_some(Entry { unit: self, offset })
    }

    /// The entry at this offset of the `.debug_info` that the unit is in.
    pub fn entry_in_section(self, offset: usize) -> Option<Entry<'a>> {
        self.entry_in_file(self.id.file, offset)
    }

    pub(super) fn entry_in_file(self, file: FileId, offset: usize) -> Option<Entry<'a>> {
        let unit = self.dwarf.unit_holding(file, offset)?;
        unit.entry(offset - unit.data.offset)
    }

    pub(super) fn type_by_signature(self, signature: u64) -> Option<Entry<'a>> {
        let (index, offset) = self.file.type_by_signature(signature)?;
        self.dwarf.unit(self.id.file, index)?.entry(offset)
    }

    pub(super) fn header(self) -> UnitHeader<Reader<'a>> {
        let data = self.data;
        let entries = data.offset + data.header_size..data.offset + data.size;
        let entries = reader(self.file.section(data.section).get(entries).unwrap_or_default());
        let offset = gimli::DebugInfoOffset(data.offset).into();
        let abbreviations = data.abbreviations_offset;
        UnitHeader::new(data.encoding, data.length, data.kind, abbreviations, offset, entries)
    }

    pub(super) fn abbreviations(self) -> &'a Abbreviations {
        self.data.abbreviations.get_or_init(|| {
            let section = gimli::DebugAbbrev::from(reader(self.file.part(Part::Abbrev)));
            section.abbreviations(self.data.abbreviations_offset).unwrap_or_default()
        })
    }

    pub(super) fn is_partial(self) -> bool {
        self.root().tag() == dw::DW_TAG_partial_unit
    }

    pub(super) fn is_type_unit(self) -> bool {
        matches!(self.data.kind, UnitType::Type { .. } | UnitType::SplitType { .. })
    }

    pub fn language(self) -> Language {
        let stated = |unit: Self| unit.root().own(dw::DW_AT_language)?.udata_value();
        let code = stated(self).or_else(|| stated(self.dwarf.importer(self.id)?));
        code.map_or(Language::Other, |code| Language::from_code(dw::DwLang(code as u16)))
    }

    pub fn producer(self) -> Option<&'a str> {
        self.root().string(dw::DW_AT_producer)
    }

    /// This unit and those that it imports, at any remove.
    pub fn with_imports(self) -> Vec<Unit<'a>> {
        let (mut units, mut seen) = (vec![self], HashSet::from([self.id]));
        let mut next = 0;
        while let Some(&unit) = units.get(next) {
            let imported = unit.imports().filter_map(|entry| entry.reference(dw::DW_AT_import));
            units.extend(imported.map(|root| root.unit).filter(|unit| seen.insert(unit.id)));
            next += 1;
        }
        units
    }

    /// For a unit of a `.dwo` file, the unit in the main file that stands for it.
    pub(super) fn skeleton(self) -> Option<Unit<'a>> {
        let FileId::Split(index) = self.id.file else { return None };
        self.dwarf.unit(FileId::Main, index as usize)
    }

    /// The unit that has the addresses and the line table.
    pub(super) fn linked(self) -> Unit<'a> {
        self.skeleton().unwrap_or(self)
    }

    pub(super) fn directory(self) -> &'a Path {
        path_of(self.linked().root().bytes(dw::DW_AT_comp_dir).unwrap_or_default())
    }

    pub(super) fn split_file(self) -> Option<&'a DebugFile> {
        if self.id.file != FileId::Main || !self.file.has_split_units() {
            return None;
        }
        let open = || {
            let root = self.root();
            let name = root.bytes(dw::DW_AT_dwo_name).or(root.bytes(dw::DW_AT_GNU_dwo_name));
            let name = path_of(name?);
            let beside: PathBuf = self.file.elf.path.with_file_name(name.file_name()?);
            let files = [self.directory().join(name), beside].into_iter();
            let files = files.filter_map(|path| Elf::open(&path).ok());
            let mut files = files.map(|elf| Box::new(DebugFile::new(Arc::new(elf), ".dwo")));
            // A file from another build would give wrong values.
            files.find(|file| {
                let id = UnitId { file: FileId::Split(self.id.index), index: 0 };
                let mut units = file.units().iter().map(|data| Unit { file, data, id, ..self });
                units.any(|unit| unit.split_id() == self.split_id())
            })
        };
        self.data.split.get_or_init(open).as_deref()
    }

    fn split_id(self) -> Option<u64> {
        match self.data.kind {
            UnitType::Skeleton(id) | UnitType::SplitCompilation(id) => Some(id.0),
            _ => self.root().own(dw::DW_AT_GNU_dwo_id)?.udata_value(),
        }
    }

    pub(super) fn split_unit(self) -> Option<Unit<'a>> {
        self.dwarf.units_of(FileId::Split(self.id.index)).find(|unit| !unit.is_type_unit())
    }

    fn bases(self) -> &'a Bases {
        self.data.bases.get_or_init(|| {
            let stated = |unit: Self, name| unit.root().own(name)?.offset_value();
            let encoding = self.encoding();
            let file = self.skeleton().map_or(DwarfFileType::Main, |_| DwarfFileType::Dwo);
            let addresses = stated(self.linked(), dw::DW_AT_addr_base)
                .or_else(|| stated(self.linked(), dw::DW_AT_GNU_addr_base));
            let ranges = match self.skeleton() {
                Some(skeleton) if encoding.version < 5 => {
                    stated(skeleton, dw::DW_AT_GNU_ranges_base)
                }
                _ => stated(self, dw::DW_AT_rnglists_base),
            };
            Bases {
                strings: stated(self, dw::DW_AT_str_offsets_base).map_or(
                    DebugStrOffsetsBase::default_for_encoding_and_file(encoding, file),
                    DebugStrOffsetsBase,
                ),
                addresses: DebugAddrBase(addresses.unwrap_or(0)),
                locations: stated(self, dw::DW_AT_loclists_base).map_or(
                    DebugLocListsBase::default_for_encoding_and_file(encoding, file),
                    DebugLocListsBase,
                ),
                ranges: ranges.map_or(
                    DebugRngListsBase::default_for_encoding_and_file(encoding, file),
                    DebugRngListsBase,
                ),
            }
        })
    }

    pub fn string(self, value: Value<'a>) -> Option<&'a [u8]> {
        let (strings, offset) = match value {
            Value::String(string) => return Some(string.slice()),
            Value::DebugStrRef(offset) => (self.file.part(Part::Str), offset.0),
            Value::DebugLineStrRef(offset) => (self.file.part(Part::LineStr), offset.0),
            Value::DebugStrRefSup(offset) => {
                (self.dwarf.supplement.as_ref()?.part(Part::Str), offset.0)
            }
            Value::DebugStrOffsetsIndex(index) => {
                let table = gimli::DebugStrOffsets::from(reader(self.file.part(Part::StrOffsets)));
                let offset =
                    table.get_str_offset(self.encoding().format, self.bases().strings, index);
                (self.file.part(Part::Str), offset.ok()?.0)
            }
            _ => return None,
        };
        Some(DebugStr::from(reader(strings)).get_str(DebugStrOffset(offset)).ok()?.slice())
    }

    fn address_table(self) -> DebugAddr<Reader<'a>> {
        reader(self.linked().file.part(Part::Addr)).into()
    }

    pub fn indexed_address(self, index: usize) -> Option<u64> {
        let index = DebugAddrIndex(index);
        let size = self.encoding().address_size;
        self.address_table().get_address(size, self.bases().addresses, index).ok()
    }

    pub fn address(self, value: Value) -> Option<u64> {
        match value {
            Value::Addr(address) => Some(address),
            Value::DebugAddrIndex(index) => self.indexed_address(index.0),
            _ => None,
        }
    }

    fn base_address(self) -> u64 {
        self.linked().root().address(dw::DW_AT_low_pc).unwrap_or(0)
    }

    /// The code that a `DW_AT_ranges` value lists.
    pub(super) fn ranges(self, value: Value) -> Option<Vec<Range<FileAddress>>> {
        let (encoding, bases) = (self.encoding(), self.bases());
        let is_old = encoding.version < 5;
        let section = match is_old {
            true => reader(self.linked().file.part(Part::Ranges)),
            false => reader(self.file.part(Part::RngLists)),
        };
        let lists = RangeLists::new(section.into(), section.into());
        let offset = match value {
            Value::SecOffset(offset) if is_old => {
                RangeListsOffset(offset.checked_add(bases.ranges.0)?)
            }
            Value::SecOffset(offset) => RangeListsOffset(offset),
            Value::DebugRngListsIndex(index) => {
                lists.get_offset(encoding, bases.ranges, index).ok()?
            }
            _ => return None,
        };
        let (base, table) = (self.base_address(), self.address_table());
        let mut list = lists.ranges(offset, encoding, base, &table, bases.addresses).ok()?;
        let list = std::iter::from_fn(|| list.next().ok()?).take(LONGEST_LIST);
        Some(list.filter_map(|range| self.dwarf.code_range(range)).collect())
    }

    /// The expression that a location list has for `address`.
    pub fn listed_location(self, value: Value, address: FileAddress) -> Result<Option<&'a [u8]>> {
        let (encoding, bases) = (self.encoding(), self.bases());
        let part = if encoding.version < 5 { Part::Loc } else { Part::LocLists };
        let section = reader(self.file.part(part));
        let lists = LocationLists::new(section.into(), section.into());
        let offset = match value {
            Value::SecOffset(offset) => LocationListsOffset(offset),
            Value::DebugLocListsIndex(index) => {
                lists.get_offset(encoding, bases.locations, index)?
            }
            _ => return Ok(None),
        };
        let (base, table) = (self.base_address(), self.address_table());
        let mut list = match self.skeleton() {
            Some(_) => lists.locations_dwo(offset, encoding, base, &table, bases.addresses)?,
            None => lists.locations(offset, encoding, base, &table, bases.addresses)?,
        };
        let mut default = None;
        while let Some(entry) = list.next()? {
            match entry.range.begin..entry.range.end {
                // So gimli gives a default location, which may come before the others.
                range if range == (0..u64::MAX) => default = Some(entry.data.0.slice()),
                range if range.contains(&address.0) => return Ok(Some(entry.data.0.slice())),
                _ => {}
            }
        }
        Ok(default)
    }
}
