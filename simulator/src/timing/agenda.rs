//! When each wave of a compute unit next has something to do.

pub const SLOTS: usize = 64;
const NEVER: u64 = u64::MAX;

/// A tournament: the leaves hold each slot's time and number, and every other node the lesser of its two
/// children. Unlike a heap's, an update has no branches.
pub struct Agenda([u64; 2 * SLOTS]);

impl Agenda {
    pub fn new() -> Agenda {
        Agenda([NEVER; _])
    }

    /// The earliest time, and its slot.
    #[inline(always)]
    pub fn first(&self) -> Option<(u64, usize)> {
        let key = self.0[1];
        (key != NEVER).then_some((key / SLOTS as u64, key as usize % SLOTS))
    }

    /// The mask of the slots that have something to do before a time.
    #[inline(always)]
    pub fn due(&self, time: u64, slots: usize) -> u64 {
        let keys = self.0[SLOTS..][..slots].iter().rev();
        keys.fold(0, |mask, &key| mask << 1 | u64::from(key < time * SLOTS as u64))
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, time: u64) {
        self.update(slot, time * SLOTS as u64 + slot as u64);
    }

    pub fn clear(&mut self, slot: usize) {
        self.update(slot, NEVER);
    }

    #[inline(always)]
    fn update(&mut self, slot: usize, mut key: u64) {
        let mut node = SLOTS + slot % SLOTS;
        for _ in 0..SLOTS.ilog2() {
            self.0[node] = key;
            key = key.min(self.0[node ^ 1]);
            node /= 2;
        }
        self.0[1] = key;
    }
}
