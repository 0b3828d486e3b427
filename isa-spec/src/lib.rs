//! What AMD GCN instructions are: the instruction table, [`Inst`] and [`Program`], their text form
//! and their machine code in ELF files.
//!
//! | To | Call |
//! | --- | --- |
//! | Read assembly | [`assemble`] |
//! | Read a code object | [`disassemble`], then [`assemble`] |
//! | Write an object | [`assemble_object`] |
//! | Look up a chip or an instruction | [`Target::find`], [`Spec::find`] |
//! | Go between an instruction and its bytes | [`Inst::encode`], [`Decoder`] |
//!
//! ```
//! use isa_spec::{Reg, Role, Target};
//!
//! let chip = Target::find("gfx90a").unwrap();
//! let program = isa_spec::assemble("v_add_f32 v1, 0.5, v0", Some(chip)).unwrap();
//! let inst = &program.insts[0];
//! assert_eq!(inst.reg(Role::Dst), Some(Reg::vector(1, 1)));
//! assert_eq!(inst.encode(chip).unwrap()[..], [0xf0, 0x00, 0x02, 0x02]);
//! ```
//!
//! This crate knows nothing of execution, and touches no files. What these pages do not show is for lanesim's
//! own crates, and may change.

#![warn(missing_docs)]

mod assembler;
mod constant;
mod decode;
mod encode;
#[doc(hidden)]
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
#[doc(hidden)]
pub use hazard::*;
pub use inst::*;
pub use object::{Disassembly, ObjectError, Wanted, disassemble, is_code_object};
pub use program::*;
pub use spec::*;
pub use target::*;
pub use uses::*;
