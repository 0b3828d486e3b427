//! Shrinks a function, and then its launch, while the same kind of failure stays.
//!
//! Each edit is tried on many places at once, then on fewer. A candidate counts only if it is smaller, still
//! parses, and fails in the same way. A run is judged only where the IR settles it, so a candidate whose
//! behaviour is undefined does not fail.

mod edits;
mod symptom;

use std::ops::Range;

use codegen::ir::{Function, FunctionId, Module, Name, Op, Pool, Value};
use codegen::{Extractor, tidy};
use isa_spec::Target;
use rayon::prelude::*;
use simulator::{Kind, Launch};

use crate::check::{CheckError, FunctionReport, Options, check, check_module};
use crate::compiler::Compiler;
use crate::inputs::{Inputs, Survey};
use crate::interpret::{Ending, Interpreter, Racing};
use edits::{EDITS, Edit};
pub use symptom::Symptom;
pub(crate) use symptom::gist;

/// How many instructions an outside compiler gets in one run.
const BATCH_INSTRUCTIONS: usize = 500;
/// Up to so many instructions, a candidate may fail on any of several launches.
const SMALL: usize = 40;
const SMALL_LAUNCHES: u64 = 4;

/// A module in which one function fails.
#[derive(Debug)]
pub struct Case {
    pub text: String,
    pub module: Module,
    pub report: FunctionReport,
}

impl Case {
    pub fn instruction_count(&self) -> usize {
        size(&self.module).0
    }
}

/// What the IR does on a launch, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Conduct {
    Ends,
    NeverEnds,
    Unknown,
}

struct Candidate {
    text: String,
    module: Module,
}

pub struct Reducer<'a> {
    compiler: &'a Compiler,
    /// They name the function, and first the launch on which it fails.
    options: Options,
    symptom: Symptom,
    /// That of the first program. A compiler can fail on one that means nothing, and no candidate may be worse.
    conduct: Conduct,
    /// Whether the failure survives the removal of dead code.
    drops_dead_code: bool,
    best: Case,
}

impl<'a> Reducer<'a> {
    /// `None` if the case's report is not of a bug. `options` are those that gave that report.
    pub fn new(case: Case, compiler: &'a Compiler, options: &Options) -> Option<Self> {
        let seed = case.report.seed.unwrap_or(options.launch.seed);
        let launch = Launch { function: Some(case.report.name.clone()), seed, ..options.launch.clone() };
        let options = Options { launch, launches: Some(1), ..options.clone() };
        let symptom = Symptom::of(&case.report)?;
        let mut reducer =
            Self { compiler, options, symptom, conduct: Conduct::Unknown, drops_dead_code: true, best: case };
        reducer.conduct = reducer.conduct_of(&reducer.best.module, seed);
        Some(reducer)
    }

    /// Calls `on_progress` with each smaller case. Candidates are tried on the current rayon pool, and the result
    /// does not depend on its size.
    pub fn shrink_code(&mut self, mut on_progress: impl FnMut(&Case)) -> Result<(), CheckError> {
        let start = self.best.module.to_string();
        let was_hasty = std::mem::replace(&mut self.options.is_hasty, true);
        let mut first = self.test(&start)?;
        if first.is_none() && !was_hasty {
            self.options.is_hasty = false;
            first = self.test(&start)?;
        }
        let Some(case) = first else { return Ok(()) };
        self.accept(case);
        let Some(id) = self.best.module.find_function(&self.best.report.name) else { return Ok(()) };
        self.drops_dead_code =
            self.test(&self.edited(id, |_, _| {}))?.map(|case| self.accept(case)).is_some();
        // It is done when each edit in turn has failed on the same text.
        let mut unchanged = 0;
        for edit in EDITS.into_iter().cycle() {
            let before = size(&self.best.module);
            for index in 0..self.best.module.definitions().count() {
                self.sweep(edit, index, &mut on_progress)?;
            }
            unchanged = if size(&self.best.module) == before { unchanged + 1 } else { 0 };
            if unchanged == EDITS.len() {
                break;
            }
        }
        if self.options.launch.args.is_empty() { self.drop_params() } else { Ok(()) }
    }

    /// Looks for smaller numbers and fewer lanes. Returns the launch that is left.
    pub fn shrink_launch(&mut self) -> Result<&Launch, CheckError> {
        self.options.launches = Some(1);
        let launch = self.options.launch.clone();
        let function =
            self.best.module.find_function(&self.best.report.name).map(|id| &self.best.module.functions[id]);
        let is_size_free = function.is_some_and(|function| {
            function.required_group_size.is_none() && !function.attributes.has("amdgpu-flat-work-group-size")
        });
        let may_drop_lanes =
            is_size_free && launch.exec.is_none() && launch.groups.or(launch.group_size).is_none();
        let counts = [1, 2, 4, 8, 16, 32]
            .into_iter()
            .filter(|&count| may_drop_lanes && count < launch.lanes.unwrap_or(64));
        // The first seed makes up the smallest numbers.
        let candidates =
            counts.map(Some).chain([launch.lanes]).flat_map(|lanes| [(0, lanes), (launch.seed, lanes)]);
        for (seed, lanes) in candidates.filter(|_| self.best.report.seed.is_some()).collect::<Vec<_>>() {
            self.options.launch = Launch { seed, lanes, ..launch.clone() };
            if let Some(case) = self.test(&self.best.text)? {
                self.best = case;
                break;
            }
        }
        Ok(&self.options.launch)
    }

