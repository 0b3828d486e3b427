//! Shadow bits that say which bits of a wave's registers are unknown.
//!
//! The same rules serve two ends. For the checks, unknown means garbage. For the proof of a hang, it
//! means "differs from one iteration to the next".

mod cells;
mod matrix;
mod propagate;
mod summary;

use std::sync::atomic::{AtomicU64, Ordering};

pub use cells::CellSet;
use cells::{RowSet, ScalarSet};
use fearless_simd::Simd;
pub use propagate::propagate;
pub use summary::Summary;

use crate::alu::{Kernel, Port};
use crate::lanes::{self, Row};
use crate::memory::Space;
use crate::op::{Op, baseline_simd};
use crate::registers::{Cell, Layout, Place, Slot, row, scalar};
use crate::vectors::Vectors;

/// Where unknown bits came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// They were in this register from the start.
    Register(Cell),
    /// They were loaded from here. Only the low word of the address is kept.
    Memory(Space, u32),
    /// A call to a function that is not in the file left them.
    Call,
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub source: Source,
    /// The instruction that first took them up.
    pub inst: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct RowShadow {
    /// The lanes with any unknown bit.
    lanes: u64,
    /// Those of them that also have known bits, so that `Shadow::bits` has to be asked.
    partial: u64,
}

/// Changes whenever bits become unknown. No two waves, or copies of one, ever share a value.
#[derive(Debug, PartialEq, Eq)]
struct Epoch(u64);

impl Epoch {
    const COUNTER_BITS: u32 = 40;

    /// A number that stays with a wave, and that mostly goes up by one from each to the next.
    #[inline(always)]
    fn wave(&self) -> usize {
        (self.0 >> Self::COUNTER_BITS) as usize
    }
}

impl Default for Epoch {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Epoch(NEXT.fetch_add(1, Ordering::Relaxed).rotate_left(Self::COUNTER_BITS))
    }
}

impl Clone for Epoch {
    fn clone(&self) -> Self {
        Epoch::default()
    }
}

#[derive(Clone, Debug)]
pub struct ScalarShadow {
    /// The slots with unknown bits. For the others, `bits` is out of date.
    suspects: ScalarSet,
    bits: [u32; scalar::CONSTANTS.start as usize],
}

impl ScalarShadow {
    #[inline(always)]
    pub fn get(&self, slot: u16) -> u32 {
        if self.suspects.contains(slot) { self.bits[usize::from(slot)] } else { 0 }
    }

    #[inline(always)]
    pub fn pair(&self, slot: u16) -> u64 {
        u64::from(self.get(slot)) | u64::from(self.get(slot + 1)) << 32
    }

    #[inline(always)]
    fn set(&mut self, slot: u16, unknown: u32) {
        self.suspects.set(slot, unknown != 0);
        if unknown != 0 {
            self.bits[usize::from(slot)] = unknown;
        }
    }

    pub fn set_words(&mut self, first: u16, words: &[u32]) {
        words.iter().zip(first..).for_each(|(&unknown, slot)| self.set(slot, unknown));
    }
}

#[derive(Clone, Debug)]
pub struct Shadow {
    pub scalars: ScalarShadow,
    /// The rows with unknown bits. For the others, `rows` is out of date.
    suspects: RowSet,
    rows: Vec<RowShadow>,
    /// Empty until some lane is partly unknown.
    bits: Vec<Row>,
    /// For each scalar slot and then each row. Empty until unknown bits have moved.
    origins: Vec<Option<Origin>>,
    epoch: Epoch,
    epoch_at_reset: u64,
}

impl Shadow {
    /// Everything known.
    pub fn new(layout: Layout) -> Shadow {
        let rows = vec![RowShadow::default(); layout.state().end.into()];
        Shadow {
            scalars: ScalarShadow { suspects: ScalarSet::default(), bits: [0; _] },
            suspects: RowSet::default(),
            rows,
            bits: Vec::new(),
            origins: Vec::new(),
            epoch: Epoch::default(),
            epoch_at_reset: 0,
        }
    }

    /// Becomes a copy of a shadow that has no partly unknown lanes.
    pub fn reset(&mut self, start: &Shadow) {
        self.scalars.suspects = start.scalars.suspects;
        // Only new unknown bits change these.
        if self.epoch_at_reset != self.epoch.0 {
            self.scalars.bits = start.scalars.bits;
        }
        self.suspects = start.suspects;
        self.rows[row::VGPRS.into()..].copy_from_slice(&start.rows[row::VGPRS.into()..]);
        self.forget_origins();
        self.epoch.0 += 1;
        self.epoch_at_reset = self.epoch.0;
    }

    /// If an operation that has only its ports reads nothing unknown, marks what it writes as known and returns true.
    #[inline(always)]
    pub fn admit(&mut self, op: &Op, kernel: &Kernel, exec: u64) -> bool {
        let is_suspect = |(port, slot): (&Port, &Slot)| match port.place {
            Place::None => false,
            Place::Row => self.lanes(slot.low) & exec != 0,
            Place::RowPair => (self.lanes(slot.low) | self.lanes(slot.high)) & exec != 0,
            Place::Scalar => self.scalars.suspects.contains(slot.low),
            Place::ScalarPair | Place::LaneMask => self.scalars.pair(slot.low) != 0,
        };
        if kernel.sources.iter().zip(&op.sources).any(is_suspect) || self.scalars.pair(scalar::EXEC) != 0 {
            return false;
        }
        self.define(kernel.result.place, op.result, exec);
        self.define(kernel.flag, Slot::at(op.flag), exec);
        true
    }

