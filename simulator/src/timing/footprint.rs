//! Operations that run before each access, and sum its addresses up in the wave's trace.

use fearless_simd::prelude::*;

use super::Chip;
use crate::lanes::{self, LANES, Words};
use crate::memory::{Action, Env, Part, Space, locate};
use crate::op::{Body, Host, Op};
use crate::vectors::Vectors;
use crate::wave::Wave;

const LDS_BANKS: u32 = 32;
const QUADS: usize = LANES / 4;
/// The least time that the vector memory unit takes for an instruction.
pub const FASTEST_ACCESS: u32 = 4;

/// What some lanes of one access touch. In a trace, words that give its lines follow it.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub space: Space,
    /// More lanes of the access follow, which went elsewhere.
    pub continues: bool,
    /// For how long the LDS banks or the vector memory unit are busy.
    pub cycles: u8,
    /// How many lanes of an atomic have the first one's address.
    pub repeats: u8,
    pub words: u8,
    /// The words are a line, and a mask of the lines from there on. Otherwise each is a line.
    is_mask: bool,
}

impl Footprint {
    const EMPTY: Footprint =
        Footprint { space: Space::Global, continues: false, cycles: 0, repeats: 0, words: 0, is_mask: false };

    #[inline(always)]
    fn packed(self) -> u32 {
        let space = match self.space {
            Space::Global => 0,
            Space::Scratch => 1,
            Space::Lds | Space::Gds => 2,
        };
        u32::from_le_bytes([
            space | u8::from(self.continues) << 2 | u8::from(self.is_mask) << 3,
            self.cycles,
            self.repeats,
            self.words,
        ])
    }

    #[inline(always)]
    pub fn unpack(word: u32) -> Footprint {
        let [kind, cycles, repeats, words] = word.to_le_bytes();
        let space = [Space::Global, Space::Scratch, Space::Lds, Space::Lds][usize::from(kind & 3)];
        Footprint { space, continues: kind & 4 != 0, cycles, repeats, words, is_mask: kind & 8 != 0 }
    }

    #[inline(always)]
    pub fn lines<'a>(self, words: &'a mut [u32], room: &'a mut [u32; u32::BITS as usize]) -> &'a mut [u32] {
        let (true, &[first, mask]) = (self.is_mask, &*words) else { return words };
        let mut count = 0;
        for bit in lanes::each(mask.into()) {
            room[count % room.len()] = first.wrapping_add(bit as u32);
            count += 1;
        }
        &mut room[..count]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Lookouts {
    line_shift: u16,
}

impl Lookouts {
    pub fn new(chip: &Chip) -> Lookouts {
        Lookouts { line_shift: chip.line_bytes.ilog2() as u16 }
    }

    /// The operation that has to run before an access. It has the size of a line in place of a flag.
    pub fn lookout(self, access: &Op, host: Host) -> Op {
        Op { run: host.handler::<Lookout>(), flag: self.line_shift, ..*access }
    }
}

struct Lookout;

impl Body for Lookout {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (size, shift) = (u32::from(op.access.bytes), u32::from(op.flag));
        let mut left = if op.access.is_scalar() { 1 } else { wave.registers.exec() };
        if left == 0 {
            wave.trace.push(Footprint::EMPTY.packed());
        }
        while left != 0 {
            let addresses =
                locate(simd, &wave.registers, (op, op.access.addressing), env, Part { byte: 0, size }, left);
            let here = left & (addresses.elsewhere.equal_to(0) | 1 << lanes::first(left));
            left &= !here;
            let lanes = Lanes { offsets: addresses.offsets, active: here & addresses.in_range, size };
            let header = wave.trace.len();
            let mut footprint =
                Footprint { space: addresses.space, continues: left != 0, ..Footprint::EMPTY };
            wave.trace.push(0);
            let is_atomic = matches!(op.access.action, Action::Atomic(_));
            if lanes.active != 0 && matches!(addresses.space, Space::Lds | Space::Gds) {
                footprint.cycles = lanes.bank_cycles(!is_atomic) as u8;
            } else if lanes.active != 0 {
                let is_load = op.access.action == Action::Load;
                let (cycles, is_mask) = lanes.push_lines(addresses.base, shift, is_load, &mut wave.trace);
                (footprint.cycles, footprint.is_mask) = (cycles as u8, is_mask);
                footprint.words = (wave.trace.len() - header - 1) as u8;
                footprint.repeats = if is_atomic { lanes.like_first().count_ones() as u8 } else { 0 };
            }
            wave.trace[header] = footprint.packed();
        }
        true
    }
}

/// The line that an address is in. Each 4 GiB of addresses has a place of its own among the 2^32 lines.
#[inline(always)]
fn line_of(address: u64, shift: u32) -> u32 {
    const PLACE: u64 = 0x9e37_79b9_7f4a_7c15;
    (((address >> 35).wrapping_mul(PLACE) >> 32) as u32)
        .wrapping_add(((address & ((1 << 35) - 1)) >> shift) as u32)
}

#[derive(Clone, Copy)]
struct Lanes<S: Simd> {
    offsets: Vectors<S>,
    active: u64,
    size: u32,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn like_first(self) -> u64 {
        self.active & self.offsets.equal_to(self.offsets.leader(self.active))
    }

