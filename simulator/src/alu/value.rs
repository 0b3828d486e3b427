//! The types that lane functions take and return. A type says where its operand lives and which bits count.

use fearless_simd::Simd;

use super::format::FloatFormat;
use crate::lanes::{self, LANES, Words};
use crate::registers::{Place, Registers, Slot};
use crate::vectors::Vectors;

/// The raw form of a value, and how 64 of them are fetched.
pub trait Bits: Copy + 'static {
    const VECTOR: Place;
    const SCALAR: Place;
    type Column;

    /// Lanes outside `wanted` read as zero.
    fn column<S: Simd>(simd: S, registers: &Registers, slot: Slot, imm: u32, wanted: u64) -> Self::Column;
    /// The column for a row that is at hand, if values of this kind have one row.
    #[inline(always)]
    fn of_row<S: Simd>(_: Vectors<S>) -> Option<Self::Column> {
        None
    }
    #[inline(always)]
    fn as_row(_: &Self::Column) -> Option<&Words> {
        None
    }
    fn lane(column: &Self::Column, lane: usize) -> Self;
    fn scalar(registers: &Registers, slot: Slot, imm: u32) -> Self;
    fn narrow(bits: u64, imm: u32) -> Self;
}

/// Raw values that can be results.
pub trait Writable: Bits {
    const BLANK: Self::Column;

    fn put(self, column: &mut Self::Column, lane: usize);
    fn write_column<S: Simd>(simd: S, column: Self::Column, registers: &mut Registers, slot: Slot, exec: u64);
    fn write_scalar(self, registers: &mut Registers, slot: Slot);
    fn widen(self) -> u64;
}

#[inline(always)]
fn fetch<S: Simd>(simd: S, registers: &Registers, row: u16, wanted: u64) -> Words {
    let vectors = match registers.rows.get(usize::from(row)) {
        Some(row) => Vectors::load(simd, row),
        None => {
            std::hint::cold_path();
            Vectors::splat(simd, registers.scalars.get(row))
        }
    };
    vectors.only(wanted).words()
}

