//! The restrictions that involve more than one operand or modifier.

use std::ops::Range;

use super::modifier::Key;
use super::statement::Statement;
use super::{Parsed, SyntaxError};
use crate::{
    Class, Constant, DppControl, Feature, Flag, Form, Format, Implicit, Inst, Operand, Reg, RegFile, Role,
    Select, Special, Type, Value,
};

struct Rules<'a> {
    inst: &'a Inst,
    statement: &'a Statement,
    span_of: &'a dyn Fn(Role) -> Range<usize>,
}

/// `is_deferred` says that a literal's value is not yet known.
pub(super) fn check(
    inst: &Inst,
    statement: &Statement,
    is_deferred: bool,
    span_of: &dyn Fn(Role) -> Range<usize>,
) -> Parsed<()> {
    let rules = Rules { inst, statement, span_of };
    match inst.spec.format {
        Format::Sop2 | Format::Sopc => rules.one_literal(is_deferred),
        Format::Sop1 | Format::Sopk | Format::Sopp => Ok(()),
        Format::Smem => rules.scalar_memory(),
        Format::Matrix => rules.matrix(),
        Format::Exp => rules.export(),
        format if format.is_vector_alu() => {
            rules.one_literal(is_deferred)?;
            rules.constant_bus()?;
            rules.vector_alu()
        }
        _ => rules.vector_memory(),
    }
}

