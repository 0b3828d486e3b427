//! Shortens a block's operations for the case that no garbage is about.
//!
//! Registers are as the full list would leave them at each operation that can interrupt it, and at its end.

use crate::alu::{Kernel, Rule, Shape, integer};
use crate::memory::Env;
use crate::op::{self, Host, Op, Outcome};
use crate::registers::{Cell, Place, Slot, row, scalar};
use crate::shadow::CellSet;
use crate::wave::Wave;

/// Some steps, ready to run.
#[derive(Debug)]
pub struct List {
    ops: Box<[Op]>,
    /// For each of them, the index of the next operation in the full list.
    resume: Box<[u16]>,
}

impl List {
    pub fn new(mut steps: Vec<Step>, host: Host) -> List {
        relay_results(&mut steps, host);
        List {
            ops: steps.iter().map(|step| step.op).collect(),
            resume: steps.iter().map(|step| step.index as u16 + 1).collect(),
        }
    }

    /// If an operation interrupts, returns where the full list has to take over.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, env: &mut Env) -> Option<u16> {
        match op::run(wave, &self.ops, env) {
            Outcome::Finished => None,
            Outcome::Interrupted(distance) => Some(self.resume[self.ops.len() - distance.get()]),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    pub op: Op,
    pub kernel: Kernel,
    index: usize,
    /// Nothing reads its flag.
    ignores_flag: bool,
}

pub fn shorten(ops: &[Op], kernels: &[Kernel], host: Host) -> Vec<Step> {
    let steps = ops.iter().zip(kernels).enumerate();
    let mut steps: Vec<Step> =
        steps.map(|(index, (&op, &kernel))| Step { op, kernel, index, ignores_flag: false }).collect();
    read_originals(&mut steps);
    remove_unused(&mut steps, ops);
    simplify_additions(&mut steps, host);
    steps
}

/// What a lane function reads when it is given this row.
fn cell_of(row: u16) -> Cell {
    row.checked_sub(row::SCALARS).map_or(Cell::Row(row), Cell::Scalar)
}

impl Step {
    fn results(&self) -> impl Iterator<Item = Cell> {
        self.kernel.result.place.cells(self.op.result)
    }

    fn flags(&self) -> impl Iterator<Item = Cell> {
        self.kernel.flag.cells(Slot::at(self.op.flag))
    }

    fn sources(&self) -> impl Iterator<Item = Cell> {
        let cells =
            self.kernel.sources.iter().zip(self.op.sources).flat_map(|(port, slot)| port.place.cells(slot));
        cells.map(|cell| match cell {
            Cell::Row(row) => cell_of(row),
            cell => cell,
        })
    }

    pub fn is_access(&self) -> bool {
        self.kernel.rule == Rule::Memory
    }

    fn writes(&self) -> impl Iterator<Item = Cell> {
        self.results().chain(self.flags()).chain(self.op.loaded_cells().filter(|_| self.is_access()))
    }

    pub fn may_change_exec(&self) -> bool {
        self.writes().any(|cell| matches!(cell, Cell::Scalar(slot) if slot & !1 == scalar::EXEC))
    }

    /// Whether the `later` steps may read what `earlier` ones left in a temporary. One with more than its ports reads
    /// only its own instruction's, and so does the rest of the full list if that takes over.
    pub fn may_need(later: &[Step], earlier: &[Step], temporary: Cell) -> bool {
        let writes = |step: &Step| step.writes().any(|cell| cell == temporary);
        let writer = earlier.iter().rfind(|step| writes(step)).map(|step| step.op.inst);
        let reads = |step: &Step| {
            step.sources().any(|cell| cell == temporary)
                || step.kernel.shape == Shape::Other && Some(step.op.inst) == writer
        };
        // The block's exit may read a scalar of its last instruction.
        let is_last = matches!(temporary, Cell::Scalar(_))
            && later.last().or(earlier.last()).map(|step| step.op.inst) == writer;
        later.iter().find(|step| reads(step) || writes(step)).map_or(is_last, reads)
    }

    /// Which of a lane function's single-row sources this is.
    fn position_of(&self, row: u16) -> Option<usize> {
        let mut sources = self.kernel.sources.iter().zip(self.op.sources);
        sources
            .position(|(port, slot)| port.place == Place::Row && slot.low == row)
            .filter(|_| self.kernel.shape.is_lanewise())
    }

    /// Whether it writes something that the other reads or writes.
    fn affects(&self, other: &Step) -> bool {
        let exec = [scalar::EXEC, scalar::EXEC + 1].map(Cell::Scalar);
        let is_used = |cell| {
            other.sources().chain(other.results()).chain(other.flags()).chain(exec).any(|used| used == cell)
        };
        self.results().chain(self.flags()).any(is_used)
    }

