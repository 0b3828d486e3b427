//! The mutation benchmark: deletes one instruction at a time from correct programs, and counts what is caught.

mod harmless;
mod mutant;
mod table;
mod trace;

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mutant::{Fate, Outcome};
use rayon::prelude::*;

/// Deletes waits, nops, barriers and changes of EXEC from correct assembly, and counts what sim catches.
#[derive(Parser)]
struct Options {
    /// Assembly that names its chip
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also list each mutant that no check caught
    #[arg(long)]
    list: bool,
    /// Fail unless this share of the mutants is caught or shown to be harmless
    #[arg(long, default_value_t = 95.0, value_name = "PERCENT")]
    least: f64,
    /// How many threads to use. Default: one for each core
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroU8>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let threads = options.jobs.map_or(0, |jobs| jobs.get().into());
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().expect("no pool has been built yet");
    let read = |path: &PathBuf| std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()));
    let outcomes: Result<Vec<Outcome>, String> = options
        .files
        .par_iter()
        .map(|path| Ok(mutant::mutate(&String::from_utf8_lossy(&read(path)?))))
        .collect();
    let outcomes = match outcomes {
        Ok(outcomes) => outcomes,
        Err(message) => {
            eprintln!("cannot read {message}");
            return ExitCode::from(2);
        }
    };
    for (path, outcome) in options.files.iter().zip(&outcomes) {
        for mutant in &outcome.mutants {
            if mutant.fate.is_disputed() || options.list && !matches!(mutant.fate, Fate::Found(_)) {
                println!("{}:{}: {}: {}", path.display(), mutant.line, mutant.kind.name(), mutant.fate);
            }
        }
    }
    let table = table::Table(&outcomes);
    print!("{table}");
    ExitCode::from(u8::from(!table.passes(options.least)))
}
