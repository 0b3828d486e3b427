//! `sim reduce`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use difftest::{Case, CheckError, FunctionReport, Reducer};
use simulator::{Launch, Verdict};
use view::{CheckView, Diagnostic, Source, counted};

use crate::campaign::{Setup, explain};
use crate::compiler::CompilerChoice;
use crate::console::{self, Failure, Status};
use crate::launch::LaunchOptions;
use crate::progress::StatusLine;
use crate::replay;

const NOT_REPLAYED: [&str; 7] = ["file", "output", "kernel", "seed", "lanes", "threads", "verbose"];

#[derive(clap::Args)]
pub struct ReduceCommand {
    /// LLVM IR in which `sim check` finds a bug, or - for standard input
    file: PathBuf,
    /// Where to write the result, again after every step [default: standard output, at the end]
    #[arg(short, long, value_name = "OUT.ll")]
    output: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Compiler options")]
    compiler: CompilerChoice,
    #[command(flatten, next_help_heading = "Launch options")]
    options: LaunchOptions,
}

impl ReduceCommand {
    pub fn execute(self, matches: &ArgMatches) -> Result<Status, Failure> {
        let source = crate::campaign::read_source(&self.file)?;
        let compiler = self.compiler.compiler()?;
        let Setup { options, pool } = Setup::new(self.options, std::slice::from_ref(&self.file))?;
        let fail = |error: CheckError| Failure::new(explain(&error, &source), Some(&source));

        let module = codegen::parse(&source.text).map_err(|error| fail(error.into()))?;
        let reports = pool
            .install(|| difftest::check_module(&module, &source.text, &compiler, &options))
            .map_err(fail)?;
        let report = reports
            .into_iter()
            .max_by_key(|report| (report.verdict() == Verdict::Bug, std::cmp::Reverse(report.line)));
        let case = report.map(|report| Case { text: source.text.clone(), module, report });
        let before = case.as_ref().map_or(0, Case::instruction_count);
        let Some(mut reducer) = case.and_then(|case| Reducer::new(case, &compiler, &options)) else {
            let help = "give the options with which `sim check` reports a bug".to_string();
            return Err(Failure::new(
                Diagnostic::error("there is no bug to reduce").help(help),
                Some(&source),
            ));
        };

        let (status, mut written) = (StatusLine::default(), Ok(()));
        let on_progress = |case: &Case| {
            status
                .show(|| format!("reducing: {} of {before} instructions are left", case.instruction_count()));
            written = self.output.as_deref().map_or(Ok(()), |path| write_whole(path, &case.text));
        };
        let launch =
            pool.install(|| reducer.shrink_code(on_progress).and_then(|()| reducer.shrink_launch().cloned()));
        status.clear();
        let (launch, case) = (launch.map_err(fail)?, reducer.into_case());
        written?;

        let mut words = replay::options::<ReduceCommand>(matches, &NOT_REPLAYED);
        words.extend(launch_words(&case.report, &launch));
        let name = self.output.as_ref().map_or("-".into(), |path| path.display().to_string());
        let file = CaseFile::new(&case, &name, &words, None);
        match &self.output {
            Some(path) => write_whole(path, &file.source.text)?,
            None => console::print(&file.source.text)?,
        }
        console::tell(&file.describe());
        console::tell(&format!(
            "reduced {} to {}\n",
            counted(before as u64, "instruction"),
            case.instruction_count()
        ));
        Ok(Status::Bug)
    }
}

/// The options that pick a report's function and launch.
pub fn launch_words(report: &FunctionReport, launch: &Launch) -> Vec<String> {
    let mut words = vec![format!("--kernel={}", report.name)];
    words.extend(report.seed.into_iter().flat_map(|seed| [format!("--seed={seed}"), "--launches=1".into()]));
    words.extend(launch.lanes.map(|lanes| format!("--lanes={lanes}")));
    words
}

/// A failing module as a file, which says how to see it fail.
pub struct CaseFile<'a> {
    pub report: &'a FunctionReport,
    pub source: Source,
    pub replay: String,
    pub pass: Option<String>,
}

impl<'a> CaseFile<'a> {
    pub fn new(case: &'a Case, name: &str, options: &[String], pass: Option<&str>) -> Self {
        let replay = replay::command("check", name, options.iter());
        let findings = case.report.findings.iter().map(|located| &located.finding);
        let remarks = findings
            .map(|finding| format!("{}: {}", finding.kind.name(), finding.message))
            .chain(pass.map(|pass| format!("guilty pass: {pass}")))
            .chain([replay.clone()]);
        // At the end, so that the findings' lines stay right.
        let comments: String =
            remarks.map(|remark| format!("; {}\n", remark.replace(char::is_control, " "))).collect();
        let source = Source::new(name.into(), format!("{}\n\n{comments}", case.text.trim_end()));
        Self { report: &case.report, source, replay, pass: pass.map(String::from) }
    }

    pub fn describe(&self) -> String {
        let Self { report, source, replay, .. } = self;
        let assembly_name = format!("<assembly of {}>", source.name);
        CheckView { report, source, assembly_name: &assembly_name, replay: Some(replay), brief: true }
            .to_string()
    }
}

/// Replaces a file at one stroke, so that an interrupt leaves the old text or the new.
pub fn write_whole(path: &Path, text: &str) -> Result<(), String> {
    let replace = || {
        if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, text);
        }
        let mut draft = path.as_os_str().to_owned();
        draft.push(format!(".{}.part", std::process::id()));
        fs::File::create(&draft)?.write_all(text.as_bytes())?;
        fs::rename(&draft, path)
    };
    replace().map_err(|error| format!("cannot write {}: {error}", path.display()))
}
