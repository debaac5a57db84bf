//! What is said of a word that names no command: that it is gdb's alone, or what it resembles.

use crate::error::{Error, error};

const FRONT_END: &str = "For a full-screen view, use an editor with \"wavebreak dap\".";
const SCRIPTS: &str = "Scripts can use \"define\", \"if\", \"while\" and \"source\".";
const FORWARD: &str = "It cannot run backwards, but a kernel's schedule repeats in every run.";
const LOCAL: &str = "It debugs on this machine: use \"run\", \"attach\" or \"core-file\".";

/// gdb's commands that Wavebreak lacks, after the words that lead to them, and what to do instead.
#[rustfmt::skip]
const ABSENT: &[(&str, &str, &str)] = &[
    ("", "tui layout focus fs refresh update winheight winwidth ws new-ui interpreter-exec edit", FRONT_END),
    ("", "python py python-interactive pi guile gu guile-repl compile expression explore", SCRIPTS),
    ("", "record rec rc rni rsi rn rs reverse-continue reverse-finish reverse-next reverse-nexti reverse-step \
          reverse-stepi bookmark goto-bookmark checkpoint restart", FORWARD),
    ("", "target remote disconnect load monitor flash-erase compare-sections", LOCAL),
    ("", "trace tp ftrace strace actions collect passcount teval tdump tfind tsave tstart tstatus tstop tvariable \
          while-stepping stepping agent-printf", "\"dprintf\" logs values without stopping."),
    ("", "thbreak break-range stop", "Use \"break\" or \"tbreak\"."),
    ("", "exec-file symbol-file add-symbol-file add-symbol-file-from-memory remove-symbol-file sharedlibrary \
          nosharedlibrary section overlay", "Symbols come from \"file\", the loaded libraries and \"set debug-file-directory\"."),
    ("", "search forward-search fo reverse-search rev", "Use \"shell grep\" on the file that \"info source\" names."),
    ("", "dump append restore find", "\"x\" shows memory, \"set logging\" saves it, and \"gcore\" saves all."),
    ("", "alias define-prefix dont-repeat init-if-undefined with", SCRIPTS),
    ("", "taas tfaas faas", "Use \"thread apply\" and \"frame apply\"."),
    ("", "up-silently down-silently", "Use \"select-frame\"."),
    ("", "tty", "Redirect the program: \"run < /dev/pts/N > /dev/pts/N\"."),
    ("", "interrupt", "Press Ctrl-C."),
    ("", "queue-signal", "Use \"signal\"."),
    ("", "make", "Use \"shell make\"."),
    ("", "path", "Use \"set environment PATH\"."),
    ("", "print-object", "Use \"print\"."),
    ("", "task", "For OpenMP's tasks, use \"info omp tasks\"."),
    ("", "add-auto-load-scripts-directory demangle function jit-reader-load jit-reader-unload macro maintenance mt \
          mem memory-tag", ""),
    ("info ", "float vector", "Use \"info all-registers\"."),
    ("info ", "files target", "Use \"info sharedlibrary\" or \"info proc mappings\"."),
    ("info ", "scope common", "Use \"info locals\" in that function."),
    ("info ", "types classes vtbl", "Use \"ptype\"."),
    ("info ", "module modules", "A module's variable prints as MODULE::NAME."),
    ("info ", "set", "Use \"show\"."),
    ("info ", "tasks", "For OpenMP's tasks, use \"info omp tasks\"."),
    ("info ", "auto-load auxv bookmarks checkpoints connections copying dcache exceptions extensions frame-filter \
               guile macro macros mem os pretty-printer probes record selectors sources static-tracepoint-markers \
               terminal tracepoints tvariables type-printers unwinder warranty win xmethod", ""),
    ("catch ", "signal", "Use \"handle\"."),
    ("catch ", "syscall", "Set a breakpoint on the C library's function."),
    ("catch ", "load unload", "Set a breakpoint on dlopen or dlclose."),
    ("catch ", "assert exception handlers", ""),
];

/// The refusal for `word`, if it is a command of gdb's that Wavebreak lacks. `prefix` is the words
/// before it, each with a space after it.
pub(crate) fn absent(prefix: &str, word: &str) -> Option<Error> {
    let has = |(before, names, _): &&(&str, &str, &str)| {
        *before == prefix && names.split_whitespace().any(|name| name == word)
    };
    let advice = ABSENT.iter().find(has)?.2;
    let text = format!("Wavebreak does not have gdb's \"{prefix}{word}\" command. {advice}");
    Some(Error::Message(text.trim_end().into()))
}

/// The refusal for the word that `rest` starts with, which is none of `known`.
pub(crate) fn undefined<'a>(
    prefix: &str,
    rest: &str,
    known: impl Iterator<Item = &'a str>,
) -> Error {
    let word = rest.split_whitespace().next().unwrap_or_default();
    absent(prefix, crate::command::first_word(word).0).unwrap_or_else(|| {
        let help = format!("help {prefix}");
        let guess = closest(word, known).map(|name| format!("\nDid you mean \"{prefix}{name}\"?"));
        let (help, guess) = (help.trim(), guess.unwrap_or_default());
        error!("Undefined {prefix}command: \"{word}\".  Try \"{help}\".{guess}")
    })
}

/// The name that one slip of the fingers turns into `word`, or two in a long word.
pub fn closest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let slips = if word.len() < 6 { 1 } else { 2 };
    let word = word.to_lowercase();
    let near = known.filter(|name| word.len() > 2 && name.len().abs_diff(word.len()) <= slips);
    let distances = near.map(|name| (strsim::osa_distance(&word, name), name));
    distances.min_by_key(|(distance, _)| *distance).filter(|it| it.0 <= slips).map(|it| it.1)
}
