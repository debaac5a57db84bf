//! The kinds of argument that several commands take.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use engine::{Place, ThreadId};
use eval::{Expression, Language, Value};
use symbols::SourceLine;

use crate::Console;
use crate::error::{Result, bail, error};

/// Splits off the first word that spaces delimit.
pub(crate) fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// Splits into words, where quotes keep spaces in a word.
pub(crate) fn words(text: &str) -> Vec<&str> {
    let (mut quote, mut is_escaped) = (None, false);
    let is_gap = |it: char| {
        if std::mem::replace(&mut is_escaped, it == '\\') && it == ' ' {
            return false;
        }
        match quote {
            Some(open) if it == open => quote = None,
            None if matches!(it, '"' | '\'') => quote = Some(it),
            _ => {}
        }
        quote.is_none() && it.is_whitespace()
    };
    text.split(is_gap).filter(|word| !word.is_empty()).collect()
}

pub(crate) fn unquote(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

/// A file name, perhaps in quotes or under `~`.
pub(crate) fn path(text: &str) -> PathBuf {
    let mut path = PathBuf::from(unquote(text));
    if unquote(text) == text.trim() && !path.exists() {
        // As Tab and shells write a name with a space in it.
        path = rustyline::completion::unescape(text.trim(), Some('\\')).into_owned().into();
    }
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

pub(crate) fn required<'a>(text: &'a str, what: &str) -> Result<&'a str> {
    if text.is_empty() { bail!("Argument required ({what}).") } else { Ok(text) }
}

pub(crate) fn on_or_off(text: &str) -> Result<bool> {
    match text {
        "" | "on" | "1" | "yes" | "enable" => Ok(true),
        "off" | "0" | "no" | "disable" => Ok(false),
        _ => bail!("\"on\" or \"off\" expected."),
    }
}

/// The value of the one of `choices` that `text` names or abbreviates.
pub(crate) fn choice<T: Copy>(text: &str, choices: &[(T, &str)]) -> Result<T> {
    let names = || choices.iter().map(|(_, name)| *name);
    let named = crate::command::expand(text, names());
    let found = choices.iter().find(|(_, name)| named == [*name]);
    let valid = || names().collect::<Vec<_>>().join(", ");
    found.map(|(value, _)| *value).ok_or_else(|| match text {
        "" => error!("Requires an argument. Valid arguments are {}.", valid()),
        _ => error!("Undefined item: \"{text}\". Valid arguments are {}.", valid()),
    })
}

/// Splits `FILE:REST` at a colon that is not part of `::`.
fn split_file(text: &str) -> Option<(&str, &str)> {
    let is_single =
        |&(at, _): &(usize, &str)| !text[..at].ends_with(':') && !text[at + 1..].starts_with(':');
    let (at, _) = text.match_indices(':').find(is_single)?;
    Some((unquote(&text[..at]), unquote(&text[at + 1..])))
}

/// Turns `-source FILE -line N` or `-function NAME` into the usual form.
fn from_explicit(text: &str) -> Result<String> {
    const OPTIONS: [(bool, &str); 4] =
        [(true, "-source"), (false, "-line"), (false, "-function"), (false, "-qualified")];
    let (mut file, mut rest) = (None, None);
    for pair in words(text).chunks(2) {
        let value = pair.get(1).ok_or_else(|| error!("missing argument for \"{}\"", pair[0]))?;
        *if choice(pair[0], &OPTIONS)? { &mut file } else { &mut rest } = Some(*value);
    }
    let rest = rest.ok_or_else(|| error!("Source filename requires function or line."))?;
    Ok(file.map_or(rest.trim_start_matches('-').into(), |file| format!("{file}:{rest}")))
}

fn line_number(text: &str) -> Option<u32> {
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| text.parse().unwrap_or(u32::MAX))
}

impl Console {
    pub(crate) fn language(&mut self) -> Language {
        self.preferences.language.unwrap_or_else(|| Language::of(&self.engine.context()))
    }

    pub(crate) fn expression(&mut self, text: &str) -> Result<Expression> {
        let language = self.language();
        Ok(Expression::parse(text, language, &self.engine.context())?)
    }

    pub(crate) fn evaluate(&mut self, text: &str) -> Result<Value> {
        Ok(self.expression(text)?.evaluate(&self.engine.context())?)
    }

    /// An expression that gives an integer.
    pub(crate) fn integer<T: TryFrom<i128>>(&mut self, text: &str) -> Result<T> {
        let number = match text.parse() {
            Ok(number) => number,
            Err(_) => self.evaluate(text)?.as_integer(&self.engine.context())?,
        };
        T::try_from(number).map_err(|_| error!("The number {number} is out of range here."))
    }

