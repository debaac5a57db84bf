//! Reads the host's memory in blocks, for callers that take many words from each.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::Inferior;

const BLOCK: usize = 1024;
const MOST_BLOCKS: usize = 8;

/// The engine's epoch, the inferior's number and the block's address.
type Key = (u64, u32, u64);

/// The last few blocks of stack and code that were read.
#[derive(Default)]
pub(crate) struct BlockCache(RefCell<VecDeque<(Key, Box<[u8; BLOCK]>)>>);

impl BlockCache {
    /// Fills `buffer`, if it lies in one block that can be read.
    pub fn read(&self, epoch: u64, from: &Inferior, address: u64, buffer: &mut [u8]) -> Option<()> {
        let offset = address as usize % BLOCK;
        let part = Some(offset..offset + buffer.len()).filter(|part| part.end <= BLOCK)?;
        let key = (epoch, from.number, address - offset as u64);
        let mut blocks = self.0.borrow_mut();
        if blocks.iter().all(|(known, _)| *known != key) {
            let mut bytes = Box::new([0; BLOCK]);
            from.read_memory(key.2, &mut *bytes).ok()?;
            blocks.truncate(MOST_BLOCKS - 1);
            blocks.push_front((key, bytes));
        }
        buffer.copy_from_slice(&blocks.iter().find(|(known, _)| *known == key)?.1[part]);
        Some(())
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

/// Every block that has been read of one inferior. Its owner clears it when memory may have changed.
#[derive(Default)]
pub(crate) struct Blocks<const SIZE: usize>(RefCell<FxHashMap<u64, Box<[u8; SIZE]>>>);

impl<const SIZE: usize> Blocks<SIZE> {
    /// Fills `buffer`. What does not lie in one block is read afresh.
    pub fn read(&self, from: &Inferior, address: u64, buffer: &mut [u8]) -> Option<()> {
        let offset = address as usize % SIZE;
        if buffer.len() > SIZE - offset {
            return from.read_memory(address, buffer).ok();
        }
        let mut blocks = self.0.borrow_mut();
        let block = match blocks.entry(address - offset as u64) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let mut block = Box::new([0; SIZE]);
                from.read_memory(*slot.key(), &mut *block).ok()?;
                slot.insert(block)
            }
        };
        buffer.copy_from_slice(&block[offset..][..buffer.len()]);
        Some(())
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }
}
