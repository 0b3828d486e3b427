//! Vector integer and bit operations.

use num_traits::{AsPrimitive, PrimInt};

use super::kernel::{Kernel, Shape, frequent, lanewise, serial};
use super::number::{Integer, Number, Word, choose};
use super::value::{Control, Halves, I24, Imm, Shift16, Shift32, Shift64, U24, Written};
use crate::fuse::{Primitive, fusable};

/// The kernel for a mnemonic without its `v_`. Operands of `rev` forms have been swapped already.
pub fn kernel(name: &str, has_carry: bool) -> Option<Kernel> {
    if has_carry {
        return with_carry(name);
    }
    let typed = match name.rsplit_once('_')? {
        (stem, "u16") => ordered::<u16>(stem).or_else(|| wrapping::<u16>(stem)),
        (stem, "i16") => ordered::<i16>(stem).or_else(|| wrapping::<u16>(stem)),
        (stem, "u32") => ordered::<u32>(stem).or_else(|| wrapping::<u32>(stem)),
        (stem, "i32") => ordered::<i32>(stem).or_else(|| wrapping::<u32>(stem)),
        _ => None,
    };
    typed
        .or_else(|| sums(name).map(Kernel::carries))
        .or_else(|| bits(name).map(Kernel::bitwise))
        .or_else(|| others(name))
}

#[inline(always)]
pub fn add<W: Word>(a: W, b: W) -> (W, W::Truth) {
    let sum = a.plus(b);
    (sum, sum.is_below(a))
}

#[inline(always)]
pub fn subtract<W: Word>(a: W, b: W) -> (W, W::Truth) {
    (a.minus(b), a.is_below(b))
}

#[inline(always)]
pub fn add_with_carry<W: Word>(a: W, b: W, carry: W::Truth) -> (W, W::Truth) {
    let (partial, first) = add(a, b);
    let (sum, second) = add(partial, W::one_if(carry));
    (sum, first | second)
}

#[inline(always)]
pub fn sub_with_borrow<W: Word>(a: W, b: W, borrow: W::Truth) -> (W, W::Truth) {
    let (partial, first) = subtract(a, b);
    let (difference, second) = subtract(partial, W::one_if(borrow));
    (difference, first | second)
}

/// `old`, with the low bits of `new` in the place of a mask's one run of bits.
#[inline(always)]
pub fn inserted<W: Word>(new: W, old: W, Imm(mask): Imm) -> W {
    old & !W::of(mask.into()) | new << (mask.trailing_zeros() % 32) & W::of(mask.into())
}

