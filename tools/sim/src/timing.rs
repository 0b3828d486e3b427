//! Chip files, and what `sim run --timing` writes.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use isa_spec::Program;
use simulator::Report;
use simulator::timing::{Chip, Timeline};
use view::{Diagnostic, Source, TimingView, counted, did_you_mean, listed};

use crate::console::Failure;
use crate::input;

const CHIP_FILE_BYTES: u64 = 1 << 16;

#[derive(clap::Args, Default)]
pub struct TimingOutput {
    /// Show the count and the cycles of every line that ran; implies --timing
    #[arg(long)]
    annotate: bool,
    /// Write when each wave ran and waited, for ui.perfetto.dev; implies --timing
    #[arg(long, value_name = "OUT.json")]
    pub timeline: Option<PathBuf>,
}

impl TimingOutput {
    pub fn is_wanted(&self) -> bool {
        self.annotate || self.timeline.is_some()
    }

    pub fn check(&self, programs: &[PathBuf], several_runs: bool) -> Result<(), String> {
        match &self.timeline {
            Some(_) if several_runs => {
                Err("--timeline needs a single run, not --all or several files".into())
            }
            Some(path) => input::check_output(path, programs.iter().map(PathBuf::as_path))
                .map_err(|cause| cannot_write(path, cause)),
            None => Ok(()),
        }
    }

    /// What follows the verdict. One run of many gets only the cycles in that line.
    pub fn text(&self, report: &Report, source: &Source, several_runs: bool) -> String {
        let timing = report.timing.as_ref().filter(|_| self.annotate || !several_runs);
        timing
            .map(|timing| TimingView { timing, source, annotate: self.annotate }.to_string())
            .unwrap_or_default()
    }

    pub fn write_timeline(&self, report: &mut Report, program: &Program) -> Result<(), String> {
        let Some(path) = &self.timeline else { return Ok(()) };
        let timing = report.timing.as_ref();
        let Some((timeline, clock)) =
            timing.and_then(|timing| Some((timing.timeline.as_ref()?, timing.clock_mhz)))
        else {
            report.notes.push(format!("{} is not written, since the run was not timed", path.display()));
            return Ok(());
        };
        if timeline.is_cut_short {
            let most = counted(Timeline::MOST as u64, "wave");
            report.notes.push(format!("the timeline is cut short at {most}, and as many waits"));
        }
        File::create(path)
            .and_then(|file| view::perfetto::write(BufWriter::new(file), timeline, clock, program))
            .map_err(|error| cannot_write(path, error))
    }
}

fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot write the timeline to {}: {cause}", path.display())
}

/// Whether `--chip` was given a file. A bare word is the name of a built-in chip.
pub fn is_chip_file(chip: &Path) -> bool {
    chip.extension().is_some() || chip.components().count() > 1
}

pub fn load_chip(chip: &Path) -> Result<Chip, Failure> {
    if !is_chip_file(chip) {
        let name = chip.to_string_lossy();
        return Chip::built_in(&name).ok_or_else(|| {
            let all = format!(
                "the chips are {}; or give a file, such as mine.ron",
                listed(Chip::names(), usize::MAX)
            );
            let error = Diagnostic::error(format!("there is no chip model `{name}`"));
            Failure::new(error.help(did_you_mean(&name, Chip::names())).help(all), None)
        });
    }
    let bytes = File::open(chip).and_then(|file| input::read_at_most(file, 0, CHIP_FILE_BYTES));
    let source = input::decode(chip, &bytes.map_err(|error| input::cannot_read(chip, error))?);
    Chip::parse(&source.text).map_err(|error| format!("{} is no chip model: {error}", chip.display()).into())
}
