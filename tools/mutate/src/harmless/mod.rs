//! Shows that a mutant does no harm on the path that it ran.
//!
//! These tests work on traces, from the hardware's rules. They use nothing of the simulator's checks, and
//! not the hazard table, so "no check objected" is never a reason.

mod nop;
mod wait;

use std::collections::BTreeSet;

use isa_spec::{Implicit, Inst, Program, Reg, Role, Value};
pub use nop::nop;
pub use wait::wait;

use crate::trace::{Step, Trace, writes_memory};

/// Why a mutant is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Class(pub &'static str);

/// The registers that an instruction names, or uses as EXEC, VCC or M0, and whether it writes each.
fn registers(inst: &Inst) -> impl Iterator<Item = (Reg, bool)> {
    let named = inst.operands.iter().filter_map(|operand| match operand.value {
        Value::Reg(reg) => Some((reg, matches!(operand.role, Role::Dst | Role::CarryOut))),
        _ => None,
    });
    let unnamed = [(Implicit::Exec, Reg::EXEC), (Implicit::Vcc, Reg::VCC), (Implicit::M0, Reg::M0)];
    named.chain(unnamed.into_iter().filter_map(|(state, reg)| {
        let is_read = inst.spec.reads.contains(&state)
            || state == Implicit::M0 && (inst.modifiers.lds || inst.modifiers.gds);
        let is_written = inst.spec.writes.contains(&state);
        (is_read || is_written).then_some((reg, is_written))
    }))
}

/// Each place in a wave's steps at which the line was executed.
fn visits<'a>(program: &'a Program, steps: &'a [Step], line: u32) -> impl Iterator<Item = usize> + 'a {
    (0..steps.len()).filter(move |&at| program.insts[steps[at].inst].line == line)
}

/// For deleted changes of EXEC, which alter what the waves compute: compares the two runs.
pub fn lanes(program: &Program, original: &Trace, mutant: &Trace, line: u32) -> Option<Class> {
    if (&original.effects, original.results) != (&mutant.effects, mutant.results) {
        return None;
    }
    let changes_nothing = original.waves.iter().all(|steps| {
        visits(program, steps, line).all(|at| {
            program.insts[steps[at].inst].reg(Role::Dst) == Some(Reg::EXEC)
                && steps.get(at + 1).is_some_and(|next| next.exec == steps[at].exec)
        })
    });
    Some(Class(if changes_nothing {
        "EXEC already had that value"
    } else {
        "every store, export and result is the same"
    }))
}

/// What a wave does to shared memory between two barriers.
#[derive(Default)]
struct Phase {
    lds_used: BTreeSet<u32>,
    lds_written: BTreeSet<u32>,
    uses_memory: bool,
    writes_memory: bool,
}

impl Phase {
    fn new<'a>(program: &Program, steps: impl Iterator<Item = &'a Step>) -> Phase {
        let mut phase = Phase::default();
        for step in steps {
            let writes = writes_memory(&program.insts[step.inst]);
            phase.lds_used.extend(&step.lds_words);
            phase.lds_written.extend(step.lds_words.iter().filter(|_| writes));
            let is_shared = step.reaches_memory || program.insts[step.inst].modifiers.gds;
            phase.uses_memory |= is_shared;
            phase.writes_memory |= is_shared && writes;
        }
        phase
    }

    fn may_disturb(&self, other: &Phase) -> bool {
        !self.lds_written.is_disjoint(&other.lds_used) || self.writes_memory && other.uses_memory
    }
}

pub fn barrier(program: &Program, trace: &Trace, line: u32) -> Option<Class> {
    if trace.waves.len() == 1 {
        return Some(Class("the work-group is one wave"));
    }
    let is_open = |step: &&Step| {
        let inst = &program.insts[step.inst];
        inst.spec.mnemonic != "s_barrier" || inst.line == line
    };
    let sides: Vec<Vec<[Phase; 2]>> = (trace.waves.iter())
        .map(|steps| {
            let sides = visits(program, steps, line).map(|at| {
                let (before, after) = (steps[..at].iter().rev(), steps[at..].iter());
                [
                    Phase::new(program, before.take_while(is_open)),
                    Phase::new(program, after.take_while(is_open)),
                ]
            });
            sides.collect()
        })
        .collect();
    let meet = |one: &[[Phase; 2]], other: &[[Phase; 2]]| {
        one.iter()
            .zip(other)
            .any(|([before, _], [_, after])| before.may_disturb(after) || after.may_disturb(before))
    };
    let pairs = (0..sides.len()).flat_map(|one| (0..sides.len()).map(move |other| (one, other)));
    let is_needed = pairs.into_iter().any(|(one, other)| one != other && meet(&sides[one], &sides[other]));
    (!is_needed).then_some(Class("nothing that one wave writes on one side is used by another on the other"))
}
