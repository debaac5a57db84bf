//! What is remembered of a stack that has been unwound.

use super::StackFrame;

/// So many inner frames are all kept.
const NEAR: usize = 4096;
/// Further out, one in so many is kept, and the others are unwound again from it. An endless
/// recursion would otherwise take gigabytes.
const STRIDE: usize = 128;

/// As much of a stack as has been asked for. An index counts hidden frames too.
#[derive(Default)]
pub(crate) struct Unwound {
    pub epoch: u64,
    /// The index of the innermost frame of `main`.
    pub main: Option<usize>,
    /// How many frames there are, with the reason if the last one's caller cannot be found.
    pub end: Option<(usize, symbols::Result<()>)>,
    kept: Vec<StackFrame>,
    /// The last frame that was found and not kept, from which a walk goes on.
    latest: Option<(usize, StackFrame)>,
}

impl Unwound {
    pub fn new(epoch: u64) -> Self {
        Self { epoch, ..Self::default() }
    }

    /// The outermost frame at hand that does not lie beyond `index`, with its own index.
    pub fn nearest(&self, index: usize) -> Option<(usize, &StackFrame)> {
        let slot = if index < NEAR { index } else { NEAR + (index - NEAR) / STRIDE };
        let slot = slot.min(self.kept.len().checked_sub(1)?);
        Some(match &self.latest {
            Some((at, frame)) if index_in(slot) < *at && *at <= index => (*at, frame),
            _ => (index_in(slot), &self.kept[slot]),
        })
    }

    pub fn add(&mut self, index: usize, found: StackFrame) {
        if self.main.is_none() && found.frame.is_main() {
            self.main = Some(index);
        }
        if index == index_in(self.kept.len()) {
            self.kept.push(found);
        } else {
            self.latest = Some((index, found));
        }
    }
}

/// The index of the frame that is kept in `slot`.
fn index_in(slot: usize) -> usize {
    if slot < NEAR { slot } else { NEAR + (slot - NEAR) * STRIDE }
}
