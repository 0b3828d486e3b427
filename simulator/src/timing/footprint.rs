//! Operations that run before each access, and sum its addresses up in the wave's trace.

use fearless_simd::prelude::*;

use super::Chip;
use crate::lanes::{self, CHUNK, CHUNKS, LANES};
use crate::memory::{Action, Addressing, Env, Part, Space, locate, scalar_address};
use crate::op::{Body, Handler, Host, Op, baseline_simd};
use crate::vectors::Vectors;
use crate::wave::Wave;

const LDS_BANKS: u32 = 32;
pub const QUADS: usize = LANES / 4;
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
    /// How many lanes have the first one's address.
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
    /// The size of a line as a shift, and [`L1_CONFLICTS`].
    flag: u16,
}

const L1_CONFLICTS: u16 = 0x100;

impl Lookouts {
    pub fn new(chip: &Chip) -> Lookouts {
        Lookouts {
            flag: chip.line_bytes.ilog2() as u16 | if chip.l1.bank_conflicts { L1_CONFLICTS } else { 0 },
        }
    }

    /// The operation that has to run before an access.
    pub fn lookout(self, access: &Op, host: Host) -> Op {
        let run = match access.access.addressing {
            Addressing::Scalar | Addressing::ScalarBuffer => host.handler::<ScalarLookout>(),
            Addressing::Lds | Addressing::AlignedLds | Addressing::Gds => host.handler::<BankLookout>(),
            _ => host.handler::<RunLookout>(),
        };
        Op { run, flag: self.flag, ..*access }
    }
}

#[inline(always)]
fn line_shift(op: &Op) -> u32 {
    (op.flag & !L1_CONFLICTS).into()
}

struct ScalarLookout;

impl Body for ScalarLookout {
    #[inline(always)]
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (size, shift) = (u32::from(op.access.bytes), line_shift(op));
        match scalar_address(&wave.registers, op, env, Part { byte: 0, size }) {
            (address, true) => {
                let footprint = Footprint { repeats: 1, words: 2, is_mask: true, ..Footprint::EMPTY };
                let mask = lines_of_run(1, size, address as u32, shift);
                wave.trace.extend_from_slice(&[footprint.packed(), line_of(address, shift), mask]);
            }
            (_, false) => wave.trace.push(Footprint::EMPTY.packed()),
        }
        true
    }
}

struct BankLookout;

impl Body for BankLookout {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (lanes, _) = Lanes::locate(simd, wave, op, env, wave.registers.exec());
        wave.trace.push(lanes.in_banks(op).packed());
        true
    }
}

/// For the usual access, whose lanes all have one address or follow each other. Alone, it needs no stack.
struct RunLookout;

impl Body for RunLookout {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (lanes, elsewhere) = Lanes::locate(simd, wave, op, env, wave.registers.exec());
        elsewhere == 0 && lanes.active != 0 && !lanes.are_in_banks() && lanes.push_run(op, &mut wave.trace)
    }

    fn general(wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        Self::common(baseline_simd(), wave, op, env) || AnyLookout::general(wave, op, env)
    }

    #[inline(always)]
    fn fallback(host: Host) -> Handler {
        host.handler::<AnyLookout>()
    }
}

struct AnyLookout;

impl Body for AnyLookout {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let mut left = wave.registers.exec();
        loop {
            let (lanes, elsewhere) = Lanes::locate(simd, wave, op, env, left);
            let header = wave.trace.len();
            match lanes.active == 0 || lanes.are_in_banks() {
                true => wave.trace.push(lanes.in_banks(op).packed()),
                false => lanes.push_scattered(op, &mut wave.trace),
            }
            if elsewhere == 0 {
                return true;
            }
            wave.trace[header] |= Footprint { continues: true, ..Footprint::EMPTY }.packed();
            left = elsewhere;
        }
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
    space: Space,
    base: u64,
    offsets: Vectors<S>,
    active: u64,
    size: u32,
}

impl<S: Simd> Lanes<S> {
    /// Those of `lanes` that reach memory in the same place as the first, and the mask of the others.
    #[inline(always)]
    fn locate(simd: S, wave: &Wave, op: &Op, env: &Env, lanes: u64) -> (Self, u64) {
        let (size, leader) = (u32::from(op.access.bytes), lanes & lanes.wrapping_neg());
        let part = Part { byte: 0, size };
        let addresses = locate(simd, &wave.registers, (op, op.access.addressing), env, part, lanes.max(1));
        let here = lanes & (addresses.elsewhere.equal_to(0) | leader);
        let (space, base, offsets) = (addresses.space, addresses.base, addresses.offsets);
        (Lanes { space, base, offsets, active: here & addresses.in_range, size }, lanes & !here)
    }

    #[inline(always)]
    fn are_in_banks(self) -> bool {
        matches!(self.space, Space::Lds | Space::Gds)
    }

    #[inline(always)]
    fn in_banks(self, op: &Op) -> Footprint {
        let broadcasts = !matches!(op.access.action, Action::Atomic(_));
        let cycles = if self.active == 0 { 0 } else { self.bank_cycles(broadcasts) as u8 };
        Footprint { space: Space::Lds, cycles, ..Footprint::EMPTY }
    }

    #[inline(always)]
    fn can_coalesce(self, op: &Op) -> bool {
        op.access.action == Action::Load && self.size <= 4
    }

    #[inline(always)]
    fn quads(self) -> u32 {
        lanes::whole_quads(self.active).count_ones() / 4
    }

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

