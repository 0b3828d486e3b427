//! Rewrites the atomic operations that have no instruction: as loops around a compare-and-swap of the word that
//! holds the value or, in private memory, as a load and a store.

use crate::ir::{
    Access, AddressSpace, BinaryOp, Builder, CastOp, Flags, InstData, IntPredicate, Intrinsic, Op, Ordering,
    Replacements, RmwOp, Type, TypeData, Value,
};
use crate::pipeline::{Changed, Unit};

pub fn run(unit: &mut Unit) -> Changed {
    let has_lds_float_add = isa_spec::Spec::find("ds_add_f32", unit.options.target).is_some();
    let mut builder = unit.builder();
    let mut replacements = Replacements::default();
    for block in builder.function.layout.clone() {
        let lacks =
            |builder: &Builder, inst| lacks_instruction(builder, &builder.function[inst], has_lds_float_add);
        if !builder.function[block].insts.iter().any(|&inst| lacks(&builder, inst)) {
            continue;
        }
        for inst in builder.reopen(block) {
            if lacks(&builder, inst) {
                let atomic = builder.function[inst].clone();
                builder.line = atomic.line;
                replacements.insert(inst, expand(&mut builder, &atomic));
            } else {
                builder.place(inst);
            }
        }
        builder.function.hand_over_edges(block, builder.block);
    }
    let has_changed = replacements.apply(builder.function);
    unit.uniformity.take_if(|_| has_changed);
    Ok(has_changed)
}

fn space_of(builder: &Builder, atomic: &InstData) -> Option<AddressSpace> {
    builder.pool.types.address_space(builder.type_of(atomic.args[0]))
}

/// What cannot be rewritten either is left for selection to refuse.
fn lacks_instruction(builder: &Builder, inst: &InstData, has_lds_float_add: bool) -> bool {
    use RmwOp::*;
    let (op, access) = match inst.op {
        Op::AtomicRmw(op, access) => (op, access),
        Op::CmpXchg { access, .. } => (Xchg, access),
        _ => return false,
    };
    let (ty, space) = (builder.type_of(inst.args[1]), space_of(builder, inst));
    let bits = builder.pool.types.bits(ty);
    let is_native = match op {
        FAdd => has_lds_float_add && ty == Type::FLOAT && space == Some(AddressSpace::LOCAL),
        _ => bits >= 32 && op <= UDecWrap && op != Nand,
    };
    let is_simple = matches!(bits, 8 | 16 | 32 | 64)
        && access.align >= bits / 8
        && builder.pool.types.vector_count(ty).is_none();
    let is_plain_memory = space.is_some_and(|space| space <= AddressSpace::PRIVATE);
    is_simple && is_plain_memory && (!is_native || space == Some(AddressSpace::PRIVATE))
}

fn expand(builder: &mut Builder, atomic: &InstData) -> Value {
    let (pointer, ty) = (atomic.args[0], builder.type_of(atomic.args[1]));
    let access = atomic.op.access().unwrap_or(Access::plain(1));
    let old = if space_of(builder, atomic) == Some(AddressSpace::PRIVATE) {
        let access = Access { ordering: None, ..access };
        let old = builder.emit(Op::Load(access), ty, &[pointer]);
        let new = updated(builder, atomic, old);
        builder.emit(Op::Store(access), Type::VOID, &[new, pointer]);
        old
    } else {
        swap_until_unchanged(builder, atomic, access, ty)
    };
    if matches!(atomic.op, Op::AtomicRmw(..)) {
        return old;
    }
    let has_matched = builder.compare(IntPredicate::Eq, old, atomic.args[1]);
    builder.emit(Op::Build, atomic.ty, &[old, has_matched])
}

