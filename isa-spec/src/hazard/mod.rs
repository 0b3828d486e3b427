//! The table of wait-state hazards: pairs of instructions that hardware does not interlock.

mod port;
mod sort;

use std::sync::LazyLock;

use port::Port;
pub use port::Resource;
use sort::{Sort, Sorts};

use crate::{Cost, Direction, Family, Feature, Flag, Format, Generation, Inst, Reg, Target, Use};

include!(concat!(env!("OUT_DIR"), "/hazards.rs"));

/// A bit for each row of the table.
type Rules = u128;
const _: () = assert!(HAZARDS.len() <= Rules::BITS as usize);

/// For each sort, the rules that have it first, and those that have it second.
static RULES_OF_SORT: [[Rules; 2]; Sorts::MOST] = {
    let mut rules = [[0; 2]; Sorts::MOST];
    let mut pair = 0;
    while pair < Sorts::MOST * HAZARDS.len() {
        let (sort, index) = (pair % Sorts::MOST, pair / Sorts::MOST);
        rules[sort][0] |= (HAZARDS[index].first.has(sort) as Rules) << index;
        rules[sort][1] |= (HAZARDS[index].second.has(sort) as Rules) << index;
        pair += 1;
    }
    rules
};

/// For each family, the rules that it has.
static RULES_OF_FAMILY: LazyLock<[Rules; Family::COUNT]> = LazyLock::new(|| {
    let mut rules = [0; Family::COUNT];
    for (index, hazard) in HAZARDS.iter().enumerate() {
        for &(first, last, _) in hazard.waits {
            rules[first as usize..=last as usize].iter_mut().for_each(|rules| *rules |= 1 << index);
        }
    }
    rules
});

fn each_bit(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

/// A rule: what the first instruction leaves may not be used by the second until some wait states have passed.
#[derive(Debug)]
pub struct Hazard {
    first: Sorts,
    leaves: Port,
    second: Sorts,
    uses: Port,
    unless: Option<Exemption>,
    /// First family, last family, wait states.
    waits: &'static [(Family, Family, i8)],
    /// The passes of the first instruction are added to `waits`.
    plus_passes: bool,
    /// The situation, as a clause.
    pub text: &'static str,
    /// How the sources disagree about the wait states, if they do.
    pub doubt: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exemption {
    SameOpcode,
    /// The second uses exactly the run of registers that the first leaves.
    SameRegisters,
}

impl Hazard {
    pub fn all() -> &'static [Hazard] {
        &HAZARDS
    }

    /// Zero if the chip lacks the hazard.
    fn wait_states(&self, first: &Inst, target: &Target) -> u8 {
        let passes = if self.plus_passes { first.passes() } else { 0 };
        let run = self.waits.iter().find(|(first, last, _)| (first..=last).contains(&&target.family));
        run.map_or(0, |&(_, _, count)| passes.saturating_add_signed(count))
    }
}

/// A rule that holds between two instructions.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub hazard: &'static Hazard,
    /// How many must lie between them.
    pub wait_states: u8,
    pub resource: Resource,
}

/// An instruction, with what the hazard rules of one chip need to know about it.
#[derive(Clone, Debug)]
pub struct Footprint<'a> {
    pub inst: &'a Inst,
    pub uses: Vec<Use>,
    /// The most wait states that any instruction needs after it.
    pub reach: u8,
    target: &'a Target,
    as_first: Rules,
    as_second: Rules,
}

impl<'a> Footprint<'a> {
    pub fn new(inst: &'a Inst, target: &'a Target) -> Self {
        let (sorts, uses) = (Sorts::of(inst), inst.uses(target));
        let [may_be_first, as_second] =
            [0, 1].map(|side| sorts.numbers().fold(0, |rules, sort| rules | RULES_OF_SORT[sort][side]));
        let (mut reach, mut as_first) = (0, 0);
        for index in each_bit(may_be_first & RULES_OF_FAMILY[target.family as usize]) {
            let hazard = &HAZARDS[index];
            let wait_states = hazard.wait_states(inst, target);
            if wait_states > 0 {
                hazard.leaves.pick(inst, &uses, |_| {
                    as_first |= 1 << index;
                    reach = reach.max(wait_states);
                });
            }
        }
        Footprint { inst, uses, reach, target, as_first, as_second }
    }

