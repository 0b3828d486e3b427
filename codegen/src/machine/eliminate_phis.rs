//! Leaves SSA form: phis and tied operands become copies.
//!
//! Each phi gets a temporary. Its predecessors write that before they change EXEC for their branch, and its
//! block reads it after restoring EXEC, so that every lane copies its own value.
//!
//! Provides: no phi is left, and a tied operand is the register that its instruction writes.

use cranelift_entity::SecondaryMap;

use super::lower_i1::skips_to;
use crate::mir::{Access, Bank, Block, BlockData, Function, Inst, Phi, Place, Registers, Value};
use crate::{Bug, CompileError, Options};

pub fn run(function: &mut Function, options: &Options) -> Result<(), CompileError> {
    let mut outgoing: SecondaryMap<Block, Vec<Inst>> = SecondaryMap::new();
    for block in function.blocks.keys() {
        let mut arrivals = Vec::new();
        for mut phi in std::mem::take(&mut function.blocks[block].phis) {
            if !options.injects(Bug::EndcfPhiCopy) {
                bypass_in_prologue(&mut function.blocks[block], &phi);
            }
            keep_skipped_value(function, block, &mut phi);
            let temporary = function.registers.add_like(phi.result);
            phi.incoming.iter().for_each(|&(from, value)| outgoing[from].push(Inst::copy(temporary, value)));
            arrivals.push(Inst::copy(phi.result, temporary.into()));
        }
        function.blocks[block].prepend_to_body(arrivals);
    }
    for (block, data) in &mut function.blocks {
        data.append_to_body(std::mem::take(&mut outgoing[block]));
        tie_operands(data, &mut function.registers);
    }
    Ok(())
}

/// The phi's copy will come after the EXEC restore, too late for the restore itself. All that it can read is
/// a trivial phi at a loop's exit, so it takes that phi's one input.
fn bypass_in_prologue(block: &mut BlockData, phi: &Phi) {
    let [(_, input)] = phi.incoming[..] else { return };
    let prologue = block.insts.iter_mut().take_while(|inst| inst.place == Place::Prologue);
    for operand in prologue.flat_map(|inst| &mut inst.operands) {
        if operand.value == phi.result.into() {
            operand.value = input;
        }
    }
}

/// A scalar that skips a divergent branch must survive it, since the wave may run the branch all the same.
fn keep_skipped_value(function: &Function, block: Block, phi: &mut Phi) {
    let skipped = phi.incoming.iter().find(|(from, _)| skips_to(&function.blocks[*from], block));
    if let (Bank::Scalar, Some(&(_, skipped))) = (phi.result.bank, skipped) {
        phi.incoming
            .iter_mut()
            .filter(|(_, value)| *value == Value::Undef)
            .for_each(|(_, value)| *value = skipped);
    }
}

fn tie_operands(block: &mut BlockData, registers: &mut Registers) {
    let is_tied = |access| access == Access::Tied;
    if !block.insts.iter().flat_map(|inst| &inst.operands).any(|operand| is_tied(operand.access)) {
        return;
    }
    block.rewrite(|mut inst, insts| {
        let tied = inst.operands.iter().position(|operand| is_tied(operand.access));
        let (Some(tied), Some(result)) = (tied, inst.writes().next()) else { return insts.push(inst) };
        // The result keeps its single definition, which lets the coalescer see through copies of it.
        let shared = registers.add_like(result);
        let (before, after) = (Inst::copy(shared, inst.value(tied)), Inst::copy(result, shared.into()));
        inst.operands[tied].value = shared.into();
        inst.operands
            .iter_mut()
            .filter(|operand| operand.value == result.into())
            .for_each(|def| def.value = shared.into());
        let [before, after] = [before, after].map(|copy| copy.standing_for(&inst));
        insts.extend([before, inst, after]);
    });
}
