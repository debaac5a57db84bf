//! Starting, resuming and stepping.

use engine::{BreakpointKind, Motion, Reason, Request};

use crate::Console;
use crate::command::Repeat::Whole;
use crate::command::{Command, command};
use crate::error::{Result, bail};
use crate::output::say;
use crate::parse::required;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "run [ARGUMENTS]",
        run,
        "Start the program.\nA shell reads the arguments, so they may redirect with < and >. They \
         stay for the next run.",
    )
    .example("run -n 256 < input.txt")
    .alias(&["r"]),
    command(
        "start [ARGUMENTS]",
        start,
        "Start the program, and stop at the beginning of its main function.",
    )
    .example("start -n 256"),
    command("starti [ARGUMENTS]", starti, "Start the program, and stop at its first instruction.")
        .example("starti\nx/3i $pc"),
    command(
        "continue [N]",
        continue_,
        "Go on. With N, pass the breakpoint that it stopped at N - 1 times.",
    )
    .example("continue 10")
    .alias(&["c", "fg", "cont"])
    .repeats(Whole),
    command("next [N]", |it, n| step(it, n, Motion::Next), "Go to the next line, over calls.")
        .example("next 3")
        .alias(&["n"])
        .repeats(Whole),
    command("step [N]", |it, n| step(it, n, Motion::Step), "Go to the next line, into calls.")
        .example("step 2")
        .alias(&["s"])
        .repeats(Whole),
    command(
        "nexti [N]",
        |it, n| step(it, n, Motion::NextInstruction),
        "Run one instruction, or a whole call.",
    )
    .example("nexti 4")
    .alias(&["ni"])
    .repeats(Whole),
    command("stepi [N]", |it, n| step(it, n, Motion::StepInstruction), "Run one instruction.")
        .example("stepi 4")
        .alias(&["si"])
        .repeats(Whole),
    command("finish", finish, "Go on until the selected frame returns, and print its result.")
        .example("step\nfinish")
        .alias(&["fin"])
        .repeats(Whole),
    command(
        "until [LOCATION]",
        until,
        "Go to a later line, which leaves a loop, or to a location in this frame.\nIt also stops \
         when the frame returns.",
    )
    .example("until 42")
    .alias(&["u"])
    .repeats(Whole),
    command(
        "advance LOCATION",
        advance,
        "Go on to a location, or until the selected frame returns.",
    )
    .example("advance saxpy.c:22")
    .repeats(Whole),
    command("jump LOCATION", jump, "Go on from another place.")
        .example("tbreak 30\njump 30")
        .alias(&["j"]),
    command(
        "return [EXPRESSION]",
        return_,
        "Make the selected frame return now, with this result.",
    )
    .example("return -1"),
    command(
        "info program",
        info_program,
        "Say whether the program is running, and where it has stopped.",
    )
    .example("continue\ninfo program"),
];

impl Console {
    /// Lets the program go, and reports its stop.
    pub(crate) fn go(&mut self, motion: Motion) -> Result {
        let before = self.engine.selected_thread();
        let stop = self.engine.go(motion)?;
        self.show_stop(&stop, before)
    }

    pub(crate) fn require_process(&self) -> Result {
        if self.engine.selected_inferior().is_live() {
            Ok(())
        } else {
            Err(engine::Error::NotRunning.into())
        }
    }
}

fn confirm_restart(console: &mut Console) -> Result {
    if console.engine.selected_inferior().is_live() {
        console.confirm(
            "The program being debugged has been started already.\nStart it from the beginning?",
        )?;
    }
    Ok(())
}

fn launch(console: &mut Console, arguments: &str) -> Result {
    // A refused `&` must not stay in the arguments for the next run.
    engine::InferiorSettings::refuse_background(arguments.as_bytes())?;
    if !arguments.is_empty() {
        console.engine.inferior_settings().arguments = arguments.into();
    }
    let inferior = console.engine.selected_inferior();
    if let Some(program) = inferior.program().filter(|_| console.is_typed()) {
        say!(
            console,
            "Starting program: {} {}",
            program.display(),
            inferior.settings.arguments.display()
        );
    }
    Ok(console.engine.launch()?)
}

fn run(console: &mut Console, arguments: &str) -> Result {
    confirm_restart(console)?;
    launch(console, arguments)?;
    console.go(Motion::Continue)
}

