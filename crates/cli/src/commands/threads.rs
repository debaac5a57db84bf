//! Listing, selecting and sweeping over threads and waves.

use engine::ThreadId;

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Error, Result, bail, error};
use crate::output::say;
use crate::parse::split_word;
use crate::render::{table, target_and_name};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "info threads [ID...]",
        info_threads,
        "List the host's threads and then the GPU's waves.",
    )
    .example("info threads 2-5")
    .alias(&["t"]),
    command("thread [ID]", thread, "Select a thread or a wave, or say which is selected.")
        .example("thread 3")
        .alias(&["t"]),
    command(
        "thread apply [all | ID...] [-q] [-c | -s] COMMAND",
        apply,
        "Run a command in several threads.\n-q leaves out the headings, -c goes on after an \
         error, and -s skips the threads in which\nthe command fails or prints nothing. After \
         \"all\", -ascending turns the order round.",
    )
    .example("thread apply all backtrace 1"),
    command("thread name [NAME]", name, "Give the selected thread a name.")
        .example("thread name reader"),
];

fn info_threads(console: &mut Console, list: &str) -> Result {
    let mut threads = if list.is_empty() { console.engine.threads() } else { Vec::new() };
    for word in list.split_whitespace() {
        threads.extend(console.threads_named(word)?);
    }
    let selected = console.engine.selected_thread();
    let mut rows = vec![[" ", "Id  ", "Target Id", "Frame "].map(String::from).to_vec()];
    for id in threads {
        console.check_interrupt()?;
        let Some(info) = console.engine.thread_info(id) else { continue };
        let frame = match console.engine.frame(id, 0) {
            Ok(frame) => frame.map(|frame| console.frame_text(&frame)).unwrap_or_default(),
            Err(cause) => format!("<error: {cause}>"),
        };
        console.engine.release_frames(id);
        let mark = if selected == Some(id) { "*" } else { "" };
        rows.push(vec![mark.into(), info.label.clone(), target_and_name(&info), frame]);
    }
    match (rows.len(), list) {
        (1, "") => say!(console, "No threads."),
        (1, _) => say!(console, "No threads match '{list}'."),
        _ => console.output.print(&table(&rows)),
    }
    if let Some(info) =
        selected.and_then(|id| console.engine.thread_info(id)).filter(|info| info.has_exited)
    {
        say!(
            console,
            "\nThe current thread <Thread ID {}> has terminated.  See `help thread'.",
            info.label
        );
    }
    Ok(())
}

fn thread(console: &mut Console, id: &str) -> Result {
    if !id.is_empty() {
        let thread = console.thread_named(id)?;
        console.engine.select_thread(thread);
        return console.show_selected_thread();
    }
    let info = console.engine.selected_thread().and_then(|id| console.engine.thread_info(id));
    let info = info.ok_or_else(|| error!("No thread selected"))?;
    let exited = if info.has_exited { " (exited)" } else { "" };
    say!(console, "[Current thread is {} ({}){exited}]", info.label, info.target_id);
    Ok(())
}

impl Console {
    pub(crate) fn show_selected_thread(&mut self) -> Result {
        if let Some(info) = self.engine.selected_thread().and_then(|id| self.engine.thread_info(id))
        {
            say!(self, "[Switching to thread {} ({})]", info.label, info.target_id);
            self.show_frame(&self.engine.selected_frame()?);
        }
        Ok(())
    }
}

fn name(console: &mut Console, name: &str) -> Result {
    Ok(console.engine.name_thread((!name.is_empty()).then(|| name.into()))?)
}

/// A command that is run in several threads, lanes or frames.
pub(super) struct Sweep<'a> {
    line: &'a str,
    flags: Vec<&'a str>,
}

/// Splits `WHICH... [-q] [-c | -s] COMMAND` into the words that say which, and the rest.
pub(super) fn split_sweep<'a>(mut text: &'a str, noun: &str) -> Result<(Vec<&'a str>, Sweep<'a>)> {
    let (mut which, mut flags) = (Vec::new(), Vec::new());
    loop {
        let (word, rest) = split_word(text);
        match word {
            "-q" | "-c" | "-s" => flags.push(word),
            _ if word == "all"
                || word.starts_with(|it: char| "-$".contains(it) || it.is_ascii_digit()) =>
            {
                which.push(word)
            }
            _ if which.is_empty() => bail!("Please specify a {noun} ID list"),
            "" => bail!("Please specify a command following the {noun} ID list"),
            _ => return Ok((which, Sweep { line: text, flags })),
        }
        text = rest;
    }
}

impl Sweep<'_> {
    /// Runs the command once, under a heading.
    pub fn run(&self, console: &mut Console, heading: &str) -> Result {
        console.output.begin_capture();
        let result = console.run_block(vec![self.line.into()]);
        let printed = console.output.end_capture();
        let is_fatal = matches!(result, Err(Error::Exit(_) | Error::Interrupted));
        if self.flags.contains(&"-s") && !is_fatal && (result.is_err() || printed.is_empty()) {
            return Ok(());
        }
        let heading =
            if self.flags.contains(&"-q") { String::new() } else { format!("{heading}\n") };
        console.output.print_verbatim(&(report::harmless(&heading).into_owned() + &printed));
        match result {
            Err(error) if self.flags.contains(&"-c") && !is_fatal => say!(console, "{error}"),
            other => other?,
        }
        Ok(())
    }
}

fn apply(console: &mut Console, text: &str) -> Result {
    let (words, sweep) = split_sweep(text, "thread")?;
    let mut threads: Vec<ThreadId> = Vec::new();
    for word in words {
        match word {
            "all" => threads.extend(console.engine.threads().into_iter().rev()),
            "-ascending" => threads.reverse(),
            _ => match console.threads_named(word)? {
                named if named.is_empty() => console.warn(&format!("Unknown thread {word}")),
                named => threads.extend(named),
            },
        }
    }
    let inferior = console.engine.selected_inferior().number;
    let (thread, level) =
        (console.engine.selected_thread(), console.engine.selected_frame().map(|it| it.level));
    let result = threads.into_iter().try_for_each(|id| {
        let Some(info) = console.engine.thread_info(id).filter(|info| !info.has_exited) else {
            return Ok(());
        };
        console.engine.select_thread(id);
        sweep.run(console, &format!("\nThread {} ({}):", info.label, target_and_name(&info)))?;
        console.engine.release_frames(id);
        Ok(())
    });
    match thread.filter(|&id| console.engine.thread_info(id).is_some()) {
        Some(thread) => console.engine.select_thread(thread),
        None => console.engine.select_inferior(inferior)?,
    }
    // The frame is gone if the command has resumed the thread.
    let _ = level.map(|level| console.engine.select_frame(level));
    result
}
