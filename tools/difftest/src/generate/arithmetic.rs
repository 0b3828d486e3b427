//! Operations on numbers, with their operands made safe.

use isa_spec::Generation;

use super::body::{Body, emit};
use super::dice::Choice;
use super::features::Feature;
use super::value::{Spread, Ty, Value};

const SHIFTS: [&str; 3] = ["shl", "lshr", "ashr"];

type Operation<'a> = fn(&mut Body<'a>, Value, Spread) -> Value;

impl Body<'_> {
    pub fn arithmetic(&mut self) -> Option<Value> {
        let (ty, spread) = (self.any_type(), self.any_spread());
        let (is_int, has_intrinsics) = (!ty.is_float, self.has(Feature::Intrinsics));
        let choices: [Choice<Operation<'_>>; 12] = [
            (is_int, 40, Self::plain),
            (is_int, 16, Self::shift),
            (is_int && ty.bits <= 64 && self.has(Feature::Division), 10, Self::divide),
            (is_int && has_intrinsics, 18, Self::integer_intrinsic),
            (ty == Ty::I32 && self.has(Feature::TargetIntrinsics), 25, Self::target_intrinsic),
            (self.has(Feature::Idioms), 35, Self::idiom),
            (ty.is_float, 60, Self::float),
            (true, 10, Self::choose),
            (ty.lanes == 1, 6, Self::compare_with_any),
            (ty.lanes == 1, 5, Self::logic),
            (true, 8, Self::change_type),
            (ty.lanes > 1, 20, Self::rearrange),
        ];
        let mut first = self.register_operand(ty, spread);
        if is_int && self.has(Feature::Idioms) && self.dice.percent(15) {
            first = self.shorten(first);
        }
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
        if self.dice.percent(60) {
            return self.shift_by_constant(first);
        }
        let (ty, op) = (first.ty, self.dice.pick(&SHIFTS));
        let (any, half) = (self.register_operand(ty, spread), 1 << (ty.bits.ilog2() - 1));
        let mut amount = self.binary("and", any, Value::splat(ty, 2 * half - 1));
        if self.dice.percent(20) {
            // A compiler can then tell which half the bits come from.
            let (op, mask) = self.dice.pick(&[("or", half), ("and", half - 1)]);
            amount = self.binary(op, amount, Value::splat(ty, mask));
        }
        self.binary(op, first, amount)
    }

    pub fn shift_by_constant(&mut self, value: Value) -> Value {
        let (ty, op) = (value.ty, self.dice.pick(&SHIFTS));
        let amount = self.constant_from(ty, |body| {
            let any = body.dice.below(ty.bits as usize) as u32;
            (body.dice.pick(&[1, 8, 16, 24, 32, ty.bits - 1, any, any]) % ty.bits).into()
        });
        self.binary(op, value, amount)
    }

    fn divide(&mut self, first: Value, spread: Spread) -> Value {
        let (ty, op) = (first.ty, self.dice.pick(&["udiv", "urem", "sdiv", "srem"]));
        let is_short = self.dice.percent(50);
        let (kept, is_signed) = (self.dice.pick(&[8, 16, 23, 24, 25, 31, 32]), self.dice.percent(50));
        let first = if is_short { self.shorten_to(first, kept, is_signed) } else { first };
        if self.dice.percent(35) {
            let divisor = self.constant_from(ty, |body| {
                Some(body.dice.integer(ty.bits)).filter(|n| !matches!(n, 0 | -1)).unwrap_or(7)
            });
            return self.binary(op, first, divisor);
        }
        let any = self.register_operand(ty, spread);
        let any = match (is_short, self.dice.percent(50)) {
            (true, true) => self.shorten_to(any, kept, is_signed),
            (true, false) => self.shorten(any),
            (false, _) => any,
        };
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
            6 if ty.bits <= 64 || ty.bits.is_power_of_two() => (
                self.dice.pick(&["fshl", "fshr"]),
                vec![first, self.operand(ty, spread), self.operand(ty, spread)],
            ),
            7 if ty.bits.is_multiple_of(16) => ("bswap", vec![first]),
            8 if ty.lanes == 1 && ty.bits <= 64 => return self.with_overflow(first, spread),
            _ => (self.dice.pick(&["ctpop", "bitreverse"]), vec![first]),
        };
        self.call_overloaded(name, &args)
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

    fn target_intrinsic(&mut self, first: Value, spread: Spread) -> Value {
        let second = self.operand(Ty::I32, spread);
        let low_bits = |body: &mut Self, mask| {
            let any = body.operand(Ty::I32, spread);
            body.binary("and", any, Value::i32(mask))
        };
        let (name, args) = match self.dice.below(8) {
            0 | 1 => {
                let offset = self.dice.below(31);
                let field = match self.dice.percent(70) {
                    true => [offset, self.dice.range(1..=31 - offset)].map(Value::i32),
                    false => [(); 2].map(|()| low_bits(self, 15)),
                };
                (self.dice.pick(&["ubfe.i32", "sbfe.i32"]), vec![first, field[0], field[1]])
            }
            2 | 3 => (self.dice.pick(&["mul.i24", "mul.u24", "mulhi.i24", "mulhi.u24"]), vec![first, second]),
            4 => ("alignbyte", vec![first, second, low_bits(self, 3)]),
            5 if self.target.generation >= Generation::Gfx8 => {
                let selector = (0..4).fold(0, |bytes, _| bytes << 8 | self.dice.below(14));
                ("perm", vec![first, second, Value::i32(selector)])
            }
            6 => ("sffbh.i32", vec![first]),
            _ => {
                let name = self.dice.pick(&["sad.u8", "sad.hi.u8", "sad.u16", "msad.u8", "lerp"]);
                (name, vec![first, second, self.operand(Ty::I32, spread)])
            }
        };
        self.call(&format!("amdgcn.{name}"), Ty::I32, &args)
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
}
