//! Backtraces, selecting a frame, and what is in it.

use engine::{Engine, StackFrame, ThreadId};
use eval::{Options, Style, Variable};
use symbols::Place;

use crate::Console;
use crate::command::Repeat::Whole;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::split_word;

const BACKTRACE_HELP: &str = "Show the stack: all of it, the N innermost frames, or with -N the \
                              outermost.\n\"full\" adds each frame's local variables. The OpenMP \
                              runtime's frames are folded, and a\nworker's stack goes on into the \
                              thread that opened its region, unless -no-filters is given.";

pub(super) const COMMANDS: &[Command] = &[
    command("backtrace [-no-filters] [full] [N]", backtrace, BACKTRACE_HELP)
        .example("backtrace full 3")
        .alias(&["bt", "where"]),
    command("info stack [full] [N]", backtrace, BACKTRACE_HELP)
        .example("info stack 3")
        .alias(&["s"]),
    command("frame [N | function NAME]", frame, "Select a frame, and show it.")
        .example("frame function main")
        .alias(&["f"]),
    command(
        "frame apply [all | N | -N] [-q] [-c | -s] COMMAND",
        apply,
        "Run a command in several frames. The flags are those of \"thread apply\".",
    )
    .example("frame apply all -s print n"),
    command(
        "select-frame N",
        |it, which| select(it, which).map(drop),
        "Select a frame in silence.",
    )
    .example("select-frame 2"),
    command("up [N]", |it, count| shift(it, count, 1), "Select the frame that called this one.")
        .example("up 2")
        .repeats(Whole),
    command("down [N]", |it, count| shift(it, count, -1), "Select the frame that this one called.")
        .example("down 2")
        .alias(&["do", "dow", "dwn"])
        .repeats(Whole),
    command(
        "info frame [N | function NAME]",
        info_frame,
        "Show where the selected frame is, and where it saved registers.",
    )
    .example("info frame 1")
    .alias(&["f"]),
    command(
        "info locals",
        |it, _| info_variables(it, eval::locals, "locals"),
        "Show the frame's local variables.",
    )
    .example("up\ninfo locals"),
    command(
        "info args",
        |it, _| info_variables(it, eval::arguments, "arguments"),
        "Show the frame's arguments.",
    )
    .example("frame function saxpy\ninfo args"),
];

fn selected_thread(console: &Console) -> Result<ThreadId> {
    console.engine.selected_frame()?;
    Ok(console.engine.selected_thread().ok_or(engine::Error::NoStack)?)
}

type FrameAt = fn(&Engine, ThreadId, usize) -> engine::Result<Option<StackFrame>>;

/// How many frames there are, counting no further than `limit`.
fn depth(
    console: &mut Console,
    thread: ThreadId,
    frame_at: FrameAt,
    limit: usize,
) -> Result<usize> {
    /// So many frames are unwound between two looks for Ctrl-C.
    const LEAP: usize = 4096;
    let exists = |engine: &Engine, level| matches!(frame_at(engine, thread, level), Ok(Some(_)));
    let mut known = 0;
    while known + LEAP < limit && exists(&console.engine, known + LEAP) {
        console.check_interrupt()?;
        known += LEAP;
    }
    Ok((known..limit).find(|&level| !exists(&console.engine, level)).unwrap_or(limit))
}

