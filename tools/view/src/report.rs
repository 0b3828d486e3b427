//! A whole run, for people.

use std::fmt;

use anstyle::AnsiColor;
use simulator::{Report, Verdict};

use crate::{Diagnostic, Element, Source, arguments, counted, printable, registers};

/// What a run left behind, then its findings, then its verdict.
pub struct ReportView<'a> {
    pub report: &'a Report,
    pub source: &'a Source,
    pub chip: &'a str,
    pub seed: u64,
    /// The element types that the user gave the first arguments.
    pub elements: &'a [Option<Element>],
    /// Leave out arguments and registers, as befits one run of many.
    pub brief: bool,
}

pub(crate) fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Bug => "bug",
    }
}

pub(crate) fn styled_verdict(verdict: Verdict) -> String {
    let colour = match verdict {
        Verdict::Ok => AnsiColor::Green,
        Verdict::Inconclusive => AnsiColor::Yellow,
        Verdict::Bug => AnsiColor::Red,
    };
    let style = colour.on_default().bold();
    format!("{style}{}{style:#}", verdict_name(verdict))
}

impl ReportView<'_> {
    fn write_state(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Report { args, registers, scc, graphics, .. } = self.report;
        for (index, arg) in args.iter().enumerate() {
            arguments::write(f, index, arg, self.elements.get(index).copied().flatten())?;
        }
        crate::graphics::write(f, graphics)?;
        // What a shader exports or draws is its result, and its registers are only workspace.
        if graphics.exports.is_empty() && graphics.picture.is_none() {
            registers::write(f, registers, *scc)?;
        }
        let is_shader = graphics.covered.is_some() || !graphics.exports.is_empty();
        if args.is_empty() && registers.is_empty() && scc.is_none() && !is_shader {
            Ok(())
        } else {
            writeln!(f)
        }
    }

    fn write_verdict(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let report = self.report;
        write!(f, "{}: {}", styled_verdict(report.verdict()), printable(&report.function))?;
        if self.brief {
            write!(f, " in {}", printable(&self.source.name))?;
        }
        write!(f, " on {}, ", self.chip)?;
        if report.groups != [1; 3] {
            write!(f, "{} of ", extent(report.groups, "group"))?;
        }
        let instructions = counted(report.instructions, "instruction");
        write!(f, "{}, {instructions}", extent(report.group_size, "work-item"))?;
        if let Some(cycles) = report.cycles() {
            write!(f, ", {}", counted(cycles, "cycle"))?;
        }
        if report.args.iter().any(|arg| arg.made_up) {
            write!(f, ", arguments made up from seed {}", self.seed)?;
        }
        writeln!(f)
    }
}

fn extent(sizes: [u32; 3], noun: &str) -> String {
    match sizes {
        [x, 1, 1] => counted(x.into(), noun),
        [x, y, 1] => format!("{x}x{y} {noun}s"),
        [x, y, z] => format!("{x}x{y}x{z} {noun}s"),
    }
}

impl fmt::Display for ReportView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.brief {
            self.write_state(f)?;
        }
        for finding in &self.report.findings {
            writeln!(f, "{}", Diagnostic::from(finding).render(Some(self.source)))?;
        }
        for note in &self.report.notes {
            f.write_str(&Diagnostic::note(note).render(None))?;
        }
        self.write_verdict(f)
    }
}
