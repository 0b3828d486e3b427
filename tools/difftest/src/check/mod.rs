//! From source text to a verdict on each of its functions.

mod bisect;
mod compare;
mod convention;
mod cycles;
mod diff;
mod explain;
mod programs;
mod record;
mod report;
mod stage;
mod trial;

use std::sync::Arc;

use codegen::ir::{CallingConv, FunctionId, Module};
use isa_spec::{AsmError, FunctionKind, InvalidFunction, Program, Target};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use simulator::{Finding, Kind, Launch, Verdict};

use crate::compiler::{Batch, Compiler, Dialect, Output, Source};
use crate::interpret::Interpreter;
pub use bisect::{Blame, bisect};
pub use cycles::{Cycles, Timed};
pub use diff::{diff_file, diff_ir};
pub use programs::{MAX_STEPS, Side, diff_assembly};
pub use record::record;
pub use report::{Change, FunctionReport, Located, Text};
pub use trial::Subject;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Default: what the compiler's command or the function says, else gfx900.
    pub target: Option<&'static Target>,
    /// What is given of each launch, and the seed of the first. Without a function, all are checked.
    pub launch: Launch,
    /// How many launches to try, each with the next seed. Default: one of each kind, or one if all is given.
    pub launches: Option<u64>,
    /// Give up early on long runs of the IR, and call code hung as soon as it has run implausibly long.
    pub is_hasty: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckError {
    #[error("{0}")]
    Parse(#[from] codegen::ParseError),
    #[error("the file defines no function `{name}`")]
    NoSuchFunction { name: String, candidates: Vec<String> },
    #[error("{1}")]
    Assembly(Side, AsmError),
    /// The options do not suit a function.
    #[error("{0}")]
    Usage(String),
    /// The compiler cannot be run, on any input.
    #[error("{0}")]
    Compiler(String),
}

/// Compiles the functions of a module and compares each with its IR. The reports are in the order of the text.
/// Functions are checked in parallel, on the current rayon pool.
pub fn check(text: &str, compiler: &Compiler, options: &Options) -> Result<Vec<FunctionReport>, CheckError> {
    check_module(&codegen::parse(text)?, text, compiler, options)
}

/// As [`check`], for a module that is already at hand. Only an outside compiler needs its text.
pub fn check_module(
    module: &Module,
    text: &str,
    compiler: &Compiler,
    options: &Options,
) -> Result<Vec<FunctionReport>, CheckError> {
    let checker = Checker::new(Source { text, module }, compiler, options)?;
    checker.check_all(checker.compile_all()?)
}

struct Checker<'a> {
    source: Source<'a>,
    compiler: &'a Compiler,
    options: &'a Options,
    interpreter: Interpreter<'a>,
    /// The functions that are not to be run.
    skipped: FxHashSet<FunctionId>,
}

/// A compiler's output, assembled.
struct Assembled<'a> {
    batch: &'a Batch,
    text: &'a Arc<str>,
    program: Result<(Program, Vec<InvalidFunction>), Vec<AsmError>>,
}

impl<'a> Checker<'a> {
    fn new(source: Source<'a>, compiler: &'a Compiler, options: &'a Options) -> Result<Self, CheckError> {
        let names = || source.module.definitions().map(|(_, function)| function.name.to_string());
        if let Some(name) =
            options.launch.function.clone().filter(|name| !names().any(|known| known == *name))
        {
            return Err(CheckError::NoSuchFunction { name, candidates: names().collect() });
        }
        let interpreter = Interpreter::new(source.module, compiler.liberties());
        Ok(Checker { source, compiler, options, interpreter, skipped: FxHashSet::default() })
    }

    fn is_wanted(&self, id: FunctionId) -> bool {
        let is_named = |name: &String| self.source.module.functions[id].name == name;
        self.options.launch.function.as_ref().is_none_or(is_named) && !self.skipped.contains(&id)
    }

    fn compile(&self, batch: Batch) -> Result<Vec<Output>, CheckError> {
        self.compiler.compile(self.source, batch, &|id| self.is_wanted(id))
    }

    fn compile_all(&self) -> Result<Vec<Output>, CheckError> {
        let (batches, _) = self.compiler.batches(self.source.module, self.options.target);
        let outputs = batches.into_iter().map(|batch| self.compile(batch)).collect::<Result<Vec<_>, _>>()?;
        Ok(outputs.into_iter().flatten().collect())
    }

    fn check_all(&self, outputs: Vec<Output>) -> Result<Vec<FunctionReport>, CheckError> {
        let (_, refused) = self.compiler.batches(self.source.module, self.options.target);
        let mut reports = self.check_outputs(outputs, true)?;
        let refused = refused.into_iter().filter(|&(id, _)| self.is_wanted(id));
        reports.extend(refused.map(|(id, finding)| (id, self.not_run(id, "", Text::Source, finding))));
        reports.sort_by_key(|&(id, _)| id);
        Ok(reports.into_iter().map(|(_, report)| report).collect())
    }

