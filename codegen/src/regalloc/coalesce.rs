//! Joins the registers on the two sides of copies into groups that will share a place.
//!
//! A group is hosted by its widest register. The others lie somewhere within that one.

use std::cmp::Reverse;

use super::liveness::{self, Segment, Segments};
use crate::mir::{Class, Function, Reg, alignment};

/// How much more often an instruction is taken to run for each loop around it.
const LOOP_WEIGHT: f32 = 8.0;

#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub host: Reg,
    pub class: Class,
    /// The first position at which it is live.
    pub start: u32,
    /// How much it would cost to spill, for each position that this would free.
    pub weight: f32,
    /// The register that would make a copy of an argument or a result vanish.
    pub hint: Option<u32>,
}

pub struct Groups {
    /// For each word, the word of a host that it is placed with.
    leaders: Vec<u32>,
    /// For physical words and those of hosts.
    pub segments: Vec<Segments>,
    /// In the order in which they start.
    groups: Vec<Group>,
}

impl Groups {
    pub fn new(function: &Function, coalesces: bool) -> Groups {
        let segments = liveness::compute(function);
        let mut groups =
            Groups { leaders: (0..segments.len() as u32).collect(), segments, groups: Vec::new() };
        let depths = function.loop_depths();
        if coalesces {
            let mut copies = Vec::new();
            for (block, &depth) in function.blocks.values().zip(&depths) {
                let sides = block
                    .insts
                    .iter()
                    .filter_map(|inst| inst.as_copy())
                    .filter_map(|(to, from)| Some((to, from.reg()?)));
                copies.extend(
                    sides
                        .filter(|(to, from)| to.is_virtual() && from.is_virtual())
                        .map(|sides| (depth, sides)),
                );
            }
            copies.sort_by_key(|&(depth, _)| Reverse(depth));
            copies.into_iter().for_each(|(_, (to, from))| groups.join(function, to.index(), from.index()));
            (0..groups.leaders.len()).for_each(|word| _ = groups.find(word));
        }
        groups.describe(function, &depths);
        groups
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |group| group.class == class)
    }

    /// The host of a virtual register's group, and its offset in there.
    pub fn place_of(&self, function: &Function, reg: Reg) -> (Reg, u32) {
        let leader = self.leaders[reg.index()];
        let host = function.registers.whole(leader as usize);
        (host, leader - host.first)
    }

    fn find(&mut self, word: usize) -> usize {
        let mut leader = word;
        while self.leaders[leader] as usize != leader {
            leader = self.leaders[leader] as usize;
        }
        let mut next = word;
        while next != leader {
            next = std::mem::replace(&mut self.leaders[next], leader as u32) as usize;
        }
        leader
    }

    /// Puts two words in the same place, with all that they are tied to, if that is possible.
    fn join(&mut self, function: &Function, first: usize, second: usize) {
        let mut sides =
            [first, second].map(|word| self.find(word)).map(|word| (function.registers.whole(word), word));
        sides.sort_by_key(|&(whole, word)| (whole.count, self.segments[word].len()));
        let [(guest, guest_word), (host, host_word)] = sides;
        let Some(offset) = (host_word - host.index()).checked_sub(guest_word - guest.index()) else { return };
        let fits = offset + usize::from(guest.count) <= host.count.into()
            && (offset as u32).is_multiple_of(alignment(guest.bank, guest.count, function.target));
        if guest == host
            || !fits
            || function.registers.class(guest_word) != function.registers.class(host_word)
        {
            return;
        }
        let pairs = guest.indices().zip(host.index() + offset..);
        if pairs.clone().all(|(guest, host)| agree(&self.segments[guest], &self.segments[host])) {
            for (guest, host) in pairs {
                self.leaders[guest] = host as u32;
                for segment in std::mem::take(&mut self.segments[guest]) {
                    insert(&mut self.segments[host], segment);
                }
            }
        }
    }

    fn describe(&mut self, function: &Function, depths: &[u32]) {
        let (mut uses, mut hints) = (vec![0.0; self.leaders.len()], vec![None; self.leaders.len()]);
        for (block, &depth) in function.blocks.values().zip(depths) {
            let frequency = LOOP_WEIGHT.powi(depth.min(8) as i32);
            for inst in &block.insts {
                for reg in inst.reads().chain(inst.writes()).filter(|reg| reg.is_virtual()) {
                    uses[self.place_of(function, reg).0.index()] += frequency;
                }
                let Some((to, Some(from))) = inst.as_copy().map(|(to, from)| (to, from.reg())) else {
                    continue;
                };
                let (free, fixed) = if to.is_virtual() { (to, from) } else { (from, to) };
                if free.is_virtual() && !fixed.is_virtual() && !fixed.is_special() && free.bank == fixed.bank
                {
                    let (host, offset) = self.place_of(function, free);
                    hints[host.index()] = hints[host.index()].or(fixed.number().checked_sub(offset));
                }
            }
        }
        for word in (Reg::FIRST_VIRTUAL as usize..uses.len()).filter(|&word| uses[word] > 0.0) {
            let host = function.registers.whole(word);
            let segments = || self.segments[host.indices()].iter().flatten();
            let length: f32 = segments().map(|segment| (segment.end - segment.start) as f32).sum();
            let start = segments().map(|segment| segment.start).min().unwrap_or(0);
            let class = function.registers.class(word);
            self.groups.push(Group { host, class, start, weight: uses[word] / length, hint: hints[word] });
        }
        self.groups.sort_by_key(|group| group.start);
    }
}

/// The indices of the segments that overlap this one.
fn overlapping(segments: &[Segment], with: Segment) -> std::ops::Range<usize> {
    let first = segments.partition_point(|other| other.end <= with.start);
    first..first + segments[first..].iter().take_while(|other| other.start < with.end).count()
}

/// Whether two words hold the same value wherever both are live.
fn agree(few: &[Segment], many: &[Segment]) -> bool {
    few.iter()
        .all(|&segment| many[overlapping(many, segment)].iter().all(|other| other.value == segment.value))
}

fn insert(segments: &mut Segments, mut new: Segment) {
    let covered = overlapping(segments, new);
    if covered.is_empty() {
        return segments.insert(covered.start, new);
    }
    new.start = new.start.min(segments[covered.start].start);
    new.end = new.end.max(segments[covered.end - 1].end);
    segments[covered.start] = new;
    segments.drain(covered.start + 1..covered.end);
}
