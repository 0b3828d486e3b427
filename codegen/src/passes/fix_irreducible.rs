//! Makes a natural loop of each cycle that has several entries, by giving it a header that picks the entry.
//!
//! Provides: every cycle is entered through one block.

use rustc_hash::{FxHashMap, FxHashSet};

use super::hub::route_through_hub;
use crate::analysis::{Cfg, ControlFlow, cycles_along, cycles_among};
use crate::ir::{Block, Builder};
use crate::pipeline::{Changed, Unit};

pub fn run(unit: &mut Unit) -> Changed {
    let flow = ControlFlow::compute(&unit.function);
    if flow.irreducible_edge().is_none() {
        return Ok(false);
    }
    let cfg = flow.cfg;
    let mut pass = Fixer { builder: unit.builder(), cfg: &cfg };
    let mut pending = cycles_among(pass.builder.function, &cfg.order);
    while let Some(cycle) = pending.pop() {
        let body = pass.give_header(cycle);
        pending.extend(cycles_among(pass.builder.function, &body));
    }
    Ok(true)
}

struct Fixer<'a> {
    builder: Builder<'a>,
    /// The graph before any change. Only edges to entries change, and inner cycles hold none of those.
    cfg: &'a Cfg,
}

impl Fixer<'_> {
    /// Returns the blocks of the cycle that can still be part of inner ones.
    fn give_header(&mut self, cycle: Vec<Block>) -> Vec<Block> {
        let members: FxHashSet<Block> = cycle.iter().copied().collect();
        let is_entry =
            |block: &Block| self.cfg.predecessors(*block).iter().any(|from| !members.contains(from));
        let (mut entries, body): (Vec<Block>, Vec<Block>) = cycle.iter().copied().partition(is_entry);
        if entries.len() == 1 {
            return body;
        }
        entries.sort_by_key(|&entry| self.cfg.position(entry));

        // An edge that runs forward to an entry stays, which saves its lanes a trip round the loop, unless it
        // would leave that entry in an inner cycle.
        let entry_set: FxHashSet<Block> = entries.iter().copied().collect();
        let runs_back =
            |from, to| entry_set.contains(&to) && self.cfg.position(to) <= self.cfg.position(from);
        let inner = cycles_along(self.builder.function, &cycle, |from, to| !runs_back(from, to));
        let inner: FxHashMap<Block, usize> = inner
            .iter()
            .enumerate()
            .flat_map(|(index, blocks)| blocks.iter().map(move |&block| (block, index)))
            .collect();
        let stays = |from, to| {
            let closes_inner = inner.contains_key(&to) && inner.get(&to) == inner.get(&from);
            members.contains(&from) && !runs_back(from, to) && !closes_inner
        };
        let incoming =
            entries.iter().flat_map(|&to| self.cfg.predecessors(to).iter().map(move |&from| (from, to)));
        let edges: Vec<(Block, Block)> = incoming.filter(|&(from, to)| !stays(from, to)).collect();
        route_through_hub(&mut self.builder, &edges, &entries, "irreducible");
        body
    }
}
