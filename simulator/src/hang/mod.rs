//! Proves that a work-group never ends.
//!
//! A wave is watched for one period of its loop, to see which state drifts. It then runs the period again
//! with that state marked unknown. If no branch depends on anything unknown, and nothing else has drifted
//! by the end, every later period must take the same path. A counter that ticks is unknown, and harmless
//! unless it reaches a branch.
//!
//! Memory that other waves can write is first taken as unknown too, which gives a proof that needs nothing
//! from them. Failing that, the wave is shown to spin for as long as certain bytes keep their values. That
//! is a hang once every wave that is left spins or waits, and none of them changes those bytes.

mod describe;
mod drift;
mod prover;

use std::collections::BTreeMap;

pub use describe::{hang_finding, out_of_steps};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::machine::Machine;
use crate::memory::{Memory, Space};
use crate::registers::Cell;
use crate::wave::{Group, Status};

/// A byte of memory.
type Byte = (Space, u64);

/// What a branch did throughout a period.
#[derive(Clone, Copy, Debug, Default)]
pub struct BranchRecord {
    pub target: u32,
    pub taken: bool,
    pub passed: bool,
    pub exec: u64,
}

/// The proof that a wave repeats one path for as long as the bytes that it depends on stay as they are.
#[derive(Clone, Debug, Default)]
pub struct Spin {
    pub wave: usize,
    /// The first and last instructions of the blocks on the path.
    pub blocks: BTreeMap<u32, u32>,
    pub branches: BTreeMap<u32, BranchRecord>,
    /// Every lane that is ever active.
    pub lanes: u64,
    pub has_barrier: bool,
    /// Registers that change from one period to the next.
    pub drifting: Vec<Cell>,
    /// Shared bytes, each with its value and the instruction that reads it.
    pub depends_on: FxHashMap<Byte, (u8, u32)>,
    pub changes: FxHashSet<Byte>,
    /// Spaces in which it writes to addresses that drift.
    pub scribbles: Vec<Space>,
}

impl Spin {
    /// Whether the global bytes that it depends on still have their values.
    pub fn still_holds(&self, memory: &Memory) -> bool {
        self.depends_on.iter().all(|(&(space, address), &(value, _))| {
            let region = match space {
                Space::Global => memory.region(address),
                Space::Gds => Some(&memory.gds),
                Space::Lds | Space::Scratch => return true,
            };
            region
                .and_then(|region| Some(region.read(region.offset(address, 1)?, 1).value))
                .is_none_or(|now| now == value.into())
        })
    }
}

/// Whether no spin changes a byte, in one of these spaces, that another depends on.
pub fn are_independent<'a>(spins: impl Iterator<Item = &'a Spin> + Clone, spaces: &[Space]) -> bool {
    // For each byte and space that is written: by which spin, or `None` if by several.
    let mut writers: FxHashMap<(Space, Option<u64>), Option<usize>> = FxHashMap::default();
    for (index, spin) in spins.clone().enumerate() {
        let bytes = spin.changes.iter().map(|&(space, address)| (space, Some(address)));
        for place in bytes.chain(spin.scribbles.iter().map(|&space| (space, None))) {
            writers.entry(place).and_modify(|writer| *writer = None).or_insert(Some(index));
        }
    }
    spins.enumerate().all(|(index, spin)| {
        let places = spin.depends_on.keys().filter(|(space, _)| spaces.contains(space));
        let mut places = places.flat_map(|&(space, address)| [(space, Some(address)), (space, None)]);
        places.all(|place| writers.get(&place).is_none_or(|&writer| writer == Some(index)))
    })
}

pub const GLOBAL_SPACES: [Space; 2] = [Space::Global, Space::Gds];

pub enum Probe {
    /// No other work-group can help. The first spin is the one to show.
    Hangs(Vec<Spin>),
    /// Only a write to global memory by another work-group can help.
    Waits(Vec<Spin>),
    /// Some wave is waiting for memory to change, and others may yet change it.
    Polls,
    Unknown,
}

/// How much a probe may run. All of it is real progress, so only its slowness is lost.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// Instructions of each wave at nearly full speed.
    pub quick: u64,
    /// Instructions of each wave under close watch.
    pub careful: u64,
    /// The work-group's step count must not pass this.
    pub limit: u64,
}

/// Tries to prove that a work-group is stuck, starting with a wave that is ready.
pub fn probe(machine: &mut Machine, group: &mut Group, first: usize, allowance: Allowance) -> Probe {
    match probe_once(machine, group, first, allowance) {
        // A wave that was proved early may have been freed while the others settled down, so look again.
        Probe::Hangs(spins) if !spins[0].depends_on.is_empty() => {
            probe_once(machine, group, first, allowance)
        }
        outcome => outcome,
    }
}

fn probe_once(machine: &mut Machine, group: &mut Group, first: usize, allowance: Allowance) -> Probe {
    let mut spins: Vec<Spin> = Vec::new();
    let is_shut_out = |group: &Group, wave: usize, spins: &[Spin]| match group.waves[wave].status {
        Status::Ended => true,
        Status::AtBarrier => spins.iter().any(|spin| !spin.has_barrier),
        Status::Ready | Status::Stopped => false,
    };
    for wave in (first..group.waves.len()).chain(0..first) {
        if is_shut_out(group, wave, &spins) {
            continue;
        }
        let waiting = spins.iter().any(|spin| !spin.has_barrier);
        match prover::prove(machine, group, wave, allowance, !waiting) {
            Ok(spin) if spin.depends_on.is_empty() => return Probe::Hangs(vec![spin]),
            Ok(spin) => spins.push(spin),
            Err(_) if !spins.is_empty() && is_shut_out(group, wave, &spins) => {}
            Err(failure) => {
                return if failure.polls || !spins.is_empty() { Probe::Polls } else { Probe::Unknown };
            }
        }
    }
    let lds = &group.lds.region;
    let mut bytes =
        spins.iter().flat_map(|spin| &spin.depends_on).filter(|((space, _), _)| *space == Space::Lds);
    let lds_holds = bytes.all(|(&(_, address), &(value, _))| {
        lds.offset(address, 1).is_none_or(|at| lds.read(at, 1).value == value.into())
    });
    let memory = &machine.dispatch.memory;
    let is_stuck = lds_holds
        && spins.iter().all(|spin| spin.still_holds(memory))
        && are_independent(spins.iter(), &[Space::Lds, Space::Global, Space::Gds]);
    let needs_others =
        spins.iter().flat_map(|spin| spin.depends_on.keys()).any(|(space, _)| GLOBAL_SPACES.contains(space));
    match spins.is_empty() {
        true => Probe::Unknown,
        false if !is_stuck => Probe::Polls,
        false if needs_others && machine.dispatch.group_count() > 1 => Probe::Waits(spins),
        false => Probe::Hangs(spins),
    }
}
