//! `sim run`.

use std::path::{Path, PathBuf};

use isa_spec::{AsmError, InvalidFunction, Program, Wanted};
use simulator::trace::Scope;
use simulator::{Finding, Kind, LaunchError};
use tracing::info_span;
use view::trace::Run;
use view::{Diagnostic, JsonLine, ReportView, Source, counted, did_you_mean, listed};

use crate::compile::{self, CompilerOptions};
use crate::console::{self, Failure, Status};
use crate::launch::{Chip, LaunchOptions, Plan};
use crate::timing::TimingOutput;
use crate::trace::Recorder;
use crate::{input, progress};

const MOST_ERRORS_SHOWN: usize = 20;
const MOST_FUNCTIONS_LISTED: usize = 40;

#[derive(clap::Args)]
pub struct RunCommand {
    /// Assembly, a code object or LLVM IR: a file, a directory of files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Run every function of the file
    #[arg(long, conflicts_with = "kernel")]
    all: bool,
    /// Print one line of JSON for each function
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    timing: TimingOutput,
    #[command(flatten, next_help_heading = "Launch options")]
    options: LaunchOptions,
    #[command(flatten, next_help_heading = "Compiler options, for LLVM IR")]
    compiler: CompilerOptions,
}

impl RunCommand {
    pub fn execute(mut self) -> Result<Status, Failure> {
        let files = input::expand(&self.paths)?;
        let several = self.all || files.len() > 1;
        self.timing.check(&files, several)?;
        self.options.timing |= self.timing.is_wanted();
        let plan = info_span!("inputs").in_scope(|| Plan::new(self.options, &files, several))?;
        let mut session = Session {
            plan,
            compiler: self.compiler,
            timing: self.timing,
            all: self.all,
            json: self.json,
            several,
            recorder: None,
        };

        let statuses = files.iter().enumerate().map(|(index, path)| {
            session.run_file(path, index + 1 == files.len()).unwrap_or_else(Failure::show)
        });
        Ok(statuses.max().unwrap_or(Status::Ok))
    }
}

/// Records a run of each file in place of showing it. A file that is refused has none, and the user is told why.
pub fn record(
    paths: &[PathBuf],
    plan: Plan,
    compiler: CompilerOptions,
    scope: Scope,
) -> Result<(Status, Vec<Run>), Failure> {
    let recorder = Some(Recorder { scope, ir: None, runs: Vec::new() });
    let mut session = Session {
        plan,
        compiler,
        timing: TimingOutput::default(),
        all: false,
        json: false,
        several: false,
        recorder,
    };
    let mut status = Status::Ok;
    for (index, path) in paths.iter().enumerate() {
        status = status.max(session.run_file(path, index + 1 == paths.len())?);
    }
    Ok((status, session.recorder.map_or(Vec::new(), |recorder| recorder.runs)))
}

struct Session {
    plan: Plan,
    compiler: CompilerOptions,
    timing: TimingOutput,
    all: bool,
    json: bool,
    several: bool,
    recorder: Option<Recorder>,
}

impl Session {
    fn run_file(&mut self, path: &Path, is_last_file: bool) -> Result<Status, Failure> {
        let bytes = input::read(path)?;
        if let Some(what) = self.unimplemented(&bytes) {
            return self.refuse(&input::decode(path, &[]), &what);
        }
        let target = self.plan.chip.as_ref().and_then(Chip::target);
        let source =
            match input::program(path, &bytes, Wanted { target, function: self.plan.kernel.as_deref() }) {
                Ok(source) => source,
                Err(error) if error.unsupported => {
                    return self.refuse(&input::decode(path, &[]), &error.message);
                }
                Err(error) => return Err(input::refusal(path, error)),
            };
        drop(bytes);
        let is_ir =
            input::has_extension(path, "ll") || source.text.lines().any(|line| line.starts_with("define "));
        if is_ir { self.run_ir(&source, is_last_file) } else { self.run_assembly(source, is_last_file) }
    }

    /// Findings point into the compiler's output, which `sim compile` writes with the same lines.
    fn run_ir(&mut self, source: &Source, is_last_file: bool) -> Result<Status, Failure> {
        let module = compile::parse(source)?;
        let target =
            self.plan.chip.as_ref().and_then(Chip::target).unwrap_or_else(|| compile::stated_target(&module));
        let functions = compile::chosen_functions(&module, self.plan.kernel.as_deref(), source)?;
        if let Some(recorder) = &mut self.recorder {
            recorder.ir = Some(source.clone());
        }
        let (assembly, errors) = compile::compile(&module, &functions, &self.compiler.options(target)?);
        let mut status = Status::Ok;
        for error in &errors {
            let finding = difftest::compile_finding(error);
            let text = Diagnostic::from(&finding).render(Some(source));
            status = status.max(self.not_run(source, Some(&error.function), &[finding], &text)?);
        }
        if !errors.is_empty() && (!self.all || errors.len() == functions.len()) {
            return Ok(status);
        }
        let compiled = Source::new(format!("{} (compiled)", source.name), assembly);
        Ok(status.max(self.run_assembly(compiled, is_last_file)?))
    }

