//! The operations that round, once with the host's arithmetic and once in any of the four modes.

use rustc_apfloat::{Float as _, FloatConvert, Round, Status, StatusAnd, ieee::Quad};

use super::divide;
use super::format::{Float, FloatFormat, Mode};
use super::kernel::{self, Flush, Kernel, LaneFn, easy_or_exact, frequent_arithmetic};
use super::number::{Number, Real, choose};
use crate::fuse::fusable;

pub trait Rounding: 'static {
    /// The kernel for a function that rounds in this way.
    fn kernel<L: LaneFn<Args>, Args>(function: L) -> Kernel;

    /// The kernel for a sum, a difference, a product or a kind of `fma`.
    fn basic<F: Float>(stem: &str) -> Option<Kernel>;

    fn add<F: Float>(a: F, b: F, mode: Mode) -> F;
    fn mul<F: Float>(a: F, b: F, mode: Mode) -> F;
    fn fma<F: Float>(a: F, b: F, c: F, mode: Mode) -> F;
    fn ldexp<F: Float>(a: F, exponent: i32, mode: Mode) -> F;
    fn narrow<F: Float>(value: f64, mode: Mode) -> F;
}

/// To nearest even, which is what the host does.
pub struct Nearest;

impl Rounding for Nearest {
    fn kernel<L: LaneFn<Args>, Args>(function: L) -> Kernel {
        kernel::arithmetic(function)
    }

    fn basic<F: Float>(stem: &str) -> Option<Kernel> {
        Some(match stem {
            "add" => fusable!(frequent_arithmetic, |a: F, b: F| a.plus(b)),
            "sub" => fusable!(frequent_arithmetic, |a: F, b: F| a.minus(b)),
            "mul" => fusable!(frequent_arithmetic, |a: F, b: F| a.times(b)),
            "fma" => fusable!(frequent_arithmetic, |a: F, b: F, c: F| a.fma(b, c)),
            "div_fmas" if const { divide::is_scaled::<F>() } => fusable!(
                easy_or_exact,
                |a: F, b: F, c: F, scaled: bool, _mode: Mode| choose(scaled, Real::of(f64::NAN), a.fma(b, c)),
                divide::unscale::<F>
            )
            .flush(Flush::ResultByMode),
            _ => return None,
        })
    }

    #[inline(always)]
    fn add<F: Float>(a: F, b: F, _: Mode) -> F {
        a.plus(b)
    }

    #[inline(always)]
    fn mul<F: Float>(a: F, b: F, _: Mode) -> F {
        a.times(b)
    }

    #[inline(always)]
    fn fma<F: Float>(a: F, b: F, c: F, _: Mode) -> F {
        a.fma(b, c)
    }

    #[inline(always)]
    fn ldexp<F: Float>(a: F, exponent: i32, _: Mode) -> F {
        if F::FORMAT != FloatFormat::F64 {
            return F::nearest(a.wide() * f64::power_of_two(exponent.clamp(-400, 400)));
        }
        // Downwards, the last step is the largest, so that only it can round a result that is not zero.
        let exponent = exponent.clamp(-2100, 2100);
        let last = exponent.clamp(-1022, 1023);
        let middle = (exponent - last).clamp(-1022, 1023);
        let first = exponent - last - middle;
        F::nearest(a.wide() * f64::power_of_two(first) * f64::power_of_two(middle) * f64::power_of_two(last))
    }

    #[inline(always)]
    fn narrow<F: Float>(value: f64, _: Mode) -> F {
        F::nearest(value)
    }
}

/// As the MODE register says, in software.
pub struct Directed;

fn soft<F: Float>(value: F) -> F::Soft {
    F::Soft::from_bits(value.bits().into())
}

/// Rounds a result that was computed from finite operands, or passes on one that was not.
fn rounded<F: Float>(mode: Mode, compute: impl FnOnce(Round) -> StatusAnd<F::Soft>) -> F {
    let result = compute(mode.rounding(F::FORMAT));
    let value = F::with_bits(result.value.to_bits() as u64);
    let saturates = F::FORMAT == FloatFormat::F16 && mode.saturates_f16();
    let overflowed = result.status.contains(Status::OVERFLOW) && value.is_infinity();
    if saturates && overflowed { F::with_bits(value.bits() - 1) } else { value }
}

impl Rounding for Directed {
    fn kernel<L: LaneFn<Args>, Args>(function: L) -> Kernel {
        kernel::serial_arithmetic(function)
    }

    fn basic<F: Float>(stem: &str) -> Option<Kernel> {
        Some(match stem {
            "add" => Self::kernel(Self::add::<F>),
            "sub" => Self::kernel(|a: F, b: F, mode| Self::add(a, b.negated(), mode)),
            "mul" => Self::kernel(Self::mul::<F>),
            "fma" => Self::kernel(Self::fma::<F>),
            "div_fmas" if const { divide::is_scaled::<F>() } => {
                kernel::serial(divide::unscale::<F>).flush(Flush::ResultByMode)
            }
            _ => return None,
        })
    }

    fn add<F: Float>(a: F, b: F, mode: Mode) -> F {
        rounded::<F>(mode, |round| soft(a).add_r(soft(b), round))
    }

    fn mul<F: Float>(a: F, b: F, mode: Mode) -> F {
        rounded::<F>(mode, |round| soft(a).mul_r(soft(b), round))
    }

    fn fma<F: Float>(a: F, b: F, c: F, mode: Mode) -> F {
        rounded::<F>(mode, |round| soft(a).mul_add_r(soft(b), soft(c), round))
    }

    fn ldexp<F: Float>(a: F, exponent: i32, mode: Mode) -> F {
        from_quad(quad(a.wide()).scalbn(exponent.clamp(-4000, 4000)), mode)
    }

    fn narrow<F: Float>(value: f64, mode: Mode) -> F {
        from_quad(quad(value), mode)
    }
}

fn quad(value: f64) -> Quad {
    soft(value).convert(&mut false).value
}

fn from_quad<F: Float>(value: Quad, mode: Mode) -> F {
    rounded::<F>(mode, |round| F::from_quad(value, round))
}

/// `(a * b + c) * 2^exponent`, rounded once.
pub fn scaled_fma<F: Float>(a: F, b: F, c: F, exponent: i32, mode: Mode) -> F {
    let fma = |round| quad(a.wide()).mul_add_r(quad(b.wide()), quad(c.wide()), round);
    let truncated = fma(Round::TowardZero);
    let sum = if truncated.status.contains(Status::INEXACT) {
        // An odd last bit keeps the second rounding from seeing a tie, or an exact result.
        Quad::from_bits(truncated.value.to_bits() | 1)
    } else {
        fma(mode.rounding(F::FORMAT)).value
    };
    from_quad(sum.scalbn(exponent), mode)
}

/// What a result too large for the format becomes.
pub fn overflow<F: Float>(negative: bool, mode: Mode) -> F {
    from_quad(if negative { -Quad::largest() } else { Quad::largest() }, mode)
}

/// What a result too small for the format becomes.
pub fn underflow<F: Float>(negative: bool, mode: Mode) -> F {
    from_quad(if negative { -Quad::SMALLEST } else { Quad::SMALLEST }, mode)
}
