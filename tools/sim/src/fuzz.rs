//! `sim fuzz`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use clap::ArgMatches;
use difftest::fuzz::{Campaign, Outcome, Trial};
use difftest::generate::{Feature, Features};
use difftest::{Case, Compiler, Inputs, Reducer, Symptom};
use isa_spec::Target;
use view::{JsonLine, counted};

use crate::campaign::{Shard, thread_pool};
use crate::compiler::{CompilerChoice, seconds};
use crate::console::{self, Failure, Status};
use crate::progress::StatusLine;
use crate::reduce::{CaseFile, launch_words, write_whole};
use crate::replay;

const DEFAULT_TIME: Duration = Duration::from_secs(10);
const MOST_REASONS_LISTED: usize = 5;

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
    /// How many failures of one kind to reduce and write; further ones are counted
    #[arg(long, value_name = "N", default_value_t = 3)]
    keep: u64,
    /// Features to leave out, such as irreducible,atomics
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    without: Vec<Feature>,
    /// The chips to take in turn [default: the compiler's, else gfx900]
    #[arg(long, value_name = "CPU", value_delimiter = ',', value_parser = chip)]
    mcpu: Vec<&'static Target>,
    /// How many launches to try on each program [default: 1 for the built-in compiler, else 4]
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
    reasons: HashMap<String, u64>,
    failures: HashMap<Symptom, u64>,
    /// What the cases that were written have in common with their duplicates.
    written: HashSet<(Symptom, Vec<String>)>,
    error: Option<Failure>,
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
                4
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
        thread_pool(self.threads)?.broadcast(|_| {
            let error = session.work().err();
            let totals = &mut session.totals();
            totals.error = totals.error.take().or(error);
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
            let kept: Vec<_> = trials.into_iter().filter_map(|trial| self.record(trial)).collect();
            kept.iter().try_for_each(|(trial, case)| self.write(trial, case).map(drop))?;
            kept.into_iter().try_for_each(|(trial, case)| self.reduce(&trial, case))?;
            self.status.show(|| self.describe(&self.totals()));
        }
        Ok(())
    }

    /// Returns the trial, and its case apart, if that is one to keep.
    fn record(&self, mut trial: Trial) -> Option<(Trial, Case)> {
        let mut totals = self.totals();
        totals.programs += 1;
        totals.instructions += trial.instruction_count as u64;
        match std::mem::replace(&mut trial.outcome, Outcome::Agrees) {
            Outcome::Agrees => {}
            Outcome::Inconclusive(reason) => *totals.reasons.entry(reason).or_default() += 1,
            Outcome::Fails(case) => {
                let count = totals.failures.entry(Symptom::of(&case.report)?).or_default();
                *count += 1;
                return (*count <= self.command.keep).then_some((trial, *case));
            }
        }
        None
    }

    fn write<'c>(&self, trial: &Trial, case: &'c Case) -> Result<(PathBuf, CaseFile<'c>), String> {
        let FuzzCommand { out, seed, .. } = self.command;
        let kind = case.report.kind().map_or("bug", |kind| kind.name());
        let path = out.join(format!("{kind}-{seed}-{}.ll", trial.index));
        let mut words = self.words[trial.compiler].clone();
        words.push(format!("--mcpu={}", case.report.chip));
        words.extend(launch_words(&case.report, &trial.options.launch));
        let file = CaseFile::new(case, &path.display().to_string(), &words);
        fs::create_dir_all(out).map_err(|error| format!("cannot make {}: {error}", out.display()))?;
        write_whole(&path, &file.source.text).map(|()| (path, file))
    }

    fn reduce(&self, trial: &Trial, case: Case) -> Result<(), Failure> {
        let compiler = &self.campaign.compilers[trial.compiler];
        let Some((symptom, mut reducer)) =
            Symptom::of(&case.report).zip(Reducer::new(case, compiler, &trial.options))
        else {
            return Ok(());
        };
        let on_progress = |case: &Case| {
            self.status.show(|| {
                format!(
                    "{}; reducing one, now at {}",
                    self.describe(&self.totals()),
                    case.instruction_count()
                )
            });
        };
        reducer.shrink_code(on_progress).map_err(|error| error.to_string())?;
        let case = reducer.into_case();
        let (path, file) = self.write(trial, &case)?;
        if !self.totals().written.insert((symptom, case.fingerprint())) {
            return Ok(fs::remove_file(&path)
                .map_err(|error| format!("cannot remove {}: {error}", path.display()))?);
        }
        self.status.clear();
        match self.command.json {
            true => console::print(
                &JsonLine::of_check(&file.source.name, file.report, Some(&file.replay)).to_string(),
            ),
            false => console::print(&file.describe()),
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
            totals.reasons.values().sum::<u64>(),
        )
    }

    fn finish(&self) -> Result<Status, Failure> {
        self.status.clear();
        let mut totals = self.totals();
        totals.error.take().map_or(Ok(()), Err)?;
        let mut lines = vec![self.describe(&totals)];
        let kinds = totals.failures.iter().map(|(symptom, &count)| (count, symptom.to_string()));
        let reasons =
            totals.reasons.iter().map(|(reason, &count)| (count, format!("inconclusive: {reason}")));
        for (mut rows, most) in
            [(kinds.collect::<Vec<_>>(), usize::MAX), (reasons.collect(), MOST_REASONS_LISTED)]
        {
            rows.sort_by(|a, b| b.cmp(a));
            lines.extend(rows.into_iter().take(most).map(|(count, text)| format!("{count:>8}  {text}")));
        }
        if !totals.written.is_empty() {
            lines.push(format!(
                "{} in {}",
                counted(totals.written.len() as u64, "reduced case"),
                self.command.out.display()
            ));
        }
        let summary = lines.join("\n") + "\n";
        if self.command.json {
            console::tell(&summary)
        } else {
            console::print(&summary)?
        }
        Ok(match () {
            _ if !totals.failures.is_empty() => Status::Bug,
            _ if totals.programs > 0 && totals.reasons.values().sum::<u64>() == totals.programs => {
                Status::Inconclusive
            }
            _ => Status::Ok,
        })
    }
}
