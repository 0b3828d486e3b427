//! Names the pass that is to blame for a bug.

use codegen::Extractor;
use codegen::ir::{FunctionId, Module};
use codegen::pipeline::{self, PASSES, Unit};
use isa_spec::Target;
use simulator::{Kind, Launch, Verdict};

use super::{CheckError, FunctionReport, Options, Subject, check, check_module};
use crate::compiler::{Command, Compiler};
use crate::interpret::{Interpreter, Liberties};

/// A bug, and what is known of its cause.
#[derive(Clone, Debug)]
pub struct Blame {
    pub report: FunctionReport,
    /// `None` if it is one of those that cannot be left out, and nothing tells which.
    pub pass: Option<String>,
    /// A sentence that says how that is known.
    pub evidence: String,
}

type Found = Result<(Option<String>, String), CheckError>;

/// Looks into the first function that has a bug. If none has, returns the worst verdict instead.
pub fn bisect(
    text: &str,
    compiler: &Compiler,
    options: &Options,
) -> Result<Result<Blame, Verdict>, CheckError> {
    let reports = check(text, compiler, options)?;
    let Some(report) = reports.iter().find(|report| report.verdict() == Verdict::Bug).cloned() else {
        return Ok(Err(reports.iter().map(FunctionReport::verdict).max().unwrap_or(Verdict::Ok)));
    };
    let target = Target::find(report.chip).unwrap_or(Target::DEFAULT);
    let launch = Launch {
        function: Some(report.name.clone()),
        seed: report.seed.unwrap_or(options.launch.seed),
        ..options.launch.clone()
    };
    let options = &Options { target: Some(target), launch, launches: Some(1), ..options.clone() };
    // Fewer functions mean fewer passes to search, if the bug stays without the others.
    let alone = Extractor::new(text)?.functions(&[&report.name]);
    let alone = alone.filter(|alone| {
        check(alone, compiler, options).is_ok_and(|reports| reports[0].kind() == report.kind())
    });
    let text = alone.as_deref().unwrap_or(text);
    let module = &codegen::parse(text)?;
    let function = module
        .find_function(&report.name)
        .ok_or_else(|| CheckError::Usage("the function has no name".into()))?;
    let search = Search { text, module, function, target, options, kind: report.kind() };
    let (pass, evidence) = match compiler {
        Compiler::Builtin(own) => search.builtin(&codegen::Options { target, ..own.clone() })?,
        Compiler::Outside(command) => search.outside(command)?,
    };
    Ok(Ok(Blame { report, pass, evidence }))
}

struct Search<'a> {
    text: &'a str,
    module: &'a Module,
    function: FunctionId,
    target: &'static Target,
    /// For the one launch that shows the bug.
    options: &'a Options,
    kind: Option<Kind>,
}

/// The least count for which `is_bad` holds, given that it does for `most`.
fn first_bad(most: usize, is_bad: impl Fn(usize) -> Result<bool, CheckError>) -> Result<usize, CheckError> {
    let (mut least, mut most) = (0, most);
    while least < most {
        let middle = least.midpoint(most);
        (least, most) = if is_bad(middle)? { (least, middle) } else { (middle + 1, most) };
    }
    Ok(most)
}

impl Search<'_> {
    fn has_bug(&self, compiler: &Compiler) -> Result<bool, CheckError> {
        let is_failure = |kind| matches!(kind, Some(Kind::CompilerCrash | Kind::Verifier));
        let reports = check_module(self.module, self.text, compiler, self.options)?;
        Ok(reports.iter().any(|report| {
            report.verdict() == Verdict::Bug && is_failure(report.kind()) == is_failure(self.kind)
        }))
    }

    fn outside(&self, command: &Command) -> Found {
        let passes = command.optional_passes(self.text, self.module, self.function, self.target)?;
        let count = first_bad(passes.len(), |count| {
            self.has_bug(&Compiler::Outside(command.with_pass_limit(count as i64)))
        })?;
        Ok(match count.checked_sub(1) {
            Some(index) => (
                Some(passes[index].clone()),
                format!("the bug is there with -opt-bisect-limit={count}, and not with {index}"),
            ),
            None => (None, "the bug is there even with -opt-bisect-limit=0".into()),
        })
    }

    fn builtin(&self, options: &codegen::Options) -> Found {
        let compile =
            |options: &codegen::Options| codegen::compile_functions(self.module, &[self.function], options);
        if let Some(error) =
            compile(&codegen::Options { verify: true, ..options.clone() }).errors.into_iter().next()
        {
            let blamed = self.first_changed_by_injection(options).unwrap_or(error.pass);
            return Ok((Some(blamed.into()), format!("with the verifier on: {error}")));
        }
        if let Some(pass) = self.first_to_change_meaning(options, &compile(options).assembly)? {
            return Ok((
                Some(pass.into()),
                "the code does what the IR says after this pass, but not what it says before".into(),
            ));
        }
        if let Some(pass) = self.first_changed_by_injection(options) {
            return Ok((
                Some(pass.into()),
                "it is the first whose output differs from that without --inject".into(),
            ));
        }
        let optional: Vec<_> =
            PASSES.iter().filter(|pass| pass.is_optimization).map(|pass| pass.name).collect();
        let count = first_bad(optional.len(), |count| {
            let later = optional[count..].iter().map(|&name| name.to_string());
            let disabled_passes = options.disabled_passes.iter().cloned().chain(later).collect();
            self.has_bug(&Compiler::Builtin(codegen::Options { disabled_passes, ..options.clone() }))
        })?;
        Ok(match count.checked_sub(1) {
            Some(index) => (Some(optional[index].into()), "the bug goes if this and all later optimizations are left out".into()),
            None => (None, "the bug stays without any optimization, and the IR means the same after each pass that can be run".into()),
        })
    }

    fn first_changed_by_injection(&self, options: &codegen::Options) -> Option<&'static str> {
        options.inject?;
        let differs = |name: &&str| {
            let after = |inject| {
                let options = codegen::Options {
                    inject,
                    verify: false,
                    stop_after: Some(name.to_string()),
                    ..options.clone()
                };
                codegen::compile_functions(self.module, &[self.function], &options).assembly
            };
            after(options.inject) != after(None)
        };
        PASSES.iter().map(|pass| pass.name).find(differs)
    }

    /// Checks the faulty code against the IR after each pass, up to selection.
    fn first_to_change_meaning(
        &self,
        options: &codegen::Options,
        assembly: &str,
    ) -> Result<Option<&'static str>, CheckError> {
        let Ok(program) = isa_spec::assemble(assembly, Some(self.target)) else { return Ok(None) };
        for pass in PASSES.iter().take_while(|pass| pass.name != "select") {
            let (options, mut pool) = (
                codegen::Options { stop_after: Some(pass.name.into()), ..options.clone() },
                self.module.pool.clone(),
            );
            let mut unit = Unit::new(self.module, self.function, &options, &mut pool);
            let Ok(function) = pipeline::run(&mut unit).map(|()| unit.function) else { break };
            let mut module = Module { pool, ..self.module.clone() };
            module.functions[self.function] = function;
            let interpreter = &Interpreter::new(&module, Liberties::default());
            let subject =
                Subject { interpreter, function: self.function, program: &program, dialect: &|usual| usual };
            if subject.check(self.options)?.verdict() == Verdict::Ok {
                return Ok(Some(pass.name));
            }
        }
        Ok(None)
    }
}
