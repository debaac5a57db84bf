//! Translation for an observer: each instruction comes after its probes.

use isa::Instruction;

use super::{Builder, FloatMode, MAX_INSTRUCTIONS, Target};
use crate::block::Block;
use crate::observe::RegisterSet;
use crate::observe::probe::{self, Probing};
use crate::registers::Slot;

/// The block at `pc`, where `bytes` are, and the registers that it may use.
pub(crate) fn block(
    target: Target,
    mode: FloatMode,
    pc: u64,
    mut bytes: &[u8],
) -> (Block, RegisterSet) {
    let (mut builder, mut used) = (Builder::new(target, mode, pc), RegisterSet::default());
    while !builder.ended && builder.count < MAX_INSTRUCTIONS && !bytes.is_empty() {
        let instruction = isa::decode(target.arch, bytes).ok();
        if let Some(instruction) = &instruction {
            used.add_operands(instruction);
            builder.add_probes(instruction);
            bytes = &bytes[instruction.size..];
        }
        builder.add(instruction.as_ref());
    }
    (builder.finish(), used)
}

/// The probes of one instruction, if it has any. They leave the wave as it is.
pub(crate) fn probes(
    target: Target,
    mode: FloatMode,
    pc: u64,
    instruction: &Instruction,
) -> Option<Block> {
    let mut builder = Builder::new(target, mode, pc);
    builder.add_probes(instruction);
    (!builder.ops.is_empty()).then(|| builder.finish())
}

impl Builder {
    /// How many operations it has.
    pub(crate) fn operations(&self) -> usize {
        self.ops.len()
    }

    /// A memory instruction is translated with a probe in place of each access. Up to the last
    /// probe that only computes addresses, in temporaries, and the rest is dropped.
    fn add_probes(&mut self, instruction: &Instruction) {
        let first = self.ops.len();
        self.temporaries = 0;
        self.probing = Probing::of(instruction, first);
        if self.probing.is_some() {
            let translated = self.translate(instruction).and(self.probing.take());
            self.ops.truncate(translated.map_or(first, |probing| probing.operations));
            if self.ops.len() > first {
                self.effect(probe::gate(), 0);
            }
        } else if let Some(action) = probe::transfer_of_control(instruction)
            && let Some(sources) = self.sources(instruction)
        {
            self.emit(action, Slot::scalar_temporary(0), &sources);
        }
        for op in &mut self.ops[first..] {
            (op.pc, op.size, op.count) = (self.pc, instruction.size as u8, self.count);
        }
    }
}
