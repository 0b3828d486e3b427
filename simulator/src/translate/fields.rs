//! Values that are packed side by side in a run of rows, where one may straddle two.

use super::builder::Builder;
use crate::alu::stage;
use crate::registers::{Slot, row};

impl Builder<'_> {
    /// A row whose low bits are the `width` bits from `position` on.
    pub fn field(&mut self, rows: Slot, position: u32, width: u32) -> Slot {
        let (low, offset) = (Slot::at(rows.low + (position / 32) as u16), position % 32);
        let high = if offset + width > 32 { low.upper() } else { Slot::at(row::ZERO) };
        if offset == 0 { low } else { self.apply(stage::shift_pair(offset), &[low, high]) }
    }

    /// Adds a field to temporary rows that are being filled from bit 0 up.
    pub fn append_field(&mut self, rows: Slot, position: u32, width: u32, value: Slot) {
        let (low, offset) = (Slot::at(rows.low + (position / 32) as u16), position % 32);
        let zero = Slot::at(row::ZERO);
        self.emit_into(
            stage::insert_field(offset, width),
            low,
            &[value, if offset == 0 { zero } else { low }],
        );
        if offset + width > 32 {
            self.emit_into(stage::shift_pair(32 - offset), low.upper(), &[value, zero]);
        }
    }

    /// Copies temporary rows to the destination. As in hardware, they are lost if the wave lacks it.
    pub fn commit_rows(&mut self, rows: Slot, destination: isa_spec::Reg) {
        let Some(first) = self.layout.row(destination) else { return };
        for i in 0..destination.count.into() {
            self.emit_into(stage::copy(), Slot::at(first + i), &[Slot::at(rows.low + i)]);
        }
    }
}
