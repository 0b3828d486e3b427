//! `sim diff`.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use difftest::FunctionReport;
use isa_spec::Wanted;
use view::Source;

use crate::campaign::{Campaign, Reporting, read_assembly};
use crate::compiler::CompilerSettings;
use crate::console::{Failure, Status};
use crate::input;
use crate::launch::{Chip, LaunchOptions};
use crate::page::{self, Page};

const SOURCE_EXTENSIONS: [&str; 4] = ["ll", "mir", "cl", "hip"];

#[derive(clap::Args)]
pub struct DiffCommand {
    /// Two files of assembly or code objects; or with --old and --new, sources and directories of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The compiler before the change, written as for `sim check --compiler`
    #[arg(long, value_name = "CMD", requires = "new")]
    old: Option<String>,
    /// The compiler after the change
    #[arg(long, value_name = "CMD", requires = "old")]
    new: Option<String>,
    /// Write a page with the two runs side by side. Needs two files of assembly, or a single file of IR
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// Fail if a function takes over this many percent more cycles than before; implies --timing
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_slowdown: Option<f64>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten, next_help_heading = "Compiler options")]
    settings: CompilerSettings,
    #[command(flatten, next_help_heading = "Launch options")]
    options: LaunchOptions,
}

impl DiffCommand {
    pub fn execute(mut self, matches: &ArgMatches) -> Result<Status, Failure> {
        self.options.timing |= self.max_slowdown.is_some();
        let limited = |mut reports: Vec<FunctionReport>| {
            if let Some(percent) = self.max_slowdown {
                reports.iter_mut().for_each(|report| report.limit_slowdown(percent));
            }
            reports
        };
        let function = self.options.kernel.clone();
        let target = self.options.mcpu.as_ref().and_then(Chip::target);
        let wanted = Wanted { target, function: function.as_deref() };
        let campaign =
            |files| Campaign::new::<DiffCommand>("diff", matches, files, self.reporting, self.options);
        if let (Some(old), Some(new)) = (&self.old, &self.new) {
            let compilers = [self.settings.parse(old)?, self.settings.parse(new)?];
            let files = input::expand_to(&self.paths, &SOURCE_EXTENSIONS)?;
            let page = Page::of_single_file(self.html, &files)?;
            if page.is_some() && !files.iter().all(|path| is_ir(path)) {
                return Err("--html needs IR or assembly; compile the file first".to_string().into());
            }
            return campaign(files)?.run(
                |path, source: &Source, options| match is_ir(path) {
                    true => difftest::diff_ir(&source.text, compilers.each_ref(), options).map(limited),
                    false => difftest::diff_file(path, compilers.each_ref(), options).map(limited),
                },
                |source, options, reports| {
                    let runs = || page::runs_of_compilers(source, &compilers, options, reports);
                    page.iter().try_for_each(|page| page.write(&runs().unwrap_or_default()))
                },
            );
        }
        let is_source = |path: &PathBuf| {
            path.is_dir() || SOURCE_EXTENSIONS.iter().any(|end| input::has_extension(path, end))
        };
        let ([old, new], false) = (&self.paths[..], self.paths.iter().any(is_source)) else {
            return Err("give two files of assembly, or sources with --old CMD and --new CMD"
                .to_string()
                .into());
        };
        let old = read_assembly(old, wanted)?;
        let old_text = old.text.clone();
        let page = self.html.map(|path| Page::new(path, &self.paths)).transpose()?;
        campaign(vec![new.clone()])?.against(old.clone()).run(
            |_, new, options| difftest::diff_assembly([&old_text, &new.text], options).map(limited),
            |new, options, reports| {
                let runs = || page::runs_of_programs([&old, new], options, reports);
                page.iter().try_for_each(|page| page.write(&runs().unwrap_or_default()))
            },
        )
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("expected 0 or more, such as 5 or 0.5%")
}

fn is_ir(path: &Path) -> bool {
    input::is_stdin(path) || input::has_extension(path, "ll")
}
