//! Works out, once for each block, the steps in which a wave issues it.

use std::ops::Range;

use isa_spec::{
    Cost, Direction, Feature, Flag, Format, Implicit, Inst, Program, Reg, RegFile, Role, WaitCounts,
};
use rustc_hash::FxHashMap;

use super::Chip;
use super::footprint::QUADS;
use super::report::Stall;
use crate::alu::Rule;
use crate::check::race::Races;
use crate::translate::{Block, Context, Exit};
use crate::{Dispatch, setup};

/// A wave's turn to issue comes once in this many cycles.
pub const TURN: u32 = 4;
const SLEEP: u32 = 64;
/// How many instructions later a delay can still show.
const LONGEST_DELAY: usize = 4;
const RECENT: usize = 4096;

/// What each SIMD issues to by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Vector,
    Scalar,
    Matrix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Scalar,
    Lds,
    Vector,
    /// To the vector memory unit or LDS, as its addresses say.
    Flat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Load,
    /// A load that L1 must not answer.
    CoherentLoad,
    Store,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub path: Path,
    pub effect: Effect,
    /// How many accesses it leaves in the trace.
    pub accesses: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Compute(Alu),
    Transfer(Transfer),
    Wait {
        vm: u8,
        lgkm: u8,
    },
    Barrier,
    /// Only time passes.
    Idle,
}

/// An instruction, or a run of them for one ALU, with what follows it that needs no unit.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub work: Work,
    pub is_last: bool,
    /// For how long it holds its ALU or port.
    pub busy: u32,
    /// From its issue until the wave can issue again.
    pub length: u32,
    pub inst: u32,
    /// For how long all waves together were held up here.
    pub stalled: u64,
}

/// What an instruction costs its wave if nothing else is in the way.
#[derive(Clone, Copy)]
pub struct Price {
    pub work: Work,
    pub busy: u32,
    pub issue: u32,
    pub delay: (Stall, u32),
}

pub struct Plan {
    context: Context,
    pub insts: Range<u32>,
    pub prices: Vec<Price>,
    pub first_step: u32,
    /// It sleeps or seems to poll. If so, what it does depends on when it runs.
    pub may_wait_for_others: bool,
    pub runs: u64,
    pub jumps: u64,
    /// Active lanes, summed over its runs.
    pub lanes: u64,
}

pub struct Plans<'a> {
    program: &'a Program,
    chip: &'a Chip,
    races: Races,
    pub plans: Vec<Plan>,
    pub steps: Vec<Step>,
    /// By the low bits of its first instruction, the index of a plan that was used lately.
    recent: Box<[u32; RECENT]>,
    all: FxHashMap<(u32, u32, Context), u32>,
}

impl<'a> Plans<'a> {
    pub fn new(dispatch: &'a Dispatch, chip: &'a Chip) -> Self {
        let program = dispatch.program;
        let code = setup::reachable_code(program, dispatch.function, dispatch.convention);
        Plans {
            program,
            chip,
            races: Races::new(program, code, true),
            plans: Vec::new(),
            steps: Vec::new(),
            recent: Box::new([0; _]),
            all: FxHashMap::default(),
        }
    }

    #[inline(always)]
    pub fn of(&mut self, block: &Block) -> &mut Plan {
        let mut index = self.recent[block.first as usize % RECENT] as usize;
        let fits = |plan: &Plan| {
            plan.insts == (block.first..block.first + block.count) && plan.context == context(block)
        };
        if !self.plans.get(index).is_some_and(fits) {
            index = self.find_or_make(block);
        }
        &mut self.plans[index]
    }

    #[cold]
    fn find_or_make(&mut self, block: &Block) -> usize {
        let fresh = self.plans.len() as u32;
        let index = *self.all.entry((block.first, block.count, context(block))).or_insert(fresh);
        if index == fresh {
            let (insts, prices) = (block.first..block.first + block.count, self.prices(block));
            self.plans.push(Plan {
                context: context(block),
                may_wait_for_others: matches!(block.exit, Exit::Sleep)
                    || insts.clone().any(|inst| self.races.polls(inst)),
                first_step: add_steps(&mut self.steps, block.first, &prices),
                insts,
                prices,
                runs: 0,
                jumps: 0,
                lanes: 0,
            });
        }
        self.recent[block.first as usize % RECENT] = index;
        index as usize
    }

