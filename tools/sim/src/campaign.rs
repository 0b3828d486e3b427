//! What `check` and `diff` share: many files on all cores, and their verdicts for people and for CI.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::{fs, thread};

use clap::ArgMatches;
use difftest::{CheckError, FunctionReport, Options, Side};
use isa_spec::Wanted;
use simulator::{Verdict, limits};
use view::{CheckView, Diagnostic, JsonLine, Junit, Ranking, Source, Summary};

use crate::baseline::Baseline;
use crate::console::{self, Failure, Status};
use crate::launch::{Chip, LaunchOptions, Plan};
use crate::progress::Tally;
use crate::{compile, input, replay};

#[derive(clap::Args)]
pub struct Reporting {
    /// How many launches to try on each function, each with the next seed [default: 12, or 1 if all is given]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    launches: Option<u64>,
    /// Take only every Nth file, starting with the Ith
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Print one line of JSON for each function
    #[arg(long)]
    json: bool,
    /// Write the verdicts as JUnit XML too
    #[arg(long, value_name = "OUT.xml")]
    junit: Option<PathBuf>,
    /// What --json printed earlier: the failures that it lists leave the exit status alone
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Keep the assembly of each function that is not ok in this directory
    #[arg(long, value_name = "DIR")]
    save_asm: Option<PathBuf>,
}

/// One of some equal parts of a job.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 0.
    pub index: u64,
    pub count: u64,
}

impl FromStr for Shard {
    type Err = String;

    /// Schedulers count from 0 or from 1, so 0 is another name for the last part.
    fn from_str(text: &str) -> Result<Shard, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(number, count)| number.parse::<u32>().ok().zip(count.parse::<u32>().ok()));
        let (number, count) = numbers
            .filter(|&(number, count)| count > 0 && number <= count)
            .ok_or("expected I/N, with I from 1 to N")?;
        Ok(Shard { index: (if number == 0 { count } else { number } - 1).into(), count: count.into() })
    }
}

/// The launch options of a command that compares, and its threads.
pub struct Setup {
    pub options: Options,
    pub pool: rayon::ThreadPool,
}

impl Setup {
    /// For a command that has no use for cycles.
    pub fn new(options: LaunchOptions, files: &[PathBuf]) -> Result<Setup, Failure> {
        if options.timing || options.warm || options.chip.is_some() {
            return Err("--timing, --chip and --warm are options of `sim run`, `check` and `diff` only"
                .to_string()
                .into());
        }
        let mut setup = Setup::with_timing(options, files)?;
        setup.options.launch.timing = None;
        Ok(setup)
    }

    fn with_timing(options: LaunchOptions, files: &[PathBuf]) -> Result<Setup, Failure> {
        let mut plan = Plan::for_comparison(options, files)?;
        if let Some(refusal) = plan.chip.as_ref().and_then(Chip::refusal) {
            return Err(Failure::unsupported(refusal, None));
        }
        let (target, launch) =
            (plan.chip.as_ref().and_then(Chip::target), plan.launch(plan.kernel.clone(), true));
        Ok(Setup {
            pool: thread_pool(launch.threads)?,
            options: Options { target, launch, ..Options::default() },
        })
    }
}

/// Leaves out the options that choose what is looked at, or where results go.
pub fn replay_options<Command: clap::Args>(matches: &ArgMatches) -> Vec<String> {
    let left_out = ["json", "html", "junit", "baseline", "shard", "kernel", "seed", "launches", "threads"];
    replay::options::<Command>(matches, &left_out)
}

pub fn read_source(path: &Path) -> Result<Source, String> {
    match input::read(path)? {
        bytes if compile::is_bitcode(&bytes) => Err(input::cannot_read(path, compile::BITCODE)),
        bytes => input::refuse_code_object(path, &bytes).map(|()| input::decode(path, &bytes)),
    }
}

/// Assembly, or a code object's disassembly under the object's own name, which a replay needs.
pub fn read_assembly(path: &Path, wanted: Wanted) -> Result<Source, String> {
    let source =
        input::program(path, &input::read(path)?, wanted).map_err(|error| input::cannot_read(path, error))?;
    Ok(Source::new(input::name(path), source.text))
}

