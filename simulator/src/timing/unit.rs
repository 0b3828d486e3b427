//! A compute unit: four SIMDs whose waves take turns at its ALUs and pipelines.
//!
//! A wave that finds a unit busy books the next free time, so units serve in order of arrival. A slot's
//! number modulo four is its SIMD, and also the cycles in which it issues. Events are costly, so at each one a
//! wave computes a short way ahead of the others.

use smallvec::SmallVec;

use super::agenda::Agenda;
use super::feed::Halt;

use super::pipelines::{Pipelines, Request};
use super::plan::{Alu, Path, TURN, Work};
use super::report::{Span, Stall};
use super::slot::{NO_STEP, Slot};
use super::{Chip, Shared};
use crate::lanes;

pub const SIMDS: usize = 4;
/// For how long a wave computes before others get a look in, apart from waiting for its ALUs.
const STRETCH: u64 = 128;

/// A work-group that is resident.
#[derive(Default)]
struct Tenant {
    index: u64,
    /// Its place in the interpreter, from the first instruction until the last.
    group: Option<usize>,
    has_started: bool,
    /// The slot of each wave.
    slots: SmallVec<[u8; 16]>,
    /// Masks of slots.
    live: u64,
    at_barrier: u64,
    last_arrival: u64,
}

/// Until when each ALU of a SIMD has work.
#[derive(Default)]
struct Alus([u64; 3]);

impl Alus {
    /// Returns when work that a wave has at `now` can start. It is booked as if it had come at `origin`, so that
    /// the time in between stays free for the waves that have not got so far.
    #[inline(always)]
    fn book(&mut self, alu: Alu, origin: u64, now: u64, busy: u32) -> u64 {
        if alu == Alu::Matrix {
            // It is issued through the vector ALU, which is then free for other work.
            let [vector, _, matrix] = &mut self.0;
            let start = now.max(*vector).max(*matrix);
            (*vector, *matrix) = (origin.max(*vector) + u64::from(TURN), start + u64::from(busy));
            return start;
        }
        let free = self.0[alu as usize];
        self.0[alu as usize] = origin.max(free) + u64::from(busy);
        now.max(free)
    }
}

pub struct ComputeUnit {
    index: u32,
    agenda: Agenda,
    slots: Vec<Slot>,
    tenants: Vec<Tenant>,
    occupied: u64,
    next_simd: usize,
    alus: [Alus; SIMDS],
    pub pipelines: Pipelines,
}

/// The first cycle from `time` on in which a slot can issue.
#[inline(always)]
fn turn_of(slot: usize, time: u64) -> u64 {
    time + (slot as u64).wrapping_sub(time) % u64::from(TURN)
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
            alus: Default::default(),
            pipelines: Pipelines::new(index, chip),
        }
    }

    pub fn next_event(&self) -> Option<u64> {
        self.agenda.first().map(|(time, _)| time)
    }

    pub fn run_until(&mut self, end: u64, shared: &mut Shared) -> Result<(), Halt> {
        // The other compute units have pushed these waves out of the host's caches. Loaded together, they all
        // come back in the time that one would take.
        let due = lanes::each(self.agenda.due(end, self.slots.len()));
        std::hint::black_box(due.fold(0, |all, slot| all ^ self.slots[slot].touch()));
        while let Some((now, slot)) = self.agenda.first().filter(|&(time, _)| time < end) {
            if self.slots[slot].step == NO_STEP {
                self.resupply(slot, now, shared)?;
            } else {
                self.issue(slot, now, shared);
            }
        }
        Ok(())
    }

    /// Takes a wave from its event at `origin` through as many steps as concern the other waves little.
    #[inline(always)]
    fn issue(&mut self, slot: usize, origin: u64, shared: &mut Shared) {
        let Shared { chip, feed, tally, memory, counter_limits, .. } = shared;
        let (wave, alus, steps) =
            (&mut self.slots[slot], &mut self.alus[slot % SIMDS], &mut feed.plans.steps[..]);
        let (mut now, mut horizon) = (origin, origin + STRETCH);
        while let Some(step) = steps.get_mut(wave.step as usize) {
            match step.work {
                Work::Compute(_) if now >= horizon => break,
                Work::Compute(alu) => {
                    let start = alus.book(alu, origin, now, step.busy);
                    if start > now {
                        horizon += start - now;
                        let cause = [Stall::VectorAlu, Stall::ScalarAlu, Stall::MatrixUnit][alu as usize];
                        now = wave.hold(step, now, (start, cause), tally);
                    }
                }
                // Memory pipelines are booked in order of time.
                Work::Transfer(_) if now > origin => break,
                Work::Transfer(transfer) => {
                    let room = wave.room_on_counters(transfer.path, *counter_limits);
                    if room.0 > now {
                        now = wave.hold(step, now, room, tally);
                        break;
                    }
                    let is_scalar = transfer.path == Path::Scalar;
                    let issued = if is_scalar { alus.book(Alu::Scalar, origin, now, step.busy) } else { now };
                    let request = Request { transfer, busy: step.busy, now: issued, slot };
                    let accepted = self.pipelines.take(request, wave, chip, memory.port(self.index));
                    now = wave.hold(step, now, accepted, tally);
                }
                Work::Wait { vm, lgkm } => now = wave.hold(step, now, wave.end_of_wait(vm, lgkm), tally),
                Work::Barrier => return self.arrive(slot, now, shared),
                Work::Idle => {}
            }
            now = wave.pass(step, now, chip);
        }
        self.agenda.set(slot, now);
    }

    fn arrive(&mut self, slot: usize, now: u64, shared: &mut Shared) {
        let tenant = self.slots[slot].tenant as usize;
        self.slots[slot].arrived = now;
        self.tenants[tenant].last_arrival = now.max(self.tenants[tenant].last_arrival);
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
        let opens = now.max(tenant.last_arrival)
            + if tenant.slots.len() > 1 { shared.chip.delays.barrier.into() } else { 0 };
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
            self.run_ahead(self.slots[slot].tenant as usize, shared)?;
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
        let Some(group) = tenant.group else { return Ok(()) };
        let mut has_run = true;
        while std::mem::take(&mut has_run) {
            for (wave, &slot) in tenant.slots.iter().enumerate() {
                let trace = &mut self.slots[usize::from(slot)].trace;
                if feed.is_ready(group, wave) && trace.has_room() {
                    feed.extend(group, wave, trace)?;
                    has_run = true;
                }
            }
        }
        if feed.recycle(group) {
            tenant.group = None;
        }
        Ok(())
    }

    fn retire(&mut self, slot: usize, now: u64, shared: &mut Shared) {
        let (wave, tenant) = (&self.slots[slot], self.slots[slot].tenant as usize);
        self.agenda.clear(slot);
        self.occupied &= !(1 << slot);
        self.tenants[tenant].live &= !(1 << slot);
        shared.tally.add_wave(wave.started..now, &wave.span, self.tenants[tenant].live == 0);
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

        for wave in 0..occupancy.waves_per_group {
            let slot = self.take_slot();
            let sent = shared.dispatcher.send(wave, shared.memory.window, now);
            let start = turn_of(slot, sent + u64::from(delays.launch));
            let place = &mut self.slots[slot];
            (place.tenant, place.started, place.last_step) = (vacant as u32, start, NO_STEP);
            if shared.tally.timeline.is_some() {
                place.span =
                    Span { unit: self.index, slot: slot as u32, group: index, wave, start, end: start };
            }
            self.tenants[vacant].slots.push(slot as u8);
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
