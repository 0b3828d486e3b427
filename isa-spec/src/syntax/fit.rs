//! Matching a statement to one encoding of its row.

use std::mem;

use super::cursor::integer_in;
use super::mnemonic::{SUFFIXES, on_another_chip};
use super::modifier::{Key, allowed, offset_range};
use super::operand::{Term, Written};
use super::shape::{Accepts, Shape};
use super::statement::Statement;
use super::{Evaluated, Fixup, Parsed, SyntaxError, rules};
use crate::constant::Number;
use crate::{
    Class, Constant, Dpp, Flag, Form, FormKind, Format, Generation, Inst, Modifiers, Operand, OperandSpec,
    Reg, RegFile, Role, Sdwa, Spec, Special, Target, Type, Unused, Value,
};

pub(super) fn fit(statement: &Statement, form: FormKind) -> Parsed<(Inst, Vec<Fixup>)> {
    let Statement { spec, target, .. } = *statement;
    check_form(statement, form)?;
    let mut modifiers = statement.settings.plain;
    let (omitted, written) = arrange(statement, form)?;
    let excess_offset = match spec.format {
        Format::Smem => smem_offset(statement, written.last().filter(|_| omitted.is_none()), &mut modifiers)?,
        _ => 0,
    };
    let has_base = written.last().is_some_and(|last| last.term != Term::Off);
    let shape = Shape { spec, form, target, modifiers: &modifiers, has_base };
    let base_size = shape.base_size();

    let returns_in_place = spec.has(Flag::Atomic) && modifiers.glc && !spec.format.is_flat();
    let mut operands = Vec::with_capacity(spec.operands().len() + usize::from(returns_in_place));
    let mut fixups = Vec::new();
    let mut remaining = written.iter();
    for slot in spec.operands() {
        let Some(written) = (omitted != Some(slot.role)).then(|| remaining.next()).flatten() else {
            operands.extend(implied(slot));
            continue;
        };
        if let Term::Number(Evaluated::Deferred(handle)) | Term::Literal(Evaluated::Deferred(handle)) =
            written.term
        {
            fixups.push(Fixup { handle, literal_offset: base_size, operand: operands.len() as u8 });
        }
        operands.push(operand(&shape, slot, written)?);
    }
    if let (1.., Some(offset)) = (excess_offset, operands.last_mut()) {
        offset.value = Value::Const(excess_offset);
    }
    if returns_in_place {
        operands.extend(returned_part(spec, &operands[0]));
    }

    let form = match form {
        FormKind::Native => Form::Native,
        FormKind::E64 => Form::E64,
        FormKind::Sdwa if allowed(spec, form, target).contains(Key::DstSel) => {
            Form::Sdwa(statement.settings.sdwa)
        }
        FormKind::Sdwa => Form::Sdwa(Sdwa { unused: Unused::Pad, ..statement.settings.sdwa }),
        FormKind::Dpp => {
            Form::Dpp(Dpp { bound_ctrl: mem::take(&mut modifiers.bound_ctrl), ..statement.settings.dpp })
        }
    };
    let mut inst = Inst { spec, form, operands, modifiers, address: 0, size: base_size, line: 0 };
    inst.size += if inst.literal().is_some() { 4 } else { 0 };
    let span_of = |role| {
        let index = spec
            .operands()
            .iter()
            .filter(|slot| Some(slot.role) != omitted)
            .position(|slot| slot.role == role);
        index.map_or(&statement.head, |index| &written[index].span).clone()
    };
    rules::check(&inst, statement, !fixups.is_empty(), &span_of)?;
    Ok((inst, fixups))
}

