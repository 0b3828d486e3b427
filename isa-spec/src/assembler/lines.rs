//! The file's lines, without their comments.

use std::borrow::Cow;
use std::ops::Range;

use super::error::Location;
use crate::syntax::byte_set;

#[derive(Clone, Debug)]
pub(super) struct Line<'a> {
    /// Every byte is in its source column, unless a macro rewrote the line.
    pub text: Cow<'a, str>,
    /// What follows `;`, or the whole of a line that starts with `#`.
    pub comment: &'a str,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    /// All of the line's text in the source.
    pub whole: Location,
    pub rewritten: bool,
}

impl Origin {
    /// The place in the source of some bytes of the line's text.
    pub fn locate(&self, span: Option<Range<usize>>) -> Location {
        match span {
            Some(span) if !self.rewritten => {
                Location { start: span.start as u32, end: span.end as u32, ..self.whole }
            }
            _ => self.whole,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Assembly,
    /// Single quotes enclose strings, and indentation matters more than columns.
    Yaml,
}

pub(super) struct SourceLines<'a> {
    lines: std::str::Lines<'a>,
    number: u32,
    /// The `/*` that is not closed yet.
    pub open_comment: Option<Location>,
}

/// Characters that come along, unseen, with text from a web page or a word processor.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{2060}')
}

impl<'a> SourceLines<'a> {
    pub fn new(source: &'a str) -> Self {
        SourceLines { lines: source.lines(), number: 0, open_comment: None }
    }

    pub fn next_line(&mut self, dialect: Dialect) -> Option<Line<'a>> {
        let raw = self.lines.next()?;
        self.number += 1;
        let (mut text, comment) = self.strip_comments(raw, dialect);
        let end = text.trim_ascii_end().len();
        let start = (text.len() - text.trim_ascii_start().len()).min(end);
        let whole = Location { line: self.number, start: start as u32, end: end as u32, expansion: None };
        if dialect == Dialect::Yaml && !raw.is_ascii() {
            let is_blanked = |offset: usize| text.as_bytes()[offset] == b' ';
            let characters = raw[..text.len()].char_indices();
            text = characters.map(|(offset, c)| if is_blanked(offset) { ' ' } else { c }).collect();
        }
        Some(Line { text, comment, origin: Origin { whole, rewritten: false } })
    }

    fn strip_comments(&mut self, raw: &'a str, dialect: Dialect) -> (Cow<'a, str>, &'a str) {
        let bytes = raw.as_bytes();
        let mut blanks = Vec::new();
        let mut at = 0;
        if self.open_comment.is_some() {
            at = self.close_comment(raw, 0);
            blanks.push(0..at);
        }
        let mut comment = "";
        static MARKS: [bool; 256] = byte_set(false, b";/#\"'");
        let special = |byte: &u8| MARKS[usize::from(*byte)] | !byte.is_ascii();
        let mut only_blanks = true;
        let end = loop {
            let Some(skipped) = bytes[at..].iter().position(special) else { break raw.len() };
            only_blanks = only_blanks && bytes[at..at + skipped].trim_ascii().is_empty();
            at += skipped;
            let (length, blank) = match &bytes[at..] {
                [b';', ..] => {
                    comment = &raw[at + 1..];
                    break at;
                }
                [b'#', ..] if only_blanks => {
                    comment = &raw[at..];
                    break at;
                }
                [b'/', b'/', ..] => break at,
                [b'/', b'*', ..] => {
                    let start = at as u32;
                    self.open_comment =
                        Some(Location { line: self.number, start, end: start + 2, expansion: None });
                    (self.close_comment(raw, at + 2) - at, true)
                }
                [b'"', ..] => (string_length(&raw[at..]), false),
                [b'\'', ..] if dialect == Dialect::Yaml => {
                    (raw[at + 1..].find('\'').map_or(1, |n| n + 2), false)
                }
                [b'\'', b'\\', _, b'\'', ..] => (4, false),
                [b'\'', _, b'\'', ..] => (3, false),
                _ => raw[at..].chars().next().map_or((1, false), |c| (c.len_utf8(), is_blank(c))),
            };
            if blank {
                blanks.push(at..at + length);
            }
            only_blanks &= blank;
            at += length;
        };
        (blank_out(&raw[..end], &blanks), comment)
    }

    /// Returns where the block comment ends in this line.
    fn close_comment(&mut self, raw: &str, from: usize) -> usize {
        let Some(offset) = raw[from..].find("*/") else { return raw.len() };
        self.open_comment = None;
        from + offset + 2
    }
}

/// The length of the string in double quotes at the start of `text`, or of `text` if it is not closed.
pub(super) fn string_length(text: &str) -> usize {
    let mut escaped = true;
    for (offset, byte) in text.bytes().enumerate() {
        if byte == b'"' && !escaped {
            return offset + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

fn blank_out<'a>(text: &'a str, blanks: &[Range<usize>]) -> Cow<'a, str> {
    if blanks.is_empty() {
        return text.into();
    }
    let mut result = String::with_capacity(text.len());
    for blank in blanks {
        result.push_str(&text[result.len()..blank.start]);
        result.extend(std::iter::repeat_n(' ', blank.len()));
    }
    result.push_str(&text[result.len()..]);
    result.into()
}
