//! What the cycle model found, as data.

use std::collections::BTreeMap;
use std::ops::Range;

use strum::VariantArray;

use super::cache::Cache;
use super::plan::{Alu, Path, Plan, Plans, Step, TURN, Work};
use super::unit::{ComputeUnit, SIMDS};
use super::{Occupancy, Shared};
use crate::lanes::LANES;

/// Why a wave does not issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub enum Stall {
    /// Other waves have the unit.
    VectorAlu,
    ScalarAlu,
    MatrixUnit,
    /// The pipeline takes no more instructions.
    LdsQueue,
    MemoryQueue,
    /// It waits for a counter to come down.
    VectorMemory,
    Lds,
    ScalarMemory,
    Barrier,
    /// A jump fetches new instructions.
    Branch,
    /// A scalar instruction or a branch comes right after what it depends on.
    Dependency,
    /// `s_nop` and `s_sleep`.
    Nop,
}

/// What all waves together did on one line of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineTiming {
    pub line: u32,
    pub instructions: u64,
    /// How many of those use the vector ALU, and their active lanes.
    pub vector_instructions: u64,
    pub lanes: u64,
    pub issue_cycles: u64,
    pub stall_cycles: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CacheUse {
    pub name: String,
    /// Counted in lines.
    pub accesses: u64,
    pub misses: u64,
}

/// A wave in its slot, for some cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub unit: u32,
    pub slot: u32,
    pub group: u64,
    pub wave: u32,
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// The SIMD, and the slot's number within it.
    pub fn place(&self) -> (u32, u32) {
        (self.slot % SIMDS as u32, self.slot / SIMDS as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub span: Span,
    pub cause: Stall,
    /// An index into `Program::insts`.
    pub inst: u32,
}

/// The first waves to end, and the first long waits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    pub waves: Vec<Span>,
    pub waits: Vec<Wait>,
    /// There were more than [`Timeline::MOST`] of either.
    pub is_cut_short: bool,
}

impl Timeline {
    pub const MOST: usize = 250_000;
    pub const SHORTEST_WAIT: u64 = 32;

    #[inline(never)]
    pub(super) fn add_wait(&mut self, span: Span, cause: Stall, inst: u32) {
        if span.end - span.start >= Self::SHORTEST_WAIT {
            self.is_cut_short |= !push_bounded(&mut self.waits, Wait { span, cause, inst });
        }
    }
}

fn push_bounded<T>(items: &mut Vec<T>, item: T) -> bool {
    let has_room = items.len() < Timeline::MOST;
    items.extend(has_room.then_some(item));
    has_room
}

#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    pub chip: String,
    /// The processor that the code is for, if the chip is not one.
    pub stands_in_for: Option<&'static str>,
    pub clock_mhz: u32,
    /// From the first instruction of the first wave to the end of the last.
    pub cycles: u64,
    pub occupancy: Occupancy,
    pub compute_units: u32,
    pub compute_units_used: u32,
    /// The cycles for which waves were resident, summed. Issue and stall cycles add up to it.
    pub wave_cycles: u64,
    pub stalls: Vec<(Stall, u64)>,
    /// The share of the cycles for which each unit was busy, in the compute units that were used.
    pub units: Vec<(String, f64)>,
    pub caches: Vec<CacheUse>,
    /// The lines that ran, in order.
    pub lines: Vec<LineTiming>,
    pub timeline: Option<Timeline>,
}

/// What is counted as the model runs.
#[derive(Default)]
pub(super) struct Tally {
    pub stalls: [u64; Stall::VARIANTS.len()],
    pub timeline: Option<Timeline>,
    pub groups: u64,
    wave_cycles: u64,
    /// The first wave's first instruction, and the end of the last wave.
    pub start: u64,
    pub end: u64,
}

impl Tally {
    pub fn new(has_timeline: bool) -> Tally {
        Tally { timeline: has_timeline.then(Timeline::default), ..Tally::default() }
    }

