//! Finds the steps at which a run's findings began and showed.

use isa_spec::Program;

use super::events::{Cause, Ending, Mark, Place, Recording, Step, WaveTrace};
use crate::report::{Finding, Kind};

/// How many rounds of an endless loop are kept.
const ROUNDS: usize = 4;

/// A finding that the interpreter made again while it was being recorded.
#[derive(Debug)]
pub struct Sighting {
    /// There is none for an access to memory that belongs to no object.
    pub kind: Option<Kind>,
    pub line: Option<u32>,
    pub wave: u32,
    /// How many steps the wave had taken by then.
    pub steps: u64,
}

impl Sighting {
    pub fn is_of(&self, finding: &Finding) -> bool {
        let kind = self.kind.unwrap_or(Kind::MemoryFault);
        self.line == finding.line && (finding.kind == kind || finding.kind == Kind::MadeUpInput)
    }
}

/// The others are about a run as a whole.
pub fn shows_at_one_step(finding: &Finding) -> bool {
    !is_hang(finding) && !matches!(finding.kind, Kind::StepBudget | Kind::Mismatch)
}

/// A finding that a made-up input may excuse names the kind that it would have.
pub fn is_hang(finding: &Finding) -> bool {
    let names_hang = |detail: &String| detail.contains(&format!("`{}`", Kind::Hang.name()));
    finding.kind == Kind::Hang || finding.kind == Kind::MadeUpInput && finding.details.iter().any(names_hang)
}

/// Marks the findings, and shortens the waves that spin.
pub fn place(recording: &mut Recording, program: &Program, findings: &[Finding], sightings: &[Sighting]) {
    let is_here = |finding: &Finding| finding.wave.unwrap_or_default().group == recording.group;
    let hangs = findings.iter().enumerate().filter(|(_, finding)| is_hang(finding) && is_here(finding));
    for (index, hang) in hangs {
        let number = hang.wave.unwrap_or_default().wave;
        let Some(wave) = recording.waves.iter().position(|trace| trace.number == number) else { continue };
        let trace = &mut recording.waves[wave];
        let is_recorded = |seen: &&Sighting| seen.wave == number && seen.steps <= trace.end();
        let needed =
            sightings.iter().filter(is_recorded).map(|seen| seen.steps.saturating_sub(trace.skipped));
        let needed = needed.max().unwrap_or(0) as usize;
        recording.marks.extend(mark_hang(trace, program, (index, hang), wave, needed));
    }
    for (index, finding) in findings.iter().enumerate() {
        let Some(seen) = sightings.iter().find(|seen| seen.is_of(finding)) else { continue };
        let Some(shown) = place_of(recording, program, seen) else { continue };
        let causes = finding.related.iter().filter_map(|(line, label)| {
            Some(Cause { place: last_visit(recording, program, *line, shown)?, label: label.clone() })
        });
        let causes = causes.collect();
        recording.marks.push(Mark { finding: index, shown, causes });
    }
    recording.marks.sort_by_key(|mark| mark.finding);
}

impl WaveTrace {
    fn end(&self) -> u64 {
        self.skipped + self.steps.len() as u64
    }
}

fn line_of(program: &Program, step: &Step) -> u32 {
    program.insts[step.inst as usize].line
}

fn place_of(recording: &Recording, program: &Program, seen: &Sighting) -> Option<Place> {
    let wave = recording.waves.iter().position(|trace| trace.number == seen.wave)?;
    let trace = &recording.waves[wave];
    // An unsupported instruction is recorded, but does not count as executed.
    let steps = (seen.steps + u64::from(seen.kind == Some(Kind::Unsupported))).checked_sub(trace.skipped)?;
    let earlier = trace.steps.get(..steps as usize)?;
    let on_its_line = earlier.iter().rposition(|step| Some(line_of(program, step)) == seen.line);
    Some(Place { wave, step: on_its_line.or(earlier.len().checked_sub(1))? })
}

/// The last time that a line ran before a step: in the same wave if it did, or else in another.
fn last_visit(recording: &Recording, program: &Program, line: u32, before: Place) -> Option<Place> {
    let time = recording.waves[before.wave].steps[before.step].time;
    let visit = |wave: usize| {
        let is_visit = |step: &Step| step.time < time && line_of(program, step) == line;
        Some(Place { wave, step: recording.waves[wave].steps.iter().rposition(is_visit)? })
    };
    visit(before.wave).or_else(|| (0..recording.waves.len()).find_map(visit))
}

/// Cuts the trace after a few rounds of the endless loop, but keeps at least `needed` steps.
fn mark_hang(
    trace: &mut WaveTrace,
    program: &Program,
    (index, hang): (usize, &Finding),
    wave: usize,
    needed: usize,
) -> Option<Mark> {
    let (start, period) = repeating_tail(&trace.steps)?;
    let has_its_lanes = trace.steps[start..].iter().any(|step| Some(step.exec) == hang.lanes);
    let is_exit = |step: &Step| has_its_lanes && Some(line_of(program, step)) == hang.line;
    let last_round = start + (ROUNDS - 1) * period;
    let shown = last_round + trace.steps[last_round..].iter().take(period).position(is_exit)?;
    trace.truncate(needed.max(shown + 1));
    trace.ending = Ending::Spins;
    let cause = |step, label: &str| Cause { place: Place { wave, step }, label: label.into() };
    let emptied = trace.steps[..=start].iter().rposition(|step| step.exec != 0).filter(|&step| step < start);
    let emptied = emptied.filter(|_| trace.steps[start..].iter().all(|step| step.exec == 0));
    let causes = emptied.map(|step| cause(step, "the last lanes are switched off here, for good"));
    let causes =
        causes.into_iter().chain([cause(start, "from here on, the wave goes round for ever")]).collect();
    Some(Mark { finding: index, shown: Place { wave, step: shown }, causes })
}

/// The start and period of the longest tail that goes [`ROUNDS`] times or more along one path with the same lanes.
fn repeating_tail(steps: &[Step]) -> Option<(usize, usize)> {
    let from_end = |i: usize| (steps[steps.len() - 1 - i].inst, steps[steps.len() - 1 - i].exec);
    // As in Knuth-Morris-Pratt: how much of the last `i + 1` steps is both their start and their end.
    let mut borders = vec![0; steps.len()];
    let mut longest = None;
    for i in 1..steps.len() {
        let mut border = borders[i - 1];
        while border > 0 && from_end(i) != from_end(border) {
            border = borders[border - 1];
        }
        borders[i] = border + usize::from(from_end(i) == from_end(border));
        let period = i + 1 - borders[i];
        if i + 1 >= ROUNDS * period {
            longest = Some((steps.len() - 1 - i, period));
        }
    }
    longest
}
