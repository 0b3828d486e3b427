//! Runs waves in the interpreter ahead of the model, and keeps a trace of what they did.
//!
//! A trace has a word for each block, and after it the footprints of the block's accesses.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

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
    /// What `read` was at the last touch.
    touched: usize,
    /// It ends with a look at what other waves do, which must not be repeated before its time.
    is_held: bool,
    /// A digest of the last block that may have been such a look.
    last_look: u32,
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

    /// Loads as many of the next words as were read since the last time, and returns a part of them.
    #[inline(always)]
    pub fn touch(&mut self) -> u32 {
        const WORDS_IN_LINE: usize = 16;
        let appetite = self.read.saturating_sub(std::mem::replace(&mut self.touched, self.read));
        let coming = self.words[self.read..].iter().take(appetite + WORDS_IN_LINE + 1);
        coming.step_by(WORDS_IN_LINE).fold(0, |all, word| all ^ word)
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
    groups: Vec<Group>,
    /// The places of those that are over.
    spare: Vec<usize>,
    /// How many instructions may run before some work-group ends, and how many have.
    patience: u64,
    waited: u64,
}

struct Tracer<'a, 'b> {
    plans: &'a mut Plans<'b>,
    is_held: bool,
    last_look: u32,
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

        wave.trace.push(plan.first_step << 1);
        run_block(wave, block, env);
        let jumps = match &block.exit {
            Exit::Branch { condition, .. } => condition.holds(&wave.registers),
            other => matches!(other, Exit::Jump { .. }),
        };
        plan.jumps += u64::from(jumps);
        if plan.may_wait_for_others {
            // Code that looks somewhere else each time is at work.
            let look = FxBuildHasher.hash_one(&wave.trace[place..]) as u32;
            self.is_held =
                std::mem::replace(&mut self.last_look, look) == look || matches!(block.exit, Exit::Sleep);
        }
        wave.trace[place] |= u32::from(jumps);
    }
}

impl<'a> Feed<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, chip: &'a Chip, patience: u64) -> Self {
        let (machine, plans) = (Machine::new(dispatch), Plans::new(dispatch, chip));
        Feed { machine, plans, next_group: 0, groups: Vec::new(), spare: Vec::new(), patience, waited: 0 }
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

    /// Returns the work-group's place in the interpreter.
    pub fn start(&mut self, index: u64) -> usize {
        let Some(place) = self.spare.pop() else {
            self.groups.push(self.dispatch().start_group(index));
            return self.groups.len() - 1;
        };
        self.dispatch().start.restart(&mut self.groups[place], index);
        place
    }

    /// Takes a place back, if the waves there have all ended in the interpreter.
    pub fn recycle(&mut self, place: usize) -> bool {
        let is_over = self.groups[place].is_over();
        if is_over {
            self.spare.push(place);
            self.waited = 0;
        }
        is_over
    }

    pub fn is_ready(&self, place: usize, wave: usize) -> bool {
        self.groups[place].waves[wave].status == Status::Ready
    }

    /// Runs a wave that is ready until its trace is full, or it waits or ends.
    pub fn extend(&mut self, place: usize, wave: usize, trace: &mut Trace) -> Result<(), Halt> {
        let group = &mut self.groups[place];
        trace.words.drain(..std::mem::take(&mut trace.read));
        let mut tracer = Tracer { plans: &mut self.plans, is_held: false, last_look: trace.last_look };
        let before = group.waves[wave].steps;
        std::mem::swap(&mut group.waves[wave].trace, &mut trace.words);
        self.machine.observe(group, wave, u64::MAX, &mut tracer);
        std::mem::swap(&mut group.waves[wave].trace, &mut trace.words);
        (trace.is_held, trace.last_look) = (tracer.is_held, tracer.last_look);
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
