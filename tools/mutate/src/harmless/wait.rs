//! Finds the stretches of a trace in which an operation is in flight only because a wait was deleted, and looks
//! at what the wave does in them.

use std::ops::Range;

use isa_spec::{Cost, Format, Generation, Inst, Program, Reg, RegFile, Role, WaitCounts};

use super::{Class, registers, visits};
use crate::trace::{Step, Trace, writes_memory};

/// From the plainest reason to the subtlest. A mutant is classed by the last that it needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Redundant,
    Unused,
    OrdersMemory,
    InOrder,
    OtherLanes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Memory,
    Lds,
    Gds,
    Scalar,
    Message,
    /// An export, a GDS operation or a gfx6 store has read its registers. Those of one number are in order.
    SourcesRead(u16),
}

struct Wave<'a> {
    program: &'a Program,
    steps: &'a [Step],
    deleted: u32,
}

pub fn wait(program: &Program, trace: &Trace, line: u32) -> Option<Class> {
    let mut reason = Reason::Redundant;
    for steps in &trace.waves {
        reason = reason.max(Wave { program, steps, deleted: line }.reason()?);
    }
    Some(Class(match reason {
        Reason::Redundant => "all that it waits for is already known to be done",
        Reason::Unused => "a later wait, or the end, comes before any use of what is in flight",
        Reason::OrdersMemory => {
            "it guards no register, and only orders accesses as other waves would see them"
        }
        Reason::InOrder => "the register is next written by a load that finishes in order",
        Reason::OtherLanes => "the register is next used in other lanes only",
    }))
}