/// Checks that the chip has this form of the instruction, and that the form takes the modifiers.
fn check_form(statement: &Statement, form: FormKind) -> Parsed<()> {
    let Statement { spec, target, .. } = *statement;
    let on = |chip: &Target| Spec::find(spec.mnemonic, chip);
    if !spec.has_form(form, target) {
        let message =
            format!("`{}` has no `{}` form on {}", spec.mnemonic, SUFFIXES[form as usize], target.name);
        let error = SyntaxError::new(statement.head.clone(), message);
        return Err(on_another_chip(error, target, |chip| {
            on(chip).is_some_and(|spec| spec.has_form(form, chip))
        }));
    }
    let Some(key) = statement.keys.first_outside(allowed(spec, form, target)) else { return Ok(()) };
    let takes = |spec: &Spec, form, chip: &Target| {
        spec.has_form(form, chip) && allowed(spec, form, chip).contains(key)
    };
    if let Some(other) = FormKind::ALL.into_iter().find(|&form| takes(spec, form, target)) {
        let message = format!("the `{}` form does not take this modifier", SUFFIXES[form as usize]);
        return Err(statement
            .error_at(key, message)
            .with_help(format!("the `{}` form does", SUFFIXES[other as usize])));
    }
    let error = statement
        .error_at(key, format!("`{}` does not take this modifier on {}", spec.mnemonic, target.name));
    Err(on_another_chip(error, target, |chip| on(chip).is_some_and(|spec| takes(spec, form, chip))))
}

/// The operand that was left out, if any, and those that count.
fn arrange(statement: &Statement, form: FormKind) -> Parsed<(Option<Role>, &[Written])> {
    let (spec, written) = (statement.spec, statement.operands());
    let loads_to_lds = statement.settings.plain.lds && spec.has(Flag::MayLoadToLds);
    if written.len() == spec.operands().len() {
        // Before release 15, LLVM wrote an unused destination for loads to LDS.
        return Ok(if loads_to_lds { (Some(Role::Dst), &written[1..]) } else { (None, written) });
    }
    let masks = || spec.operands().iter().filter(|slot| slot.ty == Type::LaneMask).count();
    let is_optional = |slot: &&OperandSpec| match slot.ty {
        // Before gfx9 this would make `v_add_u32 v0, v1, v2`, written for gfx9, overwrite VCC unseen.
        _ if slot.role == Role::CarryOut && statement.target.generation < Generation::Gfx9 => false,
        Type::LaneMask => form == FormKind::Native && !spec.is_wide(form) && masks() == 1,
        _ if slot.role == Role::Dst => loads_to_lds || spec.has(Flag::Atomic) && spec.format.is_flat(),
        _ => matches!(slot.class, Class::OptionalImm16 | Class::SmemOffset),
    };
    match spec.operands().iter().find(is_optional) {
        Some(slot) if written.len() + 1 == spec.operands().len() => Ok((Some(slot.role), written)),
        _ => Err(statement.wrong_count(0..written.last().map_or(&statement.head, |last| &last.span).end)),
    }
}

/// What stands in for an operand that was left out.
fn implied(slot: &OperandSpec) -> Option<Operand> {
    match slot.class {
        Class::Sgpr => Some(Operand::new(slot.role, slot.ty, Value::Reg(Reg::VCC))),
        Class::OptionalImm16 | Class::SmemOffset => Some(Operand::new(slot.role, slot.ty, Value::Const(0))),
        _ => None,
    }
}

/// The part of an atomic's data that it overwrites with the old value.
fn returned_part(spec: &Spec, data: &Operand) -> Option<Operand> {
    let Value::Reg(reg) = data.value else { return None };
    let count = if spec.has(Flag::CompareSwap) { reg.count / 2 } else { reg.count };
    let ty = if count == 1 { Type::B32 } else { Type::B64 };
    Some(Operand::new(Role::Dst, ty, Value::Reg(Reg { count, ..reg })))
}

