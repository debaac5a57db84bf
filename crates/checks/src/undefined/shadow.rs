//! Which bytes of an address space are undefined, and why.
//!
//! Nearly every page is wholly written or wholly unwritten, and takes no room. One that is partly
//! written takes a bit for each byte, and two bytes once different reads have been copied into it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Mark;
use crate::pieces;

const PAGE: u64 = 1 << 12;
const PAGES_IN_CHUNK: u64 = 1 << 9;
const CHUNK: u64 = PAGE * PAGES_IN_CHUNK;

#[derive(Clone)]
enum Page {
    Uniform(Mark),
    /// The bytes whose bit is set have this mark, and the others are defined.
    Partial(Mark, Box<[u64; PAGE as usize / 64]>),
    /// With the number of bytes that are not defined.
    Mixed(u16, Box<[Mark]>),
}

enum Chunk {
    Uniform(Mark),
    Pages(Box<[Page]>),
}

/// Bytes are defined until they are marked.
#[derive(Default)]
pub struct Shadow(FxHashMap<u64, Chunk>);

fn in_page(piece: &Range<u64>) -> Range<usize> {
    let start = (piece.start % PAGE) as usize;
    start..start + (piece.end - piece.start) as usize
}

fn page_index(address: u64) -> usize {
    (address / PAGE % PAGES_IN_CHUNK) as usize
}

fn undefined_in(marks: &[Mark]) -> u16 {
    marks.iter().map(|&mark| u16::from(mark != Mark::DEFINED)).sum()
}

/// The words of a page's bits that stand for `bytes`, each with the mask of those bits.
#[inline]
fn masks(bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    pieces(bytes.start as u64..bytes.end as u64, 64).map(|Range { start, end }| {
        (start as usize / 64, u64::MAX >> (64 - (end - start)) << (start % 64))
    })
}

impl Page {
    fn get(&self, byte: usize) -> Mark {
        match self {
            Self::Partial(_, bits) if bits[byte / 64] >> (byte % 64) & 1 == 0 => Mark::DEFINED,
            Self::Uniform(mark) | Self::Partial(mark, _) => *mark,
            Self::Mixed(_, marks) => marks[byte],
        }
    }

    #[inline]
    fn is_defined(&self, bytes: Range<usize>) -> bool {
        match self {
            Self::Uniform(mark) => *mark == Mark::DEFINED,
            Self::Partial(_, bits) => masks(bytes).all(|(word, mask)| bits[word] & mask == 0),
            Self::Mixed(_, marks) => undefined_in(&marks[bytes]) == 0,
        }
    }

    fn set(&mut self, bytes: Range<usize>, mark: Mark) {
        let defines = mark == Mark::DEFINED;
        match self {
            Self::Uniform(old) if *old == mark => {}
            _ if bytes.len() == PAGE as usize => *self = Self::Uniform(mark),
            Self::Uniform(old) => {
                *self = match *old {
                    Mark::DEFINED => Self::Partial(mark, Box::new([0; _])),
                    old => Self::Partial(old, Box::new([u64::MAX; _])),
                };
                self.set(bytes, mark);
            }
            Self::Partial(old, bits) if defines || *old == mark => {
                let mut left = 0;
                for (word, mask) in masks(bytes) {
                    bits[word] = if defines { bits[word] & !mask } else { bits[word] | mask };
                    left |= bits[word];
                }
                if left == 0 && bits.iter().all(|&word| word == 0) {
                    *self = Self::Uniform(Mark::DEFINED);
                }
            }
            Self::Partial(..) => {
                let marks: Box<[_]> = (0..PAGE as usize).map(|byte| self.get(byte)).collect();
                *self = Self::Mixed(undefined_in(&marks), marks);
                self.set(bytes, mark);
            }
            Self::Mixed(undefined, marks) => {
                let marks = &mut marks[bytes];
                *undefined -= undefined_in(marks);
                marks.fill(mark);
                *undefined += if defines { 0 } else { marks.len() as u16 };
                if *undefined == 0 {
                    *self = Self::Uniform(Mark::DEFINED);
                }
            }
        }
    }
}

