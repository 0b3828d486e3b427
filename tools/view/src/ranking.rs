//! How the cycles of functions changed from an old version to a new one, and why.

use std::cmp::Ordering;
use std::fmt;

use difftest::{Change, Cycles, FunctionReport};

use crate::text::{grouped, write_table};
use crate::timing::{ISSUING, limit_names, stall_names};
use crate::{counted, printable};

/// How many of the slower functions are listed, and how many of the faster.
const MOST_ROWS: usize = 20;
const MOST_CAUSES: usize = 3;
/// Causes that are this many times smaller than the largest are left out.
const NEGLIGIBLE: u64 = 10;

/// The largest changes in what waves spend their time on, as shares of the old time, and any in occupancy.
pub(crate) fn why([old, new]: &[Cycles; 2]) -> String {
    let old_stall = |cause| old.stalls.get(cause).copied().unwrap_or(0);
    let stalls = new.stalls.iter().map(|(cause, &is)| (stall_names(*cause).1, old_stall(cause), is));
    let mut causes: Vec<_> = stalls.chain([(ISSUING, old.issuing, new.issuing)]).collect();
    let whole = causes.iter().map(|&(_, was, _)| was).sum::<u64>().max(1) as f64;
    causes.sort_by_key(|&(_, was, is)| std::cmp::Reverse(was.abs_diff(is)));
    let least = causes[0].1.abs_diff(causes[0].2) / NEGLIGIBLE;
    let large = causes.iter().take(MOST_CAUSES).filter(|&&(_, was, is)| was.abs_diff(is) > least);
    let mut parts: Vec<_> = large
        .map(|&(name, was, is)| format!("{name} {:+.1}%", 100.0 * (is as f64 - was as f64) / whole))
        .collect();
    let [was, is] = [old, new].map(|cycles| cycles.occupancy.waves_per_simd());
    if was != is {
        let limit = limit_names(if is < was { new } else { old }.occupancy.limit).1;
        parts.push(format!("occupancy {was} -> {is} ({limit})"));
    }
    if old.chip != new.chip {
        parts.push(format!("chip {} -> {}", printable(&old.chip), printable(&new.chip)));
    }
    parts.join(", ")
}

struct Row {
    function: String,
    file: String,
    cycles: [u64; 2],
    change: f64,
    why: String,
}

/// The functions whose code differs, from the one that lost most to the one that gained most.
#[derive(Default)]
pub struct Ranking {
    rows: Vec<Row>,
    untimed: u64,
}

impl Ranking {
    pub fn add(&mut self, file: &str, report: &FunctionReport) {
        match report.cycles_of_both() {
            Some(both) => self.rows.push(Row {
                function: printable(&report.name),
                file: printable(file),
                cycles: both.each_ref().map(|cycles| cycles.total),
                change: both[1].change_from(&both[0]),
                why: why(&both),
            }),
            None => self.untimed += u64::from(report.change != Some(Change::Identical)),
        }
    }

    /// Those whose new cycles compare so with their old, the largest change first.
    fn with_outcome(&self, outcome: Ordering) -> Vec<&Row> {
        let mut rows: Vec<_> =
            self.rows.iter().filter(|row| row.cycles[1].cmp(&row.cycles[0]) == outcome).collect();
        rows.sort_by(|a, b| b.change.abs().total_cmp(&a.change.abs()));
        rows
    }

    fn mean_change(&self) -> f64 {
        let logarithms: f64 = self.rows.iter().map(|row| (row.change / 100.0).ln_1p()).sum();
        100.0 * (logarithms / self.rows.len() as f64).exp_m1()
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [slower, same, faster] =
            [Ordering::Greater, Ordering::Equal, Ordering::Less].map(|outcome| self.with_outcome(outcome));
        let shown = slower.iter().take(MOST_ROWS).chain(faster.iter().take(MOST_ROWS).rev());
        let mut table = vec![(["change", "old", "new"].map(String::from), "function: why".to_string())];
        table.extend(shown.map(|Row { function, file, cycles: [old, new], change, why }| {
            ([format!("{change:+.1}%"), grouped(*old), grouped(*new)], format!("{function} in {file}: {why}"))
        }));
        if table.len() > 1 {
            writeln!(f)?;
            write_table(f, &table)?;
        }
        let hidden = slower.len() + faster.len() + 1 - table.len();
        if hidden > 0 {
            writeln!(f, "and {} that changed less, which --json lists", counted(hidden as u64, "function"))?;
        }
        if !self.rows.is_empty() {
            let (slower, faster, same) = (slower.len(), faster.len(), same.len());
            let mean = self.mean_change();
            writeln!(
                f,
                "cycles: {slower} slower, {faster} faster, {same} alike; geometric mean {mean:+.1}%"
            )?;
        }
        if self.untimed > 0 {
            writeln!(f, "{} could not be compared or timed", counted(self.untimed, "function"))?;
        }
        Ok(())
    }
}