    /// Whether each lane's bytes follow those of the lane before it, or would if that were active.
    #[inline(always)]
    fn are_contiguous(self) -> bool {
        let starts = self.offsets - Vectors::lane_ids(self.offsets.simd()) * self.size;
        (starts ^ starts.leader(self.active)).are_zero(self.active)
    }

    /// LDS serves as many lanes at a time as would fill its banks, and each bank gives one word a cycle.
    #[inline(always)]
    fn bank_cycles(self, broadcasts: bool) -> u32 {
        let (simd, width) = (self.offsets.simd(), self.size.max(4).next_power_of_two());
        let together = ((4 * LDS_BANKS) >> width.ilog2()).max(1);
        let elements = self.offsets >> width.ilog2();
        let words = elements.words();
        // Lanes that stay within one row of the banks cannot conflict.
        let leaders = lanes::look_up(simd, &words, &(Vectors::lane_ids(simd) & !(together - 1)).words());
        let is_simple = match broadcasts {
            true if (elements - Vectors::load(simd, &leaders)).are_at_most(together - 1, self.active) => true,
            _ => self.size >= 4 && self.are_contiguous(),
        };
        if is_simple && self.active == lanes::ALL_LANES {
            return LANES as u32 >> together.ilog2();
        }
        let mut cycles = 0;
        for first in (0..LANES).step_by(together as usize) {
            let mut left = self.active & lanes::low_bits(together) << first;
            if is_simple || left == 0 {
                cycles += u32::from(left != 0);
                continue;
            }
            let mut queues = [0u8; LDS_BANKS as usize];
            while left != 0 {
                let element = words[lanes::first(left)];
                left &= left - 1;
                let is_repeated = broadcasts && elements.equal_to(element) & left != 0;
                queues[(element & (together - 1)) as usize % queues.len()] += u8::from(!is_repeated);
            }
            cycles += u32::from(queues.into_iter().fold(0, u8::max));
        }
        cycles
    }

    /// Adds the lines that the lanes touch. Returns for how long the vector memory unit is busy, and whether
    /// the lines are given as a mask.
    #[inline(always)]
    fn push_lines(self, base: u64, shift: u32, is_load: bool, trace: &mut Vec<u32>) -> (u32, bool) {
        let (leader, can_coalesce) = (self.offsets.leader(self.active), is_load && self.size <= 4);
        let is_uniform = self.like_first() == self.active;
        if is_uniform || self.size.is_power_of_two() && self.are_contiguous() {
            let start = base.wrapping_add(leader.into());
            let run = if is_uniform { 1 } else { self.active >> lanes::first(self.active) };
            trace.extend([line_of(start, shift), lines_of_run(run, self.size, start as u32, shift)]);
            let quads = lanes::whole_quads(self.active).count_ones() / 4;
            return (if can_coalesce { FASTEST_ACCESS } else { quads }, true);
        }
        let filled = self.offsets.select(self.active, Vectors::splat(self.offsets.simd(), leader));
        let skewed = Lanes { offsets: filled + (base as u32 & ((1 << shift) - 1)), ..self };
        (skewed.quad_cycles(can_coalesce), skewed.push_scattered(line_of(base, shift), shift, trace))
    }

