//! Spreads the reading of debug information over the cores.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Threads count against the user's limit on processes, which the program needs too.
const MOST_THREADS: usize = 16;

/// Unlike rayon's own pool, this does not panic where the system refuses its threads.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().ok()?.get();
    ThreadPoolBuilder::new().num_threads(cores.min(MOST_THREADS)).build().ok()
});

/// What `work` gives for each item, in their order. Each item should be worth a thread's while.
pub fn map_in_parallel<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    match &*POOL {
        Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        None => items.iter().map(work).collect(),
    }
}
