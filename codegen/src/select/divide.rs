//! Integer division, which the chips lack: a float reciprocal, refined and then corrected in integers.

use smallvec::smallvec;

use super::integer::{constant_bits, small};
use super::word::IntOp;
use super::{Selected, Selector, Words};
use crate::ir::IntPredicate;
use crate::mir::Value;

pub const TWO_TO_32: f32 = 4_294_967_296.0;

pub fn float(number: f32) -> Value {
    Value::word(number.to_bits())
}

impl Selector<'_> {
    /// The quotient and the remainder, of words with no garbage. Whichever is not used is dead code.
    pub(super) fn divide(
        &mut self,
        dividend: &[Value],
        divisor: &[Value],
        is_signed: bool,
    ) -> Selected<[Words; 2]> {
        if dividend.len() > 2 {
            return self.refuse("division of more than 64 bits");
        }
        if !is_signed {
            return Ok(self.divide_unsigned(dividend, divisor));
        }
        let [top_sign, bottom_sign] = [dividend, divisor].map(|words| self.sign_of(words[words.len() - 1]));
        let (top, bottom) = (self.negate_if(dividend, top_sign), self.negate_if(divisor, bottom_sign));
        let [quotient, remainder] = self.divide_unsigned(&top, &bottom);
        let sign = self.int(IntOp::Xor, top_sign, bottom_sign);
        Ok([self.negate_if(&quotient, sign), self.negate_if(&remainder, top_sign)])
    }

    /// `sign` is a word of all ones or all zeros.
    pub(super) fn negate_if(&mut self, words: &[Value], sign: Value) -> Words {
        let signs: Words = smallvec![sign; words.len()];
        let flipped = self.bitwise(IntOp::Xor, words, &signs);
        self.subtract(&flipped, &signs)
    }

    fn divide_unsigned(&mut self, dividend: &[Value], divisor: &[Value]) -> [Words; 2] {
        let quotient = match (constant_bits(divisor), dividend, divisor) {
            (Some(power), ..) if power.is_power_of_two() => {
                let below = super::builder::halves(Value::Const(power - 1));
                return [
                    self.shift(IntOp::LShr, dividend, Value::word(power.ilog2())),
                    self.bitwise(IntOp::And, dividend, &below),
                ];
            }
            (_, &[top, Value::ZERO], &[bottom, Value::ZERO]) => {
                return self.divide_unsigned(&[top], &[bottom]).map(|words| smallvec![words[0], Value::ZERO]);
            }
            (Some(constant @ 1..), ..) => self.divide_by_constant(dividend, constant),
            _ => return self.divide_by_reciprocal(dividend, divisor),
        };
        let remainder = self.remainder(dividend, divisor, &quotient);
        [quotient, remainder]
    }

    fn remainder(&mut self, dividend: &[Value], divisor: &[Value], quotient: &[Value]) -> Words {
        let product = self.multiply(quotient, divisor);
        self.subtract(dividend, &product)
    }

    /// The upper half of a product that is twice as wide as its factors.
    fn multiply_high(&mut self, left: &[Value], right: &[Value]) -> Words {
        if let ([a], [b]) = (left, right) {
            return smallvec![self.int(IntOp::MulHigh, *a, *b)];
        }
        let [left, right] = [left, right].map(|words| self.extend(words, 64, 4, false));
        Words::from_slice(&self.multiply(&left, &right)[2..])
    }

    /// Granlund and Montgomery's method, with a multiplier one bit wider than the dividend.
    fn divide_by_constant(&mut self, dividend: &[Value], divisor: u64) -> Words {
        let (divisor, log) = (u128::from(divisor), (divisor - 1).ilog2() + 1);
        let multiplier = (((1 << log) - divisor) << (32 * dividend.len())) / divisor + 1;
        let multiplier = super::builder::halves(Value::Const(multiplier as u64));
        let estimate = self.multiply_high(dividend, &multiplier[..dividend.len()]);
        let gap = self.subtract(dividend, &estimate);
        let half_gap = self.shift(IntOp::LShr, &gap, Value::word(1));
        let sum = self.add(&estimate, &half_gap);
        self.shift(IntOp::LShr, &sum, Value::word(log - 1))
    }

    fn divide_by_reciprocal(&mut self, dividend: &[Value], divisor: &[Value]) -> [Words; 2] {
        let count = dividend.len();
        let mut reciprocal = self.estimate_reciprocal(divisor);
        let negated = self.subtract(&small(0, count), divisor);
        // Each of Newton's steps doubles the number of good bits.
        for _ in 0..count {
            let error = self.multiply(&negated, &reciprocal);
            let step = self.multiply_high(&reciprocal, &error);
            reciprocal = self.add(&reciprocal, &step);
        }
        let mut quotient = self.multiply_high(dividend, &reciprocal);
        let mut remainder = self.remainder(dividend, divisor, &quotient);
        // The quotient is now at most two too small.
        for _ in 0..2 {
            let is_short = self.compare(IntPredicate::Uge, &remainder, divisor);
            let (more, less) = (self.add(&quotient, &small(1, count)), self.subtract(&remainder, divisor));
            (quotient, remainder) =
                (self.choose(is_short, &more, &quotient), self.choose(is_short, &less, &remainder));
        }
        [quotient, remainder]
    }

    /// Somewhat less than 2^32 or 2^64 over the divisor.
    fn estimate_reciprocal(&mut self, divisor: &[Value]) -> Words {
        let low = self.op("v_cvt_f32_u32", &[divisor[0]]);
        let Some(&high) = divisor.get(1) else {
            let inverse = self.op("v_rcp_iflag_f32", &[low]);
            let scaled = self.op("v_mul_f32", &[float(TWO_TO_32 - 512.0), inverse]);
            let estimate = self.op("v_cvt_u32_f32", &[scaled]);
            return smallvec![estimate];
        };
        let high = self.op("v_cvt_f32_u32", &[high]);
        let whole = self.op("v_fma_f32", &[high, float(TWO_TO_32), low]);
        let inverse = self.op("v_rcp_f32", &[whole]);
        let scaled = self.op("v_mul_f32", &[float((TWO_TO_32 - 1024.0) * TWO_TO_32), inverse]);
        self.float_to_pair(scaled.into(), super::float::Width::Single)
    }
}
