//! What atomic instructions compute.

use crate::alu::{F16, Float, FloatFormat, Mode, extreme, to_bf16};
use crate::lanes::low_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    /// Writes the first operand if memory equals the second.
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    Increment,
    Decrement,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    MaskOr,
    Wrap,
    /// Writes each word of the operand that has its top bit set, without that bit.
    ConditionalSwap,
    FloatMin,
    FloatMax,
    FloatAddFlushed,
    FloatAddExact,
    PackedF16Add,
    PackedBf16Add,
    // The rest obey the wave's denormal mode, as LDS does.
    FloatCompareSwap,
    FloatMinByMode,
    FloatMaxByMode,
    FloatAddByMode,
    PackedF16AddByMode,
    PackedBf16AddByMode,
}

impl Atomic {
    pub fn has_second_operand(self) -> bool {
        matches!(self, Atomic::CompareSwap | Atomic::FloatCompareSwap | Atomic::MaskOr | Atomic::Wrap)
    }

    /// The new contents of memory, of which the low `size` bytes count.
    #[inline(always)]
    pub fn apply(self, old: u64, data: u64, second: u64, size: u32, mode: Mode) -> u64 {
        let signed = |value: u64| (value << (64 - 8 * size)) as i64;
        match self {
            Atomic::Swap => data,
            Atomic::CompareSwap => {
                if old == second {
                    data
                } else {
                    old
                }
            }
            Atomic::Add => old.wrapping_add(data),
            Atomic::Sub => old.wrapping_sub(data),
            Atomic::ReverseSub => data.wrapping_sub(old),
            Atomic::Increment => {
                if old >= data {
                    0
                } else {
                    old + 1
                }
            }
            Atomic::Decrement => {
                if old == 0 || old > data {
                    data
                } else {
                    old - 1
                }
            }
            Atomic::SignedMin => std::cmp::min_by_key(old, data, |&value| signed(value)),
            Atomic::SignedMax => std::cmp::max_by_key(old, data, |&value| signed(value)),
            Atomic::UnsignedMin => old.min(data),
            Atomic::UnsignedMax => old.max(data),
            Atomic::And => old & data,
            Atomic::Or => old | data,
            Atomic::Xor => old ^ data,
            Atomic::MaskOr => old & !data | second,
            Atomic::Wrap => {
                if old >= data {
                    old - data
                } else {
                    old.wrapping_add(second)
                }
            }
            Atomic::ConditionalSwap => {
                let written = (data >> 31 & 0x1_0000_0001) * low_bits(32);
                old & !written | data & written & 0x7fff_ffff_7fff_ffff
            }
            _ => self.apply_to_floats([old, data, second], size, mode),
        }
    }

    #[inline(never)]
    fn apply_to_floats(self, operands: [u64; 3], size: u32, wave_mode: Mode) -> u64 {
        use Atomic::*;
        let mode = match self {
            FloatMin | FloatMax | FloatAddExact | PackedF16Add | PackedBf16Add => Mode::COMPUTE,
            FloatAddFlushed => Mode(0),
            _ => wave_mode,
        };
        let by_halves = |add: &dyn Fn([u64; 2]) -> u64| {
            let half = |by: u32| add([0, 1].map(|i| operands[i] >> by & low_bits(16))) << by;
            half(0) | half(16)
        };
        match self {
            PackedF16Add | PackedF16AddByMode => {
                by_halves(&|halves| add(halves.map(F16::with_bits), FloatFormat::F16, mode).bits())
            }
            PackedBf16Add | PackedBf16AddByMode => by_halves(&|halves| {
                to_bf16(add(halves.map(|half| f32::with_bits(half << 16)), FloatFormat::F16, mode)).into()
            }),
            _ if size == 4 => self.combine(operands.map(f32::with_bits), mode).bits(),
            _ => self.combine(operands.map(f64::with_bits), mode).bits(),
        }
    }

    fn combine<F: Float>(self, operands: [F; 3], mode: Mode) -> F {
        let [old, data, second] =
            operands.map(|value| value.flushed_if(!mode.keeps_input_denormals(F::FORMAT)));
        let winner = match self {
            Atomic::FloatCompareSwap => return if old.wide() == second.wide() { data } else { old },
            Atomic::FloatMin | Atomic::FloatMinByMode => extreme::<F, false>(old, data, Mode::COMPUTE),
            Atomic::FloatMax | Atomic::FloatMaxByMode => extreme::<F, true>(old, data, Mode::COMPUTE),
            _ => return add([old, data], F::FORMAT, mode),
        };
        // Denormals are flushed only to be compared.
        [old, data].iter().position(|value| value.raw() == winner.raw()).map_or(winner, |i| operands[i])
    }
}

/// Rounds to nearest even, and treats denormals as the mode for `format` says.
fn add<F: Float>(operands: [F; 2], format: FloatFormat, mode: Mode) -> F {
    let [a, b] = operands.map(|value| value.flushed_if(!mode.keeps_input_denormals(format)));
    let sum = F::nearest(a.wide() + b.wide());
    match [a, b].into_iter().find(|operand| operand.is_not_a_number()) {
        Some(nan) => nan.quieted(),
        None if sum.is_not_a_number() => F::default_nan(),
        None => sum.flushed_if(!mode.keeps_output_denormals(format)),
    }
}
