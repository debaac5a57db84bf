//! Decides, after each move of a thread, whether it has reached another line. The rules are gdb's.

use std::ops::Range;

use symbols::{Frame, FrameId, FrameKind, SourceLine};

use super::Motion;
use super::fence::Fence;
use super::plan::{Then, Waypoint};
use crate::error::bail;
use crate::{Engine, Notice, Result, StackFrame, ThreadId};

/// So many single steps on one line mean a loop, which is cheaper to run inside a fence.
const STEPS_BEFORE_FENCE: u32 = 100;

pub(super) enum Next {
    Step,
    RunTo(Vec<Waypoint>),
    /// Another thread runs to this waypoint, and the step is then its own.
    HandOver(ThreadId, Waypoint),
    End,
}

pub(super) struct LineStep {
    over_calls: bool,
    /// Here the step certainly goes on.
    range: Range<u64>,
    /// The line and the frame that are to be left.
    line: Option<SourceLine>,
    frame: FrameId,
    physical_frame: FrameId,
    /// Whether the user is debugging the dynamic linker, which a step otherwise passes through.
    started_in_linker: bool,
    /// The same for the OpenMP runtime.
    started_in_runtime: bool,
    /// The body of the OpenMP construct that is being stepped into.
    body: Option<u64>,
    steps_on_line: u32,
    fence: Option<Fence>,
}

fn line_range(frame: &Frame) -> Option<Range<u64>> {
    Some(frame.module()?.to_loaded_range(&frame.line()?.range))
}

impl LineStep {
    pub fn start(
        engine: &mut Engine,
        thread: ThreadId,
        here: &StackFrame,
        motion: &Motion,
    ) -> Result<(Self, Next)> {
        let frame = &here.frame;
        let mut step = Self::out_to(here);
        step.over_calls = !matches!(motion, Motion::Step);
        step.line = frame.source();
        step.started_in_linker = engine.is_in_linker(thread, frame);
        if engine.is_in_openmp_runtime(thread, frame) {
            step.started_in_runtime = frame.line().is_some();
            if !step.started_in_runtime
                && let Some(next) = step.leave_runtime(engine, thread)?
            {
                return Ok((step, next));
            }
        }
        let (Some(range), Some(module)) = (line_range(frame), frame.module()) else {
            let Some(caller) = engine.return_frame(thread, 0) else {
                bail!("Cannot find bounds of current function");
            };
            engine.notify(Notice::SteppingOutOf(frame.name().unwrap_or_else(|| "??".into())));
            return Ok((
                step,
                Next::RunTo(vec![engine.waypoint_in(thread, &caller, Then::Reconsider)?]),
            ));
        };
        step.range = range;
        if let (Motion::Until, Some(function)) = (motion, frame.function()) {
            step.range.start = module.to_loaded(function.entry()).min(step.range.start);
        }
        // A line's range may reach past the end of a function that is inlined at its start.
        if let Some(hidden) = engine.threads.get(thread)?.standing.hidden_frames.checked_sub(1) {
            let entered = engine.unwind(thread, hidden, true)?;
            let end = entered
                .and_then(|it| it.frame.function()?.ranges().iter().map(|range| range.end).max());
            step.range.end =
                end.map_or(step.range.end, |end| module.to_loaded(end).min(step.range.end));
        }
        Ok((step, Next::Step))
    }

    /// A step that ends on the first line of `caller` after the function that is inlined into it.
    pub fn out_to(caller: &StackFrame) -> Self {
        Self {
            over_calls: true,
            range: 0..0,
            line: None,
            frame: caller.frame.id(),
            physical_frame: caller.frame.physical_id(),
            started_in_linker: false,
            started_in_runtime: false,
            body: None,
            steps_on_line: 0,
            fence: None,
        }
    }

    /// Whether a step that ends in `frame` needs only its line to say where it is.
    pub fn has_stayed_in(&self, frame: &Frame) -> bool {
        self.line.is_some() && self.is_in(frame)
    }

