//! Watchpoints, and the CPU's debug registers for them.

use std::ops::Range;

use eval::{Expression, Language, MemoryRange, Value};
use host::WatchRange;
use symbols::{AddressSpace, Die, FrameId};

use super::{BreakpointKind, Trigger};
use crate::error::{bail, error};
use crate::sites::Site;
use crate::{Engine, HitDetail, Result, StackFrame, ThreadId};

/// Which accesses a watchpoint stops for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchAccess {
    /// A write that changes the value.
    Write,
    /// A read.
    Read,
    /// Both.
    Any,
}

/// What a watchpoint watches.
#[derive(Clone, Debug)]
pub struct Watch {
    /// The expression as the user gave it.
    pub text: String,
    /// Which accesses stop.
    pub access: WatchAccess,
    /// The language of the expression, in whose notation its values are shown.
    pub language: Language,
    /// `None` if only the place that the expression first named is watched.
    expression: Option<Expression>,
    inferior: u32,
    /// Where it was set, which decides what its names mean.
    origin: Option<StackFrame>,
    scope: Option<Scope>,
    /// The object that it named last.
    object: Option<Value>,
    value: Option<Value>,
    /// The memory that its value depends on.
    pub(super) memory: Vec<Range<u64>>,
    /// The same as the CPU watches it.
    ranges: Vec<WatchRange>,
}

/// The frame whose variables a watchpoint uses.
#[derive(Clone, Debug)]
struct Scope {
    thread: ThreadId,
    frame: FrameId,
    physical_frame: FrameId,
    block: Die,
    /// Where that frame returns to.
    exit: Option<Site>,
}

impl Watch {
    /// Whether it stays with the address that its expression first named.
    pub fn is_location(&self) -> bool {
        self.expression.is_none()
    }

    /// Whether it was set in a wave, and so is on the GPU's memory alone.
    pub(super) fn is_on_gpu(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.viewpoint.is_wave())
    }

    pub(super) fn stops_waves_of(&self, inferior: u32) -> bool {
        self.inferior == inferior && self.access != WatchAccess::Read
    }

    pub(super) fn is_on_stack_of(&self, thread: ThreadId) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.thread == thread)
    }

    fn cover(&mut self, reads: &[MemoryRange]) {
        let on_read = self.access != WatchAccess::Write;
        // Reading a pointer on the way to the object is not reading the object.
        let object = self.object.as_ref().and_then(Value::address).filter(|_| on_read);
        self.ranges.clear();
        self.memory =
            reads.iter().map(|it| it.address..it.address.saturating_add(it.size)).collect();
        if self.is_on_gpu() {
            return;
        }
        for read in reads {
            let on_read = on_read && object.is_none_or(|(_, address)| address == read.address);
            let range = read.address..read.address.saturating_add(read.size);
            for piece in host::split_into_watch_ranges(range, on_read).take(WatchRange::LIMIT + 1) {
                if !self.ranges.contains(&piece) {
                    self.ranges.push(piece);
                }
            }
        }
    }
}

