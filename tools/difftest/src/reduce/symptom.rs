//! What makes two failures the same kind of failure.

use std::fmt;

use simulator::{Kind, Verdict};

use crate::check::{FunctionReport, Text};

/// What failures have in common if they are taken to be of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symptom {
    pub kind: Kind,
    is_in_source: bool,
    /// For a compiler's own complaint, its words up to where they start to quote the program.
    complaint: String,
}

impl Symptom {
    /// `None` unless the report is of a bug.
    pub fn of(report: &FunctionReport) -> Option<Symptom> {
        let located =
            report.findings.iter().find(|located| located.finding.kind.verdict() == Verdict::Bug)?;
        let kind = located.finding.kind;
        let complaint = if matches!(kind, Kind::CompilerCrash | Kind::Verifier) {
            gist(&located.finding.message)
        } else {
            String::new()
        };
        Some(Symptom { kind, is_in_source: located.text == Text::Source, complaint })
    }

    /// The compiler did not end, so that each step of a reduction would take its whole time limit.
    pub fn is_timeout(&self) -> bool {
        self.complaint.contains("time limit")
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.complaint.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.kind.name(), self.complaint.trim_end_matches(':'))
    }
}

/// A message without its numbers, and of what it quotes only the name of an operation.
pub(crate) fn gist(message: &str) -> String {
    // LLVM's diagnostics give the function's name and type first.
    let untyped = message
        .split_once(": in function ")
        .and_then(|(start, rest)| Some([start, rest.split_once("): ")?.1]));
    let message = untyped
        .map_or_else(|| message.into(), |parts| parts.join(": "))
        .replace("exited with status", "failed:")
        .replace("refuses it for", "refuses it:")
        .replace(" on function '", " ");
    let unquoted: String = message.split('`').step_by(2).collect();
    let operation = unquoted.split_once(" = ").and_then(|(_, rest)| rest.split_whitespace().next());
    let words =
        unquoted.split(['%', '@', '=']).next().unwrap_or_default().split_whitespace().chain(operation);
    words
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
        .collect::<Vec<_>>()
        .join(" ")
        .replace(" :", ":")
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn a_complaint_keeps_its_operation_and_loses_its_names() {
        let message = "LLVM ERROR: unable to legalize instruction: %24:_(s32) = G_FPTOSI_SAT %21:_(s32) (in function: f)";
        assert_eq!(gist(message), "LLVM ERROR: unable to legalize instruction: G_FPTOSI_SAT");
        let message = "error: in function f void (<8 x i32>, ptr addrspace(1)): illegal VGPR to SGPR copy";
        assert_eq!(gist(message), "error: illegal VGPR to SGPR copy");
        assert_eq!(gist("Running pass 'Sinking' on function '@f'"), "Running pass 'Sinking'");
        assert_eq!(gist("Cannot select: t9: i32 = fshl t1, t2"), "Cannot select: fshl");
        assert_eq!(gist("pass 12: `%a = add i32 1, 2` is not dominated"), "pass is not dominated");
    }
}
