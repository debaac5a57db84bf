//! The type names of C and C++, as casts, `sizeof` and `ptype` take them.

use super::cursor::Parser;
use super::lexer::Token;
use crate::error::error;
use crate::names::Tag;
use crate::types::{Qualifier, Signature};
use crate::{Result, Type};

/// One step from a type to a type built on it.
enum Derivation {
    Pointer,
    Reference { rvalue: bool },
    Qualified(Qualifier),
    Array(Option<u64>),
    Function { parameters: Vec<Type>, variadic: bool },
}

impl Parser<'_> {
    /// A type name, if one comes next.
    pub(super) fn c_type(&mut self) -> Result<Option<Type>> {
        let start = self.position;
        let mut steps = self.qualifiers();
        let Some(base) = self.nested(Self::base_type)? else {
            self.position = start;
            return Ok(None);
        };
        steps.extend(self.declarator()?);
        if steps.len() > crate::types::MAX_DEPTH || !base.is_bounded() {
            return Err(error!("The type is nested too deeply."));
        }
        Ok(Some(steps.into_iter().fold(base, |ty, step| match step {
            Derivation::Pointer => ty.pointer(),
            Derivation::Reference { rvalue } => ty.reference(rvalue),
            Derivation::Qualified(qualifier) => ty.qualified(qualifier),
            Derivation::Array(count) => ty.array(count),
            Derivation::Function { parameters, variadic } => {
                Type::function(Signature::new(ty, parameters, variadic))
            }
        })))
    }

    fn qualifiers(&mut self) -> Vec<Derivation> {
        let mut steps = Vec::new();
        while let Some(qualifier) = self.word(0).and_then(Qualifier::from_keyword) {
            self.position += 1;
            steps.push(Derivation::Qualified(qualifier));
        }
        steps
    }

    fn base_type(&mut self) -> Result<Option<Type>> {
        let words: Vec<_> =
            (0..).map_while(|i| self.word(i).filter(|w| Type::is_keyword(w))).collect();
        if !words.is_empty() {
            self.position += words.len();
            return Type::from_keywords(&words).map(Some).ok_or_else(|| self.syntax_error());
        }
        let keyword = self.word(0).unwrap_or_default();
        let tag = match keyword {
            "struct" => Tag::Struct,
            "class" if self.word(1).is_some() => Tag::Struct,
            "union" => Tag::Union,
            "enum" => Tag::Enum,
            "typeof" | "__typeof__" | "decltype" if self.symbol(1) == Some("(") => {
                self.position += 2;
                let node = self.c_type_or_expression()?;
                self.expect(")")?;
                node.check_height(super::MAX_HEIGHT)?;
                return self.names.type_of(&node).map(Some);
            }
            _ => return Ok(self.c_name(true).and_then(|name| self.names.find_type(&name))),
        };
        self.position += 1;
        let name = self.c_name(true).ok_or_else(|| self.syntax_error())?;
        let ty = self.names.find_tagged(tag, &name);
        ty.map(Some).ok_or_else(|| error!("No {keyword} type named {name}."))
    }

    /// An abstract declarator, as the steps to apply in order.
    fn declarator(&mut self) -> Result<Vec<Derivation>> {
        let mut steps = self.qualifiers();
        while let Some(symbol @ ("*" | "&" | "&&")) = self.symbol(0) {
            self.position += 1;
            steps.push(match symbol {
                "*" => Derivation::Pointer,
                _ => Derivation::Reference { rvalue: symbol == "&&" },
            });
            steps.extend(self.qualifiers());
        }
        let mut inner = Vec::new();
        if self.symbol(0) == Some("(") && matches!(self.symbol(1), Some("*" | "&" | "(" | "[")) {
            self.position += 1;
            inner = self.nested(Self::declarator)?;
            self.expect(")")?;
        }
        let mut suffixes = Vec::new();
        loop {
            if self.take("[") {
                suffixes.push(self.array_suffix()?);
            } else if self.take("(") {
                suffixes.push(self.nested(Self::parameter_list)?);
            } else {
                break;
            }
        }
        steps.extend(suffixes.into_iter().rev().chain(inner));
        Ok(steps)
    }

    fn array_suffix(&mut self) -> Result<Derivation> {
        let count = match self.peek(0) {
            Some(Token::Literal(value)) => value.known_integer().and_then(|n| n.try_into().ok()),
            _ => None,
        };
        self.position += usize::from(count.is_some());
        self.expect("]")?;
        Ok(Derivation::Array(count))
    }

    fn parameter_list(&mut self) -> Result<Derivation> {
        let (mut parameters, mut variadic) = (Vec::new(), false);
        while !self.take(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            variadic = self.take("...");
            if !variadic {
                parameters.push(self.c_type()?.ok_or_else(|| self.syntax_error())?);
            }
        }
        parameters.retain(|parameter| !parameter.is_void());
        Ok(Derivation::Function { parameters, variadic })
    }
}
