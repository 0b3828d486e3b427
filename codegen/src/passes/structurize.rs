//! Reshapes divergent control flow into nested `if`s, the only shape that an EXEC mask can follow.
//!
//! Provides: each divergent branch is the latch of a loop, or has the shape of [`Shape::If`]. Uniform branches
//! stay as they are, unless lanes that wait must be collected on their way.
//!
//! Blocks are visited in a preorder of the dominator tree that is also topological; back edges play no part. An
//! *open edge* is a place where the wave stands with lanes bound for blocks not yet visited. A divergent branch
//! is one open edge with two targets. On reaching a block, the open edges with lanes for it are merged into one.
//! If that has lanes for other blocks too, the block is guarded by a branch. When all that the block dominates
//! has been visited, whatever is open there meets the lanes that the guard sent past, in a new *flow* block. Each
//! block costs at most two new ones, and no dominance is lost, so only phis need care.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shape::{Shape, divergent_branches};
use super::tidy::remove_dead_code;
use super::{unify_exits, unify_loop_exits};
use crate::CompileError;
use crate::analysis::{ControlFlow, Uniformity};
use crate::ir::{Block, Builder, Inst, IntPredicate, Type, Value};
use crate::pipeline::{Changed, Unit};

/// Flow blocks can hide that a branch is uniform, which then takes another round.
const MAX_ROUNDS: u32 = 32;

