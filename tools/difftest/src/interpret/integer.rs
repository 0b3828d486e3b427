//! Integer operations of any width, defined on mathematical integers and then wrapped.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Neg, Rem, Shl, Shr, Sub};

use codegen::ir::{BinaryOp, Flags, IntPredicate};
use ethnum::I256;
use num_bigint::{BigInt, Sign};

use super::Stop;
use super::value::{Doubt, LANES, Scalar, low_bits, sign_extend};

/// An integer with room for the exact result of an operation: `i128` for operands of up to 64 bits, and `I256` for
/// up to 128.
pub trait Number:
    Clone
    + Ord
    + From<i64>
    + From<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Neg<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    fn times(self, other: Self) -> Self;
    /// 64 bits of the two's complement form.
    fn word(&self, index: usize) -> u64;
    /// The low bits, as a number that is not negative.
    fn wrapped(self, width: u32) -> Self;
    /// The low bits, with the highest as the sign.
    fn wrapped_signed(self, width: u32) -> Self;
}

impl Number for i128 {
    /// Only a product of two huge unsigned numbers wraps, to one that fits as little and has the same bits.
    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        (self >> (64 * index).min(127)) as u64
    }

    #[inline(always)]
    fn wrapped(self, width: u32) -> Self {
        (self as u64 & low_bits(width)).into()
    }

    #[inline(always)]
    fn wrapped_signed(self, width: u32) -> Self {
        sign_extend(self as u64, width).into()
    }
}

impl Number for I256 {
    /// As for `i128`.
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    fn word(&self, index: usize) -> u64 {
        (*self >> (64 * index as u32).min(255)).as_u64()
    }

    fn wrapped(self, width: u32) -> Self {
        self & ((I256::ONE << width) - 1)
    }

    fn wrapped_signed(self, width: u32) -> Self {
        self << (256 - width) >> (256 - width)
    }
}

impl Number for BigInt {
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn word(&self, index: usize) -> u64 {
        match self.sign() {
            Sign::Minus => !(!self).word(index),
            _ => self.iter_u64_digits().nth(index).unwrap_or(0),
        }
    }

    fn wrapped(self, width: u32) -> Self {
        self & ((BigInt::from(1) << width) - 1)
    }

    fn wrapped_signed(self, width: u32) -> Self {
        let half = BigInt::from(1) << (width - 1);
        (self + &half).wrapped(width) - half
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Binary(BinaryOp),
    Compare(IntPredicate),
    /// Truncates, or extends with zeros.
    Resize,
    SignExtend,
    /// The first operand if the comparison holds, else the second.
    Pick(IntPredicate),
    /// -1, 0 or 1.
    Order {
        signed: bool,
    },
    /// With a second operand that says whether the one hard input gives poison, as have the two counts of zeros.
    Abs,
    LeadingZeros,
    TrailingZeros,
    Ones,
    /// Reverses the order of groups of so many bits.
    Reverse(u32),
    Funnel {
        left: bool,
    },
    Saturating {
        op: BinaryOp,
        signed: bool,
    },
    Overflows {
        op: BinaryOp,
        signed: bool,
    },
}

/// An operation with its flags and widths.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub op: IntOp,
    pub flags: Flags,
    pub width: u32,
    pub result_width: u32,
}

pub enum Flaw {
    Poison,
    Undefined(&'static str),
}

#[inline(always)]
fn small<N: Number>(value: i64) -> N {
    N::from(value)
}

#[inline(always)]
fn poison_if(condition: bool) -> Result<(), Flaw> {
    if condition { Err(Flaw::Poison) } else { Ok(()) }
}

#[inline(always)]
fn fits<N: Number>(value: N, width: u32, signed: bool) -> bool {
    value == if signed { value.clone().wrapped_signed(width) } else { value.clone().wrapped(width) }
}

impl Operation {
    pub fn new(op: IntOp, width: u32) -> Operation {
        Operation { op, flags: Flags::empty(), width, result_width: width }
    }

    #[inline(always)]
    fn read<N: Number>(self, operand: &N, signed: bool) -> N {
        if signed { operand.clone().wrapped_signed(self.width) } else { operand.clone() }
    }

    /// The result of an operation that can overflow, before it wraps.
    #[inline(always)]
    fn exact<N: Number>(self, op: BinaryOp, a: &N, b: &N, signed: bool) -> N {
        let left = self.read(a, signed);
        match op {
            BinaryOp::Add => left + self.read(b, signed),
            BinaryOp::Sub => left - self.read(b, signed),
            BinaryOp::Shl => left << b.word(0) as u32,
            _ => left.times(self.read(b, signed)),
        }
    }

