//! Instructions that compute and branch. They are only read here; the verifier checks their types.

use rustc_hash::FxHashMap;

use super::lexer::Kind;
use super::{Parser, Result};
use crate::ir::{
    BinaryOp, CastOp, ConstantData, Flags, FloatPredicate, InstData, IntPredicate, Op, Type, Value,
};

/// An instruction whose line is yet to be filled in.
pub(super) fn inst(op: Op, ty: Type, args: &[Value]) -> InstData {
    InstData::new(op, ty, args, 0)
}

impl Parser<'_, '_> {
    pub(super) fn instruction(&mut self) -> Result<InstData> {
        if let Some(data) = self.computation(false)? {
            return Ok(data);
        }
        let start = self.position;
        match self.next().text {
            "br" => self.branch(),
            "phi" => self.phi(),
            "ret" => match self.ty()? {
                Type::VOID => Ok(inst(Op::Ret, Type::VOID, &[])),
                ty => Ok(inst(Op::Ret, Type::VOID, &[self.value(ty)?])),
            },
            "switch" => self.switch(),
            "unreachable" => Ok(inst(Op::Unreachable, Type::VOID, &[])),
            "load" => self.load(),
            "store" => self.store(),
            "alloca" => self.alloca(),
            "atomicrmw" => self.atomic_rmw(),
            "cmpxchg" => self.cmpxchg(),
            "fence" => self.fence(),
            "call" => self.call(),
            "tail" | "musttail" | "notail" => self.expect("call").and_then(|()| self.call()),
            keyword @ ("invoke" | "callbr") => self.call_with_successors(keyword),
            keyword @ ("va_arg" | "landingpad" | "resume" | "indirectbr") => self.rarity(keyword),
            _ => {
                self.position = start;
                Err(self.expected("an instruction"))
            }
        }
    }

    /// An instruction of the kinds that constant expressions share, if one comes next. An expression has
    /// parentheses, and a type before every operand.
    pub(super) fn computation(&mut self, is_constant: bool) -> Result<Option<InstData>> {
        let Some(mut op) = self.eat_keyword(computation_named) else {
            return Ok(None);
        };
        let flags = self.flags();
        match &mut op {
            Op::ICmp(predicate) => *predicate = self.keyword("a predicate", IntPredicate::from_keyword)?,
            Op::FCmp(predicate) => *predicate = self.keyword("a predicate", FloatPredicate::from_keyword)?,
            _ if self.eat("inrange") => self.skip_group("("),
            _ => {}
        }
        let data = match is_constant {
            true => self.parenthesized(|parser| parser.operands(op, true))?,
            false => self.operands(op, false)?,
        };
        Ok(Some(InstData { flags, ..data }))
    }

