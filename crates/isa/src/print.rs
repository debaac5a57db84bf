//! From an [`Instruction`] to LLVM's syntax.

use std::fmt::{self, Display, Formatter, Result};

use crate::{
    Arch, Broadcast, Dpp, Element, Encoding, Form, Instruction, Opcode, Operand, Sdwa, Segment,
    Select, Type, Unused,
};

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{}{}", self.mnemonic(), self.suffix())?;
        let line = &mut Line { f, separator: " " };
        match self.encoding {
            _ if self.row.form == Form::Opaque => Ok(()),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc | Encoding::Vop3 | Encoding::Vop3p => {
                self.print_vector(line)
            }
            Encoding::Mai => self.print_matrix(line),
            Encoding::Smem => self.print_smem(line),
            Encoding::Ds | Encoding::Flat | Encoding::Mubuf | Encoding::Mtbuf => {
                self.print_memory(line)
            }
            _ => self.print_scalar(line),
        }
    }
}

/// What follows the mnemonic: operands with commas between them, then options.
struct Line<'a, 'b> {
    f: &'a mut Formatter<'b>,
    separator: &'static str,
}

impl Line<'_, '_> {
    fn item(&mut self, item: impl Display) -> Result {
        write!(self.f, "{}{item}", std::mem::replace(&mut self.separator, ", "))
    }

    fn operand(&mut self, operand: Operand, ty: Type) -> Result {
        if operand == Operand::None { Ok(()) } else { self.item(operand.display(ty)) }
    }

    fn option(&mut self, shown: bool, option: impl Display) -> Result {
        if shown { write!(self.f, " {option}") } else { Ok(()) }
    }

    /// An option such as `op_sel:[0,1]`, unless `mask` is the `usual` one.
    fn mask(&mut self, name: &str, mask: u8, usual: u8, bits: &[usize]) -> Result {
        let digits: Vec<_> = bits.iter().map(|bit| (mask >> bit & 1).to_string()).collect();
        let unusual = bits.iter().any(|bit| (mask ^ usual) >> bit & 1 != 0);
        self.option(unusual, format_args!("{name}:[{}]", digits.join(",")))
    }
}

