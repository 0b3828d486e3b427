//! The generic intrinsics on floats.

use isa_spec::Generation;
use smallvec::smallvec;

use super::{Attempt, Call};
use crate::ir::{self, Flags, FloatPredicate, IntPredicate, Op, Type};
use crate::mir::Value;
use crate::select::builder::Source;
use crate::select::float::Width::{self, *};
use crate::select::word::IntOp;
use crate::select::{Selected, Selector};

const ELEMENTARY: [&str; 8] = ["exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos"];

impl Selector<'_> {
    pub(super) fn float_intrinsic(&mut self, call: Call) -> Attempt {
        let inst = call.inst;
        let (count, alike) = match call.name {
            "fabs" | "sqrt" | "canonicalize" | "arithmetic.fence" => (1, 1),
            name if ELEMENTARY.contains(&name) => (1, 1),
            "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "roundeven" | "round" => (1, 1),
            "copysign" | "minnum" | "maxnum" | "minimumnum" | "maximumnum" | "minimum" | "maximum" => (2, 2),
            "fma" | "fmuladd" => (3, 3),
            "ldexp" => (2, 1),
            "fptosi.sat" | "fptoui.sat" if inst.ty != Type::I1 && inst.args.len() == 1 => {
                return self.saturate_to_integer(inst.args[0], call.name == "fptosi.sat", inst.ty).map(Some);
            }
            "is.fpclass" => return Ok(Some(smallvec![self.class_test(call)?])),
            "frexp" => return self.fraction_and_exponent(call).map(Some),
            _ => return Ok(None),
        };
        self.expect_operands(call, count, alike)?;
        let width = self.width_for(inst.ty, Half)?;
        Ok(Some(match call.name {
            "fabs" => self.change_sign(inst.args[0], IntOp::And)?,
            "arithmetic.fence" => self.words(inst.args[0])?,
            "sqrt" => self.square_root(inst)?,
            name if ELEMENTARY.contains(&name) => self.elementary(name, inst)?,
            "copysign" => self.copy_sign(call)?,
            // A 16-bit result that went through f32 would be rounded twice.
            "fma" | "fmuladd" if width == Single && inst.ty != Type::FLOAT => {
                self.float_direct("fma", Double, inst)?
            }
            "fma" | "fmuladd" => self.float_direct("fma", Half, inst)?,
            "ldexp" => self.load_exponent(call)?,
            "canonicalize" => {
                let source = self.real(inst.args[0], width)?;
                let canonical = self.canonicalize(source, width);
                self.round_to(canonical, width, inst.ty)?
            }
            name if name.starts_with('m') => self.float_min_or_max(call, width)?,
            _ => self.round_to_integer(call)?,
        }))
    }

    fn canonicalize(&mut self, source: Source, width: Width) -> Source {
        let one = if width == Half { Value::word(0x3c00).into() } else { width.constant(1.0) };
        self.float_op("mul", width, &[one, source])
    }

    fn copy_sign(&mut self, call: Call) -> Selected {
        let ((mut magnitude, ty), (sign, _)) = (self.data(call, 0)?, self.data(call, 1)?);
        let (top, rest) = (magnitude.len() - 1, (1 << ((self.scalar_bits(ty)? - 1) % 32)) - 1);
        magnitude[top] = self.op("v_bfi_b32", &[Value::word(rest), magnitude[top], sign[top]]);
        Ok(magnitude)
    }

    fn load_exponent(&mut self, call: Call) -> Selected {
        let (width, _) = (self.width_for(call.inst.ty, Single)?, self.word(call, 1)?);
        let (source, exponent) = (self.real(call.inst.args[0], width)?, self.clean(call.inst.args[1], true)?);
        let result = self.float_op("ldexp", width, &[source, exponent[0].into()]);
        self.round_to(result, width, call.inst.ty)
    }

    fn float_min_or_max(&mut self, call: Call, width: Width) -> Selected {
        let (inst, mut sources) = (call.inst, self.reals(&call.inst.args, width)?);
        let (may_be_nan, spreads_nan) = (!inst.flags.contains(Flags::NNAN), call.name.ends_with("imum"));
        // In IEEE mode a signalling NaN would win over a number, where it should lose.
        for (source, &argument) in sources.iter_mut().zip(&inst.args) {
            if may_be_nan && !spreads_nan && self.out.frame.mode.ieee && !self.is_quiet(argument) {
                *source = self.canonicalize(*source, width);
            }
        }
        let mut result = self.float_op(&call.name[..3], width, &sources);
        if may_be_nan && spreads_nan {
            let is_nan = self.compare_reals(FloatPredicate::Uno, width, [sources[0], sources[1]]);
            let nan = Value::Const([0x7e00, 0x7fc0_0000, 0x7ff8 << 48][width as usize]);
            result = self.choose_real(is_nan, width, nan.into(), result);
        }
        self.round_to(result, width, inst.ty)
    }

    /// Whether a value cannot be a signalling NaN.
    fn is_quiet(&self, value: ir::Value) -> bool {
        let computed = |inst: &ir::InstData| match &inst.op {
            Op::Binary(_) => true,
            op => matches!(op.intrinsic(), Some("llvm.minnum" | "llvm.maxnum" | "llvm.fma" | "llvm.fmuladd")),
        };
        let is_number = |bits| self.type_of(value) == Type::FLOAT && !f32::from_bits(bits as u32).is_nan();
        self.source.definition(value).is_some_and(computed) || self.pool.as_bits(value).is_some_and(is_number)
    }

    fn round_to_integer(&mut self, call: Call) -> Selected {
        let stem =
            if matches!(call.name, "floor" | "ceil" | "trunc" | "round") { call.name } else { "rndne" };
        let (inst, width) = (call.inst, self.width_for(call.inst.ty, Single)?);
        if stem != "round" && (width != Double || self.is_from(Generation::Gfx7)) {
            return self.float_direct(stem, Half, inst);
        }
        // The rest start from the truncated number, and some lanes step away from zero.
        let x = self.real(inst.args[0], width)?;
        let whole = self.truncate(x, width);
        let fraction = self.float_op("add", width, &[x, whole.negated()]).magnitude();
        let steps = match stem {
            "floor" => self.compare_reals(FloatPredicate::Olt, width, [x, whole]),
            "ceil" => self.compare_reals(FloatPredicate::Ogt, width, [x, whole]),
            "round" => self.compare_reals(FloatPredicate::Oge, width, [fraction, width.constant(0.5)]),
            "trunc" => Value::ZERO,
            _ => {
                // A tie steps away from an odd number only.
                let half = self.float_op("mul", width, &[whole, width.constant(0.5)]);
                let whole_half = self.truncate(half, width);
                let is_odd = self.compare_reals(FloatPredicate::One, width, [half, whole_half]);
                let [tied, past] = [FloatPredicate::Oge, FloatPredicate::Ogt]
                    .map(|predicate| self.compare_reals(predicate, width, [fraction, width.constant(0.5)]));
                self.choose_mask(is_odd, tied, past)
            }
        };
        let is_negative = self.compare_reals(FloatPredicate::Olt, width, [x, width.constant(0.0)]);
        let step = self.choose_real(is_negative, width, width.constant(-1.0), width.constant(1.0));
        let further = self.float_op("add", width, &[whole, step]);
        let result = self.choose_real(steps, width, further, whole);
        self.round_to(result, width, inst.ty)
    }

    /// `llvm.is.fpclass` and `llvm.amdgcn.class`, which number the classes alike.
    pub(super) fn class_test(&mut self, call: Call) -> Selected<Value> {
        let (value, classes) = (self.argument(call, 0)?, self.word(call, 1)?);
        let ty = self.type_of(value);
        if ty == Type::HALF && !self.is_from(Generation::Gfx8) {
            let bits = self.word(call, 0)?;
            let single = self.single_of_same_class(bits);
            return Ok(self.float_op("cmp_class", Single, &[single.into(), classes.into()]).value);
        }
        // A half would change its class on the way to f32, and a bfloat does not.
        let width = if ty == Type::HALF { Half } else { self.width_for(ty, Single)? };
        let source = self.real(value, width)?;
        Ok(self.float_op("cmp_class", width, &[source, classes.into()]).value)
    }

    /// Moves a half's fields to those of an f32, whose exponent is then all ones or all zeros if the half's was.
    fn single_of_same_class(&mut self, half: Value) -> Value {
        const EXPONENT: u32 = 0x7c00;
        let (raised, exponent) =
            (self.int(IntOp::Shl, half, Value::word(16)), self.int(IntOp::And, half, Value::word(EXPONENT)));
        let spread = self.int(IntOp::AShr, raised, Value::word(3));
        let is_special = self.compare(IntPredicate::Eq, &[exponent], &[Value::word(EXPONENT)]);
        let [finite, special] = [IntOp::And, IntOp::Or].map(|op| {
            let high_exponent = 0x7000_0000;
            self.int(op, spread, Value::word(if op == IntOp::And { !high_exponent } else { high_exponent }))
        });
        self.choose_word(is_special, special, finite)
    }

    fn fraction_and_exponent(&mut self, call: Call) -> Selected {
        let value = self.argument(call, 0)?;
        let (ty, width) = (self.type_of(value), self.width_for(self.type_of(value), Single)?);
        let source = self.real(value, width)?;
        let [mut fraction, exponent] =
            ["frexp_mant", "frexp_exp_i32"].map(|stem| self.float_op(stem, width, &[source]));
        if !self.is_from(Generation::Gfx7) {
            // gfx6 gives a NaN for an infinity.
            let is_finite = self.compare_reals(
                FloatPredicate::Olt,
                width,
                [source.magnitude(), width.constant(f32::INFINITY)],
            );
            let itself = self.plain(source, width);
            fraction = self.choose_real(is_finite, width, fraction, itself);
        }
        let mut words = self.round_to(fraction, width, ty)?;
        words.push(exponent.value);
        Ok(words)
    }
}
