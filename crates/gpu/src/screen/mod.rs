//! A filter that lets waves run past a breakpoint whose condition is surely false.
//!
//! It never decides that a wave stops for good. Where it is true, or cannot be worked out, the wave
//! traps as it would without it, and the debugger evaluates the condition.

mod arithmetic;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub use arithmetic::{Conversion, Domain, Operation};

use crate::AddressSpace;

/// The position of a term in its formula, which therefore has at most 256.
pub type TermId = u8;

/// What a term works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// These bits.
    Constant(u64),
    /// The value of an earlier term.
    Term(TermId),
}

/// A condition as it reads at one pc.
#[derive(Clone, Debug)]
pub struct Formula {
    /// The scalar registers that its addresses were worked out from, and their values then.
    pub guards: Vec<(u8, u32)>,
    /// They are evaluated in order.
    pub terms: Vec<Term>,
    /// It is zero where the condition is false.
    pub truth: Operand,
}

/// A formula, and the breakpoint that it stands before.
#[derive(Clone, Debug)]
pub struct Screen {
    /// The address of the breakpoint instruction.
    pub pc: u64,
    /// The bytes that it replaced.
    pub original: Vec<u8>,
    /// Whether every active lane counts, or only the first.
    pub has_lanes: bool,
    /// The condition.
    pub formula: Formula,
    /// Counts the times that a wave was let through.
    pub passes: Arc<AtomicU64>,
}

/// A number of 64 bits in each lane. An integer is extended to that, and a float is a `double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// A scalar register.
    Scalar(u8),
    /// A vector register in the given lane, or else in each lane's own.
    Vector(u8, Option<u8>),
    /// The lane's number.
    Lane,
    /// A coordinate, along an axis from 0 to 2.
    Coordinate(Coordinate, u8),
    /// The 1, 2, 4 or 8 bytes at an address.
    Load(AddressSpace, Operand, u8),
    /// A number in another form.
    Convert(Conversion, Operand),
    /// Two numbers combined.
    Combine(Operation, Operand, Operand),
    /// The wave traps unless a number has these bits.
    Require(Operand, u64),
    /// Starts the right side of `&&` or `||`, which only some lanes evaluate.
    Enter {
        /// The left side.
        left: Operand,
        /// Whether the right side is for the lanes in which the left is true.
        is_and: bool,
        /// The matching [`Term::Leave`].
        leave: TermId,
    },
    /// Ends the right side, and is the result: 0 or 1.
    Leave {
        /// The matching [`Term::Enter`].
        enter: TermId,
        /// The right side.
        right: Operand,
    },
}

/// Where a lane is in its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinate {
    /// Its place in the workgroup.
    WorkItem,
    /// The workgroup's place in the grid.
    Workgroup,
    /// The size of a whole workgroup.
    WorkgroupSize,
    /// The number of workgroups.
    Workgroups,
}
