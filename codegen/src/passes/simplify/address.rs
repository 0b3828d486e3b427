//! Moves the constant part of an address to its end, where neighbouring accesses share all the rest.

use super::Simplifier;
use crate::ir::{BinaryOp, CastOp, Flags, Op, Type, Value};

/// About what memory instructions can hold as an offset.
const MAX_OFFSET: u64 = 4095;
const MAX_DEPTH: u32 = 4;

impl Simplifier<'_> {
    pub(super) fn address(&mut self, ty: Type, pointer: Value, offset: Value) -> Option<Value> {
        if self.bits(offset) == Some(0) {
            return Some(pointer);
        }
        let inner = self.parts(pointer).filter(|parts| matches!(parts.0, Op::GetElementPtr(_)));
        let inner = inner.and_then(|(_, base, bytes)| Some((base, self.bits(bytes)?)));
        let (rest, constant) = match (self.bits(offset), inner) {
            (Some(_), None) => return None,
            (Some(constant), Some(_)) => (None, constant),
            (None, _) => match self
                .constant_term(offset, 0)
                .filter(|term| (1..=MAX_OFFSET).contains(&term.unsigned_abs()))
            {
                Some(term) => (Some(self.without_constant_term(offset)), term.cast_unsigned()),
                None => (Some(offset), inner.map(|_| 0)?),
            },
        };
        let (base, earlier) = inner.unwrap_or((pointer, 0));
        let base = rest.map_or(base, |rest| self.make(Op::GetElementPtr(Type::I8), ty, &[base, rest]));
        let constant = self.builder.pool.int(self.builder.type_of(offset), constant.wrapping_add(earlier));
        Some(self.make(Op::GetElementPtr(Type::I8), ty, &[base, constant]))
    }

    /// The constant that an offset adds to the rest of it, if that can be taken out.
    fn constant_term(&self, offset: Value, depth: u32) -> Option<i64> {
        let (op, left, right) = self.parts(offset).filter(|_| depth < MAX_DEPTH)?;
        let constant = self.builder.pool.as_signed(right);
        match *op {
            Op::Binary(BinaryOp::Shl) => self
                .constant_term(left, depth + 1)?
                .checked_mul(2i64.checked_pow(constant?.try_into().ok()?)?),
            Op::Binary(BinaryOp::Mul) => self.constant_term(left, depth + 1)?.checked_mul(constant?),
            Op::Cast(CastOp::SExt) => self.addend(left, Flags::NSW),
            Op::Cast(CastOp::ZExt) => self.addend(left, Flags::NUW).filter(|&addend| addend > 0),
            _ => self.addend(offset, Flags::empty()),
        }
    }

    /// The constant of a sum that makes the given promise.
    fn addend(&self, sum: Value, promise: Flags) -> Option<i64> {
        let data = self.builder.function.definition(sum)?;
        let is_sum = match data.op {
            Op::Binary(BinaryOp::Add) => data.flags.contains(promise),
            Op::Binary(BinaryOp::Or) => data.flags.contains(Flags::DISJOINT),
            _ => false,
        };
        self.builder.pool.as_signed(*data.args.get(1).filter(|_| is_sum)?)
    }

    /// The rest of an offset that has a [`Self::constant_term`].
    fn without_constant_term(&mut self, offset: Value) -> Value {
        let Some(mut data) = self.builder.function.definition(offset).cloned() else { return offset };
        if let Op::Binary(BinaryOp::Add | BinaryOp::Or) = data.op {
            return data.args[0];
        }
        data.args[0] = self.without_constant_term(data.args[0]);
        self.make(data.op, data.ty, &data.args)
    }
}