impl Engine {
    /// A watchpoint on `text` in the selected frame, or with `by_location` on the memory it names.
    pub fn new_watch(
        &mut self,
        text: &str,
        access: WatchAccess,
        by_location: bool,
    ) -> Result<BreakpointKind> {
        let origin = self.selected_frame().ok();
        let in_wave = origin.clone().filter(|frame| frame.viewpoint.is_wave());
        if in_wave.is_some() && access != WatchAccess::Write {
            bail!("A GPU can watch only for writes. Use \"watch\".");
        }
        // The wave that gives the expression its meaning is soon gone.
        let by_location = by_location || in_wave.is_some();
        let context = self.context();
        let language = Language::of(&context);
        let expression = Expression::parse(text, language, &context)?;
        let block = expression.local_scope(&context).filter(|_| !by_location);
        // Memory that is not there yet may come, but a wrong name will never be right.
        match expression.evaluate_watching(&context) {
            (Err(eval::Error::Symbols(symbols::Error::Memory(_))) | Ok(_), _) => {}
            (Err(cause), _) => return Err(cause.into()),
        }
        let mut object = by_location.then(|| expression.evaluate(&context)).transpose()?;
        if let Some((frame, object)) = in_wave.zip(object.as_mut()) {
            let address = self.global_address(&frame, text, object.address())?;
            *object = Value::at(object.ty().clone(), AddressSpace::GLOBAL, address);
        }
        if object.as_ref().is_some_and(|object| object.address().is_none()) {
            bail!("Attempt to take address of value not located in memory.");
        }
        let scope = match block.zip(origin.as_ref()) {
            Some((block, frame)) => Some(self.watched_scope(&self.owner_of(&block, frame), block)?),
            None => None,
        };
        let mut watch = Watch {
            text: text.into(),
            access,
            language,
            expression: (!by_location).then_some(expression),
            inferior: self.selection.inferior,
            origin,
            scope,
            object,
            value: None,
            memory: Vec::new(),
            ranges: Vec::new(),
        };
        self.refresh_watch(&mut watch);
        if watch.memory.is_empty() && watch.value.is_some() {
            match watch.scope {
                Some(_) => bail!(
                    "Cannot watch `{text}': it is not in memory here. Compile with -O0 to watch \
                     it."
                ),
                None if text.contains('$') => {
                    bail!("Cannot watch `{text}': only memory can be watched.")
                }
                None => bail!("Cannot watch constant value `{text}'."),
            }
        }
        if !watch.is_on_gpu() && self.has_device_copy(&watch) {
            self.warn(format!(
                "`{text}' is mapped to a GPU, and only the host's copy is watched. To watch the \
                 device's copy, stop in a kernel and set the watchpoint there."
            ));
        }
        Ok(BreakpointKind::Watch(Box::new(watch)))
    }

    fn has_device_copy(&mut self, watch: &Watch) -> bool {
        let place = watch.object.as_ref().and_then(Value::address);
        let Some((_, address)) = place.filter(|_| self.gpu(watch.inferior).is_ok()) else {
            return false;
        };
        let mapped = self.mapped_from(watch.inferior, address);
        mapped.is_some_and(|it| !it.has_ended && !it.addresses.contains(&address))
    }

    /// The frame that holds the variables of `block`: for a region, that may be its opener's.
    fn owner_of(&self, block: &Die, selected: &StackFrame) -> StackFrame {
        let mut outward = (selected.level..)
            .map_while(|level| self.logical_frame(self.selection.thread?, level).ok()?);
        let owns = |it: &StackFrame| {
            it.frame.scopes().iter().any(|scope| scope.die == *block && !scope.is_enclosing)
        };
        outward.find(owns).unwrap_or_else(|| selected.clone())
    }

    fn watched_scope(&self, frame: &StackFrame, block: Die) -> Result<Scope> {
        let thread = frame.viewpoint.thread_id()?;
        let level = self.find_frame(thread, frame.frame.id()).map_or(0, |found| found.level);
        let caller = self.return_frame(thread, level);
        let exit = caller.map(|it| self.sites_of(thread)?.plant(it.frame.pc())).transpose()?;
        let (frame, physical_frame) = (frame.frame.id(), frame.frame.physical_id());
        Ok(Scope { thread, frame, physical_frame, block, exit })
    }

    /// The frame that a watchpoint's variables are in now, if its pc is in their block.
    fn frame_in_scope(&self, scope: &Scope) -> Option<StackFrame> {
        let found = self.find_frame(scope.thread, scope.frame)?;
        found.frame.scopes().iter().any(|it| it.die == scope.block).then_some(found)
    }

    fn is_frame_alive(&self, scope: &Scope) -> bool {
        self.physical_frames(scope.thread).any(|it| it.frame.physical_id() == scope.physical_frame)
    }

