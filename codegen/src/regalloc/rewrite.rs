//! Replaces virtual registers by physical ones, and moves spilled values through temporaries.

use isa_spec::Target;
use smallvec::SmallVec;

use super::Allocation;
use super::assign::Location;
use super::coalesce::Groups;
use crate::mir::{Access, Bank, Function, Inst, Op, Reg, Value, alignment};

pub fn run(function: &mut Function, groups: &Groups, allocation: &Allocation) {
    let mut blocks = std::mem::take(&mut function.blocks);
    let locate = |reg: Reg| {
        let (host, offset) = groups.place_of(function, reg);
        match allocation.locations[host.index()].expect("every group has a location") {
            Location::Register(base) => Value::Reg(Reg::physical(reg.bank, base + offset, reg.count)),
            Location::Slot(base) => Value::Slot(Reg { first: base + offset, ..reg }),
        }
    };
    for block in blocks.values_mut() {
        for operand in block.insts.iter_mut().flat_map(|inst| &mut inst.operands) {
            operand.value = operand.value.reg().filter(|reg| reg.is_virtual()).map_or(operand.value, locate);
        }
        if function.frame.spill_slots != [0, 0] {
            block.rewrite(|inst, insts| {
                pass_through_temporaries(inst, insts, allocation.temporaries, function.target)
            });
        }
    }
    function.blocks = blocks;
}

/// The most registers of a bank that one instruction needs, if all its operands are spilled.
pub fn temporaries_needed(function: &Function, bank: Bank) -> u32 {
    let needed = |inst: &Inst| {
        let named = inst.operands.iter().filter_map(|operand| operand.value.reg());
        let mut end = 0;
        named
            .filter(|reg| reg.is_virtual() && reg.bank == bank)
            .for_each(|reg| _ = take(&mut end, reg, function.target));
        end
    };
    function.insts().map(needed).max().unwrap_or(0)
}

/// Takes the next temporaries that suit a value.
fn take(next: &mut u32, value: Reg, target: &Target) -> u32 {
    let first = next.next_multiple_of(alignment(value.bank, value.count, target));
    *next = first + u32::from(value.count);
    first
}

fn pass_through_temporaries(mut inst: Inst, insts: &mut Vec<Inst>, mut next: [u32; 2], target: &Target) {
    if matches!(inst.op, Op::Copy) && (inst.value(0) == inst.value(1) || inst.value(1) == Value::Undef) {
        return insts.push(inst);
    }
    let mut taken: SmallVec<[(Reg, Reg); 4]> = SmallVec::new();
    let mut stores: SmallVec<[Inst; 1]> = SmallVec::new();
    for index in 0..inst.operands.len() {
        let operand = inst.operands[index];
        let Value::Slot(slot) = operand.value else { continue };
        let temporary = taken
            .iter()
            .find(|(other, _)| *other == slot)
            .map(|&(_, temporary)| temporary)
            .unwrap_or_else(|| {
                let temporary =
                    Reg::physical(slot.bank, take(&mut next[slot.bank as usize], slot, target), slot.count);
                taken.push((slot, temporary));
                temporary
            });
        let transfer = |to, from| Inst::pseudo(Op::Transfer, Some(to), &[from]).standing_for(&inst);
        match operand.access {
            Access::Write => stores.push(transfer(operand.value, temporary.into())),
            Access::Read | Access::Tied => insts.push(transfer(temporary.into(), operand.value)),
        }
        inst.operands[index].value = temporary.into();
    }
    insts.push(inst);
    insts.extend(stores);
}
