//! Moving through the tokens.

use std::str::FromStr;

use super::lexer::{Kind, Token};
use super::{ParseError, Parser, Result};
use crate::ir::Name;

pub(super) const MAX_DEPTH: u32 = 64;
/// A few tokens can stand for much, as a splat or an attribute group does. This is how many elements, attributes
/// and tokens all such short forms may give: a fixed number, and some for each token of the text.
const EXPANSION: usize = 1 << 21;
const EXPANSION_PER_TOKEN: usize = 16;

impl<'t> Parser<'_, 't> {
    pub(super) fn peek(&self) -> Token<'t> {
        self.outline.tokens[self.position]
    }

    pub(super) fn peek_second(&self) -> Token<'t> {
        *self.outline.tokens.get(self.position + 1).unwrap_or(&self.peek())
    }

    pub(super) fn previous(&self) -> Token<'t> {
        self.outline.tokens[self.position.saturating_sub(1)]
    }

    pub(super) fn next(&mut self) -> Token<'t> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    pub(super) fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.position += usize::from(found);
        found
    }

    /// Takes a comma and this word, if both come next.
    pub(super) fn eat_after_comma(&mut self, text: &str) -> bool {
        let found = self.at(",") && self.peek_second().text == text;
        self.position += 2 * usize::from(found);
        found
    }

    /// Takes a comma that leads to another operand, not to metadata.
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        self.peek_second().kind != Kind::Metadata && self.eat(",")
    }

    pub(super) fn eat_keyword<T>(&mut self, lookup: impl Fn(&str) -> Option<T>) -> Option<T> {
        let token = self.peek();
        let found = if token.kind == Kind::Word { lookup(token.text) } else { None };
        self.position += usize::from(found.is_some());
        found
    }

    pub(super) fn keyword<T>(&mut self, what: &str, lookup: impl Fn(&str) -> Option<T>) -> Result<T> {
        self.eat_keyword(lookup).ok_or_else(|| self.expected(what))
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn token(&mut self, kind: Kind, what: &str) -> Result<Token<'t>> {
        if self.peek().kind == kind { Ok(self.next()) } else { Err(self.expected(what)) }
    }

    pub(super) fn string(&mut self) -> Result<Name> {
        Ok(self.token(Kind::String, "a string")?.name())
    }

    pub(super) fn unsigned<T: FromStr>(&mut self) -> Result<T> {
        let token = self.token(Kind::Integer, "a number")?;
        token.text.parse().map_err(|_| self.error(token, "this number is out of range"))
    }

    pub(super) fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Reads elements with commas between them, and the closing bracket.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            if !elements.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// Skips a bracket and all in it, if this bracket comes next.
    pub(super) fn skip_group(&mut self, open: &str) {
        let mut depth = usize::from(self.eat(open));
        while depth > 0 {
            match self.next().kind {
                Kind::Open => depth += 1,
                Kind::Close | Kind::End => depth -= 1,
                _ => {}
            }
        }
    }

    /// The text from a token to the last one taken.
    pub(super) fn text_from(&self, first: Token) -> &'t str {
        &self.outline.text[first.start as usize..self.previous().end()]
    }

    /// Reads something that can contain its like, within the limit on nesting.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.error(self.peek(), format!("the limit on nesting is {MAX_DEPTH} levels")));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Counts what a short form stands for, within the limit on that.
    pub(super) fn expand(&mut self, place: Token, size: usize) -> Result<()> {
        let limit = EXPANSION + EXPANSION_PER_TOKEN * self.outline.tokens.len();
        self.expanded += size;
        if self.expanded > limit {
            let forms = "splats, wide numbers, aliases, attribute groups and metadata";
            return Err(self.error(place, format!("{forms} expand past this file's limit of {limit} items")));
        }
        Ok(())
    }

    /// Reads at another token, and comes back.
    pub(super) fn read_at<T>(
        &mut self,
        position: usize,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let resume = std::mem::replace(&mut self.position, position);
        let value = read(self)?;
        self.position = resume;
        Ok(value)
    }

    /// Reads the whole of a top-level item, and comes back.
    pub(super) fn read_item<T>(
        &mut self,
        item: usize,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let tokens = self.outline.items[item].tokens.clone();
        self.read_at(tokens.start, |parser| {
            let value = read(parser)?;
            if parser.position == tokens.end {
                Ok(value)
            } else {
                Err(parser.expected("a definition or declaration"))
            }
        })
    }

    pub(super) fn find_item(&self, name: Token) -> Result<usize> {
        self.outline.find(name).ok_or_else(|| self.undefined(name))
    }

    pub(super) fn undefined(&self, name: Token) -> ParseError {
        self.error(name, format!("`{}` is not defined", name.text))
    }

    pub(super) fn error(&self, token: Token, message: impl Into<String>) -> ParseError {
        self.outline.error(token, message)
    }

    pub(super) fn expected(&self, what: &str) -> ParseError {
        let token = self.peek();
        if token.kind == Kind::End {
            return self.error(token, format!("expected {what}, but the text ends"));
        }
        let found: String = token.text.chars().take_while(|c| !c.is_control()).take(40).collect();
        self.error(token, format!("expected {what}, found `{found}`"))
    }
}
