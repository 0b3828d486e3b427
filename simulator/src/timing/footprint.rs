//! Operations that run before each access, and sum its addresses up in the wave's trace.

use fearless_simd::Simd;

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

/// What some lanes of one access touch. In a trace, its spans follow it: each a line, and a mask of the
/// lines from there on.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub space: Space,
    /// More lanes of the access follow, which went elsewhere.
    pub continues: bool,
    /// For how long the LDS banks or the vector memory unit are busy.
    pub cycles: u8,
    /// How many lanes of an atomic have the first one's address.
    pub repeats: u8,
    pub spans: u8,
}

impl Footprint {
    const EMPTY: Footprint =
        Footprint { space: Space::Global, continues: false, cycles: 0, repeats: 0, spans: 0 };

    #[inline(always)]
    fn packed(self) -> u32 {
        let space = match self.space {
            Space::Global => 0,
            Space::Scratch => 1,
            Space::Lds | Space::Gds => 2,
        };
        u32::from_le_bytes([space | u8::from(self.continues) << 2, self.cycles, self.repeats, self.spans])
    }

    #[inline(always)]
    pub fn unpack(word: u32) -> Footprint {
        let [kind, cycles, repeats, spans] = word.to_le_bytes();
        let space = [Space::Global, Space::Scratch, Space::Lds, Space::Lds][usize::from(kind & 3)];
        Footprint { space, continues: kind & 4 != 0, cycles, repeats, spans }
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
                footprint.cycles = lanes.push_lines(addresses.base, shift, is_load, &mut wave.trace) as u8;
                footprint.spans = ((wave.trace.len() - header) / 2) as u8;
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

    /// Whether each lane's bytes follow those of the lane before it, with no lane missing between others.
    #[inline(always)]
    fn are_contiguous(self) -> bool {
        let starts = self.offsets - Vectors::lane_ids(self.offsets.simd()) * self.size;
        let run = self.active >> lanes::first(self.active);
        run & run.wrapping_add(1) == 0 && (starts ^ starts.leader(self.active)).are_zero(self.active)
    }

    /// LDS serves as many lanes at a time as would fill its banks, and each bank gives one word a cycle.
    #[inline(always)]
    fn bank_cycles(self, broadcasts: bool) -> u32 {
        let width = self.size.max(4).next_power_of_two();
        let together = (4 * LDS_BANKS / width).max(1);
        let is_simple =
            self.size >= 4 && self.are_contiguous() || broadcasts && self.like_first() == self.active;
        let elements = self.offsets >> width.ilog2();
        let (words, mut cycles) = (elements.words(), 0);
        for first in (0..LANES).step_by(together as usize) {
            let mut left = self.active & lanes::low_bits(together) << first;
            if is_simple || left == 0 {
                cycles += u32::from(left != 0);
                continue;
            }
            // Lanes that stay within one row of the banks cannot conflict.
            if broadcasts && (elements - words[lanes::first(left)]).are_at_most(together - 1, left) {
                cycles += 1;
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

    /// Adds the spans of lines that the lanes touch. Returns for how long the vector memory unit is busy.
    #[inline(always)]
    fn push_lines(self, base: u64, shift: u32, is_load: bool, trace: &mut Vec<u32>) -> u32 {
        let (leader, can_coalesce) = (self.offsets.leader(self.active), is_load && self.size <= 4);
        let is_uniform = self.like_first() == self.active;
        if is_uniform || self.are_contiguous() {
            let start = base.wrapping_add(leader.into());
            let bytes = if is_uniform { self.size } else { self.size * self.active.count_ones() };
            let count = ((start as u32 & ((1 << shift) - 1)) + bytes).div_ceil(1 << shift);
            trace.extend([line_of(start, shift), lanes::low_bits(count) as u32]);
            return if can_coalesce {
                FASTEST_ACCESS
            } else {
                lanes::whole_quads(self.active).count_ones() / 4
            };
        }
        let filled = self.offsets.select(self.active, Vectors::splat(self.offsets.simd(), leader));
        let skewed = filled + (base as u32 & ((1 << shift) - 1));
        let (firsts, lasts) = ((skewed >> shift).words(), ((skewed + (self.size - 1)) >> shift).words());
        push_spans(line_of(base, shift), (&firsts, &lasts), self.active, trace);
        quad_cycles(&skewed.words(), self.active, self.size, can_coalesce)
    }
}

/// Takes each lane's first and last line, counted from `origin`.
#[inline(always)]
fn push_spans(origin: u32, (firsts, lasts): (&Words, &Words), active: u64, trace: &mut Vec<u32>) {
    let (mut lowest, mut highest) = (u32::MAX, 0);
    for lane in 0..LANES {
        (lowest, highest) = (lowest.min(firsts[lane]), highest.max(lasts[lane]));
    }
    if highest.wrapping_sub(lowest) < u32::BITS {
        let mut mask = 0;
        for lane in 0..LANES {
            mask |= 1u32.wrapping_shl(firsts[lane] - lowest)
                | 1u32.wrapping_shl(lasts[lane].wrapping_sub(lowest));
        }
        return trace.extend([origin.wrapping_add(lowest), mask]);
    }
    let (mut spans, mut count, mut previous) = ([[0; 2]; LANES], 0, [0; 2]);
    for lane in lanes::each(active) {
        let span = [origin.wrapping_add(firsts[lane]), if firsts[lane] == lasts[lane] { 1 } else { 3 }];
        spans[count % LANES] = span;
        (count, previous) = (count + usize::from(span != previous), span);
    }
    trace.extend_from_slice(spans[..count].as_flattened());
}

/// The vector memory unit takes a quad of lanes a cycle, or four quads if each loads from four adjacent
/// dwords. L1 has four banks, a dword wide for dwords and 16 bytes for more, and conflicts cost a cycle each.
#[inline(always)]
fn quad_cycles(offsets: &Words, active: u64, size: u32, can_coalesce: bool) -> u32 {
    let shift = if size <= 4 { 2 } else { 4 };
    let (mut cycles, mut widest) = (0, 0);
    for quad in 0..QUADS {
        let (mut queues, mut lowest, mut highest) = (0u32, u32::MAX, 0);
        let mut seen = [u32::MAX; 4];
        for member in 0..4 {
            let is_active = (active >> (4 * quad + member)) & 1 != 0;
            let element = offsets[4 * quad + member] >> shift;
            let is_new = is_active & (seen[0] != element) & (seen[1] != element) & (seen[2] != element);
            queues += u32::from(is_new) << (8 * (element % 4));
            seen[member] = if is_active { element } else { u32::MAX };
            (lowest, highest) = (lowest.min(seen[member]), highest.max(if is_active { element } else { 0 }));
        }
        cycles += (queues & 0xff).max(queues >> 8 & 0xff).max(queues >> 16 & 0xff).max(queues >> 24);
        widest = widest.max(highest.saturating_sub(lowest));
    }
    if can_coalesce && widest < 4 { FASTEST_ACCESS } else { cycles }
}
