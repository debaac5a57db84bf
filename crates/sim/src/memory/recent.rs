//! The allocations that a thread used last. Every wave asks for them anew after each barrier, and
//! threads that took the table's lock each time would hold each other up.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

const KEPT: usize = 16;

/// Offsets in a window, and whether they may be written.
type Extent = (Range<u64>, bool);

thread_local! {
    static RECENT: RefCell<(u64, Vec<Extent>)> = const { RefCell::new((0, Vec::new())) };
}

/// Names one state of one table of allocations, among all that there ever are.
pub struct Version(AtomicU64);

fn unused_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, SeqCst)
}

impl Default for Version {
    fn default() -> Self {
        Self(unused_number().into())
    }
}

impl Version {
    /// Makes every thread forget. The table must be locked for writing.
    pub fn advance(&self) {
        self.0.store(unused_number(), SeqCst);
    }

    /// The extent around `offset`, from `look_up` unless this thread remembers it.
    pub fn recall(&self, offset: u64, look_up: impl FnOnce() -> Option<Extent>) -> Option<Extent> {
        RECENT.with_borrow_mut(|(version, extents)| {
            let now = self.0.load(SeqCst);
            if std::mem::replace(version, now) != now {
                extents.clear();
            }
            let known = extents.iter().find(|(range, _)| range.contains(&offset)).cloned();
            known.or_else(|| {
                let extent = look_up()?;
                // Code is readable along with all that surrounds it, which has other rights.
                if extent.1 {
                    extents.truncate(KEPT - 1);
                    extents.insert(0, extent.clone());
                }
                Some(extent)
            })
        })
    }
}