    pub fn into_case(self) -> Case {
        self.best
    }

    /// Tries an edit all over the definition with an index.
    fn sweep(
        &mut self,
        edit: Edit,
        index: usize,
        on_progress: &mut impl FnMut(&Case),
    ) -> Result<(), CheckError> {
        let mut next = None;
        let id_now = |case: &Case| case.module.definitions().nth(index).map(|(id, _)| id);
        while let Some(id) = id_now(&self.best) {
            let function = &self.best.module.functions[id];
            let sites = edit.sites(function);
            let spans = spans(sites.len(), next.unwrap_or(0..sites.len().div_ceil(2)));
            let change = |span: &Range<usize>, function: &mut Function, pool: &mut Pool| {
                edit.apply(function, pool, &sites[span.start..span.end.min(sites.len())]);
            };
            let attempt = |batch: &[_]| self.first_to_fail(id, batch, &change).transpose();
            let Some(found) = spans.par_chunks(self.batch_size(function)).find_map_first(attempt) else {
                break;
            };
            let (span, case) = found?;
            next = Some(span);
            self.accept(case);
            on_progress(&self.best);
        }
        Ok(())
    }

    /// Starting an outside compiler takes longer than compiling a small function, so it gets many at once.
    fn batch_size(&self, function: &Function) -> usize {
        let is_whole_run = matches!(self.symptom.kind, Kind::CompilerCrash | Kind::Verifier);
        if is_whole_run
            || matches!(self.compiler, Compiler::Builtin(_))
            || function.name != self.best.report.name
        {
            return 1;
        }
        (BATCH_INSTRUCTIONS / self.best.instruction_count().max(1)).max(1)
    }

    /// The first of some changes to a function that leaves a smaller case.
    fn first_to_fail<C: Clone>(
        &self,
        id: FunctionId,
        choices: &[C],
        change: &impl Fn(&C, &mut Function, &mut Pool),
    ) -> Result<Option<(C, Case)>, CheckError> {
        let mut candidates: Vec<(&C, Candidate)> = Vec::new();
        for choice in choices {
            let text = self.edited(id, |function, pool| change(choice, function, pool));
            let is_new = |new: &Candidate| candidates.iter().all(|(_, old)| old.text != new.text);
            let candidate = self.read(&text).filter(|new| self.is_simpler(&new.module) && is_new(new));
            candidates.extend(candidate.map(|candidate| (choice, candidate)));
        }
        if candidates.len() > 1 {
            let changes = candidates.iter().map(|&(choice, _)| choice);
            let mut promises = self.screen(id, changes, change)?.into_iter();
            candidates.retain(|_| promises.next().unwrap_or(true));
        }
        for (choice, candidate) in candidates {
            if let Some(case) = self.judge(candidate)? {
                return Ok(Some((choice.clone(), case)));
            }
        }
        Ok(None)
    }

    /// Checks changed copies of a function in one module, and says of each whether it may fail alone.
    fn screen<'c, C: 'c>(
        &self,
        id: FunctionId,
        choices: impl Iterator<Item = &'c C>,
        change: &impl Fn(&C, &mut Function, &mut Pool),
    ) -> Result<Vec<bool>, CheckError> {
        let (mut module, mut names) = (self.best.module.clone(), Vec::new());
        for (number, choice) in choices.enumerate() {
            let mut function = self.best.module.functions[id].clone();
            change(choice, &mut function, &mut module.pool);
            self.tidy(&mut function);
            if number == 0 {
                names.push(function.name.clone());
                module.functions[id] = function;
            } else {
                function.name = format!("{}.{number}", function.name).into();
                names.push(function.name.clone());
                module.functions.push(function);
            }
        }
        let mut options = self.options.clone();
        options.launch.function = None;
        let reports = match check(&module.to_string(), self.compiler, &options) {
            Err(error @ CheckError::Compiler(_)) => return Err(error),
            reports => reports.unwrap_or_default(),
        };
        let may_fail = |name: &Name| {
            reports.iter().find(|report| *name == report.name).is_none_or(|report| self.has_symptom(report))
        };
        Ok(names.iter().map(may_fail).collect())
    }

    /// Drops the parameters that nothing uses: all at once, or else one by one.
    fn drop_params(&mut self) -> Result<(), CheckError> {
        let Some(id) = self.best.module.find_function(&self.best.report.name) else { return Ok(()) };
        let unused = edits::unused_params(&self.best.module.functions[id]);
        for params in
            std::iter::once(&unused[..]).chain(unused.rchunks(1)).filter(|params| !params.is_empty())
        {
            let Some(id) = self.best.module.find_function(&self.best.report.name) else { break };
            if let Some(case) =
                self.test(&self.edited(id, |function, _| edits::drop_params(function, params)))?
            {
                self.accept(case);
                if params == unused {
                    break;
                }
            }
        }
        Ok(())
    }

