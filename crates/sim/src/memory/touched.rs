//! Tells which pages of a window may hold something, without touching the others.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use gpu::{Extent, Filling};
use hsa_wire::layout::{PAGE, SHARED};
use rustix::fs::{SeekFrom, seek};
use rustix::io::Errno;

use super::Memory;

/// A shorter run of untouched pages is not worth a segment of a core.
const SHORTEST_GAP: u64 = 16 * PAGE;
/// The bits of a `pagemap` entry for a page that is in memory or in swap.
const PAGE_EXISTS: u64 = 0b11 << 62;

impl Memory {
    /// What a core needs of all that the GPUs reach and the program's own mappings lack.
    pub fn map(&self) -> Vec<Extent> {
        let mut all =
            Vec::from_iter(self.table_mut().allocations.iter().map(|(at, it)| *at..it.end));
        // Queues, arguments and code are small, and large arrays are what a truncated core can spare.
        all.sort_by_key(|offsets| offsets.end - offsets.start);
        let addresses = all.into_iter().map(|it| self.base + it.start..self.base + it.end);
        let own = addresses.flat_map(|it| self.extents(it.start, it));
        own.chain(self.host.aliases().into_iter().map(Extent::of_memory)).collect()
    }

    /// What a core needs to show the whole pages `source` from `address` on.
    pub fn extents(&self, address: u64, source: Range<u64>) -> Vec<Extent> {
        if source.is_empty() {
            return Vec::new();
        }
        let offsets = source.start - self.base..source.end - self.base;
        let known = match SHARED.contains(&offsets.start) {
            true => self.filled_in_file(offsets.clone()),
            false => self.present_pages(offsets.clone()),
        };
        let mut runs: Vec<Range<u64>> = Vec::new();
        for run in known.unwrap_or_else(|| vec![offsets.clone()]) {
            match runs.last_mut() {
                Some(last) if run.start - last.end < SHORTEST_GAP => last.end = run.end,
                _ => runs.push(run),
            }
        }
        let (mut extents, mut done) = (Vec::new(), offsets.start);
        let mut extend = |end: u64, is_touched| {
            let addresses = address + (done - offsets.start)..address + (end - offsets.start);
            let filling =
                if is_touched { Filling::Memory(self.base + done) } else { Filling::Zeros };
            extents.extend((done < end).then_some(Extent { addresses, filling }));
            done = end;
        };
        for run in runs {
            extend(run.start, false);
            extend(run.end, true);
        }
        extend(offsets.end, false);
        extents
    }

    /// The program writes the shared part too, so only its file knows.
    fn filled_in_file(&self, offsets: Range<u64>) -> Option<Vec<Range<u64>>> {
        let (mut runs, mut done) = (Vec::new(), offsets.start);
        while done < offsets.end {
            let start = match seek(&self.window.shared_file, SeekFrom::Data(done)) {
                Ok(start) if start < offsets.end => start,
                Ok(_) | Err(Errno::NXIO) => break,
                Err(_) => return None,
            };
            let end = seek(&self.window.shared_file, SeekFrom::Hole(start)).ok()?;
            done = end.clamp(start + 1, offsets.end);
            runs.push(start..done);
        }
        Some(runs)
    }

    fn present_pages(&self, offsets: Range<u64>) -> Option<Vec<Range<u64>>> {
        let first = self.window.bytes(offsets.clone()).as_ptr().addr() as u64 / PAGE;
        let mut entries = vec![[0; 8]; ((offsets.end - offsets.start) / PAGE) as usize];
        let pagemap = File::open("/proc/self/pagemap").ok()?;
        pagemap.read_exact_at(entries.as_flattened_mut(), 8 * first).ok()?;
        let pages = offsets.step_by(PAGE as usize).zip(entries);
        let present = pages.filter(|(_, entry)| u64::from_le_bytes(*entry) & PAGE_EXISTS != 0);
        Some(present.map(|(page, _)| page..page + PAGE).collect())
    }
}