/// Implements the methods of a trait, each of them always inlined.
macro_rules! inlined {
    (impl $trait:ident for $type:ty { $(const $name:ident: $constant:ty = $value:expr;)* $(type $alias:ident = $aliased:ty;)* }
     { $($method:item)* }) => {
        impl $trait for $type {
            $(const $name: $constant = $value;)*
            $(type $alias = $aliased;)*
            $(#[inline(always)] $method)*
        }
    };
}

pub(super) use inlined;

inlined!(impl Bits for u32 {
    const VECTOR: Place = Place::Row;
    const SCALAR: Place = Place::Scalar;
    type Column = Words;
} {
    fn column<S: Simd>(simd: S, registers: &Registers, slot: Slot, _: u32, wanted: u64) -> Words {
        fetch(simd, registers, slot.low, wanted)
    }
    fn of_row<S: Simd>(row: Vectors<S>) -> Option<Words> { Some(row.words()) }
    fn as_row(column: &Words) -> Option<&Words> { Some(column) }
    fn lane(column: &Words, lane: usize) -> u32 { column[lane] }
    fn scalar(registers: &Registers, slot: Slot, _: u32) -> u32 { registers.scalars.get(slot.low) }
    fn narrow(bits: u64, _: u32) -> u32 { bits as u32 }
});

inlined!(impl Writable for u32 { const BLANK: Words = [0; LANES]; } {
    fn put(self, column: &mut Words, lane: usize) { column[lane] = self }
    fn write_column<S: Simd>(simd: S, column: Words, registers: &mut Registers, slot: Slot, exec: u64) {
        lanes::merge(simd, registers.row_mut(slot.low), column, exec)
    }
    fn write_scalar(self, registers: &mut Registers, slot: Slot) { registers.scalars.set(slot.low, self) }
    fn widen(self) -> u64 { self.into() }
});

inlined!(impl Bits for u64 {
    const VECTOR: Place = Place::RowPair;
    const SCALAR: Place = Place::ScalarPair;
    type Column = [u64; LANES];
} {
    fn column<S: Simd>(simd: S, registers: &Registers, slot: Slot, imm: u32, wanted: u64) -> Self::Column {
        let [low, high] = Halves::column(simd, registers, slot, imm, wanted);
        lanes::join(simd, &low, &high)
    }
    fn lane(column: &Self::Column, lane: usize) -> u64 { column[lane] }
    fn scalar(registers: &Registers, slot: Slot, _: u32) -> u64 { registers.scalars.pair(slot.low) }
    fn narrow(bits: u64, _: u32) -> u64 { bits }
});

inlined!(impl Writable for u64 { const BLANK: [u64; LANES] = [0; LANES]; } {
    fn put(self, column: &mut Self::Column, lane: usize) { column[lane] = self }
    fn write_column<S: Simd>(simd: S, column: Self::Column, registers: &mut Registers, slot: Slot, exec: u64) {
        Halves::write_column(simd, lanes::split(simd, &column), registers, slot, exec)
    }
    fn write_scalar(self, registers: &mut Registers, slot: Slot) { registers.scalars.set_pair(slot.low, self) }
    fn widen(self) -> u64 { self }
});

/// A 64-bit value as its two registers hold it, for functions that gain nothing from joining them.
#[derive(Clone, Copy)]
pub struct Halves<W = u32> {
    pub low: W,
    pub high: W,
}

inlined!(impl Bits for Halves {
    const VECTOR: Place = Place::RowPair;
    const SCALAR: Place = Place::ScalarPair;
    type Column = [Words; 2];
} {
    fn column<S: Simd>(simd: S, registers: &Registers, slot: Slot, _: u32, wanted: u64) -> Self::Column {
        [fetch(simd, registers, slot.low, wanted), fetch(simd, registers, slot.high, wanted)]
    }
    fn lane([low, high]: &Self::Column, lane: usize) -> Self { Halves { low: low[lane], high: high[lane] } }
    fn scalar(registers: &Registers, slot: Slot, _: u32) -> Self { Self::narrow(registers.scalars.pair(slot.low), 0) }
    fn narrow(bits: u64, _: u32) -> Self { Halves { low: bits as u32, high: (bits >> 32) as u32 } }
});

inlined!(impl Writable for Halves { const BLANK: [Words; 2] = [[0; LANES]; 2]; } {
    fn put(self, [low, high]: &mut Self::Column, lane: usize) { (low[lane], high[lane]) = (self.low, self.high) }
    fn write_column<S: Simd>(simd: S, [low, high]: Self::Column, registers: &mut Registers, slot: Slot, exec: u64) {
        lanes::merge(simd, registers.row_mut(slot.low), low, exec);
        lanes::merge(simd, registers.row_mut(slot.high), high, exec);
    }
    fn write_scalar(self, registers: &mut Registers, slot: Slot) { self.widen().write_scalar(registers, slot) }
    fn widen(self) -> u64 { u64::from(self.low) | u64::from(self.high) << 32 }
});

// A lane's bit of a mask, or in a scalar operation SCC.
inlined!(impl Bits for bool {
    const VECTOR: Place = Place::LaneMask;
    const SCALAR: Place = Place::Scalar;
    type Column = [i32; LANES];
} {
    fn column<S: Simd>(simd: S, registers: &Registers, slot: Slot, _: u32, wanted: u64) -> Self::Column {
        lanes::expand(simd, registers.scalars.pair(slot.low) & wanted)
    }
    fn lane(column: &Self::Column, lane: usize) -> bool { column[lane] < 0 }
    fn scalar(registers: &Registers, slot: Slot, _: u32) -> bool { registers.scalars.get(slot.low) & 1 != 0 }
    fn narrow(bits: u64, _: u32) -> bool { bits & 1 != 0 }
});

inlined!(impl Writable for bool { const BLANK: [i32; LANES] = [0; LANES]; } {
    fn put(self, column: &mut Self::Column, lane: usize) { column[lane] = -i32::from(self) }
    fn write_column<S: Simd>(simd: S, column: Self::Column, registers: &mut Registers, slot: Slot, exec: u64) {
        registers.scalars.set_pair(slot.low, lanes::signs(simd, &column) & exec)
    }
    fn write_scalar(self, registers: &mut Registers, slot: Slot) { registers.scalars.set(slot.low, self.into()) }
    fn widen(self) -> u64 { self.into() }
});

inlined!(impl Bits for () {
    const VECTOR: Place = Place::None;
    const SCALAR: Place = Place::None;
    type Column = ();
} {
    fn column<S: Simd>(_: S, _: &Registers, _: Slot, _: u32, _: u64) {}
    fn lane(_: &(), _: usize) {}
    fn scalar(_: &Registers, _: Slot, _: u32) {}
    fn narrow(_: u64, _: u32) {}
});

inlined!(impl Writable for () { const BLANK: () = (); } {
    fn put(self, _: &mut (), _: usize) {}
    fn write_column<S: Simd>(_: S, _: (), _: &mut Registers, _: Slot, _: u64) {}
    fn write_scalar(self, _: &mut Registers, _: Slot) {}
    fn widen(self) -> u64 { 0 }
});

/// A scalar register that a vector operation reads as it is.
#[derive(Clone, Copy)]
pub struct Uniform<W = u32>(pub W);

inlined!(impl Bits for Uniform {
    const VECTOR: Place = Place::Scalar;
    const SCALAR: Place = Place::Scalar;
    type Column = Self;
} {
    fn column<S: Simd>(_: S, registers: &Registers, slot: Slot, imm: u32, _: u64) -> Self { Self::scalar(registers, slot, imm) }
    fn lane(column: &Self, _: usize) -> Self { *column }
    fn scalar(registers: &Registers, slot: Slot, _: u32) -> Self { Uniform(registers.scalars.get(slot.low)) }
    fn narrow(bits: u64, _: u32) -> Self { Uniform(bits as u32) }
});

/// The operation's own parameter. It is no operand, so it comes last.
#[derive(Clone, Copy)]
pub struct Imm(pub u32);

inlined!(impl Bits for Imm {
    const VECTOR: Place = Place::None;
    const SCALAR: Place = Place::None;
    type Column = Self;
} {
    fn column<S: Simd>(_: S, _: &Registers, _: Slot, imm: u32, _: u64) -> Self { Imm(imm) }
    fn lane(column: &Self, _: usize) -> Self { *column }
    fn scalar(_: &Registers, _: Slot, imm: u32) -> Self { Imm(imm) }
    fn narrow(_: u64, imm: u32) -> Self { Imm(imm) }
});

/// A typed operand.
pub trait Value: Copy + 'static {
    type Bits: Bits;
    /// The bits that are read or written.
    const USED: u64;
    /// The operand says what to do with the others, as a shift amount does.
    const CONTROL: bool = false;
    const FLOAT: Option<FloatFormat> = None;

    fn decode(bits: Self::Bits) -> Self;
    fn encode(self) -> Self::Bits;

    #[inline(always)]
    fn is_not_a_number(self) -> bool {
        false
    }
}

