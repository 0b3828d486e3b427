//! The scalar ALU and scalar memory formats.

use super::fields::Fields;
use crate::{Format, Role, Value};

impl Fields {
    pub(super) fn scalar_alu(&mut self) {
        self.code(Role::Dst, 16, 7);
        self.code(Role::Src0, 0, 8);
        self.code(Role::Src1, 8, 8);
        self.code(Role::Imm, 0, 16);
        self.code(Role::Target, 0, 16);
        match self.spec.format {
            Format::Sopk => self.code(Role::Src0, 16, 7),
            Format::Sopc => self.code(Role::Imm, 8, 8),
            _ => {}
        }
    }

    /// Scalar memory before gfx8.
    pub(super) fn smrd(&mut self) {
        let word = self.word;
        self.code(Role::Dst, 15, 7);
        self.role(Role::Base).code = 2 * word.get(9, 6);
        self.code(Role::Offset, 0, 8);
        let dwords = match word.get(0, 8) {
            dwords if word.flag(8) => Some(dwords),
            255 => Some(word.get(32, 32)),
            _ => None,
        };
        self.role(Role::Offset).value = dwords.map(|dwords| Value::Const(4 * u64::from(dwords)));
    }

    pub(super) fn smem(&mut self) {
        let word = self.word;
        for role in [Role::Dst, Role::Data0, Role::Imm] {
            self.code(role, 6, 7);
        }
        self.role(Role::Base).code = 2 * word.get(0, 6);
        self.modifiers.glc = word.flag(16);
        if !word.flag(17) {
            return self.code(Role::Offset, 32, 7);
        }
        self.modifiers.offset = word.signed(32, 21);
        self.modifiers.both_offsets = word.flag(14);
        self.code(Role::Offset, 57, 7);
        self.role(Role::Offset).value = (!word.flag(14)).then_some(Value::Const(0));
    }
}
