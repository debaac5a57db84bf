//! Lists breakpoints, as a table or as the commands that set them.

use std::fs::File;
use std::io::Write;

use engine::{Breakpoint, BreakpointKind, Catch, Location, WatchAccess};

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail, in_file};
use crate::output::say;
use crate::parse::{path, required};
use crate::render::{table, watch_text};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "info breakpoints [N...]",
        |it, list| info(it, list, false),
        "List breakpoints, watchpoints and catchpoints.",
    )
    .example("info breakpoints 2")
    .alias(&["b"]),
    command("info watchpoints [N...]", |it, list| info(it, list, true), "List watchpoints.")
        .example("watch sum\ninfo watchpoints"),
    command(
        "save breakpoints FILE",
        save,
        "Write the breakpoints to a file that \"source\" can read.",
    )
    .example("save breakpoints points.wavebreak"),
];

fn info(console: &mut Console, list: &str, only_watchpoints: bool) -> Result {
    let numbers = console.breakpoint_numbers(list)?;
    let is_wanted = |it: &&Breakpoint| {
        numbers.contains(&it.number)
            && (!only_watchpoints || matches!(it.kind, BreakpointKind::Watch(_)))
    };
    let mut rows = vec![
        ["Num    ", "Type          ", "Disp", "Enb", "Address           ", "What"]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(
        console
            .engine
            .breakpoints()
            .filter(is_wanted)
            .flat_map(|breakpoint| describe(console, breakpoint)),
    );
    match (rows.len(), only_watchpoints, list) {
        (1, true, "") => say!(console, "No watchpoints."),
        (1, false, "") => say!(console, "No breakpoints or watchpoints."),
        (1, ..) => say!(console, "No breakpoint or watchpoint matching '{list}'."),
        _ => console.output.print(&table(&rows)),
    }
    Ok(())
}

fn describe(console: &Console, breakpoint: &Breakpoint) -> Vec<Vec<String>> {
    let flag = |on: bool| if on { "y" } else { "n" }.to_owned();
    let unplaced = |what: String| (String::new(), what);
    let is_list = match &breakpoint.locations[..] {
        [only] => !only.is_enabled || only.has_invalid_condition(),
        locations => !locations.is_empty(),
    };
    let placed = |place: &engine::Place| match breakpoint.locations.first() {
        None => ("<PENDING>".into(), place.to_string()),
        Some(_) if is_list => ("<MULTIPLE>".into(), String::new()),
        Some(only) => address_and_what(console, only),
    };
    let (kind, (address, what)) = match &breakpoint.kind {
        BreakpointKind::Code(place) => ("breakpoint", placed(place)),
        BreakpointKind::Dprintf(place, _) => ("dprintf", placed(place)),
        BreakpointKind::Watch(watch) => match watch.access {
            WatchAccess::Write => ("hw watchpoint", unplaced(watch_text(watch))),
            WatchAccess::Read => ("read watchpoint", unplaced(watch_text(watch))),
            WatchAccess::Any => ("acc watchpoint", unplaced(watch_text(watch))),
        },
        BreakpointKind::Catch(event @ (Catch::Throw | Catch::Rethrow | Catch::Catch)) => {
            ("catchpoint", unplaced(format!("exception {}", event.name())))
        }
        BreakpointKind::Catch(event) => ("catchpoint", unplaced(event.name().into())),
    };
    let disposition = match (breakpoint.is_temporary, breakpoint.is_for_once) {
        (true, _) => "del",
        (_, true) => "dis",
        _ => "keep",
    };
    let number = breakpoint.number;
    let mut rows = vec![vec![
        number.to_string(),
        kind.into(),
        disposition.into(),
        flag(breakpoint.is_enabled),
        address,
        what,
    ]];
    rows.extend(notes(console, breakpoint).into_iter().map(|note| vec![note]));
    for (index, location) in
        (1..).zip(&breakpoint.locations).filter(|_| is_list && kind != "catchpoint")
    {
        let state =
            if location.has_invalid_condition() { "N*".into() } else { flag(location.is_enabled) };
        let (address, what) = address_and_what(console, location);
        rows.push(vec![
            format!("{number}.{index}"),
            String::new(),
            String::new(),
            state,
            address,
            what,
        ]);
    }
    rows
}

fn notes(console: &Console, breakpoint: &Breakpoint) -> Vec<String> {
    let mut notes = Vec::new();
    notes
        .extend(breakpoint.condition.iter().map(|condition| format!("\tstop only if {condition}")));
    notes.extend(
        thread_label(console, breakpoint).map(|label| format!("\tstop only in thread {label}")),
    );
    let noun = if matches!(breakpoint.kind, BreakpointKind::Catch(_)) {
        "catchpoint"
    } else {
        "breakpoint"
    };
    if let hits @ 1.. = breakpoint.hit_count {
        notes.push(format!("\t{noun} already hit {}", report::counted(hits, "time")));
    }
    if let count @ 1.. = breakpoint.ignore_count {
        notes.push(format!("\tignore next {count} hits"));
    }
    if let BreakpointKind::Dprintf(_, arguments) = &breakpoint.kind {
        notes.push(format!("        printf {arguments}"));
    }
    notes.extend(breakpoint.commands.iter().map(|line| format!("        {line}")));
    notes
}

fn thread_label(console: &Console, breakpoint: &Breakpoint) -> Option<String> {
    console.engine.thread_label(breakpoint.thread?)
}

fn address_and_what(console: &Console, location: &Location) -> (String, String) {
    let code = &location.code;
    let symbol = location.module.as_ref().and_then(|module| module.symbol_at(code.address));
    let function = code.function.as_ref().map(|function| format!("in {} ", function.signature()));
    let mut what = match (&code.source, symbol) {
        (Some(source), _) => {
            format!("{}at {source}", function.unwrap_or_default())
        }
        (None, Some(symbol)) => {
            format!("<{}>", symbol.name_with(code.address.0 - symbol.address.0))
        }
        (None, None) => String::new(),
    };
    what.extend(location.gpu().map(|architecture| format!(" on {architecture}")));
    if console.engine.inferiors().count() > 1 {
        what += &format!(" inf {}", location.inferior);
    }
    (location.address.map_or("<NOT LOADED>".into(), |address| format!("{address:#018x}")), what)
}

fn save(console: &mut Console, file: &str) -> Result {
    let path = path(required(file, "file name in which to save")?);
    let lines: Vec<String> =
        console.engine.breakpoints().flat_map(|it| commands_for(console, it)).collect();
    if lines.is_empty() {
        bail!("Nothing to save.");
    }
    // A file's name comes from the program, and must not add a command of its own.
    let text: String = lines.iter().map(|line| line.replace(['\n', '\r'], " ") + "\n").collect();
    engine::open_named(&path, File::options().write(true).create(true).truncate(true))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(in_file(&path))?;
    if console.is_typed() {
        say!(console, "Saved to file '{}'.", path.display());
    }
    Ok(())
}

fn commands_for(console: &Console, breakpoint: &Breakpoint) -> Vec<String> {
    let once = if breakpoint.is_temporary { "t" } else { "" };
    let thread = thread_label(console, breakpoint)
        .map(|label| format!(" thread {label}"))
        .unwrap_or_default();
    let mut lines = vec![match &breakpoint.kind {
        BreakpointKind::Code(place) => format!("{once}break {place}{thread}"),
        BreakpointKind::Dprintf(place, arguments) => format!("dprintf {place}{thread},{arguments}"),
        BreakpointKind::Catch(event) => format!("{once}catch {}{thread}", event.name()),
        BreakpointKind::Watch(watch) => match watch.access {
            WatchAccess::Write => format!("watch {}{thread}", watch_text(watch)),
            WatchAccess::Read => format!("rwatch {}{thread}", watch_text(watch)),
            WatchAccess::Any => format!("awatch {}{thread}", watch_text(watch)),
        },
    }];
    lines.extend(
        breakpoint.condition.iter().map(|condition| format!("  condition $bpnum {condition}")),
    );
    if breakpoint.ignore_count > 0 {
        lines.push(format!("  ignore $bpnum {}", breakpoint.ignore_count));
    }
    if !breakpoint.commands.is_empty() {
        lines.push("  commands".into());
        lines.extend(breakpoint.commands.iter().map(|line| format!("    {line}")));
        lines.push("  end".into());
    }
    lines.extend(breakpoint.is_for_once.then(|| "enable once $bpnum".into()));
    lines.extend((!breakpoint.is_enabled).then(|| "disable $bpnum".into()));
    let disabled = (1..).zip(&breakpoint.locations).filter(|(_, location)| !location.is_enabled);
    lines.extend(disabled.map(|(index, _)| format!("disable $bpnum.{index}")));
    lines
}
