//! What has happened to each byte of the device's copy of some host memory.
//!
//! A byte that no kernel has written since its last transfer still is what the host had then. So
//! the copy is its own snapshot, and a page that kernels only read takes no room.

use std::ops::Range;

use wave::Touch;

use super::Memories;
use crate::findings::{Moment, Reporter};

const PAGE: usize = 1 << 12;

/// One bit for each of 64 bytes.
#[derive(Clone, Copy, Default)]
struct Word {
    /// Transferred, and not written since.
    transferred: u64,
    /// Transferred, and different on the host when last compared.
    stale: u64,
    /// Written since the last transfer.
    written: u64,
    /// Written, and not read since.
    unread: u64,
}

struct Detail {
    words: [Word; PAGE / 64],
    /// The last write.
    writer: Moment,
}

#[derive(Default)]
struct Page {
    /// The dispatch in which it was last compared with the host's.
    compared: u32,
    /// What holds for all its bytes while there is no detail.
    is_transferred: bool,
    detail: Option<Box<Detail>>,
}

pub struct Copy {
    addresses: Range<u64>,
    host: u64,
    /// They are aligned as the device's addresses are.
    pages: Vec<Page>,
}

/// Calls `each` with the start of each page in `range`, and the offsets in it.
#[inline]
fn each_page(range: Range<u64>, mut each: impl FnMut(u64, Range<usize>)) {
    for piece in crate::pieces(range, PAGE as u64) {
        let page = piece.start - piece.start % PAGE as u64;
        each(page, (piece.start - page) as usize..(piece.end - page) as usize);
    }
}

impl Detail {
    /// Calls `each` with every word that has some of these bytes, its offset, and their bits in it.
    #[inline]
    fn each_word(&mut self, bytes: Range<usize>, mut each: impl FnMut(&mut Word, usize, u64)) {
        let mut at = bytes.start;
        while at < bytes.end {
            let count = (bytes.end - at).min(64 - at % 64);
            each(
                &mut self.words[at / 64 % (PAGE / 64)],
                at - at % 64,
                u64::MAX >> (64 - count) << (at % 64),
            );
            at += count;
        }
    }
}

impl Page {
    fn detail(&mut self) -> &mut Detail {
        let word =
            Word { transferred: if self.is_transferred { !0 } else { 0 }, ..Word::default() };
        self.detail
            .get_or_insert_with(|| Box::new(Detail { words: [word; _], writer: Moment::default() }))
    }
}

impl Copy {
    pub fn new(addresses: Range<u64>, host: u64, is_equal: bool) -> Self {
        let count = addresses.end.div_ceil(PAGE as u64) - addresses.start / PAGE as u64;
        let pages = (0..count).map(|_| Page { is_transferred: is_equal, ..Page::default() });
        Self { addresses, host, pages: pages.collect() }
    }

    #[inline]
    fn clip(&self, range: &Range<u64>) -> Range<u64> {
        range.start.max(self.addresses.start)..range.end.min(self.addresses.end)
    }

    #[inline]
    fn page(&mut self, start: u64) -> &mut Page {
        &mut self.pages[(start / PAGE as u64 - self.addresses.start / PAGE as u64) as usize]
    }

    /// The offsets in the page at `start` that belong to the copy.
    fn own_bytes(&self, start: u64) -> Range<usize> {
        let own = self.clip(&(start..start.saturating_add(PAGE as u64)));
        (own.start - start) as usize..(own.end - start) as usize
    }

    /// Something other than a kernel has dealt with these bytes.
    pub fn reset(&mut self, range: &Range<u64>, is_transferred: bool) {
        each_page(self.clip(range), |start, bytes| {
            let is_whole = bytes == self.own_bytes(start);
            match self.page(start) {
                page if is_whole => *page = Page { is_transferred, ..Page::default() },
                page => page.detail().each_word(bytes, |word, _, bits| {
                    word.transferred =
                        word.transferred & !bits | if is_transferred { bits } else { 0 };
                    word.stale &= !bits;
                    word.written &= !bits;
                    word.unread &= !bits;
                }),
            }
        });
    }

    /// Returns the first stale byte among `runs`. Without `host`, none is.
    #[inline]
    pub fn read(
        &mut self,
        runs: &[Range<u64>],
        epoch: u32,
        host: Option<&dyn Memories>,
    ) -> Option<u64> {
        let mut first = None;
        for run in runs {
            each_page(self.clip(run), |start, bytes| {
                if let Some(memories) = host.filter(|_| self.page(start).compared != epoch) {
                    self.compare(start, epoch, memories);
                }
                let Some(detail) = &mut self.page(start).detail else { return };
                detail.each_word(bytes, |word, offset, bits| {
                    word.unread &= !bits;
                    if word.stale & bits != 0 {
                        first.get_or_insert(
                            start + offset as u64 + u64::from((word.stale & bits).trailing_zeros()),
                        );
                    }
                });
            });
        }
        first
    }

