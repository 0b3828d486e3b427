//! What must hold of each reader, whatever bytes it is given. Each function panics if it does not.

use isa_spec::{AsmError, Program, Wanted};

/// The text gives a sound program, or errors that point into it. If it gives an object, that can be read.
pub fn assembly(bytes: &[u8]) {
    let source = String::from_utf8_lossy(bytes);
    if assembles(&source)
        && let Ok(written) = isa_spec::assemble_object(&source, None)
    {
        object(&written);
    }
}

/// The file gives an error, or text that the assembler can be given.
pub fn object(bytes: &[u8]) {
    if let Ok(disassembly) = isa_spec::disassemble(bytes, Wanted::default()) {
        assembles(&disassembly.text);
    }
}

/// The text gives an error on one of its lines, or a module that can be printed and taken apart.
pub fn ir(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let module = match codegen::parse(&text) {
        Ok(module) => module,
        Err(error) => return assert!(error.line as usize <= text.split('\n').count(), "{error}"),
    };
    drop(module.to_string());
    if let Some((_, function)) = module.definitions().last() {
        codegen::Extractor::new(&text).expect("it was parsed").functions(&[&function.name]);
    }
}

/// A launch file or a `.npy` file is accepted, or refused in text that cannot steer a terminal.
pub fn launch(bytes: &[u8]) {
    if let Err(message) = sim::check_launch_input(bytes) {
        assert!(!message.contains("\u{1b}[2J") && !message.contains(['\u{9b}', '\0', '\r']), "{message:?}");
    }
}

/// Says whether the text gave a program.
pub fn assembles(source: &str) -> bool {
    match isa_spec::assemble_valid_functions(source, None) {
        Ok((program, _)) => {
            assert!(is_sound(&program));
            true
        }
        Err(errors) => {
            assert!(
                !errors.is_empty() && errors.iter().all(|error| points_into(source, error)),
                "{errors:#?}"
            );
            false
        }
    }
}

fn is_sound(program: &Program) -> bool {
    let loaded = |address: u64| {
        program
            .sections
            .iter()
            .any(|section| (section.address..section.address + section.size).contains(&address))
    };
    program.insts.is_sorted_by(|a, b| a.address + u64::from(a.size) <= b.address)
        && program.insts.iter().all(|inst| inst.line > 0 && loaded(inst.address))
        && program.sections.is_sorted_by(|a, b| a.address + a.size <= b.address)
        && program.sections.iter().all(|section| section.bytes.len() as u64 <= section.size)
        && program.labels.is_sorted_by_key(|label| label.address)
        && program.functions.iter().all(|function| program.insts.get(function.insts.clone()).is_some())
}

fn points_into(source: &str, error: &AsmError) -> bool {
    let line = source.split('\n').nth((error.line as usize).wrapping_sub(1));
    line.is_some_and(|line| line.get(error.columns.clone()).is_some())
}
