//! A saved wave, and what the launch hardware and the trap handler leave in its registers.

use gpu::{Exceptions, StopReasons};

use crate::Family;

/// How many lanes a gfx9 wave has.
pub const LANES: usize = 64;

const STATUS_HALT: u32 = 1 << 13;
/// Means nothing to a kernel. The trap handler sets it to show that it has run.
const STATUS_SKIP_EXPORT: u32 = 1 << 18;
const MODE_DEBUG: u32 = 1 << 11;
const MODE_ADDRESS_WATCH: u32 = 1 << 19;

const TRAPSTS_ARITHMETIC: u32 = 0x7f;
const TRAPSTS_WATCHES: u32 = 1 << 7 | 7 << 12;
const TRAPSTS_MEMORY: u32 = 1 << 8;
const TRAPSTS_ILLEGAL: u32 = 1 << 11;
const TRAPSTS_STEPPED: u32 = 1 << 25;
/// Beside [`TRAPSTS_MEMORY`], it tells a page that is not there from an impossible address.
const TRAPSTS_XNACK: u32 = 1 << 28;

const TTMP6_UNKNOWN_ORIGIN: u32 = 1 << 31;
const TTMP6_STOPPED: u32 = 1 << 30;
const TTMP6_WAS_HALTED: u32 = 1 << 29;
const TTMP6_TRAP_SHIFT: u32 = 25;
const TTMP11_PC_SHIFT: u32 = 7;
/// On gfx940, ttmp4 to ttmp6 hold garbage until this is set.
const TTMP11_INITIALISED: u32 = 1 << 31;
const PACKET_MASK: u32 = (1 << 25) - 1;
const NUMBER_BITS: u32 = 6;

const BREAKPOINT_TRAP: u32 = 1;
const ASSERT_TRAP: u32 = 2;
const DEBUG_TRAP: u32 = 3;

/// The registers of one wave in a context-save area.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SavedWave {
    /// The vector registers. Saving rounds their number up.
    pub vgprs: Vec<[u32; LANES]>,
    /// The accumulator registers, likewise.
    pub agprs: Vec<[u32; LANES]>,
    /// The scalar registers, likewise, up to 102.
    pub sgprs: Vec<u32>,
    /// The hardware's pc. For a stopped wave, see [`program_counter`](Self::program_counter).
    pub pc: u64,
    /// EXEC.
    pub exec: u64,
    /// VCC.
    pub vcc: u64,
    /// FLAT_SCRATCH.
    pub flat_scratch: u64,
    /// XNACK_MASK.
    pub xnack_mask: u64,
    /// M0.
    pub m0: u32,
    /// STATUS, whose lowest bit is SCC.
    pub status: u32,
    /// TRAPSTS.
    pub trap_status: u32,
    /// MODE.
    pub mode: u32,
    /// The trap handler's registers. ttmp4 and ttmp5 are the debugger's.
    pub ttmps: [u32; 16],
    /// Its place in the queue's scratch memory, if it has any.
    pub scratch: Option<ScratchSlot>,
}

/// A wave's place in the scratch memory of its queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScratchSlot {
    /// The shader engine; there is room for 4 in every family.
    pub engine: u32,
    /// Its number there, below [`ScratchSlot::PER_ENGINE`].
    pub number: u32,
}

impl ScratchSlot {
    /// How many an engine can have.
    pub const PER_ENGINE: u32 = 512;
    /// Where `compute_tmpring_size`, 4 bytes, is in `amd_queue_t`, counted from its read index.
    pub const RING_SIZE_FIELD: u64 = 12;
    /// The same for the address of the scratch memory. Its size for each chip follows; 8 bytes each.
    pub const BACKING_FIELD: u64 = 32;
    /// The most scratch memory that a wave can have.
    pub const LARGEST: u64 = 0x1fff << 10;

    /// The `compute_tmpring_size` for `slots` waves, below 4,096, of `size` bytes in whole KiB.
    pub fn ring_size(slots: u32, size: u64) -> u32 {
        slots & 0xfff | ((size.min(Self::LARGEST) >> 10) as u32) << 12
    }

    /// Its offset in its chip's scratch memory and its size, given the chip's number of engines.
    pub fn extent(self, ring_size: u32, engines: u32) -> Option<(u64, u64)> {
        let size = u64::from(ring_size >> 12 & 0x1fff) << 10;
        let per_engine = u64::from((ring_size & 0xfff).checked_div(engines)?);
        let index = per_engine * u64::from(self.engine) + u64::from(self.number);
        Some((index.checked_mul(size)?, size))
    }
}

/// What a wave is told when it is launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveOrigin {
    /// The slot of its dispatch's packet in the queue's ring.
    pub packet: u32,
    /// Its workgroup's place in the grid.
    pub workgroup: [u32; 3],
    /// Its place in the workgroup.
    pub number: u32,
}

impl SavedWave {
    /// Sets the trap registers as a launch does.
    pub fn set_origin(&mut self, family: Family, origin: WaveOrigin) {
        let (packet, number) = (origin.packet & PACKET_MASK, origin.number % (1 << NUMBER_BITS));
        self.ttmps[8..11].copy_from_slice(&origin.workgroup);
        (self.ttmps[6], self.ttmps[11]) = match family {
            Family::Gfx940 => (0, packet << NUMBER_BITS | number),
            _ => (packet, number),
        };
    }

