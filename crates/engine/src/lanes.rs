//! The lanes of a wave, and what else a GPU holds: agents, queues and dispatches.

use symbols::register::EXEC;
use symbols::{LoadedModule, Symbol, ThreadView};

use crate::error::{bail, error};
use crate::inferior::Gpu;
use crate::thread::Thread;
use crate::{Engine, Result, ThreadId};

/// Whether a lane takes part in the wave's next instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneState {
    /// It does.
    Active,
    /// It has taken another branch, or has finished.
    Inactive,
    /// The workgroup is too small to have a work-item for it.
    Unused,
}

/// One lane of a wave.
#[derive(Clone, Debug)]
pub struct Lane {
    /// Its number in the wave.
    pub number: u32,
    /// Whether it takes part in the next instruction.
    pub state: LaneState,
    /// `AMDGPU Lane 1:1:2:5/3 (0,0,0)[3,0,0]`.
    pub target_id: String,
}

/// What an inferior's GPUs are and do.
#[derive(Clone, Debug, Default)]
pub struct GpuContents {
    /// The GPUs.
    pub agents: Vec<gpu::Agent>,
    /// Their queues.
    pub queues: Vec<gpu::Queue>,
    /// The launches that have waves, each with the name of its kernel.
    pub dispatches: Vec<(gpu::Dispatch, Option<String>)>,
}

/// GCC's images carry a kernel of this name, which runs their constructors.
pub(crate) fn is_from_gcc(loaded: &LoadedModule) -> bool {
    !loaded.module.symbols_named("_init_array").is_empty()
}

/// The dispatches that have waves, each with its kernel's symbol.
fn launches(gpu: &Gpu) -> Result<Vec<(gpu::Dispatch, Option<Symbol>)>> {
    let named = |dispatch: gpu::Dispatch| {
        let home = LoadedModule::holding(&gpu.modules, dispatch.entry);
        let symbol = home.and_then(|loaded| Some(loaded.symbol_at(dispatch.entry)?.0));
        (dispatch, symbol)
    };
    Ok(gpu.device().dispatches()?.into_iter().map(named).collect())
}

fn is_runtimes(kernel: &Option<Symbol>) -> bool {
    kernel.as_ref().is_some_and(|symbol| gpu::is_runtime_kernel(&symbol.name))
}

/// The numbers of the lanes in a mask.
pub fn lanes_in(mask: u64) -> impl Iterator<Item = u32> {
    (0..u64::BITS).filter(move |lane| mask >> lane & 1 == 1)
}

impl Engine {
    /// What an inferior's GPUs are and do. There is nothing until its runtime is up.
    pub fn gpu_contents(&self, inferior: u32) -> Result<GpuContents> {
        let Ok(gpu) = self.gpu(inferior) else { return Ok(GpuContents::default()) };
        let is_shown = |(dispatch, symbol): &(gpu::Dispatch, Option<Symbol>)| {
            let is_its =
                |thread: &Thread| thread.wave.is_some_and(|it| it.dispatch == Some(dispatch.id));
            !is_runtimes(symbol)
                || !self
                    .threads
                    .matching(|id, it| {
                        id.inferior == inferior && it.numbers.is_some() && is_its(it)
                    })
                    .is_empty()
        };
        let shown = launches(gpu)?.into_iter().filter(is_shown);
        let dispatches = shown.map(|(it, symbol)| (it, symbol.map(|it| it.demangled()))).collect();
        let device = gpu.device();
        Ok(GpuContents { agents: device.agents()?, queues: device.queues()?, dispatches })
    }

    /// The known waves of the kernels that a runtime launches for itself, in order.
    pub(crate) fn runtime_waves(&self, inferior: u32) -> Vec<ThreadId> {
        let is_wave = |id: ThreadId| id.inferior == inferior && id.is_wave();
        let mut waves = self.threads.matching(|id, _| is_wave(id));
        let gpu = self.gpu(inferior).ok().filter(|_| !waves.is_empty());
        let launches = gpu.into_iter().flat_map(launches).flatten();
        let own: Vec<_> =
            launches.filter(|it| is_runtimes(&it.1)).map(|it| Some(it.0.id)).collect();
        waves.retain(|&id| self.wave(id).is_some_and(|wave| own.contains(&wave.dispatch)));
        waves
    }

    /// Where a wave belongs. A host thread has no such place.
    pub fn wave(&self, thread: ThreadId) -> Option<gpu::Wave> {
        self.threads.all.get(&thread)?.wave
    }

    /// Every lane of a wave.
    pub fn lanes(&self, thread: ThreadId) -> Result<Vec<Lane>> {
        let wave = self.wave(thread).ok_or_else(no_lanes)?;
        let active = self.view(thread).register_word(EXEC)?;
        let dispatches = self.gpu(thread.inferior)?.device().dispatches()?;
        let dispatch = dispatches.iter().find(|dispatch| Some(dispatch.id) == wave.dispatch);
        let lane = |number| {
            let item = dispatch.and_then(|dispatch| wave.work_item(dispatch, number));
            let state = match item {
                _ if active >> number & 1 == 1 => LaneState::Active,
                Some(None) => LaneState::Unused,
                _ => LaneState::Inactive,
            };
            Lane { number, state, target_id: wave.lane_id(number, item.flatten()) }
        };
        Ok((0..wave.lanes).map(lane).collect())
    }

    /// The lane whose values a wave shows: the one that was chosen, or else its first active one.
    pub fn current_lane(&self, thread: ThreadId) -> u32 {
        self.view(thread).lane()
    }

    /// Chooses that lane.
    pub fn select_lane(&mut self, thread: ThreadId, lane: u32) -> Result<()> {
        if lane >= self.wave(thread).ok_or_else(no_lanes)?.lanes {
            bail!("Lane {lane} does not exist on this thread.");
        }
        self.epoch += 1;
        self.threads.get_mut(thread).map(|wave| wave.lane = Some(lane))
    }

    /// A wave's active lanes, if each is a thread of the program, as under clang. Under GCC the
    /// whole wave is one thread, and its lanes hold only the elements of vectors.
    pub fn lanes_as_threads(&self, thread: ThreadId) -> Option<u64> {
        let pc = thread.is_wave().then(|| self.pc(thread).ok()).flatten()?;
        let view = self.view(thread);
        view.modules().iter().find(|loaded| loaded.contains(pc) && !is_from_gcc(loaded))?;
        view.register_word(EXEC).ok()
    }

    /// Whether a wave is running code of which its current lane is not a part.
    pub(crate) fn is_lane_inactive(&self, thread: ThreadId) -> bool {
        self.lanes_as_threads(thread)
            .is_some_and(|active| active >> self.current_lane(thread) & 1 == 0)
    }

    /// Does `work` as seen from `lane`, or from the thread as it is. The frames stay as they are.
    pub fn in_lane<T>(
        &mut self,
        thread: ThreadId,
        lane: Option<u32>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        let chosen = self.threads.get(thread)?.lane;
        self.threads.get_mut(thread)?.lane = lane.or(chosen);
        let result = work(self);
        if let Ok(thread) = self.threads.get_mut(thread) {
            thread.lane = chosen;
        }
        Ok(result)
    }
}

fn no_lanes() -> crate::Error {
    error!("The current thread has no lanes.")
}
