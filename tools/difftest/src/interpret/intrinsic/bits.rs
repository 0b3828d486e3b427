//! AMDGPU's own intrinsics on integers.

use super::Handled;
use crate::interpret::Stop;
use crate::interpret::integer::IntOp;
use crate::interpret::step::Cx;
use crate::interpret::value::{Scalar, each_lane, low_bits, sign_extend, whole_quads};

/// The fields of a word, lowest first.
fn fields(word: u64, width: u32, signed: bool) -> impl Iterator<Item = i64> {
    (0..32).step_by(width as usize).map(move |first| field(word >> first, width, signed))
}

fn field(word: u64, width: u32, signed: bool) -> i64 {
    if signed && width > 0 { sign_extend(word, width) } else { (word & low_bits(width)).cast_signed() }
}

/// The sum of the distances between fields. If it is `masked`, zero fields of the second word do not count.
fn distance(a: u64, b: u64, width: u32, masked: bool) -> u64 {
    let pairs = fields(a, width, false).zip(fields(b, width, false));
    pairs.filter(|&(_, b)| !masked || b != 0).map(|(a, b)| a.abs_diff(b)).sum()
}

fn permute_bytes(high: u64, low: u64, selectors: u64) -> u64 {
    let both = high << 32 | low;
    let byte = |selector: i64| match selector {
        0..8 => both >> (8 * selector) & 0xff,
        8..12 => (both >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    };
    fields(selectors, 8, false)
        .zip((0..).step_by(8))
        .map(|(selector, shift): (i64, u32)| byte(selector) << shift)
        .sum()
}

impl Cx<'_, '_> {
    pub(super) fn own_bits(&mut self, name: &str) -> Handled {
        let width = self.step.result.element.width.min(64);
        let signed = name.ends_with("i24") || name.starts_with("sbfe") || name.starts_with("sdot");
        let product = |a: u64, b: u64| (field(a, 24, signed) * field(b, 24, signed)).cast_unsigned();
        Some(match name {
            "ubfe" | "sbfe" => self.map_bits(|[word, first, count]| {
                let (first, count) = (first % u64::from(width), count % u64::from(width));
                field((field(word, width, signed) >> first).cast_unsigned(), count as u32, signed)
                    .cast_unsigned()
            }),
            "mul.u24" | "mul.i24" => self.map_bits(|[a, b]| product(a, b)),
            "mulhi.u24" | "mulhi.i24" => self.map_bits(|[a, b]| product(a, b) >> 32),
            "sad.u8" | "msad.u8" => {
                self.map_bits(|[a, b, sum]| sum.wrapping_add(distance(a, b, 8, name == "msad.u8")))
            }
            "sad.hi.u8" => self.map_bits(|[a, b, sum]| sum.wrapping_add(distance(a, b, 8, false) << 16)),
            "sad.u16" => self.map_bits(|[a, b, sum]| sum.wrapping_add(distance(a, b, 16, false))),
            "qsad.pk.u16.u8" | "mqsad.pk.u16.u8" => self.map_bits(|[a, b, sums]| {
                let sum = |i: u32| {
                    (sums >> (16 * i)).wrapping_add(distance(a >> (8 * i), b, 8, name.starts_with('m')))
                };
                (0..4).map(|i| (sum(i) & 0xffff) << (16 * i)).sum()
            }),
            "lerp" => self.map_bits(|words| {
                let mean = |shift: u32| {
                    let [a, b, rounding] = words.map(|word| word >> shift & 0xff);
                    (a + b + (rounding & 1)) >> 1 << shift
                };
                (0..32).step_by(8).map(mean).sum()
            }),
            "alignbyte" => self.map_bits(|[high, low, count]| (high << 32 | low) >> (8 * (count % 4))),
            "alignbit" => self.integer(IntOp::Funnel { left: false }),
            "perm" => self.map_bits(|[high, low, selectors]| permute_bytes(high, low, selectors)),
            "sffbh" => self.map_bits(|[word]| match (word as i32 ^ word as i32 >> 31).leading_zeros() {
                32 => u64::MAX,
                count => count.into(),
            }),
            "s.wqm" => self.map_uniform(whole_quads),
            "s.quadmask" => self.map_uniform(|mask| {
                (0..16).map(|quad| u64::from(mask >> (4 * quad) & 15 != 0) << quad).sum()
            }),
            "s.bitreplicate" => {
                self.map_uniform(|mask| each_lane(mask & low_bits(32)).map(|bit| 3 << (2 * bit)).sum())
            }
            "cvt.pk.u16" => self.pack(|value| {
                Scalar::derived(value.bits.min(0xffff), value.unknown(32).min(1) * 0xffff, &[value])
            }),
            "cvt.pk.i16" => self.pack(|value| {
                let clamped = (value.bits as i32).clamp(-0x8000, 0x7fff) as u16;
                Scalar::derived(clamped.into(), value.unknown(32).min(1) * 0xffff, &[value])
            }),
            "udot2" | "sdot2" => self.dot_product(16, signed),
            "udot4" | "sdot4" => self.dot_product(8, signed),
            "udot8" | "sdot8" => self.dot_product(4, signed),
            _ => return None,
        })
    }

    /// For an operation of the scalar unit, which means something only if all lanes agree on its operand.
    fn map_uniform(&mut self, function: impl Fn(u64) -> u64) -> Result<(), Stop> {
        let value = self.uniform(0)?;
        let result = |width| Scalar::from(function(value.bits) & low_bits(width));
        self.fill(|width, _| if value.is_sure() { result(width) } else { result(width).left_open(width) })
    }

    /// Converts each of two operands to one element of the result.
    pub(super) fn pack(&mut self, convert: impl Fn(Scalar) -> Scalar) -> Result<(), Stop> {
        let result = self.step.result;
        if result.count != 2 {
            return Err(Stop::unsupported("a packing conversion whose result is no pair"));
        }
        for (index, operand) in self.args::<2>()?.into_iter().enumerate() {
            self.try_map_to(result.part(index, 1, result.element), [operand], |[value], _| {
                Ok(convert(value))
            })?;
        }
        Ok(())
    }

    fn dot_product(&mut self, width: u32, signed: bool) -> Result<(), Stop> {
        let ([a, b, sum], clamps) = (self.args()?, self.immediate(3)? != 0);
        for lane in each_lane(self.active) {
            let operands =
                [a, b, sum].map(|operand| self.dwords(operand, lane).first().copied().unwrap_or_default());
            let [a, b, sum] = operands.map(|operand| operand.bits);
            let products = fields(a, width, signed).zip(fields(b, width, signed)).map(|(a, b)| a * b);
            let exact = products.sum::<i64>() + field(sum, 32, signed);
            let (low, high) = if signed { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
            let bits = if clamps { exact.clamp(low, high) } else { exact } as u32;
            let unknown = if operands.iter().all(|operand| operand.is_sure()) { 0 } else { low_bits(32) };
            self.set(self.step.result, 0, lane, Scalar::derived(bits.into(), unknown, &operands));
        }
        Ok(())
    }
}
