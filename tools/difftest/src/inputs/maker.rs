//! Makes up values. Each is a function of the seed, of its place and of its type.

use std::ops::Range;

use codegen::ir::{AddressSpace, Pool, ValueAttributes};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use simulator::graphics::{Sampler, Texture};
use simulator::map;

use super::promises;
use crate::interpret::format::{Format, power_of_two};
use crate::interpret::shape::{Class, Element};
use crate::interpret::slices::Descriptor;
use crate::interpret::value::{LANES, low_bits};

/// The kind of numbers that one launch has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    /// From 0 to 3, which suits any index.
    Tiny,
    /// Up to 64, and often 0 or 1.
    Small,
    /// From 1 to 16, which suits a divisor or a count.
    Positive,
    /// Small multiples of 16, which suit an offset in bytes.
    Aligned,
    /// Boundary values, the function's own constants, and all the other kinds.
    Mixed,
    /// All bits random, and floats of moderate size.
    Random,
}

/// Made-up objects start at a multiple of this.
const ALIGNMENT: u64 = 256;
const FLOAT_FORMAT: u32 = 14 << 15 | 7 << 12 | 0xfac;

#[derive(Clone, Debug)]
pub struct Maker {
    pub seed: u64,
    pub numbers: Numbers,
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
    /// What pointers in memory may point at.
    pub lds: Range<u32>,
    pub frame: Range<u32>,
}

impl Maker {
    #[inline]
    pub fn random(&self, key: u64) -> u64 {
        Xoshiro256PlusPlus::seed_from_u64(self.seed.wrapping_mul(0x2545_f491_4f6c_dd1d) ^ key).next_u64()
    }

    /// Up to 64 bits of an element.
    #[inline]
    pub fn word(&self, pool: &Pool, key: u64, element: Element, attributes: Option<&ValueAttributes>) -> u64 {
        match attributes.filter(|attributes| promises::are_any(attributes)) {
            Some(attributes) => self.promised(pool, key, element, attributes),
            None => self.any(self.random(key), element),
        }
    }

    #[inline]
    fn any(&self, random: u64, element: Element) -> u64 {
        let width = element.width.min(64);
        match element.class {
            Class::Integer if width == 1 => random & 1,
            Class::Integer => self.integer(self.numbers, random, width) & low_bits(width),
            Class::Float(format) => self.float(random, format),
            // Lists end.
            Class::Pointer(_) if self.numbers == Numbers::Tiny && random.is_multiple_of(4) => 0,
            Class::Pointer(space) => self.pointer(random, space),
        }
    }

    fn promised(&self, pool: &Pool, key: u64, element: Element, attributes: &ValueAttributes) -> u64 {
        let random = self.random(key);
        let ranges: Vec<_> = promises::ranges(pool, attributes, element.width).collect();
        if let Some(&(start, length)) = ranges.get((random >> 56) as usize % ranges.len().max(1)) {
            let offset = self.any(random, element);
            return start.wrapping_add(offset.checked_rem(length).unwrap_or(offset))
                & low_bits(element.width);
        }
        if let Some(space) = element.space() {
            let align = attributes.align.unwrap_or(1);
            return self
                .pointer(random, space)
                .next_multiple_of(align)
                .max(align * u64::from(attributes.nonnull));
        }
        let first = self.any(random, element);
        let others = [1.0, -1.0, 0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].into_iter();
        let mut candidates =
            std::iter::once(first).chain(others.filter_map(|value| Some(element.format()?.nearest(value))));
        candidates
            .find(|&bits| promises::breach(pool, attributes, element, bits.into()).is_none())
            .unwrap_or(first)
    }

    #[inline]
    fn integer(&self, numbers: Numbers, random: u64, width: u32) -> u64 {
        let (kind, number) = (random % 16, random >> 8);
        // -1, 0 or 1, and mostly 0.
        let nudge = [u64::MAX, 0, 0, 1][(random >> 4) as usize % 4];
        match (numbers, kind) {
            (Numbers::Tiny, _) => number % 4,
            (Numbers::Positive, _) => 1 + number % 16,
            (Numbers::Aligned, _) => number % 8 * 16,
            (Numbers::Small, 0..4) => number % 2,
            (Numbers::Small, 4..9) => number % 8,
            (Numbers::Small, _) => number % 65,
            (Numbers::Mixed, 0..4) if !self.integers.is_empty() => {
                self.integers[number as usize % self.integers.len()].cast_unsigned().wrapping_add(nudge)
            }
            (Numbers::Mixed, 0..6) => self.integer(Numbers::Small, number, width),
            (Numbers::Mixed, 6) => !(number % 8),
            (Numbers::Mixed, 7) => (1u64 << (width - 1)).wrapping_add(nudge),
            (Numbers::Mixed, 8 | 9) => (1u64 << (number % u64::from(width))).wrapping_add(nudge),
            (Numbers::Mixed, 10..13) => self.random(random) & low_bits(1 + number as u32 % width),
            _ => self.random(random),
        }
    }

