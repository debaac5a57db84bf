//! Divides one thread's physical stack into the program's frames and passages through the runtime.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use runtimes::{Entry, Runtime, is_outlined, is_runtime_frame, is_system_frame, is_wrapper_frame};
use symbols::{Frame, FrameKind};

use super::Seat;
use crate::{Engine, StackFrame, ThreadId};

/// What decides whether frames that were unwound before still hold.
pub(super) type Stamp = (u64, usize, bool);

#[derive(Default)]
pub(super) struct Cache(RefCell<HashMap<ThreadId, (Stamp, Rc<Outline>)>>);

/// Consecutive frames of the runtime.
pub(super) struct Passage {
    pub levels: Range<usize>,
    /// The function that the program called, if it is known.
    pub name: Option<String>,
    pub entry: Option<Entry>,
    /// Nothing but the C library lies beyond it: the runtime made this thread.
    pub is_thread_start: bool,
    /// The next inner frame is the program's, called back by the runtime.
    pub calls_back: bool,
    /// It calls back at once, and not from some wait in which it runs queued tasks.
    pub is_direct: bool,
    /// The regions that the thread entered here, innermost first, as far as OMPD describes them.
    pub regions: Vec<Option<Seat>>,
}

pub(super) struct Outline {
    pub frames: Vec<StackFrame>,
    /// Innermost first.
    pub passages: Vec<Passage>,
    /// The thread's own seats, or why OMPD cannot tell.
    pub seats: Result<Vec<Seat>, String>,
}

impl Outline {
    /// The seat that the thread had while `frame` was its innermost one.
    pub fn seat_of(&self, frame: &Frame) -> Option<Seat> {
        let level = self.frames.iter().position(|it| it.frame.id() == frame.id())?;
        let mut seat = self.seats.as_ref().ok()?.first().copied();
        for passage in self.passages.iter().take_while(|it| it.levels.end <= level) {
            if passage.sets_state_aside() {
                return None;
            }
            for left in &passage.regions {
                let outer = (*left)?.level - 1;
                seat = self.seats.iter().flatten().find(|seat| seat.level == outer).copied();
            }
        }
        seat
    }

    /// The passage that the thread is in now, perhaps with calls to the C library on top.
    pub fn current_passage(&self) -> Option<&Passage> {
        self.passages.first().filter(|passage| !passage.calls_back)
    }

    /// The passage in which the thread entered the region at `level`.
    pub fn opening(&self, level: i64) -> Option<usize> {
        self.passages
            .iter()
            .position(|it| it.regions.iter().flatten().any(|seat| seat.level == level))
    }

    /// Whether the thread is in regions that OMPD cannot see, since it runs a `target` region in them.
    pub fn hides_regions(&self) -> bool {
        let mut hidden = self.passages.iter().skip_while(|it| !it.sets_state_aside());
        hidden.any(|it| !it.regions.is_empty())
    }

    /// The outlined body of the region at `level`, while the thread runs that.
    pub fn body_of(&self, level: i64) -> Option<&Frame> {
        let passage = &self.passages[self.opening(level)?];
        let is_innermost = (*passage.regions.first()?)?.level == level;
        let frame = &self.frames.get(passage.levels.start.checked_sub(1)?)?.frame;
        (is_innermost && passage.is_direct && is_outlined(&frame.symbol()?.name)).then_some(frame)
    }

