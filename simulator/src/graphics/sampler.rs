//! Sampler descriptors, the choice of a level of detail, and filtering.
//!
//! Weights and levels have eight fraction bits, as in hardware. Only operations that every host rounds alike
//! are used, so results are the same on all.

use super::texture::unit;
use super::{Format, Shape, Texture, Textures, per_lane};
use crate::lanes::{LANES, Words};

pub type Floats = [f32; LANES];

/// Where the level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Zero,
    Given,
    /// From the differences across each quad.
    Implicit,
    Gradients,
}

/// The operands of a sample, for each lane. What the texture's shape does not have is ignored.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// The coordinates, and then the layer.
    pub body: [Floats; 3],
    pub level: Level,
    /// The level if it is given, and otherwise the bias.
    pub lod: Floats,
    /// Along the screen's x and then y, of each coordinate.
    pub gradients: [[Floats; 3]; 2],
    pub least_lod: Option<Floats>,
    /// What texels are compared with.
    pub reference: Option<Floats>,
    /// Six signed bits in a byte for each axis.
    pub offsets: Words,
    pub is_unnormalized: bool,
}

impl Lookup {
    /// With all operands zero.
    #[inline(always)]
    pub fn new(level: Level) -> Lookup {
        let zeros = [0.0; LANES];
        Lookup {
            body: [zeros; 3],
            level,
            lod: zeros,
            gradients: [[zeros; 3]; 2],
            least_lod: None,
            reference: None,
            offsets: [0; LANES],
            is_unnormalized: false,
        }
    }
}

/// The four words, decoded as hardware does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler(pub [u32; 4]);

impl Sampler {
    /// It repeats, filters within and between levels, and compares by "less or equal".
    pub const TRILINEAR: Sampler = Sampler([3 << 12, 0xf00 << 12, 2 << 26 | 1 << 22 | 1 << 20, 0]);

    /// A made-up texture has a made-up sampler, since any bits are a valid one.
    #[inline(always)]
    fn or_made_up(self, texture: &Texture) -> Sampler {
        if texture.is_made_up { Sampler::TRILINEAR } else { self }
    }

    /// What it asks for that filtering here leaves out.
    pub(crate) fn ignored_feature(self, texture: &Texture) -> Option<&'static str> {
        let [modes, _, filters, border] = self.or_made_up(texture).0;
        match () {
            _ if modes >> 9 & 7 != 0 && filters >> 20 & 0b1010 != 0 => Some("anisotropic filtering"),
            _ if modes >> 29 & 3 != 0 => Some("a minimum or maximum filter"),
            _ if modes >> 20 & 1 != 0 => Some("sRGB decoding"),
            _ if border >> 30 == 3 => Some("a border colour from a table"),
            _ => None,
        }
    }

    #[inline(always)]
    fn border(self, component: usize) -> bool {
        self.0[3] >> 30 == 2 || self.0[3] >> 30 == 1 && component == 3
    }
}

/// NaN becomes `least`.
#[inline(always)]
fn within(value: f32, least: f32, most: f32) -> f32 {
    let value = if value > least { value } else { least };
    if value < most { value } else { most }
}

/// Adding this to a small number leaves its nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// The largest coordinate in texels, for which [`ROUNDER`] still works.
const FAR: f32 = 2_097_152.0;

#[inline(always)]
fn floor(value: f32) -> f32 {
    let nearest = value + ROUNDER - ROUNDER;
    if nearest > value { nearest - 1.0 } else { nearest }
}

#[inline(always)]
fn integer(whole: f32) -> u32 {
    (whole + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits())
}

#[inline(always)]
fn to_eight_bits(value: f32) -> f32 {
    (value * 256.0 + ROUNDER - ROUNDER) * (1.0 / 256.0)
}

/// Exact at powers of two, and within 0.002 elsewhere.
#[inline(always)]
fn log2(value: f32) -> f32 {
    let fraction = f32::from_bits(value.to_bits() & 0x7f_ffff | 0x3f80_0000) - 1.0;
    let exponent = (value.to_bits() >> 23 & 0xff) as i32 - 127;
    exponent as f32 + fraction + fraction * (1.0 - fraction) * (0.4209 - 0.1564 * fraction)
}

