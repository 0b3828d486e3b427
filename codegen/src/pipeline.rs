//! The list of passes, and what runs it.

use crate::analysis::Uniformity;
use crate::ir::{Builder, Function, FunctionId, Inst, Module, Pool, Printer, Type};
use crate::passes::*;
use crate::verify::{Contract, Flaw, check_function};
use crate::{CompileError, ErrorKind, Options};

/// A function on its way through the IR passes.
pub struct Unit<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    /// A clone of the module's pool, which passes add to. One serves all of a module's functions.
    pub pool: &'a mut Pool,
    pub function: Function,
    /// The analysis of the function as it now is, if that has been made.
    pub uniformity: Option<Uniformity>,
    /// What `print_after` asked for.
    pub printed: String,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, id: FunctionId, options: &'a Options, pool: &'a mut Pool) -> Self {
        Self {
            module,
            options,
            pool,
            function: module.functions[id].clone(),
            uniformity: None,
            printed: String::new(),
        }
    }

    pub(crate) fn builder(&mut self) -> Builder<'_> {
        Builder::new(&mut self.function, self.pool)
    }

    /// Hands out the analysis, to be put back by whoever leaves the function as it is.
    pub fn take_uniformity(&mut self) -> Uniformity {
        self.uniformity.take().unwrap_or_else(|| Uniformity::compute(&self.function, self.pool))
    }

    /// The function's text, with its divergent values marked if they are known.
    pub fn text(&self) -> String {
        let comment = |inst: Inst| {
            let data = &self.function[inst];
            let matters = data.ty != Type::VOID || data.blocks.len() > 1;
            let is_divergent = self.uniformity.as_ref().is_some_and(|known| known.is_divergent(inst.into()));
            if matters && is_divergent { "divergent" } else { "" }
        };
        self.printer().function(&self.function, &comment)
    }

    fn printer(&self) -> Printer<'_> {
        Printer { module: self.module, pool: self.pool }
    }

    fn complain(&self, flaw: Flaw) -> CompileError {
        let quoted = self.printer().instruction(&self.function, flaw.inst);
        CompileError::verifier(self.function[flaw.inst].line, format!("{}: `{quoted}`", flaw.message))
    }
}

/// Whether the pass has changed the function.
pub(crate) type Changed = Result<bool, CompileError>;

pub struct Pass {
    pub name: &'static str,
    /// Whether it is left out at `-O0`.
    pub is_optimization: bool,
    /// What holds from this pass on. Later passes rely on it.
    provides: Option<Contract>,
    run: fn(&mut Unit) -> Changed,
}

const fn lowering(name: &'static str, run: fn(&mut Unit) -> Changed, provides: Contract) -> Pass {
    Pass { name, is_optimization: false, provides: Some(provides), run }
}

const fn optimization(name: &'static str, run: fn(&mut Unit) -> Changed) -> Pass {
    Pass { name, is_optimization: true, provides: None, run }
}

/// Every pass, in order.
pub const PASSES: &[Pass] = &[
    lowering("inline", inline::run, Contract::Inlined),
    lowering("expand", expand::run, Contract::Expanded),
    lowering("scalarize", scalarize::run, Contract::Scalar),
    lowering("lower-addresses", lower_addresses::run, Contract::ByteOffsets),
    lowering("lower-switches", lower_switches::run, Contract::NoSwitch),
    optimization("promote-allocas", promote_allocas::run),
    optimization("simplify", simplify::run),
    optimization("simplify-cfg", simplify_cfg::run),
    optimization("simplify-again", simplify::run),
    lowering("unify-exits", unify_exits::run, Contract::OneExit),
    lowering("fix-irreducible", fix_irreducible::run, Contract::Reducible),
    Pass { name: "uniformity", is_optimization: false, provides: None, run: analyze_uniformity },
    lowering("unify-loop-exits", unify_loop_exits::run, Contract::OneLoopExit),
    lowering("structurize", structurize::run, Contract::Structured),
    lowering("annotate", annotate::run, Contract::Annotated),
    lowering("lcssa", lcssa::run, Contract::Lcssa),
];

fn analyze_uniformity(unit: &mut Unit) -> Changed {
    unit.uniformity = Some(unit.take_uniformity());
    Ok(false)
}

/// Runs the passes that the options select.
pub fn run(unit: &mut Unit) -> Result<(), CompileError> {
    let options = unit.options;
    check_pass_names(options)?;
    for pass in PASSES {
        if options.optimizes() || !pass.is_optimization {
            let _span = tracing::debug_span!("pass", name = pass.name).entered();
            let locate = |error, unit: &Unit| CompileError {
                function: unit.function.name.to_string(),
                pass: pass.name,
                ..error
            };
            run_pass(pass, unit).map_err(|error| locate(error, unit))?;
        }
        if options.stop_after.as_deref() == Some(pass.name) {
            break;
        }
    }
    Ok(())
}

fn run_pass(pass: &Pass, unit: &mut Unit) -> Result<(), CompileError> {
    let options = unit.options;
    let is_disabled = options.disabled_passes.iter().any(|name| name == pass.name);
    let has_changed = !is_disabled && (pass.run)(unit)?;
    if options.print_after.iter().any(|name| name == pass.name || name == "all") {
        unit.printed += &format!("; after {}\n{}\n", pass.name, unit.text());
    }
    if has_changed && options.verify {
        check_function(&unit.function, unit.pool).map_err(|flaw| unit.complain(flaw))?;
    }
    // Later passes cannot do without a contract, so leaving out its pass is checked in any case.
    match pass.provides {
        Some(contract) if options.verify || is_disabled => {
            contract.check(unit).map_err(|flaw| unit.complain(flaw))
        }
        _ => Ok(()),
    }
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