    fn prices(&self, block: &Block) -> Vec<Price> {
        let (first, end) = (block.first, block.first + block.count);
        // Where straight code is cut into blocks must not matter, so the delays that reach past the cut count here.
        let following = self.program.insts[end as usize..].iter().take(LONGEST_DELAY);
        let beyond = match block.exit {
            Exit::Next if block.next == end => {
                let last = following.clone().position(|inst| inst.spec.cost == Cost::Branch);
                end + last.map_or(following.len(), |last| last + 1) as u32
            }
            _ => end,
        };
        let delays = |prices: &[Price]| prices.iter().map(|price| price.delay.1).sum::<u32>();
        let mut prices = self.prices_of(first..beyond, block);
        let with_block = delays(&prices.split_off(block.count as usize));
        if let Some(last) = prices.last_mut() {
            last.delay.1 += with_block.saturating_sub(delays(&self.prices_of(end..beyond, block)));
        }
        prices
    }

    fn prices_of(&self, range: Range<u32>, block: &Block) -> Vec<Price> {
        let insts = &self.program.insts[range.start as usize..range.end as usize];
        let delays = &self.chip.delays;
        // How long the scalar ALU still has to wait for a register that the vector ALU writes.
        let mut interlock = 0;
        let mut prices = Vec::with_capacity(insts.len());
        for (position, inst) in insts.iter().enumerate() {
            let ops = block.ops.iter().zip(&block.kernels);
            let own = ops.filter(|(op, kernel)| {
                op.inst == range.start + position as u32 && kernel.rule == Rule::Memory
            });
            let mut price = self.price(inst, own.count() as u8);
            if price.work == Work::Compute(Alu::Scalar) {
                price.delay = (Stall::Dependency, interlock);
            } else if insts[..position].last().is_some_and(|previous| self.decides(previous, inst)) {
                price.delay = (Stall::Dependency, delays.flag_to_branch);
            }
            interlock = interlock.saturating_sub(price.issue + price.delay.1);
            if inst.spec.format.is_vector_alu() && self.written(inst).any(|reg| reg.file == RegFile::Scalar) {
                interlock = delays.vector_to_scalar;
            }
            prices.push(price);
        }
        prices
    }

    fn written(&self, inst: &Inst) -> impl Iterator<Item = Reg> {
        let uses = inst.uses(self.program.target).into_iter();
        uses.filter(|used| used.direction == Direction::Write).map(|used| used.reg)
    }

    /// Whether an instruction writes the flag that a branch tests.
    fn decides(&self, inst: &Inst, branch: &Inst) -> bool {
        let writes = |flag: Reg| self.written(inst).any(|reg| reg.overlaps(flag));
        branch.spec.cost == Cost::Branch
            && branch.spec.reads.iter().any(|flag| match flag {
                Implicit::Scc => inst.spec.writes.contains(flag),
                Implicit::Vcc => writes(Reg::VCC),
                Implicit::Exec => writes(Reg::EXEC),
                Implicit::M0 | Implicit::Mode => false,
            })
    }

