//! Chooses the order of the blocks: drops empty ones, and rotates divergent loops.
//!
//! A latch where several paths join goes in front of its header. The path that skips to it then takes one
//! branch in each iteration where it took two, and the loop is left by an `s_cbranch_execz`.

use cranelift_entity::SecondaryMap;

use crate::mir::{Block, BlockData, Condition, Exit, Function};

pub fn run(function: &mut Function) {
    skip_empty_blocks(function);
    let predecessors = function.predecessors();
    let (mut latch_before, mut is_moved) = (SecondaryMap::<Block, Option<Block>>::new(), SecondaryMap::new());
    for &latch in &function.layout {
        if let Exit::Branch { condition: Condition::Execnz, taken: header, .. } = function.blocks[latch].exit
            && header < latch
            && predecessors[latch].len() > 1
            && latch_before[header].is_none()
            && latch_before[latch].is_none()
        {
            (latch_before[header], is_moved[latch]) = (Some(latch), true);
        }
    }
    let staying = function.layout.iter().copied().filter(|&block| !is_moved[block]);
    function.layout = staying.flat_map(|block| latch_before[block].into_iter().chain([block])).collect();
}

fn skip_empty_blocks(function: &mut Function) {
    let mut destinations: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    // Only forward jumps are followed to their end, so an empty loop stays.
    for (block, data) in function.blocks.iter().skip(1).rev() {
        if let (true, Exit::Jump(next)) = (data.insts.is_empty(), data.exit)
            && next > block
        {
            destinations[block] = destinations[next].or(Some(next));
        }
    }
    let resolve = |block: Block| destinations[block].unwrap_or(block);
    for (block, data) in &mut function.blocks {
        match &mut data.exit {
            _ if destinations[block].is_some() => *data = BlockData::default(),
            Exit::Jump(next) => *next = resolve(*next),
            Exit::Branch { taken, otherwise, .. } if resolve(*taken) == resolve(*otherwise) => {
                data.exit = Exit::Jump(resolve(*taken));
            }
            Exit::Branch { taken, otherwise, .. } => {
                (*taken, *otherwise) = (resolve(*taken), resolve(*otherwise))
            }
            Exit::Stop | Exit::Epilog => {}
        }
    }
    function.layout.retain(|&block| destinations[block].is_none());
}
