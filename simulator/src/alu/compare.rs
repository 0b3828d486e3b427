//! Vector comparisons. Swapped operands and an inverted result give every predicate from a few.

use super::format::{F16, Float};
use super::kernel::{Flush, Kernel, Rule, frequent, lanewise};
use super::number::{Number, Truth};
use super::value::{Flag, Halves, Imm};
use crate::fuse::{Primitive, fusable};

/// For a name such as `nlt_f32`: the kernel, and whether its two operands must be swapped.
pub fn kernel(name: &str) -> Option<(Kernel, bool)> {
    let (predicate, operand_type) = name.split_once('_')?;
    match operand_type {
        "f16" => float::<F16>(predicate),
        "f32" => float::<f32>(predicate),
        "f64" => float::<f64>(predicate),
        "u16" => integer(predicate, equal::<u16>(), less::<u16>().bitwise()),
        "i16" => integer(predicate, equal::<u16>(), less::<i16>()),
        "u32" => integer(predicate, equal::<u32>(), less::<u32>().bitwise()),
        "i32" => integer(predicate, equal::<u32>(), less::<i32>()),
        "u64" => integer(predicate, equal_wide(), less_wide::<0>().bitwise()),
        "i64" => integer(predicate, equal_wide(), less_wide::<{ 1 << 31 }>()),
        _ => None,
    }
}

#[inline(always)]
fn unless<T: Truth>(Imm(inverted): Imm, holds: T) -> Flag<T> {
    Flag(holds ^ (inverted != 0))
}

fn never() -> Kernel {
    lanewise(|inverted| unless(inverted, false))
}

fn equal<T: Primitive + Number<Truth = bool>>() -> Kernel {
    fusable!(frequent, |a: T, b: T, inverted: Imm| unless(inverted, a.equals(b)))
}

fn less<T: Primitive + Number<Truth = bool>>() -> Kernel {
    fusable!(frequent, |a: T, b: T, inverted: Imm| unless(inverted, a.is_below(b)))
}

fn equal_wide() -> Kernel {
    fusable!(lanewise, |a: Halves, b: Halves, inverted: Imm| unless(
        inverted,
        a.low.equals(b.low) & a.high.equals(b.high)
    ))
}

fn less_wide<const SIGN: u32>() -> Kernel {
    fusable!(lanewise, |a: Halves, b: Halves, inverted: Imm| {
        let is_high_below = (a.high ^ SIGN).is_below(b.high ^ SIGN);
        unless(inverted, is_high_below | a.high.equals(b.high) & a.low.is_below(b.low))
    })
}

fn integer(predicate: &str, equal: Kernel, less: Kernel) -> Option<(Kernel, bool)> {
    let equal = equal.rule(Rule::Equality);
    Some(match predicate {
        "f" => (never(), false),
        "t" => (never().with(1), false),
        "eq" => (equal, false),
        "ne" => (equal.with(1), false),
        "lt" => (less, false),
        "gt" => (less, true),
        "ge" => (less.with(1), false),
        "le" => (less.with(1), true),
        _ => return None,
    })
}

fn float<F: Float>(predicate: &str) -> Option<(Kernel, bool)> {
    let (positive, inverted) = match predicate {
        "tru" => ("f", true),
        "u" => ("o", true),
        _ => predicate.strip_prefix('n').map_or((predicate, false), |positive| (positive, true)),
    };
    let kernel = match positive {
        "f" => never(),
        "lt" | "gt" => less::<F>(),
        "le" | "ge" => fusable!(frequent, |a: F, b: F, inverted: Imm| unless(inverted, a.is_at_most(b))),
        "eq" => fusable!(lanewise, |a: F, b: F, inverted: Imm| unless(inverted, a.equals(b))),
        "lg" => {
            lanewise(|a: F, b: F, inverted| unless(inverted, (a.wide() < b.wide()) | (a.wide() > b.wide())))
        }
        "o" => {
            lanewise(|a: F, b: F, inverted| unless(inverted, !(a.is_not_a_number() | b.is_not_a_number())))
        }
        "class" => lanewise(|a: F, classes: u32| Flag(classes >> class(a) & 1 != 0))
            .reading(1, 0x3ff)
            .flush(Flush::Never),
        _ => return None,
    };
    Some((kernel.with(inverted.into()), matches!(positive, "gt" | "ge")))
}

/// The NaNs are classes 0 and 1, and the numbers follow in their order, from 2 for -inf to 9 for +inf.
#[inline(always)]
fn class<F: Float>(a: F) -> u32 {
    let size = u32::from(!a.is_zero()) + u32::from(a.biased_exponent() != 0) + u32::from(a.is_infinity());
    match (a.is_not_a_number(), a.sign() != F::constant(0)) {
        (true, _) => u32::from(!a.is_signalling()),
        (false, true) => 5 - size,
        (false, false) => 6 + size,
    }
}
