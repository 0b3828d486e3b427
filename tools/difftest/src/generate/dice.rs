//! Random choices.

use std::ops::RangeInclusive;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Whether it is open, its weight, and what it is.
pub type Choice<T> = (bool, usize, T);

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.random()
    }

    pub fn range(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.range(0..=count - 1)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Picks among the choices that are open, in proportion to their weights.
    pub fn weighted<T: Copy>(&mut self, choices: &[Choice<T>]) -> Option<T> {
        let open = || choices.iter().filter(|(is_open, ..)| *is_open);
        let total: usize = open().map(|&(_, weight, _)| weight).sum();
        let (point, mut end) = (self.below(total.max(1)), 0);
        open().find_map(|&(_, weight, choice)| {
            end += weight;
            (point < end).then_some(choice)
        })
    }

    /// An integer of so many bits, most often one at a boundary.
    pub fn integer(&mut self, bits: u32) -> i64 {
        let any = self.below(bits.min(64) as usize) as u32;
        let power = 1i64.wrapping_shl(self.pick(&[7, 8, 15, 16, 23, 24, 31, 32, bits - 1, any, any]));
        let value = match self.below(10) {
            0..=2 => self.below(9) as i64,
            3 => self.pick(&[-1, -1, -2, -16, -17, 64, 65]),
            4 => power,
            5 | 6 => power.wrapping_sub(1),
            7 => power.wrapping_neg().wrapping_add(self.pick(&[-1, 0, 0, 1])),
            _ => self.bits().cast_signed(),
        };
        let unused = 64u32.saturating_sub(bits);
        value << unused >> unused
    }
}
