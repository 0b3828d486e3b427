//! Conversions between floats and integers, and float dot products.

use rustc_apfloat::Round;

use super::format::{F16, Float, FloatFormat, Mode};
use super::integer::pack;
use super::kernel::{Flush, Kernel, arithmetic, lanewise, serial};
use super::number::{Integer, Single, Word, choose};
use super::rounding::{Directed, Nearest, Rounding};
use super::value::{Control, Imm, Value};
use crate::fuse::{Primitive, fusable};

/// The kernel for a mnemonic without its `v_`.
pub fn kernel(name: &str, mode: Mode) -> Option<Kernel> {
    let byte = |index: u32| {
        fusable!(lanewise, |a: u32, by: Imm| (a >> (by.0 & 31) & 0xff).cast_signed().to_single())
            .with(8 * index)
            .reading(0, 0xff << (8 * index))
    };
    Some(match name {
        "cvt_f32_i32" => to_single::<i32>(mode),
        "cvt_f32_u32" => to_single::<u32>(mode),
        "cvt_f32_f64" => to_float::<f64, f32>(mode),
        "cvt_f16_i16" => to_float::<i16, F16>(mode),
        "cvt_f16_u16" => to_float::<u16, F16>(mode),
        "cvt_f16_f32" if mode.rounds_plainly(FloatFormat::F16) => arithmetic(F16::from_f32),
        "cvt_f16_f32" => to_float::<f32, F16>(mode),
        "cvt_f32_f16" => arithmetic(F16::to_f32),
        "cvt_f32_bf16" => lanewise(|a: u16| f32::from_bits(u32::from(a) << 16)).bitwise(),
        "cvt_f64_f32" => arithmetic(|a: f32| f64::from(a)),
        "cvt_f64_i32" => lanewise(|a: i32| f64::from(a)),
        "cvt_f64_u32" => lanewise(|a: u32| f64::from(a)),
        "cvt_f32_ubyte0" => byte(0),
        "cvt_f32_ubyte1" => byte(1),
        "cvt_f32_ubyte2" => byte(2),
        "cvt_f32_ubyte3" => byte(3),
        "cvt_off_f32_i4" => lanewise(|a: i32| (a << 28 >> 28) as f32 / 16.0).reading(0, 0xf),

        "cvt_i32_f32" => fusable!(lanewise, |a: f32| signed_bits(a.word())).flush(Flush::Never),
        "cvt_u32_f32" => fusable!(lanewise, |a: f32| unsigned_bits(a.word())).flush(Flush::Never),
        "cvt_i32_f64" => lanewise(|a: f64| truncate(a, i32::MIN.into(), i32::MAX.into()) as i32),
        "cvt_u32_f64" => lanewise(|a: f64| truncate(a, 0.0, u32::MAX.into())),
        "cvt_i16_f16" => lanewise(|a: F16| signed(a.to_f32()).clamp(-0x8000, 0x7fff) as i16),
        "cvt_u16_f16" => lanewise(|a: F16| signed(a.to_f32()).clamp(0, 0xffff) as u16),
        "cvt_flr_i32_f32" => lanewise(|a: f32| signed(a.floor())),
        "cvt_rpi_i32_f32" => lanewise(|a: f32| signed(a.floor()) + i32::from(a - a.floor() >= 0.5)),

        "cvt_norm_i16_f16" => serial(signed_normalised::<F16>),
        "cvt_norm_u16_f16" => serial(unsigned_normalised::<F16>),
        "cvt_pknorm_i16_f16" => serial(|a: F16, b: F16| pack(signed_normalised(a), signed_normalised(b))),
        "cvt_pknorm_u16_f16" => serial(|a: F16, b: F16| pack(unsigned_normalised(a), unsigned_normalised(b))),
        "cvt_pknorm_i16_f32" => lanewise(|a: f32, b: f32| pack(signed_normalised(a), signed_normalised(b))),
        "cvt_pknorm_u16_f32" => {
            lanewise(|a: f32, b: f32| pack(unsigned_normalised(a), unsigned_normalised(b)))
        }
        "cvt_pk_u8_f32" | "cvt_pkaccum_u8_f32" => serial(insert_byte).with(mode.0),
        _ => return None,
    })
}

/// For the instructions that convert two sources into the halves of a word: the kernel for one half.
pub fn half_of_pair(name: &str, mode: Mode) -> Option<Kernel> {
    Some(match name {
        "cvt_pkrtz_f16_f32" => lanewise(F16::from_f32_toward_zero),
        "cvt_pk_f16_f32" => kernel("cvt_f16_f32", mode.rounding_to_nearest())?,
        "cvt_pk_bf16_f32" => lanewise(to_bf16),
        "pack_b32_f16" => lanewise(|a: F16| a).bitwise(),
        _ => return None,
    })
}

