//! A step as data: a goal, and either single steps or the waypoints to run to.

use symbols::{FrameId, FrameKind, ThreadView};

use super::Motion;
use super::exits::Escape;
use super::line_step::{LineStep, Next};
use crate::error::{bail, error};
use crate::sites::Site;
use crate::{Engine, Place, Reason, Result, StackFrame, ThreadId};

/// What to do at a waypoint.
#[derive(Clone, Debug)]
pub(super) enum Then {
    /// Ask the goal.
    Reconsider,
    /// Make a single step: the one that a signal came before, or a wave's last.
    Retry,
    /// End the step.
    EndStep,
    /// End the run.
    End(Reason),
    /// Go on from the OpenMP runtime to the program, or end the run if the team may not move.
    LeaveRuntime(Reason),
}

#[derive(Clone, Debug)]
pub(super) struct Waypoint {
    pub site: Site,
    /// It counts only in this frame or an outer one, so that recursion does not fool it.
    pub frame: Option<FrameId>,
    pub then: Then,
}

enum Goal {
    Line(Box<LineStep>),
    Instruction {
        over_calls: bool,
        frame: FrameId,
    },
    /// The waypoints say it all.
    Waypoints,
}

pub(super) struct Plan {
    goal: Goal,
    /// The machine's frame that it started in.
    origin: FrameId,
    single_step: bool,
    waypoints: Vec<Waypoint>,
    escapes: Option<Vec<(Site, Escape)>>,
    /// The thread that goes on with it from here.
    heir: Option<ThreadId>,
}

pub(super) enum Start {
    /// Nothing has to run.
    Done(Reason),
    Run(Option<Plan>),
}

impl Engine {
    pub(super) fn start_plan(&mut self, thread: ThreadId, motion: Motion) -> Result<Start> {
        if let Motion::Continue = motion {
            return Ok(Start::Run(None));
        }
        if matches!(motion, Motion::Step) && self.enter_hidden_frame(thread) {
            self.selection.level = 0;
            return Ok(Start::Done(Reason::Stepped { is_new_frame: true }));
        }
        let innermost = self.innermost_frame(thread)?;
        let selected = || {
            let frame = self.selected_frame()?;
            let own = self.find_frame(thread, frame.frame.id());
            own.ok_or_else(|| {
                error!("The selected frame belongs to another thread. Select that thread first.")
            })
        };
        let mut plan = Plan {
            goal: Goal::Waypoints,
            origin: innermost.frame.physical_id(),
            single_step: true,
            waypoints: Vec::new(),
            escapes: None,
            heir: None,
        };
        let (step, next) = match &motion {
            Motion::Continue => return Ok(Start::Run(None)),
            Motion::StepInstruction | Motion::NextInstruction => {
                let over_calls = matches!(motion, Motion::NextInstruction);
                plan.goal = Goal::Instruction { over_calls, frame: innermost.frame.id() };
                (None, Next::Step)
            }
            Motion::Step | Motion::Next | Motion::Until => {
                let (step, next) = LineStep::start(self, thread, &innermost, &motion)?;
                (Some(step), next)
            }
            Motion::Finish => {
                let frame = selected()?;
                plan.origin = frame.frame.physical_id();
                self.plan_finish(thread, &frame)?
            }
            Motion::Advance(place) | Motion::UntilPlace(place) => {
                let frame = selected()?;
                plan.origin = frame.frame.physical_id();
                let only_in = matches!(motion, Motion::UntilPlace(_)).then_some(plan.origin);
                (None, Next::RunTo(self.plan_advance(thread, &frame, place, only_in)?))
            }
        };
        if let Some(step) = step {
            plan.goal = Goal::Line(Box::new(step));
        }
        Ok(plan.follow(self, thread, next)?.map_or(Start::Run(Some(plan)), Start::Done))
    }

