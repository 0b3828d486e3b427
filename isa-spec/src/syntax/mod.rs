//! The text form of one instruction.

use std::ops::Range;

use crate::{Inst, Target};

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
    _target: &'static Target,
    _expressions: &mut impl Expressions,
) -> Result<(Inst, Vec<Fixup>), SyntaxError> {
    Err(SyntaxError { span: 0..text.len(), message: "unknown instruction".into(), help: None })
}

/// Sets the address, once, and turns a numeric branch offset into an address. Call before `apply_fixup`.
pub(crate) fn place(inst: &mut Inst, address: u64) {
    inst.address = address;
}

/// Supplies a deferred value. For a branch, `value` is the address that it goes to.
pub(crate) fn apply_fixup(inst: &mut Inst, fixup: &Fixup, value: i64) -> Result<(), String> {
    inst.operands[usize::from(fixup.operand)].value = crate::Value::Const(value as u64);
    Ok(())
}
