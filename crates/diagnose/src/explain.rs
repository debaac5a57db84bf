//! Says what a signal or a GPU fault is about, and where in the source it happened.

use engine::{Engine, Pid, ReceivedSignal, Signal, ThreadId};
use gpu::{Access, AddressSpace, Fault};
use report::{Finding, Frame, Kind, Stack};
use symbols::{FrameKind, LoadedModule, SourceLine};

use crate::snapshot::{describe, frame_at, frames_of, functions_at};

/// No program has memory below this, so such an address is a null pointer plus an offset.
pub(crate) const NULL_REGION: u64 = 1 << 16;

/// What went wrong, before it is tied to a place.
struct Cause {
    kind: Kind,
    message: String,
    address: Option<u64>,
    lane: Option<u32>,
    advice: Option<&'static str>,
}

/// The finding for a thread that is stopped with a signal.
pub fn explain(engine: &mut Engine, thread: ThreadId, received: &ReceivedSignal) -> Finding {
    let Cause { kind, message, address, lane, advice } = cause(engine, thread, received);
    let (kind, message, advice) = match crate::overflow::stack_overflow(engine, thread, received) {
        Some((message, advice)) => (Kind::StackOverflow, message, Some(advice)),
        None => (kind, message, advice.map(String::from)),
    };
    let (stack, culprit, source) = match received.fault {
        Some(Fault::Memory { pc, .. } | Fault::Instruction { pc, .. }) => {
            place_of_access(engine, thread, pc)
        }
        // With precise memory, the wave is just past the access.
        None if is_wave_fault(thread, received)
            && !received.is_imprecise
            && let Some(now) = frames_of(engine, thread).first() =>
        {
            place_of_access(engine, thread, now.frame.pc().wrapping_sub(1))
        }
        None => place_of_crash(engine, thread),
    };
    let text = source.as_ref().and_then(|line| engine.sources.line(line));
    let target_id = engine.thread_info(thread).map(|info| info.target_id).unwrap_or_default();
    let finding = Finding {
        file: culprit.file,
        line: culprit.line,
        source: text,
        function: culprit.function,

        address: address.map(|address| format!("{address:#x}")),

        lane,
        advice,
        stack,
        ..Finding::new(kind, message, target_id)
    };
    crate::mappings::explain_fault(engine, thread, received, finding)
}

/// The finding for a process that a signal has ended without a stop.
pub(crate) fn explain_death(pid: Pid, signal: Signal) -> Finding {
    let advice = "That is how the kernel ends a program that runs out of memory, and a batch \
                  system one that runs out of time.";
    Finding {
        advice: (signal == Signal::KILL).then(|| advice.into()),
        ..Finding::new(
            Kind::Signal,
            format!("{signal}, {}", signal.description()),
            format!("process {pid}"),
        )
    }
}

/// Whether the host has memory at `address`. It cannot read device memory, though that is in its
/// address space too.
pub(crate) fn is_readable(engine: &Engine, thread: ThreadId, address: u64) -> bool {
    let mapping = engine.inferior(thread.inferior).ok().and_then(|it| it.mapping_at(address));
    mapping.is_some_and(|it| it.permissions.starts_with('r'))
}

/// What a finding calls an access.
pub(crate) fn noun(access: Access) -> &'static str {
    match access {
        Access::Read => "read",
        Access::Write => "write",
        Access::Atomic => "atomic update",
        Access::Execute => "instruction fetch",
    }
}

fn is_wave_fault(thread: ThreadId, received: &ReceivedSignal) -> bool {
    thread.is_wave() && matches!(received.signal, Signal::SEGV | Signal::BUS)
}

fn cause(engine: &Engine, thread: ThreadId, received: &ReceivedSignal) -> Cause {
    let plain = |kind, message| Cause {
        kind,
        message,
        address: received.address,
        lane: None,
        advice: None,
    };
    let signal = received.signal;
    match received.fault {
        Some(Fault::Memory { pc, lane, space, address, size, access }) => {
            let (kind, what, advice) = classify(engine, thread, (space, address), pc);
            let message = format!("{size}-byte {} of {what}{address:#x}", noun(access));
            Cause { kind, message, address: Some(address), lane: Some(lane), advice }
        }
        Some(Fault::Instruction { ref mnemonic, .. }) => plain(
            Kind::Signal,
            format!("the simulated GPU cannot execute the instruction {mnemonic}"),
        ),
        None if is_wave_fault(thread, received) => Cause {
            advice: Some(match received.is_imprecise {
                true => {
                    "The access may be before this line. Hardware does not tell its address; --gpu \
                     sim finds both."
                }
                false => "Hardware does not tell its address; --gpu sim finds it.",
            }),
            ..plain(Kind::UnmappedAccess, "an access to memory that the GPU cannot reach".into())
        },
        None if thread.is_wave() && matches!(signal, Signal::ABRT | Signal::TRAP) => plain(
            Kind::DeviceAbort,
            "the kernel has aborted: by abort, a failed assert, an error stop or a trap".into(),
        ),
        None => {
            let at = received
                .address
                .map(|address| format!(", at address {address:#x}"))
                .unwrap_or_default();
            plain(Kind::Signal, format!("{signal}, {}{at}", signal.description()))
        }
    }
}

