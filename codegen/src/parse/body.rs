//! A function's blocks and local names.

use rustc_hash::FxHashMap;
use smol_str::ToSmolStr;

use super::lexer::{Kind, Token};
use super::{Parser, Result};
use crate::ir::{Block, BlockData, CallingConv, Function, InstData, Name, Op, Param, Type, Value};
use crate::verify::check_function;

#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(Block),
}

/// The function being read. What is used before its definition gets its handle at that use.
pub(super) struct Body<'t> {
    pub function: Function,
    /// Each name, with its first use while it is not yet defined.
    locals: FxHashMap<Name, (Local, Option<Token<'t>>)>,
    /// The number that the next unnamed value or block takes.
    next_number: u64,
}

impl Default for Body<'_> {
    fn default() -> Self {
        Self {
            function: Function::new(Name::default(), CallingConv::C),
            locals: FxHashMap::default(),
            next_number: 0,
        }
    }
}

impl<'t> Parser<'_, 't> {
    pub(super) fn blocks(&mut self) -> Result<()> {
        self.expect("{")?;
        self.block()?;
        while !self.eat("}") {
            if self.at("uselistorder") {
                while !self.at("{") && self.peek().kind != Kind::End {
                    self.next();
                }
                self.skip_group("{");
            } else {
                self.block()?;
            }
        }
        let undefined = self.body.locals.values().filter_map(|&(_, first_use)| first_use);
        if let Some(name) = undefined.min_by_key(|token| token.start) {
            return Err(self.undefined(name));
        }
        check_function(&self.body.function, &self.module.pool).map_err(|flaw| {
            let line = self.body.function[flaw.inst].line;
            let tokens = &self.outline.tokens;
            self.error(tokens[tokens.partition_point(|token| token.line < line)], flaw.message)
        })
    }

    fn block(&mut self) -> Result<()> {
        let label = (self.peek().kind == Kind::Label).then(|| self.next());
        let block = self.define_block(label)?;
        loop {
            if self.at("}") || self.peek().kind == Kind::Label {
                return Err(self.expected("a terminator such as `br` or `ret`"));
            }
            if self.peek().kind == Kind::DebugRecord {
                self.next();
                self.skip_group("(");
                continue;
            }
            let first = self.peek();
            let name = (first.kind == Kind::Local).then(|| self.next());
            if name.is_some() {
                self.expect("=")?;
            }
            let mut data = InstData { line: first.line, ..self.instruction()? };
            self.instruction_attachments(&mut data)?;
            let is_last = data.op.is_terminator();
            if name.is_some() || !data.op.intrinsic().is_some_and(|name| name.starts_with("llvm.dbg.")) {
                self.define_inst(name, block, data)?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// The name that a definition takes, and what earlier uses have made of it.
    fn claim(&mut self, token: Option<Token>) -> Result<(Name, Option<(Local, Token<'t>)>)> {
        let name = token.map_or_else(|| self.body.next_number.to_smolstr(), |token| token.name());
        if let Ok(number) = name.parse::<u32>() {
            self.body.next_number = u64::from(number) + 1;
        }
        match self.body.locals.get(&name) {
            Some((_, None)) => {
                Err(self.error(token.unwrap_or(self.previous()), format!("`%{name}` is defined twice")))
            }
            used => Ok((name, used.and_then(|&(local, first_use)| Some((local, first_use?))))),
        }
    }

    pub(super) fn define_param(&mut self, token: Option<Token>, param: Param) -> Result<()> {
        let (name, _) = self.claim(token)?;
        let value = Value::Param(self.body.function.params.len() as u32);
        self.body.locals.insert(name.clone(), (Local::Value(value), None));
        self.body.function.params.push(Param { name, ..param });
        Ok(())
    }

    fn define_block(&mut self, label: Option<Token>) -> Result<Block> {
        let (name, used) = self.claim(label)?;
        let block = match used {
            Some((Local::Block(block), _)) => block,
            Some((_, first_use)) => return Err(self.error(first_use, "this is a block, not a value")),
            None => self.body.function.blocks.push(BlockData::default()),
        };
        self.body.locals.insert(name.clone(), (Local::Block(block), None));
        self.body.function[block].name = name;
        self.body.function.layout.push(block);
        Ok(block)
    }

    fn define_inst(&mut self, token: Option<Token>, block: Block, data: InstData) -> Result<()> {
        if data.ty == Type::VOID {
            self.body.function.append(block, data);
            return token
                .map_or(Ok(()), |token| Err(self.error(token, "this instruction has no result to name")));
        }
        let (name, used) = self.claim(token)?;
        let data = InstData { name: name.clone(), ..data };
        let inst = match used {
            Some((Local::Value(Value::Inst(inst)), first_use)) => {
                self.require_type(first_use, data.ty, self.body.function[inst].ty)?;
                self.body.function[inst] = data;
                inst
            }
            Some((_, first_use)) => return Err(self.error(first_use, "this is a value, not a block")),
            None => self.body.function.insts.push(data),
        };
        self.body.locals.insert(name, (Local::Value(inst.into()), None));
        self.body.function[block].insts.push(inst);
        Ok(())
    }

    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if self.peek().kind != Kind::Local || ty == Type::VOID {
            return self.constant(ty).map(Value::from);
        }
        let token = self.next();
        let Body { function, locals, .. } = &mut self.body;
        let (local, _) = locals.entry(token.name()).or_insert_with(|| {
            let placeholder = function.insts.push(InstData::new(Op::Unreachable, ty, &[], token.line));
            (Local::Value(placeholder.into()), Some(token))
        });
        match *local {
            Local::Value(value) => self.require_type(token, self.type_of(value), ty).map(|()| value),
            Local::Block(_) => Err(self.error(token, "this is a block, not a value")),
        }
    }

    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.body.function.type_of(&self.module.pool, value)
    }

    pub(super) fn block_name(&mut self) -> Result<Block> {
        let token = self.token(Kind::Local, "the name of a block")?;
        let Body { function, locals, .. } = &mut self.body;
        let entry = locals.entry(token.name());
        match entry
            .or_insert_with(|| (Local::Block(function.blocks.push(BlockData::default())), Some(token)))
            .0
        {
            Local::Block(block) => Ok(block),
            Local::Value(_) => Err(self.error(token, "this is a value, not a block")),
        }
    }

    pub(super) fn label(&mut self) -> Result<Block> {
        self.expect("label")?;
        self.block_name()
    }
}
