//! A resident workgroup: its waves take turns on one thread, and share LDS and a barrier.

use std::mem::replace;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gpu::{Access, AddressSpace, EventId, Fault, WaveId};
use hsa_wire::layout::Failure;
use wave::{Apertures, Code, Environment, Pace, Position, Wave, Yield};

use crate::kernel::{Launch, Tile};
use crate::memory::Memory;
use crate::process::lock;
use crate::stop::Cause;
use crate::watch::WATCHPOINTS;

/// How many instructions a wave runs before the next one does. A debugger waits at most this long.
const SLICE: u64 = 1 << 12;
/// How many a workgroup runs before the next one does.
const TURN: u64 = 1 << 20;
/// What a sleep takes from the turn: the wave may be waiting for another workgroup.
const SLEEP_COST: u64 = TURN / 64;

/// What waves run in, apart from their workgroup.
pub struct Surroundings {
    pub memory: Arc<Memory>,
    pub checker: crate::checking::SharedChecker,
    pub codes: Arc<[Arc<Code>]>,
    pub precise_memory: bool,
    pub watched: [std::ops::Range<u64>; WATCHPOINTS],
}

/// Where a wave is in its kernel. A debugger's stop does not change it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Runnable,
    AtBarrier,
    Ended,
}

/// What the debugger wants of a wave.
pub enum Control {
    Free,
    /// To run one instruction.
    Step,
    /// That instruction was a barrier, and the step ends when the barrier opens.
    FinishStep,
    Stopped {
        cause: Cause,
        /// The event that reports it, once that is posted.
        event: Option<EventId>,
    },
}

pub struct Resident {
    pub facts: gpu::Wave,
    pub state: Wave,
    pub progress: Progress,
    pub control: Control,
    /// During a displaced step, the bytes that the breakpoint at its pc replaced.
    pub displaced: Option<Vec<u8>>,
}

impl Resident {
    /// What ends the program if the wave goes on from its stop.
    pub fn failure(&self) -> Option<Failure> {
        match &self.control {
            Control::Stopped { cause, .. } if !cause.is_breakpoint() => {
                cause.failure(&self.facts, self.state.pc)
            }
            _ => None,
        }
    }

    fn can_run(&self) -> bool {
        self.progress == Progress::Runnable && matches!(self.control, Control::Free | Control::Step)
    }
}

/// The resources of a workgroup that is about to start.
pub struct Admission {
    pub launch: Arc<Launch>,
    pub tile: Tile,
    /// Its waves have consecutive handles.
    pub first_wave: WaveId,
    /// The start of each wave's scratch memory; empty if the kernel has none.
    pub scratch: Vec<u64>,
    /// What the checks know of its dispatch, if they watch that.
    pub checked: Option<checks::Kernel>,
}

/// Something that a debugger has to hear of, with the wave's place in the workgroup.
pub enum News {
    Stopped(usize),
    EndedInStep(usize),
}

pub struct Workgroup {
    pub admission: Admission,
    pub waves: Vec<Resident>,
    pub lds: Vec<u8>,
    pub news: Vec<News>,
    pub checks: Option<checks::Group>,
    /// Whether a driver has taken its queue off the GPU.
    pub is_suspended: bool,
    /// The wave whose slice comes next.
    next: usize,
    turn_left: u64,
}

impl Workgroup {
    pub fn new(admission: Admission) -> Self {
        let Admission { launch, tile, first_wave, scratch, checked } = &admission;
        let resident = |number: u32| {
            let start = scratch.get(number as usize).copied().unwrap_or(0);
            let mut state = launch.wave(*tile, number, start..start + launch.scratch_size());
            let gpu::Dispatch { grid, workgroup: workgroup_size, .. } = launch.dispatch;
            state.position = Position { grid, workgroup_size, workgroup: tile.position, number };
            let facts = gpu::Wave {
                id: WaveId(first_wave.0 + u64::from(number)),
                agent: launch.agent,
                queue: launch.dispatch.queue,
                dispatch: Some(launch.dispatch.id),
                workgroup: Some(tile.position),
                number_in_workgroup: Some(number),
                lanes: wave::LANES as u32,
            };
            Resident {
                facts,
                state,
                progress: Progress::Runnable,
                control: Control::Free,
                displaced: None,
            }
        };
        let waves = (0..tile.waves()).map(resident).collect();
        // Hardware allocates LDS in blocks, and programs get away with using the slack.
        let lds = vec![0; launch.local_size.next_multiple_of(512) as usize];
        let checks = checked.map(|it| checks::Group::new(it, tile.position, tile.waves() as usize));
        Self {
            admission,
            waves,
            lds,
            news: Vec::new(),
            checks,
            is_suspended: false,
            next: 0,
            turn_left: TURN,
        }
    }

    pub fn live_waves(&self) -> impl Iterator<Item = &Resident> {
        self.waves.iter().filter(|wave| wave.progress != Progress::Ended)
    }

    pub fn can_run(&self) -> bool {
        !self.is_suspended && self.waves.iter().any(Resident::can_run)
    }

