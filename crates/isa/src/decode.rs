//! From bytes to an [`Instruction`].

use std::fmt;

use crate::operand::special_name;
use crate::{
    Addressing, Arch, Atomic, Broadcast, Dpp, Element, Encoding, Form, Instruction, Modifiers,
    Operand, Row, Sdwa, Segment, Select, Type, Unused, register,
};

/// The size in bytes of the longest instruction.
pub const MAX_SIZE: usize = 8;

const SDWA: u32 = 249;
const DPP: u32 = 250;
const LITERAL: u32 = 255;
const VCC: Operand = Operand::Scalar(register::VCC, 2);

/// Why bytes are not an instruction. It displays as the best name that they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invalid {
    /// They end before the instruction does.
    Truncated,
    /// This first word belongs to no encoding.
    Encoding(u32),
    /// The architecture has no such opcode.
    Opcode(Encoding, u32),
    /// The instruction has an operand or a modifier that does not exist.
    Operands(&'static Row),
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Truncated => f.write_str("truncated instruction"),
            Self::Encoding(word) => write!(f, ".long {word:#010x}"),
            Self::Opcode(encoding, number) => {
                write!(f, "{} opcode {number}", format!("{encoding:?}").to_uppercase())
            }
            Self::Operands(row) => write!(f, "{} with invalid operands", row.name),
        }
    }
}

impl std::error::Error for Invalid {}

/// The instruction at the start of `bytes`.
pub fn decode(arch: Arch, bytes: &[u8]) -> Result<Instruction, Invalid> {
    let mut words = bytes.as_chunks().0.iter().map(|&word| u64::from(u32::from_le_bytes(word)));
    let first = words.next().ok_or(Invalid::Truncated)?;
    let bits = Bits(first | words.next().unwrap_or(0) << 32);
    let (encoding, number, size) = classify(bits).ok_or(Invalid::Encoding(first as u32))?;
    let row = match (encoding, number) {
        (Encoding::Vop3, 0..0x100) => Encoding::Vopc.find(arch, number),
        (Encoding::Vop3, 0x100..0x140) => Encoding::Vop2.find(arch, number - 0x100),
        (Encoding::Vop3, 0x140..0x1c0) => Encoding::Vop1.find(arch, number - 0x140),
        _ => encoding.find(arch, number),
    };
    let row = row.ok_or(Invalid::Opcode(encoding, number))?;
    let mut instruction = Instruction {
        arch,
        row,
        encoding,
        size,
        result: Operand::None,
        carry: Operand::None,
        sources: [Operand::None; 3],
        immediate: 0,
        modifiers: Modifiers::default(),
        sdwa: None,
        dpp: None,
        broadcast: Broadcast::default(),
        addressing: Addressing::default(),
    };
    let operands = instruction.decode_operands(bits);
    if instruction.sources.iter().any(|source| matches!(source, Operand::Literal(_))) {
        if size == 8 {
            return Err(Invalid::Operands(row));
        }
        instruction.size = 8;
    }
    if bytes.len() < instruction.size {
        return Err(Invalid::Truncated);
    }
    operands.map(|()| instruction).ok_or(Invalid::Operands(row))
}

/// The first two words at an address.
#[derive(Clone, Copy)]
struct Bits(u64);

impl Bits {
    fn field(self, lowest: u32, count: u32) -> u32 {
        (self.0 >> lowest & ((1 << count) - 1)) as u32
    }

    fn signed(self, lowest: u32, count: u32) -> i32 {
        (self.field(lowest, count) << (32 - count)) as i32 >> (32 - count)
    }

    fn flag(self, bit: u32) -> bool {
        self.field(bit, 1) != 0
    }

    /// A mask for two sources, from these two bits.
    fn mask(self, first: u32, second: u32) -> u8 {
        (self.field(first, 1) | self.field(second, 1) << 1) as u8
    }