pub struct Campaign {
    files: Vec<PathBuf>,
    setup: Setup,
    session: Session,
}

/// What became of one file, unless it could not be read.
type Checked = Result<(Source, Result<Vec<FunctionReport>, CheckError>), String>;

struct Session {
    reporting: Reporting,
    /// The start of a replay's command, and its options.
    subcommand: String,
    replayed: Vec<String>,
    /// The options that choose the launches, for findings that no one launch gives.
    launches: Vec<String>,
    has_several_files: bool,
    /// If the files are assembly, what they are compared with.
    old: Option<Source>,
    baseline: Baseline,
    summary: Summary,
    /// If two versions are timed.
    ranking: Option<Ranking>,
    junit: Junit,
    /// Of files that lack the function asked for.
    misses: usize,
}

impl Campaign {
    pub fn new<Command: clap::Args>(
        subcommand: &str,
        matches: &ArgMatches,
        files: Vec<PathBuf>,
        reporting: Reporting,
        options: LaunchOptions,
    ) -> Result<Campaign, Failure> {
        let mut setup = Setup::with_timing(options, &files)?;
        setup.options.launches = reporting.launches;
        let inputs = files.iter().chain(&reporting.baseline).filter_map(|path| path.canonicalize().ok());
        if let Some(path) = &reporting.junit
            && let Ok(real) = path.canonicalize()
            && inputs.into_iter().any(|input| input == real)
        {
            return Err(format!("{} is an input, and would be overwritten", path.display()).into());
        }
        // A path that is no good is refused before the work, and an earlier report does not outlast a failed run.
        reporting.junit.iter().try_for_each(|path| write_file(path, ""))?;
        let Shard { index, count } = reporting.shard;
        let session = Session {
            subcommand: subcommand.into(),
            replayed: replay_options::<Command>(matches),
            launches: replay::chosen_options::<Command>(matches, |id| ["seed", "launches"].contains(&id)),
            has_several_files: files.len() > 1,
            old: None,
            baseline: reporting.baseline.as_deref().map(Baseline::read).transpose()?.unwrap_or_default(),
            summary: Summary::default(),
            ranking: (subcommand == "diff" && setup.options.launch.timing.is_some()).then(Ranking::default),
            junit: Junit::new(&format!("sim {subcommand}")),
            misses: 0,
            reporting,
        };
        Ok(Campaign {
            files: files.into_iter().skip(index as usize).step_by(count as usize).collect(),
            setup,
            session,
        })
    }

    pub fn against(mut self, old: Source) -> Campaign {
        self.session.subcommand += &format!(" {}", replay::file(&old.name));
        self.session.old = Some(old);
        self
    }

    /// `also` sees the reports of each file before they are shown.
    pub fn run(
        self,
        work: impl Fn(&Path, &Source, &Options) -> Result<Vec<FunctionReport>, CheckError> + Sync,
        also: impl Fn(&Source, &Options, &[FunctionReport]) -> Result<(), Failure>,
    ) -> Result<Status, Failure> {
        let Campaign { files, setup: Setup { options, pool }, mut session } = self;
        let is_assembly = session.old.is_some();
        let wanted = Wanted { target: options.target, function: options.launch.function.as_deref() };
        let check = |path: &Path| {
            let source = if is_assembly { read_assembly(path, wanted) } else { read_source(path) }?;
            let reports = work(path, &source, &options);
            Ok((source, reports))
        };
        let status = in_order(&pool, &files, check, |checked: Checked| {
            if let Ok((source, Ok(reports))) = &checked {
                also(source, &options, reports)?;
            }
            session.show(checked)
        })?;
        if let Some(name) = options
            .launch
            .function
            .filter(|_| session.misses == files.len() && session.reporting.shard.count == 1)
        {
            return Err(format!("none of the files defines a function `{name}`").into());
        }
        if !session.reporting.json && (session.summary.functions() > 1 || session.has_several_files) {
            console::print(&session.summary.to_string())?;
        }
        if let Some(ranking) = session.ranking.as_ref().filter(|_| !session.reporting.json) {
            console::print(&ranking.to_string())?;
        }
        if let Some(path) = &session.reporting.junit {
            write_file(path, &session.junit.to_xml()?)?;
        }
        Ok(status)
    }
}

