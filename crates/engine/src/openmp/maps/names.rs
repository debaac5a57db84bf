//! Finds the directive behind a call, and the variables behind its addresses.
//!
//! libgomp keeps no names. So the variables that the directive's text mentions are tried first, which
//! also picks the program's own word among aliases, and then all that the frame has.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use eval::ObjectShape;
use runtimes::maps::{Chunk, Function, Item};
use symbols::{FrameKind, NameKind, SourceLine};

use super::{Origin, Tracker, Variable};
use crate::{Engine, Inferior, StackFrame, ThreadId};

/// How many frames of runtimes and headers can lie between a function and the program.
const MAX_WRAPPERS: usize = 8;
/// How many lines a directive can take, and how many after it count as its region.
const MAX_LINES: u32 = 40;
/// How often one call site has its whole frame searched. That is slow, and a loop may call it often.
const MAX_SEARCHES: u32 = 64;

/// What stays the same from one call at a place to the next.
pub(super) struct CallSite {
    pub origin: Rc<Origin>,
    /// That of the function that is called.
    title: &'static str,
    /// The level of the program's frame.
    level: usize,
    /// The directive or the statement, and the lines that follow.
    text: String,
    region: String,
    /// The last answer for each item.
    known: HashMap<u64, (Range<u64>, Option<Variable>)>,
    searches: u32,
}

/// Whether the frame is the program's, and not a runtime's or that of a template in HIP's header.
pub(super) fn is_programs(frame: &StackFrame) -> bool {
    !runtimes::is_runtime_frame(&frame.frame)
        && !runtimes::is_system_frame(&frame.frame)
        && !frame.frame.source().is_some_and(|it| is_in_header(&it))
}

/// The line of the call that a frame is in or has just come back from, unless the compiler has
/// said that it is `line`.
pub(super) fn line_of_call(frame: &StackFrame, line: Option<u32>) -> Option<SourceLine> {
    let loaded = frame.frame.module()?;
    let call = loaded.to_file(frame.frame.pc().wrapping_sub(1));
    let callers = loaded.module.functions_at(call).into_iter().filter_map(|it| it.call_site());
    let mut lines =
        loaded.module.exact_line_at(call).into_iter().chain(callers).chain(frame.frame.source());
    lines.find(|it| !is_in_header(it)).map(|it| SourceLine { line: line.unwrap_or(it.line), ..it })
}

fn is_in_header(source: &SourceLine) -> bool {
    source.file.name.ends_with("/hip_runtime_api.h")
}

/// The shape that `host` is surely a part of: one that it fills or starts, or else the smallest around it.
pub(super) fn surely_holding(shapes: &[ObjectShape], host: &Range<u64>) -> Option<Variable> {
    let size = host.end - host.start;
    let rank = |shape: &ObjectShape| {
        let offset = host.start.checked_sub(shape.start)?;
        match shape.size() {
            Some(whole) if (offset, whole) == (0, size) => Some(0),
            Some(whole) => (offset.checked_add(size)? <= whole).then_some(whole),
            None if offset > 0 => None,
            None => Some(if size.is_multiple_of(shape.element_size()) { 0 } else { u64::MAX }),
        }
    };
    let (shape, _) =
        shapes.iter().filter_map(|it| Some((it, rank(it)?))).min_by_key(|(_, rank)| *rank)?;
    Some(Variable { shape: shape.clone(), offset: host.start - shape.start })
}

/// The nearest pointer below `host`, unless the block that it points to ends before that does.
pub(super) fn likely_holding(
    inferior: &Inferior,
    shapes: &[ObjectShape],
    host: &Range<u64>,
) -> Option<Variable> {
    let below = shapes.iter().filter(|it| it.size().is_none() && it.start <= host.start);
    let shape = below.min_by_key(|it| host.start - it.start)?;
    let is_in_one_mapping =
        || inferior.mapping_at(shape.start).is_some_and(|it| host.end <= it.range.end);
    let fits = Chunk::at(inferior, shape.start)
        .map_or_else(is_in_one_mapping, |chunk| host.end <= chunk.end());
    fits.then(|| Variable { shape: shape.clone(), offset: host.start - shape.start })
}

impl Engine {
    /// The first line and the text of the directive or statement at `source`, and the lines after it.
    fn text_around(&mut self, source: &SourceLine) -> (u32, String, String) {
        let Ok(file) = self.sources.text(&source.file) else {
            return (source.line, String::new(), String::new());
        };
        let goes_on =
            |number: &u32| match file.line(*number).unwrap_or_default().trim().strip_prefix("!$") {
                Some(fortran) => fortran.split('!').take(1).any(|it| it.trim_end().ends_with('&')),
                None => file.line(*number).is_some_and(|it| it.ends_with('\\')),
            };
        let before = (source.line.saturating_sub(MAX_LINES)..source.line).rev().take_while(goes_on);
        let first = before.last().unwrap_or(source.line);
        let after = (source.line..source.line.saturating_add(MAX_LINES)).take_while(goes_on);
        let end = source.line.saturating_add(after.count() as u32 + 1);
        let text = |lines: Range<u32>| {
            Vec::from_iter(lines.filter_map(|number| file.line(number))).join("\n")
        };
        (first, text(first..end), text(end..end.saturating_add(MAX_LINES)))
    }

    /// The shapes of the variable with a symbol that holds `address`, and that symbol's name.
    pub(super) fn global_at(
        &mut self,
        number: u32,
        address: u64,
    ) -> Option<(Vec<ObjectShape>, String)> {
        let name = self.symbol_around(number, address)?.0.demangled();
        let plain = name.rsplit("_MOD_").next()?.rsplit("::").next()?.split('.').next()?;
        let variables = self
            .inferiors
            .get(&number)?
            .module_at(address)?
            .module
            .lookup(plain, NameKind::Variable);
        let context = self.static_context(number);
        let shapes = variables.iter().flat_map(|die| eval::shapes_of_global(&context, die));
        Some((shapes.collect(), plain.into()))
    }
}

