//! Divides the address space into objects, the gaps beside them, and what is not checked.

use std::collections::BTreeMap;
use std::ops::Range;

/// Allocations are reachable in whole pages.
const PAGE: u64 = 1 << 12;
/// An instruction mostly goes where it went last. So many instructions remember that.
const REMEMBERED: usize = 64;

#[derive(Clone, Copy, Default)]
pub enum Kind {
    #[default]
    Unchecked,
    /// In an allocation all of whose objects are labelled, but in none of those.
    Gap,
    Object(u32),
}

/// Addresses of one kind.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub start: u64,
    pub end: u64,
    pub kind: Kind,
}

#[derive(Default)]
pub struct Spans {
    /// The end and the number of each, by its start.
    objects: BTreeMap<u64, (u64, u32)>,
    /// The end of each and whether it has gaps, by its start.
    allocations: BTreeMap<u64, (u64, bool)>,
    /// Empty after any change.
    recent: Vec<Span>,
}

/// The entry that holds `address`, and its range; or else the range between its neighbours.
fn find<T: Copy>(map: &BTreeMap<u64, (u64, T)>, address: u64) -> (Range<u64>, Option<T>) {
    match map.range(..=address).next_back() {
        Some((&start, &(end, value))) if address < end => (start..end, Some(value)),
        before => {
            let next = map.range(address..).map(|(&start, _)| start).find(|&start| start > address);
            (before.map_or(0, |(_, &(end, _))| end)..next.unwrap_or(u64::MAX), None)
        }
    }
}

impl Spans {
    pub fn allocated(&mut self, range: Range<u64>) {
        self.allocations.insert(range.start, (range.end.next_multiple_of(PAGE), false));
        self.recent.clear();
    }

    pub fn freed(&mut self, start: u64) {
        self.allocations.remove(&start);
        self.recent.clear();
    }

    /// Makes gaps of what is in no object in the allocation at `address`.
    pub fn fence(&mut self, address: u64) {
        if let Some((_, (end, has_gaps))) = self.allocations.range_mut(..=address).next_back() {
            *has_gaps |= address < *end;
        }
        self.recent.clear();
    }

    /// It overlaps no other.
    pub fn insert(&mut self, range: Range<u64>, number: u32) {
        self.objects.insert(range.start, (range.end, number));
        self.recent.clear();
    }

    /// What takes its place may have no label.
    pub fn remove(&mut self, start: u64) {
        if let Some((_, (end, has_gaps))) = self.allocations.range_mut(..=start).next_back() {
            *has_gaps &= *end <= start;
        }
        self.objects.remove(&start);
        self.recent.clear();
    }

    pub fn overlapping(&self, range: &Range<u64>) -> Vec<u32> {
        let before = self.objects.range(..range.start).next_back();
        let before = before.filter(|(_, (end, _))| range.start < *end);
        before
            .into_iter()
            .chain(self.objects.range(range.clone()))
            .map(|(_, &(_, it))| it)
            .collect()
    }

    /// Whether `range` ends where the program has allocated nothing.
    pub fn is_past_an_allocation(&self, range: &Range<u64>) -> bool {
        let last = range.end.saturating_sub(1);
        find(&self.allocations, last).1.is_none() && find(&self.objects, last).1.is_none()
    }

    /// The span that holds `address`, which the instruction at `pc` is about to use.
    #[inline]
    pub fn around(&mut self, pc: u64, address: u64) -> Span {
        let index = (pc / 4) as usize % REMEMBERED;
        match self.recent.get(index) {
            Some(span) if (span.start..span.end).contains(&address) => *span,
            _ => self.search(index, address),
        }
    }

    fn search(&mut self, index: usize, address: u64) -> Span {
        let span = match find(&self.objects, address) {
            (Range { start, end }, Some(number)) => Span { start, end, kind: Kind::Object(number) },
            (between, None) => {
                let (allocation, has_gaps) = find(&self.allocations, address);
                let kind = if has_gaps == Some(true) { Kind::Gap } else { Kind::Unchecked };
                Span {
                    start: between.start.max(allocation.start),
                    end: between.end.min(allocation.end),
                    kind,
                }
            }
        };
        self.recent.resize(REMEMBERED, Span::default());
        self.recent[index] = span;
        span
    }
}
