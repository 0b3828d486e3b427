//! Says where EXEC changes: turns divergent branches into `If`, `Else` and `Loop`, and ends each with `EndCf`.
//!
//! Provides: every plain conditional branch is uniform. Each mask is restored once, first thing in a block that
//! is not a loop's header. The layout is topological, with each loop's blocks together.

use cranelift_entity::SecondaryMap;

use super::hub::route_through_hub;
use super::shape::{Shape, divergent_branches};
use super::tidy::remove_dead_code;
use crate::analysis::{Cfg, ControlFlow};
use crate::ir::{Block, Builder, Function, Inst, InstData, Op, Replacements, Type, Value};
use crate::pipeline::{Changed, Unit};
use crate::{Bug, CompileError, Options};

/// Each level holds a mask through all the blocks inside, which makes register allocation quadratic.
const DEEPEST_NESTING: i32 = 4096;

pub fn run(unit: &mut Unit) -> Changed {
    let uniformity = unit.take_uniformity();
    let flow = ControlFlow::compute(&unit.function);
    if !uniformity.has_divergent_branch() {
        unit.function.layout = flow.loops.order;
        unit.uniformity = Some(uniformity);
        return Ok(false);
    }
    let branches = divergent_branches(&unit.function, &flow, &uniformity);
    if let Some(&(block, _)) = branches.iter().find(|(_, shape)| *shape == Shape::Other) {
        let line = unit.function[unit.function.terminator(block)].line;
        return Err(CompileError::failure(
            line,
            "failed to annotate CFG: this divergent branch is not structured",
        ));
    }
    check_nesting(&unit.function, &flow, &branches)?;
    let options = unit.options;
    let mut builder = unit.builder();
    make_room_for_restores(&mut builder, &flow, &branches, options);

    let cfg = Cfg::compute(builder.function);
    let mut pass = Annotator {
        builder,
        cfg,
        options,
        waiting: SecondaryMap::new(),
        replacements: Replacements::default(),
    };
    for &(block, shape) in &branches {
        match shape {
            Shape::Latch { header, .. } => pass.close_loop(block, header),
            _ => pass.open_if(block),
        }
    }
    pass.restore_masks();
    pass.replacements.apply(&mut unit.function);
    remove_dead_code(&mut unit.function);
    unit.function.layout = ControlFlow::compute(&unit.function).loops.order;
    Ok(true)
}

fn check_nesting(
    function: &Function,
    flow: &ControlFlow,
    branches: &[(Block, Shape)],
) -> Result<(), CompileError> {
    // At first, by how much each block is deeper than its dominator.
    let mut depths = SecondaryMap::<Block, i32>::new();
    for &(_, shape) in branches {
        match shape {
            Shape::If { then, .. } => depths[then] += 1,
            Shape::Latch { header, exit } => {
                depths[header] += 1;
                depths[exit] -= i32::from(flow.dominators.dominates(header, exit));
            }
            Shape::Other => {}
        }
    }
    for &block in &flow.cfg.order {
        depths[block] += flow.dominators.parent(block).map_or(0, |parent| depths[parent]);
        if depths[block] > DEEPEST_NESTING {
            let message =
                format!("divergent branches and loops nest deeper than the limit of {DEEPEST_NESTING}");
            return Err(CompileError::unsupported(function[function.terminator(block)].line, message));
        }
    }
    Ok(())
}

/// Gives each restore a block that is entered once, and only by the lanes concerned.
fn make_room_for_restores(
    builder: &mut Builder,
    flow: &ControlFlow,
    branches: &[(Block, Shape)],
    options: &Options,
) {
    for &(_, shape) in branches {
        // In a header, the restore would bring lanes back on every iteration.
        if let Shape::If { join, .. } = shape
            && flow.loops.headed_by(join).is_some()
            && !options.injects(Bug::EndcfInLoopHeader)
        {
            let edges: Vec<_> = flow.entering(join).map(|from| (from, join)).collect();
            route_through_hub(builder, &edges, &[join], "endcf.split");
        }
    }
    for &(latch, shape) in branches {
        if let Shape::Latch { header, exit } = shape
            && flow.cfg.predecessors(exit).len() > 1
        {
            let targets = builder.function.successors(latch);
            let exit = targets[usize::from(targets[0] == header)];
            builder.split_edge(latch, exit, "loop.exit");
        }
    }
}

struct Annotator<'a> {
    builder: Builder<'a>,
    cfg: Cfg,
    options: &'a Options,
    /// For each block, the branch whose switched-off lanes wait there, and their mask.
    waiting: SecondaryMap<Block, Option<(Block, Value)>>,
    replacements: Replacements,
}

