//! A compute unit: four SIMDs whose waves take turns at its ALUs and pipelines.
//!
//! A wave that finds a unit busy books the next free time, so units serve in order of arrival. A slot's
//! number modulo four is its SIMD, and also the cycles in which it issues.

use isa_spec::WaitCounts;

use super::agenda::Agenda;
use super::feed::{Halt, Trace};
use super::memory::Throttle;
use super::pipelines::{Pipelines, Request, Service};
use super::plan::{Alu, Path, Step, TURN, Transfer, Work};
use super::report::{Span, Stall, Tally};
use super::{Chip, Shared};
use crate::lanes;
use crate::wave::{Group, Status};

pub const SIMDS: usize = 4;
/// In place of a step's index: the wave has come to the end of its trace.
const NO_STEP: u32 = u32::MAX;

/// When the operations on a wait counter end, oldest first. The lowest bit tells scalar ones from the rest.
struct Counter<const DEPTH: usize> {
    ends: [u64; DEPTH],
    newest: usize,
}

impl<const DEPTH: usize> Counter<DEPTH> {
    const EMPTY: Self = Counter { ends: [0; DEPTH], newest: 0 };

    #[inline(always)]
    fn push(&mut self, time: u64, is_scalar: bool) {
        let end = self.ends[self.newest % DEPTH].max(time << 1 | u64::from(is_scalar));
        self.newest = (self.newest + 1) % DEPTH;
        self.ends[self.newest] = end;
    }

    /// When at most `count` are left, and whether that takes a scalar operation to end.
    #[inline(always)]
    fn down_to(&self, count: u8) -> (u64, bool) {
        let end = self.ends[self.newest.wrapping_sub(count.into()) % DEPTH];
        (end >> 1, end & 1 != 0)
    }
}

/// A place for a wave.
struct Slot {
    step: u32,
    /// What the jump at the end of this block costs.
    penalty: u32,
    trace: Trace,
    lgkm: Counter<16>,
    vm: Counter<64>,
    /// The step before, to which a wait at the end of the wave is put down.
    last_step: u32,
    tenant: usize,
    /// When it came to the barrier that it waits at.
    arrived: u64,
    span: Span,
}

/// A work-group that is resident.
#[derive(Default)]
struct Tenant {
    index: u64,
    /// Its waves in the interpreter, from the first instruction until the last.
    group: Option<Group>,
    has_started: bool,
    /// The slot of each wave.
    slots: Vec<usize>,
    /// Masks of slots.
    live: u64,
    at_barrier: u64,
}

pub struct ComputeUnit {
    index: u32,
    agenda: Agenda,
    slots: Vec<Slot>,
    tenants: Vec<Tenant>,
    occupied: u64,
    next_simd: usize,
    /// When each ALU of each SIMD is next free.
    alus: [[u64; 3]; SIMDS],
    pub pipelines: Pipelines,
}

/// The first cycle from `time` on in which a slot can issue.
#[inline(always)]
fn turn_of(slot: usize, time: u64) -> u64 {
    time + (slot as u64).wrapping_sub(time) % u64::from(TURN)
}

impl Slot {
    fn new() -> Slot {
        Slot {
            step: NO_STEP,
            penalty: 0,
            trace: Trace::default(),
            lgkm: Counter::EMPTY,
            vm: Counter::EMPTY,
            last_step: NO_STEP,
            tenant: 0,
            arrived: 0,
            span: Span::default(),
        }
    }

    #[inline(always)]
    fn begin_block(&mut self, chip: &Chip) {
        let (step, jumps) = self.trace.block().unwrap_or((NO_STEP, false));
        (self.step, self.penalty) = (step, u32::from(jumps) * (chip.delays.taken_branch - TURN));
    }

