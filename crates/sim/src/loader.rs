//! Loads a code object: its segments, its relocations and its symbols. The image is untrusted.

use std::ops::Range;
use std::sync::Arc;

use hsa_wire::{Pool, Status, Symbol, SymbolKind};
use isa::Arch;
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};
use wave::Code;

use crate::Refusal;
use crate::kernel::Descriptor;
use crate::memory::{Memory, Owner};

/// The limit on an image's size, and on that of its symbols' names.
pub const MAX_IMAGE_SIZE: u64 = 1 << 30;
const MAX_SEGMENTS: usize = 16;
/// `EI_ABIVERSION` of code object versions 3 to 6, which load in the same way.
const ABI_VERSIONS: Range<u8> = 1..5;

type Header = elf::FileHeader64<LE>;
type Segment = elf::ProgramHeader64<LE>;
type Sections<'a> = object::read::elf::SectionTable<'a, Header>;
type Symbols<'a> = object::read::elf::SymbolTable<'a, Header>;
/// The error says what is wrong with the image.
type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

pub struct Loaded {
    /// The start of its allocation, which is also its load bias.
    pub base: u64,
    pub code: Arc<Code>,
    /// The descriptors of the kernels that are not the program's own.
    pub runtime_kernels: Vec<u64>,
    /// Whether it holds target regions that clang compiled.
    pub is_from_clang: bool,
    is_from_gcc: bool,
}

impl Loaded {
    /// Whether it holds `pc`, and GCC compiled it.
    pub fn is_gcc_code(&self, pc: u64) -> bool {
        self.is_from_gcc && self.code.range().contains(&pc)
    }
}

pub fn load(
    memory: &Memory,
    agent: u64,
    arch: Arch,
    image: &[u8],
) -> Result<(Loaded, Vec<Symbol>), Refusal> {
    let invalid =
        |cause| (Status::INVALID_CODE_OBJECT, format!("cannot load a GPU code object: {cause}"));
    let (header, segments, size) = parse(image).map_err(invalid)?;
    if Arch::from_elf_flags(header.e_flags(LE)) != Some(arch) {
        let cause = format!("cannot load a GPU code object: it was not built for {}", arch.name());
        return Err((Status::INCOMPATIBLE_ARGUMENTS, cause));
    }
    let base = memory.allocate(Pool::Device(agent), size, Owner::Simulator)?;
    let loader = Loader { memory, image, base, size };
    loader.fill(arch, header, &segments).map_err(|cause| {
        memory.free(base, Owner::Simulator);
        invalid(cause)
    })
}

/// The header, the segments to load, and the size that they span from address 0.
fn parse(image: &[u8]) -> Result<(&Header, Vec<&Segment>, u64)> {
    let header = Header::parse(image)?;
    if header.e_machine(LE) != elf::EM_AMDGPU || header.e_type(LE) != elf::ET_DYN {
        return Err("it is not a linked AMDGPU image".into());
    }
    if !ABI_VERSIONS.contains(&header.e_ident.abi_version) {
        return Err("its code object version is not 3, 4, 5 or 6".into());
    }
    let all = header.program_headers(LE, image)?;
    let segments: Vec<_> =
        all.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD).collect();
    let size = segments.iter().map(|segment| addresses(segment).end).max().unwrap_or(0);
    if size == 0 || segments.len() > MAX_SEGMENTS {
        return Err(format!("it needs 1 to {MAX_SEGMENTS} segments to load").into());
    }
    Ok((header, segments, size))
}

fn addresses(segment: &Segment) -> Range<u64> {
    segment.p_vaddr(LE)..segment.p_vaddr(LE).saturating_add(segment.p_memsz(LE))
}

struct Loader<'a> {
    memory: &'a Memory,
    image: &'a [u8],
    base: u64,
    size: u64,
}

