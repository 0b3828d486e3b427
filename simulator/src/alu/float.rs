//! Vector float arithmetic, written once for f16, f32 and f64.

use isa_spec::Generation;

use super::divide;
use super::elementary::{self, Elementary};
use super::format::{F16, Float, FloatFormat, Mode};
use super::kernel::{Flush, Kernel, arithmetic, easy_or_exact, lanewise, serial, serial_arithmetic};
use super::number::{Direction, Real, choose};
use super::rounding::{Directed, Nearest, Rounding};
use super::value::{Control, Value};
use crate::fuse::fusable;

/// The kernel for a mnemonic without its `v_`.
pub fn kernel(name: &str, mode: Mode, generation: Generation) -> Option<Kernel> {
    let kernel = match name {
        "ldexp_f16" => ldexp::<F16, i16>(mode),
        "ldexp_f32" => ldexp::<f32, i32>(mode),
        "ldexp_f64" => ldexp::<f64, i32>(mode),
        "frexp_exp_i16_f16" => lanewise(|a: F16| frexp(a).1 as i16),
        "frexp_exp_i32_f32" => frexp_exponent::<f32>(generation),
        "frexp_exp_i32_f64" => frexp_exponent::<f64>(generation),
        "trig_preop_f64" => serial(|a: f64, segment: Control<31>| elementary::two_over_pi(a, segment.0)),
        _ => match name.rsplit_once('_')? {
            (stem, "f16") => {
                typed::<F16>(stem, mode, generation).or_else(|| transcendental::<F16>(stem, generation))?
            }
            (stem, "f32") => typed::<f32>(stem, mode, generation)
                .or_else(|| transcendental::<f32>(stem, generation))
                .or_else(|| graphics(stem))?,
            (stem, "f64") => typed::<f64>(stem, mode, generation)?,
            _ => return None,
        },
    };
    Some(kernel.with(mode.0))
}

fn typed<F: Elementary>(stem: &str, mode: Mode, generation: Generation) -> Option<Kernel> {
    let rounds = match mode.rounds_plainly(F::FORMAT) {
        true => rounded::<F, Nearest>(stem),
        false => rounded::<F, Directed>(stem),
    };
    rounds
        .or_else(|| exact::<F>(stem, generation))
        .or_else(|| extremes::<F>(stem, generation))
        .or_else(|| roots::<F>(stem))
}

/// In DirectX 9, zero times anything is zero.
#[inline(always)]
fn legacy_mul<F: Float, R: Rounding>(a: F, b: F, mode: Mode) -> F {
    if a.is_zero() | b.is_zero() { F::with_bits(0) } else { R::mul(a, b, mode) }
}

#[inline(always)]
fn add_flushed<F: Float, R: Rounding>(product: F, c: F, mode: Mode) -> F {
    R::add(product.flushed(), c.flushed(), mode).flushed()
}

fn rounded<F: Float, R: Rounding>(stem: &str) -> Option<Kernel> {
    Some(match stem {
        "mad" if const { !matches!(F::FORMAT, FloatFormat::F64) } => R::kernel(|a: F, b: F, c: F, mode| {
            add_flushed::<F, R>(R::mul(a.flushed(), b.flushed(), mode), c, mode)
        })
        .flush(Flush::Never),
        // A tiny negative number would round up to 1, which is never a fraction.
        "fract" => R::kernel(|a: F, mode| {
            let (fraction, one) = (R::add(a, F::nearest(-a.wide().floor()), mode), F::power_of_two(0).raw());
            if fraction.raw() == one { F::from_raw(one - F::constant(1)) } else { fraction }
        }),
        "mul_legacy" => R::kernel(legacy_mul::<f32, R>),
        "mad_legacy" => R::kernel(|a: f32, b: f32, c: f32, mode| {
            add_flushed::<f32, R>(legacy_mul::<f32, R>(a.flushed(), b.flushed(), mode), c, mode)
        })
        .flush(Flush::Never),
        "mullit" => serial_arithmetic(|a: f32, b: f32, c: f32, mode| {
            let is_unlit = b.is_nan() || b <= f32::MIN || c.is_nan() || c <= 0.0;
            if is_unlit { f32::MIN } else { legacy_mul::<f32, R>(a, b, mode) }
        }),
        _ => return R::basic::<F>(stem).or_else(|| divide::kernel::<F, R>(stem)),
    })
}