/// The two texels along one axis between which each lane is.
struct Span {
    texels: [Words; 2],
    /// 1 for a texel of the texture, and 0 for the border.
    inside: [Floats; 2],
    weights: [Floats; 2],
}

/// One sample, gather or query of the level of detail, for a wave.
pub struct Filter<'a> {
    textures: &'a Textures,
    texture: &'a Texture,
    sampler: Sampler,
    lookup: &'a Lookup,
    is_unnormalized: bool,
}

impl<'a> Filter<'a> {
    #[inline(always)]
    pub fn new(textures: &'a Textures, texture: &'a Texture, sampler: Sampler, lookup: &'a Lookup) -> Self {
        let sampler = sampler.or_made_up(texture);
        let is_unnormalized = lookup.is_unnormalized || sampler.0[0] >> 15 & 1 != 0;
        Filter { textures, texture, sampler, lookup, is_unnormalized }
    }

    /// From the longer of the steps that a pixel to the right and a pixel down take in the texture.
    #[inline(always)]
    fn footprint(&self) -> Floats {
        let (lookup, texture) = (self.lookup, self.texture);
        let mut squares = [[0.0; LANES]; 2];
        for (direction, squares) in squares.iter_mut().enumerate() {
            for axis in 0..texture.shape.axes() {
                let size = (texture.size[axis] >> texture.levels[0]).max(1) as f32;
                let (scale, at) = (if self.is_unnormalized { 1.0 } else { size }, &lookup.body[axis]);
                let steps = match lookup.level {
                    Level::Implicit => per_lane(|lane| at[lane & !3 | (1 + direction)] - at[lane & !3]),
                    _ => lookup.gradients[direction][axis],
                };
                *squares = per_lane(|lane| squares[lane] + (steps[lane] * scale) * (steps[lane] * scale));
            }
        }
        per_lane(|lane| {
            0.5 * log2(within(squares[0][lane], within(squares[1][lane], 0.0, FAR * FAR), FAR * FAR))
        })
    }

    /// The level of detail from the descriptor's first level: with all clamps, and with none.
    #[inline(always)]
    pub fn level_of_detail(&self) -> [Floats; 2] {
        let (lookup, texture, words) = (self.lookup, self.texture, self.sampler.0);
        let has_footprint = matches!(lookup.level, Level::Implicit | Level::Gradients);
        let footprint = if has_footprint { self.footprint() } else { [0.0; LANES] };
        let bias = ((words[2] << 18) as i32 >> 18) as f32 / 256.0;
        let raw =
            per_lane(|lane| to_eight_bits(within(footprint[lane] + lookup.lod[lane] + bias, -64.0, 64.0)));
        let [least, most] = [0, 12].map(|shift| (words[1] >> shift & 0xfff) as f32 / 256.0);
        let first = (texture.least_lod - texture.levels[0] as f32).max(0.0);
        let last = (texture.levels[1] - texture.levels[0]) as f32;
        let own_least = lookup.least_lod.unwrap_or([0.0; LANES]);
        let mut clamped = raw;
        for (lod, own_least) in clamped.iter_mut().zip(own_least) {
            *lod = within(own_least, within(within(*lod, least, most), first, last), last);
        }
        [clamped, raw]
    }

