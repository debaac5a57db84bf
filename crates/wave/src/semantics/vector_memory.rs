//! How flat and buffer instructions find their addresses, and what they move.

use std::mem::MaybeUninit;

use isa::opcodes::Mubuf;
use isa::{Form, Instruction, Operand, Part, Segment, Select, Type, Unused};

use super::control::flush_cache;
use super::modifiers::half;
use super::{formatted, lds};
use crate::LANES;
use crate::access::{self, OUTSIDE_BUFFER, Space};
use crate::block::{Action, Flow, Op};
use crate::lanes::{Paths, each};
use crate::machine::Machine;
use crate::memory::swizzle;
use crate::observe::probe;
use crate::registers::{Registers, Slot, Source, Temporary};
use crate::translate::{Builder, slot};
use crate::wide::{GROUP, GROUPS, Wide};

/// Where each lane's access goes.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) space: Space,
    pub(crate) base: Source,
    pub(crate) offset: i32,
}

/// The registers of one access. Without a `result`, the old value of an atomic is dropped.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) form: Form,
    pub(super) words: u8,
    pub(super) result: Option<Slot>,
    pub(super) data: [Slot; 2],
}

impl Transfer {
    pub(super) fn of(instruction: &Instruction) -> Self {
        if let (true, form @ (Form::Load(_) | Form::LoadFormat(..))) =
            (instruction.addressing.lds, instruction.row.form)
        {
            return Self {
                form,
                words: 1,
                result: Some(Temporary::Spare.slot()),
                data: [Slot::ZERO; 2],
            };
        }
        if instruction.row.form == Form::FromLds {
            let (form, data) = (Form::Store(Part::Whole), [Temporary::Spare.slot(); 2]);
            return Self { form, words: 1, result: None, data };
        }
        let (row, [_, first, second]) = (instruction.row, instruction.sources);
        let words = if let Form::Store(_) = row.form { row.sources[1] } else { row.result }.words();
        let words = if words == 0 { row.sources[1].words() } else { words };
        let second = if second == Operand::None { slot(first).after(words) } else { slot(second) };
        let result = (instruction.result != Operand::None).then(|| slot(instruction.result));
        Self { form: row.form, words, result, data: [slot(first), second] }
    }
}

pub(crate) fn flat(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    let addressing = instruction.addressing;
    let vector = builder.source(instruction.sources[0], Type::B64)?;
    let base = match (addressing.base, builder.source(addressing.base, Type::B64)?) {
        (Operand::None, _) => vector,
        (_, scalar) if instruction.sources[0] == Operand::None => scalar,
        (_, scalar) => {
            let add = builder.simd.fast(|base: u64, offset: u32| base.wrapping_add(offset.into()));
            builder.emit(add, Temporary::First.slot(), &[scalar, vector]);
            Source::pair(Temporary::First.slot())
        }
    };
    let space = match addressing.segment {
        Segment::Flat => Space::Generic,
        Segment::Global => Space::Global,
        Segment::Scratch => Space::Private,
    };
    let address = Address { space, base, offset: addressing.offset? };
    if transfer(builder, address, Transfer::of(instruction))? {
        check_fault(builder);
    }
    pass_to_lds(builder, instruction)
}

/// Finishes a load that goes to LDS, where each lane has one word.
fn pass_to_lds(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    if instruction.addressing.lds && instruction.row.form != Form::FromLds {
        use Part::{I8, I16, U8, U16, Whole};
        let fits = instruction.row.result.words() <= 1;
        (fits
            && matches!(
                instruction.row.form,
                Form::Load(Whole | U8 | I8 | U16 | I16) | Form::LoadFormat(1, Whole)
            ))
        .then_some(())?;
        let address = lds::by_lane(builder, instruction.addressing.offset?);
        let (form, data) = (Form::Store(Whole), [Temporary::Spare.slot(); 2]);
        transfer(builder, address, Transfer { form, words: 1, result: None, data })?;
        check_fault(builder);
    }
    Some(())
}

pub(crate) fn mubuf(builder: &mut Builder, instruction: &Instruction, opcode: Mubuf) -> Option<()> {
    use Mubuf::{buffer_inv, buffer_invl2, buffer_wbinvl1, buffer_wbinvl1_vol, buffer_wbl2};
    if let buffer_wbinvl1 | buffer_wbinvl1_vol | buffer_wbl2 | buffer_invl2 | buffer_inv = opcode {
        flush_cache(builder);
        return Some(());
    }
    if instruction.row.form == Form::FromLds {
        let address = lds::by_lane(builder, instruction.addressing.offset?);
        let (form, result) = (Form::Load(Part::Whole), Some(Temporary::Spare.slot()));
        transfer(builder, address, Transfer { form, words: 1, result, data: [Slot::ZERO; 2] })?;
    }
    buffer(builder, instruction)
}

