//! Works out which addresses the lanes of a memory operation use.

use fearless_simd::Simd;
use isa_spec::Generation;

use super::descriptor::Descriptor;
use super::global::map;
use super::{Addressing, Env, Space};
use crate::lanes::{self, ALL_LANES, LANES, Words};
use crate::op::Op;
use crate::registers::{Registers, row};

/// The addresses of some lanes: `base` plus each one's offset.
pub struct Addresses {
    pub space: Space,
    pub base: u64,
    pub offsets: Words,
    /// The lanes described, which share a space and a base. Always includes the first one asked for.
    pub covered: u64,
    /// The others read zero and write nothing.
    pub in_range: u64,
    /// False if a lane's bytes are not side by side, or not all on one side of a bound.
    pub is_whole: bool,
}

/// The part of an access from `byte` on, `size` bytes long.
#[derive(Clone, Copy)]
pub struct Part {
    pub byte: u32,
    pub size: u32,
}

impl Addresses {
    #[inline(always)]
    fn new(space: Space, base: u64, offsets: Words) -> Addresses {
        Addresses { space, base, offsets, covered: ALL_LANES, in_range: ALL_LANES, is_whole: true }
    }

    #[inline(always)]
    pub fn of(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.offsets[lane].into())
    }
}

#[inline(always)]
pub fn locate<S: Simd>(
    simd: S,
    registers: &Registers,
    op: &Op,
    env: &Env,
    part: Part,
    lanes: u64,
) -> Addresses {
    let [vector, scalars, ..] = op.sources;
    let low = &registers.row(vector.low).0;
    let constant = op.imm.wrapping_add(part.byte);
    let signed_constant = constant as i32 as u64;
    let scalar_offset = registers.scalars.get(scalars.high);
    let plus = |offset: u32| lanes::map(low, |low| low.wrapping_add(offset));
    let with_high_word = |base: u64| {
        let high = registers.row(vector.high);
        let lead = high[lanes::first(lanes)];
        let covered = lanes::at_most(simd, &lanes::map(high, |high| high ^ lead), 0);
        Addresses { covered, ..Addresses::new(Space::Global, base.wrapping_add(u64::from(lead) << 32), *low) }
    };
    match op.access.addressing {
        Addressing::Wide => with_high_word(signed_constant),
        Addressing::Based => Addresses::new(
            Space::Global,
            registers.scalars.pair(scalars.low).wrapping_add(signed_constant),
            *low,
        ),
        Addressing::Flat => {
            // The register alone chooses the aperture, without the offset.
            let global = with_high_word(signed_constant);
            let local = match global.base.wrapping_sub(signed_constant) {
                map::SHARED_APERTURE => Addresses::new(Space::Lds, 0, plus(constant)),
                map::PRIVATE_APERTURE => private(simd, &plus(constant), part.size, lanes & global.covered),
                _ => return global,
            };
            Addresses { covered: global.covered, ..local }
        }
        Addressing::Private => private(simd, &plus(constant.wrapping_add(scalar_offset)), part.size, lanes),
        Addressing::Lds => Addresses::new(Space::Lds, 0, plus(constant)),
        Addressing::AlignedLds | Addressing::Gds => {
            let alignment = u32::from(op.access.bytes).next_power_of_two();
            let offsets =
                lanes::map(&plus(op.imm), |offset| (offset & !(alignment - 1)).wrapping_add(part.byte));
            let (space, base, limit) = match op.access.addressing {
                Addressing::Gds => (Space::Gds, scalar_offset >> 16, scalar_offset & 0xffff),
                _ => (Space::Lds, 0, scalar_offset),
            };
            let mut in_range = below(simd, &offsets, limit, part.size);
            if env.generation == Generation::Gfx6 {
                in_range &= lanes::at_most(simd, low, i32::MAX as u32);
            }
            Addresses { in_range, ..Addresses::new(space, base.into(), offsets) }
        }
        Addressing::Buffer | Addressing::IndexedBuffer => {
            let descriptor = Descriptor(registers.scalars.words(scalars.low)).or_made_up(env.memory);
            let indices = registers.row(vector.high);
            let indices = match descriptor.adds_lane_id() {
                true => lanes::zip_with(indices, registers.row(row::LANE_ID), u32::wrapping_add),
                false => indices.0,
            };
            let access =
                BufferAccess { descriptor, indices, offsets: plus(constant), scalar_offset, size: part.size };
            access.locate(simd, op.access.addressing == Addressing::IndexedBuffer, env.generation, lanes)
        }
        Addressing::WideBuffer => {
            let base = Descriptor(registers.scalars.words(scalars.low)).base();
            with_high_word(base + u64::from(scalar_offset) + u64::from(constant))
        }
        Addressing::Scalar | Addressing::ScalarBuffer => {
            let (address, in_range) = scalar_address(registers, op, env, part);
            let in_range = if in_range { ALL_LANES } else { 0 };
            Addresses {
                in_range,
                is_whole: part.size <= 4,
                ..Addresses::new(Space::Global, address, [0; LANES])
            }
        }
    }
}