pub fn run(unit: &mut Unit) -> Changed {
    // Lanes meet again on the way to the exit. Without one, there is no region to work on.
    if unify_exits::exits(&unit.function).is_empty() {
        return Ok(false);
    }
    for round in 0..MAX_ROUNDS {
        let uniformity = unit.take_uniformity();
        let flow = uniformity.has_divergent_branch().then(|| ControlFlow::compute(&unit.function));
        let is_shapeless = |flow: &ControlFlow| {
            divergent_branches(&unit.function, flow, &uniformity)
                .iter()
                .any(|(_, shape)| *shape == Shape::Other)
        };
        let Some(flow) = flow.filter(is_shapeless) else {
            unit.uniformity = Some(uniformity);
            return Ok(round > 0);
        };
        Structurizer::new(unit.builder(), &flow, &uniformity).run();
        remove_dead_code(&mut unit.function);
        unify_loop_exits::run(unit)?;
    }
    Err(CompileError::failure(unit.function.line, "the control flow does not settle"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct EdgeId(u32);
entity_impl!(EdgeId);

/// A value for each phi of a block.
type Row = SmallVec<[Value; 4]>;

struct OpenEdge {
    from: Block,
    /// Which of the terminator's successors it is. An edge with several targets is its block's only one.
    slot: usize,
    choice: Choice,
    /// The targets, each with what its phis get. It is empty once the edge is closed.
    rows: FxHashMap<Block, Row>,
}

/// How to tell where a lane is bound.
#[derive(Clone, Copy)]
enum Choice {
    Only(Block),
    /// A condition, and the targets for true and false.
    Either(Value, Block, Block),
    /// The number of the target.
    Number(Value),
}

/// A guard whose block's subtree is still being visited.
struct Guard {
    guarded: Block,
    /// The lanes sent past.
    bypass: EdgeId,
    /// Where the subtree's edges start in `open`.
    first_inner: usize,
}

struct Structurizer<'a> {
    builder: Builder<'a>,
    flow: &'a ControlFlow,
    uniformity: &'a Uniformity,
    homes: SecondaryMap<Inst, Block>,
    /// What each forward edge of the old graph gives to phis.
    rows: FxHashMap<(Block, Block), Row>,
    order: Vec<Block>,
    ranks: SecondaryMap<Block, usize>,
    edges: PrimaryMap<EdgeId, OpenEdge>,
    /// In the order of their making. Both lists keep closed edges.
    open: Vec<EdgeId>,
    waiting: SecondaryMap<Block, Vec<EdgeId>>,
    guards: Vec<Guard>,
    /// The condition under which lanes go to the next block, if that is the `else` of the guard just closed.
    else_condition: Option<Value>,
    numbers: Numbers,
}

/// Numbers for targets. They are used again, since small ones cost no literal.
#[derive(Default)]
struct Numbers {
    assigned: SecondaryMap<Block, Option<u64>>,
    free: Vec<u64>,
    count: u64,
}

impl Numbers {
    fn of(&mut self, target: Block) -> u64 {
        *self.assigned[target].get_or_insert_with(|| {
            self.count += u64::from(self.free.is_empty());
            self.free.pop().unwrap_or(self.count - 1)
        })
    }
}

impl<'a> Structurizer<'a> {
    fn new(builder: Builder<'a>, flow: &'a ControlFlow, uniformity: &'a Uniformity) -> Self {
        // A branch's own arms come first, so that an `else` follows its `then`.
        let mut blocks = flow.cfg.order.clone();
        blocks.sort_by_key(|&block| flow.entering(block).nth(1).is_some());
        let order = flow.dominators.preorder(&blocks);
        let (mut ranks, mut rows) = (SecondaryMap::new(), FxHashMap::<_, Row>::default());
        for (rank, &block) in order.iter().enumerate() {
            ranks[block] = rank;
            for phi in builder.function.phis(block).to_vec() {
                for (from, value) in
                    builder.function[phi].take_incoming(|from| !flow.is_back_edge(from, block))
                {
                    rows.entry((from, block)).or_default().push(value);
                }
            }
        }
        Self {
            homes: builder.function.homes(),
            builder,
            flow,
            uniformity,
            rows,
            order,
            ranks,
            edges: PrimaryMap::new(),
            open: Vec::new(),
            waiting: SecondaryMap::new(),
            guards: Vec::new(),
            else_condition: None,
            numbers: Numbers::default(),
        }
    }

    fn run(mut self) {
        let dominators = &self.flow.dominators;
        for block in std::mem::take(&mut self.order) {
            while let Some(guard) = self.guards.pop_if(|guard| !dominators.dominates(guard.guarded, block)) {
                self.close(guard, block);
            }
            self.enter(block);
            self.leave(block);
        }
    }

    /// Opens the edges of a block's terminator.
    fn leave(&mut self, block: Block) {
        let terminator = self.builder.function.terminator(block);
        let targets = self.builder.function[terminator].blocks.clone();
        let is_forward = |to: &Block| !self.flow.is_back_edge(block, *to);
        if self.uniformity.is_divergent(terminator.into())
            && let [first, second] = targets[..]
            && targets.iter().all(is_forward)
        {
            let choice = Choice::Either(self.builder.function[terminator].args[0], first, second);
            self.builder.at(block).jump(first);
            return self.open_old_edge(block, 0, choice, &targets);
        }
        for (slot, &to) in targets.iter().enumerate().filter(|(_, to)| !self.flow.is_back_edge(block, **to)) {
            self.open_old_edge(block, slot, Choice::Only(to), &[to]);
        }
    }

    fn open_old_edge(&mut self, from: Block, slot: usize, choice: Choice, targets: &[Block]) {
        let rows =
            targets.iter().map(|&to| (to, self.rows.remove(&(from, to)).unwrap_or_default())).collect();
        let edge = self.edges.push(OpenEdge { from, slot, choice, rows });
        self.open.push(edge);
        targets.iter().for_each(|&to| self.waiting[to].push(edge));
    }

    /// Leads to a block the lanes that are bound for it.
    fn enter(&mut self, block: Block) {
        let mut edges = std::mem::take(&mut self.waiting[block]);
        edges.retain(|&edge| self.edges[edge].rows.contains_key(&block));
        if edges.iter().all(|&edge| self.edges[edge].rows.len() == 1) {
            edges.into_iter().for_each(|edge| self.connect(edge, block));
        } else {
            if edges.len() > 1 {
                self.merge(&edges, block, None);
            }
            self.guard(edges[0], block);
        }
        self.numbers.free.extend(self.numbers.assigned[block]);
    }

    /// Points an edge at a block, and gives that block's phis their values.
    fn connect(&mut self, edge: EdgeId, block: Block) {
        let row = self.edges[edge].rows.remove(&block).unwrap_or_default();
        self.point(edge, block);
        for (index, value) in row.into_iter().enumerate() {
            let phi = self.builder.function[block].insts[index];
            self.builder.function[phi].add_incoming(self.edges[edge].from, value);
        }
    }

    fn point(&mut self, edge: EdgeId, block: Block) {
        let OpenEdge { from, slot, .. } = self.edges[edge];
        let terminator = self.builder.function.terminator(from);
        self.builder.function[terminator].blocks[slot] = block;
    }

    fn guard(&mut self, edge: EdgeId, block: Block) {
        let condition = self.else_condition.take().unwrap_or_else(|| self.is_bound_for(edge, block));
        self.builder.at(self.edges[edge].from).branch(condition, block, block);
        self.connect(edge, block);
        let bypass = &mut self.edges[edge];
        bypass.slot = 1;
        if let (Some(&only), 1) = (bypass.rows.keys().next(), bypass.rows.len()) {
            bypass.choice = Choice::Only(only);
        }
        self.guards.push(Guard { guarded: block, bypass: edge, first_inner: self.open.len() });
    }

    /// Has the lanes that passed a guard meet those that were sent past it.
    fn close(&mut self, guard: Guard, next: Block) {
        let mut edges = vec![guard.bypass];
        edges.extend(self.open.drain(guard.first_inner..).filter(|&edge| !self.edges[edge].rows.is_empty()));
        let is_for_next = |edge: &EdgeId| self.edges[*edge].rows.contains_key(&next);
        let is_only_for_next = |edge: &EdgeId| is_for_next(edge) && self.edges[*edge].rows.len() == 1;
        let is_last =
            self.guards.last().is_none_or(|outer| self.flow.dominators.dominates(outer.guarded, next));
        let waiting_count =
            if is_last { self.waiting[next].iter().filter(|edge| is_for_next(edge)).count() } else { 0 };
        // The next block can serve as the flow block itself.
        if waiting_count == edges.len() && edges.iter().all(is_only_for_next) {
            return;
        }
        let else_block = (waiting_count == 1 && is_only_for_next(&guard.bypass)).then_some(next);
        edges.dedup_by(|second, first| self.fuse(*first, *second));
        self.merge(&edges, guard.guarded, Some(else_block));
    }

    /// Makes one edge of the two of a uniform branch, since a phi could not tell them apart.
    fn fuse(&mut self, first: EdgeId, second: EdgeId) -> bool {
        let from = self.edges[first].from;
        if self.edges[second].from != from {
            return false;
        }
        let branch = &self.builder.function[self.builder.function.terminator(from)];
        self.edges[first].choice = Choice::Either(branch.args[0], branch.blocks[0], branch.blocks[1]);
        let rows = std::mem::take(&mut self.edges[second].rows);
        self.edges[first].rows.extend(rows);
        self.builder.at(from).jump(from);
        true
    }

    /// Leads edges into a new flow block, whose own edge takes over the first one's handle. All that dominates
    /// `near` dominates the flow block. `after_guard` is given if the first edge is a bypass, with its target if
    /// that is to be an `else`.
    fn merge(&mut self, edges: &[EdgeId], near: Block, after_guard: Option<Option<Block>>) {
        let flow_block = self.builder.function.add_block("flow");
        self.builder.at(self.edges[edges[0]].from).block = flow_block;
        self.builder.jump(flow_block);
        edges.iter().for_each(|&edge| self.point(edge, flow_block));

        // A bypass comes from a dominator, so its values need no phi unless others come for the same target.
        let mixed = &edges[usize::from(after_guard.is_some())..];
        let mut targets: Vec<Block> =
            mixed.iter().flat_map(|&edge| self.edges[edge].rows.keys().copied()).collect();
        targets.sort_by_key(|&target| self.ranks[target]);
        targets.dedup();
        for &target in &targets {
            let row = self.merge_rows(edges, target, flow_block, near, after_guard.is_some());
            if self.edges[edges[0]].rows.insert(target, row).is_none() {
                self.waiting[target].push(edges[0]);
            }
        }
        let choice = self.merge_choices(edges, flow_block, after_guard.flatten());
        edges[1..].iter().for_each(|&edge| self.edges[edge].rows = FxHashMap::default());
        let merged = &mut self.edges[edges[0]];
        (merged.from, merged.slot, merged.choice) = (flow_block, 0, choice);
    }

    fn merge_rows(
        &mut self,
        edges: &[EdgeId],
        target: Block,
        flow_block: Block,
        near: Block,
        has_bypass: bool,
    ) -> Row {
        let phis = self.builder.function.phis(target).to_vec();
        let merge_one = |(index, phi): (usize, Inst)| {
            let ty = self.builder.function[phi].ty;
            let poison = self.builder.pool.poison(ty);
            let value_on =
                |edge: &EdgeId| self.edges[*edge].rows.get(&target).map_or(poison, |row| row[index]);
            let values: Row = edges.iter().map(value_on).collect();
            let dominates = |value: &Value| {
                let home = value.as_inst().map(|inst| self.homes.get(inst).copied());
                let is_above = |home| home != near && self.flow.dominators.dominates(home, near);
                has_bypass && *value == values[0] || home.is_none_or(|home| home.is_some_and(is_above))
            };
            let is_same = values.iter().all(|&value| value == values[0]);
            let only = self.builder.pool.only_defined(values.iter().copied()).filter(dominates);
            only.or(is_same.then_some(values[0])).unwrap_or_else(|| {
                let merged = self.phi(edges, flow_block, values);
                self.builder.function[merged].name = self.builder.function[phi].name.clone();
                merged.into()
            })
        };
        phis.into_iter().enumerate().map(merge_one).collect()
    }

    /// The first edge already has the rows of all.
    fn merge_choices(&mut self, edges: &[EdgeId], flow_block: Block, else_block: Option<Block>) -> Choice {
        let targets = self.edges[edges[0]].rows.keys().copied().filter(|&target| Some(target) != else_block);
        let mut targets: SmallVec<[Block; 3]> = targets.take(3).collect();
        targets.sort_by_key(|&target| self.ranks[target]);
        if else_block.is_some() {
            let values = edges.iter().map(|&edge| self.builder.pool.bool(edge == edges[0])).collect();
            self.else_condition = Some(self.phi(edges, flow_block, values).into());
        }
        let has_numbers = edges.iter().any(|&edge| matches!(self.edges[edge].choice, Choice::Number(_)));
        let flagged = match targets[..] {
            [only] => return Choice::Only(only),
            [first, _] if !has_numbers => Some(first),
            _ => None,
        };
        let mut value_on = |edge: EdgeId| match flagged {
            _ if else_block.is_some() && edge == edges[0] => {
                self.builder.pool.poison(if flagged.is_some() { Type::I1 } else { Type::I32 })
            }
            Some(first) => self.is_bound_for(edge, first),
            None => self.number(edge),
        };
        let values = edges.iter().map(|&edge| value_on(edge)).collect();
        let phi = self.phi(edges, flow_block, values).into();
        flagged.map_or(Choice::Number(phi), |first| Choice::Either(phi, first, targets[1]))
    }

    fn phi(&mut self, edges: &[EdgeId], flow_block: Block, values: Row) -> Inst {
        let ty = self.builder.type_of(values[0]);
        self.builder.phi(flow_block, ty, edges.iter().map(|&edge| self.edges[edge].from).zip(values))
    }

    /// An `i1`, computed where the edge starts.
    fn is_bound_for(&mut self, edge: EdgeId, target: Block) -> Value {
        let builder = self.builder.at(self.edges[edge].from);
        match self.edges[edge].choice {
            Choice::Only(only) => builder.pool.bool(only == target),
            Choice::Either(condition, if_true, _) if if_true == target => condition,
            Choice::Either(condition, ..) => builder.not(condition),
            Choice::Number(number) => builder.compare_with(IntPredicate::Eq, number, self.numbers.of(target)),
        }
    }

    /// The number of each lane's target, computed where the edge starts.
    fn number(&mut self, edge: EdgeId) -> Value {
        let mut constant = |target| self.builder.pool.int(Type::I32, self.numbers.of(target));
        match self.edges[edge].choice {
            Choice::Only(only) => constant(only),
            Choice::Either(condition, if_true, if_false) => {
                let (if_true, if_false) = (constant(if_true), constant(if_false));
                self.builder.at(self.edges[edge].from).select(condition, if_true, if_false)
            }
            Choice::Number(number) => number,
        }
    }
}
