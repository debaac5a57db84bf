//! The ranges of global memory that the debugger has named.

use std::collections::BTreeMap;

use gpu::Label;

/// Labels that do not overlap, by their start.
#[derive(Default)]
pub struct Labels(BTreeMap<u64, Label>);

impl Labels {
    /// Adds a label in place of those that it overlaps.
    pub fn insert(&mut self, label: Label) {
        while let Some((&start, old)) = self.0.range(..label.range.end).next_back()
            && old.range.end > label.range.start
        {
            self.0.remove(&start);
        }
        self.0.insert(label.range.start, label);
    }

    pub fn remove(&mut self, start: u64) -> Option<Label> {
        self.0.remove(&start)
    }

    pub fn at(&self, address: u64) -> Option<&Label> {
        let (_, label) = self.0.range(..=address).next_back()?;
        label.range.contains(&address).then_some(label)
    }
}
