//! Tells waves that compute for long from waves that wait for ever.
//!
//! A wave that waits comes back to the same registers, round after round. Stepping shows that, and
//! it is done only once the same waves have been there for a whole term.

use std::collections::{HashMap, HashSet};

use engine::{Engine, Motion, Reason, Result, SchedulerLocking, Stop, ThreadId};

/// A wave that has not repeated itself after this many instructions is computing.
const MAX_STEPS: usize = 600;
/// After this many waves, one that is in a loop where others only wait is taken to do the same.
const MAX_PROBED: usize = 64;
const BARRIER_SIZE: u64 = 4;

pub(super) enum Probe {
    Circling,
    Moving,
    /// Something else has happened during a step.
    Stopped(Stop),
}

/// The registers of the waves that stand at a barrier, where they cannot be stepped.
pub(super) struct Motionless(HashMap<ThreadId, Option<u64>>);

fn waves_of(engine: &Engine) -> impl Iterator<Item = ThreadId> + use<> {
    engine.threads().into_iter().filter(|id| id.is_wave())
}

fn pc_of(engine: &Engine, wave: ThreadId) -> Option<u64> {
    Some(engine.unfiltered_frame(wave, 0).ok()??.frame.pc())
}

fn is_instruction(engine: &Engine, address: u64, mnemonic: &str) -> bool {
    engine.disassemble(address).is_ok_and(|it| it.text.starts_with(mnemonic))
}

/// Does `work`, which may select other threads and resumes only the selected one.
fn aside<T>(engine: &mut Engine, work: impl FnOnce(&mut Engine) -> T) -> T {
    let selected = engine.selected_thread();
    let locking = std::mem::replace(&mut engine.settings.scheduler_locking, SchedulerLocking::On);
    let result = work(engine);
    engine.settings.scheduler_locking = locking;
    selected.into_iter().for_each(|id| engine.select_thread(id));
    result
}

impl Motionless {
    pub fn of(engine: &mut Engine) -> Self {
        let mut fingerprints = HashMap::new();
        aside(engine, |engine| {
            for wave in waves_of(engine) {
                engine.select_thread(wave);
                let before = pc_of(engine, wave).map(|pc| pc.wrapping_sub(BARRIER_SIZE));
                if before.is_some_and(|address| is_instruction(engine, address, "s_barrier")) {
                    fingerprints.insert(wave, engine.wave_fingerprint(wave).ok());
                }
            }
        });
        Self(fingerprints)
    }

    /// Whether every wave is still at its barrier, or goes round in a circle.
    pub fn probe(self, now: &Self, engine: &mut Engine) -> Result<Probe> {
        if now.0 != self.0 {
            return Ok(Probe::Moving);
        }
        aside(engine, |engine| {
            let mut circles = HashSet::new();
            for (count, wave) in waves_of(engine).filter(|id| !self.0.contains_key(id)).enumerate()
            {
                if count >= MAX_PROBED && circles.contains(&pc_of(engine, wave)) {
                    continue;
                }
                match step_round(engine, wave, &mut circles)? {
                    Probe::Circling => {}
                    other => return Ok(other),
                }
            }
            Ok(Probe::Circling)
        })
    }
}

/// Steps a wave until it has gone through the same states twice, and adds its pcs to `circles`.
/// It is left on the line that most of its round is on, as that says best where it is.
fn step_round(
    engine: &mut Engine,
    wave: ThreadId,
    circles: &mut HashSet<Option<u64>>,
) -> Result<Probe> {
    let mut states: Vec<(u64, Option<u64>, Option<u32>)> = Vec::new();
    engine.select_thread(wave);
    while states.len() < MAX_STEPS {
        let pc = pc_of(engine, wave);
        let blocks = |pc| ["s_barrier", "s_endpgm"].iter().any(|it| is_instruction(engine, pc, it));
        if pc.is_none_or(blocks) {
            break;
        }
        let line = engine.unfiltered_frame(wave, 0)?.and_then(|it| it.source()).map(|it| it.line);
        // One equal state is not enough: a counter in memory shows only while it is in a register.
        let state = (engine.wave_fingerprint(wave)?, pc, line);
        if let Some(last) = states.iter().rposition(|known| *known == state)
            && let (before, round) = states.split_at(last)
            && before.ends_with(round)
            && let share = (|line| round.iter().filter(|it| it.2 == line).count())
            && round.iter().all(|it| share(it.2) <= share(line))
        {
            circles.extend(round.iter().map(|it| it.1));
            return Ok(Probe::Circling);
        }
        states.push(state);
        let stop = engine.go(Motion::StepInstruction)?;
        if !matches!(stop.reason, Reason::Stepped { .. }) {
            return Ok(Probe::Stopped(stop));
        }
    }
    Ok(Probe::Moving)
}
