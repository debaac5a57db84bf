//! Which GPU a program was built for, as its own files tell.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use isa::Arch;
use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, ReadCache, pod};
use proc_files::Mapping;
use symbols::{DebugSearch, Module};

use crate::peer::Peer;

type Header = FileHeader64<LE>;

/// How much of a program is searched for GPU code.
const MOST_SEARCHED: usize = 256 << 20;

/// An instruction set, and the features that code may insist on. It displays as a target id.
#[derive(Clone, Copy)]
pub struct Target {
    pub arch: Arch,
    sram_ecc: bool,
    /// Whether kernels may use any host address.
    pub xnack: bool,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = |on| if on { '+' } else { '-' };
        f.write_str(self.arch.name())?;
        if self.arch > Arch::Gfx900 {
            write!(f, ":sramecc{}", sign(self.sram_ecc))?;
        }
        write!(f, ":xnack{}", sign(self.xnack))
    }
}

impl Target {
    /// The target for code that insists on nothing.
    pub fn usual(arch: Arch, xnack: bool) -> Self {
        Self { arch, sram_ecc: true, xnack }
    }

    /// The target of the peer's first image that can be simulated, for `required` if that is given.
    /// `xnack` holds unless the image insists.
    pub fn of(peer: Peer, required: Option<Arch>, xnack: bool) -> Option<Self> {
        images(peer).find_map(|header| {
            let flags = header.e_flags(LE);
            let arch =
                Arch::from_elf_flags(flags).filter(|&arch| required.is_none_or(|it| it == arch))?;
            // Before version 4, the bits only told what the code could cope with.
            let setting = |lowest: u32, usual| match flags >> lowest & 3 {
                bits @ 2.. if header.e_ident.abi_version >= 2 => bits == 3,
                _ => usual,
            };
            Some(Self { arch, sram_ecc: setting(10, true), xnack: setting(8, xnack) })
        })
    }
}

/// The pieces of files that the peer has mapped as data.
fn mapped_data(peer: Peer) -> impl Iterator<Item = Mapping> {
    let is_data =
        |it: &Mapping| matches!(&*it.permissions, "r--p" | "rw-p") && it.path.is_absolute();
    Mapping::all_of(peer.pid()).into_iter().filter(is_data)
}

fn mapped_files(peer: Peer) -> BTreeSet<PathBuf> {
    mapped_data(peer).map(|mapping| mapping.path).collect()
}

/// What the GPU code in the peer's files is for, whether or not that can be simulated.
pub fn architectures(peer: Peer) -> Vec<String> {
    // Opening every library is slow, and needless for a program with no GPU code.
    if images(peer).next().is_none() {
        return Vec::new();
    }
    let search = DebugSearch { directories: Vec::new() };
    let mut names = BTreeSet::new();
    for module in mapped_files(peer).iter().filter_map(|path| Module::open(path, &search).ok()) {
        let found = module.gpu_images().iter().map(|image| image.module.gpu_name());
        names.extend(found.map(|name| name.unwrap_or("an unknown architecture")));
    }
    names.into_iter().map(String::from).collect()
}

/// The headers of the GPU images in the data of the peer's files.
fn images(peer: Peer) -> impl Iterator<Item = Header> {
    const PIECE: usize = 1 << 20;
    const AMDGPU_ELF: &[u8] = b"\x7fELF\x02\x01\x01\x40";
    let pieces = mapped_data(peer).flat_map(|Mapping { range, .. }| {
        let end = range.end;
        range
            .step_by(PIECE)
            .map(move |at| (at, (PIECE + size_of::<Header>()).min((end - at) as usize)))
    });
    let mut searched = 0;
    let pieces = pieces.take_while(move |(_, size)| {
        searched += size;
        searched <= MOST_SEARCHED
    });
    pieces.filter_map(move |(address, size)| peer.read(address, size).ok()).flat_map(|bytes| {
        let headers = memchr::memmem::find_iter(&bytes, AMDGPU_ELF)
            .filter_map(|at| pod::from_bytes::<Header>(&bytes[at..]).ok());
        Vec::from_iter(headers.map(|it| *it.0).filter(|header| header.e_machine(LE) == EM_AMDGPU))
    })
}

/// The content of a section of the ELF file at `path`.
fn section(path: &Path, name: &str) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let file = &ReadCache::new(File::open(path).ok()?);
    let sections = Header::parse(file).ok()?.sections(LE, file).ok()?;
    Some(sections.section_by_name(LE, name.as_bytes())?.1.data(LE, file).ok()?.to_vec())
}

/// Whether `program` is linked to HIP's runtime, which may need [`Config::preload`](crate::Config).
pub fn links_to_hip(program: &Path) -> bool {
    section(program, ".dynstr")
        .is_some_and(|names| memchr::memmem::find(&names, b"\0libamdhip64.so").is_some())
}

/// Whether one of the peer's files calls a function that HIP allows only on a GPU with images.
/// Claiming them for every program would make HIP compile their kernels at each start.
pub fn needs_images(peer: Peer) -> bool {
    const PREFIXES: [&str; 9] = [
        "hipMallocPitch",
        "hipMemAllocPitch",
        "hipMalloc3D",
        "hipMallocArray",
        "hipMallocMipmappedArray",
        "hipArray",
        "hipMipmappedArray",
        "hipCreateTextureObject",
        "hipTexObjectCreate",
    ];
    let (hip, others): (Vec<_>, Vec<_>) = mapped_files(peer)
        .into_iter()
        .partition(|path| path.to_string_lossy().contains("/libamdhip64"));
    let names_one = |names: Vec<u8>| {
        memchr::memmem::find_iter(&names, b"\0hip")
            .any(|at| PREFIXES.iter().any(|prefix| names[at + 1..].starts_with(prefix.as_bytes())))
    };
    !hip.is_empty()
        && others.iter().filter_map(|path| section(path.as_ref(), ".dynstr")).any(names_one)
}

/// Whether one of the peer's files says `omp requires unified_shared_memory`, as clang records it.
pub fn requires_unified_memory(peer: Peer) -> bool {
    const IS_REQUIREMENT: u32 = 0x10;
    const UNIFIED_MEMORY: u32 = 8;
    let says_so = |entry: &[u8; 32]| {
        let word = |index: usize| u32::from_le_bytes(entry.as_chunks().0[index]);
        word(6) == IS_REQUIREMENT && word(7) & UNIFIED_MEMORY != 0
    };
    let paths = mapped_files(peer);
    let mut tables =
        paths.iter().filter_map(|path| section(path.as_ref(), "omp_offloading_entries"));
    tables.any(|table| table.as_chunks().0.iter().any(says_so))
}
