//! A shader's pixels and exports.

use std::fmt::{self, Write};

use anstyle::Style;
use serde::Serialize;
use simulator::graphics::{Export, GraphicsReport};

use crate::{counted, lanes};

/// JSON has all of them.
const LANES_SHOWN: usize = 4;

fn has(mask: u64, lane: usize) -> bool {
    mask >> lane & 1 != 0
}

pub(crate) fn write(out: &mut impl Write, report: &GraphicsReport) -> fmt::Result {
    let discarded = report.covered.zip(report.surviving).map(|(covered, surviving)| covered & !surviving);
    let masks = [("covered", report.covered), ("discarded", discarded.filter(|&lanes| lanes != 0))];
    for (name, mask) in masks {
        mask.into_iter().try_for_each(|mask| write_entry(out, name, &lanes::picture(mask)))?;
    }
    report
        .exports
        .iter()
        .try_for_each(|export| write_entry(out, &export.target.to_string(), &describe(export)))
}

fn write_entry(out: &mut impl Write, name: &str, lines: &[String]) -> fmt::Result {
    let bold = Style::new().bold();
    let names = std::iter::once(name).chain(std::iter::repeat(""));
    names.zip(lines).try_for_each(|(name, line)| writeln!(out, "{bold}{name:9}{bold:#}  {line}"))
}

fn describe(export: &Export) -> Vec<String> {
    let value = |channel: usize, lane: usize| match () {
        _ if !has(export.enabled.into(), channel) => "off".into(),
        _ if has(export.garbage[channel], lane) => "garbage".into(),
        // Only the driver knows the type, and a float this small is more likely an integer.
        _ if export.float(channel, lane).is_subnormal() => export.values[channel][lane].to_string(),
        _ => format!("{:?}", export.float(channel, lane)),
    };
    let count = export.lanes.count_ones() as usize;
    let mut lines = vec![format!("line {} sends {}", export.line, counted(count as u64, "lane"))];
    for lane in (0..64).filter(|&lane| export.enabled != 0 && has(export.lanes, lane)).take(LANES_SHOWN) {
        let values: Vec<String> = (0..4).map(|channel| value(channel, lane)).collect();
        lines.push(format!("lane {lane:<2}  {}", values.join(", ")));
    }
    lines.extend((export.enabled != 0 && count > LANES_SHOWN).then(|| "...".into()));
    lines
}

/// Fields of a JSON line that only a shader has.
#[derive(Default, Serialize)]
pub(crate) struct JsonGraphics {
    #[serde(skip_serializing_if = "Option::is_none")]
    covered: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    surviving: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exports: Vec<JsonExport>,
}

#[derive(Serialize)]
struct JsonExport {
    line: u32,
    target: String,
    lanes: String,
    compressed: bool,
    done: bool,
    valid_mask: bool,
    channels: [Option<Vec<Option<u32>>>; 4],
}

impl JsonGraphics {
    pub fn new(report: &GraphicsReport) -> Self {
        JsonGraphics {
            covered: report.covered.map(lanes::hexadecimal),
            surviving: report.surviving.map(lanes::hexadecimal),
            exports: report.exports.iter().map(JsonExport::new).collect(),
        }
    }
}

impl JsonExport {
    fn new(export: &Export) -> Self {
        let values = |channel: usize| {
            let defined = export.lanes & !export.garbage[channel];
            (0..64).map(|lane| has(defined, lane).then_some(export.values[channel][lane])).collect()
        };
        JsonExport {
            line: export.line,
            target: export.target.to_string(),
            lanes: lanes::hexadecimal(export.lanes),
            compressed: export.compressed,
            done: export.done,
            valid_mask: export.valid_mask,
            channels: std::array::from_fn(|channel| {
                has(export.enabled.into(), channel).then(|| values(channel))
            }),
        }
    }
}