impl Wave<'_> {
    fn inst(&self, at: usize) -> &Inst {
        &self.program.insts[self.steps[at].inst]
    }

    fn events(&self, at: usize) -> [Option<Event>; 2] {
        let (inst, step) = (self.inst(at), &self.steps[at]);
        let is_gfx6_store = self.program.target.generation == Generation::Gfx6 && writes_memory(inst);
        match inst.spec.format {
            Format::Smem => [Some(Event::Scalar), None],
            Format::Ds if inst.modifiers.gds => [Some(Event::Gds), Some(Event::SourcesRead(0))],
            Format::Ds => [Some(Event::Lds), None],
            Format::Flat => {
                [step.reaches_memory.then_some(Event::Memory), step.lds_words.first().map(|_| Event::Lds)]
            }
            Format::Exp => {
                let target = inst.immediate().unwrap_or(0);
                [Some(Event::SourcesRead(2 + u16::from(target >= 12) + u16::from(target >= 32))), None]
            }
            _ if step.reaches_memory => [Some(Event::Memory), is_gfx6_store.then_some(Event::SourcesRead(1))],
            _ => [(inst.spec.mnemonic == "s_sendmsg").then_some(Event::Message), None],
        }
    }

    /// A call that comes straight back went to a function outside the file, which waits for everything.
    fn calls_outside(&self, at: usize) -> bool {
        let comes_back = self.steps.get(at + 1).is_some_and(|next| next.inst == self.steps[at].inst + 1);
        self.inst(at).spec.mnemonic == "s_swappc_b64" && comes_back
    }

    /// The first step from which an event is sure to have happened, or the end.
    fn done_at(&self, issued: usize, event: Event, has_wait: bool) -> usize {
        let (target, mut in_order, mut exports) = (self.program.target, 0, 0);
        let is_done = |at: &usize| {
            let inst = self.inst(*at);
            let is_wait = inst.spec.mnemonic == "s_waitcnt" && (has_wait || inst.line != self.deleted);
            let field = inst.immediate().filter(|_| is_wait);
            let counts = field.map_or(WaitCounts::none(target), |field| WaitCounts::decode(field, target));
            let is_done = match event {
                Event::Memory => in_order >= counts.vm,
                Event::Scalar => counts.lgkm == 0,
                Event::SourcesRead(_) => in_order >= counts.exp || exports >= WaitCounts::none(target).exp,
                _ => in_order >= counts.lgkm,
            };
            let events = self.events(*at);
            in_order = in_order.saturating_add(events.contains(&Some(event)).into());
            exports += u8::from(
                events.iter().any(|event| matches!(event, Some(Event::SourcesRead(_)))) && exports < 7,
            );
            is_done || *at > issued + 1 && self.calls_outside(*at - 1)
        };
        let end = (issued + 1..self.steps.len()).find(is_done).unwrap_or(self.steps.len());
        match (event, self.events(issued)[0]) {
            (Event::SourcesRead(0 | 1), Some(whole)) => end.min(self.done_at(issued, whole, has_wait)),
            _ => end,
        }
    }

    fn reason(&self) -> Option<Reason> {
        // The first wait of a function is for its caller's loads, which may be to any register.
        let is_function = self.inst(self.steps.len().checked_sub(1)?).spec.mnemonic == "s_setpc_b64";
        let visits: Vec<_> = visits(self.program, self.steps, self.deleted).collect();
        if is_function && visits.first() == Some(&0) && self.inst(1).operands != self.inst(0).operands {
            return None;
        }
        let mut reason = Reason::Redundant;
        for issued in 0..visits.last().copied().unwrap_or(0) {
            for event in self.events(issued).into_iter().flatten() {
                let start = self.done_at(issued, event, true);
                if visits.binary_search(&start).is_ok() {
                    reason = reason.max(self.exposure(
                        issued,
                        event,
                        start + 1..self.done_at(issued, event, false),
                    )?);
                }
            }
        }
        Some(reason)
    }

    fn exposure(&self, issued: usize, event: Event, stretch: Range<usize>) -> Option<Reason> {
        let inst = self.inst(issued);
        let reaches_end = stretch.end == self.steps.len();
        let returns = reaches_end && self.inst(stretch.end - 1).spec.mnemonic != "s_endpgm";
        if returns && !inst.operands.is_empty() && !matches!(event, Event::SourcesRead(_)) {
            return None;
        }
        stretch
            .map(|at| self.meeting(issued, event, at))
            .try_fold(Reason::Unused, |worst, next| Some(worst.max(next?)))
    }

    /// Why the step `at` may run while an event is outstanding.
    fn meeting(&self, issued: usize, event: Event, at: usize) -> Option<Reason> {
        let (early, late) = (self.inst(issued), self.inst(at));
        let is_early_gfx = self.program.target.generation < Generation::Gfx8;
        match event {
            Event::Lds if late.spec.mnemonic == "s_barrier" && writes_memory(early) => return None,
            Event::Scalar if is_early_gfx && late.spec.mnemonic.starts_with("s_cbranch_vcc") => return None,
            Event::Memory if early.modifiers.lds && !self.steps[at].lds_words.is_empty() => return None,
            _ => {}
        }
        let is_indexed = late.spec.mnemonic.contains("movrel") || late.spec.mnemonic == "s_set_gpr_idx_on";
        let mut shared = registers(late).filter(|&(reg, writes)| {
            is_indexed && early.reg(Role::Dst).is_some()
                || held(early, event).any(|held| held.overlaps(reg))
                    && (writes || !matches!(event, Event::SourcesRead(_)))
        });
        let Some((reg, _)) = shared.next() else {
            let is_access = self.events(at) != [None; 2] || late.spec.mnemonic == "s_barrier";
            return Some(if is_access { Reason::OrdersMemory } else { Reason::Unused });
        };
        let is_read =
            |(source, writes): (Reg, bool)| !writes && held(early, event).any(|held| held.overlaps(source));
        let is_same_kind = self.events(at) == self.events(issued) && early.spec.cost == late.spec.cost;
        let lanes = [issued, at].map(|step| self.steps[step].exec);
        let is_lanewise =
            late.spec.cost != Cost::Sample && !late.spec.mnemonic.contains("lane") && !is_indexed;
        if is_same_kind
            && matches!(event, Event::Memory | Event::Lds | Event::Gds)
            && !registers(late).any(is_read)
        {
            Some(Reason::InOrder)
        } else {
            let is_apart = lanes[0] & lanes[1] == 0 && lanes[0] != lanes[1];
            (is_apart && is_lanewise && reg.file != RegFile::Scalar).then_some(Reason::OtherLanes)
        }
    }
}

/// The registers that an instruction is not done with until an event.
fn held(inst: &Inst, event: Event) -> impl Iterator<Item = Reg> {
    registers(inst).filter_map(move |(reg, writes)| match event {
        Event::SourcesRead(1) => inst.reg(Role::Data0),
        Event::SourcesRead(_) => (!writes).then_some(reg).filter(|&reg| reg != Reg::M0),
        _ => writes.then_some(reg),
    })
}
