//! A thread's frames, unwound on demand, and which thread and frame are selected.

mod unwound;

use symbols::{Frame, FrameId, FrameKind};
pub(crate) use unwound::Unwound;

use crate::error::{bail, error};
use crate::thread::State;
use crate::view::Viewpoint;
use crate::{Engine, Error, Result, Settings, ThreadId};

/// One frame of a stack.
#[derive(Clone, Debug)]
pub struct StackFrame {
    /// Its distance from the innermost frame.
    pub level: usize,
    /// Its place, function and registers.
    pub frame: Frame,
    /// Whether it stands for the debugger, which called the next inner frame.
    pub is_debugger_call: bool,
    /// Whether the next inner frame, shown or not, is a function that was inlined into this one.
    pub has_inlined_callee: bool,
    pub(crate) viewpoint: Viewpoint,
    /// The line of the OpenMP directive that it is at.
    pub(crate) directive: Option<symbols::SourceLine>,
}

impl StackFrame {
    /// Its line, which is that of the directive where it starts an OpenMP construct.
    pub fn source(&self) -> Option<symbols::SourceLine> {
        self.directive.clone().or_else(|| self.frame.source())
    }

    /// Whether its pc is not where a statement starts, so that the line alone would not place it.
    pub fn is_mid_line(&self) -> bool {
        let row = self.frame.line().filter(|row| row.is_stmt);
        let start = || Some(self.frame.module()?.to_loaded(row?.range.start));
        let is_at_directive = self.level == 0 && self.directive.is_some();
        !self.has_inlined_callee && !is_at_directive && start() != Some(self.frame.pc())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Selection {
    pub inferior: u32,
    pub thread: Option<ThreadId>,
    pub level: usize,
}

impl Engine {
    /// Like [`Self::frame`], but of the thread's own stack with the OpenMP runtime's frames.
    pub fn unfiltered_frame(&self, thread: ThreadId, level: usize) -> Result<Option<StackFrame>> {
        self.within_limit(level, |level| self.own_frame(thread, level))
    }

    /// Those frames from the innermost one on, for as long as they can be found. A lowered limit
    /// does not hide any.
    pub fn unfiltered_frames(&self, thread: ThreadId) -> impl Iterator<Item = StackFrame> {
        (0..).map_while(move |level| self.own_frame(thread, level).ok().flatten())
    }

    /// Like [`Self::unfiltered_frame`], whatever the user has lowered the limit to.
    pub(crate) fn own_frame(&self, thread: ThreadId, level: usize) -> Result<Option<StackFrame>> {
        self.shown_frame(thread, level, self.settings.backtrace_past_main)
    }

    /// What `frame_at` gives for `level`, unless that and the stack go past the user's limit.
    pub(crate) fn within_limit(
        &self,
        level: usize,
        frame_at: impl FnOnce(usize) -> Result<Option<StackFrame>>,
    ) -> Result<Option<StackFrame>> {
        let limit = self.settings.backtrace_limit;
        match frame_at(level.min(limit))? {
            Some(_) if level >= limit => Err(Error::FrameLimit(limit)),
            found => Ok(found),
        }
    }

    /// Frees a thread's frames until they are asked for again. A sweep over thousands of threads
    /// otherwise spends a fifth of its time on fresh memory.
    pub fn release_frames(&self, thread: ThreadId) {
        self.release_outline(thread);
        if let Ok(thread) = self.threads.get(thread) {
            thread.unwound.take();
        }
    }

    /// The selected frame.
    pub fn selected_frame(&self) -> Result<StackFrame> {
        let thread = self.selection.thread.filter(|&id| self.threads.is_alive(id));
        // It stays selected if the limit is lowered.
        self.logical_frame(thread.ok_or(Error::NoStack)?, self.selection.level)?
            .ok_or(Error::NoStack)
    }

    /// Selects a frame of the selected thread.
    pub fn select_frame(&mut self, level: usize) -> Result<StackFrame> {
        let thread = self.selection.thread.ok_or(Error::NoStack)?;
        let frame = self.logical_frame(thread, level).ok().flatten();
        let frame = frame.ok_or_else(|| error!("No frame at level {level}."))?;
        self.selection.level = level;
        Ok(frame)
    }

    /// The selected thread, which may have exited.
    pub fn selected_thread(&self) -> Option<ThreadId> {
        self.selection.thread
    }

    /// Selects a thread, its inferior and its innermost frame.
    pub fn select_thread(&mut self, id: ThreadId) {
        self.select(Selection { inferior: id.inferior, thread: Some(id), level: 0 });
    }

    pub(crate) fn select(&mut self, selection: Selection) {
        let before = std::mem::replace(&mut self.selection, selection).thread;
        if let Some(left) = before.filter(|&id| Some(id) != selection.thread)
            && !self.threads.is_alive(left)
        {
            self.threads.all.remove(&left);
        }
    }

    /// The selected thread, if it can be resumed.
    pub(crate) fn thread_to_resume(&self) -> Result<ThreadId> {
        self.live(self.selection.inferior)?;
        match self.selection.thread.filter(|&id| self.threads.is_alive(id)) {
            Some(id) => Ok(id),
            None => bail!("Cannot execute this command without a live selected thread."),
        }
    }

    /// Like [`Self::own_frame`], but it does not end at `main`.
    pub(crate) fn physical_frame(
        &self,
        thread: ThreadId,
        level: usize,
    ) -> Result<Option<StackFrame>> {
        self.shown_frame(thread, level, true)
    }

    /// The frame at `level`, not counting hidden ones.
    fn shown_frame(
        &self,
        thread: ThreadId,
        level: usize,
        past_main: bool,
    ) -> Result<Option<StackFrame>> {
        // Every walk ends here at the latest, even over a corrupt stack that has no end.
        let farthest = self.settings.backtrace_limit.max(Settings::BACKTRACE_LIMIT);
        let hidden = self.threads.get(thread)?.standing.hidden_frames;
        match self.unwind(thread, level.min(farthest).saturating_add(hidden), past_main)? {
            Some(_) if level > farthest => Err(Error::FrameLimit(farthest)),
            frame => Ok(frame.map(|frame| StackFrame { level, ..frame })),
        }
    }

    pub(crate) fn innermost_frame(&self, thread: ThreadId) -> Result<StackFrame> {
        self.physical_frame(thread, 0)?.ok_or(Error::NoStack)
    }

    /// The frames from the innermost one on, for as long as they can be found.
    pub(crate) fn physical_frames(&self, thread: ThreadId) -> impl Iterator<Item = StackFrame> {
        (0..).map_while(move |level| self.physical_frame(thread, level).ok().flatten())
    }

    pub(crate) fn find_frame(&self, thread: ThreadId, id: FrameId) -> Option<StackFrame> {
        self.physical_frames(thread).find(|found| found.frame.id() == id)
    }

    /// The frame that control returns to when the machine's frame that holds `level` returns.
    pub(crate) fn return_frame(&self, thread: ThreadId, level: usize) -> Option<StackFrame> {
        let mut outward = self.physical_frames(thread).skip(level);
        outward.find(|it| it.frame.kind() != FrameKind::Inlined)?;
        outward.find(|it| it.frame.kind() != FrameKind::TailCall)
    }

    /// Hides the inlined functions that start at the thread's pc, so that a step can enter them,
    /// down to the first for which `is_wanted` holds.
    pub(crate) fn hide_entered_frames(
        &mut self,
        thread: ThreadId,
        is_wanted: impl Fn(&Frame) -> bool,
    ) -> Result<()> {
        let is_hidden = |&index: &usize| {
            let found = self.unwind(thread, index, true).ok().flatten();
            found.is_some_and(|it| it.frame.starts_here() && !is_wanted(&it.frame))
        };
        let count = (0..).take_while(is_hidden).count();
        self.threads.get_mut(thread)?.standing.hidden_frames = count;
        Ok(())
    }

    /// The frame at `index`, counting hidden ones.
    pub(crate) fn unwind(
        &self,
        id: ThreadId,
        index: usize,
        past_main: bool,
    ) -> Result<Option<StackFrame>> {
        let thread = self.threads.get(id)?;
        if thread.state != State::Stopped {
            bail!("The thread is running.");
        }
        let mut unwound = thread.unwound.borrow_mut();
        if unwound.epoch != self.epoch {
            *unwound = Unwound::new(self.epoch);
        }
        loop {
            if !past_main && unwound.main.is_some_and(|at| at < index) {
                return Ok(None);
            }
            if let Some((_, end)) = unwound.end.as_ref().filter(|(count, _)| *count <= index) {
                return Ok(end.clone().map(|()| None)?);
            }
            let (next, inner) = match unwound.nearest(index) {
                Some((at, found)) if at == index => return Ok(Some(found.clone())),
                Some((at, inner)) => (at + 1, Some(inner)),
                None => (0, None),
            };
            match self.next_frame(id, inner) {
                Ok(Some(found)) => unwound.add(next, found),
                end => unwound.end = Some((next, end.map(drop))),
            }
        }
    }

    fn next_frame(
        &self,
        id: ThreadId,
        inner: Option<&StackFrame>,
    ) -> symbols::Result<Option<StackFrame>> {
        let calls = &self.threads.get(id)?.calls;
        let mut viewpoint = inner.map_or(id.into(), |inner| inner.viewpoint);
        // The innermost of the debugger's calls that the frames so far have not passed.
        let call = viewpoint.before_call.unwrap_or(calls.len()).checked_sub(1);
        let frame = match inner {
            Some(inner) if !inner.is_debugger_call => {
                inner.frame.caller(&self.view(viewpoint).of_stack(true))?
            }
            Some(_) => {
                viewpoint.before_call = call;
                Some(Frame::innermost(&self.view(viewpoint))?)
            }
            None => Some(Frame::innermost(&self.view(viewpoint))?),
        };
        Ok(frame.map(|frame| StackFrame {
            level: 0,
            is_debugger_call: call.is_some_and(|call| calls[call].site.address() == frame.pc()),
            has_inlined_callee: inner.is_some_and(|it| it.frame.kind() == FrameKind::Inlined),
            frame,
            viewpoint,
            directive: None,
        }))
    }
}
