//! The interpreter: runs a wave block by block, for whoever schedules it.

use rustc_hash::FxHashMap;

use crate::Dispatch;
use crate::chain::{Chain, End, Landings};
use crate::check::undefined;
use crate::check::waits::Lookouts;
use crate::jump;
use crate::log::{Entries, Log};
use crate::memory::Env;

use crate::report::Finding;
use crate::translate::{Block, Context, Exit, LONGEST_BLOCK, NOWHERE, Pool, Translator};
use crate::wave::{Group, Status, Wave};

/// A program that indexes registers by ever new values of M0 could otherwise fill memory with blocks.
const MOST_BLOCKS: usize = 1 << 17;
/// A small function of a large file must not pay for a table as long as the file.
const MOST_RECENT: usize = 1 << 14;

/// Runs the waves of a dispatch on one thread. It holds translated code and findings, and no wave state.
pub struct Machine<'a> {
    pub(crate) dispatch: &'a Dispatch<'a>,
    pub(crate) cache: Cache<'a>,
    pub(crate) entries: Entries,
}

pub struct Cache<'a> {
    translator: Translator<'a>,
    pub blocks: Vec<Block>,
    /// By the low bits of an instruction's index, one more than the index of the last full-length block there.
    recent: Vec<u32>,
    /// By first instruction, context and greatest length.
    all: FxHashMap<(u32, Context, u32), u32>,
    landings: Landings,
}

impl Cache<'_> {
    /// The index of the block at the wave's place, of at most `most` instructions.
    #[inline(always)]
    fn find(&mut self, wave: &mut Wave, log: &mut Log, most: u64) -> usize {
        let recent = self
            .recent
            .get(wave.pc as usize % MOST_RECENT)
            .map_or(0, |&recent| recent as usize)
            .wrapping_sub(1);
        match self.blocks.get(recent).filter(|block| block.first == wave.pc) {
            Some(block) if block.context.holds(&wave.registers) && u64::from(block.count) <= most => recent,
            _ => {
                self.find_or_translate(wave, log, if most < LONGEST_BLOCK.into() { 1 } else { LONGEST_BLOCK })
            }
        }
    }

    /// Records that one way out of a block leads to another, if it always does.
    #[inline(always)]
    fn link(&mut self, (from, way): (usize, usize), to: usize) {
        let Some(earlier) = self.blocks.get(from) else { return };
        if let Exit::Jump { .. } = earlier.exit {
            return self
                .landings
                .insert(self.translator.program.insts[self.blocks[to].first as usize].address, to);
        }
        let next = match earlier.exit {
            Exit::Branch { target, .. } if way == 1 => target,
            Exit::Next | Exit::Branch { .. } => earlier.next,
            _ => return,
        };
        let later = &self.blocks[to];
        if earlier.keeps_context
            && later.first == next
            && later.context == (Context { m0: None, ..earlier.context })
        {
            let goes_back = later.first <= earlier.first;
            self.blocks[from].successors[way] = to as u32;
            if goes_back {
                self.blocks[to].laps.expect(self.translator.host);
            }
        }
    }

    #[cold]
    fn find_or_translate(&mut self, wave: &mut Wave, log: &mut Log, most: u32) -> usize {
        if self.blocks.len() >= MOST_BLOCKS {
            self.blocks.clear();
            self.all.clear();
            self.landings = Landings::NONE;
            self.recent.fill(0);
        }
        let context = Context::new(&self.translator.program.insts[wave.pc as usize], &wave.registers);
        let index = *self.all.entry((wave.pc, context, most)).or_insert_with(|| {
            let block = self.translator.block(wave.pc, context, most);
            for &(inst, note) in &block.notes {
                log.note(inst, |line| format!("line {line} {note}"));
            }
            self.blocks.push(block);
            self.blocks.len() as u32 - 1
        });
        if most == LONGEST_BLOCK {
            self.recent[wave.pc as usize % MOST_RECENT] = index + 1;
        }
        self.translator.pool.supply(&mut wave.registers, &mut wave.stock);
        index as usize
    }
}

/// Sees each block of a wave before it runs, and may run it in a way of its own.
pub(crate) trait Observer {
    /// Returns false to suspend the wave before the block.
    fn before(&mut self, wave: &mut Wave, block: &Block, env: &mut Env) -> bool;

    /// If it need not see each block, the step up to which it would let the wave run.
    #[inline(always)]
    fn horizon(&self) -> Option<u64> {
        None
    }

    #[inline(always)]
    fn run(&mut self, wave: &mut Wave, block: &mut Block, env: &mut Env) {
        run_block(wave, block, env);
    }
}

/// Suspends a wave at the first block boundary after some number of instructions.
pub(crate) struct Until(pub u64);

