//! The helpers around a Newton-Raphson division. The manuals' pseudocode for them is wrong in its tests
//! for denormals and in its scale factor; these rules make LLVM's sequence round correctly.

use super::format::{Float, FloatFormat, Mode};
use super::kernel::{Flush, Kernel, easy_or_exact, usual_or_exact};
use super::number::{Real, Truth, choose};
use super::rounding::{self, Rounding};
use crate::fuse::fusable;

pub fn kernel<F: Float, R: Rounding>(stem: &str) -> Option<Kernel> {
    Some(match stem {
        "div_scale" if const { is_scaled::<F>() } => fusable!(
            usual_or_exact,
            |value: F, below: F, above: F, _mode: Mode| leave_middling(F::FORMAT, value, below, above),
            scale::<F, R>
        ),
        "div_fixup" => fusable!(
            easy_or_exact,
            |quotient: F, below: F, above: F, _mode: Mode| fix_up_ordinary(F::FORMAT, quotient, below, above),
            fix_up::<F>
        )
        .flush(Flush::Never),
        _ => return None,
    })
}

/// The format has `div_scale` and `div_fmas`.
pub const fn is_scaled<F: Float>() -> bool {
    !matches!(F::FORMAT, FloatFormat::F16)
}

/// The power of two by which operands are moved away from the ends of the range.
const fn step(format: FloatFormat) -> i32 {
    2 * format.width() as i32
}

/// Operands in the middle quarter of the exponent range need no scaling.
#[inline(always)]
fn leave_middling<R: Real>(format: FloatFormat, value: R, denominator: R, numerator: R) -> (R, R::Truth) {
    let (low, high) = (f64::power_of_two(-format.bias() / 4), f64::power_of_two(format.bias() / 4));
    let are_middling = denominator.size().is_between(low, high) & numerator.size().is_between(low, high);
    (choose(are_middling, value, R::of(f64::NAN)), R::Truth::never())
}

/// Scales `value`, which is the denominator or the numerator, and says if the quotient will need scaling back.
#[inline(always)]
fn scale<F: Float, R: Rounding>(value: F, denominator: F, numerator: F, mode: Mode) -> (F, bool) {
    let (step, top) = (step(F::FORMAT), 2 * F::FORMAT.bias() - 1);
    let wide_gap = 3 * (F::FORMAT.bias() + 1) / 4;
    let (below, above) = (denominator.biased_exponent(), numerator.biased_exponent());
    let (is_huge, is_tiny) = (above - below >= wide_gap, below - above >= wide_gap);
    // The steps for the denominator and for the numerator. The quotient changes if they differ.
    let (for_denominator, for_numerator) = if is_huge {
        (step, 0)
    } else if below == 0 {
        (step, step)
    } else if below >= top {
        (-step, if is_tiny { 0 } else { -step })
    } else if is_tiny {
        (0, step)
    } else if above <= [0, 24, 53][F::FORMAT as usize] {
        (step, step)
    } else {
        (0, 0)
    };
    let exponent = if value.raw() == denominator.raw() { for_denominator } else { for_numerator };
    let scaled = if denominator.is_zero() | numerator.is_zero() {
        F::default_nan()
    } else if value.is_not_a_number() {
        value.quieted()
    } else {
        R::mul(value, F::power_of_two(exponent), mode)
    };
    (scaled, for_denominator != for_numerator)
}

pub fn unscale<F: Float>(a: F, b: F, quotient: F, scaled: bool, mode: Mode) -> F {
    let step = if quotient.biased_exponent() > F::FORMAT.bias() { step(F::FORMAT) } else { -step(F::FORMAT) };
    let result = rounding::scaled_fma(a, b, quotient, if scaled { step } else { 0 }, mode);
    match [a, b, quotient].into_iter().find(|operand| operand.is_not_a_number()) {
        Some(nan) => nan.quieted(),
        None if result.is_not_a_number() => F::default_nan(),
        None => result,
    }
}

#[inline(always)]
fn underflows<F: Float>(denominator: F, numerator: F) -> bool {
    let range = F::FORMAT.bias() + F::FORMAT.fraction_bits() as i32;
    F::FORMAT != FloatFormat::F16 && denominator.biased_exponent() - numerator.biased_exponent() > range
}

#[inline(always)]
fn with_sign<F: Float>(magnitude: F::Raw, denominator: F, numerator: F) -> F {
    F::from_raw(magnitude | denominator.sign() ^ numerator.sign())
}

#[inline(always)]
fn fix_up_ordinary<R: Real>(format: FloatFormat, quotient: R, denominator: R, numerator: R) -> R {
    let (least, top) = (f64::power_of_two(1 - format.bias()), f64::power_of_two(format.bias()));
    let (below, above, size) = (denominator.size(), numerator.size(), quotient.size());
    let sign = denominator.xor(numerator).signed_zero();
    let is_far_from_underflow = below.is_at_most(above.times(R::of(top)));
    let is_ordinary = above.is_between(least, top) & size.is_at_most(R::of(top)) & is_far_from_underflow;
    let nan = R::of(f64::NAN);
    let result = choose(above.equals(R::of(0.0)), sign, choose(is_ordinary, size.or(sign), nan));
    choose(below.is_between(least, top), result, nan)
}

fn fix_up<F: Float>(quotient: F, denominator: F, numerator: F, mode: Mode) -> F {
    let [denominator, numerator] =
        [denominator, numerator].map(|value| value.flushed_if(!mode.keeps_input_denormals(F::FORMAT)));
    let negative = denominator.sign() != numerator.sign();
    if numerator.is_not_a_number() {
        numerator.quieted()
    } else if denominator.is_not_a_number() {
        denominator.quieted()
    } else if denominator.is_zero() && numerator.is_zero()
        || denominator.is_infinity() && numerator.is_infinity()
    {
        F::default_nan()
    } else if denominator.is_zero() || numerator.is_infinity() {
        with_sign(F::constant(F::FORMAT.infinity()), denominator, numerator)
    } else if numerator.is_zero() || denominator.is_infinity() {
        with_sign(F::constant(0), denominator, numerator)
    } else if underflows(denominator, numerator) {
        rounding::underflow::<F>(negative, mode).flushed_if(!mode.keeps_output_denormals(F::FORMAT))
    } else if !quotient.is_number() {
        rounding::overflow(negative, mode)
    } else {
        with_sign(quotient.magnitude(), denominator, numerator)
    }
}