#[inline(always)]
pub fn mul_high_signed(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

#[inline(always)]
pub fn trailing_zeros<T: PrimInt>(a: T) -> u32 {
    if a.is_zero() { !0 } else { a.trailing_zeros() }
}

#[inline(always)]
pub fn leading_zeros<T: PrimInt>(a: T) -> u32 {
    if a.is_zero() { !0 } else { a.leading_zeros() }
}

#[inline(always)]
pub fn leading_sign_bits<T: PrimInt>(a: T) -> u32 {
    leading_zeros(if a < T::zero() { !a } else { a })
}

#[inline(always)]
pub fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

#[inline(always)]
fn add_halves<W: Word>(a: Halves<W>, b: Halves<W>) -> (Halves<W>, W::Truth) {
    let (low, carry) = add(a.low, b.low);
    let (high, carry) = add_with_carry(a.high, b.high, carry);
    (Halves { low, high }, carry)
}

#[inline(always)]
fn product<W: Word>(a: W, b: W) -> Halves<W> {
    Halves { low: a.times(b), high: a.high_product(b) }
}

pub fn sum() -> Kernel {
    fusable!(frequent, |a: u32, b: u32| a.plus(b))
}

pub fn wide_sum(has_carry: bool) -> Kernel {
    match has_carry {
        true => fusable!(lanewise, |a: Halves, b: Halves| add_halves(a, b)),
        false => fusable!(lanewise, |a: Halves, b: Halves| add_halves(a, b).0),
    }
}

fn with_carry(name: &str) -> Option<Kernel> {
    let kernel = match name {
        "add_co_u32" | "add_u32" | "add_i32" => {
            fusable!(lanewise, |a: u32, b: u32| add(a, b)).shape(Shape::Add)
        }
        "sub_co_u32" | "sub_u32" | "sub_i32" => fusable!(lanewise, |a: u32, b: u32| subtract(a, b)).cancels(),
        "addc_co_u32" | "addc_u32" => {
            fusable!(lanewise, |a: u32, b: u32, carry: bool| add_with_carry(a, b, carry))
                .shape(Shape::AddCarry)
        }
        "subb_co_u32" | "subb_u32" => {
            fusable!(lanewise, |a: u32, b: u32, borrow: bool| sub_with_borrow(a, b, borrow)).cancels()
        }
        "mad_u64_u32" => fusable!(lanewise, |a: u32, b: u32, c: Halves| add_halves(product(a, b), c)),
        // The flag is bit 64 of the signed sum.
        "mad_i64_i32" => lanewise(|a: i32, b: i32, c: i64| {
            let product = i64::from(a) * i64::from(b);
            (product.wrapping_add(c), product.saturating_add(c) < 0)
        }),
        _ => return None,
    };
    Some(kernel.carries())
}

fn wrapping<T: Written + Primitive + Integer>(stem: &str) -> Option<Kernel> {
    let kernel = match stem {
        "add" => fusable!(frequent, |a: T, b: T| a.plus(b)),
        "sub" => fusable!(frequent, |a: T, b: T| a.minus(b)).cancels(),
        "mul_lo" => fusable!(frequent, |a: T, b: T| a.times(b)),
        "mad" => fusable!(lanewise, |a: T, b: T, c: T| a.times(b).plus(c)),
        _ => return None,
    };
    Some(kernel.carries())
}

fn ordered<T: Written + Primitive + Integer>(stem: &str) -> Option<Kernel> {
    Some(match stem {
        "min" => fusable!(frequent, |a: T, b: T| a.lesser(b)),
        "max" => fusable!(frequent, |a: T, b: T| a.greater(b)),
        "min3" => fusable!(lanewise, |a: T, b: T, c: T| a.lesser(b).lesser(c)),
        "max3" => fusable!(lanewise, |a: T, b: T, c: T| a.greater(b).greater(c)),
        "med3" => fusable!(lanewise, |a: T, b: T, c: T| a.lesser(b).greater(a.greater(b).lesser(c))),
        _ => return None,
    })
}

fn sums(name: &str) -> Option<Kernel> {
    Some(match name {
        "add3_u32" => fusable!(frequent, |a: u32, b: u32, c: u32| a.plus(b).plus(c)),
        "xad_u32" => fusable!(lanewise, |a: u32, b: u32, c: u32| (a ^ b).plus(c)),
        "lshl_add_u32" => fusable!(frequent, |a: u32, by: Shift32, c: u32| (a << by.0).plus(c)),
        "add_lshl_u32" => fusable!(lanewise, |a: u32, b: u32, by: Shift32| a.plus(b) << by.0),
        "lshl_add_u64" => {
            fusable!(lanewise, |a: Halves, by: Control<7>, c: Halves| {
                // Hardware takes a count that it does not support as 0.
                let by = choose(by.0.is_at_most(Integer::of(4)), by.0, Integer::of(0));
                add_halves(shift_left(a, by), c).0
            })
        }
        "mul_u32_u24" => fusable!(lanewise, |a: U24, b: U24| a.0.times(b.0)),
        "mul_i32_i24" => lanewise(|a: I24, b: I24| a.0.wrapping_mul(b.0)),
        "mad_u32_u24" => fusable!(lanewise, |a: U24, b: U24, c: u32| a.0.times(b.0).plus(c)),
        "mad_i32_i24" => lanewise(|a: I24, b: I24, c: i32| a.0.wrapping_mul(b.0).wrapping_add(c)),
        "mad_u32_u16" => lanewise(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c)),
        "mad_i32_i16" => lanewise(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c)),
        _ => return None,
    })
}

