//! What the cycle model found: a summary, the annotated assembly, and the same as JSON.

use std::collections::BTreeMap;
use std::fmt;

use difftest::Cycles;
use serde::Serialize;
use simulator::timing::{Limit, LineTiming, Stall, Timing};

use crate::text::{grouped, write_table};
use crate::{Source, counted, listed, printable};

const HOTTEST_LINES: usize = 5;
pub(crate) const ISSUING: &str = "issuing";

pub struct TimingView<'a> {
    pub timing: &'a Timing,
    pub source: &'a Source,
    /// Show every line that ran, and not only the hottest.
    pub annotate: bool,
}

/// A cause's key in JSON, and its name for people.
pub(crate) fn stall_names(stall: Stall) -> (&'static str, &'static str) {
    match stall {
        Stall::VectorAlu => ("vector_alu", "vector ALU busy"),
        Stall::ScalarAlu => ("scalar_alu", "scalar ALU busy"),
        Stall::MatrixUnit => ("matrix_unit", "matrix unit busy"),
        Stall::LdsQueue => ("lds_queue", "LDS busy"),
        Stall::MemoryQueue => ("memory_queue", "vector memory busy"),
        Stall::VectorMemory => ("vector_memory", "waiting for vector memory"),
        Stall::Lds => ("lds", "waiting for LDS"),
        Stall::ScalarMemory => ("scalar_memory", "waiting for scalar memory"),
        Stall::Barrier => ("barrier", "at barriers"),
        Stall::Branch => ("branch", "taken branches"),
        Stall::Dependency => ("dependency", "scalar dependencies"),
        Stall::Nop => ("nop", "s_nop and s_sleep"),
    }
}

pub(crate) fn limit_names(limit: Limit) -> (&'static str, &'static str) {
    match limit {
        Limit::WaveSlots => ("wave_slots", "wave slots"),
        Limit::Vgprs => ("vgprs", "VGPRs"),
        Limit::Sgprs => ("sgprs", "SGPRs"),
        Limit::Lds => ("lds", "LDS"),
        Limit::Barriers => ("barriers", "barriers"),
        Limit::GroupSize => ("group_size", "the work-group size"),
    }
}

fn percent(share: f64) -> String {
    match share {
        ..0.005 if share > 0.0 => "<1%".into(),
        0.995..1.0 => ">99%".into(),
        _ => format!("{:.0}%", 100.0 * share),
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        1e-3.. => format!("{:.2} ms", seconds * 1e3),
        _ => format!("{:.2} us", seconds * 1e6),
    }
}

fn cycles(line: &LineTiming) -> u64 {
    line.issue_cycles + line.stall_cycles
}

impl TimingView<'_> {
    fn share(&self, wave_cycles: u64) -> String {
        percent(wave_cycles as f64 / self.timing.wave_cycles.max(1) as f64)
    }

    fn write_summary(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Timing { occupancy, clock_mhz, compute_units, compute_units_used, .. } = self.timing;
        let (timing, chip) = (self.timing, printable(&self.timing.chip));
        writeln!(
            f,
            "time       {}, {} on {chip} at {clock_mhz} MHz, using {compute_units_used} of {compute_units} compute units",
            counted(timing.cycles, "cycle"),
            duration(timing.seconds()),
        )?;
        writeln!(
            f,
            "occupancy  {} of {} waves per SIMD, limited by {}; {:.2} on average",
            occupancy.waves_per_simd(),
            occupancy.wave_slots_per_simd,
            limit_names(occupancy.limit).1,
            timing.mean_waves_per_simd(),
        )?;
        let lds = counted(occupancy.lds_bytes.into(), "byte");
        writeln!(f, "allocated  {} VGPRs, {} SGPRs, {lds} of LDS", occupancy.vgprs, occupancy.sgprs)?;
        if let Some(share) = timing.lane_utilisation() {
            writeln!(f, "lanes      {} active in vector ALU instructions", percent(share))?;
        }
        let busy = timing.units.iter().filter(|(_, share)| *share > 0.0);
        write_list(f, "busy", busy.map(|(name, share)| format!("{name} {}", percent(*share))))?;
        let caches = timing.caches.iter().filter(|cache| cache.accesses > 0);
        let hits = caches.map(|cache| {
            format!("{} {}", cache.name, percent(1.0 - cache.misses as f64 / cache.accesses as f64))
        });
        write_list(f, "cache hits", hits)?;
        self.write_stalls(f)
    }

    fn write_stalls(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let issuing = self.timing.issue_cycles();
        let stalls = self.timing.stalls.iter().map(|&(stall, cycles)| (stall_names(stall).1, cycles));
        let mut parts: Vec<_> =
            stalls.chain([(ISSUING, issuing)]).filter(|&(_, cycles)| cycles > 0).collect();
        parts.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        for (index, (name, cycles)) in parts.into_iter().enumerate() {
            writeln!(
                f,
                "{:<10} {:>4} {name}",
                if index == 0 { "wave time" } else { "" },
                self.share(cycles)
            )?;
        }
        Ok(())
    }

    fn write_lines(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut lines: Vec<&LineTiming> = self.timing.lines.iter().collect();
        if !self.annotate {
            lines.sort_by_key(|line| std::cmp::Reverse(cycles(line)));
            lines.truncate(HOTTEST_LINES);
        }
        let mut rows = vec![(["line", "count", "lanes", "issue", "stall", "time"].map(String::from), "")];
        let mut previous = 0;
        for line in lines {
            let above = self.source.line(line.line.saturating_sub(1)).filter(|_| previous + 1 < line.line);
            let label = above.filter(|text| {
                self.annotate && text.split(';').next().unwrap_or("").trim_end().ends_with(':')
            });
            rows.extend(label.map(|text| (Default::default(), text)));
            let cells = [
                line.line.to_string(),
                grouped(line.instructions),
                line.lane_utilisation().map(percent).unwrap_or_default(),
                grouped(line.issue_cycles),
                grouped(line.stall_cycles),
                self.share(cycles(line)),
            ];
            rows.push((cells, self.source.line(line.line).unwrap_or("")));
            previous = line.line;
        }
        let shown = |(cells, text): (_, &str)| (cells, printable(&text.replace('\t', "  ")));
        write_table(f, &rows.into_iter().map(shown).collect::<Vec<_>>())
    }
}

