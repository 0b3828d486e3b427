//! The list of passes, and what runs it.

use crate::analysis::Uniformity;
use crate::ir::{Builder, Function, FunctionId, Inst, Module, Pool, Printer, Type};
use crate::machine::verify::Promise::{self, *};
use crate::machine::*;
use crate::passes::*;
use crate::verify::{Contract, Flaw, check_function};
use crate::{CompileError, ErrorKind, Options, mir, regalloc, select};
use Step::{Guided, Machine};

/// A function on its way through the passes.
pub struct Unit<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    /// A clone of the module's pool, which passes add to. One serves all of a module's functions.
    pub pool: &'a mut Pool,
    pub function: Function,
    /// The analysis of the function as it now is, if that has been made.
    pub uniformity: Option<Uniformity>,
    /// What selection has made of it.
    pub(crate) machine: Option<mir::Function>,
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
            machine: None,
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
        if let Some(machine) = &self.machine {
            return machine.to_string();
        }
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

type Outcome = Result<(), CompileError>;

pub struct Pass {
    pub name: &'static str,
    /// Whether it is left out at `-O0`.
    pub is_optimization: bool,
    step: Step,
}

/// What a pass runs, and what holds once it has. Later passes rely on that.
#[derive(Clone, Copy)]
enum Step {
    Ir(fn(&mut Unit) -> Changed, Option<Contract>),
    Select,
    Machine(fn(&mut mir::Function), &'static [Promise]),
    /// A machine pass that looks at the options, or can fail.
    Guided(fn(&mut mir::Function, &Options) -> Outcome, &'static [Promise]),
}

const fn lowering(name: &'static str, run: fn(&mut Unit) -> Changed, provides: Contract) -> Pass {
    required(name, Step::Ir(run, Some(provides)))
}

const fn optimization(name: &'static str, run: fn(&mut Unit) -> Changed) -> Pass {
    optional(name, Step::Ir(run, None))
}

const fn required(name: &'static str, step: Step) -> Pass {
    Pass { name, is_optimization: false, step }
}

const fn optional(name: &'static str, step: Step) -> Pass {
    Pass { name, is_optimization: true, step }
}

const SSA: &[Promise] = &[SingleDefinitions, LocalState];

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
    required("expand-atomics", Step::Ir(expand_atomics::run, None)),
    lowering("unify-exits", unify_exits::run, Contract::OneExit),
    lowering("fix-irreducible", fix_irreducible::run, Contract::Reducible),
    required("waterfall", Step::Ir(waterfall::run, None)),
    required("uniformity", Step::Ir(analyze_uniformity, None)),
    lowering("unify-loop-exits", unify_loop_exits::run, Contract::OneLoopExit),
    lowering("structurize", structurize::run, Contract::Structured),
    lowering("annotate", annotate::run, Contract::Annotated),
    lowering("lcssa", lcssa::run, Contract::Lcssa),
    required("select", Step::Select),
    required("remove-dead-code", Machine(dead_code::run, &[])),
    optional("combine", Machine(combine::run, &[])),
    required("legalize", Machine(legalize::run, &[LegalOperands])),
    optional("hoist", Machine(hoist::run, &[])),
    optional("cluster-loads", Machine(cluster_loads::run, SSA)),
    required("lower-i1", Machine(lower_i1::run, &[SingleDefinitions, NoMaskPhis])),
    required("whole-quad-mode", Guided(whole_quad_mode::run, &[NoKills])),
    required("eliminate-phis", Guided(eliminate_phis::run, &[NoPhis, RestoreFirst])),
    required("lower-control-flow", Machine(lower_control_flow::run, &[NoControlFlowPseudos])),
    required("allocate-registers", Guided(regalloc::run, &[Physical, RestoreFirst])),
    required("lower-frame", Guided(lower_frame::run, &[NoSlots])),
    required("expand-pseudos", Machine(expand_pseudos::run, &[NoCopies, LegalOperands])),
    optional("place-blocks", Machine(place_blocks::run, &[AllReachable])),
    optional("remove-short-branches", Guided(short_branches::run, &[AllReachable])),
    required("insert-waits", Machine(insert_waits::run, &[])),
    required("insert-nops", Machine(insert_nops::run, &[])),
];

fn analyze_uniformity(unit: &mut Unit) -> Changed {
    unit.uniformity = Some(unit.take_uniformity());
    Ok(false)
}

/// Runs the passes that the options select.
pub fn run(unit: &mut Unit) -> Result<(), CompileError> {
    check_pass_names(unit.options)?;
    passes_until_stop(unit.options).iter().try_for_each(|pass| advance(pass, unit))
}

/// As [`run`] on each unit, but one pass at a time, whose code then stays in the processor's caches. In its turn
/// a unit has `pool` in place of its own.
pub(crate) fn run_in_step(units: &mut [Unit], pool: &mut Pool, options: &Options) -> Vec<Outcome> {
    let mut outcomes = vec![check_pass_names(options); units.len()];
    for pass in passes_until_stop(options) {
        for (unit, outcome) in units.iter_mut().zip(&mut outcomes).filter(|(_, outcome)| outcome.is_ok()) {
            std::mem::swap(unit.pool, pool);
            *outcome = advance(pass, unit);
            std::mem::swap(unit.pool, pool);
        }
    }
    outcomes
}

fn passes_until_stop(options: &Options) -> &'static [Pass] {
    let last = PASSES.iter().position(|pass| options.stop_after.as_deref() == Some(pass.name));
    last.map_or(PASSES, |last| &PASSES[..=last])
}

