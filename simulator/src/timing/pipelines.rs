//! A compute unit's LDS, vector memory unit and own caches.

use super::cache::Cache;
use super::feed::Trace;
use super::footprint::{FASTEST_ACCESS, Footprint};
use super::memory::Port;
use super::plan::{Effect, Path, TURN, Transfer};
use super::report::Stall;
use super::slot::Slot;
use super::{Chip, agenda};
use crate::memory::Space;

/// How long the banks take for a dword in each lane, without conflicts.
const FASTEST_LDS: u64 = 2;

/// One memory instruction of a wave.
#[derive(Clone, Copy)]
pub struct Request {
    pub transfer: Transfer,
    /// For how long it holds its LDS port, or the least time in the vector memory unit.
    pub busy: u32,
    pub now: u64,
    pub slot: usize,
}

/// When the wave can go on, and when the instruction comes off its counter.
struct Service {
    accepted: u64,
    done: u64,
}

pub struct Pipelines {
    index: u32,
    /// When each is next free. Two SIMDs share a port.
    lds_ports: [u64; 2],
    lds_banks: u64,
    vector_unit: u64,
    /// When the last load comes back.
    returned: u64,
    pub lds_busy: u64,
    pub vector_busy: u64,
    pub l1: Cache,
    pub scalar_cache: Cache,
    /// Room to spell out a mask of lines.
    lines: [u32; u32::BITS as usize],
}

impl Request {
    /// Reads its footprints from the trace.
    #[inline(always)]
    fn each_footprint(self, trace: &mut Trace, mut visit: impl FnMut(Footprint, &mut [u32])) {
        let mut left = self.transfer.accesses;
        while left > 0 {
            let (footprint, words) = trace.footprint();
            left -= u8::from(!footprint.continues);
            visit(footprint, words);
        }
    }
}

impl Pipelines {
    pub fn new(index: u32, chip: &Chip) -> Pipelines {
        Pipelines {
            index,
            lds_ports: [0; 2],
            lds_banks: 0,
            lines: [0; _],
            vector_unit: 0,
            returned: 0,
            lds_busy: 0,
            vector_busy: 0,
            l1: Cache::new(chip.l1.bytes, chip.line_bytes),
            scalar_cache: Cache::new(chip.scalar_cache.bytes, chip.line_bytes),
        }
    }

    /// Starts an instruction, and puts it on the wave's counters. Returns when the wave can go on, and what to
    /// call the wait.
    #[inline(always)]
    pub fn take(&mut self, request: Request, wave: &mut Slot, chip: &Chip, port: Port) -> (u64, Stall) {
        let (now, path) = (request.now, request.transfer.path);
        match path {
            Path::Scalar => {
                let done = self.scalar(request, &mut wave.trace, chip, port);
                wave.count_on_lgkm(now, done, true);
                (now, Stall::ScalarAlu)
            }
            Path::Lds => {
                let Service { accepted, done } = self.lds(request, &mut wave.trace, chip);
                wave.count_on_lgkm(now, done, false);
                (accepted, Stall::LdsQueue)
            }
            Path::Vector | Path::Flat => {
                let (Service { accepted, done }, in_lds) = self.vector(request, &mut wave.trace, chip, port);
                wave.count_on_vm(now, done);
                if path == Path::Flat {
                    wave.count_on_lgkm(now, in_lds, false);
                }
                (accepted, Stall::MemoryQueue)
            }
        }
    }

    /// Returns when the access is done.
    #[inline(never)]
    fn scalar(&mut self, request: Request, trace: &mut Trace, chip: &Chip, mut port: Port) -> u64 {
        let (now, latency, effect) = (request.now, chip.scalar_cache.latency, request.transfer.effect);
        let mut done = now + u64::from(latency);
        request.each_footprint(trace, |footprint, words| {
            let lines = footprint.lines(words, &mut self.lines);
            done = done.max(match effect {
                Effect::Load | Effect::Store => {
                    self.scalar_cache.read(lines, |missing| port.load(missing, now))
                }
                Effect::CoherentLoad => port.load(lines, now),
                Effect::Atomic => port.update(lines, now, chip.delays.atomic.into()),
            });
        });
        done
    }

