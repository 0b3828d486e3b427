//! What a check found, as data.

use std::sync::Arc;

use simulator::{Finding, Kind, Verdict};

use super::{Side, Timed};
use crate::interpret::{Stop, StopKind};

/// The text that a finding's lines are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text {
    Source,
    Assembly,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub text: Text,
    pub finding: Finding,
}

impl Located {
    pub(crate) fn in_source(kind: Kind, line: u32, message: String) -> Located {
        Located {
            text: Text::Source,
            finding: Finding { line: (line > 0).then_some(line), ..Finding::new(kind, message) },
        }
    }

    pub(crate) fn in_assembly(finding: Finding) -> Located {
        Located { text: Text::Assembly, finding }
    }
}

impl From<&Stop> for Located {
    fn from(Stop { kind, message, line }: &Stop) -> Self {
        let (kind, message) = match kind {
            StopKind::Unsupported => {
                (Kind::Unsupported, format!("the IR interpreter does not support {message}"))
            }
            StopKind::Undefined => {
                (Kind::SourceUndefined, format!("the behaviour is undefined: the IR {message}"))
            }
            StopKind::Open | StopKind::Trap => {
                (Kind::SourceUndefined, format!("nothing says what is right, since the IR {message}"))
            }
        };
        Located::in_source(kind, *line, message)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionReport {
    pub name: String,
    /// Of its definition in the source.
    pub line: u32,
    /// Empty if it has none that is implemented.
    pub chip: &'static str,
    /// It is in the compiler's output.
    pub is_compiled: bool,
    /// The bugs of the first launch that had any. If no launch could be compared, the reason.
    pub findings: Vec<Located>,
    /// With this seed and one launch, the findings come again.
    pub seed: Option<u64>,
    /// The assembly that findings point into.
    pub assembly: Option<Arc<str>>,
    pub notes: Vec<String>,
    /// The launches on which the code and the IR agreed.
    pub launches: u32,
    /// Over all launches: the wave instructions that the code executed, and the values that were compared.
    pub instructions: u64,
    pub compared: u64,
    /// In a comparison of two compilers or programs: how they differ if they agree, or else which the findings are about.
    pub change: Option<Change>,
    pub side: Option<Side>,
    /// What was timed of the code, and of an old version that agrees with it.
    pub timed: Timed,
    pub old_timed: Option<Timed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The code is the same, and was not run.
    Identical,
    /// Executed, over the same launches.
    Instructions { old: u64, new: u64 },
}

impl FunctionReport {
    pub(crate) fn identical(name: &str, chip: &'static str) -> FunctionReport {
        FunctionReport {
            name: name.into(),
            chip,
            is_compiled: true,
            change: Some(Change::Identical),
            ..FunctionReport::default()
        }
    }

    /// For a file that did not compile, and whose functions are therefore unknown.
    pub(crate) fn of_whole_file(finding: Finding, side: Side) -> FunctionReport {
        let report = FunctionReport {
            findings: vec![Located { text: Text::Source, finding }],
            ..FunctionReport::default()
        };
        report.blaming(side, &format!("this is about the {} compiler", side.name()))
    }

    pub(crate) fn blaming(mut self, side: Side, remark: &str) -> FunctionReport {
        self.findings.iter_mut().take(1).for_each(|first| first.finding.details.push(remark.into()));
        FunctionReport { side: Some(side), ..self }
    }

    /// Unless two versions were compared, and one executes more instructions.
    pub fn is_unchanged(&self) -> bool {
        !matches!(self.change, Some(Change::Instructions { old, new }) if old != new)
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|located| located.finding.kind.verdict()).max().unwrap_or(Verdict::Ok)
    }

    /// The kind of the finding that decides the verdict.
    pub fn kind(&self) -> Option<Kind> {
        self.findings.iter().map(|located| located.finding.kind).find(|kind| kind.verdict() == self.verdict())
    }
}
