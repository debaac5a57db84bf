//! Writes a stopped process as a core file.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use object::elf;

use super::{FXSAVE_SIZE, NoteKind, PAGE, PERMISSIONS, PF_ZEROS, status, summary};
use crate::error::failed_to;
use crate::{Mapping, Process, Registers, Result, Signal, Tid};

const HEADER_SIZE: u64 = 64;
const PROGRAM_HEADER_SIZE: u64 = 56;
const SECTION_HEADER_SIZE: u64 = 64;
/// The bits of a `pagemap` entry for a page that is in memory or in swap.
const PAGE_EXISTS: u64 = 0b11 << 62;
const PAGES_PER_READ: u64 = 256;

/// A mapping, and how much of it goes into the file.
struct Region {
    mapping: Mapping,
    size: u64,
}

/// Fills a buffer from an offset in a [`Piece`], or refuses.
pub type PieceReader<'a> = Box<dyn Fn(u64, &mut [u8]) -> bool + 'a>;

/// Memory that the process does not have, or does not let a core have.
pub struct Piece<'a> {
    /// Its addresses. It replaces any mapping there.
    pub addresses: Range<u64>,
    /// `None` if it is all zero.
    pub read: Option<PieceReader<'a>>,
}

/// What a core gets besides the process's own state.
#[derive(Default)]
pub struct Supplement<'a> {
    /// Notes, with their bodies.
    pub notes: Vec<(NoteKind, Vec<u8>)>,
    /// Memory, in the order that the file is to have it.
    pub memory: Vec<Piece<'a>>,
}

/// Writes `threads`, the first of which got `signal`, and the process's memory after `amend`.
pub fn write_core(
    path: &Path,
    process: &Process,
    threads: &[(Tid, Registers)],
    signal: Option<Signal>,
    amend: &dyn Fn(u64, &mut [u8]),
    supplement: &Supplement,
) -> Result<()> {
    let write = || {
        let tid = threads.first().map_or(process.pid(), |thread| thread.0);
        let mut regions = regions(&fs::read(format!("/proc/{tid}/smaps"))?);
        let notes = notes(process, threads, signal, &regions, supplement);
        regions.retain(|Region { mapping: Mapping { range, .. }, .. }| {
            let mut replaced = supplement.memory.iter().map(|piece| &piece.addresses);
            !replaced.any(|it| it.start < range.end && range.start < it.end)
        });
        let count = (1 + regions.len() + supplement.memory.len()) as u64;
        let file = crate::open_named(
            path,
            File::options().write(true).create(true).truncate(true).mode(0o600),
        )?;

        let mut headers = file_header(count);
        let notes_offset = headers.len() as u64 + PROGRAM_HEADER_SIZE * count;
        headers.extend(words(&[elf::PT_NOTE.into(), notes_offset, 0, 0, notes.len() as u64, 0, 4]));
        let mut offset = (notes_offset + notes.len() as u64).next_multiple_of(PAGE);
        let mut segments = Vec::new();
        let mut add = |flags: u32, offset: &mut u64, range: &Range<u64>, size: u64| {
            let kind = u64::from(flags) << 32 | u64::from(elf::PT_LOAD);
            segments.push([kind, *offset, range.start, 0, size, range.end - range.start, PAGE]);
            *offset += size.next_multiple_of(PAGE);
        };
        let pagemap = File::open(format!("/proc/{tid}/pagemap")).ok();
        for region in &regions {
            let Mapping { range, permissions, .. } = &region.mapping;
            let flags = PERMISSIONS
                .iter()
                .filter(|flag| permissions.contains(flag.0))
                .map(|flag| flag.1)
                .sum();
            region.for_each_page(process, pagemap.as_ref(), |address, page| {
                amend(address, page);
                file.write_all_at(page, offset + address - range.start)
            })?;
            add(flags, &mut offset, range, region.size);
        }
        for piece in &supplement.memory {
            // The process itself has no right to it.
            let flags = if piece.read.is_none() { PF_ZEROS } else { 0 };
            let size = piece.write(&file, offset)?;
            add(flags, &mut offset, &piece.addresses, size);
        }
        segments.sort_by_key(|&[_, _, address, ..]| address);
        headers.extend(words(segments.as_flattened()));
        file.set_len(offset)?;
        file.write_all_at(&[headers, notes].concat(), 0)
    };
    write().map_err(failed_to(&format!("write {}", path.display())))
}

