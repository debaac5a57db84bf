//! The expressions of Fortran, with gdb's additions: `&`, `*`, `@`, `sizeof` and casts.

use super::cursor::Parser;
use super::lexer::Token;
use super::{Binary, Cast, Node, Unary};
use crate::error::error;
use crate::names::Name;
use crate::{Result, Type, Value};

const NOT: u8 = 4;
const POWER: u8 = 9;

fn operator(symbol: &str) -> Option<(Option<Binary>, u8)> {
    let (binary, precedence) = match symbol {
        ".or." => return Some((None, 2)),
        ".and." => return Some((None, 3)),
        "@" => return Some((None, 6)),
        ".eqv." => (Binary::Equal, 1),
        ".neqv." | ".xor." => (Binary::NotEqual, 1),
        "==" | ".eq." => (Binary::Equal, 5),
        "/=" | ".ne." => (Binary::NotEqual, 5),
        "<" | ".lt." => (Binary::Less, 5),
        "<=" | ".le." => (Binary::LessEqual, 5),
        ">" | ".gt." => (Binary::Greater, 5),
        ">=" | ".ge." => (Binary::GreaterEqual, 5),
        "+" => (Binary::Add, 7),
        "-" => (Binary::Subtract, 7),
        "*" => (Binary::Multiply, 8),
        "/" => (Binary::Divide, 8),
        "**" => (Binary::Power, POWER),
        _ => return None,
    };
    Some((Some(binary), precedence))
}

