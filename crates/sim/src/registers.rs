//! A wave's registers by handle, and what else a debugger needs to know of an instruction set.

use gpu::{Instruction, Register, RegisterId};
use isa::Arch;
use wave::Wave;

/// A register that is not in the scalar or the vector file.
struct Special {
    name: &'static str,
    size: usize,
    dwarf: Option<u16>,
    get: fn(&Wave) -> u64,
    set: fn(&mut Wave, u64),
}

/// Their handles count from 1.
#[rustfmt::skip]
const SPECIALS: [Special; 9] = [
    Special { name: "m0", size: 4, dwarf: None, get: |w| w.m0().into(), set: |w, v| w.set_m0(v as u32) },
    Special { name: "pc", size: 8, dwarf: Some(16), get: |w| w.pc, set: |w, v| w.pc = v },
    Special { name: "exec", size: 8, dwarf: Some(17), get: Wave::exec, set: Wave::set_exec },
    Special { name: "vcc", size: 8, dwarf: Some(768), get: Wave::vcc, set: Wave::set_vcc },
    Special { name: "scc", size: 4, dwarf: None, get: |w| w.scc().into(), set: set_scc },
    Special { name: "status", size: 4, dwarf: None, get: |w| w.status().into(), set: set_scc },
    Special { name: "mode", size: 4, dwarf: None, get: |w| w.mode.into(), set: |w, v| w.mode = v as u32 },
    Special { name: "flat_scratch", size: 8, dwarf: None, get: Wave::flat_scratch, set: Wave::set_flat_scratch },
    Special { name: "trapsts", size: 4, dwarf: None, get: |w| w.trap_status.into(), set: |w, v| w.trap_status = v as u32 },
];

/// SCC is bit 0 of STATUS, and the only one there that can be written.
fn set_scc(wave: &mut Wave, value: u64) {
    wave.set_scc(value & 1 != 0);
}

const FIRST_SGPR: u64 = 0x100;
const FIRST_VGPR: u64 = 0x200;
const FIRST_AGPR: u64 = 0x300;

/// The registers that a wave has.
pub fn list(wave: &Wave) -> Vec<Register> {
    let file = |prefix: char, first: u64, count: usize, size: usize| {
        (0..count as u64).map(move |n| Register {
            id: RegisterId(first + n),
            name: format!("{prefix}{n}"),
            size,
        })
    };
    let specials = (1..).zip(&SPECIALS).map(|(id, special)| Register {
        id: RegisterId(id),
        name: special.name.into(),
        size: special.size,
    });
    file('v', FIRST_VGPR, wave.vgprs().len(), 4 * wave::LANES)
        .chain(file('a', FIRST_AGPR, wave.agprs().len(), 4 * wave::LANES))
        .chain(file('s', FIRST_SGPR, wave.sgprs().len(), 4))
        .chain(specials)
        .collect()
}

fn special(id: RegisterId) -> Option<&'static Special> {
    SPECIALS.get(id.0.checked_sub(1)? as usize)
}

/// Whether it is STATUS, of which hardware has more bits than a [`Wave`].
pub fn is_status(id: RegisterId) -> bool {
    special(id).is_some_and(|special| special.name == "status")
}

/// `None` if the wave has no such register.
pub fn read(wave: &Wave, id: RegisterId) -> Option<Vec<u8>> {
    let words = match id.0 {
        FIRST_AGPR.. => wave.agprs().nth((id.0 - FIRST_AGPR) as usize)?,
        FIRST_VGPR.. => wave.vgprs().get((id.0 - FIRST_VGPR) as usize)?,
        FIRST_SGPR.. => std::slice::from_ref(wave.sgprs().get((id.0 - FIRST_SGPR) as usize)?),
        _ => {
            return special(id)
                .map(|special| (special.get)(wave).to_le_bytes()[..special.size].to_vec());
        }
    };
    Some(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

/// `None` if the wave has no such register, or the bytes do not fit in it.
pub fn write(wave: &mut Wave, id: RegisterId, offset: usize, new: &[u8]) -> Option<()> {
    let mut bytes = read(wave, id)?;
    bytes.get_mut(offset..)?.get_mut(..new.len())?.copy_from_slice(new);
    let words = match id.0 {
        FIRST_AGPR.. => &mut wave.agprs_mut()[(id.0 - FIRST_AGPR) as usize],
        FIRST_VGPR.. => &mut wave.vgprs_mut()[(id.0 - FIRST_VGPR) as usize],
        FIRST_SGPR.. => std::slice::from_mut(&mut wave.sgprs_mut()[(id.0 - FIRST_SGPR) as usize]),
        _ => {
            bytes.resize(8, 0);
            (special(id)?.set)(wave, u64::from_le_bytes(bytes.try_into().ok()?));
            return Some(());
        }
    };
    for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
        *word = u32::from_le_bytes(*bytes);
    }
    Some(())
}

/// An instruction set that the simulator knows.
pub struct InstructionSet(pub Arch);

impl gpu::Architecture for InstructionSet {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn breakpoint_instruction(&self) -> &[u8] {
        &isa::BREAKPOINT
    }

    fn dwarf_register(&self, number: u16) -> Option<RegisterId> {
        Some(RegisterId(match u64::from(number) {
            n @ 32..96 => FIRST_SGPR + n - 32,
            n @ 1088..1126 => FIRST_SGPR + 64 + n - 1088,
            n @ 2560..2816 => FIRST_VGPR + n - 2560,
            n @ 3072..3328 if self.0 >= Arch::Gfx908 => FIRST_AGPR + n - 3072,
            _ => SPECIALS.iter().position(|special| special.dwarf == Some(number))? as u64 + 1,
        }))
    }

    fn disassemble(&self, _address: u64, bytes: &[u8]) -> Option<Instruction> {
        let instruction = isa::decode(self.0, bytes).ok()?;
        Some(Instruction { size: instruction.size, text: instruction.to_string() })
    }
}
