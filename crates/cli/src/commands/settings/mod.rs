//! `set`, `show` and `unset`.

mod checks;
mod environment;
mod logging;
mod table;

use std::path::PathBuf;

use eval::{Language, Options, Style};

use crate::Console;
use crate::command::{self, Command, command, expand, first_word};
use crate::error::{Result, bail};
use crate::output::say;

pub(super) const COMMANDS: &[Command] = &[
    command("set SETTING VALUE", set, "Change a setting, or with \"set var X = 1\" a variable.")
        .example("set print elements 1000"),
    command("show [SETTING]", show, "Show a setting, or all of them.\n\"help set\" lists them.")
        .example("show amdgpu precise-memory"),
    command(
        "unset environment [NAME]",
        environment::unset,
        "Remove a variable, or all, from the program's environment.",
    )
    .example("unset environment OMP_NUM_THREADS"),
    command(
        "unset substitute-path [FROM]",
        environment::unset_substitution,
        "Remove a rule for source paths, or all.",
    )
    .example("unset substitute-path /scratch/build"),
];

/// The settings that only the command line has.
pub(crate) struct Preferences {
    pub print: Options,
    /// How a frame's arguments are shown, if they are.
    pub frame_arguments: Option<Style>,
    /// The language, unless it follows the frame.
    pub language: Option<Language>,
    pub list_size: u32,
    pub confirm: bool,
    pub traces_commands: bool,
    pub allows_pending: bool,
    pub prompt: String,
    pub log_file: PathBuf,
    pub overwrites_log: bool,
    pub suppressions: Option<(PathBuf, diagnose::Suppressions)>,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            print: Options::default(),
            frame_arguments: Some(Style::Summary),
            language: None,
            list_size: 10,
            confirm: true,
            traces_commands: false,
            allows_pending: true,
            prompt: "(wavebreak) ".into(),
            log_file: "wavebreak.txt".into(),
            overwrites_log: false,
            suppressions: None,
        }
    }
}

struct Setting {
    /// Its words, and then the values that it takes.
    usage: &'static str,
    help: &'static str,
    set: command::Handler,
    show: fn(&mut Console, &str) -> String,
}

impl Setting {
    fn word(&self, index: usize) -> Option<&'static str> {
        command::words_of(self.usage).nth(index)
    }
}

/// The settings whose names start with the words that `text` starts with, and the rest of it.
fn lookup<'a>(verb: &str, mut text: &'a str) -> Result<(Vec<&'static Setting>, &'a str)> {
    let mut found: Vec<&Setting> = table::SETTINGS.iter().collect();
    let mut prefix = format!("{verb} ");
    for index in 0.. {
        if text.is_empty() || found.iter().all(|setting| setting.word(index).is_none()) {
            break;
        }
        let (word, rest) = first_word(text);
        match expand(word, found.iter().filter_map(|setting| setting.word(index)))[..] {
            [name] => {
                found.retain(|setting| setting.word(index) == Some(name));
                (prefix, text) = (format!("{prefix}{name} "), rest);
            }
            [] => {
                let known = found.iter().filter_map(|setting| setting.word(index));
                return Err(crate::unknown::undefined(&prefix, text, known));
            }
            ref names => bail!("Ambiguous {prefix}command \"{text}\": {}.", names.join(", ")),
        }
    }
    Ok((found, text))
}

/// The usage line of the setting that `text` names in full, or else the words that can come next.
pub(crate) fn setting_words(text: &str) -> std::result::Result<&'static str, Vec<&'static str>> {
    let (found, _) = lookup("set", text.trim()).unwrap_or_default();
    let typed = text.split_whitespace().count();
    match found[..] {
        [only] if only.word(typed).is_none() => Ok(only.usage),
        _ => Err(found.iter().filter_map(|setting| setting.word(typed)).collect()),
    }
}

pub(super) fn set(console: &mut Console, text: &str) -> Result {
    let (word, rest) = first_word(text);
    if matches!(word, "var" | "variable") && !rest.starts_with('=') {
        return super::values::assign(console, rest);
    }
    // gdb's older spelling.
    if let ("logging", state @ ("on" | "off")) = (word, rest) {
        return logging::enable(console, state);
    }
    for (name, fitting) in table::ABSENT.iter().filter(|_| !text.starts_with("style enabled")) {
        let value = text
            .strip_prefix(name)
            .filter(|rest| rest.is_empty() || rest.starts_with(' '))
            .map(str::trim);
        // A start-up file that was written for gdb should not end here.
        if let Some(value) = value.filter(|value| !value.starts_with('=')) {
            if !fitting.contains(&value) {
                console.warn(&format!(
                    "Wavebreak has no setting \"{name}\"; \"set {text}\" is ignored."
                ));
            }
            return Ok(());
        }
    }
    if !text.contains(['=', '+', '(', '$']) && !text.contains("--") && !text.is_empty() {
        lookup("set", text)?;
    }
    let is_setting =
        !expand(word, table::SETTINGS.iter().filter_map(|setting| setting.word(0))).is_empty();
    let is_word_alone = text[word.len()..].chars().next().is_none_or(char::is_whitespace);
    if !text.is_empty() && (!is_setting || !is_word_alone || rest.starts_with('=')) {
        return super::values::assign(console, text);
    }
    match lookup("set", text)? {
        (found, value) if found.len() == 1 => (found[0].set)(console, value),
        _ => bail!(
            "\"set {text}\" must be followed by the name of a setting. Try \"help set {text}\"."
        ),
    }
}

fn show(console: &mut Console, text: &str) -> Result {
    if !text.is_empty() && "version".starts_with(text) {
        console.greet();
        return Ok(());
    }
    if text.len() > 3 && "convenience".starts_with(text) {
        let options = console.print_options();
        for (name, value) in console.engine.convenience_variables() {
            say!(
                console,
                "${name} = {}",
                eval::format_variable(&Ok(value), &console.engine.context(), &options)
            );
        }
        return Ok(());
    }
    let (found, rest) = lookup("show", text)?;
    for setting in &found {
        let name: Vec<_> = command::words_of(setting.usage).collect();
        let label = if found.len() > 1 { format!("{}:  ", name.join(" ")) } else { String::new() };
        say!(console, "{label}{}", (setting.show)(console, rest));
    }
    Ok(())
}

/// The help for `set TEXT`.
pub(super) fn describe(console: &Console, text: &str) -> Result {
    if matches!(text, "" | "var" | "variable") {
        say!(console, "set var EXPRESSION -- Evaluate an assignment.");
    }
    if !matches!(text, "var" | "variable") {
        lookup("set", text)?
            .0
            .iter()
            .for_each(|it| say!(console, "set {} -- {}", it.usage, it.help));
    }
    Ok(())
}
