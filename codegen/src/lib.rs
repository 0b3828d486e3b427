//! A compiler from LLVM IR to GCN, in the shape of LLVM's own AMDGPU back end.
//!
//! This crate knows nothing of execution, and touches no files.

pub mod analysis;
mod compile;
mod emit;
mod error;
pub mod ir;
mod machine;
mod mir;
mod options;
mod parse;
mod passes;
pub mod pipeline;
mod regalloc;
mod select;
mod verify;

pub use compile::{Compilation, compile, compile_functions};
pub use error::{CompileError, ErrorKind};
pub use options::{Bug, OptLevel, Options};
pub use parse::{Extractor, ParseError, parse};
pub use passes::tidy;
