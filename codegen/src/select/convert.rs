//! Casts.

use isa_spec::Generation;
use smallvec::smallvec;

use super::builder::{Source, halves};
use super::divide::TWO_TO_32;
use super::float::Width::{self, *};
use super::word::{IntOp, ONES};
use super::{Selected, Selector, Words};
use crate::ir::{self, AddressSpace, BinaryOp, CastOp, FloatPredicate, IntPredicate, Type};
use crate::mir::{Input, Value};

impl Selector<'_> {
    pub(super) fn cast(&mut self, op: CastOp, value: ir::Value, to: Type) -> Selected {
        use CastOp::*;
        let (from, count) = (self.type_of(value), self.word_count(to)?);
        if op == BitCast {
            let (words, types) = (self.words(value)?, &self.pool.types);
            if types.bits(types.scalar(from)) == types.bits(types.scalar(to)) {
                return Ok(words);
            }
            let packed = self.pack(&words, from);
            return Ok(self.unpack(&packed, 0, to));
        }
        let (from_bits, to_bits) = (self.scalar_bits(from)?, self.scalar_bits(to)?);
        let words = match op {
            FpTrunc | FpExt => {
                let width = self.width_for(from, Single)?.max(self.width_for(to, Single)?);
                let source = self.real(value, width)?;
                return self.round_to(source, width, to);
            }
            UiToFp | SiToFp => return self.integer_to_float(value, op == SiToFp, to),
            FpToUi | FpToSi => self.float_to_integer(value, op == FpToSi, to)?,
            AddrSpaceCast => return self.cast_pointer(value, to),
            _ if to_bits <= from_bits => self.words(value)?.into_iter().take(count).collect(),
            _ => self.extended(value, count, op == SExt)?,
        };
        Ok(if to == Type::I1 && from != Type::I1 { smallvec![self.low_bit(words[0])] } else { words })
    }

    /// A number in a format that is at least as wide as a type, rounded to that type.
    pub(super) fn round_to(&mut self, source: Source, width: Width, ty: Type) -> Selected {
        let word = match (width, ty) {
            (Half, _) | (Single, Type::FLOAT) | (Double, Type::DOUBLE) => {
                return Ok(width.words(self.plain(source, width).value));
            }
            (Double, Type::FLOAT) => self.op_with("v_cvt_f32_f64", &[source]),
            (Double, _) => {
                let single = self.round_to_odd(source);
                return self.round_to(single.into(), Single, ty);
            }
            (Single, Type::HALF) => self.op_with("v_cvt_f16_f32", &[source]),
            (Single, Type::BFLOAT) => {
                let single = self.plain(source, Single);
                self.round_to_bfloat(single.value)
            }
            (Single, _) => return self.refuse_type(ty),
        };
        Ok(smallvec![word])
    }

    /// The f32 next to an f64 whose last bit is set if it is inexact, so that rounding it again is right.
    fn round_to_odd(&mut self, wide: Source) -> Value {
        let nearest = self.op_with("v_cvt_f32_f64", &[wide]);
        let back = Source::from(self.op("v_cvt_f64_f32", &[nearest]));
        let went_up = self.compare_reals(FloatPredicate::Ogt, Double, [back.magnitude(), wide.magnitude()]);
        let is_inexact = self.compare_reals(FloatPredicate::One, Double, [back, wide]);
        let (step, sticky) = (
            self.choose_word(went_up, ONES, Value::ZERO),
            self.choose_word(is_inexact, Value::word(1), Value::ZERO),
        );
        let truncated = self.int(IntOp::Add, nearest, step);
        self.int(IntOp::Or, truncated, sticky)
    }

    fn round_to_bfloat(&mut self, single: Value) -> Value {
        let upper = self.int(IntOp::LShr, single, Value::word(16));
        let is_odd = self.zero_extend_word(upper, 1);
        let tie_broken = self.int(IntOp::Add, single, is_odd);
        let rounded = self.int(IntOp::Add, tie_broken, Value::word(0x7fff));
        let quiet = self.int(IntOp::Or, single, Value::word(1 << 22));
        let is_nan = self.compare_reals(FloatPredicate::Uno, Single, [single.into(); 2]);
        let chosen = self.choose_word(is_nan, quiet, rounded);
        self.int(IntOp::LShr, chosen, Value::word(16))
    }

    fn integer_to_float(&mut self, value: ir::Value, is_signed: bool, to: Type) -> Selected {
        // An integer that an f32 cannot hold overflows a half anyway, but a bfloat would be rounded twice.
        let width = self.width_for(to, if to == Type::BFLOAT { Double } else { Single })?;
        let (words, from) = (self.clean(value, is_signed)?, if is_signed { "_i32" } else { "_u32" });
        let mut convert =
            |from: &str, word| Source::from(self.op(&["v_cvt", width.suffix(), from].concat(), &[word]));
        let result = match words[..] {
            [word] => convert(from, word),
            [low, high] if to == Type::DOUBLE => {
                let (low, high) = (convert("_u32", low), convert(from, high));
                self.float_op("fma", Double, &[high, Double.constant(TWO_TO_32), low])
            }
            [_, high] if width == Single => {
                let sign = if is_signed { self.sign_of(high) } else { Value::ZERO };
                let magnitude = self.negate_if(&words, sign);
                let (positive, sign) =
                    (self.pair_to_single(&magnitude), self.int(IntOp::Shl, sign, Value::word(31)));
                self.int(IntOp::Or, positive, sign).into()
            }
            _ => return self.refuse_type(self.type_of(value)),
        };
        self.round_to(result, width, to)
    }

    /// Converts the top 32 significant bits, with the rest folded into the last of them.
    fn pair_to_single(&mut self, words: &[Value]) -> Value {
        let zeros = self.unary(["s_flbit_i32_b32", "v_ffbh_u32"], words[1]);
        let zeros = self.int(IntOp::Min, zeros, Value::word(32));
        let normal = self.shift(IntOp::Shl, words, zeros);
        let sticky = self.int(IntOp::Min, normal[0], Value::word(1));
        let (top, exponent) =
            (self.int(IntOp::Or, normal[1], sticky), self.int(IntOp::Sub, Value::word(32), zeros));
        let converted = self.op("v_cvt_f32_u32", &[top]);
        self.op("v_ldexp_f32", &[converted, exponent])
    }

    pub(super) fn float_to_integer(&mut self, value: ir::Value, is_signed: bool, to: Type) -> Selected {
        let width = self.width_for(self.type_of(value), Single)?;
        let source = self.real(value, width)?;
        match self.word_count(to)? {
            1 => Ok(smallvec![
                self.float_op(if is_signed { "cvt_i32" } else { "cvt_u32" }, width, &[source]).value
            ]),
            2 => {
                let whole = self.truncate(source.magnitude(), width);
                let magnitude = self.float_to_pair(whole, width);
                let words = width.words(self.plain(source, width).value);
                let sign = if is_signed { self.sign_of(words[words.len() - 1]) } else { Value::ZERO };
                Ok(self.negate_if(&magnitude, sign))
            }
            _ => self.refuse_type(to),
        }
    }

    pub(super) fn saturate_to_integer(&mut self, value: ir::Value, is_signed: bool, to: Type) -> Selected {
        let mut words = self.float_to_integer(value, is_signed, to)?;
        // The conversion instructions saturate at 32 bits, and give 0 for a NaN.
        if to == Type::I32 {
            return Ok(words);
        }
        let (digits, width) =
            (self.scalar_bits(to)? - u32::from(is_signed), self.width_for(self.type_of(value), Single)?);
        let (source, most, end) =
            (self.real(value, width)?, u64::MAX >> (64 - digits), (1u128 << digits) as f32);
        let (least, start) = if is_signed { (!most, -end) } else { (0, 0.0) };
        let limits = [
            (FloatPredicate::Oge, end, most),
            (FloatPredicate::Olt, start, least),
            (FloatPredicate::Uno, 0.0, 0),
        ];
        for (predicate, bound, result) in limits {
            let is_past = self.compare_reals(predicate, width, [source, width.constant(bound)]);
            words = self.choose(is_past, &halves(Value::Const(result))[..words.len()], &words);
        }
        Ok(words)
    }

    /// A float from 0 up to 2^64 as an integer.
    pub(super) fn float_to_pair(&mut self, number: Source, width: Width) -> Words {
        let scaled = self.float_op("mul", width, &[width.constant(TWO_TO_32.recip()), number]);
        let high = self.truncate(scaled, width);
        let low = self.float_op("fma", width, &[high, width.constant(-TWO_TO_32), number]);
        [low, high].into_iter().map(|part| self.float_op("cvt_u32", width, &[part]).value).collect()
    }

    /// Rounds towards zero. For f64, gfx6 has to clear the bits of the fraction itself.
    pub(super) fn truncate(&mut self, x: Source, width: Width) -> Source {
        if width != Double || self.is_from(Generation::Gfx7) {
            return self.float_op("trunc", width, &[x]);
        }
        let words = halves(self.plain(x, Double).value);
        let biased = self.op("v_bfe_u32", &[words[1], Value::word(20), Value::word(11)]);
        let exponent = self.int(IntOp::Sub, biased, Value::word(1023));
        let kept = self.int(IntOp::SignedMin, exponent, Value::word(52));
        let mask = self.shift(IntOp::AShr, &halves(Value::Const(0xfff << 52)), kept);
        let is_below_one = self.compare(IntPredicate::Slt, &[exponent], &[Value::ZERO]);
        let mask = self.choose(is_below_one, &halves(Value::Const(1 << 63)), &mask);
        let whole = self.bitwise(IntOp::And, &words, &mask);
        self.joined(&whole).into()
    }

    fn cast_pointer(&mut self, value: ir::Value, to: Type) -> Selected {
        use AddressSpace as Space;
        let spaces =
            [self.type_of(value), to].map(|ty| self.pool.types.address_space(ty).unwrap_or_default());
        let (words, is_wide) =
            (self.words(value)?, |space| matches!(space, Space::FLAT | Space::GLOBAL | Space::CONSTANT));
        Ok(match spaces {
            [from, to] if is_wide(from) && is_wide(to) => words,
            [Space::CONSTANT_32BIT, to] if is_wide(to) => self.widen_constant_pointer(words[0]),
            [from, Space::CONSTANT_32BIT] if is_wide(from) => smallvec![words[0]],
            // Null is all ones in LDS and in private memory, where address 0 is valid.
            [from @ (Space::LOCAL | Space::PRIVATE), Space::FLAT] => {
                let flat = [words[0], self.aperture(from)?];
                let may_be_null = Value::Const(if self.facts.width(words[0]) == 32 { u64::MAX } else { 0 });
                let is_null = self.compare(IntPredicate::Eq, &words, &[ONES]);
                let is_null = self.mask_binary(BinaryOp::And, is_null, may_be_null);
                if from == Space::PRIVATE {
                    self.enable_flat_scratch()?;
                }
                self.choose(is_null, &[Value::ZERO; 2], &flat)
            }
            [Space::FLAT, Space::LOCAL | Space::PRIVATE] => {
                let is_null = self.compare(IntPredicate::Eq, &words, &[Value::ZERO; 2]);
                self.choose(is_null, &[ONES], &words[..1])
            }
            [from, to] => return self.refuse(format!("a cast from address space {} to {}", from.0, to.0)),
        })
    }

    fn enable_flat_scratch(&mut self) -> Selected<()> {
        self.out.frame.uses_scratch = true;
        if self.out.frame.is_callable() { Ok(()) } else { self.input(Input::FlatScratchInit).map(drop) }
    }

    /// The high word of the flat addresses that stand for LDS or for private memory.
    pub(super) fn aperture(&mut self, space: AddressSpace) -> Selected<Value> {
        let is_lds = space == AddressSpace::LOCAL;
        if self.is_from(Generation::Gfx9) {
            // Sixteen bits of the hardware register SH_MEM_BASES.
            let field = 15 | (u32::from(is_lds) * 16) << 6 | 15 << 11;
            let base = self.op("s_getreg_b32", &[Value::word(field)]);
            return Ok(self.int(IntOp::Shl, base, Value::word(16)));
        }
        let queue = halves(self.input(Input::QueuePtr)?);
        Ok(self.scalar_load(&queue, if is_lds { 0x40 } else { 0x44 }, 1)[0])
    }
}
