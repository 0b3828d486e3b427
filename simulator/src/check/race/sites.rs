//! Finds the memory instructions that could take part in a race, so that the others cost nothing.

use std::ops::Range;

use bitvec::vec::BitVec;
use isa_spec::{Direction, Format, Inst, Program, Reg, RegFile, Role, Value};
use petgraph::unionfind::UnionFind;

/// How far a polling loop is looked for around an instruction.
const LONGEST_POLL: usize = 64;

/// An instruction whose accesses are watched.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub inst: u32,
    /// It reads one address over and over, as code does that waits for a flag or a lock.
    pub polls: bool,
    /// It is an atomic that returns the old value.
    pub returns: bool,
    pub only_reads: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Read,
    Write,
    Atomic,
}

/// What an instruction does to memory, and whether that may be LDS.
fn effect(inst: &Inst) -> Option<(Effect, bool)> {
    let (name, format) = (inst.spec.mnemonic, inst.spec.format);
    let effect = match format {
        Format::Ds if name.contains("permute") || name.contains("swizzle") => return None,
        Format::Ds if name.starts_with("ds_read") => Effect::Read,
        Format::Ds if name.starts_with("ds_write") => Effect::Write,
        Format::Ds => Effect::Atomic,
        Format::Smem | Format::Mubuf | Format::Mtbuf | Format::Flat | Format::Global | Format::Scratch => {
            match name.split('_').find(|word| matches!(*word, "load" | "store" | "atomic"))? {
                "load" if !inst.modifiers.lds => Effect::Read,
                "atomic" => Effect::Atomic,
                _ => Effect::Write,
            }
        }
        _ => return None,
    };
    Some((effect, matches!(format, Format::Ds | Format::Flat) || inst.modifiers.lds))
}

fn branch_target(program: &Program, inst: &Inst) -> Option<usize> {
    match inst.operand(Role::Target)?.value {
        Value::Address(address) => program.inst_at(address),
        _ => None,
    }
}

/// Groups instructions that can be reached from each other without passing a barrier. All calls and returns
/// are taken to lead to each other.
fn phases(program: &Program, code: &Range<usize>) -> UnionFind<usize> {
    let mut phases = UnionFind::new(code.len() + 1);
    let calls = code.len();
    for (index, inst) in program.insts[code.clone()].iter().enumerate() {
        let mnemonic = inst.spec.mnemonic;
        if !matches!(mnemonic, "s_barrier" | "s_branch" | "s_endpgm" | "s_setpc_b64") && index + 1 < calls {
            phases.union(index, index + 1);
        }
        if let Some(target) = branch_target(program, inst).filter(|target| code.contains(target)) {
            phases.union(index, target - code.start);
        }
        if matches!(mnemonic, "s_setpc_b64" | "s_swappc_b64" | "s_call_b64") {
            phases.union(index, calls);
        }
    }
    // A far branch is a jump to a label, too.
    let is_jumped_in = (0..calls).any(|index| phases.equiv(index, calls));
    let labels =
        program.labels.iter().filter(|_| is_jumped_in).filter_map(|label| program.inst_at(label.address));
    for label in labels.filter(|label| code.contains(label)) {
        phases.union(label - code.start, calls);
    }
    phases
}

/// The instructions of `code` that may touch LDS in a phase in which another access could conflict, or with
/// `everything`, all that touch memory.
pub fn sites(program: &Program, code: Range<usize>, everything: bool) -> Vec<Site> {
    let phases = phases(program, &code);
    let accesses = code.clone().filter_map(|index| Some((index, effect(&program.insts[index])?)));
    let accesses: Vec<_> = accesses.filter(|&(_, (_, is_lds))| is_lds || everything).collect();
    let phase = |index: usize| phases.find(index - code.start);
    let mut has = [(); 3].map(|()| BitVec::<usize>::repeat(false, code.len() + 1));
    for &(index, (effect, _)) in &accesses {
        has[effect as usize].set(phase(index), true);
    }
    let [reads, writes, atomics] = has;
    let can_conflict = |phase: usize| everything || writes[phase] || reads[phase] && atomics[phase];
    let site = |&(index, (effect, _)): &(usize, (Effect, bool))| {
        let returns = program.insts[index].reg(Role::Dst).is_some();
        Site {
            inst: index as u32,
            polls: returns && polls(program, index),
            returns: returns && effect == Effect::Atomic,
            only_reads: effect == Effect::Read,
        }
    };
    accesses.iter().filter(|&&(index, _)| can_conflict(phase(index))).map(site).collect()
}

/// Whether the innermost loop around an access has no barrier, and leaves the access's address as it is.
fn polls(program: &Program, index: usize) -> bool {
    let following = program.insts.iter().enumerate().skip(index).take(LONGEST_POLL);
    let mut loops = following.filter_map(|(end, inst)| Some(branch_target(program, inst)?..end + 1));
    let Some(body) = loops.find(|body| body.start <= index && body.len() <= LONGEST_POLL) else {
        return false;
    };
    let body = &program.insts[body];
    let writers = |reg: Reg| {
        body.iter().filter(move |inst| {
            let uses = inst.uses(program.target);
            uses.iter().any(|used| used.direction == Direction::Write && used.reg.overlaps(reg))
        })
    };
    let is_fixed_move = |inst: &Inst| {
        inst.spec.mnemonic == "v_mov_b32"
            && inst
                .reg(Role::Src0)
                .is_none_or(|from| from.file == RegFile::Scalar && writers(from).next().is_none())
    };
    let address = [Role::Address, Role::Base, Role::Offset].map(|role| program.insts[index].reg(role));
    body.iter().all(|inst| inst.spec.mnemonic != "s_barrier")
        && address.into_iter().flatten().all(|reg| writers(reg).all(is_fixed_move))
}
