//! Floating-point operations, with the set of results that the IR allows for each.
//!
//! Where it allows more than one, the result is an interval. An operation on intervals is worked out at
//! their ends, which bounds it if it only rises or only falls in each operand.

use codegen::ir::{Attributes, BinaryOp, Flags, FloatPredicate};

use super::format::{Format, power_of_two};
use super::value::{Doubt, Scalar, low_bits};

/// What a function's attributes allow all its operations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liberties {
    pub flags: Flags,
    /// Denormals may become zero: in `float`, and in the other formats.
    pub flushes: [bool; 2],
    /// A flushed value may lose its sign.
    pub flushes_to_positive: bool,
}

impl Liberties {
    pub fn with_attributes(mut self, attributes: &Attributes) -> Liberties {
        let promises = [
            ("unsafe-fp-math", Flags::FAST - Flags::NNAN - Flags::NINF),
            ("no-nans-fp-math", Flags::NNAN),
            ("no-infs-fp-math", Flags::NINF),
            ("no-signed-zeros-fp-math", Flags::NSZ),
            ("approx-func-fp-math", Flags::AFN),
        ];
        for (name, flags) in promises {
            self.flags |= if attributes.get(name) == Some("true") { flags } else { Flags::empty() };
        }
        let general = attributes.get("denormal-fp-math");
        for (flushes, mode) in
            self.flushes.iter_mut().zip([attributes.get("denormal-fp-math-f32").or(general), general])
        {
            *flushes |= mode.is_some_and(|mode| mode.split(',').any(|half| half != "ieee"));
            self.flushes_to_positive |= mode.is_some_and(|mode| mode.contains("positive-zero"));
        }
        self
    }

    /// What may become of a value on its way to a wider format and back: a NaN may change, and a denormal may
    /// be flushed.
    pub(crate) fn converted(self, format: Format, value: Scalar) -> Scalar {
        if value.may_be_garbage() {
            return value;
        }
        let liberties = Liberties { flags: Flags::empty(), ..self };
        let real = Real { input: format, output: format, liberties, ulps: None };
        real.compute([value], Slope::Monotonic, Accuracy::Exact, |[value]| value)
    }
}

/// How near a result has to be to the correctly rounded one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    Exact,
    /// Within so many units in the last place. The method may flush or overflow near the ends of the range.
    Ulps(f64),
    /// As `Ulps`, but of the larger of the result and this magnitude.
    Absolute(f64, f64),
}

/// Every value from `low` to `high`, or NaN if they are.
#[derive(Clone, Copy, Debug)]
struct Span {
    low: f64,
    high: f64,
}

impl Span {
    fn point(value: f64) -> Span {
        Span { low: value, high: value }
    }

    fn with(self, value: f64) -> Span {
        Span {
            low: std::cmp::min_by(self.low, value, f64::total_cmp),
            high: std::cmp::max_by(self.high, value, f64::total_cmp),
        }
    }

    fn is_point(self) -> bool {
        self.low.to_bits() == self.high.to_bits()
    }

    fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    fn largest(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    fn smallest(self) -> f64 {
        if self.has_zero() { 0.0 } else { self.low.abs().min(self.high.abs()) }
    }
}

/// How an operation depends on its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slope {
    /// In each operand, it only rises or only falls.
    Monotonic,
    /// The same, as long as the last operand keeps its sign.
    PoleAtZero,
    Any,
}

/// The rules under which one instruction computes.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    pub input: Format,
    pub output: Format,
    pub liberties: Liberties,
    /// `!fpmath`.
    pub ulps: Option<f32>,
}

impl Real {
    fn has(self, flags: Flags) -> bool {
        self.liberties.flags.intersects(flags)
    }

    /// For an instruction that may flush denormals in any mode.
    pub fn flushing(mut self) -> Real {
        self.liberties.flushes = [true; 2];
        self
    }

