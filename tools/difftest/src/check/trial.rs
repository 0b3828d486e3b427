//! Runs one compiled function and its IR on the same launches, and judges the differences.

use std::cell::OnceCell;

use codegen::ir::{CallingConv, FunctionId, Linkage};
use isa_spec::{Abi, FunctionKind, Program};
use simulator::{Dispatch, Execution, Finding, Kind, Launch, LaunchError, Progress, Verdict};

use super::compare::{self, Comparison, Remains};
use super::convention::Placement;
use super::stage::{Stage, code_of};
use super::{CheckError, FunctionReport, Located, Options, explain};
use crate::compiler::Dialect;
use crate::inputs::{Inputs, Survey};
use crate::interpret::shape::slot_count;
use crate::interpret::{Ending, Interpreter, Outcome, Races, Racing, StopKind, VALUE_SLOTS};

/// Code that has not ended after this many instructions, where the IR has, hangs.
const PATIENCE: u64 = 100_000_000;
/// How often garbage that happens to be right is changed, to see whether it stays right.
const GARBAGE_RETRIES: u32 = 3;

/// A function of a module, and a program that was compiled from it.
pub struct Subject<'a, 'm> {
    pub interpreter: &'a Interpreter<'m>,
    pub function: FunctionId,
    pub program: &'a Program,
    /// Turns the usual calling convention into the compiler's.
    pub dialect: &'a dyn Fn(Dialect) -> Dialect,
}

/// How one launch went.
enum Trial {
    Agrees {
        note: Option<String>,
        has_lucky_garbage: bool,
    },
    Differs(Vec<Located>),
    /// It says nothing about the code, for this reason.
    Unsettled(Located),
}

/// No code should need more instructions than this for so many steps of the IR.
pub(super) fn plausible_steps(outcome: &Outcome) -> u64 {
    outcome.steps.saturating_mul(1000).saturating_add(100_000)
}

/// These are wrong whatever the IR allows, and whichever way it goes.
fn is_inexcusable(finding: &Finding) -> bool {
    matches!(finding.kind, Kind::Waitcnt | Kind::Hazard)
}

impl Subject<'_, '_> {
    /// Tries launches until one shows a bug. The function is right if they agree on all that can be compared.
    pub fn check(&self, options: &Options) -> Result<FunctionReport, CheckError> {
        let (module, target) = (self.interpreter.module(), self.program.target);
        let function = &module.functions[self.function];
        let mut report = FunctionReport {
            name: function.name.to_string(),
            line: function.line,
            chip: target.name,
            ..FunctionReport::default()
        };
        let unsupported = |reason: String| vec![Located::in_source(Kind::Unsupported, function.line, reason)];
        let Some(code) = code_of(function, self.program) else {
            return Ok(FunctionReport {
                findings: unsupported("the compiler's output does not have this function".into()),
                ..report
            });
        };
        report.is_compiled = true;
        let stage = match self.stage(code) {
            Ok(stage) => stage,
            Err(reason) => return Ok(FunctionReport { findings: unsupported(reason), ..report }),
        };
        let (survey, request) = (Survey::new(module, self.function), &options.launch);
        let count = options.launches.unwrap_or(if Inputs::are_all_given(function, request) {
            1
        } else {
            Inputs::KINDS
        });
        let mut reason = None;
        for seed in (0..count).map(|index| request.seed.wrapping_add(index)) {
            let inputs =
                Inputs::new(module, &survey, target, &Launch { seed, ..request.clone() }, stage.entry);
            match inputs.and_then(|mut inputs| {
                if options.is_hasty {
                    inputs.hurry();
                }
                Runner { interpreter: self.interpreter, stage: &stage, report: &mut report }.launch(inputs)
            }) {
                Ok(Trial::Agrees { note, .. }) => {
                    report.launches += 1;
                    report.notes.extend(note.filter(|_| report.notes.is_empty()));
                }
                Ok(Trial::Differs(findings)) => {
                    return Ok(FunctionReport { findings, seed: Some(seed), ..report });
                }
                Ok(Trial::Unsettled(why)) => _ = reason.get_or_insert((why, seed)),
                Err(error) if is_any_given(request) => {
                    return Err(CheckError::Usage(format!("cannot run `{}`: {error}", function.name)));
                }
                Err(error) => {
                    return Ok(FunctionReport {
                        findings: unsupported(format!("it cannot be launched: {error}")),
                        ..report
                    });
                }
            }
        }
        if let Some((why, seed)) = reason.filter(|_| report.launches == 0) {
            (report.findings, report.seed) = (vec![why], Some(seed));
        }
        Ok(report)
    }

