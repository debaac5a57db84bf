//! The note of a core that keeps what a simulator knew of the selected wave's fault.
//!
//! Its numbers say whether the wave may have run on, and which kind of fault follows: none, an
//! access with its pc, lane, address space, address, size and kind, or an instruction with its pc
//! and then its mnemonic.

use gpu::{Access, AddressSpace, Fault};
use host::Signal;

use crate::ReceivedSignal;

const MEMORY: u64 = 1;
const INSTRUCTION: u64 = 2;
const ACCESSES: [Access; 4] = [Access::Read, Access::Write, Access::Atomic, Access::Execute];

pub fn write(fault: Option<Fault>, is_imprecise: bool) -> Vec<u8> {
    let (words, text) = match fault {
        None => (vec![0], String::new()),
        Some(Fault::Memory { pc, lane, space, address, size, access }) => {
            let access = ACCESSES.iter().take_while(|it| **it != access).count() as u64;
            (vec![MEMORY, pc, lane.into(), space.0.into(), address, size.into(), access], "".into())
        }
        Some(Fault::Instruction { pc, mnemonic }) => (vec![INSTRUCTION, pc], mnemonic),
    };
    let words = [is_imprecise.into()].into_iter().chain(words);
    words.flat_map(u64::to_le_bytes).chain(text.into_bytes()).collect()
}

/// Without a note, a wave that has faulted on an access is taken to have run on.
pub fn read(note: &[u8], signal: Signal) -> ReceivedSignal {
    let word = |index: usize| note.as_chunks().0.get(index).copied().map(u64::from_le_bytes);
    let small = |index| u32::try_from(word(index)?).ok();
    let fault = || match word(1)? {
        MEMORY => Some(Fault::Memory {
            pc: word(2)?,
            lane: small(3).filter(|&lane| lane < u64::BITS)?,
            space: AddressSpace(small(4)?),
            address: word(5)?,
            size: small(6)?,
            access: *ACCESSES.get(small(7)? as usize)?,
        }),
        INSTRUCTION => Some(Fault::Instruction {
            pc: word(2)?,
            mnemonic: note[24..].escape_ascii().to_string(),
        }),
        _ => None,
    };
    let is_imprecise = matches!(signal, Signal::SEGV | Signal::BUS) && word(0) != Some(0);
    ReceivedSignal { fault: fault(), is_imprecise, ..signal.into() }
}
