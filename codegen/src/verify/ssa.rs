//! Blocks have the right shape, phis match their predecessors, and definitions dominate their uses.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Flaw, check_types, require};
use crate::analysis::{Cfg, Dominators};
use crate::ir::{Block, Function, Inst, Pool, Value};

/// Each instruction's block, and its index there.
type Places = SecondaryMap<Inst, Option<(Block, u32)>>;

pub(crate) fn check_function(function: &Function, pool: &Pool) -> Result<(), Flaw> {
    let places = check_blocks(function)?;
    let cfg = Cfg::compute(function);
    let dominators = Dominators::compute(&cfg);
    let mut awaited_by = vec![None; function.blocks.len()];
    for (block, inst) in function.instructions() {
        let data = &function[inst];
        check_types(function, pool, data).map_err(|message| Flaw { inst, message })?;
        if data.is_phi() {
            let predecessors = cfg.predecessors(block);
            predecessors.iter().for_each(|source| awaited_by[source.index()] = Some(inst));
            let is_complete = data.blocks.len() == predecessors.len()
                && data.blocks.iter().all(|source| awaited_by[source.index()].take() == Some(inst));
            require(is_complete, inst, "a phi needs one value for each predecessor of its block")?;
        }
        for (index, &arg) in data.args.iter().enumerate() {
            let Value::Inst(definition) = arg else { continue };
            // A phi uses its operand at the end of the predecessor.
            let (user_block, user_index) = if data.is_phi() {
                (data.blocks[index], u32::MAX)
            } else {
                places[inst].unwrap_or((block, 0))
            };
            let is_available = places[definition].is_some_and(|(home, home_index)| {
                let comes_first = if home == user_block {
                    home_index < user_index
                } else {
                    dominators.dominates(home, user_block)
                };
                comes_first || !cfg.is_reachable(user_block)
            });
            if !is_available {
                let message =
                    format!("`%{}` is not defined on every path to this use", function[definition].name);
                return Err(Flaw { inst, message });
            }
        }
    }
    Ok(())
}

fn check_blocks(function: &Function) -> Result<Places, Flaw> {
    let mut is_target = vec![false; function.blocks.len()];
    function.layout[1..].iter().for_each(|block| is_target[block.index()] = true);
    let mut places = Places::with_capacity(function.insts.len());
    for &block in &function.layout {
        let (insts, phi_count) = (&function[block].insts, function.phis(block).len());
        for (index, &inst) in insts.iter().enumerate() {
            let data = &function[inst];
            require(places[inst].replace((block, index as u32)).is_none(), inst, "this is in two places")?;
            require(!data.is_phi() || index < phi_count, inst, "phis come first in a block")?;
            let is_last = index + 1 == insts.len();
            require(data.op.is_terminator() == is_last, inst, "a block ends in its only terminator")?;
            let has_valid_targets = !is_last || data.blocks.iter().all(|target| is_target[target.index()]);
            require(
                has_valid_targets,
                inst,
                "a branch must go to a block of the function, and not to its entry",
            )?;
        }
    }
    Ok(places)
}
