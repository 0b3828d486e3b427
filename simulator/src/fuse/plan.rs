//! Decides which runs of a block's operations become host code.

use std::ops::Range;

use super::assemble::{Function, LINE};
use super::native::{Call, Fused, Piece, Use};
use super::run::Run;
use super::site::{Site, Target};
use super::{schedule, select};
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
    // Functions that all began at the start of a page would fight over the same sets of the caches.
    let code = vec![0; steps.first()?.op.inst as usize * 5 % 48 * LINE];
    let mut plan = Plan { steps, sites, wave, host, pieces: Vec::new(), code, waiting: 0..0 };
    while plan.waiting.end < steps.len() {
        plan.add_with_accesses(plan.waiting.end..plan.end_of_run(plan.waiting.end));
    }
    plan.add_waiting();
    plan.pieces.iter().find(|piece| matches!(piece, Piece::Native(_)))?;
    Fused::new(plan.pieces, &plan.code, wave.registers.rows.len() as u16 - 1)
}

impl Plan<'_> {
    /// All tests and loads of a run come before its stores, so a load after a store starts another.
    fn end_of_run(&self, start: usize) -> usize {
        let (mut has_stored, mut has_updated) = (false, false);
        let fits = |index: &usize| match (self.sites[*index], self.steps[*index]) {
            (Some(Site { target: Target::History(_), .. }), _) => !std::mem::replace(&mut has_updated, true),
            (Some(_), step) if step.op.access.action == Action::Load => !has_stored,
            (Some(_), _) => {
                has_stored = true;
                true
            }
            (None, step) => step.kernel.trace.is_some(),
        };
        start + (start..self.steps.len()).take_while(fits).count().max(1)
    }

    fn add_with_accesses(&mut self, run: Range<usize>) {
        let has_access = self.sites[run.clone()].iter().any(Option::is_some);
        let Some(function) = has_access.then(|| self.compile(run.clone())).flatten() else {
            return self.add_without_accesses(run);
        };
        let index = self.add_function(function, run.clone());
        self.waiting = run.start..run.start;
        self.add_without_accesses(run);
        self.add_waiting();
        let fallbacks = self.pieces.len() - index - 1;
        if let Piece::Native(call) = &mut self.pieces[index] {
            call.fallbacks = fallbacks;
        }
    }

    fn add_without_accesses(&mut self, run: Range<usize>) {
        let is_fusable = |step: &Step| step.kernel.trace.is_some();
        for steps in self.steps[run].chunk_by(|a, b| is_fusable(a) && is_fusable(b)) {
            let run = self.waiting.end..self.waiting.end + steps.len();
            let is_worth_it = is_fusable(&steps[0]) && (steps.len() > 1 || self.steps.len() == 1);
            match is_worth_it.then(|| self.compile(run.clone())).flatten() {
                Some(function) => _ = self.add_function(function, run),
                None => self.waiting.end = run.end,
            }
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
        self.code.resize(self.code.len().next_multiple_of(LINE), 0);
        let mut call = Call {
            entry: self.code.len() + function.entry,
            fallbacks: 0,
            lds: Use::None,
            scratch: Use::None,
            uses_history: false,
        };
        for (step, site) in self.steps[run.clone()].iter().zip(&self.sites[run.clone()]) {
            let usage = if step.op.access.action == Action::Load { Use::Reads } else { Use::Writes };
            match site.map(|site| site.target) {
                Some(Target::Lds) => call.lds = call.lds.max(usage),
                Some(Target::Scratch) => call.scratch = call.scratch.max(usage),
                Some(Target::History(_)) => call.uses_history = true,
                _ => {}
            }
        }
        self.code.extend(function.bytes);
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
        for (step, site) in steps.iter().zip(&self.sites[range]) {
            match site {
                Some(site) => run.access(&step.op, site),
                None => run.execute(&step.op, &step.kernel, step.kernel.trace?),
            }
        }
        let (graph, effects) = run.finish(|cell| match cell {
            Cell::Row(row) if row::BROADCASTS.contains(&row) => true,
            Cell::Row(row::VGPRS..) | Cell::Scalar(..scalar::STATE) => true,
            temporary => Step::may_need(later, steps, temporary),
        })?;
        select::compile(&graph, &schedule::schedule(&graph, &effects))
    }
}
