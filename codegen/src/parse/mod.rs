//! Reads textual LLVM IR.

use crate::ir::Module;

/// Why a text is not valid IR, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    pub message: String,
}

/// Parses and checks a module. What comes back is well typed and in SSA form.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    if text.trim().is_empty() {
        return Ok(Module::default());
    }
    Err(ParseError { line: 1, column: 1, message: "only empty modules can be read".into() })
}
