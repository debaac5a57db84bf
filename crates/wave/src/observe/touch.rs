//! An access to memory, as an observer sees it.

use std::ops::Range;

use gpu::{Access, AddressSpace, Touched};

use super::RegisterSet;
use crate::LANES;
use crate::memory::{Mapping, Memory, Region};
use crate::registers::{Registers, Slot};

/// What the lanes of a wave are about to do to one address space. The access may yet be refused.
pub struct Touch<'a> {
    /// The instruction's address.
    pub pc: u64,
    /// Global or local. Private memory is shown where it lies in global memory.
    pub space: AddressSpace,
    /// What they do.
    pub access: Access,
    /// How many bytes each lane touches.
    pub size: u32,
    /// The lanes that take part, of which there is one at least. The scalar unit is lane 0.
    pub lanes: u64,
    /// The address of each of those lanes, by its number.
    pub addresses: &'a [u64],
    /// The same bytes as ranges, in the order of the lanes. Most accesses are one range, and the
    /// ranges may overlap.
    pub runs: &'a [Range<u64>],
    /// Where these bytes start among those that the whole instruction moves for a lane.
    pub first_byte: u32,
    /// Whether it bypasses the caches, as atomic and volatile loads do, or is an atomic operation
    /// that returns the old value.
    pub is_coherent: bool,
    /// The registers of a store, and how many of their bytes come before this part.
    pub(super) data: (Registers<'a>, Slot, u32),
    pub(super) memory: &'a dyn Memory,
    pub(super) lds: Region<'a>,
}

impl Touch<'_> {
    /// The numbers of the lanes that take part.
    #[inline]
    pub fn each_lane(&self) -> impl Iterator<Item = usize> + use<> {
        crate::lanes::each(self.lanes)
    }

    /// The lanes that touch the byte at `address`.
    #[inline]
    pub fn lanes_at(&self, address: u64) -> impl Iterator<Item = usize> {
        self.each_lane().filter(move |&lane| self.range(lane).contains(&address))
    }

    /// The bytes that a lane touches.
    #[inline]
    pub fn range(&self, lane: usize) -> Range<u64> {
        self.addresses[lane]..self.addresses[lane].saturating_add(self.size.into())
    }

    /// The same as a violation names them.
    pub fn touched(&self, lane: usize) -> Touched {
        let Self { space, size, access, .. } = *self;
        Touched { space, address: self.addresses[lane], size, access }
    }

    /// The number of the first register that a store takes its data from, and how many bytes of
    /// that it passes over.
    pub fn stored_register(&self) -> Option<(usize, u32)> {
        let (_, slot, skipped) = self.data;
        let number = match slot.index().checked_sub(Slot::vgpr(0).index()) {
            Some(words) => RegisterSet::FIRST_VECTOR + words / LANES,
            None => Some(slot.index()).filter(|&index| index < RegisterSet::SCC)?,
        };
        Some((number, skipped))
    }

    /// The byte that a lane's store writes at `index`.
    pub fn stored_byte(&self, lane: usize, index: u32) -> u8 {
        let (registers, first, skipped) = self.data;
        let byte = (skipped + index.min(self.size - 1)) as usize;
        let word = match first.is_vector() {
            true => registers.lane(first, byte / 4, lane % LANES),
            false => registers.get(first, byte as u8 / 4),
        };
        word.to_le_bytes()[byte % 4]
    }

    /// Whether a lane's store writes anything but what is there already.
    pub fn changes_memory(&self, lane: usize) -> bool {
        let start = self.addresses[lane];
        let mapping = match self.space {
            AddressSpace::LOCAL => Mapping::Direct(self.lds),
            _ => self.memory.resolve(start),
        };
        let present = |address| match mapping {
            Mapping::Direct(region) => region.load(address),
            Mapping::Indirect => {
                let mut byte = [0];
                self.memory.read(address, &mut byte).then_some(byte)
            }
            Mapping::Refused => None,
        };
        (0..self.size).any(|index| {
            present(start.wrapping_add(index.into())) != Some([self.stored_byte(lane, index)])
        })
    }
}
