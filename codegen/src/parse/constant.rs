//! Constants.

use super::lexer::{Kind, Token};
use super::number::{float_bits, integer_words};
use super::{Known, ParseError, Parser, Result};
use crate::ir::{AddressSpace, Constant, ConstantData, Type, TypeData, Value};
use crate::verify::check_types;

impl Parser<'_, '_> {
    pub(super) fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<Constant> {
        let token = self.peek();
        if let TypeData::Int(bits @ 65..) = self.module.pool[ty] {
            // Each digit is multiplied into every word.
            self.expand(token, bits as usize / 64 * token.text.len().div_ceil(16))?;
        }
        let pool = &mut self.module.pool;
        let constant = match (token.kind, token.text, &pool[ty]) {
            (_, _, TypeData::Void) => return Err(self.error(token, "a value cannot be `void`")),
            (Kind::Integer, text, &TypeData::Int(bits)) => match text.parse::<i64>() {
                Ok(small) if bits <= 64 => pool.number(ty, small.cast_unsigned()),
                _ => pool.wide_number(ty, &integer_words(text, bits)),
            },
            (Kind::Float, text, &TypeData::Float(kind)) => match float_bits(text, kind) {
                Some(bits) => pool.wide_number(ty, &[bits as u64, (bits >> 64) as u64]),
                None => {
                    return Err(self.error(token, format!("`{}` cannot hold this exactly", kind.keyword())));
                }
            },
            (_, "true" | "false", TypeData::Int(1)) => pool.number(ty, (token.text == "true").into()),
            (_, "zeroinitializer", _)
            | (_, "null", TypeData::Pointer(_))
            | (_, "none", TypeData::Other(_)) => pool.zero(ty),
            (_, "undef", _) => pool.intern(ty, ConstantData::Undef),
            (_, "poison", _) => pool.intern(ty, ConstantData::Poison),
            (Kind::Global, _, TypeData::Pointer(_)) => {
                let address = self.address_of(token)?;
                self.require_type(token, self.module.pool.type_of(address), ty)?;
                address
            }
            (Kind::Open | Kind::Word, ..) => return self.nested(|parser| parser.compound_constant(ty)),
            _ => return Err(self.expected_value(ty)),
        };
        self.position += 1;
        Ok(constant)
    }

    fn expected_value(&self, ty: Type) -> ParseError {
        self.expected(&format!("a value of type `{}`", self.module.pool.types.spell(ty)))
    }

    pub(super) fn require_type(&self, token: Token, found: Type, expected: Type) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        let [found, expected] = [found, expected].map(|ty| self.module.pool.types.spell(ty));
        Err(self.error(token, format!("this has type `{found}`, but `{expected}` is expected")))
    }

    fn compound_constant(&mut self, ty: Type) -> Result<Constant> {
        let first = self.peek();
        let data = match (first.text, self.module.pool[ty].clone()) {
            ("<", TypeData::Vector { .. }) => self.members(ty, "<", ">")?,
            ("[", TypeData::Array { .. }) => self.members(ty, "[", "]")?,
            ("{", TypeData::Struct { packed: false, .. }) => self.members(ty, "{", "}")?,
            ("<", TypeData::Struct { packed: true, .. }) => {
                self.next();
                let members = self.members(ty, "{", "}")?;
                self.expect(">")?;
                members
            }
            ("c", TypeData::Array { element: Type::I8, .. }) => {
                self.next();
                let bytes = self.token(Kind::String, "a string")?.bytes();
                self.require_member_count(first, bytes.len(), ty)?;
                ConstantData::Bytes(bytes.into())
            }
            ("splat", TypeData::Vector { element, count }) => {
                self.next();
                let member = self.parenthesized(|parser| parser.member_constant(element))?;
                self.expand(first, count as usize)?;
                ConstantData::Members(vec![member; count as usize].into())
            }
            ("dso_local_equivalent" | "no_cfi", _) => {
                self.next();
                return self.constant(ty);
            }
            ("blockaddress" | "ptrauth", _) => {
                self.next();
                self.skip_group("(");
                ConstantData::Other(self.text_from(first).into())
            }
            _ => self.expression(ty)?,
        };
        Ok(self.module.pool.intern(ty, data))
    }

    fn members(&mut self, ty: Type, open: &str, close: &str) -> Result<ConstantData> {
        let first = self.peek();
        self.expect(open)?;
        let mut indices = 0..;
        let members = self.list(close, |parser| {
            match indices.next().and_then(|index| parser.module.pool.types.member(ty, index)) {
                Some((member_type, _)) => parser.member_constant(member_type),
                None => parser.typed_constant(),
            }
        })?;
        self.require_member_count(first, members.len(), ty)?;
        Ok(ConstantData::Members(members.into()))
    }

    fn member_constant(&mut self, ty: Type) -> Result<Constant> {
        let first = self.peek();
        let found = self.ty()?;
        self.require_type(first, found, ty)?;
        self.constant(ty)
    }

    fn require_member_count(&self, first: Token, found: usize, ty: Type) -> Result<()> {
        match self.module.pool.types.member_count(ty) {
            Some(count) if count != found as u64 => {
                Err(self.error(first, format!("this has {found} members, but its type has {count}")))
            }
            _ => Ok(()),
        }
    }

    fn expression(&mut self, ty: Type) -> Result<ConstantData> {
        let first = self.peek();
        let Some(data) = self.computation(true)? else {
            return Err(self.expected_value(ty));
        };
        let args: Option<Box<[Constant]>> = data.args.iter().copied().map(Value::as_constant).collect();
        let args = args.ok_or_else(|| self.error(first, "a constant expression takes only constants"))?;
        check_types(&self.body.function, &self.module.pool, &data).map_err(|why| self.error(first, why))?;
        self.require_type(first, data.ty, ty)?;
        Ok(ConstantData::Expr { op: data.op, flags: data.flags, args })
    }

    /// What a global name stands for.
    pub(super) fn address_of(&mut self, name: Token) -> Result<Constant> {
        let item = self.find_item(name)?;
        let (data, space) = match self.known.get(&item) {
            Some(&Known::Function(id)) => (ConstantData::Function(id), AddressSpace::FLAT),
            Some(&Known::Variable(id)) => (ConstantData::Global(id), self.module.globals[id].space),
            Some(&Known::Alias(target, size)) => return self.expand(name, size).map(|()| target),
            Some(_) => return Err(self.error(name, "this alias leads back to itself")),
            None => return self.nested(|parser| parser.alias(item)),
        };
        let ty = self.module.pool.types.pointer(space);
        Ok(self.module.pool.intern(ty, data))
    }
}
