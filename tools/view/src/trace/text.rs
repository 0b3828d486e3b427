//! A trace as a table: one row for each step, with its EXEC, its instruction and what that did.

use std::ops::{Range, RangeInclusive};

use isa_spec::Reg;
use simulator::trace::{Place, WaveTrace};

use super::effects::{self, Effect};
use super::fold::{Item, fold};
use super::masks::{self, Mask};
use super::{Remark, Run, beginning, ending, pointer, step_number};
use crate::counted;
use crate::line::{BOLD, DIM, HELPER, Line, NAME, ON, PLAIN, joined, wrapped};
use crate::text::grouped;

/// What the instruction and its effects need, for EXEC to be drawn with all its lanes beside them.
const ROOM_FOR_CODE: usize = 64;
/// Effects start a line of their own if they would have less room than this.
const ROOM_FOR_EFFECTS: usize = 14;
const WIDEST_CODE: usize = 52;
const DEEPEST_INDENT: usize = 8;

/// Which steps to show. Any of them turns folding off.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Those in which this lane is on, or is switched on.
    pub lane: Option<usize>,
    /// Those that read or write one of these.
    pub registers: Vec<Reg>,
    /// Those on one of these lines.
    pub lines: Vec<RangeInclusive<u32>>,
    pub unfold: bool,
}

/// The recorded waves of a run.
pub struct TraceView<'a> {
    pub run: &'a Run,
    pub filter: &'a Filter,
    /// Of the terminal.
    pub width: usize,
}

impl TraceView<'_> {
    /// A table for each wave, and after each an empty line.
    pub fn steps(&self) -> String {
        (0..self.run.recording.waves.len()).map(|wave| Table::new(self, wave).text() + "\n").collect()
    }
}

struct Table<'a> {
    run: &'a Run,
    trace: &'a WaveTrace,
    lane: Option<usize>,
    items: Vec<Item>,
    remarks: Vec<Remark>,
    lanes: usize,
    /// EXEC has one character for each quad.
    is_compact: bool,
    width: usize,
    step_width: usize,
    line_width: usize,
    code_width: usize,
}

impl Filter {
    fn is_empty(&self) -> bool {
        self.lane.is_none() && self.registers.is_empty() && self.lines.is_empty()
    }

    fn admits(&self, run: &Run, trace: &WaveTrace, step: usize) -> bool {
        let inst = run.inst(trace, step);
        let is_wanted = |reg: Reg| self.registers.iter().any(|wanted| wanted.overlaps(reg));
        // Every vector instruction reads EXEC, which the trace shows anyway.
        let names_one = || {
            let uses = inst.uses(run.program.target);
            uses.iter().any(|used| (used.role.is_some() || used.reg != Reg::EXEC) && is_wanted(used.reg))
        };
        self.lane.is_none_or(|lane| (trace.steps[step].exec | trace.exec_after(step)) >> lane & 1 != 0)
            && (self.lines.is_empty() || self.lines.iter().any(|lines| lines.contains(&inst.line)))
            && (self.registers.is_empty()
                || trace.written(step).any(|value| is_wanted(value.reg))
                || names_one())
    }
}

