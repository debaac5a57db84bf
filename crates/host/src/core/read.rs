//! Reads a core file: its threads, its memory, and the files that it leaves memory to.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use memmap2::Mmap;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use super::{AMD_NOTE, NoteKind, PERMISSIONS, PF_ZEROS, beside, status, summary};
use crate::process::transfer;
use crate::{Auxv, Error, Mapping, Pid, Registers, Result, Signal, Tid, describe};

/// Memory that the core holds.
#[derive(Debug)]
struct Segment {
    address: u64,
    size: u64,
    /// The file that has its bytes, and their offset there. Without one they are all zero.
    stored: Option<(Rc<Mmap>, u64)>,
}

/// The state of a process that a core file records.
#[derive(Debug)]
pub struct Core {
    path: PathBuf,
    /// Whether it is only the GPU's side.
    is_of_gpu: bool,
    /// The GPU's side, if that is what the user has named.
    gpu_file: Option<PathBuf>,
    truncated: Vec<PathBuf>,
    segments: Vec<Segment>,
    /// Of each of the host's segments, by its address, also if it has no bytes.
    flags: HashMap<u64, u32>,
    notes: Notes,
}

#[derive(Debug, Default)]
struct Notes {
    pid: Pid,
    command: String,
    signal: Option<Signal>,
    threads: Vec<(Tid, Registers)>,
    auxv: Auxv,
    files: Vec<Mapping>,
    /// The name, the type and the body of those that are not the kernel's.
    others: Vec<(Vec<u8>, u32, Vec<u8>)>,
}

fn field<const N: usize>(note: &[u8], offset: usize) -> Option<[u8; N]> {
    note.get(offset..)?.first_chunk().copied()
}

impl Notes {
    /// Returns `None` for a note that is too short.
    fn add(&mut self, kind: u32, note: &[u8]) -> Option<()> {
        match kind {
            elf::NT_PRSTATUS => {
                let mut registers = Registers::default();
                for (index, word) in registers.general.0.iter_mut().enumerate() {
                    *word = u64::from_le_bytes(field(note, status::REGISTERS + 8 * index)?);
                }
                let signal = i16::from_le_bytes(field(note, status::SIGNAL)?);
                if self.threads.is_empty() && (1..=64).contains(&signal) {
                    self.signal = Some(Signal(signal.into()));
                }
                self.threads.push((i32::from_le_bytes(field(note, status::TID)?), registers));
            }
            elf::NT_PRFPREG | elf::NT_X86_XSTATE => {
                let extended = &mut self.threads.last_mut()?.1.extended.0;
                if note.len() > extended.len() {
                    *extended = note.to_vec();
                }
            }
            elf::NT_PRPSINFO => {
                self.pid = i32::from_le_bytes(field(note, summary::PID)?);
                let command = note.get(summary::COMMAND..)?.split(|&byte| byte == 0).next()?;
                self.command = String::from_utf8_lossy(command).trim_end().into();
            }
            elf::NT_AUXV => self.auxv = Auxv(note.to_vec()),
            elf::NT_FILE => {
                let word =
                    |index: usize| Some(u64::from_le_bytes(field(note, index.checked_mul(8)?)?));
                let (count, unit) = (word(0)? as usize, word(1)?);
                let names =
                    note.get(count.checked_mul(24)?.checked_add(16)?..)?.split(|&byte| byte == 0);
                for (index, name) in (2..).step_by(3).zip(names.take(count)) {
                    self.files.push(Mapping {
                        range: word(index)?..word(index + 1)?,
                        permissions: String::new(),
                        offset: word(index + 2)?.checked_mul(unit)?,
                        path: OsStr::from_bytes(name).into(),
                    });
                }
            }
            _ => {}
        }
        Some(())
    }
}