    #[inline(always)]
    fn holds<N: Number>(self, predicate: IntPredicate, a: &N, b: &N) -> bool {
        use IntPredicate::*;
        let order = self.read(a, predicate.is_signed()).cmp(&self.read(b, predicate.is_signed()));
        match predicate {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        }
    }

    #[inline(always)]
    fn check_shift<N: Number>(self, amount: &N) -> Result<(), Flaw> {
        poison_if(*amount >= small(self.width.into()))
    }

    #[inline(always)]
    fn binary<N: Number>(self, op: BinaryOp, a: &N, b: &N) -> Result<N, Flaw> {
        use BinaryOp::*;
        let Operation { flags, width, .. } = self;
        if matches!(op, Shl | LShr | AShr) {
            self.check_shift(b)?;
        }
        Ok(match op {
            And => a.clone() & b.clone(),
            Xor => a.clone() ^ b.clone(),
            Or => {
                poison_if(flags.contains(Flags::DISJOINT) && a.clone() & b.clone() != small(0))?;
                a.clone() | b.clone()
            }
            LShr | AShr => {
                let amount = b.word(0) as u32;
                poison_if(flags.contains(Flags::EXACT) && a.clone().wrapped(amount) != small(0))?;
                self.read(a, op == AShr) >> amount
            }
            UDiv | SDiv | URem | SRem => self.divide(op, a, b)?,
            _ => {
                poison_if(flags.contains(Flags::NUW) && !fits(self.exact(op, a, b, false), width, false))?;
                poison_if(flags.contains(Flags::NSW) && !fits(self.exact(op, a, b, true), width, true))?;
                self.exact(op, a, b, false)
            }
        })
    }

    fn divide<N: Number>(self, op: BinaryOp, a: &N, b: &N) -> Result<N, Flaw> {
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let (a, b) = (self.read(a, signed), self.read(b, signed));
        if b == small(0) {
            return Err(Flaw::Undefined("divides by zero"));
        }
        let quotient = a.clone() / b.clone();
        if !fits(quotient.clone(), self.width, signed) {
            return Err(Flaw::Undefined("divides the lowest signed number by -1"));
        }
        let remainder = a - quotient.clone().times(b);
        poison_if(self.flags.contains(Flags::EXACT) && remainder != small(0))?;
        Ok(if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv) { quotient } else { remainder })
    }

    /// Operands are not negative, and the result has yet to be wrapped.
    #[inline(always)]
    pub fn apply<N: Number>(self, [a, b, c]: &[N; 3]) -> Result<N, Flaw> {
        let Operation { op, flags, width, result_width } = self;
        let is_negative = |operand: &N| self.read(operand, true) < small(0);
        Ok(match op {
            IntOp::Binary(op) => self.binary(op, a, b)?,
            IntOp::Compare(predicate) => {
                poison_if(flags.contains(Flags::SAMESIGN) && is_negative(a) != is_negative(b))?;
                small(self.holds(predicate, a, b).into())
            }
            IntOp::Resize => {
                poison_if(flags.contains(Flags::NNEG) && is_negative(a))?;
                poison_if(flags.contains(Flags::NUW) && !fits(a.clone(), result_width, false))?;
                poison_if(flags.contains(Flags::NSW) && !fits(self.read(a, true), result_width, true))?;
                a.clone()
            }
            IntOp::SignExtend => self.read(a, true),
            IntOp::Pick(predicate) => if self.holds(predicate, a, b) { a } else { b }.clone(),
            IntOp::Order { signed } => small(self.read(a, signed).cmp(&self.read(b, signed)) as i64),
            IntOp::Abs => {
                let magnitude = self.read(a, true).max(-self.read(a, true));
                poison_if(*b != small(0) && !fits(magnitude.clone(), width, true))?;
                magnitude
            }
            IntOp::Overflows { op, signed } => {
                small((!fits(self.exact(op, a, b, signed), width, signed)).into())
            }
            IntOp::Saturating { op, signed } => self.saturate(op, a, b, signed)?,
            _ => self.rearrange(a, b, c)?,
        })
    }

    fn saturate<N: Number>(self, op: BinaryOp, a: &N, b: &N, signed: bool) -> Result<N, Flaw> {
        if op == BinaryOp::Shl {
            self.check_shift(b)?;
        }
        let end = small::<N>(1) << (self.width - u32::from(signed));
        let lowest = if signed { -end.clone() } else { small(0) };
        Ok(self.exact(op, a, b, signed).clamp(lowest, end - small(1)))
    }

