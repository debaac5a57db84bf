//! A decoded instruction.

use crate::{Arch, Encoding, Opcode, Operand, Row};

/// One instruction. It displays as LLVM prints it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// What it was decoded for.
    pub arch: Arch,
    /// Its row in the tables.
    pub row: &'static Row,
    /// How it is encoded. Most rows of VOP1, VOP2 and VOPC can be encoded as VOP3 too.
    pub encoding: Encoding,
    /// Its size in bytes.
    pub size: usize,
    /// Where its result goes.
    pub result: Operand,
    /// Where its second result, a mask of lanes, goes.
    pub carry: Operand,
    /// Its sources, implied ones included, as in [`Row::sources`].
    pub sources: [Operand; 3],
    /// The 16-bit field of SOPK and SOPP, or the kinds of access of a probe.
    pub immediate: u16,
    /// What is done to sources and result of a vector instruction.
    pub modifiers: Modifiers,
    /// Its selection of bytes and halves, if any.
    pub sdwa: Option<Sdwa>,
    /// Its exchange between lanes, if any.
    pub dpp: Option<Dpp>,
    /// How a matrix instruction shares its sources between lanes.
    pub broadcast: Broadcast,
    /// The rest of a memory instruction's address.
    pub addressing: Addressing,
}

impl Instruction {
    /// Its mnemonic, without a suffix for the encoding.
    pub fn mnemonic(&self) -> String {
        let prefix = match (self.row.opcode, self.addressing.segment) {
            (Opcode::Flat(_), Segment::Flat) => "flat_",
            (Opcode::Flat(_), Segment::Scratch) => "scratch_",
            (Opcode::Flat(_), Segment::Global) => "global_",
            _ => "",
        };
        [prefix, self.row.name].concat()
    }

    /// Where it leads if it is a relative branch at `address`.
    pub fn branch_target(&self, address: u64) -> u64 {
        address.wrapping_add_signed(4 + 4 * i64::from(self.immediate as i16))
    }

    /// The hardware register, first bit and number of bits that the immediate names.
    pub fn hardware_field(&self) -> (u32, u32, u32) {
        let immediate = u32::from(self.immediate);
        (immediate & 63, immediate >> 6 & 31, (immediate >> 11) + 1)
    }
}

/// Input and output modifiers. In a mask, bit N is for source N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// The sources that are negated; of packed ones, the low half.
    pub neg: u8,
    /// The sources whose sign is dropped; of packed ones, those whose high half is negated.
    pub abs: u8,
    /// The sources whose SDWA selection is sign-extended.
    pub sext: u8,
    /// The sources whose high half is used (for the low result); bit 3 is for the result.
    pub op_sel: u8,
    /// The sources whose high half is used for the high result.
    pub op_sel_hi: u8,
    /// Whether the result saturates: a float to 0..1, an integer to its type's range.
    pub clamp: bool,
    /// The result is multiplied by 1, 2, 4 or 0.5.
    pub omod: u8,
}

/// Sub-dword addressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    /// The parts of the first two sources.
    pub sources: [Select; 2],
    /// The part of the result.
    pub result: Select,
    /// What becomes of the result register's other bits.
    pub unused: Unused,
}

/// Some bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Select {
    /// The lowest.
    pub offset: u8,
    /// How many: 8, 16 or 32.
    pub width: u8,
}

impl Select {
    /// The whole register.
    pub const DWORD: Self = Self { offset: 0, width: 32 };
}

/// What becomes of the bits outside an SDWA result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// Zeros.
    Pad,
    /// The sign above, zeros below.
    SignExtend,
    /// They stay.
    Preserve,
}

/// Data-parallel primitives: the first source comes from another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// The pattern, as encoded.
    pub control: u16,
    /// The rows of 16 lanes that are written.
    pub row_mask: u8,
    /// The banks of 4 lanes in each row that are written.
    pub bank_mask: u8,
    /// Whether a lane with no source reads zero, rather than being left out.
    pub bound_control: bool,
}

/// The fields of a matrix instruction that move its sources between lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Broadcast {
    /// Two to this power is the size of a group of blocks that share their first matrix.
    pub cbsz: u8,
    /// The block of each group that supplies it; for a sparse one, the set of indices.
    pub abid: u8,
    /// The pattern of lanes in which the second matrix is read.
    pub blgp: u8,
}

/// The address space of a FLAT instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Segment {
    /// Generic addresses.
    #[default]
    Flat,
    /// Offsets in the lane's scratch memory.
    Scratch,
    /// Global addresses.
    Global,
}

/// What makes up an address besides the first source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Addressing {
    /// The address space of a FLAT instruction.
    pub segment: Segment,
    /// A scalar base address, or a buffer descriptor.
    pub base: Operand,
    /// A scalar offset.
    pub scalar_offset: Operand,
    /// A constant offset. A pair of LDS accesses has one in each of the low two bytes.
    pub offset: Option<i32>,
    /// Whether the first source holds an index into the buffer.
    pub indexed: bool,
    /// Whether the first source holds an offset into the buffer, after any index.
    pub offset_in_vgpr: bool,
    /// The data format and the number format of a typed buffer instruction, as encoded.
    pub format: Option<(u8, u8)>,
    /// Globally coherent; an atomic operation returns the old value.
    pub glc: bool,
    /// System-level coherent.
    pub slc: bool,
    /// Coherent with the rest of the system, from gfx90a on.
    pub scc: bool,
    /// Whether the data are in LDS, not in registers.
    pub lds: bool,
    /// Whether the global data share is meant, not LDS.
    pub gds: bool,
}
