//! Roots, exponentials, logarithms and sines, from the hardware's approximations.

use std::f64::consts;

use isa_spec::Generation;

use super::builder::Source;
use super::divide::{TWO_TO_32, float};
use super::float::Width::{self, *};
use super::word::IntOp;
use super::{Selected, Selector};
use crate::ir::{Flags, FloatPredicate, InstData, Type};
use crate::mir::Value;

/// The classes of `v_cmp_class` for both zeros and positive infinity.
const ZERO_OR_INFINITY: Value = Value::word(0x260);

/// A number as the sum of two f32 values.
fn in_two_parts(number: f64) -> [Source; 2] {
    [number as f32, (number - f64::from(number as f32)) as f32].map(|part| Single.constant(part))
}

impl Selector<'_> {
    pub(super) fn square_root(&mut self, inst: &InstData) -> Selected {
        let width = self.width_for(inst.ty, Single)?;
        let x = self.real(inst.args[0], width)?;
        let allows_an_ulp =
            inst.annotations.as_ref().and_then(|notes| notes.fpmath).is_some_and(|ulps| ulps >= 1.0);
        if width == Single && (inst.flags.contains(Flags::AFN) || inst.ty == Type::HALF) {
            return self.float_direct("sqrt", Single, inst);
        }
        // Small numbers are scaled up by an even power of two, so that no step meets a denormal.
        let (limit, power) = match width {
            Double => (Value::Const(2_f64.powi(-767).to_bits()), 256),
            _ => (float(TWO_TO_32.powi(-3)), 32),
        };
        let is_small = self.compare_reals(FloatPredicate::Olt, width, [x, limit.into()]);
        let scaled = self.scale_if(is_small, x, power, width);
        let root = match width {
            Double => self.refine_double_root(scaled),
            _ if allows_an_ulp => self.float_op("sqrt", width, &[scaled]),
            _ => self.round_single_root(scaled),
        };
        let mut root = self.scale_if(is_small, root, -power / 2, width);
        if width == Double || !allows_an_ulp {
            let is_own_root = self.float_op("cmp_class", width, &[scaled, ZERO_OR_INFINITY.into()]).value;
            root = self.choose_real(is_own_root, width, scaled, root);
        }
        self.round_to(root, width, inst.ty)
    }

    /// `x` times 2 to the `power` in the lanes of the mask.
    pub(super) fn scale_if(&mut self, mask: Value, x: Source, power: i32, width: Width) -> Source {
        let exponent = self.choose_word(mask, Value::word(power.cast_unsigned()), Value::ZERO);
        self.float_op("ldexp", width, &[x, exponent.into()])
    }

    /// The hardware's root is within an ulp, so the right one is that or one of its neighbours.
    fn round_single_root(&mut self, x: Source) -> Source {
        let estimate = self.float_op("sqrt", Single, &[x]);
        [(u32::MAX, FloatPredicate::Ole), (1, FloatPredicate::Ogt)].into_iter().fold(
            estimate,
            |best, (step, is_better)| {
                let neighbour = Source::from(self.int(IntOp::Add, estimate.value, Value::word(step)));
                let residue = self.float_op("fma", Single, &[neighbour.negated(), estimate, x]);
                let mask = self.compare_reals(is_better, Single, [residue, Value::ZERO.into()]);
                self.choose_real(mask, Single, neighbour, best)
            },
        )
    }

    /// Goldschmidt's iteration, then two of Newton's steps.
    fn refine_double_root(&mut self, x: Source) -> Source {
        let (half, inverse) = (Double.constant(0.5), self.float_op("rsq", Double, &[x]));
        let (root, half_inverse) =
            (self.float_op("mul", Double, &[x, inverse]), self.float_op("mul", Double, &[inverse, half]));
        let error = self.float_op("fma", Double, &[half_inverse.negated(), root, half]);
        let [root, half_inverse] =
            [root, half_inverse].map(|value| self.float_op("fma", Double, &[value, error, value]));
        (0..2).fold(root, |root, _| {
            let residue = self.float_op("fma", Double, &[root.negated(), root, x]);
            self.float_op("fma", Double, &[residue, half_inverse, root])
        })
    }

    /// `exp`, `log` and their kin in other bases, `sin` or `cos`.
    pub(super) fn elementary(&mut self, name: &str, inst: &InstData) -> Selected {
        let x = self.real(inst.args[0], Single)?;
        let result = match name {
            "exp2" | "log2" => self.base_two(&name[..3], x, inst.ty),
            "exp" => self.exponential(x, consts::LOG2_E),
            "exp10" => self.exponential(x, consts::LOG2_10),
            "log" => self.logarithm(x, consts::LN_2, inst.ty),
            "log10" => self.logarithm(x, consts::LOG10_2, inst.ty),
            _ => {
                let turns = self.float_op("mul", Single, &[Single.constant(consts::TAU.recip() as f32), x]);
                let turns = if self.is_from(Generation::Gfx9) {
                    turns
                } else {
                    self.float_op("fract", Single, &[turns])
                };
                self.float_op(name, Single, &[turns])
            }
        };
        self.round_to(result, Single, inst.ty)
    }

    /// `exp` or `log`. The instructions flush denormals, so those are scaled out of their way.
    fn base_two(&mut self, stem: &str, x: Source, ty: Type) -> Source {
        if ty == Type::HALF || !self.keeps_single_denormals() {
            return self.float_op(stem, Single, &[x]);
        }
        let limit = if stem == "exp" { -126.0 } else { f32::MIN_POSITIVE };
        let is_small = self.compare_reals(FloatPredicate::Olt, Single, [x, Single.constant(limit)]);
        let shift = self.choose_word(is_small, float(32.0), Value::ZERO).into();
        if stem == "exp" {
            let raised = self.float_op("add", Single, &[x, shift]);
            let power = self.float_op(stem, Single, &[raised]);
            return self.scale_if(is_small, power, -32, Single);
        }
        let raised = self.scale_if(is_small, x, 32, Single);
        let log = self.float_op(stem, Single, &[raised]);
        self.float_op("sub", Single, &[log, shift])
    }

    /// Splits `x * log2_of_base` into an integer and a rest, which keeps what the product's rounding loses.
    fn exponential(&mut self, x: Source, log2_of_base: f64) -> Source {
        // Beyond these, every result is zero or infinite. A NaN passes both tests.
        let x = [(FloatPredicate::Olt, -128.0), (FloatPredicate::Ogt, 128.0)].into_iter().fold(
            self.plain(x, Single),
            |x, (is_past, limit)| {
                let mask = self.compare_reals(is_past, Single, [x, Single.constant(limit)]);
                self.choose_real(mask, Single, Single.constant(limit), x)
            },
        );
        let [high, low] = in_two_parts(log2_of_base);
        let product = self.float_op("mul", Single, &[high, x]);
        let whole = self.float_op("rndne", Single, &[product]);
        let rest = self.float_op("fma", Single, &[x, high, whole.negated()]);
        let rest = self.float_op("fma", Single, &[x, low, rest]);
        let (power, exponent) =
            (self.float_op("exp", Single, &[rest]), self.float_op("cvt_i32", Single, &[whole]));
        self.float_op("ldexp", Single, &[power, exponent])
    }

    fn logarithm(&mut self, x: Source, log_of_two: f64, ty: Type) -> Source {
        let (binary, [high, low]) = (self.base_two("log", x, ty), in_two_parts(log_of_two));
        let correction = self.float_op("mul", Single, &[low, binary]);
        let log = self.float_op("fma", Single, &[binary, high, correction]);
        let is_finite = self.compare_reals(
            FloatPredicate::Olt,
            Single,
            [binary.magnitude(), Single.constant(f32::INFINITY)],
        );
        self.choose_real(is_finite, Single, log, binary)
    }
}