    fn cycles(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// With its times counted from the start.
    fn into_timeline(self) -> Option<Timeline> {
        let mut timeline = self.timeline?;
        for span in timeline.waves.iter_mut().chain(timeline.waits.iter_mut().map(|wait| &mut wait.span)) {
            (span.start, span.end) = (span.start - self.start, span.end - self.start);
        }
        Some(timeline)
    }

    pub fn add_wave(&mut self, life: Range<u64>, span: &Span, ends_group: bool) {
        self.groups += u64::from(ends_group);
        self.wave_cycles += life.end - life.start;
        self.end = self.end.max(life.end);
        if let Some(timeline) = &mut self.timeline {
            timeline.is_cut_short |= !push_bounded(&mut timeline.waves, Span { end: life.end, ..*span });
        }
    }
}

impl Timing {
    pub(super) fn new(shared: Shared, units: &[ComputeUnit]) -> Timing {
        let lines = lines(&shared);
        let stalls = stalls(&shared);
        let (utilisation, caches) = (utilisation(&shared, units), caches(&shared, units));
        let processor = shared.feed.dispatch().program.target.name;
        let Shared { chip, occupancy, tally, .. } = shared;
        Timing {
            chip: chip.name.clone(),
            stands_in_for: chip.processors.iter().all(|name| name != processor).then_some(processor),
            clock_mhz: chip.clock_mhz,
            cycles: tally.cycles(),
            occupancy,
            compute_units: chip.compute_units,
            compute_units_used: units.len() as u32,
            wave_cycles: tally.wave_cycles,
            stalls,
            units: utilisation,
            caches,
            lines,
            timeline: tally.into_timeline(),
        }
    }

    pub fn note(&self) -> Option<String> {
        let chip = &self.chip;
        self.stands_in_for.map(|code| format!("the code is for {code}, and is timed as if {chip} ran it"))
    }

    /// The cycles in which waves issued, summed.
    pub fn issue_cycles(&self) -> u64 {
        self.lines.iter().map(|line| line.issue_cycles).sum()
    }

    pub fn seconds(&self) -> f64 {
        self.cycles as f64 / (f64::from(self.clock_mhz) * 1e6)
    }

    /// How many waves an average SIMD of the compute units in use held.
    pub fn mean_waves_per_simd(&self) -> f64 {
        self.wave_cycles as f64
            / (self.cycles.max(1) as f64 * f64::from(self.compute_units_used) * SIMDS as f64)
    }

