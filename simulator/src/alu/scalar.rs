//! The scalar ALU. A flag is SCC, and so is a `bool` source.

use num_traits::PrimInt;

use super::integer::{self, leading_sign_bits, leading_zeros, trailing_zeros};
use super::kernel::{Kernel, Rule, scalar};
use super::number::{Integer, Number, Word, choose};
use super::value::{Control, Flag, Imm, Shift32, Shift64, Written};
use crate::fuse::{Primitive, fusable};
use crate::lanes::{low_bits, whole_quads};

/// The kernel for a mnemonic without its `s_`.
pub fn kernel(name: &str) -> Option<Kernel> {
    if let Some(comparison) = name.strip_prefix("cmp_") {
        return compare(comparison);
    }
    let sized = match name.rsplit_once('_')? {
        (stem, "b32") => bits::<u32, 31>(stem),
        (stem, "b64") => bits::<u64, 63>(stem),
        _ => None,
    };
    sized.or_else(|| arithmetic(name)).or_else(|| fields(name))
}

pub fn constant(word: u32) -> Kernel {
    fusable!(scalar, |word: Imm| word.0).with(word)
}

#[inline(always)]
fn nonzero<T: Integer>(value: T) -> (T, T::Truth) {
    (value, value.is_nonzero())
}

/// A signed sum has overflowed if its sign is that of neither term.
#[inline(always)]
fn overflows<W: Word>(a: W, b: W, sum: W) -> W::Truth {
    (((a ^ sum) & (b ^ sum)) >> 31).is_nonzero()
}

/// Operations that exist for 32 and for 64 bits. `LAST` is the number of the top bit.
fn bits<T: PrimInt + Written + Primitive + Integer<Truth = bool>, const LAST: u32>(
    stem: &str,
) -> Option<Kernel> {
    fn bit<T: PrimInt>(position: u32) -> T {
        T::one() << position as usize
    }
    fn through_u64<T: PrimInt>(value: T, f: fn(u64) -> u64) -> T {
        value.to_u64().and_then(|value| T::from(f(value))).unwrap_or_else(T::zero)
    }
    let bitwise = match stem {
        "mov" => fusable!(scalar, |a: T| a),
        "cselect" => fusable!(scalar, |a: T, b: T, scc: bool| choose(scc, a, b)),
        "not" => fusable!(scalar, |a: T| nonzero(!a)),
        "and" => fusable!(scalar, |a: T, b: T| nonzero(a & b)),
        "or" => fusable!(scalar, |a: T, b: T| nonzero(a | b)),
        "xor" => fusable!(scalar, |a: T, b: T| nonzero(a ^ b)),
        "andn1" => fusable!(scalar, |a: T, b: T| nonzero(!a & b)),
        "andn2" => fusable!(scalar, |a: T, b: T| nonzero(a & !b)),
        "orn1" => fusable!(scalar, |a: T, b: T| nonzero(!a | b)),
        "orn2" => fusable!(scalar, |a: T, b: T| nonzero(a | !b)),
        "nand" => fusable!(scalar, |a: T, b: T| nonzero(!(a & b))),
        "nor" => fusable!(scalar, |a: T, b: T| nonzero(!(a | b))),
        "xnor" => fusable!(scalar, |a: T, b: T| nonzero(!(a ^ b))),
        "lshl" => fusable!(scalar, |a: T, by: Control<LAST>| nonzero(a << by.0)),
        "lshr" => fusable!(scalar, |a: T, by: Control<LAST>| nonzero(a >> by.0)),
        "bfm" => {
            scalar(|width: Control<LAST>, at: Control<LAST>| (bit::<T>(width.0) - T::one()) << at.0 as usize)
        }
        "brev" => scalar(|a: T| a.reverse_bits()),
        "wqm" => scalar(|a: T| nonzero(through_u64(a, whole_quads))),
        "quadmask" => scalar(|a: T| nonzero(through_u64(a, one_bit_per_quad))),
        "bitset0" => scalar(|at: Control<LAST>, old: T| old & !bit::<T>(at.0)),
        "bitset1" => scalar(|at: Control<LAST>, old: T| old | bit(at.0)),
        "bitcmp0" => scalar(|a: T, at: Control<LAST>| Flag((a & bit(at.0)).is_zero())),
        "bitcmp1" => scalar(|a: T, at: Control<LAST>| Flag(!(a & bit(at.0)).is_zero())),
        "bcnt0_i32" => return Some(scalar(|a: T| nonzero(a.count_zeros()))),
        "bcnt1_i32" => return Some(scalar(|a: T| nonzero(a.count_ones()))),
        "ff0_i32" => return Some(scalar(|a: T| trailing_zeros(!a))),
        "ff1_i32" => return Some(scalar(trailing_zeros::<T>)),
        "flbit_i32" => return Some(scalar(leading_zeros::<T>)),
        _ => return None,
    };
    Some(bitwise.bitwise())
}

