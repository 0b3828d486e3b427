//! The types of matrix elements. An f64 holds any of them exactly, and any product of the narrow ones.

use std::sync::LazyLock;

use crate::alu::small_float::Codec;
use crate::alu::{F16, Float};
use crate::lanes::{LANES, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Float(Codec),
    /// An f32 of which ten fraction bits count.
    Xf32,
    F64,
    I8,
    I32,
}

pub type Column = [f64; LANES];

impl Element {
    const OTHERS: [Element; 4] = [Element::Xf32, Element::F64, Element::I8, Element::I32];

    pub fn code(self) -> u8 {
        match self {
            Element::Float(codec) => (Self::OTHERS.len() + codec as usize) as u8,
            _ => Self::OTHERS.iter().take_while(|&&other| other != self).count() as u8,
        }
    }

    #[inline(always)]
    pub fn with_code(code: u8) -> Element {
        match usize::from(code).checked_sub(Self::OTHERS.len()) {
            Some(index) => Element::Float(Codec::nth(index)),
            None => Self::OTHERS[usize::from(code)],
        }
    }

    #[inline(always)]
    pub fn width(self) -> usize {
        match self {
            Element::Float(codec) => codec.width() as usize,
            Element::I8 => 8,
            Element::Xf32 | Element::I32 => 32,
            Element::F64 => 64,
        }
    }

    /// The values that start at bit `shift` of `low`, and may go on in `high`.
    #[inline(always)]
    pub fn decode(self, [low, high]: [&Words; 2], shift: u32, flushes: bool) -> Column {
        let word = |lane: usize| low[lane] >> shift;
        let pair = |lane: usize| u64::from(high[lane]) << 32 | u64::from(low[lane]);
        let single = |bits: u32| f64::from(f32::from_bits(bits).flushed_if(flushes));
        match self {
            Element::Float(Codec::F32) => column(|lane| single(low[lane])),
            Element::Float(Codec::Bf16) => column(|lane| single(word(lane) << 16)),
            Element::Float(Codec::F16) => {
                column(|lane| F16::from_bits(word(lane)).flushed_if(flushes).wide())
            }
            Element::Float(codec) => {
                let values = &SMALL_FLOATS[codec as usize];
                column(|lane| values[usize::from((pair(lane) >> shift) as u8)])
            }
            Element::Xf32 => column(|lane| single(low[lane] & !0x1fff)),
            Element::F64 => column(|lane| f64::from_bits(pair(lane))),
            Element::I8 => column(|lane| (word(lane) as i8).into()),
            Element::I32 => column(|lane| (low[lane] as i32).into()),
        }
    }
}

/// For each format, the value of the low bits of every byte.
static SMALL_FLOATS: LazyLock<Vec<[f64; 256]>> = LazyLock::new(|| {
    (0..Codec::COUNT).map(|i| std::array::from_fn(|byte| Codec::nth(i).decode(byte as u32))).collect()
});

#[inline(always)]
fn column(value: impl Fn(usize) -> f64) -> Column {
    let mut column = [0.0; LANES];
    for (lane, slot) in column.iter_mut().enumerate() {
        *slot = value(lane);
    }
    column
}