    /// Adds the zeros that denormal modes and `nsz` allow.
    fn with_zeros(self, mut span: Span, format: Format) -> Span {
        let flushes = self.liberties.flushes[usize::from(!matches!(format, Format::Single | Format::BFloat))];
        let is_tiny = flushes && span.smallest() <= format.smallest_normal() && span.largest() > 0.0;
        if is_tiny {
            span = span.with(0f64.copysign(span.low));
        }
        if span.has_zero() && (self.has(Flags::NSZ) || is_tiny && self.liberties.flushes_to_positive) {
            span = span.with(0.0).with(-0.0);
        }
        span
    }

    /// What an operand may be, or else what it makes of any result.
    fn span(self, operand: Scalar, width: u32) -> Result<Span, Scalar> {
        let format = self.input;
        let span = match operand.doubt {
            Doubt::None if !format.is_signalling(operand.bits) => Span::point(format.value(operand.bits)),
            Doubt::Between(low, high) => Span { low: format.value(low), high: format.value(high) },
            _ if operand.doubt == format.any_nan().doubt => Span::point(f64::NAN),
            _ => return Err(Scalar::derived(0, low_bits(width), &[operand])),
        };
        if self.breaks_promise(span) {
            return Err(Scalar::POISON);
        }
        Ok(if span.low.is_nan() { span } else { self.with_zeros(span, format) })
    }

    fn breaks_promise(self, span: Span) -> bool {
        self.has(Flags::NNAN) && span.low.is_nan() || self.has(Flags::NINF) && span.largest().is_infinite()
    }

    fn spans<const N: usize>(self, operands: [Scalar; N], width: u32) -> Result<[Span; N], Scalar> {
        if operands.iter().any(|operand| operand.is_poison()) {
            return Err(Scalar::POISON);
        }
        let mut spans = [Span::point(0.0); N];
        for (span, operand) in spans.iter_mut().zip(operands) {
            *span = self.span(operand, width)?;
        }
        Ok(spans)
    }

    /// Rounds a span of exact results, of which `nominal` is the one that the plain operation gives.
    fn finish(self, nominal: f64, span: Span) -> Scalar {
        let format = self.output;
        let rounded = |value: f64| format.value(format.nearest(value));
        let span = if nominal.is_nan() { span } else { self.with_zeros(span, format) };
        if self.breaks_promise(Span { low: rounded(span.low), high: rounded(span.high) }) {
            return Scalar::POISON;
        }
        if nominal.is_nan() {
            return format.any_nan();
        }
        let (low, high) = (format.nearest(span.low), format.nearest(span.high));
        Scalar {
            bits: format.nearest(nominal),
            doubt: if low == high { Doubt::None } else { Doubt::Between(low, high) },
        }
    }

    /// Applies a function whose `f64` result rounds to the right value.
    #[inline(always)]
    pub fn compute<const N: usize>(
        self,
        operands: [Scalar; N],
        slope: Slope,
        accuracy: Accuracy,
        function: impl Fn([f64; N]) -> f64,
    ) -> Scalar {
        let is_strict = self.liberties.flags.is_empty() && self.liberties.flushes == [false; 2];
        if is_strict && accuracy == Accuracy::Exact && operands.iter().all(|operand| operand.is_sure()) {
            let values = operands.map(|operand| self.input.value(operand.bits));
            let result = function(values);
            if !result.is_nan() && !values.iter().any(|value| value.is_nan()) {
                return self.output.nearest(result).into();
            }
        }
        self.compute_span(operands, slope, accuracy, &function)
    }

