//! Removes branches: those that are decided, those around nothing, and those around less work than they cost.

use cranelift_entity::SecondaryMap;

use super::tidy::{remove_trivial_phis, remove_unreachable};
use crate::analysis::{ControlFlow, Loops};
use crate::ir::{BinaryOp, Block, Builder, CastOp, Effects, Inst, InstData, Op, Value};
use crate::pipeline::{Changed, Unit};

/// How many instructions may run in vain to save a branch.
const MAX_SPECULATED: usize = 4;

pub fn run(unit: &mut Unit) -> Changed {
    if unit.function.layout.len() == 1 {
        return Ok(false);
    }
    let mut builder = unit.builder();
    for block in builder.function.layout.clone() {
        decide_branch(builder.at(block));
    }
    remove_unreachable(builder.function);
    remove_trivial_phis(builder.function);

    let flow = ControlFlow::compute(builder.function);
    let mut pass = Flattener { builder, loops: &flow.loops, entries: SecondaryMap::new() };
    flow.cfg.order.iter().for_each(|&block| pass.entries[block] = flow.cfg.predecessors(block).len());
    pass.merge_chains(&flow.cfg.order);
    for &block in flow.cfg.order.iter().rev() {
        while pass.is_alive(block) && pass.flatten(block) {}
    }
    let Flattener { builder, entries, .. } = pass;
    let entry = builder.function.entry();
    builder.function.layout.retain(|&block| block == entry || entries[block] > 0);
    Ok(true)
}

/// Also takes a negation out of the condition.
fn decide_branch(builder: &mut Builder) {
    let function = &*builder.function;
    let branch = function.terminator(builder.block);
    let (&[condition], &[if_true, if_false]) = (&function[branch].args[..], &function[branch].blocks[..])
    else {
        return;
    };
    let is_impossible = |block: Block| function[function[block].insts[0]].op == Op::Unreachable;
    match (builder.pool.as_bits(condition), builder.negated(condition)) {
        (Some(bit), _) => builder.jump(if bit == 1 { if_true } else { if_false }),
        _ if is_impossible(if_false) => builder.jump(if_true),
        _ if is_impossible(if_true) => builder.jump(if_false),
        (_, Some(opposite)) => builder.branch(opposite, if_false, if_true),
        _ => {}
    }
}

struct Flattener<'a> {
    builder: Builder<'a>,
    loops: &'a Loops,
    /// How many predecessors each block has now.
    entries: SecondaryMap<Block, usize>,
}

