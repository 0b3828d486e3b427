//! `v_interp_*`, and the attributes that it reads.

use fearless_simd::Simd;

use super::{per_lane, stir};
use crate::alu::value::{Imm, Uniform};
use crate::alu::{F16, FloatFormat, Kernel, Port, lanewise};
use crate::lanes::{self, LANES, Words};
use crate::memory::Env;
use crate::op::{Body, Host, Op};
use crate::registers::Place;
use crate::wave::Wave;

/// The three numbers that describe one channel of an attribute, as `v_interp_mov_f32` numbers them.
pub const P10: u32 = 0;
pub const P20: u32 = 1;
pub const P0: u32 = 2;

/// The channels of the first two attributes at each corner: texture coordinates, and a colour.
const FIXED: [[f32; 3]; 8] = [
    [0.0, 3.0, 1.5],
    [3.0, 3.0, 0.0],
    [0.0, 0.5, 1.0],
    [1.0, 1.0, 1.0],
    [1.0, 0.0, 0.0],
    [0.0, 1.0, 0.0],
    [0.0, 0.0, 1.0],
    [1.0, 1.0, 1.0],
];

/// `channel` counts from the first channel of the first attribute.
#[inline(always)]
fn parameter_of(seed: u64, primitive: u32, channel: u32, which: u32) -> u32 {
    if let Some(&[a, b, c]) = FIXED.get(channel as usize).filter(|_| primitive == 0) {
        return [b - a, c - a, a][(which as usize).min(2)].to_bits();
    }
    let random = stir(stir(seed, primitive.into()), (channel << 2 | which).into()) as u32;
    // From a quarter to one as an f32, with halves that are moderate as f16 too.
    let magnitude = 0x3e80_3400 + (random & 0x00ff_07ff);
    magnitude | if which == P0 { 0 } else { random & 0x8000_8000 }
}

/// A parameter in each lane. Bits 16 to 30 of M0 say which quads start another primitive.
#[inline(always)]
fn parameters(env: &Env, m0: u32, channel: u32, which: u32) -> Words {
    let (seed, starts) = (env.memory.inputs.seed, m0 >> 16 & 0x7fff);
    match starts {
        0 => [parameter_of(seed, 0, channel, which); LANES],
        _ => parameters_by_quad(seed, m0, channel, which),
    }
}

#[cold]
fn parameters_by_quad(seed: u64, m0: u32, channel: u32, which: u32) -> Words {
    per_lane(|lane| attribute(seed, m0, lane, channel, which))
}

/// The bits of [`P0`], [`P10`] or [`P20`] that a lane reads. `channel` is four times the attribute's number
/// plus the channel's. The value at a pixel is `fma(P20, J, fma(P10, I, P0))`.
pub fn attribute(seed: u64, m0: u32, lane: usize, channel: u32, which: u32) -> u32 {
    parameter_of(seed, (m0 >> 16 & ((1 << (lane / 4 % 16)) - 1)).count_ones(), channel, which)
}

/// A parameter as it is. The source is M0.
pub(crate) fn parameter(channel: u32, which: u32) -> Kernel {
    let sources = [Port::vector::<Uniform>()];
    Kernel::new(Host::handler::<Fetch>, &sources, Port::vector::<u32>(), Place::None)
        .with(channel << 2 | which)
}

/// `P0 + P10 * I`, from M0 and I.
pub(crate) fn first_step(channel: u32) -> Kernel {
    let sources = [Port::vector::<Uniform>(), Port::vector::<f32>()];
    Kernel::new(Host::handler::<Step<P10>>, &sources, Port::vector::<f32>(), Place::None).with(channel)
}

/// `P20 * J` and the result of the first step, from M0, J and that result.
pub(crate) fn second_step(channel: u32) -> Kernel {
    let sources = [Port::vector::<Uniform>(), Port::vector::<f32>(), Port::vector::<f32>()];
    Kernel::new(Host::handler::<Step<P20>>, &sources, Port::vector::<f32>(), Place::None).with(channel)
}

/// One half of a register, as an f32.
pub(crate) fn widen_half(high: bool) -> Kernel {
    let shift = 16 * u32::from(high);
    lanewise(|word: u32, Imm(shift)| F16::from_bits(word >> shift & 0xffff).to_f32())
        .with(shift)
        .reading(0, 0xffff << shift)
}

struct Fetch;

impl Body for Fetch {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (m0, exec) = (wave.registers.scalars.get(op.sources[0].low), wave.exec());
        let words = parameters(env, m0, op.imm >> 2, op.imm & 3);
        lanes::merge(simd, wave.registers.row_mut(op.result.low), words, exec);
        true
    }
}

struct Step<const SLOPE: u32>;

impl<const SLOPE: u32> Body for Step<SLOPE> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        let (registers, exec) = (&wave.registers, wave.exec());
        let m0 = registers.scalars.get(op.sources[0].low);
        // An inactive lane's old integer is a denormal to the host, and a hundred times slower.
        let weights = lanes::select(simd, exec, registers.row(op.sources[1].low), &[0; LANES]);
        let slopes = parameters(env, m0, op.imm, SLOPE);
        let starts = match SLOPE {
            P10 => parameters(env, m0, op.imm, P0),
            _ => lanes::select(simd, exec, registers.row(op.sources[2].low), &[0; LANES]),
        };
        let words = per_lane(|lane| {
            let sum = f32::from_bits(slopes[lane])
                .mul_add(f32::from_bits(weights[lane]), f32::from_bits(starts[lane]));
            if sum.is_nan() { FloatFormat::F32.default_nan() as u32 } else { sum.to_bits() }
        });
        lanes::merge(simd, wave.registers.row_mut(op.result.low), words, exec);
        true
    }
}