    /// The rules that hold if `later` follows this instruction, doubtful ones included.
    pub fn conflicts(&self, later: &Footprint) -> impl Iterator<Item = Conflict> {
        let hazards = each_bit(self.as_first & later.as_second).map(|index| &HAZARDS[index]);
        hazards.filter_map(move |hazard| {
            let resource = self.meets(later, hazard)?;
            Some(Conflict { hazard, wait_states: hazard.wait_states(self.inst, self.target), resource })
        })
    }

    /// How many wait states satisfy every source, if `later` follows this instruction.
    pub fn wait_states_before(&self, later: &Footprint) -> u8 {
        self.conflicts(later).map(|conflict| conflict.wait_states).max().unwrap_or(0)
    }

    fn meets(&self, later: &Footprint, hazard: &Hazard) -> Option<Resource> {
        let mut shared = None;
        hazard.leaves.pick(self.inst, &self.uses, |left| {
            hazard.uses.pick(later.inst, &later.uses, |used| {
                let is_exempt = match hazard.unless {
                    Some(Exemption::SameOpcode) => self.inst.spec.index() == later.inst.spec.index(),
                    Some(Exemption::SameRegisters) => left == used,
                    None => false,
                };
                shared = shared.or(left.shared_with(used).filter(|_| !is_exempt));
            });
        });
        shared
    }

    /// Whether, with XNACK on, it is replayed together with the instruction just before it.
    ///
    /// In such a clause no member may overwrite what any member reads. Any other instruction ends it.
    pub fn continues_clause(&self, previous: &Footprint) -> bool {
        let unit = |inst: &Inst| match inst.spec.format {
            Format::Smem => Some(Cost::ScalarMemory),
            Format::Mubuf | Format::Mtbuf | Format::Mimg => Some(Cost::VectorMemory),
            format => format.is_flat().then_some(Cost::VectorMemory),
        };
        self.target.has(Feature::Xnack) && unit(self.inst).is_some() && unit(self.inst) == unit(previous.inst)
    }

    /// The first registers that it writes and `other` reads.
    pub fn overwrites_source_of(&self, other: &Footprint) -> Option<Reg> {
        self.registers(Direction::Write)
            .find_map(|result| other.registers(Direction::Read).find_map(|source| result.shared_with(source)))
    }

    pub fn registers(&self, direction: Direction) -> impl Iterator<Item = Reg> {
        self.uses.iter().filter(move |used| used.direction == direction).map(|used| used.reg)
    }
}

impl Target {
    /// The most wait states that one `s_nop` supplies.
    pub fn longest_nop(&self) -> u8 {
        if self.generation >= Generation::Gfx8 { 16 } else { 8 }
    }
}

impl Inst {
    /// How many wait states it supplies to the instructions on either side of it.
    pub fn wait_states(&self, target: &Target) -> u8 {
        match self.spec.mnemonic {
            "s_nop" => self.immediate().unwrap_or(0) as u8 % target.longest_nop() + 1,
            _ => 1,
        }
    }

    /// How many passes of four cycles a matrix instruction takes. Zero for any other.
    pub fn passes(&self) -> u8 {
        let passes = match self.spec.cost {
            Cost::Matrix2 => 2,
            Cost::Matrix4 => 4,
            Cost::Matrix8 => 8,
            Cost::Matrix16 => 16,
            _ => 0,
        };
        // Formats 0 and 1 have eight bits. Two matrices of narrower elements take half as long.
        let is_narrow = self.spec.has(Flag::MixedFormats) && self.modifiers.cbsz.min(self.modifiers.blgp) > 1;
        if is_narrow { passes / 2 } else { passes }
    }
}
