//! Reads textual LLVM IR, from version 3.6 on.
//!
//! The text is first divided into top-level items. Types, aliases, attribute groups and metadata are then
//! read when something refers to them, which settles forward references and leaves debug information unread.

mod attributes;
mod body;
mod call;
mod constant;
mod cursor;
mod extract;
mod instruction;
mod items;
mod lexer;
mod memory;
mod metadata;
mod number;
mod outline;
mod types;

use rustc_hash::FxHashMap;

use crate::ir::{Attributes, Constant, FunctionId, GlobalId, Module, Type};
use body::Body;
pub use extract::Extractor;
use outline::Outline;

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

impl ParseError {
    fn at(text: &str, offset: usize, message: String) -> Self {
        let before = &text[..offset];
        let on_line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        Self {
            line: before.matches('\n').count() as u32 + 1,
            column: on_line.chars().count() as u32 + 1,
            message,
        }
    }
}

type Result<T, E = ParseError> = std::result::Result<T, E>;

/// Parses and checks a module. What comes back is well typed and in SSA form.
pub fn parse(text: &str) -> Result<Module> {
    let outline = Outline::new(text)?;
    let mut parser = Parser {
        outline: &outline,
        position: 0,
        depth: 0,
        expanded: 0,
        module: Module::default(),
        known: FxHashMap::default(),
        body: Body::default(),
    };
    parser.items()?;
    Ok(parser.module)
}

/// What a top-level item has turned out to be.
#[derive(Clone)]
enum Known {
    /// It is being read, so a reference to it is a cycle.
    InProgress,
    Function(FunctionId),
    Variable(GlobalId),
    /// With the tokens that it stands for, through other aliases too.
    Alias(Constant, usize),
    Type(Type),
    Attributes(Attributes),
}

struct Parser<'o, 't> {
    outline: &'o Outline<'t>,
    /// The index of the next token.
    position: usize,
    /// How many types and constants enclose the next token.
    depth: u32,
    /// What short forms have stood for so far.
    expanded: usize,
    module: Module,
    /// By the index of the item.
    known: FxHashMap<usize, Known>,
    body: Body<'t>,
}
