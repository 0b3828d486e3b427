//! What each pane of the debugger says.

use isa_spec::{Direction, Reg, RegFile};

use super::Debugger;
use crate::diagnostic::code_of;
use crate::explain::idiom;
use crate::line::{BOLD, BUG, CAUSE, DIM, INVERSE, Line, NAME, PLAIN, wrapped};
use crate::trace::effects::{self, Contents, contents, paired};
use crate::trace::masks::{Mask, low_lanes, row_width};
use crate::trace::{IR_COMMENT, step_number};

/// Where values start, after their names.
const COLUMN: usize = 15;
/// The width of a register and its value in the list of all.
const CELL: usize = 21;

/// Puts a heading before the first of some lines.
fn headed(verb: &str, name: &str, lines: Vec<Line>) -> Vec<Line> {
    let mut heading = Some(Line::new(DIM, verb).padded(6).with(NAME, name).with(PLAIN, " "));
    lines.into_iter().map(|line| heading.take().unwrap_or_default().padded(COLUMN).then(line)).collect()
}

fn expand_tabs(text: &str) -> String {
    text.split('\t')
        .fold(None, |line: Option<String>, piece| {
            Some(line.map_or(piece.into(), |line| {
                format!("{line}{}{piece}", " ".repeat(4 - line.chars().count() % 4))
            }))
        })
        .unwrap_or_default()
}