    #[inline(always)]
    fn locate_along(&self, axis: usize, span: &mut Span, levels: &Words, is_linear: &Floats) {
        let (lookup, is_cube) = (self.lookup, self.texture.shape == Shape::Cube);
        // The coordinates of a cube's face run from 1 to 2, and filtering stops at its edges.
        let (mode, origin) = if is_cube { (2, 1.0) } else { (self.sampler.0[0] >> (3 * axis) & 7, 0.0) };
        let sizes = per_lane(|lane| (self.texture.size[axis] >> (levels[lane] & 15)).max(1) as i32 as f32);
        let (mut first, mut fractions) = ([0.0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            let scale = if self.is_unnormalized { 1.0 } else { sizes[lane] };
            let offset = (lookup.offsets[lane] << (26 - 8 * axis)) as i32 >> 26;
            let at = (lookup.body[axis][lane] - origin) * scale + offset as f32;
            let at = if mode >= 3 && mode % 2 == 1 { at.abs() } else { at };
            let (least, most) = if mode / 2 == 2 { (0.0, sizes[lane]) } else { (-FAR, FAR) };
            let at = within(at, least, most) - 0.5 * is_linear[lane];
            first[lane] = floor(at);
            fractions[lane] = to_eight_bits(at - first[lane]) * is_linear[lane];
        }
        span.weights[0] = per_lane(|lane| 1.0 - fractions[lane]);
        span.weights[1] = fractions;
        for (side, (texels, inside)) in span.texels.iter_mut().zip(&mut span.inside).enumerate() {
            let wrapped = wrap(mode, per_lane(|lane| first[lane] + side as f32), &sizes);
            let clamped = per_lane(|lane| within(wrapped[lane], 0.0, sizes[lane] - 1.0));
            *texels = per_lane(|lane| integer(clamped[lane]));
            if mode >= 4 {
                *inside = per_lane(|lane| if wrapped[lane] == clamped[lane] { 1.0 } else { 0.0 });
            }
        }
    }

    /// For each axis, as if it were not filtered: all the weight is on the first texel.
    #[inline(always)]
    fn unfiltered_spans(&self) -> [Span; 3] {
        const FIRST: Span = Span {
            texels: [[0; LANES]; 2],
            inside: [[1.0; LANES]; 2],
            weights: [[1.0; LANES], [0.0; LANES]],
        };
        let mut spans = [FIRST; 3];
        if self.texture.shape.has_layers() {
            spans[2].texels = [self.layers(); 2];
        }
        spans
    }

    /// Fills in the axes that are filtered. Spans are large, so they are changed in place.
    #[inline(always)]
    fn locate(&self, spans: &mut [Span; 3], levels: &Words, is_linear: [&Floats; 3]) {
        for (axis, span) in spans.iter_mut().enumerate().take(self.texture.shape.axes()) {
            self.locate_along(axis, span, levels, is_linear[axis]);
        }
    }

    #[inline(always)]
    fn layers(&self) -> Words {
        let Texture { shape, first_layer, size, .. } = *self.texture;
        let given = &self.lookup.body[shape.axes()];
        let layers = per_lane(|lane| integer(within(given[lane], 0.0, FAR)));
        // The faces of cubes are numbered eight to a cube, and stored six to a cube.
        let unused = if shape == Shape::Cube { 2 } else { 0 };
        per_lane(|lane| (layers[lane] - layers[lane] / 8 * unused + first_layer).min(size[2] - 1))
    }

    /// The components of one corner's texels, or how they compare. Bit `i` of `corner` is its side on axis `i`.
    #[inline(always)]
    fn texels(&self, [x, y, z]: &[Span; 3], corner: usize, levels: &Words) -> [Floats; 4] {
        let [i, j, k] = [corner & 1, corner >> 1 & 1, corner >> 2 & 1];
        let colours = self.textures.colours(self.texture, [&x.texels[i], &y.texels[j], &z.texels[k], levels]);
        let mut components = [[0.0; LANES]; 4];
        if self.texture.format == Format::FOUR_FLOATS {
            for (component, values) in components.iter_mut().enumerate() {
                *values = per_lane(|lane| unit(colours[lane] >> (8 * component)));
            }
        } else {
            components = through_format(self.texture, &colours);
        }
        if self.sampler.0[0] & 0o444 != 0 {
            let inside = per_lane(|lane| x.inside[i][lane] * y.inside[j][lane] * z.inside[k][lane]);
            self.paint_border(&mut components, &inside);
        }
        let Some(reference) = &self.lookup.reference else { return components };
        let accepted = self.sampler.0[0] >> 12 & 7;
        let outcome = |a: f32, b: f32| u32::from(a < b) | u32::from(a == b) << 1 | u32::from(a > b) << 2;
        let passes =
            |lane: usize| accepted == 7 || outcome(reference[lane], components[0][lane]) & accepted != 0;
        [per_lane(|lane| if passes(lane) { 1.0 } else { 0.0 }); 4]
    }

    #[inline(never)]
    fn paint_border(&self, components: &mut [Floats; 4], inside: &Floats) {
        let one = if self.texture.format.is_integer() { f32::from_bits(1) } else { 1.0 };
        for (component, values) in components.iter_mut().enumerate() {
            let border = if self.sampler.border(component) { one } else { 0.0 };
            *values = per_lane(|lane| if inside[lane] == 0.0 { border } else { values[lane] });
        }
    }

    #[inline(always)]
    fn channel(&self, components: &[Floats; 4], channel: usize) -> Words {
        match self.texture.format.component(channel) {
            Some(component) => per_lane(|lane| components[component][lane].to_bits()),
            None => [self.texture.format.constant(channel); LANES],
        }
    }

    /// The level to read, and the weight of the next.
    #[inline(always)]
    fn levels(&self, lod: &Floats, may_blend: bool) -> (Words, Floats) {
        let (filter, first) = (self.sampler.0[2] >> 26 & 3, self.texture.levels[0]);
        match filter {
            0 => ([first; LANES], [0.0; LANES]),
            2.. if may_blend => (
                per_lane(|lane| first + integer(floor(lod[lane]))),
                per_lane(|lane| lod[lane] - floor(lod[lane])),
            ),
            _ => (per_lane(|lane| first + integer(floor(lod[lane] + 0.5))), [0.0; LANES]),
        }
    }

    /// The four channels. Integers are never blended.
    #[inline(always)]
    pub fn sample(&self) -> [Words; 4] {
        let ([lod, raw], may_blend) = (self.level_of_detail(), !self.texture.format.is_integer());
        let filters = if may_blend { self.sampler.0[2] >> 20 } else { 0 };
        let planar = per_lane(|lane| (if raw[lane] > 0.0 { filters >> 2 } else { filters } & 1) as f32);
        let across = if filters >> 4 & 3 == 0 { planar } else { [(filters >> 5 & 1) as f32; LANES] };
        let (mut levels, fractions) = self.levels(&lod, may_blend);
        let (mut sums, mut spans) = ([[0.0; LANES]; 4], self.unfiltered_spans());
        for shares in [per_lane(|lane| 1.0 - fractions[lane]), fractions] {
            if shares.iter().fold(0, |any, share| any | share.to_bits()) == 0 {
                continue;
            }
            self.locate(&mut spans, &levels, [&planar, &planar, &across]);
            let [x, y, z] = &spans;
            for corner in 0..1 << self.texture.shape.axes() {
                let (x, y, z) =
                    (&x.weights[corner & 1], &y.weights[corner >> 1 & 1], &z.weights[corner >> 2 & 1]);
                let weights = per_lane(|lane| shares[lane] * x[lane] * y[lane] * z[lane]);
                for (sums, values) in sums.iter_mut().zip(&self.texels(&spans, corner, &levels)) {
                    *sums = per_lane(|lane| sums[lane] + weights[lane] * values[lane]);
                }
            }
            levels = per_lane(|lane| (levels[lane] + 1).min(self.texture.levels[1]));
        }
        [self.channel(&sums, 0), self.channel(&sums, 1), self.channel(&sums, 2), self.channel(&sums, 3)]
    }

    /// One channel of the four texels that a bilinear filter would blend: lower left, lower right, upper right
    /// and upper left.
    pub fn gather(&self, channel: usize) -> [Words; 4] {
        let (levels, _) = self.levels(&self.level_of_detail()[0], false);
        let mut spans = self.unfiltered_spans();
        self.locate(&mut spans, &levels, [&[1.0; LANES], &[1.0; LANES], &[0.0; LANES]]);
        [2, 3, 1, 0].map(|corner| self.channel(&self.texels(&spans, corner, &levels), channel))
    }
}

/// Repeats or mirrors whole coordinates. The other modes leave them to be clamped.
#[inline(always)]
fn wrap(mode: u32, at: Floats, sizes: &Floats) -> Floats {
    let modulo = |at: f32, period: f32| at - floor(at / period) * period;
    let mirror = |at: f32| if at < 0.0 { -1.0 - at } else { at };
    match mode {
        0 => per_lane(|lane| modulo(at[lane], sizes[lane])),
        1 => per_lane(|lane| mirror(modulo(at[lane] + sizes[lane], 2.0 * sizes[lane]) - sizes[lane])),
        3 | 5 | 7 => per_lane(|lane| mirror(at[lane])),
        _ => at,
    }
}

/// Colours with the precision and the components that a format has.
#[inline(never)]
fn through_format(texture: &Texture, colours: &Words) -> [Floats; 4] {
    let texels = colours.map(|colour| texture.format.read(texture.element(colour)));
    [0, 1, 2, 3].map(|component| texels.map(|texel| f32::from_bits(texel[component])))
}
