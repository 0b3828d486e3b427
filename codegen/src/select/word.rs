//! Integer arithmetic on single words, on whichever unit the sources allow.

use isa_spec::Generation;

use super::Selector;
use super::builder::{Origin, all_scalar, halves};
use crate::mir::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    MulHigh,
    SignedMulHigh,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Min,
    Max,
    SignedMin,
    SignedMax,
}

use IntOp::*;

pub const ONES: Value = Value::word(u32::MAX);

impl IntOp {
    fn is_shift(self) -> bool {
        matches!(self, Shl | LShr | AShr)
    }

    /// Scalar and vector. The vector shifts take their amount first.
    fn mnemonics(self) -> (&'static str, &'static str) {
        match self {
            Add => ("s_add_i32", "v_add_u32"),
            Sub => ("s_sub_i32", "v_sub_u32"),
            Mul => ("s_mul_i32", "v_mul_lo_u32"),
            MulHigh => ("s_mul_hi_u32", "v_mul_hi_u32"),
            SignedMulHigh => ("s_mul_hi_i32", "v_mul_hi_i32"),
            And => ("s_and_b32", "v_and_b32"),
            Or => ("s_or_b32", "v_or_b32"),
            Xor => ("s_xor_b32", "v_xor_b32"),
            Shl => ("s_lshl_b32", "v_lshlrev_b32"),
            LShr => ("s_lshr_b32", "v_lshrrev_b32"),
            AShr => ("s_ashr_i32", "v_ashrrev_i32"),
            Min => ("s_min_u32", "v_min_u32"),
            Max => ("s_max_u32", "v_max_u32"),
            SignedMin => ("s_min_i32", "v_min_i32"),
            SignedMax => ("s_max_i32", "v_max_i32"),
        }
    }

    fn evaluate(self, a: u32, b: u32) -> u32 {
        let (signed_a, signed_b) = (a.cast_signed(), b.cast_signed());
        match self {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            MulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            SignedMulHigh => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a.wrapping_shl(b),
            LShr => a.wrapping_shr(b),
            AShr => signed_a.wrapping_shr(b).cast_unsigned(),
            Min => a.min(b),
            Max => a.max(b),
            SignedMin => signed_a.min(signed_b).cast_unsigned(),
            SignedMax => signed_a.max(signed_b).cast_unsigned(),
        }
    }
}

pub fn low_bits(count: u32) -> u32 {
    u32::MAX.checked_shr(32 - count).unwrap_or(0)
}

