//! Decides when a block is fused.

use super::native::Fused;
use super::plan;
use super::site::{self, Site};
use crate::SimdLevel;
use crate::memory::Env;
use crate::op::Host;
use crate::translate::Step;
use crate::wave::Wave;

/// Fusing takes about as long as it saves in this many runs.
const PAYOFF: u64 = 1000;
const FIRST_LOOK: u64 = 32;
/// The first waves are often at an edge of the data, so accesses that had no pattern get some more looks.
const MOST_LOOKS: u32 = 5;
const BEST_SCORE: usize = 2;

/// Counts how often something runs, up to each look at it.
#[derive(Debug)]
pub struct Counter {
    runs_left: u64,
    /// In all, by the next look.
    runs: u64,
}

impl Counter {
    pub const STOPPED: Counter = Counter { runs_left: u64::MAX, runs: 0 };

    pub fn new(host: Host) -> Counter {
        match host.level() {
            SimdLevel::Avx512 => Counter { runs_left: FIRST_LOOK, runs: FIRST_LOOK },
            SimdLevel::Avx512AtOnce => Counter { runs_left: 1, runs: 1 },
            SimdLevel::Avx2 | SimdLevel::Baseline => Counter::STOPPED,
        }
    }

    /// Returns true if it is time for a look.
    #[inline(always)]
    pub fn count(&mut self) -> bool {
        self.runs_left -= 1;
        self.runs_left == 0
    }

    /// Sets the next look for when there have been `factor` times as many runs.
    pub fn wait(&mut self, factor: u64) {
        (self.runs_left, self.runs) = (self.runs * (factor - 1), self.runs * factor);
    }

    pub fn look_again_in(&mut self, runs: u64) {
        self.runs_left = runs;
    }

    /// Whether fusing is likely to pay: by the runs so far, or by those that the work-groups to come will add.
    pub fn pays(&self, wave: &Wave, env: &Env) -> bool {
        let expected = self.runs.saturating_mul(env.group_count) / (wave.group_index + 1);
        env.host.level() == SimdLevel::Avx512AtOnce || self.runs >= PAYOFF || expected >= self.runs + PAYOFF
    }
}

#[derive(Debug)]
pub struct Heat {
    pub fused: Option<Fused>,
    pub counter: Counter,
    looks: u32,
    /// How well its accesses are fused.
    score: usize,
}

impl Heat {
    pub fn new(host: Host) -> Heat {
        Heat { fused: None, counter: Counter::new(host), looks: 0, score: 0 }
    }

    /// Fuses the steps that a wave is about to run, if that pays and has not been done as well before.
    #[cold]
    #[inline(never)]
    pub fn look(&mut self, steps: impl FnOnce() -> Vec<Step>, wave: &mut Wave, env: &mut Env) {
        if !self.counter.pays(wave, env) {
            return self.counter.wait(2);
        }
        let steps = steps();
        let sites = site::survey(&steps, wave, env, env.memory);
        let accesses = steps.iter().zip(&sites).filter(|(step, _)| step.is_access());
        let score = |site: Site| if site.pattern.is_some() { BEST_SCORE } else { 1 };
        let score = accesses.clone().filter_map(|(_, site)| site.map(score)).sum();
        if self.looks == 0 || score > self.score {
            (self.fused, self.score) = (plan::fuse(&steps, &sites, wave, env.host), score);
        }
        self.looks += 1;
        match self.score < BEST_SCORE * accesses.count() && self.looks < MOST_LOOKS {
            true => self.counter.wait(4),
            false => self.counter = Counter::STOPPED,
        }
    }
}
