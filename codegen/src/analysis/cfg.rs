//! The control-flow graph.

use cranelift_entity::EntityRef;

use super::Graph;
use crate::ir::{Block, Function};

/// Several edges between the same two blocks count as one.
pub struct Cfg {
    pub forward: Graph<Block>,
    pub backward: Graph<Block>,
    /// The blocks that can be reached, in reverse postorder.
    pub order: Vec<Block>,
    positions: Vec<u32>,
}

impl Cfg {
    pub fn compute(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut edges = Vec::with_capacity(2 * function.layout.len());
        let mut last_source = vec![None; count];
        for &block in &function.layout {
            let successors = function.successors(block).iter();
            let distinct = successors.filter(|to| last_source[to.index()].replace(block) != Some(block));
            edges.extend(distinct.map(|&to| (block, to)));
        }
        let forward = Graph::new(count, edges.iter().copied());
        let backward = Graph::new(count, edges.iter().map(|&(from, to)| (to, from)));
        let order = forward.reverse_postorder(function.entry());
        let mut positions = vec![u32::MAX; count];
        for (position, block) in order.iter().enumerate() {
            positions[block.index()] = position as u32;
        }
        Self { forward, backward, order, positions }
    }

    pub fn successors(&self, block: Block) -> &[Block] {
        self.forward.edges(block)
    }

    /// Unreachable ones too.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.backward.edges(block)
    }

    /// The index of a reachable block in `order`.
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block) != u32::MAX
    }
}
