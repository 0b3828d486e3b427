//! Why a function did not compile.

use std::fmt;

/// Whose fault a [`CompileError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// The options make no sense, such as the name of a pass that does not exist.
    Usage,
    /// The input uses something that the compiler or the chip lacks.
    Unsupported,
    /// A pass broke a contract, and the verifier saw it.
    Verifier,
    /// A pass could not go on: what would be a crash in LLVM.
    Failure,
}

/// A failed compilation. Passes give the line and the message; the pipeline adds the function and the pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct CompileError {
    pub kind: ErrorKind,
    pub function: String,
    /// The pass that failed, or whose output the verifier refused.
    pub pass: &'static str,
    /// The line of the IR text, from 1, or 0 if there is none.
    pub line: u32,
    pub message: String,
}

impl CompileError {
    pub fn new(kind: ErrorKind, line: u32, message: impl Into<String>) -> Self {
        Self { kind, function: String::new(), pass: "", line, message: message.into() }
    }

    pub fn unsupported(line: u32, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, line, message)
    }

    pub fn verifier(line: u32, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Verifier, line, message)
    }

    pub fn failure(line: u32, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failure, line, message)
    }
}

/// Leaves out the function and the line, which the caller shows with the file's name.
impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pass, message, .. } = self;
        match self.kind {
            ErrorKind::Usage => write!(f, "{message}"),
            ErrorKind::Unsupported => write!(f, "unsupported: {message}"),
            ErrorKind::Verifier => write!(f, "invalid code after {pass}: {message}"),
            ErrorKind::Failure => write!(f, "{pass} failed: {message}"),
        }
    }
}
