//! The generic intrinsics on integers.

use smallvec::smallvec;

use super::{Attempt, Call};
use crate::ir::{IntPredicate, Type};
use crate::mir::{Effect, Lanes, Value};
use crate::select::integer::small;
use crate::select::word::{IntOp, ONES};
use crate::select::{Selected, Selector, Words};

impl Selector<'_> {
    pub(super) fn integer_intrinsic(&mut self, call: Call) -> Attempt {
        Ok(Some(match call.name {
            "smin" | "smax" | "umin" | "umax" => self.min_or_max(call)?,
            "abs" => {
                let (words, _) = self.integer_operand(call, 2, true)?;
                let sign = self.sign_of(words[words.len() - 1]);
                self.negate_if(&words, sign)
            }
            "ctpop" => {
                let (words, _) = self.integer_operand(call, 1, false)?;
                let count = words.iter().fold(Value::ZERO, |sum, &word| self.add_population(word, sum));
                self.extend(&[count], 32, words.len(), false)
            }
            "ctlz" | "cttz" => self.count_zeros(call)?,
            "bitreverse" | "bswap" => self.reverse(call)?,
            "fshl" | "fshr" => self.funnel_shift(call)?,
            "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" => self.saturating(call)?,
            "ptrmask" => {
                let ((pointer, _), (mask, _)) = (self.data(call, 0)?, self.data(call, 1)?);
                self.bitwise(IntOp::And, &pointer, &mask)
            }
            "trap" => {
                self.emit("s_trap", &[Value::word(2)], |inst| {
                    inst.with_effect(Effect::Visible).with_lanes(Lanes::Exact)
                });
                Words::new()
            }
            name if name.ends_with(".with.overflow") => {
                let (mut result, overflows) = self.overflowing(call)?;
                result.push(overflows);
                result
            }
            _ => return Ok(None),
        }))
    }

    /// The first of `count` operands, without garbage, and its width.
    fn integer_operand(&mut self, call: Call, count: usize, is_signed: bool) -> Selected<(Words, u32)> {
        let bits = self.expect_operands(call, count, 1)?;
        self.data(call, 0)?;
        Ok((self.clean(call.inst.args[0], is_signed)?, bits))
    }

    fn min_or_max(&mut self, call: Call) -> Selected {
        self.expect_operands(call, 2, 2)?;
        let (op, predicate) = match call.name {
            "smin" => (IntOp::SignedMin, IntPredicate::Slt),
            "smax" => (IntOp::SignedMax, IntPredicate::Sgt),
            "umin" => (IntOp::Min, IntPredicate::Ult),
            _ => (IntOp::Max, IntPredicate::Ugt),
        };
        let (args, is_signed) = (&call.inst.args, predicate.is_signed());
        let (left, right) = (self.clean(args[0], is_signed)?, self.clean(args[1], is_signed)?);
        if let (&[left], &[right]) = (&left[..], &right[..]) {
            let word = self.int(op, left, right);
            return Ok(smallvec![if call.inst.ty == Type::I1 { self.low_bit(word) } else { word }]);
        }
        let is_left = self.compare(predicate, &left, &right);
        Ok(self.choose(is_left, &left, &right))
    }

    fn add_population(&mut self, word: Value, sum: Value) -> Value {
        if word.is_vector() {
            return self.op("v_bcnt_u32_b32", &[word, sum]);
        }
        let count = self.op("s_bcnt1_i32_b32", &[word]);
        self.int(IntOp::Add, count, sum)
    }

    /// The instructions give all ones for zero, which loses to any real count.
    fn count_zeros(&mut self, call: Call) -> Selected {
        let (mut words, bits) = self.integer_operand(call, 2, false)?;
        let (count, mut names, mut padding) = (words.len(), ["s_ff1_i32_b32", "v_ffbl_b32"], 0);
        if call.name == "ctlz" {
            (names, padding) = (["s_flbit_i32_b32", "v_ffbh_u32"], 32 * count as u32 - bits);
            words.reverse();
        }
        let mut least = Value::word(bits + padding);
        for (skipped, word) in (0..).step_by(32).zip(words) {
            let zeros = self.unary(names, word);
            let zeros = self.int(IntOp::Or, zeros, Value::word(skipped));
            least = self.int(IntOp::Min, zeros, least);
        }
        let zeros = self.int(IntOp::Sub, least, Value::word(padding));
        Ok(self.extend(&[zeros], 32, count, false))
    }

    fn reverse(&mut self, call: Call) -> Selected {
        let (bits, (words, _)) = (self.expect_operands(call, 1, 1)?, self.data(call, 0)?);
        let reversed = words.iter().rev().map(|&word| {
            if call.name == "bitreverse" {
                return self.unary(["s_brev_b32", "v_bfrev_b32"], word);
            }
            let [left, right] =
                [24, 8].map(|amount| self.op("v_alignbit_b32", &[word, word, Value::word(amount)]));
            self.op("v_bfi_b32", &[Value::word(0x00ff_00ff), left, right])
        });
        let reversed: Words = reversed.collect();
        Ok(self.shift_by_constant(IntOp::LShr, &reversed, 32 * words.len() as u32 - bits))
    }

    fn funnel_shift(&mut self, call: Call) -> Selected {
        let (bits, is_left) = (self.expect_operands(call, 3, 3)?, call.name == "fshl");
        let (high, low) = (self.data(call, 0)?.0, self.clean(call.inst.args[1], false)?);
        let amount = self.clean(call.inst.args[2], false)?;
        let amount = match bits {
            32 if !is_left => return Ok(smallvec![self.funnel_right(high[0], low[0], amount[0])]),
            _ if bits.is_power_of_two() => self.int(IntOp::And, amount[0], Value::word(bits - 1)),
            _ => self.divide(&amount, &small(bits, amount.len()), false)?[1][0],
        };
        if let (32, Value::Const(amount @ 1..)) = (bits, amount) {
            return Ok(smallvec![self.funnel_right(high[0], low[0], Value::Const(32 - amount))]);
        }
        // The far side moves in two steps, as one of the whole width would be too far.
        let rest = self.int(IntOp::Sub, Value::word(bits - 1), amount);
        let (high, low) = ((high, IntOp::Shl), (low, IntOp::LShr));
        let ((near, toward), (far, away)) = if is_left { (high, low) } else { (low, high) };
        let (near, far) = (self.shift(toward, &near, amount), self.shift(away, &far, Value::word(1)));
        let far = self.shift(away, &far, rest);
        Ok(self.bitwise(IntOp::Or, &near, &far))
    }

    /// The wrapped result of `uadd`, `smul` and their kin, and whether it differs from the true one.
    fn overflowing(&mut self, call: Call) -> Selected<(Words, Value)> {
        let ((_, ty), (_, other), is_signed) =
            (self.data(call, 0)?, self.data(call, 1)?, call.name.starts_with('s'));
        let (bits, operation) = (self.scalar_bits(ty)?, call.name.get(1..4).unwrap_or_default());
        if other != ty || !matches!(operation, "add" | "sub" | "mul") {
            return self.malformed(call);
        }
        let (count, needed) =
            (bits.div_ceil(32) as usize, if operation == "mul" { 2 * bits } else { bits + 1 });
        let is_carry = !is_signed && operation != "mul" && bits.is_multiple_of(32);
        let wide = if is_carry { count } else { needed.div_ceil(32) as usize };
        let (left, right) = (
            self.extended(call.inst.args[0], wide, is_signed)?,
            self.extended(call.inst.args[1], wide, is_signed)?,
        );
        let exact = match operation {
            "add" => self.add(&left, &right),
            "sub" => self.subtract(&left, &right),
            _ => self.multiply(&left, &right),
        };
        let wrapped = Words::from_slice(&exact[..count]);
        let overflows = match operation {
            "add" if is_carry => self.compare(IntPredicate::Ult, &wrapped, &left),
            "sub" if is_carry => self.compare(IntPredicate::Ult, &left, &right),
            _ => {
                let again = self.extend(&wrapped, bits, wide, is_signed);
                self.compare(IntPredicate::Ne, &again, &exact)
            }
        };
        Ok((wrapped, overflows))
    }

    fn saturating(&mut self, call: Call) -> Selected {
        let bits = self.expect_operands(call, 2, 2)?;
        let (wrapped, overflows) = self.overflowing(call)?;
        let count = wrapped.len();
        let limit: Words = match call.name {
            "uadd.sat" => smallvec![ONES; count],
            "usub.sat" => small(0, count),
            // A signed result overflows to the side that its first operand is on.
            _ => {
                let largest =
                    self.shift_by_constant(IntOp::LShr, &vec![ONES; count], 32 * count as u32 - bits + 1);
                let first = self.clean(call.inst.args[0], true)?;
                let sign = self.sign_of(first[count - 1]);
                self.bitwise(IntOp::Xor, &largest, &vec![sign; count])
            }
        };
        Ok(self.choose(overflows, &limit, &wrapped))
    }
}