    #[inline(never)]
    fn compute_span<const N: usize>(
        self,
        operands: [Scalar; N],
        slope: Slope,
        accuracy: Accuracy,
        function: &dyn Fn([f64; N]) -> f64,
    ) -> Scalar {
        let format = self.output;
        let nominal = function(operands.map(|operand| self.input.value(operand.bits)));
        let open = Scalar::partly_open(format.nearest(nominal), low_bits(format.width()));
        let spans = match self.spans(operands, format.width()) {
            Ok(spans) => spans,
            Err(result) => return Scalar { bits: open.bits, ..result },
        };
        let mut span = Span::point(nominal);
        if !spans.iter().all(|span| span.is_point()) {
            let is_bounded = match slope {
                Slope::Monotonic => true,
                Slope::PoleAtZero => {
                    spans[N - 1].low.is_sign_negative() == spans[N - 1].high.is_sign_negative()
                }
                Slope::Any => false,
            };
            // Zero times infinity can hide between the ends.
            let may_hide_nan = spans.iter().any(|span| span.largest().is_infinite())
                && spans.iter().any(|span| span.has_zero());
            if !is_bounded || N > 1 && may_hide_nan {
                return open;
            }
            for corner in 0..1 << N {
                let end = |index: usize| {
                    if corner >> index & 1 == 0 { spans[index].low } else { spans[index].high }
                };
                let result = function(std::array::from_fn(end));
                if result.is_nan() != nominal.is_nan() {
                    return open;
                }
                span = span.with(result);
            }
        }
        self.widen(span, &spans, accuracy).map_or(open, |span| self.finish(nominal, span))
    }

    fn widen(self, span: Span, operands: &[Span], accuracy: Accuracy) -> Option<Span> {
        let (ulps, floor) = match accuracy {
            Accuracy::Exact => return Some(span),
            Accuracy::Ulps(ulps) => (ulps, 0.0),
            Accuracy::Absolute(ulps, floor) => (ulps, floor),
        };
        let format = self.output;
        // Reassociation moves factors around, so that more of the range is near an end.
        let limit = power_of_two(if self.has(Flags::REASSOC) {
            format.max_exponent() / 2
        } else {
            format.max_exponent() - 2
        });
        let is_tame =
            |span: &Span| span.largest() == 0.0 || span.largest() < limit && span.largest() > 1.0 / limit;
        if !operands.iter().chain([&span]).all(is_tame) {
            return None;
        }
        let error = ulps * span.largest().max(floor) * power_of_two(-(format.fraction_bits() as i32));
        error.is_finite().then(|| span.with(span.low - error).with(span.high + error))
    }

    /// The accuracy of an operation that may be approximated, given its accuracy when it is not.
    pub fn approximable(self, strict: Accuracy) -> Accuracy {
        let allowed =
            if self.has(Flags::AFN | Flags::ARCP | Flags::REASSOC | Flags::CONTRACT) { 4.0 } else { 0.0 };
        match self.ulps.map_or(allowed, |ulps| f64::from(ulps).max(allowed)) {
            ulps if ulps > 0.0 && strict == Accuracy::Exact => Accuracy::Ulps(ulps),
            _ => strict,
        }
    }

    /// A sum or a product, which may be fused with its neighbours or regrouped.
    #[inline(always)]
    fn regroupable<const N: usize>(
        self,
        operands: [Scalar; N],
        adds: bool,
        function: impl Fn([f64; N]) -> f64,
    ) -> Scalar {
        let plain = self.compute(operands, Slope::Monotonic, Accuracy::Exact, &function);
        if !self.has(Flags::CONTRACT | Flags::REASSOC)
            || operands.iter().chain([&plain]).all(|&value| self.is_round(value))
        {
            return plain;
        }
        if self.has(Flags::REASSOC) {
            let size = |operand: &Scalar| self.span(*operand, 1).map_or(0.0, Span::largest);
            let floor = if adds { operands.iter().map(size).fold(0.0, f64::max) } else { 0.0 };
            return self.compute_span(operands, Slope::Monotonic, Accuracy::Absolute(4.0, floor), &function);
        }
        // The unrounded result, which a fused operation goes on with, lies between the neighbours of the rounded.
        let (low, high) = match plain.doubt {
            Doubt::None => (plain.bits, plain.bits),
            Doubt::Between(low, high) => (low, high),
            _ => return plain,
        };
        Scalar { doubt: Doubt::Between(self.output.step(low, -1), self.output.step(high, 1)), ..plain }
    }