    fn plan_finish(
        &self,
        thread: ThreadId,
        frame: &StackFrame,
    ) -> Result<(Option<LineStep>, Next)> {
        let outermost = || error!("\"finish\" not meaningful in the outermost frame.");
        let hidden = self.threads.get(thread)?.standing.hidden_frames;
        let caller =
            self.unwind(thread, frame.level + hidden + 1, self.settings.backtrace_past_main)?;
        let caller = caller.ok_or_else(outermost)?;
        if frame.frame.kind() == FrameKind::Inlined {
            return Ok((Some(LineStep::out_to(&caller)), Next::Step));
        }
        let caller = self.return_frame(thread, frame.level).ok_or_else(outermost)?;
        let returned = Reason::Finished(frame.frame.function().cloned());
        Ok((None, Next::RunTo(vec![self.waypoint_after(thread, frame, &caller, returned)?])))
    }

    fn plan_advance(
        &self,
        thread: ThreadId,
        frame: &StackFrame,
        place: &Place,
        only_in: Option<FrameId>,
    ) -> Result<Vec<Waypoint>> {
        let mut waypoints = Vec::new();
        for location in self.locate(place)? {
            if let Some(address) =
                location.address.filter(|_| location.gpu().is_some() == thread.is_wave())
            {
                let site = self.sites_of(thread)?.plant(address)?;
                waypoints.push(Waypoint { site, frame: only_in, then: Then::End(Reason::Arrived) });
            }
        }
        if waypoints.is_empty() {
            bail!(
                "This thread cannot reach {place}. Use \"tbreak\" and \"continue\" to stop \
                 another there."
            );
        }
        if let Some(caller) = self.return_frame(thread, frame.level) {
            waypoints.push(self.waypoint_after(thread, frame, &caller, Reason::Arrived)?);
        }
        Ok(waypoints)
    }

    /// The waypoint that ends a run once `frame` has returned to `caller`.
    fn waypoint_after(
        &self,
        thread: ThreadId,
        frame: &StackFrame,
        caller: &StackFrame,
        reason: Reason,
    ) -> Result<Waypoint> {
        if let Some(runtime) = self.runtime_behind(thread, frame, caller) {
            return self.waypoint_in(thread, &runtime, Then::LeaveRuntime(reason));
        }
        self.waypoint_in(thread, caller, Then::End(reason))
    }

    /// A waypoint where `frame` is, or will be when its callee returns.
    pub(super) fn waypoint_in(
        &self,
        thread: ThreadId,
        frame: &StackFrame,
        then: Then,
    ) -> Result<Waypoint> {
        let site = self.sites_of(thread)?.plant(frame.frame.pc())?;
        Ok(Waypoint { site, frame: Some(frame.frame.physical_id()), then })
    }

    /// The frame that a thread returns to, if it has called a function since it was in `origin`.
    pub(super) fn caller_since(
        &self,
        thread: ThreadId,
        here: &StackFrame,
        origin: FrameId,
    ) -> Option<StackFrame> {
        let id = here.frame.physical_id();
        let caller = (id != origin).then(|| self.return_frame(thread, 0)).flatten()?;
        let is_deeper = id.is_inner_than(&origin, self.view(thread).architecture());
        let is_handler = caller.frame.kind() == FrameKind::SignalTrampoline;
        (!is_handler && (is_deeper || caller.frame.physical_id() == origin)).then_some(caller)
    }
}

impl Plan {
    pub fn take_heir(&mut self) -> Option<ThreadId> {
        self.heir.take()
    }

    pub fn single_steps(&self) -> bool {
        self.single_step
    }

    /// The thread is at a site, or `has_stepped`. Returns the reason if that ends the run.
    pub fn arrive(
        &mut self,
        engine: &mut Engine,
        thread: ThreadId,
        has_stepped: bool,
    ) -> Result<Option<Reason>> {
        let then = match self.single_step {
            true => has_stepped.then_some(Then::Reconsider),
            false => self.reach_waypoint(engine, thread)?,
        };
        let next = match then {
            None => return Ok(None),
            Some(Then::End(reason)) => return Ok(Some(reason)),
            Some(Then::LeaveRuntime(reason)) => {
                let mut step = LineStep::out_to(&engine.innermost_frame(thread)?);
                let Some(next) = step.leave_runtime(engine, thread)? else {
                    return Ok(Some(reason));
                };
                self.goal = Goal::Line(Box::new(step));
                next
            }
            Some(Then::EndStep) => {
                engine.hide_entered_frames(thread, |_| false)?;
                Next::End
            }
            Some(Then::Retry) => {
                // The waypoint's site stays, as a step over a site is one that no signal can delay.
                self.single_step = true;
                return Ok(None);
            }
            Some(Then::Reconsider) => match &mut self.goal {
                Goal::Line(step) => step.decide(engine, thread)?,
                Goal::Instruction { over_calls: true, .. } => {
                    let here = engine.innermost_frame(thread)?;
                    match engine.caller_since(thread, &here, self.origin) {
                        Some(caller) => Next::RunTo(vec![engine.waypoint_in(
                            thread,
                            &caller,
                            Then::Reconsider,
                        )?]),
                        None => Next::End,
                    }
                }
                Goal::Instruction { .. } | Goal::Waypoints => Next::End,
            },
        };
        self.follow(engine, thread, next)
    }

