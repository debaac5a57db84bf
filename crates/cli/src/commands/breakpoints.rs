//! Setting, changing and deleting breakpoints, watchpoints and catchpoints.

use engine::{Breakpoint, BreakpointKind, Catch, Location, Place, Request, WatchAccess};

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::{choice, required, split_word, words};
use crate::render::{breakpoint_title, watch_text};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "break [LOCATION] [thread N] [if CONDITION]",
        |it, text| break_(it, text, false),
        "Set a breakpoint, on the host and in GPU kernels alike.\nA location is LINE, FILE:LINE, \
         FUNCTION, FILE:FUNCTION, +OFFSET or *ADDRESS. One that no\nloaded module has is pending \
         until a library brings it.",
    )
    .example("break saxpy.c:11 if i == 100")
    .alias(&["b", "br", "hbreak"]),
    command(
        "tbreak [LOCATION] [thread N] [if CONDITION]",
        |it, text| break_(it, text, true),
        "Set a breakpoint for one stop.",
    )
    .example("tbreak solve"),
    command(
        "dprintf LOCATION,\"FORMAT\",EXPRESSION...",
        dprintf,
        "Print at a location, and go on.",
    )
    .example("dprintf saxpy.c:11,\"i = %d\\n\", i"),
    command(
        "watch [-l] EXPRESSION [thread N] [if CONDITION]",
        |it, text| watch(it, text, WatchAccess::Write),
        "Stop when any thread changes a value.\nWith -l, watch the memory that the expression \
         names now, even after its scope ends.\nIn a wave, that is always so, and the memory must \
         be global.",
    )
    .example("watch grid->cells[3]"),
    command(
        "rwatch [-l] EXPRESSION",
        |it, text| watch(it, text, WatchAccess::Read),
        "Stop when a value is read.",
    )
    .example("rwatch limit"),
    command(
        "awatch [-l] EXPRESSION",
        |it, text| watch(it, text, WatchAccess::Any),
        "Stop when a value is read or written.",
    )
    .example("awatch -l node->next"),
    command(
        "catch EVENT",
        |it, text| catch(it, text, false),
        "Stop at an event: throw, rethrow, catch, fork, vfork or exec.\nOr at fpe: an operation \
         on a GPU that is invalid, divides by zero or overflows.\nOr at one of OpenMP's: omp \
         parallel|task|thread|target [begin|end].",
    )
    .example("catch omp parallel begin"),
    command("tcatch EVENT", |it, text| catch(it, text, true), "Stop at an event once.")
        .example("tcatch throw"),
    command("delete [N...]", delete, "Delete breakpoints, or all of them.")
        .example("delete 2 4-6")
        .alias(&["d", "del"]),
    command(
        "clear [LOCATION]",
        clear,
        "Delete the breakpoints at a location, or at the current line.",
    )
    .example("clear saxpy.c:11"),
    command(
        "enable [once|delete] [N...]",
        enable,
        "Turn breakpoints on, or one location of one: 2.1.\n\"once\" disables them at their next \
         stop, and \"delete\" deletes them then.",
    )
    .example("enable once 2")
    .alias(&["en"]),
    command(
        "disable [N...]",
        |it, text| switch(it, text, false).map(drop),
        "Turn breakpoints off, or one location of one: 2.1.",
    )
    .example("disable 2")
    .alias(&["dis", "disa"]),
    command(
        "condition N [CONDITION]",
        condition,
        "Make a breakpoint stop only if a condition holds, or always.",
    )
    .example("condition 1 $_omp_thread_num == 3"),
    command("ignore N COUNT", ignore, "Let the next hits of a breakpoint pass.")
        .example("ignore 1 99"),
    command(
        "commands [N...]",
        commands,
        "Run the lines up to \"end\" when a breakpoint stops.\nA first line \"silent\" hides the \
         stop. A command that resumes the program ends the list.",
    )
    .example("commands 1\nprint i\ncontinue\nend"),
];

/// Splits `SUBJECT [thread N] [if CONDITION]`.
fn request<'a>(
    console: &mut Console,
    text: &'a str,
    is_temporary: bool,
) -> Result<(&'a str, Request)> {
    let offset = |word: &str| word.as_ptr() as usize - text.as_ptr() as usize;
    let keyword = words(text).into_iter().find(|word| *word == "if" || word.starts_with("if("));
    let (mut subject, condition) = match keyword.map(offset) {
        Some(at) => {
            (&text[..at], Some(required(text[at + 2..].trim(), "boolean expression")?.to_owned()))
        }
        None => (text, None),
    };
    let mut thread = None;
    if let [.., keyword @ "thread", number] = words(subject)[..] {
        thread = Some(console.thread_named(number)?);
        subject = &text[..offset(keyword)];
    }
    Ok((subject.trim(), Request { is_temporary, condition, thread }))
}

