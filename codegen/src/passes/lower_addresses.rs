//! Spells out the arithmetic of `getelementptr`.
//!
//! Provides: every `getelementptr` adds one number of bytes, of its address space's index width. The constant
//! part of an address is added last, where a memory instruction can take it as its offset.

use crate::ir::{BinaryOp, Builder, CastOp, Flags, Inst, InstData, Op, Replacements, Type, TypeData, Value};
use crate::pipeline::{Changed, Unit};

pub fn run(unit: &mut Unit) -> Changed {
    let mut builder = unit.builder();
    let mut replacements = Replacements::default();
    for block in builder.function.layout.clone() {
        for inst in builder.reopen(block) {
            match builder.function[inst].op {
                Op::GetElementPtr(source) => replacements.insert(inst, lower(&mut builder, inst, source)),
                _ => builder.place(inst),
            }
        }
    }
    Ok(replacements.apply(builder.function))
}

fn lower(builder: &mut Builder, inst: Inst, source: Type) -> Value {
    let InstData { args, flags, line, name, .. } = builder.function[inst].clone();
    builder.line = line;
    let mut pointer = args[0];
    let index_type = builder.index_type(pointer);
    // Adding the parts in another order keeps the promises only if there is one part.
    let flags = if args.len() == 2 { flags } else { Flags::empty() };
    let (mut ty, mut constant) = (source, 0u64);
    for (position, &index) in args[1..].iter().enumerate() {
        let types = &builder.pool.types;
        let known = builder.pool.as_signed(index).map(i64::cast_unsigned);
        let count = if let TypeData::Struct { .. } = types[ty]
            && position > 0
        {
            builder.pool.as_bits(index)
        } else {
            known
        };
        // The bytes for the whole index if it is known, else for one step.
        let steps = count.unwrap_or(1);
        let first = (position == 0).then(|| (ty, types.alloc_size(ty).wrapping_mul(steps)));
        let bytes;
        (ty, bytes) =
            first.or_else(|| types.member(ty, steps)).expect("the verifier has checked the indices");
        if count.is_some() {
            constant = constant.wrapping_add(bytes);
        } else if bytes != 0 {
            let index = builder.resize(CastOp::SExt, index, index_type);
            let offset = scale(builder, index, bytes, flags);
            pointer = builder.offset_by(pointer, offset, flags);
        }
    }
    if constant != 0 {
        let offset = builder.pool.int(index_type, constant);
        pointer = builder.offset_by(pointer, offset, flags);
    }
    if let Some(last) = pointer.as_inst().filter(|_| pointer != args[0]) {
        builder.function[last].name = name;
    }
    pointer
}

fn scale(builder: &mut Builder, index: Value, bytes: u64, flags: Flags) -> Value {
    let (op, factor) = match bytes {
        1 => return index,
        _ if bytes.is_power_of_two() => (BinaryOp::Shl, bytes.ilog2().into()),
        _ => (BinaryOp::Mul, bytes),
    };
    let ty = builder.type_of(index);
    let args = [index, builder.pool.int(ty, factor)];
    let flags = if flags.intersects(Flags::INBOUNDS | Flags::NUSW) { Flags::NSW } else { Flags::empty() };
    builder.insert(InstData { flags, ..InstData::new(Op::Binary(op), ty, &args, builder.line) })
}
