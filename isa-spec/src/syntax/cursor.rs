//! A position in a statement, and the small pieces that can be read there.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use super::{Evaluated, Expressions, Parsed, SyntaxError};
use crate::Target;

/// Every method leaves it at the start of a token, past any blanks.
pub(super) struct Cursor<'a> {
    text: &'a str,
    pub position: usize,
    /// Where the last token ended.
    token_end: usize,
    pub target: &'static Target,
    expressions: &'a mut dyn Expressions,
}

pub(super) fn lower_case(word: &str) -> Cow<'_, str> {
    if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        word.to_ascii_lowercase().into()
    } else {
        word.into()
    }
}

/// A table of some bytes, which is quicker to ask than a chain of comparisons.
pub(crate) const fn byte_set(has_alphanumerics: bool, mut others: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = has_alphanumerics && byte.is_ascii_alphanumeric();
        byte += 1;
    }
    while let [other, rest @ ..] = others {
        (table[*other as usize], others) = (true, rest);
    }
    table
}

static IS_WORD_BYTE: [bool; 256] = byte_set(true, b"_.$@");

/// The name or number at the start of `text`, which may be empty.
pub(super) fn first_word(text: &str) -> &str {
    &text[..text.bytes().position(|byte| !IS_WORD_BYTE[usize::from(byte)]).unwrap_or(text.len())]
}

/// A short decimal number. One with a leading zero is octal, and left to the expression parser.
pub(super) fn decimal(digits: &str) -> Option<u32> {
    let plain = matches!(digits.as_bytes(), [b'0'] | [b'1'..=b'9', ..]) && digits.len() <= 9;
    let push = |value: u32, byte: u8| Some(value * 10 + char::from(byte).to_digit(10)?);
    plain.then(|| digits.bytes().try_fold(0, push))?
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, target: &'static Target, expressions: &'a mut dyn Expressions) -> Self {
        let mut cursor = Cursor { text, position: 0, token_end: 0, target, expressions };
        cursor.advance(0);
        cursor
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.position).copied()
    }

    pub fn word(&self) -> &'a str {
        first_word(self.rest())
    }

    /// The first byte of the token after `word`, which is the next one.
    pub fn peek_after(&self, word: &str) -> Option<u8> {
        self.rest().as_bytes()[word.len()..].trim_ascii_start().first().copied()
    }

    pub fn advance(&mut self, bytes: usize) {
        self.position += bytes;
        self.token_end = self.position;
        while self.peek().is_some_and(|byte| byte.is_ascii_whitespace()) {
            self.position += 1;
        }
    }

    /// From `start` to the end of the last token read.
    pub fn span_from(&self, start: usize) -> Range<usize> {
        start..self.token_end.max(start)
    }

    pub fn error_from(&self, start: usize, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.span_from(start), message)
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        let length = self.word().len().max(self.rest().chars().next().map_or(0, char::len_utf8));
        SyntaxError::new(self.position..self.position + length, message)
    }

    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == Some(punctuation);
        if found {
            self.advance(1);
        }
        found
    }

    pub fn expect(&mut self, punctuation: u8) -> Parsed<()> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(self.error(format!("expected `{}`", punctuation as char)))
        }
    }

    /// Reads `name(`, if that comes next.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let starts = self.rest().get(..name.len()).is_some_and(|word| word.eq_ignore_ascii_case(name));
        let found = starts && self.peek_after(name) == Some(b'(');
        if found {
            self.advance(name.len());
            self.advance(1);
        }
        found
    }

    /// Reads the next word if it is one of `names`, in any letter case, and gives its index.
    pub fn eat_name(&mut self, names: &[&str]) -> Option<usize> {
        let word = self.word();
        let index = names.iter().position(|name| !word.is_empty() && name.eq_ignore_ascii_case(word))?;
        self.advance(word.len());
        Some(index)
    }

    pub fn expect_name(&mut self, names: &[&str]) -> Parsed<usize> {
        self.eat_name(names).ok_or_else(|| self.error(format!("expected one of {}", names.join(", "))))
    }

    pub fn expression(&mut self, stop_at_bar: bool) -> Parsed<Evaluated> {
        let word = self.word();
        if let Some(value) = decimal(word)
            && matches!(self.peek_after(word), None | Some(b',' | b':' | b']' | b')' | b'a'..=b'z'))
        {
            self.advance(word.len());
            return Ok(Evaluated::Int(value.into()));
        }
        let (start, rest) = (self.position, self.rest());
        let shift = |error: SyntaxError| SyntaxError {
            span: error.span.start + start..error.span.end + start,
            ..error
        };
        let (value, length) = self.expressions.parse(rest, stop_at_bar).map_err(shift)?;
        self.advance(rest[..length].trim_ascii_end().len());
        Ok(value)
    }

    /// An expression whose value is an integer in `range`, known by now. `what` names it in errors.
    pub fn integer(&mut self, what: &str, range: RangeInclusive<i64>) -> Parsed<i64> {
        let start = self.position;
        let value = self.expression(false)?;
        integer_in(value, what, range).map_err(|message| self.error_from(start, message))
    }

    /// An integer of at most `bits` bits that is not negative.
    pub fn field(&mut self, what: &str, bits: u32) -> Parsed<u16> {
        Ok(self.integer(what, 0..=(1 << bits) - 1)? as u16)
    }
}

pub(super) fn integer_in(value: Evaluated, what: &str, range: RangeInclusive<i64>) -> Result<i64, String> {
    match value {
        Evaluated::Int(value) if range.contains(&value) => Ok(value),
        Evaluated::Int(value) => {
            Err(format!("{what} must be from {} to {}, not {value}", range.start(), range.end()))
        }
        Evaluated::Float(_) => Err(format!("{what} must be an integer")),
        Evaluated::Deferred(_) => {
            Err(format!("{what} must be a number, or a constant defined before this line"))
        }
    }
}
