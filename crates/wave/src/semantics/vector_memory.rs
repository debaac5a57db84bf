//! How flat and buffer instructions find their addresses.

use std::mem::MaybeUninit;

use isa::opcodes::Mubuf;
use isa::{Form, Instruction, Operand, Part, Segment, Type};

use super::control::flush_cache;
use super::transfer::{Address, Transfer, check_fault, transfer};
use super::{formatted, lds};
use crate::LANES;
use crate::access::{OUTSIDE_BUFFER, Space};
use crate::block::{Action, Flow, Op};
use crate::lanes::{Paths, each};
use crate::machine::Machine;
use crate::memory::swizzle;
use crate::registers::{Registers, Slot, Source, Temporary};
use crate::translate::{Builder, slot};
use crate::wide::{GROUP, GROUPS, Wide};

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
