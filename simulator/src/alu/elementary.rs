//! Elementary functions without branches or library calls, so that they vectorise and agree on every host.
//!
//! Those on f64 serve f32 and f16 arguments, for which their 50 or so good bits round correctly.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::Mode;
use super::format::{F16, Float, FloatFormat};
use super::kernel::{Kernel, arithmetic, lanewise};
use super::number::{Integer, Number, Real, Single, choose};
use super::rounding::{Directed, Rounding};
use crate::fuse::fusable;

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// The coefficients of every `stride`th power, from `first`, in the series of `exp(scale * x)`.
const fn taylor<const N: usize>(scale: f64, first: usize, stride: usize) -> [f64; N] {
    let (mut coefficients, mut term, mut power) = ([0.0; N], 1.0, 0);
    while power < first + stride * N {
        if power >= first && (power - first).is_multiple_of(stride) {
            coefficients[(power - first) / stride] = term;
        }
        power += 1;
        term *= scale / power as f64;
    }
    coefficients
}

/// Adding this rounds a small number to an integer, and leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    let x = x.clamp(-200.0, 200.0);
    let rounded = x + ROUNDER;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    polynomial(x - (rounded - ROUNDER), const { taylor::<14>(LN_2, 0, 1) }) * power
}

#[inline(always)]
pub fn log2(x: f64) -> f64 {
    const ATANH: [f64; 11] = {
        let (mut coefficients, mut i) = ([0.0; 11], 0);
        while i < coefficients.len() {
            coefficients[i] = 2.0 * LOG2_E / (2 * i + 1) as f64;
            i += 1;
        }
        coefficients
    };
    // The significand is taken around 1, where the series is short.
    let exponent = (x.to_bits().wrapping_sub((SQRT_2 / 2.0).to_bits()) as i64) >> 52;
    let significand = f64::from_bits(x.to_bits().wrapping_sub((exponent << 52) as u64));
    let ratio = (significand - 1.0) / (significand + 1.0);
    let logarithm = ratio.mul_add(polynomial(ratio * ratio, ATANH), f64::from(exponent as i32));
    match x {
        0.0 => f64::NEG_INFINITY,
        f64::INFINITY => x,
        _ if x > 0.0 => logarithm,
        _ => f64::NAN,
    }
}

/// For at most a quarter of a turn either way.
#[inline(always)]
fn small_sine(turns: f64) -> f64 {
    turns * polynomial(-turns * turns, const { taylor::<11>(TAU, 1, 2) })
}

#[inline(always)]
pub fn sine(turns: f64) -> f64 {
    let near = turns - turns.round_ties_even();
    let folded = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    if turns == 0.0 { turns } else { small_sine(folded) }
}

#[inline(always)]
pub fn cosine(turns: f64) -> f64 {
    small_sine(0.25 - (turns - turns.round_ties_even()).abs())
}

pub trait Elementary: Float {
    fn reciprocal_root_kernel() -> Kernel;
    fn reciprocal_root(self) -> Self;
}

impl Elementary for F16 {
    fn reciprocal_root_kernel() -> Kernel {
        arithmetic(F16::reciprocal_root)
    }

    #[inline(always)]
    fn reciprocal_root(self) -> F16 {
        F16::from_f32(self.to_f32().reciprocal_root())
    }
}

impl Elementary for f32 {
    fn reciprocal_root_kernel() -> Kernel {
        fusable!(lanewise, |a: f32| single_reciprocal_root(a))
    }

    #[inline(always)]
    fn reciprocal_root(self) -> f32 {
        single_reciprocal_root(self)
    }
}

impl Elementary for f64 {
    fn reciprocal_root_kernel() -> Kernel {
        fusable!(arithmetic, |a: f64| double_reciprocal_root(a))
    }

    #[inline(always)]
    fn reciprocal_root(self) -> f64 {
        double_reciprocal_root(self)
    }
}

/// One step of Halley's method on the exact residual, which makes a close estimate of 1/sqrt(x) correct.
#[inline(always)]
fn refine_root<R: Real>(x: R, estimate: R) -> R {
    let root = x.times(estimate);
    let residual = root.minus_product(x, estimate).fma(estimate, R::of(1.0).minus_product(root, estimate));
    let correction = residual.times(residual).fma(R::of(0.375), residual.times(R::of(0.5)));
    estimate.fma(correction, estimate)
}

/// For all but denormal numbers. The host's own root and division are far slower.
#[inline(always)]
fn single_reciprocal_root<S: Single>(x: S) -> S {
    let (word, bits) = (x.word(), <S::Bits as Integer>::of);
    let mut estimate = S::from_word(bits(0x5f37_5a86).minus(word >> 1));
    for _ in 0..3 {
        let residual = S::of(1.0).minus_product(x.times(estimate), estimate);
        estimate = S::of(0.5).times(estimate).fma(residual, estimate);
    }
    let (infinity, magnitude) = (bits(FloatFormat::F32.infinity()), word & bits(FloatFormat::F32.sign() - 1));
    let nan = choose(
        infinity.is_below(magnitude),
        word | bits(FloatFormat::F32.quiet()),
        bits(FloatFormat::F32.default_nan()),
    );
    // A zero gives an infinity, and the other way round.
    let special = choose(magnitude.is_nonzero() & !word.equals(infinity), nan, word ^ infinity);
    let is_positive_number = word.minus(bits(1)).is_below(bits(FloatFormat::F32.infinity() - 1));
    choose(is_positive_number, refine_root(x, estimate), S::from_word(special))
}

#[inline(always)]
fn double_reciprocal_root<R: Real>(x: R) -> R {
    let estimate = R::of(1.0).over(x.root());
    choose(R::of(0.0).is_below(x) & x.is_below(R::of(f64::INFINITY)), refine_root(x, estimate), estimate)
}

/// The 1,201 bits of 2/pi that hardware has.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// A run of 53 bits of 2/pi, with its weight. The first that matters for reducing `angle` is segment 0.
pub fn two_over_pi(angle: f64, segment: u32) -> f64 {
    const TOWARD_ZERO: Mode = Mode(0xf);
    let exponent = angle.biased_exponent();
    let skipped = 53 * segment as i32 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let bits = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - 53);
    Directed::ldexp(bits as f64, -53 - skipped + if exponent >= 1968 { 128 } else { 0 }, TOWARD_ZERO)
}