impl Selector<'_> {
    /// Shifts use the low five bits of their amount, as the hardware does.
    pub(super) fn int(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|word| if word == Value::Undef { Value::ZERO } else { word });
        let (a, b) = if a.constant().is_some() && op != Sub && !op.is_shift() { (b, a) } else { (a, b) };
        let b = if op.is_shift() { b.constant().map_or(b, |amount| Value::Const(amount % 32)) } else { b };
        if let Some(simpler) = self.simplify(op, a, b) {
            return simpler;
        }
        let (scalar, vector) = op.mnemonics();
        let is_narrow = self.facts.width(a) <= 24 && self.facts.width(b) <= 24;
        let has_scalar = !matches!(op, MulHigh | SignedMulHigh) || self.is_from(Generation::Gfx9);
        let result = match op {
            _ if has_scalar && all_scalar(&[a, b]) => self.op(scalar, &[a, b]),
            Add if !self.is_from(Generation::Gfx8) => self.op("v_add_i32", &[a, b]),
            Sub if !self.is_from(Generation::Gfx8) => self.op("v_sub_i32", &[a, b]),
            Mul if is_narrow => self.op("v_mul_u32_u24", &[a, b]),
            Shl | LShr | AShr => self.op(vector, &[b, a]),
            _ => self.op(vector, &[a, b]),
        };
        match (op, b) {
            (Add, Value::Const(amount)) => {
                self.facts.set_origin(result, Origin::Offset { base: a, amount: amount as i32 })
            }
            (LShr, Value::Const(amount)) => self.facts.set_origin(result, Origin::Shifted(a, amount as u32)),
            (AShr, Value::Const(31)) => self.facts.set_origin(result, Origin::SignOf(a)),
            _ => result,
        };
        self.facts.set_width(result, self.result_width(op, a, b))
    }

    fn simplify(&mut self, op: IntOp, a: Value, b: Value) -> Option<Value> {
        let (width, constant) = (self.facts.width(a), b.constant().map(|bits| bits as u32));
        Some(match (op, a, constant) {
            (_, Value::Const(a), Some(b)) => Value::word(op.evaluate(a as u32, b)),
            (Add | Sub | Or | Xor | Shl | LShr | AShr | Max, _, Some(0)) => a,
            (Mul | MulHigh | SignedMulHigh | And | Min, _, Some(0)) | (Shl | LShr | AShr, Value::ZERO, _) => {
                Value::ZERO
            }
            (Or, _, Some(u32::MAX)) => ONES,
            (And, _, Some(mask)) if mask & low_bits(width) == low_bits(width) => a,
            (Mul, _, Some(factor)) if factor.is_power_of_two() => {
                self.int(Shl, a, Value::word(factor.ilog2()))
            }
            (LShr, _, Some(amount)) if amount >= width => Value::ZERO,
            (AShr, _, _) if width < 32 => self.int(LShr, a, b),
            (MulHigh, _, _) if width + self.facts.width(b) <= 32 => Value::ZERO,
            (Add, _, Some(more)) => match self.facts.origin(a)? {
                Origin::Offset { base, amount } => {
                    self.int(Add, base, Value::word(more.wrapping_add_signed(amount)))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn result_width(&self, op: IntOp, a: Value, b: Value) -> u32 {
        let (first, second) = (self.facts.width(a), self.facts.width(b));
        let amount = b.constant().map(|amount| amount as u32);
        match op {
            Add => first.max(second) + 1,
            Mul => first + second,
            MulHigh => first + second - 32,
            And | Min => first.min(second),
            Or | Xor | Max | SignedMin => first.max(second),
            SignedMax if first.max(second) == 32 && first.min(second) < 32 => 31,
            SignedMax => first.max(second),
            Shl => first + amount.unwrap_or(32),
            LShr => first - amount.unwrap_or(0),
            Sub | SignedMulHigh | AShr => 32,
        }
    }

    pub(super) fn zero_extend_word(&mut self, word: Value, width: u32) -> Value {
        self.int(And, word, Value::word(low_bits(width)))
    }

    pub(super) fn sign_extend_word(&mut self, word: Value, width: u32) -> Value {
        match word {
            _ if width == 32 || self.facts.width(word) < width => word,
            Value::Reg(_) if word.is_vector() => {
                self.op("v_bfe_i32", &[word, Value::ZERO, Value::word(width)])
            }
            Value::Reg(_) => self.op("s_bfe_i32", &[word, Value::word(width << 16)]),
            _ => {
                let raised = self.int(Shl, word, Value::word(32 - width));
                self.int(AShr, raised, Value::word(32 - width))
            }
        }
    }

    pub(super) fn sign_of(&mut self, word: Value) -> Value {
        self.int(AShr, word, Value::word(31))
    }

    /// The low word of `high:low`, shifted right by the low five bits of `amount`.
    pub(super) fn funnel_right(&mut self, high: Value, low: Value, amount: Value) -> Value {
        match amount {
            Value::Const(amount) if amount % 32 == 0 => low,
            _ if high == Value::ZERO => self.int(LShr, low, amount),
            Value::Const(amount) if all_scalar(&[high, low]) || low == Value::ZERO => {
                let upper = self.int(Shl, high, Value::Const(32 - amount % 32));
                let lower = self.int(LShr, low, Value::Const(amount));
                self.int(Or, upper, lower)
            }
            _ => self.op("v_alignbit_b32", &[high, low, amount]),
        }
    }

    /// The low and the high word of a product.
    pub(super) fn full_product(&mut self, a: Value, b: Value, is_signed: bool) -> [Value; 2] {
        let is_one_word = !is_signed && self.facts.width(a) + self.facts.width(b) <= 32;
        if all_scalar(&[a, b])
            || is_one_word
            || [a, b].contains(&Value::ZERO)
            || !self.is_from(Generation::Gfx7)
        {
            return [self.int(Mul, a, b), self.int(if is_signed { SignedMulHigh } else { MulHigh }, a, b)];
        }
        let product = halves(self.multiply_add([a, b], is_signed, Value::ZERO));
        self.facts.set_origin(product[0], Origin::Product { high: product[1], factors: [a, b], is_signed });
        [product[0], product[1]]
    }

    /// The product of two words plus a 64-bit operand.
    pub(super) fn multiply_add(&mut self, [a, b]: [Value; 2], is_signed: bool, addend: Value) -> Value {
        self.op(if is_signed { "v_mad_i64_i32" } else { "v_mad_u64_u32" }, &[a, b, addend])
    }

    /// An operation of one source that both units have.
    pub(super) fn unary(&mut self, [scalar, vector]: [&str; 2], word: Value) -> Value {
        self.op(if word.is_vector() { vector } else { scalar }, &[word])
    }
}