fn one_bit_per_quad(mask: u64) -> u64 {
    (0..16).fold(0, |quads, quad| quads | u64::from(mask >> (4 * quad) & 0xf != 0) << quad)
}

fn least<T: Written + Primitive + Number<Truth = bool>>() -> Kernel {
    fusable!(scalar, |a: T, b: T| (choose(a.is_below(b), a, b), a.is_below(b)))
}

fn greatest<T: Written + Primitive + Number<Truth = bool>>() -> Kernel {
    fusable!(scalar, |a: T, b: T| (choose(b.is_below(a), a, b), b.is_below(a)))
}

fn arithmetic(name: &str) -> Option<Kernel> {
    let shifted_add = scalar(|a: u32, b: u32, Imm(by)| {
        let sum = (u64::from(a) << by) + u64::from(b);
        (sum as u32, sum >> 32 != 0)
    });
    Some(match name {
        "add_u32" => fusable!(scalar, |a: u32, b: u32| integer::add(a, b)).carries(),
        "sub_u32" => fusable!(scalar, |a: u32, b: u32| integer::subtract(a, b)).carries().cancels(),
        "add_i32" => fusable!(scalar, |a: u32, b: u32| (a.plus(b), overflows(a, b, a.plus(b)))).carries(),
        "sub_i32" => {
            fusable!(scalar, |a: u32, b: u32| (a.minus(b), overflows(a, !b, a.minus(b)))).carries().cancels()
        }
        "addc_u32" => {
            fusable!(scalar, |a: u32, b: u32, scc: bool| integer::add_with_carry(a, b, scc)).carries()
        }
        "subb_u32" => fusable!(scalar, |a: u32, b: u32, scc: bool| integer::sub_with_borrow(a, b, scc))
            .carries()
            .cancels(),
        "mul_i32" => fusable!(scalar, |a: u32, b: u32| a.times(b)).carries(),
        "mul_hi_u32" => scalar(u32::high_product),
        "mul_hi_i32" => scalar(integer::mul_high_signed),
        "min_i32" => least::<i32>(),
        "min_u32" => least::<u32>(),
        "max_i32" => greatest::<i32>(),
        "max_u32" => greatest::<u32>(),
        "abs_i32" => scalar(|a: i32| nonzero(a.wrapping_abs())),
        "absdiff_i32" => scalar(|a: i32, b: i32| nonzero(a.wrapping_sub(b).wrapping_abs())),
        "lshl1_add_u32" => shifted_add.with(1).carries(),
        "lshl2_add_u32" => shifted_add.with(2).carries(),
        "lshl3_add_u32" => shifted_add.with(3).carries(),
        "lshl4_add_u32" => shifted_add.with(4).carries(),
        "flbit_i32" => scalar(leading_sign_bits::<i32>),
        "flbit_i32_i64" => scalar(leading_sign_bits::<i64>),
        _ => return None,
    })
}

/// The offset of a field is in the low bits, and its width in bits 22:16.
type Field32 = Control<0x7f_001f>;
type Field64 = Control<0x7f_003f>;

fn unsigned_field(value: u64, field: u32) -> u64 {
    value >> (field & 0xffff) & low_bits(field >> 16)
}

