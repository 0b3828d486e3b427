//! Integers of any width, as lists of words with the lowest first.

use isa_spec::Generation;
use smallvec::smallvec;

use super::builder::{Origin, all_scalar, halves};
use super::word::IntOp;
use super::{Selected, Selector, Words};
use crate::ir::{self, BinaryOp, InstData, IntPredicate, Type};
use crate::mir::{Bank, Value};

/// The bits of a constant of one or two words.
pub fn constant_bits(words: &[Value]) -> Option<u64> {
    match *words {
        [low] => low.constant(),
        [low, high] => Some(high.constant()? << 32 | low.constant()?),
        _ => None,
    }
}

/// A small number as `count` words.
pub fn small(number: u32, count: usize) -> Words {
    (0..count).map(|index| Value::word(if index == 0 { number } else { 0 })).collect()
}

fn is_zero(words: &[Value]) -> bool {
    words.iter().all(|&word| word == Value::ZERO)
}

impl Selector<'_> {
    pub(super) fn integer_binary(&mut self, op: BinaryOp, inst: &InstData) -> Selected {
        use BinaryOp::*;
        let (bits, left, right) =
            (self.scalar_bits(inst.ty)?, self.words(inst.args[0])?, self.words(inst.args[1])?);
        if inst.ty == Type::I1 {
            return Ok(smallvec![self.mask_binary(op, left[0], right[0])]);
        }
        Ok(match op {
            Add => self.add(&left, &right),
            Sub => self.subtract(&left, &right),
            Mul => self.multiply(&left, &right),
            And => self.bitwise(IntOp::And, &left, &right),
            Or => self.bitwise(IntOp::Or, &left, &right),
            Xor => self.bitwise(IntOp::Xor, &left, &right),
            Shl | LShr | AShr => {
                // The hardware reads five or six bits of the amount, and more than the width would be poison.
                let amount = if bits < 5 { self.zero_extend_word(right[0], bits) } else { right[0] };
                let value = if op == Shl { left } else { self.extend(&left, bits, left.len(), op == AShr) };
                self.shift([IntOp::Shl, IntOp::LShr, IntOp::AShr][op as usize - Shl as usize], &value, amount)
            }
            _ => {
                let is_signed = matches!(op, SDiv | SRem);
                let [left, right] =
                    [left, right].map(|words| self.extend(&words, bits, words.len(), is_signed));
                let [quotient, remainder] = self.divide(&left, &right, is_signed)?;
                if matches!(op, UDiv | SDiv) { quotient } else { remainder }
            }
        })
    }

    /// An integer of `bits` as `count` words with no garbage in them, or its first `count` words.
    pub(super) fn extend(&mut self, words: &[Value], bits: u32, count: usize, is_signed: bool) -> Words {
        let mut extended = Words::from_slice(&words[..words.len().min(count)]);
        if let Some(top) = extended.get_mut(bits as usize / 32) {
            *top = if is_signed {
                self.sign_extend_word(*top, bits % 32)
            } else {
                self.zero_extend_word(*top, bits % 32)
            };
        }
        if count > words.len() {
            let fill = if is_signed { self.sign_of(extended[words.len() - 1]) } else { Value::ZERO };
            extended.resize(count, fill);
        }
        extended
    }

    /// An IR integer or pointer in as many words as it needs, with no garbage.
    pub(super) fn clean(&mut self, value: ir::Value, is_signed: bool) -> Selected {
        self.extended(value, self.word_count(self.type_of(value))?, is_signed)
    }

    /// As `extend`, from an IR integer or pointer of any width.
    pub(super) fn extended(&mut self, value: ir::Value, count: usize, is_signed: bool) -> Selected {
        let (ty, words) = (self.type_of(value), self.words(value)?);
        let bits = self.scalar_bits(ty)?;
        if ty != Type::I1 {
            return Ok(self.extend(&words, bits, count, is_signed));
        }
        let word = self.choose_word(words[0], Value::word(if is_signed { u32::MAX } else { 1 }), Value::ZERO);
        Ok((0..count).map(|index| if index == 0 || is_signed { word } else { Value::ZERO }).collect())
    }

    pub(super) fn bitwise(&mut self, op: IntOp, left: &[Value], right: &[Value]) -> Words {
        left.iter().zip(right).map(|(&a, &b)| self.int(op, a, b)).collect()
    }

    pub(super) fn add(&mut self, left: &[Value], right: &[Value]) -> Words {
        let (left, right) = if constant_bits(left).is_some() { (right, left) } else { (left, right) };
        let (&[low, high], 2) = (left, right.len()) else { return self.carry_chain(IntOp::Add, left, right) };
        if let Some(more) = constant_bits(right) {
            let (base, amount) = self.split_wide_offset([low, high]);
            let amount = amount.wrapping_add(more.cast_signed());
            let sum = self.carry_chain(IntOp::Add, &base, &halves(Value::Const(amount.cast_unsigned())));
            if sum[0] != base[0] {
                self.facts.set_origin(sum[0], Origin::WideOffset { high: sum[1], base, amount });
            }
            return sum;
        }
        for (addend, other) in [(left, right), (right, left)] {
            match self.facts.origin(other[0]) {
                Some(Origin::Product { high, factors, is_signed }) if high == other[1] => {
                    let addend = self.joined(addend);
                    return halves(self.multiply_add(factors, is_signed, addend));
                }
                _ if all_scalar(addend)
                    && other[0].is_vector()
                    && other[1] == Value::ZERO
                    && addend[0] != Value::ZERO =>
                {
                    let sum = self.carry_chain(IntOp::Add, addend, other);
                    self.facts.set_origin(
                        sum[0],
                        Origin::Indexed { high: sum[1], base: [addend[0], addend[1]], index: other[0] },
                    );
                    return sum;
                }
                _ => {}
            }
        }
        self.carry_chain(IntOp::Add, left, right)
    }

    /// A 64-bit value as a base and a constant.
    pub(super) fn split_wide_offset(&self, words: [Value; 2]) -> ([Value; 2], i64) {
        match self.facts.origin(words[0]) {
            Some(Origin::WideOffset { high, base, amount }) if high == words[1] => (base, amount),
            _ => (words, 0),
        }
    }

    pub(super) fn subtract(&mut self, left: &[Value], right: &[Value]) -> Words {
        self.carry_chain(IntOp::Sub, left, right)
    }

    fn carry_chain(&mut self, op: IntOp, left: &[Value], right: &[Value]) -> Words {
        if let ([a], [b]) = (left, right) {
            return smallvec![self.int(op, *a, *b)];
        }
        if right[0] == Value::ZERO || op == IntOp::Add && left[0] == Value::ZERO {
            let low = self.int(op, left[0], right[0]);
            return [low].into_iter().chain(self.carry_chain(op, &left[1..], &right[1..])).collect();
        }
        if let (Some(a), Some(b)) = (constant_bits(left), constant_bits(right)) {
            return halves(Value::Const(if op == IntOp::Add {
                a.wrapping_add(b)
            } else {
                a.wrapping_sub(b)
            }));
        }
        let steps = left.iter().zip(right).enumerate();
        let which = usize::from(op == IntOp::Sub);
        if all_scalar(left) && all_scalar(right) {
            let names = [["s_add_u32", "s_addc_u32"], ["s_sub_u32", "s_subb_u32"]][which];
            return steps.map(|(index, (&a, &b))| self.anchored(names[index.min(1)], &[a, b])).collect();
        }
        let names = match self.target.generation {
            Generation::Gfx9 => [["v_add_co_u32", "v_addc_co_u32"], ["v_sub_co_u32", "v_subb_co_u32"]],
            Generation::Gfx8 => [["v_add_u32", "v_addc_u32"], ["v_sub_u32", "v_subb_u32"]],
            _ => [["v_add_i32", "v_addc_u32"], ["v_sub_i32", "v_subb_u32"]],
        }[which];
        let mut carry = Value::Undef;
        let words = steps.map(|(index, (&a, &b))| {
            let sources = [a, b, std::mem::replace(&mut carry, self.register(Bank::Scalar, 2).into())];
            self.emit(names[index.min(1)], &sources, |inst| inst.with_carry(carry))
        });
        words.collect()
    }

    /// The product of two numbers with as many words as each has.
    pub(super) fn multiply(&mut self, left: &[Value], right: &[Value]) -> Words {
        let count = left.len();
        for (value, factor) in [(left, right), (right, left)] {
            if let Some(factor) = constant_bits(factor).filter(|factor| factor.is_power_of_two()) {
                return self.shift(IntOp::Shl, value, Value::word(factor.ilog2()));
            }
        }
        if count == 2
            && !is_zero(&[left[1], right[1]])
            && self.is_signed_word(left)
            && self.is_signed_word(right)
        {
            return Words::from_slice(&self.full_product(left[0], right[0], true));
        }
        let mut sum = small(0, count);
        for (i, j) in (0..count).flat_map(|i| (0..count - i).map(move |j| (i, j))) {
            let mut term = small(0, count - i - j);
            match &mut term[..] {
                [last] => *last = self.int(IntOp::Mul, left[i], right[j]),
                wide => wide[..2].copy_from_slice(&self.full_product(left[i], right[j], false)),
            }
            let upper = self.carry_chain(IntOp::Add, &sum[i + j..], &term);
            sum[i + j..].copy_from_slice(&upper);
        }
        sum
    }

    /// Whether a 64-bit value is its low word, sign-extended.
    fn is_signed_word(&self, words: &[Value]) -> bool {
        matches!(self.facts.origin(words[1]), Some(Origin::SignOf(low)) if low == words[0])
            || words[1] == Value::ZERO && self.facts.width(words[0]) < 32
            || constant_bits(words).is_some_and(|bits| i32::try_from(bits.cast_signed()).is_ok())
    }

    /// The value has no garbage, unless it goes left.
    pub(super) fn shift(&mut self, op: IntOp, words: &[Value], amount: Value) -> Words {
        match (words, amount) {
            (&[word], _) => smallvec![self.int(op, word, amount)],
            (&[low, high], Value::Const(amount @ 1..32)) if op == IntOp::Shl => {
                self.scale([low, high], amount as u32)
            }
            (&[_, high], Value::Const(1..32)) if high.reg().is_some() => self.shift_pair(op, words, amount),
            (_, Value::Const(amount)) => self.shift_by_constant(op, words, amount as u32),
            ([_, _], _) => self.shift_pair(op, words, amount),
            _ => (0..(32 * words.len()).next_power_of_two().ilog2()).fold(
                Words::from_slice(words),
                |value, bit| {
                    let (step, shifted) =
                        (Value::word(1 << bit), self.shift_by_constant(op, &value, 1 << bit));
                    let flag = self.int(IntOp::And, amount, step);
                    let is_set = self.compare(IntPredicate::Ne, &[flag], &[Value::ZERO]);
                    self.choose(is_set, &shifted, &value)
                },
            ),
        }
    }

    /// A short shift to the left, as an index gets on its way into an address.
    fn scale(&mut self, words: [Value; 2], amount: u32) -> Words {
        let is_unsigned = words[1] == Value::ZERO;
        if constant_bits(&words).is_some() || is_unsigned && self.facts.width(words[0]) + amount <= 32 {
            return self.shift_by_constant(IntOp::Shl, &words, amount);
        }
        let is_word = is_unsigned || amount < 31 && self.is_signed_word(&words);
        if is_word && words[0].is_vector() && self.is_from(Generation::Gfx7) {
            return Words::from_slice(&self.full_product(words[0], Value::word(1 << amount), !is_unsigned));
        }
        self.shift_pair(IntOp::Shl, &words, Value::word(amount))
    }

    fn shift_pair(&mut self, op: IntOp, words: &[Value], amount: Value) -> Words {
        let [scalar, old, reversed] = match op {
            IntOp::Shl => ["s_lshl_b64", "v_lshl_b64", "v_lshlrev_b64"],
            IntOp::LShr => ["s_lshr_b64", "v_lshr_b64", "v_lshrrev_b64"],
            _ => ["s_ashr_i64", "v_ashr_i64", "v_ashrrev_i64"],
        };
        let pair = self.joined(words);
        halves(match () {
            () if all_scalar(&[pair, amount]) => self.op(scalar, &[pair, amount]),
            () if self.is_from(Generation::Gfx8) => self.op(reversed, &[amount, pair]),
            () => self.op(old, &[pair, amount]),
        })
    }

    pub(super) fn shift_by_constant(&mut self, op: IntOp, words: &[Value], amount: u32) -> Words {
        let top = words.len() as i64 - 1;
        let above = if op == IntOp::AShr { self.sign_of(words[top as usize]) } else { Value::ZERO };
        let word = |index: i64| {
            usize::try_from(index).map_or(Value::ZERO, |index| words.get(index).copied().unwrap_or(above))
        };
        let right = if op == IntOp::Shl { -i64::from(amount) } else { amount.into() };
        let (skipped, bits) = (right.div_euclid(32), Value::word(right.rem_euclid(32) as u32));
        let shifted = (skipped..=skipped + top).map(|index| match op {
            IntOp::AShr if index > top => above,
            IntOp::AShr if index == top => self.int(op, word(index), bits),
            _ => self.funnel_right(word(index + 1), word(index), bits),
        });
        shifted.collect()
    }

    pub(super) fn integer_compare(
        &mut self,
        predicate: IntPredicate,
        left: ir::Value,
        right: ir::Value,
    ) -> Selected<Value> {
        if self.type_of(left) == Type::I1 && matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) {
            let (left, right) = (self.words(left)?[0], self.words(right)?[0]);
            let differs = self.mask_binary(BinaryOp::Xor, left, right);
            return Ok(if predicate == IntPredicate::Ne { differs } else { self.not(differs) });
        }
        let (left, right) =
            (self.clean(left, predicate.is_signed())?, self.clean(right, predicate.is_signed())?);
        Ok(self.compare(predicate, &left, &right))
    }

    /// The words have no garbage.
    pub(super) fn compare(&mut self, predicate: IntPredicate, left: &[Value], right: &[Value]) -> Value {
        use IntPredicate::*;
        let (top, is_equality) = (left.len() - 1, matches!(predicate, Eq | Ne));
        let unsigned = [Eq, Ne, Ugt, Uge, Ult, Ule, Ugt, Uge, Ult, Ule][predicate as usize];
        if top > 0 && left[top] == right[top] {
            return self.compare(unsigned, &left[..top], &right[..top]);
        }
        if top > 1 {
            let upper = self.compare(predicate, &left[2..], &right[2..]);
            let is_tie = self.compare(Eq, &left[2..], &right[2..]);
            let lower = self.compare(unsigned, &left[..2], &right[..2]);
            return self.choose_mask(is_tie, lower, upper);
        }
        let has_scalar = top == 0 || is_equality && self.is_from(Generation::Gfx8);
        let is_scalar = has_scalar && all_scalar(left) && all_scalar(right);
        let mnemonic = |predicate: IntPredicate| {
            let relation = match predicate {
                Ne if is_scalar => "lg",
                Eq | Ne => predicate.keyword(),
                _ => &predicate.keyword()[1..],
            };
            let (unit, sign) = (
                if is_scalar { "s_cmp_" } else { "v_cmp_" },
                if predicate.is_signed() { "_i" } else { "_u" },
            );
            [unit, relation, sign, if top == 0 { "32" } else { "64" }].concat()
        };
        let sources = [self.joined(left).into(), self.joined(right).into()];
        self.comparison([&mnemonic(predicate), &mnemonic(predicate.inverse())], sources)
    }
}
