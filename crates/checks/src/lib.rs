//! Finds faults in kernels by watching the waves that run them.
//!
//! The simulator tells one [`Checker`] of allocations, copies, dispatches and barriers, and has it
//! run the waves. `checker` and `onlooker` pass each event on to the checks, which have a module
//! each and tell `findings` what they see. Nothing here knows of source lines or runtimes: the
//! debugger judges each new violation.
#![forbid(unsafe_code)]

mod barriers;
mod calls;
mod checker;
mod findings;
mod group;
mod mapped;
mod onlooker;
mod races;
mod shared_bounds;
mod undefined;

use std::ops::Range;

pub use checker::Checker;
pub use group::{Group, Kernel};
pub use mapped::Memories;

/// The pieces of `range` between multiples of `size`.
#[inline]
fn pieces(mut range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let end = (range.start | (size - 1)).saturating_add(1).min(range.end);
        (range.start < end).then(|| std::mem::replace(&mut range.start, end)..end)
    })
}
