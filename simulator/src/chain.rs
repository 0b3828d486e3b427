//! Runs blocks that lead straight to each other, and whole laps of the loops among them.

use crate::Dispatch;
use crate::check::waits;
use crate::fuse::{self, ALLOWED_LANES, Counter, Fused, LEG_EXECS, Leg, MOST_LEGS};
use crate::lanes::ALL_LANES;
use crate::machine::Observer;
use crate::memory::{Env, Memory};
use crate::op::Host;
use crate::translate::{Block, Condition, Exit};
use crate::wave::{Status, Wave};

/// A lap that was recorded may be a rare one. This many are tried, each after a longer pause.
const MOST_RECORDINGS: u32 = 10;
/// A circuit is judged when it has been entered this often, and must by then have run twice as many laps.
const TRIAL_ENTRIES: u64 = 64;

pub struct Chain<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub blocks: &'a mut [Block],
    pub landings: &'a Landings,
    /// No link is followed from this step on.
    pub last_start: u64,
}

/// Addresses that were jumped to, each with the last block that started there, in the place that its low bits give.
pub struct Landings([(u64, u32); 64]);

impl Landings {
    pub const NONE: Landings = Landings([(0, u32::MAX); _]);

    #[inline(always)]
    fn place(address: u64) -> usize {
        (address / 4 % 64) as usize
    }

    pub fn insert(&mut self, address: u64, block: usize) {
        self.0[Self::place(address)] = (address, block as u32);
    }

    /// The block that a wave jumps to from another, if that is known.
    #[inline(always)]
    fn after(&self, from: usize, blocks: &[Block], wave: &Wave) -> Option<usize> {
        let Exit::Jump { address } = blocks[from].exit else { return None };
        let address = wave.registers.scalars.pair(address);
        let (known, index) = self.0[Self::place(address)];
        blocks
            .get(index as usize)
            .filter(|block| known == address && block.context.holds(&wave.registers))
            .map(|_| index as usize)
    }
}

pub enum End {
    /// Before a block.
    Suspended,
    /// After this block, with its branch taken or not.
    After(usize, bool),
    /// Before this block, at which a loop starts.
    AtLoop(usize),
}

/// What is known of the loop that starts at a block.
#[derive(Debug)]
pub struct Laps {
    /// Each look is an [`End::AtLoop`].
    counter: Counter,
    is_known: bool,
    recordings: u32,
    /// For waves with some lanes active, and with all.
    circuits: [Option<Box<Circuit>>; 2],
}

/// The usual lap of a loop. Its checks are made once for as many laps as follow each other.
#[derive(Debug)]
struct Circuit {
    code: Fused,
    /// Each block, with its step of the wait check if there are checks.
    legs: Vec<(usize, Option<waits::Step>)>,
    /// What holds after the last block if another lap follows.
    onward: Condition,
    instructions: u64,
    entries: u64,
    laps: u64,
}

impl Laps {
    pub const NONE: Laps =
        Laps { counter: Counter::STOPPED, is_known: false, recordings: 0, circuits: [None, None] };

    /// Says that a later block leads back to this one.
    pub fn expect(&mut self, host: Host) {
        if !std::mem::replace(&mut self.is_known, true) {
            self.counter = Counter::new(host);
        }
    }
}

