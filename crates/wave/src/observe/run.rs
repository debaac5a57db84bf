//! The loop that runs an observed wave: by blocks, or by instructions where the observer asks.

use isa::Instruction;
use rustc_hash::FxHashMap;

use super::{Observer, RegisterSet, Values};
use crate::block::{Block, Flow};
use crate::machine::Machine;
use crate::registers::{File, Slot};
use crate::run::{UNUSUAL_MODES, conclude, index_registers, patched, reason, run_one};
use crate::semantics::control::INDEXING;
use crate::translate::{self, FloatMode, observed};
use crate::{Code, Environment, Wave, Yield};

/// How far a wave is to run.
#[derive(Clone, Copy)]
pub enum Pace<'a> {
    /// For about so many instructions.
    Run(u64),
    /// For one, as if the code at the pc began with these bytes.
    Step(&'a [u8]),
}

/// How much an observer has seen of the instruction that a wave is at. Keep one for each wave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen(Option<(u64, Stage)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Probed,
    Followed,
}

/// One instruction, ready to be shown and run.
struct Step {
    instruction: Instruction,
    used: RegisterSet,
    probes: Option<Block>,
    body: Block,
}

impl Step {
    fn new(code: &Code, mode: FloatMode, pc: u64, original: &[u8]) -> Option<Self> {
        let bytes = patched(code.bytes_at(pc)?, original);
        let instruction = isa::decode(code.target().arch, &bytes).ok()?;
        let mut used = RegisterSet::default();
        used.add_operands(&instruction);
        let probes = observed::probes(code.target(), mode, pc, &instruction);
        let body = translate::single(code.target(), mode, pc, &instruction);
        Some(Self { instruction, used, probes, body })
    }
}

/// Observed code, by address and float mode. Replace it when any code is changed or unloaded.
#[derive(Default)]
pub struct Translations {
    blocks: FxHashMap<(u64, usize), (Block, RegisterSet)>,
    steps: FxHashMap<(u64, usize), Option<Step>>,
}

fn is_usual(machine: &Machine) -> bool {
    machine.fault.is_none() && machine.mode & UNUSUAL_MODES == 0
}

fn follows(machine: &Machine, used: &RegisterSet) -> bool {
    let followed = machine.observer.as_ref().and_then(|observer| observer.followed());
    followed.is_some_and(|followed| followed.meets(used))
}

impl Translations {
    /// Runs `wave` as [`run`](crate::run) or [`step_displaced`](crate::step_displaced) does. When
    /// the observer stops it, that is a [`Yield::Budget`].
    pub fn run(
        &mut self,
        (wave, seen): (&mut Wave, &mut Seen),
        code: &Code,
        environment: &mut Environment,
        observer: &mut dyn Observer,
        pace: Pace,
    ) -> Yield {
        let was_in_line = wave.waiting.place.is_some();
        if wave.waiting.holds() {
            return Yield::Held;
        } else if was_in_line {
            observer.meet();
        }
        let mut machine = Machine::new(wave, environment);
        machine.observer = Some(observer);
        let mut running = Running { machine: &mut machine, file: &mut wave.file, code, seen };
        let reason = match pace {
            Pace::Run(budget) => self.run_for(&mut running, budget),
            Pace::Step(original) => {
                let (mode, pc) = (FloatMode(running.machine.mode), running.machine.pc);
                let step = Step::new(code, mode, pc, original);
                step.and_then(|step| running.show(&step))
                    .or_else(|| run_one(running.machine, running.file, code, original))
            }
        };
        let original = if let Pace::Step(original) = pace { original } else { &[] };
        let traps = machine.save(wave);
        conclude(wave, code, environment, original, reason, &traps)
    }

    fn run_for(&mut self, running: &mut Running, budget: u64) -> Option<Yield> {
        let limit = running.machine.executed.saturating_add(budget);
        while running.machine.executed < limit {
            let Running { machine, file, code, seen } = running;
            let (mode, pc) = (FloatMode(machine.mode), machine.pc);
            let Some(bytes) = code.bytes_at(pc) else { return run_one(machine, file, code, &[]) };
            let block = (is_usual(machine) && seen.0.is_none()).then(|| {
                let translate = || observed::block(code.target(), mode, pc, bytes);
                &*self.blocks.entry((pc, mode.index())).or_insert_with(translate)
            });
            let stop = match block.filter(|(_, used)| !follows(machine, used)) {
                None => self.run_steps(running, limit),
                Some((block, _)) => match block.run(machine, file) {
                    Flow::Jump => None,
                    Flow::Observed => {
                        seen.0 = Some((machine.pc, Stage::Probed));
                        None
                    }
                    Flow::Unsupported => run_one(machine, file, code, &[]),
                    flow => reason(machine, flow),
                },
            };
            if stop.is_some() {
                return stop;
            }
        }
        // What the observer has yet to follow cannot wait for the next slice.
        running.seen.0.and_then(|_| self.run_steps(running, limit))
    }

    /// Runs one instruction, and more while they lie in a row and registers are followed.
    fn run_steps(&mut self, running: &mut Running, limit: u64) -> Option<Yield> {
        loop {
            let (mode, pc, code) =
                (FloatMode(running.machine.mode), running.machine.pc, running.code);
            let translate = || Step::new(code, FloatMode(mode.0 & !UNUSUAL_MODES), pc, &[]);
            let Some(step) = self.steps.entry((pc, mode.index())).or_insert_with(translate) else {
                return run_one(running.machine, running.file, code, &[]);
            };
            let stop = running.show(step).or_else(|| {
                let Running { machine, file, .. } = running;
                match is_usual(machine).then(|| step.body.run(machine, file)) {
                    None | Some(Flow::Unsupported) => run_one(machine, file, code, &[]),
                    Some(flow) => reason(machine, flow),
                }
            });
            let machine = &running.machine;
            let goes_on = machine.pc == pc.wrapping_add(step.instruction.size as u64)
                && machine.executed < limit
                && machine.observer.as_ref().is_some_and(|it| it.followed().is_some());
            if stop.is_some() || !goes_on {
                return stop;
            }
        }
    }
}

struct Running<'a, 'm> {
    machine: &'a mut Machine<'m>,
    file: &'a mut File,
    code: &'a Code,
    seen: &'a mut Seen,
}

impl Running<'_, '_> {
    /// Shows the observer what it has not seen of an instruction, and yields if it says so.
    fn show(&mut self, step: &Step) -> Option<Yield> {
        let pc = self.machine.pc;
        match (self.seen.0.take().filter(|(at, _)| *at == pc), &step.probes) {
            (Some((_, Stage::Followed)), _) => return None,
            (None, Some(probes)) => _ = probes.run(self.machine, self.file),
            _ => {}
        }
        let is_indexed = self.machine.mode & INDEXING != 0;
        let is_followed = is_indexed || follows(self.machine, &step.used);
        let observer = self.machine.observer.as_mut()?;
        let mut instruction = step.instruction;
        if is_indexed {
            index_registers(&mut instruction, self.file.words()[Slot::M0.index()])?;
        }
        let stops = (is_followed || observer.needs_attention())
            && observer.follow(pc, &instruction, Values(self.file));
        stops.then(|| {
            self.seen.0 = Some((pc, Stage::Followed));
            Yield::Budget
        })
    }
}