impl Parser<'_> {
    pub(super) fn fortran_type_or_expression(&mut self) -> Result<Node> {
        match self.fortran_type()? {
            Some(ty) if self.peek(0).is_none() => Ok(Node::Type(ty)),
            _ => {
                self.position = 0;
                self.fortran_expression()
            }
        }
    }

    pub(super) fn fortran_expression(&mut self) -> Result<Node> {
        let left = self.fortran_binary(1)?;
        if !self.take("=") {
            return Ok(left);
        }
        Ok(Node::Assign(None, left.into(), self.nested(Self::fortran_expression)?.into()))
    }

    fn fortran_operand(&mut self, lowest: u8) -> Result<Box<Node>> {
        self.nested(|parser| parser.fortran_binary(lowest)).map(Box::new)
    }

    fn fortran_binary(&mut self, lowest: u8) -> Result<Node> {
        let mut left = self.fortran_unary()?;
        while let Some(symbol) = self.symbol(0)
            && let Some((binary, precedence)) = operator(symbol)
            && precedence >= lowest
        {
            self.position += 1;
            let (mut a, mut b) = (left.into(), self.fortran_operand(POWER.min(precedence + 1))?);
            if precedence == 1 {
                // Logical values are compared by their truth, whatever their bits.
                (a, b) = (Node::Unary(Unary::Not, a).into(), Node::Unary(Unary::Not, b).into());
            }
            left = match (binary, symbol) {
                (Some(binary), _) => Node::Binary(binary, a, b),
                (_, ".or.") => Node::Or(a, b),
                (_, ".and.") => Node::And(a, b),
                _ => Node::Repeat(a, b),
            };
        }
        Ok(left)
    }

    fn fortran_unary(&mut self) -> Result<Node> {
        if let Some(space) = self.address_space() {
            return Ok(Node::InSpace(space, self.fortran_operand(POWER + 1)?));
        }
        if let Some(ty) = self.fortran_type_in_parentheses()? {
            return Ok(Node::Cast(Cast::Convert, ty, self.fortran_operand(POWER + 1)?));
        }
        let is_sizeof = self.word(0).is_some_and(|word| word.eq_ignore_ascii_case("sizeof"));
        let (operator, lowest) = match self.symbol(0) {
            Some("-") => (Unary::Negate, POWER),
            Some("+") => (Unary::Plus, POWER),
            Some(".not.") => (Unary::Not, NOT),
            Some("*") => (Unary::Dereference, POWER + 1),
            Some("&") => (Unary::Address, POWER + 1),
            _ if is_sizeof => (Unary::Sizeof, POWER + 1),
            _ => return self.fortran_postfix(),
        };
        self.position += 1;
        if is_sizeof && let Some(ty) = self.fortran_type_in_parentheses()? {
            return Ok(Node::Unary(operator, Node::Type(ty).into()));
        }
        Ok(Node::Unary(operator, self.fortran_operand(lowest)?))
    }

    fn fortran_postfix(&mut self) -> Result<Node> {
        let mut node = self.fortran_primary()?;
        loop {
            node = if self.take("(") {
                Node::Call(node.into(), self.arguments(Self::subscript)?)
            } else if self.take("%") {
                let name = self.expect_word()?.to_lowercase();
                Node::Member { object: node.into(), name, arrow: false }
            } else {
                return Ok(node);
            };
        }
    }

    fn subscript(&mut self) -> Result<Node> {
        let mut parts = [None, None, None];
        let mut colons = 0;
        loop {
            if !matches!(self.symbol(0), Some(":" | "::" | "," | ")")) {
                parts[colons] = Some(self.fortran_expression()?);
            }
            if colons == 0 && self.take("::") {
                colons = 2;
            } else if colons < 2 && self.take(":") {
                colons += 1;
            } else if colons == 0 {
                return parts[0].take().ok_or_else(|| self.syntax_error());
            } else {
                return Ok(Node::Range(parts.into()));
            }
        }
    }

    fn fortran_primary(&mut self) -> Result<Node> {
        if self.take("(") {
            let mut node = self.nested(Self::fortran_expression)?;
            if self.take(",") {
                node = Node::Complex(node.into(), self.nested(Self::fortran_expression)?.into());
            }
            self.expect(")")?;
            return Ok(node);
        }
        if let Some(symbol @ (".true." | ".false.")) = self.symbol(0) {
            self.position += 1;
            return Ok(Node::Literal(self.language.truth(symbol == ".true.")));
        }
        let Some(word) = self.word(0) else { return self.atom() };
        self.position += 1;
        let mut name = word.to_owned();
        // In `a(i::n)` the colons belong to the slice.
        if self.symbol(0) == Some("::") && self.word(1).is_some() && !self.names.is_object(word) {
            self.position += 1;
            name = format!("{name}::{}", self.expect_word()?);
        }
        let name = Name::new(name);
        Ok(if self.take_entry() { Node::Entry(name) } else { Node::Name(name) })
    }

    fn fortran_type_in_parentheses(&mut self) -> Result<Option<Type>> {
        let start = self.position;
        if self.take("(")
            && let Some(ty) = self.fortran_type()?
            && self.take(")")
        {
            return Ok(Some(ty));
        }
        self.position = start;
        Ok(None)
    }

    /// A type name, if one comes next. The position is undefined if none does.
    fn fortran_type(&mut self) -> Result<Option<Type>> {
        let Some(word) = self.word(0).map(str::to_lowercase) else { return Ok(None) };
        self.position += 1;
        let ty = match word.as_str() {
            _ if self.names.is_object(&word) => None,
            "double" if self.take("precision") => Type::fortran("real", 8),
            "integer" | "real" | "complex" | "logical" | "character" => {
                let kind = self.fortran_kind().unwrap_or(if word == "character" { 1 } else { 4 });
                let ty = u64::try_from(kind).ok().and_then(|kind| Type::fortran(&word, kind));
                Some(ty.ok_or_else(|| error!("unsupported kind {kind} for type {word}"))?)
            }
            _ => self.names.find_type(&word),
        };
        Ok(ty.map(|ty| if self.take("*") { ty.pointer() } else { ty }))
    }

    /// `*8` or `(kind=8)`.
    fn fortran_kind(&mut self) -> Option<i128> {
        let (at, length) = match (self.symbol(0)?, self.word(1), self.symbol(2), self.symbol(4)) {
            ("*", ..) => (1, 2),
            ("(", Some("kind" | "KIND"), Some("="), Some(")")) => (3, 5),
            _ => return None,
        };
        let Some(Token::Literal(kind)) = self.peek(at) else { return None };
        let kind = Value::known_integer(kind)?;
        self.position += length;
        Some(kind)
    }
}