    /// Numbers with so few digits are added and multiplied exactly, in any order.
    fn is_round(self, value: Scalar) -> bool {
        let digits = self.output.fraction_bits() as i32 / 2;
        let scale = power_of_two(digits / 3);
        self.span(value, 1).is_ok_and(|span| {
            span.low == span.high
                && (span.low * scale).fract() == 0.0
                && span.largest() * scale <= power_of_two(digits)
        })
    }

    #[inline(always)]
    pub fn binary(self, op: BinaryOp, operands: [Scalar; 2]) -> Scalar {
        match op {
            BinaryOp::FAdd => self.regroupable(operands, true, |[a, b]| a + b),
            BinaryOp::FSub => self.regroupable(operands, true, |[a, b]| a - b),
            BinaryOp::FMul => self.regroupable(operands, false, |[a, b]| a * b),
            BinaryOp::FDiv => {
                self.compute(operands, Slope::PoleAtZero, self.approximable(Accuracy::Exact), |[a, b]| a / b)
            }
            _ => {
                let exact = self.compute(operands, Slope::Any, Accuracy::Exact, |[a, b]| a % b);
                // An approximate quotient can be rounded to another integer.
                let is_exact = self.approximable(Accuracy::Exact) == Accuracy::Exact;
                if is_exact { exact } else { exact.left_open(self.output.width()) }
            }
        }
    }

    pub fn fma(self, operands: [Scalar; 3]) -> Scalar {
        let format = self.output;
        self.regroupable(operands, true, |[a, b, c]| match format {
            Format::Single => (a as f32).mul_add(b as f32, c as f32).into(),
            _ => a.mul_add(b, c),
        })
    }

    /// Rounded once or twice.
    pub fn multiply_add(self, [a, b, c]: [Scalar; 3]) -> Scalar {
        let product = self.binary(BinaryOp::FMul, [a, b]);
        self.either(self.fma([a, b, c]), self.binary(BinaryOp::FAdd, [product, c]))
    }

    pub fn either(self, first: Scalar, second: Scalar) -> Scalar {
        let strict = Real { input: self.output, liberties: Liberties::default(), ..self };
        match strict.spans([first, second], self.output.width()) {
            Ok([a, b]) if !a.low.is_nan() && !b.low.is_nan() => {
                strict.finish(self.output.value(first.bits), a.with(b.low).with(b.high))
            }
            _ => first.or(second, self.output.width()),
        }
    }

    /// `minnum` and `maxnum`, or with `is_strict` those that pass on a NaN and put -0 below +0.
    pub fn extreme(self, operands: [Scalar; 2], is_max: bool, is_strict: bool) -> Scalar {
        let pick = |ties_to_first: bool| {
            self.compute(operands, Slope::Monotonic, Accuracy::Exact, |[a, b]| match () {
                _ if a.is_nan() || b.is_nan() => {
                    if is_strict {
                        f64::NAN
                    } else {
                        a.max(b)
                    }
                }
                _ if a == b && !is_strict => {
                    if ties_to_first {
                        a
                    } else {
                        b
                    }
                }
                _ => {
                    if a.total_cmp(&b).is_gt() == is_max {
                        a
                    } else {
                        b
                    }
                }
            })
        };
        self.either(pick(true), pick(false))
    }

    /// For an operation that only moves bits: what its flags make of the result.
    pub fn moved(self, value: Scalar) -> Scalar {
        if !self.has(Flags::NNAN | Flags::NINF | Flags::NSZ) {
            return value;
        }
        let strict = Real { liberties: Liberties { flushes: [false; 2], ..self.liberties }, ..self };
        strict.compute([value], Slope::Monotonic, Accuracy::Exact, |[value]| value)
    }

