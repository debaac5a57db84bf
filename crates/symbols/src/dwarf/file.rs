//! One file's DWARF sections, and where its units are.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use gimli::{DebugInfo, DebugTypes, UnitHeader, UnitType};

use super::unit::UnitData;
use crate::elf::Elf;
use crate::{Reader, reader};

/// A DWARF section.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Abbrev,
    Addr,
    Aranges,
    Info,
    Line,
    LineStr,
    Loc,
    LocLists,
    Ranges,
    RngLists,
    Str,
    StrOffsets,
}

/// In the order of [`Part`].
const PART_NAMES: [&str; 12] = [
    "abbrev",
    "addr",
    "aranges",
    "info",
    "line",
    "line_str",
    "loc",
    "loclists",
    "ranges",
    "rnglists",
    "str",
    "str_offsets",
];

pub(super) struct DebugFile {
    pub elf: Arc<Elf>,
    /// `.dwo` for a split file.
    suffix: &'static str,
    parts: [Option<usize>; PART_NAMES.len()],
    units: OnceLock<Vec<UnitData>>,
    /// The unit and the offset in it of each type, by signature.
    types: OnceLock<HashMap<u64, (usize, usize)>>,
}

impl DebugFile {
    pub fn new(elf: Arc<Elf>, suffix: &'static str) -> Self {
        let parts = PART_NAMES.map(|name| elf.section_index(&format!(".debug_{name}{suffix}")));
        Self { elf, suffix, parts, units: OnceLock::new(), types: OnceLock::new() }
    }

    pub fn part(&self, part: Part) -> &[u8] {
        self.parts[part as usize].map_or(&[], |index| self.section(index))
    }

    pub fn section(&self, index: usize) -> &[u8] {
        self.elf.data(&self.elf.sections[index])
    }

    /// Whether inflating its sections is worth doing side by side.
    pub fn is_large_and_compressed(&self) -> bool {
        let info = self.parts[Part::Info as usize].map(|index| &self.elf.sections[index]);
        info.is_some_and(|it| it.bytes_to_inflate() >= super::PARALLEL_THRESHOLD as u64)
    }

    /// Whether names may be in `.dwo` files. Skeletons cannot do without an address table.
    pub fn has_split_units(&self) -> bool {
        self.parts[Part::Addr as usize].is_some()
    }

    /// Those of `.debug_info` come first. A `.dwo` file has a section for each type unit.
    pub fn units(&self) -> &[UnitData] {
        self.units.get_or_init(|| {
            let mut units = Vec::new();
            let mut abbreviations = HashMap::new();
            let mut add = |section, header: UnitHeader<Reader>| {
                let shared = abbreviations.entry(header.debug_abbrev_offset().0).or_default();
                units.push(UnitData::new(section, &header, Arc::clone(shared)));
            };
            for section in self.sections_named("info") {
                let mut headers = DebugInfo::from(reader(self.section(section))).units();
                while let Ok(Some(header)) = headers.next() {
                    add(section, header);
                }
            }
            for section in self.sections_named("types") {
                let mut headers = DebugTypes::from(reader(self.section(section))).units();
                while let Ok(Some(header)) = headers.next() {
                    add(section, header);
                }
            }
            units
        })
    }

    fn sections_named(&self, name: &str) -> impl Iterator<Item = usize> {
        let name = format!(".debug_{name}{}", self.suffix);
        (0..self.elf.sections.len()).filter(move |&index| self.elf.sections[index].name == name)
    }

    /// The index of the unit that holds this offset of `.debug_info`.
    pub fn unit_holding(&self, offset: usize) -> Option<usize> {
        let section = self.parts[Part::Info as usize]?;
        let is_before = |unit: &UnitData| unit.section == section && unit.offset <= offset;
        self.units().partition_point(is_before).checked_sub(1)
    }

    pub fn type_by_signature(&self, signature: u64) -> Option<(usize, usize)> {
        let types = self.types.get_or_init(|| {
            let types =
                self.units().iter().enumerate().filter_map(|(index, unit)| match unit.kind {
                    UnitType::Type { type_signature, type_offset }
                    | UnitType::SplitType { type_signature, type_offset } => {
                        Some((type_signature.0, (index, type_offset.0)))
                    }
                    _ => None,
                });
            types.collect()
        });
        types.get(&signature).copied()
    }
}
