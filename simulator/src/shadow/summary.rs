//! Decides for a whole block that it touches nothing unknown, so that its operations need no shadow work.

use super::Shadow;
use super::cells::CellSet;
use crate::alu::{Kernel, Rule, matrix};
use crate::lanes::{self, ALL_LANES, LANES};
use crate::op::Op;
use crate::registers::{Cell, Place, Slot, row, scalar};

/// All of a block's registers were known in the lanes of `exec` at this epoch, and so still are.
#[derive(Clone, Copy, Debug, Default)]
struct Admission {
    epoch: u64,
    exec: u64,
}

/// A scalar that goes into one lane of a row or comes back, and that the block does not look at. Functions save
/// their caller's registers in this way, garbage or not.
#[derive(Clone, Copy, Debug)]
struct Move {
    from: Cell,
    to: Cell,
    lane: usize,
    inst: u32,
}

/// What a block reads before writing it, and what it writes. All its vector operations have one EXEC.
#[derive(Debug, Default)]
pub struct Summary {
    /// By the epoch's wave, since those of a work-group take turns.
    admissions: [Admission; 8],
    /// All that the fields below name.
    used: CellSet,
    reads: CellSet,
    writes: CellSet,
    /// Pairs of which only the active lanes' bits are read.
    read_masks: Vec<u16>,
    /// Rows with lanes that are read, and that are written, whatever EXEC is.
    read_lanes: Vec<(u16, u64)>,
    written_lanes: Vec<(u16, u64)>,
    moves: Vec<Move>,
}

impl Summary {
    /// `last_reads` are those of the block's exit. `constant` gives the value of a slot that never changes.
    pub fn new(
        (ops, kernels): (&[Op], &[Kernel]),
        last_reads: impl Iterator<Item = Cell>,
        constant: impl Fn(u16) -> Option<u32>,
    ) -> Summary {
        let mut summary = Summary::default();
        [scalar::EXEC, scalar::EXEC + 1].into_iter().for_each(|slot| summary.read(Cell::Scalar(slot)));
        // Moves are followed before the block runs, so nothing before them may interrupt it.
        let mut may_move = true;
        for (op, kernel) in ops.iter().zip(kernels) {
            let lane = || constant(op.sources[1].low).map(|lane| lane as usize % LANES);
            may_move &= !matches!(kernel.rule, Rule::Memory | Rule::Texture);
            match kernel.rule {
                Rule::Memory => {
                    let address = op.address_cells().map(|(cell, _)| cell);
                    address.chain(op.data_cells()).for_each(|cell| summary.read(cell));
                    op.loaded_cells().for_each(|cell| summary.write(cell));
                }
                Rule::Texture => {
                    op.texture_rows().chain(op.descriptor_cells()).for_each(|cell| summary.read(cell));
                    op.texture_results().for_each(|cell| summary.write(cell));
                }
                Rule::Matrix => {
                    let operands = matrix::Operands::of(op);
                    operands.rows_read().for_each(|row| summary.read_lanes(row, ALL_LANES));
                    summary.written_lanes.extend(operands.result.clone().map(|row| (row, ALL_LANES)));
                    operands.result.for_each(|row| summary.write(Cell::Row(row)));
                }
                Rule::ReadLane => summary.read_lane(op, lane(), may_move),
                Rule::WriteLane => summary.write_lane(op, lane(), may_move),
                _ => summary.add(op, kernel),
            }
        }
        last_reads.for_each(|cell| summary.read(cell));
        let masks = summary.read_masks.iter().flat_map(|&slot| [slot, slot + 1]).map(Cell::Scalar);
        let rows = summary.read_lanes.iter().map(|&(row, _)| Cell::Row(row));
        let mut used = summary.reads;
        let moved = summary.moves.iter().map(|moved| moved.from);
        summary.written().chain(masks).chain(rows).chain(moved).for_each(|cell| used.set(cell, true));
        Summary { used, ..summary }
    }

    fn read_lane(&mut self, op: &Op, lane: Option<usize>, may_move: bool) {
        let (row, to) = (op.sources[0].low, Cell::Scalar(op.result.low));
        let lane_to_move = lane.filter(|_| may_move && self.written().all(|cell| cell != Cell::Row(row)));
        if lane_to_move.is_none() {
            self.read_lanes(row, lane.map_or(ALL_LANES, |lane| 1 << lane));
        }
        self.read(Cell::Scalar(op.sources[1].low));
        self.write(to);
        self.moves.extend(lane_to_move.map(|lane| Move { from: Cell::Row(row), to, lane, inst: op.inst }));
    }

    fn write_lane(&mut self, op: &Op, lane: Option<usize>, may_move: bool) {
        let (from, row) = (Cell::Scalar(op.sources[0].low), op.result.low);
        self.read(Cell::Scalar(op.sources[1].low));
        let Some(lane) = lane else {
            self.read(from);
            self.read_lanes(row, ALL_LANES);
            return self.written_lanes.push((row, 0));
        };
        self.rely_on(Cell::Row(row), 1 << lane);
        self.written_lanes.push((row, 1 << lane));
        match may_move && op.sources[0].low < scalar::STATE && !self.writes.contains(from) {
            true => self.moves.push(Move { from, to: Cell::Row(row), lane, inst: op.inst }),
            false => self.read(from),
        }
    }

