//! `uninitialized-read`: a value from memory that nothing wrote is used.
//!
//! Reading such bytes is no fault, because a copy takes padding and unused elements along. They are
//! followed through registers and memory until they decide a branch, make an address, enter an
//! atomic operation, or go through arithmetic into global memory.

mod follow;
mod registers;
mod rules;
mod shadow;

use std::ops::Range;

use gpu::{Access, AddressSpace, Check};
use isa::Instruction;
use rustc_hash::FxHashMap;
use wave::{RegisterSet, Touch, Values};

use crate::calls::Place;
use crate::findings::{Moment, Reporter};
use follow::{Follower, Loaded};
pub use registers::Doubts;
pub use shadow::Shadow;

/// What is known of a byte. But for the two constants, it names the read that it came by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark(u16);

impl Mark {
    pub const DEFINED: Self = Self(0);
    pub const UNWRITTEN: Self = Self(1);
    const FIRST_READ: u16 = 2;
    const COMPUTED: u16 = 1 << 15;

    /// For the result of arithmetic on such a byte.
    fn computed(self) -> Self {
        Self(self.0 | Self::COMPUTED)
    }

    fn is_computed(self) -> bool {
        self.0 & Self::COMPUTED != 0
    }
}

/// The last read of unwritten memory by each instruction that has made one.
#[derive(Default)]
pub struct Reads {
    last: Vec<Moment>,
    marks: FxHashMap<Place, Mark>,
}

impl Reads {
    fn index(mark: Mark) -> usize {
        (mark.0 & !Mark::COMPUTED).wrapping_sub(Mark::FIRST_READ).into()
    }

    /// When the marks have run out, a value is still followed, but its read is not known.
    fn note(&mut self, read: Moment) -> Mark {
        let next = Mark(Mark::FIRST_READ + self.last.len() as u16);
        match self.marks.get(&read.place) {
            Some(&mark) => {
                self.last[Self::index(mark)] = read;
                mark
            }
            None if next.is_computed() => Mark::UNWRITTEN,
            None => {
                self.last.push(read);
                *self.marks.entry(read.place).or_insert(next)
            }
        }
    }
}

/// The check, for one running wave.
pub struct Undefined<'a> {
    pub global: &'a mut Shadow,
    pub local: &'a mut Shadow,
    pub doubts: &'a mut Doubts,
    pub reads: &'a mut Reads,
    /// The memory that only the GPU can write, and the wave's stack in it.
    pub device: Range<u64>,
    pub stack: Range<u64>,
    /// A runtime's own kernel only copies, and what it copies is still unwritten.
    pub only_copies: bool,
    pub loaded: Vec<Loaded>,
}

impl Undefined<'_> {
    #[inline]
    fn shadow(&mut self, touch: &Touch) -> &mut Shadow {
        if touch.space == AddressSpace::LOCAL { self.local } else { self.global }
    }

    #[inline]
    pub fn check(&mut self, touch: &Touch, reporter: &mut Reporter) {
        let shadow = self.shadow(touch);
        if !touch.runs.iter().all(|run| shadow.is_defined(run.clone())) {
            if touch.access != Access::Write {
                self.load(touch, reporter);
            }
            if touch.access != Access::Read {
                let shadow = self.shadow(touch);
                touch.runs.iter().for_each(|run| shadow.set(run.clone(), Mark::DEFINED));
            }
        }
        if touch.access == Access::Write && self.doubts.followed().is_some() {
            self.store(touch, reporter);
        }
    }

    /// Notes the undefined bytes, for when the instruction is followed.
    fn load(&mut self, touch: &Touch, reporter: &Reporter) {
        let mut fresh = self.only_copies.then_some(Mark::UNWRITTEN);
        for lane in touch.each_lane() {
            for (byte, address) in (touch.first_byte..).zip(touch.range(lane)) {
                let mark = match self.shadow(touch).get(address) {
                    Mark::DEFINED => continue,
                    Mark::UNWRITTEN => *fresh
                        .get_or_insert_with(|| self.reads.note(reporter.at_access(touch, lane))),
                    mark => mark,
                };
                self.loaded.push(Loaded { lane, byte, mark });
            }
        }
    }

    /// Marks the bytes that a store leaves undefined. One that is partly defined is a bit field.
    fn store(&mut self, touch: &Touch, reporter: &mut Reporter) {
        let Some((first, skipped)) = touch.stored_register() else { return };
        if !self.doubts.any(first..first + (skipped + touch.size).div_ceil(4) as usize) {
            return;
        }
        for lane in touch.each_lane() {
            for (byte, address) in (skipped as usize..).zip(touch.range(lane)) {
                let doubt = self.doubts.word(first + byte / 4, lane);
                let (bits, mark) = ((doubt.bits >> (8 * (byte % 4))) as u8, doubt.mark);
                let is_local = touch.space == AddressSpace::LOCAL;
                if bits == 0 || bits != u8::MAX && !mark.is_computed() {
                } else if mark.is_computed() && !is_local && !self.stack.contains(&address) {
                    self.report(touch.pc, (lane, mark), reporter);
                } else if is_local || self.device.contains(&address) {
                    self.shadow(touch).set(address..address + 1, mark);
                }
            }
        }
    }

    pub fn needs_attention(&self) -> bool {
        !self.loaded.is_empty()
    }

    pub fn followed(&self) -> Option<&RegisterSet> {
        self.doubts.followed()
    }

    pub fn follow(
        &mut self,
        (pc, instruction): (u64, &Instruction),
        values: Values,
        reporter: &mut Reporter,
    ) {
        let used = Follower { instruction, values, doubts: self.doubts }.follow(&self.loaded);
        self.loaded.clear();
        if let Some(used) = used {
            self.report(pc, used, reporter);
        }
    }

    /// All that depends on the value counts as defined afterwards, so one fault is one finding.
    fn report(&mut self, pc: u64, (lane, mark): follow::Use, reporter: &mut Reporter) {
        self.doubts.forgive(mark);
        if !self.only_copies {
            let here = Moment { lane: Some(lane as u32), ..reporter.at(pc) };
            let read = self.reads.last.get(Reads::index(mark)).copied();
            reporter.report(Check::UninitializedRead, here, read);
        }
    }
}