fn backtrace(console: &mut Console, mut arguments: &str) -> Result {
    let thread = selected_thread(console)?;
    let (mut is_full, mut is_logical) = (false, true);
    loop {
        let (word, rest) = split_word(arguments);
        match word.trim_start_matches('-') {
            "full" => is_full = true,
            "no-filters" => is_logical = false,
            _ => break,
        }
        arguments = rest;
    }
    let frame_at: FrameAt = if is_logical { Engine::frame } else { Engine::unfiltered_frame };
    let levels = levels(console, thread, frame_at, arguments)?;
    for level in levels.clone() {
        if is_full || level % 16 == 15 {
            console.check_interrupt()?;
        }
        match frame_at(&console.engine, thread, level) {
            Ok(Some(frame)) => {
                say!(console, "{}", console.numbered_frame_text(&frame));
                if is_full {
                    show_variables(console, &frame, eval::locals, "locals", 4);
                }
                if is_logical {
                    console.show_boundaries(thread, level);
                }
            }
            Ok(None) => return Ok(()),
            Err(cause) => {
                say!(console, "Backtrace stopped: {cause}");
                return Ok(());
            }
        }
    }
    if console.is_typed() && matches!(frame_at(&console.engine, thread, levels.end), Ok(Some(_))) {
        say!(console, "(More stack frames follow...)");
    }
    Ok(())
}

fn select(console: &mut Console, which: &str) -> Result<StackFrame> {
    let level = find(console, which)?.level;
    Ok(console.engine.select_frame(level)?)
}

/// The frame that `N`, `level N` or `function NAME` means, or else the selected one.
fn find(console: &mut Console, which: &str) -> Result<StackFrame> {
    let thread = selected_thread(console)?;
    let level = match split_word(which) {
        ("", _) => return Ok(console.engine.selected_frame()?),
        ("level", level) => console.integer(level)?,
        ("function", name) => {
            let mut frames = console.engine.frames(thread);
            let found = frames.find(|it| it.frame.name().as_deref() == Some(name));
            found.ok_or_else(|| error!("No frame for function \"{name}\"."))?.level
        }
        _ => console.integer(which)?,
    };
    // The way to a far frame is long, and this can be interrupted.
    depth(console, thread, Engine::frame, level)?;
    match console.engine.frame(thread, level) {
        Ok(Some(frame)) => Ok(frame),
        Err(cause @ engine::Error::FrameLimit(_)) => bail!("No frame at level {level}: {cause}."),
        _ => bail!("No frame at level {level}."),
    }
}

fn apply(console: &mut Console, text: &str) -> Result {
    let (thread, before) = (selected_thread(console)?, console.engine.selected_frame()?.level);
    let (words, sweep) = super::threads::split_sweep(text, "frame")?;
    let levels =
        levels(console, thread, Engine::frame, if words == ["all"] { "" } else { words[0] })?;
    let result =
        (levels.start..depth(console, thread, Engine::frame, levels.end)?).try_for_each(|level| {
            let frame = console.engine.select_frame(level)?;
            let heading = console.numbered_frame_text(&frame);
            sweep.run(console, &heading)
        });
    // The frame is gone if the command has resumed the thread.
    let _ = console.engine.select_frame(before);
    result
}

/// The N innermost levels, the -N outermost, or without a count all.
fn levels(
    console: &mut Console,
    thread: ThreadId,
    frame_at: FrameAt,
    count: &str,
) -> Result<std::ops::Range<usize>> {
    Ok(match (!count.is_empty()).then(|| console.integer::<isize>(count)).transpose()? {
        None => 0..usize::MAX,
        Some(count @ 0..) => 0..count as usize,
        Some(count) => {
            depth(console, thread, frame_at, usize::MAX)?.saturating_add_signed(count)..usize::MAX
        }
    })
}

fn frame(console: &mut Console, which: &str) -> Result {
    let frame = select(console, which)?;
    console.show_frame(&frame);
    Ok(())
}

/// With a count it goes as far as it can; without one, it fails at the end.
fn shift(console: &mut Console, count: &str, direction: isize) -> Result {
    let thread = selected_thread(console)?;
    let from = console.engine.selected_frame()?.level;
    let wanted = from.saturating_add_signed(console.count::<i32>(count)? as isize * direction);
    let level = depth(console, thread, Engine::frame, wanted + 1)?.saturating_sub(1);
    // The selected frame may be past a limit that was lowered since.
    let level = if wanted > from { level.max(from) } else { level };
    match direction {
        _ if level != from || !count.is_empty() => frame(console, &level.to_string()),
        1 => bail!("Initial frame selected; you cannot go up."),
        _ => bail!("Bottom (innermost) frame selected; you cannot go down."),
    }
}

