//! What a wave can be made to stop for: writes to watched memory, and arithmetic exceptions.

use std::ops::{BitOr, Range};

use crate::WatchpointId;

/// A hardware watchpoint on stores and atomic updates of global memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    /// Its handle.
    pub id: WatchpointId,
    /// What it covers. That includes the first byte asked for, but is aligned, so it may hold
    /// more than was asked for, or lack the end of it.
    pub range: Range<u64>,
}

/// A set of arithmetic exceptions, with the bits of TRAPSTS.
///
/// amd-dbgapi has no call to enable them. A wave stops for those that its `mode` register enables,
/// and starts with those that its kernel's descriptor enables, so a debugger writes to both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exceptions(pub u8);

impl Exceptions {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// An operation had no meaningful result, and gave a NaN.
    pub const INVALID: Self = Self(1);
    /// An operand was denormal.
    pub const INPUT_DENORMAL: Self = Self(1 << 1);
    /// A float was divided by zero.
    pub const DIVIDE_BY_ZERO: Self = Self(1 << 2);
    /// A result was too large.
    pub const OVERFLOW: Self = Self(1 << 3);
    /// A result was too small.
    pub const UNDERFLOW: Self = Self(1 << 4);
    /// A result was rounded.
    pub const INEXACT: Self = Self(1 << 5);
    /// An integer was divided by zero.
    pub const INTEGER_DIVIDE_BY_ZERO: Self = Self(1 << 6);
    /// Those that make a NaN or an infinity.
    pub const SERIOUS: Self = Self(Self::INVALID.0 | Self::DIVIDE_BY_ZERO.0 | Self::OVERFLOW.0);

    /// The lowest of the bits of the `mode` register that enable them.
    pub const MODE_SHIFT: u32 = 12;
    /// The byte of a kernel descriptor whose low bits enable them: the last of `COMPUTE_PGM_RSRC2`.
    pub const DESCRIPTOR_BYTE: u64 = 55;

    /// Whether it has any of `other`.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Exceptions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The instruction that wrote to watched memory or raised an exception.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Its address.
    pub pc: u64,
    /// The lanes that did.
    pub lanes: u64,
}
