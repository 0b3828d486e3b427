//! The file that `--html` asks for.

use std::path::PathBuf;

use codegen::OptLevel;
use difftest::{Compiler, FunctionReport, Options};
use isa_spec::Target;
use simulator::trace::Scope;
use simulator::{Launch, Verdict};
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
    let worst = reports.iter().rev().max_by_key(|report| report.verdict());
    let Some(report) = worst else { return Vec::new() };
    let (function, seed) = (Some(report.name.clone()), report.seed.unwrap_or(options.launch.seed));
    let launch = Launch { function, seed, ..options.launch.clone() };
    let options = Options { target: Target::find(report.chip), launch, launches: Some(1), ..options.clone() };
    let Some(run) = checked_run(source, (compiler, "as checked"), &options, report, SCOPE) else {
        return Vec::new();
    };

    let (group, wave) = (run.recording.group, run.recording.waves[run.recording.focus].number);
    let reference = |(opt_level, name)| {
        let compiler = Compiler::Builtin(codegen::Options { opt_level, ..Default::default() });
        let report = difftest::check(&source.text, &compiler, &options).ok()?.pop();
        let scope = Scope { group: Some(group), wave: Some(wave), ..SCOPE };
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
