//! Programs, processes, core files, and having several of them.

use std::path::Path;

use engine::{Inferior, Pid};

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::{path, required, split_word, words};
use crate::render::table;

pub(super) const COMMANDS: &[Command] = &[
    command("file [FILE]", file, "Choose the program to debug.").example("file ./saxpy"),
    command("attach PID", attach, "Stop a running process, and debug it.").example("attach 4242"),
    command("detach [inferiors N...]", detach, "Let the process run on by itself.")
        .example("detach inferiors 2"),
    command("kill [inferiors N...]", kill, "End the process.")
        .example("kill inferiors 2")
        .alias(&["k"]),
    command("core-file [FILE]", core_file, "Examine a core file, or stop doing so.")
        .example("core-file core.4242")
        .alias(&["core"]),
    command(
        "gcore [FILE]",
        gcore,
        "Write the threads, waves and memory as a core file, by default core.PID.",
    )
    .example("gcore saxpy.core")
    .alias(&["generate-core-file"]),
    command(
        "info inferiors",
        info_inferiors,
        "List the inferiors: the programs that are being debugged.",
    )
    .example("add-inferior\ninfo inferiors"),
    command("inferior [N]", inferior, "Select an inferior, or say which is selected.")
        .example("inferior 2"),
    command(
        "add-inferior [-copies N] [-exec FILE]",
        add_inferior,
        "Add an inferior, with the default settings.",
    )
    .example("add-inferior -exec ./server"),
    command(
        "clone-inferior [-copies N] [ID]",
        clone_inferior,
        "Add an inferior with the program and settings of another.",
    )
    .example("clone-inferior -copies 3"),
    command("remove-inferiors N...", remove_inferiors, "Remove inferiors that have no process.")
        .example("remove-inferiors 2"),
    command(
        "info sharedlibrary [TEXT]",
        info_libraries,
        "List the loaded libraries and GPU code objects.",
    )
    .example("info sharedlibrary gomp")
    .alias(&["dll"]),
    command("info proc", info_process, "Say which process is being debugged.")
        .example("start\ninfo proc"),
    command("info proc mappings", info_mappings, "List the ranges of the process's memory.")
        .example("start\ninfo proc mappings"),
];

/// More copies of an inferior than this at once is a slip of the finger.
const MAX_COPIES: u32 = 1024;

pub(crate) fn load_program(console: &mut Console, program: Option<&Path>) -> Result {
    console.engine.set_program(console.engine.selected_inferior().number, program)?;
    console.listing = super::Listing::default();
    let executable = console.engine.selected_inferior().executable();
    executable.iter().for_each(|module| module.omit_oversized_sections());
    match program.map(Path::display) {
        Some(name) if executable.is_some_and(|module| !module.has_debug_info()) => {
            say!(
                console,
                "(No debugging symbols found in {name}; compile it with -g, and do not strip it)"
            );
        }
        Some(name) if console.is_typed() => say!(console, "Reading symbols from {name}..."),
        None if console.is_typed() => say!(console, "No executable file now."),
        _ => {}
    }
    Ok(())
}

fn file(console: &mut Console, name: &str) -> Result {
    load_program(console, (!name.is_empty()).then(|| path(name)).as_deref())
}

pub(crate) fn attach_to(console: &mut Console, pid: Pid) -> Result {
    if console.is_typed() {
        say!(console, "Attaching to process {pid}");
    }
    console.engine.attach(pid)?;
    console.show_position()
}

fn attach(console: &mut Console, pid: &str) -> Result {
    let pid = console
        .integer(required(pid, "process-id to attach")?)
        .map_err(|_| error!("Illegal process-id: {pid}."))?;
    attach_to(console, pid)
}

fn inferior_numbers(console: &mut Console, list: &str) -> Result<Vec<u32>> {
    let all: Vec<u32> = console.engine.inferiors().map(|inferior| inferior.number).collect();
    console.numbers(required(list, "inferior numbers")?, &all)
}

