//! Intrinsics on floats: those of all targets, and AMDGPU's own.

use std::f64::consts::TAU;

use codegen::ir::{BinaryOp, CastOp, ConstantData, Flags, FloatPredicate};
use isa_spec::Generation;

use super::Handled;
use crate::interpret::Stop;
use crate::interpret::format::{Format, power_of_two};
use crate::interpret::real::{Accuracy, Real, Slope};
use crate::interpret::shape::Element;
use crate::interpret::step::Cx;
use crate::interpret::value::{Doubt, Scalar, low_bits, sign_extend};

/// The error allowed to a function that the IR defines only as "what the C library gives".
const LIBRARY_ULPS: f64 = 16.0;

type Unary = fn(f64) -> f64;

fn rounding(name: &str) -> Option<Unary> {
    Some(match name {
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "round" => f64::round,
        "rint" | "nearbyint" | "roundeven" => f64::round_ties_even,
        _ => return None,
    })
}

/// A library function, and how it varies.
fn elementary(name: &str) -> Option<(Unary, Slope)> {
    Some(match name {
        "exp" => (f64::exp, Slope::Monotonic),
        "exp2" => (f64::exp2, Slope::Monotonic),
        "exp10" => (|x| 10f64.powf(x), Slope::Monotonic),
        "log" => (f64::ln, Slope::Monotonic),
        "log2" => (f64::log2, Slope::Monotonic),
        "log10" => (f64::log10, Slope::Monotonic),
        "sin" => (f64::sin, Slope::Any),
        "cos" => (f64::cos, Slope::Any),
        _ => return None,
    })
}

/// The fraction from a half up to one, and the exponent. Zeros, infinities and NaNs are their own fractions.
fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, shift) = if value.is_subnormal() { (value * power_of_two(64), 64) } else { (value, 0) };
    let exponent = (normal.to_bits() >> 52 & 0x7ff) as i32 - 1022;
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), exponent - shift)
}

/// Multiplies by a power of two, rounding only in the last step.
fn scale(value: f64, exponent: i64) -> f64 {
    let (fraction, own) = split(value);
    let total = exponent.saturating_add(own.into()).clamp(-2000, 2000) as i32;
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}

/// The cube map's face, its two coordinates, and twice the major axis.
fn cube(direction @ [x, y, z]: [f64; 3]) -> [f64; 4] {
    // OpenGL's table of the faces +x, -x, +y, -y, +z and -z. Of equal axes, the last is the major one.
    let faces = [[-z, -y], [z, -y], [x, z], [x, -z], [x, -y], [-x, -y]];
    let axis = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(2);
    let face = 2 * axis + usize::from(direction[axis] < 0.0);
    [face as f64, faces[face][0], faces[face][1], 2.0 * direction[axis]]
}

impl Real {
    fn exact<const N: usize>(
        self,
        operands: [Scalar; N],
        slope: Slope,
        function: impl Fn([f64; N]) -> f64,
    ) -> Scalar {
        self.compute(operands, slope, Accuracy::Exact, function)
    }

    /// Compilers scale the operand of a library function, so its error grows with the operand.
    fn library(self, operand: Scalar, name: &str, function: impl Fn(f64) -> f64, slope: Slope) -> Scalar {
        let ulps = LIBRARY_ULPS
            * if name.starts_with("log") { 1.0 } else { 1.0 + self.input.value(operand.bits).abs() };
        let accuracy =
            if name.starts_with("exp") { Accuracy::Ulps(ulps) } else { Accuracy::Absolute(ulps, 1.0) };
        self.compute([operand], slope, accuracy, |[value]| function(value))
    }

    /// The method is `exp2(y * log2(x))`, which is meant for positive `x` only.
    fn power(self, base: Scalar, exponent: Scalar) -> Scalar {
        let [x, y] = [base, exponent].map(|operand| self.input.value(operand.bits));
        let ulps = LIBRARY_ULPS * (1.0 + y.abs() * (1.0 + x.log2().abs()));
        let result = self.compute([base, exponent], Slope::Any, Accuracy::Ulps(ulps), |[x, y]| x.powf(y));
        if x > 0.0 { result } else { result.left_open(self.output.width()) }
    }

