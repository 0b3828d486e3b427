//! The benchmark's figures, as Markdown.

use std::collections::BTreeMap;
use std::fmt;

use crate::mutant::{Fate, Kind, Mutant, Outcome};

pub struct Table<'a>(pub &'a [Outcome]);

/// How many mutants were found, changed the output, are harmless, and were missed.
#[derive(Default)]
struct Row([usize; 4]);

impl Row {
    fn new<'a>(mutants: impl Iterator<Item = &'a Mutant>) -> Row {
        let mut row = Row::default();
        for mutant in mutants {
            row.0[match mutant.fate {
                Fate::Found(_) | Fate::Disputed(_) => 0,
                Fate::ChangesOutput => 1,
                Fate::Harmless(_) => 2,
                Fate::Hinted | Fate::Missed => 3,
            }] += 1;
        }
        row
    }

    fn total(&self) -> usize {
        self.0.iter().sum()
    }

    fn percent(&self, count: usize) -> f64 {
        100.0 * count as f64 / self.total().max(1) as f64
    }

    fn accounted_for(&self) -> f64 {
        self.percent(self.total() - self.0[3])
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [found, changed, harmless, missed] = self.0;
        let (total, share, accounted_for) = (self.total(), self.percent(found), self.accounted_for());
        write!(f, "{total} | {found} ({share:.1}%) | {changed} | {harmless} | {missed} | {accounted_for:.1}%")
    }
}

impl Table<'_> {
    fn mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.0.iter().flat_map(|outcome| &outcome.mutants)
    }

    pub fn passes(&self, least: f64) -> bool {
        Row::new(self.mutants()).accounted_for() >= least
            && !self.mutants().any(|mutant| mutant.fate.is_disputed())
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let originals: usize = self.0.iter().map(|outcome| outcome.originals).sum();
        let others: usize = self.0.iter().map(|outcome| outcome.other_functions).sum();
        writeln!(
            f,
            "{originals} functions were mutated. {others} were not, since they do not run `ok` as they are.\n"
        )?;
        writeln!(f, "| Deleted | Mutants | Found | Output changed | Harmless | Missed | Not missed |")?;
        writeln!(f, "| --- | --: | --: | --: | --: | --: | --: |")?;
        for kind in Kind::ALL {
            writeln!(
                f,
                "| {} | {} |",
                kind.name(),
                Row::new(self.mutants().filter(|mutant| mutant.kind == kind))
            )?;
        }
        writeln!(f, "| all | {} |\n", Row::new(self.mutants()))?;

        let mut fates: BTreeMap<(Kind, Fate), usize> = BTreeMap::new();
        self.mutants().for_each(|mutant| *fates.entry((mutant.kind, mutant.fate)).or_default() += 1);
        writeln!(f, "| Deleted | Fate | Mutants |\n| --- | --- | --: |")?;
        fates
            .iter()
            .try_for_each(|((kind, fate), count)| writeln!(f, "| {} | {fate} | {count} |", kind.name()))
    }
}
