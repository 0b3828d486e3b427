//! The `helper-lane` check: derivatives need the helper lanes of a quad, and stores must leave them out.
//!
//! Hardware has no flag for a helper lane, and a lane that is off does not say why. One that the source's own
//! branch left behind is the program's business. One that is off only because the wave is in exact mode is
//! *withheld*: it would run if the whole shader were in whole-quad mode. What a withheld lane misses is *stale*
//! in it, and so is all that is computed from that, lane masks included.
//!
//! The check is a set of probes among the operations of a pixel shader's blocks. Other code has none.

mod faults;
mod flow;
mod idioms;
mod masks;
mod probes;

use std::ops::Range;

pub use faults::check_return;
pub use probes::Probes;
use rustc_hash::FxHashMap;

use crate::lanes;
use crate::registers::{Layout, scalar};

/// Numbers the aligned scalar pairs, and after them the rows.
type Key = u16;

const PAIRS: Key = 128;
/// Stands for all constants. Nothing is ever stale or withheld in it.
const CONSTANT: Key = scalar::ZERO / 2;
const EXEC: Key = scalar::EXEC / 2;

fn pair_key(slot: u16) -> Key {
    (slot / 2).min(CONSTANT)
}

/// Only the SGPRs, VCC and EXEC have one.
#[inline(always)]
fn pair_bit(key: Key) -> u64 {
    1u64.unbounded_shl(key.into())
}

fn row_key(row: u16) -> Key {
    PAIRS + row
}

/// Why some lanes are stale.
#[derive(Clone, Copy, Debug, Default)]
struct Cause {
    /// The instruction that ran without them.
    inst: u32,
    /// The one that had switched them off, unless they were off from the start.
    switched_off: Option<u32>,
}

/// What the check knows about one wave.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// The covered pixels that have not been killed or demoted.
    live: u64,
    /// The other lanes of their quads.
    helpers: u64,
    /// The pixels that the last kill took, and the instructions that still come before it in the source.
    dying: (u64, Range<u32>),
    /// Whether anything has been stale yet.
    has_stale: bool,
    /// By key.
    stale: Vec<u64>,
    causes: Vec<Cause>,
    /// For each pair in `withholding`, the bits that only exact mode has cleared.
    withheld: Vec<u64>,
    withholding: u64,
    /// The stale lanes of spill slots, by their offset in the wave's scratch.
    spills: FxHashMap<u32, (u64, Cause)>,
    /// Lanes that are not live, and have been on since the wave was last in exact mode.
    extra: u64,
    /// The last instructions that switched such lanes on, switched all of them off, and killed a pixel.
    switched_on: Option<u32>,
    switched_off: Option<u32>,
    killed_at: Option<u32>,
}

impl Tracker {
    /// For a wave that is about to start, in exact mode.
    pub fn start(&mut self, covered: u64, layout: Layout) {
        let keys = usize::from(row_key(layout.state().end));
        if std::mem::take(&mut self.has_stale) {
            self.stale.fill(0);
            self.spills.clear();
        }
        self.stale.resize(keys, 0);
        self.causes.resize(keys, Cause::default());
        self.withheld.resize(PAIRS.into(), 0);
        (self.withholding, self.extra, self.dying) = (0, 0, (0, 0..0));
        (self.switched_on, self.switched_off, self.killed_at) = (None, None, None);
        self.set_live(covered);
        self.withhold(EXEC, self.helpers);
    }

    pub fn live(&self) -> u64 {
        self.live
    }

    fn set_live(&mut self, live: u64) {
        (self.live, self.helpers) = (live, lanes::whole_quads(live) & !live);
    }

    #[inline(always)]
    fn withheld(&self, pair: Key) -> u64 {
        if self.withholding & pair_bit(pair) != 0 { self.withheld[usize::from(pair)] } else { 0 }
    }

    #[inline(always)]
    fn withhold(&mut self, pair: Key, lanes: u64) {
        self.withheld[usize::from(pair)] = lanes;
        self.withholding = self.withholding & !pair_bit(pair) | if lanes != 0 { pair_bit(pair) } else { 0 };
    }

    #[inline(always)]
    fn stale(&self, key: Key) -> u64 {
        self.stale[usize::from(key)]
    }

    /// The helper lanes of working quads for which EXEC is not what it would be in whole-quad mode.
    #[inline(always)]
    fn missed(&self, exec: u64) -> u64 {
        (self.withheld(EXEC) & !exec | self.stale(EXEC)) & lanes::whole_quads(exec)
    }

    /// Why the lanes that `inst` misses will be stale.
    #[inline(always)]
    fn cause_of_missing(&self, inst: u32, exec: u64) -> Cause {
        match self.withheld(EXEC) & !exec == 0 {
            true => self.causes[usize::from(EXEC)],
            false => Cause { inst, switched_off: self.switched_off },
        }
    }

    /// Marks lanes as stale, and keeps the marks of those in `kept`.
    #[inline(always)]
    fn mark(&mut self, key: Key, kept: u64, lanes: u64, cause: Cause) {
        let key = usize::from(key);
        self.stale[key] = self.stale[key] & kept | lanes;
        if lanes != 0 {
            (self.has_stale, self.causes[key]) = (true, cause);
        }
    }
}
