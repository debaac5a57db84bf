//! Recognises the crash of a host thread that has run out of stack.

use engine::{Engine, ReceivedSignal, Signal, ThreadId, ThreadKind};
use symbols::{FrameKind, register};

/// How far below its stack pointer a function may write, with room for a call.
const RED_ZONE: u64 = 256;
/// This many frames can only be a recursion.
const DEEP: usize = 500;
const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

fn size_text(bytes: u64) -> String {
    match bytes < MIB {
        true => format!("{} KiB", bytes.div_ceil(KIB)),
        false => format!("{} MiB", bytes.saturating_add(MIB / 2) / MIB),
    }
}

/// The message and the advice, if that is what the signal is about.
pub(crate) fn stack_overflow(
    engine: &Engine,
    thread: ThreadId,
    received: &ReceivedSignal,
) -> Option<(String, String)> {
    let ThreadKind::Host(tid) = thread.kind else { return None };
    (received.signal == Signal::SEGV).then_some(())?;
    let inferior = engine.inferior(thread.inferior).ok()?;
    let is_initial = inferior.pid() == Some(tid);
    // That takes the whole stack to be unwound, which the initial thread can do without.
    let posture = (!is_initial).then(|| engine.posture(thread).ok()).flatten();
    // glibc keeps a thread's descriptor at the top of its stack.
    let top = match is_initial {
        true => inferior.read_word(inferior.symbol_address("__libc_stack_end")?).ok()?,
        false => posture.as_ref()?.registers.thread_pointer(),
    };
    let stack = inferior.mapping_at(top)?.range;

    // Fortran's runtime catches the signal, and raises it again from its handler.
    let frames: Vec<_> = engine.unfiltered_frames(thread).take(2 * DEEP).collect();
    let handler = frames.iter().position(|it| it.frame.kind() == FrameKind::SignalTrampoline);
    let frames = &frames[handler.map_or(0, |at| at + 1)..];
    let sp = engine.register_in(frames.first()?, register::RSP)?;
    let reach = sp.saturating_sub(RED_ZONE);
    let is_overflow = match received.address.filter(|&address| address != 0 && handler.is_none()) {
        Some(address) => (reach..stack.start).contains(&address),
        // It is not on some other stack, as a coroutine would be.
        None => {
            let mut bases = frames.iter().take(DEEP).filter_map(|it| it.frame.cfa());
            reach < stack.start && bases.any(|base| stack.contains(&base))
        }
    };
    is_overflow.then_some(())?;

    let (size, needed) = (stack.end - stack.start, stack.end - reach);
    let enough = needed.saturating_mul(2).div_ceil(MIB).max(8).checked_next_power_of_two()?;
    let (whose, remedy) = match (is_initial, posture.is_some_and(|it| it.is_worker)) {
        (true, _) => (
            "the initial thread",
            format!(
                "Raise its limit in the shell, as with `ulimit -s {}`. OMP_STACKSIZE is only for \
                 workers.",
                enough.saturating_mul(KIB)
            ),
        ),
        (_, true) => {
            ("an OpenMP worker", format!("Give the workers more, as with OMP_STACKSIZE={enough}M."))
        }
        _ => ("a thread", "Give it more with pthread_attr_setstacksize.".into()),
    };
    // The initial thread's stack has grown only as far as it was used.
    let message = match (needed > size + size / 8, is_initial) {
        (true, true) => format!("{whose} has overflowed its stack: it needs {}", size_text(needed)),
        (true, false) => format!(
            "{whose} has overflowed its stack of {}: it needs {}",
            size_text(size),
            size_text(needed)
        ),
        (false, _) => format!("{whose} has overflowed its stack of {}", size_text(size)),
    };
    let otherwise = match frames.len() {
        DEEP.. => {
            format!("It is over {DEEP} calls deep, so look for a recursion without end too.")
        }
        _ => "Or move large local and private arrays to the heap.".into(),
    };
    Some((message, format!("{remedy} {otherwise}")))
}