impl Annotator<'_> {
    fn open_if(&mut self, block: Block) {
        let branch = self.builder.function.terminator(block);
        let as_else = self.mask_to_swap(block);
        let data = &mut self.builder.function[branch];
        (data.op, data.ty, data.name) = (Op::If, Type::I64, "waiting".into());
        if let Some(mask) = as_else {
            (data.op, data.args[0]) = (Op::Else, mask);
            self.waiting[block] = None;
        }
        let join = data.blocks[1];
        self.waiting[join] = Some((block, branch.into()));
        self.forward_bypassing_values(block, join);
    }

    /// The mask of the lanes that wait at a block, if it does nothing but branch on having been one of them.
    fn mask_to_swap(&self, block: Block) -> Option<Value> {
        let function = &*self.builder.function;
        let (opener, mask) = self.waiting[block]?;
        let (phis, condition) =
            (function.phis(block), function[function.terminator(block)].args[0].as_inst()?);
        let is_else = function[function.terminator(opener)].op == Op::If
            && phis.len() + 1 == function[block].insts.len()
            && phis.contains(&condition)
            && self.tells_bypass(condition, opener) == Some(true);
        is_else.then_some(mask)
    }

    /// If a phi is one `i1` constant from `opener` and the other from everywhere else, the first of them.
    fn tells_bypass(&self, phi: Inst, opener: Block) -> Option<bool> {
        let (data, pool) = (&self.builder.function[phi], &*self.builder.pool);
        let bit = pool.as_bits(data.incoming_from(opener)?).filter(|_| data.ty == Type::I1)?;
        data.incoming()
            .all(|(from, value)| from == opener || pool.as_bits(value) == Some(1 - bit))
            .then_some(bit == 1)
    }

    /// A phi whose only value comes on the bypass is that value, which must outlive the guarded blocks.
    fn forward_bypassing_values(&mut self, opener: Block, join: Block) {
        for &phi in self.builder.function.phis(join) {
            let data = &self.builder.function[phi];
            let only = self.builder.pool.only_defined(data.args.iter().copied());
            if let Some(value) = only.filter(|_| only == data.incoming_from(opener)) {
                self.replacements.insert(phi, value);
            }
        }
    }

    fn close_loop(&mut self, latch: Block, header: Block) {
        let builder = self.builder.at(latch);
        let InstData { args, blocks, .. } = builder.function[builder.function.terminator(latch)].clone();
        let (leaves, exit) =
            if blocks[1] == header { (args[0], blocks[0]) } else { (builder.not(args[0]), blocks[1]) };
        let nobody = builder.pool.int(Type::I64, 0);
        let entering = self.cfg.predecessors(header).iter().filter(|&&from| from != latch);
        let left_before = builder.phi(header, Type::I64, entering.map(|&from| (from, nobody)));
        let data = InstData::new(Op::IfBreak, Type::I64, &[leaves, left_before.into()], builder.line);
        let left = builder.insert(InstData { name: "left".into(), ..data });
        builder.function[left_before].name = "left.before".into();
        builder.function[left_before].add_incoming(latch, left);
        builder.terminate(Op::Loop, &[left], &[exit, header]);
        self.waiting[exit] = Some((latch, left));
    }

    fn restore_masks(&mut self) {
        for block in self.cfg.order.clone() {
            let Some((opener, mask)) = self.waiting[block] else { continue };
            let function = &mut *self.builder.function;
            let line = function[function.terminator(opener)].line;
            let restore = function.insts.push(InstData::new(Op::EndCf, Type::VOID, &[mask], line));
            let position = function.phis(block).len();
            function[block].insts.insert(position, restore);
            if self.options.optimizes() {
                self.reuse_condition(opener, block);
            }
        }
    }

    /// A phi that only tells who took an `If` is its condition, and needs no merging of masks.
    fn reuse_condition(&mut self, opener: Block, join: Block) {
        let branch = &self.builder.function[self.builder.function.terminator(opener)];
        let (&Op::If, &[condition]) = (&branch.op, &branch.args[..]) else { return };
        for phi in self.builder.function.phis(join).to_vec() {
            if let Some(is_true_on_bypass) = self.tells_bypass(phi, opener) {
                let value =
                    if is_true_on_bypass { self.builder.at(opener).not(condition) } else { condition };
                self.replacements.insert(phi, value);
            }
        }
    }
}
