//! Dominator trees, by the semi-NCA algorithm.

use cranelift_entity::EntityRef;

use super::{Cfg, Graph};
use crate::ir::Block;

const NONE: u32 = u32::MAX;

pub struct Dominators<N = Block> {
    /// The reachable nodes in depth-first preorder of the graph, by which the other tables are indexed.
    nodes: Vec<N>,
    numbers: Vec<u32>,
    parents: Vec<u32>,
    /// Each subtree, as its first number and its size in a preorder of the tree.
    subtrees: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn compute(cfg: &Cfg) -> Self {
        Self::of_graph(cfg.order[0], &cfg.forward, &cfg.backward)
    }
}

impl<N: EntityRef> Dominators<N> {
    /// With the graphs exchanged and an exit as the root, this gives post-dominators.
    pub fn of_graph(root: N, forward: &Graph<N>, backward: &Graph<N>) -> Self {
        let count = forward.node_count();
        let (mut nodes, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let mut numbers = vec![NONE; count];
        let enter = |node: N, parent: N| {
            numbers[node.index()] = nodes.len() as u32;
            nodes.push(node);
            parents.push(numbers[parent.index()]);
        };
        forward.walk(root, enter, |_| {});

        let mut forest = Forest { ancestors: parents.clone(), least: vec![0; nodes.len()], path: Vec::new() };
        let mut semidominators = parents.clone();
        for number in (1..nodes.len()).rev() {
            let sources = backward.edges(nodes[number]).iter().map(|source| numbers[source.index()]);
            let candidates =
                sources.filter(|&source| source != NONE).map(|s| forest.least_above(s, number as u32));
            semidominators[number] = candidates.fold(parents[number], u32::min);
            forest.least[number] = semidominators[number];
        }
        for number in 1..nodes.len() {
            while parents[number] > semidominators[number] {
                parents[number] = parents[parents[number] as usize];
            }
        }
        Self { subtrees: number_subtrees(&parents), nodes, numbers, parents }
    }

    /// The immediate dominator. The root and unreachable nodes have none.
    pub fn parent(&self, node: N) -> Option<N> {
        let number = self.numbers[node.index()];
        (number != NONE && number != 0).then(|| self.nodes[self.parents[number as usize] as usize])
    }

    /// Every reachable node dominates itself. Unreachable ones neither dominate nor are dominated.
    pub fn dominates(&self, above: N, below: N) -> bool {
        let subtree = |node: N| self.subtrees.get(self.numbers[node.index()] as usize);
        subtree(above)
            .zip(subtree(below))
            .is_some_and(|(&(first, size), &(at, _))| at.wrapping_sub(first) < size)
    }

    /// For each node, the nodes where its dominance ends. `backward` has each node's predecessors.
    /// There can be quadratically many; beyond `limit` this gives up.
    pub fn frontiers(&self, backward: &Graph<N>, limit: usize) -> Option<Graph<N>> {
        let mut edges = Vec::new();
        let mut last_join = vec![None; self.numbers.len()];
        for &join in self.nodes.iter().filter(|&&node| backward.edges(node).len() > 1) {
            for &source in backward.edges(join) {
                let above = std::iter::successors(Some(source), |&node| self.parent(node));
                let below_dominator = above.take_while(|&node| Some(node) != self.parent(join));
                let fresh =
                    below_dominator.take_while(|node| last_join[node.index()].replace(join) != Some(join));
                edges.extend(fresh.map(|node| (node, join)));
            }
            if edges.len() > limit {
                return None;
            }
        }
        Some(Graph::new(self.numbers.len(), edges.into_iter()))
    }

    /// The nodes in a preorder of the tree, with siblings as they are ordered in `nodes`.
    pub fn preorder(&self, nodes: &[N]) -> Vec<N> {
        let edges: Vec<_> = nodes.iter().filter_map(|&node| Some((self.parent(node)?, node))).collect();
        Graph::new(self.numbers.len(), edges.into_iter()).reverse_postorder(self.nodes[0])
    }
}

/// The part of the depth-first tree whose semidominators are known, with its paths compressed.
struct Forest {
    ancestors: Vec<u32>,
    /// The least semidominator from a node up to, but without, its entry in `ancestors`.
    least: Vec<u32>,
    path: Vec<u32>,
}

impl Forest {
    /// The semidominator that an edge from `source` offers to `current`.
    fn least_above(&mut self, source: u32, current: u32) -> u32 {
        if source <= current {
            return source;
        }
        let mut top = source;
        while self.ancestors[top as usize] > current {
            self.path.push(top);
            top = self.ancestors[top as usize];
        }
        while let Some(node) = self.path.pop() {
            self.least[node as usize] = self.least[node as usize].min(self.least[top as usize]);
            self.ancestors[node as usize] = self.ancestors[top as usize];
            top = node;
        }
        self.least[source as usize]
    }
}

/// Parents must have lower numbers than their children.
fn number_subtrees(parents: &[u32]) -> Vec<(u32, u32)> {
    let mut subtrees = vec![(0, 1); parents.len()];
    for node in (1..parents.len()).rev() {
        subtrees[parents[node] as usize].1 += subtrees[node].1;
    }
    let mut next_free = vec![1; parents.len()];
    for node in 1..parents.len() {
        let first = next_free[parents[node] as usize];
        next_free[parents[node] as usize] += subtrees[node].1;
        subtrees[node].0 = first;
        next_free[node] = first + 1;
    }
    subtrees
}
