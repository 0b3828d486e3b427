//! Inline constants and literals: which numbers they can hold, and what an instruction sees of them.

use crate::{Constant, Generation, Target, Type};

const ZERO: u8 = 128;
const LAST_POSITIVE: u8 = 192;
const LAST_NEGATIVE: u8 = 208;
const FIRST_FLOAT: u8 = 240;
const INVERSE_TWO_PI: u8 = 248;

/// The inline floats in code order, as f16, bf16, f32 and f64.
const FLOATS: [(u16, u16, f32, f64); 9] = [
    (0x3800, 0x3f00, 0.5, 0.5),
    (0xb800, 0xbf00, -0.5, -0.5),
    (0x3c00, 0x3f80, 1.0, 1.0),
    (0xbc00, 0xbf80, -1.0, -1.0),
    (0x4000, 0x4000, 2.0, 2.0),
    (0xc000, 0xc000, -2.0, -2.0),
    (0x4400, 0x4080, 4.0, 4.0),
    (0xc400, 0xc080, -4.0, -4.0),
    (0x3118, 0x3e22, 0.159_154_94, 0.159_154_943_091_895_32),
];

pub(crate) fn is_inline_code(code: u8) -> bool {
    matches!(code, ZERO..=LAST_NEGATIVE | FIRST_FLOAT..=INVERSE_TWO_PI)
}

/// The float format in which an operand of this type is given a float.
fn float_format(ty: Type) -> Type {
    match ty {
        Type::F16 | Type::PackedF16 => Type::F16,
        Type::Bf16 | Type::PackedBf16 => Type::Bf16,
        Type::B64 | Type::I64 | Type::F64 => Type::F64,
        _ => Type::F32,
    }
}

fn inline_float_bits(code: u8, ty: Type) -> u64 {
    let (half, brain, single, double) = FLOATS[usize::from(code - FIRST_FLOAT)];
    match float_format(ty) {
        Type::F16 => half.into(),
        Type::Bf16 => brain.into(),
        Type::F64 => double.to_bits(),
        _ => single.to_bits().into(),
    }
}

/// The code for a value, sign-extended from the operand's width.
fn inline_code(value: i64, ty: Type, target: &Target) -> Option<u8> {
    let from_gfx8 = target.generation >= Generation::Gfx8;
    match value {
        0..=64 => Some(ZERO + value as u8),
        -16..0 => Some(LAST_POSITIVE + value.unsigned_abs() as u8),
        _ => {
            let bits = value as u64 & mask(number_width(ty));
            let last = if from_gfx8 { INVERSE_TWO_PI } else { INVERSE_TWO_PI - 1 };
            (FIRST_FLOAT..=last).find(|&code| inline_float_bits(code, ty) == bits)
        }
    }
}

/// How many bits of a written number count.
fn number_width(ty: Type) -> u32 {
    match ty {
        Type::B16 | Type::PackedB32 | Type::PackedF32 => 32,
        _ => ty.bits(),
    }
}

fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// Whether a number fits in this many bits, as either a signed or an unsigned one.
pub(crate) fn fits(value: i64, width: u32) -> bool {
    width == 64 || (-1 << (width - 1)..1 << width).contains(&value)
}

/// Rounds to nearest even in a narrower format. Fails on overflow, and on underflow that loses bits.
fn narrow(value: f64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    if !value.is_finite() {
        return None;
    }
    let sign = u64::from(value.is_sign_negative()) << (exponent_bits + fraction_bits);
    let least_exponent = 2 - (1 << (exponent_bits - 1));
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(least_exponent);
    let scaled = value.abs() * 2f64.powi(fraction_bits as i32 - exponent);
    let rounded = scaled.round_ties_even();
    let bits = (((exponent - least_exponent) as u64) << fraction_bits) + rounded as u64;
    let overflows = bits >> fraction_bits >= mask(exponent_bits);
    let underflows = bits >> fraction_bits == 0 && rounded != scaled;
    (!overflows && !underflows).then_some(sign | bits)
}

/// A written number as the bits of an operand, before the choice between inline and literal.
#[derive(Clone, Copy)]
pub(crate) struct Number {
    bits: u64,
    ty: Type,
    is_float: bool,
}

