//! The order in which a wave takes blocks, so that its lanes meet again as early as they can.
//!
//! Each block comes after all that lead to it, except along an edge back to the head of a cycle, and the
//! blocks of a cycle stay together. Lanes that go back wait at the cycle's end for the others in it.

use codegen::ir::{Block, Function};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Block {
        block: Block,
        /// It is in a cycle with several entries, where the IR does not say which lanes run together.
        is_irreducible: bool,
    },
    /// The end of the cycle with this head.
    Repeat(Block),
}

enum Work {
    Place(Place),
    /// Blocks that can all reach each other, in reverse postorder.
    Component(Vec<Block>, bool),
}

fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut is_seen = SecondaryMap::<Block, bool>::new();
    let (mut order, mut path) = (Vec::new(), vec![(function.entry(), 0)]);
    is_seen[function.entry()] = true;
    while let Some((block, next)) = path.last_mut() {
        let successor = function.successors(*block).iter().rev().nth(*next).copied();
        *next += 1;
        match successor {
            Some(successor) if is_seen[successor] => {}
            Some(successor) => {
                is_seen[successor] = true;
                path.push((successor, 0));
            }
            None => order.extend(path.pop().map(|(block, _)| block)),
        }
    }
    order.reverse();
    order
}

struct Graph {
    predecessors: SecondaryMap<Block, Vec<Block>>,
    rank: SecondaryMap<Block, usize>,
    is_free: SecondaryMap<Block, bool>,
}

impl Graph {
    /// Kosaraju's algorithm, on some blocks in reverse postorder. The components come in topological order.
    fn components(&mut self, blocks: &[Block]) -> Vec<Vec<Block>> {
        blocks.iter().for_each(|&block| self.is_free[block] = true);
        let mut components = Vec::new();
        for &head in blocks {
            if !std::mem::take(&mut self.is_free[head]) {
                continue;
            }
            let (mut members, mut next) = (vec![head], 0);
            while let Some(&member) = members.get(next) {
                let predecessors = self.predecessors[member].iter();
                members.extend(predecessors.filter(|&&block| std::mem::take(&mut self.is_free[block])));
                next += 1;
            }
            members.sort_by_key(|&block| self.rank[block]);
            components.push(members);
        }
        components
    }

    fn has_side_entry(&self, members: &[Block]) -> bool {
        let is_member = |block: Block| {
            members.binary_search_by_key(&self.rank[block], |&member| self.rank[member]).is_ok()
        };
        members[1..].iter().any(|&member| !self.predecessors[member].iter().all(|&block| is_member(block)))
    }
}

/// Leaves out the blocks that cannot be reached.
pub fn places(function: &Function) -> Vec<Place> {
    let blocks = reverse_postorder(function);
    let mut graph =
        Graph { predecessors: SecondaryMap::new(), rank: SecondaryMap::new(), is_free: SecondaryMap::new() };
    for (rank, &block) in blocks.iter().enumerate() {
        graph.rank[block] = rank;
        function.successors(block).iter().for_each(|&successor| graph.predecessors[successor].push(block));
    }
    let mut work: Vec<_> =
        graph.components(&blocks).into_iter().rev().map(|members| Work::Component(members, false)).collect();
    let mut places = Vec::new();
    while let Some(item) = work.pop() {
        match item {
            Work::Place(place) => places.push(place),
            Work::Component(members, is_inside_irreducible) => {
                let (head, is_irreducible) =
                    (members[0], is_inside_irreducible || graph.has_side_entry(&members));
                places.push(Place::Block { block: head, is_irreducible });
                if members.len() > 1 || function.successors(head).contains(&head) {
                    work.push(Work::Place(Place::Repeat(head)));
                    let inner = graph.components(&members[1..]).into_iter().rev();
                    work.extend(inner.map(|members| Work::Component(members, is_irreducible)));
                }
            }
        }
    }
    places
}
