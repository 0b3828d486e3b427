//! A run as one line of JSON. Scripts rely on these fields: add to them, but change none.

use std::fmt::{self, Write};

use difftest::{Change, FunctionReport, Located, Side, Text};
use serde::Serialize;
use simulator::{Finding, Report, Verdict};

use crate::graphics::JsonGraphics;
use crate::report::verdict_name;
use crate::text::is_active;
use crate::timing::{JsonCycles, JsonTiming};

#[derive(Serialize)]
pub struct JsonLine<'a> {
    file: &'a str,
    function: Option<&'a str>,
    verdict: &'static str,
    instructions: u64,
    cycles: Option<u64>,
    findings: Vec<JsonFinding<'a>>,
    notes: &'a [String],
    #[serde(flatten)]
    graphics: JsonGraphics,
    #[serde(flatten)]
    check: Option<JsonCheck<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<JsonTiming<'a>>,
}

/// What a comparison with the IR adds.
#[derive(Serialize)]
struct JsonCheck<'a> {
    chip: &'a str,
    compiled: bool,
    launches: u32,
    compared: u64,
    seed: Option<u64>,
    replay: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    side: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    identical: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_instructions: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<JsonCycles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_timing: Option<JsonCycles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<Option<&'a str>>,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    kind: &'static str,
    line: Option<u32>,
    lanes: Option<String>,
    message: &'a str,
    wave: Option<JsonWave>,
    related: Vec<JsonRelated<'a>>,
    details: &'a [String],
    /// The text that the lines are in, where there are two.
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    text: Option<&'static str>,
}

#[derive(Serialize)]
struct JsonWave {
    group: [u32; 3],
    wave: u32,
}

#[derive(Serialize)]
struct JsonRelated<'a> {
    line: u32,
    message: &'a str,
}

impl<'a> JsonLine<'a> {
    pub fn new(file: &'a str, report: &'a Report) -> Self {
        JsonLine {
            verdict: verdict_name(report.verdict()),
            instructions: report.instructions,
            cycles: report.cycles(),
            timing: report.timing.as_ref().map(JsonTiming::new),
            notes: &report.notes,
            graphics: JsonGraphics::new(&report.graphics),
            ..JsonLine::not_run(file, Some(&report.function), &report.findings)
        }
    }

    pub fn of_check(file: &'a str, report: &'a FunctionReport, replay: Option<&'a str>) -> Self {
        let FunctionReport { chip, is_compiled: compiled, launches, compared, seed, .. } = *report;
        let finding = |located: &'a Located| JsonFinding {
            text: Some(if located.text == Text::Source { "source" } else { "assembly" }),
            ..JsonFinding::new(&located.finding)
        };
        let (old, new) = (report.cycles_of_both().map(|[old, _]| old), report.cycles());
        JsonLine {
            cycles: new.as_ref().map(|new| new.total),
            verdict: verdict_name(report.verdict()),
            instructions: report.instructions,
            findings: report.findings.iter().map(finding).collect(),
            notes: &report.notes,
            check: Some(JsonCheck {
                chip,
                compiled,
                launches,
                compared,
                seed,
                replay,
                side: report.side.map(Side::name),
                identical: report.change.map(|change| change == Change::Identical),
                old_instructions: if let Some(Change::Instructions { old, .. }) = report.change {
                    Some(old)
                } else {
                    None
                },
                old_cycles: old.as_ref().map(|old| old.total),
                timing: new.map(JsonCycles::new),
                old_timing: old.map(JsonCycles::new),
                pass: None,
            }),
            ..JsonLine::not_run(file, Some(&report.name), &[])
        }
    }

    /// Adds the outcome of a bisection.
    pub fn blaming(self, pass: Option<&'a str>) -> Self {
        JsonLine { check: self.check.map(|check| JsonCheck { pass: Some(pass), ..check }), ..self }
    }

    /// For a file that needs something which is not implemented.
    pub fn not_run(file: &'a str, function: Option<&'a str>, findings: &'a [Finding]) -> Self {
        JsonLine {
            file,
            function,
            verdict: verdict_name(
                findings.first().map_or(Verdict::Inconclusive, |finding| finding.kind.verdict()),
            ),
            instructions: 0,
            cycles: None,
            timing: None,
            findings: findings.iter().map(JsonFinding::new).collect(),
            notes: &[],
            check: None,
            graphics: JsonGraphics::default(),
        }
    }
}

impl<'a> JsonFinding<'a> {
    fn new(finding: &'a Finding) -> Self {
        JsonFinding {
            kind: finding.kind.name(),
            line: finding.line,
            lanes: finding.lanes.map(crate::lanes::hexadecimal),
            message: &finding.message,
            wave: finding.wave.map(|id| JsonWave { group: id.group, wave: id.wave }),
            related: finding
                .related
                .iter()
                .map(|(line, message)| JsonRelated { line: *line, message })
                .collect(),
            details: &finding.details,
            text: None,
        }
    }
}

impl fmt::Display for JsonLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // JSON itself lets the control characters above U+001F through.
        for c in serde_json::to_string(self).map_err(|_| fmt::Error)?.chars() {
            if is_active(c) { write!(f, "\\u{:04x}", u32::from(c)) } else { f.write_char(c) }?;
        }
        writeln!(f)
    }
}
