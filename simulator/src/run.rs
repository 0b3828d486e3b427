//! From a launch to a verdict that can be trusted, although some of its inputs were made up.

use isa_spec::Program;

use crate::Dispatch;
use crate::graphics::GraphicsReport;
use crate::lanes;
use crate::launch::{Launch, LaunchError};
use crate::made_up::Inputs;
use crate::registers::{Cell, scalar};
use crate::report::{Contents, Finding, Kind, Progress, RegisterReport, Report, Verdict};
use crate::schedule;
use crate::setup::{self, Arguments, Convention};
use crate::timing::Rerun;
use crate::wave::Wave;

/// The default budget of a work-group: about half a minute.
const MAX_STEPS: u64 = 5_000_000_000;
/// With made-up inputs, a long run more likely means that they were badly chosen.
const MAX_STEPS_ON_MADE_UP_INPUTS: u64 = 100_000_000;
const ATTEMPTS: u32 = 4;

/// Runs one function of a program to its end, or to a verdict.
///
/// Correct code can fault, trap, race or spin on inputs that it was never meant for. So if a made-up input
/// may be the cause of such a finding, others are tried, and if all fail the run is inconclusive.
pub fn run(program: &Program, launch: Launch, progress: &Progress) -> Result<Report, LaunchError> {
    run_on_best_inputs(program, launch, progress).map(|(report, _)| report)
}

/// Also says which made-up inputs the report is about.
pub(crate) fn run_on_best_inputs(
    program: &Program,
    launch: Launch,
    progress: &Progress,
) -> Result<(Report, Inputs), LaunchError> {
    let function = setup::choose_function(program, launch.function.as_deref())?;
    let _span = tracing::info_span!("run", function = function.name).entered();
    let is_incomplete = Arguments::are_incomplete(Convention::of(program, function, &launch), &launch);
    let inputs = Inputs { seed: launch.seed, attempt: 0, count_as_garbage: false };
    let max_steps =
        launch.max_steps.unwrap_or(if is_incomplete { MAX_STEPS_ON_MADE_UP_INPUTS } else { MAX_STEPS });
    let runner = Runner { program, progress, max_steps };
    if !is_incomplete && program.externals.is_empty() {
        return runner.once(launch, inputs).map(|(report, _)| (report, inputs));
    }
    let (mut first, doubtful) = runner.with_doubts(&launch, inputs)?;
    let Some(doubt) = first.findings.iter().find(|finding| doubtful && is_excusable(finding)) else {
        return Ok((first, inputs));
    };
    let is_bug_anyway =
        first.findings.iter().any(|finding| !is_excusable(finding) && finding.kind.verdict() == Verdict::Bug);
    for attempt in (1..ATTEMPTS).filter(|_| !is_bug_anyway) {
        if let (mut report, false) = runner.with_doubts(&launch, Inputs { attempt, ..inputs })? {
            let line = doubt.line.map_or(String::new(), |line| format!(" at line {line}"));
            report
                .notes
                .push(format!("smaller inputs were made up, since with the first{line} {}", doubt.message));
            return Ok((report, Inputs { attempt, ..inputs }));
        }
    }
    for finding in
        first.findings.iter_mut().filter(|finding| is_excusable(finding) && finding.kind != Kind::StepBudget)
    {
        finding.details.push(format!(
            "this would be a `{}` bug, but a made-up input may be the cause; give real ones with --arg",
            finding.kind.name()
        ));
        finding.kind = Kind::MadeUpInput;
    }
    Ok((first, inputs))
}

/// No input excuses spinning with EXEC = 0, a branch on garbage or a missing wait.
fn is_excusable(finding: &Finding) -> bool {
    match finding.kind {
        Kind::MemoryFault | Kind::Trap | Kind::Race | Kind::StepBudget => true,
        Kind::Hang => finding.lanes != Some(0),
        _ => false,
    }
}

struct Runner<'a> {
    program: &'a Program,
    progress: &'a Progress,
    max_steps: u64,
}

