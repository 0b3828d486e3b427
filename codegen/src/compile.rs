//! From a module to assembly.

use crate::emit::Assembly;
use crate::ir::{Function, FunctionId, Module, Pool};
use crate::pipeline::{self, Unit};
use crate::{CompileError, OptLevel, Options};

/// How many functions go through the passes together.
const IN_STEP: usize = 8;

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
    let unoptimized = Options { opt_level: OptLevel::O0, ..options.clone() };
    let level_of = |id| if module.functions[id].attributes.has("optnone") { &unoptimized } else { options };
    let mut stand_ins = vec![Pool::default(); functions.len().min(IN_STEP)];
    for group in functions.chunks(IN_STEP) {
        let units =
            group.iter().zip(&mut stand_ins).map(|(&id, pool)| Unit::new(module, id, level_of(id), pool));
        let mut units: Vec<_> = units.collect();
        let outcomes = pipeline::run_in_step(&mut units, &mut pool, options);
        for ((unit, outcome), &id) in units.into_iter().zip(outcomes).zip(group) {
            compilation.add(&Unit { pool: &mut pool, ..unit }, &module.functions[id], outcome, &mut assembly);
        }
    }
    if options.stop_after.is_none() {
        compilation.assembly = assembly.finish();
    }
    compilation
}

impl Compilation {
    fn add(
        &mut self,
        unit: &Unit,
        source: &Function,
        outcome: Result<(), CompileError>,
        assembly: &mut Assembly,
    ) {
        let result = outcome.and_then(|()| match &unit.machine {
            Some(machine) if unit.options.stop_after.is_none() => {
                assembly.add(machine, source.linkage, unit.pool)
            }
            _ => {
                self.assembly += &unit.text();
                Ok(())
            }
        });
        self.printed += &unit.printed;
        self.errors.extend(result.err().map(|error| {
            let line = if error.line == 0 { source.line } else { error.line };
            CompileError { function: source.name.to_string(), line, ..error }
        }));
    }
}
