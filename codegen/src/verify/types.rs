//! Each operation has operands of the types that it takes.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::{
    Callee, CastOp, ConstantData, Function, InstData, Op, Pool, RmwOp, Type, TypeData, Types, Value,
};

/// Says which rule the instruction breaks, if any.
pub(crate) fn check_types(function: &Function, pool: &Pool, data: &InstData) -> Result<(), String> {
    let args: SmallVec<[Type; 8]> = data.args.iter().map(|&arg| function.type_of(pool, arg)).collect();
    let (holds, rule) = match data.op {
        Op::Ret => (
            args.first().unwrap_or(&Type::VOID) == &function.return_type,
            "`ret` takes a value of the function's return type",
        ),
        _ if data.op.is_terminator() => terminator_rule(pool, data, &args),
        _ => computation_rule(&pool.types, data, &args).unwrap_or_else(|| memory_rule(pool, data, &args)),
    };
    if holds { Ok(()) } else { Err(rule.into()) }
}

/// Whether a rule holds, and its wording.
type Rule = (bool, &'static str);

fn is_int(types: &Types, ty: Type) -> bool {
    types.int_bits(types.scalar(ty)).is_some()
}

fn is_float(types: &Types, ty: Type) -> bool {
    types.float_kind(types.scalar(ty)).is_some()
}

fn is_pointer(types: &Types, ty: Type) -> bool {
    types.address_space(types.scalar(ty)).is_some()
}

fn computation_rule(types: &Types, data: &InstData, args: &[Type]) -> Option<Rule> {
    let ty = data.ty;
    let is_mask_for =
        |mask, of| types.scalar(mask) == Type::I1 && types.vector_count(mask) == types.vector_count(of);
    let is_element = |element, of| types.vector_count(of).is_some() && types.scalar(of) == element;
    Some(match (&data.op, args) {
        (Op::Binary(op), &[a, b]) if op.is_float() => {
            (a == ty && b == ty && is_float(types, ty), "this takes two floats of one type")
        }
        (Op::Binary(_), &[a, b]) => {
            (a == ty && b == ty && is_int(types, ty), "this takes two integers of one type")
        }
        (Op::FNeg, &[a]) => (a == ty && is_float(types, ty), "`fneg` takes a float"),
        (Op::ICmp(_), &[a, b]) => (
            a == b && (is_int(types, a) || is_pointer(types, a)) && is_mask_for(ty, a),
            "`icmp` takes two integers or pointers of one type",
        ),
        (Op::FCmp(_), &[a, b]) => {
            (a == b && is_float(types, a) && is_mask_for(ty, a), "`fcmp` takes two floats of one type")
        }
        (&Op::Cast(op), &[from]) => {
            (is_valid_cast(types, op, from, ty), "this cast cannot go between these types")
        }
        (Op::Select, &[condition, a, b]) => (
            a == ty && b == ty && (condition == Type::I1 || is_mask_for(condition, ty)),
            "`select` takes an `i1` condition and two values of one type",
        ),
        (Op::Freeze, &[a]) => (a == ty, "`freeze` keeps its operand's type"),
        (Op::Phi, _) => (
            ty != Type::VOID && args.len() == data.blocks.len() && args.iter().all(|&arg| arg == ty),
            "a phi takes values of its own type",
        ),
        (Op::ExtractElement, &[vector, index]) => (
            is_element(ty, vector) && types.int_bits(index).is_some(),
            "`extractelement` takes a vector and an integer",
        ),
        (Op::InsertElement, &[vector, element, index]) => (
            vector == ty && is_element(element, vector) && types.int_bits(index).is_some(),
            "`insertelement` takes a vector, an element of it and an integer",
        ),
        (Op::ShuffleVector(mask), &[a, b]) => (
            a == b
                && types.vector_count(a).is_some_and(|count| mask.iter().flatten().all(|&i| i < 2 * count)),
            "`shufflevector` takes two vectors of one type, and indices within them",
        ),
        (Op::ExtractValue(path), &[whole]) => {
            (types.member_at(whole, path) == Some(ty), "there is no such member")
        }
        (Op::InsertValue(path), &[whole, member]) => {
            (whole == ty && types.member_at(whole, path) == Some(member), "the member has another type")
        }
        (Op::Build, _) => (
            types.member_count(ty) == Some(args.len() as u64)
                && (0..)
                    .zip(args)
                    .all(|(index, &arg)| types.member(ty, index).is_some_and(|member| member.0 == arg)),
            "the members do not make up the type",
        ),
        (Op::IfBreak, _) => (args == [Type::I1, Type::I64], "`if.break` takes a condition and a mask"),
        (Op::EndCf, _) => (args == [Type::I64], "`end.cf` takes a mask"),
        (Op::Call(Callee::Indirect, _), []) => (false, "an indirect call takes a pointer"),
        (Op::Call(..) | Op::Intrinsic(_) | Op::Other(_) | Op::Fence(..), _) => (true, ""),
        _ => return None,
    })
}

fn is_valid_cast(types: &Types, op: CastOp, from: Type, to: Type) -> bool {
    use TypeData::{Float, Int, Pointer};
    let has_same_shape = types.vector_count(from) == types.vector_count(to);
    match (op, &types[types.scalar(from)], &types[types.scalar(to)]) {
        (CastOp::BitCast, Int(_) | Float(_), Int(_) | Float(_)) => types.bits(from) == types.bits(to),
        (CastOp::BitCast, Pointer(a), Pointer(b)) => a == b && types.bits(from) == types.bits(to),
        _ if !has_same_shape => false,
        (CastOp::Trunc, Int(a), Int(b)) => a > b,
        (CastOp::ZExt | CastOp::SExt, Int(a), Int(b)) => a < b,
        (CastOp::FpTrunc, Float(a), Float(b)) => a.bits() > b.bits(),
        (CastOp::FpExt, Float(a), Float(b)) => a.bits() < b.bits(),
        (CastOp::AddrSpaceCast, Pointer(a), Pointer(b)) => a != b,
        (CastOp::FpToUi | CastOp::FpToSi, Float(_), Int(_))
        | (CastOp::UiToFp | CastOp::SiToFp, Int(_), Float(_))
        | (CastOp::PtrToInt | CastOp::PtrToAddr, Pointer(_), Int(_))
        | (CastOp::IntToPtr, Int(_), Pointer(_)) => true,
        _ => false,
    }
}

fn memory_rule(pool: &Pool, data: &InstData, args: &[Type]) -> Rule {
    let types = &pool.types;
    let can_access = |pointer, ty| types.address_space(pointer).is_some() && types.shape(ty).is_sized;
    match (&data.op, args) {
        (&Op::Alloca { allocated, .. }, &[count]) => (
            can_access(data.ty, allocated) && types.int_bits(count).is_some(),
            "`alloca` takes a type with a size, and an integer count",
        ),
        (Op::Load(_), &[pointer]) => {
            (can_access(pointer, data.ty), "`load` takes a type with a size, and a pointer")
        }
        (Op::Store(_), &[value, pointer]) => {
            (can_access(pointer, value), "`store` takes a value with a size, and a pointer")
        }
        (&Op::AtomicRmw(op, _), &[pointer, value]) => {
            let suits = match op {
                RmwOp::Xchg => !types.is_aggregate(value),
                _ if op.is_float() => is_float(types, value),
                _ => types.int_bits(value).is_some(),
            };
            (
                suits && can_access(pointer, value),
                "`atomicrmw` takes a pointer, and a value that suits the operation",
            )
        }
        (Op::CmpXchg { .. }, &[pointer, old, new]) => (
            old == new && can_access(pointer, old) && (is_int(types, old) || is_pointer(types, old)),
            "`cmpxchg` takes a pointer, and two integers or pointers of one type",
        ),
        (&Op::GetElementPtr(source), &[pointer, ref indices @ ..]) => (
            is_pointer(types, pointer)
                && types.scalar(pointer) == types.scalar(data.ty)
                && indices.iter().all(|&index| is_int(types, index))
                && args
                    .iter()
                    .all(|&arg| [None, types.vector_count(data.ty)].contains(&types.vector_count(arg)))
                && (indices.is_empty() || types.shape(source).is_sized)
                && leads_to_member(pool, source, data.args.get(2..).unwrap_or_default()),
            "`getelementptr` takes a type with a size, a pointer, and integers that lead to a member of the type",
        ),
        _ => (false, "this has the wrong number of operands"),
    }
}

fn leads_to_member(pool: &Pool, source: Type, indices: &[Value]) -> bool {
    let step = |ty: Type, &index: &Value| {
        let field = if let TypeData::Struct { .. } = pool[ty] { pool.as_splat(index)? } else { 0 };
        pool.types.member(ty, field).map(|(member, _)| member)
    };
    indices.iter().try_fold(source, step).is_some()
}

fn terminator_rule(pool: &Pool, data: &InstData, args: &[Type]) -> Rule {
    let has_two_targets = data.blocks.len() == 2;
    match data.op {
        Op::Br => (args.is_empty() && data.blocks.len() == 1, "a plain branch has one target"),
        Op::CondBr | Op::If => (args == [Type::I1] && has_two_targets, "a branch's condition is an `i1`"),
        Op::Else | Op::Loop => (args == [Type::I64] && has_two_targets, "this takes a mask"),
        Op::Switch => {
            let mut seen = FxHashSet::default();
            let mut is_new_number = |case: &Value| {
                let is_number = |c| matches!(pool[c], ConstantData::Bits(_) | ConstantData::WideBits(_));
                case.as_constant().is_some_and(is_number) && seen.insert(*case)
            };
            let holds = args.iter().all(|&arg| arg == args[0] && pool.types.int_bits(arg).is_some())
                && data.args.iter().skip(1).all(&mut is_new_number);
            (holds, "`switch` takes an integer, and distinct numbers of its type")
        }
        _ => (true, ""),
    }
}