impl Chain<'_> {
    /// Runs blocks from one on, for as long as each is linked to the next. Hot code hardly leaves this loop.
    #[inline(never)]
    pub fn follow<O: Observer>(
        &mut self,
        mut index: usize,
        wave: &mut Wave,
        env: &mut Env,
        observer: &mut O,
    ) -> End {
        let (blocks, last_start, checks) = (&mut *self.blocks, self.last_start, self.dispatch.checks);
        loop {
            let block = &mut blocks[index];
            wave.pc = block.first;
            if !observer.before(wave, block, env) {
                return End::Suspended;
            }
            if observer.horizon().is_some() && block.laps.counter.count() {
                return End::AtLoop(index);
            }
            let exec = wave.exec();
            observer.run(wave, block, env);
            if checks {
                waits::after_block(self.dispatch, wave, block, exec, &mut env.log);
            }
            wave.steps += u64::from(block.count);
            let is_taken = block.condition.holds(&wave.registers);
            // A branch here lets the host go on to the next block before it knows the condition.
            let next = if is_taken {
                std::hint::black_box(());
                block.successors[1]
            } else {
                block.successors[0]
            };
            let next = Some(next as usize)
                .filter(|&next| next < blocks.len())
                .or_else(|| self.landings.after(index, blocks, wave));
            match next {
                Some(next) if wave.status == Status::Ready && wave.steps < last_start => index = next,
                _ => return End::After(index, is_taken),
            }
        }
    }

    /// Goes on from [`End::AtLoop`], but not past the step `horizon`. Returns [`End::AtLoop`] if it got back there.
    pub fn lap(&mut self, head: usize, horizon: u64, wave: &mut Wave, env: &mut Env) -> End {
        let (horizon, variant) = (horizon.min(self.last_start), usize::from(wave.exec() == ALL_LANES));
        let laps = &mut self.blocks[head].laps;
        let Some(mut circuit) = laps.circuits[variant].take() else {
            return self.record(head, horizon, wave, env);
        };
        // The lap that is not the usual one, or the first when the loop is next reached, goes block by block.
        laps.counter.look_again_in(2);
        let end = self.run_laps(&mut circuit, horizon, wave, env);
        circuit.entries += 1;
        if circuit.entries != TRIAL_ENTRIES || circuit.laps >= 2 * TRIAL_ENTRIES {
            self.blocks[head].laps.circuits[variant] = Some(circuit);
        }
        end
    }

    fn run_laps(&self, circuit: &mut Circuit, horizon: u64, wave: &mut Wave, env: &mut Env) -> End {
        let [(head, first_step), (last, _)] = [circuit.legs[0], circuit.legs[circuit.legs.len() - 1]];
        let admitted =
            circuit.legs.iter().map(|&(leg, _)| self.blocks[leg].summary.admitted_lanes(&wave.shadow));
        let allowed =
            if env.tracks_garbage { admitted.fold(ALL_LANES, |all, lanes| all & lanes) } else { ALL_LANES };
        if allowed == 0 || first_step.is_some_and(|step| !wave.waits.is_before(step)) {
            return End::AtLoop(head);
        }
        wave.registers.scalars.set_pair(ALLOWED_LANES, allowed);
        let needed = if wave.exec() == ALL_LANES { ALL_LANES } else { 0 };
        let (mut laps, mut goes_on) = (0, true);
        while goes_on
            && wave.exec() & needed == needed
            && wave.steps + circuit.instructions < horizon
            && circuit.code.run_whole(wave, env)
        {
            (wave.steps, laps) = (wave.steps + circuit.instructions, laps + 1);
            goes_on = circuit.onward.holds(&wave.registers);
        }
        circuit.laps += laps;
        for (slot, &(_, step)) in (LEG_EXECS..).step_by(2).zip(&circuit.legs) {
            step.filter(|_| laps > 0)
                .into_iter()
                .for_each(|step| wave.waits.take(step, wave.registers.scalars.pair(slot)));
        }
        if goes_on {
            End::AtLoop(head)
        } else {
            End::After(last, self.blocks[last].condition.holds(&wave.registers))
        }
    }

    /// Runs one lap, and makes a circuit of it if that pays and can be done.
    #[cold]
    fn record(&mut self, head: usize, horizon: u64, wave: &mut Wave, env: &mut Env) -> End {
        let laps = &mut self.blocks[head].laps;
        if laps.recordings == MOST_RECORDINGS {
            // There may still be a circuit for the other kind of wave.
            laps.counter.look_again_in(if laps.circuits.iter().any(Option::is_some) { 16 } else { u64::MAX });
            return End::Suspended;
        }
        let pays = laps.counter.pays(wave, env);
        laps.counter.wait(2);
        if !pays {
            return End::Suspended;
        }
        laps.recordings += 1;
        let mut recorder =
            Recorder { memory: env.memory, horizon, legs: Vec::new(), steps: Vec::new(), firsts: Vec::new() };
        let end = self.follow(head, wave, env, &mut recorder);
        if !matches!(end, End::Suspended) {
            return end;
        }
        let circuit = self.circuit(head, recorder, wave);
        if circuit.is_some() {
            let laps = &mut self.blocks[head].laps;
            laps.circuits[usize::from(wave.exec() == ALL_LANES)] = circuit;
            laps.counter.look_again_in(1);
        }
        end
    }

    fn circuit(
        &self,
        head: usize,
        Recorder { mut legs, steps, firsts, .. }: Recorder,
        wave: &Wave,
    ) -> Option<Box<Circuit>> {
        let is_closed = steps.first()?.is_none_or(|step| wave.waits.is_before(step)) && wave.pc == firsts[0];
        if !is_closed || self.dispatch.checks && steps.contains(&None) {
            return None;
        }
        let (mut indices, mut instructions) = (vec![head], 0);
        for (leg, &next) in legs.iter_mut().zip(firsts[1..].iter().chain([&wave.pc])) {
            let block = &self.blocks[*indices.last()?];
            let leads_there =
                |&index: &u32| self.blocks.get(index as usize).is_some_and(|later| later.first == next);
            let way = block.successors.iter().position(leads_there)?;
            if way == 1 {
                leg.onward = block.condition;
            }
            indices.push(block.successors[way] as usize);
            instructions += u64::from(block.count);
        }
        let code = fuse::fuse_lap(&legs, wave).filter(|_| indices.last() == Some(&head))?;
        let (onward, legs) = (legs.last()?.onward, indices.into_iter().zip(steps).collect());
        Some(Box::new(Circuit { code, legs, onward, instructions, entries: 0, laps: 0 }))
    }
}

/// Suspends a wave when it is back at its first block, or has gone too far.
struct Recorder<'e> {
    memory: &'e Memory,
    horizon: u64,
    legs: Vec<Leg<'e>>,
    steps: Vec<Option<waits::Step>>,
    firsts: Vec<u32>,
}

impl Observer for Recorder<'_> {
    fn before(&mut self, wave: &mut Wave, block: &Block, env: &mut Env) -> bool {
        if self.firsts.contains(&block.first) || self.legs.len() == MOST_LEGS || wave.steps >= self.horizon {
            return false;
        }
        self.legs.push(Leg::new(block, wave, env, self.memory));
        self.steps.push(block.waits.usual_step(&wave.waits));
        self.firsts.push(block.first);
        true
    }
}
