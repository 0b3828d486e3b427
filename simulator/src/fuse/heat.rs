//! Decides when a block is fused.

use super::native::Fused;
use super::{plan, site};
use crate::memory::Env;
use crate::op::Host;
use crate::translate::Step;
use crate::wave::Wave;

/// The first waves are often at an edge of the data, so accesses that had no pattern get some more looks.
const MOST_LOOKS: u32 = 4;

#[derive(Debug)]
pub struct Heat {
    pub fused: Option<Fused>,
    /// Until the next look.
    runs_left: u64,
    looks: u32,
    fused_accesses: usize,
}

impl Heat {
    pub fn new(host: Host) -> Heat {
        let runs_left = host.runs_before_fusing().map_or(u64::MAX, |runs| runs + 1);
        Heat { fused: None, runs_left, looks: 0, fused_accesses: 0 }
    }

    /// Returns true if it is time for a look.
    #[inline(always)]
    pub fn count_run(&mut self) -> bool {
        self.runs_left -= 1;
        self.runs_left == 0
    }

    /// Fuses the steps that a wave is about to run, unless that has been done as well before.
    pub fn look(&mut self, steps: &[Step], wave: &mut Wave, env: &mut Env) {
        let sites = site::survey(steps, wave, env);
        let accesses =
            steps.iter().zip(&sites).filter(|(step, site)| step.is_access() && site.is_some()).count();
        if self.looks == 0 || accesses > self.fused_accesses {
            (self.fused, self.fused_accesses) = (plan::fuse(steps, &sites, wave, env.host), accesses);
        }
        self.looks += 1;
        let may_improve = self.fused_accesses < steps.iter().filter(|step| step.is_access()).count();
        let pause = env.host.runs_before_fusing().filter(|_| may_improve && self.looks < MOST_LOOKS);
        self.runs_left = pause.map_or(u64::MAX, |runs| (runs << (2 * self.looks)) + 1);
    }
}
