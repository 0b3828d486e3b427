//! Replaces calls of defined functions by their bodies.
//!
//! Provides: no call of a defined function, no unreachable block, and allocas only in the entry block, each
//! with a constant count.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::memory_intrinsics::memcpy;
use super::tidy::remove_unreachable;
use crate::CompileError;
use crate::analysis::cycles_among;
use crate::ir::{
    AddressSpace, Block, BlockData, Builder, Callee, CastOp, Function, FunctionId, Inst, InstData, Module,
    Op, Param, Replacements, Type, Value,
};
use crate::pipeline::{Changed, Unit};

const MAX_INSTRUCTIONS: usize = 1_000_000;
/// Each function of a chain takes in all the later ones, so a module's code grows with the square of this.
const DEEPEST_CALL: usize = 256;

pub fn run(unit: &mut Unit) -> Changed {
    let mut has_changed = remove_unreachable(&mut unit.function);
    let module = unit.module;
    if unit.function.instructions().any(|(_, inst)| inlinable(module, &unit.function[inst]).is_some()) {
        check_size(module, &unit.function)?;
        let mut builder = unit.builder();
        let mut replacements = Replacements::default();
        // The layout grows by the callees' blocks, whose calls are then inlined in turn.
        let mut pending = builder.function.layout.clone();
        while let Some(block) = pending.pop() {
            inline_calls_in(block, module, &mut builder, &mut replacements, &mut pending)?;
        }
        remove_unreachable(&mut unit.function);
        replacements.apply(&mut unit.function);
        has_changed = true;
    }
    Ok(gather_allocas(unit)? | has_changed)
}

/// The callee, if it has a body.
pub(crate) fn inlinable(module: &Module, data: &InstData) -> Option<FunctionId> {
    let Op::Call(Callee::Function(id), _) = data.op else { return None };
    (!module.functions[id].is_declaration()).then_some(id)
}

/// Refuses recursion, and a result that would be too large, before any copying.
fn check_size(module: &Module, root: &Function) -> Result<(), CompileError> {
    let calls_of = |function: &Function| {
        let calls = function.insts.values().filter_map(|data| Some((inlinable(module, data)?, data.line)));
        (function.insts.len(), calls.collect::<Vec<_>>())
    };
    // `None` while a function's callees are being measured.
    let mut sizes = FxHashMap::<FunctionId, Option<usize>>::default();
    let mut stack = vec![(None, calls_of(root))];
    while let Some((id, (size, calls))) = stack.last_mut() {
        let Some(&(callee, line)) = calls.last() else {
            sizes.extend(id.map(|id| (id, Some(*size))));
            stack.pop();
            continue;
        };
        let function = &module.functions[callee];
        match sizes.get(&callee).copied() {
            Some(None) => {
                return Err(CompileError::unsupported(
                    line,
                    format!("a recursive call of `@{}`", function.name),
                ));
            }
            Some(Some(added)) if *size + added > MAX_INSTRUCTIONS => {
                return Err(CompileError::unsupported(
                    line,
                    format!("inlining to over {MAX_INSTRUCTIONS} instructions"),
                ));
            }
            Some(Some(added)) => {
                *size += added;
                calls.pop();
            }
            None if stack.len() > DEEPEST_CALL => {
                let message = format!("inlining calls deeper than the limit of {DEEPEST_CALL}");
                return Err(CompileError::unsupported(line, message));
            }
            None => {
                sizes.insert(callee, None);
                stack.push((Some(callee), calls_of(function)));
            }
        }
    }
    Ok(())
}

fn inline_calls_in(
    block: Block,
    module: &Module,
    builder: &mut Builder,
    replacements: &mut Replacements,
    pending: &mut Vec<Block>,
) -> Result<(), CompileError> {
    for inst in builder.reopen(block) {
        let Some(callee) = inlinable(module, &builder.function[inst]).map(|id| &module.functions[id]) else {
            builder.place(inst);
            continue;
        };
        builder.line = builder.function[inst].line;
        let args = arguments(builder, inst, callee)?;
        let (blocks, returns) = copy_body(builder, callee, &args);
        builder.jump(blocks[0]);
        let after = builder.function.add_block(format!("{}.exit", callee.name));
        returns.iter().for_each(|&(from, _)| builder.at(from).jump(after));
        if callee.return_type != Type::VOID {
            let results = returns.into_iter().filter_map(|(from, value)| Some((from, value?)));
            replacements.insert(inst, builder.phi(after, callee.return_type, results).into());
        }
        builder.block = after;
        pending.extend(blocks);
    }
    builder.function.hand_over_edges(block, builder.block);
    Ok(())
}

