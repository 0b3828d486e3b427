//! The three float formats that the MODE register governs, and the host types that stand for them.

use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingSub};
use rustc_apfloat::{FloatConvert, Round, StatusAnd, ieee};

use super::number::{Integer, Real, choose};
use super::value::{Imm, Value, Written};
use crate::fuse::Primitive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    F16,
    F32,
    F64,
}

impl FloatFormat {
    #[inline(always)]
    pub const fn width(self) -> u32 {
        [16, 32, 64][self as usize]
    }

    #[inline(always)]
    pub const fn fraction_bits(self) -> u32 {
        [10, 23, 52][self as usize]
    }

    #[inline(always)]
    pub const fn bias(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    #[inline(always)]
    pub const fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    #[inline(always)]
    pub const fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits())
    }

    #[inline(always)]
    pub const fn quiet(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    /// What an invalid operation returns.
    #[inline(always)]
    pub const fn default_nan(self) -> u64 {
        self.sign() | self.infinity() | self.quiet()
    }

    #[inline(always)]
    pub const fn is_nan(self, bits: u64) -> bool {
        bits & (self.sign() - 1) > self.infinity()
    }

    /// The bits of a number, or of a zero with its sign if it is denormal.
    #[inline(always)]
    pub fn flushed<I: Integer>(self, bits: I) -> I {
        choose((bits & I::of(self.infinity())).is_nonzero(), bits, bits & I::of(self.sign()))
    }

    /// A NaN of this format, quieted, with its sign and the top of its payload.
    pub fn convert_nan(self, bits: u64, to: FloatFormat) -> u64 {
        let payload = bits << (64 - self.fraction_bits()) >> (64 - to.fraction_bits());
        let sign = if bits & self.sign() != 0 { to.sign() } else { 0 };
        sign | to.infinity() | to.quiet() | payload
    }
}

/// The MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    /// What compute code expects: denormals kept, DX10_CLAMP and IEEE on.
    pub const COMPUTE: Mode = Mode(0x3f0);
    pub const GPR_INDEXING: u32 = 1 << 27;
    pub const VSKIP: u32 = 1 << 28;

    /// f32 has a field of its own, and f16 shares the next with f64.
    #[inline(always)]
    fn field(self, first_bit: u32, format: FloatFormat) -> u32 {
        self.0 >> (first_bit + 2 * u32::from(format != FloatFormat::F32)) & 3
    }

    pub fn rounding(self, format: FloatFormat) -> Round {
        [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero]
            [self.field(0, format) as usize]
    }

    pub fn rounding_to_nearest(self) -> Mode {
        Mode(self.0 & !0xf)
    }

    /// Results of this format round as the host's do.
    pub fn rounds_plainly(self, format: FloatFormat) -> bool {
        self.field(0, format) == 0 && !(format == FloatFormat::F16 && self.saturates_f16())
    }

    #[inline(always)]
    pub fn keeps_input_denormals(self, format: FloatFormat) -> bool {
        self.field(4, format) & 1 != 0
    }

    #[inline(always)]
    pub fn keeps_output_denormals(self, format: FloatFormat) -> bool {
        self.field(4, format) & 2 != 0
    }

    #[inline(always)]
    pub fn clamps_nan_to_zero(self) -> bool {
        self.0 & 1 << 8 != 0
    }

    #[inline(always)]
    pub fn is_ieee(self) -> bool {
        self.0 & 1 << 9 != 0
    }

    pub fn saturates_f16(self) -> bool {
        self.0 & 1 << 23 != 0
    }
}

impl Value for Mode {
    type Bits = Imm;
    const USED: u64 = 0;

    #[inline(always)]
    fn decode(Imm(bits): Imm) -> Self {
        Mode(bits)
    }

    #[inline(always)]
    fn encode(self) -> Imm {
        Imm(self.0)
    }
}

/// Sums, products, quotients and roots are computed in f64 and rounded again, which for the narrower
/// formats is known to give the correctly rounded result. The host compiler then narrows them.
pub trait Float: Written + Real<Truth = bool> + Primitive {
    const FORMAT: FloatFormat;
    type Raw: PrimInt + Integer + WrappingAdd + WrappingSub + AsPrimitive<u64> + AsPrimitive<i32>;
    type Soft: rustc_apfloat::Float;