    fn rearrange<N: Number>(self, a: &N, b: &N, c: &N) -> Result<N, Flaw> {
        let width = self.width;
        let mut words = (0..width.div_ceil(64)).map(|index| (64 * index, a.word(index as usize)));
        if matches!(self.op, IntOp::LeadingZeros | IntOp::TrailingZeros) {
            poison_if(*b != small(0) && *a == small(0))?;
        }
        let count = match self.op {
            IntOp::LeadingZeros => {
                words.rfind(|&(_, word)| word != 0).map_or(width, |(at, word)| width - 1 - at - word.ilog2())
            }
            IntOp::TrailingZeros => {
                words.find(|&(_, word)| word != 0).map_or(width, |(at, word)| at + word.trailing_zeros())
            }
            IntOp::Reverse(group) => {
                let groups = (0..width / group).map(|index| (a.clone() >> (index * group)).wrapped(group));
                return Ok(groups.fold(small(0), |all: N, group_bits| all << group | group_bits));
            }
            IntOp::Funnel { left } => {
                let amount = (c.clone() % small(width.into())).word(0) as u32;
                let dropped = if left { width - amount } else { amount };
                return Ok(a.clone().wrapped(dropped) << (width - dropped) | b.clone() >> dropped);
            }
            _ => words.map(|(_, word)| word.count_ones()).sum(),
        };
        Ok(small(count.into()))
    }

    /// The bits of the result that the operands' unknown bits can change.
    fn unknown<N: Number>(self, values: &[N; 3], masks: &[N; 3]) -> N {
        use BinaryOp::*;
        let ([a, b, _], [in_a, in_b, in_c]) = (values.clone(), masks.clone());
        let (any, all) = (in_a.clone() | in_b.clone(), small::<N>(-1));
        let moved = |operands| self.apply(&operands).unwrap_or(small(-1));
        match self.op {
            _ if !self.flags.is_empty() => all,
            IntOp::Binary(And) => any & (in_a | a) & (in_b | b),
            IntOp::Binary(Or) => any & (in_a | a ^ all.clone()) & (in_b | b ^ all),
            IntOp::Binary(Xor) => any,
            IntOp::Binary(Add | Sub | Mul) => any.clone() | -any,
            IntOp::Binary(Shl | LShr | AShr) if in_b == small(0) => moved([in_a, b, in_c]),
            IntOp::Funnel { .. } if in_c == small(0) => moved([in_a, in_b, values[2].clone()]),
            IntOp::Resize | IntOp::SignExtend | IntOp::Reverse(_) => moved([in_a, in_b, in_c]),
            IntOp::Compare(IntPredicate::Eq | IntPredicate::Ne)
                if (a.clone() ^ b.clone()) & (any.clone() ^ all.clone()) != small(0) =>
            {
                small(0)
            }
            _ => all,
        }
    }

    fn divides(self) -> bool {
        use BinaryOp::*;
        matches!(self.op, IntOp::Binary(UDiv | SDiv | URem | SRem))
    }

    /// For operands of up to 64 bits that are all sure.
    #[inline(always)]
    pub fn on_bits(self, [a, b, c]: [u64; 3]) -> Result<Scalar, Stop> {
        match self.apply::<i128>(&[a.into(), b.into(), c.into()]) {
            Ok(result) => Ok((result as u64 & low_bits(self.result_width)).into()),
            Err(Flaw::Poison) => Ok(Scalar::POISON),
            Err(Flaw::Undefined(deed)) => Err(Stop::undefined(deed)),
        }
    }

    /// As [`Operation::on_bits`], with a loop of its own for each of the commonest operations. There is no result
    /// for any other, or if a lane has none.
    pub fn on_all_lanes(self, operands: [&[u64; LANES]; 3]) -> Option<[u64; LANES]> {
        use {BinaryOp::*, IntOp::*, IntPredicate::*};
        macro_rules! specialised {
            ($($kind:ident $(($detail:ident))?)*) => {
                match self.op {
                    _ if !self.flags.is_empty() => None,
                    $($kind $(($detail))? => {
                        Operation { op: $kind $(($detail))?, flags: Flags::empty(), ..self }.in_a_loop(operands)
                    })*
                    _ => None,
                }
            };
        }
        specialised!(
            Binary(Add) Binary(Sub) Binary(Mul) Binary(And) Binary(Or) Binary(Xor) Binary(Shl) Binary(LShr)
            Binary(AShr) Resize SignExtend Compare(Eq) Compare(Ne) Compare(Ult) Compare(Ugt) Compare(Slt) Compare(Sgt)
        )
    }

