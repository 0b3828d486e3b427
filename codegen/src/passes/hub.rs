//! Sends several edges through one block, which passes each lane on to where it was going.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Builder, IntPredicate, Type, Value};

/// Reroutes edges, which go to `targets`, and returns for each target the block that now leads to it. The first
/// of these is the hub.
pub fn route_through_hub(
    builder: &mut Builder,
    edges: &[(Block, Block)],
    targets: &[Block],
    name: &str,
) -> Vec<Block> {
    let hub = builder.at(edges[0].0).function.add_block(name);
    let mut sources: Vec<Block> = edges.iter().map(|&(from, _)| from).collect();
    sources.sort();
    sources.dedup();
    let rerouted: FxHashSet<(Block, Block)> = edges.iter().copied().collect();

    // Two targets need only a flag, which is true for the second.
    let ty = if targets.len() == 2 { Type::I1 } else { Type::I32 };
    let numbers: FxHashMap<Block, Value> =
        targets.iter().zip(0..).map(|(&to, n)| (to, builder.pool.int(ty, n))).collect();
    let mut choices = Vec::new();
    for &from in &sources {
        let number = |to: Block| numbers.get(&to).copied().filter(|_| rerouted.contains(&(from, to)));
        choices.push((from, redirect(builder.at(from), hub, number)));
    }
    let choice = builder.phi(hub, ty, choices).into();
    let senders = dispatch(builder.at(hub), choice, targets, name);

    for (&target, &sender) in targets.iter().zip(&senders) {
        for phi in builder.function.phis(target).to_vec() {
            let ty = builder.function[phi].ty;
            let taken = builder.function[phi].take_incoming(|from| rerouted.contains(&(from, target)));
            let (values, poison) = (taken.into_iter().collect::<FxHashMap<_, _>>(), builder.pool.poison(ty));
            let carried = builder.phi(
                hub,
                ty,
                sources.iter().map(|&from| (from, *values.get(&from).unwrap_or(&poison))),
            );
            builder.function[carried].name = builder.function[phi].name.clone();
            builder.function[phi].add_incoming(sender, carried.into());
        }
    }
    senders
}

/// Sends to the hub those edges of the builder's block that have a number, and returns the number taken.
fn redirect(builder: &mut Builder, hub: Block, number: impl Fn(Block) -> Option<Value>) -> Value {
    let block = builder.block;
    let terminator = &builder.function[builder.function.terminator(block)];
    let numbered: Vec<(Block, Value)> =
        terminator.blocks.iter().filter_map(|&to| Some((to, number(to)?))).collect();
    let [(_, if_true), (_, if_false)] = numbered[..] else {
        builder.function.retarget(block, numbered[0].0, hub);
        return numbered[0].1;
    };
    let condition = terminator.args[0];
    builder.jump(hub);
    match builder.type_of(if_true) {
        Type::I1 if builder.pool.as_bits(if_true) == Some(1) => condition,
        Type::I1 => builder.not(condition),
        _ => builder.select(condition, if_true, if_false),
    }
}

/// Tests for each target in turn, so the hub itself parts the first from all the others.
fn dispatch(builder: &mut Builder, choice: Value, targets: &[Block], name: &str) -> Vec<Block> {
    let mut senders = vec![builder.block];
    builder.jump(targets[0]);
    for (number, pair) in (0..).zip(targets.windows(2)) {
        let is_last = senders.len() + 1 == targets.len();
        let rest = if is_last { pair[1] } else { builder.function.add_block(format!("{name}.next")) };
        let goes_on =
            if targets.len() == 2 { choice } else { builder.compare_with(IntPredicate::Ne, choice, number) };
        builder.branch(goes_on, rest, pair[0]);
        builder.block = if is_last { builder.block } else { rest };
        senders.push(builder.block);
    }
    senders
}
