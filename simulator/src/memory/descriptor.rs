//! Buffer descriptors.

use isa_spec::{Generation, Program};

use super::global::{Memory, map};
use crate::made_up;

/// The four words, decoded as hardware does.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor(pub [u32; 4]);

impl Descriptor {
    const ADD_LANE_ID: u32 = 1 << 23;
    const SWIZZLE: u32 = 1 << 31;

    /// Interleaves the dwords of 64 lanes, with no bounds.
    pub fn scratch(generation: Generation) -> Descriptor {
        let [low, high] = Program::SCRATCH_DESCRIPTOR;
        let element_size = if generation < Generation::Gfx9 { 1 << 19 } else { 0 };
        Descriptor([low, high, !0, Self::ADD_LANE_ID | 3 << 21 | element_size])
    }

    /// It is [`Descriptor::scratch`] but for its base, and for fields that matter only to typed access.
    #[inline(always)]
    pub fn is_usual_scratch(self, generation: Generation) -> bool {
        self.0[1] == Program::SCRATCH_DESCRIPTOR[1]
            && self.adds_lane_id()
            && (self.element_shift(generation), self.index_shift()) == (2, 6)
    }

    /// In a launch with made-up inputs, bits that are no valid descriptor stand for an unbounded buffer
    /// of four floats an element. The same bits always stand for the same buffer.
    #[inline(always)]
    pub fn or_made_up(self, memory: &Memory) -> Descriptor {
        // Small integers can happen to point at PAL's table, which lies below the program.
        let is_in_object = || self.base() >= Program::BASE && !memory.is_stray(self.base());
        if self.is_valid() || !(memory.is_open || memory.has_made_up_any()) || is_in_object() {
            return self;
        }
        self.made_up()
    }

    #[inline(always)]
    pub fn is_valid(self) -> bool {
        self.0[3] >> 30 == 0 && (self.data_format() != 0 || self.adds_lane_id())
    }

    #[inline(always)]
    pub fn made_up(self) -> Descriptor {
        let base = map::resource(made_up::identity(&self.0));
        Descriptor([base as u32, (base >> 32) as u32 | 16 << 16, !0, 14 << 15 | 7 << 12 | 0xfac])
    }

    #[inline(always)]
    pub fn base(self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1] & 0xffff) << 32
    }

    #[inline(always)]
    pub fn is_scratch(self) -> bool {
        self.0[1] & 0xffff == Program::SCRATCH_DESCRIPTOR[1] & 0xffff && self.adds_lane_id()
    }

    #[inline(always)]
    pub fn stride(self) -> u32 {
        self.0[1] >> 16 & 0x3fff
    }

    #[inline(always)]
    pub fn is_swizzled(self) -> bool {
        self.0[1] & Self::SWIZZLE != 0
    }

    #[inline(always)]
    pub fn records(self) -> u32 {
        self.0[2]
    }

    #[inline(always)]
    pub fn data_format(self) -> u32 {
        self.0[3] >> 15 & 15
    }

    /// The base 2 logarithm of the bytes that swizzling keeps together.
    #[inline(always)]
    pub fn element_shift(self, generation: Generation) -> u32 {
        if generation < Generation::Gfx9 { 1 + (self.0[3] >> 19 & 3) } else { 2 }
    }

    /// The base 2 logarithm of the number of indices that swizzling interleaves.
    #[inline(always)]
    pub fn index_shift(self) -> u32 {
        3 + (self.0[3] >> 21 & 3)
    }

    #[inline(always)]
    pub fn adds_lane_id(self) -> bool {
        self.0[3] & Self::ADD_LANE_ID != 0
    }
}