#[inline(always)]
fn shift_left<W: Word>(Halves { low, high }: Halves<W>, by: W) -> Halves<W> {
    let (within, is_short) = (by & W::of(31), by.is_below(W::of(32)));
    let (low, high) = (low << within, high << within | low >> 1 >> W::of(31).minus(within));
    Halves { low: choose(is_short, low, W::of(0)), high: choose(is_short, high, low) }
}

/// `fill` is what comes in from above: zeros, or copies of the sign.
#[inline(always)]
fn shift_right<W: Word>(Halves { low, high }: Halves<W>, by: W, fill: W) -> Halves<W> {
    let (within, is_short) = (by & W::of(31), by.is_below(W::of(32)));
    let (low, high) = (funnel(high, low, within), funnel(fill, high, within));
    Halves { low: choose(is_short, low, high), high: choose(is_short, high, fill) }
}

#[inline(always)]
pub fn funnel<W: Word>(high: W, low: W, by: W) -> W {
    low >> by | high << 1 << W::of(31).minus(by)
}

#[inline(always)]
fn ones<W: Word>(count: W) -> W {
    (W::of(1) << count).minus(W::of(1))
}

#[inline(always)]
fn permute_bytes(high: u32, low: u32, Control(selectors): Control<{ !0 }>) -> u32 {
    let byte = |selector: u32| match selector {
        0..4 => low >> (8 * selector),
        4..8 => high >> (8 * (selector % 4)),
        8..12 => ((if selector < 10 { low } else { high } << (16 * (!selector & 1))) as i32 >> 31) as u32,
        12 => 0,
        _ => !0,
    };
    let at = |position: u32| (byte(selectors >> position & 0xff) & 0xff) << position;
    at(0) | at(8) | at(16) | at(24)
}

#[inline(always)]
fn truth_table(a: u32, b: u32, c: u32, Imm(table): Imm) -> u32 {
    let choose = |by: u32, one: u32, zero: u32| by & one | !by & zero;
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let by_c = |index: u32| choose(c, entry(index + 1), entry(index));
    choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)))
}

fn bits(name: &str) -> Option<Kernel> {
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => super::stage::copy(),
        "mov_b64" => super::stage::copy_pair(),
        "cndmask_b32" => super::stage::select(),
        "not_b32" => fusable!(lanewise, |a: u32| !a),
        "and_b32" => fusable!(frequent, |a: u32, b: u32| a & b),
        "or_b32" => fusable!(frequent, |a: u32, b: u32| a | b),
        "xor_b32" => fusable!(frequent, |a: u32, b: u32| a ^ b),
        "xnor_b32" => fusable!(lanewise, |a: u32, b: u32| !(a ^ b)),
        "or3_b32" => fusable!(lanewise, |a: u32, b: u32, c: u32| a | b | c),
        "and_or_b32" => fusable!(lanewise, |a: u32, b: u32, c: u32| a & b | c),
        "bfi_b32" => fusable!(frequent, |mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bitop3_b32" => lanewise(truth_table),
        "bitop3_b16" => {
            lanewise(|a: u16, b: u16, c: u16, table| truth_table(a.into(), b.into(), c.into(), table) as u16)
        }
        "bfrev_b32" => lanewise(u32::reverse_bits),
        "lshl_b16" => lanewise(|a: u16, by: Shift16| a << by.0),
        "lshr_b16" => lanewise(|a: u16, by: Shift16| a >> by.0),
        "ashr_i16" => lanewise(|a: i16, by: Shift16| a >> by.0),
        "lshl_b32" => fusable!(frequent, |a: u32, by: Shift32| a << by.0),
        "lshr_b32" => fusable!(frequent, |a: u32, by: Shift32| a >> by.0),
        "ashr_i32" => fusable!(frequent, |a: i32, by: Shift32| a >> by.0),
        "lshl_b64" => fusable!(lanewise, |a: Halves, by: Shift64| shift_left(a, by.0)),
        "lshr_b64" => fusable!(lanewise, |a: Halves, by: Shift64| shift_right(a, by.0, Integer::of(0))),
        "ashr_i64" => fusable!(lanewise, |a: Halves, by: Shift64| shift_right(
            a,
            by.0,
            (a.high.cast_signed() >> 31).cast_unsigned()
        )),
        "lshl_or_b32" => fusable!(lanewise, |a: u32, by: Shift32, c: u32| a << by.0 | c),
        "alignbit_b32" => fusable!(frequent, |high: u32, low: u32, by: Shift32| funnel(high, low, by.0)),
        "alignbyte_b32" => {
            fusable!(lanewise, |high: u32, low: u32, by: Control<3>| funnel(high, low, by.0 << 3))
        }
        "bfm_b32" => fusable!(lanewise, |width: Shift32, at: Shift32| ones(width.0) << at.0),
        "bfe_u32" => fusable!(frequent, |a: u32, at: Shift32, width: Shift32| a >> at.0 & ones(width.0)),
        "bfe_i32" => lanewise(|a: i32, at: Shift32, width: Shift32| {
            (a >> at.0).unbounded_shl(32 - width.0).wrapping_shr(32 - width.0)
        }),
        "perm_b32" => lanewise(permute_bytes),
        _ => return None,
    })
}

