//! The comparison of compiled functions with their IR, for people.

use std::collections::BTreeMap;
use std::fmt;

use difftest::{Change, FunctionReport, Text};
use simulator::{Kind, Verdict};

use crate::report::styled_verdict;
use crate::text::grouped;
use crate::{Diagnostic, Source, counted, printable};

/// One function's findings, and then its verdict.
pub struct CheckView<'a> {
    pub report: &'a FunctionReport,
    pub source: &'a Source,
    /// What to call the compiler's output.
    pub assembly_name: &'a str,
    /// The command that gives the findings again.
    pub replay: Option<&'a str>,
    /// Say why a function is inconclusive in one line, as befits one of many.
    pub brief: bool,
}

impl CheckView<'_> {
    fn write_findings(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let findings = &self.report.findings;
        let assembly = self
            .report
            .assembly
            .as_ref()
            .filter(|_| findings.iter().any(|located| located.text == Text::Assembly));
        let assembly = assembly.map(|text| Source::new(self.assembly_name.into(), text.to_string()));
        for (index, located) in findings.iter().enumerate() {
            let replay = self
                .replay
                .filter(|_| index + 1 == findings.len())
                .map(|command| format!("to replay: {command}"));
            let text = if located.text == Text::Source { Some(self.source) } else { assembly.as_ref() };
            writeln!(f, "{}", Diagnostic::from(&located.finding).help(replay).render(text))?;
        }
        self.report.notes.iter().try_for_each(|note| f.write_str(&Diagnostic::note(note).render(None)))
    }
}

impl fmt::Display for CheckView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (report, verdict) = (self.report, self.report.verdict());
        let is_in_full = !self.brief || verdict == Verdict::Bug;
        if is_in_full {
            self.write_findings(f)?;
        }
        write!(
            f,
            "{}: {} in {}",
            styled_verdict(verdict),
            printable(&report.name),
            printable(&self.source.name)
        )?;
        if !report.chip.is_empty() {
            write!(f, " on {}", report.chip)?;
        }
        match report.findings.first() {
            None if report.change == Some(Change::Identical) => writeln!(f, ", the same code"),
            None => {
                if let Some(Change::Instructions { old, new }) = report.change {
                    write!(f, ", {}", instruction_change(old, new))?;
                }
                if let Some(cycles) = report.cycles() {
                    write!(f, ", {} on {}", counted(cycles.total, "cycle"), printable(&cycles.chip))?;
                }
                let launches = if report.launches == 1 {
                    "1 launch".into()
                } else {
                    format!("{} launches", report.launches)
                };
                writeln!(f, ", {launches}, {} compared", counted(report.compared, "value"))
            }
            Some(first) if !is_in_full => writeln!(f, ": {}", printable(&first.finding.message)),
            Some(_) => writeln!(f),
        }
    }
}

fn instruction_change(old: u64, new: u64) -> String {
    let share = 100.0 * (new as f64 - old as f64) / old.max(1) as f64;
    format!("{} executed where {} were ({share:+.1}%)", counted(new, "instruction"), grouped(old))
}

/// How many functions got each verdict, and why.
#[derive(Debug, Default)]
pub struct Summary {
    counts: BTreeMap<(Verdict, Option<Kind>), u64>,
    /// The functions that the compiler gave code for.
    compiled: u64,
    files: u64,
    /// In a comparison of two compilers: the functions with the same code, and what the others executed.
    identical: u64,
    instructions: Option<(u64, u64)>,
    /// Failures that the baseline lists.
    pub known: u64,
}

impl Summary {
    pub fn add_file(&mut self, reports: &[FunctionReport]) {
        self.files += 1;
        for report in reports {
            *self.counts.entry((report.verdict(), report.kind())).or_default() += 1;
            self.compiled += u64::from(report.is_compiled);
            self.identical += u64::from(report.change == Some(Change::Identical));
            if let Some(Change::Instructions { old, new }) = report.change {
                let totals = self.instructions.get_or_insert_default();
                *totals = (totals.0 + old, totals.1 + new);
            }
        }
    }

    pub fn functions(&self) -> u64 {
        self.counts.values().sum()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (total, files) = (self.functions(), counted(self.files, "file"));
        writeln!(f, "\n{} in {files}, of which {} compiled", counted(total, "function"), self.compiled)?;
        for (&(verdict, kind), &count) in &self.counts {
            let (share, kind) = (
                100.0 * count as f64 / total as f64,
                kind.map_or(String::new(), |kind| format!(": {}", kind.name())),
            );
            writeln!(f, "{count:>8} {share:>6.1}%  {}{kind}", styled_verdict(verdict))?;
        }
        if self.identical > 0 {
            writeln!(f, "{} had the same code, and did not run", counted(self.identical, "function"))?;
        }
        if let Some((old, new)) = self.instructions {
            writeln!(f, "in those that changed and agree, {}", instruction_change(old, new))?;
        }
        if self.known > 0 {
            writeln!(f, "the baseline lists {} of those that are not ok", self.known)?;
        }
        Ok(())
    }
}
