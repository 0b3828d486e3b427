//! Image descriptors, and what the textures that they describe hold.
//!
//! Tiling is not modelled, so a texture's address only tells it from others. Its contents are made up, or
//! come from a picture. Loads, stores and atomics use a copy in memory of its own, 16 bytes a texel.

use std::ops::Range;

use elsa::sync::FrozenMap;
use isa_spec::Generation;

use super::{Format, Picture, per_lane, stir};
use crate::lanes::{LANES, Words};

/// Where the copies are, each in 4 GiB.
const COPIES: Range<u64> = 1 << 47..1 << 48;
pub const TEXEL_BYTES: u32 = 16;
const MOST_TEXELS: u64 = (1 << 32) / TEXEL_BYTES as u64 - 256;

/// Wide and deep enough for the integers that are made up as coordinates.
const MADE_UP_SIZE: [u32; 3] = [256, 256, 72];
const MADE_UP_SAMPLES: u32 = 8;

/// The type of a texture, in the order in which descriptors number them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Line,
    Plane,
    Volume,
    Cube,
    LineArray,
    PlaneArray,
    Multisampled,
    MultisampledArray,
}

impl Shape {
    pub const ALL: [Shape; 8] = {
        use Shape::*;
        [Line, Plane, Volume, Cube, LineArray, PlaneArray, Multisampled, MultisampledArray]
    };

    /// Along how many axes it is filtered.
    #[inline(always)]
    pub fn axes(self) -> usize {
        match self {
            Shape::Line | Shape::LineArray => 1,
            Shape::Volume => 3,
            _ => 2,
        }
    }

    #[inline(always)]
    pub fn has_layers(self) -> bool {
        matches!(self, Shape::Cube | Shape::LineArray | Shape::PlaneArray | Shape::MultisampledArray)
    }

    #[inline(always)]
    pub fn has_samples(self) -> bool {
        matches!(self, Shape::Multisampled | Shape::MultisampledArray)
    }
}

/// A decoded image descriptor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texture {
    pub shape: Shape,
    pub format: Format,
    /// The descriptor was not valid, or not of a kind that is modelled.
    pub is_made_up: bool,
    /// Tells its contents from those of other textures.
    pub(super) identity: u32,
    /// Of level 0: the width, the height, and the depth or the number of layers.
    pub(super) size: [u32; 3],
    /// The first and the last that the descriptor shows.
    pub(super) levels: [u32; 2],
    pub(super) first_layer: u32,
    pub(super) least_lod: f32,
    samples: u32,
}

impl Texture {
    /// Whether the words are meant as an image descriptor, modelled or not.
    pub(crate) fn is_descriptor(words: [u32; 8]) -> bool {
        words[3] >> 31 != 0 && words[1] >> 20 & 63 != 0
    }

    pub(crate) fn stated_address(words: [u32; 8]) -> u64 {
        (u64::from(words[0]) | u64::from(words[1] & 0xff) << 32) << 8
    }

    fn decode(words: [u32; 8], generation: Generation) -> Option<Texture> {
        let (shape, format) = (Shape::ALL[words[3] as usize >> 28 & 7], Format::of_image(words));
        let (first_level, last_level) = (words[3] >> 12 & 15, words[3] >> 16 & 15);
        let last_slice = match shape {
            _ if shape.has_layers() && generation < Generation::Gfx9 => words[5] >> 13,
            _ if shape.has_layers() || shape == Shape::Volume => words[4],
            _ => 0,
        };
        let height = if shape.axes() > 1 { words[2] >> 14 & 0x3fff } else { 0 };
        let size = [words[2] & 0x3fff, height, last_slice & 0x1fff].map(|last| last + 1);
        let texture = Texture {
            shape,
            format,
            is_made_up: false,
            identity: identity(&[words[0], words[1] & 0x3ff0_00ff, size[0], size[1]]),
            size,
            levels: if shape.has_samples() { [0, 0] } else { [first_level, last_level] },
            first_layer: if shape.has_layers() { words[5] & 0x1fff } else { 0 },
            least_lod: (words[1] >> 8 & 0xfff) as f32 / 256.0,
            samples: if shape.has_samples() { 1 << last_level } else { 1 },
        };
        let is_valid = Self::is_descriptor(words) && format.is_modelled();
        let is_sound = texture.levels[0] <= texture.levels[1] && texture.first_layer < size[2];
        let texels = u64::from(size[2] * texture.samples) * texture.slice_texels();
        (is_valid && is_sound && texels <= MOST_TEXELS).then_some(texture)
    }

    /// An instruction does not say which of two shapes with as many coordinates it means, so both are one.
    fn made_up(words: [u32; 8], shape: Shape, [width, height]: [u32; 2]) -> Texture {
        let shape = match shape {
            Shape::Cube => Shape::PlaneArray,
            Shape::Multisampled => Shape::Volume,
            other => other,
        };
        let samples = if shape.has_samples() { MADE_UP_SAMPLES } else { 1 };
        let mut texture = Texture {
            shape,
            format: Format::FOUR_FLOATS,
            is_made_up: true,
            identity: identity(&[identity(&words), samples]),
            size: [width, height, 1],
            levels: [0, width.max(height).ilog2()],
            first_layer: 0,
            least_lod: 0.0,
            samples,
        };
        let room = MOST_TEXELS / texture.slice_texels();
        texture.samples = u64::from(samples).min(room) as u32;
        texture.size[2] = (room / u64::from(texture.samples)).min(MADE_UP_SIZE[2].into()) as u32;
        texture
    }

