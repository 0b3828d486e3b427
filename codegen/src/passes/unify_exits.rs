//! Gives a function with divergent branches one exit, where all lanes can meet again.
//!
//! Provides: if any branch diverges, there is one `ret` and no `unreachable`, and every block leads to that
//! `ret`. An endless loop leads there by a branch that is never taken.

use cranelift_entity::SecondaryMap;

use super::parts::{assemble, scalar_types, split};
use crate::Bug;
use crate::analysis::{Cfg, Uniformity};
use crate::ir::{Block, Builder, Function, Op, Type, Value};
use crate::pipeline::{Changed, Unit};

pub fn run(unit: &mut Unit) -> Changed {
    let function = &unit.function;
    let mut exits = exits(function);
    let endless = edges_of_endless_loops(function, &exits);
    let has_one_way_out = exits.len() + endless.len() == 1;
    let it_returns = exits.iter().any(|&exit| function[function.terminator(exit)].op == Op::Ret);
    // LLVM counted the ways out, and did not ask whether the only one was an exit at all.
    let is_unified =
        has_one_way_out && (it_returns || unit.options.injects(Bug::InfiniteLoopNoExit) && exits.is_empty());
    if is_unified || !Uniformity::any_branch_diverges(function, unit.pool) {
        return Ok(false);
    }
    let mut builder = unit.builder();
    for (latch, header) in endless {
        let (turn, exit) =
            (builder.split_edge(latch, header, "endless"), builder.function.add_block("dummy.exit"));
        let always = builder.pool.bool(true);
        builder.at(turn).branch(always, header, exit);
        builder.at(exit).terminate(Op::Unreachable, &[], &[]);
        exits.push(exit);
    }
    merge_exits(&mut builder, &exits);
    Ok(true)
}

pub(crate) fn exits(function: &Function) -> Vec<Block> {
    function.layout.iter().copied().filter(|&block| function.successors(block).is_empty()).collect()
}

/// Edges such that each block leads to an exit or to one of them.
pub(crate) fn edges_of_endless_loops(function: &Function, exits: &[Block]) -> Vec<(Block, Block)> {
    let cfg = Cfg::compute(function);
    let mut has_way_out = SecondaryMap::<Block, bool>::new();
    let mut edges = Vec::new();
    for &block in exits.iter().chain(cfg.order.iter().rev()) {
        if has_way_out[block] {
            continue;
        }
        edges.extend(cfg.successors(block).first().map(|&successor| (block, successor)));
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut has_way_out[block], true) {
                pending.extend(cfg.predecessors(block));
            }
        }
    }
    edges
}

fn merge_exits(builder: &mut Builder, exits: &[Block]) {
    let (unified, ty) = (builder.function.add_block("unified.exit"), builder.function.return_type);
    let mut results = Vec::new();
    for &exit in exits {
        let returned = builder.function[builder.function.terminator(exit)].args.first().copied();
        results.push(returned.map(|value| split(builder.at(exit), value)));
        builder.at(exit).jump(unified);
    }
    builder.at(unified);
    let result = if results.iter().all(Option::is_none) {
        builder.pool.poison(ty)
    } else {
        let mut phis: Vec<Value> = Vec::new();
        for (index, scalar) in scalar_types(&builder.pool.types, ty).into_iter().enumerate() {
            let poison = builder.pool.poison(scalar);
            let values =
                results.iter().map(|scalars| scalars.as_ref().map_or(poison, |scalars| scalars[index]));
            phis.push(builder.phi(unified, scalar, exits.iter().copied().zip(values)).into());
        }
        assemble(builder, ty, &mut phis.into_iter())
    };
    builder.terminate(Op::Ret, (ty != Type::VOID).then_some(result).as_slice(), &[]);
}
