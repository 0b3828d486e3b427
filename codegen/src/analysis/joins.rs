//! Where lanes that part at a branch meet again.
//!
//! The search runs on an acyclic form of the graph. Each loop gets one more node, its *turn*, which takes the
//! back edges and leads to the loop's exits. From a branch, each successor's label spreads in topological order;
//! where two labels meet, lanes do. Only the edge of what a node dominates can be such a place, so the search
//! jumps from frontier to frontier. If it reaches a turn while other lanes are elsewhere, those have left the loop.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;

use super::{ControlFlow, Dominators, Graph, Loop};
use crate::ir::Block;

/// What follows from a divergent branch.
#[derive(Clone, Copy, Debug)]
pub(super) enum Consequence {
    /// Lanes can enter this block together from different predecessors.
    Join(Block),
    /// Lanes can start an iteration together by different back edges.
    JoinOfLatches(Loop),
    /// Lanes can leave the loop in different iterations.
    Exit(Loop),
}

/// A block, or past the blocks a loop's turn.
type Node = Block;

pub(super) struct Joins {
    block_count: usize,
    acyclic: Graph<Node>,
    /// `None` once every possible join has been assumed, or is to be.
    frontiers: Option<Graph<Node>>,
    order: Vec<Node>,
    positions: Vec<u32>,
    /// The nodes that have been reported as joins, and the turns that have been reported as exits.
    is_join: Vec<bool>,
    is_exited: Vec<bool>,
    /// The steps left before every possible join is assumed, which keeps the time linear.
    budget: usize,
}

impl Joins {
    /// The graph must be reducible.
    pub fn new(flow: &ControlFlow) -> Self {
        let ControlFlow { cfg, loops, .. } = flow;
        let block_count = cfg.forward.node_count();
        let turn = |id: Loop| Node::new(block_count + id.index());
        let mut edges = Vec::with_capacity(2 * cfg.order.len());
        for &from in &cfg.order {
            for &to in cfg.successors(from) {
                let target = loops.headed_by(to).filter(|&id| loops.contains(id, from)).map_or(to, turn);
                edges.push((from, target));
                edges.extend(loops.left_between(from, to).map(|id| (turn(id), target)));
            }
        }
        let count = block_count + loops.all().len();
        let acyclic = Graph::new(count, edges.iter().copied());
        // With this edge only the header dominates a turn, so no jump from inside the loop passes it.
        edges.extend(loops.all().map(|id| (loops.header(id), turn(id))));
        let forward = Graph::new(count, edges.iter().copied());
        let backward = Graph::new(count, edges.iter().map(|&(from, to)| (to, from)));
        let budget = 10_000 + 32 * edges.len();
        let frontiers = Dominators::of_graph(cfg.order[0], &forward, &backward).frontiers(&backward, budget);
        let order = acyclic.reverse_postorder(cfg.order[0]);
        let mut positions = vec![0; count];
        (0..).zip(&order).for_each(|(position, node)| positions[node.index()] = position);
        let (is_join, is_exited) = (vec![false; count], vec![false; count]);
        Self { block_count, acyclic, frontiers, order, positions, is_join, is_exited, budget }
    }

    /// Adds what follows from divergence at the end of a block, unless an earlier call has.
    pub fn follow(&mut self, branch: Block, found: &mut Vec<Consequence>) {
        let frontiers = self.frontiers.take();
        self.frontiers = frontiers.filter(|frontiers| self.search(branch, frontiers, found).is_some());
        if self.frontiers.is_none() {
            for node in std::mem::take(&mut self.order) {
                self.report_join(node, found);
                if node.index() >= self.block_count {
                    self.report_exit(node, found);
                }
            }
        }
    }

    /// `None` if the budget runs out.
    fn search(&mut self, branch: Block, frontiers: &Graph<Node>, found: &mut Vec<Consequence>) -> Option<()> {
        // The nodes that lanes have reached, by position, with the last place where those lanes were together.
        let mut reached: BTreeMap<u32, Node> =
            self.acyclic.edges(branch).iter().map(|&node| (self.positions[node.index()], node)).collect();
        while let Some((position, label)) = reached.pop_first()
            && !reached.is_empty()
        {
            let node = self.order[position as usize];
            let is_turn = node.index() >= self.block_count;
            if is_turn && !self.report_exit(node, found) {
                break;
            }
            let mut meetings = Vec::new();
            let targets = if is_turn { self.acyclic.edges(node) } else { frontiers.edges(node) };
            for &target in targets {
                let held = reached.entry(self.positions[target.index()]).or_insert(label);
                if *held != label || is_turn {
                    *held = target;
                    meetings.push(target);
                }
            }
            self.budget = self.budget.checked_sub(1 + targets.len())?;
            meetings.into_iter().for_each(|node| self.report_join(node, found));
        }
        Some(())
    }

    fn report_join(&mut self, node: Node, found: &mut Vec<Consequence>) {
        if !std::mem::replace(&mut self.is_join[node.index()], true) {
            let turn_of = node.index().checked_sub(self.block_count).map(Loop::new);
            found.push(turn_of.map_or(Consequence::Join(node), Consequence::JoinOfLatches));
        }
    }

    /// Returns whether this is news.
    fn report_exit(&mut self, turn: Node, found: &mut Vec<Consequence>) -> bool {
        let is_new = !std::mem::replace(&mut self.is_exited[turn.index()], true);
        found.extend(is_new.then(|| Consequence::Exit(Loop::new(turn.index() - self.block_count))));
        is_new
    }
}
