//! Chip models: the numbers that the cycle model needs, read from RON. docs/timing.md explains each.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use isa_spec::{Cost, Family, Feature, Spec, Target};
use ron::Value;
use serde::Deserialize;

use super::plan::TURN;

/// Raise it when a file that was valid would mean something else, and keep reading the older ones.
const VERSION: u32 = 1;

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../chips/", $name, ".ron")))),*]
    };
}

/// Oldest first.
const BUILT_IN: [(&str, &str); 10] = built_in![
    "tahiti",
    "hawaii",
    "fiji",
    "polaris10",
    "vega10",
    "vega20",
    "mi100",
    "mi210",
    "mi300a",
    "mi300x"
];

/// Times are in cycles.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chip {
    pub(super) name: String,
    pub(super) processors: Vec<String>,
    pub(super) compute_units: u32,
    pub(super) clock_mhz: u32,
    /// How fast waves and work-groups are launched, over the whole chip.
    pub(super) waves_per_cycle: f64,
    #[serde(default = "unlimited_rate")]
    pub(super) groups_per_cycle: f64,
    pub(super) capacity: Capacity,
    pub(super) rates: Rates,
    pub(super) delays: Delays,
    pub(super) lds: Lds,
    pub(super) line_bytes: u32,
    pub(super) scalar_cache: ScalarCache,
    pub(super) l1: L1,
    pub(super) caches: Vec<SharedCache>,
    pub(super) dram: Dram,
}

/// Waves and registers are counted for a SIMD, and the rest for a compute unit.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capacity {
    pub waves: u32,
    pub vgprs: u32,
    pub vgpr_granule: u32,
    pub sgprs: u32,
    pub sgpr_granule: u32,
    pub lds_bytes: u32,
    pub lds_granule: u32,
    pub barriers: u32,
}