    fn raw(self) -> Self::Raw;
    fn from_raw(raw: Self::Raw) -> Self;
    /// The low bits of a constant.
    fn constant(bits: u64) -> Self::Raw;
    fn wide(self) -> f64;
    fn nearest(value: f64) -> Self;
    fn from_quad(value: ieee::Quad, round: Round) -> StatusAnd<Self::Soft>;

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self::from_raw(Self::constant(bits))
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.raw().as_()
    }

    #[inline(always)]
    fn magnitude(self) -> Self::Raw {
        self.raw() & Self::constant(Self::FORMAT.sign() - 1)
    }

    #[inline(always)]
    fn sign(self) -> Self::Raw {
        self.raw() & Self::constant(Self::FORMAT.sign())
    }

    #[inline(always)]
    fn negated(self) -> Self {
        Self::from_raw(self.raw() ^ Self::constant(Self::FORMAT.sign()))
    }

    /// The exponent field, which is 0 for zeros and denormals.
    #[inline(always)]
    fn biased_exponent(self) -> i32 {
        (self.magnitude() >> Self::FORMAT.fraction_bits() as usize).as_()
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.magnitude() == Self::constant(0)
    }

    #[inline(always)]
    fn is_infinity(self) -> bool {
        self.magnitude() == Self::constant(Self::FORMAT.infinity())
    }

    #[inline(always)]
    fn is_number(self) -> bool {
        self.magnitude() < Self::constant(Self::FORMAT.infinity())
    }

    #[inline(always)]
    fn is_signalling(self) -> bool {
        self.is_not_a_number() && self.raw() & Self::constant(Self::FORMAT.quiet()) == Self::constant(0)
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::from_raw(self.raw() | Self::constant(Self::FORMAT.quiet()))
    }

    #[inline(always)]
    fn flushed(self) -> Self {
        Self::from_raw(Self::FORMAT.flushed(self.raw()))
    }

    #[inline(always)]
    fn flushed_if(self, flushes: bool) -> Self {
        if flushes { self.flushed() } else { self }
    }

    #[inline(always)]
    fn default_nan() -> Self {
        Self::with_bits(Self::FORMAT.default_nan())
    }

    /// Two to the power of `exponent`, which must be in the normal range.
    #[inline(always)]
    fn power_of_two(exponent: i32) -> Self {
        Self::from_raw(
            Self::constant((exponent + Self::FORMAT.bias()) as u64) << Self::FORMAT.fraction_bits() as usize,
        )
    }
}

macro_rules! float {
    ($type:ty, $format:ident, $bits:ty, $soft:ident, $is_nan:expr, $wide:expr, $nearest:expr) => {
        impl Value for $type {
            type Bits = $bits;
            const USED: u64 = u64::MAX >> (64 - FloatFormat::$format.width());
            const FLOAT: Option<FloatFormat> = Some(FloatFormat::$format);

            #[inline(always)]
            fn decode(bits: $bits) -> Self {
                Self::from_bits(bits)
            }

            #[inline(always)]
            fn encode(self) -> $bits {
                self.to_bits()
            }

            #[inline(always)]
            fn is_not_a_number(self) -> bool {
                $is_nan(self)
            }
        }

        impl Float for $type {
            const FORMAT: FloatFormat = FloatFormat::$format;
            type Raw = $bits;
            type Soft = ieee::$soft;

            #[inline(always)]
            fn raw(self) -> $bits {
                self.to_bits()
            }

            #[inline(always)]
            fn from_raw(raw: $bits) -> Self {
                Self::from_bits(raw)
            }

            #[inline(always)]
            fn constant(bits: u64) -> $bits {
                bits.as_()
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                $wide(self)
            }

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                $nearest(value)
            }

            fn from_quad(value: ieee::Quad, round: Round) -> StatusAnd<Self::Soft> {
                value.convert_r(round, &mut false)
            }
        }
    };
}

float!(F16, F16, u32, Half, F16::is_nan, F16::to_f64, F16::from_f64);
float!(f32, F32, u32, Single, f32::is_nan, f64::from, AsPrimitive::as_);
float!(f64, F64, u64, Double, f64::is_nan, f64::from, f64::from);

/// A half-precision float. Its conversions have no branches, so that they vectorise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct F16(u32);

impl F16 {
    /// Moves an exponent between the biases of f16 and f32.
    const REBIAS: u32 = (127 - 15) << 23;

    #[inline(always)]
    pub fn from_bits(bits: u32) -> F16 {
        F16(bits & 0xffff)
    }

    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.0 & 0x7fff > 0x7c00
    }

    #[inline(always)]
    pub fn to_f32(self) -> f32 {
        let magnitude = self.0 & 0x7fff;
        let bits = match magnitude {
            ..0x400 => (magnitude as i32 as f32 * f32::power_of_two(-24)).to_bits(),
            0x7c00.. => magnitude << 13 | 0x7f80_0000,
            _ => (magnitude << 13) + Self::REBIAS,
        };
        f32::from_bits(bits | (self.0 & 0x8000) << 16)
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.to_f32().into()
    }

    #[inline(always)]
    pub fn from_f32(value: f32) -> F16 {
        let magnitude = value.magnitude();
        let bits = match magnitude {
            // Adding a half leaves the rounded denormal in the low bits.
            ..0x3880_0000 => (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits()),
            0x7f80_0001.. => 0x7e00,
            _ => ((magnitude - Self::REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13).min(0x7c00),
        };
        F16(bits | value.sign() >> 16)
    }

    #[inline(always)]
    pub fn from_f32_toward_zero(value: f32) -> F16 {
        if value.is_nan() {
            return F16(value.sign() >> 16 | 0x7e00 | value.to_bits() >> 13 & 0x3ff);
        }
        let nearest = F16::from_f32(value);
        F16(nearest.0 - u32::from(nearest.to_f32().abs() > value.abs()))
    }

    /// Goes through an f32 that is made odd if it is inexact, so that only the last step rounds.
    #[inline(always)]
    fn from_f64(value: f64) -> F16 {
        let single = value as f32;
        let toward_zero = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
        F16::from_f32(f32::from_bits(toward_zero | u32::from(f64::from(single) != value)))
    }

    #[inline(always)]
    pub(super) fn mul_add(self, factor: F16, addend: F16) -> F16 {
        F16::from_f64(self.to_f64() * factor.to_f64() + addend.to_f64())
    }
}