    /// Gives each region that the thread is in to the passage that entered it.
    fn place_seats(&mut self, runtime: Option<Runtime>) {
        let seats = self.seats.iter().flatten().filter(|seat| seat.level > 0).copied();
        let (as_worker, mut opened): (Vec<Seat>, Vec<Seat>) =
            seats.partition(|seat| seat.number != 0);
        let visible = self.passages.iter().take_while(|it| !it.sets_state_aside()).count();
        let is_known = self.seats.is_ok();

        // A jump to `GOMP_parallel`, which jumps to its own end, leaves no name on the stack.
        let named = |it: &Passage| it.regions.len() - usize::from(it.is_thread_start);
        if runtime == Some(Runtime::Libgomp)
            && opened.len() > self.passages[..visible].iter().map(named).sum()
            && let Some(closing) = self.passages[..visible].iter_mut().find(|it| it.may_close())
        {
            closing.regions.push(None);
        }

        let mut slots = Vec::new();
        for passage in self.passages[..visible].iter_mut().rev() {
            let mut own = passage.regions.iter_mut().rev();
            if passage.is_thread_start
                && let Some(slot) = own.next()
            {
                *slot = as_worker.first().copied();
            }
            slots.extend(own);
        }
        // clang calls the body of an `if(0)` region itself, so that has no passage.
        if opened.len() > slots.len() {
            opened.retain(|seat| seat.size > 1);
            if opened.len() != slots.len() {
                return;
            }
        }
        for (slot, seat) in slots.into_iter().zip(opened.into_iter().rev()) {
            *slot = Some(seat);
        }
        // What is left over is a region that has not begun, or has ended.
        if let Some(current) = self.passages.first_mut().filter(|it| !it.calls_back) {
            current.regions.retain(|seat| is_known && seat.is_some());
        }
    }
}

impl Passage {
    /// Whether it can hold libgomp's wait at the end of a region, which may run queued tasks.
    fn may_close(&self) -> bool {
        let is_end =
            matches!(self.name.as_deref(), None | Some("GOMP_parallel_end" | "gomp_team_end"));
        (is_end || !self.regions.is_empty()) && !(self.calls_back && self.is_direct)
    }

    /// A `target` region that runs on the host starts afresh, outside all teams.
    fn sets_state_aside(&self) -> bool {
        self.calls_back && self.entry == Some(Entry::Target)
    }
}

impl Engine {
    pub(super) fn stamp(&self, thread: ThreadId) -> Stamp {
        let hidden = self.threads.get(thread).map_or(0, |it| it.standing.hidden_frames);
        (self.epoch, hidden, self.settings.backtrace_past_main)
    }

    pub(super) fn outline(&self, thread: ThreadId) -> Rc<Outline> {
        let stamp = self.stamp(thread);
        let mut known = self.openmp.outlines.0.borrow_mut();
        if known.values().next().is_some_and(|((epoch, ..), _)| *epoch != self.epoch) {
            known.clear();
        }
        match known.get(&thread) {
            // The stack of a thread that was running is empty, and it may have stopped since.
            Some((made, outline)) if *made == stamp && !outline.frames.is_empty() => {
                outline.clone()
            }
            _ => {
                let outline = Rc::new(self.make_outline(thread));
                known.insert(thread, (stamp, outline.clone()));
                outline
            }
        }
    }

    pub(crate) fn release_outline(&self, thread: ThreadId) {
        self.openmp.outlines.0.borrow_mut().remove(&thread);
    }

    fn make_outline(&self, thread: ThreadId) -> Outline {
        let mut frames: Vec<_> = self.unfiltered_frames(thread).collect();
        let process = self.openmp_process(thread.inferior);
        let runtime = process.as_ref().and_then(|process| process.runtime());
        let mut passages = Vec::new();
        let mut level = 0;
        while level < frames.len() {
            let mut end =
                (level..frames.len()).find(|&at| !is_folded(&frames, at)).unwrap_or(frames.len());
            if end > level {
                end = self.place_on_directive(thread.inferior, &mut frames, end);
                passages.push(self.describe_passage(thread, &frames, level..end, runtime));
            }
            level = end + 1;
        }
        let seats = match process.map_or(Err(crate::Error::NotRunning), |it| it.seats(thread)) {
            // To OMPD, a damaged nested team looks like one that has been freed.
            Ok(seats) if seats.is_empty() && passages.iter().any(|it| it.calls_back) => {
                Err(ompd::Error::Code(ompd::Rc::ERROR).into())
            }
            seats => seats,
        };
        let seats = seats.map_err(|cause| cause.to_string());
        if let (Err(cause), [_, ..]) = (&seats, &passages[..]) {
            self.openmp.complaint.replace(Some(cause.clone()));
        }
        let mut outline = Outline { frames, passages, seats };
        outline.place_seats(runtime);
        outline
    }

