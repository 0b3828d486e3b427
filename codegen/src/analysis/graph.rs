//! A compact directed graph, for the algorithms that do not care what its nodes stand for.

use cranelift_entity::EntityRef;

/// For each node, the nodes that it has an edge to.
#[derive(Clone, Debug)]
pub struct Graph<N> {
    /// Node `n` owns `targets[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    targets: Vec<N>,
}

impl<N: EntityRef> Graph<N> {
    /// Each node's edges keep their order.
    pub fn new(node_count: usize, edges: impl DoubleEndedIterator<Item = (N, N)> + Clone) -> Self {
        let mut starts = vec![0; node_count + 1];
        edges.clone().for_each(|(from, _)| starts[from.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut targets = vec![N::new(0); total as usize];
        for (from, to) in edges.rev() {
            starts[from.index()] -= 1;
            targets[starts[from.index()] as usize] = to;
        }
        Self { starts, targets }
    }

    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn edges(&self, node: N) -> &[N] {
        &self.targets[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }

    /// Walks depth first. `enter` gets each node with its parent, the root with itself.
    pub fn walk(&self, root: N, mut enter: impl FnMut(N, N), mut leave: impl FnMut(N)) {
        let mut is_seen = vec![false; self.node_count()];
        is_seen[root.index()] = true;
        enter(root, root);
        // The last edge is taken first, which puts the first one first in reverse postorder.
        let mut stack = vec![(root, self.edges(root).iter().rev())];
        while let Some((node, edges)) = stack.last_mut() {
            let node = *node;
            if let Some(&next) = edges.find(|next| !is_seen[next.index()]) {
                is_seen[next.index()] = true;
                enter(next, node);
                stack.push((next, self.edges(next).iter().rev()));
            } else {
                leave(node);
                stack.pop();
            }
        }
    }

    pub fn reverse_postorder(&self, root: N) -> Vec<N> {
        let mut order = Vec::with_capacity(self.node_count());
        self.walk(root, |_, _| {}, |node| order.push(node));
        order.reverse();
        order
    }
}
