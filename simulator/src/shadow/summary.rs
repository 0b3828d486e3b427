//! Decides for a whole block that it touches nothing unknown, so that its operations need no shadow work.

use super::Shadow;
use crate::alu::{Kernel, Rule};
use crate::op::Op;
use crate::registers::{Cell, Place, Slot, row, scalar};

/// What a block reads before writing it, and what it writes. EXEC does not change inside a block.
#[derive(Debug, Default)]
pub struct Summary {
    read_rows: Vec<u16>,
    /// Rows of which lanes are read or written whatever EXEC is.
    whole_rows: Vec<u16>,
    read_scalars: Vec<u16>,
    /// Pairs of which only the active lanes' bits are read.
    read_masks: Vec<u16>,
    written_rows: Vec<u16>,
    written_scalars: Vec<u16>,
    /// All of these registers were known in the lanes of `exec` at this epoch, and so still are.
    epoch: u64,
    exec: u64,
}

impl Summary {
    /// `last_reads` are those of the block's exit.
    pub fn new(ops: &[Op], kernels: &[Kernel], last_reads: impl Iterator<Item = Cell>) -> Summary {
        let mut summary =
            Summary { read_scalars: vec![scalar::EXEC, scalar::EXEC + 1], ..Summary::default() };
        for (op, kernel) in ops.iter().zip(kernels) {
            match kernel.rule {
                Rule::Memory => {
                    op.address_cells()
                        .map(|(cell, _)| cell)
                        .chain(op.data_cells())
                        .for_each(|cell| summary.read(cell));
                    op.loaded_cells().for_each(|cell| summary.write(cell));
                    continue;
                }
                Rule::ReadLane => summary.whole_rows.push(op.sources[0].low),
                Rule::WriteLane => summary.whole_rows.push(op.result.low),
                _ => {}
            }
            for (port, slot) in kernel.sources.iter().zip(op.sources) {
                let is_fresh = |slot| !summary.written_scalars.contains(&slot);
                if port.place == Place::LaneMask && is_fresh(slot.low) && is_fresh(slot.low + 1) {
                    summary.read_masks.push(slot.low);
                } else {
                    port.place.cells(slot).for_each(|cell| summary.read(cell));
                }
            }
            kernel
                .result
                .place
                .cells(op.result)
                .chain(kernel.flag.cells(Slot::at(op.flag)))
                .for_each(|cell| summary.write(cell));
        }
        last_reads.for_each(|cell| summary.read(cell));
        summary
    }

    fn read(&mut self, cell: Cell) {
        let (slot, reads, writes) = match cell {
            Cell::Scalar(slot) if slot < scalar::STATE => {
                (slot, &mut self.read_scalars, &self.written_scalars)
            }
            Cell::Row(row) if row >= row::VGPRS => (row, &mut self.read_rows, &self.written_rows),
            _ => return,
        };
        if !writes.contains(&slot) && !reads.contains(&slot) {
            reads.push(slot);
        }
    }

    fn write(&mut self, cell: Cell) {
        let (Cell::Scalar(slot) | Cell::Row(slot)) = cell;
        let writes =
            if matches!(cell, Cell::Row(_)) { &mut self.written_rows } else { &mut self.written_scalars };
        if !writes.contains(&slot) {
            writes.push(slot);
        }
    }

    /// The scalar registers and rows that the block writes.
    pub fn written(&self) -> impl Iterator<Item = Cell> {
        self.written_scalars
            .iter()
            .map(|&slot| Cell::Scalar(slot))
            .chain(self.written_rows.iter().map(|&row| Cell::Row(row)))
    }

    /// If all that the block reads is known, marks all that it writes as known too, and returns true.
    #[inline(always)]
    pub fn admit(&mut self, shadow: &mut Shadow, exec: u64) -> bool {
        self.epoch == shadow.epoch.0 && exec & !self.exec == 0 || self.admit_anew(shadow, exec)
    }

    fn admit_anew(&mut self, shadow: &mut Shadow, exec: u64) -> bool {
        // With no lane active, `v_readfirstlane` reads lane 0.
        let read = if exec == 0 { 1 } else { exec };
        let scalars = self.read_scalars.iter().fold(0, |any, &slot| any | shadow.scalars.get(slot));
        let masks = self.read_masks.iter().fold(0, |any, &slot| any | shadow.scalars.pair(slot));
        let rows = self.read_rows.iter().fold(0, |any, &row| any | shadow.lanes(row));
        let whole = self.whole_rows.iter().fold(0, |any, &row| any | shadow.lanes(row));
        if scalars != 0 || masks & exec != 0 || rows & read != 0 || whole != 0 {
            return false;
        }
        self.written_scalars.iter().for_each(|&slot| shadow.scalars.set(slot, 0));
        self.written_rows.iter().for_each(|&row| shadow.set_lanes(row, exec, 0));
        self.exec = exec | if self.epoch == shadow.epoch.0 { self.exec } else { 0 };
        self.epoch = shadow.epoch.0;
        true
    }
}
