//! The scalar ALU and scalar memory formats.

use super::{Bits, Encoder};
use crate::{Class, Format, Role};

impl Encoder<'_> {
    pub(super) fn scalar_alu(&self) -> Bits {
        let (spec, opcode) = (self.inst.spec, self.opcode);
        let (dst, src0) = (self.code(Role::Dst), self.code(Role::Src0));
        let immediate = self.either(Role::Imm, Role::Target);
        match spec.format {
            Format::Sop1 => Bits::format(9, 0x17d).put(16, 7, dst).put(8, 8, opcode).put(0, 8, src0),
            Format::Sop2 => Bits::format(2, 2)
                .put(23, 7, opcode)
                .put(16, 7, dst)
                .put(8, 8, self.code(Role::Src1))
                .put(0, 8, src0),
            Format::Sopc => Bits::format(9, 0x17e)
                .put(16, 7, opcode)
                .put(8, 8, self.either(Role::Src1, Role::Imm))
                .put(0, 8, src0),
            Format::Sopk => {
                let has_literal = spec.operands().iter().any(|slot| slot.class == Class::Literal);
                let register = if has_literal { 0 } else { dst | src0 };
                Bits::format(4, 0xb).put(23, 5, opcode).put(16, 7, register).put(0, 16, immediate)
            }
            _ => Bits::format(9, 0x17f).put(16, 7, opcode).put(0, 16, immediate),
        }
    }

    /// Whether the offset operand is a number.
    fn has_immediate_offset(&self) -> bool {
        self.inst.operand(Role::Offset).is_some() && self.inst.reg(Role::Offset).is_none()
    }

    /// Scalar memory before gfx8.
    pub(super) fn smrd(&self) -> Bits {
        let bits = Bits::format(5, 0x18).put(22, 5, self.opcode).put(15, 7, self.code(Role::Dst));
        let bits = bits.put(9, 6, self.code(Role::Base) / 2);
        match (self.inst.constant_offset() / 4) as u32 {
            _ if !self.has_immediate_offset() => bits.put(0, 8, self.code(Role::Offset)),
            dwords @ ..=0xff => bits.flag(8, true).put(0, 8, dwords),
            dwords => bits.put(0, 8, 255u8).put(32, 32, dwords),
        }
    }

    pub(super) fn smem(&self) -> Bits {
        let modifiers = &self.inst.modifiers;
        let data = self.either(Role::Data0, Role::Dst) | self.code(Role::Imm);
        let bits = Bits::format(6, 0x30).put(18, 8, self.opcode).flag(16, modifiers.glc).put(6, 7, data);
        let bits = bits.put(0, 6, self.code(Role::Base) / 2);
        if self.has_immediate_offset() || modifiers.both_offsets {
            let bits = bits.flag(17, true).put(32, 21, modifiers.offset as u32);
            bits.flag(14, modifiers.both_offsets).put(57, 7, self.code(Role::Offset))
        } else {
            bits.put(32, 7, self.code(Role::Offset))
        }
    }
}