    /// Applies a function of a float and an integer.
    fn with_integer(
        self,
        value: Scalar,
        integer: Scalar,
        width: u32,
        function: impl Fn(i64) -> Scalar,
    ) -> Scalar {
        let result = function(sign_extend(integer.bits, width));
        if integer.is_sure() {
            result
        } else {
            Scalar::derived(result.bits, low_bits(self.output.width()), &[value, integer])
        }
    }

    /// Leaves open what hardware gives for operands that are not all ordinary numbers.
    fn if_ordinary<const N: usize>(self, operands: [Scalar; N], result: Scalar) -> Scalar {
        let limit = power_of_two(self.input.max_exponent() / 4);
        let is_ordinary = |operand: &Scalar| {
            operand.is_sure() && (1.0 / limit..limit).contains(&self.input.value(operand.bits).abs())
        };
        if operands.iter().all(is_ordinary) { result } else { result.left_open(self.output.width()) }
    }

    /// Zero times anything is zero, whose sign LLVM feels free to change.
    fn legacy_product(mut self, [a, b]: [Scalar; 2]) -> Scalar {
        self.liberties.flags |= Flags::NSZ;
        self.exact([a, b], Slope::Any, |[a, b]| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
    }
}

impl Cx<'_, '_> {
    fn map_real<const N: usize>(
        &mut self,
        function: impl Fn(Real, [Scalar; N]) -> Scalar,
    ) -> Result<(), Stop> {
        let real = self.real()?;
        self.map(|operands| function(real, operands))
    }

    pub(super) fn generic_float(&mut self, name: &str) -> Handled {
        if let Some(name) = name.strip_prefix("experimental.constrained.") {
            return self.constrained(name);
        }
        if let Some(round) = rounding(name) {
            return Some(
                self.map_real(|real, value| real.exact(value, Slope::Monotonic, |[value]| round(value))),
            );
        }
        if let Some((function, slope)) = elementary(name) {
            return Some(self.map_real(|real, [value]| real.library(value, name, function, slope)));
        }
        let integer_width = self.step.args.get(1).map_or(32, |arg| arg.element.width);
        Some(match name {
            "fabs" => self.map_real(|real, [value]| real.magnitude(value)),
            "copysign" => self.map_real(|real, [value, sign]| real.copy_sign(value, sign)),
            "canonicalize" => {
                self.map_real(|real, value| real.exact(value, Slope::Monotonic, |[value]| value))
            }
            "sqrt" => self.map_real(|real, value| {
                real.compute(value, Slope::Monotonic, real.approximable(Accuracy::Exact), |[value]| {
                    value.sqrt()
                })
            }),
            "fma" => self.map_real(Real::fma),
            "fmuladd" => self.map_real(Real::multiply_add),
            "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => {
                self.map_real(|real, operands| {
                    real.extreme(operands, name.starts_with("max"), name.ends_with("imum"))
                })
            }
            "pow" => self.map_real(|real, [base, exponent]| real.power(base, exponent)),
            "powi" => self.map_real(|real, [base, exponent]| {
                real.with_integer(base, exponent, integer_width, |exponent| {
                    real.power(base, real.input.nearest(exponent as f64).into())
                })
            }),
            "ldexp" => self.map_real(|real, [value, exponent]| {
                real.with_integer(value, exponent, integer_width, |exponent| {
                    real.exact([value], Slope::Monotonic, |[value]| scale(value, exponent))
                })
            }),
            "frexp" => self.split_float(),
            "is.fpclass" => self.test_class(),
            "fptosi.sat" | "fptoui.sat" => self.float_to_integer(name == "fptosi.sat", true),
            "convert.to.fp16" | "convert.from.fp16" => self.map_real(|real, value| {
                let real = if name.contains("from") {
                    Real { input: Format::Half, ..real }
                } else {
                    Real { output: Format::Half, ..real }
                };
                real.exact(value, Slope::Monotonic, |[value]| value)
            }),
            _ => return None,
        })
    }

