//! Checks random programs against a compiler, in batches that any thread or machine can take.

mod groups;

use std::ops::Range;

use isa_spec::Target;
use simulator::{Launch, Verdict};

use crate::check::{CheckError, FunctionReport, Options, bisect, check_module};
use crate::compiler::Compiler;
use crate::generate::{Features, Program};
use crate::inputs::Inputs;
use crate::reduce::{Case, gist};
pub use groups::{Group, Groups};

/// Enough programs that starting an outside compiler costs little beside its work.
const OUTSIDE_BATCH: u64 = 48;
/// Each stage's code stays in the processor's caches while it works on a few programs in a row.
const BUILTIN_BATCH: u64 = 8;

/// An endless list of programs, each with the compiler, the chip and the launches to try on it. All of that
/// follows from the program's index.
pub struct Campaign<'a> {
    pub seed: u64,
    pub features: Features,
    /// Batches take these in turn.
    pub compilers: &'a [Compiler],
    pub targets: &'a [&'static Target],
    /// How many of the launches that `check` makes up are tried on each program.
    pub launches: u64,
}

/// What became of one program.
pub struct Trial {
    pub index: u64,
    pub instruction_count: usize,
    /// An index into the campaign's compilers.
    pub compiler: usize,
    pub options: Options,
    pub outcome: Outcome,
}

pub enum Outcome {
    Agrees,
    /// With the reason, which does not name the program.
    Inconclusive(String),
    Fails(Box<Case>),
}

impl Campaign<'_> {
    pub fn batch_size(&self) -> u64 {
        if matches!(self.compilers[0], Compiler::Builtin(_)) { BUILTIN_BATCH } else { OUTSIDE_BATCH }
    }

    pub fn program(&self, index: u64) -> Program {
        Program::generate(self.seed.rotate_left(32).wrapping_add(index), self.features, self.setting(index).1)
    }

    /// The index of the compiler, the chip, and the seed of the first launch.
    fn setting(&self, index: u64) -> (usize, &'static Target, u64) {
        let mut rest = index / self.batch_size();
        let mut digit = |base: u64| (rest % base, rest /= base).0;
        let (compiler, target) = (digit(self.compilers.len() as u64), digit(self.targets.len() as u64));
        (
            compiler as usize,
            self.targets[target as usize],
            digit(Inputs::KINDS.saturating_sub(self.launches) + 1),
        )
    }

    /// The first of LLVM's passes with which a case fails, if it is one that can be left out.
    pub fn guilty_pass(&self, trial: &Trial, case: &Case) -> Option<String> {
        let compiler @ Compiler::Outside(_) = &self.compilers[trial.compiler] else { return None };
        let (function, seed) = (Some(case.report.name.clone()), case.report.seed?);
        let launch = Launch { function, seed, ..trial.options.launch.clone() };
        let options = Options { launch, launches: Some(1), ..trial.options.clone() };
        let pass = bisect(&case.text, compiler, &options).ok()?.ok()?.pass?;
        // What follows names the function or the loop that it ran on.
        Some(pass.split(" on ").next().unwrap_or_default().into())
    }

    /// Checks programs of one batch.
    pub fn run(&self, indices: Range<u64>) -> Result<Vec<Trial>, CheckError> {
        let (compiler, target, seed) = self.setting(indices.start);
        let launch = Launch { seed, ..Launch::default() };
        let options = Options { target: Some(target), launch, launches: Some(self.launches), is_hasty: true };
        let programs: Vec<Program> = indices.clone().map(|index| self.program(index)).collect();
        let check = |programs: &[Program]| {
            let text = Program::module(programs);
            let module = codegen::parse(&text)?;
            let mut options = options.clone();
            options.launch.function = (programs.len() == 1).then(|| programs[0].name.clone());
            check_module(&module, &text, &self.compilers[compiler], &options)
                .map(|reports| (text, module, reports))
        };
        let (text, module, reports) = check(&programs)?;
        let outcome = |program: &Program, report: &FunctionReport| -> Result<Outcome, CheckError> {
            if report.verdict() != Verdict::Bug {
                let is_refused =
                    !report.is_compiled && matches!(self.compilers[compiler], Compiler::Outside(_));
                let words = |message: &str| {
                    if is_refused { gist(message) } else { message.replace(&program.name, "...") }
                };
                let reason = report.findings.first().map(|located| words(&located.finding.message));
                return Ok(reason.map_or(Outcome::Agrees, Outcome::Inconclusive));
            }
            // A failure that needs its neighbours keeps them.
            let alone = (programs.len() > 1).then(|| check(std::slice::from_ref(program))).transpose()?;
            let alone = alone
                .and_then(|(text, module, mut reports)| Some(Case { text, module, report: reports.pop()? }));
            let together = || Case { text: text.clone(), module: module.clone(), report: report.clone() };
            Ok(Outcome::Fails(
                alone.filter(|case| case.report.verdict() == Verdict::Bug).unwrap_or_else(together).into(),
            ))
        };
        let checked = indices.zip(&programs).filter_map(|(index, program)| {
            Some((index, program, reports.iter().find(|report| report.name == program.name)?))
        });
        let trial = |(index, program, report): (u64, &Program, _)| {
            let (instruction_count, options) = (program.instruction_count, options.clone());
            Ok(Trial { index, instruction_count, compiler, options, outcome: outcome(program, report)? })
        };
        checked.map(trial).collect()
    }
}