impl Loader<'_> {
    fn fill(
        &self,
        arch: Arch,
        header: &Header,
        segments: &[&Segment],
    ) -> Result<(Loaded, Vec<Symbol>)> {
        for segment in segments {
            let bytes = segment.data(LE, self.image).map_err(|()| "a segment is cut short")?;
            self.store(segment.p_vaddr(LE), bytes)?;
        }
        let sections = header.sections(LE, self.image)?;
        let table = sections.symbols(LE, self.image, elf::SHT_DYNSYM)?;
        self.relocate(&sections, &table)?;
        let symbols = self.exports(&table, segments)?;
        let runtime_kernels = symbols.iter().filter(|symbol| gpu::is_runtime_kernel(&symbol.name));
        let runtime_kernels = runtime_kernels.map(|symbol| symbol.address).collect();
        let code = Arc::new(self.code(arch, segments)?);
        let is_from_clang =
            symbols.iter().any(|symbol| symbol.name.starts_with("__omp_offloading_"));
        let is_from_gcc = symbols.iter().any(|symbol| symbol.name == "_init_array.kd");
        Ok((Loaded { base: self.base, code, runtime_kernels, is_from_clang, is_from_gcc }, symbols))
    }

    /// Where `size` bytes at the image's `address` are on the device.
    fn place(&self, address: u64, size: u64) -> Result<u64> {
        // GCC puts an empty table of variables in a section that is not loaded.
        if size > 0 && address.saturating_add(size) > self.size {
            return Err(format!("address {address:#x} is outside its segments").into());
        }
        Ok(self.base.wrapping_add(address))
    }

    fn store(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let place = self.place(address, bytes.len() as u64)?;
        if !bytes.is_empty() {
            self.memory.store(place, bytes).map_err(|_| "its memory is gone")?;
        }
        Ok(())
    }

    fn relocate(&self, sections: &Sections, symbols: &Symbols) -> Result<()> {
        const NONE: u32 = 0;
        const ABS32_LO: u32 = 1;
        const ABS32_HI: u32 = 2;
        const ABS64: u32 = 3;
        const ABS32: u32 = 6;
        const RELATIVE64: u32 = 13;
        let mut room = self.image.len();
        let is_loaded = |flags| flags & u64::from(elf::SHF_ALLOC) != 0;
        for section in sections.iter().filter(|section| is_loaded(section.sh_flags(LE))) {
            let Some((relocations, _)) = section.rela(LE, self.image)? else { continue };
            room = room.checked_sub(size_of_val(relocations)).ok_or("its relocations overlap")?;
            for relocation in relocations {
                let addend = relocation.r_addend(LE);
                let absolute = || -> Result<u64> {
                    let symbol = relocation.symbol(LE, false);
                    let value = symbol.map_or(Ok(0), |index| self.value(symbols, index))?;
                    Ok(value.wrapping_add_signed(addend))
                };
                let (value, size) = match relocation.r_type(LE, false) {
                    NONE => continue,
                    ABS32_LO | ABS32 => (absolute()?, 4),
                    ABS32_HI => (absolute()? >> 32, 4),
                    ABS64 => (absolute()?, 8),
                    RELATIVE64 => (self.base.wrapping_add_signed(addend), 8),
                    other => return Err(format!("relocation type {other} is not supported").into()),
                };
                self.store(relocation.r_offset(LE), &value.to_le_bytes()[..size])?;
            }
        }
        Ok(())
    }

    fn value(&self, symbols: &Symbols, index: SymbolIndex) -> Result<u64> {
        let symbol = symbols.symbol(index)?;
        match symbol.st_shndx(LE) {
            elf::SHN_UNDEF if symbol.is_weak() => Ok(0),
            elf::SHN_UNDEF => {
                let name = symbols.symbol_name(LE, symbol)?.escape_ascii();
                Err(format!("it uses `{name}`, which it does not define").into())
            }
            elf::SHN_ABS => Ok(symbol.st_value(LE)),
            _ => Ok(self.base.wrapping_add(symbol.st_value(LE))),
        }
    }

    fn exports(&self, table: &Symbols, segments: &[&Segment]) -> Result<Vec<Symbol>> {
        let mut room = MAX_IMAGE_SIZE;
        let objects = table.iter().filter(|symbol| symbol.st_type() == elf::STT_OBJECT);
        let defined =
            objects.filter(|symbol| (1..elf::SHN_LORESERVE).contains(&symbol.st_shndx(LE)));
        let export = |symbol: &elf::Sym64<LE>| {
            let name = table.symbol_name(LE, symbol)?;
            room = room.checked_sub(name.len() as u64).ok_or("its symbols' names are too long")?;
            let size = symbol.st_size(LE);
            let address = self.place(symbol.st_value(LE), size)?;
            let kind = if name.ends_with(b".kd") {
                let found = Descriptor::read(self.memory, address);
                let kernel = found.ok_or("a kernel's descriptor is cut short")?;
                SymbolKind::Kernel {
                    arguments_size: kernel.arguments_size.into(),
                    local_size: kernel.local_size.into(),
                    private_size: kernel.private_size.into(),
                    stack_grows: kernel.stack_grows(),
                }
            } else {
                let mut writable =
                    segments.iter().filter(|segment| segment.p_flags(LE) & elf::PF_W != 0);
                let is_constant =
                    !writable.any(|segment| addresses(segment).contains(&symbol.st_value(LE)));
                SymbolKind::Variable { size, is_constant }
            };
            Ok(Symbol { name: String::from_utf8_lossy(name).into_owned(), address, kind })
        };
        defined.map(export).collect()
    }

    fn code(&self, arch: Arch, segments: &[&Segment]) -> Result<Code> {
        let executable = segments.iter().filter(|segment| segment.p_flags(LE) & elf::PF_X != 0);
        let ranges = executable.map(|segment| addresses(segment)).filter(|range| !range.is_empty());
        let Some(span) = ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
            return Ok(Code::new(arch, self.base, &[]));
        };
        // Unlike data, code is copied, so a small image must not claim much of it.
        if span.end - span.start > self.image.len() as u64 || !span.start.is_multiple_of(4) {
            return Err("its instructions are misaligned, or more than the image holds".into());
        }
        let start = self.base + span.start;
        let mut bytes = vec![0; (span.end - span.start) as usize];
        self.memory.load(start, &mut bytes).map_err(|_| "its memory is gone")?;
        self.memory.protect_code(self.base, start..self.base + span.end);
        Ok(Code::new(arch, start, &bytes))
    }
}
