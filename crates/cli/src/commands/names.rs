//! Commands that take a pattern for names: finding them, breaking on them, and skipping them.

use std::collections::{BTreeMap, BTreeSet};

use engine::{BreakpointKind, Place, Request, Skip};
use regex_lite::Regex;
use symbols::{NameKind, SourceLine, SymbolKind};

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::{required, unquote, words};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "info functions [REGEX]",
        |it, text| list(it, text, Sought::Functions),
        "List the program's functions.",
    )
    .example("info functions _omp_fn"),
    command(
        "info variables [REGEX]",
        |it, text| list(it, text, Sought::Variables),
        "List its global and static variables.",
    )
    .example("info variables ^grid"),
    command(
        "rbreak REGEX",
        rbreak,
        "Set a breakpoint on each of the program's own functions that matches.",
    )
    .example("rbreak ^solve_"),
    command(
        "skip [FUNCTION | -function NAME | -rfunction REGEX | -file FILE | -gfile GLOB]",
        skip,
        "Make \"step\" pass over functions.\nFor the C++ library: skip -rfunction ^std::",
    )
    .example("skip -rfunction ^std::"),
    command("skip delete [N...]", delete_skips, "Step into those functions again.")
        .example("skip delete 1"),
    command("info skip", info_skip, "List what \"step\" passes over.")
        .example("skip checksum\ninfo skip"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sought {
    Functions,
    Variables,
}

fn regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern)
        .map_err(|cause| error!("Invalid regular expression \"{pattern}\": {cause}."))
}

/// The names with debug information by their places, and the other symbols by their addresses.
type Found = (BTreeMap<String, BTreeSet<(String, u32)>>, BTreeSet<(u64, String)>);

fn find(
    console: &mut Console,
    pattern: &str,
    sought: Sought,
    only_executable: bool,
) -> Result<Found> {
    let pattern = regex(pattern)?;
    let (mut described, mut bare): Found = Default::default();
    let modules = console.engine.selected_inferior().modules_for(false).clone();
    for loaded in modules.iter().take(if only_executable { 1 } else { usize::MAX }) {
        console.check_interrupt()?;
        for symbol in loaded.module.symbols() {
            let is_data = matches!(symbol.kind, SymbolKind::Data | SymbolKind::ThreadLocal);
            let name = symbol.demangled();
            if is_data != (sought == Sought::Variables) || !pattern.is_match(&name) {
                continue;
            }
            let named = match sought {
                Sought::Functions => loaded
                    .module
                    .function_at(symbol.address)
                    .map(|it| (it.signature(), it.die().declared_at())),
                Sought::Variables => {
                    let short = name.rsplit("::").next().unwrap_or_default();
                    loaded
                        .module
                        .lookup(short, NameKind::Variable)
                        .first()
                        .map(|die| (name.clone(), die.declared_at()))
                }
            };
            match named {
                Some((name, Some(SourceLine { file, line }))) => {
                    described.entry(file.name.to_string()).or_default().insert((name, line))
                }
                _ => bare.insert((loaded.to_loaded(symbol.address), name)),
            };
        }
    }
    Ok((described, bare))
}

fn list(console: &mut Console, pattern: &str, sought: Sought) -> Result {
    let (described, bare) = find(console, pattern, sought, false)?;
    let noun = if sought == Sought::Functions { "functions" } else { "variables" };
    match pattern {
        "" => say!(console, "All defined {noun}:"),
        _ => say!(console, "All {noun} matching regular expression \"{pattern}\":"),
    }
    for (file, names) in described {
        say!(console, "\nFile {file}:");
        names.iter().for_each(|(name, line)| say!(console, "{line}:\t{name}"));
    }
    if !bare.is_empty() {
        say!(console, "\nNon-debugging symbols:");
    }
    bare.iter().for_each(|(address, name)| say!(console, "{address:#018x}  {name}"));
    Ok(())
}

fn rbreak(console: &mut Console, pattern: &str) -> Result {
    let (described, _) =
        find(console, required(pattern, "a regular expression")?, Sought::Functions, true)?;
    let names: BTreeSet<String> = described.into_values().flatten().map(|(name, _)| name).collect();
    if names.is_empty() {
        bail!("No function with debug information matches \"{pattern}\".");
    }
    for name in names {
        console.check_interrupt()?;
        console.add_breakpoint(
            BreakpointKind::Code(Place::Function(name, None)),
            Request::default(),
        )?;
    }
    Ok(())
}

fn skip(console: &mut Console, text: &str) -> Result {
    let current = console.engine.selected_frame().ok().and_then(|it| it.frame.name());
    let words = match words(text)[..] {
        [] => {
            vec!["-function", current.as_deref().ok_or_else(|| error!("No default function now."))?]
        }
        [first] if !first.starts_with('-') => vec!["-function", first],
        ref words => words.to_vec(),
    };
    let mut skip = Skip { function: None, file: None };
    for pair in words.chunks(2) {
        let [flag, value] = pair else { bail!("Missing value for {} option.", pair[0]) };
        let literal = regex_lite::escape(unquote(value));
        match flag.trim_start_matches('-') {
            "function" | "fu" => skip.function = Some(regex(&format!("^{literal}$"))?),
            "rfunction" | "rfu" => skip.function = Some(regex(unquote(value))?),
            "file" | "fi" => skip.file = Some(regex(&format!("(^|/){literal}$"))?),
            "gfile" | "gfi" => {
                skip.file = Some(regex(&format!(
                    "(^|/){}$",
                    literal.replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
                ))?);
            }
            _ => bail!("Invalid skip option: {flag}"),
        }
    }
    say!(console, "{} will be skipped when stepping.", describe(&skip));
    let skips = &mut console.engine.settings.skips;
    skips.insert(skips.keys().next_back().map_or(1, |last| last + 1), skip);
    Ok(())
}

fn describe(skip: &Skip) -> String {
    let function = skip.function.iter().map(|pattern| format!(" matching {pattern}"));
    let file = skip.file.iter().map(|pattern| format!(" in files matching {pattern}"));
    format!("Functions{}", function.chain(file).collect::<String>())
}

fn delete_skips(console: &mut Console, list: &str) -> Result {
    let all: Vec<u32> = console.engine.settings.skips.keys().copied().collect();
    for number in if list.is_empty() { all } else { console.numbers(list, &all)? } {
        console
            .engine
            .settings
            .skips
            .remove(&number)
            .ok_or_else(|| error!("No skiplist entries found with number {number}."))?;
    }
    Ok(())
}

fn info_skip(console: &mut Console, _: &str) -> Result {
    let skips = &console.engine.settings.skips;
    skips.iter().for_each(|(number, skip)| say!(console, "{number:<4}{}", describe(skip)));
    if skips.is_empty() {
        say!(console, "Not skipping any files or functions.");
    }
    Ok(())
}