#[inline(always)]
fn fields<const WIDTH: u32>(a: u32, b: u32, f: impl Fn(u32, u32) -> u32) -> u32 {
    (0..32 / WIDTH).map(|i| f(a >> (WIDTH * i) & ones(WIDTH), b >> (WIDTH * i) & ones(WIDTH))).sum()
}

#[inline(always)]
fn byte_distance(a: u32, b: u32) -> u32 {
    fields::<8>(a, b, u32::abs_diff)
}

/// Bytes that are zero in the reference do not count.
#[inline(always)]
fn masked_byte_distance(a: u32, reference: u32) -> u32 {
    fields::<8>(a, reference, |a, reference| if reference == 0 { 0 } else { a.abs_diff(reference) })
}

/// The immediate of these functions is the clamp bit.
#[inline(always)]
fn accumulate(sum: u32, addend: u32, Imm(clamp): Imm) -> u32 {
    if clamp != 0 { sum.saturating_add(addend) } else { sum.wrapping_add(addend) }
}

fn four_distances(
    bytes: u64,
    reference: u32,
    sums: u64,
    Imm(clamp): Imm,
    distance: fn(u32, u32) -> u32,
) -> u64 {
    (0..4).fold(0, |packed, i| {
        let sum = u64::from(distance((bytes >> (8 * i)) as u32, reference)) + (sums >> (16 * i) & 0xffff);
        packed | if clamp != 0 { sum.min(0xffff) } else { sum & 0xffff } << (16 * i)
    })
}

/// The dot product of the fields of two words, each `WIDTH` bits, and signed if `T` is.
#[inline(always)]
fn dot<T: PrimInt + AsPrimitive<i64>, const WIDTH: usize>(a: T, b: T, sum: T, Imm(clamp): Imm) -> T
where
    i64: AsPrimitive<T>,
{
    let field = |word: T, i: usize| ((word << (32 - WIDTH * (i + 1))) >> (32 - WIDTH)).as_();
    let exact = sum.as_() + (0..32 / WIDTH).map(|i| field(a, i) * field(b, i)).sum::<i64>();
    if clamp != 0 { saturate(exact) } else { exact.as_() }
}

#[inline(always)]
pub fn saturate<T: PrimInt + AsPrimitive<i64>>(exact: i64) -> T
where
    i64: AsPrimitive<T>,
{
    exact.clamp(T::min_value().as_(), T::max_value().as_()).as_()
}

