//! `sim fuzz`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use clap::ArgMatches;
use difftest::fuzz::{Campaign, Group, Groups, Outcome, Trial};
use difftest::generate::{Feature, Features};
use difftest::{Case, Compiler, Inputs, Reducer, Symptom};
use isa_spec::Target;
use signal_hook::consts::SIGINT;
use view::{JsonLine, counted, printable};

use crate::campaign::{Shard, thread_pool};
use crate::compiler::{CompilerChoice, seconds};
use crate::console::{self, Failure, Status};
use crate::progress::StatusLine;
use crate::reduce::{CaseFile, launch_words, write_whole};
use crate::replay;

const DEFAULT_TIME: Duration = Duration::from_secs(10);
const MOST_REASONS_LISTED: usize = 5;
const WATCH_INTERVAL: Duration = Duration::from_millis(10);
/// The folder for reduced cases that look like an earlier one.
const SIMILAR: &str = "similar";

#[derive(clap::Args)]
pub struct FuzzCommand {
    /// How long to go on; a reduction under way is finished [default: 10]
    #[arg(long, value_name = "N", value_parser = seconds, conflicts_with = "count")]
    seconds: Option<Duration>,
    /// How many programs to check, over all shards
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 32))]
    count: Option<u64>,
    /// Fixes the programs, whatever the number of threads
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Take only the I-th of N parts of the programs, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// The directory for failing programs, made when the first is found
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// How many failures that look alike to reduce; after those, one each time that their number doubles
    #[arg(long, value_name = "N", default_value_t = 3)]
    keep: u64,
    /// Features to leave out, such as irreducible,atomics
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    without: Vec<Feature>,
    /// The chips to take in turn [default: the compiler's, else gfx900]
    #[arg(long, value_name = "CPU", value_delimiter = ',', value_parser = chip)]
    mcpu: Vec<&'static Target>,
    /// How many launches to try on each program [default: 1 for the built-in compiler, else 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=Inputs::KINDS))]
    launches: Option<u64>,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print one line of JSON for each failure that is written
    #[arg(long)]
    json: bool,
    /// Print the program with this index, and check nothing
    #[arg(long, value_name = "INDEX")]
    show: Option<u32>,
    #[command(flatten, next_help_heading = "Compiler options")]
    compiler: CompilerChoice,
}

fn chip(name: &str) -> Result<&'static Target, String> {
    Target::find(name).ok_or_else(|| "expected a chip from gfx6 to gfx9, such as tahiti or gfx90a".into())
}

#[derive(Default)]
struct Totals {
    programs: u64,
    instructions: u64,
    /// How many programs were inconclusive for each reason, and the lowest index among them.
    reasons: HashMap<String, (u64, u64)>,
    failures: HashMap<Symptom, u64>,
    groups: Groups,
    error: Option<Failure>,
}

impl Totals {
    fn inconclusive(&self) -> u64 {
        self.reasons.values().map(|&(count, _)| count).sum()
    }
}

/// A trial, with its case taken out.
struct Failing {
    trial: Trial,
    case: Case,
    symptom: Symptom,
}

struct Session<'a> {
    command: &'a FuzzCommand,
    campaign: Campaign<'a>,
    /// For each compiler, the options that choose it.
    words: Vec<Vec<String>>,
    start: Instant,
    next_batch: AtomicU64,
    totals: Mutex<Totals>,
    status: StatusLine,
}

