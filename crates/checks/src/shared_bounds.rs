//! `out-of-bounds` in shared memory. Hardware rounds its size up, so a small overrun does not fault.

use gpu::{Access, Check};
use wave::Touch;

use crate::findings::Reporter;

/// `size` is what the kernel has asked for, and `allotted` what it can reach without a fault.
#[inline]
pub fn check(touch: &Touch, (size, allotted): (u64, u64), reporter: &mut Reporter) {
    if touch.runs.iter().all(|run| run.end <= size) {
        return;
    }
    // A compiler may widen a load up to its alignment.
    let is_past = |&lane: &usize| match touch.access {
        Access::Read => touch.range(lane).start >= size,
        _ => touch.range(lane).end > size,
    };
    let faults = touch.runs.iter().any(|run| run.end > allotted);
    if let Some(lane) = touch.each_lane().find(is_past).filter(|_| !faults) {
        reporter.report(Check::OutOfBounds, reporter.at_access(touch, lane), None);
    }
}
