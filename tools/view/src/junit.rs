//! Verdicts as JUnit XML: a suite for each file, and a test for each function.

use difftest::FunctionReport;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use simulator::Verdict;

use crate::printable;

pub struct Junit(Report);

impl Junit {
    pub fn new(name: &str) -> Junit {
        Junit(Report::new(name))
    }

    /// Each function comes with the command that replays it, and whether a baseline lists it.
    pub fn add_file<'a>(
        &mut self,
        file: &str,
        functions: impl Iterator<Item = (&'a FunctionReport, String, bool)>,
    ) {
        let mut suite = TestSuite::new(printable(file));
        for (report, replay, is_known) in functions {
            let mut status = match report.verdict() {
                Verdict::Ok => TestCaseStatus::success(),
                Verdict::Bug if !is_known => TestCaseStatus::non_success(NonSuccessKind::Failure),
                _ => TestCaseStatus::skipped(),
            };
            if let (Some(kind), Some(first)) = (report.kind(), report.findings.first()) {
                let findings = report.findings.iter().map(|located| &located.finding);
                let sentences =
                    findings.flat_map(|finding| std::iter::once(&finding.message).chain(&finding.details));
                let lines: Vec<_> = sentences.chain([&replay]).map(|line| printable(line)).collect();
                status
                    .set_type(kind.name())
                    .set_message(printable(&first.finding.message))
                    .set_description(lines.join("\n"));
            }
            let mut case = TestCase::new(printable(&report.name), status);
            case.set_classname(printable(file));
            suite.add_test_case(case);
        }
        self.0.add_test_suite(suite);
    }

    /// Input that could not be read.
    pub fn add_error(&mut self, file: &str, message: &str) {
        let (mut suite, mut status) =
            (TestSuite::new(printable(file)), TestCaseStatus::non_success(NonSuccessKind::Error));
        status.set_message(printable(message));
        suite.add_test_case(TestCase::new(printable(file), status));
        self.0.add_test_suite(suite);
    }

    pub fn to_xml(&self) -> Result<String, String> {
        self.0.to_string().map_err(|error| error.to_string())
    }
}
