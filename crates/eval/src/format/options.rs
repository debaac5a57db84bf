//! What the user can choose about the text of a value.

use crate::Language;

/// An output format of `print` and `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `x`.
    Hex,
    /// `z`: with leading zeros.
    PaddedHex,
    /// `d`.
    Signed,
    /// `u`.
    Unsigned,
    /// `o`.
    Octal,
    /// `t`.
    Binary,
    /// `c`.
    Character,
    /// `f`.
    Float,
    /// `a`.
    Address,
    /// `s`.
    String,
}

impl Format {
    /// The format that follows a slash as `letter`.
    pub fn from_letter(letter: char) -> Option<Self> {
        Some(match letter {
            'x' => Self::Hex,
            'z' => Self::PaddedHex,
            'd' => Self::Signed,
            'u' => Self::Unsigned,
            'o' => Self::Octal,
            't' => Self::Binary,
            'c' => Self::Character,
            'f' => Self::Float,
            'a' => Self::Address,
            's' => Self::String,
            _ => return None,
        })
    }
}

/// Where a value is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// `print`, `output`, `display` and `finish`: a pointer has its type before it.
    #[default]
    Print,
    /// `info locals` and `info args`: as a member of a structure is shown.
    Nested,
    /// A frame's arguments: `...` for all but scalars.
    Summary,
}

/// The settings of `set print`, and the format of one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Whose notation to use.
    pub language: Language,
    /// Where the value is shown.
    pub style: Style,
    /// The format of scalars, if not the natural one.
    pub format: Option<Format>,
    /// `/r`: show a container's members instead of its elements.
    pub raw: bool,
    /// The most elements or characters to show; `None` is unlimited.
    pub elements: Option<usize>,
    /// More equal elements than this are shown once, with their count; `None` is never.
    pub repeats: Option<usize>,
    /// Aggregates nested deeper than this are `{...}`.
    pub max_depth: usize,
    /// One member per line.
    pub pretty: bool,
    /// Show an object as its run-time class.
    pub object: bool,
    /// Show a class's static members.
    pub static_members: bool,
    /// The levels by which `pretty` indents the lines after the first.
    pub indent: usize,
}

impl Default for Options {
    /// gdb's defaults, for `print` in C.
    fn default() -> Self {
        Self {
            language: Language::C,
            style: Style::Print,
            format: None,
            raw: false,
            elements: Some(200),
            repeats: Some(10),
            max_depth: 20,
            pretty: false,
            object: false,
            static_members: true,
            indent: 0,
        }
    }
}
