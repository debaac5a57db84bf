//! The editor's notations for hit counts and log messages, in the engine's terms.

use engine::Engine;

use crate::protocol::{Result, bail, error};

/// How many hits pass before the first that counts, and how many after each.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HitRule {
    before: u64,
    between: u64,
}

impl HitRule {
    pub fn parse(text: &str) -> Result<Self> {
        let (operator, number) =
            text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        let (before, between) = match (operator.trim(), number.trim().parse::<u64>()) {
            ("" | ">=", Ok(count)) => (count.saturating_sub(1), 0),
            (">", Ok(count)) => (count, 0),
            ("=" | "==", Ok(count @ 1..)) => (count - 1, u64::MAX),
            ("%", Ok(count @ 1..)) => (count - 1, count - 1),
            _ => bail!("\"{text}\" is not a hit count. Write 5, >5, ==5 or %5."),
        };
        Ok(Self { before, between })
    }

    pub fn apply(&self, engine: &mut Engine, number: u32) -> Result<()> {
        engine.set_ignore_count(number, self.before)?;
        Ok(engine.set_ignore_again(number, self.between)?)
    }
}

/// The arguments of the `printf` that prints a log message, with its `{expressions}`, as a line.
pub fn printf_arguments(mut message: &str) -> Result<String> {
    let literal = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    let (mut format, mut expressions) = (String::new(), String::new());
    while let Some((before, after)) = message.split_once('{') {
        let mut depth = 1;
        let closes = |it| {
            depth += i32::from(it == '{') - i32::from(it == '}');
            depth == 0
        };
        let end = after.find(closes).ok_or_else(|| error!("A {{ in the message has no }}."))?;
        format += &(literal(before) + "%V");
        expressions += &format!(", ({})", &after[..end]);
        message = &after[end + 1..];
    }
    Ok(format!("\"{format}{}\\n\"{expressions}", literal(message)))
}
