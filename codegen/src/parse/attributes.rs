//! Attributes and calling conventions.

use super::lexer::Kind;
use super::{Known, Parser, Result};
use crate::ir::{Attributes, CallingConv, FLOAT_CLASSES, Type, ValueAttributes};

/// Attributes of values that change nothing here.
const IGNORED: [&str; 20] = [
    "alignstack",
    "allocalign",
    "allocptr",
    "captures",
    "dead_on_return",
    "dead_on_unwind",
    "dereferenceable_or_null",
    "immarg",
    "inalloca",
    "initializes",
    "nest",
    "nocapture",
    "noext",
    "nofree",
    "preallocated",
    "returned",
    "swiftasync",
    "swifterror",
    "swiftself",
    "writable",
];

/// Words that can follow a function's attributes on the same line.
const AFTER_ATTRIBUTES: [&str; 17] = [
    "section",
    "partition",
    "comdat",
    "gc",
    "prefix",
    "prologue",
    "personality",
    "to",
    "define",
    "declare",
    "attributes",
    "ret",
    "br",
    "unreachable",
    "call",
    "tail",
    "store",
];

impl Parser<'_, '_> {
    /// `pointee` is what the value's type points to, which older IR leaves out of `byval` and `sret`.
    pub(super) fn value_attributes(&mut self, pointee: Option<Type>) -> Result<ValueAttributes> {
        let mut attributes = ValueAttributes::default();
        loop {
            let start = self.position;
            let token = self.next();
            match token.text {
                _ if token.kind == Kind::String => {
                    if self.eat("=") {
                        self.string()?;
                    }
                }
                "inreg" => attributes.inreg = true,
                "zeroext" => attributes.zeroext = true,
                "signext" => attributes.signext = true,
                "noalias" => attributes.noalias = true,
                "noundef" => attributes.noundef = true,
                "nonnull" => attributes.nonnull = true,
                "readnone" => attributes.readnone = true,
                "readonly" => attributes.readonly = true,
                "writeonly" => attributes.writeonly = true,
                "align" => attributes.align = Some(self.alignment()?),
                "dereferenceable" => attributes.dereferenceable = Some(self.parenthesized(Self::unsigned)?),
                "byval" => attributes.byval = Some(self.attribute_type(pointee)?),
                "byref" => attributes.byref = Some(self.attribute_type(pointee)?),
                "sret" => attributes.sret = Some(self.attribute_type(pointee)?),
                "elementtype" => attributes.elementtype = Some(self.attribute_type(pointee)?),
                "nofpclass" => attributes.nofpclass = self.parenthesized(Self::float_classes)?,
                "range" => attributes.ranges.push(self.parenthesized(|parser| {
                    let low = parser.typed_constant()?;
                    parser.expect(",")?;
                    Ok((low, parser.constant(parser.module.pool.type_of(low))?))
                })?),
                word if token.kind == Kind::Word && IGNORED.contains(&word) => self.skip_group("("),
                _ => {
                    self.position = start;
                    return Ok(attributes);
                }
            }
        }
    }

    fn attribute_type(&mut self, pointee: Option<Type>) -> Result<Type> {
        match pointee {
            Some(pointee) if !self.at("(") => Ok(pointee),
            _ => self.parenthesized(Self::ty),
        }
    }

    /// The number after `align`.
    pub(super) fn alignment(&mut self) -> Result<u64> {
        let first = self.peek();
        let align: u64 = if self.at("(") { self.parenthesized(Self::unsigned)? } else { self.unsigned()? };
        if align.is_power_of_two() && align <= 1 << 32 {
            return Ok(align);
        }
        Err(self.error(first, "an alignment is a power of two, up to 2^32"))
    }

    fn float_classes(&mut self) -> Result<u16> {
        if self.peek().kind == Kind::Integer {
            return self.unsigned();
        }
        let mut mask = 0;
        while !self.at(")") {
            mask |= self.keyword("a class of floats", |word| FLOAT_CLASSES.iter().find(|c| c.0 == word))?.1;
        }
        Ok(mask)
    }

    /// The attributes after a function's or a call's parentheses, or those in a group.
    pub(super) fn function_attributes(&mut self, is_in_group: bool) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            let token = self.peek();
            // New attributes come with every release, so any word counts that cannot start something else.
            let continues_line =
                token.line == self.previous().line && !AFTER_ATTRIBUTES.contains(&token.text);
            match token.kind {
                Kind::AttributeGroup if !is_in_group => {
                    self.next();
                    // LLVM takes a group that is not defined as empty.
                    if let Some(item) = self.outline.find(token) {
                        let group = self.attribute_group(item)?;
                        self.expand(token, group.keywords.len() + group.strings.len())?;
                        attributes.keywords.extend(group.keywords);
                        attributes.strings.extend(group.strings);
                    }
                }
                Kind::String => {
                    let key = self.string()?;
                    attributes.strings.push((key, if self.eat("=") { self.string()? } else { "".into() }));
                }
                Kind::Word if is_in_group || continues_line => {
                    self.next();
                    self.skip_group("(");
                    if self.eat("=") || token.text == "align" {
                        self.unsigned::<u64>()?;
                    } else {
                        attributes.keywords.push(self.text_from(token).into());
                    }
                }
                _ => return Ok(attributes),
            }
        }
    }

    pub(super) fn attribute_group(&mut self, item: usize) -> Result<Attributes> {
        if let Some(Known::Attributes(attributes)) = self.known.get(&item) {
            return Ok(attributes.clone());
        }
        let attributes = self.read_item(item, |parser| {
            parser.next();
            parser.token(Kind::AttributeGroup, "a group such as `#0`")?;
            parser.expect("=")?;
            parser.expect("{")?;
            let attributes = parser.function_attributes(true)?;
            parser.expect("}").map(|()| attributes)
        })?;
        self.known.insert(item, Known::Attributes(attributes.clone()));
        Ok(attributes)
    }

    pub(super) fn calling_conv(&mut self) -> Result<CallingConv> {
        if self.eat("cc") {
            return self.unsigned().map(numbered_convention);
        }
        let named = self.eat_keyword(|word| {
            let is_foreign =
                word.ends_with("cc") || ["spir_func", "ptx_kernel", "ptx_device"].contains(&word);
            let numbered = || word.strip_prefix("cc")?.parse().ok().map(numbered_convention);
            CallingConv::from_keyword(word)
                .or((word == "spir_kernel").then_some(CallingConv::Kernel))
                .or_else(numbered)
                .or(is_foreign.then_some(CallingConv::Foreign))
        });
        Ok(named.unwrap_or(CallingConv::C))
    }
}

fn numbered_convention(number: u32) -> CallingConv {
    match number {
        0 => CallingConv::C,
        8 => CallingConv::Fast,
        9 => CallingConv::Cold,
        76 | 91 => CallingConv::Kernel,
        87 => CallingConv::Vertex,
        88 => CallingConv::Geometry,
        89 => CallingConv::Pixel,
        90 => CallingConv::Compute,
        93 => CallingConv::Hull,
        95 => CallingConv::Local,
        96 => CallingConv::Export,
        100 => CallingConv::Gfx,
        _ => CallingConv::Foreign,
    }
}
