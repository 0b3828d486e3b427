//! A valid line of assembly for any row, for tests that walk the table and for help.

use super::mnemonic::SUFFIXES;
use super::modifier::{Key, Settings, allowed};
use super::shape::Shape;
use crate::{Class, Flag, FormKind, Format, OperandSpec, Reg, RegFile, Role, Spec, Target, Type};

impl Spec {
    /// A line that assembles to this row in this form, if the chip has both.
    ///
    /// Operands are registers wherever they can be, and none overlap. The destination starts at register 16
    /// and the sources at 0, 4 and 8, or 32 apart from 64 if any is wider than four registers.
    /// Modifiers are those that change nothing, or that the instruction needs.
    pub fn sample(&'static self, form: FormKind, target: &Target) -> Option<String> {
        if !self.exists_on(target) || !self.has_form(form, target) {
            return None;
        }
        let keys = allowed(self, form, target);
        let mut modifiers = Settings::new(self).plain;
        modifiers.offen = keys.contains(Key::Offen);
        modifiers.dmask = if self.has(Flag::CompareSwap) { 3 } else { 1 };
        let shape = Shape { spec: self, form, target, modifiers: &modifiers, has_base: false };

        let mut line = self.mnemonic.to_owned();
        if form != FormKind::Native {
            line += SUFFIXES[form as usize];
        }
        let mut separator = " ";
        for slot in self.operands() {
            line += separator;
            line += &operand(&shape, slot);
            separator = if slot.class == Class::ExportTarget { " " } else { ", " };
        }
        let returns = self.has(Flag::Atomic) && self.format.is_flat() && self.operand(Role::Dst).is_some();
        let is_64_bit = self.has_64_bit_values();
        let words = [
            (modifiers.offen, " offen"),
            (self.format == Format::Mimg, if modifiers.dmask == 3 { " dmask:0x3" } else { " dmask:0x1" }),
            (returns, if keys.contains(Key::Sc0) { " sc0" } else { " glc" }),
            (self.has(Flag::GdsOnly), " gds"),
            (self.has(Flag::Lds) && keys.contains(Key::Lds), " lds"),
            (form == FormKind::Dpp, if is_64_bit { " row_newbcast:0" } else { " quad_perm:[0,1,2,3]" }),
        ];
        line.extend(words.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, word)| word));
        Some(line)
    }
}

fn operand(shape: &Shape, slot: &OperandSpec) -> String {
    let fixed = match slot.class {
        Class::Literal if slot.ty == Type::F16 => "0x4200",
        Class::Literal => "0x40400000",
        // The value already takes the constant bus.
        Class::ScalarOrInline if shape.spec.has(Flag::ReadsDst) => "5",
        Class::SmemOffset | Class::Branch | Class::OptionalImm16 => "0",
        Class::Imm7 | Class::Imm16 | Class::UnsignedImm16 => "3",
        Class::WaitCounts => "vmcnt(0) lgkmcnt(0)",
        Class::HardwareReg => "hwreg(HW_REG_MODE, 0, 4)",
        Class::Message => "sendmsg(MSG_INTERRUPT)",
        Class::GprIndexMode => "gpr_idx(SRC0)",
        Class::Attribute => "attr0.x",
        Class::InterpParameter => "p0",
        Class::ExportTarget => "mrt0",
        _ if shape.fixes_to_vcc(slot) => "vcc",
        _ if *shape.widths(slot).end() == 0 => "off",
        _ => return register(shape, slot).to_string(),
    };
    fixed.to_owned()
}

fn register(shape: &Shape, slot: &OperandSpec) -> Reg {
    let accepts = shape.accepts(slot);
    let file = match slot.class {
        Class::Accumulator | Class::AccumulatorOrInline | Class::Agpr => RegFile::Accumulator,
        _ if accepts.vgpr => RegFile::Vector,
        _ => RegFile::Scalar,
    };
    let place = match (slot.role, file) {
        (Role::Base, _) | (Role::Address, _) => 0,
        (Role::Data0, _) if shape.spec.format == Format::Mimg => 4,
        (Role::Data0, _) => 1,
        (Role::Data1 | Role::Sampler, _) => 2,
        (Role::Offset, _) => 3,
        (Role::CarryOut, _) => 5,
        (role, _) => role.source_index().unwrap_or(4) as u16,
    };
    let is_spread =
        shape.spec.format.is_vector_alu() && shape.spec.operands().iter().any(|slot| slot.count > 4);
    let index = match slot.role {
        Role::Dst => 16,
        _ if is_spread => 64 + 32 * place,
        Role::Src4 => 24,
        _ => 4 * place,
    };
    Reg { file, index, count: (*shape.widths(slot).start()).max(1) }
}