    /// The share of lanes that were active in vector ALU instructions, if there were any.
    pub fn lane_utilisation(&self) -> Option<f64> {
        let sum = |field: fn(&LineTiming) -> u64| self.lines.iter().map(field).sum();
        LineTiming {
            vector_instructions: sum(|line| line.vector_instructions),
            lanes: sum(|line| line.lanes),
            ..LineTiming::default()
        }
        .lane_utilisation()
    }
}

impl LineTiming {
    pub fn lane_utilisation(&self) -> Option<f64> {
        (self.vector_instructions > 0)
            .then(|| self.lanes as f64 / (self.vector_instructions * LANES as u64) as f64)
    }
}

fn jump_cycles(shared: &Shared, jumps: u64) -> u64 {
    jumps * u64::from(shared.chip.delays.taken_branch - TURN)
}

fn lines(shared: &Shared) -> Vec<LineTiming> {
    let (Plans { plans, steps, .. }, insts) = (&shared.feed.plans, &shared.feed.dispatch().program.insts);
    let mut lines: BTreeMap<u32, LineTiming> = BTreeMap::new();
    let mut add = |inst: u32, change: &dyn Fn(&mut LineTiming)| {
        let line = insts[inst as usize].line;
        change(lines.entry(line).or_insert(LineTiming { line, ..LineTiming::default() }));
    };
    for plan in plans {
        for (inst, price) in plan.insts.clone().zip(&plan.prices) {
            let is_vector = u64::from(matches!(price.work, Work::Compute(Alu::Vector | Alu::Matrix)));
            add(inst, &|line| {
                line.instructions += plan.runs;
                line.vector_instructions += is_vector * plan.runs;
                line.lanes += is_vector * plan.lanes;
                line.issue_cycles += plan.runs * u64::from(price.issue);
                line.stall_cycles += plan.runs * u64::from(price.delay.1);
            });
        }
        add(plan.insts.end - 1, &|line| line.stall_cycles += jump_cycles(shared, plan.jumps));
        let own = steps[plan.first_step as usize..].split_inclusive(|step| step.is_last).next();
        for (inst, cycles) in own.into_iter().flatten().flat_map(|step| shared_out(step, plan)) {
            add(inst, &|line| line.stall_cycles += cycles);
        }
    }
    lines.into_values().collect()
}

/// A run of instructions waits for its ALU once. Each is charged for that by how long it holds the ALU.
fn shared_out(step: &Step, plan: &Plan) -> Vec<(u32, u64)> {
    if !matches!(step.work, Work::Compute(_)) {
        return vec![(step.inst, step.stalled)];
    }
    let (mut cycles_left, mut busy_left, mut shares) = (step.stalled, u64::from(step.busy), Vec::new());
    for (inst, price) in (step.inst..).zip(&plan.prices[(step.inst - plan.insts.start) as usize..]) {
        let Some(share) = (cycles_left * u64::from(price.busy)).checked_div(busy_left) else { break };
        shares.push((inst, share));
        (cycles_left, busy_left) = (cycles_left - share, busy_left - u64::from(price.busy));
    }
    shares
}

fn stalls(shared: &Shared) -> Vec<(Stall, u64)> {
    let mut stalls = shared.tally.stalls;
    for plan in &shared.feed.plans.plans {
        stalls[Stall::Branch as usize] += jump_cycles(shared, plan.jumps);
        for (cause, cycles) in plan.prices.iter().map(|price| price.delay) {
            stalls[cause as usize] += plan.runs * u64::from(cycles);
        }
    }
    Stall::VARIANTS.iter().copied().zip(stalls).collect()
}

fn shared_cache_name(level: usize) -> String {
    format!("L{}", level + 2)
}

fn utilisation(shared: &Shared, units: &[ComputeUnit]) -> Vec<(String, f64)> {
    let mut alus = [0; 3];
    for plan in &shared.feed.plans.plans {
        for price in &plan.prices {
            let alu = match price.work {
                Work::Compute(alu) => alu,
                Work::Transfer(transfer) if transfer.path == Path::Scalar => Alu::Scalar,
                _ => continue,
            };
            alus[alu as usize] += plan.runs * u64::from(price.busy);
        }
    }
    let per_unit = |cycles: u64| cycles as f64 / units.len() as f64;
    let per_simd = |alu: Alu| per_unit(alus[alu as usize]) / SIMDS as f64;
    let own = [
        ("vector ALU", per_simd(Alu::Vector)),
        ("scalar ALU", per_simd(Alu::Scalar)),
        ("matrix unit", per_simd(Alu::Matrix)),
        ("LDS", per_unit(units.iter().map(|unit| unit.pipelines.lds_busy).sum())),
        ("vector memory", per_unit(units.iter().map(|unit| unit.pipelines.vector_busy).sum())),
    ];
    let levels =
        shared.memory.levels().enumerate().map(|(level, (_, busy))| (shared_cache_name(level), busy));
    let all = own.map(|(name, busy)| (name.to_string(), busy)).into_iter().chain(levels);
    all.chain([
        ("DRAM".to_string(), shared.memory.dram_busy_cycles()),
        ("dispatcher".to_string(), shared.dispatcher.busy_cycles()),
    ])
    .map(|(name, busy)| (name, (busy / shared.tally.cycles().max(1) as f64).min(1.0)))
    .collect()
}

fn caches(shared: &Shared, units: &[ComputeUnit]) -> Vec<CacheUse> {
    fn total<'a>(name: String, copies: impl Iterator<Item = &'a Cache>) -> CacheUse {
        let (accesses, misses) =
            copies.fold((0, 0), |sum, cache| (sum.0 + cache.accesses, sum.1 + cache.misses));
        CacheUse { name, accesses, misses }
    }
    let own = [
        total("scalar".into(), units.iter().map(|unit| &unit.pipelines.scalar_cache)),
        total("L1".into(), units.iter().map(|unit| &unit.pipelines.l1)),
    ];
    let levels = shared.memory.levels().enumerate();
    own.into_iter()
        .chain(levels.map(|(level, (copies, _))| total(shared_cache_name(level), copies)))
        .collect()
}