/// For how long each class of instruction holds the vector ALU.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    pub convert: u32,
    pub fma: u32,
    pub integer_multiply: u32,
    pub transcendental: u32,
    /// The three helpers of an f32 division.
    #[serde(default = "quarter_rate")]
    pub division: u32,
    pub int64: u32,
    pub f64: u32,
    pub f64_multiply: u32,
    pub f64_transcendental: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delays {
    pub taken_branch: u32,
    pub flag_to_branch: u32,
    pub vector_to_scalar: u32,
    pub barrier: u32,
    /// From a free slot to the first instruction of the next wave in it.
    pub launch: u32,
    /// Between atomics on one address.
    pub atomic: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lds {
    pub latency: u32,
    /// How much work can be waiting before a wave is held up.
    pub queue: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScalarCache {
    pub bytes: u32,
    pub latency: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L1 {
    pub bytes: u32,
    pub latency: u32,
    pub store_latency: u32,
    /// To move a line from or to L2.
    pub fill_cycles: u32,
    pub image_cycles: u32,
    /// Lanes of a quad that need one of its four banks take turns.
    #[serde(default = "yes")]
    pub bank_conflicts: bool,
    pub queue: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedCache {
    /// The size and the rate are those of one copy.
    pub copies: u32,
    pub bytes: u32,
    pub latency: u32,
    pub bytes_per_cycle: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dram {
    pub latency: u32,
    /// What full load adds to that.
    pub crowding: u32,
    pub read_gb_per_s: u32,
    pub write_gb_per_s: u32,
    /// How much longer everything takes when reads and writes are mixed, as a fraction.
    pub turnaround: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ChipError(String);

// For the fields that files may leave out, because the first ones had none.
fn unlimited_rate() -> f64 {
    1024.0
}

fn quarter_rate() -> u32 {
    4 * TURN
}

fn yes() -> bool {
    true
}

/// The longest latency or delay that a file may give.
const LONGEST: u32 = 10_000;

macro_rules! within {
    ($range:expr; $($field:expr),*) => {
        $(check_range(stringify!($field), $field, $range)?;)*
    };
}

/// A wave issues only when its turn comes.
macro_rules! in_turns {
    ($least:expr; $($field:expr),*) => {
        within!($least..=LONGEST; $($field),*);
        $(require($field.is_multiple_of(TURN), format!("`{}` must be a multiple of {TURN}", stringify!($field)))?;)*
    };
}

impl Chip {
    /// How many cycles an instruction keeps the vector ALU busy, if it runs there.
    pub fn vector_cycles(&self, spec: &Spec) -> Option<u32> {
        Some(match spec.cost {
            Cost::QuarterRate if spec.mnemonic.starts_with("v_div_") => self.rates.division,
            Cost::Valu | Cost::Interpolation => TURN,
            Cost::Convert => self.rates.convert,
            Cost::Fma => self.rates.fma,
            Cost::IntegerMultiply => self.rates.integer_multiply,
            Cost::QuarterRate | Cost::Transcendental => self.rates.transcendental,
            Cost::Int64 => self.rates.int64,
            Cost::F64 => self.rates.f64,
            Cost::F64Multiply => self.rates.f64_multiply,
            Cost::F64Transcendental => self.rates.f64_transcendental,
            _ => return None,
        })
    }

    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    pub fn built_in(name: &str) -> Option<Chip> {
        static PARSED: [OnceLock<Chip>; BUILT_IN.len()] = [const { OnceLock::new() }; _];
        let index = built_in_index(name)?;
        let parse = || Chip::parse(BUILT_IN[index].1).expect("the built-in chips are valid");
        Some(PARSED[index].get_or_init(parse).clone())
    }

    /// The built-in chip that is a processor, or else is most like it.
    pub fn for_target(target: &Target) -> Chip {
        let is_fast = target.has(Feature::FastFma);
        let name = match target.family {
            Family::Gfx6 if is_fast => "tahiti",
            Family::Gfx7 if is_fast => "hawaii",
            Family::Gfx6 | Family::Gfx7 | Family::Gfx8 => "fiji",
            Family::Gfx900 => "vega10",
            Family::Gfx906 => "vega20",
            Family::Gfx908 => "mi100",
            Family::Gfx90a => "mi210",
            Family::Gfx942 | Family::Gfx950 => "mi300x",
        };
        Chip::built_in(name).expect("each family has a built-in chip")
    }

    pub fn parse(text: &str) -> Result<Chip, ChipError> {
        let chip: Chip =
            serde_path_to_error::deserialize(fields(text)?).map_err(|error| ChipError(error.to_string()))?;
        chip.check_core().and_then(|()| chip.check_memory()).map(|()| chip)
    }

    fn check_core(&self) -> Result<(), ChipError> {
        let Chip { capacity, rates, delays, .. } = self;
        within!(1..=1024; self.compute_units);
        within!(1..=10_000; self.clock_mhz);
        within!(0.01..=unlimited_rate(); self.waves_per_cycle, self.groups_per_cycle);
        within!(1..=16; capacity.waves);
        within!(1..=4096; capacity.vgprs, capacity.vgpr_granule, capacity.sgprs, capacity.sgpr_granule);
        within!(1..=1 << 20; capacity.lds_bytes, capacity.lds_granule, capacity.barriers);
        within!(0..=LONGEST; delays.barrier, delays.launch, delays.atomic);
        in_turns!(TURN; rates.convert, rates.fma, rates.integer_multiply, rates.transcendental, rates.int64);
        in_turns!(TURN; rates.division, rates.f64, rates.f64_multiply, rates.f64_transcendental, delays.taken_branch);
        in_turns!(0; delays.flag_to_branch, delays.vector_to_scalar);
        Ok(())
    }

    fn check_memory(&self) -> Result<(), ChipError> {
        let Chip { lds, scalar_cache, l1, dram, .. } = self;
        require([64, 128, 256].contains(&self.line_bytes), "`line_bytes` must be 64, 128 or 256")?;
        require((1..=3).contains(&self.caches.len()), "`caches` must list one to three levels")?;
        within!(1024..=1 << 20; scalar_cache.bytes, l1.bytes);
        within!(TURN..=LONGEST; lds.latency, scalar_cache.latency, l1.latency, l1.store_latency, dram.latency);
        within!(0..=LONGEST; lds.queue, l1.queue, l1.fill_cycles, l1.image_cycles, dram.crowding);
        within!(1..=100_000; dram.read_gb_per_s, dram.write_gb_per_s);
        within!(0.0..=10.0; dram.turnaround);
        for caches in &self.caches {
            within!(1..=64; caches.copies);
            within!(1024..=(1 << 30) / caches.copies; caches.bytes);
            within!(TURN..=LONGEST; caches.latency);
            within!(1..=1 << 16; caches.bytes_per_cycle);
        }
        Ok(())
    }
}

fn require(holds: bool, message: impl Into<String>) -> Result<(), ChipError> {
    if holds { Ok(()) } else { Err(ChipError(message.into())) }
}

fn check_range<T: PartialOrd + std::fmt::Display>(
    field: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), ChipError> {
    let (field, least, most) = (field.trim_start_matches("self."), range.start(), range.end());
    require(range.contains(&value), format!("`{field}` is {value}, and must be from {least} to {most}"))
}

fn built_in_index(name: &str) -> Option<usize> {
    BUILT_IN.iter().position(|(known, _)| known.eq_ignore_ascii_case(name))
}

/// The fields of a file, laid over those of the chip that it is like.
fn fields(text: &str) -> Result<Value, ChipError> {
    let parsed = ron::from_str(text).map_err(|error| {
        ChipError(format!("line {}, column {}: {}", error.span.start.line, error.span.start.col, error.code))
    })?;
    let Value::Map(mut map) = parsed else {
        return Err(ChipError(format!(
            r#"a chip looks like (version: {VERSION}, name: "mine", like: "mi210")"#
        )));
    };
    let mut take = |field: &str| map.remove(&Value::String(field.into()));
    match take("version").map(Value::into_rust::<u32>) {
        Some(Ok(VERSION)) => {}
        Some(Ok(other)) => {
            return Err(ChipError(format!("it has version {other}, and this sim reads version {VERSION}")));
        }
        _ => return Err(ChipError(format!("it does not state its format: add `version: {VERSION},`"))),
    }
    let Some(like) = take("like") else { return Ok(Value::Map(map)) };
    let names = || Chip::names().collect::<Vec<_>>().join(", ");
    let base = like.into_rust::<String>().ok().and_then(|name| built_in_index(&name));
    let base = base.ok_or_else(|| ChipError(format!("`like` must name a built-in chip: {}", names())))?;
    require(map.get(&Value::String("name".into())).is_some(), "it has no `name`")?;
    Ok(overlay(fields(BUILT_IN[base].1)?, Value::Map(map)))
}

fn overlay(base: Value, changes: Value) -> Value {
    match (base, changes) {
        (Value::Map(mut base), Value::Map(changes)) => {
            for (field, change) in changes {
                let old = base.remove(&field).unwrap_or(Value::Unit);
                base.insert(field, overlay(old, change));
            }
            Value::Map(base)
        }
        (_, change) => change,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_number_has_a_source_or_is_a_guess() {
        const TAGS: [&str; 14] = [
            "OCL", "CLRX", "COAL", "PROF", "LLVM", "MT4G", "RRZE", "PERF", "WP", "ROCM", "TPU", "PEAK",
            "fitted", "guess",
        ];
        for (name, text) in BUILT_IN {
            assert_eq!(Chip::built_in(name).unwrap().name, name);
            for line in text.lines() {
                let (code, comment) = line.split_once("//").unwrap_or((line, ""));
                let is_number = |value: &str| value.starts_with(|c: char| c.is_ascii_digit());
                let has_number = code.split(": ").skip(1).any(is_number) && !code.contains("version");
                assert!(!has_number || TAGS.iter().any(|tag| comment.contains(tag)), "{name}: {line}");
            }
        }
    }
}