impl FuzzCommand {
    pub fn execute(self, matches: &ArgMatches) -> Result<Status, Failure> {
        let given = replay::options::<CompilerChoice>(matches, &[]);
        let with_level = |(compiler, level): (Compiler, Option<String>)| {
            (compiler, given.iter().cloned().chain(level).collect())
        };
        let (compilers, words): (Vec<_>, Vec<_>) =
            self.compiler.at_each_level()?.into_iter().map(with_level).unzip();
        let targets = match compilers[0].own_target()? {
            Some(own) if self.mcpu.iter().any(|&other| other != own) => {
                return Err(format!("the compiler's command already names {}", own.name).into());
            }
            _ if !self.mcpu.is_empty() => self.mcpu.clone(),
            own => vec![own.unwrap_or(Target::DEFAULT)],
        };
        let campaign = Campaign {
            seed: self.seed.into(),
            features: Features::ALL.without(self.without.iter().copied()),
            launches: self.launches.unwrap_or(if matches!(compilers[0], Compiler::Builtin(_)) {
                1
            } else {
                2
            }),
            compilers: &compilers,
            targets: &targets,
        };
        if let Some(index) = self.show {
            return console::print(&campaign.program(index.into()).text()).map(|()| Status::Ok);
        }
        let (start, next_batch, totals, status) =
            (Instant::now(), AtomicU64::new(0), Mutex::default(), StatusLine::default());
        let session = Session { command: &self, campaign, words, start, next_batch, totals, status };
        let pool = thread_pool(self.threads)?;
        thread::scope(|scope| {
            let ((_working, is_working), session) = (mpsc::channel(), &session);
            // If no thread can be had, Ctrl-C only goes without a summary.
            let _ = thread::Builder::new().spawn_scoped(scope, move || session.watch(&is_working));
            pool.broadcast(|_| {
                let error = session.work().err();
                let totals = &mut session.totals();
                totals.error = totals.error.take().or(error);
            });
        });
        session.finish()
    }
}