    fn not_run(&self, id: FunctionId, chip: &'static str, text: Text, finding: Finding) -> FunctionReport {
        let function = &self.source.module.functions[id];
        let findings = vec![Located { text, finding }];
        FunctionReport {
            name: function.name.to_string(),
            line: function.line,
            chip,
            findings,
            ..FunctionReport::default()
        }
    }

    fn check_outputs(
        &self,
        outputs: Vec<Output>,
        may_retry: bool,
    ) -> Result<Vec<(FunctionId, FunctionReport)>, CheckError> {
        let mut reports = Vec::new();
        for Output { batch, assembly } in outputs {
            let wanted: Vec<_> = batch.functions.iter().copied().filter(|&id| self.is_wanted(id)).collect();
            match &assembly {
                _ if wanted.is_empty() => {}
                Err(finding) => {
                    let not_run =
                        |id| (id, self.not_run(id, batch.target.name, Text::Source, finding.clone()));
                    reports.extend(wanted.into_iter().map(not_run));
                }
                Ok(text) => {
                    let assembled =
                        Assembled { batch: &batch, text, program: self.assemble(text, batch.target) };
                    let may_retry = may_retry && batch.functions.len() > 1;
                    let check = |id| Ok((id, self.check_or_retry(id, &assembled, may_retry)?));
                    reports
                        .extend(wanted.into_par_iter().map(check).collect::<Result<Vec<_>, CheckError>>()?);
                }
            }
        }
        Ok(reports)
    }

    fn assemble(
        &self,
        text: &str,
        target: &'static Target,
    ) -> Result<(Program, Vec<InvalidFunction>), Vec<AsmError>> {
        let _span = tracing::debug_span!("assemble").entered();
        let (mut program, left_out) = isa_spec::assemble_valid_functions(text, Some(target))?;
        program.may_have_graphics_calls =
            self.source.module.functions.values().any(|function| function.calling_conv == CallingConv::Gfx);
        Ok((program, left_out))
    }

    /// PAL metadata merges the settings of all shaders of one stage. A shader that fails under the settings that
    /// had to be guessed is compiled alone, as is a function whose file cannot be assembled.
    fn check_or_retry(
        &self,
        id: FunctionId,
        assembled: &Assembled,
        may_retry: bool,
    ) -> Result<FunctionReport, CheckError> {
        let report = self.check_function(id, assembled)?;
        let is_guessed = |function: &isa_spec::Function| matches!(&function.kind, FunctionKind::Entry(entry) if entry.guessed != Default::default());
        let is_doubtful = match &assembled.program {
            Ok((program, _)) => {
                report.verdict() != Verdict::Ok
                    && report.instructions > 0
                    && program.function(&report.name).is_some_and(is_guessed)
            }
            Err(_) => true,
        };
        if !may_retry || !is_doubtful {
            return Ok(report);
        }
        let alone =
            self.check_outputs(self.compile(Batch { functions: vec![id], ..*assembled.batch })?, false)?;
        Ok(alone.into_iter().next().map_or(report, |(_, report)| report))
    }

    /// The compiler is asked for its own convention only if that matters to the function.
    fn dialect(&self, id: FunctionId, target: &'static Target, usual: Dialect) -> Dialect {
        let module = self.source.module;
        match convention::Placement::needs_dialect(&module.pool.types, &module.functions[id], usual) {
            true => self.compiler.dialect(target),
            false => usual,
        }
    }

    fn check_function(&self, id: FunctionId, assembled: &Assembled) -> Result<FunctionReport, CheckError> {
        let (function, target) = (&self.source.module.functions[id], assembled.batch.target);
        let _span = tracing::info_span!("check", function = function.name.as_str()).entered();
        let invalid = |errors: &[AsmError]| {
            let error = &errors[0];
            let message =
                format!("the compiler's output cannot be assembled for {}: {}", target.name, error.message);
            // The built-in compiler knows what the chip has. Another passes on what the source asks for.
            let kind = if matches!(self.compiler, Compiler::Builtin(_)) {
                Kind::Verifier
            } else {
                Kind::Unsupported
            };
            let finding = Finding { line: Some(error.line), ..Finding::new(kind, message) };
            FunctionReport { is_compiled: true, ..self.not_run(id, target.name, Text::Assembly, finding) }
        };
        let mut report = match &assembled.program {
            Err(errors) => invalid(errors),
            Ok((program, left_out)) => match left_out.iter().find(|invalid| function.name == invalid.name) {
                Some(function) => invalid(&function.errors),
                None => {
                    let dialect = |usual| self.dialect(id, target, usual);
                    Subject { interpreter: &self.interpreter, function: id, program, dialect: &dialect }
                        .check(self.options)?
                }
            },
        };
        report.assembly = Some(assembled.text.clone());
        Ok(report.with_timing_notes())
    }
}
