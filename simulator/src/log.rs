//! Collects the findings and notes of the work-groups that one thread runs.

use std::collections::BTreeMap;

use isa_spec::Program;

use crate::report::{ArgReport, Finding, Kind};
use crate::wave::{Status, Wave};

/// One finding of each kind for each line, with the work-group in which it showed first.
type Findings = BTreeMap<(u32, Kind), (u64, Finding)>;

#[derive(Debug, Default)]
pub struct Entries {
    findings: Findings,
    /// Faults, unless made-up data turns out to be where the address came from.
    strays: Findings,
    notes: BTreeMap<u32, String>,
    /// The order in which the findings came.
    order: Vec<(u32, Kind)>,
}

impl Entries {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.order.iter().map(|key| &self.findings[key].1)
    }
}

/// Adds entries, in the user's terms.
pub struct Log<'a> {
    pub entries: &'a mut Entries,
    pub program: &'a Program,
    pub arguments: &'a [ArgReport],
    pub has_several_waves: bool,
}

impl Log<'_> {
    pub fn line(&self, inst: u32) -> u32 {
        self.program.insts.get(inst as usize).map_or(0, |inst| inst.line)
    }

    pub fn argument_name(&self, index: usize) -> String {
        match self.arguments.get(index).and_then(|argument| argument.name.as_ref()) {
            Some(name) => format!("argument {index} (`{name}`)"),
            None => format!("argument {index}"),
        }
    }

    /// Whether a finding would be kept, and so is worth putting into words.
    pub fn is_new(&self, kind: Kind, inst: u32) -> bool {
        !self.entries.findings.contains_key(&(self.line(inst), kind))
    }

    pub fn is_new_stray(&self, inst: u32) -> bool {
        !self.entries.strays.contains_key(&(self.line(inst), Kind::MemoryFault))
    }

    fn placed(&self, wave: &Wave, inst: u32, finding: Finding) -> ((u32, Kind), (u64, Finding)) {
        let line = self.line(inst);
        let id = self.has_several_waves.then_some(wave.id);
        (
            (line, finding.kind),
            (wave.group_index, Finding { line: (line != 0).then_some(line), wave: id, ..finding }),
        )
    }

    pub fn report(&mut self, wave: &Wave, inst: u32, finding: Finding) {
        let (key, entry) = self.placed(wave, inst, finding);
        self.entries.findings.entry(key).or_insert_with(|| {
            self.entries.order.push(key);
            entry
        });
    }

    /// Reports something that the wave cannot get past.
    pub fn stop(&mut self, wave: &mut Wave, inst: u32, finding: Finding) {
        self.report(wave, inst, finding);
        wave.status = Status::Stopped;
    }

    pub fn stray(&mut self, wave: &Wave, inst: u32, finding: Finding) {
        let (key, entry) = self.placed(wave, inst, finding);
        self.entries.strays.entry(key).or_insert(entry);
    }

    pub fn note(&mut self, inst: u32, text: impl FnOnce(u32) -> String) {
        let line = self.line(inst);
        self.entries.notes.entry(line).or_insert_with(|| text(line));
    }
}

/// The logs of all threads, as one thread would have written them.
#[derive(Debug, Default)]
pub struct Merged {
    pub findings: Vec<Finding>,
    pub strays: Vec<Finding>,
    pub notes: Vec<String>,
}

pub fn merge(logs: Vec<Entries>) -> Merged {
    fn earliest(mut entries: Vec<(u64, Finding)>) -> Vec<Finding> {
        entries.sort_by_key(|(group, _)| *group);
        let mut seen = std::collections::HashSet::new();
        entries
            .into_iter()
            .map(|(_, finding)| finding)
            .filter(|finding| seen.insert((finding.line, finding.kind)))
            .collect()
    }
    let (mut findings, mut strays, mut notes) = (Vec::new(), Vec::new(), BTreeMap::new());
    for mut log in logs {
        findings.extend(log.order.iter().filter_map(|key| log.findings.remove(key)));
        strays.extend(log.strays.into_values());
        notes.extend(log.notes);
    }
    Merged { findings: earliest(findings), strays: earliest(strays), notes: notes.into_values().collect() }
}
