//! Tells a front end how far the reading of a large file has come.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// Shorter work is not announced, and longer work no more often than this.
const INTERVAL: Duration = Duration::from_millis(150);

/// Hears of a file and the percentage that is done, and of `None` when that work is over.
pub type ProgressObserver = fn(Option<(&Path, usize)>);

static OBSERVER: OnceLock<ProgressObserver> = OnceLock::new();

/// Names the process's one observer, which any thread may call.
pub fn observe_progress(observer: ProgressObserver) {
    OBSERVER.get_or_init(|| observer);
}

/// Some work on a file, which is over when this is dropped.
pub(crate) struct Progress<'a> {
    path: &'a Path,
    total: usize,
    state: Mutex<State>,
}

struct State {
    done: usize,
    last_news: Instant,
    is_announced: bool,
}

impl<'a> Progress<'a> {
    pub fn new(path: &'a Path, total: usize) -> Self {
        let state = State { done: 0, last_news: Instant::now(), is_announced: false };
        Self { path, total, state: Mutex::new(state) }
    }

    pub fn advance(&self, amount: usize) {
        let Some(observer) = OBSERVER.get() else { return };
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.done += amount;
        if state.last_news.elapsed() >= INTERVAL {
            (state.last_news, state.is_announced) = (Instant::now(), true);
            observer(Some((self.path, (100 * state.done / self.total.max(1)).min(100))));
        }
    }

    /// Speaks up at once, for work that is sure to take long.
    pub fn announce(&self) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).is_announced = true;
        OBSERVER.get().inspect(|observer| observer(Some((self.path, 0))));
    }

    /// Reads until `source` ends or `buffer` is full, and counts the bytes as they come.
    pub fn read(&self, mut source: impl Read, buffer: &mut [u8]) -> io::Result<usize> {
        const PIECE: usize = 4 << 20;
        let mut done = 0;
        loop {
            let end = buffer.len().min(done + PIECE);
            let count = if done < end { source.read(&mut buffer[done..end])? } else { 0 };
            if count == 0 {
                return Ok(done);
            }
            done += count;
            self.advance(count);
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        let is_announced = self.state.get_mut().is_ok_and(|state| state.is_announced);
        OBSERVER.get().filter(|_| is_announced).inspect(|observer| observer(None));
    }
}