    fn source(self, number: u32, ty: Type) -> Option<Operand> {
        Some(match number {
            _ if ty == Type::No => Operand::None,
            0..128 => scalar(number, ty)?,
            128..=192 => Operand::Integer((number - 128) as i8),
            193..=208 => Operand::Integer(-((number - 192) as i8)),
            240..=248 => Operand::Float((number - 240) as u8),
            LITERAL => Operand::Literal(self.field(32, 32)),
            256.. => vector(number - 256, ty)?,
            _ => special_name(number as u8).map(|_| Operand::Special(number as u8))?,
        })
    }

    /// A source of anything but the vector unit's arithmetic, which alone can read LDS directly.
    fn scalar_source(self, number: u32, ty: Type) -> Option<Operand> {
        self.source(number, ty).filter(|&it| it != Operand::Special(register::LDS_DIRECT))
    }

    fn select(self, lowest: u32) -> Option<Select> {
        match self.field(lowest, 3) as u8 {
            byte @ 0..4 => Some(Select { offset: 8 * byte, width: 8 }),
            word @ 4..6 => Some(Select { offset: 16 * (word - 4), width: 16 }),
            6 => Some(Select::DWORD),
            _ => None,
        }
    }
}

/// The encoding, the opcode, and the size without a literal or an extension.
fn classify(bits: Bits) -> Option<(Encoding, u32, usize)> {
    let (encoding, lowest, count, size) = match bits.field(23, 9) {
        0x000..0x0f8 => (Encoding::Vop2, 25, 6, 4),
        0x0f8..0x0fc => (Encoding::Vopc, 17, 8, 4),
        0x0fc..0x100 => (Encoding::Vop1, 9, 8, 4),
        0x100..0x160 => (Encoding::Sop2, 23, 7, 4),
        0x160..0x17d => (Encoding::Sopk, 23, 5, 4),
        0x17d => (Encoding::Sop1, 8, 8, 4),
        0x17e => (Encoding::Sopc, 16, 7, 4),
        0x17f => (Encoding::Sopp, 16, 7, 4),
        0x180..0x188 => (Encoding::Smem, 18, 8, 8),
        0x188..0x190 => (Encoding::Exp, 0, 0, 8),
        0x1a0..0x1a7 => (Encoding::Vop3, 16, 10, 8),
        0x1a7 if bits.field(16, 7) >= 62 => (Encoding::Mai, 16, 7, 8),
        0x1a7 => (Encoding::Vop3p, 16, 7, 8),
        0x1a8..0x1b0 => (Encoding::Vintrp, 16, 2, 4),
        0x1b0..0x1b8 => (Encoding::Ds, 17, 8, 8),
        0x1b8..0x1c0 => (Encoding::Flat, 18, 7, 8),
        0x1c0..0x1c8 => (Encoding::Mubuf, 18, 7, 8),
        0x1d0..0x1d8 => (Encoding::Mtbuf, 15, 4, 8),
        0x1e0..0x1e8 => (Encoding::Mimg, 18, 7, 8),
        _ => return None,
    };
    Some((encoding, bits.field(lowest, count), size))
}

/// Scalar registers must be aligned, and lie within one named group.
fn scalar(first: u32, ty: Type) -> Option<Operand> {
    let count = ty.words();
    if count == 0 {
        return Some(Operand::None);
    }
    let first = first as u8;
    let end = match first {
        0..register::FLAT_SCRATCH => register::FLAT_SCRATCH,
        register::TTMP..register::M0 => register::M0,
        register::M0 => register::M0 + 1,
        125 | 128.. => return None,
        _ => (first | 1) + 1,
    };
    (first.is_multiple_of(count.min(4)) && first + count <= end)
        .then_some(Operand::Scalar(first, count))
}

fn vector(first: u32, ty: Type) -> Option<Operand> {
    match ty.words() {
        0 => Some(Operand::None),
        count => (first + u32::from(count) <= register::VGPR_COUNT.into())
            .then_some(Operand::Vector(first as u8, count)),
    }
}

