//! The last accesses to each word of an address space: 6 bytes for each byte.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::clock::Span;
use crate::pieces;

const PAGE_WORDS: usize = 256;
const PAGE: u64 = 4 * PAGE_WORDS as u64;

/// One access to some bytes of a word. The default touched none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    pub const SITES: u32 = 1 << 15;
    pub const WAVES: u32 = 1 << 24;
    pub const LAST_TIME: u32 = (1 << 20) - 1;
    const BYTES: u64 = 0xf;
    const REDUNDANT: u64 = 0x10;

    /// It has no bytes yet.
    pub fn new(wave: u32, time: u32, site: u16) -> Self {
        Self(u64::from(time) << 44 | u64::from(wave) << 20 | u64::from(site) << 5)
    }

    #[inline]
    pub fn with_bytes(self, mask: u8) -> Self {
        Self(self.0 | u64::from(mask))
    }

    /// A bit for each byte of the word.
    #[inline]
    pub fn bytes(self) -> u8 {
        (self.0 & Self::BYTES) as u8
    }

    /// The same for a write of the value that another wave has written too.
    pub fn redundant(self) -> Self {
        Self(self.0 | Self::REDUNDANT)
    }

    #[inline]
    pub fn is_redundant(self) -> bool {
        self.0 & Self::REDUNDANT != 0
    }

    pub fn site(self) -> usize {
        (self.0 >> 5) as usize % Self::SITES as usize
    }

    #[inline]
    pub fn wave(self) -> u32 {
        (self.0 >> 20) as u32 % Self::WAVES
    }

    /// Its wave, up to its time.
    #[inline]
    pub fn span(self) -> Span {
        Span { first: self.wave(), last: self.wave(), time: (self.0 >> 44) as u32 }
    }

    /// Whether both are by one wave at one time.
    #[inline]
    pub fn is_with(self, other: Self) -> bool {
        (self.0 ^ other.0) >> 20 == 0
    }
}

/// What is remembered of a word.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub write: Stamp,
    /// The last read, and one by another wave. So a writer always finds one that is not its own.
    pub reads: [Stamp; 2],
}

#[derive(Default)]
pub struct History(FxHashMap<u64, Box<[Cell]>>);

impl History {
    /// Shows `visit` each word that `range` touches, with its address and the mask of those bytes.
    #[inline(always)]
    pub fn visit(&mut self, range: Range<u64>, mut visit: impl FnMut(&mut Cell, u64, u8)) {
        for Range { start, end } in pieces(range, PAGE) {
            let blank = || vec![Cell::default(); PAGE_WORDS].into();
            let page = self.0.entry(start / PAGE).or_insert_with(blank);
            let cells = &mut page[(start % PAGE / 4) as usize..=((end - 1) % PAGE / 4) as usize];
            let (mut address, mut mask) = (start & !3, 0xf << (start % 4) & 0xf);
            for cell in cells {
                if end - address < 4 {
                    mask &= !(0xf << (end - address));
                }
                visit(cell, address, mask);
                (address, mask) = (address.wrapping_add(4), 0xf);
            }
        }
    }

    /// The word at `address`, if anything near it has been accessed.
    pub fn cell(&self, address: u64) -> Option<&Cell> {
        self.0.get(&(address / PAGE))?.get((address % PAGE / 4) as usize)
    }

    /// Forgets whole pages, which have a new owner.
    pub fn forget(&mut self, range: Range<u64>) {
        pieces(range, PAGE).for_each(|piece| drop(self.0.remove(&(piece.start / PAGE))));
    }
}