    /// Reads the value, and finds the memory that it depends on.
    pub(super) fn refresh_watch(&mut self, watch: &mut Watch) {
        let frame = match &watch.scope {
            Some(scope) => self.frame_in_scope(scope),
            None => watch.origin.clone(),
        };
        // Outside its block the expression cannot be read, but its object is still there.
        let expression =
            watch.expression.clone().filter(|_| frame.is_some() || watch.scope.is_none());
        let thread = frame.as_ref().and_then(|it| it.viewpoint.thread_id().ok());
        let context = match (
            frame,
            thread.filter(|id| id.inferior == watch.inferior && self.threads.is_alive(*id)),
        ) {
            (Some(frame), Some(_)) => self.context_of(&frame),
            // Global memory can be read through a wave that has ended.
            (Some(frame), None) if watch.is_on_gpu() => self.context_of(&frame),
            (frame, _) => self.threadless_context(watch.inferior, frame.map(|it| it.frame)),
        };
        let reads = if let Some(expression) = expression {
            let (value, reads) = expression.evaluate_watching(&context);
            watch.value = value.ok();
            watch.object = watch.value.clone().filter(|value| value.address().is_some());
            reads
        } else {
            let place = watch.object.as_ref().and_then(|it| Some((it.ty().clone(), it.address()?)));
            let Some((ty, (space, address))) = place else { return };
            let size = ty.size();
            watch.value = Value::at(ty, space, address).snapshot(&context).ok();
            vec![MemoryRange { space, address, size }]
        };
        let in_memory: Vec<_> =
            reads.into_iter().filter(|it| it.space == AddressSpace::GLOBAL).collect();
        watch.cover(&in_memory);
    }

    /// Reads the watched values afresh, since the program or the user may have changed them unseen.
    pub(crate) fn restart_watchpoints(&mut self, inferior: u32) {
        for number in self.watchpoints(|watch| watch.inferior == inferior) {
            self.with_watch(number, |engine, watch| engine.refresh_watch(watch));
        }
        if let Err(cause) = self.update_watched_ranges() {
            self.warn(cause.to_string());
        }
    }

    /// Hands the watchpoints of a thread's inferior to the child that takes its place.
    pub(crate) fn move_watchpoints(&mut self, parent: ThreadId, child: ThreadId) {
        let movable = |watch: &Watch| {
            watch.inferior == parent.inferior
                && !watch.is_on_gpu()
                && (watch.scope.is_none() || watch.is_on_stack_of(parent))
        };
        for number in self.watchpoints(movable) {
            self.with_watch(number, |engine, watch| {
                watch.inferior = child.inferior;
                if let Some(scope) = &mut watch.scope {
                    scope.thread = child;
                    let exit = scope.exit.as_ref().map(Site::address);
                    scope.exit = exit.and_then(|at| engine.sites_of(child).ok()?.plant(at).ok());
                }
            });
        }
        self.restart_watchpoints(child.inferior);
    }

    /// Works out what the threads of each inferior must watch.
    pub(super) fn update_watched_ranges(&mut self) -> Result<()> {
        let mut result = Ok(());
        for inferior in self.inferiors.keys().copied().collect::<Vec<_>>() {
            let mut ranges: Vec<WatchRange> = Vec::new();
            for watch in self.enabled_watches().filter(|(_, watch)| watch.inferior == inferior) {
                ranges.extend(&watch.1.ranges);
            }
            ranges.sort_by_key(|range| (range.address, range.size, range.on_read));
            ranges.dedup();
            if ranges.len() > WatchRange::LIMIT {
                ranges.truncate(WatchRange::LIMIT);
                result = Err(error!(
                    "The CPU can watch only {} aligned pieces of up to 8 bytes. Delete another \
                     watchpoint, or watch a smaller part.",
                    WatchRange::LIMIT
                ));
            }
            if let Ok(live) = self.live_mut(inferior) {
                live.watched = ranges;
            }
            result = result.and(self.update_gpu_watchpoints(inferior));
        }
        result
    }

    /// The watchpoints that stop a thread which has touched these ranges.
    pub(crate) fn watch_triggers(
        &mut self,
        thread: ThreadId,
        touched: &[WatchRange],
    ) -> Result<Vec<Trigger>> {
        // Another thread could change the value before it is read, and may hold the frame.
        self.stop_all()?;
        let is_touched = |watch: &Watch| {
            watch.inferior == thread.inferior && watch.ranges.iter().any(|it| touched.contains(it))
        };
        let mut triggers = Vec::new();
        for number in self.watchpoints(is_touched) {
            triggers.extend(self.watch_trigger(number, thread, None, touched)?);
        }
        self.update_watched_ranges()?;
        Ok(triggers)
    }