    pub(super) fn flags(&mut self) -> Flags {
        let lookup =
            |word: &str| Flags::KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|&(_, flag)| flag);
        std::iter::from_fn(|| self.eat_keyword(lookup)).collect()
    }

    pub(super) fn next_operand(&mut self) -> Result<Value> {
        self.expect(",")?;
        self.typed_value()
    }

    fn operands(&mut self, op: Op, is_constant: bool) -> Result<InstData> {
        if let Op::GetElementPtr(_) = op {
            return self.element_pointer();
        }
        let first = self.typed_value()?;
        let ty = self.type_of(first);
        Ok(match op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.expect(",")?;
                let second = if is_constant { self.typed_value()? } else { self.value(ty)? };
                let is_compare = !matches!(op, Op::Binary(_));
                let result = if is_compare { self.module.pool.types.shaped_like(Type::I1, ty) } else { ty };
                inst(op, result, &[first, second])
            }
            Op::Cast(_) => {
                self.expect("to")?;
                inst(op, self.ty()?, &[first])
            }
            Op::Select => {
                let (if_true, if_false) = (self.next_operand()?, self.next_operand()?);
                inst(op, self.type_of(if_true), &[first, if_true, if_false])
            }
            Op::ExtractElement => inst(op, self.module.pool.types.scalar(ty), &[first, self.next_operand()?]),
            Op::InsertElement => inst(op, ty, &[first, self.next_operand()?, self.next_operand()?]),
            Op::ShuffleVector(_) => self.shuffle(first)?,
            Op::ExtractValue(_) => {
                let (path, member) = self.path(ty)?;
                inst(Op::ExtractValue(path), member, &[first])
            }
            Op::InsertValue(_) => {
                let member = self.next_operand()?;
                inst(Op::InsertValue(self.path(ty)?.0), ty, &[first, member])
            }
            _ => inst(op, ty, &[first]),
        })
    }

    /// The indices into an aggregate, and the type that they lead to.
    fn path(&mut self, aggregate: Type) -> Result<(Box<[u32]>, Type)> {
        self.expect(",")?;
        let first = self.peek();
        let mut path = vec![self.unsigned()?];
        while self.eat_operand_comma() {
            path.push(self.unsigned()?);
        }
        let types = &self.module.pool.types;
        let missing = || self.error(first, format!("`{}` has no such member", types.spell(aggregate)));
        let member = types.member_at(aggregate, &path).ok_or_else(missing)?;
        Ok((path.into(), member))
    }

    fn shuffle(&mut self, first: Value) -> Result<InstData> {
        let second = self.next_operand()?;
        self.expect(",")?;
        let token = self.peek();
        let mask = self.typed_constant()?;
        let source = self.type_of(first);
        let pool = &mut self.module.pool;
        let count = pool.types.vector_count(pool.type_of(mask));
        let indices = count.and_then(|count| {
            let index_at = |at: u32| match pool.member(mask, at.into()).map(|member| &pool[member])? {
                &ConstantData::Bits(index) => u32::try_from(index).ok().map(Some),
                ConstantData::Undef | ConstantData::Poison => Some(None),
                _ => None,
            };
            (0..count).map(index_at).collect::<Option<Box<[_]>>>()
        });
        let indices = indices.ok_or_else(|| self.error(token, "a mask is a constant vector of `i32`"))?;
        self.expand(token, indices.len())?;
        let types = &mut self.module.pool.types;
        let ty = types.vector(types.scalar(source), indices.len() as u32);
        Ok(inst(Op::ShuffleVector(indices), ty, &[first, second]))
    }

    fn phi(&mut self) -> Result<InstData> {
        let flags = self.flags();
        let mut data = InstData { flags, ..inst(Op::Phi, self.ty()?, &[]) };
        let mut seen = FxHashMap::default();
        let mut has_more = self.at("[");
        while has_more {
            self.expect("[")?;
            let token = self.peek();
            let value = self.value(data.ty)?;
            self.expect(",")?;
            let block = self.block_name()?;
            self.expect("]")?;
            match seen.insert(block, value) {
                None => {
                    data.args.push(value);
                    data.blocks.push(block);
                }
                Some(earlier) if earlier == value => {}
                Some(_) => return Err(self.error(token, "the phi already has another value for this block")),
            }
            has_more = self.eat_operand_comma();
        }
        Ok(data)
    }

    fn branch(&mut self) -> Result<InstData> {
        if self.at("label") {
            return Ok(inst(Op::Br, Type::VOID, &[]).with_blocks(&[self.label()?]));
        }
        let mut data = inst(Op::CondBr, Type::VOID, &[self.typed_value()?]);
        for _ in 0..2 {
            self.expect(",")?;
            data.blocks.push(self.label()?);
        }
        Ok(data)
    }

    fn switch(&mut self) -> Result<InstData> {
        let mut data = inst(Op::Switch, Type::VOID, &[self.typed_value()?]);
        self.expect(",")?;
        data.blocks.push(self.label()?);
        self.expect("[")?;
        while !self.eat("]") {
            data.args.push(self.typed_constant()?.into());
            self.expect(",")?;
            data.blocks.push(self.label()?);
        }
        Ok(data)
    }

    /// An instruction for exceptions, variadic functions or computed jumps.
    fn rarity(&mut self, keyword: &str) -> Result<InstData> {
        if keyword == "landingpad" {
            let ty = self.ty()?;
            self.eat("cleanup");
            while self.eat("catch") || self.eat("filter") {
                self.typed_constant()?;
            }
            return Ok(inst(Op::Other(keyword.into()), ty, &[]));
        }
        let operand = self.typed_value()?;
        let mut data = inst(Op::OtherTerminator(keyword.into()), Type::VOID, &[operand]);
        if keyword != "resume" {
            self.expect(",")?;
            if keyword == "va_arg" {
                return Ok(inst(Op::Other(keyword.into()), self.ty()?, &[operand]));
            }
            self.expect("[")?;
            data.blocks = self.list("]", Self::label)?.into();
        }
        Ok(data)
    }

    /// Whether a value comes next, rather than a comma.
    pub(super) fn at_value(&self) -> bool {
        matches!(self.peek().kind, Kind::Local | Kind::Global | Kind::Word)
    }
}

/// The operation, with stand-ins for what its operands will tell.
fn computation_named(keyword: &str) -> Option<Op> {
    Some(match keyword {
        "icmp" => Op::ICmp(IntPredicate::Eq),
        "fcmp" => Op::FCmp(FloatPredicate::False),
        "getelementptr" => Op::GetElementPtr(Type::VOID),
        "select" => Op::Select,
        "fneg" => Op::FNeg,
        "freeze" => Op::Freeze,
        "extractelement" => Op::ExtractElement,
        "insertelement" => Op::InsertElement,
        "shufflevector" => Op::ShuffleVector(Box::default()),
        "extractvalue" => Op::ExtractValue(Box::default()),
        "insertvalue" => Op::InsertValue(Box::default()),
        _ => {
            return BinaryOp::from_keyword(keyword)
                .map(Op::Binary)
                .or(CastOp::from_keyword(keyword).map(Op::Cast));
        }
    })
}
