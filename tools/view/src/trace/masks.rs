//! Lane masks as rows of characters, and as words.

use std::ops::Range;

use isa_spec::Reg;
use simulator::trace::WaveTrace;

use crate::line::{BUG, DIM, HELPER, Line, ON, PLAIN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mask {
    pub bits: u64,
    /// The set bits that stand for helper lanes.
    pub helpers: u64,
    pub garbage: u64,
}

pub(crate) fn low_lanes(count: usize) -> u64 {
    u64::MAX >> (64 - count)
}

impl Mask {
    pub fn new(bits: u64, live: u64) -> Mask {
        Mask { bits, helpers: bits & !live, garbage: 0 }
    }

    /// The EXEC that a step ran with.
    pub fn of_step(trace: &WaveTrace, step: usize) -> Mask {
        let garbage = trace.mask(Reg::EXEC, step).map_or(0, |(_, garbage)| garbage);
        Mask { garbage, ..Mask::new(trace.steps[step].exec, trace.steps[step].live) }
    }

    /// One lane: `#` on, `h` on as a helper, `.` off, `?` garbage.
    pub fn sign(self, lane: usize) -> (anstyle::Style, &'static str) {
        match [self.garbage, self.helpers, self.bits].map(|mask| mask >> lane & 1 != 0) {
            [true, _, _] => (BUG, "?"),
            [_, true, _] => (HELPER, "h"),
            [_, _, true] => (ON, "#"),
            _ => (DIM, "."),
        }
    }

    /// Some lanes in quads, the first on the left.
    pub fn row(self, lanes: Range<usize>) -> Line {
        let first = lanes.start;
        lanes.fold(Line::default(), |line, lane| {
            let (style, sign) = self.sign(lane);
            let line = if lane % 4 == 0 && lane != first { line.with(style, " ") } else { line };
            line.with(style, sign)
        })
    }

    /// As many rows as it takes to fit a width.
    pub fn rows(self, lanes: usize, width: usize) -> Vec<Line> {
        let in_a_row =
            [64, 32, 16].into_iter().find(|&count| row_width(count.min(lanes)) <= width).unwrap_or(8);
        (0..lanes).step_by(in_a_row).map(|first| self.row(first..lanes.min(first + in_a_row))).collect()
    }

    /// One character for each quad: as for a lane if all four agree, `h` if one is a helper, else how many are on.
    pub fn quads(self, lanes: usize) -> Line {
        (0..lanes).step_by(4).fold(Line::default(), |line, first| {
            match ((self.bits >> first & 15).count_ones(), self.helpers >> first & 15) {
                _ if self.garbage >> first & 15 != 0 => line.with(BUG, "?"),
                (_, 1..) => line.with(HELPER, "h"),
                (0, _) => line.with(DIM, "."),
                (4, _) => line.with(ON, "#"),
                (count, _) => line.with(ON, count.to_string()),
            }
        })
    }

    /// A row if it is short, else words if they are few.
    pub fn brief(self, lanes: usize) -> Option<Line> {
        let shown = low_lanes(lanes);
        if lanes <= 16 {
            return Some(self.row(0..lanes));
        }
        let runs = runs(self.bits & shown);
        match self.bits & shown {
            _ if self.garbage & shown == shown => Some(Line::new(BUG, "garbage")),
            _ if (self.garbage | self.helpers) & shown != 0 || runs.len() > 3 => None,
            bits if bits == shown => Some(Line::new(ON, "all lanes")),
            bits => Some(Line::new(if bits == 0 { PLAIN } else { ON }, in_words(bits))),
        }
    }
}

pub(crate) fn row_width(lanes: usize) -> usize {
    lanes + lanes / 4 - 1
}

/// The number of every eighth lane, to stand over a row.
pub(crate) fn ruler(lanes: usize) -> String {
    let stride = if lanes <= 16 { 4 } else { 8 };
    (0..lanes)
        .step_by(stride)
        .map(|lane| format!("{lane:<0$}", stride + stride / 4))
        .collect::<String>()
        .trim_end()
        .into()
}

fn runs(mut bits: u64) -> Vec<Range<u32>> {
    let mut runs = Vec::new();
    while bits != 0 {
        let start = bits.trailing_zeros();
        let end = start + (bits >> start).trailing_ones();
        bits &= !low_lanes(end as usize);
        runs.push(start..end);
    }
    runs
}

/// Such as `lanes 0-3, 8`.
pub(crate) fn in_words(bits: u64) -> String {
    let run = |run: Range<u32>| match run.len() {
        1 => run.start.to_string(),
        _ => format!("{}-{}", run.start, run.end - 1),
    };
    let list = runs(bits).into_iter().map(run).collect::<Vec<_>>().join(", ");
    match bits.count_ones() {
        0 => "no lane".into(),
        1 => format!("lane {list}"),
        _ => format!("lanes {list}"),
    }
}
