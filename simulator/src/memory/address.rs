//! Works out which addresses the lanes of a memory operation use.

use fearless_simd::Simd;
use isa_spec::Generation;

use super::descriptor::Descriptor;
use super::global::map;
use super::{Addressing, Env, Space};
use crate::lanes::{self, ALL_LANES};
use crate::op::Op;
use crate::registers::Registers;
use crate::vectors::Vectors;

/// The addresses of some lanes: `base` plus each one's offset.
#[derive(Clone, Copy)]
pub struct Addresses<S: Simd> {
    pub space: Space,
    pub base: u64,
    pub offsets: Vectors<S>,
    /// Zero in the lanes described, which share a space and a base. The first one asked for is among them.
    pub elsewhere: Vectors<S>,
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

impl<S: Simd> Addresses<S> {
    #[inline(always)]
    fn new(space: Space, base: u64, offsets: Vectors<S>) -> Self {
        Addresses {
            space,
            base,
            offsets,
            elsewhere: Vectors::splat(offsets.simd(), 0),
            in_range: ALL_LANES,
            is_whole: true,
        }
    }

    /// 64-bit addresses, for the lanes that have the same high word as the first of `lanes`.
    #[inline(always)]
    fn wide(base: u64, low: Vectors<S>, high: &lanes::Row, lanes: u64) -> Self {
        let lead = high[lanes::first(lanes)];
        let elsewhere = Vectors::load(low.simd(), high) ^ lead;
        Addresses { elsewhere, ..Self::new(Space::Global, base.wrapping_add(u64::from(lead) << 32), low) }
    }

    /// A wave's scratch interleaves the dwords of its lanes.
    #[inline(always)]
    fn private(offsets: Vectors<S>, size: u32, lanes: u64) -> Self {
        let near = offsets.min(FAR_PRIVATE_OFFSET);
        let interleaved = (near & !3) << 6 | Vectors::lane_ids(offsets.simd()) << 2 | near & 3;
        let is_whole = within_elements(offsets, 2, size, lanes);
        Addresses { is_whole, ..Self::new(Space::Scratch, 0, interleaved) }
    }

