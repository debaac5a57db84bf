//! The DWARF of one module: its files, their units, and what is indexed per unit.
//!
//! Every index is built on first use. Only whole-module questions use threads, and no lazy
//! initialiser does, so a worker never waits for work that is queued behind it.

mod entry;
mod file;
mod lines;
mod names;
mod outline;
mod unit;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub(crate) use entry::{Entry, EntryId, Value};
use file::{DebugFile, Part};
pub(crate) use lines::{RawRow, Row};
pub(crate) use names::{Among, Role};
pub(crate) use outline::Block;
pub(crate) use unit::Unit;
use unit::{FileId, UnitId};

use crate::elf::Elf;
use crate::progress::Progress;
use crate::tables::RangeMap;
use crate::{FileAddress, reader};

/// With less DWARF than this, starting threads costs more than they save.
const PARALLEL_THRESHOLD: usize = 256 << 10;

pub(crate) struct Dwarf {
    main: DebugFile,
    /// What `dwz` moved out, to be shared with other modules.
    supplement: Option<DebugFile>,
    /// The executable segments. Linkers leave entries for discarded code that point elsewhere.
    code: Vec<Range<FileAddress>>,
    listed_units: OnceLock<(RangeMap<usize>, HashSet<usize>)>,
    unlisted_units: OnceLock<RangeMap<usize>>,
    /// For each partial unit, a unit that imports it.
    importers: OnceLock<HashMap<UnitId, UnitId>>,
}

impl Dwarf {
    pub fn new(main: Arc<Elf>, supplement: Option<Elf>, code: Vec<Range<FileAddress>>) -> Self {
        Self {
            main: DebugFile::new(main, ""),
            supplement: supplement.map(|elf| DebugFile::new(Arc::new(elf), "")),
            code,
            listed_units: OnceLock::new(),
            unlisted_units: OnceLock::new(),
            importers: OnceLock::new(),
        }
    }

    fn is_code(&self, address: u64) -> bool {
        address != 0 && self.code.iter().any(|range| range.contains(&FileAddress(address)))
    }

    fn file(&self, id: FileId) -> Option<&DebugFile> {
        match id {
            FileId::Main => Some(&self.main),
            FileId::Supplement => self.supplement.as_ref(),
            FileId::Split(index) => self.unit(FileId::Main, index as usize)?.split_file(),
        }
    }