impl Instruction {
    fn decode_operands(&mut self, bits: Bits) -> Option<()> {
        match self.encoding {
            _ if self.row.form == Form::Opaque => Some(()),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => self.decode_short_vector(bits),
            Encoding::Vop3 | Encoding::Vop3p => self.decode_long_vector(bits),
            Encoding::Mai => self.decode_mai(bits),
            Encoding::Smem => self.decode_smem(bits),
            Encoding::Ds => self.decode_ds(bits),
            Encoding::Flat => self.decode_flat(bits),
            Encoding::Mubuf | Encoding::Mtbuf => self.decode_buffer(bits),
            _ => self.decode_scalar(bits),
        }
    }

    fn decode_scalar(&mut self, bits: Bits) -> Option<()> {
        let Row { form, result, sources, .. } = *self.row;
        self.result = scalar(bits.field(16, 7), result)?;
        if matches!(self.encoding, Encoding::Sopk | Encoding::Sopp) {
            self.immediate = bits.field(0, 16) as u16;
            let source = if form == Form::HardwareLiteral { LITERAL } else { bits.field(16, 7) };
            self.sources[0] = bits.source(source, sources[0])?;
        } else {
            self.sources[0] = bits.scalar_source(bits.field(0, 8), sources[0])?;
            self.sources[1] = bits.scalar_source(bits.field(8, 8), sources[1])?;
            if form == Form::IndexMode {
                self.immediate = bits.field(8, 4) as u16;
            }
        }
        Some(())
    }

    fn decode_short_vector(&mut self, bits: Bits) -> Option<()> {
        let Row { form, result, sources: types, .. } = *self.row;
        self.result = match form {
            Form::Compare | Form::CompareExec => VCC,
            Form::ToScalar => scalar(bits.field(17, 8), result)?,
            _ => vector(bits.field(17, 8), result)?,
        };
        let mut numbers = [bits.field(0, 9), 256 + bits.field(9, 8)];
        if let SDWA | DPP = numbers[0] {
            self.size = 8;
            let narrow = types[..2].iter().all(|ty| ty.words() < 2)
                && (!result.is_double() || self.encoding == Encoding::Vopc);
            let fits = narrow || numbers[0] == DPP && self.arch >= Arch::Gfx90a;
            let idles = result == Type::No && numbers[0] == DPP;
            (fits && !self.row.has_one_encoding() || idles).then_some(())?;
            numbers = match numbers[0] {
                SDWA => self.decode_sdwa(bits)?,
                _ => [self.decode_dpp(bits)?, numbers[1]],
            };
            (!numbers.contains(&LITERAL)).then_some(())?;
        }
        let [first, second] =
            [bits.source(numbers[0], types[0])?, bits.source(numbers[1], types[1])?];
        let literal = Operand::Literal(bits.field(32, 32));
        self.sources = match form {
            Form::Select | Form::Carry => [first, second, VCC],
            Form::Accumulate => [first, second, self.result],
            Form::TimesLiteral => [first, literal, second],
            Form::PlusLiteral => [first, second, literal],
            Form::Exchange if !matches!(first, Operand::Vector(..)) => return None,
            _ => [first, second, Operand::None],
        };
        self.choose_accumulators();
        if let Form::Carry | Form::CarryOut = form {
            self.carry = VCC;
        }
        Some(())
    }

    fn choose_accumulators(&mut self) {
        if let Form::Accumulators(result, source) = self.row.form {
            self.result = self.result.accumulator_if(result);
            self.sources[0] = self.sources[0].accumulator_if(source);
        }
    }

