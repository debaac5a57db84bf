//! Registers by one numbering, for an observer that follows values through them.

use isa::{Instruction, Operand, register};

use crate::registers::{File, Slot};

/// A set of registers, each known by its number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet([u64; Self::COUNT / 64]);

impl RegisterSet {
    /// The number of the scalar condition code. Scalar registers have their own, below it.
    pub const SCC: usize = 128;
    /// The number of `v0`. Accumulator registers follow the vector registers.
    pub const FIRST_VECTOR: usize = 192;
    /// Every number is below this.
    pub const COUNT: usize = Self::FIRST_VECTOR + 2 * register::VGPR_COUNT as usize;

    /// The numbers of the registers that an operand names.
    pub fn numbers(operand: Operand) -> std::ops::Range<usize> {
        let (first, count) = match operand {
            Operand::Scalar(first, count) => (first.into(), count),
            Operand::Vector(first, count) => (Self::FIRST_VECTOR + usize::from(first), count),
            Operand::Accumulator(first, count) => {
                (Self::FIRST_VECTOR + usize::from(register::VGPR_COUNT + u16::from(first)), count)
            }
            Operand::Special(register::SCC) => (Self::SCC, 1),
            _ => (0, 0),
        };
        first..Self::COUNT.min(first + usize::from(count))
    }

    /// Adds or removes a register.
    pub fn set(&mut self, number: usize, is_member: bool) {
        let word = &mut self.0[number / 64];
        *word = *word & !(1 << (number % 64)) | u64::from(is_member) << (number % 64);
    }

    /// Whether it has a register.
    #[inline]
    pub fn has(&self, number: usize) -> bool {
        self.0[number / 64] >> (number % 64) & 1 == 1
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.meets(self)
    }

    #[inline]
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | a & b) != 0
    }

    /// Adds what `instruction` may read or write.
    pub(crate) fn add_operands(&mut self, instruction: &Instruction) {
        let Instruction { result, carry, sources: [a, b, c], addressing, .. } = *instruction;
        let implied = [Operand::Special(register::SCC), Operand::Scalar(register::VCC, 2)];
        let named = [result, carry, a, b, c, addressing.base, addressing.scalar_offset];
        for number in named.into_iter().chain(implied).flat_map(Self::numbers) {
            self.set(number, true);
        }
    }
}

/// The values in a wave's registers.
#[derive(Clone, Copy)]
pub struct Values<'a>(pub(crate) &'a File);

impl Values<'_> {
    /// The register with this number in a [`RegisterSet`], as `lane` sees it.
    #[inline]
    pub fn word(self, number: usize, lane: usize) -> u32 {
        let slot = match number.checked_sub(RegisterSet::FIRST_VECTOR) {
            None if number == RegisterSet::SCC => Slot::SCC,
            None => Slot::scalar(number as u8),
            Some(index @ ..256) => Slot::vgpr(index as u8),
            Some(index) => Slot::agpr(index as u8),
        };
        self.0.words().get(slot.lane(lane as u8).index()).copied().unwrap_or(0)
    }

    /// The mask of active lanes.
    #[inline]
    pub fn exec(self) -> u64 {
        self.0.pair(Slot::EXEC)
    }
}
