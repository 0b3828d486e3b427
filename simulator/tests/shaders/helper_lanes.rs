//! A line that ends in `;! WORDS` must get a finding with those words, and one that ends in `;<` must be named as
//! a cause. Deleting a line that ends in `;+` must give a finding.

use isa_spec::Stage;
use simulator::{Dispatch, Finding, Kind, Launch, Machine, Status};

use crate::{Case, assemble, cases, run};

/// Quads with four, one and three pixels, none, two side by side, and two above each other.
const COVERED: u64 = 0x53_0e1f;

fn launch() -> Launch {
    Launch { exec: Some(COVERED), ..Launch::default() }
}

fn is_ours(finding: &Finding) -> bool {
    matches!(finding.kind, Kind::HelperLane | Kind::Unsupported)
}

impl Case {
    fn findings(&self, source: &str, launch: Launch) -> Vec<Finding> {
        let program = assemble(source, self.target, Some(Stage::Pixel));
        run(&program, launch).findings.into_iter().filter(is_ours).collect()
    }

    fn findings_by_steps(&self) -> Vec<Finding> {
        let program = assemble(&self.source, self.target, Some(Stage::Pixel));
        let dispatch = Dispatch::new(&program, launch()).unwrap();
        let (mut machine, mut group) = (Machine::new(&dispatch), dispatch.start_group(0));
        while machine.step(&mut group, 0) == Status::Ready {}
        machine.findings().filter(|finding| is_ours(finding)).cloned().collect()
    }

    fn marked(&self, mark: &str) -> Vec<(u32, &str)> {
        let lines = (1..).zip(self.source.lines());
        lines.filter_map(|(line, text)| Some((line, text.split_once(mark)?.1.trim()))).collect()
    }
}

#[test]
fn correct_shaders_pass_under_any_coverage() {
    for case in cases(include_str!("correct.txt")) {
        assert_eq!(case.findings(&case.source, launch()), [], "{}", case.name);
        let many_waves = Launch { groups: Some([12, 1, 1]), threads: Some(1), ..Launch::default() };
        assert_eq!(case.findings(&case.source, many_waves), [], "{}", case.name);
    }
}

#[test]
fn deleting_a_switch_of_mode_is_caught() {
    let mut mutants = 0;
    for case in cases(include_str!("correct.txt")) {
        for (deleted, _) in case.marked(";+") {
            let kept = (1..).zip(case.source.lines()).filter(|&(line, _)| line != deleted);
            let source: String = kept.map(|(_, text)| format!("{text}\n")).collect();
            let findings = case.findings(&source, launch());
            assert!(!findings.is_empty(), "{} without line {deleted}", case.name);
            assert!(findings.iter().all(|finding| finding.kind == Kind::HelperLane), "{findings:#?}");
            mutants += 1;
        }
    }
    assert!(mutants >= 20, "only {mutants} lines are marked");
}

#[test]
fn findings_name_the_place_and_the_cause() {
    for case in cases(include_str!("wrong.txt")) {
        let (name, findings, expected) =
            (&case.name, case.findings(&case.source, launch()), case.marked(";!"));
        assert_eq!(findings.len(), expected.len(), "{name}: {findings:#?}");
        for (finding, (line, words)) in findings.iter().zip(expected) {
            let text =
                format!("{} {:#x} {}", finding.message, finding.lanes.unwrap(), finding.details.join(" "));
            assert_eq!(finding.line, Some(line), "{name}: {finding:#?}");
            assert!(words.split(" ... ").all(|words| text.contains(words)), "{name}: {text}");
        }
        for (line, _) in case.marked(";<") {
            let mut causes = findings.iter().flat_map(|finding| &finding.related);
            assert!(causes.any(|&(cause, _)| cause == line), "{name}: {findings:#?}");
        }
        assert_eq!(case.findings_by_steps(), findings, "{name}");
        assert_eq!(case.findings(&case.source, Launch { checks: false, ..launch() }), [], "{name}");
    }
}

#[test]
fn full_quads_have_no_helpers_until_a_pixel_is_killed() {
    for case in cases(include_str!("wrong.txt")).iter().filter(|case| !case.source.contains("s_andn2")) {
        let full = Launch { exec: Some(0xf0ff), ..Launch::default() };
        assert_eq!(case.findings(&case.source, full), [], "{}", case.name);
    }
}
