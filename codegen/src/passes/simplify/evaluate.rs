//! Integer operations on constants of up to 64 bits.

use crate::ir::{BinaryOp, CastOp, InstData, IntPredicate, Op, Pool};

/// The bits of the result, which may need cutting to its type. What is undefined is left alone.
pub fn evaluate(pool: &Pool, data: &InstData) -> Option<u64> {
    let operand =
        |index: usize| data.args.get(index).and_then(|&arg| pool.as_bits(arg).zip(pool.as_signed(arg)));
    let width = pool.types.bits(data.ty);
    let first = operand(0).filter(|_| width <= 64 && pool.types.member_count(data.ty).is_none())?;
    match data.op {
        Op::Binary(op) => binary(op, first, operand(1)?, width),
        Op::ICmp(predicate) => Some(compare(predicate, first, operand(1)?).into()),
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::BitCast) | Op::Freeze => Some(first.0),
        Op::Cast(CastOp::SExt) => Some(first.1.cast_unsigned()),
        Op::FNeg => Some(first.0 ^ 1 << (width - 1)),
        _ => None,
    }
}

fn binary(op: BinaryOp, (a, signed_a): (u64, i64), (b, signed_b): (u64, i64), width: u64) -> Option<u64> {
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SDiv => signed_a.checked_div(signed_b)?.cast_unsigned(),
        BinaryOp::SRem => signed_a.checked_rem(signed_b)?.cast_unsigned(),
        BinaryOp::Shl if b < width => a << b,
        BinaryOp::LShr if b < width => a >> b,
        BinaryOp::AShr if b < width => (signed_a >> b).cast_unsigned(),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        _ => return None,
    })
}

fn compare(predicate: IntPredicate, a: (u64, i64), b: (u64, i64)) -> bool {
    let order = if predicate.is_signed() { a.1.cmp(&b.1) } else { a.0.cmp(&b.0) };
    match predicate {
        IntPredicate::Eq => order.is_eq(),
        IntPredicate::Ne => order.is_ne(),
        IntPredicate::Ugt | IntPredicate::Sgt => order.is_gt(),
        IntPredicate::Uge | IntPredicate::Sge => order.is_ge(),
        IntPredicate::Ult | IntPredicate::Slt => order.is_lt(),
        IntPredicate::Ule | IntPredicate::Sle => order.is_le(),
    }
}
