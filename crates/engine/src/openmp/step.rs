//! Where a step goes when it meets the runtime.

use runtimes::{Entry, is_runtime_frame, is_system_frame, is_wrapper_frame};
use symbols::Frame;

use crate::{Engine, Result, SchedulerLocking, StackFrame, ThreadId};

impl Engine {
    pub(crate) fn is_in_openmp_runtime(&self, thread: ThreadId, frame: &Frame) -> bool {
        !thread.is_wave()
            && self.openmp_process(thread.inferior).is_some()
            && is_runtime_frame(frame)
    }

    /// The runtime's frame that has called `frame`, if that is the program's. Its `caller` may be
    /// a wrapper of clang's in between.
    pub(crate) fn runtime_behind(
        &self,
        thread: ThreadId,
        frame: &StackFrame,
        caller: &StackFrame,
    ) -> Option<StackFrame> {
        let own = &frame.frame;
        own.line().filter(|_| !is_runtime_frame(own) && !is_system_frame(own))?;
        let caller = match is_wrapper_frame(&caller.frame, Some(own)) {
            true => self.return_frame(thread, caller.level)?,
            false => caller.clone(),
        };
        self.is_in_openmp_runtime(thread, &caller.frame).then_some(caller)
    }

    /// The body of the construct for which `thread` has just called the runtime, if that has lines.
    pub(crate) fn construct_body(&self, thread: ThreadId, frame: &Frame) -> Option<u64> {
        let body =
            self.general_registers(thread).ok()?[Entry::named(&frame.symbol()?.name)?.body()?];
        let loaded = self.inferiors[&thread.inferior].module_at(body)?;
        loaded.source_at(body).map(|_| body)
    }

    /// Where the program goes on once `thread` is through with the runtime. After a
    /// worker's share of a region, that is in the thread that opened it.
    pub(crate) fn after_construct(
        &mut self,
        thread: ThreadId,
    ) -> Result<Option<(ThreadId, StackFrame)>> {
        // The rest of the team has to get there too.
        if matches!(self.settings.scheduler_locking, SchedulerLocking::On | SchedulerLocking::Step)
        {
            return Ok(None);
        }
        self.stop_all()?;
        let outline = self.outline(thread);
        Ok(outline.passages.first().and_then(|passage| {
            if passage.is_thread_start {
                let seat = (*passage.regions.last()?)?;
                Some((seat.primary?, self.opener_frame(seat)?))
            } else {
                Some((thread, outline.frames.get(passage.levels.end)?.clone()))
            }
        }))
    }
}
