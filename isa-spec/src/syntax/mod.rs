//! The text form of one instruction.
//!
//! Parsing has three steps: `statement` reads what is written, `fit` matches it to one encoding of its row,
//! and `rules` checks what involves several operands.

mod cursor;
mod fit;
mod mnemonic;
mod modifier;
mod operand;
mod print;
mod rules;
mod sample;
mod shape;
mod statement;
mod symbolic;

use std::ops::Range;

use crate::constant::fits;
use crate::{Constant, FormKind, Inst, Target, Value};
use cursor::Cursor;
pub(crate) use cursor::byte_set;
pub(crate) use modifier::Field;
pub(crate) use operand::is_register;
pub(crate) use shape::Shape;
use statement::Statement;

/// The assembler's expression parser, which knows the file's symbols.
pub(crate) trait Expressions {
    /// Parses the longest expression at the start of `text`; returns it and the bytes consumed.
    /// With `stop_at_bar`, a top-level `|` ends it.
    fn parse(&mut self, text: &str, stop_at_bar: bool) -> Result<(Evaluated, usize), SyntaxError>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Evaluated {
    Int(i64),
    Float(f64),
    /// The assembler's handle to a value known only after layout. It forces a literal.
    Deferred(u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    /// Bytes of the text given.
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl SyntaxError {
    fn new(span: Range<usize>, message: impl Into<String>) -> SyntaxError {
        SyntaxError { span, message: message.into(), help: None }
    }

    fn with_help(self, help: impl Into<String>) -> SyntaxError {
        SyntaxError { help: Some(help.into()), ..self }
    }
}

type Parsed<T> = Result<T, SyntaxError>;

/// An operand that waits for a deferred value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fixup {
    pub handle: u32,
    /// Where the 32-bit literal starts in the encoded instruction, for pc-relative relocations.
    pub literal_offset: u8,
    /// The index in `Inst::operands`.
    operand: u8,
}

/// Parses one statement, without label or comment. Leaves `address` and `line` zero.
pub(crate) fn parse_inst(
    text: &str,
    target: &'static Target,
    expressions: &mut impl Expressions,
) -> Result<(Inst, Vec<Fixup>), SyntaxError> {
    let mut cursor = Cursor::new(text, target, expressions);
    let (spec, suffix) = mnemonic::parse(&mut cursor)?;
    let mut statement = Statement::new(spec, &cursor);
    statement.read(&mut cursor)?;

    let (first, others) = match suffix.or(statement.implied_form()) {
        Some(form) => (form, &[][..]),
        None => (FormKind::Native, &FormKind::ALL[1..]),
    };
    let mut result = fit::fit(&statement, first);
    for &form in others.iter().filter(|&&form| spec.has_form(form, target)) {
        if result.is_ok() {
            break;
        }
        // VOP3 takes the most, so if it was given all its operands its objection is the one that matters.
        let attempt = fit::fit(&statement, form);
        if attempt.is_ok() || form == FormKind::E64 && statement.operands().len() == spec.operands().len() {
            result = attempt;
        }
    }
    result
}

/// Sets the address. A branch written as a number keeps its distance. Call before `apply_fixup`.
pub(crate) fn place(inst: &mut Inst, address: u64) {
    for operand in &mut inst.operands {
        if let Value::Address(destination) = &mut operand.value {
            *destination = destination.wrapping_sub(inst.address).wrapping_add(address);
        }
    }
    inst.address = address;
}

/// Supplies a deferred value. For a branch, `value` is the address that it goes to.
pub(crate) fn apply_fixup(inst: &mut Inst, fixup: &Fixup, value: i64) -> Result<(), String> {
    let operand = &mut inst.operands[usize::from(fixup.operand)];
    if let Value::Address(destination) = &mut operand.value {
        let distance = value.wrapping_sub(inst.address as i64).wrapping_sub(inst.size.into());
        if distance % 4 != 0 {
            return Err("the branch target is not at a multiple of 4 bytes".into());
        }
        if i16::try_from(distance / 4).is_err() {
            return Err(format!("the branch target is {distance} bytes away, and a branch reaches 128 KiB"));
        }
        *destination = value as u64;
    } else if fits(value, 32) {
        let literal = Constant::Literal(value as u32);
        (operand.constant, operand.value) = (Some(literal), Value::Const(literal.bits(operand.ty)));
    } else {
        return Err(format!("{value:#x} does not fit in a 32-bit literal"));
    }
    Ok(())
}
