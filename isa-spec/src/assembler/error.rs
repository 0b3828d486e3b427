//! What the assembler says about a file that it cannot take.

use std::ops::Range;

use super::limits::MAX_ERRORS;
use crate::syntax::SyntaxError;

/// Why a line cannot be assembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct AsmError {
    /// The source line, from 1. Inside a macro, the line in its body.
    pub line: u32,
    /// Bytes in that line, on character boundaries. A byte-order mark counts as part of line 1.
    pub columns: Range<usize>,
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub help: Option<String>,
    /// The lines of the macro uses that led here, innermost first.
    pub expanded_from: Vec<u32>,
    /// The file may well be valid, but it needs something that is not implemented here.
    pub unsupported: bool,
}

pub(super) type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Severity {
    Invalid,
    Unsupported,
    /// Nothing after it is read.
    Fatal,
}

/// An error that does not know its line yet.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    /// Bytes of the line being read. Without it, the whole statement is meant.
    pub span: Option<Range<usize>>,
    message: String,
    help: Option<String>,
    severity: Severity,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Fault {
        Fault { span: None, message: message.into(), help: None, severity: Severity::Invalid }
    }

    pub fn unsupported(message: impl Into<String>) -> Fault {
        Fault { severity: Severity::Unsupported, ..Fault::new(message) }
    }

    pub fn fatal(message: impl Into<String>) -> Fault {
        Fault { severity: Severity::Fatal, ..Fault::new(message) }
    }

    /// `error` counts its bytes from `offset` in the line.
    pub fn from_syntax(error: SyntaxError, offset: usize) -> Fault {
        let span = offset + error.span.start..offset + error.span.end;
        Fault { span: Some(span), help: error.help, ..Fault::new(error.message) }
    }

    pub fn into_syntax(self, length: usize) -> SyntaxError {
        SyntaxError { span: self.span.unwrap_or(0..length), message: self.message, help: self.help }
    }

    pub fn at(self, span: Range<usize>) -> Fault {
        Fault { span: Some(span), ..self }
    }

    /// Like `at`, unless a narrower span is known already.
    pub fn within(self, span: Range<usize>) -> Fault {
        Fault { span: self.span.or(Some(span)), ..self }
    }

    pub fn into_fatal(self) -> Fault {
        Fault { severity: Severity::Fatal, ..self }
    }

    pub fn with_message(self, message: String) -> Fault {
        Fault { message, ..self }
    }

    pub fn is_unsupported(&self) -> bool {
        self.severity == Severity::Unsupported
    }

    pub fn has_help(&self) -> bool {
        self.help.is_some()
    }

    pub fn help(self, help: impl Into<String>) -> Fault {
        Fault { help: Some(help.into()), ..self }
    }

    /// Offers the candidate nearest to a mistyped name, if one is near.
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Fault {
        let comparable = |name: &&str| name.len() < 100 && name.len().abs_diff(typed.len()) <= 3;
        let edits = |name: &str| strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase());
        let nearest = candidates.into_iter().filter(comparable).map(|name| (edits(name), name)).min();
        match nearest.filter(|&(edits, _)| edits <= (typed.len() / 3).min(3)) {
            Some((_, name)) => self.help(format!("did you mean {}?", quoted(name))),
            None => self,
        }
    }
}

/// The user's text as part of a message.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// A place in the source.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Location {
    pub line: u32,
    pub start: u32,
    pub end: u32,
    /// The macro use that produced the line.
    pub expansion: Option<u32>,
}

#[derive(Default)]
pub(super) struct Diagnostics {
    pub errors: Vec<AsmError>,
    macro_uses: Vec<Location>,
    /// A repeated body makes the same mistake in every round.
    repeats: usize,
    fatal: bool,
}

impl Diagnostics {
    /// Returns the value of `Location::expansion` for the lines of the macro used there.
    pub fn record_macro_use(&mut self, location: Location) -> u32 {
        self.macro_uses.push(location);
        self.macro_uses.len() as u32 - 1
    }

    pub fn stopped(&self) -> bool {
        self.fatal || self.errors.len() >= MAX_ERRORS || self.repeats >= 5 * MAX_ERRORS
    }

    pub fn describe(&self, location: Location, fault: Fault) -> AsmError {
        let enclosing = |inner: &Location| Some(self.macro_uses[inner.expansion? as usize]);
        AsmError {
            line: location.line,
            columns: location.start as usize..location.end as usize,
            unsupported: fault.is_unsupported(),
            message: fault.message,
            help: fault.help,
            expanded_from: std::iter::successors(enclosing(&location), enclosing)
                .map(|used| used.line)
                .collect(),
        }
    }

    pub fn report(&mut self, location: Location, fault: Fault) {
        let fatal = fault.severity == Severity::Fatal;
        self.add_all([self.describe(location, fault)]);
        self.fatal |= fatal;
    }

    pub fn add_all(&mut self, errors: impl IntoIterator<Item = AsmError>) {
        for error in errors {
            if self.stopped() {
                break;
            } else if self.errors.contains(&error) {
                self.repeats += 1;
            } else {
                self.errors.push(error);
            }
        }
    }

    /// Reports the error, if there is one.
    pub fn check<T>(&mut self, location: Location, result: Result<T>) -> Option<T> {
        result.map_err(|fault| self.report(location, fault)).ok()
    }
}