    pub(super) fn stage<'s>(&'s self, code: &'s isa_spec::Function) -> Result<Stage<'s>, String> {
        let module = self.interpreter.module();
        let function = &module.functions[self.function];
        let entry = if let FunctionKind::Entry(entry) = &code.kind { Some(&**entry) } else { None };
        let mut types = function.params.iter().map(|param| param.ty).chain([function.return_type]);
        if types.any(|ty| slot_count(&module.pool.types, ty) > VALUE_SLOTS) {
            return Err(format!("an argument or the result is past the limit of {VALUE_SLOTS} elements"));
        }
        if function.is_variadic {
            return Err("a variadic function cannot be called from outside".into());
        }
        if function.calling_conv == CallingConv::Kernel && entry.is_some_and(|entry| entry.abi == Abi::Pal) {
            return Err("PAL does not say how a kernel gets its arguments; compile it for amdhsa".into());
        }
        let dialect = (self.dialect)(Dialect::usual(self.program.target));
        let placement = Placement::new(module, function, dialect, entry)
            .filter(|_| entry.is_some() == function.calling_conv.is_entry());
        let placement = placement.ok_or_else(|| {
            format!("it is not known how to start this `{}` function", function.calling_conv.keyword())
        })?;
        let (program, liberties) = (self.program, self.interpreter.liberties(self.function));
        let addresses = OnceCell::new();
        Ok(Stage { module, function, program, symbol: &code.name, entry, placement, liberties, addresses })
    }
}

fn is_any_given(launch: &Launch) -> bool {
    !launch.args.is_empty()
        || launch.lanes.or(launch.dynamic_lds).is_some()
        || launch.groups.or(launch.group_size).is_some()
}

struct Runner<'a, 'm> {
    interpreter: &'a Interpreter<'m>,
    stage: &'a Stage<'a>,
    report: &'a mut FunctionReport,
}

/// One run of the code.
struct Run<'a> {
    dispatch: Dispatch<'a>,
    before: simulator::MemorySnapshot,
    execution: Execution,
    budget: u64,
}

impl Run<'_> {
    fn has(&self, kind: Kind) -> bool {
        self.execution.findings.iter().any(|finding| finding.kind == kind)
    }

    fn has_ended(&self) -> bool {
        ![Kind::Hang, Kind::StepBudget, Kind::Trap, Kind::MemoryFault, Kind::Unsupported]
            .into_iter()
            .any(|kind| self.has(kind))
    }
}

