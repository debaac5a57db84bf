//! Characters and strings. Nothing that a terminal acts on is ever let through.

use symbols::AddressSpace;

use super::Printer;
use crate::env::Env;
use crate::types::Kind;
use crate::value::integer_from;
use crate::{Error, Result, Type};

/// A read this long, aligned, stays in one page.
const CHUNK: u64 = 256;

fn is_printable(c: char) -> bool {
    let changes_layout = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    !c.is_control() && !changes_layout
}

/// `text` with its control characters as octal escapes.
pub fn printable(text: &str) -> String {
    escape_controls(text, "")
}

pub(super) fn escape_controls(text: &str, allowed: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_printable(c) || allowed.contains(c) {
            out.push(c);
        } else {
            out += &octal(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    out
}

fn octal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("\\{byte:03o}")).collect()
}

/// The letter before the quotes of a wide character type.
fn wide_prefix(ty: &Type) -> Option<&'static str> {
    ty.aliases().filter(|_| ty.is_integral()).find_map(|name| match name {
        "wchar_t" => Some("L"),
        "char16_t" => Some("u"),
        "char32_t" => Some("U"),
        _ => None,
    })
}

pub(super) fn is_wide(ty: &Type) -> bool {
    wide_prefix(ty).is_some()
}

/// How the text of a character type is stored and quoted.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub(crate) width: usize,
    pub(crate) prefix: &'static str,
}

impl Encoding {
    /// `None` if `ty` is no character.
    pub(crate) fn of(ty: &Type) -> Option<Self> {
        let prefix = wide_prefix(ty).or(matches!(ty.kind(), Kind::Char { .. }).then_some(""))?;
        Some(Self { width: ty.size().clamp(1, 4) as usize, prefix })
    }

    fn decode(self, bytes: &[u8]) -> Vec<Character> {
        let valid = Character::Valid;
        if self.width == 1 {
            let chunks =
                bytes.utf8_chunks().flat_map(|chunk| {
                    chunk.valid().chars().map(valid).chain(
                        chunk.invalid().iter().map(|byte| Character::Invalid((*byte).into())),
                    )
                });
            return chunks.collect();
        }
        let units = bytes.chunks_exact(self.width).map(|unit| integer_from(unit, false) as u32);
        if self.width == 2 {
            let characters = char::decode_utf16(units.map(|unit| unit as u16));
            return characters
                .map(|c| {
                    c.map_or_else(|e| Character::Invalid(e.unpaired_surrogate().into()), valid)
                })
                .collect();
        }
        units.map(|unit| char::from_u32(unit).map_or(Character::Invalid(unit), valid)).collect()
    }

    fn escaped(self, character: Character, quote: char) -> String {
        let code = match character {
            Character::Valid(c) if c == quote || c == '\\' => return format!("\\{c}"),
            Character::Valid(c) if is_printable(c) => return c.into(),
            Character::Valid(c @ '\x07'..='\r') => {
                return format!("\\{}", char::from(b"abtnvfr"[c as usize - 7]));
            }
            Character::Valid(c) if self.width == 1 => return printable(&c.to_string()),
            Character::Valid(c) => c.into(),
            Character::Invalid(unit) => unit,
        };
        if code <= 0o777 { format!("\\{code:03o}") } else { format!("\\x{code:x}") }
    }

    /// One character in single quotes.
    pub(super) fn character(self, bytes: &[u8]) -> String {
        let text: String = self.decode(bytes).into_iter().map(|c| self.escaped(c, '\'')).collect();
        format!("{}'{text}'", self.prefix)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Character {
    Valid(char),
    Invalid(u32),
}

/// The start of a string in memory.
pub(crate) struct StringRead {
    /// Without the terminator.
    bytes: Vec<u8>,
    is_terminated: bool,
    error: Option<Error>,
}

impl StringRead {
    pub(crate) fn complete(self) -> Result<Vec<u8>> {
        self.error.map_or(Ok(self.bytes), Err)
    }
}

/// Reads up to `limit` characters of `width` bytes, or to a zero one.
pub(crate) fn read_string(
    env: &Env,
    space: AddressSpace,
    address: u64,
    width: usize,
    limit: usize,
) -> StringRead {
    let mut read = StringRead { bytes: Vec::new(), is_terminated: false, error: None };
    let mut is_careful = false;
    while read.bytes.len() / width < limit {
        let next = address.wrapping_add(read.bytes.len() as u64);
        let count = if is_careful { 1 } else { (CHUNK - next % CHUNK) as usize / width };
        let mut chunk = vec![0; count.clamp(1, limit - read.bytes.len() / width) * width];
        match env.read(space, next, &mut chunk) {
            Ok(()) => {}
            // A GPU's memory can end anywhere in a page.
            Err(_) if !std::mem::replace(&mut is_careful, true) => continue,
            Err(error) => return StringRead { error: Some(error), ..read },
        }
        let end = chunk.chunks(width).position(|unit| unit.iter().all(|byte| *byte == 0));
        read.bytes.extend(&chunk[..end.map_or(chunk.len(), |end| end * width)]);
        if end.is_some() {
            return StringRead { is_terminated: true, ..read };
        }
    }
    read
}

impl Printer<'_> {
    /// Shows the terminated string at `address`, and gives the number of bytes that it took.
    pub(super) fn string_at(
        &mut self,
        space: AddressSpace,
        address: u64,
        encoding: Encoding,
    ) -> u64 {
        let (width, limit) = (encoding.width, self.element_limit());
        let mut read = read_string(self.env, space, address, width, limit + 1);
        let is_cut = read.bytes.len() > limit * width;
        read.bytes.truncate(limit * width);
        if read.error.is_none() || !read.bytes.is_empty() {
            self.string(&read.bytes, encoding, is_cut);
        }
        if let Some(error) = read.error.filter(|_| read.bytes.len() < limit * width) {
            self.put(format!("<error: {error}>"));
        }
        (read.bytes.len() + if read.is_terminated { width } else { 0 }) as u64
    }

    /// Shows text in quotes, with long runs of one character counted. `is_cut` says there is more.
    pub(super) fn string(&mut self, bytes: &[u8], encoding: Encoding, is_cut: bool) {
        let quote = if self.is_fortran() { '\'' } else { '"' };
        let characters = encoding.decode(bytes);
        let (mut segments, mut plain, mut shown) = (Vec::new(), String::new(), 0);
        let close = |plain: &mut String| format!("{quote}{}{quote}", std::mem::take(plain));
        for run in characters.chunk_by(|a, b| a == b) {
            if shown >= self.element_limit() {
                break;
            }
            shown += run.len();
            if self.is_repeat(run.len() as u64) {
                if !plain.is_empty() {
                    segments.push(close(&mut plain));
                }
                segments.push(format!(
                    "'{}' <repeats {} times>",
                    encoding.escaped(run[0], '\''),
                    run.len()
                ));
            } else {
                plain += &encoding.escaped(run[0], quote).repeat(run.len());
            }
        }
        if !plain.is_empty() || segments.is_empty() {
            segments.push(close(&mut plain));
        }
        let ellipsis = if is_cut || shown < characters.len() { "..." } else { "" };
        self.put(format!("{}{}{ellipsis}", encoding.prefix, segments.join(", ")));
    }
}
