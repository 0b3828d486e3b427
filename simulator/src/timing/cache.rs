//! Which lines a cache holds, and when each one's data arrives.

const WAYS: usize = 8;
/// Times are kept modulo 2^31. Nothing is this long on its way, so a greater distance is one into the past.
const LONGEST_WAIT: u32 = 1 << 24;

/// Sets are chosen by a hash, and evict their oldest line.
pub struct Cache {
    /// The lines, newest first, and then their states. Plain words, so that untouched sets take no memory.
    sets: Vec<[u32; 2 * WAYS]>,
    pub accesses: u64,
    pub misses: u64,
}

/// The state of one line: a time, and in the lowest bit whether it was written.
pub struct Line<'a>(&'a mut u32);

impl Cache {
    pub fn new(bytes: u32, line_bytes: u32) -> Cache {
        let sets = ((bytes / line_bytes) as usize).div_ceil(WAYS);
        Cache { sets: vec![[0; _]; sets], accesses: 0, misses: 0 }
    }

    /// Finds a line or makes room for it, and says whether it was there.
    #[inline(always)]
    pub fn touch(&mut self, line: u32, now: u64) -> (Line<'_>, bool) {
        // Multiples of the golden ratio spread any run of lines almost evenly.
        let index = (u64::from(line.wrapping_mul(0x9e37_79b9)) * self.sets.len() as u64) >> 32;
        let set = &mut self.sets[index as usize];
        let found = (0..WAYS).fold(0u32, |found, way| found | u32::from(set[way] == line) << way);
        self.accesses += 1;
        if found == 0 {
            self.misses += 1;
            set.copy_within(..2 * WAYS - 1, 1);
            (set[0], set[WAYS]) = (line, (now as u32) << 1);
        }
        (Line(&mut set[WAYS + found.trailing_zeros() as usize % WAYS]), found != 0)
    }
}

impl Line<'_> {
    /// When a wave can have its data, if that is later than `earliest`.
    #[inline(always)]
    pub fn ready(&self, earliest: u64) -> u64 {
        let wait = (*self.0 & !1).wrapping_sub((earliest as u32) << 1) >> 1;
        earliest + if wait < LONGEST_WAIT { wait.into() } else { 0 }
    }

    #[inline(always)]
    pub fn set_ready(&mut self, time: u64) {
        *self.0 = (time as u32) << 1 | *self.0 & 1;
    }

    /// Marks it as written. Returns true if it was clean.
    #[inline(always)]
    pub fn soil(&mut self) -> bool {
        let was_clean = *self.0 & 1 == 0;
        *self.0 |= 1;
        was_clean
    }
}