impl Instruction {
    fn suffix(&self) -> &'static str {
        let short = matches!(self.row.opcode, Opcode::Vop1(_) | Opcode::Vop2(_) | Opcode::Vopc(_));
        match self.encoding {
            _ if !short || self.row.has_one_encoding() => "",
            _ if self.sdwa.is_some() => "_sdwa",
            _ if self.dpp.is_some() => "_dpp",
            Encoding::Vop3 => "_e64",
            _ => "_e32",
        }
    }

    fn print_scalar(&self, line: &mut Line) -> Result {
        let (form, immediate) = (self.row.form, self.immediate);
        line.operand(self.result, self.row.result)?;
        if let Form::HardwareRegister | Form::HardwareLiteral = form {
            line.item(hardware_register(self.arch, self.hardware_field()))?;
        }
        if form != Form::Constant || self.result == Operand::None {
            line.operand(self.sources[0], self.row.sources[0])?;
            line.operand(self.sources[1], self.row.sources[1])?;
        }
        match form {
            Form::End if immediate == 0 => Ok(()),
            Form::Branch | Form::End => line.item(immediate),
            Form::Immediate if immediate <= 64 => line.item(immediate),
            Form::Constant | Form::Immediate => line.item(format_args!("{immediate:#x}")),
            Form::Wait => print_counters(line, immediate),
            Form::Message => line.item(message(immediate)),
            Form::IndexMode => {
                let names = ["SRC0", "SRC1", "SRC2", "DST"].into_iter().enumerate();
                let set = names.filter(|(bit, _)| immediate >> bit & 1 != 0);
                let set: Vec<_> = set.map(|(_, name)| name).collect();
                line.item(format_args!("gpr_idx({})", set.join(",")))
            }
            _ => Ok(()),
        }
    }

    fn print_vector(&self, line: &mut Line) -> Result {
        let (form, modifiers) = (self.row.form, self.modifiers);
        let packed = self.encoding == Encoding::Vop3p && form != Form::Mixed;
        let count = self.sources.iter().filter(|&&source| source != Operand::None).count();
        let mut shown: Vec<_> = (0..count - usize::from(form == Form::Accumulate)).collect();

        line.operand(self.result, self.row.result)?;
        line.operand(self.carry, Type::B64)?;
        for &index in &shown {
            match packed {
                true => line.operand(self.sources[index], self.row.sources[index])?,
                false => line.item(self.modified_source(index))?,
            }
        }
        match form {
            Form::Halves => shown.push(3),
            Form::ToByte => shown.extend([2, 3]),
            _ => {}
        }
        line.mask("op_sel", modifiers.op_sel, 0, &shown)?;
        line.mask("op_sel_hi", modifiers.op_sel_hi, if packed { 7 } else { 0 }, &shown)?;
        if packed {
            line.mask("neg_lo", modifiers.neg, 0, &shown)?;
            line.mask("neg_hi", modifiers.abs, 0, &shown)?;
        }
        line.option(modifiers.clamp, "clamp")?;
        let omod = ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.omod & 3)];
        line.option(!omod.is_empty(), omod)?;
        match (self.sdwa, self.dpp) {
            (Some(sdwa), _) => self.print_sdwa(line, sdwa),
            (_, Some(dpp)) => print_dpp(line, dpp),
            _ => Ok(()),
        }
    }

    fn print_matrix(&self, line: &mut Line) -> Result {
        let is_double = matches!(self.row.form, Form::Matrix(_, Element::Fp64, _));
        let ty = if is_double { Type::F64 } else { Type::F32 };
        line.operand(self.result, ty)?;
        self.sources.into_iter().try_for_each(|source| line.operand(source, ty))?;
        let Broadcast { cbsz, abid, blgp } = self.broadcast;
        for (name, value) in [("cbsz", cbsz), ("abid", abid), ("blgp", blgp)] {
            line.option(value != 0, format_args!("{name}:{value}"))?;
        }
        line.mask("neg", self.modifiers.neg, 0, &[0, 1, 2])
    }

    fn modified_source(&self, index: usize) -> String {
        let (source, ty) = (self.sources[index], self.row.sources[index]);
        let has = |mask: u8| mask >> index & 1 != 0;
        let text = source.display(ty);
        match (has(self.modifiers.neg), has(self.modifiers.abs)) {
            _ if let (Form::TimesLiteral, 1, Operand::Literal(word))
            | (Form::PlusLiteral, 2, Operand::Literal(word)) =
                (self.row.form, index, source) =>
            {
                format!("{word:#x}")
            }
            _ if has(self.modifiers.sext) => format!("sext({text})"),
            (true, true) => format!("-|{text}|"),
            (false, true) => format!("|{text}|"),
            (true, false) if source.constant(ty).is_some() => format!("neg({text})"),
            (true, false) => format!("-{text}"),
            (false, false) => text.to_string(),
        }
    }

    fn print_sdwa(&self, line: &mut Line, sdwa: Sdwa) -> Result {
        let name = |select: Select| match select.width {
            8 => format!("BYTE_{}", select.offset / 8),
            16 => format!("WORD_{}", select.offset / 16),
            _ => "DWORD".into(),
        };
        let unused = match sdwa.unused {
            Unused::Pad => "PAD",
            Unused::SignExtend => "SEXT",
            Unused::Preserve => "PRESERVE",
        };
        let result = format_args!("dst_sel:{} dst_unused:UNUSED_{unused}", name(sdwa.result));
        line.option(self.encoding != Encoding::Vopc && self.row.form != Form::Widen, result)?;
        (0..2).try_for_each(|index| {
            let option = format_args!("src{index}_sel:{}", name(sdwa.sources[index]));
            line.option(self.sources[index] != Operand::None, option)
        })
    }

    /// The registers of an instruction that uses one field for both its data and its result.
    fn data(&self) -> Operand {
        if self.sources[1] == Operand::None { self.result } else { self.sources[1] }
    }

    fn print_smem(&self, line: &mut Line) -> Result {
        match self.row.form {
            Form::Probe => line.item(Operand::Literal(self.immediate.into()).display(Type::B32))?,
            _ => line.operand(self.data(), Type::B32)?,
        }
        line.operand(self.sources[0], Type::B64)?;
        line.operand(self.addressing.scalar_offset, Type::B32)?;
        if let Some(offset) = self.addressing.offset {
            let sign = if offset < 0 { "-" } else { "" };
            let offset = format_args!("{sign}{:#x}", offset.unsigned_abs());
            match self.addressing.scalar_offset {
                Operand::None => line.item(offset)?,
                _ => line.option(true, format_args!("offset:{offset}"))?,
            }
        }
        line.option(self.addressing.glc, "glc")
    }

    fn print_memory(&self, line: &mut Line) -> Result {
        let addressing = self.addressing;
        let Some(offset) = addressing.offset else { return self.print_coherence(line) };
        let or_off = |operand: Operand| operand.display(Type::B32);
        let result = if addressing.lds { Operand::None } else { self.result };
        match self.encoding {
            _ if self.row.form == Form::FromLds => {
                line.operand(addressing.base, Type::B32)?;
                line.operand(addressing.scalar_offset, Type::B32)?;
            }
            Encoding::Mubuf | Encoding::Mtbuf => {
                line.operand(if addressing.lds { result } else { self.data() }, Type::B32)?;
                let rest = [self.sources[0], addressing.base, addressing.scalar_offset];
                rest.into_iter().try_for_each(|operand| line.item(or_off(operand)))?;
            }
            Encoding::Flat => {
                line.operand(result, Type::B32)?;
                line.item(or_off(self.sources[0]))?;
                line.operand(self.sources[1], Type::B32)?;
                if addressing.segment != Segment::Flat {
                    line.item(or_off(addressing.base))?;
                }
            }
            _ => {
                line.operand(result, Type::B32)?;
                self.sources.into_iter().try_for_each(|source| line.operand(source, Type::B32))?;
            }
        }
        addressing.format.map_or(Ok(()), |format| print_format(line, format))?;
        line.option(addressing.indexed, "idxen")?;
        line.option(addressing.offset_in_vgpr, "offen")?;
        match self.row.form {
            Form::Pair(_) => {
                line.option(offset & 0xff != 0, format_args!("offset0:{}", offset & 0xff))?;
                line.option(offset >> 8 != 0, format_args!("offset1:{}", offset >> 8))?;
            }
            Form::Swizzle => {
                line.option(offset != 0, format_args!("offset:{}", swizzle(offset)))?
            }
            _ => line.option(offset != 0, format_args!("offset:{offset}"))?,
        }
        line.option(self.row.form == Form::FromLds, "lds")?;
        self.print_coherence(line)?;
        line.option(addressing.lds && self.row.result != Type::No, "lds")?;
        line.option(addressing.gds, "gds")
    }

    fn print_coherence(&self, line: &mut Line) -> Result {
        let names =
            if self.arch >= Arch::Gfx942 { ["sc0", "nt", "sc1"] } else { ["glc", "slc", "scc"] };
        let set = [self.addressing.glc, self.addressing.slc, self.addressing.scc];
        set.into_iter().zip(names).try_for_each(|(set, name)| line.option(set, name))
    }
}

