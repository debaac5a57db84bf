//! Takes a live stack down as data.

use engine::{Engine, StackFrame, ThreadId};
use report::{Frame, Stack};
use symbols::{FrameKind, LoadedModule, SourceLine};

/// A runaway recursion is clear from this many frames.
const MAX_FRAMES: usize = 64;

/// A thread's innermost frames.
pub fn stack_of(engine: &Engine, thread: ThreadId) -> Stack {
    Stack(frames_of(engine, thread).iter().map(describe).collect())
}

pub(crate) fn frames_of(engine: &Engine, thread: ThreadId) -> Vec<StackFrame> {
    (0..MAX_FRAMES).map_while(|level| engine.frame(thread, level).ok().flatten()).collect()
}

pub(crate) fn describe(StackFrame { frame, .. }: &StackFrame) -> Frame {
    match frame.kind() {
        FrameKind::SignalTrampoline => {
            frame_at(frame.pc(), Some("<signal handler called>".into()), None, None)
        }
        _ => frame_at(frame.pc(), frame.name(), frame.source().as_ref(), frame.module()),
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
