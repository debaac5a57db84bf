//! The part of a program's own memory that kernels may reach: what it has pinned, or all of it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError, RwLock};

use hsa_wire::layout::{PAGE, PINNED};
use hsa_wire::{Status, limits};

use crate::Refusal;
use crate::peer::Peer;

pub struct HostMemory {
    peer: Peer,
    /// Whole pages. The ranges may overlap or repeat.
    pinned: RwLock<Vec<Range<u64>>>,
    is_unified: AtomicBool,
    /// Makes an update atomic among kernels, though not against host code.
    pub updating: Mutex<()>,
}

fn pages(address: u64, size: u64) -> Option<Range<u64>> {
    let end = address.checked_add(size)?.checked_next_multiple_of(PAGE)?;
    (size > 0).then_some(address - address % PAGE..end)
}

impl HostMemory {
    pub fn new(peer: Peer) -> Self {
        Self {
            peer,
            pinned: RwLock::default(),
            is_unified: false.into(),
            updating: Mutex::default(),
        }
    }

    /// Lets kernels use any address from now on.
    pub fn unify(&self) {
        self.is_unified.store(true, Relaxed);
    }

    pub fn pin(&self, address: u64, size: u64) -> Result<(), Refusal> {
        let refusal =
            |status, cause| (status, format!("cannot pin {size} bytes at {address:#x}: {cause}"));
        let is_mapped = |pages: &Range<u64>| {
            [pages.start, pages.end - 1].iter().all(|&at| self.peer.read(at, 1).is_ok())
        };
        let pages = pages(address, size).filter(is_mapped);
        let pages = pages
            .ok_or_else(|| refusal(Status::INVALID_ARGUMENT, "the program has no such memory"))?;
        let mut pinned = self.pinned.write().unwrap_or_else(PoisonError::into_inner);
        if pinned.len() >= limits::PINNED_RANGES {
            return Err(refusal(Status::OUT_OF_RESOURCES, "too many ranges are pinned"));
        }
        pinned.push(pages);
        Ok(())
    }

    pub fn unpin(&self, address: u64, size: u64) -> Result<(), Refusal> {
        let mut pinned = self.pinned.write().unwrap_or_else(PoisonError::into_inner);
        let index = pinned.iter().position(|range| Some(range) == pages(address, size).as_ref());
        let missing = || (Status::INVALID_ARGUMENT, format!("nothing is pinned at {address:#x}"));
        pinned.swap_remove(index.ok_or_else(missing)?);
        Ok(())
    }

    /// The addresses by which only a GPU knows the pinned memory, in order and without overlaps.
    pub fn aliases(&self) -> Vec<Range<u64>> {
        let mut all = self.pinned.read().unwrap_or_else(PoisonError::into_inner).clone();
        all.sort_by_key(|range| range.start);
        all.dedup_by(|next, last| {
            let overlaps = next.start <= last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        all.into_iter().map(|range| range.start | PINNED..range.end | PINNED).collect()
    }

    /// Pinned memory is reached by either of its addresses.
    fn allows(&self, address: u64, size: usize) -> bool {
        let Some(pages) = pages(address & !PINNED, size as u64) else { return false };
        self.is_unified.load(Relaxed) || {
            let pinned = self.pinned.read().unwrap_or_else(PoisonError::into_inner);
            pages
                .step_by(PAGE as usize)
                .all(|page| pinned.iter().any(|range| range.contains(&page)))
        }
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.allows(address, buffer.len()) && self.peer.read_into(address & !PINNED, buffer).is_ok()
    }

    /// Reads even what no kernel may.
    pub fn peek(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.peer.read_into(address, buffer).is_ok()
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.allows(address, bytes.len()) && self.peer.write(address & !PINNED, bytes).is_ok()
    }
}
