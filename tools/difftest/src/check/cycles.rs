//! What the cycle model says of the launches on which a function is right, and of two versions of it.

use std::collections::BTreeMap;

use simulator::timing::{Occupancy, Stall, Timing};
use simulator::{Dispatch, Execution, Kind, Launch, MemorySnapshot, Verdict};

use super::{Change, FunctionReport, Located, Side};

/// The time that one version of a function takes, over one launch or several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cycles {
    pub chip: String,
    pub total: u64,
    /// The cycles of all waves together: in which they issued, and in which they did not.
    pub issuing: u64,
    pub stalls: BTreeMap<Stall, u64>,
    /// That of the first launch.
    pub occupancy: Occupancy,
}

impl Cycles {
    fn new(timing: Timing) -> Cycles {
        let issuing = timing.issue_cycles();
        let Timing { chip, cycles: total, stalls, occupancy, .. } = timing;
        Cycles { chip, total, issuing, stalls: stalls.into_iter().collect(), occupancy }
    }

    fn plus(mut self, other: Cycles) -> Cycles {
        for (cause, cycles) in other.stalls {
            *self.stalls.entry(cause).or_default() += cycles;
        }
        Cycles { total: self.total + other.total, issuing: self.issuing + other.issuing, ..self }
    }

    /// The change from an old version, in percent.
    pub fn change_from(&self, old: &Cycles) -> f64 {
        100.0 * (self.total as f64 - old.total as f64) / old.total.max(1) as f64
    }
}

/// The launches of one version that were timed, by seed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timed {
    launches: BTreeMap<u64, Cycles>,
    note: Option<String>,
}

impl Timed {
    /// Times a run that came to its end, if its launch asks for that.
    pub(super) fn add(
        &mut self,
        launch: &Launch,
        (dispatch, before): (&mut Dispatch, &MemorySnapshot),
        execution: &Execution,
    ) {
        if self.launches.contains_key(&launch.seed) {
            return;
        }
        match dispatch.time_again(launch, before, execution) {
            Some(Ok(timing)) => {
                self.note = self.note.take().or(timing.note());
                self.launches.insert(launch.seed, Cycles::new(timing));
            }
            Some(Err(finding)) => {
                self.note = Some(format!("a launch is not timed, since {}", finding.message));
            }
            None => {}
        }
    }

    fn sum(&self, counts: impl Fn(&u64) -> bool) -> Option<Cycles> {
        let counted = self.launches.iter().filter(|(seed, _)| counts(seed));
        counted.map(|(_, cycles)| cycles.clone()).reduce(Cycles::plus)
    }
}

impl FunctionReport {
    /// The cycles of the new code, or of the only one.
    pub fn cycles(&self) -> Option<Cycles> {
        match &self.old_timed {
            Some(_) => self.cycles_of_both().map(|[_, new]| new),
            None => self.timed.sum(|_| true),
        }
    }

    /// Of the old code and the new, over the launches on which both were timed.
    pub fn cycles_of_both(&self) -> Option<[Cycles; 2]> {
        let (old, new) = (self.old_timed.as_ref()?, &self.timed);
        Some([
            old.sum(|seed| new.launches.contains_key(seed))?,
            new.sum(|seed| old.launches.contains_key(seed))?,
        ])
    }

    /// Adds what the cycle model had to say to the notes.
    pub(super) fn with_timing_notes(mut self) -> FunctionReport {
        let notes = self.old_timed.iter().chain([&self.timed]).filter_map(|timed| timed.note.as_ref());
        for note in notes {
            if !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
        self
    }

    /// Makes it a finding if the new code is right, and takes over `percent` more cycles than the old.
    pub fn limit_slowdown(&mut self, percent: f64) {
        if self.verdict() != Verdict::Ok || self.change == Some(Change::Identical) {
            return;
        }
        let (kind, message) = match self.cycles_of_both().map(|[old, new]| new.change_from(&old)) {
            Some(change) if change <= percent => return,
            Some(change) => (
                Kind::Slowdown,
                format!("the new code takes {change:.2}% more cycles, and the limit is {percent}%"),
            ),
            None => (Kind::Unsupported, "there is no launch on which both versions could be timed".into()),
        };
        (self.findings, self.side) = (vec![Located::in_source(kind, self.line, message)], Some(Side::New));
    }
}
