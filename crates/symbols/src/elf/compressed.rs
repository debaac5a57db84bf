//! Inflates compressed sections, and tells of those that have to be left out.

use std::io::Read;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use flate2::bufread::ZlibDecoder;
use object::{LittleEndian, elf, pod};
use ruzstd::decoding::StreamingDecoder;

use super::{Bytes, Elf, LE, Section};
use crate::progress::Progress;

type Header = elf::CompressionHeader64<LittleEndian>;

/// No section inflates to more than this.
const LARGEST_SECTION: u64 = 4 << 30;
/// Inflating more than this takes long enough to be noticed.
const SLOW_SECTION: usize = 16 << 20;
/// No more omissions than this wait to be taken.
const MOST_UNTOLD: usize = 100;

/// Any question may be the first to need a section, on any thread and in a file of any module.
static UNTOLD: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A sentence for each section that has been left out since the last call, with its file and cause.
pub fn take_omissions() -> Vec<String> {
    std::mem::take(&mut UNTOLD.lock().unwrap_or_else(PoisonError::into_inner))
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("it is damaged, or inflates to more than {} GiB", LARGEST_SECTION >> 30)]
    TooLarge,
    #[error("there is no memory for its {0} bytes")]
    NoMemory(usize),
    #[error("its compression is of type {0}, and only zlib and zstd are known")]
    UnknownType(u32),
    #[error("its compressed data is damaged; build or copy the file again")]
    Damaged,
}

impl Elf {
    pub(super) fn inflate(&self, section: &Section) -> Option<Bytes> {
        let record = |cause: &Cause| {
            let mut untold = UNTOLD.lock().unwrap_or_else(PoisonError::into_inner);
            if untold.len() < MOST_UNTOLD {
                let (name, path) = (&section.name, self.path.display());
                untold.push(format!("{name} of {path} is left out: {cause}."));
            }
        };
        inflate(&self.path, self.stored(section)).inspect_err(record).ok()
    }

    /// Leaves out now what the headers alone rule out. It inflates nothing.
    pub fn omit_oversized_sections(&self) {
        for section in self.sections.iter().filter(|it| it.has_flag(elf::SHF_COMPRESSED)) {
            if matches!(split(self.stored(section)), Err(Cause::TooLarge)) {
                self.data(section);
            }
        }
    }
}

/// The header, and the data after it.
fn split(stored: &[u8]) -> Result<(&Header, &[u8]), Cause> {
    let (header, packed) = pod::from_bytes::<Header>(stored).map_err(|()| Cause::Damaged)?;
    if header.ch_size.get(LE) > LARGEST_SECTION {
        Err(Cause::TooLarge)
    } else {
        Ok((header, packed))
    }
}

fn inflate(path: &Path, stored: &[u8]) -> Result<Bytes, Cause> {
    let (header, mut packed) = split(stored)?;
    let size = header.ch_size.get(LE) as usize;
    // The stated size may be a lie, and only the pages that get data cost memory.
    let mut data = memmap2::MmapMut::map_anon(size).map_err(|_| Cause::NoMemory(size))?;
    // Without large pages, faults take a third of the time.
    let _ = data.advise(memmap2::Advice::HugePage);
    let progress = Progress::new(path, size);
    if size > SLOW_SECTION {
        progress.announce();
    }
    let mut done = 0;
    // Linkers compress in parallel, which gives several zstd frames.
    while done < size && !packed.is_empty() {
        let decoder: Box<dyn Read> = match header.ch_type.get(LE) {
            elf::ELFCOMPRESS_ZLIB => Box::new(ZlibDecoder::new(&mut packed)),
            elf::ELFCOMPRESS_ZSTD => {
                Box::new(StreamingDecoder::new(&mut packed).map_err(|_| Cause::Damaged)?)
            }
            other => return Err(Cause::UnknownType(other)),
        };
        let count = progress.read(decoder, &mut data[done..]).ok().filter(|&count| count > 0);
        done += count.ok_or(Cause::Damaged)?;
    }
    Bytes::new(data).part(0..done).ok_or(Cause::Damaged)
}
