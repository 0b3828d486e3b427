//! Checks that IR is well formed. The parser applies this to its input, and the pipeline to what passes make.

mod contracts;
mod ssa;
mod types;

pub(crate) use contracts::Contract;
pub(crate) use ssa::check_function;
pub(crate) use types::check_types;

use crate::ir::Inst;

/// What is wrong with a function, and where.
pub(crate) struct Flaw {
    pub inst: Inst,
    pub message: String,
}

fn require(holds: bool, inst: Inst, message: &str) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw { inst, message: message.into() }) }
}
