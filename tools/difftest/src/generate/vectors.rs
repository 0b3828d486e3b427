//! Operations that move or combine the elements of vectors.

use super::body::{Body, emit};
use super::features::Feature;
use super::value::{Spread, Ty, Value};

const REDUCTIONS: [&str; 9] = ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"];

impl Body<'_> {
    pub fn rearrange(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        match self.dice.below(9) {
            0 | 1 => {
                let index = self.element_index(ty, spread);
                self.element(first, index)
            }
            2 | 3 => {
                let (index, element) = (self.element_index(ty, spread), self.operand(ty.times(1), spread));
                self.with_element(first, element, index)
            }
            4 if !ty.is_float && self.has(Feature::Intrinsics) => self.reduce(first),
            5 => self.pack_comparison(first, spread),
            _ => self.shuffle(first, spread),
        }
    }

    fn element_index(&mut self, ty: Ty, spread: Spread) -> Value {
        if self.dice.percent(65) {
            return Value::i32(self.dice.below(ty.lanes));
        }
        let any = self.register_operand(Ty::I32, spread);
        self.binary("and", any, Value::i32((1 << ty.lanes.ilog2()) - 1))
    }

    fn shuffle(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        let (second, lanes) =
            (self.operand(ty, spread), self.dice.pick(&[ty.lanes, ty.lanes, ty.lanes, 2, 4]));
        let mask = self.constant_from(Ty::I32.times(lanes), |body| body.dice.below(2 * ty.lanes) as i64);
        emit!(
            self,
            ty.times(lanes),
            first.spread.max(second.spread),
            "shufflevector {first:#}, {second:#}, {mask:#}"
        )
    }

    fn reduce(&mut self, vector: Value) -> Value {
        let name = format!("vector.reduce.{}.{}", self.dice.pick(&REDUCTIONS), vector.ty.mangled());
        self.call(&name, vector.ty.times(1), &[vector])
    }

    /// A bit for each element.
    fn pack_comparison(&mut self, first: Value, spread: Spread) -> Value {
        let bits = self.compare_with_any(first, spread);
        let packed = self.cast("bitcast", bits, Ty::int(first.ty.lanes as u32));
        self.cast("zext", packed, Ty::I32)
    }
}
