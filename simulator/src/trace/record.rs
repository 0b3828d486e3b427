//! Takes one work-group through the interpreter again, a step at a time.

use isa_spec::Program;

use super::capture::Camera;
use super::events::{Ending, Recording};
use super::marks::{self, Sighting};
use crate::launch::{Launch, LaunchError};
use crate::machine::Machine;
use crate::report::{Finding, Progress, Report};
use crate::schedule::TURN;
use crate::wave::{Group, Status};
use crate::{Dispatch, run};

/// How many steps an unrecorded wave takes before its findings are looked at.
const STRIDE: u64 = 256;

/// A recording is cut when its values and addresses take this much memory.
const MOST_BYTES: usize = 1 << 30;

/// Which steps of a run to record.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// Default: that of the first finding, else the first.
    pub group: Option<[u32; 3]>,
    /// Default: that of the first finding, else the first.
    pub wave: Option<u32>,
    /// How many steps of each wave to leave out. Default: none, unless the first finding would be out of reach.
    pub skip: Option<u64>,
    /// The most steps of the wave.
    pub steps: u64,
    /// Record the other waves of the work-group too. They share as many steps again.
    pub other_waves: bool,
}

/// Runs a function as [`run`](crate::run) does, and records some of that run.
pub fn record(
    program: &Program,
    launch: Launch,
    scope: Scope,
    progress: &Progress,
) -> Result<(Report, Recording), LaunchError> {
    let (report, inputs) = run::run_on_best_inputs(program, launch.clone(), progress)?;
    let dispatch = || {
        Dispatch::with_inputs(program, Launch { threads: Some(1), timing: None, ..launch.clone() }, inputs)
    };
    let recording = replay(dispatch, &report.findings, report.instructions, scope)?;
    Ok((report, recording))
}

/// Records a run that had these findings and took this many instructions. `dispatch` makes its start anew.
pub fn replay<'a>(
    dispatch: impl Fn() -> Result<Dispatch<'a>, LaunchError>,
    findings: &[Finding],
    instructions: u64,
    scope: Scope,
) -> Result<Recording, LaunchError> {
    let _span = tracing::info_span!("record").entered();
    let first = findings.first().and_then(|finding| finding.wave).unwrap_or_default();
    let group = scope.group.unwrap_or(first.group);
    let wave = scope.wave.unwrap_or(if group == first.group { first.wave } else { 0 });
    let mut plan = Plan { group, wave, skip: scope.skip.unwrap_or(0), scope, findings, instructions };
    let (recording, missed) = plan.carry_out(&dispatch()?)?;
    // By the time that the ordinary run had its proof, the wave was spinning.
    let is_hanging =
        findings.first().is_some_and(marks::is_hang) && (group, wave) == (first.group, first.wave);
    let is_spin_missed = is_hanging && recording.waves[recording.focus].ending == Ending::Cut;
    let missed = missed.or(is_spin_missed.then_some(instructions));
    match missed.filter(|_| scope.skip.is_none()) {
        Some(step) => {
            drop(recording);
            plan.skip = step.saturating_sub(scope.steps - scope.steps / 8);
            Ok(plan.carry_out(&dispatch()?)?.0)
        }
        None => Ok(recording),
    }
}

struct Plan<'a> {
    group: [u32; 3],
    wave: u32,
    skip: u64,
    scope: Scope,
    findings: &'a [Finding],
    instructions: u64,
}

/// A work-group that is being recorded.
struct Session<'a> {
    plan: &'a Plan<'a>,
    machine: Machine<'a>,
    group: Group,
    entry_execs: Vec<u64>,
    cameras: Vec<Option<Camera>>,
    sightings: Vec<Sighting>,
    time: u64,
}

impl Plan<'_> {
    /// Also gives the step at which the first finding shows in the wave, if that is past the recording's end.
    fn carry_out(&self, dispatch: &Dispatch) -> Result<(Recording, Option<u64>), LaunchError> {
        let index = self.group_index(dispatch)?;
        run_earlier_groups(dispatch, index, self.instructions);
        let group = dispatch.start_group(index);
        let mut session = Session {
            plan: self,
            machine: Machine::new(dispatch),
            entry_execs: group.waves.iter().map(|wave| wave.exec()).collect(),
            cameras: group.waves.iter().map(|_| None).collect(),
            group,
            sightings: Vec::new(),
            time: 0,
        };
        while session.should_go_on() {
            (0..session.cameras.len()).for_each(|wave| session.take_turn(wave));
        }
        let is_missed = |seen: &&Sighting| {
            seen.wave == self.wave
                && seen.steps > self.skip.saturating_add(self.scope.steps)
                && self.findings.first().is_some_and(|first| seen.is_of(first))
        };
        let missed = session.sightings.iter().find(is_missed).map(|seen| seen.steps);
        Ok((session.finish(), missed))
    }

    fn group_index(&self, dispatch: &Dispatch) -> Result<u64, LaunchError> {
        let ([x, y, z], [width, height, depth]) = (self.group, dispatch.grid.groups);
        let waves = dispatch.grid.waves_per_group();
        if x >= width || y >= height || z >= depth {
            let grid = format!("the grid has {width} x {height} x {depth}, counted from 0");
            return Err(LaunchError::Invalid(format!("there is no work-group ({x}, {y}, {z}): {grid}")));
        }
        if self.wave >= waves {
            let count = format!("a work-group has {waves}, counted from 0");
            return Err(LaunchError::Invalid(format!("there is no wave {}: {count}", self.wave)));
        }
        Ok(u64::from(x) + u64::from(width) * (u64::from(y) + u64::from(height) * u64::from(z)))
    }
}

