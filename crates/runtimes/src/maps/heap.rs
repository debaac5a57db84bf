//! The blocks of glibc's `malloc`, as far as their headers tell.

use super::Memory;

const FLAGS: u64 = 7;
const PREVIOUS_IS_USED: u64 = 1;
const HAS_OWN_PAGES: u64 = 2;
const MIN_SIZE: u64 = 32;
const MAX_SIZE: u64 = 1 << 40;

/// What looks like a block. Any data might, so this only ever holds a guess back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    start: u64,
    size: u64,
    has_own_pages: bool,
}

impl Chunk {
    /// The block that `malloc` returned `start` for.
    pub fn at(memory: &dyn Memory, start: u64) -> Option<Self> {
        let header = memory.word(start.checked_sub(8).filter(|_| start.is_multiple_of(16))?)?;
        let (size, has_own_pages) = (header & !FLAGS, header & HAS_OWN_PAGES != 0);
        let is_plausible = (MIN_SIZE..MAX_SIZE).contains(&size) && size.is_multiple_of(16);
        let chunk = is_plausible.then_some(Self { start, size, has_own_pages })?;
        memory.word(chunk.end().checked_sub(16)?).map(|_| chunk)
    }

    /// The end of what the program may use.
    pub fn end(self) -> u64 {
        self.start.saturating_add(self.size - 8)
    }

    /// Whether it has been freed, or has become another.
    pub fn is_gone(self, memory: &dyn Memory) -> bool {
        // A small free block stays marked as used, and starts with a link that its address disguises.
        let is_cached = || {
            let link = memory.word(self.start).unwrap_or(0) ^ self.start >> 12;
            link == 0 || Self::at(memory, link).is_some_and(|next| next.size == self.size)
        };
        let is_marked_free = || memory.word(self.end()).is_none_or(|it| it & PREVIOUS_IS_USED == 0);
        Self::at(memory, self.start) != Some(self)
            || !self.has_own_pages && (is_marked_free() || is_cached())
    }
}
