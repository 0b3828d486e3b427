//! Moves out of loops what every iteration computes alike: mostly constants and copies of scalars to VGPRs.

use std::ops::RangeInclusive;

use cranelift_entity::EntityRef;
use isa_spec::Implicit;

use crate::mir::{Block, Effect, Function, Inst, Lanes, Op, Place, Predecessors, Reg};

/// What is hoisted stays live through the loop, so each loop may take only this part of a bank's registers.
const SHARE_OF_REGISTERS: u32 = 3;
/// Deeper nests are left alone, as each loop costs a pass over all that is inside it.
const DEEPEST_LOOP: u32 = 16;

pub fn run(function: &mut Function) {
    let loops = function.loops();
    if loops.is_empty() {
        return;
    }
    let (predecessors, depths) = (function.predecessors(), function.loop_depths());
    let mut homes = vec![0; function.registers.word_count()];
    for (block, data) in &function.blocks {
        let results = data.phis.iter().map(|phi| phi.result).chain(data.insts.iter().flat_map(Inst::writes));
        results.for_each(|reg| homes[reg.indices()].fill(block.index()));
    }
    for blocks in loops.into_iter().filter(|blocks| depths[*blocks.start()] <= DEEPEST_LOOP) {
        let is_outside = |entry: &Block| depths[entry.index()] < depths[*blocks.start()];
        if let Some(entry) = only_entry(&blocks, &predecessors).filter(is_outside) {
            hoist_from(function, blocks, entry, &mut homes);
        }
    }
}

/// The block before the loop, if there is only one way in.
fn only_entry(blocks: &RangeInclusive<usize>, predecessors: &Predecessors) -> Option<Block> {
    let edges = blocks.clone().flat_map(|block| &predecessors[Block::new(block)]);
    let mut entries = edges.filter(|from| !blocks.contains(&from.index()));
    entries.next().copied().filter(|_| entries.next().is_none())
}

/// `homes` has the number of the block that defines each word.
fn hoist_from(function: &mut Function, blocks: RangeInclusive<usize>, entry: Block, homes: &mut [usize]) {
    let mut room = function.frame.register_limits.map(|limit| limit / SHARE_OF_REGISTERS);
    let mut hoisted = Vec::new();
    let mut furthest_jump = 0;
    for number in blocks.clone() {
        let block = &mut function.blocks[Block::new(number)];
        let runs_every_time = furthest_jump <= number;
        let inside = block.exit.successors().map(Block::index).filter(|next| blocks.contains(next));
        furthest_jump = inside.fold(furthest_jump, usize::max);
        if !runs_every_time {
            continue;
        }
        for inst in std::mem::take(&mut block.insts) {
            let is_invariant =
                |reg: Reg| reg.is_virtual() && !reg.indices().any(|word| blocks.contains(&homes[word]));
            let result = movable_result(&inst).filter(|_| inst.reads().all(is_invariant));
            match result.filter(|reg| room[reg.bank as usize] >= reg.count.into()) {
                Some(result) => {
                    room[result.bank as usize] -= u32::from(result.count);
                    inst.writes().for_each(|reg| homes[reg.indices()].fill(entry.index()));
                    hoisted.push(inst);
                }
                None => block.insts.push(inst),
            }
        }
    }
    function.blocks[entry].append_to_body(hoisted);
}

/// Selection anchors whatever writes an SCC or a VCC that is read.
fn movable_result(inst: &Inst) -> Option<Reg> {
    let is_pure = inst.effect == Effect::None && inst.lanes == Lanes::Any && inst.place == Place::Body;
    let reads_state =
        [Implicit::Scc, Implicit::Vcc, Implicit::M0].into_iter().any(|state| inst.reads_state(state));
    let can_move = matches!(inst.op, Op::Real(_) | Op::Copy | Op::AddressOf) && is_pure && !reads_state;
    inst.writes().next().filter(|reg| can_move && reg.is_virtual())
}
