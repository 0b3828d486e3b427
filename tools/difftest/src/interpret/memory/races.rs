//! Finds the bytes that several lanes touch with nothing to order them.
//!
//! Only barriers and fences count as order. What atomics order is taken for a race, which costs the
//! comparison some of its power but never makes it wrong.

use codegen::ir::RmwOp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Who;

/// A byte of global memory, or of the LDS of a work-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Byte {
    pub lds_of_group: Option<u64>,
    pub address: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write {
        changes: bool,
    },
    /// An atomic update. Those of one kind leave the same value in any order.
    Commuting(RmwOp),
}

/// Some lanes at some time. `None` stands for several.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub group: Option<u64>,
    pub wave: Option<usize>,
    pub lane: Option<usize>,
    /// How many barriers the work-group, and how many fences the wave, has passed.
    pub barriers: u64,
    pub fences: u64,
}

impl Party {
    fn precedes(self, later: Party) -> bool {
        let is_in_wave_order =
            self.wave == later.wave && (self.lane == later.lane || self.fences < later.fences);
        self.group == later.group && (self.barriers < later.barriers || is_in_wave_order)
    }

    fn add_to(self, parties: &mut Option<Party>) {
        *parties = Some(match *parties {
            Some(old) if !old.precedes(self) => Party {
                group: self.group.filter(|_| self.group == old.group),
                wave: self.wave.filter(|_| self.wave == old.wave),
                lane: self.lane.filter(|_| self.lane == old.lane),
                ..self
            },
            _ => self,
        });
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct History {
    readers: Option<Party>,
    writers: Option<Party>,
    /// What all those writers did, if it commutes.
    update: Option<RmwOp>,
    last_writer: Option<(u64, Who)>,
}

#[derive(Debug, Default)]
pub struct Races {
    histories: FxHashMap<Byte, History>,
    /// What is read from these, or left in them, depends on the order of lanes.
    unsettled: FxHashSet<Byte>,
    /// Only what atomic updates of these return does.
    reordered: FxHashSet<Byte>,
    /// Several lanes wrote these, though with the same value.
    agreed: FxHashSet<Byte>,
}

impl Races {
    pub(super) fn note(&mut self, byte: Byte, touch: Touch, party: Party, who: Who) {
        let history = self.histories.entry(byte).or_default();
        let conflicts = |others: Option<Party>| others.is_some_and(|others| !others.precedes(party));
        let (with_writers, with_readers) =
            (conflicts(history.writers), touch != Touch::Read && conflicts(history.readers));
        let update = if let Touch::Commuting(op) = touch { Some(op) } else { None };
        if with_readers || with_writers {
            let set = match touch {
                Touch::Commuting(_) if !with_readers && history.update == update => &mut self.reordered,
                Touch::Write { changes: false } if !with_readers && history.update.is_none() => {
                    &mut self.agreed
                }
                _ => &mut self.unsettled,
            };
            set.insert(byte);
        }
        if touch == Touch::Read {
            return party.add_to(&mut history.readers);
        }
        party.add_to(&mut history.writers);
        (history.update, history.last_writer) = (update, party.group.map(|group| (group, who)));
    }

    pub fn are_none(&self) -> bool {
        self.unsettled.is_empty() && self.reordered.is_empty()
    }

    /// Whether lanes wrote the same memory at all, even if that settles nothing.
    pub fn has_conflicts(&self) -> bool {
        !self.are_none() || !self.agreed.is_empty()
    }

    /// Values that agreed in one order of lanes need not in another, once there is any race.
    pub fn is_unsettled(&self, byte: Byte) -> bool {
        self.unsettled.contains(&byte) || !self.are_none() && self.agreed.contains(&byte)
    }

    pub(super) fn is_reordered(&self, byte: Byte) -> bool {
        self.reordered.contains(&byte)
    }

    /// The work-group and the lane that last wrote a byte.
    pub fn last_writer(&self, byte: Byte) -> Option<(u64, Who)> {
        self.histories.get(&byte)?.last_writer
    }
}