impl<'a> Runner<'a, '_> {
    fn launch(&mut self, mut inputs: Inputs) -> Result<Trial, LaunchError> {
        let _span = tracing::debug_span!("launch", seed = inputs.launch.seed).entered();
        let dispatch = self.stage.dispatch(&inputs)?;
        self.stage.complete(&mut inputs, &dispatch);
        let first = self.trial(&inputs, dispatch)?;
        for _ in
            (0..GARBAGE_RETRIES).filter(|_| matches!(first, Trial::Agrees { has_lucky_garbage: true, .. }))
        {
            inputs.stir_garbage();
            if let differs @ Trial::Differs(_) = self.trial(&inputs, self.stage.dispatch(&inputs)?)? {
                return Ok(differs);
            }
        }
        Ok(first)
    }

    fn execute(
        &mut self,
        mut dispatch: Dispatch<'a>,
        inputs: &Inputs,
        outcome: &Outcome,
        budget: u64,
    ) -> Run<'a> {
        let _span = tracing::trace_span!("simulate").entered();
        self.stage.prepare(&mut dispatch, inputs, &outcome.memory);
        let (before, budget) =
            (dispatch.snapshot_memory(), budget.min(inputs.launch.max_steps.unwrap_or(u64::MAX)));
        let execution = dispatch.execute(budget, &Progress::default());
        self.report.instructions += execution.instructions;
        Run { dispatch, before, execution, budget }
    }

    fn trial(&mut self, inputs: &Inputs, dispatch: Dispatch<'a>) -> Result<Trial, LaunchError> {
        let outcome = self.interpreter.run(inputs, Racing::Ignore);
        let budget = match &outcome.ending {
            Ending::Stopped(stop) if stop.kind != StopKind::Trap => return Ok(Trial::Unsettled(stop.into())),
            &Ending::OutOfSteps { line } => {
                let message = format!(
                    "the IR has not ended after {} steps, and it is not proved that it never does",
                    inputs.max_steps
                );
                return Ok(Trial::Unsettled(Located::in_source(Kind::StepBudget, line, message)));
            }
            // The code need not be proved to hang too. Wrong code would end within the rounds that the IR has run.
            Ending::Never { .. } if inputs.is_hasty => outcome.steps.saturating_mul(8).saturating_add(2000),
            _ => plausible_steps(&outcome),
        };
        let mut run = self.execute(dispatch, inputs, &outcome, budget);
        if let Some(finding) = run.execution.findings.iter().find(|finding| finding.kind == Kind::Unsupported)
        {
            return Ok(Trial::Unsettled(Located::in_assembly(finding.clone())));
        }
        if let (agrees @ Trial::Agrees { .. }, _) = self.judge(inputs, &outcome, None, &mut run) {
            return Ok(agrees);
        }
        if let Some(message) = self.stage.missing_part(&outcome.memory, &run.execution) {
            return Ok(Trial::Unsettled(Located::in_source(
                Kind::Unsupported,
                self.stage.function.line,
                message,
            )));
        }
        // Only now is it worth the time to find out what races leave open.
        let tracked = self.interpreter.run(inputs, Racing::Find);
        let races = &tracked.memory.races;
        let lenient = (!races.are_none()).then(|| self.interpreter.run(inputs, Racing::Allow(races)));
        let judged = lenient.as_ref().unwrap_or(&outcome);
        let doubt = match &judged.ending {
            Ending::Stopped(stop) if judged.ending != outcome.ending => Some(stop),
            _ => judged.choice.as_ref(),
        };
        if let Some(stop) = doubt {
            let sure: Vec<_> =
                run.execution.findings.into_iter().filter(is_inexcusable).map(Located::in_assembly).collect();
            return Ok(if sure.is_empty() { Trial::Unsettled(stop.into()) } else { Trial::Differs(sure) });
        }
        if run.has(Kind::StepBudget)
            && outcome.ending == Ending::Returned
            && !inputs.is_hasty
            && run.budget < PATIENCE.min(inputs.launch.max_steps.unwrap_or(PATIENCE))
        {
            run = self.execute(self.stage.dispatch(inputs)?, inputs, &outcome, PATIENCE);
        }
        let (mut trial, comparison) = self.judge(inputs, judged, Some(races), &mut run);
        if let (Trial::Differs(findings), Some(mismatch)) = (&mut trial, comparison.first) {
            findings.push(Located::in_assembly(explain::explain(
                self.stage,
                inputs,
                (&run.dispatch, &run.before),
                races,
                mismatch,
                comparison.mismatches,
            )));
        }
        Ok(trial)
    }

    /// Whether the source itself accounts for a finding of the simulator.
    fn is_excused(&self, finding: &Finding, outcome: &Outcome, races: Option<&Races>) -> bool {
        match finding.kind {
            Kind::UndefinedValue => outcome.used_garbage,
            Kind::HelperLane => outcome.has_open_derivative || outcome.used_garbage,
            Kind::Race => races.is_some_and(Races::has_conflicts),
            // A compiler that sees all the callers of a function may give it a convention of its own.
            Kind::Abi => matches!(self.stage.function.linkage, Linkage::Internal | Linkage::Private),
            Kind::Hang | Kind::StepBudget => matches!(outcome.ending, Ending::Never { .. }),
            Kind::Trap => matches!(outcome.ending, Ending::Stopped(_)),
            _ => false,
        }
    }

    /// A mismatch is left for the caller to put into words.
    fn judge(
        &mut self,
        inputs: &Inputs,
        outcome: &Outcome,
        races: Option<&Races>,
        run: &mut Run,
    ) -> (Trial, Comparison) {
        let reads_table =
            self.stage.entry.is_some_and(|entry| entry.abi == Abi::Pal && entry.scratch_enabled);
        let strays = run
            .execution
            .strays
            .iter()
            .filter(|_| !outcome.memory.has_strays && !outcome.used_garbage && !reads_table);
        let own = run.execution.findings.iter().filter(|finding| !self.is_excused(finding, outcome, races));
        let mut findings: Vec<_> = own
            .chain(strays)
            .map(|finding| Located::in_assembly(against_source(finding, outcome, run.budget)))
            .collect();
        let (mut comparison, mut note, has_ended) = (Comparison::default(), None, run.has_ended());
        match (&outcome.ending, run.execution.first_group.as_mut()) {
            (Ending::Returned, Some(group)) if has_ended => {
                let mut remains = Remains { dispatch: &run.dispatch, before: &run.before, group };
                comparison = compare::compare(self.stage, inputs, outcome, races, &mut remains);
            }
            (Ending::Returned, _) => {}
            (&Ending::Never { line, is_certain }, _)
                if has_ended
                    || !is_certain && !findings.iter().all(|located| is_inexcusable(&located.finding)) =>
            {
                let (kind, proviso) = if is_certain {
                    (Kind::Mismatch, "")
                } else {
                    (Kind::SourceUndefined, ", unless its lanes take other turns")
                };
                findings = vec![Located::in_source(
                    kind,
                    line,
                    format!("the code ends, but the IR never leaves this loop{proviso}"),
                )];
            }
            (Ending::Never { line, .. }, _) => {
                note = Some(format!(
                    "the IR never leaves the loop that ends at line {line}, so the code is right to hang too"
                ));
            }
            (Ending::Stopped(stop), _)
                if !findings.iter().all(|located| is_inexcusable(&located.finding)) =>
            {
                findings = vec![stop.into()]
            }
            (Ending::Stopped(stop), _) => {
                note = Some(format!(
                    "on some inputs the IR traps at line {}, and nothing is compared",
                    stop.line
                ))
            }
            (Ending::OutOfSteps { .. }, _) => {}
        }
        let is_bug = comparison.first.is_some()
            || findings.iter().any(|located| located.finding.kind.verdict() == Verdict::Bug);
        let trial = match findings.pop() {
            last if is_bug => Trial::Differs(findings.into_iter().chain(last).collect()),
            Some(reason) => Trial::Unsettled(reason),
            None => {
                self.report.compared += comparison.compared;
                if has_ended {
                    self.report.timed.add(&inputs.launch, (&mut run.dispatch, &run.before), &run.execution);
                }
                Trial::Agrees { note, has_lucky_garbage: comparison.has_lucky_garbage }
            }
        };
        (trial, comparison)
    }
}

/// Adds what the IR did in the same place. Code that outlasts the IR by far hangs, proved or not.
fn against_source(finding: &Finding, outcome: &Outcome, budget: u64) -> Finding {
    let (mut finding, steps) =
        (finding.clone(), format!("{} step{}", outcome.steps, if outcome.steps == 1 { "" } else { "s" }));
    match finding.kind {
        Kind::Hang => finding.details.push(format!("the IR ended after {steps}")),
        Kind::StepBudget if budget >= plausible_steps(outcome) => {
            let message = format!("the IR ended after {steps}; the code still runs after {budget}");
            finding = Finding { kind: Kind::Hang, message, details: Vec::new(), ..finding };
        }
        Kind::Trap | Kind::MemoryFault => {
            finding.details.push("the IR does no such thing on these inputs".into())
        }
        _ => {}
    }
    finding
}
