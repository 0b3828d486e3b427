//! Makes visible where values leave a divergent loop: each lane must keep what it had in its last iteration.
//!
//! Provides: a value defined in a divergent loop is used outside only by a phi in the loop's exit block.
//! With optimization the loop's own mask is exempt, since its phi would be a copy for nothing.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::scalarize;
use crate::analysis::{ControlFlow, Loop};
use crate::ir::{Block, Function, Inst, Op, Value};
use crate::pipeline::{Changed, Unit};

/// An operand that leaves loops with no phi.
pub(crate) struct Escape {
    pub user: Inst,
    operand: usize,
    value: Inst,
    /// The latch of each loop left, innermost first.
    latches: Vec<Block>,
}

pub fn run(unit: &mut Unit) -> Changed {
    let escapes = escapes(&unit.function, unit.options.optimizes());
    let mut builder = unit.builder();
    let mut phis = FxHashMap::<(Inst, Block), Inst>::default();
    for escape in &escapes {
        let closed = escape.latches.iter().fold(escape.value, |value, &latch| {
            *phis.entry((value, latch)).or_insert_with(|| {
                let (exit, ty) = (builder.function.successors(latch)[0], builder.function[value].ty);
                let phi = builder.at(latch).phi(exit, ty, [(latch, value.into())]);
                builder.function[phi].name = format!("{}.lcssa", builder.function[escape.value].name).into();
                phi
            })
        });
        builder.function[escape.user].args[escape.operand] = closed.into();
    }
    unit.uniformity.take_if(|_| !escapes.is_empty());
    Ok(scalarize::split_new_phis(unit)? || !escapes.is_empty())
}

pub(crate) fn escapes(function: &Function, exempts_masks: bool) -> Vec<Escape> {
    let is_latch = |block: &Block| function[function.terminator(*block)].op == Op::Loop;
    let latches: Vec<Block> = function.layout.iter().copied().filter(is_latch).collect();
    if latches.is_empty() {
        return Vec::new();
    }
    let (loops, homes) = (ControlFlow::compute(function).loops, function.homes());
    let mut latch_of = SecondaryMap::<Loop, Option<Block>>::new();
    for latch in latches {
        loops.innermost(latch).into_iter().for_each(|id| latch_of[id] = Some(latch));
    }
    let mut escapes = Vec::new();
    for (block, user) in function.instructions() {
        let data = &function[user];
        for (operand, &arg) in data.args.iter().enumerate() {
            let Value::Inst(value) = arg else { continue };
            let place = if data.is_phi() { data.blocks[operand] } else { block };
            let latches: Vec<Block> =
                loops.left_between(homes[value], place).filter_map(|id| latch_of[id]).collect();
            if !latches.is_empty() && (!exempts_masks || function[value].op != Op::IfBreak) {
                escapes.push(Escape { user, operand, value, latches });
            }
        }
    }
    escapes
}
