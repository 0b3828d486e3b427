//! Stand-ins for numbers, which write each thing that is done with them into a graph.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use super::graph::{Graph, Term};
use super::operator::{Comparison, File, Operator, Reading, Relation, Width};
use super::simplify::HIGH_WORDS;
use crate::alu::F16;
use crate::alu::number::{Direction, Integer, Number, Real, Single, Truth, Word};
use crate::alu::value::Value;

/// A type that a symbol can stand for.
pub trait Primitive: Value {
    /// False for those that the host has no instructions for. Their functions compile, but are never traced.
    const FUSES: bool;
    const WIDTH: Width;
    const READING: Reading;
}

macro_rules! primitives {
    ($($type:ty: $fuses:literal, $width:ident, $reading:ident;)*) => {$(
        impl Primitive for $type {
            const FUSES: bool = $fuses;
            const WIDTH: Width = Width::$width;
            const READING: Reading = Reading::$reading;
        }
    )*};
}

primitives! {
    bool: true, Bit, Unsigned;
    u32: true, Word, Unsigned;
    i32: true, Word, Signed;
    f32: true, Word, Float;
    u64: true, Wide, Unsigned;
    i64: true, Wide, Signed;
    f64: true, Wide, Float;
    u16: false, Word, Unsigned;
    i16: false, Word, Signed;
    F16: false, Word, Float;
}

#[derive(Clone, Copy)]
pub struct Symbol<'g, T> {
    /// Constants that a lane function makes have none.
    graph: Option<&'g RefCell<Graph>>,
    pub(super) term: Term,
    of: PhantomData<T>,
}

impl<'g, T: Primitive> Symbol<'g, T> {
    pub(super) fn new(graph: &'g RefCell<Graph>, term: Term) -> Self {
        Symbol { graph: Some(graph), term, of: PhantomData }
    }

    fn constant(bits: u64) -> Self {
        Symbol { graph: None, term: Term::Constant(bits & T::WIDTH.ones()), of: PhantomData }
    }

    fn retyped<U>(self) -> Symbol<'g, U> {
        Symbol { graph: self.graph, term: self.term, of: PhantomData }
    }

    fn apply<U: Primitive, const N: usize>(operator: Operator, operands: [Self; N]) -> Symbol<'g, U> {
        let (graph, terms) = (operands.iter().find_map(|operand| operand.graph), operands.map(|it| it.term));
        let term = match graph {
            Some(graph) => graph.borrow_mut().apply(operator, U::WIDTH, &terms),
            None => Graph::default()
                .simplified(operator, U::WIDTH, super::graph::padded(&terms))
                .expect("constants fold"),
        };
        Symbol { graph, term, of: PhantomData }
    }

    fn arithmetic(self, other: Self, on_integers: Operator, on_floats: Operator) -> Self {
        Self::apply(if T::READING == Reading::Float { on_floats } else { on_integers }, [self, other])
    }

    fn compare(self, relation: Relation, other: Self) -> Symbol<'g, bool> {
        let comparison = Comparison { relation, is_negated: false, reading: T::READING, operands: T::WIDTH };
        Self::apply(Operator::Compare(comparison), [self, other])
    }
}

impl<T: Primitive> Real for Symbol<'_, T> {
    fn of(value: f64) -> Self {
        Self::constant(if T::WIDTH == Width::Wide {
            value.to_bits()
        } else {
            (value as f32).to_bits().into()
        })
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        Self::apply(Operator::FloatMultiplyAdd, [self, factor, addend])
    }

    fn minus_product(self, a: Self, b: Self) -> Self {
        Self::apply(Operator::FloatMultiplySubtract, [a, b, self])
    }

    fn over(self, divisor: Self) -> Self {
        Self::apply(Operator::FloatDivide, [self, divisor])
    }

    fn and(self, other: Self) -> Self {
        self & other
    }

    fn or(self, other: Self) -> Self {
        self | other
    }

    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    fn root(self) -> Self {
        Self::apply(Operator::FloatRoot, [self])
    }

    fn to_integer(self, direction: Direction) -> Self {
        Self::apply(Operator::FloatRound(direction as u8), [self])
    }
}

impl<'g> Single for Symbol<'g, f32> {
    type Bits = Symbol<'g, u32>;

    fn word(self) -> Self::Bits {
        self.retyped()
    }

