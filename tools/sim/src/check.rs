//! `sim check`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::{fs, thread};

use clap::ArgMatches;
use difftest::{CheckError, Compiler, FunctionReport, Options};

use simulator::{Verdict, limits};
use view::{CheckView, Diagnostic, JsonLine, Source, Summary};

use crate::compiler::CompilerChoice;
use crate::console::{self, Failure, Status};
use crate::launch::{Chip, LaunchOptions, Plan};
use crate::page::{self, Page};
use crate::progress::Tally;
use crate::{compile, input, replay};

/// The options that choose what is checked or where results go, and so are not part of a replay.
const NOT_REPLAYED: [&str; 8] = ["paths", "json", "html", "kernel", "seed", "launches", "threads", "verbose"];

#[derive(clap::Args)]
pub struct CheckCommand {
    /// LLVM IR: files, directories of .ll files, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many launches to try on each function, each with the next seed [default: 12, or 1 if all is given]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    launches: Option<u64>,
    /// Print one line of JSON for each function
    #[arg(long)]
    json: bool,
    /// Keep the assembly of each function that is not ok in this directory
    #[arg(long, value_name = "DIR")]
    save_asm: Option<PathBuf>,
    /// Write a page with the failing launch beside a correct run of it. Needs a single file
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Compiler options")]
    compiler: CompilerChoice,
    #[command(flatten, next_help_heading = "Launch options")]
    options: LaunchOptions,
}

/// What became of one file.
enum Checked {
    Reports(Source, Vec<FunctionReport>),
    Failed(Source, CheckError),
    Unreadable(String),
}

struct Session {
    json: bool,
    save_asm: Option<PathBuf>,
    has_several_files: bool,
    /// The options that a replay needs.
    replayed: Vec<String>,
    summary: Summary,
    /// Of files that lack the function asked for.
    misses: usize,
}

impl CheckCommand {
    pub fn execute(self, matches: &ArgMatches) -> Result<Status, Failure> {
        let files = input::expand_to(&self.paths, &["ll"])?;
        let page = Page::of_single_file(self.html, &files)?;
        let compiler = self.compiler.compiler()?;
        let mut plan = Plan::for_comparison(self.options, &files)?;
        if let Some(refusal) = plan.chip.as_ref().and_then(Chip::refusal) {
            console::tell(&Diagnostic::unsupported(refusal).render(None));
            return Ok(Status::Inconclusive);
        }
        let (target, launch) =
            (plan.chip.as_ref().and_then(Chip::target), plan.launch(plan.kernel.clone(), true));
        let pool = thread_pool(launch.threads)?;
        let options = Options { target, launch, launches: self.launches, is_hasty: false };
        let mut session = Session {
            json: self.json,
            save_asm: self.save_asm,
            has_several_files: files.len() > 1,
            replayed: replay::options::<CheckCommand>(matches, &NOT_REPLAYED),
            summary: Summary::default(),
            misses: 0,
        };
        let status = in_order(
            &pool,
            &files,
            |path| check_file(path, &compiler, &options),
            |checked| {
                if let (Some(page), Checked::Reports(source, reports)) = (&page, &checked) {
                    page.write(&page::runs_of_check(source, &compiler, &options, reports))?;
                }
                session.show(checked)
            },
        )?;
        if let Some(name) = options.launch.function.filter(|_| session.misses == files.len()) {
            return Err(format!("none of the files defines a function `{name}`").into());
        }
        if !session.json && session.summary.functions() > 1 {
            console::print(&session.summary.to_string())?;
        }
        Ok(status)
    }
}

pub fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool, String> {
    if let Some(threads) = threads.filter(|threads| !(1..=limits::THREADS).contains(threads)) {
        return Err(format!("{threads} threads are outside the limits of 1 to {}", limits::THREADS));
    }
    // As much as the main thread has, which the parser's limit on nesting counts on.
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(8 << 20);
    builder.build().map_err(|error| format!("cannot start threads: {error}"))
}

