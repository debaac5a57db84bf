//! ELF symbols, by name and by address.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use object::{LittleEndian, elf};

use super::{Elf, LE, Section, string_at, text};
use crate::tables::{NameHash, NameTable, RangeMap};
use crate::{FileAddress, demangle};

/// A defined ELF symbol, or a PLT stub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// As the linker knows it, without a version.
    pub name: String,
    /// Its address, or its offset in thread-local storage.
    pub address: FileAddress,
    /// Its size in bytes; 0 if unknown.
    pub size: u64,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether other files can refer to it.
    pub is_global: bool,
}

impl Symbol {
    /// The name of what is `offset` bytes into it: `table`, or `table+8`.
    pub fn name_with(&self, offset: u64) -> String {
        match offset {
            0 => self.demangled(),
            _ => format!("{}+{offset}", self.demangled()),
        }
    }

    /// The name as the source spells it.
    pub fn demangled(&self) -> String {
        demangle(&self.name).unwrap_or_else(|| self.name.clone())
    }
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// Code.
    Function,
    /// The resolver that picks a function when the program is loaded.
    IndirectFunction,
    /// A jump to a function of another module.
    PltStub,
    /// A variable.
    Data,
    /// A variable that each thread has a copy of.
    ThreadLocal,
    /// An address without a type.
    Label,
}

/// A symbol with its name still in the file.
struct Record {
    name: Name,
    address: FileAddress,
    /// The end of its section.
    limit: FileAddress,
    size: u64,
    kind: SymbolKind,
    is_global: bool,
}

enum Name {
    Stored(u32),
    Made(Box<str>),
}

pub(crate) struct SymbolTable {
    file: Arc<Elf>,
    /// The index of the section that holds the names.
    strings: usize,
    records: Vec<Record>,
    by_name: OnceLock<NameTable<u32>>,
    by_address: OnceLock<RangeMap<u32>>,
}

impl Elf {
    pub fn has_symbols(&self) -> bool {
        self.sections_of(elf::SHT_SYMTAB).next().is_some()
    }
}

impl SymbolTable {
    /// The symbols of `module`, whose full table may have been moved to `debug_file`.
    pub fn new(module: &Arc<Elf>, debug_file: Option<&Arc<Elf>>) -> Self {
        let full = [Some(module), debug_file].into_iter().flatten().find(|elf| elf.has_symbols());
        let kind = if full.is_some() { elf::SHT_SYMTAB } else { elf::SHT_DYNSYM };
        let file = full.unwrap_or(module).clone();
        let section = file.sections_of(kind).next();
        let strings = section.map_or(0, |section| section.header.sh_link.get(LE) as usize);
        let mut records = section.map_or_else(Vec::new, |section| Self::read(&file, section));
        records.extend(module.plt_stubs().into_iter().map(|stub| Record {
            name: Name::Made(stub.name.into()),
            address: stub.address,
            limit: stub.address + stub.size,
            size: stub.size,
            kind: stub.kind,
            is_global: stub.is_global,
        }));
        Self { file, strings, records, by_name: OnceLock::new(), by_address: OnceLock::new() }
    }

    fn read(file: &Elf, section: &Section) -> Vec<Record> {
        let symbols = file.records::<elf::Sym64<LittleEndian>>(section);
        let records = symbols.iter().filter_map(|symbol| {
            let home = file.sections.get(usize::from(symbol.st_shndx.get(LE)))?;
            let offset = symbol.st_name.get(LE);
            let kind = match symbol.st_type() {
                _ if offset == 0 || !home.has_flag(elf::SHF_ALLOC) => return None,
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_GNU_IFUNC => SymbolKind::IndirectFunction,
                elf::STT_OBJECT => SymbolKind::Data,
                elf::STT_TLS => SymbolKind::ThreadLocal,
                elf::STT_NOTYPE => SymbolKind::Label,
                _ => return None,
            };
            Some(Record {
                name: Name::Stored(offset),
                address: FileAddress(symbol.st_value.get(LE)),
                limit: home.range.end,
                size: symbol.st_size.get(LE),
                kind,
                is_global: symbol.st_bind() != elf::STB_LOCAL,
            })
        });
        records.collect()
    }

    fn name<'a>(&'a self, record: &'a Record) -> &'a [u8] {
        match record.name {
            Name::Made(ref name) => name.as_bytes(),
            Name::Stored(offset) => {
                let section = self.file.sections.get(self.strings);
                let strings = section.map_or(&[][..], |section| self.file.data(section));
                let name = string_at(strings, offset as usize);
                &name[..memchr::memchr(b'@', name).unwrap_or(name.len())]
            }
        }
    }

    fn symbol(&self, record: &Record) -> Symbol {
        let &Record { address, size, kind, is_global, .. } = record;
        Symbol { name: text(self.name(record)), address, size, kind, is_global }
    }

    /// The symbols whose name passes `filter`.
    pub fn filtered(&self, filter: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = Symbol> {
        let records = self.records.iter().filter(move |record| filter(self.name(record)));
        records.map(|record| self.symbol(record))
    }

    pub fn named(&self, name: &str) -> Vec<Symbol> {
        let index = self.by_name.get_or_init(|| {
            NameTable::new(
                self.records.iter().map(|r| NameHash::of(self.name(r))).zip(0..).collect(),
            )
        });
        let mut found: Vec<_> = (index.candidates(NameHash::of(name.as_bytes())))
            .map(|index| &self.records[index as usize])
            .filter(|record| self.name(record) == name.as_bytes())
            .map(|record| self.symbol(record))
            .collect();
        found.sort_by_key(|symbol| (!symbol.is_global, symbol.address));
        found.dedup_by_key(|symbol| symbol.address);
        found
    }

    pub fn at(&self, address: FileAddress) -> Option<Symbol> {
        let index = *self.by_address.get_or_init(|| self.address_map()).get(address)?;
        Some(self.symbol(&self.records[index as usize]))
    }

    fn address_map(&self) -> RangeMap<u32> {
        let mut records: Vec<_> = self.records.iter().zip(0..).collect();
        records.retain(|(record, _)| record.kind != SymbolKind::ThreadLocal);
        // Of several names for one address, the public one comes first.
        records.sort_by_cached_key(|(record, _)| {
            let underscores = self.name(record).iter().take_while(|&&byte| byte == b'_').count();
            (record.address, record.size == 0, Reverse(record.is_global), underscores)
        });
        records.dedup_by_key(|(record, _)| record.address);
        let mut spans = Vec::with_capacity(records.len());
        let mut covered = FileAddress(0);
        for (position, &(record, index)) in records.iter().enumerate() {
            let end = if record.size > 0 {
                record.address + record.size
            } else if record.address < covered {
                continue;
            } else {
                records.get(position + 1).map_or(record.limit, |n| n.0.address.min(record.limit))
            };
            covered = covered.max(end);
            spans.push((record.address..end, index));
        }
        spans.into_iter().collect()
    }
}
