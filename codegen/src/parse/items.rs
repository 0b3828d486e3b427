//! Top-level items: globals, aliases, functions and settings.

use super::body::Body;
use super::lexer::{Kind, Token};
use super::outline::ItemKind;
use super::{Known, Parser, Result};
use crate::ir::{AddressSpace, Constant, Function, FunctionId, Global, GlobalId, Linkage, Name, Param, Type};

const MAX_ALIAS_TOKENS: usize = 1024;

/// What comes before `global`, `alias` or a calling convention.
#[derive(Default)]
struct Prefix {
    linkage: Option<Linkage>,
    space: AddressSpace,
    is_externally_initialized: bool,
}

impl<'t> Parser<'_, 't> {
    pub(super) fn items(&mut self) -> Result<()> {
        self.number_symbols()?;
        for (index, item) in self.outline.items.iter().enumerate() {
            match (item.kind, self.known.get(&index)) {
                (ItemKind::Function, _) => {
                    let function = self.read_item(index, Self::function)?;
                    self.module.functions.push(Function { span: self.outline.span(item), ..function });
                }
                (_, Some(&Known::Variable(id))) => self.read_item(index, |parser| parser.variable(id))?,
                (ItemKind::Alias, None) => self.alias(index).map(drop)?,
                (ItemKind::Type, None) => self.type_definition(index).map(drop)?,
                (ItemKind::Attributes, None) => self.attribute_group(index).map(drop)?,
                (ItemKind::Metadata, _) => self.read_item(index, Self::metadata_definition)?,
                (ItemKind::Setting, _) => self.read_item(index, Self::setting)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives functions and variables their handles, so that anything can refer to them.
    fn number_symbols(&mut self) -> Result<()> {
        let mut function_count = 0;
        for (index, item) in self.outline.items.iter().enumerate() {
            if item.kind == ItemKind::Function {
                self.known.insert(index, Known::Function(FunctionId::from_u32(function_count)));
                function_count += 1;
            } else if item.kind == ItemKind::Variable {
                let global = self.read_at(item.tokens.start, |parser| Ok(parser.variable_head()?.0))?;
                self.known.insert(index, Known::Variable(self.module.globals.push(global)));
            }
        }
        Ok(())
    }

    fn setting(&mut self) -> Result<()> {
        if self.next().text == "module" {
            self.expect("asm")?;
            let line = self.string()?;
            self.module.assembly.push(line.into());
            return Ok(());
        }
        let is_triple = self.eat("triple");
        self.eat("datalayout");
        self.expect("=")?;
        let value = self.string()?;
        if is_triple {
            self.module.triple = Some(value.into());
        }
        Ok(())
    }

    fn prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix { linkage: self.eat_keyword(Linkage::from_keyword), ..Prefix::default() };
        loop {
            match self.peek().text {
                "addrspace" => prefix.space = self.address_space()?.unwrap_or_default(),
                "externally_initialized" => {
                    prefix.is_externally_initialized = self.eat("externally_initialized")
                }
                "dso_local" | "dso_preemptable" | "default" | "hidden" | "protected" | "dllimport"
                | "dllexport" | "thread_local" | "unnamed_addr" | "local_unnamed_addr" => {
                    self.next();
                    self.skip_group("(");
                }
                _ => return Ok(prefix),
            }
        }
    }

    /// A variable up to its initializer, and whether it has one.
    fn variable_head(&mut self) -> Result<(Global, bool)> {
        let name = self.next();
        self.next();
        let Prefix { linkage, space, is_externally_initialized } = self.prefix()?;
        let is_constant = self.eat("constant");
        if !is_constant {
            self.expect("global")?;
        }
        let ty = self.ty()?;
        let global = Global {
            name: name.name(),
            linkage: linkage.unwrap_or(Linkage::External),
            space,
            ty,
            initializer: None,
            is_constant,
            is_externally_initialized,
            align: self.module.pool.types.align(ty),
            line: name.line,
        };
        Ok((global, !matches!(linkage, Some(Linkage::External | Linkage::ExternWeak))))
    }

    fn variable(&mut self, id: GlobalId) -> Result<()> {
        let (mut global, has_initializer) = self.variable_head()?;
        if has_initializer {
            global.initializer = Some(self.constant(global.ty)?);
        }
        while self.eat(",") {
            if self.eat("align") {
                global.align = self.alignment()?;
            } else if self.at_attachment() {
                self.skip_attachment()?;
            } else {
                self.skip_property()?;
            }
        }
        self.function_attributes(false)?;
        self.module.globals[id] = global;
        Ok(())
    }

    /// Passes over the likes of `section "name"` and `comdat($name)`.
    fn skip_property(&mut self) -> Result<()> {
        self.token(Kind::Word, "a property such as `align`")?;
        self.skip_group("(");
        self.position += usize::from(self.peek().kind == Kind::String);
        Ok(())
    }

    pub(super) fn alias(&mut self, item: usize) -> Result<Constant> {
        self.known.insert(item, Known::InProgress);
        let (name, target) = self.read_item(item, |parser| {
            let name = parser.next().name();
            parser.next();
            parser.prefix()?;
            parser.keyword("`alias`", |word| matches!(word, "alias" | "ifunc").then_some(()))?;
            parser.spelled_type()?;
            parser.expect(",")?;
            let target = parser.alias_target()?;
            while parser.eat(",") {
                parser.skip_property()?;
            }
            Ok((name, target))
        })?;
        self.known.insert(item, Known::Alias(target, self.alias_size(item)?));
        self.module.aliases.push((name, target));
        Ok(target)
    }

    /// Whoever walks a constant sees each alias in it written out, however often it is there.
    fn alias_size(&self, item: usize) -> Result<usize> {
        let tokens = &self.outline.tokens[self.outline.items[item].tokens.clone()];
        let size_of = |token: &Token| match self.outline.find(*token).and_then(|item| self.known.get(&item)) {
            Some(&Known::Alias(_, size)) => size,
            _ => 1,
        };
        match tokens.iter().map(size_of).sum() {
            size @ ..=MAX_ALIAS_TOKENS => Ok(size),
            _ => Err(self.error(
                tokens[0],
                format!("the limit for an alias written out is {MAX_ALIAS_TOKENS} tokens"),
            )),
        }
    }

    fn alias_target(&mut self) -> Result<Constant> {
        // An expression stands here without its type, so it is read twice.
        let ty = match self.read_at(self.position, |parser| parser.computation(true))? {
            Some(expression) => expression.ty,
            None => self.ty()?,
        };
        self.constant(ty)
    }

    fn function(&mut self) -> Result<Function> {
        let first = self.next();
        self.body = Body::default();
        while self.at_attachment() {
            self.skip_attachment()?;
        }
        self.signature(first)?;
        self.function_properties()?;
        if first.text == "define" {
            self.blocks()?;
        }
        Ok(std::mem::take(&mut self.body).function)
    }

    fn signature(&mut self, first: Token) -> Result<()> {
        self.body.function.line = first.line;
        self.body.function.linkage = self.prefix()?.linkage.unwrap_or(Linkage::External);
        self.body.function.calling_conv = self.calling_conv()?;
        self.body.function.return_attributes = self.value_attributes(None)?;
        self.body.function.return_type = self.ty()?;
        self.body.function.name = self.token(Kind::Global, "the function's name")?.name();
        self.expect("(")?;
        self.list(")", Self::parameter).map(drop)
    }

    fn parameter(&mut self) -> Result<()> {
        if self.eat("...") {
            self.body.function.is_variadic = true;
            return Ok(());
        }
        let first = self.peek();
        let spelled = self.spelled_type()?;
        if spelled.ty == Type::VOID || spelled.is_function {
            return Err(self.error(first, "a parameter cannot have this type"));
        }
        let attributes = self.value_attributes(spelled.pointee)?;
        let name = (self.peek().kind == Kind::Local).then(|| self.next());
        self.define_param(name, Param { ty: spelled.ty, name: Name::default(), attributes })
    }

    fn function_properties(&mut self) -> Result<()> {
        self.prefix()?;
        loop {
            let more = self.function_attributes(false)?;
            let attributes = &mut self.body.function.attributes;
            attributes.keywords.extend(more.keywords);
            attributes.strings.extend(more.strings);
            let token = self.peek();
            match token.text {
                "section" | "partition" | "comdat" | "gc" => self.skip_property()?,
                "prefix" | "prologue" | "personality" => {
                    self.next();
                    self.typed_constant()?;
                }
                "!reqd_work_group_size" => {
                    let node = self.skip_attachment()?;
                    let size =
                        self.numbers_at(token, node)?.map(|size| u32::try_from(size).unwrap_or(u32::MAX));
                    self.body.function.required_group_size = Some(size);
                }
                _ if self.at_attachment() => self.skip_attachment().map(drop)?,
                _ => return Ok(()),
            }
        }
    }
}