    fn reach_waypoint(&mut self, engine: &Engine, thread: ThreadId) -> Result<Option<Then>> {
        let pc = engine.pc(thread)?;
        if let Some(&(_, escape)) =
            self.escapes.iter().flatten().find(|(site, _)| site.address() == pc)
        {
            if escape == Escape::End {
                return Ok(Some(Then::Retry));
            }
            let site = engine
                .landing_address(thread, escape)
                .and_then(|at| engine.sites_of(thread)?.plant(at));
            let then = match self.goal {
                Goal::Waypoints => Then::End(Reason::Arrived),
                _ => Then::Reconsider,
            };
            // A wild jump has no landing to stop at; its crash will stop the run.
            self.waypoints.extend(site.map(|site| Waypoint {
                site,
                frame: Some(self.origin),
                then,
            }));
        }
        let architecture = engine.view(thread).architecture();
        for waypoint in self.waypoints.iter().filter(|waypoint| waypoint.site.address() == pc) {
            let here = engine.innermost_frame(thread)?.frame.physical_id();
            let is_for_other_lanes = matches!(waypoint.then, Then::End(Reason::Arrived))
                && engine.is_lane_inactive(thread);
            if !is_for_other_lanes
                && waypoint.frame.is_none_or(|frame| !here.is_inner_than(&frame, architecture))
            {
                return Ok(Some(waypoint.then.clone()));
            }
        }
        Ok(None)
    }

    fn follow(&mut self, engine: &Engine, thread: ThreadId, next: Next) -> Result<Option<Reason>> {
        match next {
            Next::Step => (self.single_step, self.waypoints) = (true, Vec::new()),
            Next::RunTo(waypoints) => {
                (self.single_step, self.waypoints) = (false, waypoints);
                self.escapes.get_or_insert_with(|| engine.hook_escapes(thread));
            }
            Next::HandOver(heir, waypoint) => {
                (self.single_step, self.waypoints, self.heir) = (false, vec![waypoint], Some(heir));
            }
            Next::End if matches!(self.goal, Goal::Line(_)) && engine.is_lane_inactive(thread) => {
                return self.follow(engine, thread, Next::Step);
            }
            Next::End => {
                let here = engine.innermost_frame(thread)?.frame;
                let is_same = match &self.goal {
                    Goal::Line(step) => step.has_stayed_in(&here),
                    Goal::Instruction { frame, .. } => here.id() == *frame,
                    Goal::Waypoints => false,
                };
                let is_new_frame = !is_same || here.physical_id().function != self.origin.function;
                return Ok(Some(Reason::Stepped { is_new_frame }));
            }
        }
        Ok(None)
    }

    /// A signal that the user does not stop for came before a single step. Its handler runs unseen.
    pub fn let_handler_run(&mut self, engine: &Engine, thread: ThreadId) -> Result<()> {
        if self.single_step {
            let here = engine.waypoint_in(thread, &engine.innermost_frame(thread)?, Then::Retry)?;
            self.follow(engine, thread, Next::RunTo(vec![here]))?;
        }
        Ok(())
    }

    /// Goes on in the child of a fork.
    pub fn move_to(&mut self, engine: &Engine, child: ThreadId) -> Result<()> {
        for waypoint in &mut self.waypoints {
            waypoint.site = engine.sites_of(child)?.plant(waypoint.site.address())?;
        }
        if let Goal::Line(step) = &mut self.goal {
            step.drop_fence();
        }
        self.escapes = Some(engine.hook_escapes(child));
        Ok(())
    }
}
