//! Calls.

use super::instruction::inst;
use super::lexer::Kind;
use super::{Parser, Result};
use crate::ir::{
    Annotations, Callee, CallingConv, CastOp, ConstantData, InlineAsm, InstData, Intrinsic, Op, Type, Value,
    ValueAttributes,
};

impl Parser<'_, '_> {
    pub(super) fn call(&mut self) -> Result<InstData> {
        let flags = self.flags();
        let calling_conv = self.calling_conv()?;
        let result = self.value_attributes(None)?;
        let space = self.address_space()?.unwrap_or_default();
        let pointer_type = self.module.pool.types.pointer(space);
        let ty = self.spelled_type()?.ty;
        let (op, pointer) = self.callee(calling_conv, pointer_type)?;
        self.expect("(")?;
        let (args, mut arg_attributes): (Vec<_>, Vec<_>) =
            self.list(")", Self::argument)?.into_iter().flatten().unzip();
        if arg_attributes.iter().all(|attributes| *attributes == ValueAttributes::default()) {
            arg_attributes = Vec::new();
        }
        let attributes = self.function_attributes(false)?;
        // Operand bundles.
        self.skip_group("[");
        let annotations = Annotations { result, args: arg_attributes, attributes, ..Annotations::default() };
        let annotations = (annotations != Annotations::default()).then(|| Box::new(annotations));
        let mut data = InstData { flags, annotations, ..inst(op, ty, &args) };
        data.args.extend(pointer);
        Ok(data)
    }

    /// The operation, and the pointer if the call is indirect.
    fn callee(&mut self, calling_conv: CallingConv, pointer_type: Type) -> Result<(Op, Option<Value>)> {
        let token = self.peek();
        if self.eat("asm") {
            return Ok((Op::Call(Callee::Asm(self.inline_asm()?.into()), calling_conv), None));
        }
        // Intrinsics need no declaration.
        if token.kind == Kind::Global && token.text.trim_start_matches(['@', '"']).starts_with("llvm.") {
            return Ok((Op::Intrinsic(Intrinsic::new(&self.next().name())), None));
        }
        let pointer = self.value(pointer_type)?;
        let pool = &self.module.pool;
        let mut target = pointer.as_constant().map(|constant| &pool[constant]);
        while let Some(ConstantData::Expr { op: Op::Cast(CastOp::BitCast), args, .. }) = target {
            target = Some(&pool[args[0]]);
        }
        Ok(match target {
            Some(&ConstantData::Function(id)) => (Op::Call(Callee::Function(id), calling_conv), None),
            _ => (Op::Call(Callee::Indirect, calling_conv), Some(pointer)),
        })
    }

    fn inline_asm(&mut self) -> Result<InlineAsm> {
        let has_side_effects = self.eat("sideeffect");
        for keyword in ["alignstack", "inteldialect", "unwind"] {
            self.eat(keyword);
        }
        let text = self.string()?.into();
        self.expect(",")?;
        Ok(InlineAsm { text, constraints: self.string()?.into(), has_side_effects })
    }

    /// `None` for the `...` of a forwarding call.
    fn argument(&mut self) -> Result<Option<(Value, ValueAttributes)>> {
        if self.eat("...") {
            return Ok(None);
        }
        let is_metadata = self.at("metadata");
        let spelled = self.spelled_type()?;
        let attributes = self.value_attributes(spelled.pointee)?;
        let value = if is_metadata {
            let name = self.metadata_argument()?;
            self.module.pool.intern(spelled.ty, ConstantData::Metadata(name)).into()
        } else {
            self.value(spelled.ty)?
        };
        Ok(Some((value, attributes)))
    }

    /// `invoke` or `callbr`.
    pub(super) fn call_with_successors(&mut self, keyword: &str) -> Result<InstData> {
        let mut data = InstData { op: Op::OtherTerminator(keyword.into()), ..self.call()? };
        self.expect("to")?;
        data.blocks.push(self.label()?);
        if self.eat("unwind") {
            data.blocks.push(self.label()?);
        } else {
            self.expect("[")?;
            data.blocks.extend(self.list("]", Self::label)?);
        }
        Ok(data)
    }
}
