//! Phis and terminators.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use super::builder::{halves, split};
use super::{Selected, Selector, Words};
use crate::CompileError;
use crate::ir::{self, InstData, Op, Type};
use crate::mir::{self, Bank, Condition, Effect, Exit, Inst, Phi, Place, Reg, Value};

/// For each block, the next on the shortest way to the function's end, if a wave could be there with no lane on.
///
/// That happens when a kill takes the last lanes of a divergent branch. No compare can then be trusted to end a
/// uniform loop, so each uniform branch goes this way.
pub fn ways_out(function: &ir::Function) -> SecondaryMap<ir::Block, Option<ir::Block>> {
    let has =
        |is_sought: fn(&Op) -> bool| function.instructions().any(|(_, inst)| is_sought(&function[inst].op));
    let mut ways = SecondaryMap::new();
    if !function.calling_conv.is_shader()
        || !has(|op| matches!(op.intrinsic(), Some("llvm.amdgcn.kill" | "llvm.amdgcn.wqm.demote")))
        || !has(|op| matches!(op, Op::If | Op::Loop))
    {
        return ways;
    }
    let mut entrances: SecondaryMap<ir::Block, Vec<ir::Block>> = SecondaryMap::new();
    for &block in &function.layout {
        let end = &function[function.terminator(block)];
        let open = match end.op {
            Op::If | Op::Else => &end.blocks[1..],
            Op::Loop => &end.blocks[..1],
            _ => &end.blocks[..],
        };
        open.iter().for_each(|&next| entrances[next].push(block));
    }
    let mut pending: VecDeque<_> =
        function.layout.iter().copied().filter(|&block| function.successors(block).is_empty()).collect();
    while let Some(block) = pending.pop_front() {
        for &from in &entrances[block] {
            if ways[from].is_none() {
                ways[from] = Some(block);
                pending.push_back(from);
            }
        }
    }
    ways
}

