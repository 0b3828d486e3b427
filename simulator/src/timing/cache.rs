//! Which lines a cache holds, and when each one's data arrives.
//!
//! A cache holds the lines that it took in last. They are numbered as they come, and a hash table remembers
//! each one's number, so a lookup needs no search and no branch. Only three lines in one bucket conflict.

use std::hint::select_unpredictable;

/// Numbers go up in fours. Each of the lowest bits says that the line was written, in one of two dispatches.
const WRITTEN: u32 = 3;
const NEXT: u32 = 4;
/// Numbers go up by less than this in one access.
const ACCESS: u32 = 256 * NEXT;

/// A line above its number. Subtracted from the same line with a later number, it gives a small age, and
/// from any other line a huge one.
#[inline(always)]
fn entry(line: u32, number: u32) -> u64 {
    u64::from(line) << 32 | u64::from(number)
}

/// Neighbouring lines get neighbouring buckets, which suits the host's caches.
#[derive(Clone, Copy)]
struct Hash {
    bits: u32,
    /// The golden section of the table, by which each stretch of its size is shifted against the last.
    shift: u32,
}

impl Hash {
    /// The newer entry is first.
    #[inline(always)]
    fn bucket(self, buckets: &mut [[u64; 2]], line: u32) -> &mut [u64; 2] {
        let last = buckets.len() - 1;
        &mut buckets[line.wrapping_add((line >> self.bits).wrapping_mul(self.shift)) as usize & last]
    }
}

pub struct Cache {
    /// Plain words, so that a table takes no memory until it is used.
    buckets: Vec<[u64; 2]>,
    hash: Hash,
    /// By number, when a wave can have the line's data.
    arrivals: Vec<u64>,
    newest: u32,
    /// How far numbers can be behind the newest.
    reach: u32,
    /// The bit that marks what has yet to be written back.
    dirty: u32,
    pub accesses: u64,
    pub misses: u64,
}

impl Cache {
    pub fn new(bytes: u32, line_bytes: u32) -> Cache {
        let lines = bytes / line_bytes;
        let places = lines.next_power_of_two() as usize;
        let bits = places.ilog2() + 1;
        Cache {
            buckets: vec![[0; 2]; 1 << bits],
            hash: Hash { bits, shift: 0x9e37_79b9 >> (u32::BITS - bits) | 1 },
            arrivals: vec![0; places],
            newest: NEXT * lines,
            reach: NEXT * lines,
            dirty: 1,
            accesses: 0,
            misses: 0,
        }
    }

    /// Keeps the lines for a second dispatch, and counts afresh.
    pub fn start_again(&mut self, is_written_back: bool) {
        self.dirty <<= u32::from(is_written_back);
        (self.accesses, self.misses) = (0, 0);
    }

    #[inline(always)]
    fn arrival(&mut self, number: u32) -> &mut u64 {
        let last = self.arrivals.len() - 1;
        &mut self.arrivals[(number / NEXT) as usize & last]
    }

    /// Takes in the lines that are missing, and has `fetch` say when they arrive. Returns when all have.
    #[inline(always)]
    pub fn read(&mut self, lines: &mut [u32], fetch: impl FnOnce(&mut [u32]) -> u64) -> u64 {
        // Ages count from beyond this access, so that the lines which it takes in have one too.
        let (present, too_old) = (self.newest.wrapping_add(ACCESS) | WRITTEN, u64::from(self.reach + ACCESS));
        let (buckets, hash) = (&mut self.buckets[..], self.hash);
        let (first_number, mut missing, mut youngest) = (self.newest.wrapping_add(NEXT), 0, u64::MAX);
        for index in 0..lines.len() {
            let line = lines[index];
            let (bucket, key) = (hash.bucket(buckets, line), entry(line, present));
            let [first, second] = *bucket;
            let age = key.wrapping_sub(first).min(key.wrapping_sub(second));
            let is_hit = age < too_old - u64::from(NEXT * missing);
            youngest = youngest.min(age.wrapping_sub(ACCESS.into()));
            let own = entry(line, first_number.wrapping_add(NEXT * missing));
            *bucket = [select_unpredictable(is_hit, first, own), select_unpredictable(is_hit, second, first)];
            lines[missing as usize] = line;
            missing += u32::from(!is_hit);
        }
        // Lines arrive roughly in order, so the youngest stands for all that were there.
        let found = match youngest < self.reach.into() {
            true => *self.arrival((self.newest | WRITTEN).wrapping_sub(youngest as u32)),
            false => 0,
        };
        self.accesses += lines.len() as u64;
        if missing == 0 {
            return found;
        }
        let fetched = fetch(&mut lines[..missing as usize]);
        self.take_in(missing, fetched);
        found.max(fetched)
    }

    /// Counts the lines that were given the next numbers.
    #[inline(always)]
    fn take_in(&mut self, count: u32, arrival: u64) {
        let first = (self.newest / NEXT + 1) as usize & (self.arrivals.len() - 1);
        match self.arrivals.get_mut(first..first + count as usize) {
            Some(arrivals) => arrivals.fill(arrival),
            None => {
                (1..=count).for_each(|ahead| *self.arrival(self.newest.wrapping_add(NEXT * ahead)) = arrival)
            }
        }
        self.newest = self.newest.wrapping_add(NEXT * count);
        self.misses += u64::from(count);
    }

    /// Takes lines in as written. Returns those that were not so before.
    #[inline(always)]
    pub fn write<'a>(&mut self, lines: &'a mut [u32]) -> &'a mut [u32] {
        let (present, too_old) = (self.newest.wrapping_add(ACCESS) | WRITTEN, u64::from(self.reach + ACCESS));
        let (mut fresh, mut missing, dirty) = (0, 0, u64::from(self.dirty));
        for index in 0..lines.len() {
            let line = lines[index];
            lines[fresh] = line;
            let bucket = self.hash.bucket(&mut self.buckets, line);
            if let Some(held) =
                bucket.iter_mut().find(|held| entry(line, present).wrapping_sub(**held) < too_old)
            {
                fresh += usize::from(*held & dirty == 0);
                *held |= dirty;
            } else {
                (missing, fresh) = (missing + 1, fresh + 1);
                *bucket = [entry(line, self.newest.wrapping_add(NEXT * missing)) | dirty, bucket[0]];
            }
        }
        self.accesses += lines.len() as u64;
        self.take_in(missing, 0);
        &mut lines[..fresh]
    }

    /// Keeps a line from others for some cycles, from `earliest` or when it is next free. Returns until when.
    pub fn occupy(&mut self, line: u32, earliest: u64, cycles: u64) -> u64 {
        let (key, reach) = (entry(line, self.newest | WRITTEN), u64::from(self.reach));
        let bucket = *self.hash.bucket(&mut self.buckets, line);
        let Some(held) = bucket.into_iter().find(|&held| key.wrapping_sub(held) < reach) else {
            return earliest + cycles;
        };
        let free = self.arrival(held as u32);
        *free = earliest.max(*free) + cycles;
        *free
    }
}