impl Number {
    pub fn from_int(value: i64, ty: Type) -> Result<Number, String> {
        let width = number_width(ty).min(ty.bits());
        if !fits(value, width) {
            return Err(format!("{value:#x} does not fit in this {width}-bit operand"));
        }
        Ok(Number { bits: value as u64 & mask(number_width(ty)), ty, is_float: false })
    }

    pub fn from_float(value: f64, ty: Type) -> Result<Number, String> {
        let (name, bits) = match float_format(ty) {
            Type::F64 => ("f64", Some(value.to_bits())),
            Type::F16 => ("f16", narrow(value, 5, 10)),
            // The inline 1/(2 pi) is truncated to bf16, not rounded.
            Type::Bf16 if value as f32 == FLOATS[8].2 => ("bf16", Some(FLOATS[8].1.into())),
            Type::Bf16 => ("bf16", narrow(value, 8, 7)),
            _ => ("f32", narrow(value, 8, 23)),
        };
        let bits = bits.ok_or_else(|| format!("{value:e} is out of range for {name}"))?;
        Ok(Number { bits, ty, is_float: true })
    }

    /// Applies `|x|` and then `-x`, for encodings that have no bits for them.
    pub fn with_sign(self, abs: bool, neg: bool) -> Option<Number> {
        let sign = 1 << (float_format(self.ty).bits() - 1);
        let bits = (self.bits & !(sign * u64::from(abs))) ^ (sign * u64::from(neg));
        // An integer for an f64 operand may mean the whole value or its high word.
        (self.is_float || self.ty != Type::F64).then_some(Number { bits, ..self })
    }

    pub fn inline(self, target: &Target) -> Option<Constant> {
        let unused = 64 - number_width(self.ty);
        let value = ((self.bits << unused) as i64) >> unused;
        let as_high_word = || {
            let applies = self.ty == Type::F64 && !self.is_float && fits(value, 32);
            applies.then(|| inline_code(value << 32, self.ty, target))?
        };
        inline_code(value, self.ty, target).or_else(as_high_word).map(Constant::Inline)
    }

    /// An f64 keeps only its high word.
    pub fn literal(self) -> Result<Constant, String> {
        match (float_format(self.ty) == Type::F64, self.is_float) {
            (true, true) if self.ty == Type::F64 => Ok(Constant::Literal((self.bits >> 32) as u32)),
            (true, true) => Err("a 64-bit integer operand cannot hold a float literal".into()),
            (true, false) if !fits(self.bits as i64, 32) => {
                Err(format!("{:#x} does not fit in a 32-bit literal", self.bits))
            }
            _ => Ok(Constant::Literal(self.bits as u32)),
        }
    }
}

/// What an inline constant stands for.
pub(crate) enum Inline {
    Int(i64),
    Float(f32, f64),
}

impl Inline {
    pub fn of(code: u8) -> Inline {
        match code {
            ..=LAST_POSITIVE => Inline::Int(i64::from(code) - i64::from(ZERO)),
            FIRST_FLOAT.. => {
                let (_, _, single, double) = FLOATS[usize::from(code - FIRST_FLOAT)];
                Inline::Float(single, double)
            }
            _ => Inline::Int(i64::from(LAST_POSITIVE) - i64::from(code)),
        }
    }
}

impl Constant {
    /// The inline constant that an operand of this type sees as these bits, if the chip has one.
    pub fn inline(bits: u64, ty: Type, target: &Target) -> Option<Constant> {
        Number { bits: bits & mask(number_width(ty)), ty, is_float: true }.inline(target)
    }

    /// The bits that an operand of this type sees.
    pub fn bits(self, ty: Type) -> u64 {
        let bits = match (self, ty) {
            (Constant::Inline(code), _) => match Inline::of(code) {
                Inline::Int(value) => value as u64,
                Inline::Float(..) => inline_float_bits(code, ty),
            },
            (Constant::Literal(word), Type::F64) => u64::from(word) << 32,
            (Constant::Literal(word), Type::I64) => word as i32 as u64,
            (Constant::Literal(word), _) => word.into(),
        };
        bits & mask(ty.bits())
    }
}