fn ldexp<F: Float, E: Value + Into<i32>>(mode: Mode) -> Kernel {
    fn kernel<F: Float, E: Value + Into<i32>, R: Rounding>() -> Kernel {
        R::kernel(|a: F, exponent: E, mode| R::ldexp(a, exponent.into(), mode))
    }
    if mode.rounds_plainly(F::FORMAT) { kernel::<F, E, Nearest>() } else { kernel::<F, E, Directed>() }
}

/// As in C: zeros, infinities and NaNs are their own significands, with exponent 0.
#[inline(always)]
fn frexp<F: Float>(a: F) -> (F, i32) {
    let shift = if a.biased_exponent() == 0 { F::FORMAT.fraction_bits() as i32 } else { 0 };
    let normal = F::nearest(a.wide() * F::power_of_two(shift).wide());
    let significand =
        F::from_raw(normal.raw() & !F::constant(F::FORMAT.infinity()) | F::power_of_two(-1).raw());
    let exponent = normal.biased_exponent() - F::FORMAT.bias() + 1 - shift;
    if a.is_zero() | !a.is_number() { (a, 0) } else { (significand, exponent) }
}

fn frexp_exponent<F: Float>(generation: Generation) -> Kernel {
    match generation {
        Generation::Gfx6 => serial(|a: F| if a.is_number() { frexp(a).1 } else { -1 }),
        _ => lanewise(|a: F| frexp(a).1),
    }
}

fn exact<F: Float>(stem: &str, generation: Generation) -> Option<Kernel> {
    Some(match stem {
        "floor" => fusable!(arithmetic, |a: F| a.to_integer(Direction::Down)),
        "ceil" => fusable!(arithmetic, |a: F| a.to_integer(Direction::Up)),
        "trunc" => fusable!(arithmetic, |a: F| a.to_integer(Direction::TowardZero)),
        "rndne" => fusable!(arithmetic, |a: F| a.to_integer(Direction::Nearest)),
        "frexp_mant" if generation == Generation::Gfx6 => {
            serial_arithmetic(|a: F| if a.is_number() { frexp(a).0 } else { F::default_nan() })
        }
        "frexp_mant" => arithmetic(|a: F| frexp(a).0),
        _ => return None,
    })
}

/// The larger or smaller of two numbers, with -0 below +0, or NaN if either is one.
#[inline(always)]
fn ordered<R: Real, const MAX: bool>(a: R, b: R) -> R {
    let (wins, tie) = if MAX { (b.is_below(a), a.and(b)) } else { (a.is_below(b), a.or(b)) };
    choose(a.equals(b), tie, choose(wins | !a.equals(a), a, b))
}

/// A NaN loses to the other operand, unless it is signalling in IEEE mode.
pub fn extreme<F: Float, const MAX: bool>(a: F, b: F, mode: Mode) -> F {
    match [a, b].into_iter().find(|operand| mode.is_ieee() && operand.is_signalling()) {
        Some(signalling) => signalling.quieted(),
        None if a.is_not_a_number() => b,
        None if b.is_not_a_number() => a,
        None => ordered::<F, MAX>(a, b),
    }
}

/// The larger of the two that are left without the first largest, which a zero of either sign can be.
#[inline(always)]
fn median<F: Float>(a: F, b: F, c: F) -> F {
    let max = ordered::<F, true>;
    match max(max(a, b), c) {
        largest if largest.is_not_a_number() => largest,
        largest if largest.wide() == a.wide() => max(b, c),
        largest if largest.wide() == b.wide() => max(a, c),
        _ => max(a, b),
    }
}

fn extremes<F: Float>(stem: &str, generation: Generation) -> Option<Kernel> {
    fn of_two<F: Float, const MAX: bool>() -> Kernel {
        fusable!(easy_or_exact, |a: F, b: F, _mode: Mode| ordered::<_, MAX>(a, b), extreme::<F, MAX>)
    }
    #[inline(always)]
    fn ordered3<F: Float, const MAX: bool>(a: F, b: F, c: F, _: Mode) -> F {
        ordered::<F, MAX>(ordered::<F, MAX>(a, b), c)
    }
    fn extreme3<F: Float, const MAX: bool>(a: F, b: F, c: F, mode: Mode) -> F {
        extreme::<F, MAX>(extreme::<F, MAX>(a, b, mode), c, mode)
    }
    let has_three = const { !matches!(F::FORMAT, FloatFormat::F64) };
    let kernel = match stem {
        "min" => of_two::<F, false>(),
        "max" => of_two::<F, true>(),
        "min3" if has_three => easy_or_exact(ordered3::<F, false>, extreme3::<F, false>),
        "max3" if has_three => easy_or_exact(ordered3::<F, true>, extreme3::<F, true>),
        "minimum3" if has_three => arithmetic(ordered3::<F, false>),
        "maximum3" if has_three => arithmetic(ordered3::<F, true>),
        "med3" if has_three => easy_or_exact(
            |a: F, b: F, c: F, _: Mode| median(a, b, c),
            |a: F, b: F, c: F, mode| match median(a, b, c) {
                median if median.is_not_a_number() => extreme3::<F, false>(a, b, c, mode),
                median => median,
            },
        ),
        "min_legacy" => lanewise(|a: f32, b: f32| if a < b { a } else { b }),
        "max_legacy" => lanewise(|a: f32, b: f32| if a >= b { a } else { b }),
        _ => return None,
    };
    Some(if generation < Generation::Gfx9 { kernel.flush(Flush::Never) } else { kernel })
}

