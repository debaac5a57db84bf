//! The operations that tell an observer what an instruction is about to do.

use std::mem::MaybeUninit;
use std::ops::Range;

use gpu::{Access, AddressSpace};
use isa::opcodes::{Sop1, Sopk};
use isa::{Form, Instruction, Opcode};

use super::Touch;
use crate::LANES;
use crate::access::Space;
use crate::block::{Action, Flow, Op};
use crate::lanes::{Paths, each};
use crate::machine::Machine;
use crate::memory::swizzle;
use crate::registers::{Registers, Slot, Source};
use crate::translate::Builder;
use crate::wide::Wide;

/// What an access is, apart from its addresses. It travels in the immediate of its probe.
#[derive(Clone, Copy)]
struct Shape {
    access: Access,
    size: u8,
    first_byte: u8,
    is_coherent: bool,
    /// Whether a store takes its data from the high half of its register.
    is_high: bool,
}

impl Shape {
    fn pack(self) -> u64 {
        let flags = u8::from(self.is_coherent) | u8::from(self.is_high) << 1;
        let bytes = [self.access as u8, self.size, self.first_byte, flags];
        u64::from(u32::from_le_bytes(bytes)) << 32
    }

    /// From a probe's immediate, whose low half is the offset of the address.
    #[inline(always)]
    fn of(op: &Op) -> (Self, u64) {
        let [access, size, first_byte, flags] = ((op.immediate >> 32) as u32).to_le_bytes();
        let access = [Access::Read, Access::Write, Access::Atomic][usize::from(access) % 3];
        (
            Self { access, size, first_byte, is_coherent: flags & 1 != 0, is_high: flags & 2 != 0 },
            op.immediate as i32 as u64,
        )
    }
}

/// What a builder knows while it translates an instruction into its probes.
#[derive(Clone, Copy)]
pub(crate) struct Probing {
    is_coherent: bool,
    /// How many bytes the probes so far stand for.
    bytes: u8,
    /// How many of the builder's operations are needed to run them.
    pub(crate) operations: usize,
}

impl Probing {
    /// For an instruction that may access memory.
    pub(crate) fn of(instruction: &Instruction, operations: usize) -> Option<Self> {
        use Opcode::{Ds, Flat, Mubuf, Smem};
        let Instruction { row, addressing, result, .. } = instruction;
        let is_coherent = match row.form {
            Form::Atomic(_) => *result != isa::Operand::None,
            _ => addressing.glc || addressing.scc,
        };
        matches!(row.opcode, Ds(_) | Flat(_) | Mubuf(_) | Smem(_)).then_some(Self {
            is_coherent,
            bytes: 0,
            operations,
        })
    }
}

/// Appends the probe of an access that has these `sources`: its address and its data.
pub(crate) fn access(
    builder: &mut Builder,
    (space, offset): (Space, i32),
    (form, size): (Form, usize),
    sources: &[Source],
    action: Action,
) -> Option<()> {
    let access = match form {
        Form::Load(_) => Access::Read,
        Form::Store(_) => Access::Write,
        _ => Access::Atomic,
    };
    let is_high = matches!(form, Form::Store(isa::Part::U8High | isa::Part::U16High));
    let Probing { is_coherent, bytes, .. } = builder.probing?;
    let shape = Shape { access, size: size as u8, first_byte: bytes, is_coherent, is_high };
    let op = builder.emit(action, Slot::scalar_temporary(0), sources);
    (op.space, op.immediate) = (space, shape.pack() | u64::from(offset as u32));
    let operations = builder.operations();
    builder.probing = Some(Probing { is_coherent, bytes: bytes + shape.size, operations });
    Some(())
}

/// The probe of a call or of a jump through a register, if `instruction` is one.
pub(crate) fn transfer_of_control(instruction: &Instruction) -> Option<Action> {
    match instruction.row.opcode {
        Opcode::Sop1(Sop1::s_swappc_b64) | Opcode::Sopk(Sopk::s_call_b64) => {
            Some(Action::new(|machine, op, _| {
                machine.observer.iter_mut().for_each(|observer| observer.call(op.next_pc()));
                Flow::Next
            }))
        }
        Opcode::Sop1(Sop1::s_setpc_b64) => Some(Action::new(|machine, op, registers| {
            let target = registers.first(op.sources[0]);
            machine.observer.iter_mut().for_each(|observer| observer.jump(target));
            Flow::Next
        })),
        _ => None,
    }
}

