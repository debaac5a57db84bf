//! Hardware watchpoints. Each thread has its own four debug registers.

use crate::{Result, Tid, ptrace};

const STATUS: usize = 6;
const CONTROL: usize = 7;

/// What one debug register watches: 1, 2, 4 or 8 aligned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WatchRange {
    /// The first byte.
    pub address: u64,
    /// How many bytes.
    pub size: u64,
    /// Whether reads trap too. The hardware cannot trap on reads alone.
    pub on_read: bool,
}

impl WatchRange {
    /// How many ranges can be watched at once.
    pub const LIMIT: usize = 4;
}

/// Covers any range exactly with aligned pieces.
pub fn split_into_watch_ranges(
    range: std::ops::Range<u64>,
    on_read: bool,
) -> impl Iterator<Item = WatchRange> {
    let mut address = range.start;
    std::iter::from_fn(move || {
        let fits =
            |&size: &u64| address.is_multiple_of(size) && size <= range.end.saturating_sub(address);
        let size = [8, 4, 2, 1].into_iter().find(fits)?;
        address += size;
        Some(WatchRange { address: address - size, size, on_read })
    })
}

pub(crate) fn install(tid: Tid, ranges: &[WatchRange]) -> Result<()> {
    // The kernel checks each new address against the length that the control register gives it.
    ptrace::set_debug_register(tid, CONTROL, 0)?;
    let mut control = 0;
    for (number, range) in ranges.iter().take(WatchRange::LIMIT).enumerate() {
        ptrace::set_debug_register(tid, number, range.address)?;
        let length = if range.size == 8 { 0b10 } else { range.size - 1 };
        let access = if range.on_read { 0b11 } else { 0b01 };
        control |= 1 << (2 * number) | (length << 2 | access) << (16 + 4 * number);
    }
    ptrace::set_debug_register(tid, CONTROL, control)
}

/// Which of the installed `ranges` the last instruction touched. Asking clears the record.
pub(crate) fn take_hits(tid: Tid, ranges: &[WatchRange]) -> Result<Vec<WatchRange>> {
    if ranges.is_empty() {
        return Ok(Vec::new());
    }
    let status = ptrace::debug_register(tid, STATUS)?;
    ptrace::set_debug_register(tid, STATUS, 0)?;
    Ok((0..)
        .zip(ranges)
        .filter(|(number, _)| status >> number & 1 == 1)
        .map(|hit| *hit.1)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unaligned_range_is_covered_exactly() {
        let pieces =
            split_into_watch_ranges(0x1003..0x1012, false).map(|piece| (piece.address, piece.size));
        assert_eq!(
            pieces.collect::<Vec<_>>(),
            [(0x1003, 1), (0x1004, 4), (0x1008, 8), (0x1010, 2)]
        );
    }
}
