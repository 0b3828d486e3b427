//! Inserts `s_waitcnt` before each use of a register that a memory operation has not finished with.
//! A `Fence` becomes a wait for everything.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};
use isa_spec::{Format, Generation, Implicit, Role, Target, WaitCounts};

use crate::mir::{Access, Block, BlockData, Function, Inst, Op, Place, Reg, Value};

/// A wait this close after another, with no memory operation between, is folded into the first.
const MERGE_DISTANCE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Counter {
    Vm,
    Exp,
    Lgkm,
}

/// For each counter, how many operations may stay pending.
type Wait = [u8; 3];
const NO_WAIT: Wait = [u8::MAX; 3];

/// What an operation in flight may still do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hold {
    Writes(Reg),
    Reads(Reg),
    /// It touches memory, which only a fence waits for.
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pending {
    hold: Hold,
    counter: Counter,
    /// How many later operations finish after it. `None` if it may be overtaken.
    younger: Option<u8>,
}

#[derive(Clone, Default)]
struct InFlight(Vec<Pending>);

pub fn run(function: &mut Function) {
    let depths = function.loop_depths();
    let enters_loop = |block: Block, data: &BlockData| {
        data.exit.successors().any(|next| next > block && depths[next.index()] > depths[block.index()])
    };
    let mut at_start: SecondaryMap<Block, InFlight> = SecondaryMap::new();
    let mut waits: SecondaryMap<Block, Vec<(usize, Wait)>> = SecondaryMap::new();
    let mut pending: BTreeSet<Block> = function.layout.iter().copied().collect();
    while let Some(block) = pending.pop_first() {
        let (data, mut state) = (&function.blocks[block], at_start[block].clone());
        waits[block] = state.run_through(&data.insts, enters_loop(block, data), function.target);
        pending.extend(data.exit.successors().filter(|&next| at_start[next].absorb(&state)));
    }
    for (block, data) in &mut function.blocks {
        if waits[block].is_empty() && data.insts.iter().all(|inst| !matches!(inst.op, Op::Fence)) {
            continue;
        }
        let (mut waits, mut index) = (waits[block].iter().peekable(), 0);
        data.rewrite(|inst, insts| {
            let due = waits.next_if(|(position, _)| *position == index);
            insts.extend(due.map(|&(_, wait)| waitcnt(wait, function.target).standing_for(&inst)));
            insts.extend(Some(inst).filter(|inst| !matches!(inst.op, Op::Fence)));
            index += 1;
        });
        let place = data.insts.last().map_or(Place::Body, |last| last.place);
        data.insts.extend(waits.map(|&(_, wait)| waitcnt(wait, function.target).with_place(place)));
    }
}

fn waitcnt(wait: Wait, target: &Target) -> Inst {
    let none = WaitCounts::none(target);
    let field = |counter: Counter, most: u8| match wait[counter as usize] {
        u8::MAX => most,
        count => count.min(most - 1),
    };
    let counts = WaitCounts {
        vm: field(Counter::Vm, none.vm),
        exp: field(Counter::Exp, none.exp),
        lgkm: field(Counter::Lgkm, none.lgkm),
    };
    Inst::named("s_waitcnt", target, &[Value::Const(counts.encode().into())])
}

impl InFlight {
    /// Adds what another path leaves in flight, and says whether that is anything new.
    fn absorb(&mut self, other: &InFlight) -> bool {
        other.0.iter().fold(false, |changed, &pending| self.add(pending) | changed)
    }

    /// Of two operations with the same hold, the one that finishes last counts.
    fn add(&mut self, new: Pending) -> bool {
        let Some(known) =
            self.0.iter_mut().find(|known| (known.hold, known.counter) == (new.hold, new.counter))
        else {
            self.0.push(new);
            return true;
        };
        let is_stricter = new.younger < known.younger;
        known.younger = new.younger.min(known.younger);
        is_stricter
    }