/// Leaves memory as the work-groups before `end` do. Together they get the steps that the whole run took.
fn run_earlier_groups(dispatch: &Dispatch, end: u64, mut allowance: u64) {
    let mut machine = Machine::new(dispatch);
    for index in 0..end {
        let mut group = dispatch.start_group(index);
        while !group.is_over() && group.steps() < allowance {
            for wave in 0..group.waves.len() {
                machine.run(&mut group, wave, TURN);
            }
        }
        allowance = allowance.saturating_sub(group.steps());
        if allowance == 0 {
            return;
        }
    }
}

impl Session<'_> {
    /// The wave's step count at which its recording is full.
    fn end_of(&self, wave: usize) -> u64 {
        let Plan { skip, scope, .. } = *self.plan;
        match wave == self.plan.wave as usize {
            true => skip.saturating_add(scope.steps),
            false if scope.other_waves => {
                skip.saturating_add(scope.steps.div_ceil(self.cameras.len() as u64 - 1))
            }
            false => 0,
        }
    }

    fn should_go_on(&self) -> bool {
        let has_room = self
            .group
            .waves
            .iter()
            .enumerate()
            .any(|(index, wave)| wave.status != Status::Ended && wave.steps < self.end_of(index));
        let is_awaited = |first: &Finding| {
            marks::shows_at_one_step(first)
                && first.wave.unwrap_or_default().group == self.plan.group
                && !self.sightings.iter().any(|seen| seen.is_of(first))
        };
        // Another wave that spins must not keep this one's recording from ending.
        let turns = self
            .plan
            .skip
            .saturating_add(self.plan.scope.steps)
            .min(self.plan.instructions)
            .saturating_add(TURN);
        let has_time = self.time
            < self.plan.instructions.saturating_add(turns.saturating_mul(self.cameras.len() as u64));
        !self.group.is_over() && has_time && (has_room || self.plan.findings.first().is_some_and(is_awaited))
    }

    /// Runs a wave for as long as the scheduler of an ordinary run would.
    fn take_turn(&mut self, index: usize) {
        let end = self.group.waves[index].steps + TURN;
        let mut goes_on = !self.group.is_over();
        while goes_on
            && self.group.waves[index].status == Status::Ready
            && self.group.waves[index].steps < end
        {
            let (steps, inst) = (self.group.waves[index].steps, self.group.waves[index].pc);
            let waited = self.group.any(Status::AtBarrier);
            let size: usize = self.cameras.iter().flatten().map(|camera| camera.trace.size()).sum();
            if (self.plan.skip..self.end_of(index)).contains(&steps) && size < MOST_BYTES {
                let (wave, exec) = (&self.group.waves[index], self.entry_execs[index]);
                let camera =
                    self.cameras[index].get_or_insert_with(|| Camera::new(&self.machine, wave, exec));
                goes_on = camera.step(&mut self.machine, &mut self.group, index, self.time);
            } else {
                let stride = if steps < self.plan.skip { STRIDE.min(self.plan.skip - steps) } else { STRIDE };
                self.machine.run(&mut self.group, index, stride);
                goes_on = self.group.waves[index].steps == steps + stride;
            }
            // The last wave to reach a barrier opens it, and still ends its turn there.
            goes_on &= !waited || self.group.any(Status::AtBarrier);
            self.time += self.group.waves[index].steps - steps;
            self.note_findings(index, inst);
        }
    }

    fn note_findings(&mut self, index: usize, inst: u32) {
        let (wave, steps) = (index as u32, self.group.waves[index].steps);
        let known = self.sightings.iter().filter(|seen| seen.kind.is_some()).count();
        let new = self.machine.findings().skip(known);
        self.sightings.extend(new.map(|found| Sighting {
            kind: Some(found.kind),
            line: found.line,
            wave,
            steps,
        }));
        let log = self.machine.dispatch.log(&mut self.machine.entries);
        let line = Some(log.line(inst));
        if !log.is_new_stray(inst)
            && !self.sightings.iter().any(|seen| seen.kind.is_none() && seen.line == line)
        {
            self.sightings.push(Sighting { kind: None, line, wave, steps });
        }
    }

    fn finish(mut self) -> Recording {
        let (plan, dispatch) = (self.plan, self.machine.dispatch);
        let mut waves = Vec::new();
        for (index, wave) in self.group.waves.iter().enumerate() {
            let mut trace = match self.cameras[index].take() {
                Some(camera) => camera.trace,
                None if index == plan.wave as usize => Camera::new(&self.machine, wave, wave.exec()).trace,
                None => continue,
            };
            trace.ending = match wave.status {
                _ if trace.skipped + (trace.steps.len() as u64) < wave.steps => Ending::Cut,
                Status::Ended => Ending::Ended,
                _ if self.group.any(Status::Stopped) => Ending::Stopped,
                Status::AtBarrier if wave.steps < self.end_of(index) => Ending::Stopped,
                _ => Ending::Cut,
            };
            waves.push(trace);
        }
        let mut recording = Recording {
            group: plan.group,
            focus: waves.iter().position(|trace| trace.number == plan.wave).unwrap_or(0),
            waves,
            wave_count: dispatch.grid.waves_per_group(),
            is_pixel_shader: super::is_pixel_shader(dispatch),
            marks: Vec::new(),
        };
        marks::place(&mut recording, dispatch.program, plan.findings, &self.sightings);
        recording
    }
}
