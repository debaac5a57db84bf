//! Tells a device that makes checks what its memory is for.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;

use gpu::{Check, Checks, Content, Label, MemoryView, Violation};
use runtimes::maps::Role;

use super::{EVERYTHING, Lifetime, Mapped, Tracker};
use crate::{Engine, Inferior};

/// How long a dispatch waits for another thread to let go of the table.
const ATTEMPTS: u32 = 500;

/// Whether any of `checks` needs labels, or says more with the directives that go with them.
pub(super) fn are_wanted(checks: Checks) -> bool {
    use Check::*;
    [OutOfBounds, UseAfterFree, UninitializedRead, StaleDeviceCopy, LostResult]
        .into_iter()
        .any(|it| checks.has(it))
}

/// What libgomp puts in a block besides the mappings.
#[derive(Debug, Default)]
pub(super) struct Packing {
    /// The size of the table at its start, which has the address of each argument.
    pub table_size: u64,
    /// The index and the size of each private argument.
    pub private: Vec<(u64, u64)>,
}

impl Mapped {
    fn label(&self, is_fresh: bool) -> Label {
        let content = match (&self.host, self.role) {
            (Some(host), Role::Data) => Content::Copy {
                host: host.start,
                is_equal: is_fresh && self.lifetime == Lifetime::Global,
            },
            _ => Content::Own,
        };
        let is_alone = self.block.is_none()
            && matches!(self.lifetime, Lifetime::Counted(_) | Lifetime::Allocated);
        Label { id: self.id, range: self.addresses.clone(), content, fences: is_alone }
    }
}

/// The labels for the rest of a block that holds `members`, so that what has none is a gap.
fn fence(inferior: &Inferior, block: &Range<u64>, members: &[&Mapped]) -> Option<Vec<Label>> {
    let packings: Vec<_> = members.iter().map(|it| it.packing.as_deref()).collect::<Option<_>>()?;
    let Packing { table_size, private } = packings.first()?;
    let own = |range| Label { id: 0, range, content: Content::Own, fences: true };
    let table = block.start..block.start.checked_add(*table_size)?;
    // Until version 13, OpenACC keeps that table elsewhere.
    if members.iter().any(|it| it.addresses.start < table.end) {
        return private.is_empty().then(|| vec![own(block.start..block.start)]);
    }
    let mut labels = vec![own(table)];
    for &(index, size) in private {
        let mut start = [0; 8];
        inferior.gpu().ok()?.read(MemoryView::Global, block.start + 8 * index, &mut start).ok()?;
        let start = Some(u64::from_le_bytes(start)).filter(|start| block.contains(start))?;
        labels.push(own(start..start.checked_add(size)?));
    }
    Some(labels)
}

impl Tracker {
    /// Passes on what has begun and ended since the last time.
    pub(super) fn update_labels(&mut self, inferior: &Inferior) {
        let (begun, ended) = self.ledger.take_news();
        let Some(gpu) = inferior.gpu().ok().filter(|_| self.is_checking) else { return };
        let device = gpu.device();
        let Some(checked) = device.checked() else { return };
        // Queued kernels still use what OpenACC has unmapped. It ends when its block is freed.
        for (id, address) in ended.into_iter().filter(|_| !self.has_queues) {
            checked.unlabel(id, address);
        }
        for mapped in
            begun.iter().filter(|it| !it.is_stream_ordered && it.lifetime != Lifetime::Associated)
        {
            checked.label(mapped.label(!self.is_late));
        }
    }

    /// Labels everything, since a kernel is about to run.
    pub(super) fn label_all(&mut self, inferior: &Inferior) {
        let reading = self.read_running(inferior, &EVERYTHING, ATTEMPTS);
        self.ledger.take_in(&EVERYTHING, &reading);
        self.update_labels(inferior);
        if reading.is_partial {
            return;
        }
        let mut blocks: BTreeMap<(u64, u64), Vec<&Mapped>> = BTreeMap::new();
        for mapped in self.ledger.live().filter(|it| it.id > self.fenced_up_to) {
            mapped
                .block
                .iter()
                .for_each(|it| blocks.entry((it.start, it.end)).or_default().push(mapped));
        }
        let labels = blocks
            .iter()
            .filter_map(|(&(start, end), members)| fence(inferior, &(start..end), members));
        for label in labels.flatten() {
            inferior.gpu().iter().for_each(|gpu| {
                gpu.device().checked().iter().for_each(|it| it.label(label.clone()))
            });
        }
        self.fenced_up_to = self.ledger.live().map(|it| it.id).max().unwrap_or(0);
    }

    /// The writes that have come to nothing since the last time, or that are about to.
    pub(super) fn lost_results(&self, inferior: &Inferior, is_ending: bool) -> Vec<Violation> {
        let gpu = inferior.gpu().ok().filter(|_| self.is_checking);
        gpu.and_then(|gpu| Some(gpu.device().checked()?.lost_results(is_ending)))
            .unwrap_or_default()
    }
}

impl Engine {
    /// A dispatch waits for its labels.
    pub(crate) fn label_mappings(&mut self, number: u32) {
        self.with_tracker(number, |engine, tracker| {
            if tracker.is_checking {
                tracker.label_all(&engine.inferiors[&number]);
            }
        });
    }

    /// The checks have been changed, and have forgotten their labels.
    pub(crate) fn relabel_mappings(&mut self, number: u32) {
        self.hook_mappings(number);
        self.with_tracker(number, |engine, tracker| {
            tracker.is_late = engine.inferiors[&number].sites(true).is_ok();
            tracker.fenced_up_to = 0;
            tracker.ledger.renew();
        });
    }

    /// A pool would hand out freed memory again at once. It is turned off, unless the user has decided.
    pub(crate) fn prepare_for_labels(&self, environment: &mut BTreeMap<OsString, OsString>) {
        if are_wanted(self.checks()) {
            let (name, value) = runtimes::maps::UNPOOLED;
            environment.entry(name.into()).or_insert(value.into());
        }
    }
}