    /// Never a signalling NaN, of which the IR promises next to nothing.
    fn float(&self, random: u64, format: Format) -> u64 {
        let (kind, number, sign) = (random % 16, random >> 8, format.sign() * (random >> 4 & 1));
        let fraction = self.random(random) & low_bits(format.fraction_bits());
        let moderate = |spread: u64| {
            format.nearest(power_of_two((number % (2 * spread)) as i32 - spread as i32)) | fraction | sign
        };
        match (self.numbers, kind) {
            (Numbers::Tiny | Numbers::Aligned, _) => format.nearest((number % 4) as f64),
            (Numbers::Positive, _) => format.nearest((1 + number % 64) as f64 / 16.0),
            (Numbers::Small, 0..4) | (Numbers::Mixed, 0) => format.nearest((number % 3) as f64) | sign,
            (Numbers::Small, _) | (Numbers::Mixed, 1 | 2) => {
                format.nearest((number % 257) as f64 / 16.0 - 8.0)
            }
            (Numbers::Mixed, 3 | 4) if !self.floats.is_empty() => {
                format.nearest(self.floats[number as usize % self.floats.len()])
            }
            (Numbers::Mixed, 5..9) => {
                let (infinity, normal) = (format.infinity(), 1 << format.fraction_bits());
                [0, infinity, format.any_nan().bits, 1, fraction, normal, infinity - 1, 0]
                    [number as usize % 8]
                    | sign
            }
            (Numbers::Mixed, 9 | 10) => {
                (number % (format.infinity() >> format.fraction_bits())) << format.fraction_bits()
                    | fraction
                    | sign
            }
            (Numbers::Mixed, 11 | 12) => moderate(if format == Format::Half { 14 } else { 40 }),
            _ => moderate(6),
        }
    }

    /// With mixed numbers, the last lanes have one of each float that is special. Seeds are the same for all
    /// functions, so one that chance left out would be missing everywhere.
    pub fn edge_case(&self, key: u64, format: Format, lane: usize) -> Option<u64> {
        let (infinity, sign) = (format.infinity(), format.sign());
        let cases = [0, sign, infinity, infinity | sign, format.any_nan().bits, 1, 1 | sign, infinity - 1];
        let is_due = self.numbers == Numbers::Mixed && lane >= LANES - cases.len();
        is_due.then(|| cases[(lane + self.random(key) as u8 as usize) % cases.len()])
    }

    /// Into an object of its own, if the address space has room for that.
    pub fn pointer(&self, random: u64, space: AddressSpace) -> u64 {
        let within =
            |range: &Range<u32>| u64::from(range.start) + random % (range.len() as u64 / 32).max(1) * 16;
        match space {
            AddressSpace::LOCAL | AddressSpace::REGION => within(&self.lds),
            AddressSpace::PRIVATE => within(&self.frame),
            AddressSpace::CONSTANT_32BIT => (1 << 20) + (random >> 34) / ALIGNMENT * ALIGNMENT,
            // Some objects lie across a multiple of 4 GiB, so that a carry that is lost shows.
            _ if self.numbers == Numbers::Mixed && random >> 61 == 0 => {
                self.object(random) | !(ALIGNMENT - 1) & low_bits(32)
            }
            _ => self.object(random),
        }
    }

    fn object(&self, random: u64) -> u64 {
        const MARGIN: u64 = 1 << 38;
        let room = map::RESOURCES.end - map::RESOURCES.start - 2 * MARGIN;
        (map::RESOURCES.start + MARGIN + (random >> 2) % room) / ALIGNMENT * ALIGNMENT
    }

    /// A valid one, of something of its own.
    pub fn descriptor(&self, key: u64, kind: Descriptor) -> [u32; 8] {
        let random = self.random(key);
        let first_half = |[a, b, c, d]: [u32; 4]| [a, b, c, d, 0, 0, 0, 0];
        match kind {
            Descriptor::Image(shape) => Texture::descriptor(random as u32, shape),
            Descriptor::Sampler => first_half(Sampler::TRILINEAR.0),
            Descriptor::Buffer { is_indexed } => {
                let (base, stride) = (self.object(random), if is_indexed { 256 } else { 0 });
                first_half([base as u32, (base >> 32) as u32 | stride << 16, u32::MAX, FLOAT_FORMAT])
            }
        }
    }
}
