//! The expressions of C and C++.

use super::cursor::Parser;
use super::lexer::Token;
use super::{Binary, Cast, Node, Unary};
use crate::names::Name;
use crate::{Language, Result, Type, Value};

impl Parser<'_> {
    pub(super) fn c_type_or_expression(&mut self) -> Result<Node> {
        match self.c_type()? {
            Some(ty) => Ok(Node::Type(ty)),
            None => self.c_expression(),
        }
    }

    pub(super) fn c_expression(&mut self) -> Result<Node> {
        let mut node = self.c_assignment()?;
        while self.take(",") {
            node = Node::Comma(node.into(), self.c_assignment()?.into());
        }
        Ok(node)
    }

    pub(super) fn c_assignment(&mut self) -> Result<Node> {
        let left = self.c_binary(1)?;
        if self.take("?") {
            let then = self.nested(Self::c_expression)?;
            self.expect(":")?;
            return Ok(Node::Conditional([left, then, self.nested(Self::c_assignment)?].into()));
        }
        let Some(prefix) = self.symbol(0).and_then(|symbol| symbol.strip_suffix('=')) else {
            return Ok(left);
        };
        let operator = Binary::IN_C.iter().find(|entry| entry.0 == prefix).map(|entry| entry.1);
        self.position += 1;
        Ok(Node::Assign(operator, left.into(), self.nested(Self::c_assignment)?.into()))
    }

    /// Operators that bind at least as tightly as `lowest`.
    fn c_binary(&mut self, lowest: u8) -> Result<Node> {
        let mut left = self.c_unary()?;
        while let Some(symbol) = self.symbol(0) {
            let operator = Binary::IN_C.iter().find(|entry| entry.0 == symbol);
            let precedence = match symbol {
                "||" => 1,
                "&&" => 2,
                "@" => 9,
                ".*" | "->*" => 12,
                _ => operator.map_or(0, |entry| entry.2),
            };
            if precedence < lowest {
                break;
            }
            self.position += 1;
            let right = self.nested(|parser| parser.c_binary(precedence + 1))?;
            let (a, b) = (left.into(), right.into());
            left = match (operator, symbol) {
                (Some(entry), _) => Node::Binary(entry.1, a, b),
                (_, "||") => Node::Or(a, b),
                (_, "&&") => Node::And(a, b),
                (_, "@") => Node::Repeat(a, b),
                _ => Node::MemberPointer(a, b),
            };
        }
        Ok(left)
    }

    fn c_operand(&mut self) -> Result<Box<Node>> {
        self.nested(Self::c_unary).map(Box::new)
    }

    fn c_unary(&mut self) -> Result<Node> {
        if let Some(space) = self.address_space() {
            return Ok(Node::InSpace(space, self.c_operand()?));
        }
        for (open, close, cast) in [("(", ")", Cast::Convert), ("{", "}", Cast::At)] {
            if let Some(ty) = self.c_type_between(open, close)? {
                return Ok(Node::Cast(cast, ty, self.c_operand()?));
            }
        }
        let operator = match self.symbol(0).or(self.word(0)) {
            Some(symbol @ ("++" | "--")) => {
                self.position += 1;
                let one = Node::Literal(Value::from_integer(Type::int(), 1));
                return Ok(Node::Assign(Some(step(symbol)), self.c_operand()?, one.into()));
            }
            Some("-") => Unary::Negate,
            Some("+") => Unary::Plus,
            Some("!") => Unary::Not,
            Some("~") => Unary::Complement,
            Some("*") => Unary::Dereference,
            Some("&") => Unary::Address,
            Some("sizeof") => Unary::Sizeof,
            Some("_Alignof" | "alignof") => Unary::Alignof,
            _ => return self.c_postfix(),
        };
        self.position += 1;
        if matches!(operator, Unary::Sizeof | Unary::Alignof)
            && let Some(ty) = self.c_type_between("(", ")")?
        {
            return Ok(Node::Unary(operator, Node::Type(ty).into()));
        }
        Ok(Node::Unary(operator, self.c_operand()?))
    }

    fn c_type_between(&mut self, open: &str, close: &str) -> Result<Option<Type>> {
        let start = self.position;
        if self.take(open)
            && let Some(ty) = self.c_type()?
        {
            self.expect(close)?;
            return Ok(Some(ty));
        }
        self.position = start;
        Ok(None)
    }

    fn c_postfix(&mut self) -> Result<Node> {
        let mut node = self.c_primary()?;
        while let Some(symbol @ ("[" | "(" | "." | "->" | "++" | "--")) = self.symbol(0) {
            self.position += 1;
            let object = Box::new(node);
            node = match symbol {
                "[" => {
                    let index = self.nested(Self::c_expression)?;
                    self.expect("]")?;
                    Node::Index(object, index.into())
                }
                "(" => Node::Call(object, self.arguments(Self::c_assignment)?),
                "." | "->" => {
                    let name = self.c_name(false).ok_or_else(|| self.syntax_error())?;
                    Node::Member { object, name, arrow: symbol == "->" }
                }
                _ => Node::Postfix(step(symbol), object),
            };
        }
        Ok(node)
    }

    fn c_primary(&mut self) -> Result<Node> {
        if self.take("(") {
            let node = self.nested(Self::c_expression)?;
            self.expect(")")?;
            return Ok(node);
        }
        if self.take("{") {
            let elements = self.separated(Self::c_assignment)?;
            self.expect("}")?;
            return Ok(Node::Array(elements));
        }
        if self.language == Language::Cpp
            && let Some(node) = self.cpp_keyword()?
        {
            return Ok(node);
        }
        match self.c_name(true) {
            Some(name) if self.take_entry() => Ok(Node::Entry(Name::new(name))),
            Some(name) => Ok(Node::Name(Name::new(name))),
            None => self.atom(),
        }
    }

    fn cpp_keyword(&mut self) -> Result<Option<Node>> {
        let cast = match self.word(0) {
            Some(word @ ("true" | "false" | "nullptr")) => {
                self.position += 1;
                let ty = if word == "nullptr" { Type::void().pointer() } else { Type::bool() };
                return Ok(Some(Node::Literal(Value::from_integer(ty, (word == "true").into()))));
            }
            Some("static_cast" | "const_cast") => Cast::Convert,
            Some("reinterpret_cast") => Cast::Reinterpret,
            Some("dynamic_cast") => Cast::Dynamic,
            _ => return Ok(None),
        };
        self.position += 1;
        let ty = self.c_type_between("<", ">")?.ok_or_else(|| self.syntax_error())?;
        self.expect("(")?;
        let operand = self.nested(Self::c_expression)?;
        self.expect(")")?;
        Ok(Some(Node::Cast(cast, ty, operand.into())))
    }

    /// A name with its `::` qualifiers and template arguments. A name that stands `alone` is not a
    /// member, so it can be looked up to see whether `<` compares it.
    pub(super) fn c_name(&mut self, alone: bool) -> Option<String> {
        let start = self.position;
        let mut name = String::from(if self.take("::") { "::" } else { "" });
        loop {
            let Some(Token::Word(part) | Token::Quoted(part)) = self.peek(0) else {
                self.position = start;
                return None;
            };
            name += part;
            let is_operator = part == "operator";
            self.position += 1;
            if self.language == Language::Cpp {
                if is_operator {
                    name += self.operator_symbol();
                } else if let Some(length) = self.template_arguments() {
                    let is_qualifier = self.symbol(length) == Some("::");
                    let is_call = self.symbol(length) == Some("(");
                    if is_qualifier || if alone { !self.names.is_object(&name) } else { is_call } {
                        let first = self.tokens[self.position].1.start;
                        self.position += length;
                        name += &self.text[first..self.tokens[self.position - 1].1.end];
                    }
                }
            }
            if self.symbol(0) != Some("::") || self.symbol(1).is_some() {
                return Some(name);
            }
            self.position += 1;
            name += "::";
        }
    }

    fn operator_symbol(&mut self) -> &'static str {
        let (symbol, length) = match (self.symbol(0), self.symbol(1)) {
            (Some("("), Some(")")) => ("()", 2),
            (Some("["), Some("]")) => ("[]", 2),
            (Some(symbol), _) => (symbol, 1),
            (None, _) => ("", 0),
        };
        self.position += length;
        symbol
    }

    /// The number of tokens in `<...>`, if what comes next could be template arguments.
    fn template_arguments(&self) -> Option<usize> {
        self.symbol(0).filter(|symbol| *symbol == "<")?;
        let mut depth = 0;
        for ahead in 0.. {
            match self.peek(ahead)? {
                Token::Symbol("<") => depth += 1,
                Token::Symbol(">") => depth -= 1,
                Token::Symbol(">>") => depth -= 2,
                Token::Symbol("," | "::" | "*" | "&" | "(" | ")" | "[" | "]" | "-") => {}
                Token::Word(_) | Token::Literal(_) => {}
                _ => return None,
            }
            if depth <= 0 {
                return (depth == 0).then_some(ahead + 1);
            }
        }
        None
    }
}

fn step(symbol: &str) -> Binary {
    if symbol == "++" { Binary::Add } else { Binary::Subtract }
}
