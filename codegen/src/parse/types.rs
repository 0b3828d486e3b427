//! Types.

use super::cursor::MAX_DEPTH;
use super::lexer::{Kind, Token};
use super::{Known, Parser, Result};
use crate::ir::{AddressSpace, FloatKind, Type, TypeData};

const MAX_INT_BITS: u32 = 1 << 16;
const MAX_VECTOR_COUNT: u64 = 1 << 16;
const MAX_TYPE_WORDS: u64 = 1 << 16;
const MAX_TYPE_BYTES: u64 = 1 << 48;

/// A type, with what its spelling says beyond [`Type`].
#[derive(Clone, Copy)]
pub(super) struct Spelled {
    /// For a function type, its return type.
    pub ty: Type,
    pub is_function: bool,
    /// What a typed pointer points to.
    pub pointee: Option<Type>,
}

impl Parser<'_, '_> {
    /// Any type but a function type.
    pub(super) fn ty(&mut self) -> Result<Type> {
        let first = self.peek();
        let spelled = self.spelled_type()?;
        if spelled.is_function {
            Err(self.error(first, "a function type cannot stand here"))
        } else {
            Ok(spelled.ty)
        }
    }

    pub(super) fn spelled_type(&mut self) -> Result<Spelled> {
        let mut spelled = Spelled { ty: self.nested(Self::base_type)?, is_function: false, pointee: None };
        loop {
            if self.at_pointer_suffix() {
                let space = self.address_space()?.unwrap_or_default();
                self.expect("*")?;
                let ty = self.module.pool.types.pointer(space);
                spelled = Spelled { ty, is_function: false, pointee: Some(spelled.ty) };
            } else if self.at("(") {
                // A call's arguments carry their own types.
                self.skip_group("(");
                spelled.is_function = true;
            } else {
                return Ok(spelled);
            }
        }
    }

    fn at_pointer_suffix(&self) -> bool {
        self.at("*") || self.at("addrspace")
    }

    pub(super) fn address_space(&mut self) -> Result<Option<AddressSpace>> {
        if !self.eat("addrspace") {
            return Ok(None);
        }
        self.parenthesized(|parser| {
            Ok(Some(match () {
                _ if parser.eat("\"A\"") => AddressSpace::PRIVATE,
                _ if parser.eat("\"G\"") => AddressSpace::GLOBAL,
                _ if parser.eat("\"P\"") => AddressSpace::FLAT,
                _ => AddressSpace(parser.unsigned()?),
            }))
        })
    }

    fn base_type(&mut self) -> Result<Type> {
        let start = self.position;
        let first = self.next();
        let data = match first.text {
            "i32" => return Ok(Type::I32),
            "i1" => return Ok(Type::I1),
            "void" => return Ok(Type::VOID),
            "ptr" => TypeData::Pointer(self.address_space()?.unwrap_or_default()),
            "{" => TypeData::Struct { fields: self.list("}", Self::member_type)?.into(), packed: false },
            "<" if self.eat("{") => {
                let fields = self.list("}", Self::member_type)?.into();
                self.expect(">")?;
                TypeData::Struct { fields, packed: true }
            }
            "<" if self.at("vscale") => {
                self.position = start;
                self.skip_group("<");
                TypeData::Other(self.text_from(first).into())
            }
            "<" => self.vector_type(first)?,
            "[" => self.sequence("]").map(|(count, element)| TypeData::Array { element, count })?,
            "target" => {
                self.skip_group("(");
                TypeData::Other(self.text_from(first).into())
            }
            "label" | "metadata" | "token" | "opaque" | "x86_mmx" | "x86_amx" => {
                TypeData::Other(first.text.into())
            }
            _ if first.kind == Kind::Local => return self.named_type(first),
            word => match (FloatKind::from_keyword(word), word.strip_prefix('i').map(str::parse::<u64>)) {
                (Some(kind), _) => TypeData::Float(kind),
                (_, Some(Ok(bits))) if (1..=MAX_INT_BITS.into()).contains(&bits) => {
                    TypeData::Int(bits as u32)
                }
                (_, Some(Ok(_))) => {
                    return Err(self.error(first, format!("an integer has 1 to {MAX_INT_BITS} bits")));
                }
                _ => {
                    self.position = start;
                    return Err(self.expected("a type"));
                }
            },
        };
        self.intern_within_limits(first, data)
    }

    fn intern_within_limits(&mut self, first: Token, data: TypeData) -> Result<Type> {
        let types = &mut self.module.pool.types;
        let ty = types.intern(data);
        let limit = match types.shape(ty) {
            shape if shape.depth > MAX_DEPTH => format!("{MAX_DEPTH} levels of nesting"),
            shape if shape.words > MAX_TYPE_WORDS => format!("{MAX_TYPE_WORDS} nested fields"),
            _ if types.store_size(ty) > MAX_TYPE_BYTES => format!("2^{} bytes", MAX_TYPE_BYTES.ilog2()),
            _ => return Ok(ty),
        };
        Err(self.error(first, format!("the limit for a type is {limit}")))
    }

    fn member_type(&mut self) -> Result<Type> {
        let first = self.peek();
        match self.ty()? {
            Type::VOID => Err(self.error(first, "a member cannot be `void`")),
            ty => Ok(ty),
        }
    }

    fn sequence(&mut self, close: &str) -> Result<(u64, Type)> {
        let count = self.unsigned()?;
        self.expect("x")?;
        let element = self.member_type()?;
        self.expect(close)?;
        Ok((count, element))
    }

    fn vector_type(&mut self, first: Token) -> Result<TypeData> {
        let (count, element) = self.sequence(">")?;
        if !(1..=MAX_VECTOR_COUNT).contains(&count) {
            return Err(self.error(first, format!("a vector has 1 to {MAX_VECTOR_COUNT} elements")));
        }
        if !matches!(self.module.pool[element], TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_))
        {
            return Err(self.error(first, "a vector holds integers, floats or pointers"));
        }
        Ok(TypeData::Vector { element, count: count as u32 })
    }

    fn named_type(&mut self, name: Token) -> Result<Type> {
        let item = self.find_item(name)?;
        // Inside another type, what a pointer points to does not matter, and may lead back here.
        let is_pointee = self.depth > 1 && self.at_pointer_suffix();
        match self.known.get(&item) {
            Some(&Known::Type(ty)) => Ok(ty),
            None if !is_pointee => self.type_definition(item),
            _ => Ok(self.module.pool.types.intern(TypeData::Other("opaque".into()))),
        }
    }

    pub(super) fn type_definition(&mut self, item: usize) -> Result<Type> {
        self.known.insert(item, Known::InProgress);
        let ty = self.read_item(item, |parser| {
            parser.position += 2;
            parser.expect("type")?;
            parser.ty()
        })?;
        self.known.insert(item, Known::Type(ty));
        Ok(ty)
    }
}
