//! What the assembler says about a file that it cannot take.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct AsmError {
    /// The source line, from 1. Inside a macro, the line in its body.
    pub line: u32,
    /// Bytes in that line, on character boundaries. A byte-order mark counts as part of line 1.
    pub columns: Range<usize>,
    pub message: String,
    pub help: Option<String>,
    /// The lines of the macro uses that led here, innermost first.
    pub expanded_from: Vec<u32>,
    /// The file may well be valid, but it needs something that is not implemented here.
    pub unsupported: bool,
}
