//! Writing an instruction as LLVM does.

use std::fmt::{self, Display, Formatter};

use super::mnemonic::SUFFIXES;
use super::{modifier, symbolic};
use crate::constant::{Inline, Number};
use crate::{
    Class, Constant, Flag, Form, Format, Generation, Inst, Operand, OperandSpec, Target, Type, Value,
};

impl Inst {
    /// The instruction as text that assembles back to it. A branch shows its distance in words.
    pub fn display<'a>(&'a self, target: &'a Target) -> impl Display + 'a {
        Printer { inst: self, target, label: None }
    }

    /// Like [`Inst::display`], but a branch shows `label` as where it goes, and a literal as its value.
    pub fn display_with_label<'a>(&'a self, target: &'a Target, label: &'a str) -> impl Display + 'a {
        Printer { inst: self, target, label: Some(label) }
    }
}

pub(super) fn signed_hex(value: i64) -> String {
    format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

struct Printer<'a> {
    inst: &'a Inst,
    target: &'a Target,
    label: Option<&'a str>,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Inst { spec, form, .. } = *self.inst;
        f.write_str(spec.mnemonic)?;
        if form != Form::Native || spec.has(Flag::E64) && !spec.operands().is_empty() {
            f.write_str(SUFFIXES[form.kind() as usize])?;
        }
        let mut separator = " ";
        for slot in spec.operands() {
            let Some(operand) = self.inst.operand(slot.role) else { continue };
            if slot.class == Class::OptionalImm16 && operand.value == Value::Const(0) {
                continue;
            }
            f.write_str(separator)?;
            self.operand(f, slot, operand)?;
            separator = if slot.class == Class::ExportTarget { " " } else { ", " };
        }
        modifier::print(f, self.inst, self.target)
    }
}

impl Printer<'_> {
    fn operand(&self, f: &mut Formatter, slot: &OperandSpec, operand: &Operand) -> fmt::Result {
        let (open, close) = match (operand.neg, operand.abs) {
            _ if operand.sext => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            // A minus would be read as part of the number.
            (true, false) if operand.constant.is_some() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) => ("", ""),
        };
        f.write_str(open)?;
        match (operand.value, operand.constant) {
            (_, Some(Constant::Literal(_))) if let Some(label) = self.label => f.write_str(label),
            (_, Some(constant)) => self.constant(f, slot, constant),
            (Value::Reg(reg), _) => reg.fmt(f),
            (Value::Special(special), _) => write!(f, "{special}"),
            (Value::Off, _) => f.write_str("off"),
            (Value::Address(address), _) => match self.label {
                Some(label) => f.write_str(label),
                None => write!(f, "{}", self.inst.branch_field(address) as i16),
            },
            (Value::Const(value), _) => self.field(f, slot.class, value as u16),
        }?;
        f.write_str(close)
    }

    fn field(&self, f: &mut Formatter, class: Class, value: u16) -> fmt::Result {
        let offset = self.inst.constant_offset();
        match class {
            Class::SmemOffset if self.target.generation < Generation::Gfx8 => {
                write!(f, "{:#x}", offset / 4)
            }
            Class::SmemOffset => f.write_str(&signed_hex(offset)),
            Class::OptionalImm16 => write!(f, "{value}"),
            Class::Imm16 | Class::UnsignedImm16 if self.inst.spec.format == Format::Sopk => {
                write!(f, "{value:#x}")
            }
            _ => symbolic::print(f, class, value, self.target),
        }
    }

    fn constant(&self, f: &mut Formatter, slot: &OperandSpec, constant: Constant) -> fmt::Result {
        let word = match constant {
            Constant::Literal(word) => word,
            Constant::Inline(code) => {
                return match Inline::of(code) {
                    Inline::Int(value) => write!(f, "{value}"),
                    Inline::Float(_, value) if matches!(slot.ty, Type::B64 | Type::I64 | Type::F64) => {
                        write!(f, "{value:?}")
                    }
                    Inline::Float(value, _) => write!(f, "{value:?}"),
                };
            }
        };
        if self.inst.spec.format == Format::Sopk && (-16..=64).contains(&(word as i32)) {
            return write!(f, "{}", word as i32);
        }
        let word = if slot.ty.bits() == 16 { word & 0xffff } else { word };
        let inlines =
            Number::from_int(word.into(), slot.ty).is_ok_and(|number| number.inline(self.target).is_some());
        if inlines && slot.class != Class::Literal {
            write!(f, "lit({word:#x})")
        } else {
            write!(f, "{word:#x}")
        }
    }
}
