//! Carries unknown bits through a matrix product: they spoil a row of the result from A, and a column from B.

use super::Shadow;
use crate::alu::matrix::Operands;
use crate::lanes::ALL_LANES;
use crate::op::Op;
use crate::registers::{Cell, Registers};

pub fn propagate(shadow: &mut Shadow, registers: &Registers, op: &Op) {
    let operands = Operands::of(op);
    let Some(culprit) = operands.rows_read().find(|&row| shadow.lanes(row) != 0) else {
        return operands.result.for_each(|row| shadow.set_lanes(row, ALL_LANES, 0));
    };
    let origin = shadow.origin(Cell::Row(culprit), op.inst);
    let unknown = operands.unknown_results(registers, |row, used| shadow.lanes_using(Cell::Row(row), used));
    for (row, lanes) in operands.result.zip(unknown) {
        shadow.set_lanes(row, ALL_LANES, lanes);
        shadow.set_origin(Cell::Row(row), origin);
    }
}
