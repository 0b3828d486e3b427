//! Finds instructions that follow each other more closely than the hazard table allows.

use isa_spec::{Conflict, Direction, Footprint, Format, Program, Reg, RegFile, Role, Target};

use super::waits::Site;
use crate::report::{Finding, Kind};

/// How many earlier members of a clause LLVM always keeps in mind, and how many it does at most.
const SURE_CLAUSE: usize = 5;
const LONGEST_CLAUSE: usize = 19;

/// The latest instructions, as far as later ones can clash with them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window {
    /// Oldest first, each with the wait states that have passed since.
    recent: Vec<(u32, u8)>,
    /// The run of memory instructions that the last instruction belongs to, if it can be replayed.
    clause: Vec<u32>,
}

/// A [`Window`] while a block is checked.
pub struct OpenWindow<'a> {
    recent: Vec<(u32, u8, Footprint<'a>)>,
    clause: Vec<(u32, Footprint<'a>)>,
    may_replay: bool,
}

impl Window {
    pub fn open<'a>(&self, program: &'a Program, may_replay: bool) -> OpenWindow<'a> {
        let footprint = |inst: u32| Footprint::new(&program.insts[inst as usize], program.target);
        OpenWindow {
            recent: self.recent.iter().map(|&(inst, passed)| (inst, passed, footprint(inst))).collect(),
            clause: self.clause.iter().map(|&inst| (inst, footprint(inst))).collect(),
            may_replay,
        }
    }
}

impl<'a> OpenWindow<'a> {
    pub fn close(self) -> Window {
        Window {
            recent: self.recent.iter().map(|&(inst, passed, _)| (inst, passed)).collect(),
            clause: self.clause.iter().map(|&(inst, _)| inst).collect(),
        }
    }

    pub fn pass(&mut self, wait_states: u8) {
        self.recent.retain_mut(|(_, passed, earlier)| {
            *passed += wait_states;
            *passed < earlier.reach
        });
    }

    pub fn execute(&mut self, now: Footprint<'a>, site: &mut Site) {
        self.check_table(&now, site);
        self.check_clause(&now, site);
        self.pass(now.inst.wait_states(site.program.target));
        // The matrix unit finishes in order. As in LLVM, of those that write a register only the last counts.
        let matrix_result =
            |of: &Footprint| of.inst.reg(Role::Dst).filter(|_| of.inst.spec.format == Format::Matrix);
        if let Some(result) = matrix_result(&now) {
            self.recent
                .retain(|(.., earlier)| !matrix_result(earlier).is_some_and(|old| old.overlaps(result)));
        }
        if now.reach > 0 {
            self.recent.push((site.inst, 0, now));
        }
    }

    fn check_table(&mut self, now: &Footprint, site: &mut Site) {
        let clashes = self.recent.iter().flat_map(|&(cause, passed, ref earlier)| {
            let unmet = earlier.conflicts(now).filter(move |conflict| conflict.wait_states > passed);
            unmet.map(move |conflict| Clash { conflict, cause, passed })
        });
        let Some(worst) =
            clashes.max_by_key(|clash| (clash.conflict.hazard.doubt.is_none(), clash.missing()))
        else {
            return;
        };
        match worst.conflict.hazard.doubt {
            Some(doubt) => worst.note(doubt, site),
            None => {
                worst.report(site);
                // Going on as if they were there keeps one omission from showing many times.
                self.pass(worst.missing());
            }
        }
    }

    fn check_clause(&mut self, now: &Footprint<'a>, site: &mut Site) {
        if !self.clause.last().is_some_and(|(_, previous)| now.continues_clause(previous)) {
            self.clause.clear();
        }
        if !self.may_replay || !now.continues_clause(now) {
            return;
        }
        if self.clause.len() > LONGEST_CLAUSE {
            self.clause.remove(0);
        }
        self.clause.push((site.inst, now.clone()));
        // No manual says whether stores belong to the clause of the loads after them.
        let loads = |(_, member): &(u32, Footprint)| member.registers(Direction::Write).next().is_some();
        let Some(first_load) = self.clause[..self.clause.len() - 1].iter().position(loads) else { return };
        let sure = &self.clause[first_load.max(self.clause.len().saturating_sub(SURE_CLAUSE + 1))..];
        if let Some(overwrite) = Overwrite::among(sure) {
            overwrite.report(site);
        } else if let Some(overwrite) = Overwrite::among(&self.clause) {
            overwrite.note(site);
        } else {
            return;
        }
        self.clause.drain(..self.clause.len() - 1);
    }
}

