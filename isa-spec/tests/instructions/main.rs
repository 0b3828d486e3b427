//! Single instructions: the table, and its parser, printer and encoder.

mod against_llvm;
mod decoding;
mod errors;
mod llvm_mc;
mod meaning;
mod round_trip;
mod variants;

use isa_spec::{AsmError, Inst, Target};

/// A chip of each family, and those with a feature that changes what assembles.
const CHIPS: [&str; 13] = [
    "gfx600",
    "gfx700",
    "gfx803",
    "gfx810",
    "gfx900",
    "gfx904",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx9-generic",
    "gfx9-4-generic",
];

fn chip(name: &str) -> &'static Target {
    Target::find(name).unwrap_or_else(|| panic!("no chip is called {name}"))
}

/// The last instruction of `source`.
fn parse(source: &str, target: &'static Target) -> Result<Inst, AsmError> {
    let mut program = isa_spec::assemble(source, Some(target)).map_err(|mut errors| errors.remove(0))?;
    Ok(program.insts.pop().unwrap_or_else(|| panic!("`{source}` has no instruction")))
}

fn encode(inst: &Inst, target: &Target) -> Vec<u8> {
    inst.encode(target).unwrap_or_else(|| panic!("cannot encode {}", inst.display(target)))
}

fn assert_none(failures: &[String]) {
    let first = &failures[..failures.len().min(40)];
    assert!(failures.is_empty(), "{} failures, starting with:\n{}", failures.len(), first.join("\n"));
}