/// Returns the value that was there when the swap succeeded.
fn swap_until_unchanged(builder: &mut Builder, atomic: &InstData, access: Access, ty: Type) -> Value {
    let bits = builder.pool.types.bits(ty);
    let (integer, word) =
        (builder.pool.types.int(bits as u32), if bits == 64 { Type::I64 } else { Type::I32 });
    let (pointer, shift) = word_around(builder, atomic.args[0], access.align, word);
    let access = Access { align: access.align.max(4), ..access };
    let first =
        builder.emit(Op::Load(Access { ordering: Some(Ordering::Monotonic), ..access }), word, &[pointer]);

    let (before, again, done) = (
        builder.block,
        builder.function.add_block("atomic.retry"),
        builder.function.add_block("atomic.done"),
    );
    builder.jump(again);
    builder.block = again;
    let expected = builder.phi(again, word, [(before, first), (again, first)]);
    let lowered = builder.binary(BinaryOp::LShr, expected.into(), shift);
    let old_bits = builder.cast(CastOp::Trunc, lowered, integer);
    let old = builder.cast(CastOp::BitCast, old_bits, ty);
    let new = updated(builder, atomic, old);
    let new_bits = builder.cast(CastOp::BitCast, new, integer);
    let flips = builder.binary(BinaryOp::Xor, old_bits, new_bits);
    let flips = builder.cast(CastOp::ZExt, flips, word);
    let flips = builder.binary(BinaryOp::Shl, flips, shift);
    let replacement = builder.binary(BinaryOp::Xor, expected.into(), flips);

    let pair = builder.pool.types.intern(TypeData::Struct { fields: [word, Type::I1].into(), packed: false });
    let swap = builder.emit(
        Op::CmpXchg { access, failure: Ordering::Monotonic, weak: false },
        pair,
        &[pointer, expected.into(), replacement],
    );
    builder.function[expected].args[1] = builder.emit(Op::ExtractValue([0].into()), word, &[swap]);
    let has_swapped = builder.emit(Op::ExtractValue([1].into()), Type::I1, &[swap]);
    builder.branch(has_swapped, done, again);
    builder.block = done;
    old
}

/// The address of the aligned word that a pointer is in, and how many bits into that it points.
fn word_around(builder: &mut Builder, pointer: Value, align: u64, word: Type) -> (Value, Value) {
    if align >= 4 {
        return (pointer, builder.pool.int(word, 0));
    }
    let index_type = builder.index_type(pointer);
    let (address, zero) =
        (builder.cast(CastOp::PtrToInt, pointer, index_type), builder.pool.int(index_type, 0));
    let skew = builder.binary_with(BinaryOp::And, address, 3);
    let (back, bytes) = (builder.binary(BinaryOp::Sub, zero, skew), builder.cast(CastOp::Trunc, skew, word));
    (builder.offset_by(pointer, back, Flags::empty()), builder.binary_with(BinaryOp::Shl, bytes, 3))
}

/// What the operation stores, given what it finds.
fn updated(builder: &mut Builder, atomic: &InstData, old: Value) -> Value {
    use {IntPredicate::*, RmwOp::*};
    let (operand, ty) = (atomic.args[1], builder.type_of(old));
    let mut choose = |predicate, if_true, if_false| {
        let holds = builder.compare(predicate, old, operand);
        builder.select(holds, if_true, if_false)
    };
    let Op::AtomicRmw(op, _) = atomic.op else { return choose(Eq, atomic.args[2], old) };
    match op {
        Xchg => operand,
        Max => choose(Sgt, old, operand),
        Min => choose(Slt, old, operand),
        UMax => choose(Ugt, old, operand),
        UMin => choose(Ult, old, operand),
        FMax | FMin | FMaximum | FMinimum => {
            let name = ["maxnum", "minnum", "maximum", "minimum"][op as usize - FMax as usize];
            let suffix =
                if ty == Type::BFLOAT { "bf16".into() } else { format!("f{}", builder.pool.types.bits(ty)) };
            builder.emit(Op::Intrinsic(Intrinsic::new(&format!("llvm.{name}.{suffix}"))), ty, &[old, operand])
        }
        Nand => {
            let both = builder.binary(BinaryOp::And, old, operand);
            builder.binary_with(BinaryOp::Xor, both, u64::MAX)
        }
        UIncWrap | UDecWrap | USubCond | USubSat => counted(builder, op, old, operand),
        _ => builder.binary(BinaryOp::from_keyword(op.keyword()).unwrap_or(BinaryOp::Add), old, operand),
    }
}

/// The operations that count, and do something else at a limit.
fn counted(builder: &mut Builder, op: RmwOp, old: Value, operand: Value) -> Value {
    let zero = builder.pool.int(builder.type_of(old), 0);
    let (usual, is_usual, otherwise) = match op {
        RmwOp::UIncWrap => (
            builder.binary_with(BinaryOp::Add, old, 1),
            builder.compare(IntPredicate::Ult, old, operand),
            zero,
        ),
        RmwOp::UDecWrap => {
            let less = builder.binary_with(BinaryOp::Sub, old, 1);
            (less, builder.compare(IntPredicate::Ult, less, operand), operand)
        }
        _ => {
            let otherwise = if op == RmwOp::USubCond { old } else { zero };
            (
                builder.binary(BinaryOp::Sub, old, operand),
                builder.compare(IntPredicate::Uge, old, operand),
                otherwise,
            )
        }
    };
    builder.select(is_usual, usual, otherwise)
}
