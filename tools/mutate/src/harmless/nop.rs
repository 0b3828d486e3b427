//! Looks across a deleted `s_nop` for anything that could be a hazard, by a cruder and stricter test than the table.

use isa_spec::{Cost, Family, Feature, Flag, Form, Format, Inst, Program, Reg, RegFile, Role, Type};

use super::{Class, registers, visits};
use crate::trace::{Step, Trace, writes_memory};

/// The most wait states that any manual asks for: after a matrix instruction, and after any other.
const MATRIX_REACH: usize = 20;
const REACH: usize = 5;

pub fn nop(program: &Program, trace: &Trace, line: u32, is_inline_assembly: bool) -> Option<Class> {
    if is_inline_assembly {
        return Some(Class("it is inline assembly, which LLVM counts as no wait states"));
    }
    let mut class = Class("no result passes over it to an instruction that could mind");
    for steps in &trace.waves {
        for at in visits(program, steps, line) {
            let [before, after] =
                [neighbours(program, steps[..at].iter().rev()), neighbours(program, steps[at + 1..].iter())];
            let halves = split_clause(&before, &after).filter(|_| program.target.has(Feature::Xnack));
            if let Some(halves) = halves {
                class = joined_clause(halves)?;
            }
            for (first, gap_before) in &before {
                for (second, gap_after) in &after {
                    (gap_before + gap_after >= distance_wanted(first, second, program.target.family))
                        .then_some(())?;
                }
            }
        }
    }
    Some(class)
}

/// The instructions on one side, nearest first, each with the wait states between it and the nop.
fn neighbours<'a>(program: &'a Program, steps: impl Iterator<Item = &'a Step>) -> Vec<(&'a Inst, usize)> {
    let spaced = steps.map(|step| &program.insts[step.inst]).scan(0, |gap, inst| {
        let length = if inst.spec.mnemonic == "s_nop" { usize::from(inst.immediate()? & 7) + 1 } else { 1 };
        Some((inst, std::mem::replace(gap, *gap + length)))
    });
    spaced.take_while(|&(_, gap)| gap < MATRIX_REACH).collect()
}

/// The runs of memory instructions on either side, if they are of one kind.
fn split_clause<'a>(before: &[(&'a Inst, usize)], after: &[(&'a Inst, usize)]) -> Option<[Vec<&'a Inst>; 2]> {
    let unit = |inst: &Inst| if inst.spec.cost == Cost::Sample { Cost::VectorMemory } else { inst.spec.cost };
    let kind = unit(after.first()?.0);
    let halves: [Vec<_>; 2] = [before, after]
        .map(|side| side.iter().map(|&(inst, _)| inst).take_while(|inst| unit(inst) == kind).collect());
    (matches!(kind, Cost::ScalarMemory | Cost::VectorMemory) && !halves[0].is_empty()).then_some(halves)
}

/// The members of a clause that lose a source to some member.
fn victims<'a>(clause: &[&'a Inst]) -> Vec<&'a Inst> {
    let is_overwritten =
        |reg: Reg| clause.iter().filter_map(|inst| inst.reg(Role::Dst)).any(|result| result.overlaps(reg));
    clause
        .iter()
        .copied()
        .filter(|inst| registers(inst).any(|(reg, writes)| !writes && is_overwritten(reg)))
        .collect()
}

fn joined_clause(halves: [Vec<&Inst>; 2]) -> Option<Class> {
    let is_store = |inst: &&Inst| inst.reg(Role::Dst).is_none();
    let joined = victims(&halves.concat());
    if joined.is_empty() {
        return Some(Class("it splits an XNACK clause in which no source is overwritten"));
    }
    (joined.iter().all(is_store) && halves.iter().any(|half| victims(half).iter().any(is_store))).then_some(
        Class("it splits an XNACK clause in which loads overwrite sources of stores, with it or without"),
    )
}

/// At least as many wait states as any manual asks for between two instructions.
fn distance_wanted(first: &Inst, second: &Inst, family: Family) -> usize {
    let is_hardware_register = |inst: &Inst| {
        ["s_setreg", "s_getreg", "s_rfe"].iter().any(|name| inst.spec.mnemonic.starts_with(name))
    };
    if is_hardware_register(first) && is_hardware_register(second) {
        return 2;
    }
    let pairs = registers(first).flat_map(|one| registers(second).map(move |other| (one, other)));
    let shared =
        pairs.filter(|((one, writes), (other, overwrites))| one.overlaps(*other) && (*writes || *overwrites));
    let distances = shared.map(|((reg, writes), (_, overwrites))| {
        let is_special = |inst: &Inst| {
            matches!(inst.form, Form::Dpp(_))
                || inst.spec.format == Format::Matrix
                || ["lane", "v_dot", "accvgpr", "v_div_fmas"]
                    .iter()
                    .any(|part| inst.spec.mnemonic.contains(part))
        };
        let (is_valu, is_cdna3) = (first.spec.format.is_vector_alu(), family >= Family::Gfx942);
        let is_carry = second.operand(Role::CarryOut).is_some()
            && second
                .operand(Role::Src2)
                .is_some_and(|carry| carry.ty == Type::LaneMask && second.reg(Role::Src2) == Some(reg));
        let is_load = matches!(second.spec.cost, Cost::VectorMemory | Cost::Sample | Cost::ScalarMemory);
        match reg.file {
            RegFile::Scalar if !writes || overwrites && !second.spec.has(Flag::ReadsDst) => 0,
            RegFile::Scalar if is_valu && (is_load || is_special(second)) => REACH,
            RegFile::Scalar if is_valu => {
                2 * usize::from(is_cdna3 && second.spec.format.is_vector_alu() && !is_carry)
            }
            RegFile::Scalar if family == Family::Gfx6 && second.spec.mnemonic.starts_with("s_buffer") => 4,
            RegFile::Scalar => usize::from(reg == Reg::M0),
            _ if first.spec.format == Format::Matrix => MATRIX_REACH,
            _ if writes_memory(first) && reg.count > 2 => {
                1 + usize::from(is_cdna3 && second.spec.format.is_vector_alu())
            }
            _ if !writes || !is_valu => 0,
            _ if is_special(first) || is_special(second) => 3,
            _ => usize::from(is_cdna3),
        }
    });
    distances.max().unwrap_or(0)
}