    fn replace_kernel(&mut self, kernel: Kernel, host: Host) {
        (self.op.run, self.kernel) = ((kernel.handler)(host), kernel);
    }
}

/// Where a row is a copy of another or of a scalar, lane functions take the original.
fn read_originals(steps: &mut [Step]) {
    let mut copies: Vec<(u16, u16)> = Vec::new();
    for step in steps {
        for (port, slot) in step.kernel.sources.iter().zip(&mut step.op.sources) {
            let count = if step.kernel.shape.is_lanewise() { port.place.rows() } else { 0 };
            for row in [&mut slot.low, &mut slot.high].into_iter().take(count) {
                *row = copies.iter().find(|(copy, _)| copy == row).map_or(*row, |&(_, original)| original);
            }
        }
        if step.kernel.shape == Shape::Other && !step.is_access() {
            copies.clear();
        }
        for cell in step.writes() {
            copies.retain(|&(row, original)| cell != Cell::Row(row) && cell != cell_of(original));
        }
        let (copy, original) = (step.op.result.low, step.op.sources[0].low);
        match step.kernel.shape {
            Shape::Broadcast => copies.push((copy, row::SCALARS + original)),
            Shape::Copy if copy != original => copies.push((copy, original)),
            _ => {}
        }
    }
}

/// Drops operations whose results are overwritten before anything reads them.
fn remove_unused(steps: &mut Vec<Step>, full: &[Op]) {
    let mut unused = CellSet::default();
    (0..row::VGPRS).for_each(|row| unused.set(Cell::Row(row), true));
    // The copies of scalars that the rest of the full list reads, in case it has to take over.
    let mut wanted = CellSet::default();
    steps.reverse();
    steps.retain_mut(|step| {
        step.results().for_each(|cell| wanted.set(cell, false));
        let slots = full[step.index].sources.iter().flat_map(|slot| [slot.low, slot.high]);
        let is_copy = |row: &u16| row::BROADCASTS.contains(row);
        let read = slots.zip(step.kernel.sources.iter().flat_map(|port| [true, port.place != Place::Row]));
        read.filter(|(row, counts)| *counts && is_copy(row))
            .for_each(|(row, _)| wanted.set(Cell::Row(row), true));
        if step.kernel.shape == Shape::Other {
            unused = CellSet::default();
            row::BROADCASTS.map(Cell::Row).for_each(|cell| unused.set(cell, !wanted.contains(cell)));
            return true;
        }
        let ignores_flag = step.flags().all(|cell| unused.contains(cell));
        if ignores_flag && step.results().all(|cell| unused.contains(cell)) {
            return false;
        }
        step.ignores_flag = ignores_flag;
        step.results().chain(step.flags()).for_each(|cell| unused.set(cell, true));
        let exec = [scalar::EXEC, scalar::EXEC + 1].map(Cell::Scalar);
        step.sources().chain(exec).for_each(|cell| unused.set(cell, false));
        true
    });
    steps.reverse();
}

/// Joins the two halves of a 64-bit sum, and leaves out carries that nothing reads.
fn simplify_additions(steps: &mut Vec<Step>, host: Host) {
    steps.dedup_by(|high, low| {
        let is_pair = (low.kernel.shape, high.kernel.shape) == (Shape::Add, Shape::AddCarry)
            && [high.op.flag, high.op.sources[2].low] == [low.op.flag; 2]
            && !high
                .sources()
                .take(2)
                .any(|cell| low.results().chain(low.flags()).any(|written| written == cell));
        if is_pair {
            low.op.result.high = high.op.result.low;
            (0..2).for_each(|i| low.op.sources[i].high = high.op.sources[i].low);
            low.replace_kernel(integer::wide_sum(!high.ignores_flag), host);
        }
        is_pair
    });
    for step in steps.iter_mut().filter(|step| step.kernel.shape == Shape::Add && step.ignores_flag) {
        step.replace_kernel(integer::sum(), host);
    }
}

/// Has each operation hand its result straight to the next one, if that reads it and can take it.
fn relay_results(steps: &mut [Step], host: Host) {
    for index in 1..steps.len() {
        if is_giver(&steps[index - 1]) {
            move_up_reader(&mut steps[index - 1..]);
        }
        let [giver, taker] = &mut steps[index - 1..=index] else { continue };
        let source = taker.position_of(giver.op.result.low).filter(|_| is_giver(giver));
        giver.op.receiver = source.and_then(|source| (taker.kernel.receivers)(host, source));
    }
}

fn is_giver(step: &Step) -> bool {
    step.kernel.shape.is_lanewise() && step.kernel.result.place == Place::Row
}

/// Moves a reader of the first operation's result up behind it, past a few that it does not depend on.
fn move_up_reader(steps: &mut [Step]) {
    const REACH: usize = 6;
    let row = steps[0].op.result.low;
    let near = steps.iter().take(REACH).take_while(|step| step.kernel.shape != Shape::Other);
    let Some(offset) = near.skip(1).position(|step| step.position_of(row).is_some()) else { return };
    let (passed, reader) = (&steps[1..=offset], &steps[offset + 1]);
    if passed.iter().all(|step| !step.affects(reader) && !reader.affects(step)) {
        steps[1..=offset + 1].rotate_right(1);
    }
}
