//! Link-time addresses, and modules placed in memory.

use std::fmt;
use std::ops::{Add, Range, Sub};
use std::sync::Arc;

use crate::Module;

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
}

impl PartialEq for LoadedModule {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.module, &other.module) && self.bias == other.bias
    }
}

impl Eq for LoadedModule {}