impl Rules<'_> {
    fn error(&self, role: Role, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new((self.span_of)(role), message)
    }

    fn require(&self, holds: bool, key: Key, message: &str) -> Parsed<()> {
        if holds { Ok(()) } else { Err(self.statement.error_at(key, message)) }
    }

    fn sources(&self) -> impl Iterator<Item = &Operand> {
        self.inst.operands.iter().filter(|operand| operand.role.source_index().is_some())
    }

    fn one_literal(&self, is_deferred: bool) -> Parsed<()> {
        let mut literals =
            self.sources().filter(|source| matches!(source.constant, Some(Constant::Literal(_))));
        match (literals.next(), literals.next()) {
            (Some(first), Some(second)) if is_deferred || first.constant != second.constant => {
                Err(self.error(second.role, "an instruction has room for only one literal"))
            }
            _ => Ok(()),
        }
    }

    /// A vector instruction can read one scalar value, though any number of times.
    fn constant_bus(&self) -> Parsed<()> {
        let spec = self.inst.spec;
        let implicit = [(Implicit::Vcc, Reg::VCC), (Implicit::M0, Reg::M0)].into_iter();
        let mut on_bus =
            implicit.filter(|(state, _)| spec.reads.contains(state)).map(|(_, reg)| Value::Reg(reg)).next();
        // The mask goes first, so that the error points at a source that can be moved.
        let is_mask = |source: &&Operand| source.ty == Type::LaneMask;
        for source in self.sources().filter(is_mask).chain(self.sources().filter(|source| !is_mask(source))) {
            let is_lane_select =
                || spec.operand(source.role).is_some_and(|slot| slot.class == Class::ScalarOrInline);
            let value = match (source.value, source.constant) {
                (Value::Reg(Reg::M0), _) if is_lane_select() => continue,
                (Value::Special(Special::LdsDirect), _) => continue,
                (Value::Reg(Reg { file: RegFile::Scalar, .. }) | Value::Special(_), _) => source.value,
                (_, Some(Constant::Literal(word))) => Value::Const(word.into()),
                _ => continue,
            };
            let first = match *on_bus.get_or_insert(value) {
                first if first == value => continue,
                Value::Reg(reg) => format!("`{reg}`"),
                Value::Special(special) => format!("`{special}`"),
                _ => "a literal".into(),
            };
            let message =
                format!("the constant bus carries one scalar value, and this instruction also reads {first}");
            return Err(self.error(source.role, message).with_help("copy this operand to a VGPR first"));
        }
        Ok(())
    }

    fn vector_alu(&self) -> Parsed<()> {
        let inst = self.inst;
        if inst.spec.has(Flag::DistinctDst)
            && let Some(dst) = inst.reg(Role::Dst)
            && let Some(source) =
                self.sources().find(|source| matches!(source.value, Value::Reg(reg) if reg.overlaps(dst)))
        {
            return Err(self.error(source.role, "this source may not overlap the destination"));
        }
        if inst.operand(Role::CarryOut).is_some()
            && let Some(source) = self.sources().find(|source| source.abs)
        {
            return Err(self.error(source.role, "an instruction with two results has no room for `|x|`"));
        }
        match inst.form {
            Form::Sdwa(sdwa) => {
                let is_whole = sdwa.dst == Select::Dword || !inst.spec.has(Flag::ReadsDst);
                self.require(is_whole, Key::DstSel, "an instruction that accumulates needs `dst_sel:DWORD`")
            }
            Form::Dpp(dpp) => {
                let has_control = self.statement.keys.contains(Key::DppControl);
                self.require(has_control, Key::DppControl, "DPP needs a lane pattern, such as `row_shr:1`")?;
                let suits =
                    !inst.spec.has_64_bit_values() || matches!(dpp.control, DppControl::RowNewBcast(_));
                self.require(
                    suits,
                    Key::DppControl,
                    "the only lane pattern for 64-bit values is `row_newbcast`",
                )
            }
            Form::Native | Form::E64 => Ok(()),
        }
    }

    fn matrix(&self) -> Parsed<()> {
        let (Some(dst), Some(addend)) = (self.inst.reg(Role::Dst), self.inst.reg(Role::Src2)) else {
            return Ok(());
        };
        if self.inst.spec.has(Flag::Sparse) {
            Ok(())
        } else if dst.file != addend.file {
            Err(self.error(Role::Src2, "the addend must be in the same register file as the destination"))
        } else if dst.count > 4 && dst != addend && dst.overlaps(addend) {
            Err(self.error(Role::Src2, "the addend must be the destination itself, or not overlap it"))
        } else {
            Ok(())
        }
    }

    fn scalar_memory(&self) -> Parsed<()> {
        let is_barred =
            |role| self.inst.reg(role).is_some_and(|reg| reg.overlaps(Reg::M0) || reg.overlaps(Reg::EXEC));
        match [Role::Data0, Role::Dst].into_iter().find(|&role| is_barred(role)) {
            Some(role) => {
                Err(self.error(role, "scalar memory instructions cannot load or store `m0` or `exec`"))
            }
            None => Ok(()),
        }
    }

    fn export(&self) -> Parsed<()> {
        let differs = |low, high| self.inst.reg(low) != self.inst.reg(high);
        match [(Role::Src0, Role::Src1), (Role::Src2, Role::Src3)]
            .into_iter()
            .find(|&(low, high)| differs(low, high))
        {
            Some((low, high)) if self.inst.modifiers.compr && self.inst.reg(high).is_some() => {
                let first = self.inst.reg(low).map_or("off".into(), |reg| reg.to_string());
                Err(self
                    .error(high, format!("with `compr`, each register is written twice: expected `{first}`")))
            }
            _ => Ok(()),
        }
    }

    fn vector_memory(&self) -> Parsed<()> {
        let Inst { spec, modifiers, .. } = self.inst;
        let mut data = [Role::Dst, Role::Data0, Role::Data1]
            .into_iter()
            .filter_map(|role| Some((role, self.inst.reg(role)?)));
        if let Some((first_role, first)) = data.next() {
            let is_data = |role| spec.operand(role).is_some_and(|slot| slot.class == Class::Data);
            if let Some((role, _)) = data.find(|&(role, reg)| reg.file != first.file && is_data(role)) {
                return Err(self.error(role, "the data and the result must be all VGPRs or all AGPRs"));
            }
            let needs_even = spec.has(Flag::GdsOnly) && first_role == Role::Data0;
            if needs_even && first.index % 2 != 0 && self.statement.target.has(Feature::AlignedVgprs) {
                return Err(self.error(first_role, "this register's number must be even"));
            }
        }
        let (keys, target) = (self.statement.keys, self.statement.target);
        self.require(modifiers.gds || !spec.has(Flag::GdsOnly), Key::Gds, "this instruction needs `gds`")?;
        let has_lds = modifiers.lds && (keys.contains(Key::Lds) || spec.format != Format::Mubuf);
        self.require(has_lds || !spec.has(Flag::Lds), Key::Lds, "this instruction needs `lds`")?;
        self.require(!(modifiers.lds && modifiers.tfe), Key::Tfe, "a load to LDS cannot take `tfe`")?;
        let is_indexed = modifiers.offen || modifiers.idxen;
        self.require(
            !(modifiers.addr64 && is_indexed),
            Key::Addr64,
            "`addr64` excludes `offen` and `idxen`",
        )?;
        if spec.has(Flag::Atomic)
            && spec.format.is_flat()
            && modifiers.glc != self.inst.reg(Role::Dst).is_some()
        {
            let key = if target.has(Feature::Gfx940Insts) { Key::Sc0 } else { Key::Glc };
            let message = format!(
                "an atomic returns a value with both a destination and `{}`, or has neither",
                key.name()
            );
            return Err(self.statement.error_at(key, message));
        }
        if spec.format == Format::Mimg {
            let is_one_channel = modifiers.dmask.count_ones() == 1;
            self.require(
                is_one_channel || !spec.has(Flag::Gather),
                Key::Dmask,
                "a gather needs one bit in `dmask`",
            )?;
            let atomic_masks = if spec.has(Flag::CompareSwap) { [3, 15] } else { [1, 3] };
            let suits = atomic_masks.contains(&modifiers.dmask) || !spec.has(Flag::Atomic);
            self.require(
                suits,
                Key::Dmask,
                "an atomic's `dmask` is 0x1 or 0x3, or 0x3 or 0xf to compare and swap",
            )?;
        }
        Ok(())
    }
}