    #[inline(always)]
    fn define(&mut self, place: Place, slot: Slot, exec: u64) {
        match place {
            Place::None => {}
            Place::Row => self.set_lanes(slot.low, exec, 0),
            Place::RowPair => [slot.low, slot.high].into_iter().for_each(|row| self.set_lanes(row, exec, 0)),
            Place::Scalar => self.scalars.set(slot.low, 0),
            Place::ScalarPair | Place::LaneMask => self.scalars.set_words(slot.low, &[0; 2]),
        }
    }

    pub fn forget_origins(&mut self) {
        self.origins.clear();
    }

    /// The lanes of a row that have unknown bits.
    #[inline(always)]
    pub fn lanes(&self, row: u16) -> u64 {
        if self.suspects.contains(row) { self.rows[usize::from(row)].lanes } else { 0 }
    }

    /// The lanes in which any of the `used` bits of a register is unknown.
    #[inline]
    pub fn lanes_using(&self, cell: Cell, used: u32) -> u64 {
        match cell {
            Cell::Scalar(slot) => {
                if self.scalars.get(slot) & used != 0 {
                    lanes::ALL_LANES
                } else {
                    0
                }
            }
            Cell::Row(row) => match self.rows.get(usize::from(row)).filter(|_| self.suspects.contains(row)) {
                Some(shadow) if used != !0 && shadow.partial != 0 => {
                    shadow.lanes
                        & !(shadow.partial
                            & lanes::mask_where(|lane| self.bits[usize::from(row)][lane] & used == 0))
                }
                Some(shadow) if used != 0 => shadow.lanes,
                _ => 0,
            },
        }
    }

    pub fn get(&self, cell: Cell, lane: usize) -> u32 {
        match cell {
            Cell::Scalar(slot) => self.scalars.get(slot),
            Cell::Row(row) if !lanes::has(self.lanes(row), lane) => 0,
            Cell::Row(row) if lanes::has(self.rows[usize::from(row)].partial, lane) => {
                self.bits[usize::from(row)][lane]
            }
            Cell::Row(_) => !0,
        }
    }

    pub fn row(&self, row: u16) -> Row {
        Row(self.vectors(baseline_simd(), row).words())
    }

    /// The unknown bits of each lane of a row.
    #[inline(always)]
    pub fn vectors<S: Simd>(&self, simd: S, row: u16) -> Vectors<S> {
        let lanes = self.lanes(row);
        let whole = Vectors::splat(simd, !0).select(lanes, Vectors::splat(simd, 0));
        match self.bits.get(usize::from(row)) {
            Some(bits) => {
                Vectors::load(simd, bits).select(lanes & self.rows[usize::from(row)].partial, whole)
            }
            None => whole,
        }
    }

    /// Sets the unknown bits of the `written` lanes, and returns those lanes that have any.
    #[inline(always)]
    pub fn set_vectors<S: Simd>(&mut self, row: u16, written: u64, unknown: Vectors<S>) -> u64 {
        let lanes = written & !unknown.equal_to(0);
        self.set_lanes(row, written, lanes);
        let partial = lanes & !unknown.equal_to(!0);
        if partial != 0 {
            unknown.merge_into(self.partial_bits(row, partial), partial);
        }
        lanes
    }

    /// Marks lanes as partly unknown, and gives the place for their bits.
    #[inline(never)]
    fn partial_bits(&mut self, row: u16, lanes: u64) -> &mut Row {
        self.bits.resize(self.rows.len(), Row::ZERO);
        self.rows[usize::from(row)].partial |= lanes;
        &mut self.bits[usize::from(row)]
    }

    /// Whether some of these lanes have both known and unknown bits.
    pub fn is_partial(&self, row: u16, lanes: u64) -> bool {
        self.lanes(row) & lanes != 0 && self.rows[usize::from(row)].partial & lanes != 0
    }

    pub fn set(&mut self, cell: Cell, lane: usize, unknown: u32) {
        self.epoch.0 += u64::from(unknown != 0);
        match cell {
            Cell::Scalar(slot) => self.scalars.set(slot, unknown),
            Cell::Row(row) => {
                self.set_lanes(row, 1 << lane, u64::from(unknown != 0) << lane);
                if unknown != 0 && unknown != !0 {
                    self.partial_bits(row, 1 << lane)[lane] = unknown;
                }
            }
        }
    }

    /// Of the `written` lanes, makes those in `unknown` wholly unknown and the others wholly known.
    #[inline(always)]
    pub fn set_lanes(&mut self, row: u16, written: u64, unknown: u64) {
        let kept = self.lanes(row) & !written;
        let shadow = &mut self.rows[usize::from(row)];
        *shadow = RowShadow { lanes: kept | unknown & written, partial: shadow.partial & kept };
        self.suspects.set(row, shadow.lanes != 0);
        if unknown & written != 0 {
            self.epoch.0 += 1;
        }
    }

    pub fn set_pair(&mut self, slot: u16, unknown: u64) {
        self.epoch.0 += u64::from(unknown != 0);
        self.scalars.set_words(slot, &[unknown as u32, (unknown >> 32) as u32]);
    }

    fn origin_index(cell: Cell) -> usize {
        usize::from(match cell {
            Cell::Scalar(slot) => slot,
            Cell::Row(row) => scalar::CONSTANTS.start + row,
        })
    }

    /// Where the unknown bits of a register came from, as seen by the instruction that reads it.
    pub fn origin(&self, cell: Cell, reader: u32) -> Origin {
        let known = self.origins.get(Self::origin_index(cell)).copied().flatten();
        known.unwrap_or(Origin { source: Source::Register(cell), inst: reader })
    }

    pub fn set_origin(&mut self, cell: Cell, origin: Origin) {
        self.origins.resize(usize::from(scalar::CONSTANTS.start) + self.rows.len(), None);
        self.origins[Self::origin_index(cell)] = Some(origin);
    }
}
