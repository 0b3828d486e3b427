//! A compiler from LLVM IR to GCN, in the shape of LLVM's own AMDGPU back end.
//!
//! This crate knows nothing of execution, and touches no files.

pub mod analysis;
mod error;
pub mod ir;
mod options;
mod parse;
mod passes;
pub mod pipeline;
mod verify;

pub use error::{CompileError, ErrorKind};
pub use options::{Bug, OptLevel, Options};
pub use parse::{Extractor, ParseError, parse};
