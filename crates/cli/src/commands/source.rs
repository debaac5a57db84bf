//! Listing source files.

use std::collections::HashSet;

use engine::Place;
use symbols::{SourceFile, SourceLine};

use crate::Console;
use crate::command::Repeat::Bare;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::{path, words};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "list [LOCATION | FIRST,LAST | -]",
        list,
        "List source lines: around a location, a range, or those after or with \"-\" before the \
         last.",
    )
    .example("list saxpy.c:5,20")
    .alias(&["l"])
    .repeats(Bare),
    command(
        "directory [DIRECTORY...]",
        directory,
        "Look for source files in more directories, or in none.",
    )
    .example("directory ../src"),
    command(
        "info source",
        info_source,
        "Say which source file is the current one, and where it is.",
    )
    .example("list saxpy\ninfo source"),
];

/// Where `list` goes on.
#[derive(Default)]
pub(crate) struct Listing {
    /// The line that was shown or listed last.
    current: Option<SourceLine>,
    /// The first and last lines that were listed, unless a frame has been shown since.
    listed: Option<(u32, u32)>,
    /// The file that was last said to be missing.
    missing: Option<SourceFile>,
    /// The files that have been said to be newer than the program.
    outdated: HashSet<SourceFile>,
}

impl Listing {
    pub fn centre_on(&mut self, line: SourceLine) {
        (self.current, self.listed) = (Some(line), None);
    }

    /// Returns whether that is news.
    pub fn note_missing(&mut self, file: &SourceFile) -> bool {
        self.missing.replace(file.clone()).as_ref() != Some(file)
    }

    /// Returns whether that is news.
    pub fn note_outdated(&mut self, file: &SourceFile) -> bool {
        self.outdated.insert(file.clone())
    }
}

impl Console {
    /// The line that bare numbers and offsets refer to.
    pub(crate) fn current_line(&mut self) -> Result<SourceLine> {
        let of_frame = || self.engine.selected_frame().ok()?.source();
        let executable = self.engine.selected_inferior().executable();
        let of_main = || {
            let main = executable?.main_function()?;
            Some(executable?.line_at(main.after_prologue())?.source)
        };
        self.listing.current.clone().or_else(of_frame).or_else(of_main).ok_or_else(|| {
            match executable {
                Some(_) => error!(
                    "The program has no debug information for its main function; compile it with \
                     -g."
                ),
                None => error!("No symbol table is loaded.  Use the \"file\" command."),
            }
        })
    }

    /// The source lines that a location means, which need not have code.
    pub(crate) fn lines_of(&mut self, location: &str) -> Result<Vec<SourceLine>> {
        let place = self.place_from(location, None)?;
        let mut lines: Vec<SourceLine> = Vec::new();
        if let Place::Line(file, line) = &place {
            let modules = self.engine.selected_inferior().all_modules();
            let files = modules
                .iter()
                .map(|module| module.source_files_named(file))
                .find(|files| !files.is_empty());
            lines.extend(files.into_iter().flatten().map(|file| SourceLine { file, line: *line }));
        }
        if lines.is_empty() {
            for location in self.engine.locate(&place)? {
                let function =
                    location.code.function.filter(|_| matches!(place, Place::Function(..)));
                let entry = function.and_then(|function| match function.is_inlined() {
                    true => function.die().declared_at(),
                    false => Some(location.module?.line_at(function.entry())?.source),
                });
                lines.extend(entry.or(location.code.source));
            }
        }
        let mut seen = HashSet::new();
        lines.retain(|it| seen.insert((it.file.path.clone(), it.line)));
        if lines.is_empty() { bail!("No line number known for {location}.") } else { Ok(lines) }
    }
}

fn list(console: &mut Console, text: &str) -> Result {
    let size = console.preferences.list_size;
    let around = |line: u32| line.saturating_sub(size / 2).max(1);
    let from = |first: u32| (first, first.saturating_add(size - 1));
    let up_to = |last: u32| (last.saturating_sub(size - 1).max(1), last);
    if matches!(text, "" | "+" | "-") {
        let current = console.current_line()?;
        let range = match (console.listing.listed, text) {
            (None, _) => from(around(current.line)),
            (Some((1, _)), "-") => bail!("Already at the start of {}.", current.file.name),
            (Some((first, _)), "-") => up_to(first - 1),
            (Some((_, last)), _) => from(last + 1),
        };
        return show(console, current.file, range);
    }
    let range = text.rsplit_once(',').filter(|(_, last)| !last.contains([')', '>']));
    let Some((first, last)) = range.map(|(first, last)| (first.trim(), last.trim())) else {
        let lines = console.lines_of(text)?;
        for SourceLine { file, line } in lines.clone() {
            if lines.len() > 1 {
                say!(console, "file: \"{}\", line number: {line}", file.name);
            }
            show(console, file, from(around(line)))?;
        }
        return Ok(());
    };
    let start = console.lines_of(if first.is_empty() { last } else { first })?.remove(0);
    console.listing.centre_on(start.clone());
    let range = match (first, last) {
        ("", _) => up_to(start.line),
        (_, "") => from(start.line),
        _ => (start.line, console.lines_of(last)?.remove(0).line),
    };
    show(console, start.file, range)
}

fn show(console: &mut Console, file: SourceFile, (first, last): (u32, u32)) -> Result {
    let text = console.engine.sources.text(&file).map_err(|cause| {
        let is_missing = console.engine.sources.find(&file).is_none();
        let remedy = "\nUse \"directory\" or \"set substitute-path\" to say where the file is.";
        error!("{first}\t{cause}{}", if is_missing { remedy } else { "" })
    })?;
    let (first, count) = (first.max(1), text.line_count());
    if first > count {
        bail!("Line number {first} out of range; {} has {count} lines.", file.name);
    }
    let last = last.min(count);
    for line in first..=last {
        console.check_interrupt()?;
        say!(console, "{line}\t{}", text.line(line).unwrap_or_default());
    }
    console.listing.current = Some(SourceLine { file, line: last.max(first) });
    console.listing.listed = Some((first, last));
    Ok(())
}

fn directory(console: &mut Console, text: &str) -> Result {
    let names = words(text).into_iter().flat_map(|word| crate::parse::unquote(word).split(':'));
    let added: Vec<_> = names.filter_map(|name| std::path::absolute(path(name)).ok()).collect();
    for missing in added.iter().filter(|directory| !directory.is_dir()) {
        console.warn(&format!("{}: No such file or directory", missing.display()));
    }
    let directories = &mut console.engine.sources.directories;
    directories.retain(|known| !added.is_empty() && !added.contains(known));
    directories.splice(..0, added);
    console.listing.missing = None;
    if console.is_typed() {
        say!(console, "{}", search_path(console));
    }
    Ok(())
}

pub(super) fn search_path(console: &Console) -> String {
    let directories: String =
        console.engine.sources.directories.iter().map(|it| format!("{}:", it.display())).collect();
    format!("Source directories searched: {directories}$cdir:$cwd")
}

fn info_source(console: &mut Console, _: &str) -> Result {
    let file = console.current_line().map_err(|_| error!("No current source file."))?.file;
    say!(console, "Current source file is {}", file.name);
    if let Ok(text) = console.engine.sources.text(&file) {
        say!(console, "Located in {}\nContains {} lines.", text.path.display(), text.line_count());
    }
    say!(console, "Source language is {}.", console.language().name());
    Ok(())
}
