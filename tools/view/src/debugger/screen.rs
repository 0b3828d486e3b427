//! Lays the panes out on a screen of any size.

use super::commands::HELP;
use super::{Debugger, Mode};
use crate::line::{BOLD, DIM, INVERSE, Line, NAME, PLAIN};
use crate::report::verdict_name;
use crate::text::grouped;
use crate::trace::step_number;

const SMALLEST: (usize, usize) = (50, 16);
/// From this width on, the source stands beside the other panes and not above them.
const TWO_COLUMNS: usize = 110;
const KEYS: [(&str, &str); 9] = [
    ("?", "help"),
    ("q", "quit"),
    ("← →", "step"),
    ("e", "EXEC"),
    ("f", "finding"),
    ("b", "break"),
    ("c", "continue"),
    ("w", "watch"),
    ("o", "who wrote"),
];

/// A rule with a title, and then exactly enough lines.
fn pane(title: &str, lines: Vec<Line>, width: usize, height: usize) -> Vec<Line> {
    let title = Line::new(DIM, "─ ").with(BOLD, title).with(DIM, " ");
    let rule = "─".repeat(width.saturating_sub(title.width()));
    let lines = std::iter::once(title.with(DIM, rule)).chain(lines).chain(std::iter::repeat(Line::default()));
    lines.take(height).map(|line| line.fitted(width)).collect()
}

impl Debugger<'_> {
    /// Exactly `height` lines, each exactly `width` wide.
    pub fn screen(&self, width: usize, height: usize) -> Vec<Line> {
        let mut lines = if width < SMALLEST.0 || height < SMALLEST.1 {
            vec![Line::new(PLAIN, format!("needs {} x {}; q quits", SMALLEST.0, SMALLEST.1))]
        } else {
            let body = match self.mode {
                Mode::Help => pane("keys and commands", help(), width, height - 2),
                _ if width >= TWO_COLUMNS => self.two_columns(width, height - 2),
                _ => self.one_column(width, height - 2),
            };
            [vec![self.title(width)], body, vec![self.prompt(width)]].concat()
        };
        lines.resize(height, Line::default());
        lines.into_iter().map(|line| line.fitted(width)).collect()
    }

    fn title(&self, width: usize) -> Line {
        let (run, trace) = (self.run, self.trace());
        let [step, last] = [self.step(), trace.steps.len() - 1].map(|step| grouped(step_number(trace, step)));
        let wave = run.wave_name(trace).map_or(String::new(), |name| format!("{name}, "));
        let place = Line::new(PLAIN, format!("  {wave}step {step} of {last} "));
        let name = format!(
            " {}: {} in {}",
            verdict_name(run.report.verdict()),
            run.report.function,
            run.source.name
        );
        Line::new(PLAIN, name).fitted(width.saturating_sub(place.width())).then(place).restyled(INVERSE)
    }

    fn prompt(&self, width: usize) -> Line {
        match &self.mode {
            Mode::Typing(text) => Line::new(BOLD, format!(":{text}")).with(INVERSE, " "),
            _ if self.message.width() > 0 => self.message.clone(),
            _ => KEYS.iter().fold(Line::default(), |line, (key, does)| {
                let longer = line.clone().with(NAME, format!(" {key} ")).with(DIM, format!("{does} "));
                if longer.width() <= width { longer } else { line }
            }),
        }
    }

    fn one_column(&self, width: usize, height: usize) -> Vec<Line> {
        let source_height = height * 2 / 5;
        [
            pane("source", self.source(width, source_height - 1), width, source_height),
            self.state(width, height - source_height),
        ]
        .concat()
    }

    fn two_columns(&self, width: usize, height: usize) -> Vec<Line> {
        let right = (width / 2).min(96);
        let left = width - right - 3;
        let history_height = height / 3;
        let source_height = height - history_height;
        let source = pane("source", self.source(left, source_height - 1), left, source_height);
        let history = pane("last steps", self.history(left, history_height - 1), left, history_height);
        let columns = source.into_iter().chain(history).zip(self.state(right, height));
        columns.map(|(left, right)| left.with(DIM, " │ ").then(right)).collect()
    }

    /// The step gets the room that it needs, and the registers the rest.
    fn state(&self, width: usize, height: usize) -> Vec<Line> {
        let mut step = self.this_step(width);
        if step.len() + 6 < height {
            step.extend((step.len() + 12 < height).then(Line::default));
            step.extend(self.about(width));
            step.push(Line::default());
        }
        let step_height = height.min(step.len() + 1);
        let rest = height - step_height;
        let registers = pane(
            &format!("registers in lane {}", self.lane),
            self.registers(width, rest.saturating_sub(1)),
            width,
            rest,
        );
        [pane("just executed", step, width, step_height), registers].concat()
    }
}

fn help() -> Vec<Line> {
    let row = |&(keys, form, does): &(&str, &str, &str)| {
        Line::new(NAME, format!(" {keys}")).padded(12).with(BOLD, form).padded(32).with(PLAIN, does)
    };
    let legend =
        Line::new(DIM, " Lanes from 0 on the left: # on, h helper, . off, ? garbage. Any key goes back.");
    HELP.iter().map(row).chain([Line::default(), legend]).collect()
}