    /// Adds the footprint, if the lanes have one address or follow each other.
    #[inline(always)]
    fn push_run(self, op: &Op, trace: &mut Vec<u32>) -> bool {
        let (like_first, shift) = (self.like_first(), line_shift(op));
        let run = match like_first == self.active {
            true => 1,
            false if self.size.is_power_of_two() && self.are_contiguous() => {
                self.active >> lanes::first(self.active)
            }
            false => return false,
        };
        let start = self.base.wrapping_add(self.offsets.leader(self.active).into());
        let footprint = Footprint {
            space: self.space,
            continues: false,
            cycles: if self.can_coalesce(op) { FASTEST_ACCESS } else { self.quads() } as u8,
            repeats: like_first.count_ones() as u8,
            words: 2,
            is_mask: true,
        };
        let mask = lines_of_run(run, self.size, start as u32, shift);
        trace.extend_from_slice(&[footprint.packed(), line_of(start, shift), mask]);
        true
    }

    #[inline(always)]
    fn push_scattered(self, op: &Op, trace: &mut Vec<u32>) {
        let (header, shift) = (trace.len(), line_shift(op));
        let leader = Vectors::splat(self.offsets.simd(), self.offsets.leader(self.active));
        let skew = self.base as u32 & ((1 << shift) - 1);
        let skewed = Lanes { offsets: self.offsets.select(self.active, leader) + skew, ..self };
        let cycles = match skewed.by_quads() {
            by_quads if self.can_coalesce(op) && are_narrow(&by_quads) => FASTEST_ACCESS,
            by_quads if op.flag & L1_CONFLICTS != 0 => conflict_cycles(&by_quads),
            _ => self.quads(),
        };
        trace.push(0);
        let is_mask = skewed.push_lines(line_of(self.base, shift), shift, trace);
        let (repeats, words) = (self.like_first().count_ones() as u8, (trace.len() - header - 1) as u8);
        trace[header] =
            Footprint { space: self.space, continues: false, cycles: cycles as u8, repeats, words, is_mask }
                .packed();
    }

    /// Offsets count from the start of the line `origin`, and inactive lanes have that of an active one. Returns
    /// whether the lines are given as a mask.
    #[inline(always)]
    fn push_lines(self, origin: u32, shift: u32, trace: &mut Vec<u32>) -> bool {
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
        push_lanes(firsts + origin, new, trace);
        let straddling = self.active & !firsts.equal(lasts);
        if straddling != 0 {
            push_lanes(lasts + origin, straddling, trace);
        }
        false
    }

    /// The element of L1 that each lane of each quad reaches. One is a dword for dwords, and 16 bytes for more.
    #[inline(always)]
    fn by_quads(self) -> ByQuads {
        let elements = self.offsets >> if self.size <= 4 { 2 } else { 4 };
        let [a, b, c, d] = elements.select(self.active, Vectors::splat(elements.simd(), IDLE)).0;
        let ((front_even, front_odd), (back_even, back_odd)) = (a.deinterleave(b), c.deinterleave(d));
        let ((a, c), (b, d)) = (front_even.deinterleave(back_even), front_odd.deinterleave(back_odd));
        [a.to_array(), b.to_array(), c.to_array(), d.to_array()]
    }
}

/// For the first lanes of all quads, then the second, and so on.
type ByQuads = [[u32; QUADS]; 4];
/// In place of an element. Unsigned it is above all others, and signed it is below.
const IDLE: u32 = u32::MAX;

/// The vector memory unit takes a quad of lanes a cycle, or four quads if each loads from four adjacent dwords.
#[inline(always)]
fn are_narrow([a, b, c, d]: &ByQuads) -> bool {
    let mut widest = 0;
    for quad in 0..QUADS {
        let [a, b, c, d] = [a[quad], b[quad], c[quad], d[quad]];
        let highest = (a as i32).max(b as i32).max(c as i32).max(d as i32) as u32;
        widest = widest.max(highest.wrapping_sub(a.min(b).min(c).min(d)));
    }
    widest < 4
}

/// Where L1 has four banks, a quad takes a cycle for each element that it needs from the busiest.
#[inline(always)]
fn conflict_cycles([a, b, c, d]: &ByQuads) -> u32 {
    let mut cycles = 0;
    for quad in 0..QUADS {
        let [a, b, c, d] = [a[quad], b[quad], c[quad], d[quad]];
        // A byte for each bank counts its different elements.
        let queues = (u32::from(a != IDLE) << (a % 4 * 8))
            + (u32::from((b != IDLE) & (b != a)) << (b % 4 * 8))
            + (u32::from((c != IDLE) & (c != a) & (c != b)) << (c % 4 * 8))
            + (u32::from((d != IDLE) & (d != a) & (d != b) & (d != c)) << (d % 4 * 8));
        cycles += (queues & 0xff).max(queues >> 8 & 0xff).max(queues >> 16 & 0xff).max(queues >> 24);
    }
    cycles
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
fn push_lanes<S: Simd>(values: Vectors<S>, wanted: u64, trace: &mut Vec<u32>) {
    trace.reserve(LANES);
    for chunk in 0..CHUNKS {
        let end =
            trace.len() + (wanted >> (CHUNK * chunk) & lanes::low_bits(CHUNK as u32)).count_ones() as usize;
        let packed = values.0[chunk].compress(lanes::chunk_mask(values.simd(), wanted, chunk));
        trace.extend_from_slice(&packed.to_array());
        trace.truncate(end);
    }
}
