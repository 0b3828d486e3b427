//! The file that `--html` asks for.

use std::path::PathBuf;

use codegen::OptLevel;
use difftest::{Compiler, FunctionReport, Options, Side};
use isa_spec::Target;
use simulator::trace::Scope;
use simulator::{Dispatch, Kind, Launch, Progress, Report, Verdict};
use view::trace::Run;
use view::{Diagnostic, Source, printable};

use crate::console::{self, Failure};
use crate::input;
use crate::trace::SCOPE;

pub struct Page(PathBuf);

impl Page {
    /// Refuses a bad path before anything is run.
    pub fn new<'a>(path: PathBuf, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Page, Failure> {
        let page = Page(path);
        input::check_output(&page.0, inputs.into_iter().map(PathBuf::as_path))
            .map_err(|cause| page.failure(cause))?;
        Ok(page)
    }

    /// For a command that could also take many files.
    pub fn of_single_file(path: Option<PathBuf>, files: &[PathBuf]) -> Result<Option<Page>, Failure> {
        if path.is_some() && files.len() > 1 {
            return Err("--html needs a single file".to_string().into());
        }
        path.map(|path| Page::new(path, files)).transpose()
    }

    /// One run, or two side by side.
    pub fn write(&self, runs: &[Run]) -> Result<(), Failure> {
        let has_steps = |run: &Run| !run.recording.waves[run.recording.focus].steps.is_empty();
        if runs.is_empty() || !runs.iter().all(has_steps) {
            console::tell(
                &Diagnostic::note("no page is written, since there is no step to show").render(None),
            );
            return Ok(());
        }
        std::fs::write(&self.0, view::page::html(runs)).map_err(|error| self.failure(error))?;
        let path = printable(&self.0.display().to_string());
        console::tell(&Diagnostic::note(format!("open {path} in a browser")).render(None));
        Ok(())
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        format!("cannot write {}: {cause}", self.0.display()).into()
    }
}

/// Draws the first function of a check that is not ok, or else its first. Beside one that fails stands the same
/// launch as the built-in compiler compiles it, if that agrees with the IR.
pub fn runs_of_check(
    source: &Source,
    compiler: &Compiler,
    options: &Options,
    reports: &[FunctionReport],
) -> Vec<Run> {
    let Some((report, options)) = worst_launch(options, reports) else { return Vec::new() };
    let Some(run) = checked_run(source, (compiler, "as checked"), &options, report, SCOPE) else {
        return Vec::new();
    };

    let scope = same_wave(&run);
    let reference = |(opt_level, name)| {
        let compiler = Compiler::Builtin(codegen::Options { opt_level, ..Default::default() });
        let report = difftest::check(&source.text, &compiler, &options).ok()?.pop();

        checked_run(
            source,
            (&compiler, name),
            &options,
            &report.filter(|it| it.verdict() == Verdict::Ok)?,
            scope,
        )
    };
    let levels = [(OptLevel::O1, "from builtin"), (OptLevel::O0, "from builtin -O0")];
    levels
        .into_iter()
        .filter(|_| report.verdict() == Verdict::Bug)
        .find_map(reference)
        .into_iter()
        .chain([run])
        .collect()
}

/// The first of the worst functions, and options for just the launch that it is reported on.
fn worst_launch<'a>(
    options: &Options,
    reports: &'a [FunctionReport],
) -> Option<(&'a FunctionReport, Options)> {
    let report = reports.iter().rev().max_by_key(|report| report.verdict())?;
    let (function, seed) = (Some(report.name.clone()), report.seed.unwrap_or(options.launch.seed));
    let launch = Launch { function, seed, ..options.launch.clone() };
    Some((
        report,
        Options { target: Target::find(report.chip), launch, launches: Some(1), ..options.clone() },
    ))
}

fn same_wave(Run { recording, .. }: &Run) -> Scope {
    Scope { group: Some(recording.group), wave: Some(recording.waves[recording.focus].number), ..SCOPE }
}

/// The old run and the new one. The side that is blamed chooses the wave for both.
fn pair(report: &FunctionReport, record: impl Fn(Side, Scope) -> Option<Run>) -> Option<Vec<Run>> {
    let is_old = report.side == Some(Side::Old);
    let blamed = record(if is_old { Side::Old } else { Side::New }, SCOPE)?;
    let other = record(if is_old { Side::New } else { Side::Old }, same_wave(&blamed))?;
    Some(if is_old { vec![blamed, other] } else { vec![other, blamed] })
}

/// Draws the worst function of a diff, as the old and the new compiler compile it.
pub fn runs_of_compilers(
    source: &Source,
    compilers: &[Compiler; 2],
    options: &Options,
    reports: &[FunctionReport],
) -> Option<Vec<Run>> {
    let (report, options) = worst_launch(options, reports)?;
    pair(report, |side, scope| {
        let compiler = &compilers[side as usize];
        let checked = difftest::check(&source.text, compiler, &options).ok()?.pop()?;
        checked_run(
            source,
            (compiler, &format!("from the {} compiler", side.name())),
            &options,
            &checked,
            scope,
        )
    })
}

/// The same for an old and a new file of assembly.
pub fn runs_of_programs(
    sources: [&Source; 2],
    options: &Options,
    reports: &[FunctionReport],
) -> Option<Vec<Run>> {
    let (report, Options { launch, .. }) = worst_launch(options, reports)?;
    pair(report, |side, scope| {
        let source = sources[side as usize].clone();
        let program = isa_spec::assemble(&source.text, options.target).ok()?;
        let dispatch = || Dispatch::new(&program, Launch { threads: Some(1), ..launch.clone() });
        let first = dispatch().ok()?;
        let (groups, group_size) = (first.grid().groups, first.grid().size);
        let execution = first.execute(launch.max_steps.unwrap_or(difftest::MAX_STEPS), &Progress::default());
        drop(first);
        let (mut findings, instructions) = (execution.findings, execution.instructions);
        let blamed = report
            .findings
            .iter()
            .filter(|it| report.side == Some(side) && it.finding.kind == Kind::Mismatch);
        findings.extend(blamed.map(|located| located.finding.clone()));
        let recording = simulator::trace::replay(dispatch, &findings, instructions, scope).ok()?;
        let report = Report {
            function: report.name.clone(),
            groups,
            group_size,
            instructions,
            findings,
            ..Report::default()
        };
        Some(Run { program, source, ir: None, seed: launch.seed, report, recording })
    })
}

fn checked_run(
    source: &Source,
    (compiler, name): (&Compiler, &str),
    options: &Options,
    checked: &FunctionReport,
    scope: Scope,
) -> Option<Run> {
    let (program, report, recording) = difftest::record(&source.text, compiler, options, checked, scope)?;
    let assembly = Source::new(format!("{} {name}", source.name), checked.assembly.as_ref()?.to_string());
    // Only the built-in compiler says which line each instruction came from.
    let ir = matches!(compiler, Compiler::Builtin(_)).then(|| source.clone());
    Some(Run { program, source: assembly, ir, seed: options.launch.seed, report, recording })
}