impl Piece<'_> {
    /// Writes it up to the first page that cannot be read, and tells how many bytes that is.
    fn write(&self, file: &File, offset: u64) -> io::Result<u64> {
        let Some(read) = &self.read else { return Ok(0) };
        let (size, mut page) = (self.addresses.end - self.addresses.start, [0; PAGE as usize]);
        for done in (0..size).step_by(PAGE as usize) {
            let part = &mut page[..PAGE.min(size - done) as usize];
            if !read(done, part) {
                return Ok(done);
            }
            if *part != [0; PAGE as usize][..part.len()] {
                file.write_all_at(part, offset + done)?;
            }
        }
        Ok(size)
    }
}

impl Region {
    /// Visits the pages that are not all zero, so that the file is sparse.
    fn for_each_page(
        &self,
        process: &Process,
        pagemap: Option<&File>,
        mut visit: impl FnMut(u64, &mut [u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        // Reading private memory that was never touched would only fill the process's page tables.
        let name = self.mapping.path.as_os_str().as_bytes();
        let pagemap =
            pagemap.filter(|_| name.is_empty() || name == b"[heap]" || name == b"[stack]");
        let (start, end) = (self.mapping.range.start, self.mapping.range.start + self.size);
        let mut page = [0; PAGE as usize];
        for first in (start..end).step_by((PAGES_PER_READ * PAGE) as usize) {
            let mut entries = [0; 8 * PAGES_PER_READ as usize];
            let is_known = pagemap
                .is_some_and(|map| map.read_exact_at(&mut entries, first / PAGE * 8).is_ok());
            for (address, entry) in (first..end).step_by(PAGE as usize).zip(entries.as_chunks().0) {
                let exists = !is_known || u64::from_le_bytes(*entry) & PAGE_EXISTS != 0;
                if exists
                    && process.read_memory(address, &mut page).is_ok()
                    && page != [0; PAGE as usize]
                {
                    visit(address, &mut page)?;
                }
            }
        }
        Ok(())
    }
}

/// What the kernel would dump: all but the pages that are as their files have them.
fn regions(smaps: &[u8]) -> Vec<Region> {
    let mut regions: Vec<Region> = Vec::new();
    for line in smaps.split(|&byte| byte == b'\n') {
        if let Some(mapping) = Mapping::parse(line) {
            let is_in_file = mapping.path.is_absolute() && mapping.path.is_file();
            let size = match is_in_file {
                // The first page holds the build id.
                true if mapping.offset == 0 => PAGE,
                true => 0,
                false => mapping.range.end - mapping.range.start,
            };
            regions.push(Region { mapping, size });
        } else if let Some(Region { mapping, size }) = regions.last_mut() {
            let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            match words.next().unwrap_or_default() {
                // Code is changed only by breakpoints.
                b"Anonymous:" | b"Swap:"
                    if words.next() != Some(b"0") && !mapping.permissions.contains('x') =>
                {
                    *size = mapping.range.end - mapping.range.start;
                }
                b"VmFlags:"
                    if !mapping.permissions.contains('r')
                        || words.any(|it| it == b"dd" || it == b"io") =>
                {
                    *size = 0;
                }
                _ => {}
            }
        }
    }
    regions
}

fn notes(
    process: &Process,
    threads: &[(Tid, Registers)],
    signal: Option<Signal>,
    regions: &[Region],
    supplement: &Supplement,
) -> Vec<u8> {
    let mut notes = Vec::new();
    let mut add = |name: &str, kind: u32, body: &[u8]| {
        notes.extend(
            [name.len() as u32 + 1, body.len() as u32, kind].map(u32::to_le_bytes).as_flattened(),
        );
        for part in [format!("{name}\0").as_bytes(), body] {
            notes.extend(part);
            notes.resize(notes.len().next_multiple_of(4), 0);
        }
    };
    let record = |size: usize, fields: &[(usize, &[u8])]| {
        let mut body = vec![0; size];
        fields.iter().for_each(|(at, bytes)| body[*at..][..bytes.len()].copy_from_slice(bytes));
        body
    };

    let pid = process.pid();
    let name = process.thread_name(pid).unwrap_or_default();
    let mut command = proc_files::command_line(pid);
    command.truncate(summary::SIZE - summary::COMMAND - 1);
    command.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b' ');
    let name = &name.as_bytes()[..name.len().min(summary::COMMAND - summary::NAME - 1)];
    let fields = [
        (summary::PID, &pid.to_le_bytes()[..]),
        (summary::NAME, name),
        (summary::COMMAND, &command),
    ];
    add("CORE", elf::NT_PRPSINFO, &record(summary::SIZE, &fields));

    let signal = signal.map_or(0, |signal| signal.0 as i16).to_le_bytes();
    for (tid, registers) in threads {
        let fields = [
            (status::SIGNAL, &signal[..]),
            (status::TID, &tid.to_le_bytes()),
            (status::REGISTERS, &words(&registers.general.0)),
            (status::HAS_FLOAT_REGISTERS, &[1]),
        ];
        add("CORE", elf::NT_PRSTATUS, &record(status::SIZE, &fields));
        let extended = &registers.extended.0;
        add("CORE", elf::NT_PRFPREG, &extended[..extended.len().min(FXSAVE_SIZE)]);
        add("LINUX", elf::NT_X86_XSTATE, extended);
    }
    add("CORE", elf::NT_AUXV, &process.auxv().0);

    let files: Vec<&Mapping> =
        regions.iter().map(|it| &it.mapping).filter(|it| it.path.is_absolute()).collect();
    let mut table = words(&[files.len() as u64, PAGE]);
    table.extend(
        files
            .iter()
            .flat_map(|file| words(&[file.range.start, file.range.end, file.offset / PAGE])),
    );
    table.extend(files.iter().flat_map(|file| [file.path.as_os_str().as_bytes(), &[0]].concat()));
    add("CORE", elf::NT_FILE, &table);
    supplement.notes.iter().for_each(|((name, kind), body)| add(name, *kind, body));
    notes
}

/// A count that is too large for its field goes into a section header, which then comes next.
fn file_header(program_headers: u64) -> Vec<u8> {
    let mut header = elf::ELFMAG.to_vec();
    header.extend([elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT]);
    header.resize(16, 0);
    header.extend(
        [elf::ET_CORE, elf::EM_X86_64, elf::EV_CURRENT.into(), 0]
            .map(u16::to_le_bytes)
            .as_flattened(),
    );
    let count = program_headers.min(elf::PN_XNUM.into()) as u16;
    let sections = u16::from(count == elf::PN_XNUM);
    let section_size = u64::from(sections) * SECTION_HEADER_SIZE;
    header.extend(words(&[0, HEADER_SIZE + section_size, u64::from(sections) * HEADER_SIZE]));
    let [own, program, section] =
        [HEADER_SIZE, PROGRAM_HEADER_SIZE, section_size].map(|it| it as u16);
    header.extend(
        [0, 0, own, program, count, section, sections, 0].map(u16::to_le_bytes).as_flattened(),
    );
    if sections > 0 {
        header.extend(words(&[0, 0, 0, 0, 1, program_headers << 32, 0, 0]));
    }
    header
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
