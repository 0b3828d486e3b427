//! Spells out what is shorthand for instructions, and drops hints.
//!
//! Provides: no constant expression, no `memcpy`, `memmove` or `memset`, no vector reduction, no hint such as
//! `llvm.assume`, and no instruction that means nothing on a GPU.

use rustc_hash::FxHashMap;

use super::memory_intrinsics;
use crate::CompileError;
use crate::ir::{
    BinaryOp, Builder, Constant, ConstantData, Inst, InstData, Intrinsic, Op, Pool, Replacements, Type, Value,
};
use crate::pipeline::{Changed, Unit};

const MAX_EXPRESSION_DEPTH: u32 = 256;

/// What becomes of an intrinsic.
pub(crate) enum Expansion {
    Nothing,
    FirstArgument,
    Memory,
    Reduction,
}

pub(crate) fn expansion(data: &InstData) -> Option<Expansion> {
    Some(match data.op.intrinsic()?.strip_prefix("llvm.")? {
        "lifetime.start"
        | "lifetime.end"
        | "assume"
        | "donothing"
        | "sideeffect"
        | "invariant.start"
        | "invariant.end"
        | "var.annotation"
        | "experimental.noalias.scope.decl"
        | "prefetch" => Expansion::Nothing,
        "expect"
        | "expect.with.probability"
        | "ssa.copy"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "annotation"
        | "ptr.annotation" => Expansion::FirstArgument,
        "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => Expansion::Memory,
        name if name.starts_with("vector.reduce.") => Expansion::Reduction,
        _ => return None,
    })
}

/// Whether a constant is, or holds, an expression or an address within a vector or aggregate.
pub(crate) fn needs_instructions(pool: &Pool, constant: Constant) -> bool {
    let is_address =
        |member: Constant| matches!(pool[member], ConstantData::Global(_) | ConstantData::Function(_));
    match &pool[constant] {
        ConstantData::Expr { .. } => true,
        ConstantData::Members(members) => {
            members.iter().any(|&m| is_address(m) || needs_instructions(pool, m))
        }
        _ => false,
    }
}

pub fn run(unit: &mut Unit) -> Changed {
    let mut builder = unit.builder();
    let count = builder.function.insts.len();
    expand_constants(&mut builder)?;
    let mut replacements = Replacements::default();
    for block in builder.function.layout.clone() {
        for inst in builder.reopen(block) {
            builder.line = builder.function[inst].line;
            match expand_instruction(&mut builder, inst)? {
                Some(value) => replacements.insert(inst, value),
                None => builder.place(inst),
            }
        }
        builder.function.hand_over_edges(block, builder.block);
    }
    Ok(replacements.apply(builder.function) || builder.function.insts.len() != count)
}

/// Computes each expression once, in the entry block.
fn expand_constants(builder: &mut Builder) -> Result<(), CompileError> {
    let insts: Vec<Inst> = builder.function.instructions().map(|(_, inst)| inst).collect();
    let entry = builder.function.entry();
    let old_entry = builder.reopen(entry);
    let mut known = FxHashMap::default();
    for inst in insts {
        builder.line = builder.function[inst].line;
        for index in 0..builder.function[inst].args.len() {
            if let Value::Constant(constant) = builder.function[inst].args[index] {
                builder.function[inst].args[index] = expand_constant(builder, constant, &mut known, 0)?;
            }
        }
    }
    builder.function[entry].insts.extend(old_entry);
    Ok(())
}

fn expand_constant(
    builder: &mut Builder,
    constant: Constant,
    known: &mut FxHashMap<Constant, Value>,
    depth: u32,
) -> Result<Value, CompileError> {
    let (op, flags, args) = match &builder.pool[constant] {
        ConstantData::Expr { op, flags, args } => (op.clone(), *flags, args.clone()),
        ConstantData::Members(members) if needs_instructions(builder.pool, constant) => {
            (Op::Build, Default::default(), members.clone())
        }
        ConstantData::Other(text) => {
            return Err(CompileError::unsupported(builder.line, format!("`{text}`")));
        }
        _ => return Ok(constant.into()),
    };
    if let Some(&value) = known.get(&constant) {
        return Ok(value);
    }
    if depth > MAX_EXPRESSION_DEPTH {
        return Err(CompileError::unsupported(
            builder.line,
            format!("a constant over {MAX_EXPRESSION_DEPTH} levels deep"),
        ));
    }
    let args = args
        .iter()
        .map(|&arg| expand_constant(builder, arg, known, depth + 1))
        .collect::<Result<Vec<_>, _>>()?;
    let value = builder
        .insert(InstData { flags, ..InstData::new(op, builder.pool.type_of(constant), &args, builder.line) });
    known.insert(constant, value);
    Ok(value)
}

/// The value that takes the instruction's place, if it goes.
fn expand_instruction(builder: &mut Builder, inst: Inst) -> Result<Option<Value>, CompileError> {
    let data = &builder.function[inst];
    if let Op::Other(keyword) | Op::OtherTerminator(keyword) = &data.op {
        return Err(CompileError::unsupported(data.line, format!("`{keyword}`")));
    }
    let Some(expansion) = expansion(data) else { return Ok(None) };
    let data = data.clone();
    let value = match expansion {
        Expansion::Nothing => Some(builder.pool.poison(data.ty)),
        Expansion::FirstArgument => data.args.first().copied(),
        Expansion::Memory => {
            memory_intrinsics::expand(builder, &data).map(|()| builder.pool.poison(Type::VOID))
        }
        Expansion::Reduction => reduce(builder, &data),
    };
    let name = data.op.intrinsic().unwrap_or_default();
    let value = value.filter(|&value| builder.type_of(value) == data.ty);
    value.map(Some).ok_or_else(|| CompileError::unsupported(data.line, format!("`{name}` with these types")))
}

fn reduce(builder: &mut Builder, call: &InstData) -> Option<Value> {
    let (&vector, start) = call.args.split_last()?;
    let (types, vector_type) = (&builder.pool.types, builder.type_of(vector));
    let count = types.vector_count(vector_type).filter(|_| types.scalar(vector_type) == call.ty)?;
    let name = call.op.intrinsic()?.rsplit('.').next()?;
    let is_float = types.float_kind(call.ty).is_some();
    let suffix = match call.ty {
        Type::BFLOAT => "bf16".into(),
        _ => format!("{}{}", if is_float { 'f' } else { 'i' }, types.bits(call.ty)),
    };
    let intrinsic = |name: &str| Op::Intrinsic(Intrinsic::new(&format!("llvm.{name}.{suffix}")));
    let op = match name {
        "smax" | "smin" | "umax" | "umin" => intrinsic(name),
        "fmax" | "fmin" => intrinsic(&format!("{}num", &name[1..])),
        "fmaximum" | "fminimum" => intrinsic(&name[1..]),
        _ => Op::Binary(BinaryOp::from_keyword(name)?),
    };
    let is_number = is_float || types.int_bits(call.ty).is_some();
    if !is_number
        || is_float != name.starts_with('f')
        || start.iter().any(|&value| builder.type_of(value) != call.ty)
    {
        return None;
    }
    let mut terms = start.to_vec();
    for index in 0..count {
        let index = builder.pool.int(Type::I32, index.into());
        terms.push(builder.emit(Op::ExtractElement, call.ty, &[vector, index]));
    }
    let step =
        |a, b| InstData { flags: call.flags, ..InstData::new(op.clone(), call.ty, &[a, b], call.line) };
    terms.into_iter().reduce(|a, b| builder.insert(step(a, b)))
}
