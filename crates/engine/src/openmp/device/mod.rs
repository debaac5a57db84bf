//! OpenMP in a wave: its logical stack, which goes on into its region's opener and the launcher.

mod launch;
mod names;
mod seats;

pub(super) use launch::Cache;
pub use launch::Launch;
use runtimes::device::{self, Libgomp, LlvmKernel, Mode};
pub use seats::OmpWave;
use symbols::LoadedModule;

use super::Boundary;
use super::logical::Whole;
use crate::{Engine, StackFrame, ThreadId};

/// What runs a kernel's threads.
enum Model<'a> {
    Libgomp(Libgomp<'a>),
    Llvm(LlvmKernel<'a>),
    /// OpenACC or HIP.
    Other,
}

/// One physical frame of a wave.
struct Step {
    frame: StackFrame,
    is_runtime: bool,
    /// The frames further out are outside a parallel region that this one is in.
    ends_region: bool,
}

/// A wave's stack, as its runtime shapes it.
struct Walk<'a> {
    id: ThreadId,
    wave: gpu::Wave,
    dispatch: gpu::Dispatch,
    image: &'a LoadedModule,
    kernel: String,
    model: Model<'a>,
    /// A worker's steps end with its region: further out is only the way to the runtime's loop.
    steps: Vec<Step>,
    /// Whether it does nothing but run the regions that another wave opens.
    is_worker: bool,
    /// Whether the frames leave open how many parallel regions there are.
    is_ambiguous: bool,
}

impl Walk<'_> {
    /// The nesting level of the frame at `index`.
    fn level(&self, index: usize) -> i64 {
        self.steps.iter().skip(index).filter(|step| step.ends_region).count() as i64
    }

    fn is_idle(&self) -> bool {
        self.is_worker && self.level(0) == 0
    }

    /// The number in its workgroup of the wave that runs the serial code, if only one does.
    fn primary_number(&self) -> Option<u32> {
        match &self.model {
            Model::Libgomp(_) => Some(0),
            Model::Llvm(kernel) if kernel.mode == Mode::Generic => {
                u32::from(self.dispatch.workgroup[0]).saturating_sub(1).checked_div(self.wave.lanes)
            }
            _ => None,
        }
    }

    fn mark_regions(&mut self) {
        self.is_worker =
            self.primary_number().is_some_and(|it| Some(it) != self.wave.number_in_workgroup);
        let steps = &mut self.steps;
        match &self.model {
            Model::Libgomp(_) => {
                let mut is_working = false;
                for step in steps {
                    let frame = &step.frame.frame;
                    step.ends_region = Libgomp::opens_region(frame)
                        || is_working && Libgomp::is_worker_loop(frame);
                    is_working |= !step.is_runtime || Libgomp::is_final_barrier(frame);
                }
            }
            Model::Llvm(kernel) => {
                // Whether the program has frames since the last body, as when one has left no frame.
                let mut lacks_body = false;
                let mut has_programs_callee = false;
                for step in steps.iter_mut() {
                    let frame = &step.frame.frame;
                    let is_body = kernel.is_parallel_body(frame);
                    // A body that is inlined into the runtime has no debug information.
                    let may_be_body = LlvmKernel::opens_region(frame) && !has_programs_callee;
                    self.is_ambiguous |= is_body.is_none() || may_be_body;
                    has_programs_callee = !step.is_runtime;
                    step.ends_region =
                        is_body == Some(true) || lacks_body && LlvmKernel::opens_region(frame);
                    lacks_body = !step.ends_region
                        && (lacks_body || !step.is_runtime && !device::is_glue(frame));
                }
                // These call a function only from a region, whose body may have left no frame.
                let is_called = |step: &Step| {
                    let frame = &step.frame.frame;
                    !step.is_runtime
                        && !device::is_target_frame(frame)
                        && !frame.name().is_some_and(|name| name.starts_with(&self.kernel))
                };
                if (self.is_worker || kernel.mode == Mode::Spmd)
                    && !steps.iter().any(|step| step.ends_region)
                    && let Some(step) = steps.iter_mut().rfind(|step| is_called(step))
                {
                    step.ends_region = true;
                }
            }
            Model::Other => {}
        }
        if self.is_worker {
            let last = self.steps.iter().rposition(|step| step.ends_region);
            self.steps.truncate(last.unwrap_or(0) + 1);
        }
    }
}

impl Engine {
    fn dispatch_of(&self, id: ThreadId) -> Option<(gpu::Wave, gpu::Dispatch)> {
        let wave = self.wave(id)?;
        let dispatches = self.gpu(id.inferior).ok()?.device().dispatches().ok()?;
        Some((wave, dispatches.into_iter().find(|it| Some(it.id) == wave.dispatch)?))
    }

