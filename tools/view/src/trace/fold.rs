//! Folds the trips of loops that show nothing new.

use std::ops::Range;

use isa_spec::{Program, Role};
use simulator::trace::Step;

/// The first trips of a loop are always shown, and so is the last.
const TRIPS_SHOWN: usize = 2;
/// The most rows that a run of folded trips takes.
const MOST_ROWS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Step(usize),
    /// Trips, counted from 1, and their steps.
    Trips {
        trips: Range<usize>,
        steps: Range<usize>,
    },
}

/// What is left to do, last first.
enum Task {
    /// Look for loops in these steps. If they are a trip, their first is not the start of another loop.
    Scan {
        steps: Range<usize>,
        is_trip: bool,
    },
    Trip {
        number: usize,
        steps: Range<usize>,
    },
}

/// A trip is folded if all its instructions have been shown, and none of its steps is to be kept.
pub(super) fn fold(program: &Program, steps: &[Step], is_kept: impl Fn(usize) -> bool) -> Vec<Item> {
    let returns = returns(program, steps);
    let mut shown = vec![false; program.insts.len()];
    let (mut items, mut folded) = (Vec::new(), Vec::new());
    let mut tasks = vec![Task::Scan { steps: 0..steps.len(), is_trip: false }];
    while let Some(task) = tasks.pop() {
        match task {
            Task::Trip { number, steps: trip } => {
                let is_old = |step: usize| shown[steps[step].inst as usize] && !is_kept(step);
                match number > TRIPS_SHOWN && trip.clone().all(is_old) {
                    true => folded.push((number, trip)),
                    false => tasks.push(Task::Scan { steps: trip, is_trip: true }),
                }
            }
            Task::Scan { steps: range, .. } if range.is_empty() => {}
            Task::Scan { steps: Range { start, end }, is_trip } => {
                let next_trip = |&step: &usize| returns[step].filter(|&next| next < end && !is_trip);
                let starts: Vec<usize> = std::iter::successors(Some(start), next_trip).collect();
                if let [_, .., last] = starts[..] {
                    tasks.push(Task::Scan { steps: last..end, is_trip: true });
                    let trips = starts.windows(2).enumerate().rev();
                    tasks.extend(
                        trips.map(|(index, pair)| Task::Trip { number: index + 1, steps: pair[0]..pair[1] }),
                    );
                } else {
                    items.extend(rows(&std::mem::take(&mut folded), steps));
                    items.push(Item::Step(start));
                    shown[steps[start].inst as usize] = true;
                    tasks.push(Task::Scan { steps: start + 1..end, is_trip: false });
                }
            }
        }
    }
    items
}

/// For each step, the next that has the same instruction, if a branch went back to it.
fn returns(program: &Program, steps: &[Step]) -> Vec<Option<usize>> {
    let mut latest: Vec<Option<usize>> = vec![None; program.insts.len()];
    let mut returns = vec![None; steps.len()];
    for (index, step) in steps.iter().enumerate() {
        let Some(earlier) = latest[step.inst as usize].replace(index) else { continue };
        let from = steps[index - 1].inst;
        if from >= step.inst && program.insts[from as usize].operand(Role::Target).is_some() {
            returns[earlier] = Some(index);
        }
    }
    returns
}

/// One row for each run of trips that start with the same EXEC, or for several runs if there are many.
fn rows(trips: &[(usize, Range<usize>)], steps: &[Step]) -> Vec<Item> {
    let runs: Vec<_> = trips.chunk_by(|a, b| steps[a.1.start].exec == steps[b.1.start].exec).collect();
    let row = |runs: &[&[(usize, Range<usize>)]]| {
        let (first, last) = (runs.first()?.first()?, runs.last()?.last()?);
        Some(Item::Trips { trips: first.0..last.0 + 1, steps: first.1.start..last.1.end })
    };
    runs.chunks(runs.len().div_ceil(MOST_ROWS).max(1)).filter_map(row).collect()
}