    fn is_in(&self, frame: &Frame) -> bool {
        frame.id() == self.frame
    }

    pub fn drop_fence(&mut self) {
        (self.fence, self.steps_on_line) = (None, 0);
    }

    pub fn decide(&mut self, engine: &mut Engine, thread: ThreadId) -> Result<Next> {
        let pc = engine.pc(thread)?;
        if self.range.contains(&pc) {
            if !thread.is_wave() && engine.hidden_directive(thread.inferior, pc).is_some() {
                return Ok(Next::End);
            }
            return Ok(self.stay_on_line(engine, thread, pc));
        }
        engine.hide_entered_frames(thread, |_| false)?;
        let here = engine.innermost_frame(thread)?;
        if let Some(next) = self.meet_openmp(engine, thread, &here)? {
            return Ok(next);
        }
        let frame = &here.frame;
        let back_to = |caller| {
            Ok(Next::RunTo(vec![engine.waypoint_in(thread, &caller, Then::Reconsider)?]))
        };

        if frame.kind() == FrameKind::SignalTrampoline {
            return Ok(Next::Step);
        }
        if !self.started_in_linker && engine.is_in_linker(thread, frame) {
            // The stub and the lazy resolver lead to the function; what they call does not.
            let is_detour =
                |caller: &StackFrame| self.over_calls || engine.is_in_linker(thread, &caller.frame);
            return engine
                .return_frame(thread, 0)
                .filter(is_detour)
                .map_or(Ok(Next::Step), back_to);
        }
        let entry = frame.line();
        if let Some(caller) = engine.caller_since(thread, &here, self.physical_frame) {
            return match !self.over_calls && entry.is_some() && !engine.is_skipped(&here) {
                true => Self::enter(engine, thread, frame, &caller),
                false => back_to(caller),
            };
        }
        let (Some(entry), Some(range)) = (entry, line_range(frame)) else {
            // A tail call has left the frame where it was, and returns to our caller.
            let is_tail_call = frame.physical_id().cfa == self.physical_frame.cfa;
            let caller = is_tail_call.then(|| engine.return_frame(thread, 0)).flatten();
            return caller.map_or(Ok(Next::End), back_to);
        };

        if self.is_in(frame) && engine.threads.get(thread)?.standing.hidden_frames > 0 {
            // An inlined call starts here.
            let ends = frame.source() != self.line
                || !self.over_calls && engine.enter_hidden_frame(thread);
            return Ok(if ends { Next::End } else { Next::Step });
        }
        if let Some(entered @ [_, ..]) = self.inlined_since(engine, thread).as_deref() {
            let passes = self.over_calls || entered.iter().any(|it| engine.is_skipped(it));
            return Ok(if passes { Next::Step } else { Next::End });
        }

        // The line that the lane has to leave stays the same while others take another branch.
        if engine.is_lane_inactive(thread) {
            return Ok(Next::Step);
        }
        let is_new_line = pc == range.start && Some(&entry.source) != self.line.as_ref();
        if is_new_line && entry.is_stmt {
            return Ok(Next::End);
        }
        self.range = range;
        // In the middle of a line, as after a return, that line is the one to leave.
        let line = if is_new_line { self.line.clone() } else { Some(entry.source) };
        if line != self.line || !self.is_in(frame) {
            self.drop_fence();
        }
        (self.line, self.frame, self.physical_frame) = (line, frame.id(), frame.physical_id());
        Ok(self.stay_on_line(engine, thread, pc))
    }

