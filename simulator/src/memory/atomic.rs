//! What atomic instructions compute.

use crate::alu::{F16, Float, FloatFormat, Mode, extreme};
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
    FloatCompareSwap,
    FloatMin,
    FloatMax,
    /// Obeys the wave's denormal mode, as LDS does.
    FloatAdd,
    FloatAddFlushed,
    FloatAddExact,
    PackedF16Add,
    PackedBf16Add,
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
            Atomic::PackedF16Add => {
                by_halves(old, data, |a, b| add(F16::with_bits(a), F16::with_bits(b)).bits())
            }
            Atomic::PackedBf16Add => by_halves(old, data, add_bf16),
            _ if size == 4 => self.apply_to_floats::<f32>([old, data, second], mode),
            _ => self.apply_to_floats::<f64>([old, data, second], mode),
        }
    }

    #[inline(never)]
    fn apply_to_floats<F: Float>(self, operands: [u64; 3], mode: Mode) -> u64 {
        let [old, data, second] = operands.map(F::with_bits);
        let keeps_denormals = F::FORMAT == FloatFormat::F64 || mode.keeps_output_denormals(F::FORMAT);
        let result = match self {
            Atomic::FloatCompareSwap => {
                if old.wide() == second.wide() {
                    data
                } else {
                    old
                }
            }
            Atomic::FloatMin => extreme::<F, false>(old, data, mode),
            Atomic::FloatMax => extreme::<F, true>(old, data, mode),
            Atomic::FloatAdd if keeps_denormals => add(old, data),
            Atomic::FloatAddExact => add(old, data),
            _ => add(old.flushed(), data.flushed()).flushed(),
        };
        result.bits()
    }
}

fn add<F: Float>(a: F, b: F) -> F {
    let sum = F::nearest(a.wide() + b.wide());
    match [a, b].into_iter().find(|operand| operand.is_not_a_number()) {
        Some(nan) => nan.quieted(),
        None if sum.is_not_a_number() => F::default_nan(),
        None => sum,
    }
}

fn add_bf16(a: u64, b: u64) -> u64 {
    crate::alu::to_bf16(add(f32::with_bits(a << 16), f32::with_bits(b << 16))).into()
}

fn by_halves(a: u64, b: u64, f: impl Fn(u64, u64) -> u64) -> u64 {
    f(a & low_bits(16), b & low_bits(16)) | f(a >> 16, b >> 16) << 16
}
