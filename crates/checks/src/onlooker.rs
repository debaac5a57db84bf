//! Shows each check the instructions of one running wave.

use gpu::{AddressSpace, Check, Checks};
use isa::Instruction;
use wave::{Observer, RegisterSet, Touch, Values};

use crate::calls::CallStack;
use crate::findings::Reporter;
use crate::group::Kernel;
use crate::shared_bounds;

pub struct Onlooker<'a> {
    /// The checks that apply to this kernel.
    pub checks: Checks,
    pub kernel: &'a Kernel,
    /// How many bytes of shared memory can be reached.
    pub lds_size: u64,
    pub stack: &'a mut CallStack,
    pub reporter: Reporter<'a>,
}

impl Observer for Onlooker<'_> {
    fn touch(&mut self, touch: &Touch) {
        let Self { checks, kernel, reporter, .. } = self;
        if checks.has(Check::OutOfBounds) && touch.space == AddressSpace::LOCAL {
            shared_bounds::check(touch, (kernel.local_size.into(), self.lds_size), reporter);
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

    fn needs_attention(&self) -> bool {
        !self.reporter.new.is_empty()
    }

    fn followed(&self) -> Option<&RegisterSet> {
        None
    }

    fn follow(&mut self, _: u64, _: &Instruction, _: Values) -> bool {
        !self.reporter.new.is_empty()
    }
}