    #[inline]
    pub fn write(
        &mut self,
        runs: &[Range<u64>],
        touch: &Touch,
        is_result: bool,
        reporter: &Reporter,
    ) {
        let mut last_page = None;
        for run in runs {
            each_page(self.clip(run), |start, bytes| {
                let address = start + bytes.start as u64;
                let detail = self.page(start).detail();
                detail.each_word(bytes, |word, _, bits| {
                    word.transferred &= !bits;
                    word.stale &= !bits;
                    word.written |= bits;
                    word.unread = word.unread & !bits | if is_result { bits } else { 0 };
                });
                let is_new = detail.writer.place != reporter.at(touch.pc).place;
                if last_page.replace(start) != Some(start) && is_new {
                    let lane = touch.lanes_at(address).next();
                    detail.writer = reporter.at_access(touch, lane.unwrap_or(0));
                }
            });
        }
    }

    /// A bit for each byte of the page at `start` that differs on the host. A pointer that the
    /// runtime has aimed at device memory does not count, nor does memory that the host has lost.
    fn differences(&self, start: u64, memories: &dyn Memories) -> Option<[u64; PAGE / 64]> {
        let (mut ours, mut theirs, own) = ([0; PAGE], [0; PAGE], self.own_bytes(start));
        let first = start + own.start as u64;
        let host = self.host.wrapping_add(first - self.addresses.start);
        let is_read = memories.read_device(first, &mut ours[own.clone()])
            && memories.read_host(host, &mut theirs[own]);
        (is_read && ours != theirs).then_some(())?;
        let mut bits = [0; PAGE / 64];
        for (index, (ours, theirs)) in
            ours.as_chunks::<8>().0.iter().zip(theirs.as_chunks::<8>().0).enumerate()
        {
            let [on_device, on_host] = [ours, theirs].map(|word| u64::from_le_bytes(*word));
            let is_pointer = || {
                memories.is_runtimes(on_device)
                    || on_device == 0 && on_host >= 1 << 22 && memories.read_host(on_host, &mut [0])
            };
            if on_device != on_host && !is_pointer() {
                let bytes = (0..8).map(|byte| u64::from(ours[byte] != theirs[byte]) << byte);
                bits[index / 8] |= bytes.sum::<u64>() << (index % 8 * 8);
            }
        }
        Some(bits)
    }

    #[cold]
    fn compare(&mut self, start: u64, epoch: u32, memories: &dyn Memories) {
        let page = self.page(start);
        page.compared = epoch;
        let has_transferred = |it: &Detail| it.words.iter().any(|word| word.transferred != 0);
        if page.detail.as_deref().map_or(page.is_transferred, has_transferred) {
            let differences = self.differences(start, memories);
            let page = self.page(start);
            if differences.is_some() || page.detail.is_some() {
                let words = page.detail().words.iter_mut().zip(differences.unwrap_or([0; _]));
                words.for_each(|(word, bits)| word.stale = word.transferred & bits);
            }
        }
    }

    /// Gives up what is unread in `range`, and returns a write of that if it was a result. It was
    /// not if the host has the same, or if kernels read most of what they wrote: that is scratch.
    pub fn lose(&mut self, range: &Range<u64>, memories: &dyn Memories) -> Option<Moment> {
        let (mut unread, mut written, mut lost) = (0_u64, 0_u64, None);
        each_page(self.clip(range), |start, bytes| {
            let has_unread = |it: &Detail| it.words.iter().any(|word| word.unread != 0);
            let is_candidate =
                lost.is_none() && self.page(start).detail.as_deref().is_some_and(has_unread);
            let differences = is_candidate.then(|| self.differences(start, memories)).flatten();
            let Some(detail) = &mut self.page(start).detail else { return };
            let writer = detail.writer;
            detail.each_word(bytes, |word, offset, bits| {
                unread += u64::from((word.unread & bits).count_ones());
                written += u64::from((word.written & bits).count_ones());
                if differences.is_some_and(|it| it[offset / 64] & word.unread & bits != 0) {
                    lost = Some(writer);
                }
                word.unread &= !bits;
            });
        });
        lost.filter(|_| 2 * unread > written)
    }
}
