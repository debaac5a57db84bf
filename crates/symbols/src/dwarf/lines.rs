//! A unit's source files and line table.
//!
//! The table keeps the rows that gdb 13 keeps, so that breakpoints and steps land where gdb's do.

use std::path::{Component, Path, PathBuf};

use gimli::{DebugLine, DebugLineOffset, IncompleteLineProgram, LineRow};

use super::file::Part;
use super::{Entry, Unit};
use crate::elf::path_of;
use crate::{FileAddress, Reader, SourceFile, SourceLine, dw, reader};

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub address: FileAddress,
    /// An index into the unit's files.
    pub file: u32,
    /// 0 ends a sequence.
    pub line: u32,
    pub is_stmt: bool,
    pub ends_prologue: bool,
}

/// A row as the compiler wrote it, before those that go on with the same line are merged.
pub(crate) struct RawRow {
    pub address: FileAddress,
    pub line: u32,
    pub column: gimli::ColumnType,
    pub discriminator: u64,
}

/// Rows sorted by address. Several may share one.
#[derive(Default)]
pub(crate) struct LineTable {
    pub rows: Vec<Row>,
}

impl LineTable {
    /// The row that covers `address`, and where it ends. A statement wins over other rows.
    pub fn row_at(&self, address: FileAddress) -> Option<(Row, FileAddress)> {
        let (before, after) =
            self.rows.split_at(self.rows.partition_point(|r| r.address <= address));
        let last = before.last().filter(|row| row.line != 0)?;
        let mut peers =
            before.iter().rev().take_while(|r| r.address == last.address && r.line != 0);
        Some((*peers.find(|row| row.is_stmt).unwrap_or(last), after.first()?.address))
    }

    /// The rows from `address` on.
    pub fn rows_from(&self, address: FileAddress) -> &[Row] {
        &self.rows[self.rows.partition_point(|row| row.address < address)..]
    }
}

/// Collects one sequence.
#[derive(Default)]
struct Sequence {
    rows: Vec<Row>,
    /// The line of the last row seen, kept or not.
    line: u32,
    /// Whether that line has had a discriminator since it was entered.
    is_discriminated: bool,
}

impl Sequence {
    fn add(&mut self, source: &LineRow, file: u32) {
        let address = FileAddress(source.address());
        let line = source.line().map_or(0, |line| line.get() as u32);
        self.is_discriminated =
            source.discriminator() != 0 || self.is_discriminated && line == self.line;
        self.line = line;
        if line == 0 {
            return;
        }
        match self.rows.last() {
            Some(last) if last.file != file => {
                let mut peers = self.rows.iter().rev().take_while(|row| row.address == address);
                if !source.is_stmt() && peers.any(|row| row.is_stmt) {
                    return;
                }
                self.drop_rows_at(address);
            }
            Some(last) if last.line == line && self.is_discriminated => return,
            _ => {}
        }
        let (is_stmt, ends_prologue) = (source.is_stmt(), source.prologue_end());
        self.rows.push(Row { address, file, line, is_stmt, ends_prologue });
    }

    fn drop_rows_at(&mut self, address: FileAddress) {
        while self.rows.pop_if(|row| row.address == address).is_some() {}
    }

    fn end(mut self, address: FileAddress) -> Vec<Row> {
        self.drop_rows_at(address);
        self.rows.push(Row { address, file: 0, line: 0, is_stmt: false, ends_prologue: false });
        self.rows
    }
}

