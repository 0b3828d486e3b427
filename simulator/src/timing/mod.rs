//! The cycle model: how long a dispatch takes on a chip, and why.
//!
//! A dispatch is timed by running it a second time, without checks, in the order that the chip would. The
//! interpreter runs each wave a little ahead and leaves a trace of its blocks and of the cache lines and LDS
//! banks that it touched (`feed`, `footprint`). A compute unit (`unit`) replays the traces against its units
//! and caches, by steps that were worked out once for each block (`plan`).
//!
//! Within a compute unit, events come in order of time. Compute units take turns, a window of cycles each.

mod agenda;
mod cache;
mod chip;
mod feed;
mod footprint;
mod memory;
mod occupancy;
mod pipelines;
mod plan;
mod report;
mod slot;
mod unit;

use std::sync::atomic::Ordering::Relaxed;

use isa_spec::{Program, WaitCounts};

pub use chip::{Chip, ChipError};
pub(crate) use footprint::Lookouts;
pub use occupancy::{Limit, Occupancy};
pub use report::{CacheUse, LineTiming, Span, Stall, Timeline, Timing, Wait};

use crate::check::race::Races;
use crate::made_up::Inputs;
use crate::report::{Finding, Kind, Progress, Report};
use crate::{Dispatch, Execution, Launch, LaunchError, MemorySnapshot};
use feed::{Feed, Halt};
use memory::{Dispatcher, Hierarchy};
use report::Tally;
use unit::ComputeUnit;

/// Waves that wait for each other can execute this many more instructions than in the untimed run.
const SPINNING: u64 = 1 << 26;

/// Asks for a run to be timed. The result is in [`Report::timing`].
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Default: the built-in chip for the program's processor.
    pub chip: Option<Chip>,
    /// Record when each wave ran and waited.
    pub timeline: bool,
    /// Time it as if it had just run before, and left its data in the shared caches.
    pub is_warm: bool,
}

/// What the compute units share.
struct Shared<'a> {
    chip: &'a Chip,
    occupancy: Occupancy,
    counter_limits: WaitCounts,
    feed: Feed<'a>,
    memory: Hierarchy,
    dispatcher: Dispatcher,
    tally: Tally,
}

/// A launch that is kept, to be run again with timing.
pub(crate) struct Rerun {
    launch: Launch,
    request: Request,
}

impl Rerun {
    pub fn of(launch: &Launch) -> Option<Rerun> {
        let request = launch.timing.clone()?;
        let launch = Launch { checks: false, global_races: false, threads: Some(1), ..launch.clone() };
        Some(Rerun { launch, request })
    }

    /// Adds the timing to the report of the first run, if all its waves ended, or says why there is none.
    pub fn add_to(
        self,
        report: &mut Report,
        (program, inputs): (&Program, Inputs),
        progress: &Progress,
    ) -> Result<(), LaunchError> {
        use Kind::*;
        let stops =
            |finding: &Finding| matches!(finding.kind, Hang | MemoryFault | Trap | StepBudget | Unsupported);
        if report.findings.iter().any(stops) {
            report.notes.push("the run is not timed, since it did not come to a proper end".into());
            return Ok(());
        }
        let Rerun { launch, request } = self;
        let patience = patience(report.instructions, &launch);
        match measure(&mut Dispatch::with_inputs(program, launch, inputs)?, &request, patience, progress) {
            Ok(timing) => {
                report.notes.extend(timing.note());
                report.timing = Some(timing);
            }
            Err(finding) => report.findings.push(*finding),
        }
        Ok(())
    }
}

impl Dispatch<'_> {
    /// If its launch asks for that, times a dispatch that has been executed to its end from the memory `before`.
    /// It has no checks afterwards.
    pub fn time_again(
        &mut self,
        launch: &Launch,
        before: &MemorySnapshot,
        execution: &Execution,
    ) -> Option<Result<Timing, Box<Finding>>> {
        let request = launch.timing.as_ref()?;
        self.restore_memory(before);
        (self.checks, self.races) = (false, Races::default());
        Some(measure(self, request, patience(execution.instructions, launch), &Progress::default()))
    }
}

fn patience(untimed_instructions: u64, launch: &Launch) -> u64 {
    untimed_instructions.saturating_mul(4).saturating_add(launch.max_steps.unwrap_or(SPINNING))
}

fn measure(
    dispatch: &mut Dispatch,
    request: &Request,
    patience: u64,
    progress: &Progress,
) -> Result<Timing, Box<Finding>> {
    let _span = tracing::info_span!("timing").entered();
    let chip = &request.chip.clone().unwrap_or_else(|| Chip::for_target(dispatch.program.target));
    dispatch.timing = Some(Lookouts::new(chip));
    let occupancy = Occupancy::new(dispatch, chip).map_err(|why| Finding::new(Kind::Unsupported, why))?;
    let shared = |memory, tally| Shared {
        chip,
        occupancy,
        counter_limits: WaitCounts::none(dispatch.program.target),
        feed: Feed::new(dispatch, chip, patience),
        memory,
        dispatcher: Dispatcher::new(chip, occupancy.waves_per_group),
        tally,
    };
    let mut memory = Hierarchy::new(chip);
    if request.is_warm {
        let (before, mut rehearsal) = (dispatch.snapshot_memory(), shared(memory, Tally::new(false)));
        run(&mut rehearsal, progress).map_err(|halt| explain(halt, &rehearsal, patience))?;
        dispatch.restore_memory(&before);
        memory = rehearsal.memory;
        memory.start_again(rehearsal.tally.end);
    }
    let mut shared = shared(memory, Tally::new(request.timeline));
    let units = run(&mut shared, progress).map_err(|halt| explain(halt, &shared, patience))?;
    Ok(Timing::new(shared, &units))
}

fn run(shared: &mut Shared, progress: &Progress) -> Result<Vec<ComputeUnit>, Halt> {
    let count = shared.feed.groups_left().min(shared.chip.compute_units.into());
    let mut units: Vec<_> = (0..count as u32).map(|index| ComputeUnit::new(index, shared.chip)).collect();
    for _ in 0..shared.occupancy.groups {
        for unit in &mut units {
            unit.start_group(shared.memory.window, shared);
        }
    }
    let next_event = |units: &[ComputeUnit]| units.iter().filter_map(ComputeUnit::next_event).min();
    shared.tally.start = next_event(&units).unwrap_or(0);
    while let Some(start) = next_event(&units) {
        let end = shared.memory.open_window(start);
        for unit in &mut units {
            unit.run_until(end, shared)?;
        }
        progress.groups_done.store(shared.tally.groups, Relaxed);
    }
    Ok(units)
}

fn explain(halt: Halt, shared: &Shared, patience: u64) -> Box<Finding> {
    let Halt::Stopped(mut finding) = halt else { return out_of_patience(shared, patience).into() };
    finding
        .details
        .push(format!("this happens only in the order in which {} runs the waves", shared.chip.name));
    finding
}

fn out_of_patience(shared: &Shared, patience: u64) -> Finding {
    let Shared { chip, occupancy, feed, .. } = shared;
    let message = format!("on {}, no work-group ended within {patience} instructions", chip.name);
    let cause = match feed.groups_left() {
        0 => "its waves may be waiting for each other; raise the limit with --max-steps".into(),
        left => format!(
            "the chip holds {} work-groups at once, and they may be waiting for the {left} that cannot start",
            occupancy.groups * chip.compute_units
        ),
    };
    Finding { details: vec![cause], ..Finding::new(Kind::StepBudget, message) }
}
