//! The one triangle that pixel shaders shade, and the frame that it is drawn in.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::per_lane;
use crate::lanes::LANES;
use crate::launch::limits;

pub const QUADS: usize = LANES / 4;

/// For each corner: x and y as fractions of the frame, the depth, and the clip-space w.
const CORNERS: [[f32; 4]; 3] = [[0.06, 0.8, 0.25, 1.0], [0.95, 0.94, 0.5, 1.25], [0.58, 0.05, 0.75, 2.0]];
const BACKGROUND: [u8; 4] = [24, 24, 24, 255];

/// Rows of pixels from the top, each four bytes: red, green, blue and alpha.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub rgba: Vec<u8>,
}

impl Picture {
    /// Refuses a size that no texture can have.
    pub fn check_texture_size(width: u32, height: u32) -> Result<(), String> {
        let sizes = 1..=limits::TEXTURE_SIZE;
        if sizes.contains(&width) && sizes.contains(&height) {
            return Ok(());
        }
        Err(format!("{width}x{height} pixels are outside the limits of 1 to {} a side", sizes.end()))
    }

    pub(crate) fn check_as_texture(&self) -> Result<(), String> {
        Picture::check_texture_size(self.width, self.height)?;
        match self.rgba.len() == (4 * self.width * self.height) as usize {
            true => Ok(()),
            false => Err("the texture does not have four bytes for each pixel".into()),
        }
    }
}

/// Two by two pixels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quad {
    /// Of the top left pixel.
    pub x: u16,
    pub y: u16,
    /// One bit for each of its lanes.
    pub covered: u8,
}

impl Quad {
    /// Where one of its lanes is: top left, top right, bottom left or bottom right.
    #[inline(always)]
    pub fn pixel(self, lane: usize) -> [u32; 2] {
        [u32::from(self.x) + (lane & 1) as u32, u32::from(self.y) + (lane >> 1 & 1) as u32]
    }
}

/// The triangle in a square frame of some size.
#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    /// The weights of the second and third corners, as factors of x, y and 1.
    planes: [[f32; 3]; 2],
}

/// What the triangle has at the pixels of a wave.
pub struct Fragments {
    /// The weights of the second and third corners on the screen.
    pub linear: [[f32; LANES]; 2],
    /// Those weights over each corner's w, and then one over the pixel's w.
    pub over_w: [[f32; LANES]; 3],
    pub depth: [f32; LANES],
}

impl Triangle {
    pub fn new(size: u32) -> Triangle {
        let [a, b, c] = CORNERS.map(|[x, y, ..]| [x * size as f32, y * size as f32]);
        let edge = |from: [f32; 2], to: [f32; 2], opposite: [f32; 2]| {
            let plane = [from[1] - to[1], to[0] - from[0], from[0] * to[1] - to[0] * from[1]];
            plane.map(|factor| factor / (plane[0] * opposite[0] + plane[1] * opposite[1] + plane[2]))
        };
        Triangle { planes: [edge(c, a, b), edge(a, b, c)] }
    }

    #[inline(always)]
    fn weight(&self, corner: usize, [x, y]: [u32; 2]) -> f32 {
        let [by_x, by_y, constant] = self.planes[corner];
        by_x * (x as i32 as f32 + 0.5) + by_y * (y as i32 as f32 + 0.5) + constant
    }

    fn covers(&self, pixel: [u32; 2]) -> bool {
        let (i, j) = (self.weight(0, pixel), self.weight(1, pixel));
        i >= 0.0 && j >= 0.0 && i + j <= 1.0
    }

    /// The planes go on beyond the edges, as they do for helper lanes.
    pub fn fragments(&self, [x, y]: &[[u32; LANES]; 2]) -> Fragments {
        let weights = |corner: usize| per_lane(|lane| self.weight(corner, [x[lane], y[lane]]));
        let linear = [weights(0), weights(1)];
        let blend =
            |[a, b, c]: [f32; 3]| per_lane(|lane| a + (b - a) * linear[0][lane] + (c - a) * linear[1][lane]);
        let [a, b, c] = CORNERS.map(|[.., w]| 1.0 / w);
        Fragments {
            over_w: [
                per_lane(|lane| linear[0][lane] * b),
                per_lane(|lane| linear[1][lane] * c),
                blend([a, b, c]),
            ],
            depth: blend(CORNERS.map(|[_, _, depth, _]| depth)),
            linear,
        }
    }
}

/// The quads of a tile of eight by eight pixels, row by row.
pub fn tile(column: u32, row: u32) -> [Quad; QUADS] {
    std::array::from_fn(|i| Quad {
        x: (8 * column) as u16 + 2 * (i as u16 % 4),
        y: (8 * row) as u16 + 2 * (i as u16 / 4),
        covered: 0,
    })
}

/// A picture that waves on several threads are drawing.
#[derive(Debug)]
pub struct Frame {
    size: u32,
    /// Those with a covered pixel, tile by tile. Each wave takes the next sixteen.
    pub quads: Vec<Quad>,
    pixels: Vec<AtomicU32>,
}

impl Frame {
    pub fn new(size: u32) -> Frame {
        let (triangle, tiles) = (Triangle::new(size), size.div_ceil(8));
        let cover = |quad: Quad| Quad {
            covered: (0..4).map(|lane| u8::from(triangle.covers(quad.pixel(lane))) << lane).sum(),
            ..quad
        };
        let all = (0..tiles * tiles).flat_map(|index| tile(index % tiles, index / tiles));
        Frame {
            size,
            quads: all.map(cover).filter(|quad| quad.covered != 0).collect(),
            pixels: (0..size * size).map(|_| u32::from_le_bytes(BACKGROUND).into()).collect(),
        }
    }

    pub fn paint(&self, [x, y]: [u32; 2], colour: u32) {
        self.pixels[(y * self.size + x) as usize].store(colour, Relaxed);
    }

    pub fn picture(&self) -> Picture {
        let colours: Vec<u32> = self.pixels.iter().map(|pixel| pixel.load(Relaxed)).collect();
        Picture { width: self.size, height: self.size, rgba: bytemuck::cast_slice(&colours).to_vec() }
    }
}