    /// Whether these are all the addresses of `lanes`, and each moves its bytes in one piece.
    #[inline(always)]
    pub fn are_plain(&self, lanes: u64) -> bool {
        self.elsewhere.are_zero(lanes) && lanes & !self.in_range == 0 && self.is_whole
    }
}

/// `addressing` is the operation's own, which a handler may know as a constant.
#[inline(always)]
pub fn locate<S: Simd>(
    simd: S,
    registers: &Registers,
    (op, addressing): (&Op, Addressing),
    env: &Env,
    part: Part,
    lanes: u64,
) -> Addresses<S> {
    let [vector, scalars, ..] = op.sources;
    let low = Vectors::load(simd, registers.row(vector.low));
    let constant = op.imm.wrapping_add(part.byte);
    let signed_constant = constant as i32 as u64;
    let scalar_offset = registers.scalars.get(scalars.high);
    match addressing {
        Addressing::Wide => Addresses::wide(signed_constant, low, registers.row(vector.high), lanes),
        Addressing::Based => {
            let base = registers.scalars.halves(scalars.low).wrapping_add(signed_constant);
            Addresses::new(Space::Global, base, low)
        }
        Addressing::Flat => {
            // The register alone chooses the aperture, without the offset.
            let global = Addresses::wide(signed_constant, low, registers.row(vector.high), lanes);
            let local = match global.base.wrapping_sub(signed_constant) {
                map::SHARED_APERTURE => Addresses::new(Space::Lds, 0, low + constant),
                map::PRIVATE_APERTURE => {
                    Addresses::private(low + constant, part.size, lanes & global.elsewhere.equal_to(0))
                }
                _ => return global,
            };
            Addresses { elsewhere: global.elsewhere, ..local }
        }
        Addressing::Private => {
            Addresses::private(low + constant.wrapping_add(scalar_offset), part.size, lanes)
        }
        Addressing::Lds => Addresses::new(Space::Lds, 0, low + constant),
        Addressing::AlignedLds | Addressing::Gds => {
            let alignment = u32::from(op.access.bytes).next_power_of_two();
            let offsets = ((low + op.imm) & !(alignment - 1)) + part.byte;
            let (space, base, limit) = match addressing {
                Addressing::Gds => (Space::Gds, scalar_offset >> 16, scalar_offset & 0xffff),
                _ => (Space::Lds, 0, scalar_offset),
            };
            let mut in_range = below(offsets, limit, part.size);
            if env.generation == Generation::Gfx6 {
                in_range &= low.at_most(i32::MAX as u32);
            }
            Addresses { in_range, ..Addresses::new(space, base.into(), offsets) }
        }
        Addressing::Buffer | Addressing::IndexedBuffer => {
            let descriptor = op.buffer_descriptor(registers);
            let is_indexed = addressing == Addressing::IndexedBuffer;
            if descriptor.is_usual_scratch(env.generation) && !is_indexed {
                return in_usual_scratch(simd, registers, op, part, lanes);
            }
            let descriptor = descriptor.or_made_up(env.memory);
            let mut indices = Vectors::load(simd, registers.row(vector.high));
            if descriptor.adds_lane_id() {
                indices = indices + Vectors::lane_ids(simd);
            }
            let access =
                BufferAccess { descriptor, indices, offsets: low + constant, scalar_offset, size: part.size };
            access.locate(is_indexed, env.generation, lanes)
        }
        Addressing::WideBuffer => {
            let base = op.buffer_descriptor(registers).base();
            let base = base + u64::from(scalar_offset) + u64::from(constant);
            let wide = Addresses::wide(base, low, registers.row(vector.high), lanes);
            // A descriptor's base has 48 bits, and compilers put negative offsets in it.
            Addresses { base: wide.base & ((1 << 48) - 1), ..wide }
        }
        Addressing::Scalar | Addressing::ScalarBuffer => {
            let (address, in_range) = scalar_address(registers, op, env, part);
            Addresses {
                in_range: if in_range { ALL_LANES } else { 0 },
                is_whole: part.size <= 4,
                ..Addresses::new(Space::Global, address, low)
            }
        }
    }
}

/// For a buffer access with no index, whose descriptor [is the usual one](Descriptor::is_usual_scratch).
#[inline(always)]
pub fn in_usual_scratch<S: Simd>(
    simd: S,
    registers: &Registers,
    op: &Op,
    part: Part,
    lanes: u64,
) -> Addresses<S> {
    let [vector, scalars, ..] = op.sources;
    let offsets = Vectors::load(simd, registers.row(vector.low)) + op.imm.wrapping_add(part.byte);
    let private = Addresses::private(offsets, part.size, lanes);
    let base = registers.scalars.get(scalars.low).wrapping_add(registers.scalars.get(scalars.high));
    Addresses { offsets: private.offsets + base, ..private }
}

/// The address of a scalar access, and whether all of the part is in range.
#[inline(always)]
pub fn scalar_address(registers: &Registers, op: &Op, env: &Env, part: Part) -> (u64, bool) {
    let scalars = op.sources[1];
    let offset =
        i64::from(op.imm as i32) + i64::from(registers.scalars.get(scalars.high)) + i64::from(part.byte);
    if op.access.addressing == Addressing::Scalar {
        return (registers.scalars.halves(scalars.low).wrapping_add_signed(offset) & !3, true);
    }
    let descriptor = op.buffer_descriptor(registers).or_made_up(env.memory);
    let unit = if env.generation == Generation::Gfx8 { 1 } else { descriptor.stride().max(1) };
    let in_range = (offset & !3) + i64::from(part.size) <= i64::from(descriptor.records()) * i64::from(unit);
    (descriptor.base().wrapping_add_signed(offset) & !3, in_range)
}

/// The lanes whose `size` bytes end at or below `limit`.
#[inline(always)]
fn below<S: Simd>(offsets: Vectors<S>, limit: u32, size: u32) -> u64 {
    if limit >= size { offsets.at_most(limit - size) } else { 0 }
}

/// Whether no lane's access crosses from one element of `2^shift` bytes into the next.
#[inline(always)]
fn within_elements<S: Simd>(offsets: Vectors<S>, shift: u32, size: u32, lanes: u64) -> bool {
    size <= 1 << shift && (offsets & ((1 << shift) - 1)).are_at_most((1 << shift) - size, lanes)
}

/// Private offsets from here up cannot be interleaved in 32 bits, and are all taken as this one.
pub const FAR_PRIVATE_OFFSET: u32 = 1 << 25;

struct BufferAccess<S: Simd> {
    descriptor: Descriptor,
    indices: Vectors<S>,
    offsets: Vectors<S>,
    scalar_offset: u32,
    size: u32,
}

impl<S: Simd> BufferAccess<S> {
    #[inline(always)]
    fn locate(&self, is_indexed: bool, generation: Generation, lanes: u64) -> Addresses<S> {
        let (descriptor, stride) = (self.descriptor, self.descriptor.stride());
        let mut is_whole = true;
        let positions = if descriptor.is_swizzled() {
            let (element, group) = (descriptor.element_shift(generation), descriptor.index_shift());
            is_whole = within_elements(self.offsets, element, self.size, lanes);
            let (inside, member) = (self.offsets & ((1 << element) - 1), self.indices & ((1 << group) - 1));
            let outer = (self.indices >> group) * stride + self.offsets - inside;
            (outer << group) + (member << element | inside)
        } else {
            self.indices * stride + self.offsets
        };
        if descriptor.is_scratch() {
            let base = descriptor.0[0].wrapping_add(self.scalar_offset);
            return Addresses { is_whole, ..Addresses::new(Space::Scratch, 0, positions + base) };
        }
        let in_range = self.in_range(positions, is_indexed, generation);
        is_whole &= self.size <= 4 || lanes & !in_range == 0;
        let base = descriptor.base() + u64::from(self.scalar_offset);
        Addresses { in_range, is_whole, ..Addresses::new(Space::Global, base, positions) }
    }

    #[inline(always)]
    fn in_range(&self, positions: Vectors<S>, is_indexed: bool, generation: Generation) -> u64 {
        let (descriptor, stride, records) =
            (self.descriptor, self.descriptor.stride(), self.descriptor.records());
        let has_index = is_indexed || descriptor.adds_lane_id();
        match generation {
            Generation::Gfx9 if descriptor.adds_lane_id() && !is_indexed => ALL_LANES,
            Generation::Gfx9 if is_indexed && stride != 0 => below(self.indices, records, 1),
            Generation::Gfx9 => below(self.offsets, records, self.size),
            _ if stride == 0 || generation == Generation::Gfx8 && !descriptor.is_swizzled() => {
                below(positions, records.saturating_sub(self.scalar_offset), self.size)
            }
            _ if has_index => below(self.indices, records, 1) & below(self.offsets, stride, 1),
            _ => below(self.indices, records, 1),
        }
    }
}
