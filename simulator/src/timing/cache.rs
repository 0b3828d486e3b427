//! Which lines a cache holds, and when each one's data arrives.
//!
//! A cache holds the lines that it took in last. They are numbered as they come, and a hash table remembers
//! each one's number, so a lookup needs no search and no branch. Only three lines in one bucket conflict.

use std::hint::select_unpredictable;

/// Numbers go up in twos. The lowest bit says that the line was written.
const WRITTEN: u32 = 1;
const NEXT: u32 = 2;

/// A line and its number. Plain words, so that a table takes no memory until it is used.
type Entry = [u32; 2];

pub struct Cache {
    /// The newer entry is first.
    buckets: Vec<[Entry; 2]>,
    /// By number, when a wave can have the line's data.
    arrivals: Vec<u64>,
    newest: u32,
    /// How far numbers can be behind the newest.
    reach: u32,
    pub accesses: u64,
    pub misses: u64,
}

/// Neighbouring lines get neighbouring buckets, which suits the host's caches.
#[inline(always)]
fn bucket_of(buckets: &mut [[Entry; 2]], line: u32) -> &mut [Entry; 2] {
    let page = line >> buckets.len().trailing_zeros();
    let shift = (u64::from(page).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
    let last = buckets.len() - 1;
    &mut buckets[line.wrapping_add(shift) as usize & last]
}

impl Cache {
    pub fn new(bytes: u32, line_bytes: u32) -> Cache {
        let lines = bytes / line_bytes;
        let places = lines.next_power_of_two() as usize;
        let (buckets, arrivals) = (vec![[[0; 2]; 2]; 2 * places], vec![0; places]);
        Cache { buckets, arrivals, newest: NEXT * lines, reach: NEXT * lines, accesses: 0, misses: 0 }
    }

    #[inline(always)]
    fn arrival(&mut self, number: u32) -> &mut u64 {
        let last = self.arrivals.len() - 1;
        &mut self.arrivals[(number / NEXT) as usize & last]
    }

    /// Takes in the lines that are missing, and has `fetch` say when they arrive. Returns when all have.
    #[inline(always)]
    pub fn read(&mut self, lines: &mut [u32], fetch: impl FnOnce(&mut [u32]) -> u64) -> u64 {
        let (mut newest, reach, buckets) = (self.newest, self.reach, &mut self.buckets[..]);
        let (mut missing, mut youngest) = (0, i32::MAX);
        for index in 0..lines.len() {
            let line = lines[index];
            let bucket = bucket_of(buckets, line);
            let [first, second] = *bucket;
            let [tag, number] = select_unpredictable(first[0] == line, first, second);
            let is_hit = (tag == line) & (newest.wrapping_sub(number & !WRITTEN) < reach);
            let age = self.newest.wrapping_sub(number & !WRITTEN) as i32;
            youngest = youngest.min(select_unpredictable(is_hit & (age >= 0), age, i32::MAX));
            newest = newest.wrapping_add(NEXT * u32::from(!is_hit));
            bucket[0] = select_unpredictable(is_hit, first, [line, newest]);
            bucket[1] = select_unpredictable(is_hit, second, first);
            lines[missing] = line;
            missing += usize::from(!is_hit);
        }
        // Lines arrive roughly in order, so the youngest stands for all that were there.
        let found =
            if youngest == i32::MAX { 0 } else { *self.arrival(self.newest.wrapping_sub(youngest as u32)) };
        self.accesses += lines.len() as u64;
        if missing == 0 {
            return found;
        }
        let fetched = fetch(&mut lines[..missing]);
        self.misses += missing as u64;
        for back in 0..missing as u32 {
            *self.arrival(newest.wrapping_sub(NEXT * back)) = fetched;
        }
        self.newest = newest;
        found.max(fetched)
    }

    #[inline(always)]
    fn find(&mut self, line: u32) -> Option<&mut u32> {
        let (newest, reach) = (self.newest, self.reach);
        let is_held =
            |&&mut [tag, number]: &&mut Entry| tag == line && newest.wrapping_sub(number & !WRITTEN) < reach;
        bucket_of(&mut self.buckets, line).iter_mut().find(is_held).map(|entry| &mut entry[1])
    }

    /// Takes lines in as written. Returns those that were not so before.
    #[inline(always)]
    pub fn write<'a>(&mut self, lines: &'a mut [u32]) -> &'a mut [u32] {
        let mut fresh = 0;
        self.accesses += lines.len() as u64;
        for index in 0..lines.len() {
            let line = lines[index];
            lines[fresh] = line;
            if let Some(number) = self.find(line) {
                fresh += usize::from(*number & WRITTEN == 0);
                *number |= WRITTEN;
                continue;
            }
            (self.newest, self.misses, fresh) = (self.newest.wrapping_add(NEXT), self.misses + 1, fresh + 1);
            let bucket = bucket_of(&mut self.buckets, line);
            *bucket = [[line, self.newest | WRITTEN], bucket[0]];
            *self.arrival(self.newest) = 0;
        }
        &mut lines[..fresh]
    }

    /// Keeps a line from others for some cycles, from `earliest` or when it is next free. Returns until when.
    pub fn occupy(&mut self, line: u32, earliest: u64, cycles: u64) -> u64 {
        let Some(&mut number) = self.find(line) else { return earliest + cycles };
        let free = self.arrival(number);
        *free = earliest.max(*free) + cycles;
        *free
    }
}
