//! The `waitcnt` and `hazard` checks, on the cases in the text files beside this one.
//!
//! A case starts with `== name | chips`. A line that ends in `;! FIX` must get a finding which asks for FIX,
//! one that ends in `;<` must be named as a cause, and one that ends in `;?` must get a note.

use isa_spec::{Program, Target};
use simulator::{Arg, Dispatch, Finding, Kind, Launch, Machine, Progress, Report, Status};

/// Gives every case a pointer in `s[0:1]` and `v[2:3]`, a descriptor in `s[4:7]`, and an offset in `v1`.
const PROLOGUE: &str = "\
    s_mov_b32 m0, -1\n s_mov_b64 s[4:5], s[0:1]\n s_mov_b32 s6, 4096\n s_mov_b32 s7, 0x27000\n\
    v_lshlrev_b32 v1, 2, v0\n v_mov_b32 v2, s0\n v_mov_b32 v3, s1\n s_nop 7\n";

struct Case {
    name: String,
    target: &'static Target,
    source: String,
}

fn cases(text: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    for case in text.split("\n== ").skip(1) {
        let (heading, body) = case.split_once('\n').unwrap();
        let (name, chips) = heading.split_once('|').unwrap();
        let source = match body.split_once("PROLOGUE\n") {
            Some((directives, code)) => format!("{directives}{PROLOGUE}{code}\n"),
            None if body.contains("@function") => format!("{body}\n"),
            None => format!("{PROLOGUE}{body}\n"),
        };
        cases.extend(chips.split_whitespace().map(|chip| Case {
            name: format!("{name}on {chip}"),
            target: Target::find(chip).unwrap(),
            source: source.clone(),
        }));
    }
    cases
}

fn launch(checks: bool) -> Launch {
    Launch { function: None, args: vec![Arg::Buffer(vec![0; 4096])], checks, ..Launch::default() }
}

fn is_ours(finding: &&Finding) -> bool {
    matches!(finding.kind, Kind::Waitcnt | Kind::Hazard | Kind::Unsupported)
}

impl Case {
    fn assemble(&self, source: &str) -> Program {
        isa_spec::assemble(source, Some(self.target))
            .unwrap_or_else(|errors| panic!("{}: {errors:?}", self.name))
    }

    fn run(&self, source: &str, checks: bool) -> Report {
        simulator::run(&self.assemble(source), launch(checks), &Progress::default()).unwrap()
    }

    fn marked(&self, mark: &str) -> Vec<(u32, &str)> {
        let lines = (1..).zip(self.source.lines());
        lines.filter_map(|(line, text)| Some((line, text.split_once(mark)?.1.trim()))).collect()
    }

    /// One instruction at a time, with the wave moving between two machines.
    fn step(&self) -> Vec<Finding> {
        let program = self.assemble(&self.source);
        let dispatch = Dispatch::new(&program, launch(true)).unwrap();
        let mut machines = [Machine::new(&dispatch), Machine::new(&dispatch)];
        let mut group = dispatch.start_group(0);
        while group.waves()[0].status() == Status::Ready {
            group = group.clone();
            machines[group.steps() as usize % 2].step(&mut group, 0);
        }
        machines.iter().flat_map(Machine::findings).filter(is_ours).cloned().collect()
    }

    fn check(&self) {
        let (name, report) = (&self.name, self.run(&self.source, true));
        let mut findings: Vec<_> = report.findings.iter().filter(is_ours).collect();
        findings.sort_by_key(|finding| finding.line);
        let fixes = findings.iter().map(|finding| {
            let advice = finding.details.last().and_then(|advice| advice.split('`').nth(1));
            (finding.line.unwrap(), advice.unwrap_or(&finding.message))
        });
        assert_eq!(fixes.collect::<Vec<_>>(), self.marked(";!"), "{name}: {findings:#?}");
        assert!(
            report.findings.iter().all(|finding| finding.kind != Kind::MemoryFault),
            "{name}: {report:#?}"
        );
        for (line, _) in self.marked(";<") {
            let mut causes = findings.iter().flat_map(|finding| &finding.related);
            assert!(causes.any(|&(cause, _)| cause == line), "{name}: {findings:#?}");
        }
        let notes = report.notes.iter().filter(|note| note.contains(" may "));
        assert_eq!(notes.count(), self.marked(";?").len(), "{name}: {:?}", report.notes);

        let stepped = self.step();
        assert!(findings.iter().all(|&finding| stepped.contains(finding)), "{name}: {stepped:#?}");
        assert!(stepped.iter().all(|finding| findings.contains(&finding)), "{name}: {stepped:#?}");

        let with_fix = |line: &str| {
            format!("{}\n{line}\n", line.split_once(";!").map_or("", |(_, fix)| fix).replace(';', "\n"))
        };
        let fixed = self.run(&self.source.lines().map(with_fix).collect::<String>(), true);
        assert_eq!(fixed.findings.iter().find(is_ours), None, "{name}, fixed");
        assert_eq!(self.run(&self.source, false).findings.iter().find(is_ours), None, "{name}, unchecked");
    }
}

#[test]
fn missing_waits() {
    cases(include_str!("missing.txt")).iter().for_each(Case::check);
}

#[test]
fn what_hardware_allows() {
    cases(include_str!("allowed.txt")).iter().for_each(Case::check);
}

#[test]
fn hazards() {
    cases(include_str!("hazards.txt")).iter().for_each(Case::check);
}

/// Each load is issued or not by a bit of a hash of the counter, so no two trips end in the same state.
#[test]
fn a_wait_is_still_checked_when_states_are_too_many_to_remember() {
    let loads: String = (0..32)
        .map(|bit| {
            format!("s_bitcmp1_b32 s4, {bit}\ns_cbranch_scc0 1f\ns_load_dword s{}, s[0:1], 0\n1:\n", bit + 8)
        })
        .collect();
    let source = format!(
        "s_mov_b32 s2, 0\nagain: s_waitcnt lgkmcnt(0)\ns_mul_i32 s4, s2, 0x9e3779b1\n{loads}s_add_u32 s2, s2, 1\ns_cmp_lt_u32 s2, 2000\n\
         s_cbranch_scc1 again\ns_mov_b32 s3, s8 ;! s_waitcnt lgkmcnt(0)\n"
    );
    let case = Case { name: "many states".into(), target: Target::DEFAULT, source };
    let lines: Vec<_> = case.run(&case.source, true).findings.iter().map(|finding| finding.line).collect();
    assert_eq!(lines, [Some(case.marked(";!")[0].0)]);
}
