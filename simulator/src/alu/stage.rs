//! The steps before and after an operation that modifiers ask for, so that no opcode has to know them.

use isa_spec::{OutputScale, Select, Unused};

use super::format::{F16, Float, FloatFormat, Mode};
use super::integer;
use super::kernel::{Kernel, Shape, arithmetic, frequent, lanewise};
use super::number::{Integer, choose};
use super::value::{Halves, Imm, Uniform, Written};
use crate::fuse::{Primitive, fusable};

macro_rules! for_format {
    ($format:expr, $function:ident) => {
        match $format {
            FloatFormat::F16 => $function::<F16>(),
            FloatFormat::F32 => $function::<f32>(),
            FloatFormat::F64 => $function::<f64>(),
        }
    };
}

pub fn copy() -> Kernel {
    fusable!(frequent, |a: u32| a).bitwise().shape(Shape::Copy)
}

pub fn copy_pair() -> Kernel {
    fusable!(lanewise, |a: Halves| a).bitwise()
}

pub fn constant(word: u32) -> Kernel {
    fusable!(lanewise, |word: Imm| word.0).with(word)
}

pub fn broadcast() -> Kernel {
    fusable!(lanewise, |word: Uniform| word.0).bitwise().shape(Shape::Broadcast)
}

/// The second source in the lanes of the mask, and the first in the others.
pub fn select() -> Kernel {
    fusable!(frequent, |off: u32, on: u32, chosen: bool| choose(chosen, on, off)).bitwise()
}

/// Clears the bits of `sign` for `abs`, and then flips them for `neg`.
pub fn change_sign(sign: u32, abs: bool, neg: bool) -> Kernel {
    let kernel = match (abs, neg) {
        (true, true) => fusable!(lanewise, |a: u32, sign: Imm| a | sign.0),
        (true, false) => fusable!(lanewise, |a: u32, sign: Imm| a & !sign.0),
        (false, _) => fusable!(frequent, |a: u32, sign: Imm| a ^ sign.0),
    };
    kernel.with(sign).bitwise()
}

pub fn pack() -> Kernel {
    lanewise(integer::pack).bitwise()
}

/// The lowest bit of a part, and how many bits of a word are not in it.
fn span(part: Select) -> (u32, u32) {
    match part {
        Select::Byte(index) => (8 * u32::from(index), 24),
        Select::Word(index) => (16 * u32::from(index), 16),
        Select::Dword => (0, 0),
    }
}

/// Shifts left, right, and left again.
fn shifts(first: u32, second: u32, third: u32, signed: bool) -> Kernel {
    fn kernel<T: Written + Primitive + Integer>() -> Kernel {
        fusable!(lanewise, |a: T, by: Imm| a << (by.0 & 31) >> (by.0 >> 8 & 31) << (by.0 >> 16 & 31))
    }
    let kernel = if signed { kernel::<i32>() } else { kernel::<u32>() };
    kernel.with(first | second << 8 | third << 16).bitwise()
}

pub fn extract(part: Select, signed: bool) -> Kernel {
    let (offset, spare) = span(part);
    shifts(spare - offset, spare, 0, signed)
}

/// Puts the low bits of the first source in a part of the result. The second has the bits to preserve.
pub fn insert(part: Select, unused: Unused) -> Kernel {
    let (offset, spare) = span(part);
    match unused {
        Unused::Pad | Unused::SignExtend => shifts(spare, spare, offset, unused == Unused::SignExtend),
        Unused::Preserve => insert_field(offset, 32 - spare),
    }
}

pub fn insert_field(offset: u32, width: u32) -> Kernel {
    fusable!(lanewise, |new: u32, old: u32, mask: Imm| integer::inserted(new, old, mask))
        .with(u32::MAX >> (32 - width) << offset)
        .bitwise()
}

/// The low word of the first two sources as one value, shifted right by less than a word.
pub fn shift_pair(by: u32) -> Kernel {
    fusable!(lanewise, |low: u32, high: u32, by: Imm| integer::funnel(
        high,
        low,
        Integer::of(u64::from(by.0) % 32)
    ))
    .with(by)
    .bitwise()
}

pub fn flush(format: FloatFormat) -> Kernel {
    match format {
        FloatFormat::F16 => frequent(F16::flushed),
        FloatFormat::F32 => fusable!(frequent, |a: u32| FloatFormat::F32.flushed(a)),
        FloatFormat::F64 => lanewise(f64::flushed),
    }
}

/// Multiplies by 2, 4 or a half. Denormals and -0 become +0.
pub fn output_scale(format: FloatFormat, scale: OutputScale) -> Kernel {
    fn kernel<F: Float>() -> Kernel {
        arithmetic(|a: F, Imm(exponent)| {
            F::nearest((a.flushed().wide() + 0.0) * f64::power_of_two(exponent as i32)).flushed()
        })
    }
    let exponent: i32 = match scale {
        OutputScale::None => 0,
        OutputScale::Mul2 => 1,
        OutputScale::Mul4 => 2,
        OutputScale::Div2 => -1,
    };
    for_format!(format, kernel).with(exponent as u32)
}

pub fn clamp(format: FloatFormat, mode: Mode) -> Kernel {
    fn kernel<F: Float>() -> Kernel {
        lanewise(|a: F, mode: Mode| match a.wide() {
            value if value.is_nan() && !mode.clamps_nan_to_zero() => a,
            value if value > 1.0 => F::power_of_two(0),
            value if value > 0.0 => a,
            _ => F::with_bits(0),
        })
    }
    for_format!(format, kernel).with(mode.0)
}