fn write_list(f: &mut fmt::Formatter, title: &str, items: impl Iterator<Item = String>) -> fmt::Result {
    let list = listed(items, usize::MAX);
    if list.is_empty() { Ok(()) } else { writeln!(f, "{title:<10} {list}") }
}

impl fmt::Display for TimingView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f)?;
        self.write_summary(f)?;
        writeln!(f)?;
        self.write_lines(f)
    }
}

#[derive(Serialize)]
pub(crate) struct JsonTiming<'a> {
    chip: &'a str,
    seconds: f64,
    compute_units_used: u32,
    waves_per_simd: f64,
    mean_waves_per_simd: f64,
    limited_by: &'static str,
    vgprs: u32,
    sgprs: u32,
    lds_bytes: u32,
    lane_utilisation: Option<f64>,
    busy: BTreeMap<String, f64>,
    caches: BTreeMap<String, JsonCache>,
    wave_cycles: u64,
    stalls: BTreeMap<&'static str, u64>,
    lines: Vec<JsonLineTiming>,
}

/// The sums over the launches of one version of a function.
#[derive(Serialize)]
pub(crate) struct JsonCycles {
    chip: String,
    waves_per_simd: f64,
    limited_by: &'static str,
    vgprs: u32,
    sgprs: u32,
    lds_bytes: u32,
    wave_cycles: u64,
    stalls: BTreeMap<&'static str, u64>,
}

impl JsonCycles {
    pub(crate) fn new(Cycles { chip, issuing, stalls, occupancy, .. }: Cycles) -> Self {
        JsonCycles {
            chip,
            waves_per_simd: occupancy.waves_per_simd(),
            limited_by: limit_names(occupancy.limit).0,
            vgprs: occupancy.vgprs,
            sgprs: occupancy.sgprs,
            lds_bytes: occupancy.lds_bytes,
            wave_cycles: issuing + stalls.values().sum::<u64>(),
            stalls: stalls.into_iter().map(|(stall, cycles)| (stall_names(stall).0, cycles)).collect(),
        }
    }
}

#[derive(Serialize)]
struct JsonCache {
    accesses: u64,
    misses: u64,
}

#[derive(Serialize)]
struct JsonLineTiming {
    line: u32,
    count: u64,
    issue: u64,
    stall: u64,
}

impl<'a> JsonTiming<'a> {
    pub(crate) fn new(timing: &'a Timing) -> Self {
        let key = |name: &str| name.to_lowercase().replace(' ', "_");
        let caches = timing.caches.iter();
        let lines = timing.lines.iter().map(|line| JsonLineTiming {
            line: line.line,
            count: line.instructions,
            issue: line.issue_cycles,
            stall: line.stall_cycles,
        });
        JsonTiming {
            chip: &timing.chip,
            seconds: timing.seconds(),
            compute_units_used: timing.compute_units_used,
            waves_per_simd: timing.occupancy.waves_per_simd(),
            mean_waves_per_simd: timing.mean_waves_per_simd(),
            limited_by: limit_names(timing.occupancy.limit).0,
            vgprs: timing.occupancy.vgprs,
            sgprs: timing.occupancy.sgprs,
            lds_bytes: timing.occupancy.lds_bytes,
            lane_utilisation: timing.lane_utilisation(),
            busy: timing.units.iter().map(|(name, share)| (key(name), *share)).collect(),
            caches: caches
                .map(|cache| (key(&cache.name), JsonCache { accesses: cache.accesses, misses: cache.misses }))
                .collect(),
            wave_cycles: timing.wave_cycles,
            stalls: timing.stalls.iter().map(|&(stall, cycles)| (stall_names(stall).0, cycles)).collect(),
            lines: lines.collect(),
        }
    }
}