    /// A valid descriptor of a texture of four floats a texel, with all its levels. Each `number` is another.
    pub fn descriptor(number: u32, shape: Shape) -> [u32; 8] {
        let [last_x, last_y, last_slice] = MADE_UP_SIZE.map(|size| size - 1);
        let last_level = if shape.has_samples() { MADE_UP_SAMPLES } else { MADE_UP_SIZE[0] }.ilog2();
        let kind = (8 + shape as u32) << 28 | last_level << 16 | 0xfac;
        [number, 7 << 26 | 14 << 20, last_y << 14 | last_x, kind, last_slice, last_slice << 13, 0, 0]
    }

    fn extent(&self, level: u32) -> [u32; 3] {
        let depth_level = if self.shape == Shape::Volume { level } else { 0 };
        [self.size[0] >> level, self.size[1] >> level, self.size[2] >> depth_level].map(|size| size.max(1))
    }

    /// What `image_get_resinfo` returns: the sizes at a level, and the number of levels.
    pub fn measure(&self, level: u32) -> [u32; 4] {
        let count = self.levels[1] - self.levels[0] + 1;
        if level >= count {
            return [0, 0, 0, count];
        }
        let [width, height, depth] = self.extent(self.levels[0] + level);
        match self.shape {
            _ if self.is_made_up => [width, height, self.size[2], count],
            Shape::LineArray => [width, depth - self.first_layer, 1, count],
            _ => [width, height, depth - self.first_layer, count],
        }
    }

    fn level_texels(&self, level: u32) -> u64 {
        let [width, height, _] = self.extent(level);
        u64::from(width * height)
    }

    /// Each sample of each slice has room for all the levels that a descriptor can name.
    fn slice_texels(&self) -> u64 {
        (0..16).map(|level| self.level_texels(level)).sum()
    }

    /// The address of the texture's copy in memory.
    pub fn base(&self) -> u64 {
        COPIES.start + (u64::from(self.identity) << 32)
    }

    /// Where a texel is in that copy, unless it is outside the texture. `body` is the address of an image
    /// load without its level: the coordinates, the layer and the sample, as far as the shape has them.
    pub fn offset(&self, body: [u32; 4], level: u32) -> Option<u32> {
        let (axes, has_layers) = (self.shape.axes(), self.shape.has_layers());
        let [x, y, z] = [0, 1, 2].map(|axis| if axis < axes { body[axis] } else { 0 });
        let slice = if has_layers { body[axes].checked_add(self.first_layer)? } else { z };
        let sample = if self.shape.has_samples() { body[axes + usize::from(has_layers)] } else { 0 };
        let level = level.checked_add(self.levels[0]).filter(|&level| level <= self.levels[1])?;
        let [width, height, depth] = self.extent(level);
        (x < width && y < height && slice < depth && sample < self.samples).then(|| {
            let before = u64::from(slice * self.samples + sample) * self.slice_texels()
                + (0..level).map(|level| self.level_texels(level)).sum::<u64>();
            (before as u32 + y * width + x) * TEXEL_BYTES
        })
    }

    /// The inverse of `offset`: x, y, the slice and the level of the texel with this index in the copy.
    fn position(&self, index: u64) -> [u32; 4] {
        let (slice, mut index, mut level) = (index / self.slice_texels(), index % self.slice_texels(), 0);
        while index >= self.level_texels(level) {
            index -= self.level_texels(level);
            level += 1;
        }
        let width = self.extent(level)[0];
        [index as u32 % width, index as u32 / width, slice as u32, level]
    }

    /// A colour of four bytes as an element of the texture's format. Integers are the bytes themselves.
    pub(super) fn element(&self, colour: u32) -> [u32; 4] {
        let value =
            |byte: u8| if self.format.is_integer() { byte.into() } else { unit(byte.into()).to_bits() };
        self.format.write(colour.to_le_bytes().map(value))
    }
}

/// A byte of a colour as a number from 0 to 1.
#[inline(always)]
pub(super) fn unit(byte: u32) -> f32 {
    (byte & 0xff) as i32 as f32 * (1.0 / 255.0)
}

fn identity(words: &[u32]) -> u32 {
    (words.iter().fold(0, |hash, &word| stir(hash, word.into())) % ((COPIES.end - COPIES.start) >> 32)) as u32
}

/// One level of a picture.
#[derive(Debug)]
struct Mip {
    size: [u32; 2],
    colours: Vec<u32>,
}