pub(crate) fn buffer(builder: &mut Builder, instruction: &Instruction) -> Option<()> {
    let (addressing, whole) = (instruction.addressing, Transfer::of(instruction));
    let (pieces, words) = match whole.form {
        // Each word has its own address and its own check of the range.
        Form::Load(_) | Form::Store(_) => (whole.words, 1),
        Form::Atomic(_) | Form::LoadFormat(..) | Form::StoreFormat(..) => (1, whole.words),
        _ => return None,
    };
    let mut vector = builder.source(instruction.sources[0], Type::B64)?;
    if let (Operand::Vector(_, count), Form::Load(_), 2..) =
        (instruction.sources[0], whole.form, pieces)
    {
        builder.copy(Temporary::Second.slot(), vector.0, count)?;
        vector = Source::pair(Temporary::Second.slot());
    }
    let (indexed, plain) = (Action::indirect(locate::<true>), builder.simd.choose(Unindexed));
    let (locate, index_and_offset) = match (addressing.indexed, addressing.offset_in_vgpr) {
        (true, true) => (indexed, vector),
        (true, false) => (indexed, Source::word(vector.0)),
        (false, true) => (plain, Source(Slot::ZERO, vector.0)),
        (false, false) => (plain, Source::ZERO),
    };
    let scalar_offset = builder.source(addressing.scalar_offset, Type::B32)?;
    let sources = [index_and_offset, Source::word(slot(addressing.base)), scalar_offset];
    let located = Temporary::First.slot();
    for piece in 0..pieces {
        builder.emit(locate, located, &sources).immediate =
            addressing.offset? as u64 + 4 * u64::from(piece);
        let result = whole.result.map(|result| result.after(piece));
        let data = [whole.data[0].after(piece), whole.data[1]];
        let address = Address { space: Space::Buffer, base: Source::pair(located), offset: 0 };
        match whole.form {
            Form::LoadFormat(..) | Form::StoreFormat(..) => {
                formatted::transfer(builder, addressing, address, whole)?;
            }
            _ => _ = transfer(builder, address, Transfer { words, result, data, ..whole })?,
        }
    }
    check_fault(builder);
    pass_to_lds(builder, instruction)
}

/// A buffer's descriptor, which fills four scalar registers.
pub(super) struct Descriptor {
    pub(super) base: u64,
    pub(super) stride: u64,
    pub(super) records: u64,
    /// How many records have their words interleaved, if any.
    pub(super) interleaved: Option<u64>,
    /// The data format and the number format.
    pub(super) format: (u8, u8),
    /// What each component of a formatted access is: 0, 1, or from 4 on a component in memory.
    pub(super) selects: [usize; 4],
    adds_lane: bool,
}

impl Descriptor {
    #[inline(always)]
    pub(super) fn read(registers: Registers, first: Slot) -> Self {
        let (low, flags) = (registers.pair(first), registers.get(first, 3));
        Self {
            base: low & 0xffff_ffff_ffff,
            stride: low >> 48 & 0x3fff,
            records: registers.get(first, 2).into(),
            interleaved: (low >> 63 != 0).then_some(8 << (flags >> 21 & 3)),
            format: ((flags >> 15 & 15) as u8, (flags >> 12 & 7) as u8),
            selects: [0, 3, 6, 9].map(|lowest| (flags >> lowest & 7) as usize),
            adds_lane: flags >> 23 & 1 != 0,
        }
    }
}

/// Finds addresses in a buffer without an index, which is how compilers reach the stack.
#[derive(Clone, Copy)]
struct Unindexed;

impl Paths for Unindexed {
    fn each_lane(self, machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
        locate::<false>(machine, op, registers)
    }

    #[inline(always)]
    fn all_lanes<W: Wide>(self, wide: W, _: &mut Machine, op: &Op, registers: Registers) -> bool {
        let buffer = Descriptor::read(registers, op.sources[1].0);
        let base = buffer.base + u64::from(registers.get(op.sources[2].0, 0));
        if !buffer.adds_lane || buffer.interleaved != Some(LANES as u64) {
            return false;
        }
        let (spare, constant) = (&mut MaybeUninit::uninit(), op.immediate as u32);
        let offsets = registers.feed(wide, op.sources[0].1, spare);
        for group in 0..GROUPS {
            let offsets = wide.unpack(offsets.get(group));
            let (mut low, mut high) = ([0; GROUP], [0; GROUP]);
            for lane in 0..GROUP {
                let offset = offsets[lane].wrapping_add(constant);
                let address = base.wrapping_add(swizzle(offset, group * GROUP + lane));
                (low[lane], high[lane]) = (address as u32, (address >> 32) as u32);
            }
            registers.set_group((wide, u64::MAX), (op.result, 0, group), wide.pack(low));
            registers.set_group((wide, u64::MAX), (op.result, 1, group), wide.pack(high));
        }
        true
    }
}

