//! An executable, a shared library or a GPU code object.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object::elf;

use crate::dwarf::Dwarf;
use crate::elf::symbols::SymbolTable;
use crate::elf::{Bytes, Elf};
use crate::producers::gcc_registers::Histories;
use crate::unwind::CallFrameIndex;
use crate::{
    Architecture, DebugSearch, Dependencies, Error, FileAddress, GpuImage, OpenError, Result,
    Segment, Symbol, TlsSegment,
};

/// An ELF file and its debug information. Opening one reads its headers only.
pub struct Module {
    elf: Arc<Elf>,
    architecture: Architecture,
    segments: Vec<Segment>,
    address_range: Range<FileAddress>,
    search: DebugSearch,
    separate: OnceLock<Option<Arc<Elf>>>,
    symbols: OnceLock<SymbolTable>,
    dwarf: OnceLock<Dwarf>,
    call_frames: CallFrameIndex,
    pub(crate) register_histories: Histories,
    pub(crate) llvm_rules: crate::producers::llvm_frames::KnownRules,
    relative_pointers: OnceLock<Vec<(FileAddress, u64)>>,
    gpu_images: OnceLock<Vec<GpuImage>>,
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Module({})", self.path().display())
    }
}

impl Module {
    /// Maps the file at `path`.
    pub fn open(path: impl AsRef<Path>, search: &DebugSearch) -> Result<Arc<Self>> {
        let path = path.as_ref();
        let module = Bytes::map(path).and_then(|bytes| Self::parse(path.into(), bytes, search));
        module.map_err(|reason| Error::Open { path: path.into(), reason })
    }

    /// Reads a file that exists only in memory: the vDSO, or a loaded code object.
    pub fn from_bytes(
        name: impl Into<PathBuf>,
        bytes: Vec<u8>,
        search: &DebugSearch,
    ) -> Result<Arc<Self>> {
        let path = name.into();
        let module = Self::parse(path.clone(), Bytes::new(bytes), search);
        module.map_err(|reason| Error::Open { path, reason })
    }

    pub(crate) fn parse(
        path: PathBuf,
        bytes: Bytes,
        search: &DebugSearch,
    ) -> Result<Arc<Self>, OpenError> {
        let elf = Elf::parse(path, bytes)?;
        let architecture = match elf.machine() {
            elf::EM_X86_64 => Architecture::X86_64,
            elf::EM_AMDGPU => Architecture::Amdgpu,
            elf::EM_AARCH64 => return Err(OpenError::WrongArchitecture("AArch64".into())),
            other => return Err(OpenError::WrongArchitecture(format!("ELF machine {other}"))),
        };
        match elf.kind() {
            elf::ET_EXEC | elf::ET_DYN => {}
            elf::ET_REL => return Err(OpenError::WrongKind("an object file")),
            elf::ET_CORE => return Err(OpenError::WrongKind("a core file")),
            _ => return Err(OpenError::Truncated),
        }
        let segments = elf.segments();
        if segments.iter().any(|s| s.file_size > 0 && elf.at(s.file_offset, s.file_size).is_none())
        {
            return Err(OpenError::Truncated);
        }
        let start = segments.iter().map(|segment| segment.range.start).min().unwrap_or_default();
        let end = segments.iter().map(|segment| segment.range.end).max().unwrap_or_default();
        Ok(Arc::new(Self {
            elf: Arc::new(elf),
            architecture,
            segments,
            address_range: start..end,
            search: search.clone(),
            separate: OnceLock::new(),
            symbols: OnceLock::new(),
            dwarf: OnceLock::new(),
            call_frames: CallFrameIndex::default(),
            register_histories: Histories::default(),
            llvm_rules: Default::default(),
            relative_pointers: OnceLock::new(),
            gpu_images: OnceLock::new(),
        }))
    }

    /// The path or name that it was opened by.
    pub fn path(&self) -> &Path {
        &self.elf.path
    }

