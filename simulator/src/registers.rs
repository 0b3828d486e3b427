//! A wave's registers, with the temporaries and constants that operations use beside them.

use std::ops::Range;

use isa_spec::{Reg, RegFile};

use crate::lanes::{self, Row};

/// Where things are in the scalar file. The architectural registers come first, as [`Reg`] numbers them.
pub mod scalar {
    use super::*;

    pub const VCC: u16 = Reg::VCC.index;
    pub const M0: u16 = Reg::M0.index;
    pub const EXEC: u16 = Reg::EXEC.index;
    pub const SCC: u16 = 134;
    pub const TRAP_STATUS: u16 = 135;
    pub const MODE: u16 = 136;
    /// 0 while VCCZ follows VCC. After a write to half of VCC, 1 plus the value that it is stuck at.
    pub const STALE_VCCZ: u16 = 137;
    /// The slots up to here are the wave's state; the rest mean nothing between instructions.
    pub const STATE: u16 = 138;
    pub const TEMPORARIES: Range<u16> = STATE..170;
    /// Two slots that always hold zero.
    pub const ZERO: u16 = 170;
    /// Four sources, a result and a flag, two slots each.
    pub const PROBES: u16 = 172;
    /// In the same place, while host code runs: where a memory's bytes are, and its first and last clean offset.
    pub const LDS_VIEW: u16 = PROBES;
    pub const SCRATCH_VIEW: u16 = PROBES + 6;
    /// That of the race check's table, and then the wave's part of a touch.
    pub const HISTORY_VIEW: u16 = PROBES + 12;
    pub const TOUCH: u16 = HISTORY_VIEW + 6;
    pub const CONSTANTS: Range<u16> = 192..SLOTS;
    pub const SLOTS: u16 = 1024;
}

/// Where things are in the vector file. VGPRs, AGPRs and constants follow these, as [`Layout`] says.
pub mod row {
    use super::*;

    pub const ZERO: u16 = 0;
    pub const LANE_ID: u16 = 1;
    pub const TEMPORARIES: Range<u16> = 2..42;
    /// Copies of scalar registers in every lane.
    pub const BROADCASTS: Range<u16> = 42..50;
    /// Four sources and a result, two rows each.
    pub const PROBES: u16 = 50;
    pub const VGPRS: u16 = 60;
    /// From here on there are no rows: to a lane function, each number stands for a scalar in every lane.
    pub const SCALARS: u16 = 0x8000;
}

/// How many vector registers the waves of a dispatch have.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub vgprs: u16,
    pub agprs: u16,
}

impl Layout {
    /// The row of the first of `reg`, if the wave has all of it.
    pub fn row(self, reg: Reg) -> Option<u16> {
        let (first, count) = match reg.file {
            RegFile::Vector => (row::VGPRS, self.vgprs),
            RegFile::Accumulator => (row::VGPRS + self.vgprs, self.agprs),
            RegFile::Scalar => return None,
        };
        (reg.index + u16::from(reg.count) <= count).then_some(first + reg.index)
    }

    pub fn reg(self, cell: Cell) -> Option<Reg> {
        match cell {
            Cell::Scalar(slot) => (slot < scalar::SCC).then_some(Reg::scalar(slot, 1)),
            Cell::Row(row) if !self.state().contains(&row) => None,
            Cell::Row(row) => Some(match (row - row::VGPRS).checked_sub(self.vgprs) {
                Some(index) => Reg { file: RegFile::Accumulator, index, count: 1 },
                None => Reg::vector(row - row::VGPRS, 1),
            }),
        }
    }

    /// The rows of the VGPRs and AGPRs. Constants follow them.
    pub fn state(self) -> Range<u16> {
        row::VGPRS..row::VGPRS + self.vgprs + self.agprs
    }
}

/// One 32-bit register of either file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    Scalar(u16),
    Row(u16),
}

impl Cell {
    pub fn plus(self, count: u16) -> Cell {
        match self {
            Cell::Scalar(slot) => Cell::Scalar(slot + count),
            Cell::Row(row) => Cell::Row(row + count),
        }
    }
}

/// One word more than the slots, so that a pair can be read at any of them without a bounds check.
#[derive(Clone, Debug)]
pub struct Scalars(pub [u32; scalar::SLOTS as usize + 1]);

impl Default for Scalars {
    fn default() -> Self {
        Scalars([0; _])
    }
}

