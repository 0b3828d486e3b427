//! Floating-point formats. All arithmetic is done in `f64` and then rounded, which for one sum, product,
//! quotient or root gives the correctly rounded result in each narrower format.

use codegen::ir::FloatKind;

use super::value::{Doubt, Scalar, float_rank, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

/// Two to a power, for any power that a normal `f64` has.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52)
}

impl Format {
    pub fn of(kind: FloatKind) -> Option<Format> {
        match kind {
            FloatKind::Half => Some(Format::Half),
            FloatKind::BFloat => Some(Format::BFloat),
            FloatKind::Float => Some(Format::Single),
            FloatKind::Double => Some(Format::Double),
            _ => None,
        }
    }

    pub fn width(self) -> u32 {
        [16, 16, 32, 64][self as usize]
    }

    /// The bits after the point.
    pub fn fraction_bits(self) -> u32 {
        [10, 7, 23, 52][self as usize]
    }

    pub fn max_exponent(self) -> i32 {
        [15, 127, 127, 1023][self as usize]
    }

    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn infinity(self) -> u64 {
        (self.sign() - 1) & !low_bits(self.fraction_bits())
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.max_exponent())
    }

    pub fn any_nan(self) -> Scalar {
        let open = self.sign() | low_bits(self.fraction_bits());
        Scalar { bits: self.infinity() | self.quiet_bit(), doubt: Doubt::Nan(open) }
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    pub fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    pub fn is_denormal(self, bits: u64) -> bool {
        bits & self.infinity() == 0 && bits & !self.sign() != 0
    }

    /// The bit that stands for a value's class in the mask of `llvm.is.fpclass`.
    pub fn class(self, bits: u64) -> u16 {
        if self.is_nan(bits) {
            return if self.is_signalling(bits) { 1 } else { 2 };
        }
        let size = match bits & !self.sign() {
            0 => 0,
            magnitude if magnitude == self.infinity() => 3,
            _ if self.is_denormal(bits) => 1,
            _ => 2,
        };
        if bits & self.sign() == 0 { 1 << (6 + size) } else { 1 << (5 - size) }
    }

    #[inline(always)]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Format::Double => f64::from_bits(bits),
            Format::Single => f32::from_bits(bits as u32).into(),
            Format::BFloat => f32::from_bits((bits as u32) << 16).into(),
            Format::Half => half_value(bits),
        }
    }

    /// Rounds to nearest, ties to even.
    #[inline(always)]
    pub fn nearest(self, value: f64) -> u64 {
        match self {
            Format::Double => value.to_bits(),
            Format::Single => (value as f32).to_bits().into(),
            _ => self.round(value, f64::round_ties_even),
        }
    }

    pub fn toward_zero(self, value: f64) -> u64 {
        let nearest = self.nearest(value);
        nearest - u64::from(self.value(nearest).abs() > value.abs())
    }

    fn round(self, value: f64, to_integer: fn(f64) -> f64) -> u64 {
        if value.is_nan() {
            return self.any_nan().bits | if value.is_sign_negative() { self.sign() } else { 0 };
        }
        let (fraction_bits, lowest) = (self.fraction_bits(), 1 - self.max_exponent());
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(lowest, 2 - lowest);
        let units = to_integer(value.abs() * power_of_two(fraction_bits as i32 - exponent)) as u64;
        // A carry out of the fraction goes into the exponent, as it should.
        let magnitude = units.saturating_add(((exponent - lowest) as u64) << fraction_bits);
        magnitude.min(self.infinity()) | if value.is_sign_negative() { self.sign() } else { 0 }
    }

    /// The float that is some representable values further up, stopping at the infinities.
    pub fn step(self, bits: u64, steps: i64) -> u64 {
        let top = self.infinity().cast_signed();
        let rank = float_rank(bits, self.width());
        let moved = rank.saturating_add(steps);
        // The two zeros count as one value.
        let moved = moved.saturating_add(if (moved < 0) == (rank < 0) { 0 } else { steps.signum() });
        match moved.clamp(-top - 1, top) {
            rank @ 0.. => rank.cast_unsigned(),
            rank => (-rank - 1).cast_unsigned() | self.sign(),
        }
    }
}

fn half_value(bits: u64) -> f64 {
    let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
    let magnitude = match exponent {
        0 => fraction * power_of_two(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (fraction + 1024.0) * power_of_two(exponent - 25),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_formats_round_trip_and_round_ties_to_even() {
        for format in [Format::Half, Format::BFloat] {
            for bits in 0..format.infinity() {
                let (value, next) = (format.value(bits), format.value(bits + 1));
                assert_eq!(format.nearest(value), bits);
                assert_eq!(format.nearest(-value), bits | 0x8000);
                if next.is_finite() {
                    let middle = value.midpoint(next);
                    assert_eq!(format.nearest(middle), bits.next_multiple_of(2));
                    assert_eq!(format.nearest(middle.next_up()), bits + 1);
                    assert_eq!(format.toward_zero(next.next_down()), bits);
                }
            }
        }
        let rounded = [65519.9, 65520.0, 1e300, f64::INFINITY].map(|value| Format::Half.nearest(value));
        assert_eq!(rounded, [0x7bff, 0x7c00, 0x7c00, 0x7c00]);
    }
}
