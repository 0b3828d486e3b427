//! Facts about a function, as side tables. None survives a change to what it describes.

mod cfg;
mod cycles;
mod dominators;
mod graph;
mod joins;
mod loops;
mod uniformity;

pub use cfg::Cfg;
pub use cycles::{cycles_along, cycles_among};
pub use dominators::Dominators;
pub use graph::Graph;
pub use loops::{Loop, Loops};
pub use uniformity::Uniformity;

use crate::ir::{Block, Function};

/// The three views of control flow that most passes need together.
pub struct ControlFlow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl ControlFlow {
    pub fn compute(function: &Function) -> Self {
        let cfg = Cfg::compute(function);
        let dominators = Dominators::compute(&cfg);
        Self { loops: Loops::compute(&cfg, &dominators), cfg, dominators }
    }

    /// Whether an edge goes from inside a loop to its header.
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.dominators.dominates(to, from)
    }

    /// A block's predecessors, without those on back edges.
    pub fn entering(&self, block: Block) -> impl Iterator<Item = Block> + Clone + '_ {
        self.cfg.predecessors(block).iter().copied().filter(move |&from| !self.is_back_edge(from, block))
    }

    /// A block with an edge that closes a cycle which can be entered in several places.
    pub fn irreducible_edge(&self) -> Option<Block> {
        let closes_cycle =
            |from, to| self.cfg.position(to) <= self.cfg.position(from) && !self.is_back_edge(from, to);
        self.cfg
            .order
            .iter()
            .copied()
            .find(|&from| self.cfg.successors(from).iter().any(|&to| closes_cycle(from, to)))
    }
}
