//! The registers of one wave, as a scheduler and a debugger see them.

use std::ops::Range;
use std::sync::Arc;

use gpu::{AddressSpace, Fault};
use isa::register;

use crate::memory::{Apertures, Place, swizzle};
use crate::registers::{File, Slot};
use crate::screen::Position;
use crate::waiting::{GlobalSync, Waiting};

/// How many lanes a wave has.
pub const LANES: usize = 64;

/// One wave.
#[derive(Clone, Debug)]
pub struct Wave {
    /// The address of the next instruction.
    pub pc: u64,
    /// The MODE register. Bits 0 to 7 are a kernel descriptor's `FLOAT_MODE`, bit 8 is
    /// `DX10_CLAMP` and bit 9 is `IEEE_MODE`.
    pub mode: u32,
    /// The TRAPSTS register, which gathers the exceptions that MODE enables.
    pub trap_status: u32,
    /// The global addresses of its scratch memory, for [`locate`](Self::locate). Instructions
    /// find it through FLAT_SCRATCH or a buffer descriptor instead.
    pub scratch: Range<u64>,
    /// Where it is in its launch, for screens.
    pub position: Position,
    pub(crate) file: File,
    pub(crate) executed: u64,
    /// The first refused access that was not reported yet.
    pub(crate) fault: Option<Fault>,
    pub(crate) waiting: Waiting,
    sgpr_count: usize,
    vgpr_count: usize,
    agpr_count: usize,
}

impl Wave {
    /// A wave with up to 102 scalar and 256 vector registers, all zero. Every lane is active,
    /// and MODE is the compilers' default: IEEE, with denormals, rounding to nearest.
    pub fn new(sgpr_count: usize, vgpr_count: usize) -> Self {
        let vgpr_count = vgpr_count.min(register::VGPR_COUNT.into());
        let mut wave = Self {
            pc: 0,
            mode: 0x3f0,
            trap_status: 0,
            scratch: 0..0,
            position: Position::default(),
            file: File::new(vgpr_count),
            executed: 0,
            fault: None,
            waiting: Waiting::default(),
            sgpr_count: sgpr_count.min(register::SGPR_COUNT.into()),
            vgpr_count,
            agpr_count: 0,
        };
        wave.set_exec(u64::MAX);
        wave
    }

    /// The same with up to 256 accumulator registers.
    pub fn with_agprs(mut self, count: usize) -> Self {
        self.agpr_count = count.min(register::VGPR_COUNT.into());
        self
    }

    /// The same with a unit for the `ds_gws_*` instructions, which are illegal without one.
    pub fn with_global_sync(mut self, unit: Option<Arc<GlobalSync>>) -> Self {
        self.waiting.unit = unit;
        self
    }

    /// The scalar registers, from `s0`.
    pub fn sgprs(&self) -> &[u32] {
        &self.file.words()[..self.sgpr_count]
    }

    /// The scalar registers, to change them.
    pub fn sgprs_mut(&mut self) -> &mut [u32] {
        &mut self.file.words_mut()[..self.sgpr_count]
    }

    /// The vector registers, from `v0`.
    pub fn vgprs(&self) -> &[[u32; LANES]] {
        &self.file.words()[Slot::vgpr(0).index()..].as_chunks().0[..self.vgpr_count]
    }

    /// The vector registers, to change them.
    pub fn vgprs_mut(&mut self) -> &mut [[u32; LANES]] {
        &mut self.file.words_mut()[Slot::vgpr(0).index()..].as_chunks_mut().0[..self.vgpr_count]
    }

    /// The accumulator registers, from `a0`. They take no room until they are used.
    pub fn agprs(&self) -> impl ExactSizeIterator<Item = &[u32; LANES]> {
        let rows = self.file.words().get(Slot::agpr(0).index()..).unwrap_or_default().as_chunks().0;
        (0..self.agpr_count).map(|number| rows.get(number).unwrap_or(&[0; LANES]))
    }

