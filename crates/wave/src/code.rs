//! An executable segment, translated block by block as waves reach it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use isa::Arch;

use crate::Simd;
use crate::block::Block;
use crate::translate::{self, FloatMode, MAX_BLOCK_BYTES, Target};

const PAGE_WORDS: usize = 256;
const PAGE_BYTES: usize = PAGE_WORDS * 4;

/// The blocks that start in one page, by the word they start at.
type Page = [OnceLock<Box<Block>>; PAGE_WORDS];
type Pages = Box<[OnceLock<Arc<Page>>]>;

/// The instructions of one executable segment. Any number of threads may run it at once.
///
/// A clone shares what was translated so far, so `Arc::make_mut` is a cheap way to patch.
#[derive(Clone)]
pub struct Code {
    arch: Arch,
    simd: Simd,
    base: u64,
    bytes: Vec<u8>,
    /// Translation depends on the float mode, though nearly every program uses only one.
    pages: Box<[OnceLock<Pages>; FloatMode::COUNT]>,
    pub(crate) gates: Vec<crate::screen::Gate>,
}

impl Code {
    /// The code in `bytes`, loaded at `base`. Nothing is decoded until it runs.
    pub fn new(arch: Arch, base: u64, bytes: &[u8]) -> Self {
        Self::with_simd(arch, base, bytes, Simd::best())
    }

    /// The same, run with the given vector instructions of the host.
    pub fn with_simd(arch: Arch, base: u64, bytes: &[u8], simd: Simd) -> Self {
        let pages = Box::new([const { OnceLock::new() }; FloatMode::COUNT]);
        Self { arch, simd, base, bytes: bytes.to_vec(), pages, gates: Vec::new() }
    }

    /// Its addresses.
    pub fn range(&self) -> Range<u64> {
        self.base..self.base.saturating_add(self.bytes.len() as u64)
    }

    /// Overwrites the code at `address`. Bytes that fall outside it are ignored.
    pub fn patch(&mut self, address: u64, bytes: &[u8]) {
        let start = address.max(self.base);
        let end = address.saturating_add(bytes.len() as u64).min(self.range().end);
        if start >= end {
            return;
        }
        let new = &bytes[(start - address) as usize..(end - address) as usize];
        let offset = (start - self.base) as usize;
        self.bytes[offset..][..new.len()].copy_from_slice(new);
        self.remove_screens();

        let first = offset.saturating_sub(MAX_BLOCK_BYTES) / PAGE_BYTES;
        let last = (offset + new.len() - 1) / PAGE_BYTES;
        for pages in self.pages.iter_mut().filter_map(OnceLock::get_mut) {
            pages[first..=last].fill_with(OnceLock::new);
        }
    }

    pub(crate) fn target(&self) -> Target {
        Target { arch: self.arch, simd: self.simd }
    }

    /// The bytes from `pc` on, if an instruction can start there.
    pub(crate) fn bytes_at(&self, pc: u64) -> Option<&[u8]> {
        let offset = pc.wrapping_sub(self.base) as usize;
        self.bytes.get(offset..).filter(|rest| offset.is_multiple_of(4) && !rest.is_empty())
    }

    /// The block that starts at `pc`.
    #[inline]
    pub(crate) fn block(&self, pc: u64, mode: FloatMode) -> Option<&Block> {
        let bytes = self.bytes_at(pc)?;
        let word = (pc - self.base) as usize / 4;
        let pages = self.pages[mode.index()].get_or_init(|| {
            (0..self.bytes.len().div_ceil(PAGE_BYTES)).map(|_| OnceLock::new()).collect()
        });
        let page = pages[word / PAGE_WORDS]
            .get_or_init(|| Arc::new([const { OnceLock::new() }; PAGE_WORDS]));
        let translate = || Box::new(translate::block(self.target(), mode, pc, bytes));
        Some(page[word % PAGE_WORDS].get_or_init(translate))
    }
}