fn signed_field(value: i64, field: u32) -> i64 {
    let unused = 64u32.saturating_sub(field >> 16);
    (value >> (field & 0xffff)).unbounded_shl(unused).unbounded_shr(unused)
}

fn fields(name: &str) -> Option<Kernel> {
    let kernel = match name {
        "ashr_i32" => fusable!(scalar, |a: i32, by: Shift32| nonzero(a >> by.0)),
        "ashr_i64" => fusable!(scalar, |a: i64, by: Shift64| nonzero(a >> by.0)),
        "bfe_u32" => scalar(|a: u32, field: Field32| nonzero(unsigned_field(a.into(), field.0) as u32)),
        "bfe_i32" => scalar(|a: i32, field: Field32| nonzero(signed_field(a.into(), field.0) as i32)),
        "bfe_u64" => scalar(|a: u64, field: Field64| nonzero(unsigned_field(a, field.0))),
        "bfe_i64" => scalar(|a: i64, field: Field64| nonzero(signed_field(a, field.0))),
        "sext_i32_i8" => scalar(|a: u8| i32::from(a as i8)),
        "sext_i32_i16" => scalar(|a: i16| i32::from(a)),
        "pack_ll_b32_b16" => scalar(integer::pack),
        "pack_lh_b32_b16" => scalar(|low: u16, high: u32| integer::pack(low, (high >> 16) as u16)),
        "pack_hh_b32_b16" => scalar(|low: u32, high: u32| low >> 16 | high & 0xffff_0000),
        "bitreplicate_b64_b32" => scalar(|a: u32| {
            (0..32).fold(0u64, |pairs, bit| pairs | (u64::from(a >> bit & 1) * 3) << (2 * bit))
        }),
        _ => return None,
    };
    Some(kernel.bitwise())
}

fn compare(name: &str) -> Option<Kernel> {
    fn by<T: Primitive + Number<Truth = bool>>(predicate: &str, ordering: Rule) -> Option<Kernel> {
        Some(match predicate {
            "eq" => fusable!(scalar, |a: T, b: T| Flag(a.equals(b))).rule(Rule::Equality),
            "lg" => fusable!(scalar, |a: T, b: T| Flag(!a.equals(b))).rule(Rule::Equality),
            "lt" => fusable!(scalar, |a: T, b: T| Flag(a.is_below(b))).rule(ordering),
            "le" => fusable!(scalar, |a: T, b: T| Flag(a.is_at_most(b))).rule(ordering),
            "gt" => fusable!(scalar, |a: T, b: T| Flag(!a.is_at_most(b))).rule(ordering),
            "ge" => fusable!(scalar, |a: T, b: T| Flag(!a.is_below(b))).rule(ordering),
            _ => return None,
        })
    }
    match name.split_once('_')? {
        (predicate, "i32") => by::<i32>(predicate, Rule::Whole),
        (predicate, "u32") => by::<u32>(predicate, Rule::Bitwise),
        (predicate, "u64") => by::<u64>(predicate, Rule::Bitwise),
        _ => None,
    }
}

/// `old` with a field replaced by the low bits of `new`.
pub fn insert(offset: u32, width: u32) -> Kernel {
    let kernel = scalar(integer::inserted::<u32>);
    kernel.with((low_bits(width) << offset) as u32).bitwise()
}

pub fn extract(offset: u32, width: u32) -> Kernel {
    scalar(|a: u32, Imm(field)| unsigned_field(a.into(), field) as u32).with(offset | width << 16).bitwise()
}

/// `if_zero` for a zero mask, and one less for any other.
pub fn is_zero(if_zero: u32) -> Kernel {
    scalar(|mask: u64, Imm(if_zero)| if_zero - u32::from(mask != 0)).with(if_zero)
}

/// A conjunction of masks that leaves SCC alone.
pub fn and_masks() -> Kernel {
    fusable!(scalar, |a: u64, b: u64| a & b).bitwise()
}

pub fn count_lanes() -> Kernel {
    scalar(u64::count_ones)
}

pub fn copy(wide: bool) -> Kernel {
    if wide { fusable!(scalar, |a: u64| a) } else { fusable!(scalar, |a: u32| a) }.bitwise()
}