    fn walk(&self, id: ThreadId) -> Option<Walk<'_>> {
        let ((wave, dispatch), gpu) = (self.dispatch_of(id)?, self.gpu(id.inferior).ok()?);
        let image = LoadedModule::holding(&gpu.modules, dispatch.entry)?;
        let kernel = image.symbol_at(dispatch.entry)?.0.name;
        let model = (Libgomp::of(image).map(Model::Libgomp))
            .or_else(|| LlvmKernel::of(image, &kernel).map(Model::Llvm))
            .unwrap_or(Model::Other);
        let step = |frame: StackFrame| Step {
            is_runtime: device::is_runtime(&frame.frame),
            ends_region: false,
            frame,
        };
        let steps: Vec<_> = self.unfiltered_frames(id).map(step).collect();
        steps.first()?;
        let (is_worker, is_ambiguous) = (false, false);
        let mut walk =
            Walk { id, wave, dispatch, image, kernel, model, steps, is_worker, is_ambiguous };
        walk.mark_regions();
        Some(walk)
    }

    /// The wave of the same workgroup that runs the serial code.
    fn primary_wave(&self, walk: &Walk) -> Option<ThreadId> {
        let place = (walk.wave.dispatch, walk.wave.workgroup, Some(walk.primary_number()?));
        let is_it =
            |wave: gpu::Wave| (wave.dispatch, wave.workgroup, wave.number_in_workgroup) == place;
        let (before, after) =
            (self.threads.all.range(..walk.id), self.threads.all.range(walk.id..));
        // A workgroup's waves are near each other, which matters among thousands.
        let (mut before, mut after) = (before.rev(), after);
        loop {
            let near = [before.next(), after.next()];
            near.iter().flatten().next()?;
            let found = near.into_iter().flatten().find(|(id, thread)| {
                id.inferior == walk.id.inferior && thread.wave.is_some_and(is_it)
            });
            if let Some((&id, _)) = found {
                return Some(id);
            }
        }
    }

    /// The logical stack of a wave, unless its dispatch is unknown.
    pub(super) fn follow_launcher(&self, id: ThreadId) -> Option<Whole> {
        let mut walk = self.walk(id)?;
        let mut whole = Whole::default();
        self.add_steps(&mut whole, &walk, 0);
        if walk.is_idle() {
            whole.add(Boundary::Idle);
            return Some(whole);
        }
        if walk.is_worker {
            let Some((opener, first)) = self.opening_wave(&walk) else {
                whole.add(Boundary::OpenerUnknown);
                return Some(whole);
            };
            self.add_steps(&mut whole, &opener, first);
            walk = opener;
        }
        match self.own_frame(walk.id, walk.steps.len()) {
            Ok(_) => self.add_launcher(&mut whole, &walk),
            Err(_) => whole.end = Some((walk.id, walk.steps.len())),
        }
        Some(whole)
    }

    /// The wave that opened a worker's region, and its first step outside that region.
    fn opening_wave(&self, worker: &Walk) -> Option<(Walk<'_>, usize)> {
        let opener = self.walk(self.primary_wave(worker)?)?;
        let after = opener.steps.iter().rposition(|step| step.ends_region).map(|last| last + 1);
        let first = match &worker.model {
            Model::Libgomp(_) => {
                let team = |walk| Some(self.gomp_teams(walk)?.last()?.team);
                after.filter(|_| team(worker).is_some_and(|own| team(&opener) == Some(own)))?
            }
            // It takes no part in the region, but waits where it opened that.
            _ => opener.steps.iter().position(|step| !step.is_runtime)?,
        };
        Some((opener, first))
    }

    fn add_steps(&self, whole: &mut Whole, walk: &Walk, first: usize) {
        for (index, step) in walk.steps.iter().enumerate().skip(first) {
            let frame = &step.frame.frame;
            let callee = index.checked_sub(1).map(|inner| &walk.steps[inner]);
            // Without its body's frame, glue is all that shows which construct this is.
            let has_body = || walk.steps[..index].iter().any(|it| !it.is_runtime);
            if whole.frames.is_empty() || !(step.is_runtime || device::is_glue(frame) && has_body())
            {
                whole.add_frames(std::slice::from_ref(&step.frame));
            }
            let is_entry = walk.steps.get(index + 1).is_some_and(|caller| !caller.is_runtime);
            let is_waiting = callee.is_none_or(|callee| callee.is_runtime);
            if step.is_runtime && step.ends_region && is_waiting {
                whole.add(Boundary::Runtime(None));
            } else if step.is_runtime
                && is_entry
                && !step.ends_region
                && !LlvmKernel::opens_region(frame)
            {
                whole.add(Boundary::Runtime(frame.name()));
            }
            if step.ends_region {
                let level = self.sure_level(walk, index);
                let seat =
                    level.and_then(|level| self.wave_seat(walk, level, self.current_lane(walk.id)));
                whole.add(Boundary::Parallel { seat, league: walk.league().filter(|it| it.1 > 1) });
            }
        }
    }
}
