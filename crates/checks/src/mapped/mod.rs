//! The checks on labelled memory: `out-of-bounds`, `use-after-free`, `stale-device-copy` and
//! `lost-result`.

mod copy;
mod spans;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use copy::Copy;
use gpu::{Access, Check, Checks, Content, Label, Violation};
use spans::{Kind, Spans};
use wave::Touch;

use crate::Kernel;
use crate::calls::CallTree;
use crate::findings::{Findings, Moment, Reporter};

/// How many losses wait to be fetched, at most.
const MAX_LOSSES: usize = 1 << 10;

/// The memory of a program and of its GPUs.
pub trait Memories: Send + Sync {
    /// Reads the program's own memory, whether or not a kernel could.
    fn read_host(&self, address: u64, buffer: &mut [u8]) -> bool;
    /// Reads what the runtime has allocated.
    fn read_device(&self, address: u64, buffer: &mut [u8]) -> bool;
    /// Whether an address is among those that the runtime allocates from.
    fn is_runtimes(&self, address: u64) -> bool;
}

struct Object {
    label: Label,
    has_ended: bool,
    copy: Option<Copy>,
}

#[derive(Default)]
pub struct Mapped {
    memories: Option<Arc<dyn Memories>>,
    /// Their starts are in `spans`. A free slot is `None`.
    objects: Vec<Option<Object>>,
    free_slots: Vec<u32>,
    spans: Spans,
    /// What has been transferred since the last dispatch began, and has no label yet: ends by start.
    unclaimed: BTreeMap<u64, u64>,
    /// Counts dispatches. The host may have changed anything between two.
    epoch: u32,
    /// Writes that came to nothing.
    losses: Vec<(Moment, Label)>,
}

impl Mapped {
    pub fn new(memories: Arc<dyn Memories>) -> Self {
        Self { memories: Some(memories), ..Self::default() }
    }

    pub fn emptied(&self) -> Self {
        Self { memories: self.memories.clone(), ..Self::default() }
    }

    pub fn allocated(&mut self, range: Range<u64>) {
        self.spans.allocated(range);
    }

    pub fn freed(&mut self, pages: Range<u64>) {
        self.remove(&pages);
        self.unclaimed.extract_if(pages.clone(), |_, _| true).for_each(drop);
        self.spans.freed(pages.start);
    }