    /// Whether a watchpoint stops a thread whose `lanes` have written to its memory, or that has
    /// touched these ranges.
    pub(super) fn watch_trigger(
        &mut self,
        number: u32,
        thread: ThreadId,
        lanes: Option<u64>,
        touched: &[WatchRange],
    ) -> Result<Option<Trigger>> {
        let seen = self.with_watch(number, |engine, watch| {
            if watch.scope.as_ref().is_some_and(|scope| !engine.is_frame_alive(scope)) {
                return Some((HitDetail::OutOfScope, None));
            }
            let was_read = watch.ranges.iter().any(|it| it.on_read && touched.contains(it));
            let old = watch.value.take();
            engine.refresh_watch(watch);
            let new = watch.value.clone();
            let is_same = match (&old, &new) {
                (Some(old), Some(new)) => old.has_same_contents(new),
                (old, new) => old.is_none() && new.is_none(),
            };
            let detail = match (watch.access, is_same) {
                (WatchAccess::Write | WatchAccess::Any, false) => HitDetail::Changed(old, new),
                // The hardware cannot tell a read from a write; a change can.
                (WatchAccess::Read | WatchAccess::Any, true) if was_read => {
                    HitDetail::Accessed(new)
                }
                _ => return None,
            };
            let own = watch.scope.as_ref().and_then(|scope| engine.frame_in_scope(scope));
            // The names in a condition mean what they did on the side where it was written.
            let is_foreign = |origin: &StackFrame| {
                thread.is_wave()
                    && origin
                        .viewpoint
                        .thread_id()
                        .is_ok_and(|id| !id.is_wave() && engine.threads.is_alive(id))
            };
            Some((detail, own.or_else(|| watch.origin.clone().filter(is_foreign))))
        });
        match seen.flatten() {
            Some((detail @ HitDetail::OutOfScope, _)) => Ok(Some(Trigger::new(number, detail))),
            Some((detail, own)) => {
                let frame = |engine: &mut Self| {
                    own.clone().map_or_else(|| engine.innermost_frame(thread), Ok)
                };
                self.test_trigger(
                    Trigger { lanes, ..Trigger::new(number, detail) },
                    thread,
                    None,
                    frame,
                )
            }
            None => Ok(None),
        }
    }

    /// The watchpoints whose frame has returned, now that `thread` is at `pc`.
    pub(super) fn leave_watched_frames(
        &mut self,
        thread: ThreadId,
        pc: u64,
    ) -> Result<Vec<Trigger>> {
        let has_returned = |scope: &Scope| {
            scope.thread == thread
                && scope.exit.as_ref().is_some_and(|exit| exit.address() == pc)
                && !self.is_frame_alive(scope)
        };
        let (mut triggers, mut disabled) = (Vec::new(), Vec::new());
        for breakpoint in self.breakpoints() {
            let BreakpointKind::Watch(watch) = &breakpoint.kind else { continue };
            if watch.scope.as_ref().is_some_and(has_returned) {
                let (number, detail) = (breakpoint.number, HitDetail::OutOfScope);
                match breakpoint.is_enabled {
                    true => triggers.push(Trigger::new(number, detail)),
                    false => disabled.push(number),
                }
            }
        }
        disabled.into_iter().try_for_each(|number| self.delete_breakpoint(number))?;
        Ok(triggers)
    }

    pub(super) fn enabled_watches(&self) -> impl Iterator<Item = (u32, &Watch)> {
        self.breakpoints().filter_map(|breakpoint| match &breakpoint.kind {
            BreakpointKind::Watch(watch) if breakpoint.is_enabled => {
                Some((breakpoint.number, &**watch))
            }
            _ => None,
        })
    }

    fn watchpoints(&self, test: impl Fn(&Watch) -> bool) -> Vec<u32> {
        self.enabled_watches().filter(|(_, watch)| test(watch)).map(|(number, _)| number).collect()
    }

    fn with_watch<T>(
        &mut self,
        number: u32,
        change: impl FnOnce(&mut Self, &mut Watch) -> T,
    ) -> Option<T> {
        let changed =
            self.with_breakpoint(number, |engine, breakpoint| match &mut breakpoint.kind {
                BreakpointKind::Watch(watch) => Ok(Some(change(engine, watch))),
                _ => Ok(None),
            });
        changed.ok().flatten()
    }
}