impl Session<'_> {
    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) -> Result<(), Failure> {
        let FuzzCommand { count, seconds, shard, .. } = *self.command;
        let (size, end) = (self.campaign.batch_size(), count.unwrap_or(1 << 32));
        while (count.is_some() || self.start.elapsed() < seconds.unwrap_or(DEFAULT_TIME))
            && self.totals().error.is_none()
        {
            let first =
                (self.next_batch.fetch_add(1, Relaxed) * shard.count + shard.index).saturating_mul(size);
            if first >= end {
                break;
            }
            let trials =
                self.campaign.run(first..end.min(first + size)).map_err(|error| error.to_string())?;
            // All are on disk before the first is reduced, so an interrupt loses none.
            let failures: Vec<_> = trials.into_iter().filter_map(|trial| self.record(trial)).collect();
            for Failing { trial, case, .. } in &failures {
                self.write(&self.path(trial, case), trial, case, None)?;
            }
            failures.into_iter().try_for_each(|failing| self.follow_up(failing))?;
            self.status.show(|| self.describe(&self.totals()));
        }
        Ok(())
    }

    /// Counts a trial, and returns it if it is a failure that may be kept.
    fn record(&self, mut trial: Trial) -> Option<Failing> {
        let mut totals = self.totals();
        totals.programs += 1;
        totals.instructions += trial.instruction_count as u64;
        match std::mem::replace(&mut trial.outcome, Outcome::Agrees) {
            Outcome::Agrees => {}
            Outcome::Inconclusive(reason) => {
                let (count, first) = totals.reasons.entry(reason).or_insert((0, trial.index));
                (*count, *first) = (*count + 1, trial.index.min(*first));
            }
            Outcome::Fails(case) => {
                let symptom = Symptom::of(&case.report)?;
                *totals.failures.entry(symptom.clone()).or_default() += 1;
                return (self.command.keep > 0).then_some(Failing { trial, case: *case, symptom });
            }
        }
        None
    }

    fn path(&self, trial: &Trial, case: &Case) -> PathBuf {
        let kind = case.report.kind().map_or("bug", |kind| kind.name());
        self.command.out.join(format!("{kind}-{}-{}.ll", self.command.seed, trial.index))
    }

    fn write<'c>(
        &self,
        path: &Path,
        trial: &Trial,
        case: &'c Case,
        pass: Option<&str>,
    ) -> Result<CaseFile<'c>, String> {
        let mut words = self.words[trial.compiler].clone();
        words.push(format!("--mcpu={}", case.report.chip));
        words.extend(launch_words(&case.report, &trial.options.launch));
        let file = CaseFile::new(case, &path.display().to_string(), &words, pass);
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
        write_whole(path, &file.source.text).map(|()| file)
    }

    /// Replaces a failure's file by a reduced one, or removes it if enough like it have been reduced.
    fn follow_up(&self, Failing { trial, case, symptom }: Failing) -> Result<(), Failure> {
        let path = self.path(&trial, &case);
        if self.totals().groups.wants(&symptom, &case, self.command.keep) {
            let case = if symptom.is_timeout() { case } else { self.reduce(&path, &trial, case)? };
            let pass = self.campaign.guilty_pass(&trial, &case);
            if self.totals().groups.add(symptom, &case, pass.clone(), path.display().to_string()) {
                return self.announce(&self.write(&path, &trial, &case, pass.as_deref())?);
            }
            let aside = self.command.out.join(SIMILAR).join(path.file_name().unwrap_or_default());
            self.write(&aside, &trial, &case, pass.as_deref())?;
        }
        Ok(fs::remove_file(&path).map_err(|error| format!("cannot remove {}: {error}", path.display()))?)
    }

    fn reduce(&self, path: &Path, trial: &Trial, case: Case) -> Result<Case, Failure> {
        let mut reducer = Reducer::new(case, &self.campaign.compilers[trial.compiler], &trial.options)
            .ok_or_else(|| "there is no bug to reduce".to_string())?;
        let mut written = Ok(());
        let on_progress = |case: &Case| {
            let count = case.instruction_count();
            self.status.show(|| format!("{}; reducing one, now at {count}", self.describe(&self.totals())));
            written = self.write(path, trial, case, None).map(drop);
        };
        reducer.shrink_code(on_progress).map_err(|error| error.to_string())?;
        written?;
        Ok(reducer.into_case())
    }

    fn announce(&self, file: &CaseFile) -> Result<(), Failure> {
        self.status.clear();
        if !self.command.json {
            return console::print(&file.describe());
        }
        let line = JsonLine::of_check(&file.source.name, file.report, Some(&file.replay));
        console::print(&line.blaming(file.pass.as_deref()).to_string())
    }

    /// Until the work is done, waits for Ctrl-C. All findings are on disk then, and only the summary is missing.
    fn watch(&self, is_working: &Receiver<()>) {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        if signal_hook::flag::register(SIGINT, is_interrupted.clone()).is_err() {
            return;
        }
        while is_working.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if is_interrupted.load(Relaxed) {
                let _ = self.summarise(&self.totals());
                let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
            }
        }
    }

    fn describe(&self, totals: &Totals) -> String {
        let seconds = self.start.elapsed().as_secs_f64();
        format!(
            "{} in {seconds:.1} s ({:.0} a second, {} IR instructions on average): {} failed, {} inconclusive",
            counted(totals.programs, "program"),
            totals.programs as f64 / seconds,
            totals.instructions / totals.programs.max(1),
            totals.failures.values().sum::<u64>(),
            totals.inconclusive(),
        )
    }

    fn summarise(&self, totals: &Totals) -> Result<(), Failure> {
        self.status.clear();
        let mut lines = vec![self.describe(totals)];
        let mut kinds: Vec<_> = totals.failures.iter().collect();
        kinds.sort_by_key(|&(symptom, &count)| (Reverse(count), symptom.to_string()));
        for (symptom, count) in kinds {
            lines.push(format!("{count:>8}  {symptom}"));
            for Group { file, pass, .. } in
                totals.groups.all().iter().filter(|group| group.symptom == *symptom)
            {
                let blame = pass.as_ref().map_or(String::new(), |pass| format!("  ({pass})"));
                lines.push(format!("{:12}{file}{blame}", ""));
            }
        }
        let mut reasons: Vec<_> = totals.reasons.iter().collect();
        reasons.sort_by_key(|&(_, &(count, first))| (Reverse(count), first));
        reasons.truncate(MOST_REASONS_LISTED);
        lines.extend(
            reasons.iter().map(|(reason, (count, first))| {
                format!("{count:>8}  inconclusive: {reason} (--show {first})")
            }),
        );
        if let count @ 1.. = totals.groups.all().len() {
            lines.push(format!(
                "{} in {}",
                counted(count as u64, "reduced case"),
                self.command.out.display()
            ));
        }
        let summary: String = lines.iter().map(|line| format!("{}\n", printable(line))).collect();
        if !self.command.json {
            return console::print(&summary);
        }
        console::tell(&summary);
        Ok(())
    }

    fn finish(&self) -> Result<Status, Failure> {
        self.status.clear();
        let mut totals = self.totals();
        totals.error.take().map_or(Ok(()), Err)?;
        self.summarise(&totals)?;
        Ok(match () {
            _ if !totals.failures.is_empty() => Status::Bug,
            _ if totals.programs > 0 && totals.inconclusive() == totals.programs => Status::Inconclusive,
            _ => Status::Ok,
        })
    }
}