    /// Goes on from a step that was issued at `time`. Returns when the next can be.
    #[inline(always)]
    fn pass(&mut self, step: &Step, time: u64, chip: &Chip) -> u64 {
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
    fn counted_down(&self, vm: u8, lgkm: u8) -> (u64, Stall) {
        match (self.vm.down_to(vm), self.lgkm.down_to(lgkm)) {
            ((vm, _), (lgkm, _)) if vm >= lgkm => (vm, Stall::VectorMemory),
            (_, (lgkm, is_scalar)) => (lgkm, if is_scalar { Stall::ScalarMemory } else { Stall::Lds }),
        }
    }

    /// The last turn that `s_waitcnt` takes. What follows it issues as soon as the counters are down.
    #[inline(always)]
    fn end_of_wait(&self, vm: u8, lgkm: u8) -> (u64, Stall) {
        let (time, cause) = self.counted_down(vm, lgkm);
        (time.saturating_sub(TURN.into()), cause)
    }

    /// When the counters can count one more instruction.
    #[inline(always)]
    fn room_on_counters(&self, path: Path, most: WaitCounts) -> (u64, Stall) {
        let (uses_vm, uses_lgkm) = (matches!(path, Path::Vector | Path::Flat), path != Path::Vector);
        self.counted_down(most.vm - u8::from(uses_vm), most.lgkm - u8::from(uses_lgkm))
    }

    /// Holds the wave at a step from `now`, which is a turn of its own, to its first turn from `until` on.
    #[inline(always)]
    fn hold(&self, step: &mut Step, now: u64, (until, cause): (u64, Stall), tally: &mut Tally) -> u64 {
        let cycles = until.saturating_sub(now).next_multiple_of(TURN.into());
        step.stalled += cycles;
        tally.stalls[cause as usize] += cycles;
        if let Some(timeline) = &mut tally.timeline {
            timeline.add_wait(Span { start: now, end: now + cycles, ..self.span }, cause, step.inst);
        }
        now + cycles
    }
}

impl ComputeUnit {
    pub fn new(index: u32, chip: &Chip) -> ComputeUnit {
        ComputeUnit {
            index,
            agenda: Agenda::new(),
            slots: (0..SIMDS * chip.capacity.waves as usize).map(|_| Slot::new()).collect(),
            tenants: Vec::new(),
            occupied: 0,
            next_simd: 0,
            alus: [[0; _]; _],
            pipelines: Pipelines::new(index, chip),
        }
    }

    pub fn next_event(&self) -> Option<u64> {
        self.agenda.first().map(|(time, _)| time)
    }

    pub fn run_until(&mut self, end: u64, shared: &mut Shared) -> Result<(), Halt> {
        while let Some((now, slot)) = self.agenda.first().filter(|&(time, _)| time < end) {
            if self.slots[slot].step == NO_STEP {
                self.resupply(slot, now, shared)?;
            } else {
                self.issue(slot, now, shared);
            }
        }
        Ok(())
    }

    /// Issues a wave's next step, and the waits after it, which concern no other wave.
    #[inline(always)]
    fn issue(&mut self, slot: usize, now: u64, shared: &mut Shared) {
        let Step { work, busy, .. } = shared.feed.plans.steps[self.slots[slot].step as usize];
        let mut start = match work {
            Work::Compute(alu) => self.compute(slot, alu, now, busy),
            Work::Transfer(transfer) => {
                let wave = &self.slots[slot];
                let room = wave.room_on_counters(transfer.path, shared.counter_limits);
                if room.0 > now {
                    let step = &mut shared.feed.plans.steps[wave.step as usize];
                    return self.agenda.set(slot, wave.hold(step, now, room, &mut shared.tally));
                }
                self.transfer(slot, transfer, now, busy, shared)
            }
            Work::Wait { vm, lgkm } => self.slots[slot].end_of_wait(vm, lgkm),
            Work::Barrier => return self.arrive(slot, now, shared),
            Work::Idle => (now, Stall::Nop),
        };
        let (wave, steps, mut now) = (&mut self.slots[slot], &mut shared.feed.plans.steps, now);
        loop {
            let step = &mut steps[wave.step as usize];
            now = wave.hold(step, now, start, &mut shared.tally);
            now = wave.pass(step, now, shared.chip);
            match steps.get(wave.step as usize) {
                Some(&Step { work: Work::Wait { vm, lgkm }, .. }) => start = wave.end_of_wait(vm, lgkm),
                _ => return self.agenda.set(slot, now),
            }
        }
    }