/// What the callee's parameters stand for: the arguments, or for `byval` copies of what they point to.
fn arguments(builder: &mut Builder, call: Inst, callee: &Function) -> Result<Vec<Value>, CompileError> {
    let InstData { args, ty, line, .. } = builder.function[call].clone();
    let matches = args.iter().map(|&arg| builder.type_of(arg)).eq(callee.params.iter().map(|param| param.ty));
    if !matches || ty != callee.return_type || callee.calling_conv.is_entry() {
        return Err(CompileError::unsupported(
            line,
            format!("a call that does not suit the type of `@{}`", callee.name),
        ));
    }
    let copy_if_by_value = |(arg, param): (Value, &Param)| {
        let Some(allocated) = param.attributes.byval else { return arg };
        let align = param.attributes.align.unwrap_or(builder.pool.types.align(allocated));
        let (private, one) =
            (builder.pool.types.pointer(AddressSpace::PRIVATE), builder.pool.int(Type::I32, 1));
        let alloca = builder.function.insts.push(InstData::new(
            Op::Alloca { allocated, align },
            private,
            &[one],
            line,
        ));
        place_in_entry(builder, alloca);
        memcpy(builder, alloca.into(), arg, builder.pool.types.alloc_size(allocated), align);
        builder.cast(CastOp::AddrSpaceCast, alloca.into(), param.ty)
    };
    Ok(args.into_iter().zip(&callee.params).map(copy_if_by_value).collect())
}

fn place_in_entry(builder: &mut Builder, alloca: Inst) {
    let entry = builder.function.entry();
    builder.function[entry].insts.insert(0, alloca);
}

/// Returns the new blocks, the entry first, and the blocks that return, each with its value.
fn copy_body(
    builder: &mut Builder,
    callee: &Function,
    args: &[Value],
) -> (Vec<Block>, Vec<(Block, Option<Value>)>) {
    let (first_inst, first_block) =
        (builder.function.insts.len() as u32, builder.function.blocks.len() as u32);
    let new_inst = |inst: Inst| Inst::from_u32(first_inst + inst.as_u32());
    let new_block = |block: Block| Block::from_u32(first_block + block.as_u32());
    for mut data in callee.insts.values().cloned() {
        data.blocks.iter_mut().for_each(|block| *block = new_block(*block));
        data.args.iter_mut().for_each(|arg| match *arg {
            Value::Inst(inst) => *arg = new_inst(inst).into(),
            Value::Param(index) => *arg = args[index as usize],
            Value::Constant(_) => {}
        });
        builder.function.insts.push(data);
    }
    let mut returns = Vec::new();
    for (block, data) in &callee.blocks {
        // These last as long as the call, so all calls can share them.
        let is_static = |inst: &Inst| {
            let is_alloca = matches!(callee[*inst].op, Op::Alloca { .. });
            block == callee.entry() && is_alloca && callee[*inst].args[0].as_constant().is_some()
        };
        let (allocas, others): (Vec<Inst>, Vec<Inst>) = data.insts.iter().copied().partition(is_static);
        allocas.into_iter().for_each(|alloca| place_in_entry(builder, new_inst(alloca)));
        let insts = others.into_iter().map(new_inst).collect();
        let copy = builder.function.blocks.push(BlockData { name: data.name.clone(), insts });
        let last = &builder.function[builder.function.terminator(copy)];
        returns.extend((last.op == Op::Ret).then(|| (copy, last.args.first().copied())));
    }
    let blocks: Vec<Block> = callee.layout.iter().copied().map(new_block).collect();
    builder.function.layout.extend(&blocks);
    (blocks, returns)
}

/// Moves the allocas that run at most once to the entry block, and refuses the others.
fn gather_allocas(unit: &mut Unit) -> Changed {
    let function = &unit.function;
    let allocas = function.instructions().filter(|&(_, inst)| matches!(function[inst].op, Op::Alloca { .. }));
    let (mut strays, mut cycles) = (Vec::new(), None);
    for (block, inst) in allocas {
        let is_stray = block != function.entry();
        let repeats = is_stray && cycles.get_or_insert_with(|| blocks_in_cycles(function))[block];
        if repeats || unit.pool.as_bits(function[inst].args[0]).is_none() {
            return Err(CompileError::unsupported(
                function[inst].line,
                "an `alloca` in a loop or of a variable size",
            ));
        }
        strays.extend(is_stray.then_some((block, inst)));
    }
    let mut builder = unit.builder();
    for &(block, alloca) in &strays {
        builder.function[block].insts.retain(|&inst| inst != alloca);
        place_in_entry(&mut builder, alloca);
    }
    Ok(!strays.is_empty())
}

fn blocks_in_cycles(function: &Function) -> SecondaryMap<Block, bool> {
    let mut is_in_cycle = SecondaryMap::new();
    let cycles = cycles_among(function, &function.layout);
    cycles.into_iter().flatten().for_each(|block| is_in_cycle[block] = true);
    is_in_cycle
}
