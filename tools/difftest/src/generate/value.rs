//! Types and operands, and how they are spelled.

use std::fmt::{self, Display};

use half::f16;

pub const MAX_LANES: usize = 8;

/// A number, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub bits: u32,
    pub is_float: bool,
    /// 1 for a scalar.
    pub lanes: usize,
}

impl Ty {
    pub const BOOL: Ty = Ty::int(1);
    pub const I32: Ty = Ty::int(32);
    pub const I64: Ty = Ty::int(64);
    pub const FLOAT: Ty = Ty::float(32);

    pub const fn int(bits: u32) -> Ty {
        Ty { bits, is_float: false, lanes: 1 }
    }

    pub const fn float(bits: u32) -> Ty {
        Ty { bits, is_float: true, lanes: 1 }
    }

    pub fn times(self, lanes: usize) -> Ty {
        Ty { lanes, ..self }
    }

    /// The type as part of an intrinsic's name.
    pub fn mangled(self) -> String {
        let scalar = format!("{}{}", if self.is_float { 'f' } else { 'i' }, self.bits);
        if self.lanes == 1 { scalar } else { format!("v{}{scalar}", self.lanes) }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ty { lanes: 2.., .. } => write!(f, "<{} x {}>", self.lanes, self.times(1)),
            Ty { is_float: false, bits, .. } => write!(f, "i{bits}"),
            Ty { bits: 16, .. } => f.write_str("half"),
            Ty { bits: 32, .. } => f.write_str("float"),
            Ty { .. } => f.write_str("double"),
        }
    }
}

/// How much a value can differ from lane to lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// It is the same in the whole work-group, and the program's meaning may rest on that.
    Same,
    /// Only control flow can make it differ.
    Likely,
    Varying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Register(usize),
    /// An integer for each element. A float is the bits of an `f64`.
    Constant([i64; MAX_LANES]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub ty: Ty,
    pub source: Source,
    pub spread: Spread,
}

impl Value {
    /// The same number in every element.
    pub fn splat(ty: Ty, number: i64) -> Value {
        if ty.is_float { Value::real(ty, number as f64) } else { Value::filled(ty, number) }
    }

    pub fn real(ty: Ty, number: f64) -> Value {
        Value::filled(ty, number.to_bits().cast_signed())
    }

    fn filled(ty: Ty, element: i64) -> Value {
        Value { ty, source: Source::Constant([element; MAX_LANES]), spread: Spread::Same }
    }

    pub fn i32(number: usize) -> Value {
        Value::splat(Ty::I32, number as i64)
    }
}

/// `{}` gives the operand alone, `{:#}` puts its type first.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            write!(f, "{} ", self.ty)?;
        }
        match (self.source, self.ty) {
            (Source::Register(number), _) => write!(f, "%v{number}"),
            (Source::Constant(numbers), Ty { lanes: 2.., .. }) => {
                for (lane, &number) in numbers[..self.ty.lanes].iter().enumerate() {
                    write!(
                        f,
                        "{}{:#}",
                        if lane == 0 { "<" } else { ", " },
                        Value::filled(self.ty.times(1), number)
                    )?;
                }
                f.write_str(">")
            }
            (Source::Constant([number, ..]), Ty::BOOL) => write!(f, "{}", number & 1 == 1),
            (Source::Constant([number, ..]), Ty { is_float: false, .. }) => write!(f, "{number}"),
            (Source::Constant([bits, ..]), ty) => match f64::from_bits(bits.cast_unsigned()) {
                number if ty.bits == 16 => write!(f, "0xH{:04X}", f16::from_f64(number).to_bits()),
                number if (4.0 * number).fract() == 0.0 && number.abs() < 1e6 => write!(f, "{number:?}"),
                _ => write!(f, "0x{bits:016X}"),
            },
        }
    }
}