impl<'a> Table<'a> {
    fn new(view: &TraceView<'a>, wave: usize) -> Table<'a> {
        let TraceView { run, filter, width } = *view;
        let trace = &run.recording.waves[wave];
        let mut remarks = run.remarks();
        remarks.retain(|remark| remark.place.wave == wave);
        let items = if filter.is_empty() && !filter.unfold {
            let is_kept = |step| remarks.iter().any(|remark| remark.place == Place { wave, step });
            fold(&run.program, &trace.steps, is_kept)
        } else {
            (0..trace.steps.len()).filter(|&step| filter.admits(run, trace, step)).map(Item::Step).collect()
        };
        let last_line = (0..trace.steps.len()).map(|step| run.inst(trace, step).line).max().unwrap_or(0);
        let [step_width, line_width] = [step_number(trace, trace.steps.len()), last_line.into()]
            .map(|most| most.to_string().len().max(4));
        let lanes = run.lanes(trace);
        let is_compact =
            lanes > 16 && step_width + line_width + masks::row_width(lanes) + ROOM_FOR_CODE > width;
        let lane = filter.lane;
        let mut table = Table {
            run,
            trace,
            lane,
            items,
            remarks,
            lanes,
            is_compact,
            width,
            step_width,
            line_width,
            code_width: 0,
        };
        table.code_width = table.widest_code();
        table
    }

    /// Wide enough for most instructions, while the effects keep some room.
    fn widest_code(&self) -> usize {
        let room = self.width.saturating_sub(self.margin());
        let most = WIDEST_CODE.min(room * 3 / 5);
        let width = |item: &Item| match *item {
            Item::Step(step) => Some(self.code(step).width()).filter(|&width| width <= most),
            Item::Trips { .. } => None,
        };
        self.items.iter().filter_map(width).max().unwrap_or(0).max("instruction".len())
    }

    fn numbers_width(&self) -> usize {
        self.step_width + 1 + self.line_width + 2
    }

    /// Where the instructions start.
    fn margin(&self) -> usize {
        self.numbers_width()
            + if self.is_compact { self.lanes / 4 } else { masks::row_width(self.lanes) }.max(4)
            + 2
    }

    fn text(&self) -> String {
        let mut text = String::new();
        let mut put =
            |lines: Vec<Line>| text += &joined(lines.into_iter().map(|line| line.clipped(self.width)));
        let aside = |text: Option<String>| text.map_or(Vec::new(), |text| self.aside(&text));
        put(self.heading());
        put(aside(beginning(self.trace)));
        for item in &self.items {
            put(match item {
                Item::Step(step) => self.step(*step),
                Item::Trips { trips, steps } => vec![self.trips(trips, steps)],
            });
        }
        put(aside(self.items.is_empty().then(|| "no step to show".into())));
        put(aside(ending(self.trace)));
        text
    }

    fn aside(&self, text: &str) -> Vec<Line> {
        let lines = wrapped(DIM, &format!("... {text}"), self.width.saturating_sub(self.numbers_width()));
        lines.into_iter().map(|line| Line::blank(self.numbers_width()).then(line)).collect()
    }

    fn heading(&self) -> Vec<Line> {
        let mut legend = match self.is_compact {
            true => Line::new(DIM, "EXEC by quads, from lane 0: ")
                .with(ON, "#")
                .with(DIM, " all on, ")
                .with(ON, "1-3")
                .with(DIM, " so many on, "),
            false => Line::new(DIM, "EXEC from lane 0: ").with(ON, "#").with(DIM, " on, "),
        };
        if self.run.recording.is_pixel_shader {
            legend = legend.with(HELPER, "h").with(DIM, " helper, ");
        }
        let numbers = format!("{:>1$} {2:>3$}  ", "step", self.step_width, "line", self.line_width);
        let exec = if self.lanes > 16 && !self.is_compact { masks::ruler(self.lanes) } else { "EXEC".into() };
        let columns = Line::new(BOLD, numbers + &exec).padded(self.margin()).with(BOLD, "instruction");
        let columns = columns.padded(self.margin() + self.code_width + 2).with(BOLD, "effect");
        let wave = self.run.wave_name(self.trace).map(|name| Line::new(BOLD, name));
        wave.into_iter().chain([legend.with(DIM, ". off"), columns]).collect()
    }

    /// The numbers and EXEC of a row.
    fn start(&self, step: usize, line: &str) -> Line {
        let (number, exec) = (step_number(self.trace, step), Mask::of_step(self.trace, step));
        Line::new(DIM, format!("{number:>0$} {line:>1$}  ", self.step_width, self.line_width))
            .then(if self.is_compact { exec.quads(self.lanes) } else { exec.row(0..self.lanes) })
            .padded(self.margin())
    }

    fn indent(&self, step: usize) -> Line {
        Line::new(DIM, "| ".repeat(DEEPEST_INDENT.min(self.trace.steps[step].depth.into())))
    }

    /// An instruction that changes EXEC stands out, and one that no lane executes recedes.
    fn code(&self, step: usize) -> Line {
        let (inst, exec) = (self.run.inst(self.trace, step), self.trace.steps[step].exec);
        let style = match exec {
            _ if exec != self.trace.exec_after(step) => BOLD,
            0 if !inst.spec.mnemonic.starts_with("s_") => DIM,
            _ => PLAIN,
        };
        self.indent(step).with(style, self.run.code(inst))
    }

    fn trips(&self, trips: &Range<usize>, steps: &Range<usize>) -> Line {
        let which = match trips.len() {
            1 => format!("trip {}", grouped(trips.start as u64)),
            _ => format!("trips {} to {}", grouped(trips.start as u64), grouped(trips.end as u64 - 1)),
        };
        let text = format!("... {which}, {}", counted(steps.len() as u64, "step"));
        self.start(steps.start, "").then(self.indent(steps.start)).with(DIM, text)
    }

    fn step(&self, step: usize) -> Vec<Line> {
        let inst = self.run.inst(self.trace, step);
        let label = self
            .run
            .label(inst.address)
            .map(|label| Line::blank(self.margin() - 1).with(NAME, format!("{label}:")));
        let mut lines: Vec<Line> = label.into_iter().collect();
        let mut line = self.start(step, &inst.line.to_string()).then(self.code(step));
        let column = (self.margin() + self.code_width + 2).min(self.width.saturating_sub(ROOM_FOR_EFFECTS));
        let mut pictures = Vec::new();
        for effect in effects::of_step(self.run, self.trace, step, self.lane) {
            match effect {
                Effect::Picture(reg, mask) => pictures.extend(self.picture(reg, mask)),
                Effect::Text(text) => {
                    let start = column.max(line.width() + 2);
                    // A list that is only a little too long moves to the left, on a line of its own.
                    let own_start =
                        self.width.checked_sub(text.width()).filter(|&start| start > self.margin());
                    let own_start = own_start.map_or(column, |start| start.min(column));
                    line = match start + text.width() > self.width && start > own_start {
                        true => {
                            lines.push(line);
                            Line::blank(own_start).then(text)
                        }
                        false => line.padded(start).then(text),
                    };
                }
            }
        }
        lines.push(line);
        lines.extend(pictures);
        for remark in self.remarks.iter().filter(|remark| remark.place.step == step) {
            let margin = self.margin() + self.indent(step).width();
            let pointed = pointer(remark, self.width.saturating_sub(margin));
            lines.extend(pointed.into_iter().map(|line| Line::blank(margin).then(line)));
        }
        lines
    }

    /// A mask with all its lanes, under the column of EXEC.
    fn picture(&self, reg: Reg, mask: Mask) -> Vec<Line> {
        let margin = self.numbers_width();
        let mut name = Some(Line::new(NAME, format!("{:>1$}", reg.to_string(), margin - 3)).with(DIM, " = "));
        let rows = mask.rows(self.lanes, self.width.saturating_sub(margin));
        rows.into_iter().map(|row| name.take().unwrap_or(Line::blank(margin)).then(row)).collect()
    }
}