type Lister = fn(&dyn eval::Context) -> Option<Vec<Variable>>;

fn info_variables(console: &mut Console, list: Lister, noun: &str) -> Result {
    let frame = console.engine.selected_frame().map_err(|_| error!("No frame selected."))?;
    show_variables(console, &frame, list, noun, 0);
    Ok(())
}

fn show_variables(
    console: &mut Console,
    frame: &StackFrame,
    list: Lister,
    noun: &str,
    indent: usize,
) {
    let options = Options { indent, ..console.options_in(frame, Style::Nested) };
    let context = console.engine.context_of(frame);
    match list(&context) {
        None => say!(console, "No symbol table info available."),
        Some(variables) if variables.is_empty() => say!(console, "No {noun}."),
        Some(variables) => {
            for (name, value) in variables {
                say!(
                    console,
                    "{:1$}{name} = {2}",
                    "",
                    2 * indent,
                    eval::format_variable(&value, &context, &options)
                );
            }
        }
    }
}

fn info_frame(console: &mut Console, which: &str) -> Result {
    const SAVED: [(u16, &str); 7] =
        [(3, "rbx"), (6, "rbp"), (12, "r12"), (13, "r13"), (14, "r14"), (15, "r15"), (16, "rip")];
    let (thread, selected) = (selected_thread(console)?, find(console, which)?);
    let (level, frame) = (selected.level, &selected.frame);
    let at = |level| console.engine.frame(thread, level).ok().flatten().map(|it| it.frame);
    let (caller, callee) = (at(level + 1), level.checked_sub(1).and_then(at));
    let hex = |address: Option<u64>| {
        address.map_or("<unknown>".into(), |address| format!("{address:#x}"))
    };
    let pc = if thread.is_wave() { "pc" } else { "rip" };

    say!(console, "Stack level {level}, frame at {}:", hex(frame.cfa()));
    let name = frame.name().map(|name| format!(" in {name}")).unwrap_or_default();
    let source = frame.source().map(|it| format!(" ({it})")).unwrap_or_default();
    let unwound = frame.caller(&console.engine.context_of(&selected)).ok().flatten();
    say!(
        console,
        " {pc} = {:#x}{name}{source}; saved {pc} = {}",
        frame.pc(),
        hex(unwound.as_ref().map(|it| it.pc()))
    );
    let verb =
        if frame.kind() == symbols::FrameKind::Inlined { "inlined into" } else { "called by" };
    let relatives = [(verb, caller), ("caller of", callee)].into_iter();
    let relatives: Vec<_> = relatives
        .filter_map(|(how, it)| Some(format!(" {how} frame at {}", hex(it?.cfa()))))
        .collect();
    if !relatives.is_empty() {
        say!(console, "{}", relatives.join(","));
    }
    if let Some(language) = frame.language() {
        say!(console, " source language {}.", eval::Language::from(language).name());
    }
    say!(console, " Arguments: {}", console.arguments_text(&selected));
    say!(console, " Previous frame's sp is {}", hex(frame.cfa()));
    let slot = |&(number, name): &(u16, &str)| {
        let (theirs, ours) =
            (unwound.as_ref()?.register_location(number), frame.register_location(number));
        match theirs.pieces.first()?.place {
            Place::Memory { address, .. } if theirs != ours => {
                Some(format!("{name} at {address:#x}"))
            }
            _ => None,
        }
    };
    let saved: Vec<_> = SAVED.iter().filter(|_| !thread.is_wave()).filter_map(slot).collect();
    if !saved.is_empty() {
        say!(console, " Saved registers:\n  {}", saved.join(", "));
    }
    Ok(())
}
