//! The logical stack: the runtime's frames are folded, and a worker's go on into its region's opener.
//!
//! The innermost frame is always there, since it has the thread's registers.

use std::cell::RefCell;

use runtimes::{Entry, Wait};
use symbols::{Die, Frame};

use super::Seat;
use super::outline::{Passage, Stamp, is_folded_after};
use crate::{Engine, Result, StackFrame, ThreadId};

/// What lies between two frames of a logical stack, or beyond its last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// A parallel region. The seat is unknown without OMPD.
    Parallel {
        /// The thread's place in the team.
        seat: Option<Seat>,
        /// The number of the team and the size of its league, if there are several teams.
        league: Option<(i64, i64)>,
    },
    /// The frames of the thread that opened the region cannot be found.
    OpenerUnknown,
    /// A task that its creator runs at once.
    UndeferredTask,
    /// A deferred task that its creator runs while it waits for its children.
    AwaitedTask,
    /// Any other deferred task. What its thread was doing before is left out.
    DeferredTask,
    /// A `teams` region on the host.
    Teams,
    /// A `target` region that runs on the host.
    HostTarget,
    /// Any other frames of the runtime, with the function that the program called.
    Runtime(Option<String>),
    /// The thread is a worker that waits for a region.
    Idle,
    /// The launch of the kernel that a wave runs.
    Launch(super::Launch),
}

#[derive(Default)]
pub(super) struct Cache(RefCell<Option<Logical>>);

struct Logical {
    of: (ThreadId, Stamp),
    /// So many inner frames are known not to be the runtime's, and need no more work.
    plain: usize,
    whole: Option<Whole>,
}

#[derive(Default)]
pub(super) struct Whole {
    pub frames: Vec<(StackFrame, Vec<Boundary>)>,
    /// The physical frame after the last, which may be an error.
    pub end: Option<(ThreadId, usize)>,
}

impl Whole {
    pub fn add_frames(&mut self, frames: &[StackFrame]) {
        self.frames.extend(frames.iter().map(|frame| (frame.clone(), Vec::new())));
    }

    pub fn add(&mut self, boundary: Boundary) {
        if let Some((_, boundaries)) = self.frames.last_mut() {
            boundaries.push(boundary);
        }
    }
}

impl Engine {
    /// The frame at `level` of the logical stack, `None` past the outermost, or the reason that
    /// unwinding stopped short.
    pub fn frame(&self, thread: ThreadId, level: usize) -> Result<Option<StackFrame>> {
        self.within_limit(level, |level| self.logical_frame(thread, level))
    }

    /// The same, whatever the user has lowered the limit to.
    pub(crate) fn logical_frame(
        &self,
        thread: ThreadId,
        level: usize,
    ) -> Result<Option<StackFrame>> {
        let find = |whole: &Whole| match (whole.frames.get(level), whole.end) {
            (Some((frame, _)), _) => Ok(Some(StackFrame { level, ..frame.clone() })),
            (None, Some((thread, level))) => self.own_frame(thread, level),
            (None, None) => Ok(None),
        };
        if level > 0 {
            let logical = self.if_not_plain(thread, level, find);
            return logical.unwrap_or_else(|| self.own_frame(thread, level));
        }
        Ok(self.own_frame(thread, 0)?.map(|innermost| {
            let directive = || self.hidden_directive(thread.inferior, innermost.frame.pc());
            StackFrame { directive: (!thread.is_wave()).then(directive).flatten(), ..innermost }
        }))
    }

    /// Those frames from the innermost one on, for as long as they can be found. A lowered limit
    /// does not hide any.
    pub fn frames(&self, thread: ThreadId) -> impl Iterator<Item = StackFrame> {
        (0..).map_while(move |level| self.logical_frame(thread, level).ok().flatten())
    }

    /// What lies between the frame at `level` and the next outer one, innermost first.
    pub fn boundaries(&self, thread: ThreadId, level: usize) -> Vec<Boundary> {
        let find =
            |whole: &Whole| whole.frames.get(level).map(|(_, boundaries)| boundaries.clone());
        self.if_not_plain(thread, level.saturating_add(1), find).flatten().unwrap_or_default()
    }

    /// The frame that holds the variables which the outlined `frame` does not have itself.
    pub(crate) fn opener_of(&mut self, thread: ThreadId, frame: &Frame) -> Option<StackFrame> {
        let find = |whole: &Whole| {
            let level = whole.frames.iter().position(|(it, _)| it.frame.id() == frame.id())?;
            let ((_, between), (opener, _)) = (&whole.frames[level], whole.frames.get(level + 1)?);
            // What follows a deferred task has its variables only if the task is written there. Unless
            // its creator runs it, that is a region's opener, which is not the task's parent.
            let skipped = match between.first() {
                Some(Boundary::AwaitedTask) => 0,
                Some(Boundary::DeferredTask) => 1,
                _ => return Some(opener.clone()),
            };
            let around = std::iter::successors(frame.function()?.die().parent(), Die::parent);
            let mut functions =
                around.filter(|die| die.tag() == symbols::dw::DW_TAG_subprogram).skip(skipped);
            let is_related = functions
                .any(|die| opener.frame.function().is_some_and(|it| it.die().name() == die.name()));
            is_related.then(|| opener.clone())
        };
        self.stop_all().ok()?;
        self.if_not_plain(thread, usize::MAX, find)?
    }