    /// Books an ALU. Returns from when, and what to call the wait.
    #[inline(always)]
    fn compute(&mut self, slot: usize, alu: Alu, now: u64, busy: u32) -> (u64, Stall) {
        let alus = &mut self.alus[slot % SIMDS];
        let mut start = now.max(alus[alu as usize]);
        if alu == Alu::Matrix {
            // It is issued through the vector ALU, which is then free for other work.
            let vector = &mut alus[Alu::Vector as usize];
            start = start.max(*vector);
            *vector = now.max(*vector) + u64::from(TURN);
        }
        alus[alu as usize] = start + u64::from(busy);
        (start, [Stall::VectorAlu, Stall::ScalarAlu, Stall::MatrixUnit][alu as usize])
    }

    fn transfer(
        &mut self,
        slot: usize,
        transfer: Transfer,
        now: u64,
        busy: u32,
        shared: &mut Shared,
    ) -> (u64, Stall) {
        let (chip, port) = (shared.chip, shared.memory.port(self.index));
        let issued =
            if transfer.path == Path::Scalar { self.compute(slot, Alu::Scalar, now, busy).0 } else { now };
        let wave = &mut self.slots[slot];
        let request = Request { transfer, busy, now: issued, slot, trace: &mut wave.trace };
        match transfer.path {
            Path::Scalar => {
                wave.lgkm.push(self.pipelines.scalar(request, chip, port), true);
                (issued, Stall::ScalarAlu)
            }
            Path::Lds => {
                let Service { accepted, done } = self.pipelines.lds(request, chip);
                wave.lgkm.push(done, false);
                (accepted, Stall::LdsQueue)
            }
            Path::Vector | Path::Flat => {
                let (Service { accepted, done }, in_lds) = self.pipelines.vector(request, chip, port);
                wave.vm.push(done, false);
                if transfer.path == Path::Flat {
                    wave.lgkm.push(in_lds, false);
                }
                (accepted, Stall::MemoryQueue)
            }
        }
    }

    fn arrive(&mut self, slot: usize, now: u64, shared: &mut Shared) {
        let tenant = self.slots[slot].tenant;
        self.slots[slot].arrived = now;
        self.tenants[tenant].at_barrier |= 1 << slot;
        self.agenda.clear(slot);
        self.open_barrier(tenant, now, shared);
    }

    /// Lets the waves at a barrier go on, if no other can still arrive.
    fn open_barrier(&mut self, tenant: usize, now: u64, shared: &mut Shared) {
        let tenant = &mut self.tenants[tenant];
        if tenant.at_barrier != tenant.live {
            return;
        }
        let opens = now + if tenant.slots.len() > 1 { shared.chip.delays.barrier.into() } else { 0 };
        for slot in lanes::each(std::mem::take(&mut tenant.at_barrier)) {
            let wave = &mut self.slots[slot];
            let step = &mut shared.feed.plans.steps[wave.step as usize];
            let passed = wave.hold(step, wave.arrived, (opens, Stall::Barrier), &mut shared.tally);
            self.agenda.set(slot, wave.pass(step, passed, shared.chip));
        }
    }

    /// Gets more of a wave's trace, or ends the wave once its memory operations have.
    #[inline(never)]
    fn resupply(&mut self, slot: usize, now: u64, shared: &mut Shared) -> Result<(), Halt> {
        if self.slots[slot].trace.unread() == 0 {
            self.slots[slot].trace.release();
            self.run_ahead(self.slots[slot].tenant, shared)?;
        }
        let wave = &mut self.slots[slot];
        wave.begin_block(shared.chip);
        if wave.step == NO_STEP {
            let drained = wave.counted_down(0, 0);
            match shared.feed.plans.steps.get_mut(wave.last_step as usize).filter(|_| drained.0 > now) {
                Some(step) => self.agenda.set(slot, wave.hold(step, now, drained, &mut shared.tally)),
                None => self.retire(slot, now, shared),
            }
        }
        Ok(())
    }