    /// Offsets count from the start of the line `origin`, and inactive lanes have that of an active one.
    #[inline(always)]
    fn push_scattered(self, origin: u32, shift: u32, trace: &mut Vec<u32>) -> bool {
        let (simd, firsts, lasts) =
            (self.offsets.simd(), self.offsets >> shift, (self.offsets + (self.size - 1)) >> shift);
        let lowest = firsts.words().into_iter().fold(u32::MAX, u32::min);
        if (firsts - lowest).max(lasts - lowest).are_at_most(u32::BITS - 1, lanes::ALL_LANES) {
            let (firsts, lasts, mut mask) = ((firsts - lowest).words(), (lasts - lowest).words(), 0);
            for lane in 0..LANES {
                mask |= 1u32.wrapping_shl(firsts[lane]) | 1u32.wrapping_shl(lasts[lane]);
            }
            trace.extend([origin.wrapping_add(lowest), mask]);
            return true;
        }
        let before = lanes::look_up(simd, &firsts.words(), &(Vectors::lane_ids(simd) - 1).words());
        let new = self.active & !firsts.equal(Vectors::load(simd, &before)) | 1 << lanes::first(self.active);
        push_lanes(&(firsts + origin).words(), new, trace);
        push_lanes(&(lasts + origin).words(), self.active & !firsts.equal(lasts), trace);
        false
    }

    /// The vector memory unit takes a quad of lanes a cycle, or four quads if each loads from four adjacent
    /// dwords. L1 has four banks, a dword wide for dwords and 16 bytes for more, and conflicts cost a cycle each.
    #[inline(always)]
    fn quad_cycles(self, can_coalesce: bool) -> u32 {
        const IDLE: u32 = u32::MAX;
        let elements = self.offsets >> if self.size <= 4 { 2 } else { 4 };
        let [a, b, c, d] = elements.select(self.active, Vectors::splat(elements.simd(), IDLE)).0;
        let ((front_even, front_odd), (back_even, back_odd)) = (a.deinterleave(b), c.deinterleave(d));
        let ((a, c), (b, d)) = (front_even.deinterleave(back_even), front_odd.deinterleave(back_odd));
        let [a, b, c, d]: [[u32; QUADS]; 4] = [a.to_array(), b.to_array(), c.to_array(), d.to_array()];
        let (mut cycles, mut widest) = (0, 0);
        for quad in 0..QUADS {
            let [a, b, c, d] = [a[quad], b[quad], c[quad], d[quad]];
            // A byte for each bank counts its different elements.
            let queues = (u32::from(a != IDLE) << (a % 4 * 8))
                + (u32::from((b != IDLE) & (b != a)) << (b % 4 * 8))
                + (u32::from((c != IDLE) & (c != a) & (c != b)) << (c % 4 * 8))
                + (u32::from((d != IDLE) & (d != a) & (d != b) & (d != c)) << (d % 4 * 8));
            cycles += (queues & 0xff).max(queues >> 8 & 0xff).max(queues >> 16 & 0xff).max(queues >> 24);
            // Unsigned, an idle lane is above all others, and signed it is below.
            let highest = (a as i32).max(b as i32).max(c as i32).max(d as i32) as u32;
            widest = widest.max(highest.wrapping_sub(a.min(b).min(c).min(d)));
        }
        if can_coalesce && widest < 4 { FASTEST_ACCESS } else { cycles }
    }
}

/// The mask of the lines that hold the elements in `run`, of which the first is at `start`.
#[inline(always)]
fn lines_of_run(run: u64, size: u32, start: u32, shift: u32) -> u32 {
    let skew = start & ((1 << shift) - 1);
    let count = (skew + size * (u64::BITS - run.leading_zeros()) + (1 << shift) - 1) >> shift;
    if run & run.wrapping_add(1) == 0 {
        return lanes::low_bits(count) as u32;
    }
    let mut mask = 0;
    for line in 0..count {
        let first = (line << shift).saturating_sub(skew) >> size.ilog2();
        let last = (((line + 1) << shift) - skew - 1) >> size.ilog2();
        mask |= u32::from((run & lanes::low_bits(last + 1)).unbounded_shr(first) != 0) << line;
    }
    mask
}

#[inline(always)]
fn push_lanes(words: &Words, mut wanted: u64, trace: &mut Vec<u32>) {
    trace.extend((0..wanted.count_ones()).map(|_| {
        let lane = lanes::first(wanted);
        wanted &= wanted - 1;
        words[lane]
    }));
}
