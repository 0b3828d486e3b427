//! Gives each divergent loop one block that decides whether a lane goes round again.
//!
//! Provides: a loop that lanes leave at different times has one latch, and its only exit starts there. A loop
//! whose lanes would take different back edges has one latch too. Uniform loops stay as they are.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::hub::route_through_hub;
use super::scalarize;
use super::tidy::remove_trivial_phis;
use crate::analysis::{ControlFlow, Loop, Uniformity};
use crate::ir::{Block, Builder, Inst, Value};
use crate::pipeline::{Changed, Unit};

type Edge = (Block, Block);

pub fn run(unit: &mut Unit) -> Changed {
    let mut has_changed = false;
    // The new phis can make more loops look divergent. A loop that has been unified stays so.
    loop {
        let uniformity = unit.take_uniformity();
        let flow = uniformity.has_divergent_branch().then(|| ControlFlow::compute(&unit.function));
        let Some(flow) = flow.filter(|flow| first_loop_to_unify(flow, &uniformity).is_some()) else {
            unit.uniformity = Some(uniformity);
            return Ok(has_changed);
        };
        remove_trivial_phis(&mut unit.function);
        let hubs = unify(&mut unit.builder(), &flow, &uniformity);
        repair_dominance(&mut unit.builder(), &hubs);
        scalarize::split_new_phis(unit)?;
        has_changed = true;
    }
}

/// For each loop, the edges that go to its header from inside, or leave it.
fn boundaries(flow: &ControlFlow) -> SecondaryMap<Loop, Vec<Edge>> {
    let mut edges = SecondaryMap::<Loop, Vec<Edge>>::new();
    for &from in &flow.cfg.order {
        for &to in flow.cfg.successors(from) {
            let continued = flow.loops.headed_by(to).filter(|&id| flow.loops.contains(id, from));
            flow.loops.left_between(from, to).chain(continued).for_each(|id| edges[id].push((from, to)));
        }
    }
    edges
}

/// The edges among a loop's boundary that must go through a hub, if any.
fn edges_to_unify(header: Block, boundary: &[Edge], uniformity: &Uniformity) -> Option<Vec<Edge>> {
    if uniformity.has_divergent_exit(header) {
        return boundary.iter().any(|&(from, _)| from != boundary[0].0).then(|| boundary.to_vec());
    }
    let back_edges: Vec<Edge> = boundary.iter().copied().filter(|&(_, to)| to == header).collect();
    (uniformity.has_divergent_latches(header) && back_edges.len() > 1).then_some(back_edges)
}

/// The header of a loop that breaks this pass's contract.
pub(crate) fn first_loop_to_unify(flow: &ControlFlow, uniformity: &Uniformity) -> Option<Block> {
    let boundaries = boundaries(flow);
    let mut headers = flow.loops.all().map(|id| (flow.loops.header(id), &boundaries[id]));
    headers
        .find(|(header, edges)| edges_to_unify(*header, edges, uniformity).is_some())
        .map(|(header, _)| header)
}

/// Returns the hubs that exits now go through.
fn unify(builder: &mut Builder, flow: &ControlFlow, uniformity: &Uniformity) -> FxHashSet<Block> {
    let loops = &flow.loops;
    let mut hubs = FxHashSet::default();
    // Each loop gets the edges from its own blocks, and then what its inner loops have made of theirs.
    let mut candidates = SecondaryMap::<Loop, Vec<Edge>>::new();
    for (&from, id) in flow.cfg.order.iter().filter_map(|from| Some((from, loops.innermost(*from)?))) {
        candidates[id].extend(flow.cfg.successors(from).iter().map(|&to| (from, to)));
    }
    for id in loops.all() {
        let header = loops.header(id);
        let mut boundary = std::mem::take(&mut candidates[id]);
        boundary.retain(|&(_, to)| to == header || !loops.contains(id, to));
        if let Some(edges) = edges_to_unify(header, &boundary, uniformity) {
            let mut targets: Vec<Block> = edges.iter().map(|&(_, to)| to).collect();
            targets.sort_by_key(|&to| (to != header, flow.cfg.position(to)));
            targets.dedup();
            let senders = route_through_hub(builder, &edges, &targets, "latch");
            if targets.len() > 1 {
                hubs.insert(senders[0]);
                boundary = senders.into_iter().zip(targets).collect();
            }
        }
        if let Some(parent) = loops.parent(id) {
            candidates[parent].extend(boundary.into_iter().filter(|&(_, to)| to != header));
        }
    }
    hubs
}

/// A value that was defined before some exits only now leaves its loop through a phi in the hub.
fn repair_dominance(builder: &mut Builder, hubs: &FxHashSet<Block>) {
    let flow = ControlFlow::compute(builder.function);
    let hub_of: FxHashMap<Loop, Block> =
        hubs.iter().filter_map(|&hub| Some((flow.loops.innermost(hub)?, hub))).collect();
    let homes = builder.function.homes();
    let mut carriers = FxHashMap::<(Inst, Block), Inst>::default();
    for (block, user) in builder.function.instructions().collect::<Vec<_>>() {
        for index in 0..builder.function[user].args.len() {
            let data = &builder.function[user];
            let Value::Inst(mut value) = data.args[index] else { continue };
            let (mut home, place) = (homes[value], if data.is_phi() { data.blocks[index] } else { block });
            if flow.dominators.dominates(home, place) {
                continue;
            }
            for &hub in flow.loops.left_between(home, place).filter_map(|id| hub_of.get(&id)) {
                if !flow.dominators.dominates(home, hub) {
                    value = *carriers
                        .entry((value, hub))
                        .or_insert_with(|| carry(builder, &flow, value, home, hub));
                    home = hub;
                }
            }
            builder.function[user].args[index] = value.into();
        }
    }
}

fn carry(builder: &mut Builder, flow: &ControlFlow, value: Inst, home: Block, hub: Block) -> Inst {
    let ty = builder.function[value].ty;
    let poison = builder.pool.poison(ty);
    let from = |&source: &Block| {
        (source, if flow.dominators.dominates(home, source) { value.into() } else { poison })
    };
    builder.at(hub).phi(hub, ty, flow.cfg.predecessors(hub).iter().map(from))
}
