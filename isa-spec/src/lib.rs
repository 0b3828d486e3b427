//! What AMD GCN instructions are: the instruction table, [`Inst`] and [`Program`], their text form
//! and their machine code in ELF files.
//!
//! This crate knows nothing of execution, and touches no files.

mod assembler;
mod constant;
mod decode;
mod encode;
mod hazard;
mod inst;
mod object;
mod program;
mod register;
mod spec;
mod syntax;
mod table;
mod target;
mod uses;

pub use assembler::{AsmError, InvalidFunction, assemble, assemble_object, assemble_valid_functions};
pub use decode::Decoder;
pub use hazard::*;
pub use inst::*;
pub use object::{Disassembly, ObjectError, Wanted, disassemble, is_code_object};
pub use program::*;
pub use spec::*;
pub use target::*;
pub use uses::*;
