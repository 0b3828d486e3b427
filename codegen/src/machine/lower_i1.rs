//! Turns phis of divergent `i1` values into arithmetic on lane masks.
//!
//! A lane mask is in scalar registers, which hold only what the wave wrote last. So where lanes arrive at a
//! block at different times, each arrival merges its own lanes' bits into those of the earlier ones.
//!
//! Provides: no lane-mask phi and no `IfBreak` is left.

use cranelift_entity::SecondaryMap;
use isa_spec::{Format, Target};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::mir::{Block, BlockData, Exit, Function, Inst, Lanes, Op, Phi, Reg, Registers, Value};

pub fn run(function: &mut Function) {
    let mut lowering = Lowering {
        confined: confined_masks(function),
        predecessors: function.predecessors(),
        added: SecondaryMap::new(),
        function,
    };
    for block in lowering.function.blocks.keys() {
        for index in 0..lowering.function.blocks[block].phis.len() {
            if lowering.function.blocks[block].phis[index].is_lane_mask {
                lowering.lower_phi(block, index);
            }
        }
    }
    let Lowering { function: Function { blocks, registers, target, .. }, mut added, confined, .. } = lowering;
    for (block, data) in blocks {
        data.append_to_body(std::mem::take(&mut added[block]));
        if data.insts.iter().any(|inst| matches!(inst.op, Op::IfBreak)) {
            data.rewrite(|inst, insts| {
                let mut masks = Masks { target, registers, confined: &confined, block, insts };
                if !matches!(inst.op, Op::IfBreak) {
                    return insts.push(inst);
                }
                let leaving = masks.active_part(inst.value(1));
                let sum = Inst::named("s_or_b64", target, &[inst.value(0), leaving, inst.value(2)]);
                insts.push(sum.standing_for(&inst));
            });
        }
    }
}

/// The masks that are clear in the inactive lanes of the block that computes them.
fn confined_masks(function: &Function) -> FxHashSet<(Block, Reg)> {
    let mut confined = FxHashSet::default();
    let changes_exec = |inst: &Inst| {
        matches!(inst.op, Op::Kill | Op::Demote)
            || matches!(inst.lanes, Lanes::FromStrictQuads | Lanes::FromWholeWave)
    };
    if function.insts().any(changes_exec) {
        return confined;
    }
    for (block, data) in &function.blocks {
        for inst in &data.insts {
            let source = |index| inst.value(index).reg().is_some_and(|reg| confined.contains(&(block, reg)));
            let is_confined = match inst.mnemonic() {
                "s_and_b64" => source(1) || source(2),
                "s_or_b64" | "s_xor_b64" => source(1) && source(2),
                _ => inst.spec().is_some_and(|spec| spec.format == Format::Vopc),
            };
            confined.extend(inst.writes().next().filter(|_| is_confined).map(|mask| (block, mask)));
        }
    }
    confined
}

struct Lowering<'a> {
    function: &'a mut Function,
    predecessors: crate::mir::Predecessors,
    confined: FxHashSet<(Block, Reg)>,
    /// What goes at the end of each block's body.
    added: SecondaryMap<Block, Vec<Inst>>,
}

impl Lowering<'_> {
    fn lower_phi(&mut self, block: Block, index: usize) {
        let mut incoming = self.function.blocks[block].phis[index].incoming.clone();
        for (from, value) in &mut incoming {
            if let Some(header) = loop_left_for(&self.function.blocks[*from], block) {
                *value = self.accumulate(header, *from, *value);
            }
        }
        let branch = incoming.iter().copied().find(|&(from, _)| skips_to(&self.function.blocks[from], block));
        if let Some((branch, skipped)) = branch {
            for (from, value) in incoming.iter_mut().filter(|(from, _)| *from != branch && *from < block) {
                *value = self.masks(*from).merge(skipped, *value);
            }
        }
        let phi = &mut self.function.blocks[block].phis[index];
        (phi.incoming, phi.is_lane_mask) = (incoming, false);
    }

    /// Collects each lane's bit from the last iteration that it runs.
    fn accumulate(&mut self, header: Block, latch: Block, value: Value) -> Value {
        if value.reg().is_none() {
            return value;
        }
        let result = self.function.registers.add_mask();
        let collected = self.masks(latch).merge(result.into(), value);
        let mut incoming = smallvec![];
        for &from in &self.predecessors[header] {
            let other = if from < header { Value::Undef } else { result.into() };
            incoming.push((from, if from == latch { collected } else { other }));
        }
        self.function.blocks[header].phis.push(Phi { result, incoming, is_lane_mask: false });
        collected
    }

    fn masks(&mut self, block: Block) -> Masks<'_> {
        let Function { registers, target, .. } = self.function;
        Masks { target, registers, confined: &self.confined, block, insts: &mut self.added[block] }
    }
}

fn last_op(block: &BlockData) -> Option<Op> {
    block.insts.last().map(|inst| inst.op)
}

/// Whether the block ends in a divergent branch that sends its other lanes straight to `join`.
pub fn skips_to(block: &BlockData, join: Block) -> bool {
    matches!((last_op(block), block.exit), (Some(Op::If | Op::Else), Exit::Branch { taken, .. }) if taken == join)
}

/// The header of the divergent loop that this block ends, if `exit` is where its lanes go when they are done.
fn loop_left_for(latch: &BlockData, exit: Block) -> Option<Block> {
    match (last_op(latch), latch.exit) {
        (Some(Op::Loop), Exit::Branch { taken, otherwise, .. }) if otherwise == exit => Some(taken),
        _ => None,
    }
}

/// Emits mask arithmetic in one block.
struct Masks<'a> {
    target: &'static Target,
    registers: &'a mut Registers,
    confined: &'a FxHashSet<(Block, Reg)>,
    block: Block,
    insts: &'a mut Vec<Inst>,
}

impl Masks<'_> {
    fn emit(&mut self, mnemonic: &str, left: Value, right: Value) -> Value {
        let result = self.registers.add_mask().into();
        self.insts.push(Inst::named(mnemonic, self.target, &[result, left, right]));
        result
    }

    fn active_part(&mut self, mask: Value) -> Value {
        match mask {
            Value::ZERO | Value::Undef => Value::ZERO,
            Value::Reg(reg) if self.confined.contains(&(self.block, reg)) => mask,
            _ => self.emit("s_and_b64", mask, Value::EXEC),
        }
    }

    /// `new` in the active lanes, and `old` in the others.
    fn merge(&mut self, old: Value, new: Value) -> Value {
        match (old, new) {
            (_, Value::Undef) => old,
            (Value::Undef, _) => new,
            _ if old == new => old,
            (Value::ZERO, _) => self.active_part(new),
            (Value::ALL_LANES, _) => self.emit("s_orn2_b64", new, Value::EXEC),
            (_, Value::ZERO) => self.emit("s_andn2_b64", old, Value::EXEC),
            (_, Value::ALL_LANES) => self.emit("s_or_b64", old, Value::EXEC),
            _ => {
                let (kept, added) = (self.emit("s_andn2_b64", old, Value::EXEC), self.active_part(new));
                self.emit("s_or_b64", kept, added)
            }
        }
    }
}