fn narrowed<A: Value + Into<f64>, F: Float, R: Rounding>(mode: Mode) -> Kernel {
    R::kernel(|a: A, mode| R::narrow::<F>(a.into(), mode)).with(mode.0)
}

fn to_float<A: Value + Into<f64>, F: Float>(mode: Mode) -> Kernel {
    if mode.rounds_plainly(F::FORMAT) {
        narrowed::<A, F, Nearest>(mode)
    } else {
        narrowed::<A, F, Directed>(mode)
    }
}

fn to_single<A: Primitive + Integer<Single = f32> + Into<f64>>(mode: Mode) -> Kernel {
    match mode.rounds_plainly(FloatFormat::F32) {
        true => fusable!(lanewise, |a: A| a.to_single()),
        false => narrowed::<A, f32, Directed>(mode),
    }
}

/// Rounds to nearest even.
#[inline(always)]
pub fn to_bf16(a: f32) -> u16 {
    let rounded =
        if a.is_nan() { a.quieted().to_bits() } else { a.to_bits() + 0x7fff + (a.to_bits() >> 16 & 1) };
    (rounded >> 16) as u16
}

/// Saturates, with 0 for NaN. The `as` operator does the same, but is not vectorised.
#[inline(always)]
fn unsigned_bits<W: Word>(single: W) -> W {
    let bits = |value: f32| W::of(value.to_bits().into());
    let is_from = |low: f32| single.minus(bits(low)).is_at_most(bits(f32::INFINITY).minus(bits(low)));
    let top_aligned = single << 8 | W::of(1 << 31);
    let whole = top_aligned >> (W::of(127 + 31).minus(single >> 23) & W::of(31));
    choose(is_from(4_294_967_296.0), W::of(!0), choose(is_from(1.0), whole, W::of(0)))
}

#[inline(always)]
fn signed_bits<W: Word>(single: W) -> W {
    let (sign, largest) = (W::of(1 << 31), W::of(i32::MAX as u64));
    let magnitude = unsigned_bits(single & largest);
    choose(single.is_below(sign), magnitude.lesser(largest), W::of(0).minus(magnitude.lesser(sign)))
}

#[inline(always)]
fn signed(a: f32) -> i32 {
    signed_bits(a.to_bits()).cast_signed()
}

/// The low 32 bits of a number clamped to a range, with 0 for NaN.
#[inline(always)]
fn truncate(a: f64, lowest: f64, highest: f64) -> u32 {
    let integer = if a.is_nan() { 0.0 } else { a.clamp(lowest, highest).trunc() };
    (integer + (3u64 << 51) as f64).to_bits() as u32
}

#[inline(always)]
fn signed_normalised<F: Float>(a: F) -> u16 {
    truncate((a.wide() * 32767.0).round_ties_even(), -32767.0, 32767.0) as u16
}

#[inline(always)]
fn unsigned_normalised<F: Float>(a: F) -> u16 {
    truncate((a.wide() * 65535.0).round_ties_even(), 0.0, 65535.0) as u16
}

fn insert_byte(a: f32, Control(index): Control<3>, old: u32, mode: Mode) -> u32 {
    let integer = match mode.rounding(FloatFormat::F32) {
        Round::NearestTiesToEven => a.round_ties_even(),
        Round::TowardPositive => a.ceil(),
        _ => a,
    };
    old & !(0xff << (8 * index)) | u32::from(integer as u8) << (8 * index)
}

/// A fused dot product of two pairs of 16-bit floats, plus an f32. Only f16 denormals can count.
pub fn dot(name: &str, flushes_f16: bool) -> Option<Kernel> {
    #[inline(always)]
    fn sum(a: u32, b: u32, c: f32, widen: impl Fn(u32) -> f32) -> f32 {
        let product = |by: u32| f64::from(widen(a >> by)) * f64::from(widen(b >> by));
        (product(0) + product(16) + f64::from(c)) as f32
    }
    let kernel = match name {
        "dot2_f32_f16" => arithmetic(|a, b, c, Imm(flushes)| {
            sum(a, b, c, |half| F16::from_bits(half).flushed_if(flushes != 0).to_f32())
        }),
        "dot2_f32_bf16" => arithmetic(|a, b, c| sum(a, b, c, |half| f32::from_bits(half << 16).flushed())),
        _ => return None,
    };
    Some(kernel.with(flushes_f16.into()).flush(Flush::Always))
}