    /// The accumulator registers, to change them.
    pub fn agprs_mut(&mut self) -> &mut [[u32; LANES]] {
        self.file.grow(Slot::agpr(self.agpr_count.saturating_sub(1) as u8));
        &mut self.file.words_mut()[Slot::agpr(0).index()..].as_chunks_mut().0[..self.agpr_count]
    }

    /// The mask of active lanes.
    pub fn exec(&self) -> u64 {
        self.file.pair(Slot::EXEC)
    }

    /// Sets the mask of active lanes.
    pub fn set_exec(&mut self, value: u64) {
        self.set_pair(Slot::EXEC, value);
    }

    /// The vector condition code.
    pub fn vcc(&self) -> u64 {
        self.file.pair(Slot::VCC)
    }

    /// Sets the vector condition code.
    pub fn set_vcc(&mut self, value: u64) {
        self.set_pair(Slot::VCC, value);
    }

    /// The base of scratch memory for `flat_*` and `scratch_*` instructions.
    pub fn flat_scratch(&self) -> u64 {
        self.file.pair(Slot::FLAT_SCRATCH)
    }

    /// Sets FLAT_SCRATCH, which on gfx9 a kernel does by itself.
    pub fn set_flat_scratch(&mut self, value: u64) {
        self.set_pair(Slot::FLAT_SCRATCH, value);
    }

    /// The scalar condition code.
    pub fn scc(&self) -> bool {
        self.file.words()[Slot::SCC.index()] != 0
    }

    /// Sets the scalar condition code.
    pub fn set_scc(&mut self, value: bool) {
        self.file.words_mut()[Slot::SCC.index()] = value.into();
    }

    /// The M0 register.
    pub fn m0(&self) -> u32 {
        self.file.words()[Slot::M0.index()]
    }

    /// Sets the M0 register.
    pub fn set_m0(&mut self, value: u32) {
        self.file.words_mut()[Slot::M0.index()] = value;
    }

    /// The STATUS register, of which SCC, EXECZ, VCCZ and VALID are modelled.
    pub fn status(&self) -> u32 {
        crate::machine::status(self.scc(), self.exec(), self.vcc())
    }

    /// How many instructions it has executed.
    pub fn executed(&self) -> u64 {
        self.executed
    }

    /// Where `address` of `space` leads for `lane`, and how many bytes from there on are
    /// contiguous. `None` for an unknown space or lane, and past the end of scratch memory.
    pub fn locate(
        &self,
        apertures: Apertures,
        lane: u32,
        space: AddressSpace,
        address: u64,
    ) -> Option<(Place, u64)> {
        locate(&self.scratch, apertures, lane, space, address)
    }

    fn set_pair(&mut self, low: Slot, value: u64) {
        let halves = [value as u32, (value >> 32) as u32];
        self.file.words_mut()[low.index()..][..2].copy_from_slice(&halves);
    }
}

/// [`Wave::locate`] for the wave that has `scratch`.
#[inline(always)]
pub(crate) fn locate(
    scratch: &Range<u64>,
    apertures: Apertures,
    lane: u32,
    space: AddressSpace,
    address: u64,
) -> Option<(Place, u64)> {
    let (space, address) = match space {
        AddressSpace::GENERIC => apertures.split(address),
        _ => (space, address),
    };
    let in_scratch = |offset: u64, most: u64| {
        let start = scratch.start.checked_add(offset)?;
        let left = scratch.end.checked_sub(start).filter(|&left| left > 0)?;
        Some((Place::Global(start), left.min(most)))
    };
    match space {
        AddressSpace::GLOBAL => Some((Place::Global(address), u64::MAX)),
        AddressSpace::LOCAL => Some((Place::Local(address), u64::MAX)),
        AddressSpace::PRIVATE_WAVE => in_scratch(address, u64::MAX),
        AddressSpace::PRIVATE_LANE if (lane as usize) < LANES => {
            in_scratch(swizzle(address.try_into().ok()?, lane as usize), 4 - address % 4)
        }
        _ => None,
    }
}
