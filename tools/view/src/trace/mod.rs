//! Recorded runs: what all their views share, and the view that is plain text.

pub(crate) mod effects;
mod fold;
pub(crate) mod masks;
pub(crate) mod names;
mod text;

use isa_spec::{Inst, Program};
pub use names::register;
use simulator::Report;
use simulator::trace::{Ending, Place, Recording, WaveTrace};
pub use text::{Filter, TraceView};

use crate::diagnostic::code_of;
use crate::line::{BUG, CAUSE, Line};
use crate::text::grouped;
use crate::{ReportView, Source, counted};

/// What the built-in compiler writes before the number of an instruction's line of IR.
pub(crate) const IR_COMMENT: &str = "; ir:";

/// A recorded run, with all that is needed to show it.
pub struct Run {
    pub program: Program,
    /// The assembly.
    pub source: Source,
    /// What the assembly was compiled from.
    pub ir: Option<Source>,
    pub seed: u64,
    pub report: Report,
    pub recording: Recording,
}

/// Something to say about a step: that a finding showed there, or began there.
pub(crate) struct Remark {
    pub place: Place,
    pub finding: usize,
    pub is_cause: bool,
    pub text: String,
}

impl Remark {
    pub fn style(&self) -> anstyle::Style {
        if self.is_cause { CAUSE } else { BUG }
    }
}

impl Run {
    /// Its findings and its verdict.
    pub fn summary(&self) -> String {
        let Run { report, source, program, seed, .. } = self;
        ReportView { report, source, chip: program.target.name, seed: *seed, elements: &[], brief: true }
            .to_string()
    }

    pub(crate) fn inst(&self, trace: &WaveTrace, step: usize) -> &Inst {
        &self.program.insts[trace.steps[step].inst as usize]
    }

    /// An instruction as its line has it, or else as it was assembled, as from a macro.
    pub(crate) fn code(&self, inst: &Inst) -> String {
        let line = self.source.line(inst.line).unwrap_or("");
        let code = &line[code_of(line)];
        match code.find(inst.spec.mnemonic).filter(|_| !code.contains('\\')) {
            Some(start) => code[start..].split_whitespace().collect::<Vec<_>>().join(" "),
            None => inst.display(self.program.target).to_string(),
        }
    }

    /// The label of the instruction at an address.
    pub(crate) fn label(&self, address: u64) -> Option<&str> {
        let labels = &self.program.labels;
        let label = labels.get(labels.partition_point(|label| label.address < address))?;
        (label.address == address).then_some(&label.name)
    }

    /// The line of IR that an instruction came from, which the compiler gives in a comment.
    pub(crate) fn ir_line(&self, line: u32) -> Option<u32> {
        self.ir.as_ref()?;
        self.source.line(line)?.rsplit_once(IR_COMMENT)?.1.trim().parse().ok().filter(|&line| line > 0)
    }

    /// In the order of the findings, and for each its causes first.
    pub(crate) fn remarks(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for mark in &self.recording.marks {
            let (finding, found) = (mark.finding, &self.report.findings[mark.finding]);
            let mut add = |place, is_cause, text| remarks.push(Remark { place, finding, is_cause, text });
            for cause in mark.causes.iter().filter(|cause| cause.place != mark.shown) {
                add(cause.place, true, cause.label.clone());
            }
            add(mark.shown, false, format!("{}: {}", found.kind.name(), found.message));
        }
        remarks
    }

    /// Names a wave, unless it is the only one.
    pub(crate) fn wave_name(&self, trace: &WaveTrace) -> Option<String> {
        let ([x, y, z], count) = (self.recording.group, self.recording.wave_count);
        let wave = format!("wave {}", trace.number);
        match self.report.groups {
            [1, 1, 1] => (count > 1).then_some(wave),
            _ => Some(format!("{wave} of work-group ({x}, {y}, {z})")),
        }
    }

    /// How many lanes a wave is drawn with: the launched ones and the rest of their last quad.
    pub(crate) fn lanes(&self, trace: &WaveTrace) -> usize {
        (64 - trace.launched.leading_zeros() as usize).next_multiple_of(4).max(4)
    }
}

/// The number by which people know a step. A wave's first is 1.
pub(crate) fn step_number(trace: &WaveTrace, step: usize) -> u64 {
    trace.skipped + step as u64 + 1
}

/// What is missing from the start of a wave's steps.
pub(crate) fn beginning(trace: &WaveTrace) -> Option<String> {
    let count = counted(trace.skipped, "step");
    (trace.skipped > 0)
        .then(|| format!("the trace leaves out the first {count}; --skip 0 starts at the beginning"))
}

/// What is missing from the end.
pub(crate) fn ending(trace: &WaveTrace) -> Option<String> {
    let last = grouped(trace.skipped + trace.steps.len() as u64);
    match trace.ending {
        Ending::Ended => None,
        Ending::Stopped => Some("the wave gets no further".into()),
        Ending::Spins => Some("the wave goes on like this for ever".into()),
        Ending::Cut => Some(format!("the trace is cut after step {last}; --steps and --skip show the rest")),
    }
}

/// A sign that points at the line above, and a remark.
pub(crate) fn pointer(remark: &Remark, width: usize) -> Vec<Line> {
    let lines = crate::line::wrapped(remark.style(), &remark.text, width.saturating_sub(2));
    let signs = std::iter::once("^ ").chain(std::iter::repeat("  "));
    signs.zip(lines).map(|(sign, line)| Line::new(remark.style(), sign).then(line)).collect()
}
