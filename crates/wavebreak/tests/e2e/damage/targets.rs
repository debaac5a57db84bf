//! Finds the parts of programs and cores that a debugger depends on.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use kfd::CoreNote;
use kfd::abi::{AreaHeader, Structure};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use super::attributes::{self, Link};

/// A part of a file to damage.
#[derive(Clone, Default)]
pub struct Target {
    pub name: String,
    pub file: PathBuf,
    pub ranges: Vec<Range<usize>>,
    /// Whether the file is cut off there, and not overwritten.
    pub is_cut: bool,
    /// Whether it is made of aligned numbers and pointers, and not of a stream of bytes.
    pub has_words: bool,
    /// Whether the program does not depend on it, and so may be run.
    pub may_run: bool,
    /// The references to redirect, in place of `ranges`.
    pub links: Vec<Link>,
}

fn words(name: &str, file: &Path, ranges: impl IntoIterator<Item = Range<usize>>) -> Target {
    let ranges = ranges.into_iter().filter(|range| !range.is_empty()).collect();
    Target { name: name.into(), file: file.into(), ranges, has_words: true, ..Target::default() }
}

fn span(start: u64, size: u64) -> Range<usize> {
    start as usize..(start + size) as usize
}

/// The headers of the ELF file at `base` in `file`.
fn headers(file: &Path, base: u64, header: &FileHeader64<LE>) -> Target {
    let segments = span(base + header.e_phoff(LE), 56 * u64::from(header.e_phnum(LE)));
    let sections = span(base + header.e_shoff(LE), 64 * u64::from(header.e_shnum(LE)));
    let tables = [segments.clone(), segments, sections.clone(), sections];
    words("headers", file, tables.into_iter().chain([span(base, 64)]))
}

fn truncation(file: &Path, bytes: &[u8]) -> Target {
    Target { is_cut: true, ..words("truncation", file, Some(0..bytes.len())) }
}

/// The sections of the ELF file at `base`. Those that hold the most structure are listed oftener.
fn sections(file: &Path, bytes: &[u8], base: usize) -> Vec<Target> {
    let bytes = &bytes[base..];
    let header = FileHeader64::<LE>::parse(bytes).unwrap();
    let table = header.sections(LE, bytes).unwrap();
    let mut targets = vec![headers(file, base as u64, header); 3];
    for section in table.iter().filter(|it| it.file_range(LE).is_some_and(|it| it.1 > 0)) {
        let name = String::from_utf8_lossy(table.section_name(LE, section).unwrap());
        let is_debug = name.starts_with(".debug_");
        let weight = match name.trim_end_matches(".dwo") {
            ".debug_info" => 6,
            ".debug_abbrev" | ".debug_line" | ".debug_frame" | ".eh_frame" | ".symtab" => 3,
            ".dynsym" | ".dynamic" | ".strtab" | ".rela.dyn" | ".eh_frame_hdr" | ".text" => 1,
            _ => usize::from(is_debug || name.starts_with(".note")),
        };
        let range = span(base as u64 + section.sh_offset(LE), section.sh_size(LE));
        let has_words = section.sh_entsize(LE) > 1;
        let target = Target { has_words, may_run: is_debug, ..words(&name, file, Some(range)) };
        targets.extend(vec![target; weight]);
    }
    let plain = |name: &str| {
        let (_, section) = table.section_by_name(LE, name.as_bytes())?;
        let is_plain = section.sh_flags(LE) & u64::from(elf::SHF_COMPRESSED) == 0;
        is_plain.then(|| span(section.sh_offset(LE), section.sh_size(LE)))
    };
    if let Some((info, abbreviations)) = plain(".debug_info").zip(plain(".debug_abbrev")) {
        let at = base + info.start;
        let (links, numbers) =
            attributes::of_first_unit(&bytes[info], &bytes[abbreviations], at).unwrap();
        let numbers =
            Target { has_words: false, may_run: true, ..words("attributes", file, numbers) };
        let links = Target { name: "references".into(), links, ..numbers.clone() };
        targets.extend([vec![numbers; 12], vec![links; 18]].concat());
    }
    targets
}

pub fn of_split_dwarf(file: &Path) -> Vec<Target> {
    let bytes = std::fs::read(file).unwrap();
    let targets = sections(file, &bytes, 0).into_iter().chain([truncation(file, &bytes)]);
    targets.map(|target| Target { may_run: true, ..target }).collect()
}

pub fn of_program(file: &Path) -> Vec<Target> {
    let bytes = std::fs::read(file).unwrap();
    let mut targets = sections(file, &bytes, 0);
    targets.push(truncation(file, &bytes));
    if let Some(base) = bytes.windows(8).position(|it| it == b"\x7fELF\x02\x01\x01\x40") {
        // The host's side gets its share in the programs that have no other.
        targets = targets.into_iter().step_by(3).collect();
        let image = sections(file, &bytes, base).into_iter();
        targets.extend(image.map(|it| Target { name: format!("GPU image's {}", it.name), ..it }));
    }
    targets
}