impl Observer for Until {
    #[inline(always)]
    fn before(&mut self, wave: &mut Wave, _: &Block, _: &mut Env) -> bool {
        wave.steps < self.0
    }

    #[inline(always)]
    fn horizon(&self) -> Option<u64> {
        Some(self.0)
    }
}

/// Runs a block's operations: all at once where they meet no garbage, and otherwise one at a time.
#[inline(always)]
pub(crate) fn run_block(wave: &mut Wave, block: &mut Block, env: &mut Env) {
    if env.tracks_garbage && !block.summary.admit(&mut wave.shadow, wave.registers.exec()) {
        return undefined::run_carefully(wave, block, 0, env);
    }
    if let Some(resume) = block.run_quickly(wave, env) {
        undefined::run_carefully(wave, block, resume.into(), env);
    }
}

impl<'a> Machine<'a> {
    /// Code is translated as waves come to it.
    pub fn new(dispatch: &'a Dispatch<'a>) -> Self {
        let (program, layout) = (dispatch.program, dispatch.layout);
        let translator = Translator {
            program,
            layout,
            host: dispatch.host,
            pool: Pool::new(layout),
            lookouts: Lookouts::new(dispatch),
            approximate_ulp: dispatch.approximate_ulp,
            probes: crate::check::helper::Probes::new(dispatch),
            races: &dispatch.races,
            timing: dispatch.timing,
        };
        let cache = Cache {
            translator,
            blocks: Vec::new(),
            recent: vec![0; program.insts.len().min(MOST_RECENT)],
            all: FxHashMap::default(),
            landings: Landings::NONE,
        };
        Machine { dispatch, cache, entries: Entries::default() }
    }

    /// Executes one instruction of a wave, if it is ready. The last wave to reach a barrier opens it.
    pub fn step(&mut self, group: &mut Group, wave: usize) -> Status {
        self.run(group, wave, 1)
    }

    /// Executes at most `most` instructions of a wave, and fewer if it waits, sleeps or ends.
    pub fn run(&mut self, group: &mut Group, wave: usize, most: u64) -> Status {
        self.observe(group, wave, most, &mut Until(u64::MAX));
        group.waves[wave].status
    }

    /// What the waves that this machine ran have found, in the order in which it showed.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.entries.findings()
    }

    pub(crate) fn observe(
        &mut self,
        group: &mut Group,
        index: usize,
        most: u64,
        observer: &mut impl Observer,
    ) {
        let (dispatch, wave) = (self.dispatch, &mut group.waves[index]);
        if wave.status != Status::Ready {
            return;
        }
        let mut env = dispatch.env((&mut group.lds, &mut group.history), &mut self.entries);
        self.cache.translator.pool.supply(&mut wave.registers, &mut wave.stock);
        if wave.pc == NOWHERE {
            jump::fall_off(dispatch, wave, NOWHERE, &mut env.log);
        }
        let end = wave.steps.saturating_add(most);
        let last_full_start = end.saturating_sub(LONGEST_BLOCK.into());
        let mut came_from = (usize::MAX, 0);
        while wave.status == Status::Ready && wave.steps < end {
            let first = self.cache.find(wave, &mut env.log, end - wave.steps);
            if wave.steps < last_full_start {
                self.cache.link(came_from, first);
            }
            let mut chain = Chain {
                dispatch,
                blocks: &mut self.cache.blocks,
                landings: &self.cache.landings,
                last_start: last_full_start,
            };
            let mut end = chain.follow(first, wave, &mut env, observer);
            let mut is_suspended = matches!(end, End::Suspended);
            while let (End::AtLoop(head), Some(horizon)) = (&end, observer.horizon()) {
                end = chain.lap(*head, horizon, wave, &mut env);
                if let End::AtLoop(head) = end {
                    end = chain.follow(head, wave, &mut env, observer);
                    is_suspended = matches!(end, End::Suspended);
                }
            }
            let End::After(index, is_taken) = end else {
                came_from = (usize::MAX, 0);
                if is_suspended { break } else { continue }
            };
            let block = &self.cache.blocks[index];
            (wave.pc, came_from) = (block.next, (index, is_taken.into()));
            match block.exit {
                Exit::Branch { target, .. } if is_taken => wave.pc = target,
                Exit::Next | Exit::Branch { .. } => {}
                Exit::Sleep if wave.pc != NOWHERE => break,
                Exit::Barrier if wave.status == Status::Ready => wave.status = Status::AtBarrier,
                _ => jump::leave(dispatch, wave, block, &mut env),
            }
            if wave.pc == NOWHERE && wave.status == Status::Ready {
                jump::fall_off(dispatch, wave, block.last(), &mut env.log);
            }
        }
        if wave.status != Status::Ready {
            group.release_barrier();
        }
    }
}
