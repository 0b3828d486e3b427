//! The built-in compiler's code, run in the simulator and compared with the IR's meaning.

mod corpus;
mod operations;
mod performance;
mod resources;

use codegen::OptLevel;
use difftest::{Compiler, FunctionReport, Options};
use isa_spec::Target;
use simulator::Verdict;

/// One chip of each kind that selection tells apart.
const CHIPS: [&str; 5] = ["gfx900", "gfx600", "gfx701", "gfx802", "gfx90a"];

fn target(chip: &str) -> &'static Target {
    Target::find(chip).unwrap()
}

fn check(text: &str, chip: &str, opt_level: OptLevel, launches: u64) -> Vec<FunctionReport> {
    let compiler = Compiler::Builtin(codegen::Options { opt_level, ..codegen::Options::default() });
    let mut options = Options { target: Some(target(chip)), launches: Some(launches), ..Options::default() };
    options.launch.max_steps = Some(500_000);
    difftest::check(text, &compiler, &options).unwrap()
}

fn describe(report: &FunctionReport) -> String {
    let finding = report.findings.first().map(|located| located.finding.message.as_str());
    format!("{} on {}: {}", report.name, report.chip, finding.unwrap_or("nothing was compared"))
}

#[track_caller]
fn assert_right(reports: &[FunctionReport]) {
    let wrong = reports.iter().filter(|report| report.verdict() != Verdict::Ok || report.compared == 0);
    let wrong: Vec<_> = wrong.map(describe).collect();
    assert!(!reports.is_empty() && wrong.is_empty(), "{}", wrong.join("\n"));
}