/// Each lane's address in a buffer.
fn locate<const INDEXED: bool>(_: &mut Machine, op: &Op, registers: Registers) -> Flow {
    let buffer = Descriptor::read(registers, op.sources[1].0);
    let base = buffer.base + u64::from(registers.get(op.sources[2].0, 0));
    for lane in each(registers.exec()) {
        let index_and_offset = registers.in_lane(op.sources[0], lane);
        let index =
            (index_and_offset & 0xffff_ffff) + if buffer.adds_lane { lane as u64 } else { 0 };
        let offset = ((index_and_offset >> 32) + op.immediate) & 0xffff_ffff;
        let inside = match buffer.stride {
            // Scratch memory has no check.
            _ if buffer.adds_lane => true,
            1.. if INDEXED => index < buffer.records,
            stride => offset < buffer.records * stride.max(1),
        };
        let address = match buffer.interleaved {
            _ if !inside => OUTSIDE_BUFFER,
            Some(count) => {
                let column = index & (count - 1);
                base + (index - column) * buffer.stride
                    + (offset & !3) * count
                    + 4 * column
                    + offset % 4
            }
            None => base + index * buffer.stride + offset,
        };
        registers.set_lane(op.result, 0, lane, address as u32);
        registers.set_lane(op.result, 1, lane, (address >> 32) as u32);
    }
    Flow::Next
}

/// An access notices its own fault only when it is the last step of its instruction.
pub(super) fn check_fault(builder: &mut Builder) {
    builder.effect(Action::new(|machine, op, _| machine.check_fault(op)), 0);
}

/// Appends one access, and tells whether other steps follow it.
pub(super) fn transfer(
    builder: &mut Builder,
    address: Address,
    transfer: Transfer,
) -> Option<bool> {
    let Transfer { form, words, result, data } = transfer;
    let temporary = Temporary::Result.slot();
    if builder.probing.is_some() {
        return probe_transfer(builder, address, transfer).map(|()| false);
    }
    let result = result.unwrap_or(temporary);
    let emit = |builder: &mut Builder, action, result, [first, second]: [Slot; 2]| {
        let way = builder.next_way();
        let op = builder.emit(
            action,
            result,
            &[address.base, Source::pair(first), Source::pair(second)],
        );
        (op.space, op.immediate, op.words, op.way) =
            (address.space, address.offset as u64, words, way);
        if let Form::Atomic(atomic) = form {
            op.atomic = atomic;
        }
    };
    match form {
        Form::Atomic(_) => {
            builder.before_write(address, 4 * usize::from(words));
            emit(builder, Action::indirect(access::atomic), result, data);
        }
        Form::Store(part) => {
            let (bytes, _, to_half) = layout(part, words);
            let select = to_half.unwrap_or(Select::DWORD);
            let Source(data, _) = builder.extract(temporary, Source::word(data[0]), select, false);
            builder.before_write(address, bytes);
            emit(builder, access::store(builder.simd, bytes), temporary, [data; 2]);
        }
        Form::Load(part) => {
            let (bytes, signed, to_half) = layout(part, words);
            let loaded = if to_half.is_some() { temporary } else { result };
            emit(builder, access::load(builder.simd, bytes), loaded, [Slot::ZERO; 2]);
            if signed {
                let select = Select { offset: 0, width: 8 * bytes as u8 };
                builder.extract(loaded, Source::word(loaded), select, true);
            }
            if let Some(select) = to_half {
                builder.deposit(result, loaded, select, Unused::Preserve);
            }
            return Some(signed || to_half.is_some());
        }
        _ => return None,
    }
    Some(false)
}

/// Appends what shows that access to an observer.
fn probe_transfer(builder: &mut Builder, address: Address, transfer: Transfer) -> Option<()> {
    let Transfer { form, words, data: [data, _], .. } = transfer;
    let part = if let Form::Load(part) | Form::Store(part) = form { part } else { Part::Whole };
    let ((bytes, ..), data) = (layout(part, words), Source::word(data));
    let (sources, action) = ([address.base, data], builder.simd.choose(probe::Vector));
    probe::access(builder, (address.space, address.offset), (form, bytes), &sources, action)
}

/// The size in memory, whether a load extends the sign, and the half of the register, if one.
fn layout(part: Part, words: u8) -> (usize, bool, Option<Select>) {
    use Part::*;
    let bytes = match part {
        Whole => 4 * usize::from(words),
        U8 | I8 | U8Low | I8Low | U8High | I8High => 1,
        U16 | I16 | U16Low | U16High => 2,
    };
    let to_half = match part {
        U8Low | I8Low | U16Low => Some(half(false)),
        U8High | I8High | U16High => Some(half(true)),
        Whole | U8 | I8 | U16 | I16 => None,
    };
    (bytes, matches!(part, I8 | I16 | I8Low | I8High), to_half)
}