/// One normalised byte is the default, and each part of it is left out.
fn print_format(line: &mut Line, (data, number): (u8, u8)) -> Result {
    const DATA: &str = "INVALID 8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 \
                        32_32 16_16_16_16 32_32_32 32_32_32_32 RESERVED_15";
    const NUMBER: &str = "UNORM SNORM USCALED SSCALED UINT SINT RESERVED_6 FLOAT";
    let parts = [("DATA", DATA, data, 1), ("NUM", NUMBER, number, 0)].into_iter();
    let shown = parts.filter_map(|(part, names, value, default)| {
        let name = names.split(' ').nth(value.into()).filter(|_| value != default)?;
        Some(format!("BUF_{part}_FORMAT_{name}"))
    });
    let shown: Vec<_> = shown.collect();
    line.option(!shown.is_empty(), format_args!("format:[{}]", shown.join(",")))
}

fn print_counters(line: &mut Line, bits: u16) -> Result {
    let counters = [
        ("vmcnt", bits & 15 | bits >> 14 << 4, 63),
        ("expcnt", bits >> 4 & 7, 7),
        ("lgkmcnt", bits >> 8 & 15, 15),
    ];
    let waits_for_none = counters.iter().all(|(_, count, most)| count == most);
    counters.into_iter().try_for_each(|(name, count, most)| {
        line.option(waits_for_none || count != most, format_args!("{name}({count})"))
    })
}

