//! The caches that compute units share, and DRAM.
//!
//! A latency is the whole time from a load's issue to its use, if that level has the line.

use super::cache::Cache;
use super::chip::{self, Chip};

/// How many cycles one compute unit may be ahead of another.
const WINDOW: u64 = 256;
/// Longer windows spare the host's caches. They do no harm if requests queue for several times as long anyway.
const LONGEST_WINDOW: u64 = 4096;
const WINDOWS_IN_QUEUE: u64 = 4;

/// Time in a throttle counts fractions of a cycle.
const TICKS: u64 = 1 << 16;

/// Something that serves requests at a fixed rate.
///
/// Within a window, requests do not come in order of time. So each takes the first time that is free since
/// the window opened, and waits only if that lies ahead of it.
#[derive(Clone, Default)]
struct Throttle {
    free: u64,
    busy: u64,
}

impl Throttle {
    fn ticks(cycles: f64) -> u64 {
        (cycles * TICKS as f64) as u64
    }

    /// Returns the cycle in which the request is served.
    #[inline(always)]
    fn serve(&mut self, window: u64, now: u64, ticks: u64) -> u64 {
        self.free = self.free.max(window * TICKS) + ticks;
        self.busy += ticks;
        now.max(self.free / TICKS)
    }

    fn backlog(&self, now: u64) -> u64 {
        (self.free / TICKS).saturating_sub(now)
    }

    fn busy_cycles(&self) -> f64 {
        self.busy as f64 / TICKS as f64
    }
}

/// Launches waves, at a rate that is limited for waves and for work-groups.
pub struct Dispatcher {
    throttle: Throttle,
    first_ticks: u64,
    later_ticks: u64,
}

impl Dispatcher {
    pub fn new(chip: &Chip, waves_per_group: u32) -> Dispatcher {
        let [wave, group] =
            [chip.waves_per_cycle, chip.groups_per_cycle].map(|rate| Throttle::ticks(1.0 / rate));
        let first_ticks = wave + group.saturating_sub(wave * u64::from(waves_per_group));
        Dispatcher { throttle: Throttle::default(), first_ticks, later_ticks: wave }
    }

    /// Returns when a wave with this number in its work-group is sent.
    pub fn send(&mut self, wave: u32, window: u64, now: u64) -> u64 {
        self.throttle.serve(window, now, if wave == 0 { self.first_ticks } else { self.later_ticks })
    }

    pub fn busy_cycles(&self) -> f64 {
        self.throttle.busy_cycles()
    }
}

struct Level {
    /// Compute units are dealt out to these.
    copies: Vec<(Cache, Throttle)>,
    latency: u64,
    ticks: u64,
}

struct Dram {
    figures: chip::Dram,
    throttle: Throttle,
    /// For reading a line and for writing one, when nothing else is done.
    pure_ticks: [u64; 2],
    /// The same, and the latency, under the present load.
    ticks: [u64; 2],
    latency: u64,
    /// Reads and writes in this window, and in an average recent one.
    counts: [u64; 2],
    averages: [f64; 2],
}

pub struct Hierarchy {
    levels: Vec<Level>,
    dram: Dram,
    pub window: u64,
}

/// A compute unit's way into the shared levels.
pub struct Port<'a> {
    levels: &'a mut [Level],
    dram: &'a mut Dram,
    window: u64,
    unit: u32,
}

impl Dram {
    /// Latency grows with the load, and turning the bus around between reads and writes costs bandwidth.
    fn adapt(&mut self, elapsed: u64) {
        const KEPT: f64 = 0.75;
        let windows = elapsed.max(WINDOW) as f64 / WINDOW as f64;
        let kept = (0..(windows as u64).min(64)).fold(1.0, |share, _| share * KEPT);
        for (average, count) in self.averages.iter_mut().zip(std::mem::take(&mut self.counts)) {
            *average = *average * kept + count as f64 / windows * (1.0 - kept);
        }
        let [reads, writes] = self.averages;
        let mixing = (4.0 * reads.min(writes) / (reads + writes + 1e-3)).min(1.0);
        self.ticks =
            self.pure_ticks.map(|ticks| (ticks as f64 * (1.0 + self.figures.turnaround * mixing)) as u64);
        let busy = reads * self.ticks[0] as f64 + writes * self.ticks[1] as f64;
        let load = (busy / (WINDOW * TICKS) as f64).min(1.0);
        self.latency =
            u64::from(self.figures.latency) + (f64::from(self.figures.crowding) * load * load) as u64;
    }

    #[inline(always)]
    fn serve(&mut self, window: u64, now: u64, is_write: bool, lines: usize) -> u64 {
        self.counts[usize::from(is_write)] += lines as u64;
        self.throttle.serve(window, now, self.ticks[usize::from(is_write)] * lines as u64)
    }
}

