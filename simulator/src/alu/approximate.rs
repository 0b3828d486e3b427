//! Moves the results that hardware only approximates by an ulp, to expose code that depends on them.
//!
//! An inexact result becomes the neighbour on the other side of the true value. Its error stays below the one
//! ulp that the manuals allow, so correct code still works.

use super::elementary;
use super::format::{Float, FloatFormat};
use super::kernel::{Kernel, serial};
use super::value::Imm;

type Function = fn(f64) -> f64;

const FUNCTIONS: [(&str, Function); 7] = [
    ("rcp", f64::recip),
    ("sqrt", f64::sqrt),
    ("rsq", |x| x.sqrt().recip()),
    ("exp", elementary::exp2),
    ("log", elementary::log2),
    ("sin", elementary::sine),
    ("cos", elementary::cosine),
];

/// For a mnemonic without its `v_`: a kernel that takes the source and the correctly rounded result.
pub fn shift(name: &str, format: FloatFormat) -> Option<Kernel> {
    let (stem, _) = name.split_once('_')?;
    let function = FUNCTIONS.iter().position(|&(known, _)| known == stem)?;
    let kernel = match format {
        // Hardware is within 0.51 ulp here, and LLVM takes that for correctly rounded.
        FloatFormat::F16 => return None,
        FloatFormat::F32 => serial(other_neighbour),
        FloatFormat::F64 => serial(|_: f64, rounded: f64| shift_long_result(rounded)),
    };
    Some(kernel.with(function as u32))
}

fn other_neighbour(source: f32, rounded: f32, Imm(function): Imm) -> f32 {
    let truth = FUNCTIONS[function as usize].1(source.wide());
    let excess = rounded.wide().abs() - truth.abs();
    let is_inexact = excess.abs() > truth.abs() * f64::power_of_two(-48);
    // Results that are flushed, clamped or out of range are no rounding of the function.
    if !is_inexact || !rounded.is_normal() || truth as f32 != rounded {
        return rounded;
    }
    let other = f32::from_bits(if excess > 0.0 { rounded.to_bits() - 1 } else { rounded.to_bits() + 1 });
    if other.is_normal() { other } else { rounded }
}

/// Hardware gets only as many bits of an f64 right as an f32 has. A result with no more than those is exact.
fn shift_long_result(rounded: f64) -> f64 {
    let is_long = rounded.to_bits().trailing_zeros() < 29;
    if is_long && rounded.is_normal() { f64::from_bits(rounded.to_bits() ^ 1) } else { rounded }
}