    fn price(&self, inst: &Inst, accesses: u8) -> Price {
        let price = |work, busy, issue| Price { work, busy, issue, delay: (Stall::Dependency, 0) };
        let compute = |alu, cycles| price(Work::Compute(alu), cycles, cycles);
        let transfer = |path| Work::Transfer(Transfer { path, effect: self.effect(inst), accesses });
        let words = |role| inst.reg(role).map_or(0, |reg| u32::from(reg.count));
        match inst.spec.cost {
            Cost::Internal => self.internal_price(inst),
            Cost::Branch | Cost::Message | Cost::Export => price(Work::Idle, 0, TURN),
            Cost::Salu => compute(Alu::Scalar, TURN),
            Cost::SaluSlow => compute(Alu::Scalar, 2 * TURN),
            Cost::Valu
            | Cost::Interpolation
            | Cost::Convert
            | Cost::Fma
            | Cost::IntegerMultiply
            | Cost::QuarterRate
            | Cost::Transcendental
            | Cost::Int64
            | Cost::F64
            | Cost::F64Multiply
            | Cost::F64Transcendental => {
                compute(Alu::Vector, self.chip.vector_cycles(inst.spec).unwrap_or(TURN))
            }
            Cost::Matrix2 | Cost::Matrix4 | Cost::Matrix8 | Cost::Matrix16 => {
                price(Work::Compute(Alu::Matrix), TURN * u32::from(inst.passes()), TURN)
            }
            Cost::ScalarMemory => {
                let cycles = words(Role::Dst).max(words(Role::Data0)).max(TURN);
                price(transfer(Path::Scalar), cycles, cycles)
            }
            // The port moves a register in a turn: the address and the data one way, results the other.
            Cost::Lds => {
                let registers = words(Role::Dst).max(1 + words(Role::Data0) + words(Role::Data1));
                price(transfer(Path::Lds), TURN * registers, TURN)
            }
            Cost::VectorMemory if inst.spec.format == Format::Flat => price(transfer(Path::Flat), 0, TURN),
            // Only single channels coalesce, however small the element that holds several.
            Cost::VectorMemory if inst.spec.mnemonic.contains("_format_") && words(Role::Dst) > 1 => {
                price(transfer(Path::Vector), QUADS as u32, TURN)
            }
            Cost::VectorMemory if inst.spec.format != Format::Mimg => price(transfer(Path::Vector), 0, TURN),
            Cost::VectorMemory | Cost::Sample => {
                price(transfer(Path::Vector), self.chip.l1.image_cycles, TURN)
            }
        }
    }

    fn internal_price(&self, inst: &Inst) -> Price {
        let field = inst.immediate().unwrap_or(0);
        let pause = |cycles| Price { work: Work::Idle, busy: 0, issue: 0, delay: (Stall::Nop, cycles) };
        let work = match inst.spec.mnemonic {
            "s_nop" => return pause(TURN * u32::from(inst.wait_states(self.program.target))),
            "s_sleep" => return pause(TURN + SLEEP * u32::from(field & 0x7f)),
            "s_barrier" => Work::Barrier,
            "s_waitcnt" => {
                let WaitCounts { vm, lgkm, .. } = WaitCounts::decode(field, self.program.target);
                Work::Wait { vm, lgkm }
            }
            _ => Work::Idle,
        };
        Price { work, issue: TURN, ..pause(0) }
    }

    fn effect(&self, inst: &Inst) -> Effect {
        let has_scopes = self.program.target.has(Feature::Gfx940Insts);
        match () {
            _ if inst.spec.has(Flag::Atomic) => Effect::Atomic,
            _ if inst.reg(Role::Data0).is_some() => Effect::Store,
            _ if (if has_scopes { inst.modifiers.sc1 } else { inst.modifiers.glc }) => Effect::CoherentLoad,
            _ => Effect::Load,
        }
    }
}

/// M0 changes which registers a block uses, but not its timing.
#[inline(always)]
fn context(block: &Block) -> Context {
    Context { m0: None, ..block.context }
}

/// Returns the index of the first. A delay lengthens the step before it.
fn add_steps(steps: &mut Vec<Step>, first_inst: u32, prices: &[Price]) -> u32 {
    let first = steps.len();
    for (inst, &Price { work, busy, issue, delay: (_, delay) }) in (first_inst..).zip(prices) {
        let own = Step { work, is_last: false, busy, length: issue, inst, stalled: 0 };
        let Some(previous) = steps[first..].last_mut() else {
            steps.push(Step { length: issue + delay, ..own });
            continue;
        };
        previous.length += delay;
        let continues_run = matches!(work, Work::Compute(Alu::Vector | Alu::Scalar))
            && (previous.work, previous.busy) == (work, previous.length);
        if continues_run || work == Work::Idle {
            previous.busy += busy;
            previous.length += issue;
        } else {
            steps.push(own);
        }
    }
    if let Some(last) = steps.last_mut() {
        last.is_last = true;
    }
    first as u32
}
