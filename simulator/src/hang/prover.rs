//! Finds the period of one wave's loop, and grows the set of drifting state until it is closed.

use super::drift::{Blame, Drift};
use super::{Allowance, Spin};
use crate::machine::{Machine, Observer, Until};
use crate::memory::Env;
use crate::translate::Block;
use crate::wave::{Group, Status, Wave};

/// Each failure blames one more register or byte, which the next period must bring back to its value.
const ATTEMPTS: usize = 6;
/// Drift spreads by at least one step each round, and real loops have short chains.
const ROUNDS: usize = 10;

pub struct Failure {
    /// A branch of the loop depends on memory that other waves can write.
    pub polls: bool,
}

struct Prover<'a, 'm> {
    machine: &'a mut Machine<'m>,
    group: &'a mut Group,
    wave: usize,
    allowance: Allowance,
    /// Whether the other waves are run to get this one through barriers.
    passes_barriers: bool,
}

/// An observer that suspends the wave when it has seen enough.
pub trait Watcher: Observer {
    fn is_done(&self) -> bool;
}

pub fn prove(
    machine: &mut Machine,
    group: &mut Group,
    wave: usize,
    allowance: Allowance,
    passes_barriers: bool,
) -> Result<Spin, Failure> {
    let mut failure = Failure { polls: false };
    let mut prover = Prover { machine, group, wave, allowance, passes_barriers };
    prover.prove(&mut failure.polls).ok_or(failure)
}

impl Prover<'_, '_> {
    fn prove(&mut self, trusts_memory: &mut bool) -> Option<Spin> {
        // The second jump back is inside the loop even if the wave was only on its way there.
        self.watch(&mut JumpsBack { previous: 0, remaining: 2 })?;
        let (anchor, mut blamed) = (self.group.waves[self.wave].pc, Vec::new());
        for _ in 0..ATTEMPTS {
            let (before, steps) =
                (self.group.waves[self.wave].registers.clone(), self.group.waves[self.wave].steps);
            let mut period =
                Period { anchor, visits: 0, blamed: &blamed, values: Vec::new(), is_done: false };
            self.watch(&mut period)?;
            let (visits, wave) = (period.visits, &self.group.waves[self.wave]);
            let length = wave.steps - steps;
            let mut drift = Drift::new(wave, &before, anchor, visits, *trusts_memory);
            for round in 0.. {
                self.allowance.careful = self
                    .allowance
                    .careful
                    .checked_sub(length + drift.take_effort())
                    .filter(|_| round < ROUNDS)?;
                drift.begin(&self.group.waves[self.wave], round);
                self.watch(&mut drift)?;
                match drift.blame() {
                    None if drift.is_closed(&self.group.waves[self.wave]) => {
                        return Some(drift.into_spin(self.wave));
                    }
                    None => continue,
                    Some(Blame::Unknowable) => return None,
                    Some(Blame::SharedMemory) => *trusts_memory = true,
                    Some(blame) if blamed.contains(&blame) => return None,
                    Some(blame) => blamed.push(blame),
                }
                break;
            }
        }
        None
    }

    /// Runs the wave until the watcher is done, within the allowance.
    fn watch(&mut self, watcher: &mut impl Watcher) -> Option<()> {
        let mut allowed = self.allowance.quick;
        loop {
            let before = self.group.steps();
            let room = self.allowance.limit.checked_sub(before).filter(|&room| room > 0)?;
            let steps = self.group.waves[self.wave].steps;
            match self.group.waves[self.wave].status {
                Status::Ready => {
                    self.machine.observe(self.group, self.wave, room, &mut Limited(watcher, steps + allowed))
                }
                Status::AtBarrier if self.passes_barriers => {
                    let other = self.group.waves.iter().position(|wave| wave.status == Status::Ready)?;
                    let until = self.group.waves[other].steps + self.allowance.quick;
                    self.machine.observe(self.group, other, room, &mut Until(until));
                    (self.group.waves[other].steps < until).then_some(())?;
                    allowed = allowed.saturating_sub(1);
                }
                _ => return None,
            }
            allowed =
                allowed.checked_sub(self.group.waves[self.wave].steps - steps).filter(|&left| left > 0)?;
            if watcher.is_done() {
                self.allowance.quick = allowed;
                return Some(());
            }
        }
    }
}

/// Also suspends the wave at a step count.
struct Limited<'a, W>(&'a mut W, u64);

impl<W: Watcher> Observer for Limited<'_, W> {
    #[inline(always)]
    fn before(&mut self, wave: &mut Wave, block: &Block, env: &mut Env) -> bool {
        wave.steps < self.1 && self.0.before(wave, block, env)
    }

    #[inline(always)]
    fn run(&mut self, wave: &mut Wave, block: &mut Block, env: &mut Env) {
        self.0.run(wave, block, env);
    }
}

struct JumpsBack {
    previous: u32,
    remaining: u32,
}

impl Observer for JumpsBack {
    fn before(&mut self, _: &mut Wave, block: &Block, _: &mut Env) -> bool {
        self.remaining -= u32::from(block.first < self.previous);
        self.previous = block.last() + 1;
        self.remaining > 0
    }
}

impl Watcher for JumpsBack {
    fn is_done(&self) -> bool {
        self.remaining == 0
    }
}

/// Counts the visits to the anchor until all that has been blamed is as it was at the first.
struct Period<'a> {
    anchor: u32,
    visits: u64,
    blamed: &'a [Blame],
    values: Vec<crate::lanes::Row>,
    is_done: bool,
}

impl Observer for Period<'_> {
    #[inline(always)]
    fn before(&mut self, wave: &mut Wave, block: &Block, env: &mut Env) -> bool {
        if block.first != self.anchor {
            return true;
        }
        if self.visits == 0 {
            self.values = self.blamed.iter().map(|blame| blame.value(wave, env)).collect();
        } else if self.blamed.iter().zip(&self.values).all(|(blame, value)| blame.has_value(value, wave, env))
        {
            self.is_done = true;
            return false;
        }
        self.visits += 1;
        true
    }
}

impl Watcher for Period<'_> {
    fn is_done(&self) -> bool {
        self.is_done
    }
}