    /// The rounding mode is always the default. To name another is only to make a false promise.
    fn constrained(&mut self, name: &str) -> Handled {
        let (pool, data) = (&self.world.module.pool, self.step.data);
        let mut words = data.args.iter().filter_map(|arg| match &pool[arg.as_constant()?] {
            ConstantData::Metadata(word) => Some(word.as_str()),
            _ => None,
        });
        if words
            .clone()
            .any(|word| word.starts_with("round.") && !["round.tonearest", "round.dynamic"].contains(&word))
        {
            self.world.choose(data.line, "assumes a rounding mode that is not set");
        }
        if let Some(op) = BinaryOp::from_keyword(name).filter(|op| op.is_float()) {
            return Some(self.map_real(|real, operands| real.binary(op, operands)));
        }
        if name.starts_with("fcmp") {
            let predicate = words.find_map(FloatPredicate::from_keyword)?;
            return Some(self.map_real(|real, operands| real.compare(predicate, operands)));
        }
        CastOp::from_keyword(name).map(|op| self.cast(op)).or_else(|| self.generic_float(name))
    }

    fn split_float(&mut self) -> Result<(), Stop> {
        let (real, value, result) = (self.real()?, self.arg(0)?, self.step.result);
        let exponent_type =
            self.types().member(result.ty, 1).ok_or_else(|| Stop::unsupported("`frexp` of this type"))?.0;
        let exponents = result.part(value.count, value.count, Element::of(self.types(), exponent_type));
        let (fractions, width) =
            (result.part(0, value.count, value.element), exponents.element.width.min(64));
        self.try_map_to(fractions, [value], |value, _| {
            Ok(real.exact(value, Slope::Any, |[value]| split(value).0))
        })?;
        self.try_map_to(exponents, [value], |[value], _| {
            let exponent = |value: f64| Scalar::from(split(value).1 as u64 & low_bits(width));
            Ok(real.discrete(value, width, |value| {
                if value.is_finite() { exponent(value) } else { Scalar::open(width) }
            }))
        })
    }

    fn test_class(&mut self) -> Result<(), Stop> {
        self.map_real(|real, [value, classes]| {
            let result = real.is_in_class(value, classes.bits as u16);
            if classes.is_sure() { result } else { result.left_open(1) }
        })
    }

    pub(super) fn own_float(&mut self, name: &str) -> Handled {
        const HARDWARE: Accuracy = Accuracy::Ulps(2.0);
        let width = self.step.result.element.width.min(64);
        Some(match name {
            "rcp" | "rcp.legacy" => {
                self.map_real(|real, value| real.compute(value, Slope::PoleAtZero, HARDWARE, |[x]| x.recip()))
            }
            "rsq" | "rsq.clamp" | "rsq.legacy" => self.map_real(|real, value| {
                real.compute(value, Slope::PoleAtZero, HARDWARE, |[x]| x.sqrt().recip())
            }),
            "sqrt" => {
                self.map_real(|real, value| real.compute(value, Slope::Monotonic, HARDWARE, |[x]| x.sqrt()))
            }
            "fdiv.fast" => self.map_real(|real, pair| {
                real.compute(pair, Slope::PoleAtZero, Accuracy::Ulps(3.0), |[a, b]| a / b)
            }),
            "log" | "log.clamp" => {
                self.map_real(|real, [value]| real.library(value, "log", f64::log2, Slope::Monotonic))
            }
            "exp2" => self.map_real(|real, [value]| real.library(value, name, f64::exp2, Slope::Monotonic)),
            "sin" | "cos" => {
                let function: Unary = if name == "sin" { f64::sin } else { f64::cos };
                // Before gfx9, the hardware's range ends at 256 turns.
                let is_limited = self.world.inputs.target.generation < Generation::Gfx9;
                self.map_real(|real, [turns]| {
                    let result = real.library(turns, name, |turns| function(TAU * turns), Slope::Any);
                    let is_outside = is_limited && real.input.value(turns.bits).abs() > 256.0;
                    if is_outside { result.left_open(real.output.width()) } else { result }
                })
            }
            "fract" => self.map_real(|real, value| {
                let below_one = real.output.value(real.output.nearest(1.0) - 1);
                real.exact(value, Slope::Any, |[x]| {
                    if x.is_finite() { (x - x.floor()).min(below_one) } else { f64::NAN }
                })
            }),
            "ldexp" => self.generic_float(name)?,
            "frexp.mant" => self.map_real(|real, value| {
                real.if_ordinary(value, real.exact(value, Slope::Any, |[x]| split(x).0))
            }),
            "frexp.exp" => self.map_real(|real, [value]| {
                real.discrete(value, width, |x| {
                    if x.is_finite() {
                        (split(x).1 as u64 & low_bits(width)).into()
                    } else {
                        Scalar::open(width)
                    }
                })
            }),
            "class" => self.test_class(),
            "fmed3" => self.map_real(|real, [a, b, c]| {
                let (low, high) = (real.extreme([a, b], false, false), real.extreme([a, b], true, false));
                let median = real.extreme([low, real.extreme([high, c], false, false)], true, false);
                let has_nan = [a, b, c].iter().any(|operand| real.input.is_nan(operand.bits));
                if has_nan { median.left_open(width) } else { median }
            }),
            "fmul.legacy" => self.map_real(|real, pair| real.flushing().legacy_product(pair)),
            "fmad.ftz" => self.map_real(|real, operands| real.flushing().multiply_add(operands)),
            "cubeid" | "cubesc" | "cubetc" | "cubema" => {
                let part =
                    ["cubeid", "cubesc", "cubetc", "cubema"].iter().position(|&known| known == name)?;
                self.map_real(|real, axes| {
                    real.if_ordinary(axes, real.exact(axes, Slope::Any, |axes| cube(axes)[part]))
                })
            }
            _ => return self.conversion(name).or_else(|| self.division_step(name)),
        })
    }