fn print_dpp(line: &mut Line, dpp: Dpp) -> Result {
    let (control, count) = (dpp.control, dpp.control & 15);
    let pattern = match control {
        0..0x100 => format!("quad_perm:[{}]", quad(control.into())),
        0x100..0x110 => format!("row_shl:{count}"),
        0x110..0x120 => format!("row_shr:{count}"),
        0x120..0x130 => format!("row_ror:{count}"),
        0x130..0x140 => format!("wave_{}:1", ["shl", "rol", "shr", "ror"][usize::from(count / 4)]),
        0x140 => "row_mirror".into(),
        0x141 => "row_half_mirror".into(),
        0x142 => "row_bcast:15".into(),
        0x143 => "row_bcast:31".into(),
        _ => format!("row_newbcast:{count}"),
    };
    write!(line.f, " {pattern} row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
    line.option(dpp.bound_control, "bound_ctrl:1")
}

fn quad(bits: i32) -> String {
    [0, 2, 4, 6].map(|shift| (bits >> shift & 3).to_string()).join(",")
}

fn swizzle(pattern: i32) -> String {
    let [and, or, xor] = [0, 5, 10].map(|shift| (pattern >> shift & 31) as u32);
    let group = 32 - and;
    match pattern >> 8 {
        0x80 => format!("swizzle(QUAD_PERM,{})", quad(pattern)),
        0x81.. => pattern.to_string(),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => format!("swizzle(SWAP,{xor})"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            format!("swizzle(REVERSE,{})", xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            format!("swizzle(BROADCAST,{group},{or})")
        }
        _ => {
            let letter = |bit: u32| {
                let [from_zero, from_one] = [or ^ xor, (and | or) ^ xor].map(|to| to >> bit & 1);
                ['0', 'p', 'i', '1'][(2 * from_zero + from_one) as usize]
            };
            format!("swizzle(BITMASK_PERM,\"{}\")", (0..5).rev().map(letter).collect::<String>())
        }
    }
}

fn hardware_register(arch: Arch, (register, offset, width): (u32, u32, u32)) -> impl Display {
    const NAMES: [&str; 7] =
        ["MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS"];
    const LATER_NAMES: [&str; 5] = ["SH_MEM_BASES", "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI"];
    const SNAPSHOTS: [&str; 4] = ["DATA", "DATA1", "PC_LO", "PC_HI"];
    fmt::from_fn(move |f| {
        match register as usize {
            20 if arch >= Arch::Gfx942 => f.write_str("hwreg(HW_REG_XCC_ID")?,
            number @ 21..=24 if arch >= Arch::Gfx942 => {
                write!(f, "hwreg(HW_REG_SQ_PERF_SNAPSHOT_{}", SNAPSHOTS[number - 21])?
            }
            number @ 1..=7 => write!(f, "hwreg(HW_REG_{}", NAMES[number - 1])?,
            number @ 15..=19 => write!(f, "hwreg(HW_REG_{}", LATER_NAMES[number - 15])?,
            number => write!(f, "hwreg({number}")?,
        }
        if (offset, width) == (0, 32) {
            f.write_str(")")
        } else {
            write!(f, ", {offset}, {width})")
        }
    })
}

fn message(bits: u16) -> String {
    const NAMES: [&str; 10] = [
        "INTERRUPT",
        "GS",
        "GS_DONE",
        "SAVEWAVE",
        "STALL_WAVE_GEN",
        "HALT_WAVES",
        "ORDERED_PS_DONE",
        "EARLY_PRIM_DEALLOC",
        "GS_ALLOC_REQ",
        "GET_DOORBELL",
    ];
    const GEOMETRY: [&str; 4] = ["NOP", "CUT", "EMIT", "EMIT_CUT"];
    const SYSTEM: [&str; 5] = ["", "ECC_ERR_INTERRUPT", "REG_RD", "", "TTRACE_PC"];
    let [id, operation, stream] = [bits & 15, bits >> 4 & 7, bits >> 8 & 3].map(usize::from);
    let fields = match (id, operation, stream) {
        (1 | 4..=10, 0, 0) => format!("MSG_{}", NAMES[id - 1]),
        (3, 0, 0) => "MSG_GS_DONE, GS_OP_NOP".into(),
        (2 | 3, 1..=3, _) => {
            format!("MSG_{}, GS_OP_{}, {stream}", NAMES[id - 1], GEOMETRY[operation])
        }
        (15, 1 | 2 | 4, 0) => format!("MSG_SYSMSG, SYSMSG_OP_{}", SYSTEM[operation]),
        _ if bits & !0x37f != 0 => return bits.to_string(),
        _ => format!("{id}, {operation}, {stream}"),
    };
    format!("sendmsg({fields})")
}
