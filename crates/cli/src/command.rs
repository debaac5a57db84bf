//! What a command is, and how a word finds one.

use std::sync::OnceLock;

use crate::Console;
use crate::error::{Result, bail};

pub(crate) type Handler = fn(&mut Console, &str) -> Result;

/// What an empty line does after a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeat {
    No,
    Whole,
    /// The command runs again without arguments, and so goes on where it stopped.
    Bare,
}

pub(crate) struct Command {
    /// Its words, such as `info threads`, and then its arguments in capitals or brackets.
    pub usage: &'static str,
    /// One sentence, and perhaps more lines.
    pub help: &'static str,
    /// Lines that show it in use.
    pub example: &'static str,
    /// Other spellings of its last word, and abbreviations that would be ambiguous.
    pub aliases: &'static [&'static str],
    pub repeat: Repeat,
    pub run: Handler,
}

pub(crate) const fn command(usage: &'static str, run: Handler, help: &'static str) -> Command {
    Command { usage, help, example: "", aliases: &[], repeat: Repeat::No, run }
}

impl Command {
    pub const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    pub const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn repeats(self, repeat: Repeat) -> Self {
        Self { repeat, ..self }
    }

    pub fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        words_of(self.usage)
    }

    pub fn name(&self) -> String {
        self.words().collect::<Vec<_>>().join(" ")
    }
}

/// The words of a usage line that come before its arguments.
pub(crate) fn words_of(usage: &str) -> impl Iterator<Item = &str> {
    usage.split([' ', '[']).take_while(|word| word.starts_with(|it: char| it.is_ascii_lowercase()))
}

pub(crate) fn all() -> impl Iterator<Item = &'static Command> {
    crate::commands::GROUPS.iter().flat_map(|group| group.commands.iter().copied().flatten())
}

/// Every line of a script is looked up here, so the words are split only once.
fn by_words() -> &'static [(Vec<&'static str>, &'static Command)] {
    static TABLE: OnceLock<Vec<(Vec<&str>, &Command)>> = OnceLock::new();
    TABLE.get_or_init(|| all().map(|command| (command.words().collect(), command)).collect())
}

/// Splits off a command's word, which ends where an argument such as `/x` or `$pc` starts.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let is_part = |it: char| it.is_alphanumeric() || matches!(it, '-' | '_');
    let (word, rest) = text.split_at(text.find(|it| !is_part(it)).unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// The one of `names` that `word` is, or else all that it starts.
pub(crate) fn expand<'a>(word: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut found: Vec<&str> =
        names.filter(|name| !word.is_empty() && name.starts_with(word)).collect();
    found.sort_unstable();
    found.dedup();
    if found.first() == Some(&word) {
        found.truncate(1);
    }
    found
}

/// The words that can follow `path`.
pub(crate) fn words_after<'a>(
    path: &'a [&str],
) -> impl Iterator<Item = (&'static str, &'static Command)> + 'a {
    let under = by_words().iter().filter(|(words, _)| words.starts_with(path));
    under.filter_map(|(words, command)| Some((*words.get(path.len())?, *command)))
}

/// What `word` can mean after `path`.
fn meanings(path: &[&str], word: &str) -> Vec<&'static str> {
    let is_alias = |(_, it): &(&str, &Command)| {
        it.aliases.contains(&word) && it.words().count() == path.len() + 1
    };
    let by_alias = words_after(path).find(is_alias).map(|(name, _)| vec![name]);
    by_alias.unwrap_or_else(|| expand(word, words_after(path).map(|(name, _)| name)))
}

/// The words of commands that a line starts with, in full, and the rest of it.
pub(crate) fn path_of(line: &str) -> (Vec<&'static str>, &str) {
    let (mut path, mut rest) = (Vec::new(), line.trim());
    while let [name] = meanings(&path, first_word(rest).0)[..] {
        path.push(name);
        rest = first_word(rest).1;
    }
    (path, rest)
}

/// The command that a line starts with, and its arguments.
pub(crate) fn find(line: &str) -> Result<(&'static Command, &str)> {
    let (path, rest) = path_of(line);
    let word = first_word(rest).0;
    let names = meanings(&path, word);
    let prefix: String = path.iter().map(|word| format!("{word} ")).collect();
    match by_words().iter().find(|(words, _)| *words == path).map(|(_, command)| *command) {
        _ if names.len() > 1 => {
            bail!("Ambiguous {prefix}command \"{word}\": {}.", names.join(", "))
        }
        Some(command) => Ok((command, rest)),
        None if rest.is_empty() => {
            let names: Vec<_> = words_after(&path).map(|(name, _)| name).collect();
            bail!("\"{}\" must be followed by one of: {}.", prefix.trim(), names.join(", "));
        }
        None => Err(undefined(&path, rest)),
    }
}

/// The refusal for `rest`, which starts with no word that can follow `path`.
pub(crate) fn undefined(path: &[&str], rest: &str) -> crate::error::Error {
    let prefix: String = path.iter().map(|word| format!("{word} ")).collect();
    crate::unknown::undefined(&prefix, rest, words_after(path).map(|(name, _)| name))
}
