//! Link-time addresses, and modules placed in memory.

use std::fmt;
use std::ops::{Add, Range, Sub};
use std::sync::Arc;

use crate::{Module, SourceLine, Symbol};

/// An address as the linker assigned it. Addresses in a running program are plain `u64`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileAddress(pub u64);

impl fmt::Debug for FileAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl Add<u64> for FileAddress {
    type Output = Self;

    fn add(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl Sub<u64> for FileAddress {
    type Output = Self;

    fn sub(self, bytes: u64) -> Self {
        Self(self.0.wrapping_sub(bytes))
    }
}

/// A module at its place in a program's memory.
#[derive(Clone, Debug)]
pub struct LoadedModule {
    /// The file.
    pub module: Arc<Module>,
    /// What the loader added to each file address.
    pub bias: u64,
}

impl LoadedModule {
    /// The one of `modules` that [contains](Self::contains) `address`.
    pub fn holding(modules: &[Self], address: u64) -> Option<&Self> {
        modules.iter().find(|loaded| loaded.contains(address))
    }

    /// Where `address` is in memory.
    pub fn to_loaded(&self, address: FileAddress) -> u64 {
        address.0.wrapping_add(self.bias)
    }

    /// Where `range` is in memory.
    pub fn to_loaded_range(&self, range: &Range<FileAddress>) -> Range<u64> {
        self.to_loaded(range.start)..self.to_loaded(range.end)
    }

    /// The file address of `address`.
    pub fn to_file(&self, address: u64) -> FileAddress {
        FileAddress(address.wrapping_sub(self.bias))
    }

    /// Whether `address` lies between the start of the first segment and the end of the last.
    pub fn contains(&self, address: u64) -> bool {
        self.module.address_range().contains(&self.to_file(address))
    }

    /// The ELF symbol that holds `address`, and how far into it that is.
    pub fn symbol_at(&self, address: u64) -> Option<(Symbol, u64)> {
        let symbol = self.module.symbol_at(self.to_file(address))?;
        let offset = address.wrapping_sub(self.to_loaded(symbol.address));
        Some((symbol, offset))
    }

    /// The line of the code at `address`.
    pub fn source_at(&self, address: u64) -> Option<SourceLine> {
        Some(self.module.line_at(self.to_file(address))?.source)
    }
}

impl PartialEq for LoadedModule {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.module, &other.module) && self.bias == other.bias
    }
}

impl Eq for LoadedModule {}