    /// Passes through the OpenMP runtime: into the body of a construct, over any other call, and
    /// from the end of a body to what follows the construct.
    fn meet_openmp(
        &mut self,
        engine: &mut Engine,
        thread: ThreadId,
        here: &StackFrame,
    ) -> Result<Option<Next>> {
        let frame = &here.frame;
        if self.body.take() == Some(frame.pc()) {
            // A body starts with set-up on the line of its directive.
            *self = Self { over_calls: false, line: frame.source(), ..Self::out_to(here) };
            return Ok(Some(Next::Step));
        }
        if self.started_in_runtime || !engine.is_in_openmp_runtime(thread, frame) {
            return Ok(None);
        }
        if let Some(caller) = engine.caller_since(thread, here, self.physical_frame) {
            let mut waypoints = vec![engine.waypoint_in(thread, &caller, Then::Reconsider)?];
            self.body = engine.construct_body(thread, frame).filter(|_| !self.over_calls);
            for body in self.body.iter() {
                let site = engine.sites_of(thread)?.plant(*body)?;
                waypoints.push(Waypoint { site, frame: None, then: Then::Reconsider });
            }
            return Ok(Some(Next::RunTo(waypoints)));
        }
        self.leave_runtime(engine, thread)
    }

    /// Runs to where the program goes on, which may be in another thread.
    pub fn leave_runtime(&mut self, engine: &mut Engine, thread: ThreadId) -> Result<Option<Next>> {
        let Some((opener, frame)) = engine.after_construct(thread)? else { return Ok(None) };
        let waypoint = engine.waypoint_in(opener, &frame, Then::Reconsider)?;
        (self.range, self.line, self.physical_frame) = (0..0, None, frame.frame.physical_id());
        self.drop_fence();
        Ok(Some(Next::HandOver(opener, waypoint)))
    }

    /// The functions, inlined into the step's frame, that the thread is in if it is in that frame.
    fn inlined_since(&self, engine: &Engine, thread: ThreadId) -> Option<Vec<StackFrame>> {
        let mut entered = Vec::new();
        for found in engine.physical_frames(thread) {
            match found.frame.kind() {
                _ if self.is_in(&found.frame) => return Some(entered),
                FrameKind::Inlined => entered.push(found),
                _ => break,
            }
        }
        None
    }

    /// Runs a function that has just been called to the end of its prologue.
    fn enter(
        engine: &Engine,
        thread: ThreadId,
        frame: &Frame,
        caller: &StackFrame,
    ) -> Result<Next> {
        let Some(module) = frame.module() else { return Ok(Next::End) };
        let pc = module.to_file(frame.pc());
        let Some(function) = module.module.function_at(pc).filter(|it| it.entry() == pc) else {
            return Ok(Next::End);
        };
        let mut body = function.step_target();
        let is_construct =
            engine.hidden_directive(thread.inferior, module.to_loaded(body)).is_some();
        let row = module.module.line_at(body).filter(|_| !is_construct);
        if let Some(row) =
            row.filter(|row| row.range.start != body && function.contains(row.range.end))
        {
            body = row.range.end;
        }
        if body == pc {
            return Ok(Next::End);
        }
        let site = engine.sites_of(thread)?.plant(module.to_loaded(body))?;
        let early_return = engine.waypoint_in(thread, caller, Then::Reconsider)?;
        Ok(Next::RunTo(vec![Waypoint { site, frame: None, then: Then::EndStep }, early_return]))
    }

    fn stay_on_line(&mut self, engine: &Engine, thread: ThreadId, pc: u64) -> Next {
        self.steps_on_line = self.steps_on_line.saturating_add(1);
        if self.steps_on_line == STEPS_BEFORE_FENCE && !thread.is_wave() {
            let line = self.line.as_ref();
            self.fence = line
                .and_then(|line| Fence::around(engine, thread, line, &self.range, self.over_calls));
        }
        let inside =
            self.fence.as_ref().and_then(|fence| fence.waypoints_from(pc, self.physical_frame));
        inside.map_or(Next::Step, Next::RunTo)
    }
}

impl Engine {
    /// Whether a frame is in a stub that leads to a library, or in the dynamic linker.
    fn is_in_linker(&self, thread: ThreadId, frame: &Frame) -> bool {
        frame.module().is_some_and(|loaded| {
            let section = loaded.module.section_at(loaded.to_file(frame.pc()));
            section.is_some_and(|name| name.starts_with(".plt"))
                || self.inferiors[&thread.inferior].loader() == Some(loaded)
        })
    }
}
