//! Source files and lines.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::dwarf::{Row, Unit};
use crate::{FileAddress, Module};

/// A source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceFile {
    /// As messages show it.
    pub name: Arc<str>,
    /// Where it was when it was compiled.
    pub path: Arc<Path>,
}

impl SourceFile {
    /// Whether its path ends with the components of `wanted`.
    pub(crate) fn matches(&self, wanted: &str) -> bool {
        let suffix = Path::new(wanted.trim_start_matches("./"));
        let is_same_file = || {
            suffix.is_absolute()
                && suffix.file_name() == self.path.file_name()
                && suffix
                    .canonicalize()
                    .is_ok_and(|a| self.path.canonicalize().is_ok_and(|b| a == b))
        };
        !wanted.is_empty() && (self.path.ends_with(suffix) || is_same_file())
    }
}

/// A line of a source file. It displays as `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    /// The file.
    pub file: SourceFile,
    /// From 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line)
    }
}

/// One row of a line table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineEntry {
    /// The line.
    pub source: SourceLine,
    /// Whether a statement starts at the start of the range.
    pub is_stmt: bool,
    /// The code up to the next row.
    pub range: Range<FileAddress>,
}

fn line_entry(unit: Unit, row: Row, end: FileAddress) -> Option<LineEntry> {
    let source = unit.source_line(row.file.into(), row.line.into())?;
    Some(LineEntry { source, is_stmt: row.is_stmt, range: row.address..end })
}

impl Module {
    /// The row that covers `address`.
    pub fn line_at(&self, address: FileAddress) -> Option<LineEntry> {
        let unit = self.dwarf().unit_at(address)?;
        let (row, end) = unit.lines().row_at(address)?;
        line_entry(unit, row, end)
    }

    /// The line that the instruction at `address` was made for. Where [`Self::line_at`] gives a
    /// statement that left no code, this does not; but it reads the unit's whole table each time.
    pub fn exact_line_at(&self, address: FileAddress) -> Option<SourceLine> {
        self.dwarf().unit_at(address)?.last_line_before(address)
    }

    /// Every source file, sorted.
    pub fn source_files(&self) -> Vec<SourceFile> {
        self.source_files_where(|_| true)
    }

    /// The source files whose path ends with `file`.
    pub fn source_files_named(&self, file: &str) -> Vec<SourceFile> {
        if !self.may_have_file(file) {
            return Vec::new();
        }
        self.source_files_where(|source| source.matches(file))
    }

    fn source_files_where(&self, keep: impl Fn(&SourceFile) -> bool + Sync) -> Vec<SourceFile> {
        let mut files = self.dwarf().ask_all(|unit| {
            unit.files().iter().flatten().filter(|file| keep(file)).cloned().collect()
        });
        files.sort_by(|a, b| (&a.path, a.name.len()).cmp(&(&b.path, b.name.len())));
        files.dedup_by(|a, b| a.path == b.path);
        files
    }

    fn may_have_file(&self, file: &str) -> bool {
        let base_name = Path::new(file).file_name().unwrap_or_default();
        self.dwarf().may_have_file(base_name.as_encoded_bytes())
    }

    /// The statements of the first line from `line` on that has any, by address.
    pub fn line_ranges(self: &Arc<Self>, file: &str, line: u32) -> Vec<LineEntry> {
        if !self.may_have_file(file) {
            return Vec::new();
        }
        let mut entries = self.dwarf().ask_all(|unit| statements(unit, file, line));
        let best = entries.iter().map(|entry| entry.source.line).min();
        entries.retain(|entry| Some(entry.source.line) == best);
        entries.sort_by_key(|entry| entry.range.start);
        entries.dedup_by_key(|entry| entry.range.start);
        entries
    }
}

fn statements(unit: Unit, file: &str, line: u32) -> Vec<LineEntry> {
    let files = unit.files().iter();
    let wanted: Vec<_> = files.map(|f| f.as_ref().is_some_and(|f| f.matches(file))).collect();
    if !wanted.contains(&true) || !unit.has_lines() {
        return Vec::new();
    }
    let table = unit.lines();
    let rows = table.rows.iter().filter(|row| {
        row.is_stmt && row.line >= line && wanted.get(row.file as usize) == Some(&true)
    });
    let best = rows.clone().map(|row| row.line).min();
    let rows = rows.filter(|row| Some(row.line) == best);
    rows.filter_map(|row| line_entry(unit, *row, table.row_at(row.address)?.1)).collect()
}
