//! A place for a wave in a compute unit: where it is in its trace, and its wait counters.

use isa_spec::WaitCounts;

use super::Chip;
use super::feed::Trace;
use super::plan::{Path, Step, TURN};
use super::report::{Span, Stall, Tally};

/// In place of a step's index: the wave has come to the end of its trace.
pub const NO_STEP: u32 = u32::MAX;

/// When the operations on a wait counter end. The lowest bit tells scalar ones from the rest.
#[derive(Default)]
struct Counter {
    /// How many there were since it was last at zero.
    count: usize,
    last: u64,
}

impl Counter {
    /// The ends before the last go in a ring. Most waves seldom need that, which spares the host's caches.
    #[inline(always)]
    fn push<const DEPTH: usize>(&mut self, ring: &mut [u64; DEPTH], now: u64, end: u64) {
        if self.last >> 1 <= now {
            self.count = 0;
        } else {
            ring[self.count % DEPTH] = self.last;
        }
        (self.last, self.count) = (self.last.max(end), self.count + 1);
    }

    /// When at most `left` are left, and whether that takes a scalar operation to end.
    #[inline(always)]
    fn down_to<const DEPTH: usize>(&self, ring: &[u64; DEPTH], left: u8) -> (u64, bool) {
        let end = match usize::from(left) {
            0 => self.last,
            left if left < self.count => ring[(self.count - left) % DEPTH],
            _ => 0,
        };
        (end >> 1, end & 1 != 0)
    }
}

/// All that comes before the rings fits in two of the host's cache lines.
#[repr(C, align(64))]
pub struct Slot {
    pub step: u32,
    /// What the jump at the end of this block costs.
    penalty: u32,
    /// The step before, to which a wait at the end of the wave is put down.
    pub last_step: u32,
    pub tenant: u32,
    pub trace: Trace,
    vm: Counter,
    lgkm: Counter,
    /// When it started, and when it came to the barrier that it waits at.
    pub started: u64,
    pub arrived: u64,
    vm_ring: [u64; 64],
    lgkm_ring: [u64; 16],
    /// Only for a timeline.
    pub span: Span,
}

impl Slot {
    pub fn new() -> Slot {
        Slot {
            step: NO_STEP,
            penalty: 0,
            last_step: NO_STEP,
            tenant: 0,
            trace: Trace::default(),
            vm: Counter::default(),
            lgkm: Counter::default(),
            started: 0,
            arrived: 0,
            vm_ring: [0; _],
            lgkm_ring: [0; _],
            span: Span::default(),
        }
    }

    /// Loads what the next event needs, and returns a part of it.
    #[inline(always)]
    pub fn touch(&mut self) -> u32 {
        self.trace.touch() ^ self.started as u32
    }

    #[inline(always)]
    pub fn count_on_vm(&mut self, now: u64, end: u64) {
        self.vm.push(&mut self.vm_ring, now, end << 1);
    }

    #[inline(always)]
    pub fn count_on_lgkm(&mut self, now: u64, end: u64, is_scalar: bool) {
        self.lgkm.push(&mut self.lgkm_ring, now, end << 1 | u64::from(is_scalar));
    }

    #[inline(always)]
    pub fn begin_block(&mut self, chip: &Chip) {
        let (step, jumps) = self.trace.block().unwrap_or((NO_STEP, false));
        (self.step, self.penalty) = (step, u32::from(jumps) * (chip.delays.taken_branch - TURN));
    }

    /// Goes on from a step that was issued at `time`. Returns when the next can be.
    #[inline(always)]
    pub fn pass(&mut self, step: &Step, time: u64, chip: &Chip) -> u64 {
        let mut length = step.length;
        if step.is_last {
            (length, self.last_step) = (length + self.penalty, self.step);
            self.begin_block(chip);
        } else {
            self.step += 1;
        }
        time + u64::from(length)
    }

    /// When the counters are down to these, and what takes longest.
    #[inline(always)]
    pub fn counted_down(&self, vm: u8, lgkm: u8) -> (u64, Stall) {
        match (self.vm.down_to(&self.vm_ring, vm), self.lgkm.down_to(&self.lgkm_ring, lgkm)) {
            ((vm, _), (lgkm, _)) if vm >= lgkm => (vm, Stall::VectorMemory),
            (_, (lgkm, is_scalar)) => (lgkm, if is_scalar { Stall::ScalarMemory } else { Stall::Lds }),
        }
    }

    /// The last turn that `s_waitcnt` takes. What follows it issues as soon as the counters are down.
    #[inline(always)]
    pub fn end_of_wait(&self, vm: u8, lgkm: u8) -> (u64, Stall) {
        let (time, cause) = self.counted_down(vm, lgkm);
        (time.saturating_sub(TURN.into()), cause)
    }

    /// When the counters can count one more instruction.
    #[inline(always)]
    pub fn room_on_counters(&self, path: Path, most: WaitCounts) -> (u64, Stall) {
        match path {
            Path::Vector => (self.vm.down_to(&self.vm_ring, most.vm - 1).0, Stall::VectorMemory),
            Path::Flat => self.counted_down(most.vm - 1, most.lgkm - 1),
            Path::Scalar | Path::Lds => {
                let (time, is_scalar) = self.lgkm.down_to(&self.lgkm_ring, most.lgkm - 1);
                (time, if is_scalar { Stall::ScalarMemory } else { Stall::Lds })
            }
        }
    }

    /// Holds the wave at a step from `now`, which is a turn of its own, to its first turn from `until` on.
    #[inline(always)]
    pub fn hold(&self, step: &mut Step, now: u64, (until, cause): (u64, Stall), tally: &mut Tally) -> u64 {
        let cycles = until.saturating_sub(now).next_multiple_of(TURN.into());
        step.stalled += cycles;
        tally.stalls[cause as usize] += cycles;
        if let Some(timeline) = &mut tally.timeline {
            timeline.add_wait(Span { start: now, end: now + cycles, ..self.span }, cause, step.inst);
        }
        now + cycles
    }
}
