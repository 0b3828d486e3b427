//! Constants that live in registers of their own, so that operations need not tell them from any other.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use crate::alu::cross_lane::LaneMap;
use crate::lanes::Row;
use crate::registers::{Layout, Registers, row, scalar};

/// Each wave holds a copy of every row, so those after this many are built where they are used.
const MOST_SPLATS: usize = 192;

#[derive(Debug)]
pub struct Pool {
    /// Tells a wave whether the constants that it holds are this pool's.
    identity: u64,
    first_row: u16,
    rows: Vec<Row>,
    scalars: Vec<u32>,
    splats: FxHashMap<u32, u16>,
    maps: FxHashMap<LaneMap, u16>,
    pairs: FxHashMap<u64, u16>,
}

/// How much of which pool a wave holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stock {
    pool: u64,
    count: usize,
}

impl Pool {
    pub fn new(layout: Layout) -> Pool {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Pool {
            identity: NEXT.fetch_add(1, Ordering::Relaxed),
            first_row: layout.state().end,
            rows: Vec::new(),
            scalars: Vec::new(),
            splats: FxHashMap::from_iter([(0, row::ZERO)]),
            maps: FxHashMap::default(),
            pairs: FxHashMap::from_iter([(0, scalar::ZERO)]),
        }
    }

    fn add_row(rows: &mut Vec<Row>, first_row: u16, row: Row) -> u16 {
        rows.push(row);
        first_row + rows.len() as u16 - 1
    }

    pub fn splat(&mut self, word: u32) -> Option<u16> {
        if self.splats.len() >= MOST_SPLATS {
            return self.splats.get(&word).copied();
        }
        Some(
            *self
                .splats
                .entry(word)
                .or_insert_with(|| Self::add_row(&mut self.rows, self.first_row, Row::splat(word))),
        )
    }

    /// There are fewer lane patterns than row numbers, so this cannot run out.
    pub fn lane_map(&mut self, map: LaneMap) -> u16 {
        *self
            .maps
            .entry(map)
            .or_insert_with(|| Self::add_row(&mut self.rows, self.first_row, Row(map.map(u32::from))))
    }

    pub fn pair(&mut self, value: u64) -> Option<u16> {
        if self.scalars.len() + 2 > scalar::CONSTANTS.len() {
            return self.pairs.get(&value).copied();
        }
        Some(*self.pairs.entry(value).or_insert_with(|| {
            self.scalars.extend([value as u32, (value >> 32) as u32]);
            scalar::CONSTANTS.start + self.scalars.len() as u16 - 2
        }))
    }

    /// What a slot holds, if that is a constant.
    pub fn scalar(&self, slot: u16) -> Option<u32> {
        let pooled = slot.checked_sub(scalar::CONSTANTS.start).map(|index| self.scalars[usize::from(index)]);
        pooled.or((slot == scalar::ZERO).then_some(0))
    }

    /// Gives a wave the constants that it lacks.
    #[inline]
    pub fn supply(&self, registers: &mut Registers, stock: &mut Stock) {
        let full = Stock { pool: self.identity, count: self.rows.len() + self.scalars.len() };
        if *stock == full {
            return;
        }
        if stock.pool != self.identity {
            registers.rows.truncate(self.first_row.into());
        }
        registers.rows.extend_from_slice(&self.rows[registers.rows.len() - usize::from(self.first_row)..]);
        registers.scalars.set_words(scalar::CONSTANTS.start, &self.scalars);
        *stock = full;
    }
}
