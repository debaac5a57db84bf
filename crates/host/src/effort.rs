//! Whether threads want a processor, and how much of one they have had.

use std::time::Duration;

use proc_files::{Schedule, status_field, thread_ids};

use crate::Tid;

/// What some threads are doing, taken together.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// Whether each is waiting in the kernel for something other than a processor or a debugger.
    pub is_asleep: bool,
    /// Their time on a processor so far.
    pub time: Duration,
}

impl Effort {
    /// That of these threads.
    pub fn of(tids: &[Tid]) -> Self {
        let is_awake =
            |&tid| status_field(tid, "State").is_some_and(|it| it.starts_with(['R', 't']));
        let time = tids.iter().filter_map(|&tid| Some(Schedule::of(tid)?.running)).sum();
        Self { is_asleep: !tids.iter().any(is_awake), time }
    }

    /// That of the debugger's other threads, which run the simulator.
    pub fn of_own_threads() -> Self {
        let mut others = thread_ids(std::process::id() as Tid);
        others.retain(|&tid| tid != rustix::thread::gettid().as_raw_pid());
        Self::of(&others)
    }
}