impl Selector<'_> {
    /// Makes the machine phis of an IR one when it is first met, from its block or from a predecessor. Returns
    /// where they start in their block.
    pub(super) fn declare_phi(&mut self, block: ir::Block, phi: ir::Inst) -> Selected<usize> {
        if let Some(&first) = self.first_phis.get(&phi) {
            return Ok(first);
        }
        let (data, machine) = (&self.source[phi], self.machine_block(block));
        let (first, is_uniform) =
            (self.out.blocks[machine].phis.len(), !self.uniformity.is_divergent(phi.into()));
        // Floats are computed in VGPRs, so they stay there; but only a scalar is uniform where it is undefined.
        let stays_in_vgprs = self.pool.types.float_kind(data.ty).is_some()
            && !data.args.iter().any(|&arg| self.pool.is_undefined(arg));
        let bank =
            if data.ty == Type::I1 || is_uniform && !stays_in_vgprs { Bank::Scalar } else { Bank::Vector };
        let count = self.scalar_bits(data.ty)?.div_ceil(32) as usize;
        let sizes = if data.ty == Type::I1 || count == 2 { vec![2] } else { vec![1; count] };
        let mut words = Words::new();
        for size in sizes {
            let result = self.register(bank, size);
            let is_lane_mask = data.ty == Type::I1 && !is_uniform;
            self.out.blocks[machine].phis.push(Phi { result, incoming: smallvec![], is_lane_mask });
            match data.ty {
                Type::I1 if is_uniform => words.push(self.facts.set_whole(result.into())),
                Type::I1 => words.push(result.into()),
                _ => words.extend(split(result)),
            }
        }
        self.results[phi] = Some(words);
        self.first_phis.insert(phi, first);
        Ok(first)
    }

    fn feed_phis(&mut self, from: ir::Block, to: ir::Block) -> Selected<()> {
        let machine = self.machine_block(to);
        for &phi in self.source.phis(to) {
            let Some(&value) = self.phi_inputs.get(&(phi, from)) else {
                return Err(CompileError::failure(self.line, "a phi has no value for this block"));
            };
            let (first, words) = (self.declare_phi(to, phi)?, self.words(value)?);
            for (index, part) in (first..).zip(words.chunks(if words.len() == 2 { 2 } else { 1 })) {
                let Phi { result, is_lane_mask, .. } = self.out.blocks[machine].phis[index];
                let value = match self.source[phi].ty {
                    Type::I1 if is_lane_mask => part[0],
                    Type::I1 => self.whole_mask(part[0]),
                    _ => self.in_bank_of(result, part),
                };
                self.out.blocks[machine].phis[index].incoming.push((self.block.id, value));
            }
        }
        Ok(())
    }

    fn in_bank_of(&mut self, result: Reg, words: &[Value]) -> Value {
        if result.bank == Bank::Scalar {
            let words: Words = words.iter().map(|&word| self.scalar(word)).collect();
            return self.joined(&words);
        }
        let value = self.joined(words);
        if value.is_vector() || value == Value::Undef {
            return value;
        }
        // Moving this out of a loop would only leave another copy in its place.
        let copy = self.register(Bank::Vector, words.len());
        self.push(Inst::copy(copy, value).with_effect(Effect::Anchored));
        copy.into()
    }

    pub(super) fn terminator(&mut self, block: ir::Block, inst: &InstData) -> Selected {
        for (index, &next) in inst.blocks.iter().enumerate() {
            if !inst.blocks[..index].contains(&next) {
                self.feed_phis(block, next)?;
            }
        }
        let targets: smallvec::SmallVec<[mir::Block; 2]> =
            inst.blocks.iter().map(|&next| self.machine_block(next)).collect();
        let mut result = Words::new();
        let exit = match (&inst.op, &targets[..]) {
            (Op::Ret, _) => self.leave(inst.args.first().copied())?,
            (Op::Unreachable, _) => self.give_up(),
            (Op::Br, &[next]) => Exit::Jump(next),
            (Op::CondBr, _) if self.uniformity.is_divergent(inst.args[0]) => {
                return Err(CompileError::failure(self.line, "a divergent branch has not been annotated"));
            }
            (Op::CondBr, &[taken, otherwise]) => {
                let mask = self.words(inst.args[0])?[0];
                match self.ways_out[block] {
                    None => Exit::Branch { condition: self.branch_condition(mask), taken, otherwise },
                    Some(way_out) if way_out == inst.blocks[0] => Exit::Branch {
                        condition: self.branch_if_active(mask, false),
                        taken: otherwise,
                        otherwise: taken,
                    },
                    Some(_) => {
                        Exit::Branch { condition: self.branch_if_active(mask, true), taken, otherwise }
                    }
                }
            }
            (Op::If | Op::Else, &[otherwise, taken]) => {
                result = halves(self.open_branch(inst)?);
                Exit::Branch { condition: Condition::Execz, taken, otherwise }
            }
            (Op::Loop, &[otherwise, taken]) => {
                let done = self.operand(inst.args[0])?;
                self.push(control(mir::Op::Loop, None, &[done], Place::Tail));
                Exit::Branch { condition: Condition::Execnz, taken, otherwise }
            }
            (Op::OtherTerminator(keyword), _) => return self.refuse(format!("`{keyword}`")),
            _ => return Err(CompileError::failure(self.line, "a switch has not been lowered")),
        };
        self.out.blocks[self.block.id].exit = exit;
        Ok(result)
    }

    /// A mask, or a 64-bit value, as one operand.
    fn operand(&mut self, value: ir::Value) -> Selected<Value> {
        let words = self.words(value)?;
        Ok(Some(self.joined(&words)).filter(|&value| value != Value::Undef).unwrap_or(Value::ZERO))
    }

    /// Returns the mask of the lanes that wait.
    fn open_branch(&mut self, inst: &InstData) -> Selected<Value> {
        let (source, waiting) = (self.operand(inst.args[0])?, self.register(Bank::Scalar, 2).into());
        if inst.op == Op::If {
            self.push(control(mir::Op::If, Some(waiting), &[source], Place::Tail));
        } else {
            let begin = control(mir::Op::BeginElse, Some(waiting), &[source], Place::Prologue);
            self.block.insts.insert(0, Inst { line: self.line, ..begin });
            self.push(control(mir::Op::Else, None, &[waiting], Place::Tail));
        }
        Ok(waiting)
    }

    pub(super) fn mask_bookkeeping(&mut self, inst: &InstData) -> Selected {
        let first = self.operand(inst.args[0])?;
        if inst.op == Op::EndCf {
            self.push(control(mir::Op::EndCf, None, &[first], Place::Prologue));
            return Ok(Words::new());
        }
        let (earlier, done) = (self.operand(inst.args[1])?, self.register(Bank::Scalar, 2).into());
        self.push(control(mir::Op::IfBreak, Some(done), &[first, earlier], Place::Body));
        Ok(halves(done))
    }
}

fn control(op: mir::Op, result: Option<Value>, sources: &[Value], place: Place) -> Inst {
    Inst::pseudo(op, result, sources).with_effect(Effect::Anchored).with_place(place)
}
