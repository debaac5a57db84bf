//! Memory that is too large to be an input. The input is a list of edits to what a reader looks at.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use fastrand::Rng;

use crate::Draw;
use crate::input::{EXTREMES, Input};

const PAGE: usize = 4096;
const PIECE: usize = 64;
const EDIT_SIZE: usize = 8;

type Reader = Box<dyn Fn(u64, &mut [u8]) -> bool>;

pub struct Memory {
    source: Reader,
    pages: RefCell<HashMap<u64, Option<Vec<u8>>>>,
    /// What was read before the first edit, and so is worth editing.
    pieces: RefCell<Vec<Range<u64>>>,
    edits: RefCell<Option<Vec<Edit>>>,
}

/// An address, and the new bytes there.
pub type Edit = (u64, Vec<u8>);

pub fn seeds() -> Vec<Vec<u8>> {
    let mut random = Rng::with_seed(0);
    (0..16).map(|number| random.bytes(EDIT_SIZE * (number % 4))).collect()
}

impl Memory {
    /// `source` is asked for whole pages.
    pub fn new(source: impl Fn(u64, &mut [u8]) -> bool + 'static) -> Self {
        let source = Box::new(source);
        Self { source, pages: <_>::default(), pieces: <_>::default(), edits: None.into() }
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> bool {
        if address >> 56 != 0 || self.read_original(address, buffer).is_none() {
            return false;
        }
        let Some(edits) = &*self.edits.borrow() else {
            self.note_pieces(address, buffer);
            return true;
        };
        for (at, byte) in edits.iter().flat_map(|(start, bytes)| (*start..).zip(bytes)) {
            if let Some(old) = buffer.get_mut(at.wrapping_sub(address) as usize) {
                *old = *byte;
            }
        }
        true
    }

    pub fn read_original(&self, mut address: u64, mut buffer: &mut [u8]) -> Option<()> {
        let mut pages = self.pages.borrow_mut();
        while !buffer.is_empty() {
            let offset = address as usize % PAGE;
            let page = pages.entry(address - offset as u64).or_insert_with_key(|&start| {
                let mut page = vec![0; PAGE];
                (self.source)(start, &mut page).then_some(page)
            });
            let part = buffer.split_off_mut(..buffer.len().min(PAGE - offset))?;
            part.copy_from_slice(&page.as_ref()?[offset..][..part.len()]);
            address += part.len() as u64;
        }
        Some(())
    }

    /// Of a long read, only the pieces that differ from each other count.
    fn note_pieces(&self, address: u64, bytes: &[u8]) {
        let (mut pieces, mut seen) = (self.pieces.borrow_mut(), HashSet::new());
        for (start, piece) in (address..).step_by(PIECE).zip(bytes.chunks(PIECE)) {
            let range = start..start + piece.len() as u64;
            if seen.insert(piece) && !pieces.contains(&range) {
                pieces.push(range);
            }
        }
    }

    /// Replaces the edits with those that `input` describes, and returns them.
    pub fn edit(&self, input: &[u8]) -> Vec<Edit> {
        let pieces = self.pieces.borrow();
        let piece = |number: u64| &pieces[number as usize % pieces.len()];
        let edit = |record: &[u8]| {
            let mut record = Input(record);
            let Range { start, end } = piece(record.number(2));
            let offset = record.number(1) % (end - start);
            let (kind, operand) = (record.byte(), record.number(4));
            let (value, size) = match kind % 8 {
                0..3 => (operand, 1 << (kind % 8)),
                3 | 4 => (EXTREMES[operand as usize % EXTREMES.len()], 4 * (kind % 8 - 2)),
                // This makes cycles.
                5 => (piece(operand).start & !(operand >> 24), 8),
                _ => {
                    let mut old = [0; 4];
                    self.read_original(start + offset / 4 * 4, &mut old);
                    (u32::from_le_bytes(old).wrapping_add(operand as i8 as u32).into(), 4)
                }
            };
            (start + offset - offset % u64::from(size), value.to_le_bytes()[..size.into()].into())
        };
        let edits: Vec<_> = input.chunks_exact(EDIT_SIZE).take(32).map(edit).collect();
        self.edits.replace(Some(edits.clone()));
        edits
    }
}
