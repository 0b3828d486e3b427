//! What only pixel shaders do.

use super::body::{Body, emit};
use super::features::Feature;
use super::value::{Spread, Ty, Value};

impl Body<'_> {
    /// The level depends on the coordinates in the other lanes of the quad, helpers included.
    pub fn sample(&mut self) -> Option<Value> {
        let [u, v] = [(); 2].map(|()| self.coordinate());
        let name = "float @llvm.amdgcn.image.sample.2d.f32.f32";
        self.declare(format!("{name}(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)"));
        let channel = 1 << self.dice.below(4);
        let rest = "<8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0";
        let texel =
            emit!(self, Ty::FLOAT, Spread::Varying, "call {name}(i32 {channel}, {u:#}, {v:#}, {rest})");
        Some(self.cast("bitcast", texel, Ty::I32))
    }

    /// The difference to another lane of the quad, which may be a helper.
    pub fn derivative(&mut self) -> Option<Value> {
        let (own, pattern) =
            (self.register_operand(Ty::I32, Spread::Varying), self.dice.pick(&[0x80b1, 0x804e, 0x8000]));
        let other = self.call_for_each("amdgcn.ds.swizzle", &[own, Value::i32(pattern)]);
        let difference = self.binary("sub", other, own);
        Some(self.call_for_each("amdgcn.wqm.i32", &[difference]))
    }

    /// A number from 0 to 1, in steps that make quads differ in their level.
    fn coordinate(&mut self) -> Value {
        let (any, mask) = (self.register_operand(Ty::I32, Spread::Varying), self.dice.pick(&[7, 31, 255]));
        let low = self.binary("and", any, Value::i32(mask));
        let number = self.cast("uitofp", low, Ty::FLOAT);
        emit!(self, Ty::FLOAT, number.spread, "fmul {number:#}, 3.90625e-3")
    }

    /// LLVM keeps helper lanes away from buffer intrinsics, but not from plain stores.
    pub fn store_to_buffer(&mut self) -> Option<Value> {
        let (value, word) = (self.operand(Ty::I32, Spread::Varying), self.dice.below(4));
        let cell = self.binary("shl", self.frame.id, Value::i32(4));
        let offset = self.binary("or", cell, Value::i32(4 * word));
        let name = "void @llvm.amdgcn.raw.buffer.store.i32";
        self.declare(format!("{name}(i32, <4 x i32>, i32, i32, i32)"));
        self.line(format_args!("call {name}({value:#}, <4 x i32> %out, {offset:#}, i32 0, i32 0)"));
        None
    }

    pub fn kill(&mut self) -> Option<Value> {
        // A killed lane leaves its quad without a derivative, while a demoted one goes on as a helper.
        let may_kill = !self.has(Feature::Samples) && self.dice.percent(70);
        let spread = self.any_spread();
        let (first, second) = (self.condition(spread), self.condition(spread));
        let survives = self.binary("or", first, second);
        self.call_void(if may_kill { "amdgcn.kill" } else { "amdgcn.wqm.demote" }, &[survives]);
        None
    }
}
