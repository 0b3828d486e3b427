//! `sim trace`, and the options that it shares with `sim debug`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::value_parser;
use isa_spec::{Program, Reg};
use simulator::Launch;
use simulator::trace::{MOST_STEPS, Scope};
use view::Source;
use view::trace::{Filter, Run, TraceView};

use crate::compile::CompilerOptions;
use crate::console::{self, Failure, Status};
use crate::launch::{LaunchOptions, Plan};
use crate::{progress, run};

/// How many steps of a wave are recorded, unless the user says otherwise.
const STEPS: u64 = 100_000;
pub const SCOPE: Scope = Scope { group: None, wave: None, skip: None, steps: STEPS, other_waves: true };

/// What to run, and which of its steps to record.
#[derive(clap::Args)]
pub struct RecordOptions {
    /// Assembly, a code object or LLVM IR, or - for standard input
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// The work-group to follow [default: that of the first finding, else 0]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = group)]
    group: Option<[u32; 3]>,
    /// The wave of that work-group [default: that of the first finding, else 0]
    #[arg(long, value_name = "N")]
    wave: Option<u32>,
    /// Record at most this many steps of the wave
    #[arg(long, value_name = "N", default_value_t = STEPS, value_parser = value_parser!(u64).range(1..=MOST_STEPS))]
    steps: u64,
    /// Leave out the first N steps [default: none, unless the first finding would be out of reach]
    #[arg(long, value_name = "N")]
    skip: Option<u64>,
    #[command(flatten, next_help_heading = "Launch options")]
    launch: LaunchOptions,
    #[command(flatten, next_help_heading = "Compiler options, for LLVM IR")]
    compiler: CompilerOptions,
}

impl RecordOptions {
    /// Records the file, and then another on the same inputs. There are no runs if one of them cannot be
    /// executed, and the user has then been told why.
    pub fn record(self, other: Option<PathBuf>, other_waves: bool) -> Result<(Status, Vec<Run>), Failure> {
        let RecordOptions { path, group, wave, steps, skip, launch, compiler } = self;
        let paths: Vec<PathBuf> = std::iter::once(path).chain(other).collect();
        let plan = Plan::new(launch, &paths, paths.len() > 1)?;
        let scope = Scope { group, wave, skip, steps, other_waves };
        let (status, runs) = run::record(&paths, plan, compiler, scope)?;
        Ok((status, if runs.len() == paths.len() { runs } else { Vec::new() }))
    }
}

/// Takes the place of an ordinary run, once a file has been read and assembled.
pub struct Recorder {
    pub scope: Scope,
    pub ir: Option<Source>,
    pub runs: Vec<Run>,
}

impl Recorder {
    pub fn record(
        &mut self,
        source: &Source,
        program: &Program,
        launch: Launch,
        plan: &Plan,
    ) -> Result<Status, Failure> {
        let mut run = record(source, program, launch, self.scope)?;
        plan.compare(&mut run.report);
        let failures = plan.write_dumps(&run.report).into_iter().map(Failure::show);
        let status = failures.fold(run.report.verdict().into(), Status::max);
        // A second file is followed in the same wave.
        let recording = &run.recording;
        (self.scope.group, self.scope.wave) =
            (Some(recording.group), Some(recording.waves[recording.focus].number));
        self.runs.push(Run { ir: self.ir.take(), ..run });
        Ok(status)
    }
}

pub fn record(source: &Source, program: &Program, launch: Launch, scope: Scope) -> Result<Run, Failure> {
    let seed = launch.seed;
    let (report, recording) =
        progress::watch(|progress| simulator::trace::record(program, launch, scope, progress))
            .map_err(|error| Failure::new(run::explain(&error, None), Some(source)))?;
    Ok(Run { program: program.clone(), source: source.clone(), ir: None, seed, report, recording })
}

#[derive(clap::Args)]
pub struct TraceCommand {
    /// Write a page to step through in a browser, in place of the text
    #[arg(long, value_name = "OUT.html", conflicts_with_all = ["lane", "reg", "line", "unfold", "width"])]
    html: Option<PathBuf>,
    /// Put this program on the page too, run on the same inputs, and open it where the two part
    #[arg(long, value_name = "OTHER", requires = "html")]
    beside: Option<PathBuf>,
    /// Show every wave of the work-group
    #[arg(long, conflicts_with = "wave")]
    all_waves: bool,
    /// Only the steps in which this lane is on, and only its values
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(..64))]
    lane: Option<u8>,
    /// Only the steps that use one of these registers, such as v1,s[4:5],exec
    #[arg(long, value_name = "REG", value_delimiter = ',', value_parser = view::trace::register)]
    reg: Vec<Reg>,
    /// Only the steps on these lines, such as 12,20-25
    #[arg(long, value_name = "N[-M]", value_delimiter = ',', value_parser = lines)]
    line: Vec<RangeInclusive<u32>>,
    /// Show every trip of every loop
    #[arg(long)]
    unfold: bool,
    /// Fit this many columns [default: the terminal's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(console::NARROWEST as i64..))]
    width: Option<u16>,
    #[command(flatten)]
    record: RecordOptions,
}

impl TraceCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        let inputs = std::iter::once(&self.record.path).chain(&self.beside).chain(&self.record.launch.launch);
        let page = self.html.map(|path| crate::page::Page::new(path, inputs)).transpose()?;
        let (status, mut runs) = self.record.record(self.beside, self.all_waves || page.is_some())?;
        if let Some(page) = page.filter(|_| !runs.is_empty()) {
            runs.reverse();
            console::print(&runs.iter().map(Run::summary).collect::<String>())?;
            return page.write(&runs).map(|()| status);
        }
        let Some(run) = runs.pop() else { return Ok(status) };
        let lane = self.lane.map(usize::from);
        let launched = run.recording.waves[run.recording.focus].launched;
        if let Some(lane) = lane.filter(|lane| launched >> lane == 0) {
            return Err(format!(
                "there is no lane {lane}: the wave has {}, counted from 0",
                launched.count_ones()
            )
            .into());
        }
        let filter = Filter { lane, registers: self.reg, lines: self.line, unfold: self.unfold };
        let width = self.width.map_or_else(console::width, usize::from);
        console::print(&(TraceView { run: &run, filter: &filter, width }.steps() + &run.summary()))
            .map(|()| status)
    }
}

fn group(text: &str) -> Result<[u32; 3], String> {
    match text.split(',').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
        Ok(ids) if ids.len() <= 3 => Ok(std::array::from_fn(|axis| ids.get(axis).copied().unwrap_or(0))),
        _ => Err("expected one to three numbers, each counted from 0".into()),
    }
}

fn lines(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a line, or two in order such as 20-25".into()),
    }
}
