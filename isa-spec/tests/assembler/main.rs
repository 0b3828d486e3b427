//! Whole files in, programs or errors out.

mod entries;
mod errors;
mod objects;
mod samples;
mod syntax;

use isa_spec::{AsmError, Entry, Function, FunctionKind, Program, assemble};

fn program(source: &str) -> Program {
    assemble(source, None).unwrap_or_else(|errors| panic!("{errors:#?}"))
}

fn only_error(source: &str) -> AsmError {
    let mut errors = assemble(source, None).err().unwrap_or_else(|| panic!("this assembled: {source}"));
    assert_eq!(errors.len(), 1, "{errors:#?}");
    errors.remove(0)
}

fn function<'a>(program: &'a Program, name: &str) -> &'a Function {
    program.functions.iter().find(|function| function.name == name).unwrap()
}

fn entry<'a>(program: &'a Program, name: &str) -> &'a Entry {
    match &function(program, name).kind {
        FunctionKind::Entry(entry) => entry,
        kind => panic!("{name} is {kind:?}"),
    }
}

fn mnemonics(program: &Program, name: &str) -> Vec<&'static str> {
    program.insts[function(program, name).insts.clone()].iter().map(|inst| inst.spec.mnemonic).collect()
}