macro_rules! values {
    ($($type:ty: $bits:ty, $used:expr, $decode:expr, $encode:expr;)*) => {$(
        inlined!(impl Value for $type { const USED: u64 = $used; type Bits = $bits; } {
            fn decode(bits: $bits) -> Self { $decode(bits) }
            fn encode(self) -> $bits { $encode(self) }
        });
    )*};
}

use std::convert::identity as same;

const WORD: u64 = 0xffff_ffff;

values! {
    (): (), 0, same, same;
    bool: bool, 1, same, same;
    u8: u32, 0xff, |bits| bits as u8, u32::from;
    u16: u32, 0xffff, |bits| bits as u16, u32::from;
    i16: u32, 0xffff, |bits| bits as i16, |value| u32::from(value as u16);
    u32: u32, WORD, same, same;
    i32: u32, WORD, u32::cast_signed, i32::cast_unsigned;
    u64: u64, !0, same, same;
    i64: u64, !0, u64::cast_signed, i64::cast_unsigned;
    Halves: Halves, !0, same, same;
    Uniform: Uniform, WORD, same, same;
    Imm: Imm, 0, same, same;
    U24: u32, U24::MASK as u64, |bits| U24(bits & U24::MASK), |U24(value)| value;
    I24: u32, 0xff_ffff, |bits| I24((bits as i32) << 8 >> 8), |I24(value)| value as u32;
}

#[derive(Clone, Copy)]
pub struct U24<W = u32>(pub W);

impl U24 {
    pub const MASK: u32 = 0xff_ffff;
}

#[derive(Clone, Copy)]
pub struct I24(pub i32);

/// The bits of `MASK` in an operand that steers the others.
#[derive(Clone, Copy)]
pub struct Control<const MASK: u32, W = u32>(pub W);

pub type Shift16 = Control<15>;
pub type Shift32 = Control<31>;
pub type Shift64 = Control<63>;

impl<const MASK: u32> Value for Control<MASK> {
    type Bits = u32;
    const USED: u64 = MASK as u64;
    const CONTROL: bool = true;

    #[inline(always)]
    fn decode(bits: u32) -> Self {
        Control(bits & MASK)
    }

    #[inline(always)]
    fn encode(self) -> u32 {
        self.0
    }
}

/// A value that can be written.
pub trait Written: Value<Bits: Writable> {}

impl<T: Value<Bits: Writable>> Written for T {}

/// What a lane function returns: a value, a value and a flag, or just a [`Flag`].
pub trait Returned: Copy + 'static {
    type Value: Written;
    type Flag: Writable;

    fn parts(self) -> (Self::Value, Self::Flag);
}

/// The result of a comparison.
#[derive(Clone, Copy)]
pub struct Flag<T = bool>(pub T);

impl<T: Written> Returned for T {
    type Value = T;
    type Flag = ();

    #[inline(always)]
    fn parts(self) -> (T, ()) {
        (self, ())
    }
}

impl<T: Written> Returned for (T, bool) {
    type Value = T;
    type Flag = bool;

    #[inline(always)]
    fn parts(self) -> (T, bool) {
        self
    }
}

impl Returned for Flag {
    type Value = ();
    type Flag = bool;

    #[inline(always)]
    fn parts(self) -> ((), bool) {
        ((), self.0)
    }
}
