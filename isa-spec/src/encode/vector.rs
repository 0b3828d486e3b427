//! The vector ALU, interpolation and matrix formats.

use super::{Bits, Encoder};
use crate::syntax::Field;
use crate::{Class, Dpp, DppControl, Feature, Form, Format, Generation, Operand, Reg, Role, Sdwa, Type};

/// The codes in the place of the first source that say that a second word follows.
pub(crate) const SDWA_MARKER: u32 = 0xf9;
pub(crate) const DPP_MARKER: u32 = 0xfa;
/// The VOP3P opcode of the first half of a scaled matrix instruction.
pub(crate) const LOAD_SCALE: u32 = 0x2c;

impl Encoder<'_> {
    pub(super) fn vector_alu(&self) -> Bits {
        match (self.inst.form, self.inst.spec.format) {
            (Form::Sdwa(sdwa), _) => self.sdwa(sdwa),
            (Form::Dpp(dpp), _) => self.dpp(dpp),
            (Form::E64, _) | (_, Format::Vop3) => self.vop3(),
            (_, Format::Vop3p) => self.vop3p(),
            (_, Format::Vintrp) => Bits::format(6, if self.is_old { 0x32 } else { 0x35 })
                .put(18, 8, self.code(Role::Dst))
                .put(16, 2, self.opcode)
                .put(8, 8, self.code(Role::Imm))
                .put(0, 8, self.code(Role::Src0)),
            _ => self.first_word(self.code(Role::Src0)),
        }
    }

    /// VOP1, VOP2 or VOPC, with `src0` in the place of the first source.
    fn first_word(&self, src0: u32) -> Bits {
        let spec = self.inst.spec;
        let has_middle_literal = spec.operand(Role::Src1).is_some_and(|slot| slot.class == Class::Literal);
        let (dst, src1) =
            (self.code(Role::Dst), self.code(if has_middle_literal { Role::Src2 } else { Role::Src1 }));
        let bits = match spec.format {
            Format::Vop1 => Bits::format(7, 0x3f).put(17, 8, dst).put(9, 8, self.opcode),
            Format::Vopc => Bits::format(7, 0x3e).put(17, 8, self.opcode).put(9, 8, src1),
            _ => Bits::format(7, self.opcode).put(17, 8, dst).put(9, 8, src1),
        };
        bits.put(0, 9, src0)
    }

    /// A bit for each source that has a property.
    fn source_bits(&self, has: impl Fn(&Operand) -> bool) -> u32 {
        let sources = self.inst.operands.iter().filter(|operand| has(operand));
        sources.filter_map(|operand| Some(1 << operand.role.source_index()?)).sum()
    }

    fn three_sources(&self, bits: Bits, roles: [Role; 3]) -> Bits {
        bits.put(32, 9, self.code(roles[0])).put(41, 9, self.code(roles[1])).put(50, 9, self.code(roles[2]))
    }

    fn vop3(&self) -> Bits {
        let (spec, modifiers) = (self.inst.spec, &self.inst.modifiers);
        let opcode = self.opcode + first_vop3_opcode(spec.format, self.is_old);
        let mut bits =
            Bits::format(6, 0x34).put(0, 8, self.code(Role::Dst)).put(59, 2, modifiers.omod as u32);
        bits = if self.is_old {
            bits.put(17, 9, opcode).flag(11, modifiers.clamp)
        } else {
            let lane_controls = u8::from(modifiers.fetch_inactive) | u8::from(modifiers.bound_ctrl) << 1;
            bits.put(16, 10, opcode).flag(15, modifiers.clamp).put(11, 4, modifiers.op_sel | lane_controls)
        };
        let mut abs = self.source_bits(|source| source.abs);
        let mut neg = self.source_bits(|source| source.neg || source.sext);
        if spec.operand(Role::Imm).is_some() {
            // Interpolation puts the attribute in the place of the first source, and moves the others up.
            let attribute = self.code(Role::Imm);
            bits = bits.put(32, 6, attribute / 4).put(38, 2, attribute).flag(40, modifiers.high);
            bits = bits.put(41, 9, self.code(Role::Src0)).put(50, 9, self.code(Role::Src1));
            (abs, neg) = (abs << 1, neg << 1);
        } else {
            bits = self.three_sources(bits, [Role::Src0, Role::Src1, Role::Src2]);
        }
        // A truth table takes the bits of `neg`, `abs` and `omod`.
        let table = u32::from(modifiers.bitop3);
        bits = bits.put(61, 3, neg | table).put(8, 3, abs | table >> 3).put(59, 2, table >> 6);
        bits.put(8, 7, self.code(Role::CarryOut))
    }

    fn vop3p(&self) -> Bits {
        let (spec, modifiers) = (self.inst.spec, &self.inst.modifiers);
        let op_sel_hi = u32::from(modifiers.op_sel_hi) | u32::MAX << spec.source_count();
        let bits = vop3p_start(self.opcode, modifiers.op_sel, op_sel_hi).put(0, 8, self.code(Role::Dst));
        self.three_sources(bits, [Role::Src0, Role::Src1, Role::Src2])
            .flag(15, modifiers.clamp)
            .put(8, 3, u32::from(modifiers.neg_hi) | self.source_bits(|source| source.abs))
            .put(61, 3, u32::from(modifiers.neg_lo) | self.source_bits(|source| source.neg))
    }

    pub(super) fn matrix(&self) -> Bits {
        let modifiers = &self.inst.modifiers;
        let is_scaled = self.inst.operand(Role::Src3).is_some();
        let bits = vop3p_start(self.opcode, 0, 0).put(0, 8, self.code(Role::Dst));
        let bits = self
            .three_sources(bits, [Role::Src0, Role::Src1, Role::Src2])
            .put(8, 3, modifiers.cbsz)
            .put(11, 4, modifiers.abid | u8::from(is_scaled))
            .flag(15, self.is_agpr(Role::Dst) && self.target.has(Feature::UnifiedVgprs))
            .flag(59, self.is_agpr(Role::Src0))
            .flag(60, self.is_agpr(Role::Src1))
            .put(61, 3, modifiers.blgp);
        if !is_scaled {
            return bits;
        }
        let scales = vop3p_start(LOAD_SCALE, modifiers.op_sel & 3, u32::from(modifiers.op_sel_hi & 3));
        Bits(scales.put(32, 9, self.code(Role::Src3)).put(41, 9, self.code(Role::Src4)).0 | bits.0 << 64)
    }

    fn sdwa(&self, sdwa: Sdwa) -> Bits {
        let modifiers = &self.inst.modifiers;
        let mut bits =
            self.first_word(SDWA_MARKER).put(32, 8, self.code(Role::Src0)).flag(45, modifiers.clamp);
        match self.inst.operand(Role::Dst) {
            Some(dst) if dst.ty != Type::LaneMask => {
                bits = bits.put(40, 3, sdwa.dst.code() as u32).put(43, 2, sdwa.unused as u32);
                bits = bits.put(46, 2, modifiers.omod as u32);
            }
            Some(_) if self.inst.reg(Role::Dst) != Some(Reg::VCC) => {
                bits = bits.put(40, 7, self.code(Role::Dst)).flag(47, true);
            }
            _ => {}
        }
        for (role, select, low) in [(Role::Src0, sdwa.src[0], 48), (Role::Src1, sdwa.src[1], 56)] {
            let Some(source) = self.inst.operand(role) else { continue };
            let is_scalar = self.code(role) < 256 && self.target.generation >= Generation::Gfx9;
            bits =
                bits.put(low, 3, select.code() as u32).flag(low + 3, source.sext).flag(low + 4, source.neg);
            bits = bits.flag(low + 5, source.abs).flag(low + 7, is_scalar);
        }
        bits
    }

    fn dpp(&self, dpp: Dpp) -> Bits {
        let (neg, abs) = (self.source_bits(|source| source.neg), self.source_bits(|source| source.abs));
        self.first_word(DPP_MARKER)
            .put(32, 8, self.code(Role::Src0))
            .put(40, 9, dpp_code(dpp.control))
            .flag(51, dpp.bound_ctrl)
            .put(52, 1, neg)
            .put(53, 1, abs)
            .put(54, 1, neg >> 1)
            .put(55, 1, abs >> 1)
            .put(56, 4, dpp.bank_mask)
            .put(60, 4, dpp.row_mask)
    }
}

