//! Where the elements of matrices are in a wave's registers.
//!
//! A lane's registers are a list of *items*, packed from bit 0 of the first. An instruction multiplies one
//! or several *blocks*, each with a square result.

use crate::lanes::LANES;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The rows, and the columns, of a block of the result.
    pub size: usize,
    pub blocks: usize,
}

impl Shape {
    /// How many adjacent lanes hold one column of A, or one row of B, of all blocks.
    #[inline(always)]
    pub fn span(self) -> usize {
        self.size * self.blocks
    }

    #[inline(always)]
    pub fn spans(self) -> usize {
        LANES / self.span()
    }

    /// The column of A, or the row of B, that the `span`th lanes have as an item. A lane has `items` of
    /// `width` bits, and with a byte or more to each, at most 128 bits of them are neighbours.
    #[inline(always)]
    pub fn depth(self, item: usize, span: usize, items: usize, width: usize) -> usize {
        let run = if width < 8 { items } else { items.min(128 / width) };
        (item / run * self.spans() + span) * run + item % run
    }

    /// The block and the row of the result that the `run`th `size` lanes have as an item.
    #[inline(always)]
    pub fn result_row(self, item: usize, run: usize, is_f64: bool) -> (usize, usize) {
        let height = if is_f64 { 1 } else { 4 };
        let blocks_abreast = LANES.div_ceil(self.size * self.size / height);
        let rows_abreast = LANES / self.size / blocks_abreast;
        let items_per_block = self.size / rows_abreast;
        let (stack, item) = (item / items_per_block, item % items_per_block);
        let band = item / height * rows_abreast + run / blocks_abreast;
        (stack * blocks_abreast + run % blocks_abreast, band * height + item % height)
    }

    /// The lane from which `cbsz` and `abid` make a lane take A: that of one block in each `2^cbsz`.
    pub fn lane_of_a(self, lane: usize, cbsz: u8, abid: u8) -> usize {
        let (block, sharers) = (lane / self.size % self.blocks, self.blocks.min(1 << cbsz));
        let chosen = block / sharers * sharers + usize::from(abid) % sharers;
        lane + chosen * self.size - block * self.size
    }
}

/// The lane from which `blgp` makes a lane take B.
pub fn lane_of_b(lane: usize, blgp: u8) -> usize {
    match usize::from(blgp) {
        0 => lane,
        half @ (1 | 2) => lane % 32 + 32 * (half - 1),
        3 => (lane + 16) % LANES,
        quarter => lane % 16 + 16 * (quarter % 4),
    }
}