impl<'a> Unit<'a> {
    /// Type units in a `.dwo` file have file names of their own.
    fn line_owner(self) -> Unit<'a> {
        if self.is_type_unit() { self } else { self.linked() }
    }

    fn line_program(self) -> Option<IncompleteLineProgram<Reader<'a>>> {
        let offset = DebugLineOffset(self.root().own(dw::DW_AT_stmt_list)?.offset_value()?);
        let section = DebugLine::from(reader(self.file.part(Part::Line)));
        section.program(offset, self.encoding().address_size, None, None).ok()
    }

    /// The rows in `ranges`, in their order.
    pub fn raw_rows(self, ranges: &[std::ops::Range<FileAddress>]) -> Vec<RawRow> {
        let mut rows = Vec::new();
        let mut program = self.line_owner().line_program().map(IncompleteLineProgram::rows);
        while let Some(Ok(Some((_, row)))) = program.as_mut().map(|program| program.next_row()) {
            let (address, line) =
                (FileAddress(row.address()), row.line().map_or(0, |line| line.get() as u32));
            if !row.end_sequence() && ranges.iter().any(|range| range.contains(&address)) {
                rows.push(RawRow {
                    address,
                    line,
                    column: row.column(),
                    discriminator: row.discriminator(),
                });
            }
        }
        rows
    }

    /// The line of the last row that the compiler wrote before the instruction at `address`.
    pub fn last_line_before(self, address: FileAddress) -> Option<SourceLine> {
        let (mut program, mut last) = (self.line_owner().line_program()?.rows(), None::<LineRow>);
        while let Ok(Some((_, row))) = program.next_row() {
            match last {
                Some(last) if (last.address()..row.address()).contains(&address.0) => {
                    return self.source_line(last.file_index(), last.line()?.get());
                }
                _ => last = (!row.end_sequence()).then_some(*row),
            }
        }
        None
    }

    /// By the numbers that rows and attributes use.
    pub fn files(self) -> &'a [Option<SourceFile>] {
        let owner = self.line_owner();
        owner.data.files.get_or_init(|| {
            let Some(program) = owner.line_program() else { return Vec::new() };
            let header = program.header();
            let path = |value| owner.string(value).map(path_of);
            let directory = self.directory();
            let unit_name = path_of(self.root().bytes(dw::DW_AT_name).unwrap_or_default());
            let unit_path = normalized(&directory.join(unit_name));
            let files = (0..=header.file_names().len() as u64).map(|index| {
                let file = header.file(index)?;
                let base_name = path(file.path_name())?;
                let folder = file.directory(header).and_then(path).unwrap_or(Path::new(""));
                let name = folder.join(base_name);
                let is_at_home = file.directory_index() == 0;
                let full = normalized(&directory.join(if is_at_home { base_name } else { &name }));
                let name = if normalized(&directory.join(&name)) == unit_path {
                    unit_name
                } else if unit_name == "<artificial>" {
                    // Code made at link time, as GCC's GPU code is, names files as the host does.
                    name.strip_prefix(directory).unwrap_or(&name)
                } else {
                    &name
                };
                Some(SourceFile { name: name.to_string_lossy().into(), path: full.into() })
            });
            files.collect()
        })
    }

    pub fn source_line(self, file: u64, line: u64) -> Option<SourceLine> {
        let file = self.files().get(file as usize)?.clone()?;
        Some(SourceLine { file, line: line.try_into().ok()? })
    }

    /// Whether its line table is about code, and not borrowed for file names.
    pub fn has_lines(self) -> bool {
        !self.is_type_unit() && !self.is_partial()
    }

    pub fn lines(self) -> &'a LineTable {
        let owner = self.line_owner();
        owner.data.lines.get_or_init(|| {
            let Some(program) = owner.line_program() else { return LineTable::default() };
            // One file may be listed under several numbers.
            let mut numbers = std::collections::HashMap::new();
            let files: Vec<u32> = (self.files().iter().zip(0..))
                .map(|(file, index)| {
                    *numbers.entry(file.as_ref().map(|f| &f.path)).or_insert(index)
                })
                .collect();
            let (mut rows, mut sequence) = (Vec::new(), Sequence::default());
            let mut program = program.rows();
            while let Ok(Some((_, row))) = program.next_row() {
                if row.end_sequence() {
                    let ended = std::mem::take(&mut sequence).end(FileAddress(row.address()));
                    if ended.len() > 1 && self.dwarf.is_code(ended[0].address.0) {
                        rows.extend(ended);
                    }
                } else if let Some(&file) = files.get(row.file_index() as usize) {
                    sequence.add(row, file);
                }
            }
            rows.sort_by_key(|row| (row.address, row.line != 0));
            LineTable { rows }
        })
    }
}

impl Entry<'_> {
    /// The place that a pair of attributes names, such as `DW_AT_call_file` and `DW_AT_call_line`.
    pub fn source_line(self, file: dw::DwAt, line: dw::DwAt) -> Option<SourceLine> {
        let (holder, file) = self.find(file)?;
        holder.unit.source_line(file.udata_value()?, self.unsigned(line)?)
    }
}

/// Drops `.` components. `..` stays, because it may follow a symbolic link.
fn normalized(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != Component::CurDir).collect()
}
