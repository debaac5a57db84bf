//! The position in the tokens, and the pieces of grammar that all languages share.

use std::ops::Range;

use super::lexer::{Token, tokenize};
use super::{History, Node};
use crate::error::{bail, error};
use crate::names::Names;
use crate::{Error, Language, Result};

const MAX_NESTING: usize = 100;

pub(super) struct Parser<'a> {
    pub(super) text: &'a str,
    pub(super) language: Language,
    pub(super) names: &'a Names<'a>,
    pub(super) tokens: Vec<(Token, Range<usize>)>,
    pub(super) position: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, language: Language, names: &'a Names) -> Result<Self> {
        let tokens = tokenize(text, language)?;
        Ok(Self { text, language, names, tokens, position: 0, nesting: 0 })
    }

    pub(super) fn peek(&self, ahead: usize) -> Option<&Token> {
        self.tokens.get(self.position + ahead).map(|(token, _)| token)
    }

    pub(super) fn symbol(&self, ahead: usize) -> Option<&'static str> {
        match self.peek(ahead) {
            Some(Token::Symbol(symbol)) => Some(symbol),
            _ => None,
        }
    }

    pub(super) fn word(&self, ahead: usize) -> Option<&'a str> {
        match self.tokens.get(self.position + ahead) {
            Some((Token::Word(_), span)) => Some(&self.text[span.clone()]),
            _ => None,
        }
    }

    /// Takes the next token if it is the symbol or the word `text`.
    pub(super) fn take(&mut self, text: &str) -> bool {
        let found = self.symbol(0).or(self.word(0)) == Some(text);
        self.position += usize::from(found);
        found
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.syntax_error()) }
    }

    pub(super) fn expect_word(&mut self) -> Result<&'a str> {
        let word = self.word(0).ok_or_else(|| self.syntax_error())?;
        self.position += 1;
        Ok(word)
    }

    pub(super) fn finish(&self) -> Result<()> {
        match self.peek(0) {
            None => Ok(()),
            Some(Token::Symbol(")")) => bail!("Junk after end of expression."),
            Some(_) => Err(self.syntax_error()),
        }
    }

    pub(super) fn syntax_error(&self) -> Error {
        let start = self.tokens.get(self.position).map_or(self.text.len(), |token| token.1.start);
        error!("A syntax error in expression, near `{}'.", &self.text[start..])
    }

    /// Runs a rule that may lead back to itself.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            bail!("The expression is nested too deeply: the limit is {MAX_NESTING} levels.");
        }
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    /// One or more of `rule`, with commas between them.
    pub(super) fn separated(&mut self, rule: fn(&mut Self) -> Result<Node>) -> Result<Vec<Node>> {
        let mut nodes = vec![self.nested(rule)?];
        while self.take(",") {
            nodes.push(self.nested(rule)?);
        }
        Ok(nodes)
    }

    /// What follows the opening parenthesis of a call.
    pub(super) fn arguments(&mut self, rule: fn(&mut Self) -> Result<Node>) -> Result<Vec<Node>> {
        if self.take(")") {
            return Ok(Vec::new());
        }
        let arguments = self.separated(rule)?;
        self.expect(")")?;
        Ok(arguments)
    }

    /// A literal or anything that starts with `$`.
    pub(super) fn atom(&mut self) -> Result<Node> {
        let node = match self.peek(0) {
            Some(Token::Literal(value)) => Node::Literal(value.clone()),
            Some(Token::Dollar(name)) => dollar(name),
            _ => return Err(self.syntax_error()),
        };
        self.position += 1;
        Ok(node)
    }

    /// `SPACE#`, if it comes next.
    pub(super) fn address_space(&mut self) -> Option<String> {
        let space = self.word(0).filter(|_| self.symbol(1) == Some("#"))?;
        self.position += 2;
        Some(space.into())
    }

    /// `@entry`, if it comes next.
    pub(super) fn take_entry(&mut self) -> bool {
        let found = self.symbol(0) == Some("@") && self.word(1) == Some("entry");
        self.position += if found { 2 } else { 0 };
        found
    }
}

fn dollar(name: &str) -> Node {
    let back = name.strip_prefix('$').map(|n| if n.is_empty() { Ok(1) } else { n.parse() });
    match (name.parse(), back) {
        _ if name.is_empty() => Node::History(History::Back(0)),
        (Ok(0), _) => Node::History(History::Back(0)),
        (Ok(number), _) => Node::History(History::Absolute(number)),
        (_, Some(Ok(distance))) => Node::History(History::Back(distance)),
        _ => Node::Dollar(name.into()),
    }
}
