//! Decides whether a thread that has reached a breakpoint stops.
//!
//! A hit has two phases, because a thread may have to wait for its turn in between. The first tests
//! the condition and the ignore count; the second counts the stop and ends temporary breakpoints.

use eval::{Expression, Language, Value};
use symbols::Function;

use super::{BreakpointKind, Catch};
use crate::{Engine, Hit, HitDetail, Notice, Result, StackFrame, ThreadId};

/// A breakpoint that wants to stop a thread.
#[derive(Clone, Debug)]
pub(crate) struct Trigger {
    pub number: u32,
    pub detail: HitDetail,
    pub lanes: Option<u64>,
    pub condition_error: Option<String>,
}

impl Trigger {
    pub fn new(number: u32, detail: HitDetail) -> Self {
        Self { number, detail, lanes: None, condition_error: None }
    }

    /// The points of view from which it is evaluated: its lanes, or else the thread as it is.
    fn viewpoints(&self) -> Vec<Option<u32>> {
        self.lanes.map_or(vec![None], |mask| crate::lanes_in(mask).map(Some).collect())
    }
}

impl Engine {
    /// The breakpoints that stop `thread` at `pc`, where there is a site.
    pub(crate) fn triggers_at(&mut self, thread: ThreadId, pc: u64) -> Result<Vec<Trigger>> {
        let table = self.sites_of(thread)?;
        let mut reached = Vec::new();
        let mut is_resolver = false;
        for breakpoint in self.breakpoints() {
            let mut here = breakpoint.locations.iter().filter(|location| {
                location.inferior == thread.inferior
                    && location.site.as_ref().is_some_and(|site| site.is_at(table, pc))
            });
            match here.next() {
                Some(location) if location.code.is_indirect => is_resolver = true,
                Some(location) => {
                    let test = location.test.clone().and_then(Result::ok);
                    reached.push((breakpoint.number, test, location.code.function.clone()));
                }
                None => {}
            }
        }
        if is_resolver {
            self.resolve_indirect_functions(thread, Some(pc));
        }
        let mut triggers = self.leave_watched_frames(thread, pc)?;
        for (number, test, function) in reached {
            let frame = |engine: &mut Self| engine.frame_of_hit(thread, function.as_ref());
            let detail = HitDetail::Code(function.clone());
            triggers.extend(self.trigger(number, thread, test, frame, detail)?);
        }
        Ok(triggers)
    }

    /// The catchpoints that stop `thread` for an event that has no place in the code.
    pub(crate) fn triggers_of(
        &mut self,
        thread: ThreadId,
        event: Catch,
        detail: &HitDetail,
    ) -> Result<Vec<Trigger>> {
        let mut triggers = Vec::new();
        for number in self.catchpoints(event) {
            let frame = |engine: &mut Self| engine.innermost_frame(thread);
            triggers.extend(self.trigger(number, thread, None, frame, detail.clone())?);
        }
        Ok(triggers)
    }

    /// The numbers of the enabled catchpoints for an event.
    pub(super) fn catchpoints(&self, event: Catch) -> Vec<u32> {
        let catches = self.breakpoints().filter(|breakpoint| {
            breakpoint.is_enabled
                && matches!(breakpoint.kind, BreakpointKind::Catch(it) if it == event)
        });
        catches.map(|breakpoint| breakpoint.number).collect()
    }

    /// The first phase. `frame` is asked for only if there is something to evaluate.
    pub(super) fn trigger(
        &mut self,
        number: u32,
        thread: ThreadId,
        test: Option<Expression>,
        frame: impl Fn(&mut Self) -> Result<StackFrame>,
        detail: HitDetail,
    ) -> Result<Option<Trigger>> {
        let lanes = self.lanes_as_threads(thread);
        self.test_trigger(Trigger { lanes, ..Trigger::new(number, detail) }, thread, test, frame)
    }

