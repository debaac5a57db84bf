//! One ELF file: its headers, and its sections, inflated on demand.

pub(crate) mod compressed;
pub(crate) mod dynamic;
pub(crate) mod images;
pub(crate) mod separate;
pub(crate) mod symbols;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::ops::{Deref, Range};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object::read::elf::{FileHeader, NoteIterator};
use object::{LittleEndian, Pod, elf, pod};

use crate::{FileAddress, OpenError};

const LE: LittleEndian = LittleEndian;
type Header = elf::FileHeader64<LittleEndian>;

/// A shared view of a mapped file or a buffer.
#[derive(Clone)]
pub(crate) struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Arc::new(owner) }
    }

    pub fn map(path: &Path) -> Result<Self, OpenError> {
        let refused = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => OpenError::Missing,
            kind @ io::ErrorKind::PermissionDenied => OpenError::Unreadable(kind.to_string()),
            _ => OpenError::Unreadable(error.to_string()),
        };
        // Asked before opening, because opening a pipe blocks.
        let metadata = fs::metadata(path).map_err(refused)?;
        if !metadata.is_file() {
            return Err(if metadata.is_dir() { OpenError::Directory } else { OpenError::NotElf });
        }
        let file = File::open(path).map_err(refused)?;
        #[allow(unsafe_code)]
        // SAFETY: the mapping is read-only, and linkers and package managers replace a file
        // instead of writing into it. The dynamic loader relies on the same.
        let mapping = unsafe { memmap2::Mmap::map(&file) };
        mapping.map(Self::new).map_err(refused)
    }

    fn part(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        let range = self.range.start + range.start..self.range.start + range.end;
        Some(Self { owner: self.owner.clone(), range })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

/// A `PT_LOAD` segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// What it covers in memory.
    pub range: Range<FileAddress>,
    /// Where its contents start in the file.
    pub file_offset: u64,
    /// How much of it the file holds; the rest is zero.
    pub file_size: u64,
    /// Whether the program may write to it.
    pub writable: bool,
    /// Whether it holds code.
    pub executable: bool,
}

/// The template of a module's thread-local storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TlsSegment {
    /// Where the initial values are.
    pub address: FileAddress,
    /// The size of each thread's block.
    pub size: u64,
    /// The block's alignment.
    pub alignment: u64,
}

pub(crate) struct Section {
    pub name: String,
    pub range: Range<FileAddress>,
    header: elf::SectionHeader64<LittleEndian>,
    inflated: OnceLock<Option<Bytes>>,
}

impl Section {
    /// Its stored size, if it is compressed and has not been read.
    pub fn bytes_to_inflate(&self) -> u64 {
        let is_due = self.has_flag(elf::SHF_COMPRESSED) && self.inflated.get().is_none();
        if is_due { self.header.sh_size.get(LE) } else { 0 }
    }

    fn kind(&self) -> u32 {
        self.header.sh_type.get(LE)
    }

    fn has_flag(&self, flag: u32) -> bool {
        self.header.sh_flags.get(LE) & u64::from(flag) != 0
    }

    /// Whether it takes up addresses, which a thread-local section does not.
    pub fn is_mapped(&self) -> bool {
        self.has_flag(elf::SHF_ALLOC) && !self.has_flag(elf::SHF_TLS)
    }

    pub fn is_code(&self) -> bool {
        self.has_flag(elf::SHF_EXECINSTR)
    }
}