/// The operations that take the clamp bit as their immediate.
pub fn accumulating(name: &str) -> Option<Kernel> {
    Some(match name {
        "sad_u8" => lanewise(|a, b, c, clamp| accumulate(byte_distance(a, b), c, clamp)),
        "sad_hi_u8" => lanewise(|a, b, c, clamp| accumulate(byte_distance(a, b) << 16, c, clamp)),
        "sad_u16" => lanewise(|a, b, c, clamp| accumulate(fields::<16>(a, b, u32::abs_diff), c, clamp)),
        "sad_u32" => lanewise(|a: u32, b, c, clamp| accumulate(a.abs_diff(b), c, clamp)),
        "msad_u8" => lanewise(|a, b, c, clamp| accumulate(masked_byte_distance(a, b), c, clamp)),
        "qsad_pk_u16_u8" | "qsad_u8" => {
            serial(|a, b, c, clamp| four_distances(a, b, c, clamp, byte_distance))
        }
        "mqsad_pk_u16_u8" | "mqsad_u8" => {
            serial(|a, b, c, clamp| four_distances(a, b, c, clamp, masked_byte_distance))
        }
        "dot2_i32_i16" => lanewise(dot::<i32, 16>),
        "dot2_u32_u16" => lanewise(dot::<u32, 16>),
        "dot4_i32_i8" => lanewise(dot::<i32, 8>),
        "dot4_u32_u8" => lanewise(dot::<u32, 8>),
        "dot8_i32_i4" => lanewise(dot::<i32, 4>),
        "dot8_u32_u4" => lanewise(dot::<u32, 4>),
        _ => return None,
    })
}

/// What an operation does instead when its clamp bit is set.
pub fn saturating(name: &str, has_carry: bool) -> Option<Kernel> {
    fn mad<T: PrimInt + AsPrimitive<i64>>(a: impl Into<i64>, b: impl Into<i64>, c: T) -> T
    where
        i64: AsPrimitive<T>,
    {
        saturate(a.into() * b.into() + c.as_())
    }
    let up = |(sum, carry): (u32, bool)| (if carry { !0 } else { sum }, carry);
    let down = |(difference, borrow): (u32, bool)| (if borrow { 0 } else { difference }, borrow);
    Some(match (name, has_carry) {
        ("add_co_u32" | "add_u32", true) => lanewise(move |a, b| up(add_with_carry(a, b, false))),
        ("sub_co_u32" | "sub_u32", true) => lanewise(move |a, b| down(sub_with_borrow(a, b, false))),
        ("addc_co_u32" | "addc_u32", _) => serial(move |a, b, carry| up(add_with_carry(a, b, carry))),
        ("subb_co_u32" | "subb_u32", _) => serial(move |a, b, borrow| down(sub_with_borrow(a, b, borrow))),
        ("mad_u64_u32", _) => serial(|a: u32, b: u32, c: u64| {
            let product = u64::from(a) * u64::from(b);
            (product.saturating_add(c), product.overflowing_add(c).1)
        }),
        ("mad_i64_i32", _) => serial(|a: i32, b: i32, c: i64| {
            let sum = (i64::from(a) * i64::from(b)).saturating_add(c);
            (sum, sum < 0)
        }),
        (_, true) => return None,
        ("add_u16", _) => lanewise(u16::saturating_add),
        ("sub_u16", _) => lanewise(u16::saturating_sub),
        ("add_i16", _) => lanewise(i16::saturating_add),
        ("sub_i16", _) => lanewise(i16::saturating_sub),
        ("add_u32", _) => lanewise(u32::saturating_add),
        ("sub_u32", _) => lanewise(u32::saturating_sub),
        ("add_i32", _) => lanewise(i32::saturating_add),
        ("sub_i32", _) => lanewise(i32::saturating_sub),
        ("mul_lo_u16", _) => serial(u16::saturating_mul),
        ("mad_u16", _) => serial(|a: u16, b: u16, c: u16| mad(a, b, c)),
        ("mad_i16", _) => serial(|a: i16, b: i16, c: i16| mad(a, b, c)),
        ("mul_u32_u24", _) => serial(|a: U24, b: U24| mad(a.0, b.0, 0u32)),
        ("mul_i32_i24", _) => serial(|a: I24, b: I24| mad(a.0, b.0, 0i32)),
        ("mad_u32_u24", _) => serial(|a: U24, b: U24, c: u32| mad(a.0, b.0, c)),
        ("mad_i32_i24", _) => serial(|a: I24, b: I24, c: i32| mad(a.0, b.0, c)),
        ("mad_u32_u16", _) => serial(|a: u16, b: u16, c: u32| mad(a, b, c)),
        ("mad_i32_i16", _) => serial(|a: i16, b: i16, c: i32| mad(a, b, c)),
        _ => return None,
    })
}

