//! The checks that a simulated device can make as it runs waves.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Access, AddressSpace, WaveId};

/// What a device that makes checks offers beside [`Device`](crate::Device).
///
/// While any check is on, each of the program's own dispatches waits for the acknowledgement of
/// an [`EventKind::DispatchHeld`](crate::EventKind). A wave that makes a new [`Violation`] stops
/// before the instruction, and no wave runs until one is resumed, so the schedule repeats.
pub trait Checked {
    /// Chooses the checks, for memory that is allocated and dispatches that start from now on.
    fn choose_checks(&self, checks: Checks);
    /// Says that a range of global memory is one object. It replaces the labels that it overlaps.
    fn label(&self, label: Label);
    /// Says that the object with this number, which starts at `address`, may no longer be used.
    fn unlabel(&self, id: u64, address: u64);
    /// The new [`Check::LostResult`]s, for which no wave can stop. If the program is about to end,
    /// all that has not been read is among them.
    fn lost_results(&self, is_ending: bool) -> Vec<Violation>;
    /// What a wave has stopped for, if its reason is `violation`.
    fn violations(&self, wave: WaveId) -> Vec<Violation>;
    /// Whether a wave's fault was past a stack that it reaches as global memory, as GCC's code
    /// does. This needs no check to be on.
    fn has_overrun_stack(&self, wave: WaveId) -> bool;
}

/// One thing to look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// An access past a labelled range, an allocation or the workgroup's shared memory.
    OutOfBounds,
    /// An access to a range that was freed or unlabelled.
    UseAfterFree,
    /// The use of a value from memory that nothing wrote.
    UninitializedRead,
    /// A read of data that the host changed after the last transfer.
    StaleDeviceCopy,
    /// A write that is never read or copied back.
    LostResult,
    /// Two accesses by different threads, one a write, with nothing to order them.
    DataRace,
    /// Waves of a workgroup that wait at different barriers.
    BarrierDivergence,
}

/// A set of checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks(u8);

impl Checks {
    /// Whether `check` is among them.
    #[inline]
    pub fn has(self, check: Check) -> bool {
        self.0 >> check as u8 & 1 == 1
    }

    /// Whether there is none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<Check> for Checks {
    fn from_iter<T: IntoIterator<Item = Check>>(checks: T) -> Self {
        Self(checks.into_iter().fold(0, |bits, check| bits | 1 << check as u8))
    }
}

/// A range of global memory that holds one object of the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The number by which the debugger knows the object.
    pub id: u64,
    /// Its device addresses.
    pub range: Range<u64>,
    /// What it holds.
    pub content: Content,
    /// Whether all else in its allocation has a label too, so that no access may miss them.
    pub fences: bool,
}

/// What a labelled range holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Data that the host has no counterpart of.
    Own,
    /// A copy of host memory.
    Copy {
        /// Where that starts.
        host: u64,
        /// Whether the two start out equal, without a transfer.
        is_equal: bool,
    },
}

/// The bytes that one lane touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touched {
    /// Global or local. Stacks are in global memory.
    pub space: AddressSpace,
    /// The first byte.
    pub address: u64,
    /// How many bytes.
    pub size: u32,
    /// What it does to them.
    pub access: Access,
}

/// One execution of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrence {
    /// The instruction's address.
    pub pc: u64,
    /// The return addresses of the calls that led there, innermost first.
    pub callers: Vec<u64>,
    /// The workgroup's place in the grid.
    pub workgroup: [u32; 3],
    /// The wave's place in the workgroup.
    pub wave: u32,
    /// The lane, if it is known.
    pub lane: Option<u32>,
    /// What it did to memory.
    pub touched: Option<Touched>,
}

/// What a check has found. It is reported once for each pair of places, and then only counted.
#[derive(Clone, Debug)]
pub struct Violation {
    /// Which check.
    pub check: Check,
    /// Where the wave is.
    pub here: Occurrence,
    /// The other access of a race, the other barrier, or the read whose value is used here.
    pub earlier: Option<Occurrence>,
    /// The label of a lost result, whose address may be another object's by now.
    pub label: Option<Label>,
    /// How often it has happened.
    pub count: Count,
}

/// A number that goes on growing as the program runs, and outlives it.
#[derive(Clone, Debug, Default)]
pub struct Count(Arc<AtomicU64>);

impl Count {
    /// Adds one.
    pub fn increment(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    /// Its value now.
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
