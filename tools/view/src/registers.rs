//! The registers that hand-written code left behind.

use std::fmt::{self, Write};

use anstyle::Style;
use isa_spec::{Reg, RegFile};
use simulator::RegisterReport;

use crate::series::Series;
use crate::{Element, lanes};

pub(crate) fn write(out: &mut impl Write, registers: &[RegisterReport], scc: Option<bool>) -> fmt::Result {
    let mut entries = Vec::new();
    let mut rest = registers;
    while let [register, others @ ..] = rest {
        if let Some((name, mask)) = others.first().and_then(|high| lane_mask(register, high)) {
            entries.push((name.to_string(), lanes::picture(mask).to_vec()));
            rest = &others[1..];
        } else {
            entries.push((register.reg.to_string(), describe(register)));
            rest = others;
        }
    }
    entries.extend(scc.map(|scc| ("scc".to_string(), vec![u8::from(scc).to_string()])));

    let bold = Style::new().bold();
    let width = entries.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    for (name, lines) in &entries {
        for (index, line) in lines.iter().enumerate() {
            writeln!(out, "{bold}{:width$}{bold:#}  {line}", if index == 0 { name } else { "" })?;
        }
    }
    Ok(())
}

/// The name and value of EXEC or VCC, if these are its two halves and neither is garbage.
fn lane_mask(low: &RegisterReport, high: &RegisterReport) -> Option<(Reg, u64)> {
    let is_half = |half: &RegisterReport, index| half.reg == Reg::scalar(index, 1) && half.garbage == 0;
    let mut masks = [Reg::EXEC, Reg::VCC].into_iter();
    let mask = masks.find(|mask| is_half(low, mask.index) && is_half(high, mask.index + 1))?;
    Some((mask, u64::from(*high.values.first()?) << 32 | u64::from(*low.values.first()?)))
}

fn describe(register: &RegisterReport) -> Vec<String> {
    let bytes: Vec<u8> = register.values.iter().flat_map(|value| value.to_le_bytes()).collect();
    let garbage: Vec<u8> = (0..bytes.len()).map(|byte| (register.garbage >> (byte / 4) & 1) as u8).collect();
    let series = Series::new(&bytes, &garbage, None);
    if register.reg.file == RegFile::Scalar {
        let (value, bits) = (series.list(0..1), Element::U32.show_bits(register.values[0].into()));
        return vec![if register.garbage != 0 || value == bits { value } else { format!("{bits}  {value}") }];
    }
    let rows = series.rows(usize::MAX);
    let label = |lanes| if lanes == 1 { "lane " } else { "lanes" };
    rows.iter().map(|row| format!("{} {:5}  {}", label(row.range.len()), row.place(), row.text)).collect()
}
