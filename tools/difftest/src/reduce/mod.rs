//! Shrinks a function, and then its launch, while the same kind of failure stays.
//!
//! Each edit is tried on many places at once, then on fewer. A candidate counts only if it is smaller, still
//! parses, and fails in the same way. A run is judged only where the IR settles it, so a candidate whose
//! behaviour is undefined does not fail.

mod edits;

use std::fmt;

use codegen::ir::{Function, Module, Pool, Value};
use codegen::{Extractor, tidy};
use isa_spec::Target;
use rayon::prelude::*;
use simulator::{Kind, Launch, Verdict};

use crate::check::{CheckError, FunctionReport, Options, Text, check_module};
use crate::compiler::Compiler;
use crate::inputs::{Inputs, Survey};
use crate::interpret::{Ending, Interpreter, Racing};
use edits::{EDITS, Edit};

/// What failures have in common if they are taken to be of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symptom {
    pub kind: Kind,
    is_in_source: bool,
    /// For a compiler's own complaint, its words up to where they start to quote the program.
    complaint: String,
}

impl Symptom {
    /// `None` unless the report is of a bug.
    pub fn of(report: &FunctionReport) -> Option<Symptom> {
        let located =
            report.findings.iter().find(|located| located.finding.kind.verdict() == Verdict::Bug)?;
        let kind = located.finding.kind;
        let complaint = if matches!(kind, Kind::CompilerCrash | Kind::Verifier) {
            gist(&located.finding.message)
        } else {
            String::new()
        };
        Some(Symptom { kind, is_in_source: located.text == Text::Source, complaint })
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.complaint.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.kind.name(), self.complaint.trim_end_matches(':'))
    }
}

/// A message without its numbers, and without what it quotes.
fn gist(message: &str) -> String {
    let unquoted: String = message.split('`').step_by(2).collect();
    let words = unquoted.split(['%', '@', '=']).next().unwrap_or_default().split_whitespace();
    words
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
        .collect::<Vec<_>>()
        .join(" ")
        .replace(" :", ":")
}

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

    /// The operations that it uses. Reduced cases that agree in this are likely to have one cause.
    pub fn fingerprint(&self) -> Vec<String> {
        let operations = self.module.definitions().flat_map(|(_, function)| function.insts.values());
        let mut names: Vec<String> = operations.map(|data| format!("{:?}", data.op)).collect();
        names.sort();
        names.dedup();
        names
    }
}

pub struct Reducer<'a> {
    compiler: &'a Compiler,
    /// They name the function, and the one launch on which it fails.
    options: Options,
    symptom: Symptom,
    /// A compiler can fail on a program that means nothing. If the first one had a meaning, all must.
    must_be_defined: bool,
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
            Self { compiler, options, symptom, must_be_defined: false, drops_dead_code: true, best: case };
        reducer.must_be_defined =
            reducer.best.report.seed.is_none() && reducer.is_defined(&reducer.best.module);
        Some(reducer)
    }

    /// Calls `on_progress` with each smaller case. Candidates are tried on the current rayon pool, and the result
    /// does not depend on its size.
    pub fn shrink_code(&mut self, mut on_progress: impl FnMut(&Case)) -> Result<(), CheckError> {
        let start = self.best.module.to_string();
        let was_hasty = std::mem::replace(&mut self.options.is_hasty, true);
        if self.test(&start, None)?.is_none() {
            self.options.is_hasty = was_hasty;
        }
        self.best = match self.test(&start, None)? {
            Some(case) => case,
            None => return Ok(()),
        };
        let tidied = self.edited(0, |_, _| {});
        self.drops_dead_code = self.test(&tidied, None)?.map(|case| self.best = case).is_some();
        loop {
            let before = size(&self.best.module);
            for edit in EDITS {
                for index in 0..self.best.module.definitions().count() {
                    self.sweep(edit, index, &mut on_progress)?;
                }
            }
            if size(&self.best.module) == before {
                return Ok(());
            }
        }
    }

    /// Looks for smaller numbers and fewer lanes. Returns the launch that is left.
    pub fn shrink_launch(&mut self) -> Result<&Launch, CheckError> {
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
            if let Some(case) = self.test(&self.best.text, None)? {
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
        let sites_now =
            |case: &Case| case.module.definitions().nth(index).map(|(_, function)| edit.sites(function));
        let (mut width, mut start) = (sites_now(&self.best).map_or(0, |sites| sites.len().div_ceil(2)), 0);
        while let Some(sites) = sites_now(&self.best).filter(|_| width > 0) {
            let limit = size(&self.best.module);
            let attempt = |(number, chunk)| {
                let text = self.edited(index, |function, pool| edit.apply(function, pool, chunk));
                self.test(&text, Some(limit)).transpose().map(|result| (number, result))
            };
            match sites[start.min(sites.len())..].par_chunks(width).enumerate().find_map_first(attempt) {
                Some((number, case)) => {
                    (self.best, start) = (case?, start + number * width);
                    on_progress(&self.best);
                }
                None => (width, start) = (if width == 1 { 0 } else { width.min(sites.len()).div_ceil(3) }, 0),
            }
        }
        Ok(())
    }

    fn edited(&self, index: usize, edit: impl FnOnce(&mut Function, &mut Pool)) -> String {
        let mut module = self.best.module.clone();
        let id = module.definitions().nth(index).map(|(id, _)| id);
        if let Some(function) = id.map(|id| &mut module.functions[id]) {
            edit(function, &mut module.pool);
            tidy::remove_unreachable(function);
            if self.drops_dead_code {
                tidy::remove_dead_code(function);
            }
        }
        module.to_string()
    }

    /// The case of a text, without what the function does not need, if it is below a size and fails as it should.
    fn test(&self, text: &str, limit: Option<Size>) -> Result<Option<Case>, CheckError> {
        let needed =
            Extractor::new(text).ok().and_then(|extractor| extractor.functions(&[&self.best.report.name]));
        let Some((Ok(module), text)) = needed.map(|text| (codegen::parse(&text), text)) else {
            return Ok(None);
        };
        if limit.is_some_and(|limit| size(&module) >= limit)
            || self.must_be_defined && !self.is_defined(&module)
        {
            return Ok(None);
        }
        let report = match check_module(&module, &text, self.compiler, &self.options) {
            Err(error @ CheckError::Compiler(_)) => return Err(error),
            reports => reports.ok().and_then(|mut reports| reports.pop()),
        };
        let report = report.filter(|report| Symptom::of(report).as_ref() == Some(&self.symptom));
        Ok(report.map(|report| Case { text, module, report }))
    }

    fn is_defined(&self, module: &Module) -> bool {
        let (Some(id), Some(target)) =
            (module.find_function(&self.best.report.name), Target::find(self.best.report.chip))
        else {
            return false;
        };
        let Ok(mut inputs) =
            Inputs::new(module, &Survey::new(module, id), target, &self.options.launch, None)
        else {
            return false;
        };
        inputs.hurry();
        let interpreter = Interpreter::new(module, self.compiler.liberties());
        matches!(interpreter.run(&inputs, Racing::Ignore).ending, Ending::Returned | Ending::Never { .. })
    }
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
