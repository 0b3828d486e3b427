//! One lap of a loop of several blocks as a single function, which tests that each branch goes the usual way.

use super::graph::Term;
use super::native::{Call, Fused, Piece};
use super::operator::{Address, Comparison, Operator, Reading, Relation, Width};
use super::plan::{self, end_of_run};
use super::run::{Check, Run};
use super::site::{self, Site};
use crate::lanes::ALL_LANES;
use crate::memory::{Env, Memory};
use crate::registers::{Cell, row, scalar};
use crate::translate::{Block, Condition, Step};
use crate::wave::Wave;

/// The most blocks in a lap.
pub const MOST_LEGS: usize = 12;

/// Before a lap, this scalar pair has the lanes that may be active in it. After it, a pair for each block from
/// [`LEG_EXECS`] has that block's EXEC. No temporary lasts from one block to the next, so their slots are free.
pub const ALLOWED_LANES: u16 = scalar::TEMPORARIES.start;
pub const LEG_EXECS: u16 = ALLOWED_LANES + 2;
const _: () = assert!(LEG_EXECS + 2 * MOST_LEGS as u16 <= scalar::TEMPORARIES.end);

/// A block as a wave was about to run it.
pub struct Leg<'a> {
    steps: Vec<Step>,
    sites: Vec<Option<Site<'a>>>,
    /// What holds at its end if the lap goes on.
    pub onward: Condition,
}

impl<'a> Leg<'a> {
    /// The lap goes on past the block's branch, until it is seen to take it.
    pub fn new(block: &Block, wave: &mut Wave, env: &mut Env, memory: &'a Memory) -> Leg<'a> {
        let steps = block.steps(env.host);
        Leg { sites: site::survey(&steps, wave, env, memory), steps, onward: block.condition.negated() }
    }
}

/// For a wave that is about to start a lap. Returns nothing unless all of it can be fused.
/// The last block's branch is left to the caller.
pub fn fuse_lap(legs: &[Leg], wave: &Wave) -> Option<Fused> {
    let steps: Vec<Step> = legs.iter().flat_map(|leg| leg.steps.clone()).collect();
    let sites: Vec<Option<Site>> = legs.iter().flat_map(|leg| leg.sites.clone()).collect();
    if end_of_run(&steps, &sites) < steps.len() {
        return None;
    }
    let mut run = Run::new(&wave.registers, wave.layout, wave.exec() == ALL_LANES, steps.len());
    let (mut execs, mut all_lanes) = (Vec::new(), Term::ZERO);
    for (index, leg) in legs.iter().enumerate() {
        execs.push(run.begin_block());
        all_lanes = run.apply(Operator::Or, Width::Wide, &[all_lanes, run.pair(scalar::EXEC)]);
        run.add_steps(&leg.steps, &leg.sites)?;
        if index + 1 < legs.len() {
            run.require_condition(leg.onward);
        }
    }
    let allowed = run.graph.get_mut().load(Address::scalar(ALLOWED_LANES), Width::Wide);
    let forbidden = run.apply(Operator::Xor, Width::Wide, &[allowed, Term::Constant(ALL_LANES)]);
    run.require_zero(run.apply(Operator::And, Width::Wide, &[all_lanes, forbidden]), Width::Wide, false);
    let outputs = LEG_EXECS..LEG_EXECS + 2 * legs.len() as u16;
    outputs.clone().step_by(2).zip(execs).for_each(|(slot, exec)| run.set_pair(slot, exec));
    let function = run.compile(|cell| match cell {
        Cell::Row(row) => row >= row::VGPRS,
        Cell::Scalar(slot) => slot < scalar::STATE || outputs.contains(&slot),
    })?;
    let mut code = plan::blank_code(&steps);
    let call = Call::new(plan::append(&mut code, function), &steps, &sites);
    Fused::new(vec![Piece::Native(call)], &code, wave)
}

impl Run<'_> {
    fn require_condition(&mut self, Condition { slot, mask, if_nonzero }: Condition) {
        let (value, width) = match u32::try_from(mask) {
            Ok(_) => (self.scalar(slot), Width::Word),
            Err(_) => (self.pair(slot), Width::Wide),
        };
        self.require_zero(
            self.apply(Operator::And, width, &[value, Term::Constant(mask)]),
            width,
            if_nonzero,
        );
    }

    fn require_zero(&mut self, value: Term, operands: Width, is_negated: bool) {
        let comparison =
            Comparison { relation: Relation::Equal, is_negated, reading: Reading::Unsigned, operands };
        self.checks.push(Check::Holds(self.apply(
            Operator::Compare(comparison),
            Width::Bit,
            &[value, Term::ZERO],
        )));
    }
}
