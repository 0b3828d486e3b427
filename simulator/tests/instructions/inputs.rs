//! Seeded contents for registers, and seeded patterns of garbage.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{LANES, Random};

pub type Row = [u32; LANES];

/// Boundaries of integers, of f32, of the high word of f64, and of f16 in either half. None is an infinity or
/// a NaN in any of those formats.
const FINITE: [u32; 34] = [
    0x0000_0000,
    0x0000_0001,
    0x0000_0002,
    0x0000_001f,
    0x0000_0020,
    0x0000_003f,
    0x0000_0040,
    0x0000_00ff,
    0x0000_03ff,
    0x0000_0400,
    0x0000_3c00,
    0x0000_7bff,
    0x0000_8000,
    0x0001_0000,
    0x000f_f3ff,
    0x0010_0000,
    0x007f_f3ff,
    0x0080_0000,
    0x3300_0000,
    0x3880_0000,
    0x3f00_0000,
    0x3f80_0000,
    0x3fc0_0000,
    0x3ff0_0000,
    0x4020_0000,
    0x41e0_0000,
    0x477f_f000,
    0x4b00_0001,
    0x4f00_0000,
    0x4f80_0000,
    0x7bff_7bff,
    0x0400_0001,
    0x3c00_bc00,
    0x3800_4100,
];

const OTHERS: [u32; 14] = [
    0x0000_7c00,
    0x0000_7c01,
    0x0000_7e00,
    0x0000_7fff,
    0x0000_ffff,
    0x00ff_ffff,
    0x7c00_fc00,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc0_0000,
    0x7fef_ffff,
    0x7ff0_0000,
    0x7fff_ffff,
];

/// One NaN result sends a whole wave down the lane-by-lane path, so most kinds of input avoid them.
const KINDS: [fn(&mut Random) -> u32; 6] = [
    |random| pick(random, &[&FINITE[..], &OTHERS].concat()) | random.random::<u32>() & 1 << 31,
    |random| pick(random, &FINITE) | random.random::<u32>() & 1 << 31,
    |random| pick(random, &FINITE),
    |random| random.random::<u32>() & 0x0fff_0fff | 0x3000_3000,
    |random| random.random::<u32>() & 0xfbff_fbff,
    |random| random.random(),
];

pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    *choices.choose(random).expect("there is a choice")
}

/// Rows to choose from, made once because an unoptimised generator is slow.
pub struct Stock {
    /// By kind.
    values: Vec<Vec<Row>>,
    garbage: Vec<Row>,
}

impl Stock {
    pub fn new(random: &mut Random) -> Stock {
        const ROWS: usize = 48;
        let mut rows = |word: fn(&mut Random) -> u32| -> Vec<Row> {
            (0..ROWS).map(|_| std::array::from_fn(|_| word(random))).collect()
        };
        let values = KINDS.map(&mut rows).into();
        let garbage = rows(|random| {
            let bits: [u32; 3] = random.random();
            let some = [!0, 0xffff, 0xffff_0000, 0xff, 0xff00_0000, 1 << (bits[0] % 32), bits[1] & bits[2]];
            if random.random_ratio(1, 3) { pick(random, &some) } else { 0 }
        });
        Stock { values, garbage }
    }

    /// Rows of one kind.
    pub fn values(&self, random: &mut Random) -> &[Row] {
        self.values.choose(random).expect("there are kinds")
    }

    pub fn garbage(&self, random: &mut Random) -> Row {
        pick(random, &self.garbage)
    }
}