fn vop3p_start(opcode: u32, op_sel: u8, op_sel_hi: u32) -> Bits {
    Bits::format(9, 0x1a7).put(16, 7, opcode).put(11, 3, op_sel).put(59, 2, op_sel_hi).put(
        14,
        1,
        op_sel_hi >> 2,
    )
}

/// Where the opcodes of a format start among those of VOP3.
pub(crate) fn first_vop3_opcode(format: Format, is_old: bool) -> u32 {
    match format {
        Format::Vop2 => 0x100,
        Format::Vop1 if is_old => 0x180,
        Format::Vop1 => 0x140,
        Format::Vintrp => 0x270,
        _ => 0,
    }
}

pub(crate) fn dpp_code(control: DppControl) -> u32 {
    match control {
        DppControl::QuadPerm(lanes) => lanes.iter().rev().fold(0, |code, &lane| code << 2 | u32::from(lane)),
        DppControl::RowShl(amount) => 0x100 + u32::from(amount),
        DppControl::RowShr(amount) => 0x110 + u32::from(amount),
        DppControl::RowRor(amount) => 0x120 + u32::from(amount),
        DppControl::WaveShl => 0x130,
        DppControl::WaveRol => 0x134,
        DppControl::WaveShr => 0x138,
        DppControl::WaveRor => 0x13c,
        DppControl::RowMirror => 0x140,
        DppControl::RowHalfMirror => 0x141,
        DppControl::RowBcast15 => 0x142,
        DppControl::RowBcast31 => 0x143,
        DppControl::RowNewBcast(lane) => 0x150 + u32::from(lane),
    }
}