/// Which of four shader engines a rectangle of tiles touches: one digit an entry, from the left.
const SCREEN_PARTITIONS: [u64; 16] = [
    0x137f_5fff_7fff_ffff,
    0xf26e_faff_fbff_ffff,
    0xdf4c_ff5f_ffdf_ffff,
    0x9bf8_fffa_fffe_ffff,
    0xffff_4cdf_6fff_efff,
    0xffff_f89b_f99f_fdff,
    0xffff_7f13_ff9f_ffbf,
    0xffff_6ef2_6ff6_fff7,
    0xbfff_ffff_23bf_afff,
    0xf7ff_ffff_f19d_f5ff,
    0xffef_ffff_ef8c_ffaf,
    0xfffd_ffff_67f4_fff5,
    0x9fff_dfff_ffff_8cef,
    0xf66f_feff_ffff_f467,
    0xff6f_ff7f_ffff_bf23,
    0x9ff9_fffb_ffff_9df1,
];

fn others(name: &str) -> Option<Kernel> {
    fn two_bytes<T: PrimInt + AsPrimitive<i64> + AsPrimitive<u8>>(low: i32, high: i32) -> u16
    where
        i64: AsPrimitive<T>,
    {
        u16::from_le_bytes([low, high].map(|value| saturate::<T>(value.into()).as_()))
    }
    Some(match name {
        "mul_hi_u32" => fusable!(lanewise, |a: u32, b: u32| a.high_product(b)),
        "mul_hi_i32" => lanewise(mul_high_signed),
        "mul_hi_u32_u24" => lanewise(|a: U24, b: U24| a.0.high_product(b.0)),
        "mul_hi_i32_i24" => lanewise(|a: I24, b: I24| mul_high_signed(a.0, b.0)),
        "ffbh_u32" => lanewise(leading_zeros::<u32>),
        "ffbl_b32" => lanewise(trailing_zeros::<u32>),
        "ffbh_i32" => lanewise(leading_sign_bits::<i32>),
        "bcnt_u32_b32" => lanewise(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "lerp_u8" => lanewise(|a: u32, b: u32, c: u32| {
            let at = |bit: u32| (((a >> bit & 0xff) + (b >> bit & 0xff) + (c >> bit & 1)) / 2) << bit;
            at(0) | at(8) | at(16) | at(24)
        }),
        "cvt_pk_u16_u32" => lanewise(|a: u32, b: u32| pack(saturate(a.into()), saturate(b.into()))),
        "cvt_pk_i16_i32" => lanewise(|a: i32, b: i32| {
            pack(saturate::<i16>(a.into()) as u16, saturate::<i16>(b.into()) as u16)
        }),
        "sat_pk_u8_i16" => serial(|a: i32| two_bytes::<u8>(a << 16 >> 16, a >> 16)),
        "ashr_pk_i8_i32" => serial(|a: i32, b: i32, by: Shift32| two_bytes::<i8>(a >> by.0, b >> by.0)),
        "ashr_pk_u8_i32" => serial(|a: i32, b: i32, by: Shift32| two_bytes::<u8>(a >> by.0, b >> by.0)),
        "screen_partition_4se_b32" => {
            serial(|a: u8| (SCREEN_PARTITIONS[usize::from(a / 16)] << (a % 16 * 4) >> 60) as u32)
        }
        "prng_b32" => lanewise(|a: u32| a << 1 ^ if a >> 31 != 0 { 197 } else { 0 }),
        _ => return None,
    })
}

/// The bits of a half of a mask that stand for lanes below the one in the second source.
pub fn lanes_below(first_lane: u32) -> Kernel {
    let kernel = lanewise(|mask: u32, lane: u32, Imm(first_lane)| {
        mask & !u32::MAX.unbounded_shl(lane.saturating_sub(first_lane))
    });
    kernel.with(first_lane).bitwise()
}
