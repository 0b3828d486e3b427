//! Floats of 16 bits and fewer, and the conversions that scale them or round them stochastically.

use isa_spec::{Feature, Target};

use super::format::{Float, Mode};
use super::kernel::{Kernel, serial};
use super::value::Imm;

/// The codes that stand for no number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The top exponent holds infinities and NaNs.
    Ieee,
    /// The top code of each sign is NaN.
    TopCode,
    /// The code of -0 is NaN.
    NegativeZero,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    F32,
    F16,
    Bf16,
    Fp8,
    Bf8,
    /// The 8-bit formats of gfx942, which are older than OCP's.
    EarlyFp8,
    EarlyBf8,
    Fp6,
    Bf6,
    Fp4,
}

/// In the order of the variants: exponent bits, fraction bits and special codes.
const CODECS: [(Codec, u32, u32, Specials); 10] = [
    (Codec::F32, 8, 23, Specials::Ieee),
    (Codec::F16, 5, 10, Specials::Ieee),
    (Codec::Bf16, 8, 7, Specials::Ieee),
    (Codec::Fp8, 4, 3, Specials::TopCode),
    (Codec::Bf8, 5, 2, Specials::Ieee),
    (Codec::EarlyFp8, 4, 3, Specials::NegativeZero),
    (Codec::EarlyBf8, 5, 2, Specials::NegativeZero),
    (Codec::Fp6, 2, 3, Specials::None),
    (Codec::Bf6, 3, 2, Specials::None),
    (Codec::Fp4, 2, 1, Specials::None),
];

impl Codec {
    pub const COUNT: usize = CODECS.len();

    /// The inverse of `as usize`.
    #[inline(always)]
    pub fn nth(index: usize) -> Codec {
        CODECS[index].0
    }

    /// The format that a part of a mnemonic, such as `bf8`, means on a chip.
    pub fn named(name: &str, target: &Target) -> Option<Codec> {
        Some(match (name, target.has(Feature::OcpFp8)) {
            ("f32", _) => Codec::F32,
            ("f16", _) => Codec::F16,
            ("bf16", _) => Codec::Bf16,
            ("fp8", true) => Codec::Fp8,
            ("bf8", true) => Codec::Bf8,
            ("fp8", false) => Codec::EarlyFp8,
            ("bf8", false) => Codec::EarlyBf8,
            ("fp6", _) => Codec::Fp6,
            ("bf6", _) => Codec::Bf6,
            ("fp4", _) => Codec::Fp4,
            _ => return None,
        })
    }

    pub fn width(self) -> u32 {
        1 + CODECS[self as usize].1 + self.fraction_bits()
    }

    fn fraction_bits(self) -> u32 {
        CODECS[self as usize].2
    }

    fn specials(self) -> Specials {
        CODECS[self as usize].3
    }

    fn sign(self) -> u32 {
        1 << (self.width() - 1)
    }

    /// The exponent of the smallest normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (CODECS[self as usize].1 - 1)) - i32::from(self.specials() == Specials::NegativeZero)
    }

    /// The code of the largest number. The next one is infinity or NaN, if the format has either.
    fn largest(self) -> u32 {
        match self.specials() {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits()) - 1,
            Specials::TopCode => self.sign() - 2,
            Specials::NegativeZero | Specials::None => self.sign() - 1,
        }
    }

    /// The value of the low bits of `code`.
    pub fn decode(self, code: u32) -> f64 {
        let (magnitude, is_negative) = (code & (self.sign() - 1), code & self.sign() != 0);
        let value = match self.specials() {
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            Specials::NegativeZero if magnitude == 0 && is_negative => f64::NAN,
            _ if magnitude > self.largest() => f64::NAN,
            _ => {
                let binades = (magnitude >> self.fraction_bits()).saturating_sub(1);
                let unit = self.least_exponent() + binades as i32 - self.fraction_bits() as i32;
                f64::from(magnitude - (binades << self.fraction_bits())) * f64::power_of_two(unit)
            }
        };
        value.copysign(if is_negative { -1.0 } else { 1.0 })
    }

    /// Rounds to nearest even, or else adds the top of `random` below the last place and truncates.
    fn encode(self, value: f64, random: Option<u32>, saturates: bool) -> u32 {
        let (fraction_bits, beyond) = (self.fraction_bits(), self.largest() + 1);
        let magnitude = if value.is_finite() {
            let exponent = (value.biased_exponent() - 1023).max(self.least_exponent());
            let units = value.abs() * f64::power_of_two(fraction_bits as i32 - exponent);
            // Hardware has as many random bits as an f32 has bits below the last place.
            let nudge = |random: u32| f64::from(random & !0 << (9 + fraction_bits)) * f64::power_of_two(-32);
            let rounded = random.map_or(units.round_ties_even(), |random| (units + nudge(random)).floor());
            (((exponent - self.least_exponent()) as u64) << fraction_bits) + rounded as u64
        } else {
            beyond.into()
        };
        let stays_infinite = value.is_infinite() && self == Codec::F16;
        let magnitude = match self.specials() {
            Specials::Ieee if value.is_nan() => beyond | 1 << (fraction_bits - 1),
            _ if magnitude < beyond.into() => magnitude as u32,
            Specials::None => self.largest(),
            _ if saturates && !value.is_nan() && !stays_infinite => self.largest(),
            _ => beyond,
        };
        let is_signed = magnitude != 0 || self.specials() != Specials::NegativeZero;
        magnitude | if value.is_sign_negative() && is_signed { self.sign() } else { 0 }
    }
}

/// The scale that changes nothing.
pub const UNIT_SCALE: u32 = 127;

/// Converts the first source. The second is an 8-bit exponent, which multiplies a value that is widened and
/// divides one that is narrowed. The third has the bits for stochastic rounding.
pub fn conversion(from: Codec, to: Codec, is_stochastic: bool, mode: Mode) -> Kernel {
    const STOCHASTIC: u32 = 1 << 8;
    const SATURATES: u32 = 1 << 9;
    let kernel = serial(|code: u32, scale: u8, random: u32, Imm(how)| {
        let [from, to] = [how & 15, how >> 4 & 15].map(|index| Codec::nth(index as usize));
        let (value, exponent) = (from.decode(code), i32::from(scale) - UNIT_SCALE as i32);
        let scaled = match scale {
            _ if value.is_nan() => value,
            u8::MAX => f64::NAN.copysign(value),
            _ => value * f64::power_of_two(if from.width() < to.width() { exponent } else { -exponent }),
        };
        to.encode(scaled, (how & STOCHASTIC != 0).then_some(random), how & SATURATES != 0)
    });
    let saturates = mode.saturates_f16() && !matches!(to, Codec::F32 | Codec::Bf16);
    let flags = if is_stochastic { STOCHASTIC } else { 0 } | if saturates { SATURATES } else { 0 };
    let mut kernel = kernel.with(from as u32 | (to as u32) << 4 | flags);
    kernel.result.used >>= 32 - to.width();
    kernel.reading(0, u64::MAX >> (64 - from.width()))
}