    /// Returns the numbers of the two sources.
    fn decode_sdwa(&mut self, bits: Bits) -> Option<[u32; 2]> {
        self.modifiers.sext = bits.mask(51, 59);
        self.modifiers.neg = bits.mask(52, 60);
        self.modifiers.abs = bits.mask(53, 61);
        let sources = [bits.select(48)?, bits.select(56)?];
        let mut sdwa = Sdwa { sources, result: Select::DWORD, unused: Unused::Pad };
        if self.encoding != Encoding::Vopc {
            self.modifiers.clamp = bits.flag(45);
            self.modifiers.omod = bits.field(46, 2) as u8;
            if self.row.form != Form::Widen {
                let unused = [Unused::Pad, Unused::SignExtend, Unused::Preserve];
                sdwa.result = bits.select(40)?;
                sdwa.unused = *unused.get(bits.field(43, 2) as usize)?;
            }
        } else if bits.flag(47) {
            self.result = scalar(bits.field(40, 7), Type::B64)?;
        }
        self.sdwa = Some(sdwa);
        let bank = |is_scalar| if bits.flag(is_scalar) { 0 } else { 256 };
        Some([bank(55) + bits.field(32, 8), bank(63) + bits.field(9, 8)])
    }

    /// Returns the number of the first source.
    fn decode_dpp(&mut self, bits: Bits) -> Option<u32> {
        let control = bits.field(40, 9) as u16;
        let known = matches!(
            control,
            0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x130 | 0x134 | 0x138 | 0x13c
                | 0x140..=0x143
        ) || control >> 4 == 0x15 && self.arch >= Arch::Gfx90a;
        self.modifiers.neg = bits.mask(52, 54);
        self.modifiers.abs = bits.mask(53, 55);
        self.extend_integers();
        self.dpp = Some(Dpp {
            control,
            row_mask: bits.field(60, 4) as u8,
            bank_mask: bits.field(56, 4) as u8,
            bound_control: bits.flag(51),
        });
        known.then_some(256 + bits.field(32, 8))
    }

    fn decode_long_vector(&mut self, bits: Bits) -> Option<()> {
        let Row { form, result, sources: types, .. } = *self.row;
        self.result = match form {
            Form::TimesLiteral | Form::PlusLiteral | Form::Exchange | Form::Accumulators(..) => {
                return None;
            }
            Form::Compare | Form::CompareExec | Form::ToScalar => scalar(bits.field(0, 8), result)?,
            _ => vector(bits.field(0, 8), result)?,
        };
        for (index, lowest) in [32, 41, 50].into_iter().enumerate() {
            self.sources[index] = bits.source(bits.field(lowest, 9), types[index])?;
        }
        let modifiers = &mut self.modifiers;
        modifiers.neg = bits.field(61, 3) as u8;
        modifiers.clamp = bits.flag(15);
        if let Form::Carry | Form::CarryOut = form {
            self.carry = scalar(bits.field(8, 7), Type::B64)?;
        } else {
            modifiers.abs = bits.field(8, 3) as u8;
        }
        if self.encoding == Encoding::Vop3p {
            modifiers.op_sel = bits.field(11, 3) as u8;
            modifiers.op_sel_hi = (bits.field(59, 2) | bits.field(14, 1) << 2) as u8;
        } else {
            modifiers.omod = bits.field(59, 2) as u8;
        }
        match (form, self.sources[2]) {
            (Form::Halves | Form::ToByte, _) => modifiers.op_sel = bits.field(11, 4) as u8,
            (Form::Accumulate, _) => self.sources[2] = self.result,
            (Form::Select | Form::Carry, Operand::Vector(..)) => return None,
            _ => {}
        }
        self.extend_integers();
        Some(())
    }

    /// Beside a float, the bit that would negate an integer source means sign extension.
    fn extend_integers(&mut self) {
        if self.row.sources[0].is_float() && self.encoding != Encoding::Vop3p {
            let integers: u8 = [1, 2]
                .map(|index| u8::from(!self.row.sources[index].is_float()) << index)
                .iter()
                .sum();
            self.modifiers.sext = self.modifiers.neg & integers;
            self.modifiers.neg &= !integers;
        }
    }

