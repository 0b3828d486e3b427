//! Carries staleness through data.
//!
//! Which registers an operation reads and writes is known in advance, and EXEC changes rarely. So the steps
//! for many operations wait in one run, which a header skips while nothing is stale or withheld.

use super::{CONSTANT, EXEC, Key, PAIRS, Tracker, pair_bit, row_key};
use crate::memory::{Action, Addressing, Descriptor, Env};
use crate::op::{self, Op, Outcome};
use crate::registers::{Slot, row};
use crate::wave::Wave;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// The results depend on all sources.
    Compute,
    /// The third source is a mask that chooses between the first two. It runs just before its operation.
    Select,
    /// The results do not depend on EXEC, as scalars do not.
    Forget,
    /// The results are an atomic's. Helper lanes may not run it, so the source cannot expect anything of them.
    Excuse,
}

/// What one operation does to staleness.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub transfer: Transfer,
    pub sources: [Key; 4],
    /// The first, and the one after the last.
    pub results: [Key; 2],
    /// The scalar slot of a selection's mask.
    pub mask: u16,
    pub inst: u32,
}

impl Step {
    pub fn new(transfer: Transfer, results: std::ops::Range<Key>, inst: u32) -> Step {
        Step { transfer, sources: [CONSTANT; 4], results: [results.start, results.end], mask: 0, inst }
    }

    /// An operation that holds the step. `next` is the one that it goes before.
    fn stow(self, next: &Op) -> Op {
        let ([a, b, c, d], [low, high]) = (self.sources, self.results);
        let words = [a, b, c, d, low, high, self.mask, self.transfer as u16];
        Op { run: single_step, sources: slots(words), imm: self.inst, ..*next }
    }

    #[inline(always)]
    fn unstow(op: &Op) -> Step {
        let [a, b, c, d, low, high, mask, transfer] = words(op.sources);
        let transfers = [Transfer::Compute, Transfer::Select, Transfer::Forget, Transfer::Excuse];
        let transfer = transfers[usize::from(transfer & 3)];
        Step { transfer, sources: [a, b, c, d], results: [low, high], mask, inst: op.imm }
    }

    #[inline(always)]
    fn apply(self, wave: &mut Wave, exec: u64, missed: u64) {
        let (tracker, results) = (&mut wave.tracker, self.results[0]..self.results[1]);
        let mut stale = [exec; 4];
        stale.iter_mut().zip(self.sources).for_each(|(lanes, key)| *lanes &= tracker.stale(key));
        match self.transfer {
            Transfer::Compute => {}
            Transfer::Select => {
                let chosen = wave.registers.scalars.pair(self.mask);
                (stale[0], stale[1]) = (stale[0] & !chosen, stale[1] & chosen);
            }
            Transfer::Forget => return results.for_each(|key| tracker.stale[usize::from(key)] = 0),
            Transfer::Excuse => return results.for_each(|key| excuse(wave, key)),
        }
        let lanes = stale.iter().fold(missed, |all, lanes| all | lanes);
        let cause = match stale.iter().position(|&lanes| lanes != 0) {
            Some(source) => tracker.causes[usize::from(self.sources[source])],
            None if missed != 0 => tracker.cause_of_missing(self.inst, exec),
            None => Default::default(),
        };
        // A comparison writes the bits of inactive lanes too.
        results.for_each(|key| tracker.mark(key, if key < PAIRS { 0 } else { !exec }, lanes, cause));
    }
}

#[cold]
fn excuse(wave: &mut Wave, key: Key) {
    wave.tracker.stale[usize::from(key)] = 0;
    wave.shadow.set_lanes(key - PAIRS, wave.tracker.helpers & !wave.registers.exec(), 0);
}

fn slots(words: [u16; 8]) -> [Slot; 4] {
    std::array::from_fn(|i| Slot { low: words[2 * i], high: words[2 * i + 1] })
}

#[inline(always)]
fn words([a, b, c, d]: [Slot; 4]) -> [u16; 8] {
    [a.low, a.high, b.low, b.high, c.low, c.high, d.low, d.high]
}