/// Leaves the block in front of an instruction that the observer wants to look at.
pub(crate) fn gate() -> Action {
    Action::new(|machine, op, _| match machine.observer.as_ref() {
        Some(observer) if observer.needs_attention() => machine.leave(op, op.pc, Flow::Observed),
        _ => Flow::Next,
    })
}

/// The probe of the scalar unit's access. Its third source is the offset in a register.
pub(crate) fn scalar() -> Action {
    Action::new(|machine, op, registers| {
        let (shape, offset) = Shape::of(op);
        let [base, _, more] = op.sources.map(|source| registers.first(source));
        // Compilers use a descriptor here only for graphics.
        if op.space == Space::Global {
            let address = base.wrapping_add(more).wrapping_add(offset) & !3;
            let part = Part { op, registers, shape, space: AddressSpace::GLOBAL, skipped: 0 };
            part.show_lanes(machine, 1, &[address]);
        }
        Flow::Next
    })
}

/// One [`Touch`] in the making.
#[derive(Clone, Copy)]
struct Part<'a> {
    op: &'a Op,
    registers: Registers<'a>,
    shape: Shape,
    space: AddressSpace,
    /// How many of the operation's bytes come before it.
    skipped: u8,
}

impl Part<'_> {
    #[inline(always)]
    fn show(self, machine: &mut Machine, lanes: u64, addresses: &[u64], runs: &[Range<u64>]) {
        let skipped = self.skipped + 2 * u8::from(self.shape.is_high);
        let touch = Touch {
            pc: self.op.pc,
            space: self.space,
            access: self.shape.access,
            size: self.shape.size.into(),
            lanes,
            addresses,
            runs,
            first_byte: (self.shape.first_byte + self.skipped).into(),
            is_coherent: self.shape.is_coherent,
            data: (self.registers, self.op.sources[1].0, skipped.into()),
            memory: machine.memory,
            lds: machine.lds,
        };
        machine.observer.iter_mut().for_each(|observer| observer.touch(&touch));
    }

    #[inline(always)]
    fn range(self, first: u64, last: u64) -> Range<u64> {
        first..last.saturating_add(self.shape.size.into())
    }

    /// For any lanes.
    #[inline(always)]
    fn show_lanes(self, machine: &mut Machine, lanes: u64, addresses: &[u64]) {
        let own = |lane: usize| self.range(addresses[lane], addresses[lane]);
        match lanes.count_ones() {
            0 => {}
            1 => self.show(machine, lanes, addresses, &[own(lanes.trailing_zeros() as usize)]),
            _ => self.show_runs(machine, lanes, addresses, each(lanes).map(own)),
        }
    }

    /// Joins each of at most 64 `ranges` to the one before, if it starts in or at the end of that.
    #[inline(always)]
    #[allow(unsafe_code, reason = "clearing the array would cost more than most accesses")]
    fn show_runs(
        self,
        machine: &mut Machine,
        lanes: u64,
        addresses: &[u64],
        mut ranges: impl Iterator<Item = Range<u64>>,
    ) {
        let (mut runs, mut count) = ([const { MaybeUninit::uninit() }; LANES], 0);
        let Some(mut run) = ranges.next() else { return };
        for next in ranges {
            if (run.start..=run.end).contains(&next.start) {
                run.end = run.end.max(next.end);
            } else {
                runs[count].write(std::mem::replace(&mut run, next));
                count += 1;
            }
        }
        runs[count].write(run);
        // SAFETY: each of these was written above.
        self.show(machine, lanes, addresses, unsafe { runs[..=count].assume_init_ref() });
    }

    /// Private memory interleaves the lanes' words, so each word is a part of its own.
    fn show_private(self, machine: &mut Machine, lanes: u64, offsets: &[u64]) {
        let piece = self.shape.size.min(4);
        let fits = each(lanes).all(|lane| offsets[lane] % 4 + u64::from(piece) <= 4);
        let size = if fits { piece } else { 1 };
        let scratch = self.registers.pair(Slot::FLAT_SCRATCH);
        let mut addresses = [0; LANES];
        for skipped in (0..self.shape.size).step_by(size.into()) {
            for lane in each(lanes) {
                let offset = (offsets[lane] as u32).wrapping_add(skipped.into());
                addresses[lane] = scratch.wrapping_add(swizzle(offset, lane));
            }
            let (shape, space) = (Shape { size, ..self.shape }, AddressSpace::GLOBAL);
            Part { shape, space, skipped, ..self }.show_lanes(machine, lanes, &addresses);
        }
    }
}