    fn run_assembly(&mut self, source: Source, is_last_file: bool) -> Result<Status, Failure> {
        let target = self.plan.chip.as_ref().and_then(Chip::target);
        let assembled =
            info_span!("assemble").in_scope(|| isa_spec::assemble_valid_functions(&source.text, target));
        let (mut program, invalid) = match assembled {
            Ok(assembled) => assembled,

            Err(errors) => return self.reject(&source, &errors),
        };
        let is_wanted =
            |function: &&InvalidFunction| self.plan.kernel.as_ref().is_none_or(|name| *name == function.name);
        let errors: Vec<AsmError> =
            invalid.iter().filter(is_wanted).flat_map(|function| function.errors.clone()).collect();
        if !errors.is_empty() && !self.all {
            return self.reject(&source, &errors);
        }
        let refusal = if errors.is_empty() { Status::Ok } else { self.reject(&source, &errors)? };
        self.plan.apply_stage(&mut program);
        let functions = if self.all && !program.functions.is_empty() {
            program.functions.iter().map(|function| Some(function.name.clone())).collect()
        } else {
            vec![self.plan.kernel.clone()]
        };
        let count = functions.len();
        let statuses = functions.into_iter().enumerate().map(|(index, function)| {
            let is_last = is_last_file && index + 1 == count;
            self.run_function(&source, &program, function, is_last).unwrap_or_else(Failure::show)
        });
        Ok(statuses.fold(refusal, Status::max))
    }

    fn run_function(
        &mut self,
        source: &Source,
        program: &Program,
        function: Option<String>,
        is_last: bool,
    ) -> Result<Status, Failure> {
        self.plan.check_dumps(program)?;
        let mut launch = self.plan.launch(function.clone(), is_last);
        launch.timing.iter_mut().for_each(|request| request.timeline = self.timing.timeline.is_some());
        if let Some(recorder) = &mut self.recorder {
            return recorder.record(source, program, launch, &self.plan);
        }
        let seed = launch.seed;
        let mut report = info_span!("execute")
            .in_scope(|| progress::watch(|progress| simulator::run(program, launch, progress)))
            .map_err(|error| Failure::new(explain(&error, function.filter(|_| self.all)), Some(source)))?;

        let _span = info_span!("report").entered();
        self.plan.compare(&mut report);
        // A dump that fails must not hide what the run found.
        let mut dumped = self.plan.write_dumps(&report);
        dumped.extend(self.timing.write_timeline(&mut report, program).err().map(Failure::from));
        console::print(&if self.json {
            JsonLine::new(&source.name, &report).to_string()
        } else {
            let (chip, elements) = (program.target.name, &self.plan.elements());
            ReportView { report: &report, source, chip, seed, elements, brief: self.several }.to_string()
                + &self.timing.text(&report, source, self.several)
        })?;
        Ok(dumped.into_iter().map(Failure::show).fold(report.verdict().into(), Status::max))
    }

    /// What this file or these options need that is not there.
    fn unimplemented(&self, bytes: &[u8]) -> Option<String> {
        if compile::is_bitcode(bytes) {
            Some(compile::BITCODE.into())
        } else {
            self.plan.chip.as_ref().and_then(Chip::refusal)
        }
    }

    fn refuse(&self, source: &Source, message: &str) -> Result<Status, Failure> {
        self.not_run(
            source,
            self.plan.kernel.as_deref(),
            &[unsupported(message, None)],
            &Diagnostic::unsupported(message).render(Some(source)),
        )
    }

    fn reject(&self, source: &Source, errors: &[AsmError]) -> Result<Status, Failure> {
        let (shown, hidden) = errors.split_at(errors.len().min(MOST_ERRORS_SHOWN));
        let mut texts: Vec<_> =
            shown.iter().map(|error| Diagnostic::from(error).render(Some(source))).collect();
        if !hidden.is_empty() {
            texts.push(Diagnostic::note(counted(hidden.len() as u64, "more error")).render(None));
        }
        // Whatever follows something unsupported may be only its consequence.
        if errors.first().is_some_and(|error| error.unsupported) {
            let causes = errors.iter().filter(|error| error.unsupported);
            let findings: Vec<_> =
                causes.map(|error| unsupported(&error.message, Some(error.line))).collect();
            return self.not_run(source, self.plan.kernel.as_deref(), &findings, &texts.join("\n"));
        }
        console::tell(&texts.join("\n"));
        Ok(Status::BadInput)
    }

    fn not_run(
        &self,
        source: &Source,
        function: Option<&str>,
        findings: &[Finding],
        text: &str,
    ) -> Result<Status, Failure> {
        if self.json {
            console::print(&JsonLine::not_run(&source.name, function, findings).to_string())?;
        } else {
            console::tell(text);
        }
        Ok(findings.first().map_or(Status::Inconclusive, |finding| finding.kind.verdict().into()))
    }
}

fn unsupported(message: &str, line: Option<u32>) -> Finding {
    Finding { line, ..Finding::new(Kind::Unsupported, message.to_string()) }
}

/// `function` is given if the user cannot know which one failed.
pub fn explain(error: &LaunchError, function: Option<String>) -> Diagnostic {
    let diagnostic = Diagnostic::error(match function {
        Some(name) => format!("cannot run `{name}`: {error}"),
        None => error.to_string(),
    });
    let functions = |names: &[String]| format!("it has {}", listed(names, MOST_FUNCTIONS_LISTED));
    match error {
        LaunchError::SeveralFunctions { candidates } => diagnostic
            .help(functions(candidates))
            .help("choose one with --kernel NAME, or use --all".to_string()),
        LaunchError::NoSuchFunction { name, candidates } => {
            let suggestion = did_you_mean(name, candidates.iter().map(String::as_str));
            diagnostic.help(suggestion.unwrap_or_else(|| functions(candidates)))
        }
        _ => diagnostic,
    }
}
