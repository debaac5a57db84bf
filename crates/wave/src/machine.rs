//! What operations see besides the registers, while a wave runs.

use gpu::{Access, AddressSpace, Fault};

use crate::block::{Flow, Op};
use crate::memory::{Apertures, Environment, Mapping, Memory, Region};
use crate::traps::Traps;
use crate::waiting::Waiting;

/// How many regions are remembered. An instruction always looks at the same one first.
pub(crate) const WAYS: usize = 8;

/// The state of a running wave, but for its [`File`](crate::registers::File).
pub(crate) struct Machine<'a> {
    pub(crate) pc: u64,
    pub(crate) executed: u64,
    pub(crate) mode: u32,
    pub(crate) trap_status: u32,
    /// The operand of the trap or message that ended a block.
    pub(crate) argument: u16,
    pub(crate) fault: Option<Fault>,
    pub(crate) waiting: Waiting,
    pub(crate) memory: &'a dyn Memory,
    pub(crate) apertures: Apertures,
    pub(crate) precise_memory: bool,
    pub(crate) watched: &'a [std::ops::Range<u64>],
    pub(crate) traps: Traps,
    pub(crate) lds: Region<'a>,
    pub(crate) observer: Option<&'a mut dyn crate::Observer>,
    regions: [Region<'a>; WAYS],
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub(crate) fn new(wave: &mut crate::Wave, environment: &'a mut Environment) -> Self {
        Self {
            pc: wave.pc,
            executed: wave.executed,
            mode: wave.mode,
            trap_status: wave.trap_status,
            argument: 0,
            fault: wave.fault.take(),
            waiting: std::mem::take(&mut wave.waiting),
            memory: environment.memory,
            apertures: environment.apertures,
            precise_memory: environment.precise_memory,
            watched: environment.watched,
            traps: Traps::default(),
            lds: Region::from_bytes(environment.lds),
            observer: None,
            regions: [Region::EMPTY; WAYS],
        }
    }

    #[inline(always)]
    pub(crate) fn save(self, wave: &mut crate::Wave) -> Traps {
        (wave.waiting, wave.trap_status) = (self.waiting, self.trap_status);
        (wave.pc, wave.executed) = (self.pc, self.executed);
        wave.mode = self.mode;
        if self.fault.is_some() {
            wave.fault = self.fault;
        }
        self.traps
    }

    /// Leaves the block at `op`, to go on at `pc`.
    #[inline(always)]
    pub(crate) fn leave(&mut self, op: &Op, pc: u64, flow: Flow) -> Flow {
        self.pc = pc;
        self.executed = self.executed.wrapping_add(op.count.into());
        flow
    }

    /// Stops at the instruction of `op`, which has then not run.
    pub(crate) fn unsupported(&mut self, op: &Op) -> Flow {
        self.leave(&Op { count: op.count - 1, ..*op }, op.pc, Flow::Unsupported)
    }

    /// The region that `op` most likely needs.
    #[inline(always)]
    pub(crate) fn likely_region(&self, op: &Op) -> &Region<'a> {
        &self.regions[usize::from(op.way) % WAYS]
    }

    /// What is at a global address.
    pub(crate) fn resolve(&mut self, op: &Op, address: u64) -> Mapping<'a> {
        if self.likely_region(op).contains(address) {
            return Mapping::Direct(*self.likely_region(op));
        }
        let known = self.regions.iter().find(|region| region.contains(address));
        let mapping = known.map_or_else(|| self.memory.resolve(address), |&it| Mapping::Direct(it));
        if let Mapping::Direct(region) = mapping {
            self.regions[usize::from(op.way) % WAYS] = region;
        }
        mapping
    }

    /// The region for a global `address`. It is one that lacks the address if there is none.
    #[inline(always)]
    pub(crate) fn region(&mut self, op: &Op, address: u64) -> Region<'a> {
        if !self.likely_region(op).contains(address) {
            self.remember(op, address);
        }
        *self.likely_region(op)
    }

    /// Out of line, so that its caller needs no frame and can jump to the next operation.
    #[inline(never)]
    fn remember(&mut self, op: &Op, address: u64) {
        self.resolve(op, address);
    }

    /// Records a refused access, unless an earlier one waits to be reported.
    #[cold]
    pub(crate) fn refuse(
        &mut self,
        op: &Op,
        lane: usize,
        (space, address): (AddressSpace, u64),
        size: usize,
        access: Access,
    ) {
        let (lane, size) = (lane as u32, size as u32);
        self.fault.get_or_insert(Fault::Memory { pc: op.pc, lane, space, address, size, access });
    }

    /// Leaves the block if `op` ends an instruction and an access was refused.
    #[inline(always)]
    pub(crate) fn check_fault(&mut self, op: &Op) -> Flow {
        if self.fault.is_some() && op.last {
            self.leave(op, op.next_pc(), Flow::Reconsider)
        } else {
            Flow::Next
        }
    }
}

/// The STATUS register.
pub(crate) fn status(scc: bool, exec: u64, vcc: u64) -> u32 {
    const VALID: u32 = 1 << 16;
    u32::from(scc) | u32::from(exec == 0) << 9 | u32::from(vcc == 0) << 10 | VALID
}
