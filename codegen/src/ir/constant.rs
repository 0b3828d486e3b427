//! Interned constants.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::{Flags, FunctionId, GlobalId, Name, Op, Type, TypeData, Types, Value};

/// A constant in a [`Pool`]. Equal constants have equal handles.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constant(u32);
entity_impl!(Constant, "constant");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantData {
    /// The bits of an integer or float of at most 64 bits, zero-extended.
    Bits(u64),
    /// The bits of a wider integer or float, zero-extended: one word for each 64 bits, low word first.
    WideBits(Box<[u64]>),
    /// All bits zero: `null`, `none`, or `zeroinitializer` of a vector or aggregate.
    Zero,
    Undef,
    Poison,
    /// The members of a vector, array or struct.
    Members(Box<[Constant]>),
    /// An array of `i8` written as a string.
    Bytes(Box<[u8]>),
    /// The address of a global variable.
    Global(GlobalId),
    /// The address of a function.
    Function(FunctionId),
    /// A constant expression: an instruction whose operands are constants.
    Expr {
        op: Op,
        flags: Flags,
        args: Box<[Constant]>,
    },
    /// A `metadata` argument, by the first string in it, such as the register of `llvm.read_register`.
    Metadata(Name),
    /// A constant that means nothing here, as it is spelled, such as `blockaddress(@f, %b)`.
    Other(Name),
}

/// The types and constants that functions refer to. It only grows, so handles stay valid in a clone.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub types: Types,
    constants: PrimaryMap<Constant, (Type, ConstantData)>,
    handles: FxHashMap<(Type, ConstantData), Constant>,
}

impl Index<Constant> for Pool {
    type Output = ConstantData;

    fn index(&self, constant: Constant) -> &ConstantData {
        &self.constants[constant].1
    }
}

impl Index<Type> for Pool {
    type Output = TypeData;

    fn index(&self, ty: Type) -> &TypeData {
        &self.types[ty]
    }
}

impl Pool {
    pub fn intern(&mut self, ty: Type, data: ConstantData) -> Constant {
        *self.handles.entry((ty, data)).or_insert_with_key(|key| self.constants.push(key.clone()))
    }

    pub fn type_of(&self, constant: Constant) -> Type {
        self.constants[constant].0
    }

    /// The integer or float with these bits, cut or zero-extended to the type's width.
    pub fn number(&mut self, ty: Type, bits: u64) -> Constant {
        match self.types.bits(ty) {
            width @ 1..=64 => self.intern(ty, ConstantData::Bits(bits & (u64::MAX >> (64 - width)))),
            _ => self.wide_number(ty, &[bits]),
        }
    }

    /// As [`Pool::number`], from 64-bit words, low word first.
    pub fn wide_number(&mut self, ty: Type, words: &[u64]) -> Constant {
        let width = self.types.bits(ty);
        let mut words = words.to_vec();
        words.resize(width.div_ceil(64) as usize, 0);
        if let Some(top) = words.last_mut() {
            *top &= u64::MAX >> (width.wrapping_neg() % 64);
        }
        match words[..] {
            [bits] => self.intern(ty, ConstantData::Bits(bits)),
            _ => self.intern(ty, ConstantData::WideBits(words.into())),
        }
    }

    /// [`Pool::number`] as an operand.
    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        self.number(ty, bits).into()
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::I1, value.into())
    }

    /// The value of any type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> Constant {
        match self[ty] {
            TypeData::Int(_) | TypeData::Float(_) => self.number(ty, 0),
            _ => self.intern(ty, ConstantData::Zero),
        }
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(ty, ConstantData::Undef).into()
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.intern(ty, ConstantData::Poison).into()
    }

    /// The zero-extended bits of a constant integer or float of at most 64 bits.
    pub fn as_bits(&self, value: Value) -> Option<u64> {
        if let ConstantData::Bits(bits) = self[value.as_constant()?] { Some(bits) } else { None }
    }

    /// As [`Pool::as_bits`], but also for a vector whose elements are all the same.
    pub fn as_splat(&self, value: Value) -> Option<u64> {
        match &self[value.as_constant()?] {
            ConstantData::Zero => Some(0),
            ConstantData::Members(members) if members.iter().all(|member| *member == members[0]) => {
                self.as_bits((*members.first()?).into())
            }
            _ => self.as_bits(value),
        }
    }

    /// As [`Pool::as_bits`], sign-extended.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        let bits = self.as_bits(value)?;
        let unused = 64 - self.types.bits(self.type_of(value.as_constant()?));
        Some((bits << unused).cast_signed() >> unused)
    }

    /// Whether this is `undef` or `poison`.
    pub fn is_undefined(&self, value: Value) -> bool {
        value.as_constant().is_some_and(|c| matches!(self[c], ConstantData::Undef | ConstantData::Poison))
    }

    /// The one value among some that is not undefined, if there is just one.
    pub fn only_defined(&self, values: impl IntoIterator<Item = Value>) -> Option<Value> {
        let mut defined = values.into_iter().filter(|&value| !self.is_undefined(value));
        defined.next().filter(|&first| defined.all(|value| value == first))
    }

    /// A member of a constant vector or aggregate, unless that is an expression.
    pub fn member(&mut self, constant: Constant, index: u64) -> Option<Constant> {
        let (ty, _) = self.types.member(self.type_of(constant), index)?;
        match &self[constant] {
            ConstantData::Members(members) => members.get(index as usize).copied(),
            ConstantData::Bytes(bytes) => {
                bytes.get(index as usize).copied().map(|b| self.number(ty, b.into()))
            }
            ConstantData::Zero => Some(self.zero(ty)),
            ConstantData::Undef => Some(self.intern(ty, ConstantData::Undef)),
            ConstantData::Poison => Some(self.intern(ty, ConstantData::Poison)),
            _ => None,
        }
    }
}