impl Tracker {
    /// Finds the place in the program from which `function` is called, and returns its key. With a
    /// `return_address` the thread is at the function's start, and without one it has just left it.
    pub(super) fn call_site(
        &mut self,
        engine: &mut Engine,
        thread: ThreadId,
        return_address: Option<u64>,
        function: Function,
        line: Option<u32>,
    ) -> u64 {
        // An optimiser may let several of clang's directives share one call.
        let key = |pc: u64| pc ^ u64::from(line.unwrap_or(0)) << 48;
        let known =
            |key| self.hooks.call_sites.get(&key).is_some_and(|it| it.title == function.title);
        if let Some(key) = return_address.map(key).filter(|&key| known(key)) {
            return key;
        }
        let frames = engine.physical_frames(thread).skip(return_address.is_some().into());
        let frame = frames.take(MAX_WRAPPERS).find(is_programs);
        let key = key(frame.as_ref().map_or(0, |it| it.frame.pc()));
        if !known(key) {
            let source = frame.as_ref().and_then(|it| line_of_call(it, line));
            self.hooks
                .call_sites
                .insert(key, CallSite::new(engine, function, frame.as_ref(), source));
        }
        key
    }
}

impl CallSite {
    pub fn new(
        engine: &mut Engine,
        function: Function,
        frame: Option<&StackFrame>,
        mut source: Option<SourceLine>,
    ) -> Self {
        let (mut text, mut region) = Default::default();
        if let Some(source) = &mut source {
            (source.line, text, region) = engine.text_around(source);
        }
        let origin = Origin {
            title: function.title_in(&text),
            is_openacc: function.is_openacc,
            launches: function.launches(),
            source,
            function: frame.and_then(|it| it.frame.name()),
            pc: frame.map_or(0, |it| it.frame.pc()),
        };
        let level = frame.map_or(usize::MAX, |it| it.level);
        Self {
            origin: Rc::new(origin),
            title: function.title,
            level,
            text,
            region,
            known: HashMap::new(),
            searches: 0,
        }
    }

    /// What `survey` finds in the program's frame. An optimiser blurs which of the functions that
    /// were inlined there a call is in, so it is asked of each.
    fn shapes(
        &self,
        engine: &mut Engine,
        thread: ThreadId,
        survey: impl Fn(&dyn eval::Context) -> Vec<ObjectShape>,
    ) -> Vec<ObjectShape> {
        let mut shapes = Vec::new();
        for level in self.level..self.level.saturating_add(MAX_WRAPPERS) {
            let Ok(Some(frame)) = engine.physical_frame(thread, level) else { break };
            if frame.frame.function().is_some() {
                shapes.extend(survey(&engine.context_of(&frame)));
            }
            if frame.frame.kind() != FrameKind::Inlined {
                break;
            }
        }
        shapes
    }

    /// The pointer in the statement that holds a device address.
    pub fn pointer_to(
        &mut self,
        engine: &mut Engine,
        thread: ThreadId,
        address: u64,
    ) -> Option<ObjectShape> {
        self.shapes(engine, thread, |it| eval::shapes_in_text(it, &self.text))
            .into_iter()
            .find(|it| it.start == address)
    }

    /// The variable of each item.
    pub fn variables(
        &mut self,
        engine: &mut Engine,
        thread: ThreadId,
        items: &[&Item],
    ) -> Vec<Option<Variable>> {
        let is_new =
            |it: &&&Item| self.known.get(&it.index).is_none_or(|(host, _)| *host != it.host);
        let new: Vec<&Item> = items.iter().filter(is_new).copied().collect();
        if !new.is_empty() {
            let hosts: Vec<_> = new.iter().map(|it| it.host.clone()).collect();
            let found = self.search(engine, thread, &hosts);
            self.known.extend(new.iter().map(|it| it.index).zip(hosts.into_iter().zip(found)));
        }
        items.iter().map(|it| self.known.get(&it.index)?.1.clone()).collect()
    }

    /// The variable that each range is a part of.
    pub fn search(
        &mut self,
        engine: &mut Engine,
        thread: ThreadId,
        hosts: &[Range<u64>],
    ) -> Vec<Option<Variable>> {
        let mentioned = self.shapes(engine, thread, |it| eval::shapes_in_text(it, &self.text));
        let mut others: Option<Vec<ObjectShape>> = None;
        let mut variable_of = |host| {
            let likely = |engine: &Engine, shapes| {
                likely_holding(&engine.inferiors[&thread.inferior], shapes, host)
            };
            if let Some(found) = surely_holding(&mentioned, host) {
                return Some(found);
            }
            if others.is_none() && self.searches < MAX_SEARCHES {
                self.searches += 1;
                let region = if self.origin.launches { &self.region[..] } else { "" };
                others = Some(self.shapes(engine, thread, |it| {
                    [eval::shapes_in_text(it, region), eval::shapes_in_frame(it)].concat()
                }));
            }
            // Without the source, any pointer may be the one that was written.
            let pointers = if self.text.is_empty() {
                others.as_deref().unwrap_or_default()
            } else {
                &mentioned
            };
            surely_holding(others.as_deref().unwrap_or_default(), host)
                .or_else(|| surely_holding(&engine.global_at(thread.inferior, host.start)?.0, host))
                .or_else(|| likely(engine, pointers))
        };
        hosts.iter().map(&mut variable_of).collect()
    }
}