    fn decode_mai(&mut self, bits: Bits) -> Option<()> {
        let Row { form, result, sources: types, .. } = *self.row;
        self.result = vector(bits.field(0, 8), result)?;
        for (index, lowest) in [32, 41, 50].into_iter().enumerate() {
            self.sources[index] = bits.source(bits.field(lowest, 9), types[index])?;
        }
        let Form::Matrix(_, element, _) = form else {
            self.choose_accumulators();
            return Some(());
        };
        let [a, b, c] = self.sources;
        let is_vector = |source| matches!(source, Operand::Vector(..));
        let is_constant = !matches!(c, Operand::Scalar(..)) && !self.row.is_sparse();
        (is_vector(a) && is_vector(b) && (is_vector(c) || is_constant)).then_some(())?;

        let accumulates = bits.flag(15) || self.arch == Arch::Gfx908;
        self.result = self.result.accumulator_if(accumulates);
        let c = c.accumulator_if(accumulates && !self.row.is_sparse());
        self.sources = [a.accumulator_if(bits.flag(59)), b.accumulator_if(bits.flag(60)), c];
        let [cbsz, abid, mut blgp] =
            [(8, 3), (11, 4), (61, 3)].map(|(at, n)| bits.field(at, n) as u8);
        if element == Element::Fp64 && self.arch == Arch::Gfx942 {
            self.modifiers.neg = std::mem::take(&mut blgp);
        }
        self.broadcast = Broadcast { cbsz, abid, blgp };
        Some(())
    }

    /// From gfx90a on, a bit puts the data of a memory instruction in accumulator registers.
    fn accumulate_data(&mut self, bit: bool) {
        let [_, data @ ..] = &mut self.sources;
        for operand in data.iter_mut().chain([&mut self.result]) {
            *operand = operand.accumulator_if(bit && self.arch >= Arch::Gfx90a);
        }
    }

    /// An atomic operation in global memory has a result only if it asks for one.
    fn result_type(&self) -> Type {
        match self.row.form {
            Form::Atomic(_) if !self.addressing.glc => Type::No,
            _ => self.row.result,
        }
    }

    fn decode_smem(&mut self, bits: Bits) -> Option<()> {
        let [address, data, _] = self.row.sources;
        self.addressing.glc = bits.flag(16);
        self.result = scalar(bits.field(6, 7), self.result_type())?;
        self.sources[0] = scalar(2 * bits.field(0, 6), address)?;
        self.sources[1] = scalar(bits.field(6, 7), data)?;
        if address == Type::No {
            return Some(());
        }
        if self.row.form == Form::Probe {
            (self.immediate, self.addressing.glc) = (bits.field(6, 7) as u16, false);
        }
        if bits.flag(17) {
            let in_buffer = address == Type::B128;
            let offset = if in_buffer { bits.field(32, 20) as i32 } else { bits.signed(32, 21) };
            self.addressing.offset = Some(offset);
        }
        if bits.flag(14) || !bits.flag(17) {
            let lowest = if bits.flag(14) { 57 } else { 32 };
            self.addressing.scalar_offset = scalar(bits.field(lowest, 7), Type::B32)?;
        }
        Some(())
    }

    fn decode_ds(&mut self, bits: Bits) -> Option<()> {
        self.addressing.offset = Some(bits.field(0, 16) as i32);
        self.addressing.gds = bits.flag(16);
        self.result = vector(bits.field(56, 8), self.row.result)?;
        for (index, lowest) in [32, 40, 48].into_iter().enumerate() {
            self.sources[index] = vector(bits.field(lowest, 8), self.row.sources[index])?;
        }
        self.accumulate_data(bits.flag(25));
        // The wave synchronisation instructions have their datum where others have the address.
        if self.row.name.starts_with("ds_gws") {
            self.sources[0] =
                self.sources[0].accumulator_if(bits.flag(25) && self.arch >= Arch::Gfx90a);
        }
        Some(())
    }

