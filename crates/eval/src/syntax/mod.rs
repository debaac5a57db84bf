//! Turns text into a tree. C and C++ share a grammar; Fortran has its own, with the same tree.

mod c;
mod c_type;
mod cursor;
mod fortran;
mod lexer;

pub use lexer::unescape;

use crate::error::bail;
use crate::names::{Name, Names};
use crate::{Language, Result, Type, Value};

const MAX_HEIGHT: usize = 200;

/// An expression, or a type name where `whatis` and `sizeof` allow one.
#[derive(Debug)]
pub(crate) enum Node {
    Literal(Value),
    Name(Name),
    /// `x@entry`.
    Entry(Name),
    History(History),
    /// `$name`: a register or a convenience variable.
    Dollar(String),
    Type(Type),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<Node>, Box<Node>),
    And(Box<Node>, Box<Node>),
    Or(Box<Node>, Box<Node>),
    Conditional(Box<[Node; 3]>),
    Comma(Box<Node>, Box<Node>),
    /// `a = b`, `a += b` and `++a`.
    Assign(Option<Binary>, Box<Node>, Box<Node>),
    /// `a++` and `a--`.
    Postfix(Binary, Box<Node>),
    /// `a.b`, `a->b` and `a%b`, which gdb treats alike but for the messages.
    Member {
        object: Box<Node>,
        name: String,
        arrow: bool,
    },
    /// `a.*b` and `a->*b`.
    MemberPointer(Box<Node>, Box<Node>),
    Index(Box<Node>, Box<Node>),
    /// A call; in Fortran also a subscript, a slice or an intrinsic.
    Call(Box<Node>, Vec<Node>),
    /// Fortran's `first:last:step`.
    Range(Box<[Option<Node>; 3]>),
    /// Fortran's `(real, imaginary)`.
    Complex(Box<Node>, Box<Node>),
    Cast(Cast, Type, Box<Node>),
    /// `a@n`.
    Repeat(Box<Node>, Box<Node>),
    /// `{a, b}`.
    Array(Vec<Node>),
    /// `local#0x10`: an address in a GPU's address space.
    InSpace(String, Box<Node>),
}

/// A reference to the value history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum History {
    /// `$N`, counted from 1.
    Absolute(u64),
    /// `$` is 0 and `$$N` is N.
    Back(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    Convert,
    Reinterpret,
    Dynamic,
    /// `{type} address`.
    At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Negate,
    Plus,
    Not,
    Complement,
    Dereference,
    Address,
    Sizeof,
    Alignof,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Binary {
    /// The operators as C spells them, with their precedence.
    const IN_C: [(&str, Self, u8); 16] = [
        ("|", Self::BitOr, 3),
        ("^", Self::BitXor, 4),
        ("&", Self::BitAnd, 5),
        ("==", Self::Equal, 6),
        ("!=", Self::NotEqual, 6),
        ("<", Self::Less, 7),
        ("<=", Self::LessEqual, 7),
        (">", Self::Greater, 7),
        (">=", Self::GreaterEqual, 7),
        ("<<", Self::ShiftLeft, 8),
        (">>", Self::ShiftRight, 8),
        ("+", Self::Add, 10),
        ("-", Self::Subtract, 10),
        ("*", Self::Multiply, 11),
        ("/", Self::Divide, 11),
        ("%", Self::Remainder, 11),
    ];

    pub(crate) fn symbol(self) -> &'static str {
        Self::IN_C.iter().find(|entry| entry.1 == self).map_or("**", |entry| entry.0)
    }

    pub(crate) fn is_comparison(self) -> bool {
        use Binary::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }
}

impl Node {
    /// Calls `visit` on this node and on everything below it, until it fails.
    pub(crate) fn walk(&self, visit: &mut dyn FnMut(&Node) -> Result<()>) -> Result<()> {
        visit(self)?;
        self.children().into_iter().try_for_each(|child| child.walk(visit))
    }

    /// A chain such as `a + b + c` is parsed by a loop, but evaluated by recursion.
    fn check_height(&self, left: usize) -> Result<()> {
        let children = self.children();
        if left == 0 && !children.is_empty() {
            bail!("The expression is too long: the limit is {MAX_HEIGHT} operators in a row.");
        }
        children.into_iter().try_for_each(|child| child.check_height(left - 1))
    }

    fn children(&self) -> Vec<&Node> {
        match self {
            Self::Literal(_) | Self::Name(_) | Self::Entry(_) => Vec::new(),
            Self::History(_) | Self::Dollar(_) | Self::Type(_) => Vec::new(),
            Self::Unary(_, a)
            | Self::Postfix(_, a)
            | Self::Cast(_, _, a)
            | Self::InSpace(_, a)
            | Self::Member { object: a, .. } => vec![a],
            Self::Binary(_, a, b)
            | Self::And(a, b)
            | Self::Or(a, b)
            | Self::Comma(a, b)
            | Self::Assign(_, a, b)
            | Self::MemberPointer(a, b)
            | Self::Index(a, b)
            | Self::Complex(a, b)
            | Self::Repeat(a, b) => vec![a, b],
            Self::Conditional(parts) => parts.iter().collect(),
            Self::Range(parts) => parts.iter().flatten().collect(),
            Self::Call(callee, arguments) => [&**callee].into_iter().chain(arguments).collect(),
            Self::Array(elements) => elements.iter().collect(),
        }
    }
}

/// Parses all of `text`. `names` tells type names from other names.
pub(crate) fn parse(text: &str, language: Language, names: &Names) -> Result<Node> {
    let mut parser = cursor::Parser::new(text, language, names)?;
    let node = match language {
        Language::Fortran => parser.fortran_type_or_expression()?,
        Language::C | Language::Cpp => parser.c_type_or_expression()?,
    };
    parser.finish()?;
    node.check_height(MAX_HEIGHT)?;
    Ok(node)
}

/// Parses expressions separated by commas, as `printf` takes them.
pub(crate) fn parse_list(text: &str, language: Language, names: &Names) -> Result<Vec<Node>> {
    let mut parser = cursor::Parser::new(text, language, names)?;
    let nodes = parser.separated(match language {
        Language::Fortran => cursor::Parser::fortran_expression,
        Language::C | Language::Cpp => cursor::Parser::c_assignment,
    })?;
    parser.finish()?;
    nodes.iter().try_for_each(|node| node.check_height(MAX_HEIGHT))?;
    Ok(nodes)
}
