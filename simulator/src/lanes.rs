//! Rows of 64 lanes, and the few vector operations that the compiler does not find by itself.

use std::ops::{Deref, DerefMut};

use bytemuck::{cast, cast_ref};
use fearless_simd::{i32x16, mask32x16, prelude::*, u32x16};

use crate::vectors::{Vectors, each_chunk};

pub const LANES: usize = 64;
pub const ALL_LANES: u64 = !0;

/// Lanes are moved sixteen at a time, which is one AVX-512 register.
pub const CHUNK: usize = 16;
pub const CHUNKS: usize = LANES / CHUNK;

pub type Words = [u32; LANES];
pub type Chunk = [u32; CHUNK];

/// One vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(64))]
pub struct Row(pub Words);

impl Row {
    pub const ZERO: Row = Row::splat(0);

    pub const fn splat(word: u32) -> Row {
        Row([word; LANES])
    }

    pub fn from_fn(word: impl FnMut(usize) -> u32) -> Row {
        Row(std::array::from_fn(word))
    }
}

impl Deref for Row {
    type Target = Words;

    #[inline(always)]
    fn deref(&self) -> &Words {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Words {
        &mut self.0
    }
}

/// The numbers of the lanes in `mask`, lowest first.
#[inline(always)]
pub fn each(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lowest lane in `mask`, or lane 0 if there is none.
#[inline(always)]
pub fn first(mask: u64) -> usize {
    mask.trailing_zeros() as usize % LANES
}

#[inline(always)]
pub fn has(mask: u64, lane: usize) -> bool {
    mask >> lane & 1 != 0
}

/// The mask of the lowest `count` bits.
#[inline(always)]
pub fn low_bits(count: u32) -> u64 {
    !ALL_LANES.unbounded_shl(count)
}

/// Every lane of each quad that has a lane in `mask`.
#[inline(always)]
pub fn whole_quads(mask: u64) -> u64 {
    let pairs = mask | mask >> 1;
    ((pairs | pairs >> 2) & 0x1111_1111_1111_1111) * 0xf
}

pub fn mask_where(mut test: impl FnMut(usize) -> bool) -> u64 {
    (0..LANES).fold(0, |mask, lane| mask | u64::from(test(lane)) << lane)
}

#[inline(always)]
pub fn chunks(words: &Words) -> &[Chunk; CHUNKS] {
    cast_ref(words)
}

#[inline(always)]
pub fn vector<S: Simd>(simd: S, chunk: &Chunk) -> u32x16<S> {
    u32x16::load_array_ref(simd, chunk)
}

#[inline(always)]
pub fn chunk_mask<S: Simd>(simd: S, mask: u64, chunk: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, mask >> (CHUNK * chunk))
}

#[inline(always)]
pub fn select<S: Simd>(simd: S, mask: u64, on: &Words, off: &Words) -> Words {
    Vectors::load(simd, on).select(mask, Vectors::load(simd, off)).words()
}

/// Writes the lanes of `mask`.
#[inline(always)]
pub fn merge<S: Simd>(simd: S, row: &mut Row, words: Words, mask: u64) {
    Vectors::load(simd, &words).merge_into(row, mask);
}

/// -1 for each lane in `mask`, and 0 for the others.
#[inline(always)]
pub fn expand<S: Simd>(simd: S, mask: u64) -> [i32; LANES] {
    let mut out = [[0; CHUNK]; CHUNKS];
    for (i, out) in out.iter_mut().enumerate() {
        *out = chunk_mask(simd, mask, i).to_vector().to_array();
    }
    cast(out)
}

/// The mask of the negative lanes.
#[inline(always)]
pub fn signs<S: Simd>(simd: S, flags: &[i32; LANES]) -> u64 {
    let mut mask = 0;
    for (i, chunk) in cast_ref::<_, [[i32; CHUNK]; CHUNKS]>(flags).iter().enumerate() {
        mask |= i32x16::load_array_ref(simd, chunk).simd_lt(0).to_bitmask() << (CHUNK * i);
    }
    mask
}

#[inline(always)]
pub fn any_negative<S: Simd>(simd: S, flags: &[i32; LANES]) -> bool {
    let chunks = cast_ref::<_, [[i32; CHUNK]; CHUNKS]>(flags);
    let [a, b, c, d] = each_chunk!(i => i32x16::load_array_ref(simd, &chunks[i]).simd_lt(0));
    (a | b | c | d).any_true()
}

#[inline(always)]
pub fn map(words: &Words, f: impl Fn(u32) -> u32) -> Words {
    let mut out = [0; LANES];
    for lane in 0..LANES {
        out[lane] = f(words[lane]);
    }
    out
}

#[inline(always)]
pub fn zip_with(a: &Words, b: &Words, f: impl Fn(u32, u32) -> u32) -> Words {
    let mut out = [0; LANES];
    for lane in 0..LANES {
        out[lane] = f(a[lane], b[lane]);
    }
    out
}

#[inline(always)]
pub fn join<S: Simd>(simd: S, low: &Words, high: &Words) -> [u64; LANES] {
    let mut out = [[[0; CHUNK]; 2]; CHUNKS];
    for (i, out) in out.iter_mut().enumerate() {
        let (first, second) = vector(simd, &chunks(low)[i]).interleave(vector(simd, &chunks(high)[i]));
        *out = [first.to_array(), second.to_array()];
    }
    cast(out)
}

#[inline(always)]
pub fn split<S: Simd>(simd: S, pairs: &[u64; LANES]) -> [Words; 2] {
    let mut out = [[[0; CHUNK]; CHUNKS]; 2];
    for (i, [first, second]) in cast_ref::<_, [[Chunk; 2]; CHUNKS]>(pairs).iter().enumerate() {
        let (low, high) = vector(simd, first).deinterleave(vector(simd, second));
        (out[0][i], out[1][i]) = (low.to_array(), high.to_array());
    }
    cast(out)
}

/// For each lane, the lane of `table` that the low six bits of `indices` name.
#[inline(always)]
pub fn look_up<S: Simd>(simd: S, table: &Words, indices: &Words) -> Words {
    let [a, b, c, d] = chunks(table);
    let mut out = [[0; CHUNK]; CHUNKS];
    for (out, indices) in out.iter_mut().zip(chunks(indices)) {
        let upper = (vector(simd, indices) & 32).simd_eq(32);
        let (low, high) = (look_up_32(simd, a, b, indices), look_up_32(simd, c, d, indices));
        *out = upper.select(vector(simd, &high), vector(simd, &low)).to_array();
    }
    cast(out)
}

#[inline(always)]
fn look_up_32<S: Simd>(simd: S, low: &Chunk, high: &Chunk, indices: &Chunk) -> Chunk {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        fearless_simd::kernel!(
            #[inline(always)]
            fn permute(_avx512: Avx512, low: Chunk, high: Chunk, indices: Chunk) -> Chunk {
                cast(std::arch::x86_64::_mm512_permutex2var_epi32(cast(low), cast(indices), cast(high)))
            }
        );
        return permute(avx512, *low, *high, *indices);
    }
    let table: [u32; 2 * CHUNK] = cast([*low, *high]);
    indices.map(|index| table[index as usize % table.len()])
}