    fn describe_passage(
        &self,
        thread: ThreadId,
        frames: &[StackFrame],
        levels: Range<usize>,
        runtime: Option<Runtime>,
    ) -> Passage {
        let symbol = |it: &StackFrame| it.frame.symbol().map(|symbol| symbol.name);
        let is_real = |it: &&StackFrame| {
            it.frame.kind() == FrameKind::Normal
                && is_runtime_frame(&it.frame)
                && !is_wrapper_frame(&it.frame, None)
        };
        let own: Vec<Option<String>> =
            frames[levels.clone()].iter().filter(is_real).map(symbol).collect();
        let (inner, outer) = (&frames[..levels.start], &frames[levels.end..]);

        // The runtime's entry points often end in a jump, which leaves no frame of theirs.
        let call = outer.first().and_then(|caller| self.call_in(thread.inferior, &caller.frame));
        let called = call.and_then(|call| self.callee_at(thread.inferior, call));
        let name =
            called.filter(|name| Entry::named(name).is_some()).or_else(|| own.last()?.clone());
        let entry = name.as_deref().and_then(Entry::named);
        let is_thread_start =
            !outer.is_empty() && outer.iter().all(|it| is_system_frame(&it.frame));

        let is_parallel = |entry: Option<Entry>| matches!(entry, Some(Entry::Parallel(_)));
        let named = own.iter().flatten().filter(|name| is_parallel(Entry::named(name))).count();
        let regions = named.max(is_parallel(entry).into()) + usize::from(is_thread_start);

        let is_body = |it: &StackFrame| symbol(it).is_some_and(|name| is_outlined(&name));
        let calls_back = inner.last().is_some_and(|it| {
            is_body(it) || it.frame.function().is_some() && !is_system_frame(&it.frame)
        });
        let is_direct = match runtime {
            Some(Runtime::Libomp) => {
                !inner.last().and_then(symbol).is_some_and(|name| name.contains(".omp_task_entry."))
            }
            _ => own.len() <= regions.max(1),
        };
        Passage {
            levels,
            name,
            entry,
            is_thread_start,
            calls_back,
            is_direct: is_direct || own.is_empty(),
            regions: vec![None; regions],
        }
    }

    /// Puts the frame at `level`, which has called the runtime, on the line of its directive. Returns
    /// its level, which is further out if functions only seem to be inlined at the call.
    fn place_on_directive(&self, inferior: u32, frames: &mut [StackFrame], level: usize) -> usize {
        let call = frames.get(level).and_then(|caller| self.call_in(inferior, &caller.frame));
        let Some(directive) = call.and_then(|call| self.directive_of_call(inferior, call)) else {
            return level;
        };
        let name =
            |it: &StackFrame| it.frame.function().and_then(|it| it.die().name().map(String::from));
        let parent = directive.parent.and_then(|die| die.name().map(String::from));
        let inlined =
            frames[level..].iter().take_while(|it| it.frame.kind() == FrameKind::Inlined).count();
        let own = frames
            .iter()
            .enumerate()
            .skip(level)
            .take(inlined + 1)
            .find(|(_, it)| name(it) == parent);
        let level = own.map_or(level, |(level, _)| level);
        frames[level].directive = Some(directive.source);
        level
    }
}

pub(super) fn is_folded_after(frame: &Frame, callee: Option<&Frame>) -> bool {
    is_runtime_frame(frame) || is_wrapper_frame(frame, callee)
}

fn is_folded(frames: &[StackFrame], level: usize) -> bool {
    is_folded_after(&frames[level].frame, level.checked_sub(1).map(|inner| &frames[inner].frame))
}