    /// Uses the logical stack, unless it is the physical one as far as `level`.
    fn if_not_plain<T>(
        &self,
        thread: ThreadId,
        level: usize,
        with: impl FnOnce(&Whole) -> T,
    ) -> Option<T> {
        (thread.is_wave() || self.openmp_process(thread.inferior).is_some()).then_some(())?;
        let (of, mut cache) = ((thread, self.stamp(thread)), self.openmp.logical.0.borrow_mut());
        cache.take_if(|logical| logical.of != of);
        let logical = cache.get_or_insert(Logical { of, plain: 0, whole: None });
        if thread.is_wave() && logical.whole.is_none() {
            logical.whole = Some(self.follow_launcher(thread)?);
        }
        let physical = |level| Some(self.own_frame(thread, level).ok()??.frame);
        while logical.whole.is_none() && logical.plain <= level {
            let callee = logical.plain.checked_sub(1).and_then(physical);
            match is_folded_after(&physical(logical.plain)?, callee.as_ref()) {
                true => logical.whole = Some(self.follow_openers(thread)),
                false => logical.plain += 1,
            }
        }
        logical.whole.as_ref().map(with)
    }

    pub(super) fn follow_openers(&self, mut thread: ThreadId) -> Whole {
        let mut whole = Whole { frames: Vec::new(), end: None };
        let league = self
            .openmp_process(thread.inferior)
            .and_then(|it| it.league(thread))
            .filter(|&(_, size)| size > 1);
        // Where the walk enters this thread's stack: a passage, and the region that it has just left.
        let mut entrance: Option<(usize, i64)> = None;
        loop {
            let outline = self.outline(thread);
            let (first, left) = entrance.unwrap_or((0, i64::MAX));
            let (mut level, mut is_foreign) = (0, false);
            let mut base = None;
            for (index, passage) in outline.passages.iter().enumerate().skip(first) {
                let is_entrance = entrance.is_some() && index == first;
                if !is_entrance && !is_foreign {
                    whole.add_frames(&outline.frames[level..passage.levels.start.max(1)]);
                    let is_idle = outline.seats.as_ref().is_ok_and(Vec::is_empty);
                    if let Some(boundary) = passage.boundary(is_idle) {
                        is_foreign = boundary == Boundary::DeferredTask;
                        whole.add(boundary);
                    }
                }
                for &seat in passage
                    .regions
                    .iter()
                    .filter(|seat| seat.map_or(!is_entrance, |it| it.level < left))
                {
                    whole.add(Boundary::Parallel { seat, league });
                    is_foreign = false;
                }
                level = passage.levels.end;
                base = passage.is_thread_start.then(|| passage.regions.last().copied());
            }
            let opener = |seat: Seat| {
                let primary = seat.primary.filter(|_| seat.level < left)?;
                Some((primary, (self.outline(primary).opening(seat.level)?, seat.level)))
            };
            match base {
                None if !is_foreign => {
                    whole.add_frames(&outline.frames[level..]);
                    whole.end = Some((thread, outline.frames.len()));
                }
                None | Some(None) => {}
                Some(Some(seat)) => match seat.and_then(opener) {
                    Some((primary, at)) => {
                        (thread, entrance) = (primary, Some(at));
                        continue;
                    }
                    None => whole.add(Boundary::OpenerUnknown),
                },
            }
            return whole;
        }
    }
}

impl Passage {
    /// What it is, apart from the regions that were entered in it.
    fn boundary(&self, is_idle: bool) -> Option<Boundary> {
        let runtime = || Boundary::Runtime(self.name.clone().filter(|_| !self.is_thread_start));
        Some(match self.entry {
            _ if self.is_thread_start && is_idle => Boundary::Idle,
            _ if !self.calls_back => runtime(),
            Some(Entry::Target) => Boundary::HostTarget,
            Some(Entry::Teams(_)) => Boundary::Teams,
            Some(Entry::Task(_)) if self.is_direct => Boundary::UndeferredTask,
            // libgomp runs only a task's own children there.
            Some(Entry::Wait(Wait::Taskwait)) if self.name.as_deref() == Some("GOMP_taskwait") => {
                Boundary::AwaitedTask
            }
            Some(Entry::Wait(_)) => Boundary::DeferredTask,
            _ if !self.is_direct => Boundary::DeferredTask,
            _ => return None,
        })
    }
}