struct Clash {
    conflict: Conflict,
    cause: u32,
    passed: u8,
}

impl Clash {
    fn missing(&self) -> u8 {
        self.conflict.wait_states - self.passed
    }

    fn report(&self, site: &mut Site) {
        let Conflict { hazard, wait_states, resource } = self.conflict;
        let (cause, line) = (site.log.line(self.cause), site.log.line(site.inst));
        let mut finding = Finding::new(Kind::Hazard, format!("too few wait states: {}", hazard.text));
        let is_scalar = site.program.insts[site.inst as usize].spec.mnemonic.starts_with("s_");
        finding.lanes = (!is_scalar).then_some(site.exec);
        finding
            .related
            .push((cause, format!("{resource} is not ready for {} after this", counted(wait_states))));
        finding.details.push(format!(
            "{} needs {} between the two, and this path has {}",
            site.program.target.name,
            counted(wait_states),
            self.passed
        ));
        finding
            .details
            .push(format!("`{}` is missing before line {line}", nops(self.missing(), site.program.target)));
        site.log.report(site.wave, site.inst, finding);
    }

    fn note(&self, doubt: &str, site: &mut Site) {
        let (cause, text, missing) =
            (site.log.line(self.cause), self.conflict.hazard.text, counted(self.missing()));
        site.log.note(site.inst, |line| {
            format!("line {line} may lack {missing} after line {cause}: {text} ({doubt})")
        });
    }
}

fn counted(wait_states: u8) -> String {
    format!("{wait_states} wait state{}", if wait_states == 1 { "" } else { "s" })
}

fn nops(wait_states: u8, target: &Target) -> String {
    let longest = target.longest_nop();
    let lengths = (0..wait_states).step_by(longest.into()).map(|done| (wait_states - done).min(longest));
    lengths.map(|length| format!("s_nop {}", length - 1)).collect::<Vec<_>>().join("; ")
}

/// One member of a clause writes what another, or itself, would need if they were replayed.
struct Overwrite {
    writer: u32,
    reader: u32,
    reg: Reg,
}

impl Overwrite {
    fn among(members: &[(u32, Footprint)]) -> Option<Overwrite> {
        members.iter().find_map(|(writer, first)| {
            members.iter().find_map(|(reader, second)| {
                Some(Overwrite { writer: *writer, reader: *reader, reg: first.overwrites_source_of(second)? })
            })
        })
    }

    fn report(&self, site: &mut Site) {
        let (reg, [writer, reader, line]) =
            (self.reg, [self.writer, self.reader, site.inst].map(|inst| site.log.line(inst)));
        let mut finding = Finding::new(
            Kind::Hazard,
            format!("a clause of memory instructions overwrites its own source {reg}"),
        );
        finding.lanes = (reg.file != RegFile::Scalar).then_some(site.exec);
        let mut parts = vec![(writer, format!("this overwrites {reg}"))];
        parts.extend((reader != writer).then(|| (reader, format!("a replay of this needs {reg}"))));
        parts.retain(|&(part, _)| part != line);
        if parts.is_empty() {
            parts.push((site.log.line(site.inst - 1), "this is replayed with it".into()));
        }
        finding.related = parts;
        finding.details.push(
            "with XNACK on, adjacent memory instructions are replayed together after a page fault, \
             and the target id does not say `xnack-`"
                .into(),
        );
        finding.details.push(format!("`s_nop 0` is missing before line {line}"));
        site.log.report(site.wave, site.inst, finding);
    }

    fn note(&self, site: &mut Site) {
        let (reg, writer, reader) = (self.reg, site.log.line(self.writer), site.log.line(self.reader));
        site.log.note(site.inst, |line| {
            format!(
                "line {line} ends a clause in which line {writer} overwrites {reg}, which an XNACK replay of \
                 line {reader} may need (LLVM does not always break long clauses, or those that start with stores)"
            )
        });
    }
}
