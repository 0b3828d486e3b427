//! The helpers around a Newton-Raphson division. The manuals' pseudocode for them is wrong in its tests
//! for denormals and in its scale factor; these rules make LLVM's sequence round correctly.

use super::format::{Float, FloatFormat, Mode};
use super::kernel::{Flush, Kernel, easy_or_exact, usual_or_exact};
use super::rounding::{self, Rounding};

pub fn kernel<F: Float, R: Rounding>(stem: &str) -> Option<Kernel> {
    let is_scaled = const { !matches!(F::FORMAT, FloatFormat::F16) };
    Some(match stem {
        "div_scale" if is_scaled => usual_or_exact(leave_middling::<F>, scale::<F, R>),
        "div_fmas" if is_scaled => easy_or_exact(
            |a: F, b: F, c: F, scaled: bool, mode| {
                if scaled { F::default_nan() } else { R::fma(a, b, c, mode) }
            },
            unscale::<F>,
        )
        .flush(Flush::ResultByMode),
        "div_fixup" => easy_or_exact(fix_up_ordinary::<F>, fix_up::<F>).flush(Flush::Never),
        _ => return None,
    })
}

/// The power of two by which operands are moved away from the ends of the range.
const fn step(format: FloatFormat) -> i32 {
    2 * format.width() as i32
}

/// Operands in the middle quarter of the exponent range need no scaling.
#[inline(always)]
fn leave_middling<F: Float>(value: F, denominator: F, numerator: F, _: Mode) -> (F, bool) {
    let reach = F::FORMAT.bias() / 4;
    let (low, high) = (F::power_of_two(-reach).raw(), F::power_of_two(reach).raw());
    let is_middling = |operand: F| (low <= operand.magnitude()) & (operand.magnitude() <= high);
    (if is_middling(denominator) & is_middling(numerator) { value } else { F::default_nan() }, false)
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

fn unscale<F: Float>(a: F, b: F, quotient: F, scaled: bool, mode: Mode) -> F {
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
fn fix_up_ordinary<F: Float>(quotient: F, denominator: F, numerator: F, _: Mode) -> F {
    let is_normal = |value: F| value.is_number() & (value.biased_exponent() != 0);
    if is_normal(denominator) & numerator.is_zero() {
        with_sign(F::constant(0), denominator, numerator)
    } else if is_normal(denominator)
        & is_normal(numerator)
        & quotient.is_number()
        & !underflows(denominator, numerator)
    {
        with_sign(quotient.magnitude(), denominator, numerator)
    } else {
        F::default_nan()
    }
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
