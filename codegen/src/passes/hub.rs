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
    let senders = dispatch(builder.at(hub), choice, targets, 0, 1);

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

/// Parts the targets before `split` from the others, and goes on by halves, which keeps the nesting shallow.
/// The first target has the number `first`. Returns the block that leads to each.
fn dispatch(
    builder: &mut Builder,
    choice: Value,
    targets: &[Block],
    first: usize,
    split: usize,
) -> Vec<Block> {
    let block = builder.block;
    if let [only] = *targets {
        builder.jump(only);
        return vec![block];
    }
    let is_flag = builder.type_of(choice) == Type::I1;
    let is_high = if is_flag {
        choice
    } else {
        builder.compare_with(IntPredicate::Uge, choice, (first + split) as u64)
    };
    let mut senders = Vec::new();
    let [low, high] =
        [(&targets[..split], first), (&targets[split..], first + split)].map(|(part, first)| {
            let &[only] = part else {
                let next = builder.function.add_block("dispatch");
                senders.extend(dispatch(builder.at(next), choice, part, first, part.len() / 2));
                return next;
            };
            senders.push(block);
            only
        });
    builder.at(block).branch(is_high, high, low);
    senders
}