    /// The whole ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.elf.bytes
    }

    /// What its code runs on.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// The GPU that it was built for, such as `gfx906`.
    pub fn gpu_name(&self) -> Option<&'static str> {
        self.elf.gpu_name().filter(|_| self.architecture == Architecture::Amdgpu)
    }

    /// Where execution starts.
    pub fn entry(&self) -> FileAddress {
        self.elf.entry()
    }

    /// Whether the loader chooses its address.
    pub fn is_position_independent(&self) -> bool {
        self.elf.kind() == elf::ET_DYN
    }

    /// The dynamic loader that it asks for.
    pub fn interpreter(&self) -> Option<PathBuf> {
        self.elf.interpreter()
    }

    /// The libraries that it needs.
    pub fn dependencies(&self) -> Dependencies {
        self.elf.dependencies()
    }

    /// The address of its dynamic section.
    pub fn dynamic_address(&self) -> Option<FileAddress> {
        self.elf.dynamic_address()
    }

    /// What the loader maps.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// From the start of the first segment to the end of the last.
    pub fn address_range(&self) -> Range<FileAddress> {
        self.address_range.clone()
    }

    /// The `.text` section.
    pub fn text_range(&self) -> Option<Range<FileAddress>> {
        self.section_range(".text")
    }

    /// Its thread-local storage.
    pub fn tls(&self) -> Option<TlsSegment> {
        self.elf.tls()
    }

    /// The linker's fingerprint of it.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.elf.build_id()
    }

    /// Whether there is DWARF, here or in a separate file. Inflates nothing.
    pub fn has_debug_info(&self) -> bool {
        self.debug_elf().section(".debug_info").is_some()
    }

    /// Has [`take_omissions`](crate::take_omissions) tell of the debug information that is too large
    /// to be read, before any question needs it.
    pub fn omit_oversized_sections(&self) {
        self.debug_elf().omit_oversized_sections();
    }

    /// The separate file that holds its debug information.
    pub fn debug_file(&self) -> Option<&Path> {
        self.separate().map(|file| file.path.as_path())
    }

    /// Whether it has a full symbol table, here or in a separate file.
    pub fn has_symbols(&self) -> bool {
        self.elf.has_symbols() || self.debug_elf().has_symbols()
    }

    /// How many bytes of compressed debug information the questions so far have needed.
    pub fn inflated_size(&self) -> usize {
        self.debug_elf().inflated_size()
    }

    /// The name of the section that holds `address`.
    pub fn section_at(&self, address: FileAddress) -> Option<&str> {
        let mut sections = self.elf.sections.iter();
        sections.find(|s| s.is_mapped() && s.range.contains(&address)).map(|s| s.name.as_str())
    }

    /// The addresses of the section called `name`.
    pub fn section_range(&self, name: &str) -> Option<Range<FileAddress>> {
        let mut sections = self.elf.sections.iter();
        sections.find(|s| s.is_mapped() && s.name == name).map(|s| s.range.clone())
    }

    /// Reads memory as it would be when loaded with bias 0.
    pub fn read(&self, address: FileAddress, buffer: &mut [u8]) -> Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            let here = address + done as u64;
            let segment = self.segment_at(here).ok_or(Error::Memory(here.0))?;
            let size = (buffer.len() - done).min((segment.range.end.0 - here.0) as usize);
            let stored = self.stored_at(here);
            let (filled, zeroed) = buffer[done..done + size].split_at_mut(size.min(stored.len()));
            filled.copy_from_slice(&stored[..filled.len()]);
            zeroed.fill(0);
            done += size;
        }
        if self.segment_at(address).is_some_and(|segment| segment.writable) {
            self.relocate(address, buffer);
        }
        Ok(())
    }

    fn relocate(&self, address: FileAddress, buffer: &mut [u8]) {
        let pointers = self.relative_pointers.get_or_init(|| self.elf.relative_pointers());
        let first = pointers.partition_point(|(place, _)| *place + 8 <= address);
        let end = address + buffer.len() as u64;
        for (place, value) in pointers[first..].iter().take_while(|(place, _)| *place < end) {
            for (index, byte) in (0..).zip(value.to_le_bytes()) {
                if let Some(slot) = buffer.get_mut((*place + index - address.0).0 as usize) {
                    *slot = byte;
                }
            }
        }
    }

    /// The GPU code objects inside it.
    pub fn gpu_images(&self) -> &[GpuImage] {
        self.gpu_images.get_or_init(|| self.elf.gpu_images(&self.search))
    }

    /// The defined symbols with this exact ELF name, globals first. `puts@plt` names a stub.
    pub fn symbols_named(&self, name: &str) -> Vec<Symbol> {
        self.symbol_table().named(name)
    }

    /// The symbol that covers `address`.
    pub fn symbol_at(&self, address: FileAddress) -> Option<Symbol> {
        self.symbol_table().at(address)
    }

    /// Every defined symbol and PLT stub.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.symbol_table().filtered(|_| true)
    }

    fn segment_at(&self, address: FileAddress) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.range.contains(&address))
    }

    pub(crate) fn is_code(&self, address: FileAddress) -> bool {
        self.segment_at(address).is_some_and(|segment| segment.executable)
    }

    /// The file's bytes from `address` to the end of its segment.
    pub(crate) fn stored_at(&self, address: FileAddress) -> &[u8] {
        let stored = self.segment_at(address).and_then(|segment| {
            let whole = self.elf.at(segment.file_offset, segment.file_size)?;
            whole.get((address.0 - segment.range.start.0) as usize..)
        });
        stored.unwrap_or_default()
    }

    fn separate(&self) -> Option<&Arc<Elf>> {
        let find = || match self.elf.section(".debug_info") {
            Some(_) => None,
            None => self.search.debug_file(&self.elf).map(Arc::new),
        };
        self.separate.get_or_init(find).as_ref()
    }

    pub(crate) fn elf(&self) -> &Elf {
        &self.elf
    }

    /// The file to read `.debug_*` sections from.
    pub(crate) fn debug_elf(&self) -> &Arc<Elf> {
        self.separate().unwrap_or(&self.elf)
    }

    pub(crate) fn symbol_table(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| SymbolTable::new(&self.elf, self.separate()))
    }

    pub(crate) fn dwarf(&self) -> &Dwarf {
        self.dwarf.get_or_init(|| {
            let code = self.segments.iter().filter(|s| s.executable).map(|s| s.range.clone());
            let file = self.debug_elf();
            Dwarf::new(file.clone(), self.search.supplement(file), code.collect())
        })
    }

    pub(crate) fn call_frames(&self) -> &CallFrameIndex {
        &self.call_frames
    }
}