impl Scalars {
    #[inline(always)]
    pub fn get(&self, slot: u16) -> u32 {
        self.0[usize::from(slot % scalar::SLOTS)]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: u16, word: u32) {
        self.0[usize::from(slot % scalar::SLOTS)] = word;
    }

    #[inline(always)]
    pub fn pair(&self, slot: u16) -> u64 {
        let slot = usize::from(slot % scalar::SLOTS);
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&self.0[slot..slot + 2]))
    }

    /// A pair that may just have been written in two steps, which the host cannot forward to one load.
    #[inline(always)]
    pub fn halves(&self, slot: u16) -> u64 {
        u64::from(self.get(slot)) | u64::from(self.get(slot.wrapping_add(1))) << 32
    }

    #[inline(always)]
    pub fn set_pair(&mut self, slot: u16, value: u64) {
        let slot = usize::from(slot % scalar::SLOTS);
        bytemuck::cast_slice_mut(&mut self.0[slot..slot + 2]).copy_from_slice(&value.to_le_bytes());
    }

    #[inline(always)]
    pub fn words<const N: usize>(&self, slot: u16) -> [u32; N] {
        std::array::from_fn(|i| self.get(slot + i as u16))
    }

    pub fn set_words(&mut self, slot: u16, words: &[u32]) {
        self.0[usize::from(slot)..][..words.len()].copy_from_slice(words);
    }
}

#[derive(Clone, Debug)]
pub struct Registers {
    pub scalars: Scalars,
    pub rows: Vec<Row>,
}

impl Registers {
    pub fn new(layout: Layout) -> Self {
        let mut rows = vec![Row::ZERO; layout.state().end.into()];
        rows[usize::from(row::LANE_ID)] = Row::from_fn(|lane| lane as u32);
        Registers { scalars: Scalars::default(), rows }
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.scalars.pair(scalar::EXEC)
    }

    #[inline(always)]
    pub fn row(&self, row: u16) -> &Row {
        &self.rows[usize::from(row)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: u16) -> &mut Row {
        &mut self.rows[usize::from(row)]
    }

    pub fn get(&self, cell: Cell, lane: usize) -> u32 {
        match cell {
            Cell::Scalar(slot) => self.scalars.get(slot),
            Cell::Row(row) => self.row(row)[lane],
        }
    }

    pub fn set(&mut self, cell: Cell, lane: usize, word: u32) {
        match cell {
            Cell::Scalar(slot) => self.scalars.set(slot, word),
            Cell::Row(row) => self.row_mut(row)[lane] = word,
        }
    }

    /// One lane's view of an operand.
    pub fn value(&self, place: Place, slot: Slot, lane: usize) -> u64 {
        let word = |row: u16| {
            u64::from(self.rows.get(usize::from(row)).map_or_else(|| self.scalars.get(row), |row| row[lane]))
        };
        match place {
            Place::None => 0,
            Place::Scalar => self.scalars.get(slot.low).into(),
            Place::ScalarPair => self.scalars.pair(slot.low),
            Place::LaneMask => lanes::has(self.scalars.pair(slot.low), lane).into(),
            Place::Row => word(slot.low),
            Place::RowPair => word(slot.low) | word(slot.high) << 32,
        }
    }
}

/// Which file an operand is in, and how wide it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    None,
    Scalar,
    ScalarPair,
    /// A scalar pair of which each lane sees its own bit.
    LaneMask,
    Row,
    RowPair,
}

impl Place {
    pub fn rows(self) -> usize {
        match self {
            Place::Row => 1,
            Place::RowPair => 2,
            _ => 0,
        }
    }

    pub fn cells(self, slot: Slot) -> impl Iterator<Item = Cell> {
        let (cells, count) = match self {
            Place::None => ([Cell::Scalar(0); 2], 0),
            Place::Scalar => ([Cell::Scalar(slot.low); 2], 1),
            Place::ScalarPair | Place::LaneMask => ([Cell::Scalar(slot.low), Cell::Scalar(slot.low + 1)], 2),
            Place::Row => ([Cell::Row(slot.low); 2], 1),
            Place::RowPair => ([Cell::Row(slot.low), Cell::Row(slot.high)], 2),
        };
        cells.into_iter().take(count)
    }
}

/// The registers of an operand. A pair of rows need not be adjacent, so either half can be replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    pub low: u16,
    pub high: u16,
}

impl Slot {
    #[inline(always)]
    pub const fn at(low: u16) -> Slot {
        Slot { low, high: low + 1 }
    }

    pub const fn upper(self) -> Slot {
        Slot::at(self.high)
    }
}
