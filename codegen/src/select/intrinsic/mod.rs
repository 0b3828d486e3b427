//! Intrinsics. The parser does not know what each really takes, so every operand is checked here.

mod buffer;
mod float;
mod graphics;
mod hardware;
mod image;
mod integer;
mod lanes;

use super::{Selected, Selector, Words};
use crate::ir::{self, InstData, Intrinsic, Type};
use crate::mir::Value;

/// A call of an intrinsic.
#[derive(Clone, Copy)]
struct Call<'a> {
    /// Without `llvm.` or `llvm.amdgcn.`, and without the types.
    name: &'a str,
    inst: &'a InstData,
    is_used: bool,
}

/// `None` if the intrinsic is not one of those that a function knows.
type Attempt = Selected<Option<Words>>;

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: &Intrinsic, inst: &InstData, is_used: bool) -> Selected {
        let own = intrinsic.base().strip_prefix("llvm.amdgcn.");
        let call = Call { name: own.unwrap_or(intrinsic.base().trim_start_matches("llvm.")), inst, is_used };
        let families: &[fn(&mut Self, Call) -> Attempt] = match own {
            Some(_) => &[
                Self::hardware_intrinsic,
                Self::lane_intrinsic,
                Self::graphics_intrinsic,
                Self::buffer_intrinsic,
                Self::image_intrinsic,
            ],
            None => &[Self::integer_intrinsic, Self::float_intrinsic],
        };
        for family in families {
            if let Some(words) = family(self, call)? {
                return self.check_result(call, words);
            }
        }
        self.refuse(format!("`{}`", intrinsic.name()))
    }

    /// A declaration may give an intrinsic any result type, and a mask must not pass for a word.
    fn check_result(&self, call: Call, words: Words) -> Selected {
        let is_mask = |ty: Type| self.pool.types.scalar(ty) == Type::I1;
        let mut wanted = Vec::new();
        for (field, _) in self.fields(call.inst.ty) {
            wanted.extend(std::iter::repeat_n(is_mask(field), self.word_count(field)?));
        }
        let suits = |(word, is_mask): (&Value, bool)| match *word {
            Value::Reg(reg) => (reg.count == 2) == is_mask,
            Value::Const(bits) if is_mask => matches!(bits, 0 | u64::MAX),
            Value::Const(bits) => bits >> 32 == 0,
            _ => true,
        };
        if words.iter().zip(wanted).all(suits) { Ok(words) } else { self.malformed(call) }
    }

    fn malformed<T>(&self, call: Call) -> Selected<T> {
        self.refuse(format!(
            "`{}` with these operands or types",
            call.inst.op.intrinsic().unwrap_or_default()
        ))
    }

    fn argument(&self, call: Call, index: usize) -> Selected<ir::Value> {
        call.inst.args.get(index).map_or_else(|| self.malformed(call), |&argument| Ok(argument))
    }

    /// An operand that has no `i1` in it and is no aggregate.
    fn data(&mut self, call: Call, index: usize) -> Selected<(Words, Type)> {
        let argument = self.argument(call, index)?;
        let (ty, types) = (self.type_of(argument), &self.pool.types);
        if types.scalar(ty) == Type::I1 || types.is_aggregate(ty) || types.bits(ty) == 0 {
            return self.malformed(call);
        }
        Ok((self.words(argument)?, ty))
    }

    /// An operand of one word.
    fn word(&mut self, call: Call, index: usize) -> Selected<Value> {
        match self.data(call, index)?.0[..] {
            [word] => Ok(word),
            _ => self.malformed(call),
        }
    }

    fn mask(&mut self, call: Call, index: usize) -> Selected<Value> {
        let argument = self.argument(call, index)?;
        if self.type_of(argument) != Type::I1 {
            return self.malformed(call);
        }
        self.freeze(argument).map(|words| words[0])
    }

    /// A constant operand, which may not be more than `most`.
    fn immediate(&self, call: Call, index: usize, most: u32) -> Selected<u32> {
        let bits = self.pool.as_bits(self.argument(call, index)?).filter(|&bits| bits <= most.into());
        bits.map_or_else(|| self.malformed(call), |bits| Ok(bits as u32))
    }

    /// Checks that there are `count` operands, of which the first `alike` have the type of the scalar result.
    /// Returns its width.
    fn expect_operands(&self, call: Call, count: usize, alike: usize) -> Selected<u32> {
        let args = &call.inst.args;
        if args.len() != count || args[..alike].iter().any(|&argument| self.type_of(argument) != call.inst.ty)
        {
            return self.malformed(call);
        }
        self.scalar_bits(call.inst.ty)
    }
}
