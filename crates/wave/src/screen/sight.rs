//! What a formula sees of a wave besides its registers. `None` means that only the debugger can tell.

use std::ops::Range;

use gpu::AddressSpace;

use crate::machine::Machine;
use crate::state::locate;
use crate::{Code, LANES, Mapping, Place, Position, Region, Simd, Wave};

pub(super) struct Sight<'m> {
    pub position: Position,
    pub simd: Simd,
    scratch: Range<u64>,
    /// The debugger reads this without its breakpoints.
    code: Range<u64>,
    /// The last two that were read, kept apart from those that the program's accesses remember.
    regions: [Region<'m>; 2],
}

impl<'m> Sight<'m> {
    pub fn new(wave: &Wave, code: &Code) -> Self {
        Self {
            position: wave.position,
            simd: code.target().simd,
            scratch: wave.scratch.clone(),
            code: code.range(),
            regions: [Region::EMPTY; 2],
        }
    }

    /// The `size` bytes that `lane` has at an address.
    #[inline(always)]
    pub fn load(
        &mut self,
        machine: &Machine<'m>,
        lane: usize,
        (space, address): (AddressSpace, u64),
        size: u8,
    ) -> Option<u64> {
        let (place, contiguous) =
            locate(&self.scratch, machine.apertures, lane as u32, space, address)?;
        Some(match size {
            2.. if contiguous < size.into() => {
                self.load_halves(machine, lane, (space, address), size / 2)?
            }
            1 => u8::from_le_bytes(self.read(machine, place)?).into(),
            2 => u16::from_le_bytes(self.read(machine, place)?).into(),
            4 => u32::from_le_bytes(self.read(machine, place)?).into(),
            8 => u64::from_le_bytes(self.read(machine, place)?),
            _ => return None,
        })
    }

    #[inline(never)]
    fn load_halves(
        &mut self,
        machine: &Machine<'m>,
        lane: usize,
        (space, address): (AddressSpace, u64),
        half: u8,
    ) -> Option<u64> {
        let low = self.load(machine, lane, (space, address), half)?;
        let high = self.load(machine, lane, (space, address.wrapping_add(half.into())), half)?;
        Some(low | high << (8 * half))
    }

    /// Every lane's copy of an aligned word of private memory. They lie side by side.
    #[inline(always)]
    pub fn private_words(&mut self, machine: &Machine<'m>, at: u64) -> Option<[u8; 4 * LANES]> {
        let place =
            |lane| locate(&self.scratch, machine.apertures, lane, AddressSpace::PRIVATE_LANE, at);
        let ((first, _), _) = place(0).zip(place(LANES as u32 - 1))?;
        self.read(machine, first)
    }

    #[inline(always)]
    fn read<const N: usize>(&mut self, machine: &Machine<'m>, place: Place) -> Option<[u8; N]> {
        match place {
            Place::Local(offset) => machine.lds.load(offset),
            Place::Global(address) => match self.regions[0].load(address) {
                Some(bytes) => Some(bytes),
                None => self.region(machine, address)?.load(address),
            },
        }
    }

    #[inline(never)]
    fn region(&mut self, machine: &Machine<'m>, address: u64) -> Option<Region<'m>> {
        let region = match self.regions[1] {
            known if known.contains(address) => known,
            _ => match machine.memory.resolve(address) {
                Mapping::Direct(region) => region,
                _ => return None,
            },
        };
        if self.code.contains(&address) {
            return None;
        }
        // One that also holds the code is not remembered, so that each address is looked at.
        if !region.contains(self.code.start) {
            self.regions = [region, self.regions[0]];
        }
        Some(region)
    }
}