    /// What was moved into these lanes of a register is used or overwritten after all, and so has to be known.
    fn rely_on(&mut self, cell: Cell, lanes: u64) {
        for Move { from, lane, .. } in
            self.moves.extract_if(.., |it| it.to == cell && lanes::has(lanes, it.lane))
        {
            match from {
                Cell::Row(row) => self.read_lanes.push((row, 1 << lane)),
                Cell::Scalar(_) => self.reads.set(from, true),
            }
        }
    }

    fn add(&mut self, op: &Op, kernel: &Kernel) {
        for (port, slot) in kernel.sources.iter().zip(op.sources) {
            let is_fresh = |slot| !self.writes.scalars.contains(slot);
            if port.place == Place::LaneMask && is_fresh(slot.low) && is_fresh(slot.low + 1) {
                self.read_masks.push(slot.low);
            } else {
                port.place.cells(slot).for_each(|cell| self.read(cell));
            }
        }
        let flag = kernel.flag.cells(Slot::at(op.flag));
        kernel.result.place.cells(op.result).chain(flag).for_each(|cell| self.write(cell));
    }

    fn read(&mut self, cell: Cell) {
        self.rely_on(cell, ALL_LANES);
        let is_state = matches!(cell, Cell::Scalar(..scalar::STATE) | Cell::Row(row::VGPRS..));
        if is_state && !self.writes.contains(cell) {
            self.reads.set(cell, true);
        }
    }

    fn read_lanes(&mut self, row: u16, lanes: u64) {
        self.rely_on(Cell::Row(row), lanes);
        let written = self.written_lanes.iter().filter(|&&(of, _)| of == row);
        let fresh = written.fold(lanes, |fresh, (_, lanes)| fresh & !lanes);
        self.read_lanes.extend((fresh != 0).then_some((row, fresh)));
    }

    fn write(&mut self, cell: Cell) {
        self.rely_on(cell, ALL_LANES);
        self.writes.set(cell, true);
    }

    /// The scalar registers and rows that the block writes.
    pub fn written(&self) -> impl Iterator<Item = Cell> {
        self.writes.iter().chain(self.written_lanes.iter().map(|&(row, _)| Cell::Row(row)))
    }

    /// If all that the block reads is known, marks all that it writes as known too, and returns true.
    #[inline(always)]
    pub fn admit(&mut self, shadow: &mut Shadow, exec: u64) -> bool {
        let known = self.admissions[shadow.epoch.wave() % self.admissions.len()];
        known.epoch == shadow.epoch.0 && exec & !known.exec == 0 || self.admit_anew(shadow, exec)
    }

    /// The lanes in which the block is known to meet no garbage, without a new look.
    pub fn admitted_lanes(&self, shadow: &Shadow) -> u64 {
        let known = self.admissions[shadow.epoch.wave() % self.admissions.len()];
        if known.epoch == shadow.epoch.0 { known.exec } else { 0 }
    }

    fn admit_anew(&mut self, shadow: &mut Shadow, exec: u64) -> bool {
        let is_clean =
            !self.used.scalars.meets(&shadow.scalars.suspects) & !self.used.rows.meets(&shadow.suspects);
        // If the block moves garbage, this epoch ends, and the admission with it.
        let epoch = shadow.epoch.0;
        let is_admitted = is_clean || self.admit_beside_garbage(shadow, exec);
        if is_admitted {
            let known = &mut self.admissions[shadow.epoch.wave() % self.admissions.len()];
            let earlier = if known.epoch == epoch { known.exec } else { 0 };
            *known = Admission { epoch, exec: if is_clean { ALL_LANES } else { exec | earlier } };
        }
        is_admitted
    }

    #[inline(never)]
    fn admit_beside_garbage(&self, shadow: &mut Shadow, exec: u64) -> bool {
        if self.reads_unknown(shadow, exec) {
            return false;
        }
        self.define_results(shadow, exec, &self.moves);
        true
    }

    /// All moves read what was there before the block, and write last.
    fn define_results(&self, shadow: &mut Shadow, exec: u64, moves: &[Move]) {
        if let [Move { from, to, lane, inst }, ref others @ ..] = *moves {
            let (unknown, origin) = (shadow.get(from, lane), shadow.origin(from, inst));
            self.define_results(shadow, exec, others);
            if unknown != 0 {
                shadow.set(to, lane, unknown);
                shadow.set_origin(to, origin);
            }
            return;
        }
        shadow.scalars.suspects.remove_all(&self.writes.scalars);
        if exec == ALL_LANES {
            shadow.suspects.remove_all(&self.writes.rows);
        } else {
            shadow.suspects.for_each_shared(&self.writes.rows, |row| shadow.set_lanes(row, exec, 0));
        }
        self.written_lanes.iter().for_each(|&(row, lanes)| shadow.set_lanes(row, lanes, 0));
    }

    #[inline(always)]
    fn reads_unknown(&self, shadow: &Shadow, exec: u64) -> bool {
        let mut rows = 0;
        if self.reads.rows.meets(&shadow.suspects) {
            shadow.suspects.for_each_shared(&self.reads.rows, |row| rows |= shadow.lanes(row));
        }
        // With no lane active, `v_readfirstlane` reads lane 0.
        rows & if exec == 0 { 1 } else { exec } != 0
            || self.reads.scalars.meets(&shadow.scalars.suspects)
            || self.read_masks.iter().any(|&slot| shadow.scalars.pair(slot) & exec != 0)
            || self.read_lanes.iter().any(|&(row, lanes)| shadow.lanes(row) & lanes != 0)
    }
}
