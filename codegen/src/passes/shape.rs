//! Tells which divergent branches an EXEC mask can follow.

use cranelift_entity::SecondaryMap;

use crate::analysis::{ControlFlow, Uniformity};
use crate::ir::{Block, Function, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The branch goes to `then` if true, else to `join`. What `then` dominates is entered only from here and
    /// left only for `join`, and nothing else enters `join`.
    If {
        then: Block,
        join: Block,
    },
    /// The branch is a loop's only way back and only way out.
    Latch {
        header: Block,
        exit: Block,
    },
    Other,
}

/// The blocks that end in a divergent branch, annotated or not, in topological order.
pub fn divergent_branches(
    function: &Function,
    flow: &ControlFlow,
    uniformity: &Uniformity,
) -> Vec<(Block, Shape)> {
    let ControlFlow { cfg, dominators, loops } = flow;
    // How many more edges leave what a block dominates than enter it.
    let mut surplus = SecondaryMap::<Block, isize>::new();
    for &block in cfg.order.iter().rev() {
        surplus[block] +=
            cfg.successors(block).len().cast_signed() - cfg.predecessors(block).len().cast_signed();
        dominators.parent(block).into_iter().for_each(|parent| surplus[parent] += surplus[block]);
    }
    let shape_of = |block: Block, first: Block, second: Block| {
        if let Some(id) = loops.innermost(block)
            && [first, second].contains(&loops.header(id))
        {
            let header = loops.header(id);
            let exit = if first == header { second } else { first };
            let has_one_latch = flow.entering(header).count() + 1 == cfg.predecessors(header).len();
            return if has_one_latch && !loops.contains(id, exit) {
                Shape::Latch { header, exit }
            } else {
                Shape::Other
            };
        }
        let is_if = flow.entering(first).eq([block])
            && !flow.is_back_edge(block, second)
            && flow.entering(second).all(|from| from == block || dominators.dominates(first, from))
            && surplus[first] >= 0
            && surplus[first] + 2 == flow.entering(second).count().cast_signed();
        if is_if { Shape::If { then: first, join: second } } else { Shape::Other }
    };
    let branch = |&block: &Block| {
        let terminator = function.terminator(block);
        let data = &function[terminator];
        let [first, second] = data.blocks[..] else { return None };
        (data.op != Op::CondBr || uniformity.is_divergent(terminator.into()))
            .then(|| (block, shape_of(block, first, second)))
    };
    cfg.order.iter().filter_map(branch).collect()
}