    fn from_word(bits: Self::Bits) -> Self {
        bits.retyped()
    }
}

impl<'g> Symbol<'g, u32> {
    pub fn cast_signed(self) -> Symbol<'g, i32> {
        self.retyped()
    }
}

impl<'g> Symbol<'g, i32> {
    pub fn cast_unsigned(self) -> Symbol<'g, u32> {
        self.retyped()
    }
}

impl Truth for Symbol<'_, bool> {
    fn never() -> Self {
        Self::constant(0)
    }
}

impl<'g, T: Primitive> Number for Symbol<'g, T> {
    type Truth = Symbol<'g, bool>;

    fn plus(self, other: Self) -> Self {
        self.arithmetic(other, Operator::Add, Operator::FloatAdd)
    }

    fn minus(self, other: Self) -> Self {
        self.arithmetic(other, Operator::Subtract, Operator::FloatSubtract)
    }

    fn times(self, other: Self) -> Self {
        self.arithmetic(other, Operator::Multiply, Operator::FloatMultiply)
    }

    fn equals(self, other: Self) -> Self::Truth {
        self.compare(Relation::Equal, other)
    }

    fn is_below(self, other: Self) -> Self::Truth {
        self.compare(Relation::Below, other)
    }

    fn is_at_most(self, other: Self) -> Self::Truth {
        self.compare(Relation::AtMost, other)
    }

    fn or_if(self, condition: Self::Truth, other: Self) -> Self {
        Self::apply(Operator::Select, [condition.retyped(), self, other])
    }
}

impl<'g, T: Primitive> Integer for Symbol<'g, T> {
    type Single = Symbol<'g, f32>;

    fn of(bits: u64) -> Self {
        Self::constant(bits)
    }

    fn lesser(self, other: Self) -> Self {
        Self::apply(Operator::Lesser(T::READING), [self, other])
    }

    fn greater(self, other: Self) -> Self {
        Self::apply(Operator::Greater(T::READING), [self, other])
    }

    fn to_single(self) -> Self::Single {
        Self::apply(Operator::ToSingle(T::READING), [self])
    }
}

impl Word for Symbol<'_, u32> {
    /// The host multiplies only even words to their full width.
    fn high_product(self, other: Self) -> Self {
        let graph = self.graph.or(other.graph).expect("a factor comes from a register");
        let even = [self, other].map(|factor| {
            let vector = graph.borrow_mut().in_file(factor.term, Width::Word, File::Vector);
            Self::new(graph, Term::Node(vector))
        });
        let odd = even.map(|factor| Self::apply(Operator::Shuffle(0b11_11_01_01), [factor; 2]));
        let products = [even, odd].map(|factors| Self::apply::<u64, 2>(Operator::MultiplyEven, factors));
        let evens_first: Self = Symbol::apply(HIGH_WORDS, products);
        Self::apply(Operator::Shuffle(0b11_01_10_00), [evens_first; 2])
    }
}

macro_rules! binary {
    ($($trait:ident $method:ident $other:ty: $operator:expr;)*) => {$(
        impl<'g, T: Primitive> $trait<Symbol<'g, $other>> for Symbol<'g, T> {
            type Output = Self;

            fn $method(self, other: Symbol<'g, $other>) -> Self {
                Self::apply($operator, [self, other.retyped()])
            }
        }
    )*};
}

binary! {
    BitAnd bitand T: Operator::And;
    BitOr bitor T: Operator::Or;
    BitXor bitxor T: Operator::Xor;
    Shl shl u32: Operator::ShiftLeft;
    Shr shr u32: Operator::ShiftRight(T::READING);
}

macro_rules! with_constant {
    ($($trait:ident $method:ident $constant:ty, for $type:ty $(where $generic:ident)?;)*) => {$(
        impl<$($generic: Primitive)?> $trait<$constant> for Symbol<'_, $type> {
            type Output = Self;

            fn $method(self, other: $constant) -> Self {
                self.$method(Symbol::<$constant>::constant(other.into()))
            }
        }
    )*};
}

with_constant! {
    BitAnd bitand u32, for u32;
    BitOr bitor u32, for u32;
    BitXor bitxor u32, for u32;
    BitXor bitxor bool, for bool;
    Shl shl u32, for T where T;
    Shr shr u32, for T where T;
}

impl<T: Primitive> Not for Symbol<'_, T> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ Self::constant(!0)
    }
}