    fn unit(&self, file_id: FileId, index: usize) -> Option<Unit<'_>> {
        let file = self.file(file_id)?;
        let id = UnitId { file: file_id, index: index as u32 };
        Some(Unit { dwarf: self, file, data: file.units().get(index)?, id })
    }

    fn units_of(&self, file: FileId) -> impl Iterator<Item = Unit<'_>> {
        (0..).map_while(move |index| self.unit(file, index))
    }

    pub fn entry(&self, id: EntryId) -> Entry<'_> {
        let unit = self.unit(id.unit.file, id.unit.index as usize);
        Entry { unit: unit.expect("ids come from units, which stay loaded"), offset: id.offset }
    }

    /// Asks every unit, skeletons replaced by their split units, and joins the answers in order.
    pub fn ask_all<'a, T: Send>(&'a self, ask: impl Fn(Unit<'a>) -> Vec<T> + Sync) -> Vec<T> {
        let ask = |unit: &Unit<'a>| match unit.split_file() {
            Some(_) => self.units_of(FileId::Split(unit.id.index)).flat_map(&ask).collect(),
            None => ask(*unit),
        };
        if self.main.is_large_and_compressed() {
            let parts = self
                .files()
                .flat_map(|file| [Part::Info, Part::Abbrev, Part::Str].map(|it| (file, it)));
            crate::map_in_parallel(&Vec::from_iter(parts), |&(file, part)| _ = file.part(part));
        }
        let units: Vec<_> =
            self.units_of(FileId::Main).chain(self.units_of(FileId::Supplement)).collect();
        if self.main.part(Part::Info).len() < PARALLEL_THRESHOLD {
            units.iter().flat_map(ask).collect()
        } else {
            let progress = Progress::new(&self.main.elf.path, units.len());
            let answers = crate::map_in_parallel(&units, |unit| {
                progress.advance(1);
                ask(unit)
            });
            answers.into_iter().flatten().collect()
        }
    }

    /// The unit whose code holds `address`.
    pub fn unit_at(&self, address: FileAddress) -> Option<Unit<'_>> {
        if !self.is_code(address.0) {
            return None;
        }
        let (listed, offsets) = self.listed_units.get_or_init(|| self.read_aranges());
        let unit = match listed.get(address) {
            Some(&offset) => self.unit_holding(FileId::Main, offset)?,
            None => {
                let unlisted = self.unlisted_units.get_or_init(|| self.read_unit_ranges(offsets));
                self.unit(FileId::Main, *unlisted.get(address)?)?
            }
        };
        Some(unit.split_unit().unwrap_or(unit))
    }

    /// The unit that holds this offset of `.debug_info`.
    fn unit_holding(&self, file: FileId, offset: usize) -> Option<Unit<'_>> {
        self.unit(file, self.file(file)?.unit_holding(offset)?)
    }

    fn read_aranges(&self) -> (RangeMap<usize>, HashSet<usize>) {
        let (mut ranges, mut offsets) = (Vec::new(), HashSet::new());
        let mut headers =
            gimli::DebugAranges::from(reader(self.main.part(Part::Aranges))).headers();
        while let Ok(Some(header)) = headers.next() {
            let offset = header.debug_info_offset().0;
            offsets.insert(offset);
            let mut entries = header.entries();
            while let Ok(Some(entry)) = entries.next() {
                ranges.extend(self.code_range(entry.range()).map(|range| (range, offset)));
            }
        }
        (ranges.into_iter().collect(), offsets)
    }

    /// clang writes no `.debug_aranges`.
    fn read_unit_ranges(&self, listed: &HashSet<usize>) -> RangeMap<usize> {
        let units = self.units_of(FileId::Main).filter(|unit| !listed.contains(&unit.data.offset));
        let ranges = units.flat_map(|unit| {
            unit.root().ranges().into_iter().map(move |range| (range, unit.id.index as usize))
        });
        ranges.collect()
    }

    fn code_range(&self, range: gimli::Range) -> Option<Range<FileAddress>> {
        let is_real = range.begin < range.end && self.is_code(range.begin);
        is_real.then_some(FileAddress(range.begin)..FileAddress(range.end))
    }

    /// A unit that imports `partial`, which has no language of its own.
    fn importer(&self, partial: UnitId) -> Option<Unit<'_>> {
        let importers = self.importers.get_or_init(|| {
            let mut importers = HashMap::new();
            for unit in self.units_of(FileId::Main).filter(|unit| !unit.is_partial()) {
                for imported in unit.with_imports() {
                    importers.entry(imported.id).or_insert(unit.id);
                }
            }
            importers
        });
        self.unit(FileId::Main, importers.get(&partial)?.index as usize)
    }

    /// False only if no entry is called `name`. This reads the string sections alone.
    pub fn may_name(&self, name: &str) -> bool {
        // GCC stores a name in its entry when that is no longer than an offset.
        let continues = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let holds = |strings: &[u8], name: &str| {
            let mut starts = memchr::memmem::find_iter(strings, name);
            starts.any(|start| !strings.get(start + name.len()).is_some_and(continues))
        };
        name.len() < 4
            || self.main.has_split_units()
            || self
                .files()
                .map(|file| file.part(Part::Str))
                .any(|strings| holds(strings, name) || holds(strings, &name.to_ascii_lowercase()))
    }

    /// False only if no line table has a file with this base name.
    pub fn may_have_file(&self, base_name: &[u8]) -> bool {
        let holds = |part| {
            self.files().any(|file| memchr::memmem::find(file.part(part), base_name).is_some())
        };
        holds(Part::LineStr) || holds(Part::Line) || holds(Part::Str)
    }

    fn files(&self) -> impl Iterator<Item = &DebugFile> {
        [&self.main].into_iter().chain(&self.supplement)
    }
}
