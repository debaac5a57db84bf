//! Printing and changing values.

use eval::{Format, Options, Value};

use crate::Console;
use crate::command::Repeat::Whole;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::required;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "print[/FORMAT] [EXPRESSION]",
        |it, text| print(it, text, true),
        "Print a value, and keep it in the history as $N.\nThe formats are x, z, d, u, o, t, c, \
         f, a and s; r shows a container's members.\nA@N is the array of N elements that starts \
         with A. Options such as -pretty or -elements N\ngo before \"--\", and hold for this \
         command only.",
    )
    .example("print y[0]@4")
    .alias(&["p", "inspect"])
    .repeats(Whole),
    command(
        "call EXPRESSION",
        |it, text| print(it, text, false),
        "Call a function, and print its result if it has one.",
    )
    .example("call dump(grid)"),
    command(
        "output[/FORMAT] EXPRESSION",
        output,
        "Print a value alone, without the history or a new line.",
    )
    .example("output/x flags"),
    command("printf \"FORMAT\",EXPRESSION...", printf, "Print values as C's printf does.")
        .example("printf \"y[%d] = %g\\n\", i, y[i]"),
    command("echo TEXT", echo, "Print text, with C's escapes and without a new line.")
        .example("echo Done.\\n"),
    command(
        "whatis EXPRESSION",
        |it, text| show_type(it, text, false),
        "Print the name of a value's type.",
    )
    .example("whatis grid->cells"),
    command(
        "ptype EXPRESSION",
        |it, text| show_type(it, text, true),
        "Print the definition of a type.",
    )
    .example("ptype struct grid"),
];

/// What follows the slash of `print`, `x` and `display`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    pub count: Option<i64>,
    pub letter: Option<char>,
    pub size: Option<u64>,
    pub is_raw: bool,
}

impl Layout {
    pub const SIZES: [(char, u64); 4] = [('b', 1), ('h', 2), ('w', 4), ('g', 8)];

    /// Splits `/FORMAT` off the start of a command's arguments.
    pub fn split(text: &str) -> Result<(Self, &str)> {
        let mut layout = Self::default();
        let Some(text) = text.strip_prefix('/') else { return Ok((layout, text)) };
        let letters = text
            .strip_prefix('-')
            .unwrap_or(text)
            .trim_start_matches(|it: char| it.is_ascii_digit());
        layout.count = match &text[..text.len() - letters.len()] {
            "" => None,
            "-" => Some(-1),
            count => Some(
                count.parse::<i32>().map_err(|_| error!("The count {count} is too large."))?.into(),
            ),
        };
        let rest = letters.trim_start_matches(|it: char| it.is_ascii_lowercase());
        for letter in letters[..letters.len() - rest.len()].chars() {
            match Self::SIZES.iter().find(|(name, _)| *name == letter) {
                Some((_, size)) => layout.size = Some(*size),
                None if letter == 'r' => layout.is_raw = true,
                None if letter == 'i' || Format::from_letter(letter).is_some() => {
                    layout.letter = Some(letter)
                }
                None => bail!("Undefined output format \"{letter}\"."),
            }
        }
        Ok((layout, rest.trim_start()))
    }

    /// `options` in this format, for a command that prints one value.
    pub fn for_value(self, command: &str, options: Options) -> Result<Options> {
        match self {
            Self { size: Some(_), .. } => {
                bail!("Size letters are meaningless in \"{command}\" command.")
            }
            Self { count: Some(..=0 | 2..), .. } => {
                bail!("Item count other than 1 is meaningless in \"{command}\" command.")
            }
            Self { letter: Some('i'), .. } => {
                bail!("Format letter \"i\" is meaningless in \"{command}\" command.")
            }
            _ => Ok(Options {
                format: self.letter.and_then(Format::from_letter),
                raw: self.is_raw,
                ..options
            }),
        }
    }
}

impl Console {
    /// The settings of `set print`, in the selected frame's language or the one that was set.
    pub fn print_options(&mut self) -> Options {
        Options { language: self.language(), ..self.preferences.print }
    }

    /// Adds a value to the history, and prints `$N = ` and it after `prefix`.
    pub(crate) fn record_and_show(
        &mut self,
        prefix: &str,
        value: &Value,
        options: &Options,
    ) -> Result {
        let context = self.engine.context();
        let value = value.snapshot(&context)?;
        let text = eval::format_value(&value, &context, options)?;
        let note = options.format.is_none().then(|| super::maps::pointee_note(self, &value));
        let text = text + &note.flatten().unwrap_or_default();
        self.note_host_frame();
        say!(self, "{prefix}${} = {text}", self.engine.record(value));
        Ok(())
    }
}

/// The print settings after the options in `-pretty -elements 4 -- REST`, and that rest.
fn local_options<'a>(console: &mut Console, text: &'a str) -> Result<(Options, &'a str)> {
    let Some((flags, rest)) = text.strip_prefix('-').and_then(|text| text.split_once(" -- "))
    else {
        return Ok((console.print_options(), text));
    };
    let saved = console.preferences.print;
    let applied = flags
        .split(" -")
        .try_for_each(|flag| super::settings::set(console, &format!("print {flag}")));
    let options = console.print_options();
    console.preferences.print = saved;
    applied.map(|()| (options, rest.trim()))
}

fn print(console: &mut Console, text: &str, shows_void: bool) -> Result {
    let (options, text) = local_options(console, text)?;
    let (layout, text) = Layout::split(text)?;
    let options = layout.for_value("print", options)?;
    let value = console.evaluate(if text.is_empty() { "$" } else { text })?;
    if shows_void || !value.ty().is_void() {
        console.record_and_show("", &value, &options)
    } else {
        Ok(())
    }
}

fn output(console: &mut Console, text: &str) -> Result {
    let (layout, text) = Layout::split(text)?;
    let options = layout.for_value("output", console.print_options())?;
    let value = console.evaluate(required(text, "expression to compute")?)?;
    console.output.print(&eval::format_value(&value, &console.engine.context(), &options)?);
    Ok(())
}

fn printf(console: &mut Console, text: &str) -> Result {
    let (text, language) =
        (required(text, "format-control string and values to print")?, console.language());
    console.output.print_verbatim(&eval::printf(text, language, &console.engine.context())?);
    Ok(())
}

fn echo(console: &mut Console, text: &str) -> Result {
    // A backslash at the end only protects the spaces before it.
    let text = text.strip_suffix(" \\").map_or(text.into(), |text| format!("{text} "));
    console.output.print_verbatim(&String::from_utf8_lossy(&eval::unescape(&text)));
    Ok(())
}

fn show_type(console: &mut Console, text: &str, in_full: bool) -> Result {
    let expression = console.expression(if text.is_empty() { "$" } else { text })?;
    let context = console.engine.context();
    say!(
        console,
        "type = {}",
        if in_full { expression.ptype(&context)? } else { expression.whatis(&context)? }
    );
    Ok(())
}

/// `set var EXPRESSION`.
pub(super) fn assign(console: &mut Console, text: &str) -> Result {
    let expression = console.expression(required(text, "expression to compute")?)?;
    if !expression.is_assignment() {
        console.warn("Expression is not an assignment (and might have no effect)");
    }
    Ok(expression.evaluate(&console.engine.context()).map(drop)?)
}