    /// Fills the traces of a whole work-group, through its barriers, while its state is in the host's caches.
    fn run_ahead(&mut self, tenant: usize, shared: &mut Shared) -> Result<(), Halt> {
        let (tenant, feed) = (&mut self.tenants[tenant], &mut shared.feed);
        if !std::mem::replace(&mut tenant.has_started, true) {
            tenant.group = Some(feed.start(tenant.index));
        }
        let Some(group) = &mut tenant.group else { return Ok(()) };
        let mut has_run = true;
        while std::mem::take(&mut has_run) {
            for (wave, &slot) in tenant.slots.iter().enumerate() {
                let trace = &mut self.slots[slot].trace;
                if group.waves[wave].status == Status::Ready && trace.has_room() {
                    feed.extend(group, wave, trace)?;
                    has_run = true;
                }
            }
        }
        if let Some(group) = tenant.group.take_if(|group| group.is_over()) {
            feed.recycle(group);
        }
        Ok(())
    }

    fn retire(&mut self, slot: usize, now: u64, shared: &mut Shared) {
        let Slot { tenant, span, .. } = self.slots[slot];
        self.agenda.clear(slot);
        self.occupied &= !(1 << slot);
        self.tenants[tenant].live &= !(1 << slot);
        shared.tally.add_wave(Span { end: now, ..span }, self.tenants[tenant].live == 0);
        self.open_barrier(tenant, now, shared);
        self.start_group(now, shared);
    }

    /// Takes the next work-group, if there is one and it fits.
    pub fn start_group(&mut self, now: u64, shared: &mut Shared) {
        let (occupancy, delays) = (&shared.occupancy, &shared.chip.delays);
        let room = SIMDS as u32 * occupancy.room_per_simd - self.occupied.count_ones();
        if shared.feed.groups_left() == 0 || room < occupancy.waves_per_group {
            return;
        }
        let vacant = self.tenants.iter().position(|tenant| tenant.live == 0).unwrap_or(self.tenants.len());
        if vacant >= occupancy.room_for_groups as usize {
            return;
        }
        self.tenants.resize_with(self.tenants.len().max(vacant + 1), Tenant::default);
        let index = shared.feed.take_index();
        (self.tenants[vacant].index, self.tenants[vacant].has_started) = (index, false);
        self.tenants[vacant].slots.clear();
        let ticks = Throttle::ticks(1.0 / shared.chip.waves_per_cycle);
        for wave in 0..occupancy.waves_per_group {
            let slot = self.take_slot();
            let sent = shared.dispatcher.serve(shared.memory.window, now, ticks);
            let start = turn_of(slot, sent + u64::from(delays.launch));
            let span = Span { unit: self.index, slot: slot as u32, group: index, wave, start, end: start };
            let place = &mut self.slots[slot];
            (place.tenant, place.span, place.last_step) = (vacant, span, NO_STEP);
            self.tenants[vacant].slots.push(slot);
            self.tenants[vacant].live |= 1 << slot;
            self.agenda.set(slot, start);
        }
    }

    /// A slot of the SIMD that has the fewest waves. Equal ones take turns.
    fn take_slot(&mut self) -> usize {
        let slots_of = |simd: usize| 0x1111_1111_1111_1111u64 << (simd % SIMDS);
        let simds = self.next_simd..self.next_simd + SIMDS;
        let simd = simds.min_by_key(|&simd| (self.occupied & slots_of(simd)).count_ones()).unwrap_or(0);
        let slot = lanes::first(!self.occupied & slots_of(simd));
        (self.occupied, self.next_simd) = (self.occupied | 1 << slot, (simd + 1) % SIMDS);
        slot
    }
}