    #[inline(always)]
    fn in_a_loop(self, [a, b, c]: [&[u64; LANES]; 3]) -> Option<[u64; LANES]> {
        let mut results = [0; LANES];
        for (lane, result) in results.iter_mut().enumerate() {
            let exact = self.apply::<i128>(&[a[lane].into(), b[lane].into(), c[lane].into()]).ok()?;
            *result = exact as u64 & low_bits(self.result_width);
        }
        Some(results)
    }

    /// For operands and a result of up to 64 bits.
    #[inline(never)]
    pub fn on_scalars(self, operands: [Scalar; 3]) -> Result<Scalar, Stop> {
        if operands.iter().all(|operand| operand.is_sure()) {
            return self.on_bits(operands.map(|operand| operand.bits));
        }
        if let Some(result) = self.on_addresses(operands) {
            return Ok(result);
        }
        let mut result = [Scalar::ZERO];
        self.on_words::<i128>(operands.each_ref().map(std::slice::from_ref), &mut result)?;
        Ok(result[0])
    }

    /// What holds of addresses in any layout.
    fn on_addresses(self, [a, b, _]: [Scalar; 3]) -> Option<Scalar> {
        use {BinaryOp::*, Doubt::Address};
        let plain = || Operation { flags: Flags::empty(), ..self }.on_bits([a.bits, b.bits, 0]).ok();
        let are_near = super::memory::layout::are_in_one_object(a.bits, b.bits);
        let is_null = |other: Scalar| other.is_sure() && other.bits == 0 && self.width == 64;
        match (self.op, a.doubt, b.doubt) {
            (IntOp::Binary(Add | Sub), Address, Doubt::None) | (IntOp::Binary(Add), Doubt::None, Address) => {
                Some(Scalar::address(plain()?.bits))
            }
            (IntOp::Resize, Address, _) if self.width == self.result_width => Some(a),
            (IntOp::Binary(Sub) | IntOp::Compare(_), Address, Address) if are_near => plain(),
            (IntOp::Compare(IntPredicate::Eq | IntPredicate::Ne), ..)
                if a.doubt == Address && (b.doubt == Address || is_null(b))
                    || b.doubt == Address && is_null(a) =>
            {
                plain()
            }
            _ => None,
        }
    }

    /// For any width. Each operand and the result is a list of words, the lowest first.
    pub fn on_words<N: Number>(self, operands: [&[Scalar]; 3], result: &mut [Scalar]) -> Result<(), Stop> {
        let gather = |part: &dyn Fn(Scalar, u32) -> u64| {
            operands.map(|words| {
                let widths =
                    (0..words.len() as u32).map(|index| self.width.saturating_sub(64 * index).clamp(1, 64));
                let parts = words.iter().zip(widths).map(|(&word, width)| part(word, width));
                parts.rev().fold(small::<N>(0), |all, word| all << 64 | N::from(word))
            })
        };
        let (values, masks) = (gather(&|word, _| word.bits), gather(&Scalar::unknown));
        let is_sure = masks.iter().all(|mask| *mask == small(0));
        let may_be_zero = values[1].clone() | masks[1].clone() == masks[1];
        if self.divides() && may_be_zero && operands[1].iter().any(|word| word.is_undefined()) {
            return Err(Stop::undefined("divides by poison or `undef`"));
        }
        let (bits, unknown) = match self.apply(&values) {
            Ok(bits) if is_sure => (bits, small(0)),
            Ok(bits) => (bits, self.unknown(&values, &masks)),
            Err(Flaw::Undefined(deed)) => return Err(Stop::undefined(deed)),
            Err(Flaw::Poison) => {
                result.fill(Scalar::POISON);
                return Ok(());
            }
        };
        let worst = |is_bad: fn(Scalar) -> bool| {
            operands.iter().copied().flatten().copied().find(|&word| is_bad(word))
        };
        let source = worst(Scalar::is_poison).or(worst(Scalar::is_undefined)).unwrap_or_default();
        let (bits, unknown) = (bits.wrapped(self.result_width), unknown.wrapped(self.result_width));
        for (index, word) in result.iter_mut().enumerate() {
            *word = Scalar::derived(bits.word(index), unknown.word(index), &[source]);
        }
        Ok(())
    }
}
