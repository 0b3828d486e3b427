//! Clean-ups that several passes end with. Each returns whether it has changed anything.

use cranelift_entity::EntityRef;

use crate::analysis::Cfg;
use crate::ir::{Effects, Function, Replacements, Value};

/// Also drops what phis take from blocks that no longer lead to them.
pub fn remove_unreachable(function: &mut Function) -> bool {
    let cfg = Cfg::compute(function);
    let count = function.layout.len();
    function.layout.retain(|&block| cfg.is_reachable(block));
    let mut leads_to = vec![None; function.blocks.len()];
    for &block in &cfg.order {
        let sources = cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from));
        let source_count =
            sources.map(|from| leads_to[from.index()] = Some(block)).fold(0, |count, ()| count + 1);
        if function.phis(block).first().is_some_and(|&phi| function[phi].blocks.len() != source_count) {
            for phi in function.phis(block).to_vec() {
                function[phi].take_incoming(|from| leads_to[from.index()] != Some(block));
            }
        }
    }
    count != function.layout.len()
}

/// Removes what no visible effect depends on.
pub fn remove_dead_code(function: &mut Function) -> bool {
    let roots = function
        .instructions()
        .map(|(_, inst)| inst)
        .filter(|&inst| function[inst].effects() == Effects::Visible);
    let mut pending: Vec<_> = roots.collect();
    let mut is_live = vec![false; function.insts.len()];
    while let Some(inst) = pending.pop() {
        if !std::mem::replace(&mut is_live[inst.index()], true) {
            pending.extend(function[inst].args.iter().copied().filter_map(Value::as_inst));
        }
    }
    let mut has_changed = false;
    for &block in &function.layout {
        let insts = &mut function.blocks[block].insts;
        has_changed |= insts.iter().any(|inst| !is_live[inst.index()]);
        insts.retain(|inst| is_live[inst.index()]);
    }
    has_changed
}

/// Replaces the phis that have only one predecessor.
pub fn remove_trivial_phis(function: &mut Function) -> bool {
    let mut replacements = Replacements::default();
    for &phi in function.layout.iter().flat_map(|&block| function.phis(block)) {
        if let [only] = function[phi].args[..] {
            replacements.insert(phi, only);
        }
    }
    replacements.apply(function)
}