    /// In a small function, few edits keep the failure on the very same inputs, and trying others costs little
    /// beside an outside compiler.
    fn accept(&mut self, case: Case) {
        self.options.launch.seed = case.report.seed.unwrap_or(self.options.launch.seed);
        let may_vary = matches!(self.compiler, Compiler::Outside(_)) && case.instruction_count() <= SMALL;
        self.options.launches = Some(if may_vary { SMALL_LAUNCHES } else { 1 });
        self.best = case;
    }

    fn edited(&self, id: FunctionId, edit: impl FnOnce(&mut Function, &mut Pool)) -> String {
        let mut module = self.best.module.clone();
        edit(&mut module.functions[id], &mut module.pool);
        self.tidy(&mut module.functions[id]);
        module.to_string()
    }

    fn tidy(&self, function: &mut Function) {
        tidy::remove_unreachable(function);
        if self.drops_dead_code {
            tidy::remove_dead_code(function);
        }
    }

    /// A text without what the function does not need, if it is valid.
    fn read(&self, text: &str) -> Option<Candidate> {
        let text = Extractor::new(text).ok()?.functions(&[&self.best.report.name])?;
        Some(Candidate { module: codegen::parse(&text).ok()?, text })
    }

    /// No optimised code branches on a constant, and a compiler's faults with that are seldom the one at hand.
    fn is_simpler(&self, module: &Module) -> bool {
        let old = &self.best.module;
        size(module) < size(old)
            && constant_branches(module) <= constant_branches(old)
            && self.behaves(module, self.options.launch.seed)
    }

    fn test(&self, text: &str) -> Result<Option<Case>, CheckError> {
        self.read(text).map_or(Ok(None), |candidate| self.judge(candidate))
    }

    /// The case of a candidate that fails as it should.
    fn judge(&self, Candidate { text, module }: Candidate) -> Result<Option<Case>, CheckError> {
        let report = match check_module(&module, &text, self.compiler, &self.options) {
            Err(error @ CheckError::Compiler(_)) => return Err(error),
            reports => reports.ok().and_then(|mut reports| reports.pop()),
        };
        let behaves =
            |report: &FunctionReport| self.behaves(&module, report.seed.unwrap_or(self.options.launch.seed));
        Ok(report.filter(|report| self.has_symptom(report) && behaves(report)).map(|report| Case {
            text,
            module,
            report,
        }))
    }

    fn has_symptom(&self, report: &FunctionReport) -> bool {
        Symptom::of(report).as_ref() == Some(&self.symptom)
    }

    fn behaves(&self, module: &Module, seed: u64) -> bool {
        self.conduct == Conduct::Unknown || self.conduct_of(module, seed) <= self.conduct
    }

    fn conduct_of(&self, module: &Module, seed: u64) -> Conduct {
        let (Some(id), Some(target)) =
            (module.find_function(&self.best.report.name), Target::find(self.best.report.chip))
        else {
            return Conduct::Unknown;
        };
        let launch = Launch { seed, ..self.options.launch.clone() };
        let Ok(mut inputs) = Inputs::new(module, &Survey::new(module, id), target, &launch, None) else {
            return Conduct::Unknown;
        };
        inputs.hurry();
        let interpreter = Interpreter::new(module, self.compiler.liberties());
        match interpreter.run(&inputs, Racing::Ignore).ending {
            Ending::Returned => Conduct::Ends,
            Ending::Never { .. } => Conduct::NeverEnds,
            _ => Conduct::Unknown,
        }
    }
}

/// The runs of sites to try: from `first` on those of its length, and then ever shorter ones from the start.
fn spans(count: usize, first: Range<usize>) -> Vec<Range<usize>> {
    let (mut spans, mut start, mut width) = (Vec::new(), first.start, first.len());
    while width > 0 {
        spans.extend((start..count).step_by(width).map(|start| start..start + width));
        (start, width) = (0, if width == 1 { 0 } else { width.min(count).div_ceil(3) });
    }
    spans
}

fn constant_branches(module: &Module) -> usize {
    let terminators = module.definitions().flat_map(|(_, function)| {
        function.layout.iter().map(move |&block| &function[function.terminator(block)])
    });
    terminators
        .filter(|data| matches!(data.op, Op::CondBr | Op::Switch) && data.args[0].as_constant().is_some())
        .count()
}

/// Instructions, and then a measure of their operands that favours parameters and plain constants.
type Size = (usize, usize);

fn size(module: &Module) -> Size {
    let weight = |&value: &Value| match value {
        Value::Constant(_) => module.pool.as_splat(value).map_or(2, |bits| bits.min(2) as usize),
        Value::Param(_) => 3,
        Value::Inst(_) => 4,
    };
    let insts = module
        .definitions()
        .flat_map(|(_, function)| function.instructions().map(move |(_, inst)| &function[inst]));
    insts.fold((0, 0), |(count, total), data| {
        (count + 1, total + 4 * data.blocks.len() + data.args.iter().map(weight).sum::<usize>())
    })
}