/// Works on files in parallel, and shows the results in their order. An error from `show` ends it all.
fn in_order<T: Send>(
    pool: &rayon::ThreadPool,
    files: &[PathBuf],
    work: impl Fn(&Path) -> T + Sync,
    mut show: impl FnMut(T) -> Result<Status, Failure>,
) -> Result<Status, Failure> {
    let untaken = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let (work, untaken) = (&work, &untaken);
        // A thread for each file in hand. Within the pool, one that waits would start on further files.
        for sender in std::iter::repeat_n(sender, pool.current_num_threads().min(files.len())) {
            let indices = std::iter::repeat_with(|| untaken.fetch_add(1, Relaxed))
                .take_while(|&index| index < files.len());
            let results = indices.map(|index| (index, pool.install(|| work(&files[index]))));
            scope.spawn(move || results.into_iter().try_for_each(|result| sender.send(result).ok()));
        }
        let (tally, mut early, mut status) = (Tally::new(files.len()), BTreeMap::new(), Status::Ok);
        for next in 0..files.len() {
            while !early.contains_key(&next) {
                let Some((index, result)) = tally.wait(&results, next + early.len()) else {
                    return Ok(status);
                };
                early.insert(index, result);
            }
            status = early.remove(&next).map_or(Ok(status), &mut show)?.max(status);
        }
        Ok(status)
    })
}

fn check_file(path: &Path, compiler: &Compiler, options: &Options) -> Checked {
    let source = match input::read(path) {
        Ok(bytes) if compile::is_bitcode(&bytes) => {
            return Checked::Unreadable(input::cannot_read(path, compile::BITCODE));
        }
        Ok(bytes) => input::decode(path, &bytes),
        Err(message) => return Checked::Unreadable(message),
    };
    match difftest::check(&source.text, compiler, options) {
        Ok(reports) => Checked::Reports(source, reports),
        Err(error) => Checked::Failed(source, error),
    }
}

impl Session {
    fn show(&mut self, checked: Checked) -> Result<Status, Failure> {
        match checked {
            Checked::Unreadable(message) => Ok(Failure::from(message).show()),
            Checked::Failed(_, CheckError::Compiler(message)) => Err(message.into()),
            Checked::Failed(_, CheckError::NoSuchFunction { .. }) if self.has_several_files => {
                self.misses += 1;
                Ok(Status::Ok)
            }
            Checked::Failed(source, error) => {
                Ok(Failure::new(explain(&error, &source), Some(&source)).show())
            }
            Checked::Reports(source, reports) if reports.is_empty() && !self.has_several_files => {
                Ok(Failure::new(Diagnostic::error("the file defines no function"), Some(&source)).show())
            }
            Checked::Reports(source, reports) => {
                self.summary.add_file(&reports);
                let brief = self.has_several_files || reports.len() > 1;
                reports.iter().try_fold(Status::Ok, |status, report| {
                    Ok(status.max(self.show_function(&source, report, brief)?))
                })
            }
        }
    }

    fn show_function(
        &mut self,
        source: &Source,
        report: &FunctionReport,
        brief: bool,
    ) -> Result<Status, Failure> {
        let verdict = report.verdict();
        let replay = (verdict != Verdict::Ok).then(|| self.replay(source, report));
        let assembly_name =
            self.save_assembly(source, report)?.unwrap_or_else(|| format!("<assembly of {}>", source.name));
        if self.json {
            console::print(&JsonLine::of_check(&source.name, report, replay.as_deref()).to_string())?;
        } else if verdict != Verdict::Ok || !self.has_several_files {
            let view =
                CheckView { report, source, assembly_name: &assembly_name, replay: replay.as_deref(), brief };
            console::print(&view.to_string())?;
        }
        Ok(verdict.into())
    }

    fn replay(&self, source: &Source, report: &FunctionReport) -> String {
        let mut options = vec![format!("--kernel={}", report.name)];
        options.extend(
            report.seed.into_iter().flat_map(|seed| [format!("--seed={seed}"), "--launches=1".into()]),
        );
        replay::command("check", &source.name, self.replayed.iter().chain(&options))
    }

    /// Returns the path, if there is anything to save.
    fn save_assembly(&self, source: &Source, report: &FunctionReport) -> Result<Option<String>, String> {
        let (Some(directory), Some(text), true) =
            (&self.save_asm, &report.assembly, report.verdict() != Verdict::Ok)
        else {
            return Ok(None);
        };
        let stem = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy();
        let safe = |name: &str| {
            name.chars()
                .take(100)
                .map(|c| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' })
                .collect::<String>()
        };
        let path = directory.join(format!("{}.{}.s", safe(&stem), safe(&report.name)));
        let written = fs::create_dir_all(directory).and_then(|()| fs::write(&path, text.as_bytes()));
        written
            .map(|()| Some(path.display().to_string()))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
}

pub fn explain(error: &CheckError, source: &Source) -> Diagnostic {
    match error {
        CheckError::Parse(error) => compile::explain_parse_error(error, source),
        CheckError::NoSuchFunction { name, candidates } => {
            compile::no_such_function(name, candidates.iter().map(String::as_str))
        }
        _ => Diagnostic::error(error.to_string()),
    }
}
