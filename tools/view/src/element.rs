//! The types of the numbers in arguments and buffers.

use std::fmt;

use half::{bf16, f16};
use simulator::{ArgReport, Contents};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

use Element::*;

impl Element {
    pub const ALL: [Element; 12] = [U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64];

    pub fn name(self) -> &'static str {
        ["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"][self as usize]
    }

    /// In bytes.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            U8 | I8 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | Bf16 | F32 | F64)
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// The element of a type that kernel metadata names, such as `float4*`.
    pub fn of_source_type(name: &str) -> Option<Element> {
        let name = name.strip_suffix('*').unwrap_or(name).trim_end();
        Some(match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "uchar" | "bool" => U8,
            "ushort" => U16,
            "uint" => U32,
            "ulong" => U64,
            "char" => I8,
            "short" => I16,
            "int" => I32,
            "long" => I64,
            "half" => F16,
            "float" => F32,
            "double" => F64,
            _ => return None,
        })
    }

    /// The element that the user gave an argument, else its metadata's, if its size is a multiple.
    pub fn of_argument(arg: &ArgReport, given: Option<Element>) -> Option<Element> {
        let (Contents::Value(bytes) | Contents::Buffer { bytes, .. }) = &arg.contents else { return None };
        let element = given.or_else(|| Element::of_source_type(arg.type_name.as_deref()?))?;
        bytes.len().is_multiple_of(element.size()).then_some(element)
    }

    /// The bits of element `index` of little-endian data.
    #[inline]
    pub fn read(self, bytes: &[u8], index: usize) -> u64 {
        match self.size() {
            1 => bytes[index].into(),
            2 => u16::from_le_bytes(bytes.as_chunks().0[index]).into(),
            4 => u32::from_le_bytes(bytes.as_chunks().0[index]).into(),
            _ => u64::from_le_bytes(bytes.as_chunks().0[index]),
        }
    }

    /// The value of an integer; the bits of a float.
    #[inline]
    pub fn integer(self, bits: u64) -> i128 {
        let unused = 64 - 8 * self.size();
        if self.is_signed_integer() {
            i128::from((bits << unused) as i64 >> unused)
        } else {
            i128::from(bits)
        }
    }

    /// A value's place among all those of its type. Both zeros have the same.
    #[inline]
    pub fn rank(self, bits: u64) -> i128 {
        let sign = 1 << (8 * self.size() - 1);
        if self.is_float() && bits & sign != 0 { -i128::from(bits ^ sign) } else { self.integer(bits) }
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.is_float() && self.real(bits).is_nan()
    }

    /// The value of a float; the nearest to that of an integer.
    #[inline]
    pub fn real(self, bits: u64) -> f64 {
        match self {
            F16 => f16::from_bits(bits as u16).to_f64(),
            Bf16 => bf16::from_bits(bits as u16).to_f64(),
            F32 => f64::from(f32::from_bits(bits as u32)),
            F64 => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    /// The value in decimal, with enough digits to tell it from its neighbours.
    pub fn show(self, bits: u64) -> String {
        match self {
            F64 => format!("{:?}", self.real(bits)),
            F16 | Bf16 | F32 => format!("{:?}", self.real(bits) as f32),
            _ => self.integer(bits).to_string(),
        }
    }

    pub fn show_bits(self, bits: u64) -> String {
        format!("{bits:#0width$x}", width = 2 + 2 * self.size())
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
