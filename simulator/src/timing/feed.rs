//! Runs waves in the interpreter ahead of the model, and keeps a trace of what they did.
//!
//! A trace has a word for each block, and after it the footprints of the block's accesses.

use super::Chip;
use super::footprint::Footprint;
use super::plan::Plans;
use crate::Dispatch;
use crate::machine::{Machine, Observer, run_block};
use crate::memory::Env;
use crate::report::{Finding, Kind};
use crate::translate::{Block, Exit};
use crate::wave::{Group, Status, Wave};

/// How many words a wave runs ahead. A long way spares the host's caches, which cannot hold a chip's registers.
const LEAD: usize = 3500;

#[derive(Default)]
pub struct Trace {
    words: Vec<u32>,
    read: usize,
    /// It ends with a look at what other waves do, which must not be repeated before its time.
    is_held: bool,
}

impl Trace {
    /// The first step of the next block, and whether the block ends with a jump.
    #[inline(always)]
    pub fn block(&mut self) -> Option<(u32, bool)> {
        let word = *self.words.get(self.read)?;
        self.read += 1;
        Some((word >> 1, word & 1 != 0))
    }

    /// The next footprint, and the words that follow it.
    #[inline(always)]
    pub fn footprint(&mut self) -> (Footprint, &mut [u32]) {
        let footprint = Footprint::unpack(self.words[self.read]);
        let start = self.read + 1;
        self.read = start + usize::from(footprint.words);
        (footprint, &mut self.words[start..self.read])
    }

    /// The model has caught up with its wave.
    pub fn release(&mut self) {
        self.is_held = false;
    }

    pub fn unread(&self) -> usize {
        self.words.len() - self.read
    }

    /// Whether its wave may run ahead now.
    pub fn has_room(&self) -> bool {
        !self.is_held && self.unread() < LEAD / 2
    }
}

/// Why a dispatch that ended untimed does not end in the model.
pub enum Halt {
    Stopped(Box<Finding>),
    OutOfPatience,
}

pub struct Feed<'a> {
    machine: Machine<'a>,
    pub plans: Plans<'a>,
    next_group: u64,
    spare: Vec<Group>,
    /// How many instructions may run before some work-group ends, and how many have.
    patience: u64,
    waited: u64,
}

struct Tracer<'a, 'b> {
    plans: &'a mut Plans<'b>,
    is_held: bool,
}

impl Observer for Tracer<'_, '_> {
    #[inline(always)]
    fn before(&mut self, wave: &mut Wave, _: &Block, _: &mut Env) -> bool {
        !self.is_held && wave.trace.len() < LEAD
    }

    #[inline(always)]
    fn run(&mut self, wave: &mut Wave, block: &mut Block, env: &mut Env) {
        let (plan, place) = (self.plans.of(block), wave.trace.len());
        plan.runs += 1;
        plan.lanes += u64::from(wave.exec().count_ones());
        self.is_held = plan.waits_for_others;
        wave.trace.push(plan.first_step << 1);
        run_block(wave, block, env);
        let jumps = match &block.exit {
            Exit::Branch { condition, .. } => condition.holds(&wave.registers),
            other => matches!(other, Exit::Jump { .. }),
        };
        plan.jumps += u64::from(jumps);
        wave.trace[place] |= u32::from(jumps);
    }
}

impl<'a> Feed<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, chip: &'a Chip, patience: u64) -> Self {
        let (machine, plans) = (Machine::new(dispatch), Plans::new(dispatch, chip));
        Feed { machine, plans, next_group: 0, spare: Vec::new(), patience, waited: 0 }
    }

    pub fn dispatch(&self) -> &'a Dispatch<'a> {
        self.machine.dispatch
    }

    pub fn groups_left(&self) -> u64 {
        self.dispatch().group_count() - self.next_group
    }

    /// The index of the next work-group to start.
    pub fn take_index(&mut self) -> u64 {
        self.next_group += 1;
        self.next_group - 1
    }

    pub fn start(&mut self, index: u64) -> Group {
        let Some(mut group) = self.spare.pop() else { return self.dispatch().start_group(index) };
        self.dispatch().start.restart(&mut group, index);
        group
    }

    /// Takes back a work-group whose waves have all ended in the interpreter.
    pub fn recycle(&mut self, group: Group) {
        self.spare.push(group);
        self.waited = 0;
    }

    /// Runs a wave that is ready until its trace is full, or it waits or ends.
    pub fn extend(&mut self, group: &mut Group, wave: usize, trace: &mut Trace) -> Result<(), Halt> {
        trace.words.drain(..std::mem::take(&mut trace.read));
        let mut tracer = Tracer { plans: &mut self.plans, is_held: false };
        let before = group.waves[wave].steps;
        std::mem::swap(&mut group.waves[wave].trace, &mut trace.words);
        self.machine.observe(group, wave, u64::MAX, &mut tracer);
        std::mem::swap(&mut group.waves[wave].trace, &mut trace.words);
        trace.is_held = tracer.is_held;
        self.waited += group.waves[wave].steps - before;
        if group.waves[wave].status == Status::Stopped {
            let unknown = || Finding::new(Kind::Trap, "a wave cannot go on".into());
            return Err(Halt::Stopped(Box::new(
                self.machine.findings().last().cloned().unwrap_or_else(unknown),
            )));
        }
        if self.waited > self.patience { Err(Halt::OutOfPatience) } else { Ok(()) }
    }
}