/// Replaces an infinity by the largest number, or by zero, with its sign.
#[inline(always)]
fn finite<F: Float>(value: F, magnitude: u64) -> F {
    if value.is_infinity() { F::from_raw(value.sign() | F::constant(magnitude)) } else { value }
}

#[inline(always)]
fn largest<F: Float>(value: F) -> F {
    finite(value, F::FORMAT.infinity() - 1)
}

/// The f32 approximations know no denormals in any mode.
fn approximation<F: Float>(kernel: Kernel) -> Kernel {
    if F::FORMAT == FloatFormat::F32 { kernel.flush(Flush::Always) } else { kernel }
}

/// Hardware approximates these. We return the correctly rounded value, the same on every host.
fn roots<F: Elementary>(stem: &str) -> Option<Kernel> {
    #[inline(always)]
    fn reciprocal<R: Real>(a: R) -> R {
        R::of(1.0).over(a)
    }
    Some(approximation::<F>(match stem {
        "rcp" | "rcp_iflag" => fusable!(arithmetic, |a: F| reciprocal(a)),
        "sqrt" => fusable!(arithmetic, |a: F| a.root()),
        "rsq" => F::reciprocal_root_kernel(),
        "rcp_clamp" => serial_arithmetic(|a: F| largest(reciprocal(a))),
        "rsq_clamp" => serial_arithmetic(|a: F| largest(a.reciprocal_root())),
        "rcp_legacy" => serial_arithmetic(|a: F| finite(reciprocal(a), 0)),
        "rsq_legacy" => serial_arithmetic(|a: F| finite(a.reciprocal_root(), 0)),
        _ => return None,
    }))
}

fn transcendental<F: Float>(stem: &str, generation: Generation) -> Option<Kernel> {
    /// Before gfx9, an angle beyond 256 turns counts as zero.
    #[inline(always)]
    fn limited(turns: f64) -> f64 {
        if turns.is_finite() && turns.abs() > 256.0 { 0.0 } else { turns }
    }
    let is_limited = generation < Generation::Gfx9;
    Some(match stem {
        "exp" | "exp_legacy" => approximation::<F>(arithmetic(|a: F| F::nearest(elementary::exp2(a.wide())))),
        "log" | "log_legacy" => approximation::<F>(arithmetic(|a: F| F::nearest(elementary::log2(a.wide())))),
        "log_clamp" => {
            approximation::<F>(serial_arithmetic(|a: F| largest(F::nearest(elementary::log2(a.wide())))))
        }
        "sin" if is_limited => arithmetic(|a: F| F::nearest(elementary::sine(limited(a.wide())))),
        "cos" if is_limited => arithmetic(|a: F| F::nearest(elementary::cosine(limited(a.wide())))),
        "sin" => arithmetic(|a: F| F::nearest(elementary::sine(a.wide()))),
        "cos" => arithmetic(|a: F| F::nearest(elementary::cosine(a.wide()))),
        _ => return None,
    })
}

/// The face of a cube that a direction points at, the two coordinates on it, and twice the major axis.
#[inline(always)]
fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

fn graphics(stem: &str) -> Option<Kernel> {
    Some(match stem {
        "cubeid" => lanewise(|x, y, z| cube(x, y, z)[0]),
        "cubesc" => arithmetic(|x, y, z| cube(x, y, z)[1]),
        "cubetc" => arithmetic(|x, y, z| cube(x, y, z)[2]),
        "cubema" => arithmetic(|x, y, z| cube(x, y, z)[3]),
        _ => return None,
    })
}