/// The selected inferior, or those that are listed after the word `inferiors`.
fn chosen(console: &mut Console, text: &str) -> Result<Vec<u32>> {
    match split_word(text) {
        ("", _) => {
            console.require_process().map(|()| vec![console.engine.selected_inferior().number])
        }
        (noun, list) if "inferiors".starts_with(noun) => inferior_numbers(console, list),
        _ => bail!("Junk at end of arguments: \"{text}\"."),
    }
}

fn detach(console: &mut Console, text: &str) -> Result {
    if text.is_empty() && console.engine.close_core() {
        return core_file(console, "");
    }
    chosen(console, text)?.into_iter().try_for_each(|number| Ok(console.engine.detach(number)?))
}

fn kill(console: &mut Console, text: &str) -> Result {
    let numbers = chosen(console, text)?;
    console.confirm("Kill the program being debugged?")?;
    for number in numbers {
        say!(console, "[Inferior {number} (process {}) killed]", console.engine.kill(number)?);
    }
    Ok(())
}

pub(crate) fn load_core(console: &mut Console, path: &Path) -> Result {
    let summary = console.engine.open_core(path)?;
    if let Some(file) = &summary.gpu_file {
        say!(console, "Reading the GPU's side from {}.", file.display());
    }
    say!(console, "Core was generated by `{}'.", summary.command);
    if let Some(received) = &summary.signal {
        let signal = received.signal;
        say!(console, "Program terminated with signal {signal}, {}.", signal.description());
        if let Some(wave) = console.engine.selected_thread().filter(|id| id.is_wave()) {
            console.explain_fault(wave, received);
        }
    }
    console.last_stop = summary
        .signal
        .zip(console.engine.selected_thread())
        .map(|(signal, thread)| engine::Stop { thread, reason: engine::Reason::Signal(signal) });
    console.show_frame(&console.engine.selected_frame()?);
    if console.engine.threads().len() > 1 {
        console.run_block(vec!["thread".into()])
    } else {
        Ok(())
    }
}

fn core_file(console: &mut Console, name: &str) -> Result {
    if !name.is_empty() {
        return load_core(console, &path(name));
    }
    console.engine.close_core();
    say!(console, "No core file now.");
    Ok(())
}

fn gcore(console: &mut Console, name: &str) -> Result {
    let default = format!("core.{}", console.engine.selected_inferior().pid().unwrap_or_default());
    let path = path(if name.is_empty() { &default } else { name });
    console.engine.write_core(&path)?;
    say!(console, "Saved corefile {}", path.display());
    Ok(())
}

fn description(inferior: &Inferior) -> String {
    inferior.pid().map_or("<null>".into(), |pid| format!("process {pid}"))
}

fn program_name(inferior: &Inferior) -> Option<String> {
    inferior.program().map(|path| path.display().to_string())
}

fn info_inferiors(console: &mut Console, _: &str) -> Result {
    let heading = [" ", "Num ", "Description      ", "Connection          ", "Executable"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for inferior in console.engine.inferiors() {
        let mark =
            if inferior.number == console.engine.selected_inferior().number { "*" } else { "" };
        let connection = inferior
            .pid()
            .map_or("", |_| if inferior.is_live() { "1 (native)" } else { "2 (core)" });
        let program = program_name(inferior).unwrap_or_default();
        rows.push(vec![
            mark.into(),
            inferior.number.to_string(),
            description(inferior),
            connection.into(),
            program,
        ]);
    }
    console.output.print(&table(&rows));
    Ok(())
}

fn inferior(console: &mut Console, number: &str) -> Result {
    if !number.is_empty() {
        let number = console.integer(number)?;
        console.engine.select_inferior(number)?;
    }
    let inferior = console.engine.selected_inferior();
    let verb = if number.is_empty() { "Current inferior is" } else { "Switching to inferior" };
    let program = program_name(inferior).unwrap_or_else(|| "<noexec>".into());
    say!(console, "[{verb} {} [{}] ({program})]", inferior.number, description(inferior));
    if number.is_empty() { Ok(()) } else { console.show_selected_thread() }
}

/// Takes `-copies N` out of the arguments.
fn copies<'a>(console: &mut Console, text: &'a str) -> Result<(u32, Vec<&'a str>)> {
    let mut words = words(text);
    let Some(at) = words.iter().position(|word| *word == "-copies") else { return Ok((1, words)) };
    let count =
        console.integer(words.get(at + 1).ok_or_else(|| error!("No argument to -copies"))?)?;
    if count > MAX_COPIES {
        bail!("At most {MAX_COPIES} copies can be made at once.");
    }
    words.drain(at..=at + 1);
    Ok((count, words))
}