impl Runner<'_> {
    /// Also says whether a made-up input may be the cause of a finding. To tell, the run is repeated with
    /// those inputs tracked as garbage, which shows every address and branch that they decide.
    fn with_doubts(&self, launch: &Launch, inputs: Inputs) -> Result<(Report, bool), LaunchError> {
        let (mut report, mut strays) = self.once(launch.clone(), inputs)?;
        if report.findings.iter().any(|finding| finding.kind == Kind::StepBudget) {
            return Ok((report, true));
        }
        if strays.is_empty() && !report.findings.iter().any(is_excusable) {
            return Ok((report, false));
        }
        let (replay, _) = self.once(
            Launch { checks: true, timing: None, ..launch.clone() },
            Inputs { count_as_garbage: true, ..inputs },
        )?;
        let decided: Vec<_> = replay
            .findings
            .iter()
            .filter(|finding| finding.kind == Kind::UndefinedValue)
            .map(|finding| finding.line)
            .collect();
        let stray_count = strays.len();
        strays.retain(|stray| !decided.contains(&stray.line));
        if strays.len() < stray_count {
            report
                .notes
                .push("made-up data was used as a pointer, so the memory behind it was made up too".into());
        }
        report.findings.extend(strays);
        let is_own = |line: &Option<u32>| {
            report
                .findings
                .iter()
                .any(|finding| finding.kind == Kind::UndefinedValue && finding.line == *line)
        };
        let is_doubtful = !decided.iter().all(is_own) && report.findings.iter().any(is_excusable);
        Ok((report, is_doubtful))
    }

    /// Returns the report, and the accesses to memory that belongs to no object.
    fn once(&self, launch: Launch, inputs: Inputs) -> Result<(Report, Vec<Finding>), LaunchError> {
        let _span =
            tracing::debug_span!("dispatch", attempt = inputs.attempt, replay = inputs.count_as_garbage)
                .entered();
        let rerun = Rerun::of(&launch);
        let dispatch = Dispatch::with_inputs(self.program, launch, inputs)?;
        let outcome = schedule::run(&dispatch, self.max_steps, self.progress);
        let (grid, is_kernel) = (dispatch.grid, matches!(dispatch.convention, Convention::Kernel(_)));
        let mut report = Report {
            function: dispatch.function.name.clone(),
            groups: grid.groups,
            group_size: if grid.items < grid.size.iter().product() { [grid.items, 1, 1] } else { grid.size },
            instructions: outcome.instructions,
            findings: outcome.log.findings,
            notes: outcome.log.notes,
            graphics: GraphicsReport::new(
                dispatch.start.pixels.as_ref(),
                outcome.first_group.as_ref().map(|(group, _)| &group.waves[0]),
            ),
            args: dispatch.into_arguments(),
            registers: Vec::new(),
            scc: None,
            timing: None,
        };
        if outcome.started < grid.group_count() {
            report.notes.push(format!(
                "only the first {} of {} work-groups were started",
                outcome.started,
                grid.group_count()
            ));
        }
        for (index, argument) in report.args.iter().enumerate() {
            let Contents::Buffer { garbage, .. } = &argument.contents else { continue };
            if let Some(first) = garbage.iter().position(|&bits| bits != 0) {
                let count = garbage.iter().filter(|&&bits| bits != 0).count();
                report.notes.push(format!(
                    "argument {index} is left with {count} bytes of garbage, the first at offset {first}"
                ));
            }
        }
        if let Some((group, mut written)) = outcome.first_group.filter(|_| !is_kernel) {
            let wave = &group.waves[0];
            written.sort_unstable();
            written.dedup();
            report.scc = written.contains(&Cell::Scalar(scalar::SCC)).then(|| wave.scc());
            let lanes = grid.launched_lanes(0).count_ones() as usize;
            report.registers =
                written.into_iter().filter_map(|cell| register_report(wave, cell, lanes)).collect();
        }
        if let Some(rerun) = rerun {
            rerun.add_to(&mut report, (self.program, inputs), self.progress)?;
        }
        Ok((report, outcome.log.strays))
    }
}

fn register_report(wave: &Wave, cell: Cell, lanes: usize) -> Option<RegisterReport> {
    let count = if matches!(cell, Cell::Row(_)) { lanes } else { 1 };
    Some(RegisterReport {
        reg: wave.layout.reg(cell)?,
        values: (0..count).map(|lane| wave.registers.get(cell, lane)).collect(),
        garbage: wave.shadow.lanes_using(cell, !0) & lanes::low_bits(count as u32),
    })
}