impl Shadow {
    /// The page at `address`, or else the one mark of all the pages around it.
    #[inline]
    fn page(&self, address: u64) -> Result<&Page, Mark> {
        match self.0.get(&(address / CHUNK)) {
            None => Err(Mark::DEFINED),
            Some(Chunk::Uniform(mark)) => Err(*mark),
            Some(Chunk::Pages(pages)) => Ok(&pages[page_index(address)]),
        }
    }

    pub fn get(&self, address: u64) -> Mark {
        self.page(address).map_or_else(|mark| mark, |page| page.get((address % PAGE) as usize))
    }

    #[inline]
    pub fn is_defined(&self, range: Range<u64>) -> bool {
        pieces(range, PAGE).all(|piece| match self.page(piece.start) {
            Ok(page) => page.is_defined(in_page(&piece)),
            Err(mark) => mark == Mark::DEFINED,
        })
    }

    #[inline]
    pub fn set(&mut self, range: Range<u64>, mark: Mark) {
        for piece in pieces(range, CHUNK) {
            let key = piece.start / CHUNK;
            let chunk = match (self.0.get_mut(&key), mark) {
                (None, Mark::DEFINED) => continue,
                (Some(chunk), _) => chunk,
                (None, _) => self.0.entry(key).or_insert(Chunk::Uniform(Mark::DEFINED)),
            };
            if piece.end - piece.start == CHUNK {
                *chunk = Chunk::Uniform(mark);
                continue;
            }
            if let Chunk::Uniform(old) = *chunk {
                *chunk = Chunk::Pages(vec![Page::Uniform(old); PAGES_IN_CHUNK as usize].into());
            }
            if let Chunk::Pages(pages) = chunk {
                for part in pieces(piece, PAGE) {
                    pages[page_index(part.start)].set(in_page(&part), mark);
                }
            }
        }
    }

    /// Gives the bytes from `to` on the marks of those in `from`.
    pub fn copy(&mut self, to: u64, from: Range<u64>) {
        let moved = |address: u64| to.saturating_add(address - from.start);
        for piece in pieces(from.clone(), PAGE) {
            match self.page(piece.start) {
                Err(mark) | Ok(&Page::Uniform(mark)) => {
                    self.set(moved(piece.start)..moved(piece.end), mark)
                }
                Ok(page) => {
                    let marks: Vec<_> = in_page(&piece).map(|byte| page.get(byte)).collect();
                    let mut start = moved(piece.start);
                    for run in marks.chunk_by(Mark::eq) {
                        let end = start.saturating_add(run.len() as u64);
                        self.set(std::mem::replace(&mut start, end)..end, run[0]);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_agree_with_a_plain_array() {
        const SIZE: u64 = 2 * CHUNK + 3 * PAGE;
        let (mut shadow, mut plain) = (Shadow::default(), vec![Mark::DEFINED; SIZE as usize]);
        let mut state = 1_u64;
        let mut below = |limit: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % limit
        };
        for round in 0..400 {
            let length = below([9, PAGE * 3, SIZE][round % 3]);
            let start = below(SIZE - length);
            let (range, end) = (start as usize..(start + length) as usize, start + length);
            if round % 5 == 0 && end + length < SIZE {
                shadow.copy(end, start..end);
                plain.copy_within(range, end as usize);
            } else {
                let mark = Mark(below(3) as u16);
                shadow.set(start..end, mark);
                plain[range].fill(mark);
            }
            let around = end.saturating_sub(5)..(end + 5).min(SIZE);
            let expected = around.clone().all(|at| plain[at as usize] == Mark::DEFINED);
            assert_eq!(shadow.is_defined(around), expected);
        }
        assert!((0..SIZE).all(|at| shadow.get(at) == plain[at as usize]));
    }
}
