//! What a lane function may do with its values if it is to be [fused](crate::fuse) too.
//!
//! The host's numbers have these traits, and so have the symbols that record what a function does.
//! A fusable function has no `if` on a value: it calls [`choose`].

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use super::format::{F16, Float};
use super::value::inlined;

pub trait Truth:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self> + BitXor<bool, Output = Self>
{
    fn never() -> Self;
}

impl Truth for bool {
    #[inline(always)]
    fn never() -> bool {
        false
    }
}

/// Integers wrap, and floats round to nearest.
pub trait Number: Copy {
    type Truth: Truth;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn equals(self, other: Self) -> Self::Truth;
    fn is_below(self, other: Self) -> Self::Truth;
    fn is_at_most(self, other: Self) -> Self::Truth;
    fn or_if(self, condition: Self::Truth, other: Self) -> Self;
}

#[inline(always)]
pub fn choose<N: Number>(condition: N::Truth, on: N, off: N) -> N {
    off.or_if(condition, on)
}

/// A shift's count must be less than the width.
pub trait Integer:
    Number
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Single;

    /// The low bits of a constant.
    fn of(bits: u64) -> Self;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
    /// The nearest f32.
    fn to_single(self) -> Self::Single;

    #[inline(always)]
    fn is_nonzero(self) -> Self::Truth {
        !self.equals(Self::of(0))
    }

    #[inline(always)]
    fn one_if(condition: Self::Truth) -> Self {
        choose(condition, Self::of(1), Self::of(0))
    }
}

/// An unsigned integer of 32 bits.
pub trait Word: Integer + Shl<Self, Output = Self> + Shr<Self, Output = Self> {
    /// The upper half of the whole product.
    fn high_product(self, other: Self) -> Self;
}

impl Word for u32 {
    #[inline(always)]
    fn high_product(self, other: u32) -> u32 {
        ((u64::from(self) * u64::from(other)) >> 32) as u32
    }
}

/// In the order in which x86 numbers them.
#[derive(Clone, Copy)]
pub enum Direction {
    Nearest,
    Down,
    Up,
    TowardZero,
}

/// If one of these is given NaNs, the handler and the host code return the first, quieted.
pub trait Real: Number {
    /// The nearest to a constant.
    fn of(value: f64) -> Self;
    /// Rounds once, as `minus_product` does.
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn minus_product(self, a: Self, b: Self) -> Self;
    fn over(self, divisor: Self) -> Self;
    fn root(self) -> Self;
    fn to_integer(self, direction: Direction) -> Self;
    /// These three work on the bits.
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;

    /// A zero with this sign.
    #[inline(always)]
    fn signed_zero(self) -> Self {
        self.and(Self::of(-0.0))
    }

    #[inline(always)]
    fn size(self) -> Self {
        self.xor(self.signed_zero())
    }

    #[inline(always)]
    fn is_between(self, low: f64, high: f64) -> Self::Truth {
        Self::of(low).is_at_most(self) & self.is_at_most(Self::of(high))
    }
}

/// An f32, with the type of its bits.
pub trait Single: Real {
    type Bits: Word<Truth = Self::Truth>;

    fn word(self) -> Self::Bits;
    fn from_word(bits: Self::Bits) -> Self;
}

inlined!(impl Single for f32 { type Bits = u32; } {
    fn word(self) -> u32 { self.to_bits() }
    fn from_word(bits: u32) -> f32 { f32::from_bits(bits) }
});

macro_rules! number {
    ($type:ty, $ordered:expr, $plus:expr, $minus:expr, $times:expr) => {
        inlined!(impl Number for $type { type Truth = bool; } {
            fn plus(self, other: Self) -> Self { $plus(self, other) }
            fn minus(self, other: Self) -> Self { $minus(self, other) }
            fn times(self, other: Self) -> Self { $times(self, other) }
            fn equals(self, other: Self) -> bool { $ordered(self) == $ordered(other) }
            fn is_below(self, other: Self) -> bool { $ordered(self) < $ordered(other) }
            fn is_at_most(self, other: Self) -> bool { $ordered(self) <= $ordered(other) }
            fn or_if(self, condition: bool, other: Self) -> Self { if condition { other } else { self } }
        });
    };
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        number!($type, std::convert::identity, <$type>::wrapping_add, <$type>::wrapping_sub, <$type>::wrapping_mul);

        inlined!(impl Integer for $type { type Single = f32; } {
            fn of(bits: u64) -> Self { num_traits::AsPrimitive::as_(bits) }
            fn lesser(self, other: Self) -> Self { self.min(other) }
            fn greater(self, other: Self) -> Self { self.max(other) }
            fn to_single(self) -> f32 { self as f32 }
        });
    )*};
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        number!(
            $type,
            Self::wide,
            |a: Self, b: Self| Self::nearest(a.wide() + b.wide()),
            |a: Self, b: Self| Self::nearest(a.wide() - b.wide()),
            |a: Self, b: Self| Self::nearest(a.wide() * b.wide())
        );

        inlined!(impl Real for $type {} {
            fn of(value: f64) -> Self { Self::nearest(value) }
            fn fma(self, factor: Self, addend: Self) -> Self { self.mul_add(factor, addend) }
            fn minus_product(self, a: Self, b: Self) -> Self { a.negated().mul_add(b, self) }
            fn over(self, divisor: Self) -> Self { Self::nearest(self.wide() / divisor.wide()) }
            fn root(self) -> Self { Self::nearest(self.wide().sqrt()) }
            fn and(self, other: Self) -> Self { Self::from_raw(self.raw() & other.raw()) }
            fn or(self, other: Self) -> Self { Self::from_raw(self.raw() | other.raw()) }
            fn xor(self, other: Self) -> Self { Self::from_raw(self.raw() ^ other.raw()) }
            fn to_integer(self, direction: Direction) -> Self {
                Self::nearest(match direction {
                    Direction::Nearest => self.wide().round_ties_even(),
                    Direction::Down => self.wide().floor(),
                    Direction::Up => self.wide().ceil(),
                    Direction::TowardZero => self.wide().trunc(),
                })
            }
        });
    )*};
}

integers!(u16, i16, u32, i32, u64, i64);
floats!(F16, f32, f64);