/// The probe of the vector unit's access.
#[derive(Clone, Copy)]
pub(crate) struct Vector;

impl Vector {
    /// For any lanes, each of which may be in another space.
    #[inline(never)]
    fn show_by_space(machine: &mut Machine, op: &Op, registers: Registers) {
        const SPACES: [AddressSpace; 3] =
            [AddressSpace::GLOBAL, AddressSpace::LOCAL, AddressSpace::PRIVATE_LANE];
        let (shape, offset) = Shape::of(op);
        let (mut addresses, mut lanes) = ([0; LANES], [0; SPACES.len()]);
        for lane in each(registers.exec()) {
            let address = registers.in_lane(op.sources[0], lane).wrapping_add(offset);
            let Some((space, address)) = op.space.locate(machine, address) else { continue };
            addresses[lane] = address;
            for (index, lanes) in lanes.iter_mut().enumerate() {
                *lanes |= u64::from(SPACES[index] == space) << lane;
            }
        }
        for (space, lanes) in SPACES.into_iter().zip(lanes).filter(|&(_, lanes)| lanes != 0) {
            let part = Part { op, registers, shape, space, skipped: 0 };
            match space {
                AddressSpace::PRIVATE_LANE => part.show_private(machine, lanes, &addresses),
                _ => part.show_lanes(machine, lanes, &addresses),
            }
        }
    }
}

impl Paths for Vector {
    fn each_lane(self, machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
        let (shape, offset) = Shape::of(op);
        match op.space.locate(machine, registers.first(op.sources[0]).wrapping_add(offset)) {
            Some((space, address))
                if registers.exec() == 1 && space != AddressSpace::PRIVATE_LANE =>
            {
                Part { op, registers, shape, space, skipped: 0 }.show_lanes(machine, 1, &[address]);
            }
            _ => Self::show_by_space(machine, op, registers),
        }
        Flow::Next
    }

    /// Finds the lanes at which a run starts in loops that the compiler vectorises.
    #[inline(always)]
    fn all_lanes<W: Wide>(
        self,
        _: W,
        machine: &mut Machine,
        op: &Op,
        registers: Registers,
    ) -> bool {
        let ((shape, offset), lanes) = (Shape::of(op), registers.exec());
        let Source(low, high) = op.sources[0];
        let (low, high) = (registers.broadcast(low), registers.broadcast(high));
        let first = lanes.trailing_zeros() as usize % LANES;
        let whole = |lane: usize| u64::from(high[lane]) << 32 | u64::from(low[lane]);
        let Some((space, start)) = op.space.locate(machine, whole(first).wrapping_add(offset))
        else {
            return false;
        };
        let (mut strays, mut breaks) = (0, 0);
        for lane in 0..LANES {
            strays |= u64::from(high[lane] != high[first]) << lane;
        }
        if strays & lanes != 0 || space == AddressSpace::PRIVATE_LANE {
            return false;
        }
        let mut before = low;
        before.copy_within(..LANES - 1, 1);
        for lane in 0..LANES {
            breaks |= u64::from(low[lane].wrapping_sub(before[lane]) > shape.size.into()) << lane;
        }
        let origin = start.wrapping_sub(low[first].into());
        let mut addresses = [0; LANES];
        for lane in 0..LANES {
            addresses[lane] = origin.wrapping_add(low[lane].into());
        }
        let starts = lanes & (breaks | !(lanes << 1));
        let ends = lanes & (starts >> 1 | !(lanes >> 1));
        let part = Part { op, registers, shape, space, skipped: 0 };
        let bounds = each(starts).zip(each(ends));
        let ranges = bounds.map(|(first, last)| part.range(addresses[first], addresses[last]));
        part.show_runs(machine, lanes, &addresses, ranges);
        true
    }
}
