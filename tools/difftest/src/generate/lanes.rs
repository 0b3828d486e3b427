//! Operations through which lanes see each other.

use isa_spec::Generation;

use super::body::Body;
use super::dice::Choice;
use super::features::Feature;
use super::frame::Kind;
use super::value::{Spread, Ty, Value};
use crate::interpret::unspecified_dpp_rows;

/// DPP controls: two quad permutations, row and wave shifts and rotations, mirrors, and broadcasts.
const DPP_CONTROLS: [usize; 13] =
    [0xb1, 0x1b, 0x101, 0x104, 0x111, 0x118, 0x123, 0x130, 0x13c, 0x140, 0x141, 0x142, 0x143];

type Operation<'a> = fn(&mut Body<'a>) -> Value;

impl Body<'_> {
    pub fn lane_operation(&mut self) -> Option<Value> {
        // A kernel's wave is full, so any lane can be read.
        let is_full = self.frame.kind == Kind::Kernel && self.context().is_converged;
        let has_dpp = self.target.generation >= Generation::Gfx8;
        let choices: [Choice<Operation<'_>>; 8] = [
            (true, 4, Self::ballot),
            (true, 2, Self::rank),
            (true, 4, Self::read_first),
            (is_full, 2, Self::read_lane),
            (is_full, 1, Self::write_lane),
            (is_full, 2, Self::swizzle),
            (is_full && has_dpp, 4, Self::permute),
            (self.has(Feature::WholeWave), 5, Self::whole_wave),
        ];
        self.dice.weighted(&choices).map(|operation| operation(self))
    }

    fn any_word(&mut self) -> Value {
        let spread = self.any_spread();
        self.register_operand(Ty::I32, spread)
    }

    /// Calls an intrinsic whose result is the same in the lanes that call it together.
    fn call_for_all(&mut self, name: &str, ty: Ty, args: &[Value]) -> Value {
        let spread = if self.context().is_converged { Spread::Same } else { Spread::Likely };
        Value { spread, ..self.call(name, ty, args) }
    }

    pub fn call_for_each(&mut self, name: &str, args: &[Value]) -> Value {
        Value { spread: Spread::Varying, ..self.call(name, Ty::I32, args) }
    }

    fn ballot(&mut self) -> Value {
        let spread = self.any_spread();
        let condition = if self.dice.percent(15) { self.constant(Ty::BOOL) } else { self.condition(spread) };
        self.call_for_all("amdgcn.ballot.i64", Ty::I64, &[condition])
    }

    fn rank(&mut self) -> Value {
        let mask = self.ballot();
        let shifted = self.binary("lshr", mask, Value::splat(Ty::I64, 32));
        let halves = [mask, shifted].map(|half| self.convert(half, Ty::I32));
        self.count_below(halves)
    }

    /// How many bits of a mask belong to lower lanes.
    pub fn count_below(&mut self, [low, high]: [Value; 2]) -> Value {
        let in_low = self.call_for_each("amdgcn.mbcnt.lo", &[low, Value::i32(0)]);
        self.call_for_each("amdgcn.mbcnt.hi", &[high, in_low])
    }

    fn read_first(&mut self) -> Value {
        let value = self.any_word();
        self.call_for_all("amdgcn.readfirstlane", Ty::I32, &[value])
    }

    fn read_lane(&mut self) -> Value {
        let (value, any) = (self.any_word(), self.operand(Ty::I32, Spread::Same));
        let lane = self.binary("and", any, Value::i32(63));
        self.call_for_all("amdgcn.readlane", Ty::I32, &[value, lane])
    }

    fn write_lane(&mut self) -> Value {
        let [value, any] = [(); 2].map(|()| self.operand(Ty::I32, Spread::Same));
        let (lane, old) = (self.binary("and", any, Value::i32(63)), self.any_word());
        self.call_for_each("amdgcn.writelane", &[value, lane, old])
    }

    fn swizzle(&mut self) -> Value {
        let value = self.any_word();
        self.swizzled(value)
    }

    fn swizzled(&mut self, value: Value) -> Value {
        let pattern =
            if self.dice.percent(50) { 0x8000 | self.dice.below(0x100) } else { self.dice.below(0x8000) };
        self.call_for_each("amdgcn.ds.swizzle", &[value, Value::i32(pattern)])
    }

    fn permute(&mut self) -> Value {
        let (value, other) = (self.any_word(), self.any_word());
        if self.dice.percent(60) {
            // Often with an operation that can take the move in.
            let (old, op) = (
                if self.dice.percent(50) { other } else { self.constant(Ty::I32) },
                self.dice.pick(&["add", "sub", "and", "or", "xor", "mul"]),
            );
            let moved = self.dpp(old, value);
            let operands = self.dice.pick(&[[moved, other], [other, moved]]);
            return if self.dice.percent(60) { self.binary(op, operands[0], operands[1]) } else { moved };
        }
        let address = self.binary("and", other, Value::i32(4 * 63));
        self.call_for_each("amdgcn.ds.bpermute", &[address, value])
    }

    fn dpp(&mut self, old: Value, value: Value) -> Value {
        let control = self.dice.pick(&DPP_CONTROLS);
        let [rows, banks] = [(); 2].map(|()| self.dice.pick(&[15, 15, 15, 10, 3]));
        let [control, rows, banks] = [control, rows & !unspecified_dpp_rows(control), banks].map(Value::i32);
        let zeroes_outside = self.constant(Ty::BOOL);
        self.call_for_each("amdgcn.update.dpp.i32", &[old, value, control, rows, banks, zeroes_outside])
    }

    /// A few steps of a reduction over all lanes, active or not.
    fn whole_wave(&mut self) -> Value {
        let (value, neutral) = (self.any_word(), self.constant(Ty::I32));
        let mut total = self.call_for_each("amdgcn.set.inactive.i32", &[value, neutral]);
        for _ in 0..self.dice.range(1..=2) {
            let moved = match self.dice.below(5) {
                0 => {
                    let lane = Value::i32(self.dice.below(64));
                    self.call_for_each("amdgcn.readlane", &[total, lane])
                }
                1.. if self.target.generation >= Generation::Gfx8 && self.dice.percent(80) => {
                    self.dpp(neutral, total)
                }
                _ => self.swizzled(total),
            };
            let op = self.dice.pick(&["add", "xor", "or"]);
            total = self.binary(op, total, moved);
        }
        self.call_for_each("amdgcn.strict.wwm.i32", &[total])
    }
}
