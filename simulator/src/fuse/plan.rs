//! Decides which runs of a block's operations become host code.

use std::ops::Range;

use super::assemble::{Function, LINE};
use super::native::{Call, Fused, Piece};
use super::run::Run;
use super::site::{Site, Target};
use crate::lanes::ALL_LANES;
use crate::memory::Action;
use crate::op::Host;
use crate::registers::{Cell, row, scalar};
use crate::translate::{List, Step};
use crate::wave::Wave;

struct Plan<'a> {
    steps: &'a [Step],
    sites: &'a [Option<Site<'a>>],
    wave: &'a Wave,
    host: Host,
    pieces: Vec<Piece>,
    code: Vec<u8>,
    /// The steps since the last piece, which keep their handlers.
    waiting: Range<usize>,
}

/// For the wave that is about to run the steps, and others like it: with all lanes active if it has.
/// The host must have AVX-512. Returns nothing if no run is worth it.
pub fn fuse(steps: &[Step], sites: &[Option<Site>], wave: &Wave, host: Host) -> Option<Fused> {
    let mut plan =
        Plan { steps, sites, wave, host, pieces: Vec::new(), code: blank_code(steps), waiting: 0..0 };
    while let start = plan.waiting.end
        && start < steps.len()
    {
        plan.add_with_tests(start..start + end_of_run(&steps[start..], &sites[start..]).max(1));
    }
    plan.add_waiting();
    plan.pieces.iter().find(|piece| matches!(piece, Piece::Native(_)))?;
    Fused::new(plan.pieces, &plan.code, wave)
}

/// Functions that all began at the start of a page would fight over the same sets of the caches.
pub fn blank_code(steps: &[Step]) -> Vec<u8> {
    vec![0; steps.first().map_or(0, |step| step.op.inst as usize * 5 % 48 * LINE)]
}

/// Returns where the function starts.
pub fn append(code: &mut Vec<u8>, function: Function) -> usize {
    code.resize(code.len().next_multiple_of(LINE), 0);
    let entry = code.len() + function.entry;
    code.extend(function.bytes);
    entry
}

/// How many steps can be one function. All its tests and loads come before its stores, so it ends at a load
/// that follows a store.
pub fn end_of_run(steps: &[Step], sites: &[Option<Site>]) -> usize {
    let (mut has_stored, mut has_updated) = (false, false);
    let fits = |(step, site): &(&Step, &Option<Site>)| match site {
        Some(Site { target: Target::History(_), .. }) => !std::mem::replace(&mut has_updated, true),
        Some(_) if step.op.access.action == Action::Load => !has_stored,
        Some(_) => {
            has_stored = true;
            true
        }
        None => step.kernel.trace.is_some(),
    };
    steps.iter().zip(sites).take_while(fits).count()
}

impl Plan<'_> {
    /// A function with tests is followed by pieces that do the same without any.
    fn add_with_tests(&mut self, run: Range<usize>) {
        if !run.clone().any(|index| self.sites[index].is_some() || self.steps[index].kernel.defers) {
            return self.add_without_tests(run);
        }
        let Some(function) = self.compile(run.clone()) else {
            return self.add_halves(run, Self::add_with_tests);
        };
        let index = self.add_function(function, run.clone());
        self.waiting = run.start..run.start;
        self.add_without_tests(run);
        self.add_waiting();
        let fallbacks = self.pieces.len() - index - 1;
        if let Piece::Native(call) = &mut self.pieces[index] {
            call.fallbacks = fallbacks;
        }
    }

    fn add_without_tests(&mut self, run: Range<usize>) {
        let is_fusable = |step: &Step| step.kernel.trace.is_some() && !step.kernel.defers;
        for steps in self.steps[run].chunk_by(|a, b| is_fusable(a) && is_fusable(b)) {
            let run = self.waiting.end..self.waiting.end + steps.len();
            if !is_fusable(&steps[0]) || steps.len() == 1 && self.steps.len() > 1 {
                self.waiting.end = run.end;
            } else if let Some(function) = self.compile(run.clone()) {
                self.add_function(function, run);
            } else {
                self.add_halves(run, Self::add_without_tests);
            }
        }
    }

    /// For a run that does not fit in one function.
    fn add_halves(&mut self, run: Range<usize>, add: fn(&mut Self, Range<usize>)) {
        match run.start.midpoint(run.end) {
            middle if middle == run.start => self.waiting.end = run.end,
            middle => [run.start..middle, middle..run.end].into_iter().for_each(|half| add(self, half)),
        }
    }

    fn add_waiting(&mut self) {
        if !self.waiting.is_empty() {
            self.pieces
                .push(Piece::Handlers(List::new(self.steps[self.waiting.clone()].to_vec(), self.host)));
            self.waiting.start = self.waiting.end;
        }
    }

    /// Returns the index of the piece.
    fn add_function(&mut self, function: Function, run: Range<usize>) -> usize {
        self.add_waiting();
        let call =
            Call::new(append(&mut self.code, function), &self.steps[run.clone()], &self.sites[run.clone()]);
        self.pieces.push(Piece::Native(call));
        self.waiting = run.end..run.end;
        self.pieces.len() - 1
    }

    fn compile(&self, range: Range<usize>) -> Option<Function> {
        let (earlier, steps, later) =
            (&self.steps[..range.start], &self.steps[range.clone()], &self.steps[range.end..]);
        // What follows a change of EXEC is scalar, but has to read the new value.
        let is_full = self.wave.exec() == ALL_LANES && !earlier.iter().any(Step::may_change_exec);
        let mut run = Run::new(&self.wave.registers, self.wave.layout, is_full, steps.len());
        run.add_steps(steps, &self.sites[range])?;
        run.compile(|cell| match cell {
            Cell::Row(row) if row::BROADCASTS.contains(&row) => true,
            Cell::Row(row::VGPRS..) | Cell::Scalar(..scalar::STATE) => true,
            temporary => Step::may_need(later, steps, temporary),
        })
    }
}
