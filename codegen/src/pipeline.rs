//! The list of passes, and what runs it.

use crate::ir::{Function, FunctionId, Module, Pool};
use crate::{CompileError, ErrorKind, Options};

/// A function on its way through the IR passes.
pub struct Unit<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    /// A clone of the module's pool, which passes add to. One serves all of a module's functions.
    pub pool: &'a mut Pool,
    pub function: Function,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, id: FunctionId, options: &'a Options, pool: &'a mut Pool) -> Self {
        Self { module, options, pool, function: module.functions[id].clone() }
    }
}

pub struct Pass {
    pub name: &'static str,
    /// Whether it is left out at `-O0`.
    pub is_optimization: bool,
    run: fn(&mut Unit) -> Result<(), CompileError>,
}

/// Every pass, in order.
pub const PASSES: &[Pass] = &[];

/// Runs the passes that the options select.
pub fn run(unit: &mut Unit) -> Result<(), CompileError> {
    check_pass_names(unit.options)?;
    for pass in PASSES {
        let is_disabled = unit.options.disabled_passes.iter().any(|name| name == pass.name);
        if !is_disabled && (unit.options.optimizes() || !pass.is_optimization) {
            let _span = tracing::debug_span!("pass", name = pass.name).entered();
            (pass.run)(unit).map_err(|error| CompileError {
                function: unit.function.name.to_string(),
                pass: pass.name,
                ..error
            })?;
        }
        if unit.options.stop_after.as_deref() == Some(pass.name) {
            break;
        }
    }
    Ok(())
}

/// Refuses options that name a pass which does not exist.
pub fn check_pass_names(options: &Options) -> Result<(), CompileError> {
    let printed = options.print_after.iter().filter(|name| *name != "all");
    let mut names = printed.chain(&options.stop_after).chain(&options.disabled_passes);
    let Some(unknown) = names.find(|name| PASSES.iter().all(|pass| pass.name != *name)) else {
        return Ok(());
    };
    let known: Vec<_> = PASSES.iter().map(|pass| pass.name).collect();
    let message = format!("unknown pass `{unknown}`; the passes are {}", known.join(", "));
    Err(CompileError::new(ErrorKind::Usage, 0, message))
}