    fn conversion(&mut self, name: &str) -> Handled {
        let real = self.real().ok()?;
        let normalized = |lowest: f64, unit: f64| {
            move |value: f64| {
                Scalar::from(u64::from((value.clamp(lowest, 1.0) * unit).round_ties_even() as i32 as u16))
            }
        };
        Some(match name {
            "cvt.pkrtz" => self.pack(|value| {
                let half = Real { output: Format::Half, ..real };
                half.exact([value], Slope::Monotonic, |[x]| {
                    if x.is_nan() { x } else { Format::Half.value(Format::Half.toward_zero(x)) }
                })
            }),
            "cvt.pknorm.u16" => self.pack(|value| real.discrete(value, 16, normalized(0.0, 65535.0))),
            "cvt.pknorm.i16" => self.pack(|value| real.discrete(value, 16, normalized(-1.0, 32767.0))),
            "cvt.pk.u8.f32" => self.map(|[value, position, word]| {
                let shift = 8 * (position.bits % 4);
                // The manuals do not say how a fraction is rounded.
                let byte = real.discrete(value, 8, |x| {
                    if x.fract() == 0.0 { u64::from(x as u8).into() } else { Scalar::open(8) }
                });
                let unknown = if position.is_sure() {
                    word.unknown(32) | byte.unknown(8) << shift
                } else {
                    low_bits(32)
                };
                Scalar::derived(
                    word.bits & !(0xff << shift) | byte.bits << shift,
                    unknown,
                    &[byte, position, word],
                )
            }),
            _ => return None,
        })
    }

    /// The steps of a division, which are plain only for operands that need no scaling.
    fn division_step(&mut self, name: &str) -> Handled {
        let result = self.step.result;
        Some(match name {
            "div.fixup" => self.map_real(|real, operands| {
                let signed = |[quotient, below, above]: [f64; 3]| quotient.copysign(above / below);
                real.if_ordinary(operands, real.exact(operands, Slope::Any, signed))
            }),
            "div.fmas" => self.map_real(|real, [a, b, c, scales]| {
                let sum = real.fma([a, b, c]);
                if scales == Scalar::ZERO { sum } else { sum.left_open(real.output.width()) }
            }),
            "div.scale" => self.real().and_then(|real| {
                let args = self.args()?;
                let value = |[above, below, picks_above]: [Scalar; 3]| {
                    real.if_ordinary([above, below], if picks_above.bits != 0 { above } else { below })
                };
                self.try_map_to(result.part(0, 1, args[0].element), args, |operands, _| Ok(value(operands)))?;
                let flag = |operands| Scalar::partly_open(0, (value(operands).doubt != Doubt::None).into());
                self.try_map_to(result.part(1, 1, Element::integer(1)), args, |operands, _| {
                    Ok(flag(operands))
                })
            }),
            _ => return None,
        })
    }
}
