//! An attached debugger: its settings, and the events that it has not finished with.

use std::collections::{BTreeSet, VecDeque};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use gpu::{Event, EventId, EventKind, WaveId};

use crate::watch::Watchpoints;

pub struct Debugger {
    /// An eventfd, readable while `unfetched` is not empty.
    notifier: Arc<OwnedFd>,
    notified: bool,
    /// A pipe that gets a byte whenever `notifier` becomes readable.
    pub echo: Option<OwnedFd>,
    unfetched: VecDeque<Event>,
    unacknowledged: BTreeSet<u64>,
    last_event: u64,
    pub allows_wave_creation: bool,
    pub requires_progress: bool,
    /// The debugger sets and clears this, around its handling of events.
    pub holds_waves: bool,
    /// The simulator sets this at a stop for a violation, and clears it when a wave is resumed or
    /// ends while stopped. So it holds waves for any debugger, and for however long that stop lasts.
    pub owes_verdict: bool,
    pub precise_memory: bool,
    pub watchpoints: Watchpoints,
}

impl Debugger {
    pub fn new(notifier: Arc<OwnedFd>) -> Self {
        Self {
            notifier,
            notified: false,
            echo: None,
            unfetched: VecDeque::new(),
            unacknowledged: BTreeSet::new(),
            last_event: 0,
            allows_wave_creation: true,
            requires_progress: true,
            holds_waves: false,
            owes_verdict: false,
            precise_memory: false,
            watchpoints: Watchpoints::default(),
        }
    }

    /// Waves wait until the debugger has seen the last stop, so that what it finds then does not
    /// depend on how quick it is.
    pub fn lets_waves_run(&self) -> bool {
        self.requires_progress
            && self.unfetched.is_empty()
            && !self.holds_waves
            && !self.owes_verdict
    }

    pub fn post(&mut self, kind: EventKind) -> EventId {
        self.last_event += 1;
        let id = EventId(self.last_event);
        self.unfetched.push_back(Event { id, kind });
        self.unacknowledged.insert(id.0);
        if !self.notified {
            self.notified = rustix::io::write(&self.notifier, &1u64.to_ne_bytes()).is_ok();
            // A full pipe is readable already.
            let _ = self.echo.as_ref().map(|pipe| rustix::io::write(pipe, b"."));
        }
        id
    }

    pub fn fetch(&mut self) -> Option<Event> {
        let event = self.unfetched.pop_front();
        if event.is_none() && self.notified {
            self.notified = rustix::io::read(&self.notifier, &mut [0; 8]).is_err();
        }
        event
    }

    /// Tells whether the event was waiting for this.
    pub fn acknowledge(&mut self, event: EventId) -> bool {
        let was_fetched = self.unfetched.front().is_none_or(|next| event.0 < next.id.0);
        was_fetched && self.unacknowledged.remove(&event.0)
    }

    pub fn is_acknowledged(&self, event: EventId) -> bool {
        !self.unacknowledged.contains(&event.0)
    }

    /// Turns the report of a stop into one of the wave's end, unless it was already fetched.
    pub fn revoke_stop(&mut self, event: EventId, wave: WaveId) {
        self.owes_verdict = false;
        if let Ok(index) = self.unfetched.binary_search_by_key(&event.0, |event| event.id.0) {
            self.unfetched[index].kind = EventKind::WaveTerminated(wave);
        }
    }
}
