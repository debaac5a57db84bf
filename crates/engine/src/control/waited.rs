//! How long a step has waited, without the time that a busy machine has kept from its thread.

use std::time::Duration;

use host::Effort;

/// The thread is looked at once in this much waiting, so a quick step costs no look.
pub(super) const SAMPLE: Duration = Duration::from_millis(10);
/// A thread that yields all the time gets next to no processor, and must still be seen to wait.
const LEAST_SHARE: u32 = 20;

#[derive(Default)]
pub(super) struct Waited {
    pub total: Duration,
    since_look: Duration,
    time_at_look: Option<Duration>,
}

impl Waited {
    /// The event loop has waited for `time`. That counts if the thread slept, or as far as it ran.
    pub fn add(&mut self, time: Duration, look: impl FnOnce() -> Effort) {
        self.since_look += time;
        if self.since_look >= SAMPLE {
            let (passed, effort) = (std::mem::take(&mut self.since_look), look());
            let before = self.time_at_look.replace(effort.time).unwrap_or(effort.time);
            self.total += match effort.is_asleep {
                true => passed,
                false => effort.time.saturating_sub(before).clamp(passed / LEAST_SHARE, passed),
            };
        }
    }
}
