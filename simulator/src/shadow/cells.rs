//! Sets of registers, small enough to be compared a few words at a time.

use crate::lanes;
use crate::registers::{Cell, row, scalar};

pub const SCALAR_WORDS: usize = (scalar::CONSTANTS.start as usize).div_ceil(64);
const ROW_WORDS: usize = (row::VGPRS as usize + 512).div_ceil(64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Set<const WORDS: usize>([u64; WORDS]);

/// Constants are in neither kind of set.
pub type ScalarSet = Set<SCALAR_WORDS>;
pub type RowSet = Set<ROW_WORDS>;

impl<const WORDS: usize> Default for Set<WORDS> {
    fn default() -> Self {
        Set([0; WORDS])
    }
}

impl<const WORDS: usize> Set<WORDS> {
    #[inline(always)]
    pub fn contains(&self, index: u16) -> bool {
        self.0.get(usize::from(index / 64)).is_some_and(|&word| lanes::has(word, usize::from(index % 64)))
    }

    #[inline(always)]
    pub fn set(&mut self, index: u16, is_member: bool) {
        if let Some(word) = self.0.get_mut(usize::from(index / 64)) {
            *word = *word & !(1 << (index % 64)) | u64::from(is_member) << (index % 64);
        }
    }

    #[inline(always)]
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |any, (a, b)| any | a & b) != 0
    }

    #[inline(always)]
    pub fn remove_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    /// Calls `visit` for each member of both sets.
    #[inline(always)]
    pub fn for_each_shared(self, other: &Self, mut visit: impl FnMut(u16)) {
        for (i, (a, b)) in self.0.iter().zip(&other.0).enumerate() {
            lanes::each(a & b).for_each(|bit| visit((64 * i + bit) as u16));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = u16> {
        let words = self.0.iter().enumerate();
        words.flat_map(|(i, &word)| lanes::each(word).map(move |bit| (64 * i + bit) as u16))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CellSet {
    pub scalars: ScalarSet,
    pub rows: RowSet,
}

impl CellSet {
    pub fn contains(&self, cell: Cell) -> bool {
        match cell {
            Cell::Scalar(slot) => self.scalars.contains(slot),
            Cell::Row(row) => self.rows.contains(row),
        }
    }

    pub fn set(&mut self, cell: Cell, is_member: bool) {
        match cell {
            Cell::Scalar(slot) => self.scalars.set(slot, is_member),
            Cell::Row(row) => self.rows.set(row, is_member),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell> {
        self.scalars.iter().map(Cell::Scalar).chain(self.rows.iter().map(Cell::Row))
    }
}