/// A header and the steps, to go before `next`. If that is a probe which has nothing to do unless some pairs are
/// marked, `guarded` has those, and the header skips it too.
pub fn run_of(steps: &[Step], next: &Op, guarded: Option<[Key; 3]>) -> Vec<Op> {
    let bits = |pairs: u64, key: Key| pairs | pair_bit(key);
    let overwritten = steps.iter().flat_map(|step| step.results[0]..step.results[1]).fold(0, bits);
    let watched = guarded.into_iter().flatten().chain([EXEC]).fold(overwritten, bits);
    let header = Op {
        run: header,
        sources: slots(bytemuck::cast([watched, overwritten])),
        imm: steps.len() as u32,
        flag: guarded.is_some().into(),
        ..*next
    };
    std::iter::once(header).chain(steps.iter().map(|step| step.stow(next))).collect()
}

fn header(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let [op, rest @ ..] = ops else { return Outcome::Finished };
    let [watched, _]: [u64; 2] = bytemuck::cast(words(op.sources));
    if wave.tracker.has_stale || wave.tracker.withholding & watched != 0 {
        return take_steps(wave, ops, env);
    }
    op::run(wave, rest.get(op.imm as usize + usize::from(op.flag)..).unwrap_or_default(), env)
}

/// Where operations run one at a time, the list ends before the steps, and each runs itself.
#[inline(never)]
fn take_steps(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let [op, rest @ ..] = ops else { return Outcome::Finished };
    let (steps, rest) = rest.split_at(rest.len().min(op.imm as usize));
    let [_, overwritten]: [u64; 2] = bytemuck::cast(words(op.sources));
    wave.tracker.withholding &= !overwritten;
    apply_all(wave, steps);
    op::run(wave, rest, env)
}

#[inline(never)]
fn apply_all(wave: &mut Wave, steps: &[Op]) {
    let (exec, missed) = (wave.exec(), wave.tracker.missed(wave.exec()));
    if wave.tracker.has_stale || missed != 0 {
        steps.iter().for_each(|op| Step::unstow(op).apply(wave, exec, missed));
    }
}

fn single_step(wave: &mut Wave, ops: &[Op], env: &mut Env) -> Outcome {
    let Some((step, rest)) = ops.split_at_checked(1) else { return Outcome::Finished };
    apply_all(wave, step);
    op::run(wave, rest, env)
}

/// Whether an access is to scratch whatever its lanes' addresses are.
pub fn is_scratch(wave: &Wave, op: &Op) -> bool {
    match op.access.addressing {
        Addressing::Private => true,
        Addressing::Buffer => Descriptor(wave.registers.scalars.words(op.sources[1].low)).is_scratch(),
        _ => false,
    }
}

/// Follows stale lanes through a spill or a reload. A store with an address for each lane may hit any slot.
pub fn follow_scratch(wave: &mut Wave, op: &Op, _: &mut Env) {
    let exec = wave.exec();
    let missed = wave.tracker.missed(exec);
    if !wave.tracker.has_stale && missed == 0 || !is_scratch(wave, op) {
        return;
    }
    let (tracker, scalars) = (&mut wave.tracker, &wave.registers.scalars);
    if op.sources[0].low != row::ZERO {
        return tracker.spills.clear();
    }
    let offset = scalars.get(op.sources[1].high);
    let base = match op.access.addressing {
        Addressing::Private => offset << 6,
        _ => offset.wrapping_add(scalars.get(op.sources[1].low)),
    };
    for word in 0..op.access.bytes.div_ceil(4).into() {
        let slot = base.wrapping_add(op.imm.wrapping_add(4 * u32::from(word)) << 6);
        match op.access.action {
            Action::Store => tracker.spill(slot, row_key(op.sources[2].low + word), op.inst, exec),
            _ => tracker.reload(slot, row_key(op.result.low + word), exec),
        }
    }
}

impl Tracker {
    fn spill(&mut self, slot: u32, data: Key, inst: u32, exec: u64) {
        let (missed, copied) = (self.missed(exec), self.stale(data) & exec);
        let cause =
            if copied != 0 { self.causes[usize::from(data)] } else { self.cause_of_missing(inst, exec) };
        let entry = self.spills.entry(slot).or_default();
        *entry = (entry.0 & !exec | missed | copied, if missed | copied != 0 { cause } else { entry.1 });
        self.has_stale = true;
    }

    fn reload(&mut self, slot: u32, result: Key, exec: u64) {
        if let Some(&(lanes, cause)) = self.spills.get(&slot) {
            self.mark(result, !0, lanes & exec, cause);
        }
    }
}