    /// The waits that a block needs, each with the index that it goes before.
    fn run_through(&mut self, insts: &[Inst], enters_loop: bool, target: &Target) -> Vec<(usize, Wait)> {
        let mut waits: Vec<(usize, Wait)> = Vec::new();
        let mut first_mergeable = 0;
        let mut require = |state: &mut InFlight, index: usize, first_mergeable: usize, wait: Wait| {
            state.0.retain(|pending| pending.younger.unwrap_or(0) < wait[pending.counter as usize]);
            match waits.last_mut() {
                _ if wait == NO_WAIT => {}
                Some((at, earlier)) if *at >= first_mergeable && index - *at <= MERGE_DISTANCE => {
                    *earlier = [0, 1, 2].map(|counter| earlier[counter].min(wait[counter]));
                }
                _ => waits.push((index, wait)),
            }
        };
        for (index, inst) in insts.iter().enumerate() {
            if !self.0.is_empty() {
                let wait = self.wait_for(|pending| blocks(pending, inst, target));
                require(self, index, first_mergeable, wait);
            }
            if self.issue(inst, target) {
                first_mergeable = index + 1;
            }
        }
        // Otherwise the loop would wait in each iteration for what only the first needs.
        if enters_loop {
            let wait = self.wait_for(|pending| matches!(pending.hold, Hold::Writes(_)));
            require(self, insts.len(), first_mergeable, wait);
        }
        waits
    }

    fn wait_for(&self, is_awaited: impl Fn(&Pending) -> bool) -> Wait {
        let mut wait = NO_WAIT;
        for pending in self.0.iter().filter(|pending| is_awaited(pending)) {
            let count = &mut wait[pending.counter as usize];
            *count = pending.younger.unwrap_or(0).min(*count);
        }
        wait
    }

    /// Returns whether the instruction is a memory operation.
    fn issue(&mut self, inst: &Inst, target: &Target) -> bool {
        let Some(spec) = inst.spec() else { return false };
        let (counters, is_ordered): (&[Counter], bool) = match spec.format {
            Format::Smem => (&[Counter::Lgkm], false),
            Format::Ds => (&[Counter::Lgkm], true),
            Format::Flat => (&[Counter::Vm, Counter::Lgkm], false),
            Format::Global | Format::Scratch | Format::Mubuf | Format::Mtbuf | Format::Mimg => {
                (&[Counter::Vm], true)
            }
            Format::Exp => (&[Counter::Exp], false),
            _ => return false,
        };
        // Cache operations move no data, so they prove nothing about the loads before them.
        let is_ordered = is_ordered && !inst.operands.is_empty();
        for &counter in counters {
            for pending in self.0.iter_mut().filter(|pending| is_ordered && pending.counter == counter) {
                pending.younger = pending.younger.map(|count| (count + 1).min(64));
            }
            self.add(Pending { hold: Hold::Memory, counter, younger: None });
            for reg in inst.writes() {
                self.add(Pending { hold: Hold::Writes(reg), counter, younger: is_ordered.then_some(0) });
            }
        }
        let is_read_late = |role: Role| match spec.format {
            Format::Exp => true,
            Format::Ds => false,
            _ => role == Role::Data0 && target.generation == Generation::Gfx6,
        };
        let sources = inst
            .operands
            .iter()
            .filter(|operand| operand.access == Access::Read && is_read_late(operand.role));
        for reg in sources
            .filter_map(|source| source.value.reg())
            .chain((spec.format == Format::Exp).then_some(Reg::EXEC))
        {
            self.add(Pending { hold: Hold::Reads(reg), counter: Counter::Exp, younger: None });
        }
        true
    }
}

/// Whether an instruction must wait for an operation.
fn blocks(pending: &Pending, inst: &Inst, target: &Target) -> bool {
    match pending.hold {
        _ if matches!(inst.op, Op::Fence) => true,
        Hold::Writes(reg) => inst.reads().chain(inst.writes()).any(|used| used.overlaps(reg)),
        Hold::Reads(Reg::EXEC) => inst.writes_state(Implicit::Exec),
        Hold::Reads(reg) => inst.writes().any(|written| written.overlaps(reg)),
        // On gfx6 and gfx7, a scalar load that ends after VCC is written can corrupt the flag that a branch tests.
        Hold::Memory => {
            let sets_branch_flag = inst.place == Place::Tail && inst.writes_state(Implicit::Vcc);
            target.generation < Generation::Gfx8 && pending.counter == Counter::Lgkm && sets_branch_flag
        }
    }
}
