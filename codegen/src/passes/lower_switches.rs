//! Turns each `switch` into a tree of branches.
//!
//! Provides: no `switch`, and no conditional branch whose two targets are the same.

use rustc_hash::FxHashMap;

use crate::ir::{BinaryOp, Block, Builder, IntPredicate, Op, Value};
use crate::pipeline::{Changed, Unit};

/// Up to this many cases are tested in turn; more are halved first.
const MAX_CHAIN: usize = 6;

/// Consecutive values that have one target.
#[derive(Clone, Copy)]
struct Case {
    first: Value,
    count: u64,
    target: Block,
}

struct Tree<'a, 'b> {
    builder: &'a mut Builder<'b>,
    value: Value,
    default: Block,
    /// For each target, the blocks that now branch to it.
    sources: FxHashMap<Block, Vec<Block>>,
}

pub fn run(unit: &mut Unit) -> Changed {
    let mut builder = unit.builder();
    let mut has_changed = false;
    for block in builder.function.layout.clone() {
        let terminator = &builder.function[builder.function.terminator(block)];
        match (&terminator.op, &terminator.blocks[..]) {
            (Op::Switch, _) => lower(builder.at(block)),
            (Op::CondBr, &[first, second]) if first == second => builder.at(block).jump(first),
            _ => continue,
        }
        has_changed = true;
    }
    Ok(has_changed)
}

fn lower(builder: &mut Builder) {
    let block = builder.block;
    let switch = builder.function[builder.function.terminator(block)].clone();
    let (value, default) = (switch.args[0], switch.blocks[0]);
    let mut singles: Vec<(Block, Value)> =
        switch.incoming().filter(|&(target, _)| target != default).collect();
    singles.sort_by_key(|&(_, case)| builder.pool.as_bits(case));
    let mut cases: Vec<Case> = Vec::new();
    for (target, first) in singles {
        let follows = |case: &Case| {
            let numbers = builder.pool.as_bits(case.first).zip(builder.pool.as_bits(first));
            case.target == target && numbers.is_some_and(|(start, next)| next - start == case.count)
        };
        match cases.last_mut() {
            Some(case) if follows(case) => case.count += 1,
            _ => cases.push(Case { first, count: 1, target }),
        }
    }
    let mut tree = Tree { builder, value, default, sources: FxHashMap::default() };
    tree.search(&cases);
    for (target, sources) in tree.sources {
        for phi in builder.function.phis(target).to_vec() {
            for (_, value) in builder.function[phi].take_incoming(|from| from == block) {
                sources.iter().for_each(|&source| builder.function[phi].add_incoming(source, value));
            }
        }
    }
}

impl Tree<'_, '_> {
    fn search(&mut self, cases: &[Case]) {
        let (low, high) = cases.split_at(cases.len() / 2);
        // Values wider than 64 bits are not sorted.
        if cases.len() <= MAX_CHAIN || self.builder.pool.as_bits(high[0].first).is_none() {
            return self.chain(cases);
        }
        let is_low = self.builder.compare(IntPredicate::Ult, self.value, high[0].first);
        let halves = ["switch.low", "switch.high"].map(|name| self.builder.function.add_block(name));
        self.builder.branch(is_low, halves[0], halves[1]);
        for (block, cases) in halves.into_iter().zip([low, high]) {
            self.builder.at(block);
            self.search(cases);
        }
    }

    /// One branch for each target.
    fn chain(&mut self, cases: &[Case]) {
        let mut cases = cases.to_vec();
        cases.sort_by_key(|case| case.target);
        let mut groups = cases.chunk_by(|a, b| a.target == b.target).peekable();
        self.builder.jump(self.default);
        while let Some(group) = groups.next() {
            let first = self.test(group[0]);
            let matches = group[1..].iter().fold(first, |earlier, &case| {
                let this = self.test(case);
                self.builder.binary(BinaryOp::Or, earlier, this)
            });
            self.sources.entry(group[0].target).or_default().push(self.builder.block);
            let next = groups.peek().map(|_| self.builder.function.add_block("switch.next"));
            self.builder.branch(matches, group[0].target, next.unwrap_or(self.default));
            self.builder.block = next.unwrap_or(self.builder.block);
        }
        self.sources.entry(self.default).or_default().push(self.builder.block);
    }

    fn test(&mut self, case: Case) -> Value {
        if case.count == 1 {
            return self.builder.compare(IntPredicate::Eq, self.value, case.first);
        }
        let distance = self.builder.binary(BinaryOp::Sub, self.value, case.first);
        self.builder.compare_with(IntPredicate::Ule, distance, case.count - 1)
    }
}