    #[inline(always)]
    fn lds(&mut self, request: Request, trace: &mut Trace, chip: &Chip) -> Service {
        let mut cycles = 0;
        request.each_footprint(trace, |footprint, _| cycles += u64::from(footprint.cycles));
        // Lane permutations go through the same crossbar.
        let cycles = if request.transfer.accesses == 0 { FASTEST_LDS } else { cycles };
        self.use_lds(request.slot, request.now, (request.busy, cycles), chip)
    }

    #[inline(always)]
    fn use_lds(
        &mut self,
        slot: usize,
        now: u64,
        (port_cycles, bank_cycles): (u32, u64),
        chip: &Chip,
    ) -> Service {
        let port = &mut self.lds_ports[slot / 2 % 2];
        let start = now.max(*port).max(self.lds_banks);
        *port = now.max(*port) + u64::from(port_cycles);
        self.lds_banks = now.max(self.lds_banks) + bank_cycles;
        self.lds_busy += bank_cycles;
        let last = (*port - u64::from(TURN)).max(self.lds_banks.saturating_sub(FASTEST_LDS));
        Service {
            accepted: now.max(start.saturating_sub(chip.lds.queue.into())),
            done: last + u64::from(chip.lds.latency),
        }
    }

    /// Also returns when the lanes that went to LDS are done.
    #[inline(never)]
    fn vector(&mut self, request: Request, trace: &mut Trace, chip: &Chip, mut port: Port) -> (Service, u64) {
        let (now, effect, l1) = (request.now, request.transfer.effect, &chip.l1);
        let start = now.max(self.vector_unit);
        let (mut cycles, mut bank_cycles, mut done) = (0, 0, 0);
        let mut passed_on = 0;
        // Scratch belongs to the wave's slot, so the next wave there finds its lines.
        let scratch = (self.index * agenda::SLOTS as u32 + request.slot as u32 + 1).wrapping_mul(0x6487_ed51);
        request.each_footprint(trace, |footprint, words| {
            if footprint.space == Space::Lds || words.is_empty() {
                bank_cycles += u64::from(footprint.cycles);
                return;
            }
            cycles += u32::from(footprint.cycles);
            let sent = start + u64::from(cycles.saturating_sub(FASTEST_ACCESS));
            let lines = footprint.lines(words, &mut self.lines);
            if footprint.space == Space::Scratch {
                lines.iter_mut().for_each(|line| *line = line.wrapping_add(scratch));
            }
            let mut pass_on = |lines: &mut [u32]| {
                passed_on += lines.len() as u32;
                match effect {
                    Effect::Load | Effect::CoherentLoad => port.load(lines, sent),
                    Effect::Store => port.store(lines, sent) + u64::from(l1.store_latency),
                    Effect::Atomic => {
                        port.update(lines, sent, u64::from(chip.delays.atomic) * u64::from(footprint.repeats))
                    }
                }
            };
            done =
                done.max(if effect == Effect::Load { self.l1.read(lines, pass_on) } else { pass_on(lines) });
        });
        let own_cycles = cycles.max(request.busy).max(FASTEST_ACCESS);
        let cycles = own_cycles.max(passed_on * l1.fill_cycles);
        self.vector_unit = start + u64::from(cycles);
        self.vector_busy += u64::from(cycles);
        let in_lds = if bank_cycles > 0 {
            self.use_lds(request.slot, start, (TURN, bank_cycles), chip).done
        } else {
            0
        };
        done = done.max(self.vector_unit + u64::from(l1.latency) - u64::from(FASTEST_ACCESS));
        if matches!(effect, Effect::Load | Effect::CoherentLoad) {
            // L1 answers in order, so a hit waits behind the misses of other waves too.
            self.returned = done.max(self.returned + u64::from(own_cycles));
            done = self.returned;
        }
        let done = done.max(in_lds);
        (Service { accepted: now.max(start.saturating_sub(l1.queue.into())), done }, in_lds)
    }
}
