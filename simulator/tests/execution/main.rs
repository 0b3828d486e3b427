//! Whole runs: verdicts on small programs, and properties of the interpreter.

mod cases;
mod memory;
mod scheduling;
mod stepping;
mod timing;
mod tracing;

use isa_spec::{Program, Target};
use simulator::{Contents, Launch, Progress, Report};

fn assemble(source: &str, chip: &str) -> Program {
    isa_spec::assemble(source, Target::find(chip)).unwrap_or_else(|errors| panic!("{errors:?} in\n{source}"))
}

fn run(program: &Program, launch: Launch) -> Report {
    simulator::run(program, launch, &Progress::default()).unwrap()
}

fn buffer(report: &Report, argument: usize) -> &[u8] {
    match &report.args[argument].contents {
        Contents::Buffer { bytes, .. } => bytes,
        other => panic!("{other:?} is no buffer"),
    }
}