/// Makes the file's directory too.
fn write_file(path: &Path, text: &str) -> Result<(), String> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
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

impl Session {
    fn show(&mut self, checked: Checked) -> Result<Status, Failure> {
        match checked {
            Err(message) => {
                self.junit.add_error("unreadable", &message);
                Ok(Failure::from(message).show())
            }
            Ok((_, Err(CheckError::Compiler(message)))) => Err(message.into()),
            Ok((_, Err(CheckError::NoSuchFunction { .. }))) if self.has_several_files => {
                self.misses += 1;
                Ok(Status::Ok)
            }
            Ok((source, Err(error))) => {
                let source = self
                    .old
                    .as_ref()
                    .filter(|_| matches!(error, CheckError::Assembly(Side::Old, _)))
                    .unwrap_or(&source);
                self.junit.add_error(&source.name, &error.to_string());
                let status = Failure::new(explain(&error, source), Some(source)).show();
                Ok(if matches!(error, CheckError::Assembly(_, error) if error.unsupported) {
                    Status::Inconclusive
                } else {
                    status
                })
            }
            Ok((source, Ok(reports))) if reports.is_empty() && !self.has_several_files => {
                Ok(Failure::new(Diagnostic::error("the file defines no function"), Some(&source)).show())
            }
            Ok((source, Ok(reports))) => self.show_reports(&source, &reports),
        }
    }

    fn show_reports(&mut self, source: &Source, reports: &[FunctionReport]) -> Result<Status, Failure> {
        let (brief, mut status, mut cases) =
            (self.has_several_files || reports.len() > 1, Status::Ok, Vec::new());
        self.summary.add_file(reports);
        for report in reports {
            let (is_ok, is_known) =
                (report.verdict() == Verdict::Ok, self.baseline.lists(&source.name, report));
            let launches = if report.seed.is_none() { &self.launches[..] } else { &[] };
            let options = [&self.replayed, launches].concat();
            let replay = replay::of_report(&self.subcommand, &source.name, &options, report);
            let assembly_name =
                &self.save_assembly(source, report)?.unwrap_or_else(|| self.assembly_name(source, report));
            if self.reporting.json {
                console::print(
                    &JsonLine::of_check(&source.name, report, (!is_ok).then_some(&replay)).to_string(),
                )?;
            } else if !(brief && is_known || self.has_several_files && is_ok && report.is_unchanged()) {
                console::print(
                    &CheckView { report, source, assembly_name, replay: Some(&replay), brief }.to_string(),
                )?;
            }
            self.ranking.iter_mut().for_each(|ranking| ranking.add(&source.name, report));
            self.summary.known += u64::from(is_known);
            status = if is_known { status } else { status.max(report.verdict().into()) };
            cases.push((report, replay, is_known));
        }
        if self.reporting.junit.is_some() {
            self.junit.add_file(&source.name, cases.into_iter());
        }
        Ok(status)
    }

    fn assembly_name(&self, source: &Source, report: &FunctionReport) -> String {
        match (&self.old, report.side) {
            (Some(old), Some(Side::Old)) => old.name.clone(),
            (Some(_), _) => source.name.clone(),
            (None, Some(side)) => format!("<{} assembly of {}>", side.name(), source.name),
            (None, None) => format!("<assembly of {}>", source.name),
        }
    }

    /// Returns the path, if there is anything to save.
    fn save_assembly(&self, source: &Source, report: &FunctionReport) -> Result<Option<String>, String> {
        let (Some(directory), Some(text), true) =
            (&self.reporting.save_asm, &report.assembly, report.verdict() != Verdict::Ok)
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
        write_file(&path, text).map(|()| Some(path.display().to_string()))
    }
}

pub fn explain(error: &CheckError, source: &Source) -> Diagnostic {
    match error {
        CheckError::Parse(error) => compile::explain_parse_error(error, source),
        CheckError::NoSuchFunction { name, candidates } => {
            compile::no_such_function(name, candidates.iter().map(String::as_str))
        }
        CheckError::Assembly(_, error) => error.into(),
        _ => Diagnostic::error(error.to_string()),
    }
}