/// Where a new breakpoint is, as the words after its title.
fn whereabouts(place: &Place, locations: &[Location]) -> String {
    let Some(first) = locations.first() else { return format!("({place}) pending.") };
    let count = locations.len();
    if locations.iter().any(|location| location.gpu().is_some()) {
        let mut sides: Vec<&str> = locations.iter().map(|it| it.gpu().unwrap_or("host")).collect();
        sides.dedup();
        let source = first.code.source.as_ref().map(ToString::to_string);
        let place = source.unwrap_or_else(|| place.to_string());
        return format!(
            "at {place} ({}: {})",
            report::counted(count as u64, "location"),
            sides.join(", ")
        );
    }
    let address = first.address.unwrap_or(first.code.address.0);
    match &first.code.source {
        _ if count > 1 => format!("at {address:#x}: {place}. ({count} locations)"),
        _ if first.code.is_indirect => format!("at gnu-indirect-function resolver at {address:#x}"),
        Some(source) => {
            format!("at {address:#x}: file {}, line {}.", source.file.name, source.line)
        }
        None => format!("at {address:#x}"),
    }
}

impl Console {
    /// Adds a breakpoint, and says so.
    pub(crate) fn add_breakpoint(&mut self, kind: BreakpointKind, request: Request) -> Result {
        if let BreakpointKind::Code(place) | BreakpointKind::Dprintf(place, _) = &kind {
            match self.engine.locate(place) {
                Err(engine::Error::NoSuchPlace(why)) if self.preferences.allows_pending => {
                    self.output.complain(&why)
                }
                other => drop(other?),
            }
        }
        let number = self.engine.add_breakpoint(kind, request)?;
        let breakpoint = self.engine.breakpoint(number)?;
        let rest = match &breakpoint.kind {
            BreakpointKind::Code(place) | BreakpointKind::Dprintf(place, _) => {
                format!(" {}", whereabouts(place, &breakpoint.locations))
            }
            BreakpointKind::Watch(watch) => format!(": {}", watch_text(watch)),
            BreakpointKind::Catch(event) => format!(" ({})", event.name()),
        };
        say!(self, "{}{rest}", breakpoint_title(breakpoint));
        let is_shadowed = |it: &Location| {
            it.module.as_ref().is_some_and(|module| module.is_shadowed_by_runtime(it.code.address))
        };
        if breakpoint.locations.iter().any(is_shadowed) {
            self.output.complain(
                "warning: clang has inlined this region into its GPU runtime, where it has no \
                 lines, so the\nbreakpoint may never be hit. Compile with -O0 -Wl,--opt-level=O2, \
                 or break in a\nnoinline function that the region calls.",
            );
        }
        Ok(())
    }

    /// Sets an ignore count, and says so. `then` is what follows the sentence.
    pub(crate) fn ignore_hits(&mut self, number: u32, count: u64, then: &str) -> Result {
        self.engine.set_ignore_count(number, count)?;
        let sentence = match count {
            0 => format!("Will stop next time breakpoint {number} is reached."),
            1 => format!("Will ignore next crossing of breakpoint {number}."),
            _ => format!("Will ignore next {count} crossings of breakpoint {number}."),
        };
        if self.is_typed() {
            self.output.print(&(sentence + then));
        }
        Ok(())
    }

    /// The listed breakpoints, or without a list all of them.
    pub(crate) fn breakpoint_numbers(&mut self, list: &str) -> Result<Vec<u32>> {
        let all: Vec<u32> = self.engine.breakpoints().map(|breakpoint| breakpoint.number).collect();
        if list.is_empty() { Ok(all) } else { self.numbers(list, &all) }
    }
}

fn break_(console: &mut Console, text: &str, is_temporary: bool) -> Result {
    let (location, request) = request(console, text, is_temporary)?;
    let place = match location {
        "" => {
            let frame = console
                .engine
                .selected_frame()
                .map_err(|_| error!("No default breakpoint address now."))?;
            console.engine.address_place(&format!("{:#x}", frame.frame.pc()))?
        }
        _ => console.place(location)?,
    };
    console.add_breakpoint(BreakpointKind::Code(place), request)
}

fn dprintf(console: &mut Console, text: &str) -> Result {
    let (location, arguments) =
        text.split_at(text.find('"').ok_or_else(|| error!("Format string required"))?);
    let (location, request) = request(console, location.trim().trim_end_matches(','), false)?;
    let place = console.place(required(location, "a location")?)?;
    console.add_breakpoint(BreakpointKind::Dprintf(place, arguments.into()), request)
}

fn watch(console: &mut Console, text: &str, access: WatchAccess) -> Result {
    let (first, rest) = split_word(text);
    let by_location = matches!(first, "-l" | "-location");
    let (expression, request) = request(console, if by_location { rest } else { text }, false)?;
    let kind = console.engine.new_watch(
        required(expression, "expression to compute")?,
        access,
        by_location,
    )?;
    console.add_breakpoint(kind, request)
}