/// The address of a scalar access, and whether all of the part is in range.
#[inline(always)]
pub fn scalar_address(registers: &Registers, op: &Op, env: &Env, part: Part) -> (u64, bool) {
    let scalars = op.sources[1];
    let offset =
        i64::from(op.imm as i32) + i64::from(registers.scalars.get(scalars.high)) + i64::from(part.byte);
    if op.access.addressing == Addressing::Scalar {
        return (registers.scalars.pair(scalars.low).wrapping_add_signed(offset) & !3, true);
    }
    let descriptor = Descriptor(registers.scalars.words(scalars.low)).or_made_up(env.memory);
    let unit = if env.generation == Generation::Gfx8 { 1 } else { descriptor.stride().max(1) };
    let in_range = (offset & !3) + i64::from(part.size) <= i64::from(descriptor.records()) * i64::from(unit);
    (descriptor.base().wrapping_add_signed(offset) & !3, in_range)
}

/// The lanes whose `size` bytes end at or below `limit`.
#[inline(always)]
fn below<S: Simd>(simd: S, offsets: &Words, limit: u32, size: u32) -> u64 {
    limit.checked_sub(size).map_or(0, |last| lanes::at_most(simd, offsets, last))
}

/// Whether no lane's access crosses from one element of `2^shift` bytes into the next.
#[inline(always)]
fn within_elements<S: Simd>(simd: S, offsets: &Words, shift: u32, size: u32, lanes: u64) -> bool {
    let inside = lanes::map(offsets, |offset| offset & ((1 << shift) - 1));
    lanes & !below(simd, &inside, 1 << shift, size) == 0
}

/// Private offsets from here up cannot be interleaved in 32 bits, and are all taken as this one.
pub const FAR_PRIVATE_OFFSET: u32 = 1 << 25;

/// A wave's scratch interleaves the dwords of its lanes.
#[inline(always)]
fn private<S: Simd>(simd: S, offsets: &Words, size: u32, lanes: u64) -> Addresses {
    let mut interleaved = [0; LANES];
    for lane in 0..LANES {
        let offset = offsets[lane].min(FAR_PRIVATE_OFFSET);
        interleaved[lane] = (offset & !3) << 6 | (lane as u32) << 2 | offset & 3;
    }
    Addresses {
        is_whole: within_elements(simd, offsets, 2, size, lanes),
        ..Addresses::new(Space::Scratch, 0, interleaved)
    }
}

struct BufferAccess {
    descriptor: Descriptor,
    indices: Words,
    offsets: Words,
    scalar_offset: u32,
    size: u32,
}

impl BufferAccess {
    #[inline(always)]
    fn locate<S: Simd>(&self, simd: S, is_indexed: bool, generation: Generation, lanes: u64) -> Addresses {
        let (descriptor, stride) = (self.descriptor, self.descriptor.stride());
        let mut is_whole = true;
        let positions = if descriptor.is_swizzled() {
            let (element, group) = (descriptor.element_shift(generation), descriptor.index_shift());
            is_whole = within_elements(simd, &self.offsets, element, self.size, lanes);
            lanes::zip_with(&self.indices, &self.offsets, |index, offset| {
                let (inside, member) = (offset & ((1 << element) - 1), index & ((1 << group) - 1));
                let outer = (index >> group).wrapping_mul(stride).wrapping_add(offset - inside);
                (outer << group).wrapping_add(member << element | inside)
            })
        } else {
            lanes::zip_with(&self.indices, &self.offsets, |index, offset| {
                index.wrapping_mul(stride).wrapping_add(offset)
            })
        };
        if descriptor.is_scratch() {
            let base = descriptor.0[0].wrapping_add(self.scalar_offset);
            let offsets = lanes::map(&positions, |position| position.wrapping_add(base));
            return Addresses { is_whole, ..Addresses::new(Space::Scratch, 0, offsets) };
        }
        let in_range = self.in_range(simd, &positions, is_indexed, generation);
        is_whole &= self.size <= 4 || lanes & !in_range == 0;
        let base = descriptor.base() + u64::from(self.scalar_offset);
        Addresses { in_range, is_whole, ..Addresses::new(Space::Global, base, positions) }
    }

    #[inline(always)]
    fn in_range<S: Simd>(&self, simd: S, positions: &Words, is_indexed: bool, generation: Generation) -> u64 {
        let (descriptor, stride, records) =
            (self.descriptor, self.descriptor.stride(), self.descriptor.records());
        let has_index = is_indexed || descriptor.adds_lane_id();
        let by_index = || below(simd, &self.indices, records, 1);
        let by_bytes = |positions, limit| below(simd, positions, limit, self.size);
        match generation {
            Generation::Gfx9 if descriptor.adds_lane_id() && !is_indexed => ALL_LANES,
            Generation::Gfx9 if is_indexed && stride != 0 => by_index(),
            Generation::Gfx9 => by_bytes(&self.offsets, records),
            _ if stride == 0 || generation == Generation::Gfx8 && !descriptor.is_swizzled() => {
                by_bytes(positions, records.saturating_sub(self.scalar_offset))
            }
            _ if has_index => by_index() & below(simd, &self.offsets, stride, 1),
            _ => by_index(),
        }
    }
}