pub(crate) struct Elf {
    pub path: PathBuf,
    pub bytes: Bytes,
    pub sections: Vec<Section>,
    header: Header,
    program_headers: Vec<elf::ProgramHeader64<LittleEndian>>,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Self::parse(path.into(), Bytes::map(path)?)
    }

    pub fn parse(path: PathBuf, bytes: Bytes) -> Result<Self, OpenError> {
        check_identity(&bytes)?;
        let damaged = |_| OpenError::Truncated;
        let header = *Header::parse(&*bytes).map_err(damaged)?;
        let program_headers = header.program_headers(LE, &*bytes).map_err(damaged)?.to_vec();
        let table = header.sections(LE, &*bytes).map_err(damaged)?;
        let section = |header: &elf::SectionHeader64<LittleEndian>| Section {
            name: text(table.section_name(LE, header).unwrap_or_default()),
            range: extent(header.sh_addr.get(LE), header.sh_size.get(LE)),
            header: *header,
            inflated: OnceLock::new(),
        };
        let sections = table.iter().map(section).collect();
        Ok(Self { path, bytes, sections, header, program_headers })
    }

    pub fn machine(&self) -> u16 {
        self.header.e_machine.get(LE)
    }

    pub fn kind(&self) -> u16 {
        self.header.e_type.get(LE)
    }

    pub fn flags(&self) -> u32 {
        self.header.e_flags.get(LE)
    }

    pub fn entry(&self) -> FileAddress {
        FileAddress(self.header.e_entry.get(LE))
    }

    fn headers_of(&self, kind: u32) -> impl Iterator<Item = &elf::ProgramHeader64<LittleEndian>> {
        self.program_headers.iter().filter(move |header| header.p_type.get(LE) == kind)
    }

    pub fn segments(&self) -> Vec<Segment> {
        let segments = self.headers_of(elf::PT_LOAD).map(|header| Segment {
            range: extent(header.p_vaddr.get(LE), header.p_memsz.get(LE)),
            file_offset: header.p_offset.get(LE),
            file_size: header.p_filesz.get(LE),
            writable: header.p_flags.get(LE) & elf::PF_W != 0,
            executable: header.p_flags.get(LE) & elf::PF_X != 0,
        });
        segments.collect()
    }

    pub fn tls(&self) -> Option<TlsSegment> {
        self.headers_of(elf::PT_TLS).next().map(|header| TlsSegment {
            address: FileAddress(header.p_vaddr.get(LE)),
            size: header.p_memsz.get(LE),
            alignment: header.p_align.get(LE),
        })
    }

    /// Part of the file, if the file is that long.
    pub fn at(&self, offset: u64, size: u64) -> Option<&[u8]> {
        self.bytes.get(offset as usize..)?.get(..size as usize)
    }

    pub fn section_index(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|s| s.name == name && s.kind() != elf::SHT_NOBITS)
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.section_index(name).map(|index| &self.sections[index])
    }

    fn sections_of(&self, kind: u32) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(move |section| section.kind() == kind)
    }

    fn stored(&self, Section { header, .. }: &Section) -> &[u8] {
        self.at(header.sh_offset.get(LE), header.sh_size.get(LE)).unwrap_or_default()
    }

    /// The contents of `section`; empty if it is damaged.
    pub fn data<'a>(&'a self, section: &'a Section) -> &'a [u8] {
        if section.has_flag(elf::SHF_COMPRESSED) {
            section.inflated.get_or_init(|| self.inflate(section)).as_deref().unwrap_or_default()
        } else {
            self.stored(section)
        }
    }

    pub fn data_named(&self, name: &str) -> &[u8] {
        self.section(name).map_or(&[], |section| self.data(section))
    }

    fn records<'a, T: Pod>(&'a self, section: &'a Section) -> &'a [T] {
        pod::slice_from_all_bytes(self.data(section)).unwrap_or_default()
    }

    fn linked(&self, section: &Section) -> Option<&Section> {
        self.sections.get(section.header.sh_link.get(LE) as usize)
    }

    fn linked_strings(&self, section: &Section) -> &[u8] {
        self.linked(section).map_or(&[], |strings| self.data(strings))
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        let mut notes =
            NoteIterator::<Header>::new(LE, 4, self.data_named(".note.gnu.build-id")).ok()?;
        Some(notes.next().ok()??.desc())
    }

    /// How many bytes have been inflated so far.
    pub fn inflated_size(&self) -> usize {
        self.sections.iter().filter_map(|it| it.inflated.get()?.as_deref()).map(<[u8]>::len).sum()
    }
}

fn check_identity(bytes: &[u8]) -> Result<(), OpenError> {
    let foreign = |machine: &str| Err(OpenError::WrongArchitecture(machine.into()));
    match bytes {
        [b'#', b'!', rest @ ..] => {
            let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
            let line = text(&line[..line.len().min(256)]);
            Err(OpenError::Script(line.trim().escape_debug().to_string()))
        }
        [0x7f, b'E', b'L', b'F', elf::ELFCLASS32, ..] => foreign("a 32-bit machine"),
        [0x7f, b'E', b'L', b'F', _, elf::ELFDATA2MSB, ..] => foreign("a big-endian machine"),
        [0x7f, b'E', b'L', b'F', ..] => Ok(()),
        _ => Err(OpenError::NotElf),
    }
}

fn extent(start: u64, size: u64) -> Range<FileAddress> {
    FileAddress(start)..FileAddress(start.saturating_add(size))
}

/// The NUL-terminated string at `offset`.
fn string_at(strings: &[u8], offset: usize) -> &[u8] {
    let rest = strings.get(offset..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(crate) fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