impl Core {
    /// Opens a core file of an x86-64 process. For the file in which ROCm's runtime has saved the
    /// GPU's side, it opens the host's core beside it.
    pub fn open(path: &Path) -> Result<Self> {
        let named = Self::open_file(path)?;
        if !named.is_of_gpu {
            return Ok(named);
        }
        let is_its = |core: &Self| {
            !core.is_of_gpu && beside::gpu_files(&core.path, core.pid()).iter().any(|it| it == path)
        };
        let found = beside::host_files(path).iter().flat_map(|it| Self::open_file(it)).find(is_its);
        found.map(|core| Self { gpu_file: Some(path.into()), ..core }).ok_or_else(|| {
            Error::Refused(format!(
                "\"{}\" holds only the GPU's side of a process. Name the host's core of that \
                 process instead, and keep this file beside it as gpucore.PID or CORE.gpu.",
                path.display()
            ))
        })
    }

    /// Takes in the GPU's side from a file beside the core, unless the core has it, and names the file.
    pub fn add_gpu_file(&mut self) -> Result<Option<PathBuf>> {
        let has_its_own = self.notes(AMD_NOTE).next().is_some();
        let beside =
            || beside::gpu_files(&self.path, self.pid()).into_iter().find(|it| it.exists());
        let Some(path) = self.gpu_file.clone().or_else(beside).filter(|_| !has_its_own) else {
            return Ok(None);
        };
        let mut other = Self::open_file(&path)?;
        if !other.is_of_gpu || other.notes(AMD_NOTE).next().is_none() {
            return Err(Error::Refused(format!("\"{}\" is not a GPU's core.", path.display())));
        }
        self.truncated.append(&mut other.truncated);
        self.notes.others.append(&mut other.notes.others);
        self.segments.append(&mut other.segments);
        self.segments.sort_by_key(|segment| segment.address);
        Ok(Some(path))
    }

    fn open_file(path: &Path) -> Result<Self> {
        let refuse =
            |why: &str| Error::Refused(format!("\"{}\" is not a core dump: {why}", path.display()));
        let unreadable =
            |cause| Error::Refused(format!("{}: {}.", path.display(), describe(&cause)));
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(refuse("it is not a regular file"));
        }
        let file = File::open(path).map_err(unreadable)?;
        // SAFETY: the bytes are only read, and are treated as untrusted whatever they become.
        let mapped = Rc::new(unsafe { Mmap::map(&file) }.map_err(unreadable)?);
        let bytes = &mapped[..];
        let header =
            FileHeader64::<LE>::parse(bytes).ok().filter(|it| it.e_type(LE) == elf::ET_CORE);
        let header = header.ok_or_else(|| refuse("file format not recognized"))?;
        let is_of_gpu = header.e_machine(LE) == elf::EM_AMDGPU;
        if header.e_machine(LE) != elf::EM_X86_64 && !is_of_gpu {
            return Err(refuse("it comes from a machine other than x86-64"));
        }

