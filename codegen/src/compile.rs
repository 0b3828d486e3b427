//! From a module to assembly.

use crate::emit::Assembly;
use crate::ir::{FunctionId, Module};
use crate::pipeline::{self, Unit};
use crate::{CompileError, OptLevel, Options};

#[derive(Clone, Debug, Default)]
pub struct Compilation {
    /// The functions that compiled. With `stop_after`, their text after that pass, which is not assembly.
    pub assembly: String,
    /// One for each function that did not.
    pub errors: Vec<CompileError>,
    /// What `print_after` asked for.
    pub printed: String,
}

/// Compiles every function that has a body.
pub fn compile(module: &Module, options: &Options) -> Compilation {
    compile_functions(module, &module.definitions().map(|(id, _)| id).collect::<Vec<_>>(), options)
}

/// Compiles some of the functions that have a body. Whatever they call is inlined, and `optnone` means `-O0`.
pub fn compile_functions(module: &Module, functions: &[FunctionId], options: &Options) -> Compilation {
    let (mut compilation, mut pool) = (Compilation::default(), module.pool.clone());
    let mut assembly = Assembly::new(module, options.target);
    for &id in functions {
        let source = &module.functions[id];
        let _span = tracing::debug_span!("function", name = source.name.as_str()).entered();
        let unoptimized =
            source.attributes.has("optnone").then(|| Options { opt_level: OptLevel::O0, ..options.clone() });
        let mut unit = Unit::new(module, id, unoptimized.as_ref().unwrap_or(options), &mut pool);
        let result = pipeline::run(&mut unit).and_then(|()| match &unit.machine {
            Some(machine) if options.stop_after.is_none() => assembly.add(machine, source.linkage, unit.pool),
            _ => {
                compilation.assembly += &unit.text();
                Ok(())
            }
        });
        compilation.printed += &unit.printed;
        compilation.errors.extend(result.err().map(|error| {
            let line = if error.line == 0 { source.line } else { error.line };
            CompileError { function: source.name.to_string(), line, ..error }
        }));
    }
    if options.stop_after.is_none() {
        compilation.assembly = assembly.finish();
    }
    compilation
}
