//! Moves loads up to the load before them, so that one wait serves several, and pairs reads of LDS.

use isa_spec::{Implicit, Modifiers, Role, Target};

use crate::mir::{Bank, Effect, Function, Inst, Reg, Registers, Value};

/// How many words a cluster may load, all of which are live at once.
const MOST_WORDS: u32 = 16;
/// How many instructions a load may pass.
const FURTHEST_MOVE: usize = 24;

pub fn run(function: &mut Function) {
    let Function { blocks, registers, target, .. } = function;
    for block in
        blocks.values_mut().filter(|block| block.insts.iter().any(|inst| inst.effect == Effect::Load))
    {
        let mut cluster = Cluster::default();
        block.rewrite(|inst, insts| {
            if inst.effect != Effect::Load {
                let is_barrier = inst.effect == Effect::Visible || inst.writes_state(Implicit::M0);
                cluster = if is_barrier { Cluster::default() } else { cluster };
                return insts.push(inst);
            }
            if !cluster.admits(&inst, insts) {
                cluster = Cluster { start: insts.len(), end: insts.len(), words: 0 };
            }
            cluster.words += inst.writes().map(|reg| u32::from(reg.count)).sum::<u32>();
            let members = &mut insts[cluster.start..cluster.end];
            match members.iter_mut().find_map(|earlier| pair(earlier, &inst, registers, target)) {
                Some(copies) => drop(insts.splice(cluster.end..cluster.end, copies)),
                None => {
                    insts.insert(cluster.end, inst);
                    cluster.end += 1;
                }
            }
        });
    }
}

/// Adjacent loads among the instructions so far.
#[derive(Clone, Copy, Default)]
struct Cluster {
    start: usize,
    end: usize,
    words: u32,
}

impl Cluster {
    fn admits(self, load: &Inst, insts: &[Inst]) -> bool {
        let is_source = |written: Reg| load.reads().any(|read| read.overlaps(written));
        (1..MOST_WORDS).contains(&self.words)
            && insts.len() - self.end <= FURTHEST_MOVE
            && !insts[self.start..].iter().flat_map(Inst::writes).any(is_source)
    }
}

/// Makes `first` read for both, if it can, and returns the copies that hand out the two results.
fn pair(first: &mut Inst, second: &Inst, registers: &mut Registers, target: &Target) -> Option<[Inst; 2]> {
    let (mnemonic, words) = match (first.mnemonic(), second.mnemonic()) {
        ("ds_read_b32", "ds_read_b32") => ("ds_read2_b32", 1),
        ("ds_read_b64", "ds_read_b64") => ("ds_read2_b64", 2),
        _ => return None,
    };
    let address = first.operand(Role::Address)?.value;
    let element = |read: &Inst| {
        let (offset, size) = (read.modifiers().offset, 4 * i32::from(words));
        u8::try_from(offset / size).ok().filter(|_| offset % size == 0)
    };
    let (offset0, offset1) = (element(first)?, element(second)?);
    let results = [first.value(0).reg()?, second.value(0).reg()?];
    if second.operand(Role::Address)?.value != address {
        return None;
    }
    let both = registers.add(Bank::Vector, 2 * words);
    let read = Inst::named(mnemonic, target, &[both.into(), address]).with_effect(Effect::Load);
    *first = read.with_modifiers(Modifiers { offset0, offset1, ..Modifiers::default() }).standing_for(first);
    let half = |index: usize| Value::Reg(both.part(index * usize::from(words), words));
    Some([0, 1].map(|index| Inst::copy(results[index], half(index)).standing_for(second)))
}
