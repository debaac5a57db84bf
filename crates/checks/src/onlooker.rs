//! Shows each check the instructions of one running wave.

use gpu::{AddressSpace, Check, Checks};
use isa::Instruction;
use wave::{Observer, RegisterSet, Touch, Values};

use crate::calls::CallStack;
use crate::findings::Reporter;
use crate::group::Kernel;
use crate::mapped::Mapped;
use crate::races::Races;
use crate::shared_bounds;
use crate::undefined::Undefined;

pub struct Onlooker<'a> {
    /// The checks that apply to this kernel.
    pub checks: Checks,
    pub kernel: &'a Kernel,
    /// How many bytes of shared memory can be reached.
    pub lds_size: u64,
    pub stack: &'a mut CallStack,
    /// The memory of the wave's stack, if that is private to each lane.
    pub private: std::ops::Range<u64>,
    pub races: Option<Races<'a>>,
    pub undefined: Option<Undefined<'a>>,
    pub reporter: Reporter<'a>,
    pub mapped: &'a mut Mapped,
}

impl Observer for Onlooker<'_> {
    fn touch(&mut self, touch: &Touch) {
        let Self { checks, kernel, reporter, .. } = self;
        if checks.has(Check::OutOfBounds) && touch.space == AddressSpace::LOCAL {
            shared_bounds::check(touch, (kernel.local_size.into(), self.lds_size), reporter);
        }
        if touch.space == AddressSpace::GLOBAL && kernel.is_own {
            self.mapped.touch(touch, *checks, reporter);
        }
        if let Some(undefined) = &mut self.undefined {
            undefined.check(touch, reporter);
        }
        if let Some(races) = &mut self.races
            && !self.private.contains(&touch.runs[0].start)
        {
            races.check(touch, reporter);
        }
    }

    fn call(&mut self, return_address: u64) {
        self.reporter.calls.call(self.stack, return_address);
        self.reporter.chain = self.stack.chain;
    }

    fn jump(&mut self, target: u64) {
        self.reporter.calls.jump(self.stack, target);
        self.reporter.chain = self.stack.chain;
    }

    fn meet(&mut self) {
        self.races.iter_mut().for_each(Races::meet);
    }

    fn needs_attention(&self) -> bool {
        !self.reporter.new.is_empty()
            || self.undefined.as_ref().is_some_and(Undefined::needs_attention)
    }

    fn followed(&self) -> Option<&RegisterSet> {
        self.undefined.as_ref()?.followed()
    }

    fn follow(&mut self, pc: u64, instruction: &Instruction, values: Values) -> bool {
        if let Some(undefined) = &mut self.undefined {
            undefined.follow((pc, instruction), values, &mut self.reporter);
        }
        !self.reporter.new.is_empty()
    }
}