    pub fn label(&mut self, label: Label) {
        let range = label.range.clone();
        self.remove(&range);
        if label.fences {
            self.spans.fence(range.start);
        }
        if range.is_empty() {
            return;
        }
        let mut copy = match label.content {
            Content::Own => None,
            Content::Copy { host, is_equal } => Some(Copy::new(range.clone(), host, is_equal)),
        };
        if let Some(copy) = &mut copy {
            let before = self.unclaimed.range(..range.start).next_back();
            for (&start, &end) in before.into_iter().chain(self.unclaimed.range(range.clone())) {
                copy.reset(&(start..end), true);
            }
        }
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.objects.push(None);
            self.objects.len() as u32 - 1
        });
        self.spans.insert(range, slot);
        self.objects[slot as usize] = Some(Object { label, has_ended: false, copy });
    }

    pub fn unlabel(&mut self, id: u64, address: u64) {
        for slot in self.spans.overlapping(&(address..address.saturating_add(1))) {
            if self.objects[slot as usize].as_ref().is_some_and(|it| it.label.id == id) {
                self.settle(slot, &EVERYTHING);
                self.objects[slot as usize]
                    .iter_mut()
                    .for_each(|it| (it.has_ended, it.copy) = (true, None));
            }
        }
    }

    fn remove(&mut self, range: &Range<u64>) {
        for slot in self.spans.overlapping(range) {
            self.settle(slot, &EVERYTHING);
            if let Some(object) = self.objects[slot as usize].take() {
                self.spans.remove(object.label.range.start);
                self.free_slots.push(slot);
            }
        }
    }

    /// What kernels have left unread in this part of an object will never be read.
    fn settle(&mut self, slot: u32, range: &Range<u64>) {
        if let (Some(Object { label, copy: Some(copy), .. }), Some(memories)) =
            (&mut self.objects[slot as usize], &self.memories)
            && let Some(write) = copy.lose(range, &**memories)
            && self.losses.len() < MAX_LOSSES
        {
            self.losses.push((write, label.clone()));
        }
    }

    pub fn lost_results(
        &mut self,
        is_ending: bool,
        findings: &mut Findings,
        calls: &mut CallTree,
    ) -> Vec<Violation> {
        if is_ending {
            self.discarding(EVERYTHING);
        }
        let mut new = Vec::new();
        let (who, chain) = Default::default();
        let mut reporter = Reporter { findings, calls, who, chain, new: &mut new };
        for (write, label) in self.losses.drain(..) {
            reporter
                .report(Check::LostResult, write, None)
                .into_iter()
                .for_each(|it| it.label = Some(label.clone()));
        }
        new
    }

    pub fn discarding(&mut self, range: Range<u64>) {
        for slot in self.spans.overlapping(&range) {
            self.settle(slot, &range);
            // A pool has handed it out again, for something that has no label.
            if let Some(object) = self.objects[slot as usize].as_ref().filter(|it| it.has_ended) {
                self.remove(&object.label.range.clone());
            }
        }
    }

    /// The runtime has copied to or from `range`, so the host has the same.
    pub fn transferred(&mut self, range: Range<u64>) {
        self.reset(&range, true);
        if self.memories.as_ref().is_some_and(|it| it.is_runtimes(range.start)) {
            let end = self.unclaimed.entry(range.start).or_default();
            *end = range.end.max(*end);
        }
    }

    /// What the debugger writes is meant to differ, and is no result.
    pub fn poked(&mut self, range: Range<u64>) {
        self.reset(&range, false);
    }

    fn reset(&mut self, range: &Range<u64>, is_transfer: bool) {
        for slot in self.spans.overlapping(range) {
            let copies = self.objects[slot as usize].iter_mut().flat_map(|it| &mut it.copy);
            copies.for_each(|copy| copy.reset(range, is_transfer));
        }
    }

    /// The program's kernel may write what has no label, unseen.
    pub fn begin_dispatch(&mut self, kernel: &Kernel) {
        if kernel.is_own {
            self.epoch = self.epoch.wrapping_add(1);
            self.unclaimed.clear();
        }
    }

    #[inline]
    pub fn touch(&mut self, touch: &Touch, checks: Checks, reporter: &mut Reporter) {
        let (mut runs, mut is_suspect) = (touch.runs, false);
        while let Some(first) = runs.first() {
            let span = self.spans.around(touch.pc, first.start);
            let inside =
                runs.iter().take_while(|it| span.start <= it.start && it.end <= span.end).count();
            let (own, rest) = runs.split_at(inside.max(1));
            runs = rest;
            match span.kind {
                Kind::Unchecked => {}
                Kind::Object(slot) if inside > 0 => {
                    is_suspect |= self.access(slot, touch, own, checks, reporter)
                }
                _ => {
                    is_suspect = true;
                    for slot in self.spans.overlapping(first) {
                        self.access(slot, touch, own, checks, reporter);
                    }
                }
            }
        }
        if is_suspect {
            self.judge(touch, checks, reporter);
        }
    }

    /// Tells whether the object has ended.
    #[inline]
    fn access(
        &mut self,
        slot: u32,
        touch: &Touch,
        runs: &[Range<u64>],
        checks: Checks,
        reporter: &mut Reporter,
    ) -> bool {
        let Some(object) = &mut self.objects[slot as usize] else { return false };
        let Some(copy) = &mut object.copy else { return object.has_ended };
        if touch.access != Access::Write {
            let host = self.memories.as_deref().filter(|_| checks.has(Check::StaleDeviceCopy));
            if let Some(address) = copy.read(runs, self.epoch, host) {
                let lane = touch.lanes_at(address).next();
                let mut here = reporter.at_access(touch, lane.unwrap_or(0));
                // A wide load may hold several elements.
                here.touched.iter_mut().for_each(|it| it.address = address.max(it.address));
                reporter.report(Check::StaleDeviceCopy, here, None);
            }
        }
        if touch.access != Access::Read {
            // An atomic operation that returns a value is its own reader.
            let is_result = touch.access == Access::Write || !touch.is_coherent;
            copy.write(runs, touch, is_result, reporter);
        }
        false
    }

    /// Finds the first lane that is at fault, if one is.
    #[cold]
    fn judge(&mut self, touch: &Touch, checks: Checks, reporter: &mut Reporter) {
        // An access that is about to fault is reported as that.
        if touch.runs.iter().any(|run| self.spans.is_past_an_allocation(run)) {
            return;
        }
        let fault = touch.each_lane().find_map(|lane| Some((lane, self.fault(touch, lane)?)));
        if let Some((lane, check)) = fault.filter(|&(_, check)| checks.has(check)) {
            reporter.report(check, reporter.at_access(touch, lane), None);
        }
    }

    fn fault(&mut self, touch: &Touch, lane: usize) -> Option<Check> {
        let bytes = touch.range(lane);
        let (mut at, mut fault, mut last_good_word) = (bytes.start, None, None);
        while at < bytes.end {
            let span = self.spans.around(touch.pc, at);
            let end = span.end.min(bytes.end);
            let check = match span.kind {
                Kind::Unchecked => None,
                Kind::Gap => Some(Check::OutOfBounds),
                Kind::Object(slot) => self.objects[slot as usize]
                    .as_ref()
                    .filter(|it| it.has_ended)
                    .map(|_| Check::UseAfterFree),
            };
            // Compilers widen loads and atomic operations to whole words.
            let is_widened =
                |word| touch.access != Access::Write && at / 4 == word && (end - 1) / 4 == word;
            match check {
                None if fault.is_some()
                    && touch.access != Access::Write
                    && at / 4 == bytes.start / 4 =>
                {
                    fault = None
                }
                Some(_) if last_good_word.is_some_and(is_widened) => {}
                _ => fault = fault.or(check),
            }
            last_good_word = check.map_or(Some((end - 1) / 4), |_| last_good_word);
            at = end;
        }
        fault
    }
}

const EVERYTHING: Range<u64> = 0..u64::MAX;
