//! The little metadata that bears on what code means.

use super::lexer::{Kind, Token};
use super::{Parser, Result};
use crate::ir::{Annotations, Constant, InstData, Name, Type};

pub(super) enum Operand {
    Constant(Constant),
    String(Name),
    /// Where a node, or a reference to one, starts.
    Node(usize),
    Null,
}

impl Parser<'_, '_> {
    /// Passes over a node, or a reference to one.
    fn skip_node(&mut self) -> Result<()> {
        self.eat("distinct");
        if self.at("!") && self.peek_second().text == "{" {
            self.next();
            self.skip_group("{");
        } else {
            self.token(Kind::Metadata, "metadata")?;
            self.skip_group("(");
        }
        Ok(())
    }

    /// The operands of the tuple that starts, or is referred to, at a token. Other nodes have none.
    fn tuple_at(&mut self, position: usize) -> Result<Vec<Operand>> {
        let token = self.outline.tokens[position];
        let is_reference = token.kind == Kind::Metadata && self.outline.tokens[position + 1].text != "(";
        let start =
            if is_reference { self.outline.items[self.find_item(token)?].tokens.start + 2 } else { position };
        self.read_at(start, |parser| {
            parser.eat("distinct");
            if !(parser.eat("!") && parser.eat("{")) {
                return Ok(Vec::new());
            }
            let operands = parser.list("}", Self::metadata_operand)?;
            parser.expand(token, parser.position - start).map(|()| operands)
        })
    }

    fn metadata_operand(&mut self) -> Result<Operand> {
        let position = self.position;
        if self.eat("null") {
            Ok(Operand::Null)
        } else if self.at("!") && self.peek_second().kind == Kind::String {
            self.next();
            self.string().map(Operand::String)
        } else if self.peek().text.starts_with('!') || self.at("distinct") {
            self.skip_node().map(|()| Operand::Node(position))
        } else {
            self.typed_constant().map(Operand::Constant)
        }
    }

    /// What follows `metadata` among a call's arguments, by its first string.
    pub(super) fn metadata_argument(&mut self) -> Result<Name> {
        if !self.peek().text.starts_with('!') {
            return self.typed_value().map(|_| Name::default());
        }
        let operands = match self.metadata_operand()? {
            Operand::Node(position) => self.tuple_at(position)?,
            operand => vec![operand],
        };
        let mut strings =
            operands.into_iter().filter_map(|o| if let Operand::String(s) = o { Some(s) } else { None });
        Ok(strings.next().unwrap_or_default())
    }

    pub(super) fn at_attachment(&self) -> bool {
        self.peek().kind == Kind::Metadata && self.peek_second().text != "="
    }

    /// Passes over `!kind !node`, and returns where the node starts.
    pub(super) fn skip_attachment(&mut self) -> Result<usize> {
        self.token(Kind::Metadata, "metadata")?;
        let node = self.position;
        self.skip_node().map(|()| node)
    }

    /// The constants in the node of an attachment, which must be `count` numbers, or any number of pairs.
    fn constants_at(&mut self, kind: Token, node: usize, count: Option<usize>) -> Result<Vec<Constant>> {
        let operands = self.tuple_at(node)?;
        let constant = |operand: &Operand| if let &Operand::Constant(c) = operand { Some(c) } else { None };
        let constants: Option<Vec<_>> = operands.iter().map(constant).collect();
        let is_complete =
            |found: &Vec<_>| count.map_or(found.len().is_multiple_of(2), |count| found.len() == count);
        constants
            .filter(is_complete)
            .ok_or_else(|| self.error(kind, format!("`{}` has the wrong operands", kind.text)))
    }

    pub(super) fn numbers_at<const N: usize>(&mut self, kind: Token, node: usize) -> Result<[u64; N]> {
        let mut numbers = [0; N];
        for (number, constant) in numbers.iter_mut().zip(self.constants_at(kind, node, Some(N))?) {
            let bits = self.module.pool.as_bits(constant.into());
            *number = bits.ok_or_else(|| self.error(kind, format!("`{}` takes numbers", kind.text)))?;
        }
        Ok(numbers)
    }

    pub(super) fn instruction_attachments(&mut self, inst: &mut InstData) -> Result<()> {
        while self.eat(",") {
            let kind = self.peek();
            let node = self.skip_attachment()?;
            let is_marker =
                matches!(kind.text, "!invariant.load" | "!nontemporal") || kind.text.starts_with("!amdgpu.");
            if is_marker {
                inst.annotations.get_or_insert_default().metadata.push(kind.name());
            } else if matches!(
                kind.text,
                "!range" | "!noundef" | "!nonnull" | "!align" | "!dereferenceable" | "!fpmath"
            ) {
                self.annotate(kind, node, inst.ty, inst.annotations.get_or_insert_default())?;
            }
        }
        Ok(())
    }

    fn annotate(&mut self, kind: Token, node: usize, ty: Type, annotations: &mut Annotations) -> Result<()> {
        let result = &mut annotations.result;
        match kind.text {
            "!noundef" => result.noundef = true,
            "!nonnull" => result.nonnull = true,
            "!align" => {
                result.align = Some(self.numbers_at::<1>(kind, node)?[0]).filter(|a| a.is_power_of_two())
            }
            "!dereferenceable" => result.dereferenceable = Some(self.numbers_at::<1>(kind, node)?[0]),
            "!fpmath" => {
                annotations.fpmath = Some(f32::from_bits(self.numbers_at::<1>(kind, node)?[0] as u32))
            }
            _ => {
                let bounds = self.constants_at(kind, node, None)?;
                for &bound in &bounds {
                    self.require_type(
                        kind,
                        self.module.pool.type_of(bound),
                        self.module.pool.types.scalar(ty),
                    )?;
                }
                result.ranges = bounds.chunks(2).map(|pair| (pair[0], pair[1])).collect();
            }
        }
        Ok(())
    }

    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        let position = self.position;
        let name = self.next();
        self.next();
        self.skip_node()?;
        if name.text != "!llvm.module.flags" {
            return Ok(());
        }
        for flag in self.tuple_at(position + 2)? {
            if let Operand::Node(node) = flag
                && let [_, Operand::String(key), Operand::Constant(value)] = &self.tuple_at(node)?[..]
                && let Some(value) = self.module.pool.as_bits((*value).into())
            {
                self.module.flags.push((key.clone(), value));
            }
        }
        Ok(())
    }
}
