//! Judges whether a running program and its descendants get anywhere.
//!
//! Time on a processor says nothing, since waits may spin, and no time says nothing either, since a
//! program may sleep between its steps. So everything is stopped for a look now and then. If every
//! thread waits, a tripwire goes where each wait would end. A hang is a whole term in which none is
//! touched, no byte is read or written, no kernel starts, and the waves only go round in circles.

use std::collections::BTreeSet;
use std::time::Duration;

use engine::{Engine, Motion, Result, Stop, ThreadId, ThreadKind};
use proc_files::{Schedule, bytes_moved};

use super::survey::{Activity, Thread};
use super::waves::{Motionless, Probe};
use crate::code::Code;

/// How many looks fit into the time that a program may stand still.
const LOOKS_PER_TERM: u32 = 4;
/// Looks that come faster would take the program's time away.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
/// A look that is this late means that the whole job was suspended.
const SUSPENSION: Duration = Duration::from_secs(2);
/// Going on and stopping again take a thread two turns on a processor by themselves.
const FEW_TURNS: u64 = 3;

/// What ends a stretch of running.
pub(crate) enum Turn {
    Stopped(Stop),
    /// Everything is stopped for a look, and may go on.
    Looked,
    Hung,
}

/// What stays the same while nothing moves.
#[derive(PartialEq, Eq)]
struct Signs {
    /// A runtime may call the program back, and so lead it to another wait without a return.
    wires: BTreeSet<(ThreadId, u64)>,
    threads: Vec<ThreadId>,
    bytes_moved: Vec<Option<u64>>,
    kernels: Option<u64>,
}

/// A look at which every host thread waits.
struct Quiet {
    signs: Signs,
    waves: Motionless,
    /// One for each thread, though a wave has none.
    schedules: Vec<Option<Schedule>>,
}

impl Quiet {
    fn of(engine: &mut Engine) -> Option<Self> {
        let schedule = |id: &ThreadId| match id.kind {
            ThreadKind::Host(tid) => Schedule::of(tid),
            ThreadKind::Wave(_) => None,
        };
        let signs = Signs {
            wires: tripwires(engine)?,
            threads: engine.threads(),
            bytes_moved: engine.inferiors().filter_map(|it| it.pid()).map(bytes_moved).collect(),
            kernels: engine.backend().and_then(|backend| backend.kernels_run()),
        };
        let schedules = signs.threads.iter().map(schedule).collect();
        Some(Self { signs, schedules, waves: Motionless::of(engine) })
    }

    /// Whether the machine was so busy that some thread has hardly had a chance to move.
    fn was_starved(&self, later: &Self, elapsed: Duration) -> bool {
        let pairs = self.schedules.iter().zip(&later.schedules);
        pairs.filter_map(|(before, after)| before.zip(*after)).any(|(before, after)| {
            after.queued.saturating_sub(before.queued) > elapsed / 2
                && after.turns.saturating_sub(before.turns) <= FEW_TURNS
        })
    }
}

/// Watches over a run.
pub(crate) struct Watch {
    /// How long the program may stand still, if that is limited.
    term: Option<Duration>,
    /// Only the time in which the program runs counts.
    time_to_look: Option<Duration>,
    /// How things stood when the tripwires were planted.
    quiet: Option<Quiet>,
    /// How many terms the next wait lasts, which is more than one on a machine that is too busy.
    stretch: u32,
}

impl Watch {
    pub fn new(term: Option<Duration>) -> Self {
        Self { term, time_to_look: None, quiet: None, stretch: 1 }
    }

    /// The time between two looks at a program that moves.
    pub fn pause(term: Duration) -> Duration {
        (term / LOOKS_PER_TERM).max(SHORTEST_PAUSE)
    }

    /// Lets everything run until there is something to tell.
    pub fn run(&mut self, engine: &mut Engine) -> Result<Turn> {
        if let Some(exit) = engine.take_unreported_exit() {
            return Ok(Turn::Stopped(exit));
        }
        let Some(term) = self.term else { return engine.go(Motion::Continue).map(Turn::Stopped) };
        let pause = Self::pause(term);
        let time = self.time_to_look.take().unwrap_or(pause);
        let (stop, elapsed) = engine.continue_for(time, pause)?;
        if let Some(stop) = stop.or_else(|| engine.take_unreported_exit()) {
            self.time_to_look = Some(time.saturating_sub(elapsed));
            return Ok(Turn::Stopped(stop));
        }
        let is_undisturbed = !engine.collect_tripwires() && elapsed < time + SUSPENSION;
        let Some(quiet) = Quiet::of(engine) else {
            (self.quiet, self.stretch) = (None, 1);
            return Ok(Turn::Looked);
        };
        match self.quiet.take().filter(|before| is_undisturbed && before.signs == quiet.signs) {
            Some(before) if before.was_starved(&quiet, term.saturating_mul(self.stretch)) => {
                self.stretch = self.stretch.saturating_mul(2)
            }
            Some(before) => {
                return Ok(match before.waves.probe(&quiet.waves, engine)? {
                    Probe::Circling => Turn::Hung,
                    Probe::Moving => Turn::Looked,
                    Probe::Stopped(stop) => Turn::Stopped(stop),
                });
            }
            None => self.stretch = 1,
        }
        if quiet.signs.wires.iter().all(|&(id, address)| engine.plant_tripwire(id, address).is_ok())
        {
            (self.quiet, self.time_to_look) =
                (Some(quiet), Some(term.saturating_mul(self.stretch)));
        } else {
            engine.collect_tripwires();
        }
        Ok(Turn::Looked)
    }
}

/// Where the wait of each host thread would end, unless one of them is at work.
fn tripwires(engine: &Engine) -> Option<BTreeSet<(ThreadId, u64)>> {
    let mut wires = BTreeSet::new();
    let has_waves = engine.threads().iter().any(|id| id.is_wave());
    for thread in engine.threads().into_iter().filter_map(|id| Thread::of(engine, id)) {
        let code = Code(engine.inferior(thread.id.inferior).ok()?);
        let pc = thread.caller().map(|it| it.frame.pc());
        let ends = match (pc.and_then(|pc| code.exits_of_idle_loop(pc)), &thread.activity) {
            _ if thread.is_bystander() => continue,
            (Some(exits), _) => exits,
            (None, Activity::Running) => return None,
            // Its runtime loads code or copies memory, or has the simulator do so.
            (None, Activity::Gpu) if !has_waves && !thread.is_in_futex() => return None,
            (None, _) => pc.into_iter().collect(),
        };
        wires.extend(ends.into_iter().map(|address| (thread.id, address)));
    }
    Some(wires)
}
