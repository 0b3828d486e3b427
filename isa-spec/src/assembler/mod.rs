//! From a file of assembly to a linked [`Program`].

mod error;

pub use error::AsmError;

use crate::{Program, Target};

/// Assembles and links one file, for `target` if given, else for the chip that the file names, else gfx900.
pub fn assemble(_source: &str, _target: Option<&'static Target>) -> Result<Program, Vec<AsmError>> {
    Err(vec![AsmError {
        line: 1,
        columns: 0..0,
        message: "reading assembly is not implemented".into(),
        help: None,
        expanded_from: Vec::new(),
        unsupported: true,
    }])
}