fn add_inferior(console: &mut Console, text: &str) -> Result {
    let (count, rest) = copies(console, text)?;
    let program = match rest[..] {
        [] => None,
        ["-exec", name] => Some(path(name)),
        _ => bail!("Invalid argument"),
    };
    for _ in 0..count {
        let number = console.engine.add_inferior();
        say!(console, "[New inferior {number}]\nAdded inferior {number}");
        console.engine.set_program(number, program.as_deref())?;
    }
    Ok(())
}

fn clone_inferior(console: &mut Console, text: &str) -> Result {
    let (count, rest) = copies(console, text)?;
    let original = match rest[..] {
        [] => console.engine.selected_inferior().number,
        [number] => console.integer(number)?,
        _ => bail!("Invalid argument"),
    };
    for _ in 0..count {
        let number = console.engine.clone_inferior(original)?;
        say!(console, "[New inferior {number}]\nAdded inferior {number}");
    }
    Ok(())
}

fn remove_inferiors(console: &mut Console, list: &str) -> Result {
    inferior_numbers(console, list)?
        .into_iter()
        .try_for_each(|number| Ok(console.engine.remove_inferior(number)?))
}

fn info_libraries(console: &mut Console, filter: &str) -> Result {
    let inferior = console.engine.selected_inferior();
    let on_host = inferior
        .libraries()
        .iter()
        .map(|library| (library.path.as_path(), library.module.as_ref()));
    let on_gpu =
        inferior.modules_for(true).iter().filter(|loaded| loaded.module.gpu_name().is_some());
    let heading =
        ["From               ", "To                 ", "Syms Read  ", "Shared Object Library"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for (path, loaded) in on_host.chain(on_gpu.map(|loaded| (loaded.module.path(), Some(loaded)))) {
        let text =
            loaded.and_then(|loaded| Some(loaded.to_loaded_range(&loaded.module.text_range()?)));
        let ends =
            text.map(|text| [text.start, text.end].map(|address| format!("{address:#018x}")));
        let read = loaded
            .map_or("No", |loaded| if loaded.module.has_debug_info() { "Yes" } else { "Yes (*)" });
        let [from, to] = ends.unwrap_or_default();
        rows.extend(
            Some(vec![from, to, read.into(), path.display().to_string()])
                .filter(|row| row[3].contains(filter)),
        );
    }
    match (rows.len(), filter) {
        (1, "") => say!(console, "No shared libraries loaded at this time."),
        (1, _) => say!(console, "No shared libraries matched."),
        _ => console.output.print(&table(&rows)),
    }
    if rows.iter().any(|row| row[2].ends_with("(*)")) {
        say!(console, "(*): Shared library is missing debugging information.");
    }
    Ok(())
}

fn info_process(console: &mut Console, _: &str) -> Result {
    let inferior = console.engine.selected_inferior();
    let pid = inferior.pid().ok_or_else(|| error!("No current process: you must name one."))?;
    say!(console, "process {pid}\nexe = '{}'", program_name(inferior).unwrap_or_default());
    Ok(())
}

fn info_mappings(console: &mut Console, _: &str) -> Result {
    info_process(console, "")?;
    let inferior = console.engine.selected_inferior();
    say!(console, "Mapped address spaces:\n");
    say!(
        console,
        "{:>20}{:>19}{:>11}{:>11}  Perms  objfile",
        "Start Addr",
        "End Addr",
        "Size",
        "Offset"
    );
    for mapping in inferior.mappings() {
        let (start, end, offset) = (mapping.range.start, mapping.range.end, mapping.offset);
        let (size, path) = (end.saturating_sub(start), mapping.path.display());
        say!(
            console,
            "{start:>#20x}{end:>#19x} {size:>#10x} {offset:>#10x}  {:<6} {path}",
            mapping.permissions
        );
    }
    Ok(())
}