fn catch(console: &mut Console, text: &str, is_temporary: bool) -> Result {
    let (event, request) = match split_word(text) {
        // One of its words is `thread`, which is then not an option.
        ("omp", rest) => {
            let (event, options) = super::openmp::event(rest)?;
            match request(console, options, is_temporary)? {
                ("", request) => (Catch::Omp(event), request),
                (junk, _) => bail!("Undefined item: \"{junk}\". Valid arguments are begin, end."),
            }
        }
        _ => {
            let (event, request) = request(console, text, is_temporary)?;
            let absent = crate::unknown::absent("catch ", split_word(event).0);
            (absent.map_or_else(|| choice(event, &Catch::ALL), Err)?, request)
        }
    };
    console.add_breakpoint(BreakpointKind::Catch(event), request)
}

/// gdb allows the word `breakpoints` before a list of them.
fn without_noun(text: &str) -> &str {
    let (first, rest) = split_word(text);
    if !first.is_empty() && "breakpoints".starts_with(first) { rest } else { text }
}

fn delete(console: &mut Console, list: &str) -> Result {
    let list = without_noun(list);
    let numbers = console.breakpoint_numbers(list)?;
    if list.is_empty() && !numbers.is_empty() {
        console.confirm("Delete all breakpoints?")?;
    }
    let deleted: Vec<_> =
        numbers.into_iter().map(|number| console.engine.delete_breakpoint(number)).collect();
    Ok(deleted.into_iter().collect::<engine::Result<()>>()?)
}

fn clear(console: &mut Console, location: &str) -> Result {
    let place = console.place(if location.is_empty() { "+0" } else { location })?;
    let wanted = console.engine.locate(&place).unwrap_or_default();
    let is_there = |breakpoint: &&Breakpoint| match &breakpoint.kind {
        BreakpointKind::Code(own) | BreakpointKind::Dprintf(own, _) => {
            own.to_string() == place.to_string()
                || breakpoint
                    .locations
                    .iter()
                    .any(|own| wanted.iter().any(|it| it.is_same_code(own)))
        }
        _ => false,
    };
    let numbers: Vec<u32> =
        console.engine.breakpoints().filter(is_there).map(|it| it.number).collect();
    if numbers.is_empty() {
        bail!("No breakpoint at {}.", if location.is_empty() { "this line" } else { location });
    }
    numbers.iter().try_for_each(|&number| console.engine.delete_breakpoint(number))?;
    let list: String = numbers.iter().map(|number| format!("{number} ")).collect();
    say!(console, "Deleted breakpoint{} {list}", report::plural(numbers.len() as u64));
    Ok(())
}

/// Returns the breakpoints that were switched as a whole.
fn switch(console: &mut Console, list: &str, on: bool) -> Result<Vec<u32>> {
    let (locations, whole): (Vec<&str>, Vec<&str>) =
        without_noun(list).split_whitespace().partition(|it| it.contains('.'));
    for (number, range) in locations.iter().filter_map(|word| word.split_once('.')) {
        let number = console.integer(number)?;
        for index in console.range(range)? {
            console.engine.enable_breakpoint(number, Some(index as usize), on)?;
        }
    }
    if whole.is_empty() && !locations.is_empty() {
        return Ok(Vec::new());
    }
    let numbers = console.breakpoint_numbers(&whole.join(" "))?;
    numbers.iter().try_for_each(|&number| console.engine.enable_breakpoint(number, None, on))?;
    Ok(numbers)
}

fn enable(console: &mut Console, text: &str) -> Result {
    let (mode @ ("once" | "delete"), list) = split_word(text) else {
        return switch(console, text, true).map(drop);
    };
    for number in switch(console, required(list, "one or more breakpoint numbers")?, true)? {
        console.engine.expire_at_next_stop(number, mode == "once")?;
    }
    Ok(())
}

fn condition(console: &mut Console, text: &str) -> Result {
    let (number, condition) = split_word(required(text, "breakpoint number")?);
    let number =
        console.integer(number).map_err(|_| error!("Bad breakpoint argument: '{text}'"))?;
    console.engine.set_condition(number, (!condition.is_empty()).then(|| condition.into()))?;
    if condition.is_empty() && console.is_typed() {
        say!(console, "Breakpoint {number} now unconditional.");
    }
    Ok(())
}

fn ignore(console: &mut Console, text: &str) -> Result {
    let (number, count) = split_word(required(text, "a breakpoint number")?);
    if count.is_empty() {
        bail!("Second argument (specified ignore-count) is missing.");
    }
    let (number, count) = (console.integer(number)?, console.integer::<i64>(count)?);
    console.ignore_hits(number, count.max(0) as u64, "\n")
}

fn commands(console: &mut Console, list: &str) -> Result {
    let last = console.engine.last_breakpoint_number().map(|number| number.to_string());
    let list = if list.is_empty() { last.unwrap_or_default() } else { list.into() };
    // The lines are read even if the numbers are bad, so that they do not run as commands.
    let lines =
        console.read_block(&format!("Type commands for breakpoint(s) {list}, one per line."))?;
    if list.is_empty() {
        bail!("No breakpoints specified.");
    }
    for number in console.breakpoint_numbers(&list)? {
        console.engine.set_commands(number, lines.clone())?;
    }
    Ok(())
}