struct Memory<'a> {
    bytes: &'a [u8],
    /// The address of each segment, and its place in the file.
    segments: Vec<(u64, Range<usize>)>,
}

impl Memory<'_> {
    fn word(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().unwrap())
    }

    /// Where the file has up to `size` bytes from `address` on.
    fn place(&self, address: u64, size: usize) -> Option<Range<usize>> {
        self.segments.iter().find_map(|(start, range)| {
            let skipped = address.checked_sub(*start).filter(|&it| it < range.len() as u64)?;
            let at = range.start + skipped as usize;
            Some(at..range.end.min(at + size))
        })
    }

    /// The words that are not zero, in the `size` bytes at each root and in what they lead to.
    fn reached(&self, roots: &[u64], size: usize, hops: usize) -> Vec<Range<usize>> {
        let mut found = BTreeSet::new();
        let mut places = Vec::from_iter(roots.iter().flat_map(|&root| self.place(root, size)));
        for _ in 0..=hops {
            let offsets = places.iter().flat_map(|it| (it.start..it.end - 7).step_by(8));
            let new = offsets.filter(|&at| self.word(at) != 0 && found.insert(at));
            let pointers = new.map(|at| self.word(at)).filter(|word| word % 8 == 0);
            places = pointers.flat_map(|pointer| self.place(pointer, 256)).collect();
        }
        found.into_iter().map(|at| at..at + 8).collect()
    }
}

pub fn of_core(file: &Path) -> Vec<Target> {
    /// In a thread's status note.
    const RSP: usize = 112 + 8 * 19;
    const FS_BASE: usize = 112 + 8 * 21;

    let bytes = &std::fs::read(file).unwrap()[..];
    let header = FileHeader64::<LE>::parse(bytes).unwrap();
    let segments = header.program_headers(LE, bytes).unwrap();
    let loads = segments.iter().filter(|it| it.p_type(LE) == elf::PT_LOAD);
    let loads = loads.map(|it| (it.p_vaddr(LE), span(it.p_offset(LE), it.p_filesz(LE))));
    let memory = Memory { bytes, segments: loads.collect() };

    let mut targets = vec![headers(file, 0, header), truncation(file, bytes)];
    let (mut notes, mut stacks, mut thread_data) = (Vec::new(), Vec::new(), Vec::new());
    for note in segments[0].notes(LE, bytes).unwrap().unwrap().map(Result::unwrap) {
        let at = note.desc().as_ptr().addr() - bytes.as_ptr().addr();
        let body = at..at + note.desc().len();
        match (note.name(), note.n_type(LE)) {
            (b"CORE", elf::NT_PRSTATUS) => {
                stacks.push(memory.word(at + RSP));
                thread_data.push(memory.word(at + FS_BASE).saturating_sub(384));
            }
            (b"AMDGPU", _) => {
                targets.push(words("AMD's note", file, Some(body.clone())));
                targets.extend(of_gpu(file, &memory, &CoreNote::parse(note.desc()).unwrap()));
            }
            _ => {}
        }
        notes.push(at - 20..body.end);
    }
    let runtime = words("what threads point to", file, memory.reached(&thread_data, 400, 2));
    let frames = words("stacks", file, memory.reached(&stacks, 2048, 0));
    let objects = words("what stacks point to", file, memory.reached(&stacks, 2048, 2));
    targets.extend([words("notes", file, notes), runtime.clone(), runtime, frames, objects]);
    targets
}

fn of_gpu(file: &Path, memory: &Memory, note: &CoreNote) -> Vec<Target> {
    let (mut control, mut waves, mut queues) = (Vec::new(), Vec::new(), Vec::new());
    for queue in &note.queues {
        queues.extend([queue.ring_base_address, queue.read_pointer_address & !127]);
        let Some(area) = memory.place(queue.ctx_save_restore_address, 64) else { continue };
        let header = AreaHeader::read(&memory.bytes[area.clone()]);
        let within = |offset: u32, size: u32| span(area.start as u64 + offset as u64, size.into());
        control
            .extend([area.clone(), within(header.control_stack_offset, header.control_stack_size)]);
        waves.push(within(
            header.wave_state_offset - header.wave_state_size,
            header.wave_state_size,
        ));
    }
    let waves = waves.into_iter().flat_map(|range| range.step_by(8));
    let waves = waves.filter(|&at| memory.word(at) != 0).map(|at| at..at + 8);
    let is_device = |(address, _): &&(u64, _)| *address >= sim::saving::MADE_UP_MEMORY;
    let device = Vec::from_iter(memory.segments.iter().filter(is_device).map(|it| it.0));
    vec![
        words("control stacks", file, control),
        words("saved waves", file, waves),
        words("queues and packets", file, memory.reached(&queues, 256, 1)),
        words("the list of code objects", file, memory.reached(&[note.runtime.r_debug], 40, 2)),
        words("device memory", file, memory.reached(&device, 16384, 0)),
    ]
}