    /// A count, which is 1 unless it is given.
    pub(crate) fn count<T: TryFrom<i128>>(&mut self, text: &str) -> Result<T> {
        self.integer(if text.is_empty() { "1" } else { text })
    }

    pub(crate) fn address(&mut self, text: &str) -> Result<u64> {
        Ok(self.evaluate(text)?.as_address(&self.engine.context())?.1)
    }

    /// `3`, `2-5` or `$bpnum`.
    pub(crate) fn range(&mut self, word: &str) -> Result<RangeInclusive<u32>> {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let mut end =
            |text: &str| match text.starts_with(|it: char| it == '$' || it.is_ascii_digit()) {
                true => self.integer(text),
                false => bail!("Args must be numbers or '$' variables."),
            };
        let range = end(first)?..=end(last)?;
        if range.is_empty() { bail!("inverted range") } else { Ok(range) }
    }

    /// The listed numbers. A range means those of `known` that are in it.
    pub(crate) fn numbers(&mut self, text: &str, known: &[u32]) -> Result<Vec<u32>> {
        let mut numbers = Vec::new();
        for word in text.split_whitespace() {
            match self.range(word)? {
                range if range.start() == range.end() => numbers.push(*range.start()),
                range => numbers.extend(known.iter().filter(|number| range.contains(number))),
            }
        }
        Ok(numbers)
    }

    /// The threads that a word such as `2`, `1.3`, `2-5` or `2.*` means.
    pub(crate) fn threads_named(&mut self, word: &str) -> Result<Vec<ThreadId>> {
        let invalid = |_| error!("Invalid thread ID: {word}");
        let (inferior, numbers) = match word.split_once('.') {
            Some((inferior, numbers)) => (self.integer(inferior).map_err(invalid)?, numbers),
            None => (self.engine.selected_inferior().number, word),
        };
        let range =
            if numbers == "*" { 0..=u32::MAX } else { self.range(numbers).map_err(invalid)? };
        Ok(self.engine.threads_numbered(inferior, &range))
    }

    pub(crate) fn thread_named(&mut self, word: &str) -> Result<ThreadId> {
        match self.threads_named(word)?[..] {
            [thread] => Ok(thread),
            [] => bail!("Unknown thread {word}."),
            _ => bail!("Invalid thread ID: {word}"),
        }
    }

    /// `LINE`, `+OFFSET`, `FILE:LINE`, `FUNCTION`, `FILE:FUNCTION` or `*ADDRESS`.
    pub(crate) fn place(&mut self, text: &str) -> Result<Place> {
        let of_frame = self.engine.selected_frame().ok().and_then(|it| it.frame.source());
        self.place_from(text, of_frame.filter(|_| text.trim_start().starts_with(['+', '-'])))
    }

    /// The same, where a bare number or offset refers to `here` or else to the current line.
    pub(crate) fn place_from(&mut self, text: &str, here: Option<SourceLine>) -> Result<Place> {
        let text = text.trim();
        if text.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic)) {
            return self.place_from(&from_explicit(text)?, None);
        }
        if let Some(expression) = text.strip_prefix('*') {
            return Ok(self.engine.address_place(expression.trim())?);
        }
        let offset = |sign| line_number(text.strip_prefix(sign)?.trim());
        if line_number(text).or(offset('+')).or(offset('-')).is_some() {
            let here = here.map_or_else(|| self.current_line(), Ok)?;
            let line = (line_number(text))
                .or(offset('+').map(|offset| here.line.saturating_add(offset)))
                .unwrap_or_else(|| here.line.saturating_sub(offset('-').unwrap_or(0)).max(1));
            return Ok(Place::Line(here.file.path.to_string_lossy().into(), line));
        }
        let whole = if words(text).len() == 1
            && split_file(text).is_some_and(|(file, _)| file.starts_with(['"', '\'']))
        {
            unquote(text)
        } else {
            text
        };
        Ok(match split_file(whole) {
            Some((_, "")) => bail!("malformed linespec error: unexpected end of input"),
            Some((file, rest)) => match line_number(rest) {
                Some(line) => Place::Line(file.into(), line),
                None => Place::Function(rest.into(), Some(file.into())),
            },
            None => Place::Function(unquote(whole).into(), None),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_operator_does_not_end_a_file_name() {
        assert_eq!(split_file("ns::f"), None);
        assert_eq!(split_file("a.cpp:ns::f"), Some(("a.cpp", "ns::f")));
        assert_eq!(split_file("'my file.c':12"), Some(("my file.c", "12")));
    }

    #[test]
    fn quotes_keep_a_word_together() {
        assert_eq!(words(r#" a "b c"  'd " e' "#), ["a", r#""b c""#, r#"'d " e'"#]);
    }
}