    /// Runs until the turn is used up, which gives `true`, or until there is news, nothing can
    /// run, or `interruptions` is not zero. An interruption does not change the schedule.
    pub fn take_turn(&mut self, around: &Surroundings, interruptions: &AtomicUsize) -> bool {
        while self.news.is_empty() && interruptions.load(Relaxed) == 0 {
            let mut order = (self.next..self.waves.len()).chain(0..self.next);
            let Some(index) = order.find(|&index| self.waves[index].can_run()) else { break };
            self.next = index + 1;
            let cost = self.run(index, around);
            self.turn_left = self.turn_left.saturating_sub(cost);
            if self.turn_left == 0 {
                self.turn_left = TURN;
                return true;
            }
        }
        false
    }

    /// Runs a wave for a slice or for its step, if it can run, and returns what that costs.
    pub fn run(&mut self, index: usize, around: &Surroundings) -> u64 {
        let wave = &mut self.waves[index];
        if !wave.can_run() {
            return 0;
        }
        let is_step = matches!(wave.control, Control::Step);
        let before = wave.state.executed();
        let outcome = execute(wave, &mut self.lds, self.checks.as_mut().zip(Some(index)), around);
        let mut cost = wave.state.executed() - before + 1;
        let cause = match outcome {
            Yield::Barrier | Yield::End => {
                let ended = outcome == Yield::End;
                wave.progress = if ended { Progress::Ended } else { Progress::AtBarrier };
                wave.control = if is_step && !ended { Control::FinishStep } else { Control::Free };
                self.news.extend((is_step && ended).then_some(News::EndedInStep(index)));
                self.open_barrier();
                None
            }
            Yield::Budget => is_step.then_some(Cause::Step),
            Yield::Message(_) => {
                around.memory.wake_waiters();
                is_step.then_some(Cause::Step)
            }
            Yield::Sleep => {
                cost += SLEEP_COST;
                is_step.then_some(Cause::Step)
            }
            Yield::Held => {
                cost += SLEEP_COST;
                None
            }
            Yield::Trap(id) => Some(Cause::Trap(id)),
            Yield::Fault(fault) => Some(Cause::Fault(fault)),
            Yield::Raised(raised) => Some(Cause::Raised(raised)),
            Yield::OutsideCode => {
                // After a jump to other code, the next slice finds that code.
                let pc = wave.state.pc;
                let jumped = cost > 1;
                let (space, access) = (AddressSpace::GLOBAL, Access::Execute);
                let fault = Fault::Memory { pc, lane: 0, space, address: pc, size: 4, access };
                if jumped { is_step.then_some(Cause::Step) } else { Some(Cause::Fault(fault)) }
            }
        };
        if self.checks.as_ref().is_some_and(|checks| !checks.violations(index).is_empty()) {
            // The checks have seen its instruction, so that has to be the next to run.
            self.next = index;
            self.stop(index, Cause::Violation);
            return cost;
        }
        cause.map_or(cost, |cause| {
            self.stop(index, cause);
            cost.max(SLICE)
        })
    }

    pub fn stop(&mut self, index: usize, cause: Cause) {
        let stopped = Control::Stopped { cause, event: None };
        // A step over a barrier can end in a violation too.
        if !matches!(replace(&mut self.waves[index].control, stopped), Control::Stopped { .. }) {
            self.news.push(News::Stopped(index));
        }
    }

    /// Opens the barrier if every wave has reached it or has ended.
    fn open_barrier(&mut self) {
        if self.waves.iter().any(|wave| wave.progress == Progress::Runnable) {
            return;
        }
        if self.live_waves().next().is_some() {
            self.checks.iter_mut().for_each(checks::Group::open_barrier);
        }
        for index in 0..self.waves.len() {
            let wave = &mut self.waves[index];
            if wave.progress == Progress::AtBarrier {
                wave.progress = Progress::Runnable;
                if matches!(wave.control, Control::FinishStep) {
                    self.stop(index, Cause::Step);
                }
            }
        }
    }
}

fn execute(
    wave: &mut Resident,
    lds: &mut [u8],
    checks: Option<(&mut checks::Group, usize)>,
    around: &Surroundings,
) -> Yield {
    let Some(code) = around.codes.iter().find(|code| code.range().contains(&wave.state.pc)) else {
        return Yield::OutsideCode;
    };
    let environment = &mut Environment {
        memory: &*around.memory,
        lds,
        apertures: Apertures::default(),
        precise_memory: around.precise_memory,
        watched: &around.watched,
    };
    // The driver does this to every wave when the first watchpoint is set, or the last removed.
    let watches = around.watched.iter().any(|range| !range.is_empty());
    wave.state.mode &= !wave::ADDRESS_WATCH;
    wave.state.mode |= if watches { wave::ADDRESS_WATCH } else { 0 };
    let pace = match wave.control {
        Control::Step => Pace::Step(wave.displaced.as_deref().unwrap_or_default()),
        _ => Pace::Run(SLICE),
    };
    let state = &mut wave.state;
    if let Some(checks) = checks
        && let Some(outcome) = lock(&around.checker).run(checks, state, code, environment, pace)
    {
        return outcome;
    }
    match pace {
        Pace::Step(original) => wave::step_displaced(state, code, environment, original),
        Pace::Run(budget) => wave::run(state, code, environment, budget),
    }
}
