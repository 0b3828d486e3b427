//! Puts a loop around each buffer or image access whose descriptor may differ between lanes.
//!
//! Descriptors must be in SGPRs. Each iteration takes those of the first lane that is left, and serves all the
//! lanes that have the same.

use smallvec::SmallVec;

use super::unify_exits;
use crate::ir::{
    BinaryOp, Builder, CastOp, Inst, InstData, IntPredicate, Intrinsic, Op, Replacements, Type, Value,
};
use crate::pipeline::{Changed, Unit};

type Indices = SmallVec<[usize; 2]>;

pub fn run(unit: &mut Unit) -> Changed {
    if unit.function.instructions().all(|(_, inst)| scalar_operands(&unit.function[inst]).is_empty()) {
        return Ok(false);
    }
    let uniformity = unit.take_uniformity();
    let mut builder = unit.builder();
    let (mut replacements, count) = (Replacements::default(), builder.function.insts.len());
    for block in builder.function.layout.clone() {
        for inst in builder.reopen(block) {
            let (data, types) = (&builder.function[inst], &builder.pool.types);
            let mut divergent = scalar_operands(data);
            divergent.retain(|&mut index| {
                data.args.get(index).is_some_and(|&operand| uniformity.is_divergent(operand))
            });
            let is_descriptor = |&index: &usize| {
                let ty = builder.type_of(data.args[index]);
                matches!(types.bits(ty), 32 | 128 | 256)
                    && (types.scalar(ty) == Type::I32 || types.address_space(ty).is_some())
            };
            if divergent.is_empty() || !divergent.iter().all(is_descriptor) || types.is_aggregate(data.ty) {
                builder.place(inst);
            } else {
                replacements.insert(inst, serve_in_turn(&mut builder, inst, &divergent));
            }
        }
        builder.function.hand_over_edges(block, builder.block);
    }
    replacements.apply(builder.function);
    if builder.function.insts.len() == count {
        unit.uniformity = Some(uniformity);
        return Ok(false);
    }
    // These may be the function's first divergent branches.
    unify_exits::run(unit).map(|_| true)
}

/// The operands that the instruction takes only in SGPRs, if it is a buffer or image intrinsic.
fn scalar_operands(inst: &InstData) -> Indices {
    let Some(name) = inst.op.intrinsic().and_then(|name| name.strip_prefix("llvm.amdgcn.")) else {
        return Indices::new();
    };
    let from_end = |distance: usize| inst.args.len().wrapping_sub(distance);
    match name.split('.').next() {
        _ if name == "s.buffer.load" => [0].into_iter().collect(),
        Some("image") if ["sample", "gather", "getlod"].iter().any(|verb| name.contains(verb)) => {
            [from_end(5), from_end(4)].into()
        }
        Some("image") => [from_end(3)].into_iter().collect(),
        Some(kind @ ("raw" | "struct")) => {
            let scalar_offset = from_end(2 + usize::from(name.contains("tbuffer")));
            [scalar_offset.wrapping_sub(2 + usize::from(kind == "struct")), scalar_offset].into()
        }
        _ => Indices::new(),
    }
}

/// Returns the access's result.
fn serve_in_turn(builder: &mut Builder, inst: Inst, divergent: &[usize]) -> Value {
    let mut access = builder.function[inst].clone();
    let [pick, serve, latch, done] = ["pick", "serve", "latch", "done"]
        .map(|name| builder.function.add_block(format!("waterfall.{name}")));
    builder.line = access.line;
    builder.jump(pick);
    builder.block = pick;
    let mut is_served = builder.pool.bool(true);
    for &index in divergent {
        let is_same;
        (access.args[index], is_same) = first_lane(builder, access.args[index]);
        is_served = builder.binary(BinaryOp::And, is_served, is_same);
    }
    builder.branch(is_served, serve, latch);

    builder.block = serve;
    let (ty, result) = (access.ty, builder.insert(access));
    let element = builder.pool.types.scalar(ty);
    let parts: Vec<Value> = match builder.pool.types.vector_count(ty) {
        Some(count) => (0..count)
            .map(|index| {
                let index = builder.pool.int(Type::I32, index.into());
                builder.emit(Op::ExtractElement, element, &[result, index])
            })
            .collect(),
        None => Some(result).filter(|_| ty != Type::VOID).into_iter().collect(),
    };
    builder.jump(latch);

    builder.block = latch;
    let nothing = builder.pool.poison(element);
    let merged: Vec<Value> = parts
        .into_iter()
        .map(|part| builder.phi(latch, element, [(serve, part), (pick, nothing)]).into())
        .collect();
    builder.branch(is_served, done, pick);
    builder.block = done;
    if element == ty {
        merged.first().copied().unwrap_or(nothing)
    } else {
        builder.emit(Op::Build, ty, &merged)
    }
}

/// The first active lane's value, and whether each lane's own is the same.
fn first_lane(builder: &mut Builder, value: Value) -> (Value, Value) {
    let ty = builder.type_of(value);
    let bits = builder.pool.types.bits(ty) as u32;
    let (integer, is_pointer) =
        (builder.pool.types.int(bits), builder.pool.types.address_space(ty).is_some());
    let [there, back] = if is_pointer { [CastOp::PtrToInt, CastOp::IntToPtr] } else { [CastOp::BitCast; 2] };
    let own = builder.cast(there, value, integer);
    let first = builder.emit(
        Op::Intrinsic(Intrinsic::new(&format!("llvm.amdgcn.readfirstlane.i{bits}"))),
        integer,
        &[own],
    );
    (builder.cast(back, first, ty), builder.compare(IntPredicate::Eq, own, first))
}