/// Runs a pass, unless the level of optimization leaves it out.
fn advance(pass: &Pass, unit: &mut Unit) -> Outcome {
    if pass.is_optimization && !unit.options.optimizes() {
        return Ok(());
    }
    let _span =
        tracing::debug_span!("pass", name = pass.name, function = unit.function.name.as_str()).entered();
    run_pass(pass, unit).map_err(|error| CompileError {
        function: unit.function.name.to_string(),
        pass: pass.name,
        ..error
    })
}

fn run_pass(pass: &Pass, unit: &mut Unit) -> Outcome {
    let options = unit.options;
    let is_disabled = options.disabled_passes.iter().any(|name| name == pass.name);
    let mut has_changed_ir = false;
    match (pass.step, &mut unit.machine) {
        _ if is_disabled => {}
        (Step::Ir(run, _), _) => has_changed_ir = run(unit)?,
        (Step::Select, _) => unit.machine = Some(select::run(unit)?),
        (Machine(run, _), Some(function)) => run(function),
        (Guided(run, _), Some(function)) => run(function, options)?,
        (_, None) => {}
    }
    if options.print_after.iter().any(|name| name == pass.name || name == "all") {
        unit.printed += &format!("; after {}\n{}\n", pass.name, unit.text());
    }
    if has_changed_ir && options.verify {
        check_function(&unit.function, unit.pool).map_err(|flaw| unit.complain(flaw))?;
    }
    // Later passes cannot do without a contract, so leaving out its pass is checked in any case.
    if options.verify || is_disabled { check_contract(pass.step, unit) } else { Ok(()) }
}

fn check_contract(step: Step, unit: &mut Unit) -> Outcome {
    let promises = match step {
        Step::Ir(_, Some(contract)) => return contract.check(unit).map_err(|flaw| unit.complain(flaw)),
        Step::Ir(_, None) => return Ok(()),
        Step::Select => SSA,
        Machine(_, promises) | Guided(_, promises) => promises,
    };
    let function =
        unit.machine.as_ref().ok_or_else(|| CompileError::verifier(0, "there is no machine code"))?;
    promises.iter().try_for_each(|&promise| promise.check(function))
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