    pub fn negate(self, value: Scalar) -> Scalar {
        let sign = self.input.sign();
        let doubt = match value.doubt {
            Doubt::Between(low, high) => Doubt::Between(high ^ sign, low ^ sign),
            doubt => doubt,
        };
        self.moved(Scalar { bits: value.bits ^ sign, doubt })
    }

    pub fn magnitude(self, value: Scalar) -> Scalar {
        let sign = self.input.sign();
        let doubt = match value.doubt {
            Doubt::Between(low, high) => match ((low ^ high) & sign != 0, low & !sign, high & !sign) {
                (true, low, high) => Doubt::Between(0, low.max(high)),
                (false, low, high) => Doubt::Between(low.min(high), low.max(high)),
            },
            doubt => doubt,
        };
        self.moved(Scalar { bits: value.bits & !sign, doubt })
    }

    pub fn copy_sign(self, value: Scalar, sign: Scalar) -> Scalar {
        let width = self.input.width();
        let (magnitude, sign) = (self.magnitude(value), self.moved(sign).field(width, width - 1, 1));
        match sign.doubt {
            Doubt::None if sign.bits == 0 => magnitude,
            Doubt::None => self.negate(magnitude),
            _ => magnitude.field(width, 0, width - 1).joined(width - 1, sign, 1),
        }
    }

    #[inline(always)]
    pub fn compare(self, predicate: FloatPredicate, operands: [Scalar; 2]) -> Scalar {
        let [a, b] = operands.map(|operand| self.input.value(operand.bits));
        let relation = a.partial_cmp(&b).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
        let holds = u64::from(predicate as u8 & relation != 0);
        let is_strict = self.liberties.flags.is_empty() && self.liberties.flushes == [false; 2];
        if is_strict && operands.iter().all(|operand| operand.is_sure()) {
            return holds.into();
        }
        match self.spans(operands, 1) {
            Err(result) => Scalar { bits: holds, ..result },
            Ok([a, b]) => {
                let possible = relation
                    | u8::from(a.low <= b.high && b.low <= a.high)
                    | u8::from(a.high > b.low) << 1
                    | u8::from(a.low < b.high) << 2;
                let is_settled = [0, possible].contains(&(predicate as u8 & possible));
                Scalar::partly_open(holds, (!is_settled).into())
            }
        }
    }

    /// Applies a function to an integer or a class, which is the same all over a span if it is at both ends.
    pub fn discrete(self, operand: Scalar, width: u32, function: impl Fn(f64) -> Scalar) -> Scalar {
        let nominal = function(self.input.value(operand.bits));
        match self.spans([operand], width) {
            Ok([span]) if span.is_point() || [span.low, span.high].map(&function) == [nominal; 2] => nominal,
            Ok(_) => nominal.left_open(width),
            Err(result) => Scalar { bits: nominal.bits, ..result },
        }
    }

    /// Whether a value is in one of the classes of a mask.
    pub fn is_in_class(self, operand: Scalar, classes: u16) -> Scalar {
        let format = self.input;
        let nominal = format.class(operand.bits);
        let possible = match operand.doubt {
            // A denormal may be flushed on its way to the comparison that stands for a test.
            Doubt::None | Doubt::Between(..) if nominal > 2 => match self.span(operand, 1) {
                Ok(span) => {
                    let [low, high] = [span.low, span.high].map(|end| format.class(format.nearest(end)));
                    2 * high - low
                }
                Err(result) => return result,
            },
            Doubt::None => nominal,
            _ if operand.doubt == format.any_nan().doubt => 3,
            _ => 0x3ff,
        };
        let is_settled = [0, possible].contains(&(classes & possible));
        Scalar::derived((classes & nominal != 0).into(), (!is_settled).into(), &[operand])
    }
}