/// Moves a number written as the offset operand into the modifiers, in bytes. Returns what does not fit there.
fn smem_offset(statement: &Statement, written: Option<&Written>, modifiers: &mut Modifiers) -> Parsed<u64> {
    modifiers.both_offsets = written.is_some() && statement.keys.contains(Key::Offset);
    let Some(Written { term: Term::Number(value), span, .. }) = written else { return Ok(0) };
    if modifiers.both_offsets {
        return Err(statement.error_at(Key::Offset, "`offset` can only be added to a register"));
    }
    let in_dwords = statement.target.generation < Generation::Gfx8;
    let (what, unit) = if in_dwords { ("the offset, in dwords,", 4) } else { ("the offset", 1) };
    let offset = integer_in(*value, what, offset_range(statement.spec, statement.target));
    let bytes = unit * offset.map_err(|message| SyntaxError::new(span.clone(), message))?;
    modifiers.offset = bytes.min(i64::from(i32::MAX & !3)) as i32;
    Ok((bytes - i64::from(modifiers.offset)) as u64)
}

fn operand(shape: &Shape, slot: &OperandSpec, written: &Written) -> Parsed<Operand> {
    let error = |message: String| SyntaxError::new(written.span.clone(), message);
    let mut operand = Operand::new(slot.role, slot.ty, Value::Off);
    if let Some(index) = slot.role.source_index().filter(|_| shape.spec.has(Flag::MixedPrecision)) {
        operand.ty = if shape.modifiers.op_sel_hi >> index & 1 != 0 { Type::F16 } else { Type::F32 };
    }
    let (accepts, widths) = (shape.accepts(slot), shape.widths(slot));
    let is_constant =
        matches!(written.term, Term::Number(_) | Term::Literal(_)) && (accepts.inline || accepts.literal);
    let has_sign = written.neg || written.abs;
    let folds_sign = has_sign
        && is_constant
        && (slot.ty.is_float() || shape.spec.has(Flag::NegAbsBits))
        && shape.form == FormKind::Native
        && shape.spec.has(Flag::E64);
    if (has_sign && !folds_sign) || written.sext {
        let (takes_sign, takes_sext) = shape.source_modifiers(slot);
        if has_sign && !takes_sign || written.sext && (!takes_sext || has_sign) {
            return Err(error(format!(
                "this operand cannot take {} here",
                if written.sext { "`sext`" } else { "`-x` or `|x|`" }
            )));
        }
        (operand.neg, operand.abs, operand.sext) = (written.neg, written.abs, written.sext);
    }
    operand.value = match written.term {
        Term::Reg(reg) if shape.fixes_to_vcc(slot) && reg != Reg::VCC => {
            return Err(
                error("expected `vcc`".into()).with_help("only the `_e64` form takes other registers here")
            );
        }
        Term::Reg(reg) if accepts.file(reg.file) && widths.contains(&reg.count) => Value::Reg(reg),
        Term::Off if widths.contains(&0) => Value::Off,
        Term::Special(Special::LdsDirect) if accepts.lds_direct => Value::Special(Special::LdsDirect),
        Term::Special(special) if accepts.special && special != Special::LdsDirect => Value::Special(special),
        Term::Number(value) | Term::Literal(value) if is_constant => {
            let constant = constant(shape, slot, written, value, folds_sign)?;
            operand.constant = Some(constant);
            Value::Const(constant.bits(operand.ty))
        }
        Term::Number(value) if let Some(field) = field(slot.class, value) => field.map_err(error)?,
        _ => return Err(mismatch(shape, slot, written)),
    };
    Ok(operand)
}

/// The value of an operand that is a field of the encoding, if this class is one.
fn field(class: Class, value: Evaluated) -> Option<Result<Value, String>> {
    use Class::*;
    let range = match (class, value) {
        (SmemOffset, _) => return Some(Ok(Value::Const(0))),
        (Branch, Evaluated::Deferred(_)) => return Some(Ok(Value::Address(0))),
        (GprIndexMode, _) => 0..=15,
        (Imm7, _) => 0..=127,
        (Imm16 | Branch | WaitCounts, _) => -0x8000..=0xffff,
        (
            UnsignedImm16 | OptionalImm16 | HardwareReg | Message | Attribute | InterpParameter
            | ExportTarget,
            _,
        ) => 0..=0xffff,
        _ => return None,
    };
    Some(integer_in(value, "this operand", range).map(|number| match class {
        Branch => Value::Address((4 + 4 * i64::from(number as i16)) as u64),
        _ => Value::Const((number as u16).into()),
    }))
}

