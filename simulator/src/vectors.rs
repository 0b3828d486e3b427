//! A row held in the host's vector registers.
//!
//! Nothing here takes a closure: one that is not inlined loses the SIMD level of its handler. An
//! unoptimised build inlines none of it, because that would take a megabyte of stack for one memory operation.

use std::hint::cold_path;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Shl, Shr, Sub};

use bytemuck::cast;
use fearless_simd::{prelude::*, u32x16};

use crate::lanes::{self, CHUNK, CHUNKS, LANES, Row, Words};

/// An array with an expression's value for each chunk.
macro_rules! each_chunk {
    ($chunk:ident => $value:expr) => {
        each_chunk!($chunk => $value; 0 1 2 3)
    };
    ($chunk:ident => $value:expr; $($index:literal)*) => {
        [$({
            let $chunk: usize = $index;
            $value
        }),*]
    };
}

pub(crate) use each_chunk;

#[derive(Clone, Copy)]
pub struct Vectors<S: Simd>(pub [u32x16<S>; CHUNKS]);

#[cfg_attr(not(debug_assertions), inline(always))]
fn joined([a, b, c, d]: [u64; CHUNKS]) -> u64 {
    a | b << CHUNK | c << (2 * CHUNK) | d << (3 * CHUNK)
}

impl<S: Simd> Vectors<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load(simd: S, words: &Words) -> Self {
        Vectors(each_chunk!(i => lanes::vector(simd, &lanes::chunks(words)[i])))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn splat(simd: S, word: u32) -> Self {
        Vectors([u32x16::splat(simd, word); CHUNKS])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn lane_ids(simd: S) -> Self {
        const IDS: Words = {
            let (mut ids, mut lane) = ([0; LANES], 0);
            while lane < LANES {
                ids[lane] = lane as u32;
                lane += 1;
            }
            ids
        };
        Self::load(simd, &IDS)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn simd(self) -> S {
        self.0[0].simd
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn words(self) -> Words {
        cast(each_chunk!(i => self.0[i].to_array()))
    }

    /// The value in the lowest of `lanes`.  A short cut for lane 0 would make the compiler take vectors apart.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn leader(self, lanes: u64) -> u32 {
        self.words()[lanes::first(lanes)]
    }

    /// These values in the lanes of `mask`, and `others` elsewhere.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn select(self, mask: u64, others: Self) -> Self {
        Vectors(each_chunk!(i => lanes::chunk_mask(self.simd(), mask, i).select(self.0[i], others.0[i])))
    }

    /// Writes the lanes of `mask`. The store is whole, because a load cannot forward from a masked one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn merge_into(self, row: &mut Row, mask: u64) {
        let mut merged = self;
        if mask != lanes::ALL_LANES {
            cold_path();
            merged = self.select(mask, Self::load(self.simd(), row));
        }
        row.0 = merged.words();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn min(self, limit: u32) -> Self {
        Vectors(each_chunk!(i => self.0[i].min(limit)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn max(self, other: Self) -> Self {
        Vectors(each_chunk!(i => self.0[i].max(other.0[i])))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn greatest(self) -> u32 {
        let [a, b, c, d] = self.0;
        a.max(b).max(c.max(d)).reduce_max()
    }

    /// The mask of the lanes that are at most `limit`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn at_most(self, limit: u32) -> u64 {
        joined(each_chunk!(i => self.0[i].simd_le(limit).to_bitmask()))
    }

    /// Zero outside `lanes`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn only(self, lanes: u64) -> Self {
        if lanes == lanes::ALL_LANES {
            return self;
        }
        cold_path();
        self.select(lanes, Self::splat(self.simd(), 0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn are_zero(self, lanes: u64) -> bool {
        let [a, b, c, d] = self.only(lanes).0;
        (a | b | c | d).simd_eq(0).all_true()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn are_at_most(self, limit: u32, lanes: u64) -> bool {
        let [a, b, c, d] = self.only(lanes).0;
        a.max(b).max(c.max(d)).simd_le(limit).all_true()
    }

    /// The mask of the lanes that are equal.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn equal(self, other: Self) -> u64 {
        joined(each_chunk!(i => self.0[i].simd_eq(other.0[i]).to_bitmask()))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn equal_to(self, word: u32) -> u64 {
        self.equal(Self::splat(self.simd(), word))
    }
}

/// Sums and products wrap.
macro_rules! operators {
    ($($trait:ident $method:ident),*; $($shift:ident $shift_method:ident),*) => {
        $(impl<S: Simd> $trait for Vectors<S> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: Self) -> Self {
                Vectors(each_chunk!(i => self.0[i].$method(other.0[i])))
            }
        })*
        operators!($($trait $method,)* $($shift $shift_method),*);
    };
    ($($trait:ident $method:ident),*) => {
        $(impl<S: Simd> $trait<u32> for Vectors<S> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: u32) -> Self {
                Vectors(each_chunk!(i => self.0[i].$method(other)))
            }
        })*
    };
}

operators!(Add add, Sub sub, Mul mul, BitAnd bitand, BitOr bitor, BitXor bitxor; Shl shl, Shr shr);
