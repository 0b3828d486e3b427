//! Floating-point operations that are exactly rounded, and that do not show the bits of a NaN.

use super::body::{Body, emit};
use super::features::Feature;
use super::value::{Spread, Ty, Value};
use crate::interpret::format::power_of_two;

const PLAIN_NUMBERS: [f64; 14] =
    [0.0, 0.25, 0.5, 1.0, 1.0, 2.0, 3.0, 4.0, -0.5, -1.0, -4.0, 10.25, 255.75, -63.75];

impl Body<'_> {
    pub fn float_number(&mut self, bits: u32) -> f64 {
        if !self.has(Feature::FloatLimits) || self.dice.percent(60) {
            return self.dice.pick(&PLAIN_NUMBERS);
        }
        let (digits, most) = match bits {
            16 => (11, 15),
            32 => (24, 127),
            _ => (53, 1023),
        };
        let (below_one, least_normal) = (1.0 - power_of_two(-digits), power_of_two(1 - most));
        let limits = [
            0.0,
            f64::INFINITY,
            f64::NAN,
            2.0 * below_one * power_of_two(most),
            least_normal,
            least_normal * power_of_two(1 - digits),
            below_one,
            below_one / 2.0,
            power_of_two(digits - 1) + 1.0,
            power_of_two(most.min(31)),
            power_of_two(most.min(32)),
        ];
        let magnitude = self.dice.pick(&limits);
        self.dice.pick(&[magnitude, -magnitude])
    }

    pub fn negate(&mut self, value: Value) -> Value {
        emit!(self, value.ty, value.spread, "fneg {value:#}")
    }

    pub fn float(&mut self, first: Value, spread: Spread) -> Value {
        let ty = first.ty;
        match self.dice.below(18) {
            0..=6 => {
                let (op, second) = (self.dice.pick(&["fadd", "fsub", "fmul"]), self.operand(ty, spread));
                self.binary(op, first, second)
            }
            7 => self.negate(first),
            8 if self.has(Feature::Division) && ty.bits > 16 => {
                let any = self.operand(ty, spread);
                let divisor = self.with_settled_sign(any);
                self.binary("fdiv", first, divisor)
            }
            9 if ty.bits > 16 => {
                let [second, third] = [(); 2].map(|()| self.operand(ty, spread));
                self.call_overloaded("fma", &[first, second, third])
            }
            10 | 11 => {
                let (name, second) = (self.dice.pick(&["minnum", "maxnum"]), self.operand(ty, spread));
                self.extreme(name, first, second)
            }
            12 => {
                let word = self.operand(Ty::I32.times(ty.lanes), spread);
                let sign = self.cast("sitofp", word, ty);
                self.call_overloaded("copysign", &[first, sign])
            }
            13 => self.classify(first),
            14 => {
                let (op, bits) = (self.dice.pick(&["fptosi", "fptoui"]), self.dice.pick(&[8, 16, 32, 64]));
                self.truncate_to_integer(first, op, bits)
            }
            15 if self.has(Feature::FloatLimits) => {
                let bits = self.register_operand(Ty { is_float: false, ..ty }, spread);
                let any = self.cast("bitcast", bits, ty);
                // Arithmetic on a signalling NaN may give anything.
                let is_number = self.compare("ord", any, Value::splat(ty, 0));
                self.select(is_number, any, first)
            }
            _ => {
                let names = ["fabs", "floor", "ceil", "trunc", "rint", "round", "roundeven", "canonicalize"];
                let name = self.dice.pick(&names);
                self.call_overloaded(name, &[first])
            }
        }
    }

    /// Unless the program keeps them settled, the signs of its zeros are open.
    fn with_settled_sign(&mut self, value: Value) -> Value {
        if self.has(Feature::SignedZeros) { value } else { self.call_overloaded("fabs", &[value]) }
    }

    fn classify(&mut self, first: Value) -> Value {
        const NANS: usize = 0x3;
        const ZEROS: usize = 0x60;
        let any = self.dice.below(1 << 10);
        let classes =
            [NANS, ZEROS].into_iter().filter(|alike| any & alike != 0).fold(any, |all, alike| all | alike);
        let name = format!("is.fpclass.{}", first.ty.mangled());
        self.call(&name, Ty::BOOL.times(first.ty.lanes), &[first, Value::i32(classes)])
    }

    /// With saturation, or else after a test of the range.
    pub fn truncate_to_integer(&mut self, first: Value, op: &str, bits: u32) -> Value {
        let (ty, integer) = (first.ty, Ty::int(bits).times(first.ty.lanes));
        if self.has(Feature::SaturatingCasts) {
            return self.call(&format!("{op}.sat.{}.{}", integer.mangled(), ty.mangled()), integer, &[first]);
        }
        let magnitude = self.call_overloaded("fabs", &[first]);
        let (value, digits) =
            if op == "fptosi" { (first, integer.bits - 1) } else { (magnitude, integer.bits) };
        let fits = self.compare("olt", magnitude, Value::real(ty, power_of_two(digits as i32)));
        let safe = self.select(fits, value, Value::splat(ty, 1));
        self.cast(op, safe, integer)
    }
}
