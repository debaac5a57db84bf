//! Hands out ranges of offsets.

use std::collections::BTreeMap;
use std::ops::Range;

pub struct Arena {
    start: u64,
    /// The end of each free range, by its start. No two touch.
    free: BTreeMap<u64, u64>,
    /// Where the next search begins.
    cursor: u64,
    quarantine: u64,
}

impl Arena {
    /// A freed range is not reused before the first `quarantine` bytes have all had their turn.
    pub fn new(range: Range<u64>, quarantine: u64) -> Self {
        let free = BTreeMap::from([(range.start, range.end)]);
        Self { start: range.start, free, cursor: range.start, quarantine }
    }

    pub fn take(&mut self, size: u64, alignment: u64) -> Option<u64> {
        let find = |from| self.find(from, size, alignment);
        let (hole, taken) = find(self.cursor).or_else(|| find(self.start))?;
        let (end, hole_end) = (taken + size, self.free.remove(&hole)?);
        self.free
            .extend([(hole, taken), (end, hole_end)].into_iter().filter(|(from, to)| from < to));
        self.cursor = if end - self.start < self.quarantine { end } else { self.start };
        Some(taken)
    }

    /// The start of the first hole with room at or after `from`, and the start of that room.
    fn find(&self, from: u64, size: u64, alignment: u64) -> Option<(u64, u64)> {
        let around = self.free.range(..from).next_back();
        let holes = around.into_iter().chain(self.free.range(from..));
        let mut rooms =
            holes.map(|(&hole, &end)| (hole, hole.max(from).next_multiple_of(alignment), end));
        rooms
            .find(|&(_, start, end)| end.saturating_sub(start) >= size)
            .map(|(hole, at, _)| (hole, at))
    }

    pub fn give_back(&mut self, range: Range<u64>) {
        let end = self.free.remove(&range.end).unwrap_or(range.end);
        let before = self.free.range(..range.start).next_back();
        let start =
            before.filter(|&(_, &end)| end == range.start).map_or(range.start, |(&at, _)| at);
        self.free.insert(start, end);
    }
}

#[cfg(test)]
mod tests {
    use super::Arena;

    #[test]
    fn freed_ranges_wait_their_turn_and_then_merge() {
        let mut arena = Arena::new(100..200, 30);
        let taken = [(); 4].map(|()| {
            let start = arena.take(10, 1).unwrap();
            arena.give_back(start..start + 10);
            start
        });
        assert_eq!(taken, [100, 110, 120, 100]);
        assert_eq!(arena.take(101, 1), None);
        assert_eq!(arena.take(100, 1), Some(100));
        assert_eq!(arena.take(1, 1), None);
        assert_eq!(Arena::new(100..200, 0).take(10, 64), Some(128));
    }
}