impl Debugger<'_> {
    fn lanes(&self) -> usize {
        self.run.lanes(self.trace())
    }

    /// The lines around the chosen one. The gutter has `*` for a breakpoint, `!` for a finding and `>` for the step.
    pub(super) fn source(&self, width: usize, height: usize) -> Vec<Line> {
        let (source, current) = (&self.run.source, self.run.inst(self.trace(), self.step()).line);
        let mut first = self.line.saturating_sub(height as u32 / 2).max(1);
        while first > 1
            && source.line(first + height as u32).is_none()
            && source.line(first + height as u32 - 1).is_none_or(str::is_empty)
        {
            first -= 1;
        }
        let row = |number: u32| {
            let text =
                source.line(number).filter(|text| !text.is_empty() || source.line(number + 1).is_some())?;
            let text = text.rsplit_once(IR_COMMENT).map_or(text, |(code, _)| code);
            let text = expand_tabs(&text[..text.floor_char_boundary(4 * width)]);
            let (code, comment) = text.split_at(code_of(&text).end);
            let waves = &self.run.recording.waves;
            let mut remarks = self
                .remarks
                .iter()
                .filter(|it| self.run.inst(&waves[it.place.wave], it.place.step).line == number);
            let gutter = Line::new(BUG, if self.breakpoints.contains(&number) { "*" } else { " " })
                .then(remarks.next_back().map_or(Line::blank(1), |remark| Line::new(remark.style(), "!")))
                .with(
                    if number == self.line && number != current { INVERSE } else { DIM },
                    format!("{number:>4}"),
                );
            let text = Line::new(if code.ends_with(':') { NAME } else { PLAIN }, code).with(DIM, comment);
            Some(match number == current {
                true => gutter.with(BOLD, ">").then(text.fitted(width - 7).restyled(INVERSE)),
                false => gutter.with(PLAIN, " ").then(text),
            })
        };
        (first..).take(height).map_while(row).collect()
    }

    /// The steps up to this one, each with its EXEC.
    pub(super) fn history(&self, width: usize, height: usize) -> Vec<Line> {
        let (trace, lanes) = (self.trace(), self.lanes());
        let row = |step: usize| {
            let event = &trace.steps[step];
            let exec = Mask::of_step(trace, step);
            Line::new(DIM, format!("{:>6}  ", step_number(trace, step)))
                .then(if row_width(lanes) + 34 <= width { exec.row(0..lanes) } else { exec.quads(lanes) })
                .with(DIM, format!("  {}", "| ".repeat(usize::from(event.depth).min(4))))
                .with(
                    if step == self.step() { BOLD } else { PLAIN },
                    self.run.code(self.run.inst(trace, step)),
                )
        };
        ((self.step() + 1).saturating_sub(height)..=self.step()).map(row).collect()
    }

    /// The instruction, what is wrong with it, its lanes, what it wrote and what it read.
    pub(super) fn this_step(&self, width: usize) -> Vec<Line> {
        let (run, trace, step) = (self.run, self.trace(), self.step());
        let (inst, event) = (run.inst(trace, step), &trace.steps[step]);
        let outcome = effects::access(trace, step, None)
            .or_else(|| effects::decision(run, trace, step).map(Into::into));
        let mut lines = vec![Line::new(BOLD, run.code(inst))];
        let ir =
            run.ir.as_ref().zip(run.ir_line(inst.line)).and_then(|(ir, line)| Some((line, ir.line(line)?)));
        lines.extend(
            ir.map(|(line, text)| Line::new(DIM, format!("IR line {line}: ")).with(PLAIN, text.trim())),
        );
        for remark in self.remarks.iter().filter(|remark| remark.place == self.place()) {
            lines.extend(wrapped(remark.style(), &remark.text, width));
        }
        lines.extend(outcome.map(|text| Line::new(PLAIN, text)));
        lines.extend(headed("with", "exec", self.mask(Mask::of_step(trace, step), width)));
        for result in paired(trace.written(step)) {
            lines.extend(self.values("wrote", result, result.low.lanes, width));
        }
        if event.writes_scc {
            lines.extend(headed("wrote", "scc", vec![effects::scc(event.scc)]));
        }
        for used in inst.uses(run.program.target) {
            if used.direction == Direction::Read && used.reg != Reg::EXEC && used.reg.count <= 2 {
                lines.extend(
                    contents(trace, used.reg, step)
                        .into_iter()
                        .flat_map(|it| self.values("read", it, event.exec, width)),
                );
            }
        }
        if let Some(before) =
            step.checked_sub(1).filter(|_| inst.spec.reads.contains(&isa_spec::Implicit::Scc))
        {
            lines.extend(headed("read", "scc", vec![effects::scc(trace.steps[before].scc)]));
        }
        lines
    }

    pub(super) fn about(&self, width: usize) -> Vec<Line> {
        let spec = self.run.inst(self.trace(), self.step()).spec;
        wrapped(DIM, &[spec.description, idiom(spec).unwrap_or("")].join(" "), width)
    }

    fn mask(&self, mask: Mask, width: usize) -> Vec<Line> {
        mask.rows(self.lanes(), width - COLUMN)
    }

    fn values(&self, verb: &str, contents: Contents, lanes: u64, width: usize) -> Vec<Line> {
        let lanes = if contents.is_scalar() { 1 } else { lanes & low_lanes(self.lanes()) };
        let lines = match contents.mask(self.trace().live_after(self.step())) {
            Some(mask) => self.mask(mask, width),
            None if lanes == 0 => vec![Line::new(DIM, "in no lane")],
            None => vec![contents.list(lanes, self.lanes(), self.radix)],
        };
        headed(verb, &contents.reg().to_string(), lines)
    }

    /// A vector register with all its lanes. Those that are off are dim.
    fn grid(&self, contents: Contents, width: usize) -> Vec<Line> {
        let exec = self.trace().exec_after(self.step());
        let texts = contents.texts(&(0..self.lanes()).collect::<Vec<_>>(), self.radix);
        let widest = texts.iter().map(String::len).max().unwrap_or(0) + 1;
        let count = [16, 8, 4, 2].into_iter().find(|count| COLUMN + count * widest <= width).unwrap_or(1);
        let row = |(row, texts): (usize, &[String])| {
            let name = if row == 0 { contents.reg().to_string() } else { String::new() };
            let start = Line::new(NAME, name).padded(COLUMN - 5).with(DIM, format!("{:>3}:", row * count));
            texts.iter().zip(row * count..).fold(start, |line, (text, lane)| {
                let style = if exec >> lane & 1 == 0 { DIM } else { PLAIN };
                line.then(Line::blank(widest - text.len()))
                    .with(if lane == self.lane { INVERSE } else { style }, text)
            })
        };
        texts.chunks(count).enumerate().map(row).collect()
    }

    /// The printed registers and the lane masks, and then as many others as fit: first those written last.
    pub(super) fn registers(&self, width: usize, height: usize) -> Vec<Line> {
        let (trace, steps) = (self.trace(), self.step() + 1);
        let mut lines = Vec::new();
        for contents in self.pinned.iter().flat_map(|&reg| contents(trace, reg, steps)) {
            lines.extend(if contents.is_scalar() {
                self.values("", contents, 1, width)
            } else {
                self.grid(contents, width)
            });
        }
        let mut all = paired(trace.registers().into_iter().filter_map(|reg| trace.value(reg, steps)));
        all.retain(|it| it.low.step.is_some() || it.low.get(self.lane).is_some());
        let (masks, mut others): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.mask(0).is_some());
        let in_a_row = (width / CELL).max(1);
        others.sort_by_key(|it| std::cmp::Reverse(it.low.step));
        others.truncate((height.saturating_sub(lines.len()) * in_a_row).saturating_sub(1));
        others.sort_by_key(|it| (it.reg().file == RegFile::Scalar, it.reg().file, it.reg().index));
        let scc = Line::new(NAME, "scc").padded(9).then(effects::scc(trace.steps[self.step()].scc));
        let cells: Vec<Line> = others.iter().map(|it| self.cell(it)).chain([scc]).collect();
        let join =
            |line: Line, cell: &Line| line.then(cell.clone().fitted(width / in_a_row - 1)).with(PLAIN, " ");
        lines.extend(cells.chunks(in_a_row).map(|cells| cells.iter().fold(Line::default(), join)));
        for contents in masks {
            let mut name = Some(Line::new(NAME, contents.reg().to_string()));
            let rows = contents
                .mask(trace.live_after(self.step()))
                .map_or(Vec::new(), |mask| self.mask(mask, width));
            lines.extend(rows.into_iter().map(|row| name.take().unwrap_or_default().padded(9).then(row)));
        }
        lines
    }

    fn cell(&self, contents: &Contents) -> Line {
        let is_new = contents.low.step == Some(self.step()) && contents.low.lanes >> self.lane & 1 != 0;
        let text = contents.texts(&[self.lane], self.radix).concat();
        let value = if text == "?" {
            Line::new(BUG, "garbage")
        } else {
            Line::new(if is_new { CAUSE } else { PLAIN }, text)
        };
        Line::new(NAME, format!("{} ", contents.reg())).padded(9).then(value)
    }
}