impl Hierarchy {
    pub fn new(chip: &Chip) -> Hierarchy {
        let line = f64::from(chip.line_bytes);
        let level = |cache: &chip::SharedCache| Level {
            copies: (0..cache.copies)
                .map(|_| (Cache::new(cache.bytes, chip.line_bytes), Throttle::default()))
                .collect(),
            latency: cache.latency.into(),
            ticks: Throttle::ticks(line / f64::from(cache.bytes_per_cycle)),
        };
        let ticks = [chip.dram.read_gb_per_s, chip.dram.write_gb_per_s]
            .map(|rate| Throttle::ticks(line * f64::from(chip.clock_mhz) / (1e3 * f64::from(rate))));
        let dram = Dram {
            figures: chip.dram.clone(),
            throttle: Throttle::default(),
            pure_ticks: ticks,
            ticks,
            latency: chip.dram.latency.into(),
            counts: [0; 2],
            averages: [0.0; 2],
        };
        Hierarchy { levels: chip.caches.iter().map(level).collect(), dram, window: 0 }
    }

    /// Keeps what the caches hold for a second dispatch. The first level is written back in between.
    pub fn start_again(&mut self, now: u64) {
        for (index, level) in self.levels.iter_mut().enumerate() {
            for (cache, throttle) in &mut level.copies {
                cache.start_again(index == 0);
                *throttle = Throttle::default();
            }
        }
        (self.dram.throttle, self.dram.counts, self.dram.averages) = Default::default();
        self.window = now;
    }

    /// Returns its end.
    pub fn open_window(&mut self, start: u64) -> u64 {
        self.dram.adapt(start - self.window);
        self.window = start;
        let shortest = |level: &Level| level.copies.iter().map(|(_, throttle)| throttle.backlog(start)).min();
        let queue = self.levels.iter().filter_map(shortest).fold(self.dram.throttle.backlog(start), u64::max);
        start + (queue / WINDOWS_IN_QUEUE).clamp(WINDOW, LONGEST_WINDOW)
    }

    #[inline(always)]
    pub fn port(&mut self, unit: u32) -> Port<'_> {
        Port { levels: &mut self.levels, dram: &mut self.dram, window: self.window, unit }
    }

    /// For each level: its caches, and the cycles for which an average one of them was busy.
    pub fn levels(&self) -> impl Iterator<Item = (impl Iterator<Item = &Cache>, f64)> {
        self.levels.iter().map(|level| {
            let busy: f64 = level.copies.iter().map(|(_, throttle)| throttle.busy_cycles()).sum();
            (level.copies.iter().map(|(cache, _)| cache), busy / level.copies.len() as f64)
        })
    }

    pub fn dram_busy_cycles(&self) -> f64 {
        self.dram.throttle.busy_cycles()
    }
}

impl Level {
    #[inline(always)]
    fn copy_for(&mut self, unit: u32) -> &mut (Cache, Throttle) {
        let copy = if self.copies.len() == 1 { 0 } else { unit % self.copies.len() as u32 };
        &mut self.copies[copy as usize]
    }

    /// The cache that serves a compute unit, and the cycle by which it has done so for some lines.
    #[inline(always)]
    fn serve(&mut self, unit: u32, window: u64, now: u64, lines: usize) -> (&mut Cache, u64) {
        let ticks = self.ticks * lines as u64;
        let (cache, throttle) = self.copy_for(unit);
        (cache, throttle.serve(window, now, ticks))
    }
}

/// Each method takes the lines of one instruction, and leaves them in disorder.
impl Port<'_> {
    /// Returns when the data reaches the wave.
    pub fn load(&mut self, lines: &mut [u32], now: u64) -> u64 {
        let Some((level, levels)) = self.levels.split_first_mut() else {
            return self.dram.serve(self.window, now, false, lines.len()) + self.dram.latency;
        };
        let latency = level.latency;
        let (cache, now) = level.serve(self.unit, self.window, now, lines.len());
        let mut behind = Port { levels, dram: self.dram, ..*self };
        cache.read(lines, |missing| behind.load(missing, now)).max(now + latency)
    }

    /// Returns when the store is taken. A line pays for its write-back when it is first written.
    pub fn store(&mut self, lines: &mut [u32], now: u64) -> u64 {
        let Some((level, levels)) = self.levels.split_first_mut() else {
            return self.dram.serve(self.window, now, true, lines.len());
        };
        let (cache, now) = level.serve(self.unit, self.window, now, lines.len());
        match cache.write(lines) {
            [] => now,
            fresh => Port { levels, dram: self.dram, ..*self }.store(fresh, now),
        }
    }

    /// Atomics act in the first shared cache, where those on one line take turns of `cycles` each.
    pub fn update(&mut self, lines: &mut [u32], now: u64, cycles: u64) -> u64 {
        let (earliest, mut done) = (self.window + self.levels[0].latency, now);
        for &line in lines.iter() {
            done = done.max(self.load(&mut [line], now));
            done = done.max(self.levels[0].copy_for(self.unit).0.occupy(line, earliest, cycles));
        }
        done.max(self.store(lines, now))
    }
}
