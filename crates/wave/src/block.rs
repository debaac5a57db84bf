//! Translated code: a straight run of operations, each of which jumps to the next one's handler.
//!
//! The jump is a call in tail position. Where the compiler leaves it a call, the stack grows by no
//! more than the length of a block.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use isa::Atomic;

use crate::access::Space;
use crate::machine::Machine;
use crate::registers::{File, Registers, Slot, Source};

/// How execution goes on after an operation. But for `Next`, the machine's pc says where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Jump,
    /// The mode changed, or an access was refused.
    Reconsider,
    Barrier,
    Sleep,
    End,
    Trap,
    Message,
    Raised,
    Unsupported,
    /// An observer wants to look at the instruction, which has not run.
    Observed,
}

/// Runs an operation and the rest of its block. It is unsafe only because it may use instructions
/// that [`Simd`](crate::Simd) vouches for.
pub(crate) type Handler = unsafe fn(&mut Machine, Cursor, Registers) -> Flow;

/// Runs a vector operation for any set of active lanes.
pub(crate) type AnyLanes = fn(&mut Machine, &Op, Registers) -> Flow;

/// What an operation does.
#[derive(Clone, Copy)]
pub(crate) struct Action {
    handler: Handler,
    any_lanes: AnyLanes,
}

impl Action {
    /// Calls `function`, which captures nothing.
    pub(crate) fn new<F: Fn(&mut Machine, &Op, Registers) -> Flow + Copy>(function: F) -> Self {
        fn handler<F: Fn(&mut Machine, &Op, Registers) -> Flow + Copy>(
            machine: &mut Machine,
            cursor: Cursor,
            registers: Registers,
        ) -> Flow {
            // SAFETY: `new` was given a value of the type.
            match unsafe { conjure::<F>() }(machine, cursor.op(), registers) {
                Flow::Next => cursor.proceed(machine, registers),
                flow => flow,
            }
        }
        let _ = function;
        Self { handler: handler::<F>, any_lanes: |_, _, _| Flow::Next }
    }

    /// Calls `function`, which needs only the registers.
    pub(crate) fn simple(function: impl Fn(&Op, Registers) + Copy) -> Self {
        Self::new(move |_, op, registers| {
            function(op, registers);
            Flow::Next
        })
    }

    /// A `handler` for the quick case, which otherwise falls back on `any_lanes`.
    ///
    /// # Safety
    ///
    /// The host must have the instructions that `handler` uses.
    pub(crate) unsafe fn with_fallback(handler: Handler, any_lanes: AnyLanes) -> Self {
        Self { handler, any_lanes }
    }

    /// Calls `any_lanes`, without code of its own to do so.
    pub(crate) fn indirect(any_lanes: AnyLanes) -> Self {
        Self {
            handler: |machine, cursor, registers| cursor.fall_back(machine, registers),
            any_lanes,
        }
    }
}

/// A function that captures nothing, from its type alone.
///
/// # Safety
///
/// A value of the type must have existed.
#[inline(always)]
pub(crate) unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: this is a copy of that value, which has no bytes.
    unsafe { std::mem::zeroed() }
}

/// One step of an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub(crate) action: Action,
    pub(crate) sources: [Source; 3],
    pub(crate) result: Slot,
    /// Where a boolean result goes: SCC, or a mask of lanes.
    pub(crate) flag: Slot,
    pub(crate) immediate: u64,
    /// The instruction's address and size.
    pub(crate) pc: u64,
    pub(crate) size: u8,
    /// How many of the block's instructions have run after this one.
    pub(crate) count: u8,
    /// Whether it is the last step of its instruction.
    pub(crate) last: bool,
    /// For a memory access: the remembered region to try first.
    pub(crate) way: u8,
    pub(crate) space: Space,
    /// For a memory access: how many words it moves. Some other actions keep a small number here.
    pub(crate) words: u8,
    pub(crate) atomic: Atomic,
    /// For a load of two numbers: how many bytes lie between them.
    pub(crate) gap: u32,
}

impl Op {
    /// An operation with no operands yet.
    pub(crate) fn new(action: Action) -> Self {
        Self {
            action,
            sources: [Source::ZERO; 3],
            result: Slot::scalar_temporary(0),
            flag: Slot::SCC,
            immediate: 0,
            pc: 0,
            size: 0,
            count: 0,
            last: false,
            way: 0,
            space: Space::Global,
            words: 0,
            atomic: Atomic::Swap,
            gap: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn next_pc(&self) -> u64 {
        self.pc.wrapping_add(self.size.into())
    }
}

/// Points at an operation of a block. A block's final operation always leaves it, so no cursor
/// moves past the end.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(*const Op, PhantomData<&'a [Op]>);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(crate) fn op(self) -> &'a Op {
        // SAFETY: it points into a block that is borrowed for `'a`.
        unsafe { &*self.0 }
    }

    #[inline(always)]
    fn run(self, machine: &mut Machine, registers: Registers) -> Flow {
        // SAFETY: whoever made the action vouched for the host.
        unsafe { (self.op().action.handler)(machine, self, registers) }
    }

    /// Runs the rest of the block.
    #[inline(always)]
    pub(crate) fn proceed(self, machine: &mut Machine, registers: Registers) -> Flow {
        Self(self.0.wrapping_add(1), PhantomData).run(machine, registers)
    }

    /// Runs this operation the general way, then the rest of the block.
    #[inline(never)]
    pub(crate) fn fall_back(self, machine: &mut Machine, registers: Registers) -> Flow {
        match (self.op().action.any_lanes)(machine, self.op(), registers) {
            Flow::Next => self.proceed(machine, registers),
            flow => flow,
        }
    }
}

/// The operations of consecutive instructions. It is entered at the top, and left anywhere.
pub(crate) struct Block {
    ops: Box<[Op]>,
    highest: Slot,
}

impl Block {
    /// Ends `ops`, which stand for `count` instructions, with a jump to `end`.
    pub(crate) fn new(mut ops: Vec<Op>, count: u8, end: u64) -> Self {
        let leave = Action::new(|machine, op, _| machine.leave(op, op.pc, Flow::Jump));
        ops.push(Op { pc: end, count, ..Op::new(leave) });
        let slots = ops.iter().flat_map(|op| {
            op.sources.iter().flat_map(|source| [source.0, source.1]).chain([op.result, op.flag])
        });
        Self { highest: slots.fold(Slot::ZERO, Slot::max), ops: ops.into() }
    }

    #[inline(always)]
    pub(crate) fn run(&self, machine: &mut Machine, file: &mut File) -> Flow {
        // SAFETY: a handler uses no vector register above the slots of its operation.
        let registers = unsafe { file.open(self.highest) };
        Cursor(self.ops.as_ptr(), PhantomData).run(machine, registers)
    }
}
