//! Strongly connected components, which unlike natural loops can have several entries.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::Graph;
use crate::ir::{Block, Function};

/// The largest sets of the given blocks in which each leads to each, itself included.
pub fn cycles_among(function: &Function, blocks: &[Block]) -> Vec<Vec<Block>> {
    cycles_along(function, blocks, |_, _| true)
}

/// The same, by only some of the edges.
pub fn cycles_along(
    function: &Function,
    blocks: &[Block],
    counts: impl Fn(Block, Block) -> bool,
) -> Vec<Vec<Block>> {
    // Nodes are indices into `blocks`, and a root that leads to all.
    let nodes: FxHashMap<Block, Block> =
        blocks.iter().enumerate().map(|(i, &block)| (block, Block::new(i))).collect();
    let root = Block::new(blocks.len());
    let mut edges = Vec::new();
    for &from in blocks {
        let targets = function.successors(from).iter().filter(|&&to| counts(from, to));
        edges.extend(targets.filter_map(|to| Some((nodes[&from], *nodes.get(to)?))));
    }
    let backward = Graph::new(blocks.len(), edges.iter().map(|&(from, to)| (to, from)));
    let forward = Graph::new(
        blocks.len() + 1,
        edges.iter().copied().chain((0..blocks.len()).map(|i| (root, Block::new(i)))),
    );

    // Kosaraju's algorithm.
    let mut is_taken = vec![false; blocks.len()];
    let mut cycles = Vec::new();
    for &first in &forward.reverse_postorder(root)[1..] {
        let (mut pending, mut members) = (vec![first], Vec::new());
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_taken[node.index()], true) {
                members.push(blocks[node.index()]);
                pending.extend(backward.edges(node));
            }
        }
        if members.len() > 1 || members.len() == 1 && backward.edges(first).contains(&first) {
            cycles.push(members);
        }
    }
    cycles
}
