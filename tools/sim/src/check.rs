//! `sim check`.

use std::path::PathBuf;

use clap::ArgMatches;

use crate::campaign::{Campaign, Reporting};
use crate::compiler::CompilerChoice;
use crate::console::{Failure, Status};
use crate::input;
use crate::launch::LaunchOptions;
use crate::page::{self, Page};

#[derive(clap::Args)]
pub struct CheckCommand {
    /// LLVM IR: files, directories of .ll files, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
    /// Write a page with the failing launch beside a correct run of it. Needs a single file
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Compiler options")]
    compiler: CompilerChoice,
    #[command(flatten, next_help_heading = "Launch options")]
    options: LaunchOptions,
}

impl CheckCommand {
    pub fn execute(self, matches: &ArgMatches) -> Result<Status, Failure> {
        let (files, compiler) = (input::expand_to(&self.paths, &["ll"])?, self.compiler.compiler()?);
        let page = Page::of_single_file(self.html, &files)?;
        let campaign = Campaign::new::<CheckCommand>("check", matches, files, self.reporting, self.options)?;
        campaign.run(
            |_, source, options| difftest::check(&source.text, &compiler, options),
            |source, options, reports| {
                page.iter().try_for_each(|page| {
                    page.write(&page::runs_of_check(source, &compiler, options, reports))
                })
            },
        )
    }
}
