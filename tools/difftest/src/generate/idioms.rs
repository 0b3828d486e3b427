//! Clusters of operations on few values. Compilers look for such shapes, and random operands rarely form them.

use super::body::Body;
use super::dice::Choice;
use super::features::Feature;
use super::value::{Spread, Ty, Value};

type Idiom<'a> = fn(&mut Body<'a>, Value, Spread) -> Value;

/// What the nodes of one tree are drawn from.
const INTEGER_FAMILIES: [&[&str]; 6] = [
    &["and", "or", "xor", "not"],
    &["add", "sub", "mul", "neg", "shift"],
    &["smin", "smax", "smin", "smax", "sub"],
    &["umin", "umax", "umin", "umax", "sub", "add"],
    &["select", "select", "add", "sub", "neg", "not"],
    &["and", "or", "xor", "add", "shift", "shift", "carry"],
];
const FLOAT_FAMILIES: [&[&str]; 3] = [
    &["fadd", "fsub", "fmul", "fneg", "fabs"],
    &["minnum", "maxnum", "minnum", "maxnum", "fneg"],
    &["select", "select", "fneg", "fabs", "fmul", "fadd"],
];

impl Body<'_> {
    pub fn idiom(&mut self, first: Value, spread: Spread) -> Value {
        let Ty { bits, is_float, lanes } = first.ty;
        let may_widen = bits <= 32 || bits == 64 && lanes == 1 && self.has(Feature::OddWidths);
        let choices: [Choice<Idiom<'_>>; 6] = [
            (true, 10, Self::tree),
            (!is_float, 3, Self::clamp),
            (!is_float && may_widen, 4, Self::widened),
            (!is_float && bits >= 16, 5, Self::fields),
            (!is_float, 3, Self::carry),
            (!is_float && bits >= 8, 3, Self::without_wrapping),
        ];
        self.dice.weighted(&choices).map_or(first, |idiom| idiom(self, first, spread))
    }

    /// The value with only so many of its bits unknown to a compiler.
    pub fn shorten_to(&mut self, value: Value, kept: u32, is_signed: bool) -> Value {
        let ty = value.ty;
        if kept >= ty.bits {
            return value;
        }
        match self.dice.below(3) {
            0 => {
                let amount = Value::splat(ty, (ty.bits - kept).into());
                self.binary(if is_signed { "ashr" } else { "lshr" }, value, amount)
            }
            1 if !is_signed => self.binary("and", value, Value::splat(ty, (1 << kept) - 1)),
            _ if matches!(kept, 8 | 16 | 32) || self.has(Feature::OddWidths) => {
                let short = self.cast("trunc", value, Ty { bits: kept, ..ty });
                self.cast(extension(is_signed), short, ty)
            }
            _ => {
                let amount = Value::splat(ty, (ty.bits - kept).into());
                let raised = self.binary("shl", value, amount);
                self.binary(if is_signed { "ashr" } else { "lshr" }, raised, amount)
            }
        }
    }

    /// Compilers have special ways for operands that are known to be short.
    pub fn shorten(&mut self, value: Value) -> Value {
        let (kept, is_signed) =
            (self.dice.pick(&[1, 8, 8, 16, 16, 23, 24, 24, 25, 31, 32]), self.dice.percent(50));
        self.shorten_to(value, kept, is_signed)
    }

    fn tree(&mut self, first: Value, spread: Spread) -> Value {
        let family = self.dice.pick(if first.ty.is_float { &FLOAT_FAMILIES[..] } else { &INTEGER_FAMILIES });
        let leaves = [first, self.operand(first.ty, spread), self.operand(first.ty, spread)];
        let depth = self.dice.range(2..=3);
        self.node(family, leaves, depth)
    }

    fn node(&mut self, family: &[&str], leaves: [Value; 3], depth: usize) -> Value {
        let child = |body: &mut Self| match depth > 1 && body.dice.percent(70) {
            true => body.node(family, leaves, depth - 1),
            false => body.dice.pick(&leaves),
        };
        let (op, left) = (self.dice.pick(family), child(self));
        match op {
            "not" => self.binary("xor", left, Value::splat(left.ty, -1)),
            "neg" => self.binary("sub", Value::splat(left.ty, 0), left),
            "shift" => self.shift_by_constant(left),
            "fneg" => self.negate(left),
            "fabs" => self.call_overloaded(op, &[left]),
            _ => {
                let right = child(self);
                self.combine(op, left, right, leaves)
            }
        }
    }

    fn combine(&mut self, op: &str, left: Value, right: Value, leaves: [Value; 3]) -> Value {
        match op {
            "smin" | "smax" | "umin" | "umax" | "minnum" | "maxnum" => self.extreme(op, left, right),
            "select" | "carry" => {
                let others = [(); 2].map(|()| self.dice.pick(&leaves));
                let [a, b] = self.dice.pick(&[[left, right], others]);
                let condition = self.any_comparison(a, b);
                if op == "select" {
                    return self.select(condition, left, right);
                }
                let (bit, op) = (self.convert(condition, left.ty), self.dice.pick(&["add", "sub", "and"]));
                self.binary(op, left, bit)
            }
            _ => self.binary(op, left, right),
        }
    }

    /// A minimum or a maximum, by its intrinsic's name, as that or as a comparison and a choice.
    pub fn extreme(&mut self, name: &str, left: Value, right: Value) -> Value {
        // The intrinsics on floats leave the sign of a zero open.
        let may_call = self.has(Feature::Intrinsics) && !(left.ty.is_float && self.has(Feature::SignedZeros));
        if may_call && self.dice.percent(70) {
            return self.call_overloaded(name, &[left, right]);
        }
        let family = if left.ty.is_float { self.dice.pick(&["o", "u"]) } else { &name[..1] };
        let order = self.dice.pick(if name.contains("min") { &["lt", "le"] } else { &["gt", "ge"] });
        let condition = self.compare(&format!("{family}{order}"), left, right);
        self.select(condition, left, right)
    }

    fn clamp(&mut self, first: Value, _: Spread) -> Value {
        let power = 1i64 << self.dice.pick(&[7, 8, 15, 16, 31]).min(first.ty.bits - 2);
        let bounds = match self.dice.below(3) {
            0 => [(); 2].map(|()| self.constant(first.ty)),
            1 => [0, power - 1].map(|bound| Value::splat(first.ty, bound)),
            _ => [-power, power - 1].map(|bound| Value::splat(first.ty, bound)),
        };
        let names = self.dice.pick(&[["smax", "smin"], ["smax", "smin"], ["umax", "umin"], ["smax", "umin"]]);
        let order = self.dice.pick(&[[0, 1], [1, 0]]);
        order.into_iter().fold(first, |value, index| self.extreme(names[index], value, bounds[index]))
    }

    /// Works in twice the width, as for the high half of a product, an average or a saturated sum.
    fn widened(&mut self, first: Value, spread: Spread) -> Value {
        let (ty, wide) = (first.ty, Ty { bits: 2 * first.ty.bits, ..first.ty });
        let is_signed = self.dice.percent(50);
        let widen = |body: &mut Self, value| {
            let value = if body.dice.percent(30) { body.shorten(value) } else { value };
            let is_signed = is_signed != body.dice.percent(15);
            body.cast(extension(is_signed), value, wide)
        };
        let mut total = widen(self, first);
        for _ in 0..self.dice.range(1..=2) {
            let (next, op) = (self.operand(ty, spread), self.dice.pick(&["mul", "mul", "add", "add", "sub"]));
            let next = widen(self, next);
            total = self.binary(op, total, next);
        }
        let result = match self.dice.below(4) {
            0 => self.clamp(total, spread),
            1 => self.shift_by_constant(total),
            _ => self.binary("lshr", total, Value::splat(wide, ty.bits.into())),
        };
        self.cast("trunc", result, ty)
    }

    /// Bytes or halves of a few values, put side by side, or else multiplied in pairs and summed.
    fn fields(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        let (width, is_signed) =
            (if ty.bits >= 32 { self.dice.pick(&[8, 8, 16]) } else { 8 }, self.dice.percent(25));
        let (count, sources) = (ty.bits / width, [first, self.register_operand(ty, spread)]);
        let (is_dot, is_in_order) = (self.dice.percent(30), self.dice.percent(30));
        let field = |body: &mut Self, source: Value, place: u32| {
            let index = if is_in_order { place } else { body.dice.below(count as usize) as u32 };
            let lowered = body.shift_by("lshr", source, index * width);
            if is_signed {
                let short = body.cast("trunc", lowered, Ty { bits: width, ..ty });
                return body.cast("sext", short, ty);
            }
            body.binary("and", lowered, Value::splat(ty, (1 << width) - 1))
        };
        let join = if is_dot { "add" } else { self.dice.pick(&["or", "or", "or", "xor", "add"]) };
        let mut total = self.dice.percent(30).then(|| self.operand(ty, spread));
        for place in 0..count.min(4) {
            let part = if is_dot {
                let [left, right] = sources.map(|source| field(self, source, place));
                self.binary("mul", left, right)
            } else {
                let source = self.dice.pick(&sources);
                let part = field(self, source, place);
                self.shift_by("shl", part, place * width)
            };
            total = Some(total.map_or(part, |total| self.binary(join, total, part)));
        }
        total.unwrap_or(first)
    }

    pub fn shift_by(&mut self, op: &str, value: Value, amount: u32) -> Value {
        if amount == 0 { value } else { self.binary(op, value, Value::splat(value.ty, amount.into())) }
    }

    /// A sum or a difference, and another that takes in a comparison of its parts.
    fn carry(&mut self, first: Value, spread: Spread) -> Value {
        let [second, third] = [(); 2].map(|()| self.operand(first.ty, spread));
        let ops = [(); 3].map(|()| self.dice.pick(&["add", "sub"]));
        let low = self.binary(ops[0], first, second);
        let [left, right] = self.dice.pick(&[[low, first], [low, second], [first, second]]);
        let predicate = self.dice.pick(&["ult", "ult", "ugt", "eq"]);
        let carries = self.compare(predicate, left, right);
        let bit = self.convert(carries, first.ty);
        let high = self.binary(ops[1], third, bit);
        self.binary(ops[2], high, low)
    }

    /// An operation with flags that its short operands make true.
    fn without_wrapping(&mut self, first: Value, spread: Spread) -> Value {
        let (half, is_signed) = (first.ty.bits / 2, self.dice.percent(50));
        let second = self.register_operand(first.ty, spread);
        let kept = self.dice.pick(&[half - 1, half.min(8)]).min(32);
        let [left, right] = [first, second].map(|value| self.shorten_to(value, kept, is_signed));
        let flag = if is_signed { "nsw" } else { "nuw" };
        match self.dice.below(4) {
            0 => self.binary("sub nsw", left, right),
            1 => self.binary(&format!("mul {flag}"), left, right),
            2 => self.binary(&format!("add {flag}"), left, right),
            _ => {
                let up = self.dice.range(1..=half as usize);
                let (down, op) = (self.dice.range(1..=up), self.dice.pick(&["lshr exact", "ashr exact"]));
                let raised = self.shift_by(&format!("shl {flag}"), left, up as u32);
                self.shift_by(op, raised, down as u32)
            }
        }
    }
}

fn extension(is_signed: bool) -> &'static str {
    if is_signed { "sext" } else { "zext" }
}