fn start(console: &mut Console, arguments: &str) -> Result {
    confirm_restart(console)?;
    let place = console.engine.main_place();
    console.engine.locate(&place)?;
    console.add_breakpoint(
        BreakpointKind::Code(place),
        Request { is_temporary: true, ..Request::default() },
    )?;
    launch(console, arguments)?;
    console.go(Motion::Continue)
}

fn starti(console: &mut Console, arguments: &str) -> Result {
    confirm_restart(console)?;
    launch(console, arguments)?;
    say!(console, "\nProgram stopped.");
    console.show_position()
}

fn continue_(console: &mut Console, count: &str) -> Result {
    console.require_process()?;
    if !count.is_empty() {
        let count = console.integer::<u64>(count)?.saturating_sub(1);
        let mut numbers = console.stopped_at.clone();
        numbers.retain(|&number| console.engine.breakpoint(number).is_ok());
        if numbers.is_empty() {
            say!(console, "Not stopped at any breakpoint; argument ignored.");
        }
        numbers.into_iter().try_for_each(|number| console.ignore_hits(number, count, "  "))?;
    }
    if console.is_typed() {
        say!(console, "Continuing.");
    }
    console.go(Motion::Continue)
}

fn step(console: &mut Console, count: &str, motion: Motion) -> Result {
    console.require_process()?;
    let before = console.engine.selected_thread();
    let mut has_changed_frame = false;
    for left in (0..console.count::<u64>(count)?).rev() {
        let mut stop = console.engine.go(motion.clone())?;
        if let Reason::Stepped { is_new_frame } = &mut stop.reason {
            has_changed_frame |= *is_new_frame;
            *is_new_frame = has_changed_frame;
            if left > 0 {
                continue;
            }
        }
        return console.show_stop(&stop, before);
    }
    Ok(())
}

fn finish(console: &mut Console, arguments: &str) -> Result {
    console.require_process()?;
    if !arguments.is_empty() {
        bail!("The \"finish\" command does not take any arguments.");
    }
    let frame = console.engine.selected_frame()?;
    let thread = console.engine.selected_thread();
    let has_caller = thread
        .is_some_and(|thread| matches!(console.engine.frame(thread, frame.level + 1), Ok(Some(_))));
    if console.is_typed() && has_caller {
        say!(console, "Run till exit from {}", console.numbered_frame_text(&frame));
    }
    console.go(Motion::Finish)
}

fn until(console: &mut Console, location: &str) -> Result {
    console.require_process()?;
    let motion = if location.is_empty() {
        Motion::Until
    } else {
        Motion::UntilPlace(console.place(location)?)
    };
    console.go(motion)
}

fn advance(console: &mut Console, location: &str) -> Result {
    console.require_process()?;
    let place = console.place(required(location, "a location")?)?;
    console.go(Motion::Advance(place))
}

fn jump(console: &mut Console, location: &str) -> Result {
    console.require_process()?;
    let place = console.place(required(location, "starting address")?)?;
    console.engine.move_to(&place)?;
    if console.is_typed() {
        say!(console, "Continuing at {:#x}.", console.engine.selected_frame()?.frame.pc());
    }
    console.go(Motion::Continue)
}

fn return_(console: &mut Console, result: &str) -> Result {
    console.require_process()?;
    let result = (!result.is_empty()).then(|| console.expression(result)).transpose()?;
    let name = console.engine.selected_frame()?.frame.name();
    console.confirm(&format!(
        "Make {} return now?",
        name.as_deref().unwrap_or("selected stack frame")
    ))?;
    console.engine.force_return(result.as_ref())?;
    console.show_frame(&console.engine.selected_frame()?);
    Ok(())
}

fn info_program(console: &mut Console, _: &str) -> Result {
    let inferior = console.engine.selected_inferior();
    let Some(pid) = inferior.pid().filter(|_| inferior.is_live()) else {
        say!(console, "The program being debugged is not being run.");
        return Ok(());
    };
    let origin = if inferior.is_attached() { "attached" } else { "child" };
    say!(console, "\tUsing the running image of {origin} process {pid}.");
    let thread = console.engine.selected_thread().ok_or(engine::Error::NoStack)?;
    let innermost = console.engine.frame(thread, 0)?.ok_or(engine::Error::NoStack)?;
    say!(console, "Program stopped at {:#x}.", innermost.frame.pc());
    console
        .stopped_at
        .iter()
        .for_each(|number| say!(console, "It stopped at breakpoint {number}."));
    Ok(())
}