    /// The same for a trigger whose lanes are chosen.
    pub(super) fn test_trigger(
        &mut self,
        mut trigger: Trigger,
        thread: ThreadId,
        test: Option<Expression>,
        frame: impl Fn(&mut Self) -> Result<StackFrame>,
    ) -> Result<Option<Trigger>> {
        let number = trigger.number;
        let applies =
            |breakpoint: &&super::Breakpoint| breakpoint.thread.is_none_or(|it| it == thread);
        let Some(breakpoint) = self.breakpoints.all.get(&number).filter(applies) else {
            return Ok(None);
        };
        if let Some(test) = test.or_else(|| breakpoint.test.clone()) {
            let frame = frame(self)?;
            let is_at_site = matches!(trigger.detail, HitDetail::Code(_));
            if is_at_site && self.is_screened(thread) {
                return Ok(None);
            }
            for lane in trigger.viewpoints() {
                match (
                    self.in_lane(thread, lane, |engine| test.is_true(&engine.context_of(&frame)))?,
                    lane,
                ) {
                    (Ok(true), _) => {}
                    (Ok(false), None) => trigger.lanes = Some(0),
                    (Ok(false), Some(lane)) => {
                        trigger.lanes = trigger.lanes.map(|mask| mask & !(1 << lane))
                    }
                    (Err(cause), _) => {
                        let lanes = lane.map(|lane| 1 << lane);
                        return Ok(Some(Trigger {
                            lanes,
                            condition_error: Some(cause.to_string()),
                            ..trigger
                        }));
                    }
                }
            }
            if is_at_site && trigger.lanes == Some(0) {
                self.screen(number, thread, &test, &frame);
            }
        }
        if trigger.lanes == Some(0) {
            return Ok(None);
        }
        let Ok(breakpoint) = self.breakpoints.get_mut(number) else { return Ok(None) };
        if breakpoint.ignore_count > 0 {
            breakpoint.ignore_count -= 1;
            breakpoint.hit_count += 1;
            return Ok(None);
        }
        breakpoint.ignore_count = breakpoint.ignore_again;
        if let BreakpointKind::Dprintf(_, arguments) = &breakpoint.kind {
            let arguments = arguments.clone();
            breakpoint.hit_count += 1;
            let frame = frame(self)?;
            let print = |engine: &mut Self| {
                let context = engine.context_of(&frame);
                eval::printf(&arguments, Language::of(&context), &context)
            };
            for lane in trigger.viewpoints() {
                match self.in_lane(thread, lane, print)? {
                    Ok(text) => self.notify(Notice::Output(text)),
                    Err(cause) => self.warn(format!("dprintf {number}: {cause}")),
                }
            }
            return Ok(None);
        }
        Ok(Some(trigger))
    }

    /// The second phase. A breakpoint that was deleted or disabled meanwhile drops out.
    pub(crate) fn commit_hits(&mut self, triggers: Vec<Trigger>) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for Trigger { number, detail, lanes, condition_error } in triggers {
            let Some(breakpoint) = self.breakpoints.all.get_mut(&number).filter(|it| it.is_enabled)
            else {
                continue;
            };
            let is_over = matches!(detail, HitDetail::OutOfScope);
            breakpoint.hit_count += u64::from(!is_over);
            let mut breakpoint = breakpoint.clone();
            breakpoint.locations.iter_mut().for_each(|location| location.site = None);
            if breakpoint.is_temporary || is_over {
                self.delete_breakpoint(number)?;
            } else if breakpoint.is_for_once {
                self.enable_breakpoint(number, None, false)?;
            }
            self.set_convenience("_hit_bpnum", Value::integer(number.into()));
            hits.push(Hit { breakpoint, detail, lanes, condition_error });
        }
        Ok(hits)
    }

    /// The frame that a breakpoint in `function` means, where inlined functions start as well.
    pub(crate) fn frame_of_hit(
        &mut self,
        thread: ThreadId,
        function: Option<&Function>,
    ) -> Result<StackFrame> {
        self.hide_entered_frames(thread, |frame| {
            function.is_none() || frame.function() == function
        })?;
        self.innermost_frame(thread)
    }
}