impl Mip {
    fn get(&self, x: u32, y: u32) -> u32 {
        let [width, height] = self.size;
        let wrap = |at: u32, size: u32| if at < size { at } else { at % size };
        self.colours[(wrap(y, height) * width + wrap(x, width)) as usize]
    }

    /// Each texel of the next level is the mean of four.
    fn halved(&self) -> Option<Mip> {
        let size = self.size.map(|size| (size / 2).max(1));
        let mean = |index: u32| {
            let (x, y) = (2 * (index % size[0]), 2 * (index / size[0]));
            let four = [0, 1, 2, 3].map(|i| self.get(x + i % 2, y + i / 2).to_le_bytes());
            let sum = |channel: usize| four.iter().map(|colour| u32::from(colour[channel])).sum::<u32>();
            u32::from_le_bytes(std::array::from_fn(|channel| ((sum(channel) + 2) / 4) as u8))
        };
        (size != self.size).then(|| Mip { size, colours: (0..size[0] * size[1]).map(mean).collect() })
    }
}

/// What all textures of a launch hold. That depends only on the seed, the picture and the descriptor.
#[derive(Debug)]
pub struct Textures {
    seed: u64,
    generation: Generation,
    /// Empty if no picture was given.
    mips: Vec<Mip>,
    /// The textures whose copies have been asked for, by address.
    copies: FrozenMap<u64, Box<Texture>>,
}

impl Textures {
    /// The picture must have as many bytes as its size says, and at least one pixel.
    pub fn new(seed: u64, generation: Generation, picture: Option<&Picture>) -> Textures {
        let first = picture.map(|picture| Mip {
            size: [picture.width, picture.height],
            colours: picture.rgba.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect(),
        });
        let mips = std::iter::successors(first, Mip::halved).collect();
        Textures { seed, generation, mips, copies: FrozenMap::new() }
    }

    /// Words that are no valid descriptor stand for a made-up texture of the shape given.
    pub fn texture(&self, words: [u32; 8], shape: Shape) -> Texture {
        let size = self.mips.first().map_or([MADE_UP_SIZE[0], MADE_UP_SIZE[1]], |mip| mip.size);
        let decoded = Texture::is_descriptor(words).then(|| Texture::decode(words, self.generation));
        decoded.flatten().unwrap_or_else(|| Texture::made_up(words, shape, size))
    }

    /// The colours at some positions, each x, y, the slice and the level. Made-up ones are a chequerboard with
    /// another tint at each level, and some noise.
    #[inline(always)]
    pub(super) fn colours(&self, texture: &Texture, [x, y, slice, level]: [&Words; 4]) -> Words {
        /// Red, green and blue bits for each level: white, blue, cyan, green, yellow, grey, magenta, red.
        const TINTS: u32 = 0o15032647;
        if !self.mips.is_empty() {
            return self.colours_of_picture(x, y, level);
        }
        let key = stir(self.seed, texture.identity.into()) as u32;
        let mut colours = [0; LANES];
        for lane in 0..LANES {
            let (x, y, level) = (x[lane], y[lane], level[lane] & 15);
            let place = (x | y << 14 | level << 28) ^ slice[lane].wrapping_mul(0x2c1b_3c6d);
            let noise = (place ^ key).wrapping_mul(0x9e37_79b1);
            let noise = (noise ^ noise >> 15).wrapping_mul(0x85eb_ca6b);
            let tint = TINTS >> (3 * level.min(7));
            let tint = tint & 1 | (tint & 2) << 7 | (tint & 4) << 14;
            let square = if (x ^ y) << level & 64 != 0 { 0x50_5050 } else { 0x10_1010 };
            colours[lane] = tint * 0x80 + square + ((noise ^ noise >> 13) & 0xff1f_1f1f);
        }
        colours
    }

    #[inline(never)]
    fn colours_of_picture(&self, x: &Words, y: &Words, level: &Words) -> Words {
        per_lane(|lane| self.mips[(level[lane] as usize).min(self.mips.len() - 1)].get(x[lane], y[lane]))
    }

    /// Has [`Textures::first_contents`] answer for a texture's copy.
    pub fn map(&self, texture: &Texture) {
        if self.copy_at(texture.base()).is_none() {
            self.copies.insert(texture.base(), Box::new(*texture));
        }
    }

    #[inline]
    pub(crate) fn copy_at(&self, address: u64) -> Option<&Texture> {
        if COPIES.contains(&address) { self.copies.get(&(address >> 32 << 32)) } else { None }
    }

    /// What memory holds before any store, if it is in the copy of a texture. `address` is that of a texel.
    pub fn first_contents(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let texture = self.copy_at(address)?;
        let first = (address - texture.base()) / u64::from(TEXEL_BYTES);
        let elements = (first..).step_by(LANES).flat_map(|first| {
            let positions = per_lane(|lane| texture.position(first + lane as u64));
            let positions = [0, 1, 2, 3].map(|i| positions.map(|position| position[i]));
            self.colours(texture, positions.each_ref()).map(|colour| texture.element(colour))
        });
        Some(elements.flatten().flat_map(u32::to_le_bytes).take(len).collect())
    }
}
