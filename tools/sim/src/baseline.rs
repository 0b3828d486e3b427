//! `--baseline`: the `--json` output of an earlier run, whose failures are known.

use std::collections::HashSet;
use std::path::Path;

use difftest::FunctionReport;
use serde::Deserialize;
use simulator::Verdict;

use crate::input;

#[derive(Deserialize)]
struct Line {
    file: String,
    function: Option<String>,
    findings: Vec<Kinded>,
}

#[derive(Deserialize)]
struct Kinded {
    kind: String,
}

/// The name of a file without its directory, a function, and a kind of finding.
#[derive(Default)]
pub struct Baseline(HashSet<(String, String, String)>);

fn key(file: &str, function: &str, kind: &str) -> (String, String, String) {
    (Path::new(file).file_name().unwrap_or_default().to_string_lossy().into(), function.into(), kind.into())
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Baseline, String> {
        let (source, mut known) = (input::decode(path, &input::read(path)?), HashSet::new());
        for (number, text) in (1..).zip(source.text.lines()).filter(|(_, text)| !text.trim().is_empty()) {
            let line: Line = serde_json::from_str(text).map_err(|error| {
                format!("line {number} of {} is not one that --json writes: {error}", source.name)
            })?;
            let function = line.function.unwrap_or_default();
            known.extend(line.findings.iter().map(|finding| key(&line.file, &function, &finding.kind)));
        }
        Ok(Baseline(known))
    }

    /// Whether it has every kind of finding that decides a verdict other than ok.
    pub fn lists(&self, file: &str, report: &FunctionReport) -> bool {
        let kinds = report.findings.iter().map(|located| located.finding.kind);
        let mut deciding = kinds.filter(|kind| kind.verdict() == report.verdict());
        report.verdict() != Verdict::Ok
            && deciding.all(|kind| self.0.contains(&key(file, &report.name, kind.name())))
    }
}
