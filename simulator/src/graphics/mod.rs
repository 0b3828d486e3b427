//! The fixed-function hardware around a shader: the rasteriser, interpolation, textures and exports.
//!
//! What is public here is a function of the seed, of descriptors and of coordinates, and knows no wave. So
//! another interpreter can see the same pixels and textures.

pub(crate) mod export;
mod format;
pub(crate) mod interpolate;
mod pixel;
mod raster;
pub(crate) mod request;
mod sampler;
mod stage;
mod texture;
pub(crate) mod unit;
pub(crate) mod unknown;

pub use export::{Export, ExportTarget};
pub use format::Format;
pub use interpolate::{P0, P10, P20, attribute};
pub(crate) use pixel::Pixels;
pub use pixel::made_up_coverage;
pub use raster::Picture;
pub use sampler::{Filter, Floats, Level, Lookup, Sampler};
pub use stage::assume_stage;
pub(crate) use stage::{ScratchSource, interpolates};
pub use texture::{Shape, TEXEL_BYTES, Texture, Textures};

use crate::lanes::LANES;

/// What a run did with the graphics pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GraphicsReport {
    /// The covered pixels of the first wave, if it is a pixel shader's.
    pub covered: Option<u64>,
    /// Those of them that were not discarded.
    pub surviving: Option<u64>,
    /// The last execution of each `exp` in the first wave, in the order in which they came.
    pub exports: Vec<Export>,
    /// The triangle, if one was to be drawn.
    pub picture: Option<Picture>,
}

/// A value for each lane. Unlike `array::from_fn`, this is always inlined, and so vectorised.
#[inline(always)]
fn per_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut out = [T::default(); LANES];
    for (lane, out) in out.iter_mut().enumerate() {
        *out = value(lane);
    }
    out
}

/// Stirs a value into a hash. It is cheap enough for every instruction, as a generator is not.
#[inline(always)]
fn stir(hash: u64, value: u64) -> u64 {
    let product = u128::from(hash ^ value ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
