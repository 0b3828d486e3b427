//! Operations on numbers, with their operands made safe.

use super::body::{Body, emit};
use super::dice::Choice;
use super::features::Feature;
use super::value::{Spread, Ty, Value};

type Operation<'a> = fn(&mut Body<'a>, Value, Spread) -> Value;

impl Body<'_> {
    pub fn arithmetic(&mut self) -> Option<Value> {
        let (ty, spread) = (self.any_type(), self.any_spread());
        let (is_int, has_intrinsics) = (!ty.is_float, self.has(Feature::Intrinsics));
        let choices: [Choice<Operation<'_>>; 11] = [
            (is_int, 40, Self::plain),
            (is_int, 16, Self::shift),
            (is_int && self.has(Feature::Division), 10, Self::divide),
            (is_int && has_intrinsics, 18, Self::integer_intrinsic),
            (ty == Ty::I32 && has_intrinsics, 4, Self::bit_field),
            (ty.is_float, 60, Self::float),
            (true, 10, Self::choose),
            (ty.lanes == 1, 6, Self::compare_with_any),
            (ty.lanes == 1, 5, Self::logic),
            (true, 8, Self::change_type),
            (ty.lanes > 1, 20, Self::rearrange),
        ];
        let first = self.register_operand(ty, spread);
        self.dice.weighted(&choices).map(|operation| operation(self, first, spread))
    }

    pub fn any_spread(&mut self) -> Spread {
        let uniform = if self.context().is_converged { Spread::Same } else { Spread::Likely };
        if self.dice.percent(30) { uniform } else { Spread::Varying }
    }

    fn plain(&mut self, first: Value, spread: Spread) -> Value {
        let op = self.dice.pick(&["add", "add", "sub", "mul", "and", "or", "xor", "xor"]);
        let second = self.operand(first.ty, spread);
        if self.dice.percent(85) { self.binary(op, first, second) } else { self.binary(op, second, first) }
    }

    fn shift(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        let amount = if self.dice.percent(60) {
            self.constant_from(ty, |body| {
                let any = body.dice.below(ty.bits as usize) as u32;
                (body.dice.pick(&[1, 8, 16, 24, 32, ty.bits - 1, any, any]) % ty.bits).into()
            })
        } else {
            let any = self.register_operand(ty, spread);
            self.binary("and", any, Value::splat(ty, (1 << ty.bits.ilog2()) - 1))
        };
        let op = self.dice.pick(&["shl", "lshr", "ashr"]);
        self.binary(op, first, amount)
    }

    /// Compilers have special ways for operands that are known to be short.
    fn shorten(&mut self, value: Value) -> Value {
        let kept = self.dice.pick(&[8, 16, 23, 24, 25, 31, 32]);
        if kept >= value.ty.bits {
            return value;
        }
        let op = self.dice.pick(&["lshr", "ashr"]);
        self.binary(op, value, Value::splat(value.ty, (value.ty.bits - kept).into()))
    }

    fn divide(&mut self, first: Value, spread: Spread) -> Value {
        let (ty, op) = (first.ty, self.dice.pick(&["udiv", "urem", "sdiv", "srem"]));
        let is_short = self.dice.percent(50);
        let first = if is_short { self.shorten(first) } else { first };
        if self.dice.percent(35) {
            let divisor = self.constant_from(ty, |body| {
                Some(body.dice.integer(ty.bits)).filter(|n| !matches!(n, 0 | -1)).unwrap_or(7)
            });
            return self.binary(op, first, divisor);
        }
        let any = self.register_operand(ty, spread);
        let any = if is_short { self.shorten(any) } else { any };
        let divisor = if op.starts_with('u') {
            self.binary("or", any, Value::splat(ty, 1))
        } else {
            // Neither 0 nor -1.
            let even = self.binary("and", any, Value::splat(ty, -2));
            self.binary("or", even, Value::splat(ty, 2))
        };
        self.binary(op, first, divisor)
    }

    fn integer_intrinsic(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        let no = Value::splat(Ty::BOOL, 0);
        let (name, args) = match self.dice.below(10) {
            0..=2 => {
                (self.dice.pick(&["smin", "smax", "umin", "umax"]), vec![first, self.operand(ty, spread)])
            }
            3 | 4 => (
                self.dice.pick(&["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]),
                vec![first, self.operand(ty, spread)],
            ),
            5 => (self.dice.pick(&["abs", "ctlz", "cttz"]), vec![first, no]),
            6 => (
                self.dice.pick(&["fshl", "fshr"]),
                vec![first, self.operand(ty, spread), self.operand(ty, spread)],
            ),
            7 if ty.bits.is_multiple_of(16) => ("bswap", vec![first]),
            8 if ty.lanes == 1 => return self.with_overflow(first, spread),
            _ => (self.dice.pick(&["ctpop", "bitreverse"]), vec![first]),
        };
        self.call(&format!("{name}.{}", ty.mangled()), ty, &args)
    }

    fn with_overflow(&mut self, first: Value, spread: Spread) -> Value {
        let (ty, op) = (first.ty, self.dice.pick(&["uadd", "usub", "sadd", "ssub", "umul", "smul"]));
        let (second, pair_type) = (self.operand(ty, spread), format!("{{ {ty}, i1 }}"));
        let call =
            self.call_text(&format!("{op}.with.overflow.{}", ty.mangled()), &pair_type, &[first, second]);
        let (pair, spread) = (self.define_other(format_args!("{call}")), first.spread.max(second.spread));
        let overflows = emit!(self, Ty::BOOL, spread, "extractvalue {pair_type} {pair}, 1");
        self.pool.push(overflows);
        emit!(self, ty, spread, "extractvalue {pair_type} {pair}, 0")
    }

    fn bit_field(&mut self, first: Value, _: Spread) -> Value {
        let offset = self.dice.below(31);
        let width = self.dice.range(1..=31 - offset);
        let name = self.dice.pick(&["amdgcn.ubfe.i32", "amdgcn.sbfe.i32"]);
        self.call(name, Ty::I32, &[first, Value::i32(offset), Value::i32(width)])
    }

    /// Only operations that are exactly rounded, and that do not show the sign of a zero or a NaN.
    fn float(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        let (name, operand_count) = match self.dice.below(12) {
            0..=5 => {
                let (op, second) = (self.dice.pick(&["fadd", "fsub", "fmul"]), self.operand(ty, spread));
                return self.binary(op, first, second);
            }
            6 => return emit!(self, ty, first.spread, "fneg {first:#}"),
            7 if self.has(Feature::Division) && ty.bits > 16 => {
                let any = self.operand(ty, spread);
                let divisor = self.call(&format!("fabs.{}", ty.mangled()), ty, &[any]);
                return self.binary("fdiv", first, divisor);
            }
            8 if ty.bits > 16 => ("fma", 3),
            9 => (self.dice.pick(&["minnum", "maxnum"]), 2),
            _ => (self.dice.pick(&["fabs", "floor", "ceil", "trunc", "rint"]), 1),
        };
        let args: Vec<Value> =
            [first].into_iter().chain((1..operand_count).map(|_| self.operand(ty, spread))).collect();
        self.call(&format!("{name}.{}", ty.mangled()), ty, &args)
    }

    fn choose(&mut self, first: Value, spread: Spread) -> Value {
        let is_by_element = self.dice.percent(50);
        let condition = if is_by_element {
            self.compare_with_any(first, spread)
        } else {
            self.register_operand(Ty::BOOL, spread)
        };
        let second = self.operand(first.ty, spread);
        self.select(condition, first, second)
    }

    fn logic(&mut self, first: Value, spread: Spread) -> Value {
        let (left, right) = (self.compare_with_any(first, spread), self.operand(Ty::BOOL, spread));
        if self.dice.percent(25) {
            let other = self.operand(Ty::BOOL, spread);
            return self.select(left, right, other);
        }
        let op = self.dice.pick(&["and", "or", "xor"]);
        self.binary(op, left, right)
    }

    fn change_type(&mut self, first: Value, _: Spread) -> Value {
        let ty = Some(self.any_type()).filter(|&ty| ty != first.ty).unwrap_or(Ty::I32);
        self.convert(first, ty)
    }

    fn rearrange(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        let index = if self.dice.percent(70) {
            Value::i32(self.dice.below(ty.lanes))
        } else {
            let any = self.register_operand(Ty::I32, spread);
            self.binary("and", any, Value::i32((1 << ty.lanes.ilog2()) - 1))
        };
        match self.dice.below(3) {
            0 => self.element(first, index),
            1 => {
                let element = self.operand(ty.times(1), spread);
                self.with_element(first, element, index)
            }
            _ => {
                let second = self.operand(ty, spread);
                let mask =
                    self.constant_from(Ty::I32.times(ty.lanes), |body| body.dice.below(2 * ty.lanes) as i64);
                emit!(
                    self,
                    ty,
                    first.spread.max(second.spread),
                    "shufflevector {first:#}, {second:#}, {mask:#}"
                )
            }
        }
    }
}
