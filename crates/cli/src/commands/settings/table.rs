//! Every setting: how it is changed, and the sentence that shows it.

use engine::{SchedulerLocking, Settings};
use eval::{Language, Style};

use super::{Setting, checks, environment, logging};
use crate::Console;
use crate::error::{Result, bail};
use crate::parse::{choice, on_or_off, path, required};

const LOCKING: &[(SchedulerLocking, &str)] = &[
    (SchedulerLocking::Auto, "auto"),
    (SchedulerLocking::Off, "off"),
    (SchedulerLocking::On, "on"),
    (SchedulerLocking::Step, "step"),
    // gdb's default, which scripts set to get the default back.
    (SchedulerLocking::Auto, "replay"),
];
const LANGUAGES: &[(Option<Language>, &str)] = &[
    (None, "auto"),
    (Some(Language::C), "c"),
    (Some(Language::Cpp), "c++"),
    (Some(Language::Fortran), "fortran"),
];
const ARGUMENT_STYLES: &[(Option<Style>, &str)] =
    &[(Some(Style::Summary), "scalars"), (Some(Style::Nested), "all"), (None, "none")];
const ON_OFF: &[(bool, &str)] = &[(true, "on"), (false, "off")];

fn name_of<T: PartialEq>(value: T, choices: &[(T, &'static str)]) -> &'static str {
    choices.iter().find(|(known, _)| *known == value).map_or("", |(_, name)| name)
}

/// A count, where `unlimited` and 0 mean no limit.
fn limit(console: &mut Console, text: &str) -> Result<Option<usize>> {
    match required(text, "integer to set it to, or \"unlimited\"")? {
        text if "unlimited".starts_with(text) => Ok(None),
        text => Ok(Some(console.integer(text)?).filter(|&count| count != 0)),
    }
}

fn limit_text(limit: Option<usize>) -> String {
    limit.map_or("unlimited".into(), |count| count.to_string())
}

/// A setting that is kept in a field of the console. `$read` parses it and `$write` words it.
macro_rules! field {
    ($usage:literal, $help:literal, $sentence:literal, $($field:ident).+, $read:expr, $write:expr) => {
        Setting {
            usage: $usage,
            help: $help,
            set: |console, text| {
                let read: fn(&mut Console, &str) -> Result<_> = $read;
                console.$($field).+ = read(console, text)?;
                Ok(())
            },
            show: |console, _| format!($sentence, $write(console.$($field).+.clone())),
        }
    };
}

macro_rules! switch {
    ($usage:literal, $help:literal, $sentence:literal, $($field:ident).+) => {
        field!($usage, $help, $sentence, $($field).+, |_, text| on_or_off(text), |on| name_of(on, ON_OFF))
    };
}

macro_rules! one_of {
    ($usage:literal, $help:literal, $sentence:literal, $($field:ident).+, $choices:expr) => {
        field!($usage, $help, $sentence, $($field).+, |_, text| choice(text, $choices), |it| name_of(it, $choices))
    };
}

/// A switch that is kept in a cell of the output, perhaps as its opposite.
macro_rules! output_switch {
    ($usage:literal, $help:literal, $sentence:literal, $cell:ident == $when_on:literal) => {
        Setting {
            usage: $usage,
            help: $help,
            set: |console, text| on_or_off(text).map(|on| console.output.$cell.set(on == $when_on)),
            show: |console, _| {
                format!($sentence, name_of(console.output.$cell.get() == $when_on, ON_OFF))
            },
        }
    };
}

#[rustfmt::skip]
pub(super) const SETTINGS: &[Setting] = &[
    Setting {
        usage: "args [ARGUMENTS]",
        help: "The program's arguments and redirections, as a shell reads them.",
        set: |console, text| {
            console.engine.inferior_settings().arguments = text.into();
            Ok(())
        },
        show: |console, _| {
            let arguments = console.engine.selected_inferior().settings.arguments.display();
            format!("Argument list to give program being debugged when it is started is \"{arguments}\".")
        },
    },
    Setting {
        usage: "environment NAME=VALUE",
        help: "A variable of the program's environment.",
        set: environment::set,
        show: environment::show,
    },
    Setting {
        usage: "cwd [DIRECTORY]",
        help: "The directory that the program starts in.",
        set: |console, text| {
            console.engine.inferior_settings().directory = (!text.is_empty()).then(|| path(text));
            Ok(())
        },
        show: |console, _| match &console.engine.selected_inferior().settings.directory {
            Some(directory) => format!("The program starts in \"{}\".", directory.display()),
            None => "The program starts in the debugger's working directory.".into(),
        },
    },
    Setting {
        usage: "amdgpu precise-memory [on|off]",
        help: "Whether a wave stops right after a memory access that faults.",
        set: |console, text| Ok(console.engine.request_precise_memory(on_or_off(text)?)?),
        show: |console, _| {
            let (requested, enabled) = console.engine.precise_memory();
            let (requested, now) = (name_of(requested, ON_OFF), if enabled { "enabled" } else { "disabled" });
            format!("AMDGPU precise memory access reporting is {requested} (currently {now}).")
        },
    },
    Setting {
        usage: "check [on|off|KINDS]",
        help: "Whether a simulated wave stops at what \"wavebreak check\" reports, or at a list such as data-race.",
        set: checks::set,
        show: checks::show,
    },
    Setting {
        usage: "suppressions [FILE]",
        help: "A file of the findings that checks pass over, in lines such as \"data-race mesh.c:21\".",
        set: checks::set_suppressions,
        show: checks::show_suppressions,
    },
    one_of!("scheduler-locking [auto|off|on|step]",
        "Whether other threads stay stopped. With auto they do during a step, until it needs them.",
        "Mode for locking scheduler during execution is \"{}\".", engine.settings.scheduler_locking, LOCKING),
    one_of!("displaced-stepping [on|off]",
        "Whether a wave passes a breakpoint while others run. If not, all wait while it is lifted.",
        "Debugger's willingness to use displaced stepping to step over breakpoints is {}.",
        engine.settings.displaced_stepping, &[(true, "on"), (false, "off"), (true, "auto")]),
    switch!("schedule-multiple [on|off]", "Whether resuming one inferior resumes all.",
        "Resuming the execution of threads of all processes is {}.", engine.settings.schedule_multiple),
    one_of!("follow-fork-mode [parent|child]", "Which side of a fork stays selected.",
        "Debugger response to a program call of fork or vfork is \"{}\".",
        engine.settings.follow_fork_child, &[(false, "parent"), (true, "child")]),
    switch!("detach-on-fork [on|off]", "Whether the other side of a fork is let go.",
        "Whether the debugger will detach the child of a fork is {}.", engine.settings.detach_on_fork),
    one_of!("follow-exec-mode [same|new]", "Whether an exec makes a new inferior.",
        "Follow exec mode is \"{}\".", engine.settings.exec_makes_new_inferior, &[(false, "same"), (true, "new")]),
    switch!("disable-randomization [on|off]", "Whether the program has the same addresses in every run.",
        "Disabling randomization of debuggee's virtual address space is {}.", engine.settings.disable_randomization),
    switch!("stop-on-fortran-errors [on|off]", "Whether a program stops before the Fortran runtime ends it.",
        "Stopping at Fortran runtime errors is {}.", engine.settings.stop_at_fortran_errors),
    switch!("unwindonsignal [on|off]", "Whether a signal in a called function undoes the call.",
        "Unwinding of stack if a signal is received while in a call dummy is {}.", engine.settings.unwind_on_signal),
    switch!("backtrace past-main [on|off]", "Whether backtraces go on above main.",
        "Whether backtraces should continue past \"main\" is {}.", engine.settings.backtrace_past_main),
    field!("backtrace limit N", "The most frames that a stack shows. With unlimited it is the default, since a corrupt stack may not end.",
        "An upper bound on the number of backtrace levels is {}.", engine.settings.backtrace_limit,
        |console, text| Ok(limit(console, text)?.unwrap_or(Settings::BACKTRACE_LIMIT)), std::convert::identity),
    one_of!("breakpoint pending [on|off]", "Whether a breakpoint may wait for a library to bring its location.",
        "Debugger's behavior regarding pending breakpoints is {}.",
        preferences.allows_pending, &[(true, "on"), (false, "off"), (true, "auto")]),

    field!("print elements N", "The most elements or characters that are printed of one value.",
        "Limit on string chars or array elements to print is {}.", preferences.print.elements, limit, limit_text),
    field!("print repeats N", "More equal elements than this are printed once, with their count.",
        "Threshold for repeated print elements is {}.", preferences.print.repeats, limit, limit_text),
    field!("print max-depth N", "Structures that are nested deeper than this print as {...}.",
        "Maximum recursion depth is {}.", preferences.print.max_depth,
        |console, text| Ok(if text == "0" { 0 } else { limit(console, text)?.unwrap_or(usize::MAX) }),
        |depth| limit_text(Some(depth).filter(|&depth| depth != usize::MAX))),
    switch!("print pretty [on|off]", "Whether each member of a structure gets a line.",
        "Pretty formatting of structures is {}.", preferences.print.pretty),
    switch!("print object [on|off]", "Whether a C++ object prints as its run-time class.",
        "Printing of object's derived type based on vtable info is {}.", preferences.print.object),
    switch!("print static-members [on|off]", "Whether a C++ object's static members are printed.",
        "Printing of C++ static members is {}.", preferences.print.static_members),
    one_of!("print frame-arguments [scalars|all|none]", "Which of a frame's arguments have their values printed.",
        "Printing of non-scalar frame arguments is \"{}\".", preferences.frame_arguments, ARGUMENT_STYLES),
    output_switch!("print thread-events [on|off]", "Whether threads are announced as they start and end.",
        "Printing of thread events is {}.", hides_thread_events == false),
    output_switch!("print inferior-events [on|off]", "Whether forks and detaches are announced.",
        "Printing of inferior events is {}.", hides_inferior_events == false),
    one_of!("language [auto|c|c++|fortran]", "The language of expressions. With auto it is the frame's.",
        "The current source language is \"{}\".", preferences.language, LANGUAGES),

    field!("listsize N", "How many lines \"list\" shows.",
        "Number of source lines listed by default is {}.", preferences.list_size,
        |console, text| Ok(limit(console, text)?.and_then(|size| size.try_into().ok()).unwrap_or(u32::MAX)),
        |size| limit_text(Some(size as usize).filter(|_| size != u32::MAX))),
    Setting {
        usage: "directories [DIRECTORY:...]",
        help: "Where source files are looked for first.",
        set: |console, text| {
            let names = text.split(':').filter(|name| !matches!(*name, "" | "$cdir" | "$cwd"));
            console.engine.sources.directories = names.map(path).collect();
            Ok(())
        },
        show: |console, _| crate::commands::source::search_path(console),
    },
    Setting {
        usage: "substitute-path FROM TO",
        help: "Look for source files that were compiled under FROM under TO.",
        set: environment::set_substitution,
        show: environment::show_substitutions,
    },
    Setting {
        usage: "debug-file-directory [DIRECTORY:...]",
        help: "Where separate debug information is looked for, in files that are opened from now on.",
        set: |console, text| {
            console.engine.debug_search().directories = text.split(':').filter(|it| !it.is_empty()).map(path).collect();
            Ok(())
        },
        show: |console, _| {
            let list = std::env::join_paths(&console.engine.debug_search().directories).unwrap_or_default();
            format!("The directory where separate debug symbols are searched for is \"{}\".", list.display())
        },
    },

    Setting {
        usage: "logging enabled [on|off]",
        help: "Whether the debugger's output is copied to the log file.",
        set: logging::enable,
        show: |console, _| format!("Logging is {}.", name_of(console.output.log.borrow().is_some(), ON_OFF)),
    },
    field!("logging file FILE", "The log file.", "The current logfile is \"{}\".", preferences.log_file,
        |_, text| required(text, "filename to set it to").map(path), |it: std::path::PathBuf| it.display().to_string()),
    switch!("logging overwrite [on|off]", "Whether the log file is emptied when logging starts.",
        "Overwriting of the log file is {}.", preferences.overwrites_log),
    output_switch!("logging redirect [on|off]", "Whether output goes only to the log file.",
        "The logging output mode is {}.", redirects == true),
    output_switch!("style enabled [on|off]", "Whether a terminal gets colour, unless NO_COLOR is set.",
        "CLI output styling is {}.", is_plain == false),
    switch!("confirm [on|off]", "Whether commands such as \"kill\" ask first.",
        "Whether to confirm potentially dangerous operations is {}.", preferences.confirm),
    switch!("trace-commands [on|off]", "Whether each command is printed before it runs.",
        "State of command tracing is {}.", preferences.traces_commands),
    field!("prompt TEXT", "The prompt.", "The prompt is \"{}\".", preferences.prompt,
        |_, text| Ok(format!("{text} ")), std::convert::identity),
    Setting {
        usage: "disassembly-flavor [att]",
        help: "The syntax of x86 instructions, which is AT&T's.",
        set: |_, text| if text == "att" { Ok(()) } else { bail!("Only the \"att\" flavor is available.") },
        show: |_, _| "The disassembly flavor is \"att\".".into(),
    },
];

/// Settings of gdb that have no counterpart, each with the values that say what Wavebreak does anyway.
#[rustfmt::skip]
pub(super) const ABSENT: &[(&str, &[&str])] = &[
    ("pagination", &["off"]), ("height", &["0", "unlimited"]), ("width", &["0", "unlimited"]),
    ("style", &["sources off"]), ("debuginfod", &["enabled off"]), ("non-stop", &["off"]), ("verbose", &["off"]),
    ("history", &["save", "save on"]), ("auto-load", &["off", "no"]), ("editing", &["on"]),
    ("max-value-size", &["unlimited"]), ("startup-with-shell", &["on"]), ("can-use-hw-watchpoints", &["1"]),
    ("step-mode", &["off"]), ("output-radix", &["10"]), ("input-radix", &["10"]), ("sysroot", &["/"]),
    ("solib-search-path", &[]), ("exec-wrapper", &[]), ("inferior-tty", &[]), ("tui", &[]),
    ("print address", &["on"]), ("print array", &["off"]),
    ("print array-indexes", &["off"]), ("print null-stop", &["off"]), ("print demangle", &["", "on"]),
    ("print asm-demangle", &["", "on"]), ("print vtbl", &["off"]), ("print union", &["", "on"]),
    ("print symbol", &["", "on"]), ("print sevenbit-strings", &["off"]), ("print entry-values", &["default"]),
];
