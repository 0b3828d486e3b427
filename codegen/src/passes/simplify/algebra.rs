//! Identities. Each gives a value that is at least as defined as the instruction, and no dearer.

use super::Simplifier;
use super::evaluate::evaluate;
use crate::ir::{BinaryOp, CastOp, Inst, IntPredicate, Op, Type, Value};

impl Simplifier<'_> {
    pub(super) fn put_constant_right(&mut self, inst: Inst) {
        let data = &mut self.builder.function[inst];
        let [Value::Constant(_), Value::Inst(_) | Value::Param(_)] = data.args[..] else { return };
        match &mut data.op {
            Op::Binary(op) if op.is_commutative() => {}
            Op::ICmp(predicate) => *predicate = predicate.swapped(),
            Op::FCmp(predicate) => *predicate = predicate.swapped(),
            _ => return,
        }
        data.args.swap(0, 1);
    }

    pub(super) fn fold(&mut self, inst: Inst) -> Option<Value> {
        let data = &self.builder.function[inst];
        let ty = data.ty;
        if let Some(bits) = evaluate(self.builder.pool, data) {
            return Some(self.builder.pool.int(ty, bits));
        }
        match (&data.op, &data.args[..]) {
            (&Op::Binary(op), &[left, right]) if !op.is_float() => self.binary(op, ty, left, right),
            (&Op::ICmp(predicate), &[left, right]) => self.compare(predicate, left, right),
            (&Op::Cast(op), &[value]) => self.cast(op, value, ty),
            (Op::Select, &[condition, if_true, if_false]) => self.select(condition, if_true, if_false),
            (Op::GetElementPtr(_), &[pointer, offset]) => self.address(ty, pointer, offset),
            (Op::Phi, args) => {
                let mut others = args.iter().copied().filter(|&arg| arg != inst.into());
                others.next().filter(|&first| others.all(|other| other == first))
            }
            (Op::ExtractElement, &[vector, index]) => self.member(vector, self.bits(index)?),
            (Op::Build, members) => self.taken_apart(members, ty),
            _ => None,
        }
    }

    pub(super) fn binary_with(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let ty = self.builder.type_of(left);
        let right = self.builder.pool.int(ty, right);
        self.make(Op::Binary(op), ty, &[left, right])
    }

    fn binary(&mut self, op: BinaryOp, ty: Type, left: Value, right: Value) -> Option<Value> {
        use BinaryOp::*;
        let Some(constant) = self.bits(right) else {
            return match op {
                And | Or if left == right => Some(left),
                Sub | Xor if left == right => Some(self.builder.pool.int(ty, 0)),
                _ => None,
            };
        };
        let is_ones = self.builder.pool.as_signed(right) == Some(-1);
        let log = u64::from(constant.trailing_zeros());
        Some(match (op, constant) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv, 1) => left,
            (And | Mul, 0) => right,
            (And, _) if is_ones => left,
            (Or, _) if is_ones => right,
            (Mul, _) if constant.is_power_of_two() => self.binary_with(Shl, left, log),
            (UDiv, _) if constant.is_power_of_two() => self.binary_with(LShr, left, log),
            (URem, _) if constant.is_power_of_two() => self.binary_with(And, left, constant - 1),
            (Sub, _) => self.binary_with(Add, left, constant.wrapping_neg()),
            (Xor, 1)
                if ty == Type::I1
                    && let Some(opposite) = self.opposite(left) =>
            {
                opposite
            }
            (Add | Mul | And | Or | Xor, _) => {
                let (_, inner, first) = self.parts(left).filter(|parts| *parts.0 == Op::Binary(op))?;
                self.bits(first).filter(|_| self.has_one_use(left) || op == Xor)?;
                let both = self.make(Op::Binary(op), ty, &[first, right]);
                self.make(Op::Binary(op), ty, &[inner, both])
            }
            _ => return None,
        })
    }

    fn has_one_use(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| self.use_counts[inst] <= 1)
    }

    /// The inverse of a comparison that nothing else needs.
    fn opposite(&mut self, condition: Value) -> Option<Value> {
        let (op, left, right) = self.parts(condition).filter(|_| self.has_one_use(condition))?;
        Some(self.make(op.inverse_comparison()?, Type::I1, &[left, right]))
    }

    fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        use IntPredicate::*;
        if left == right {
            return Some(self.builder.pool.bool(matches!(predicate, Eq | Uge | Ule | Sge | Sle)));
        }
        let (&Op::Cast(CastOp::ZExt | CastOp::SExt), flag, _) = self.parts(left)? else { return None };
        let tests_flag =
            self.bits(right)? == 0 && self.builder.type_of(flag) == Type::I1 && matches!(predicate, Eq | Ne);
        tests_flag.then(|| self.binary_with(BinaryOp::Xor, flag, (predicate == Eq).into()))
    }

    fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Option<Value> {
        use CastOp::*;
        if self.builder.type_of(value) == ty {
            return Some(value);
        }
        let (&Op::Cast(inner), source, _) = self.parts(value)? else { return None };
        let [from, to] = [self.builder.type_of(source), ty].map(|ty| self.builder.pool.types.bits(ty));
        let both = match (inner, op) {
            (BitCast, BitCast) | (Trunc, Trunc) | (SExt, SExt) | (ZExt, ZExt | SExt) => inner,
            (ZExt | SExt, Trunc) if from < to => inner,
            (ZExt | SExt, Trunc) => Trunc,
            _ => return None,
        };
        // A bitcast between vectors of one length would have to be taken apart.
        let count = |ty| self.builder.pool.types.vector_count(ty);
        let is_elementwise = count(ty).is_some() && count(ty) == count(self.builder.type_of(source));
        (!is_elementwise || self.builder.type_of(source) == ty)
            .then(|| self.make(Op::Cast(both), ty, &[source]))
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let ty = self.builder.type_of(if_true);
        match (self.bits(condition), self.bits(if_true), self.bits(if_false)) {
            (Some(bit), ..) => Some(if bit == 1 { if_true } else { if_false }),
            _ if if_true == if_false => Some(if_true),
            (_, Some(_), Some(flip)) if ty == Type::I1 => {
                Some(self.binary_with(BinaryOp::Xor, condition, flip))
            }
            _ => self
                .builder
                .negated(condition)
                .map(|opposite| self.make(Op::Select, ty, &[opposite, if_false, if_true])),
        }
    }

    fn member(&mut self, vector: Value, index: u64) -> Option<Value> {
        match self.builder.function.definition(vector) {
            Some(data) => data.args.get(index as usize).copied().filter(|_| data.op == Op::Build),
            None => self.builder.pool.member(vector.as_constant()?, index).map(Value::from),
        }
    }

    /// The vector whose elements these are.
    fn taken_apart(&self, members: &[Value], ty: Type) -> Option<Value> {
        let (_, whole, _) = self.parts(*members.first()?)?;
        let is_element = |(index, &member): (u64, &Value)| {
            self.parts(member).is_some_and(|(op, of, at)| {
                *op == Op::ExtractElement && of == whole && self.bits(at) == Some(index)
            })
        };
        (self.builder.type_of(whole) == ty && (0..).zip(members).all(is_element)).then_some(whole)
    }
}