impl Flattener<'_> {
    fn is_alive(&self, block: Block) -> bool {
        self.entries[block] > 0 || block == self.builder.function.entry()
    }

    fn merge_chains(&mut self, order: &[Block]) {
        for &block in order {
            while self.is_alive(block) && self.absorb_successor(block, usize::MAX) {}
        }
    }

    /// Appends a block's only successor, if nothing else leads there and it is no longer than `limit`.
    fn absorb_successor(&mut self, block: Block, limit: usize) -> bool {
        let function = &mut *self.builder.function;
        let &[next] = function.successors(block) else { return false };
        if self.entries[next] != 1 || function[next].insts.len() > limit || !function.phis(next).is_empty() {
            return false;
        }
        let insts = std::mem::take(&mut function[next].insts);
        function[block].insts.pop();
        function[block].insts.extend(insts);
        function.hand_over_edges(next, block);
        self.entries[next] = 0;
        true
    }

    /// Returns whether it has removed a block after this one.
    fn flatten(&mut self, block: Block) -> bool {
        let &[first, second] = self.builder.function.successors(block) else {
            return self.absorb_successor(block, 2 * MAX_SPECULATED);
        };
        let sides = [(first, second), (second, first)];
        self.absorb_diamond(block, first, second)
            || sides.into_iter().any(|(arm, other)| self.absorb_arm(block, arm, other))
            || sides.into_iter().any(|(arm, other)| self.skip_empty(block, arm, other))
    }

    /// How many instructions it takes to run an arm in any case, if that is allowed.
    fn cost(&self, block: Block, arm: Block) -> Option<usize> {
        let function = &*self.builder.function;
        let (_, body) = function[arm].insts.split_last()?;
        let is_cheap = |data: &InstData| match data.op {
            Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => false,
            Op::Binary(BinaryOp::FDiv | BinaryOp::FRem) | Op::Intrinsic(_) => false,
            _ => data.effects() == Effects::None,
        };
        let is_near = self.entries[arm] == 1 && self.loops.innermost(arm) == self.loops.innermost(block);
        (is_near && body.len() <= MAX_SPECULATED && body.iter().all(|&inst| is_cheap(&function[inst])))
            .then_some(body.len())
    }

    /// The phis of `join` that tell two predecessors apart.
    fn select_count(&self, join: Block, a: Block, b: Block) -> usize {
        let function = &*self.builder.function;
        function
            .phis(join)
            .iter()
            .filter(|&&phi| function[phi].incoming_from(a) != function[phi].incoming_from(b))
            .count()
    }

    /// Two cheap arms that lead to one block.
    fn absorb_diamond(&mut self, block: Block, first: Block, second: Block) -> bool {
        let function = &*self.builder.function;
        let Some((first_cost, second_cost)) = self.cost(block, first).zip(self.cost(block, second)) else {
            return false;
        };
        let (&[join], &[other_join]) = (function.successors(first), function.successors(second)) else {
            return false;
        };
        if join != other_join
            || first_cost + second_cost + self.select_count(join, first, second) > 2 * MAX_SPECULATED
        {
            return false;
        }
        let condition = function[function.terminator(block)].args[0];
        self.hoist(block, first);
        self.hoist(block, second);
        self.select_phis(block, join, condition, [first, second]);
        self.builder.jump(join);
        self.settle(join);
        true
    }

    /// A cheap arm that leads to the branch's other target, and perhaps elsewhere.
    fn absorb_arm(&mut self, block: Block, arm: Block, other: Block) -> bool {
        let function = &*self.builder.function;
        let cost = self.cost(block, arm).filter(|_| function.successors(arm).contains(&other));
        if cost.is_none_or(|cost| cost + self.select_count(other, block, arm) > MAX_SPECULATED + 1) {
            return false;
        }
        let [outer, inner] = [block, arm].map(|block| function[function.terminator(block)].clone());
        let (condition, is_arm_on_true) = (outer.args[0], outer.blocks[0] == arm);
        self.hoist(block, arm);
        self.select_phis(block, other, condition, if is_arm_on_true { [arm, block] } else { [block, arm] });
        if let [if_true, if_false] = inner.blocks[..] {
            let bypass = self.builder.pool.bool(if_true == other);
            let [a, b] = if is_arm_on_true { [inner.args[0], bypass] } else { [bypass, inner.args[0]] };
            let both = self.builder.select(condition, a, b);
            self.builder.branch(both, if_true, if_false);
            self.builder.function.rename_predecessor(
                if if_true == other { if_false } else { if_true },
                arm,
                block,
            );
        } else {
            self.builder.jump(other);
        }
        self.settle(other);
        true
    }

    fn skip_empty(&mut self, block: Block, arm: Block, other: Block) -> bool {
        let function = &mut *self.builder.function;
        let &[next] = function.successors(arm) else { return false };
        if self.entries[arm] != 1 || function[arm].insts.len() != 1 || next == other {
            return false;
        }
        function.retarget(block, arm, next);
        function.rename_predecessor(next, arm, block);
        self.entries[arm] = 0;
        true
    }

    fn hoist(&mut self, block: Block, arm: Block) {
        let mut body: Vec<Inst> = std::mem::take(&mut self.builder.function[arm].insts);
        body.pop();
        self.builder.at(block);
        body.into_iter().for_each(|inst| self.builder.place(inst));
        self.entries[arm] = 0;
    }

    /// Has the phis of `join` take from `block` what they took from two predecessors.
    fn select_phis(&mut self, block: Block, join: Block, condition: Value, sources: [Block; 2]) {
        for phi in self.builder.function.phis(join).to_vec() {
            let [if_true, if_false] =
                sources.map(|source| self.builder.function[phi].remove_incoming(source));
            let value =
                if if_true == if_false { if_true } else { self.builder.select(condition, if_true, if_false) };
            self.builder.function[phi].add_incoming(block, value);
        }
    }

    /// Accounts for a predecessor lost. With one left, each phi becomes a copy, so that the block can be absorbed.
    fn settle(&mut self, join: Block) {
        self.entries[join] -= 1;
        if self.entries[join] == 1 {
            for phi in self.builder.function.phis(join).to_vec() {
                let data = &mut self.builder.function[phi];
                *data = InstData::new(Op::Cast(CastOp::BitCast), data.ty, &data.args, data.line);
            }
        }
    }
}
