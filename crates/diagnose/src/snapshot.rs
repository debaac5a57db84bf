//! Takes a live stack down as data.

use std::collections::BTreeMap;

use engine::{Engine, StackFrame, ThreadId};
use report::{Frame, Stack, StackTree};
use symbols::{FrameKind, LoadedModule, SourceLine};

use crate::hang::{SHIM_LABEL, is_shim};

/// A runaway recursion is clear from this many frames.
const MAX_FRAMES: usize = 64;

/// The stacks of all threads and waves, as one tree for each inferior's number.
pub fn merged_stacks(engine: &Engine) -> BTreeMap<u32, StackTree> {
    let mut trees: BTreeMap<u32, StackTree> = BTreeMap::new();
    for id in engine.threads() {
        let stack = Stack(match is_shim(engine, id) {
            true => vec![Frame { function: Some(SHIM_LABEL.into()), ..Frame::default() }],
            false => frames_of(engine, id).iter().map(describe).collect(),
        });
        trees.entry(id.inferior).or_default().add(engine.thread_number(id).unwrap_or(0), &stack);
    }
    trees
}

pub(crate) fn frames_of(engine: &Engine, thread: ThreadId) -> Vec<StackFrame> {
    engine.frames(thread).take(MAX_FRAMES).collect()
}

pub(crate) fn describe(shown @ StackFrame { frame, .. }: &StackFrame) -> Frame {
    match frame.kind() {
        FrameKind::SignalTrampoline => {
            frame_at(frame.pc(), Some("<signal handler called>".into()), None, None)
        }
        _ => frame_at(frame.pc(), frame.name(), shown.source().as_ref(), frame.module()),
    }
}

pub(crate) fn frame_at(
    pc: u64,
    function: Option<String>,
    source: Option<&SourceLine>,
    module: Option<&LoadedModule>,
) -> Frame {
    Frame {
        function,
        file: source.map(|source| source.file.name.to_string()),
        line: source.map(|source| source.line),
        address: format!("{pc:#x}"),
        module: module.map(|loaded| loaded.module.path().display().to_string()),
    }
}

/// The functions at `pc` from the innermost, each with its line. There is always one.
pub(crate) fn functions_at(
    loaded: &LoadedModule,
    pc: u64,
) -> Vec<(Option<String>, Option<SourceLine>)> {
    let mut line = loaded.source_at(pc);
    let mut functions = Vec::new();
    for function in loaded.module.functions_at(loaded.to_file(pc)) {
        functions.push((Some(function.name()), std::mem::replace(&mut line, function.call_site())));
    }
    if functions.is_empty() {
        functions.push((loaded.symbol_at(pc).map(|(symbol, _)| symbol.demangled()), line));
    }
    functions
}
