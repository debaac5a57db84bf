//! The `printf` command.

use crate::env::Env;
use crate::error::{bail, error};
use crate::evaluate::Evaluator;
use crate::names::Names;
use crate::syntax::{parse_list, unescape};
use crate::{Context, Language, Result, Value};

const MAX_WIDTH: usize = 10_000;

/// The output of `printf ARGUMENTS`: a format in double quotes, then expressions after commas.
pub fn printf(arguments: &str, language: Language, context: &dyn Context) -> Result<String> {
    let (format, rest) = split_format(arguments.trim())?;
    let env = Env::new(context, language);
    let names = Names::in_frame(&env);
    let nodes = match rest.trim_start().strip_prefix(',') {
        Some(list) => parse_list(list, language, &names)?,
        None if rest.trim().is_empty() => Vec::new(),
        None => bail!("Invalid argument syntax"),
    };
    let (pieces, tail) = parse_format(&format)?;
    if pieces.len() != nodes.len() {
        bail!("Wrong number of arguments for specified format-string");
    }
    let mut out = String::new();
    for ((literal, conversion), node) in pieces.iter().zip(&nodes) {
        let value = Evaluator::new(&names).value(node)?.referent(&env)?;
        out += literal;
        out += &conversion.apply(&value, &env)?;
    }
    Ok(out + &tail)
}

fn split_format(arguments: &str) -> Result<(String, &str)> {
    let Some(text) = arguments.strip_prefix('"') else { bail!("Bad format string") };
    let mut escaped = false;
    let end = text.find(|c| {
        let is_end = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        is_end
    });
    let end = end.ok_or_else(|| error!("Bad format string, non-terminated '\"'"))?;
    Ok((String::from_utf8_lossy(&unescape(&text[..end])).into(), &text[end + 1..]))
}

struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// Of an integer, from its length modifier.
    bits: u32,
    letter: char,
}

/// Each conversion with the text before it, and the text after the last.
fn parse_format(mut format: &str) -> Result<(Vec<(String, Conversion)>, String)> {
    let (mut pieces, mut literal) = (Vec::new(), String::new());
    while let Some((before, after)) = format.split_once('%') {
        literal += before;
        format = after;
        let mut take = |set: &str| {
            let taken;
            (taken, format) =
                format.split_at(format.find(|c| !set.contains(c)).unwrap_or(format.len()));
            taken
        };
        let number = |digits: &str| match digits.parse() {
            _ if digits.is_empty() => Ok(0),
            Ok(number @ ..=MAX_WIDTH) => Ok(number),
            _ => Err(error!("A width or precision in printf can be at most {MAX_WIDTH}.")),
        };
        let flags = take("-+ #0'").into();
        let width = number(take("0123456789"))?;
        let precision = if take(".").is_empty() { None } else { Some(number(take("0123456789"))?) };
        let bits = match take("hlLzjt") {
            "" => 32,
            "h" => 16,
            "hh" => 8,
            _ => 64,
        };
        let letter = match format.chars().next() {
            None => bail!("Incomplete format specifier at end of format string"),
            Some('*') => bail!("`*' not supported for precision or width in printf"),
            Some('n') => bail!("Format specifier `n' not supported in printf"),
            Some(letter) if "%diuxXocspeEfFgGV".contains(letter) => letter,
            Some(letter) => bail!("Unrecognized format specifier '{letter}' in printf"),
        };
        format = &format[1..];
        if letter == '%' {
            literal.push('%');
        } else {
            pieces.push((
                std::mem::take(&mut literal),
                Conversion { flags, width, precision, bits, letter },
            ));
        }
    }
    Ok((pieces, literal + format))
}

impl Conversion {
    fn apply(&self, value: &Value, env: &Env) -> Result<String> {
        let (prefix, body, may_fill) = match self.letter {
            'c' => ("", shown(&[value.to_integer(env)? as u8]), false),
            's' => ("", self.string(value, env)?, false),
            'V' => {
                let (language, style) = (env.language, super::Style::Nested);
                let options = super::Options { language, style, ..Default::default() };
                ("", super::format_value(value, env.context, &options)?, false)
            }
            'p' => match value.to_address(env)?.1 {
                0 => ("", "(nil)".into(), false),
                address => ("0x", format!("{address:x}"), true),
            },
            'd' | 'i' | 'u' | 'x' | 'X' | 'o' => {
                let (prefix, digits) = self.integer(value.to_integer(env)?);
                (prefix, digits, self.precision.is_none())
            }
            letter => {
                let number = value.to_float(env)?;
                let precision = self.precision.unwrap_or(6);
                let text = number.magnitude(letter.to_ascii_lowercase(), precision, self.has('#'));
                let text = if letter.is_uppercase() { text.to_uppercase() } else { text };
                (self.sign(number.is_negative()), text, number.is_finite())
            }
        };
        let gap = self.width.saturating_sub(prefix.len() + body.len());
        Ok(if self.has('-') {
            format!("{prefix}{body}{}", " ".repeat(gap))
        } else if self.has('0') && may_fill {
            format!("{prefix}{}{body}", "0".repeat(gap))
        } else {
            format!("{}{prefix}{body}", " ".repeat(gap))
        })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        let signs = [(negative, "-"), (self.has('+'), "+"), (self.has(' '), " ")];
        signs.iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, number: i128) -> (&'static str, String) {
        let unused = 128 - self.bits;
        let (signed, unsigned) = (number << unused >> unused, (number as u128) << unused >> unused);
        let marked = |prefix| if self.has('#') && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match self.letter {
            'u' => ("", unsigned.to_string()),
            'x' => (marked("0x"), format!("{unsigned:x}")),
            'X' => (marked("0X"), format!("{unsigned:X}")),
            'o' => ("", format!("{}{unsigned:o}", marked("0"))),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        (prefix, format!("{digits:0>width$}", width = self.precision.unwrap_or(0)))
    }

    fn string(&self, value: &Value, env: &Env) -> Result<String> {
        if !value.ty().is_aggregate() && value.to_address(env)?.1 == 0 {
            return Ok("(null)".into());
        }
        Ok(shown(&match self.precision {
            Some(limit) => value.to_text(env, limit)?,
            None => value.to_whole_text(env)?,
        }))
    }
}

/// The program's text may break lines, but not control the terminal.
fn shown(bytes: &[u8]) -> String {
    super::text::escape_controls(&String::from_utf8_lossy(bytes), "\n\t")
}