        let damaged = || refuse("it is truncated or damaged");
        let (mut segments, mut notes) = (Vec::new(), Notes::default());
        let (mut is_truncated, mut flags) = (false, HashMap::new());
        for segment in header.program_headers(LE, bytes).map_err(|_| damaged())? {
            if segment.p_type(LE) == elf::PT_LOAD {
                let (offset, size) = segment.file_range(LE);
                flags.insert(segment.p_vaddr(LE), segment.p_flags(LE));
                is_truncated |= size > 0 && offset.saturating_add(size) > bytes.len() as u64;
                let (size, stored) = match size == 0 && segment.p_flags(LE) & PF_ZEROS != 0 {
                    true => (segment.p_memsz(LE), None),
                    false => (size, Some((mapped.clone(), offset))),
                };
                segments.push(Segment { address: segment.p_vaddr(LE), size, stored });
            }
            for note in segment.notes(LE, bytes).map_err(|_| damaged())?.into_iter().flatten() {
                let note = note.map_err(|_| damaged())?;
                if matches!(note.name(), b"CORE" | b"LINUX") {
                    notes.add(note.n_type(LE), note.desc()).ok_or_else(damaged)?;
                } else {
                    notes.others.push((note.name().into(), note.n_type(LE), note.desc().into()));
                }
            }
        }
        if notes.threads.is_empty() && !is_of_gpu {
            return Err(damaged());
        }
        segments.retain(|segment| segment.size > 0);
        segments.sort_by_key(|segment| segment.address);
        let truncated = Vec::from_iter(is_truncated.then(|| path.into()));
        Ok(Self { path: path.into(), is_of_gpu, gpu_file: None, truncated, segments, flags, notes })
    }

    /// The bodies of its notes of a kind that the kernel does not write.
    pub fn notes(&self, (name, kind): NoteKind) -> impl Iterator<Item = &[u8]> {
        let own =
            self.notes.others.iter().filter(move |it| it.0 == name.as_bytes() && it.1 == kind);
        own.map(|(_, _, body)| &body[..])
    }

    /// The id that the process had.
    pub fn pid(&self) -> Pid {
        self.notes.pid
    }

    /// The start of its command line.
    pub fn command(&self) -> &str {
        &self.notes.command
    }

    /// The signal that its first thread had got.
    pub fn signal(&self) -> Option<Signal> {
        self.notes.signal
    }

    /// What the kernel told it at its start.
    pub fn auxv(&self) -> &Auxv {
        &self.notes.auxv
    }

    /// Its threads, the one that stopped it first.
    pub fn threads(&self) -> impl Iterator<Item = Tid> {
        self.notes.threads.iter().map(|(tid, _)| *tid)
    }

    /// A thread's registers.
    pub fn registers(&self, tid: Tid) -> Option<&Registers> {
        self.notes.threads.iter().find(|thread| thread.0 == tid).map(|thread| &thread.1)
    }

    /// Those of its files that end before the memory that they claim to hold.
    pub fn truncated_files(&self) -> &[PathBuf] {
        &self.truncated
    }

    /// The file that the process was executing.
    pub fn executable(&self) -> Option<PathBuf> {
        Some(self.file_at(self.notes.auxv.entry()?)?.path.clone())
    }

    /// Says where that file is now.
    pub fn move_executable(&mut self, to: &Path) {
        let from = self.executable();
        let own = self.notes.files.iter_mut().filter(|file| Some(&file.path) == from.as_ref());
        own.for_each(|file| file.path = to.to_owned());
    }

    /// The mappings of files, and the other memory that the core holds.
    pub fn mappings(&self) -> Vec<Mapping> {
        let anonymous =
            self.segments.iter().filter(|segment| self.file_at(segment.address).is_none());
        let mut all = self.notes.files.clone();
        all.extend(anonymous.map(|segment| Mapping {
            range: segment.address..segment.address.saturating_add(segment.size),
            permissions: String::new(),
            offset: 0,
            path: PathBuf::new(),
        }));
        for mapping in &mut all {
            if let Some(flags) = self.flags.get(&mapping.range.start) {
                let letter =
                    |&(letter, flag): &(char, u32)| if flags & flag != 0 { letter } else { '-' };
                mapping.permissions = PERMISSIONS.iter().map(letter).collect();
            }
        }
        all.sort_by_key(|mapping| mapping.range.start);
        all
    }

    /// Fills `buffer` from the core, or from a mapped file where the core left its pages out.
    pub fn read_memory(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        transfer(address, buffer.len(), |at, done| {
            Ok(self.read_part(at, &mut buffer[done..]).unwrap_or(0))
        })
    }

    fn read_part(&self, address: u64, buffer: &mut [u8]) -> Option<usize> {
        let after = self.segments.partition_point(|segment| segment.address <= address);
        let holder = self.segments[..after].last().filter(|it| address - it.address < it.size);
        if let Some(segment) = holder {
            let skipped = address - segment.address;
            let room = buffer.len().min((segment.size - skipped) as usize);
            let Some((bytes, offset)) = &segment.stored else {
                buffer[..room].fill(0);
                return Some(room);
            };
            let held = bytes.get(offset.checked_add(skipped)? as usize..)?;
            let size = held.len().min(room);
            buffer[..size].copy_from_slice(&held[..size]);
            return Some(size);
        }
        let file = self.file_at(address).filter(|file| file.path.is_file())?;
        let end =
            self.segments.get(after).map_or(u64::MAX, |next| next.address).min(file.range.end);
        let size = buffer.len().min((end - address) as usize);
        let offset = file.offset.checked_add(address - file.range.start)?;
        File::open(&file.path).ok()?.read_at(&mut buffer[..size], offset).ok()
    }

    fn file_at(&self, address: u64) -> Option<&Mapping> {
        self.notes.files.iter().find(|file| file.range.contains(&address))
    }
}
