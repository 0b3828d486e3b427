//! Float arithmetic. Formats that a chip cannot compute in go through a wider one.

use isa_spec::Generation;
use smallvec::{SmallVec, smallvec};

use super::builder::{Source, halves};
use super::divide::float;
use super::word::IntOp;
use super::{Selected, Selector, Words};
use crate::ir::{self, BinaryOp, Flags, FloatKind, FloatPredicate, InstData, IntPredicate, Op, Type};
use crate::mir::{Bank, Effect, FloatMode, Reg, Value};

/// A format that instructions compute in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Half,
    Single,
    Double,
}

use Width::*;

impl Width {
    pub fn suffix(self) -> &'static str {
        ["_f16", "_f32", "_f64"][self as usize]
    }

    /// A number that an f32 holds exactly, in a format that is not `Half`.
    pub fn constant(self, number: f32) -> Source {
        if self == Double { Value::Const(f64::from(number).to_bits()) } else { float(number) }.into()
    }

    pub fn words(self, value: Value) -> Words {
        if self == Double { halves(value) } else { smallvec![value] }
    }
}

impl Selector<'_> {
    /// The narrowest format, from `least` up, in which the chip can compute a type.
    pub(super) fn width_for(&self, ty: Type, least: Width) -> Selected<Width> {
        Ok(least.max(match self.pool.types.float_kind(ty) {
            Some(FloatKind::Half) if self.is_from(Generation::Gfx8) => Half,
            Some(FloatKind::Half | FloatKind::BFloat | FloatKind::Float) => Single,
            Some(FloatKind::Double) => Double,
            _ => return self.refuse_type(ty),
        }))
    }

    /// A float operand in a format at least as wide as its own, with `fneg` and `fabs` folded in.
    pub(super) fn real(&mut self, value: ir::Value, width: Width) -> Selected<Source> {
        let (mut inner, mut neg, mut abs) = (value, false, false);
        // Two steps reach through `-|x|`, and keep long chains from being walked again and again.
        for _ in 0..2 {
            match self.source.definition(inner) {
                Some(InstData { op: Op::FNeg, args, .. }) => (inner, neg) = (args[0], neg ^ !abs),
                Some(InstData { op, args, ty, .. })
                    if op.intrinsic() == Some("llvm.fabs")
                        && args.len() == 1
                        && self.type_of(args[0]) == *ty =>
                {
                    (inner, abs) = (args[0], true);
                }
                _ => break,
            }
        }
        let (ty, words) = (self.type_of(inner), self.words(inner)?);
        if self.width_for(ty, Half)? > width {
            return self.refuse_type(ty);
        }
        let mut source = Source { value: self.joined(&words), neg, abs };
        match ty {
            Type::BFLOAT => source.value = self.int(IntOp::Shl, source.value, Value::word(16)),
            Type::HALF if width > Half => source = self.op_with("v_cvt_f32_f16", &[source]).into(),
            _ => {}
        }
        Ok(if width == Double && ty != Type::DOUBLE {
            self.op_with("v_cvt_f64_f32", &[source]).into()
        } else {
            source
        })
    }

    pub(super) fn reals(&mut self, values: &[ir::Value], width: Width) -> Selected<SmallVec<[Source; 3]>> {
        values.iter().map(|&value| self.real(value, width)).collect()
    }

    /// The instruction `v_<stem>` of a format.
    pub(super) fn float_op(&mut self, stem: &str, width: Width, sources: &[Source]) -> Source {
        // From gfx9, the plain form keeps the other half of its destination.
        let stem = if (stem, width) == ("fma", Half) && self.is_from(Generation::Gfx9) {
            "fma_legacy"
        } else {
            stem
        };
        self.op_with(&["v_", stem, width.suffix()].concat(), sources).into()
    }

    /// Applies an instruction to all the operands of an IR one.
    pub(super) fn float_direct(&mut self, stem: &str, least: Width, inst: &InstData) -> Selected {
        let width = self.width_for(inst.ty, least)?;
        let sources = self.reals(&inst.args, width)?;
        let result = self.float_op(stem, width, &sources);
        self.round_to(result, width, inst.ty)
    }

    /// Flips (`Xor`) or clears (`And`) the sign, which is the top bit of the last word.
    pub(super) fn change_sign(&mut self, value: ir::Value, op: IntOp) -> Selected {
        let (bits, mut words) = (self.scalar_bits(self.type_of(value))?, self.words(value)?);
        let (top, sign) = (words.len() - 1, 1 << ((bits - 1) % 32));
        words[top] = self.int(op, words[top], Value::word(if op == IntOp::And { sign - 1 } else { sign }));
        Ok(words)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, inst: &InstData) -> Selected {
        match op {
            BinaryOp::FAdd => self.float_direct("add", Half, inst),
            BinaryOp::FMul => self.float_direct("mul", Half, inst),
            BinaryOp::FSub if inst.ty == Type::DOUBLE => {
                let sources = self.reals(&inst.args, Double)?;
                Ok(halves(self.float_op("add", Double, &[sources[0], sources[1].negated()]).value))
            }
            BinaryOp::FSub => self.float_direct("sub", Half, inst),
            BinaryOp::FDiv => self.float_divide(inst),
            _ => self.refuse("`frem`"),
        }
    }

    pub(super) fn float_compare(
        &mut self,
        predicate: FloatPredicate,
        left: ir::Value,
        right: ir::Value,
    ) -> Selected<Value> {
        let width = self.width_for(self.type_of(left), Half)?;
        let sources = [self.real(left, width)?, self.real(right, width)?];
        Ok(self.compare_reals(predicate, width, sources))
    }

    pub(super) fn compare_reals(
        &mut self,
        predicate: FloatPredicate,
        width: Width,
        sources: [Source; 2],
    ) -> Value {
        const RELATIONS: [&str; 16] = [
            "f", "eq", "gt", "ge", "lt", "le", "lg", "o", "u", "nlg", "nle", "nlt", "nge", "ngt", "neq",
            "tru",
        ];
        let [mnemonic, inverse] = [predicate, predicate.inverse()]
            .map(|p| ["v_cmp_", RELATIONS[p as usize], width.suffix()].concat());
        self.comparison([&mnemonic, &inverse], sources)
    }

    /// Neither source has modifiers.
    pub(super) fn choose_real(
        &mut self,
        mask: Value,
        width: Width,
        if_set: Source,
        if_clear: Source,
    ) -> Source {
        let words = self.choose(mask, &width.words(if_set.value), &width.words(if_clear.value));
        self.joined(&words).into()
    }

    /// Applies a source's modifiers, for an instruction that has no room for them.
    pub(super) fn plain(&mut self, source: Source, width: Width) -> Source {
        let (mut words, sign) = (width.words(source.value), if width == Half { 1 << 15 } else { 1 << 31 });
        let top = words.len() - 1;
        words[top] =
            self.int(IntOp::And, words[top], Value::word(if source.abs { sign - 1 } else { u32::MAX }));
        words[top] = self.int(IntOp::Xor, words[top], Value::word(if source.neg { sign } else { 0 }));
        self.joined(&words).into()
    }

    pub(super) fn keeps_single_denormals(&self) -> bool {
        self.out.frame.mode.denormals_32 == FloatMode::KEEP_DENORMALS
    }

    fn float_divide(&mut self, inst: &InstData) -> Selected {
        let is_approximate = inst.flags.contains(Flags::AFN) && inst.ty == Type::FLOAT;
        // The refinement needs denormals, and a quotient rounded from twice the precision is rounded right.
        let width = self.width_for(
            inst.ty,
            if is_approximate || self.keeps_single_denormals() { Single } else { Double },
        )?;
        let sources = self.reals(&inst.args, width)?;
        let quotient = if is_approximate {
            let inverse = self.float_op("rcp", width, &sources[1..]);
            self.float_op("mul", width, &[sources[0], inverse])
        } else {
            let [top, bottom] = [sources[0], sources[1]].map(|source| {
                let value = self.plain(source, width).value;
                self.tuple(Bank::Vector, &width.words(value))
            });
            self.divide_exactly(top, bottom, width)
        };
        self.round_to(quotient, width, inst.ty)
    }

    /// Newton's method on operands that the hardware has scaled into a safe range.
    fn divide_exactly(&mut self, top: Value, bottom: Value, width: Width) -> Source {
        let named = |stem: &str| ["v_", stem, width.suffix()].concat();
        let denominator = Source::from(self.op(&named("div_scale"), &[bottom, bottom, top]));
        let mut inverse = self.float_op("rcp", width, &[denominator]);
        // Nothing from here to `v_div_fmas` writes VCC, and there is enough between them for its wait states.
        let numerator = Source::from(self.anchored(&named("div_scale"), &[top, bottom, top]));
        for _ in 0..if width == Double { 2 } else { 1 } {
            let error = self.float_op("fma", width, &[denominator.negated(), inverse, width.constant(1.0)]);
            inverse = self.float_op("fma", width, &[error, inverse, inverse]);
        }
        let mut quotient = self.float_op("mul", width, &[numerator, inverse]);
        let mut residue = self.float_op("fma", width, &[denominator.negated(), quotient, numerator]);
        if width == Single {
            quotient = self.float_op("fma", width, &[residue, inverse, quotient]);
            residue = self.float_op("fma", width, &[denominator.negated(), quotient, numerator]);
        } else if !self.is_from(Generation::Gfx7) {
            // The flag of gfx6 is unusable. It should say that just one of the two was scaled.
            let [first, second] = [(top, numerator), (bottom, denominator)].map(|(given, scaled)| {
                self.compare(IntPredicate::Eq, &[given.part(1)], &[scaled.value.part(1)])
            });
            let flag = self.mask_binary(BinaryOp::Xor, first, second);
            self.set_vcc(flag);
        }
        let scaled = self.anchored(&named("div_fmas"), &[residue.value, inverse.value, quotient.value]);
        self.op(&named("div_fixup"), &[scaled, bottom, top]).into()
    }

    pub(super) fn set_vcc(&mut self, mask: Value) {
        let mask = if mask == Value::Undef { Value::ZERO } else { mask };
        self.push(crate::mir::Inst::copy(Reg::VCC, mask).with_effect(Effect::Anchored));
    }
}
