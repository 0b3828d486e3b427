//! Folds constants, applies identities, computes each value once, and removes dead code.

mod address;
mod algebra;
mod evaluate;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::tidy::remove_dead_code;
use crate::analysis::ControlFlow;
use crate::ir::{Block, Builder, Effects, Inst, InstData, Op, Replacements, Type, Value};
use crate::pipeline::{Changed, Unit};

/// What makes two instructions compute the same, and for a load the state of memory.
type Key = (Op, Type, SmallVec<[Value; 3]>, u32);

struct Simplifier<'a> {
    builder: Builder<'a>,
    flow: &'a ControlFlow,
    /// The latest instruction of each kind. In a preorder of the dominator tree, earlier ones are of no more use.
    known: FxHashMap<Key, (Inst, Block)>,
    /// Counts blocks and the instructions that may write memory.
    memory_state: u32,
    /// How many operands named each instruction at the start.
    use_counts: SecondaryMap<Inst, u32>,
}

pub fn run(unit: &mut Unit) -> Changed {
    let flow = ControlFlow::compute(&unit.function);
    let mut use_counts = SecondaryMap::with_capacity(unit.function.insts.len());
    let args = unit.function.instructions().flat_map(|(_, inst)| &unit.function[inst].args);
    args.filter_map(|arg| arg.as_inst()).for_each(|inst| use_counts[inst] += 1);
    let known = FxHashMap::with_capacity_and_hasher(unit.function.insts.len(), Default::default());
    let mut pass = Simplifier { builder: unit.builder(), flow: &flow, known, memory_state: 0, use_counts };
    let mut replacements = Replacements::default();
    for block in flow.dominators.preorder(&flow.cfg.order) {
        pass.memory_state += 1;
        for inst in pass.builder.reopen(block) {
            replacements.resolve_args(&mut pass.builder.function[inst]);
            pass.builder.line = pass.builder.function[inst].line;
            let value = pass.visit(inst);
            if value != inst.into() {
                replacements.insert(inst, value);
            }
        }
    }
    replacements.apply(&mut unit.function);
    remove_dead_code(&mut unit.function);
    Ok(true)
}

impl Simplifier<'_> {
    /// Places an instruction, unless another value does as well. Returns the one to use.
    fn visit(&mut self, inst: Inst) -> Value {
        self.put_constant_right(inst);
        if let Some(value) = self.fold(inst).or_else(|| self.earlier_copy(inst)) {
            return value;
        }
        self.builder.place(inst);
        inst.into()
    }

    /// A new instruction, simplified in turn.
    fn make(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let inst = self.builder.function.insts.push(InstData::new(op, ty, args, self.builder.line));
        self.visit(inst)
    }

    fn earlier_copy(&mut self, inst: Inst) -> Option<Value> {
        let (data, block) = (&self.builder.function[inst], self.builder.block);
        let memory_state = match (data.effects(), &data.op) {
            (Effects::None, _) => 0,
            (Effects::Placed, Op::Load(_)) => self.memory_state,
            (effects, _) => {
                self.memory_state += u32::from(effects == Effects::Visible);
                return None;
            }
        };
        let entry = self
            .known
            .entry((data.op.clone(), data.ty, data.args.clone(), memory_state))
            .or_insert((inst, block));
        let (earlier, home) = *entry;
        // A value taken out of a loop would have to be kept for each lane, even if it is uniform.
        let is_usable = earlier != inst
            && self.flow.dominators.dominates(home, block)
            && self.flow.loops.left_between(home, block).next().is_none()
            && self.builder.function[earlier].annotations == data.annotations;
        if !is_usable {
            *entry = (inst, block);
            return None;
        }
        let flags = data.flags;
        self.builder.function[earlier].flags &= flags;
        Some(earlier.into())
    }

    /// The operation and first two operands of the instruction that yields a value.
    fn parts(&self, value: Value) -> Option<(&Op, Value, Value)> {
        let data = self.builder.function.definition(value)?;
        Some((&data.op, *data.args.first()?, *data.args.get(1).or(data.args.first())?))
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.builder.pool.as_bits(value)
    }
}
