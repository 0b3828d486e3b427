//! The vector ALU, interpolation and matrix formats.

use super::fields::{FIRST_VGPR, Fields, Word};
use crate::encode::dpp_code;
use crate::syntax::Field;
use crate::{Class, Dpp, DppControl, Form, Format, OutputScale, Reg, Role, Sdwa, Select, Unused, Value};

const SOURCES: [Role; 3] = [Role::Src0, Role::Src1, Role::Src2];
const SCALES: [OutputScale; 4] = [OutputScale::None, OutputScale::Mul2, OutputScale::Mul4, OutputScale::Div2];

impl Fields {
    /// VOP1, VOP2 or VOPC.
    pub(super) fn first_word(&mut self) {
        let has_middle_literal =
            self.spec.operand(Role::Src1).is_some_and(|slot| slot.class == Class::Literal);
        self.register(Role::Dst, 17);
        self.register(if has_middle_literal { Role::Src2 } else { Role::Src1 }, 9);
        self.code(Role::Src0, 0, 9);
    }

    pub(super) fn interpolation(&mut self) {
        self.register(Role::Dst, 18);
        self.code(Role::Imm, 8, 8);
        self.register(Role::Src0, 0);
    }

    /// The result and the sources of VOP3 and VOP3P, from the source field `first` on.
    fn wide_operands(&mut self, first: u32) {
        let word = self.word;
        // An instruction with two results keeps the second where the bits of `abs` would be.
        let has_abs = self.spec.operand(Role::CarryOut).is_none();
        self.register(Role::Dst, 0);
        self.code(Role::CarryOut, 8, 7);
        for (index, role) in (first..3).zip(SOURCES) {
            self.code(role, 32 + 9 * index, 9);
            let source = self.role(role);
            (source.neg, source.sext) = (word.flag(61 + index), word.flag(61 + index));
            source.abs = has_abs && word.flag(8 + index);
        }
    }

    pub(super) fn vop3(&mut self) {
        let word = self.word;
        if self.spec.format != Format::Vop3 {
            self.form = Form::E64;
        }
        self.wide_operands(self.spec.operand(Role::Imm).is_some().into());
        self.role(Role::Imm).code = 4 * word.get(32, 6) + word.get(38, 2);
        let modifiers = &mut self.modifiers;
        modifiers.high = word.flag(40);
        modifiers.clamp = word.flag(if self.is_old { 11 } else { 15 });
        modifiers.omod = SCALES[word.get(59, 2) as usize];
        modifiers.op_sel = word.byte(11, 4);
        (modifiers.fetch_inactive, modifiers.bound_ctrl) = (word.flag(11), word.flag(12));
        modifiers.bitop3 = word.byte(61, 3) | word.byte(8, 3) << 3 | word.byte(59, 2) << 6;
    }

    pub(super) fn vop3p(&mut self) {
        let (word, sources) = (self.word, self.spec.source_count());
        self.wide_operands(0);
        let modifiers = &mut self.modifiers;
        modifiers.clamp = word.flag(15);
        modifiers.op_sel = word.byte(11, 3);
        modifiers.op_sel_hi = (word.byte(59, 2) | word.byte(14, 1) << 2) & ((1 << sources) - 1);
        (modifiers.neg_lo, modifiers.neg_hi) = (word.byte(61, 3), word.byte(8, 3));
        for bit in [59, 60, 14].into_iter().skip(sources) {
            self.ignore(bit, 1);
        }
    }

    pub(super) fn matrix(&mut self) {
        if self.spec.operand(Role::Src3).is_some() {
            self.code(Role::Src3, 32, 9);
            self.code(Role::Src4, 41, 9);
            (self.modifiers.op_sel, self.modifiers.op_sel_hi) =
                (self.word.byte(11, 2), self.word.byte(59, 2));
            // The third source of the first half, which has none.
            self.ignore(50, 9);
            self.word = Word(self.word.0 >> 64);
        }
        let word = self.word;
        self.wide_operands(0);
        for (role, bit) in [(Role::Dst, 15), (Role::Src2, 15), (Role::Src0, 59), (Role::Src1, 60)] {
            self.role(role).is_agpr = word.flag(bit);
        }
        let modifiers = &mut self.modifiers;
        (modifiers.cbsz, modifiers.abid, modifiers.blgp) =
            (word.byte(8, 3), word.byte(11, 4), word.byte(61, 3));
    }

    pub(super) fn sdwa(&mut self) -> Option<()> {
        let word = self.word;
        let select = |low| Select::from_code(word.get(low, 3) as i32);
        self.first_word();
        self.register(Role::Src0, 32);
        self.modifiers.clamp = word.flag(45);
        self.modifiers.omod = SCALES[word.get(46, 2) as usize];
        let mut sdwa = Sdwa { dst: select(40), unused: Unused::Pad, src: [select(48), select(56)] };
        if self.spec.format != Format::Vopc {
            sdwa.unused = Unused::from_code(Some(word.get(43, 2) as i32).filter(|&code| code < 3)?);
        } else if word.flag(47) {
            self.code(Role::Dst, 40, 7);
        } else {
            self.role(Role::Dst).value = Some(Value::Reg(Reg::VCC));
            self.ignore(40, 5);
        }
        for (role, low) in [(Role::Src0, 48), (Role::Src1, 56)] {
            if self.spec.operand(role).is_none() {
                self.ignore(low, 3);
            }
            let source = self.role(role);
            (source.sext, source.neg, source.abs) =
                (word.flag(low + 3), word.flag(low + 4), word.flag(low + 5));
            if word.flag(low + 7) {
                source.code %= FIRST_VGPR;
            }
        }
        self.form = Form::Sdwa(sdwa);
        Some(())
    }

    pub(super) fn dpp(&mut self) -> Option<()> {
        use DppControl::*;
        let word = self.word;
        self.first_word();
        self.register(Role::Src0, 32);
        for (role, low) in [(Role::Src0, 52), (Role::Src1, 54)] {
            let source = self.role(role);
            (source.neg, source.abs) = (word.flag(low), word.flag(low + 1));
        }
        let counted = [RowShl, RowShr, RowRor, RowNewBcast].map(|control| control(word.byte(40, 4)));
        let plain = [WaveShl, WaveRol, WaveShr, WaveRor, RowMirror, RowHalfMirror, RowBcast15, RowBcast31];
        let permutation = QuadPerm([40, 42, 44, 46].map(|low| word.byte(low, 2)));
        let mut controls = [permutation].into_iter().chain(counted).chain(plain);
        self.form = Form::Dpp(Dpp {
            control: controls.find(|&control| dpp_code(control) == word.get(40, 9))?,
            row_mask: word.byte(60, 4),
            bank_mask: word.byte(56, 4),
            bound_ctrl: word.flag(51),
        });
        Some(())
    }
}