/// The kind of a refused access, the words before its address, and advice.
fn classify(
    engine: &Engine,
    thread: ThreadId,
    (space, address): (AddressSpace, u64),
    pc: u64,
) -> (Kind, &'static str, Option<&'static str>) {
    // Before gfx940, clang reaches its stack through the buffer that s[0:3] describes.
    let is_on_stack = space == AddressSpace::PRIVATE_LANE
        || engine
            .disassemble(pc)
            .is_ok_and(|it| it.text.starts_with("buffer_") && it.text.contains("s[0:3]"));
    let (what, advice) = match space {
        AddressSpace::LOCAL => return (Kind::OutOfBounds, "shared address local#", None),
        _ if is_on_stack => {
            let advice = "That is past the lane's stack. Look for a bad index into a local array, \
                          or a deep recursion.";
            return (Kind::StackOverflow, "stack address ", Some(advice));
        }
        _ if engine.has_overrun_stack(thread) => {
            let advice = "That is past the thread's stack. Look for a large local array or a deep \
                          recursion, or build with -foffload-options=-mstack-size=BYTES.";
            return (Kind::StackOverflow, "stack address ", Some(advice));
        }
        // Only GCC makes a whole wave one thread.
        _ if address < NULL_REGION && engine.lanes_as_threads(thread).is_some() => (
            "address ",
            "That is a null pointer. Check where it is set, or what the launch passes.",
        ),
        _ if address < NULL_REGION => (
            "address ",
            "That is a null pointer. GCC makes a pointer null on the GPU if what it points to is \
             not mapped.",
        ),
        _ if is_readable(engine, thread, address) => (
            "host address ",
            "The GPU cannot reach the host's memory. Map what this pointer points to.",
        ),
        _ => (
            "address ",
            "Neither the GPU nor the host has memory there. Check the index and the mapped bounds.",
        ),
    };
    (Kind::UnmappedAccess, what, Some(advice))
}

/// A wave stops after its access, and may have left the line or even the function by then.
/// The culprit is the innermost frame that the user has written.
fn place_of_access(
    engine: &Engine,
    thread: ThreadId,
    pc: u64,
) -> (Stack, Frame, Option<SourceLine>) {
    let modules =
        engine.inferior(thread.inferior).map(|it| it.modules_for(true).clone()).unwrap_or_default();
    let Some(loaded) = LoadedModule::holding(&modules, pc) else {
        let frame = frame_at(pc, None, None, None);
        return (Stack(vec![frame.clone()]), frame, None);
    };
    let describe_function =
        |(name, line): (_, Option<_>)| (frame_at(pc, name, line.as_ref(), Some(loaded)), line);
    let mut frames: Vec<_> = functions_at(loaded, pc).into_iter().map(describe_function).collect();
    let symbol = loaded.symbol_at(pc).map(|(symbol, _)| symbol);
    let now = frames_of(engine, thread);
    let mut outward = now.iter().skip_while(|it| it.frame.kind() == FrameKind::Inlined);
    let start = |symbol: Option<symbols::Symbol>| symbol.map(|symbol| symbol.address);
    if outward.next().is_some_and(|it| start(it.frame.symbol()) == start(symbol)) {
        let is_on_gpu = |it: &engine::StackFrame| {
            it.frame.module().is_some_and(|it| it.module.gpu_name().is_some())
        };
        frames.extend(outward.map(|it| (describe(it), it.source().filter(|_| is_on_gpu(it)))));
    }
    let own = frames.iter().find(|(_, line)| line.as_ref().is_some_and(runtimes::is_users_line));
    let (culprit, line) = own.unwrap_or(&frames[0]).clone();
    (Stack(frames.into_iter().map(|(frame, _)| frame).collect()), culprit, line)
}

/// The culprit is the innermost frame whose source is at hand, which libc's `abort` is not.
fn place_of_crash(engine: &mut Engine, thread: ThreadId) -> (Stack, Frame, Option<SourceLine>) {
    let frames = frames_of(engine, thread);
    let has_source = |it: &&engine::StackFrame| {
        let own = it.source().filter(runtimes::is_users_line);
        own.is_some_and(|it| engine.sources.text(&it.file).is_ok())
    };
    let culprit = frames.iter().find(has_source).or(frames.first());
    let stack = Stack(frames.iter().map(describe).collect());
    (stack, culprit.map(describe).unwrap_or_default(), culprit.and_then(|it| it.source()))
}
