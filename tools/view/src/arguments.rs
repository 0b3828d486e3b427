//! The arguments as a run left them.

use std::fmt::{self, Write};

use anstyle::Style;
use simulator::{ArgReport, Contents};

use crate::series::Series;
use crate::{Element, counted, printable};

const ROWS_IF_WRITTEN: usize = 8;
const ROWS_IF_UNCHANGED: usize = 1;
/// A by-value argument with more elements is shown like a buffer.
const LONGEST_INLINE_VALUE: usize = 16;

pub(crate) fn write(
    out: &mut impl Write,
    index: usize,
    arg: &ArgReport,
    given: Option<Element>,
) -> fmt::Result {
    let bold = Style::new().bold();
    let name = arg.name.as_ref().map(|name| format!(" ({})", printable(name))).unwrap_or_default();
    write!(out, "{bold}arg {index}{name}{bold:#}: ")?;

    let element = Element::of_argument(arg, given);
    let made_up = if arg.made_up { ", made up" } else { "" };
    let (series, rows) = match &arg.contents {
        Contents::Lds(size) => return writeln!(out, "{} of LDS{made_up}", counted(u64::from(*size), "byte")),
        Contents::Value(bytes) => {
            let series = Series::new(bytes, &[], element);
            if series.len() <= LONGEST_INLINE_VALUE {
                return writeln!(out, "{}{made_up}", series.list(0..series.len()));
            }
            writeln!(out, "{}{made_up}", counted(bytes.len() as u64, "byte"))?;
            (series, ROWS_IF_UNCHANGED)
        }
        Contents::Buffer { bytes, .. } if arg.made_up && bytes.is_empty() => {
            return writeln!(out, "buffer{made_up}, not used");
        }
        Contents::Buffer { bytes, written, garbage, .. } => {
            let series = Series::new(bytes, garbage, element);
            let size = match element {
                Some(element) => format!("{element}x{}", series.len()),
                None => counted(bytes.len() as u64, "byte"),
            };
            writeln!(out, "buffer of {size}{made_up}, {}", if *written { "written" } else { "not written" })?;
            (series, if *written { ROWS_IF_WRITTEN } else { ROWS_IF_UNCHANGED })
        }
    };
    let rows = series.rows(rows);
    let width = rows.iter().map(|row| row.place().len() + 2).max().unwrap_or(0);
    rows.iter().try_for_each(|row| writeln!(out, "  {:width$}  {}", format!("[{}]", row.place()), row.text))
}
