//! `sim bisect`.

use std::path::PathBuf;

use clap::ArgMatches;
use difftest::Blame;
use simulator::Verdict;
use view::{CheckView, JsonLine, printable};

use crate::campaign::{Setup, explain, read_source, replay_options};
use crate::compiler::CompilerChoice;
use crate::console::{self, Failure, Status};
use crate::launch::LaunchOptions;
use crate::replay;

#[derive(clap::Args)]
pub struct BisectCommand {
    /// LLVM IR in which `sim check` finds a bug, or - for standard input
    file: PathBuf,
    /// Print the bug as one line of JSON, with the pass
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Compiler options")]
    compiler: CompilerChoice,
    #[command(flatten, next_help_heading = "Launch options")]
    options: LaunchOptions,
}

impl BisectCommand {
    pub fn execute(self, matches: &ArgMatches) -> Result<Status, Failure> {
        let (source, compiler) = (read_source(&self.file)?, self.compiler.compiler()?);
        let Setup { options, pool } = Setup::new(self.options, std::slice::from_ref(&self.file))?;
        let text = &source.text;
        let found = pool.install(|| difftest::bisect(text, &compiler, &options));
        let Blame { mut report, pass, evidence } =
            match found.map_err(|error| Failure::new(explain(&error, &source), Some(&source)))? {
                Ok(blame) => blame,
                Err(verdict) => {
                    let why = if verdict == Verdict::Ok { "finds no bug" } else { "is inconclusive" };
                    console::tell(&format!("`sim check` {why}, so there is nothing to bisect\n"));
                    return Ok(verdict.into());
                }
            };
        let replay =
            replay::of_report("check", &source.name, &replay_options::<BisectCommand>(matches), &report);
        if self.json {
            report.notes.push(evidence);
            console::print(
                &JsonLine::of_check(&source.name, &report, Some(&replay))
                    .blaming(pass.as_deref())
                    .to_string(),
            )?;
        } else {
            let assembly_name = &format!("<assembly of {}>", source.name);
            let view = CheckView {
                report: &report,
                source: &source,
                assembly_name,
                replay: Some(&replay),
                brief: false,
            };
            let pass = printable(pass.as_deref().unwrap_or("one that cannot be left out"));
            console::print(&format!("{view}\nguilty pass: {pass}\n{}\n", printable(&evidence)))?;
        }
        Ok(Status::Bug)
    }
}
