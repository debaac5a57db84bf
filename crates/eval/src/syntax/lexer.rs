//! Splits an expression into tokens.

use std::ops::Range;

use crate::error::{bail, error};
use crate::float::Float;
use crate::types::FloatFormat;
use crate::{Language, Result, Type, Value};

/// Bounds the size of the tree, and with it the work and the recursion of all that follows.
const MAX_TOKENS: usize = 2000;

/// Longest first.
const C_SYMBOLS: &[&str] = &[
    "<<=", ">>=", "->*", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::", ".*", "+", "-", "*", "/", "%", "&", "|",
    "^", "~", "!", "<", ">", "=", "?", ":", ".", ",", "(", ")", "[", "]", "{", "}", "@", "#",
];

const FORTRAN_SYMBOLS: &[&str] = &[
    ".false.", ".true.", ".neqv.", ".and.", ".not.", ".eqv.", ".xor.", ".or.", ".eq.", ".ne.",
    ".lt.", ".le.", ".gt.", ".ge.", "**", "==", "/=", "<=", ">=", "::", "+", "-", "*", "/", "%",
    "&", "<", ">", "=", ":", ",", "(", ")", "@", "#",
];

#[derive(Clone, Debug)]
pub(super) enum Token {
    Literal(Value),
    Word(String),
    /// A name in single quotes.
    Quoted(String),
    /// What follows the first `$`.
    Dollar(String),
    Symbol(&'static str),
}

pub(super) fn tokenize(text: &str, language: Language) -> Result<Vec<(Token, Range<usize>)>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if tokens.len() == MAX_TOKENS {
            bail!("The expression is too long: the limit is {MAX_TOKENS} tokens.");
        }
        let start = text.len() - rest.len();
        let (token, length) = next_token(rest, language)?;
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn next_token(text: &str, language: Language) -> Result<(Token, usize)> {
    let fortran = language == Language::Fortran;
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    if starts_with_digit(text.strip_prefix('.').unwrap_or(text)) {
        let length = number_length(text, fortran);
        let number = &text[..length];
        let value = parse_number(&number.to_ascii_lowercase(), language)
            .ok_or_else(|| error!("Invalid number \"{number}\"."))??;
        return Ok((Token::Literal(value), length));
    }
    if text.starts_with(['"', '\'']) {
        return if fortran { fortran_string(text) } else { c_quoted(text) };
    }
    if !fortran && let Some(wide) = wide_literal(text) {
        return wide;
    }
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let word = &text[..text.find(|c| !in_word(c)).unwrap_or(text.len())];
    if let Some(name) = word.strip_prefix('$') {
        return Ok((Token::Dollar(name.into()), word.len()));
    }
    if !word.is_empty() {
        // gfortran's own variables have names such as `u.0`.
        let number = text[word.len()..].strip_prefix('.').filter(|_| fortran).unwrap_or_default();
        let digits = number.bytes().take_while(u8::is_ascii_digit).count();
        let word = &text[..word.len() + digits + usize::from(digits > 0)];
        return Ok((Token::Word(word.into()), word.len()));
    }
    match symbol_at(text, if fortran { FORTRAN_SYMBOLS } else { C_SYMBOLS }) {
        Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
        None => {
            let first: String = text.chars().take(1).collect();
            bail!("Invalid character '{}' in expression.", crate::format::printable(&first))
        }
    }
}

fn symbol_at(text: &str, symbols: &[&'static str]) -> Option<&'static str> {
    let starts =
        |symbol: &str| text.get(..symbol.len()).is_some_and(|s| s.eq_ignore_ascii_case(symbol));
    symbols.iter().copied().find(|symbol| starts(symbol))
}

fn number_length(text: &str, fortran: bool) -> usize {
    let hex = text.starts_with("0x") || text.starts_with("0X");
    let exponents = if hex { "pP" } else { "eEdD" };
    let mut previous = ' ';
    for (index, c) in text.char_indices() {
        let belongs = match c {
            '+' | '-' => exponents.contains(previous),
            // `1.eq.2`
            '.' => !fortran || symbol_at(&text[index..], FORTRAN_SYMBOLS).is_none(),
            _ => c.is_ascii_alphanumeric() || (fortran && c == '_'),
        };
        if !belongs {
            return index;
        }
        previous = c;
    }
    text.len()
}

/// `None` if the text is no number, an error if it is one that cannot be held.
fn parse_number(text: &str, language: Language) -> Option<Result<Value>> {
    let hex = text.starts_with("0x");
    let is_float = text.contains('.') || text.contains(if hex { &['p'][..] } else { &['e', 'd'] });
    if language == Language::Fortran && !hex {
        return parse_fortran_number(text, is_float);
    }
    if let Some(part) = text.strip_suffix('i') {
        let part = parse_number(part, language)?;
        return Some(part.map(|part| Value::imaginary(&part)));
    }
    if is_float {
        let (digits, ty, format) = match text.as_bytes().last()? {
            b'f' => (&text[..text.len() - 1], Type::float(), FloatFormat::Single),
            b'l' => (&text[..text.len() - 1], Type::long_double(), FloatFormat::Extended),
            _ => (text, Type::double(), FloatFormat::Double),
        };
        return Some(Ok(Value::from_float(ty, Float::parse(digits, format)?)));
    }
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', _, ..] => (&digits[1..], 8),
        _ => (digits, 10),
    };
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return None;
    }
    let Ok(number) = u64::from_str_radix(digits, radix) else {
        return Some(Err(error!("Numeric constant too large.")));
    };
    let (unsigned, longs) = (suffix.contains('u'), suffix.matches('l').count());
    let long = if longs > 1 { "long long" } else { "long" };
    let ty = if longs == 0 && !unsigned && i32::try_from(number).is_ok() {
        Type::int()
    } else if longs == 0 && (unsigned || radix != 10) && u32::try_from(number).is_ok() {
        Type::unsigned()
    } else if !unsigned && i64::try_from(number).is_ok() {
        Type::integer(long, 8, true)
    } else {
        Type::integer(&format!("unsigned {long}"), 8, false)
    };
    Some(Ok(Value::from_integer(ty, number.into())))
}

fn parse_fortran_number(text: &str, is_float: bool) -> Option<Result<Value>> {
    let (digits, kind) = match text.split_once('_') {
        Some((digits, kind)) => (digits, Some(kind.parse().ok()?)),
        None => (text, None),
    };
    if is_float {
        let ty = Type::fortran("real", kind.unwrap_or(8))?;
        let number = Float::parse(&digits.replace('d', "e"), ty.float_format()?)?;
        return Some(Ok(Value::from_float(ty, number)));
    }
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let Ok(number) = digits.parse::<i64>() else {
        return Some(Err(error!("Overflow on numeric constant.")));
    };
    Some(Ok(match kind {
        Some(kind) => Value::from_integer(Type::fortran("integer", kind)?, number.into()),
        None => Value::integer(number),
    }))
}

fn fortran_string(text: &str) -> Result<(Token, usize)> {
    let bytes = text.as_bytes();
    let mut string = Vec::new();
    let mut index = 1;
    while let Some(&byte) = bytes.get(index) {
        index += 1;
        if byte == bytes[0] {
            if bytes.get(index) != Some(&byte) {
                return Ok((Token::Literal(Value::fortran_string(string)), index));
            }
            index += 1;
        }
        string.push(byte);
    }
    bail!("Unterminated string in expression.")
}

fn c_quoted(text: &str) -> Result<(Token, usize)> {
    let bytes = text.as_bytes();
    let mut end = 1;
    while bytes.get(end).is_some_and(|byte| *byte != bytes[0]) {
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    let is_string = bytes[0] == b'"';
    if end >= bytes.len() {
        bail!(
            "{}",
            if is_string {
                "Unterminated string in expression."
            } else {
                "Unmatched single quote."
            }
        );
    }
    let inside = &text[1..end];
    let token = match &unescape(inside)[..] {
        string if is_string => Token::Literal(Value::from_string(string)),
        [] => bail!("Empty character constant."),
        [character] => Token::Literal(Value::from_integer(Type::char(), (*character).into())),
        _ => Token::Quoted(inside.into()),
    };
    Ok((token, end + 1))
}

/// `L'a'`, `u"text"` and the like.
fn wide_literal(text: &str) -> Option<Result<(Token, usize)>> {
    let (prefix, quoted) =
        text.split_at_checked(1).filter(|(_, rest)| rest.starts_with(['"', '\'']))?;
    let unit = match prefix {
        "L" => Type::integer("wchar_t", 4, true),
        "u" => Type::integer("char16_t", 2, false),
        "U" => Type::integer("char32_t", 4, false),
        _ => return None,
    };
    Some(c_quoted(quoted).and_then(|(_, length)| {
        let inside = String::from_utf8_lossy(&unescape(&quoted[1..length - 1])).into_owned();
        let mut bytes: Vec<u8> = match prefix {
            "u" => inside.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => inside.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        };
        let count = bytes.len() as u64 / unit.size();
        let ty = match count {
            _ if quoted.starts_with('"') => unit.array(Some(count + 1)),
            1 => unit,
            _ => bail!("Invalid character constant."),
        };
        bytes.resize(ty.size() as usize, 0);
        Ok((Token::Literal(Value::from_bytes(ty, bytes)), length + 1))
    }))
}

/// Replaces C's backslash escapes by the bytes that they stand for.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut result = Vec::new();
    let mut rest = text.as_bytes();
    while let [first, tail @ ..] = rest {
        rest = tail;
        let (b'\\', [escape, tail @ ..]) = (first, rest) else {
            result.push(*first);
            continue;
        };
        let mut number = |digits: &'_ [u8], radix, most| {
            let digits = digits.iter().take(most).map_while(|c| char::from(*c).to_digit(radix));
            let (count, value) = digits.fold((0, 0), |(n, value), d| (n + 1, value * radix + d));
            result.push(value as u8);
            count
        };
        rest = match escape {
            b'0'..=b'7' => &rest[number(rest, 8, 3)..],
            b'x' => &tail[number(tail, 16, 2)..],
            _ => {
                let known = b"abefnrtv".iter().position(|letter| letter == escape);
                result.push(known.map_or(*escape, |index| b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]));
                tail
            }
        };
    }
    result
}