fn constant(
    shape: &Shape,
    slot: &OperandSpec,
    written: &Written,
    value: Evaluated,
    folds_sign: bool,
) -> Parsed<Constant> {
    let error = |message: String| SyntaxError::new(written.span.clone(), message);
    let accepts = shape.accepts(slot);
    let mut number = match value {
        Evaluated::Int(value) => Some(Number::from_int(value, slot.ty).map_err(error)?),
        Evaluated::Float(value) => Some(Number::from_float(value, slot.ty).map_err(error)?),
        Evaluated::Deferred(_) => None,
    };
    if folds_sign {
        let signed = number.and_then(|number| number.with_sign(written.abs, written.neg));
        number = Some(signed.ok_or_else(|| error("this constant cannot take `-x` or `|x|` here".into()))?);
    }
    let may_inline = accepts.inline && matches!(written.term, Term::Number(_));
    match number.filter(|_| may_inline).and_then(|number| number.inline(shape.target)) {
        Some(inline) => Ok(inline),
        None if accepts.literal => number.map_or(Ok(Constant::Literal(0)), |number| number.literal().map_err(error)),
        None if number.is_none() => Err(error("expected a register or an inline constant, not a symbol".into())
            .with_help("a label or an undefined symbol needs a literal, which this operand cannot be")),
        None => Err(error("this operand cannot be a literal".into()).with_help(
            "move the value to a register first; only -16 to 64 and plus or minus 0.5, 1.0, 2.0 and 4.0 fit inline",
        )),
    }
}

impl Accepts {
    fn file(&self, file: RegFile) -> bool {
        match file {
            RegFile::Scalar => self.sgpr,
            RegFile::Vector => self.vgpr,
            RegFile::Accumulator => self.agpr,
        }
    }
}

/// Says what an operand should have been.
fn mismatch(shape: &Shape, slot: &OperandSpec, written: &Written) -> SyntaxError {
    let accepts = shape.accepts(slot);
    let (least, most) = shape.widths(slot).into_inner();
    let files = [(accepts.vgpr, "VGPR"), (accepts.agpr, "AGPR"), (accepts.sgpr, "SGPR")];
    let registers = files.iter().filter(|(accepted, _)| *accepted && most > 0).map(|(_, file)| match most {
        1 => format!("one {file}"),
        _ if least == most => format!("{most} {file}s"),
        _ => format!("{least} to {most} {file}s"),
    });
    let mut choices: Vec<String> = registers.collect();
    let is_field = field(slot.class, Evaluated::Int(0)).is_some();
    let others = [
        (least == 0, "`off`"),
        (accepts.literal, "a constant"),
        (accepts.inline && !accepts.literal, "an inline constant"),
        (is_field, "a number"),
    ];
    choices.extend(others.iter().filter(|(accepted, _)| *accepted).map(|(_, name)| name.to_string()));
    let error = SyntaxError::new(written.span.clone(), format!("expected {}", choices.join(" or ")));
    let help = match (shape.spec.format, slot.role) {
        (Format::Mubuf | Format::Mtbuf, Role::Address) => {
            "`offen` and `idxen` each take one VGPR, and `addr64` two"
        }
        (Format::Global, Role::Address) => "the address is two VGPRs with `off`, or one with a scalar base",
        (Format::Scratch, Role::Address) => "the address is either a VGPR or an SGPR, and the other is `off`",
        (Format::Mimg, Role::Dst | Role::Data0) => {
            "`dmask`, `d16` and `tfe` decide how many registers the data takes"
        }
        (Format::Vop2 | Format::Vopc, Role::Src1)
            if shape.form == FormKind::Native && slot.class == Class::Source =>
        {
            "in the `_e32` form, only the first source can be a scalar register or a constant"
        }
        _ => return error,
    };
    error.with_help(help)
}