    /// What the launch left, unless a debugger has marked it as meaningless. It also is if the
    /// runtime's `ttmp_setup` is 0 and the GPU lacks `HSA_DBG_DISPATCH_INFO_ALWAYS_VALID`.
    pub fn origin(&self, family: Family) -> Option<WaveOrigin> {
        let [.., x, y, z, ttmp11, _, _, _, _] = self.ttmps;
        let packet = if family == Family::Gfx940 { ttmp11 >> NUMBER_BITS } else { self.ttmps[6] };
        (self.ttmp6(family) & TTMP6_UNKNOWN_ORIGIN == 0).then_some(WaveOrigin {
            packet: packet & PACKET_MASK,
            workgroup: [x, y, z],
            number: ttmp11 % (1 << NUMBER_BITS),
        })
    }

    /// Clears what is garbage if the launch has not set the trap registers.
    pub fn forget_origin(&mut self, family: Family) {
        if self.status & STATUS_SKIP_EXPORT == 0 {
            self.ttmps[6] = 0;
        }
        self.ttmps[6] |= TTMP6_UNKNOWN_ORIGIN;
        if family == Family::Gfx940 {
            self.ttmps[11] |= TTMP11_INITIALISED;
        }
    }

    /// STATUS as it was before the trap handler or a debugger stopped it.
    pub fn own_status(&self, family: Family) -> u32 {
        if !self.is_stopped(family) {
            return self.status;
        }
        let halt = if self.ttmps[6] & TTMP6_WAS_HALTED != 0 { STATUS_HALT } else { 0 };
        self.status & !(STATUS_HALT | STATUS_SKIP_EXPORT) | halt
    }

    /// Does what hardware and the runtime's trap handler do when a wave stops for `reasons`. Which
    /// watchpoints it hit is for the caller to put in TRAPSTS.
    pub fn enter_trap_handler(&mut self, family: Family, reasons: StopReasons) {
        let first = |choices: &[(bool, u32)]| choices.iter().find(|it| it.0).map_or(0, |it| it.1);
        self.trap_status |= u32::from(reasons.exceptions.0)
            | first(&[
                (reasons.memory_violation, TRAPSTS_MEMORY | TRAPSTS_XNACK),
                (reasons.address_error, TRAPSTS_MEMORY),
                (reasons.illegal_instruction, TRAPSTS_ILLEGAL),
                (reasons.single_step && family == Family::Gfx940, TRAPSTS_STEPPED),
            ]);
        let trap = first(&[
            (reasons.breakpoint, BREAKPOINT_TRAP),
            (reasons.assert_trap, ASSERT_TRAP),
            (reasons.trap, DEBUG_TRAP),
        ]);
        self.ttmps[6] &= !(TTMP6_WAS_HALTED | 15 << TTMP6_TRAP_SHIFT);
        self.ttmps[6] |= TTMP6_STOPPED | trap << TTMP6_TRAP_SHIFT;
        self.status |= STATUS_HALT | STATUS_SKIP_EXPORT;
        if family.parks() {
            self.ttmps[7] = self.pc as u32;
            self.ttmps[11] &= !(0xffff << TTMP11_PC_SHIFT);
            self.ttmps[11] |= u32::from((self.pc >> 32) as u16) << TTMP11_PC_SHIFT;
        } else {
            self.ttmps[11] |= TTMP11_INITIALISED;
        }
    }

    /// Why it stopped, as far as its registers tell; `None` if it was running.
    pub fn stop_reasons(&self, family: Family) -> Option<StopReasons> {
        let has = |bits| self.trap_status & bits != 0;
        let trap = self.ttmp6(family) >> TTMP6_TRAP_SHIFT & 15;
        let enabled = self.mode >> Exceptions::MODE_SHIFT & TRAPSTS_ARITHMETIC;
        self.is_stopped(family).then_some(StopReasons {
            breakpoint: trap == BREAKPOINT_TRAP,
            assert_trap: trap == ASSERT_TRAP,
            trap: trap >= DEBUG_TRAP,
            single_step: self.is_stepping(),
            memory_violation: has(TRAPSTS_XNACK),
            address_error: has(TRAPSTS_MEMORY) && !has(TRAPSTS_XNACK),
            illegal_instruction: has(TRAPSTS_ILLEGAL),
            watchpoint: has(TRAPSTS_WATCHES) && self.mode & MODE_ADDRESS_WATCH != 0,
            exceptions: Exceptions((self.trap_status & enabled) as u8),
            ..StopReasons::default()
        })
    }

    /// Whether the trap handler or a debugger has stopped it.
    pub fn is_stopped(&self, family: Family) -> bool {
        self.ttmp6(family) & TTMP6_STOPPED != 0
    }

    /// Whether it executes nothing when its queue is resumed.
    pub fn is_halted(&self) -> bool {
        self.status & STATUS_HALT != 0
    }

    /// Whether it traps after each instruction.
    pub fn is_stepping(&self) -> bool {
        self.mode & MODE_DEBUG != 0
    }

    /// The address of its next instruction.
    pub fn program_counter(&self, family: Family) -> u64 {
        match family.parks() && self.is_stopped(family) {
            true => {
                let high = (self.ttmps[11] >> TTMP11_PC_SHIFT) as u16;
                u64::from(high) << 32 | u64::from(self.ttmps[7])
            }
            false => self.pc,
        }
    }

    fn ttmp6(&self, family: Family) -> u32 {
        let is_garbage = family == Family::Gfx940 && self.ttmps[11] & TTMP11_INITIALISED == 0;
        if is_garbage { 0 } else { self.ttmps[6] }
    }
}
