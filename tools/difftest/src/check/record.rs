//! Records one launch of a function that has been checked, so that it can be looked at.

use isa_spec::{Program, Target};
use simulator::trace::{self, Recording, Scope};
use simulator::{Finding, Launch, Progress, Report};

use super::stage::code_of;
use super::trial::plausible_steps;
use super::{Checker, FunctionReport, Located, Options, Subject, Text};
use crate::compiler::{Compiler, Source};
use crate::inputs::{Inputs, Survey};
use crate::interpret::Racing;

/// Runs the code of `report` again, on the launch that has the seed in `options`. The new report has the check's
/// findings. There is nothing if the function has no code, or cannot be launched.
pub fn record(
    text: &str,
    compiler: &Compiler,
    options: &Options,
    report: &FunctionReport,
    scope: Scope,
) -> Option<(Program, Report, Recording)> {
    let (module, target) = (&codegen::parse(text).ok()?, Target::find(report.chip)?);
    let checker = Checker::new(Source { text, module }, compiler, options).ok()?;
    let (program, _) = checker.assemble(report.assembly.as_ref()?, target).ok()?;
    let (id, function) = module.definitions().find(|(_, function)| function.name == report.name)?;
    let code = code_of(function, &program)?;
    let dialect = |usual| checker.dialect(id, target, usual);
    let subject =
        Subject { interpreter: &checker.interpreter, function: id, program: &program, dialect: &dialect };
    let stage = subject.stage(code).ok()?;

    let launch = Launch { threads: Some(1), ..options.launch.clone() };
    let mut inputs = Inputs::new(module, &Survey::new(module, id), target, &launch, stage.entry).ok()?;
    let unprepared = stage.dispatch(&inputs).ok()?;
    stage.complete(&mut inputs, &unprepared);
    let outcome = checker.interpreter.run(&inputs, Racing::Ignore);
    let dispatch = || {
        let mut dispatch = stage.dispatch(&inputs)?;
        stage.prepare(&mut dispatch, &inputs, &outcome.memory);
        Ok(dispatch)
    };
    let instructions = dispatch().ok()?.execute(plausible_steps(&outcome), &Progress::default()).instructions;
    let findings: Vec<Finding> = report.findings.iter().map(in_assembly).collect();
    let recording = trace::replay(dispatch, &findings, instructions, scope).ok()?;
    let (groups, group_size) = (unprepared.grid().groups, unprepared.grid().size);
    let (function, notes) = (report.name.clone(), report.notes.clone());
    drop(unprepared);
    Some((
        program,
        Report { function, groups, group_size, instructions, findings, notes, ..Report::default() },
        recording,
    ))
}

/// A line of the IR must not be taken for one of the assembly.
fn in_assembly(Located { text, finding }: &Located) -> Finding {
    match (text, finding.line) {
        (Text::Source, Some(line)) => {
            let message = format!("{} (line {line} of the IR)", finding.message);
            Finding { message, line: None, related: Vec::new(), ..finding.clone() }
        }
        _ => finding.clone(),
    }
}