    fn decode_flat(&mut self, bits: Bits) -> Option<()> {
        let segments = [Segment::Flat, Segment::Scratch, Segment::Global];
        let segment = *segments.get(bits.field(14, 2) as usize)?;
        let has_base = bits.field(48, 7) != 0x7f;
        let Row { form, result, .. } = *self.row;
        let is_newest = self.arch >= Arch::Gfx942;
        let to_lds =
            matches!(form, Form::Load(_)) && result == Type::No || !is_newest && bits.flag(13);
        let adds_floats = matches!(form, Form::Atomic(Atomic::AddFloat | Atomic::AddHalves));
        let (base, address) = match (segment, has_base) {
            (Segment::Scratch, _) if matches!(form, Form::Atomic(_)) => return None,
            (Segment::Flat, _) if to_lds || adds_floats && result == Type::B32 && !is_newest => {
                return None;
            }
            (Segment::Scratch, _) if is_newest => {
                [has_base, bits.flag(13)].map(|has| if has { Type::B32 } else { Type::No }).into()
            }
            (Segment::Flat, _) | (Segment::Global, false) => (Type::No, Type::B64),
            (Segment::Global, true) => (Type::B64, Type::B32),
            (Segment::Scratch, false) => (Type::No, Type::B32),
            (Segment::Scratch, true) => (Type::B32, Type::No),
        };
        let signed = segment != Segment::Flat;
        self.addressing = Addressing {
            segment,
            base: scalar(bits.field(48, 7), base)?,
            offset: Some(if signed { bits.signed(0, 13) } else { bits.field(0, 12) as i32 }),
            lds: to_lds,
            glc: bits.flag(16),
            scc: bits.flag(25) && self.arch >= Arch::Gfx90a,
            slc: bits.flag(17),
            ..Addressing::default()
        };
        self.result = vector(bits.field(56, 8), self.result_type())?;
        self.sources[0] = vector(bits.field(32, 8), address)?;
        self.sources[1] = vector(bits.field(40, 8), self.row.sources[1])?;
        self.accumulate_data(bits.flag(55));
        Some(())
    }

    fn decode_buffer(&mut self, bits: Bits) -> Option<()> {
        let typed = self.encoding == Encoding::Mtbuf;
        let [scc, slc] = if typed { [53, 54] } else { [15, 17] }.map(|bit| bits.flag(bit));
        let (glc, scc) = (bits.flag(14), scc && self.arch >= Arch::Gfx90a);
        if self.row.sources[0] == Type::No {
            if self.arch >= Arch::Gfx942 && self.row.archs != crate::Archs::ALL {
                (self.addressing.glc, self.addressing.scc) = (glc, scc);
            }
            return Some(());
        }
        self.addressing = Addressing {
            base: scalar(4 * bits.field(48, 5), Type::B128)?,
            scalar_offset: bits.scalar_source(bits.field(56, 8), Type::B32)?,
            offset: Some(bits.field(0, 12) as i32),
            offset_in_vgpr: bits.flag(12),
            indexed: bits.flag(13),
            glc,
            scc,
            slc,
            lds: !typed && bits.flag(16),
            format: typed.then(|| (bits.field(19, 4) as u8, bits.field(23, 3) as u8)),
            ..Addressing::default()
        };
        let address = [Type::No, Type::B32, Type::B32, Type::B64][bits.field(12, 2) as usize];
        self.result = vector(bits.field(40, 8), self.result_type())?;
        self.sources[0] = vector(bits.field(32, 8), address)?;
        self.sources[1] = vector(bits.field(40, 8), self.row.sources[1])?;
        self.accumulate_data(bits.flag(55));
        if self.row.form == Form::FromLds {
            (self.addressing.lds && address == Type::No).then_some(())?;
        }
        let reports_texture_faults = bits.flag(55) && self.arch < Arch::Gfx90a;
        (!reports_texture_faults && bits.field(56, 8) != LITERAL).then_some(())
    }
}

impl Row {
    /// Whether a matrix instruction's first source leaves out half of its elements.
    pub fn is_sparse(&self) -> bool {
        self.sources[0] != self.sources[1]
    }

    /// Whether a row of VOP1, VOP2 or VOPC is written without a suffix for its encoding.
    pub(crate) fn has_one_encoding(&self) -> bool {
        use Form::{Accumulators, Exchange, PlusLiteral, TimesLiteral, ToScalar};
        self.result == Type::No
            || matches!(
                self.form,
                TimesLiteral | PlusLiteral | ToScalar | Exchange | Accumulators(..)
            )
    }
}
