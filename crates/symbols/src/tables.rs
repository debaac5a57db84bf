//! Sorted tables that are built once and searched often.

use std::ops::Range;

use crate::FileAddress;

/// Values by address range. Ranges may overlap.
pub(crate) struct RangeMap<T> {
    spans: Vec<Span<T>>,
}

struct Span<T> {
    range: Range<FileAddress>,
    /// The highest end of this span and all before it, which tells a search when to stop.
    reach: FileAddress,
    value: T,
}

impl<T> RangeMap<T> {
    /// The value of the range that starts nearest below `address`; of equals, the first given.
    pub fn get(&self, address: FileAddress) -> Option<&T> {
        let after = self.spans.partition_point(|span| span.range.start <= address);
        let mut near = self.spans[..after].iter().rev().take_while(|span| span.reach > address);
        near.find(|span| span.range.contains(&address)).map(|span| &span.value)
    }
}

impl<T> FromIterator<(Range<FileAddress>, T)> for RangeMap<T> {
    fn from_iter<I: IntoIterator<Item = (Range<FileAddress>, T)>>(items: I) -> Self {
        let spans = items.into_iter().map(|(range, value)| Span { reach: range.end, range, value });
        let mut spans: Vec<_> = spans.collect();
        spans.reverse();
        spans.sort_by_key(|span| span.range.start);
        let mut reach = FileAddress(0);
        for span in &mut spans {
            reach = reach.max(span.reach);
            span.reach = reach;
        }
        Self { spans }
    }
}

/// Values by the hash of a name. The caller checks the name of each candidate.
pub(crate) struct NameTable<T> {
    rows: Vec<(NameHash, T)>,
}

/// FNV-1a of a name, without regard to case.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NameHash(u32);

impl NameHash {
    pub fn of(name: &[u8]) -> Self {
        let mix = |hash: u32, byte: &u8| (hash ^ u32::from(byte | 0x20)).wrapping_mul(0x0100_0193);
        Self(name.iter().fold(0x811c_9dc5, mix))
    }
}

impl<T: Copy + Ord> NameTable<T> {
    pub fn new(mut rows: Vec<(NameHash, T)>) -> Self {
        rows.sort_unstable();
        rows.shrink_to_fit();
        Self { rows }
    }

    pub fn candidates(&self, hash: NameHash) -> impl Iterator<Item = T> {
        let first = self.rows.partition_point(|row| row.0 < hash);
        self.rows[first..].iter().take_while(move |row| row.0 == hash).map(|row| row.1)
    }

    pub fn values(&self) -> impl Iterator<Item = T> {
        self.rows.iter().map(|row| row.1)
    }
}
