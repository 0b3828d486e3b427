//! Nodes in vector and mask registers.

use iced_x86::{Code, Register};

use super::{Emitter, by_width};
use crate::fuse::assemble::Operand;
use crate::fuse::graph::Term;
use crate::fuse::operator::{Comparison, Operator, Reading, Width};

fn by_sign(reading: Reading, unsigned: Code, signed: Code) -> Code {
    if reading == Reading::Signed { signed } else { unsigned }
}

impl Emitter<'_, '_> {
    pub(super) fn compare_vectors(
        &mut self,
        Comparison { relation, is_negated, reading, operands: width }: Comparison,
    ) -> Operand {
        use Code::*;
        let code = match reading {
            Reading::Unsigned => EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
            Reading::Signed => EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
            Reading::Float => by_width(
                width,
                [EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae],
            ),
        };
        // Integers and floats number these alike, and the negated ones hold for NaNs.
        let predicate = relation as u8 | u8::from(is_negated) << 2;
        let (first, second, result) = (self.register(0).into(), self.any(1, width), self.result());
        self.emit(code, &[result, first, second, predicate.into()]);
        result
    }

    fn two_sources(&mut self, code: Code, elements: Width, immediate: Option<u8>) {
        let (first, second, result) = (self.register(0).into(), self.any(1, elements), self.result());
        match immediate {
            Some(byte) => self.emit(code, &[result, first, second, byte.into()]),
            None => self.emit(code, &[result, first, second]),
        }
    }

    fn one_source(&mut self, code: Code, immediate: Option<u8>) {
        let (source, result) = (self.any(0, self.formula.width), self.result());
        match immediate {
            Some(byte) => self.emit(code, &[result, source, byte.into()]),
            None => self.emit(code, &[result, source]),
        }
    }

    fn shift_vector(&mut self, by_immediate: Code, by_vector: Code) {
        match self.formula.terms[1] {
            Term::Constant(count) => self.one_source(by_immediate, Some(count as u8)),
            Term::Node(_) => self.two_sources(by_vector, Width::Word, None),
        }
    }

    pub(super) fn vector(&mut self) {
        use Code::*;
        let width = self.formula.width;
        let code = match self.formula.operator {
            Operator::Add => EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32,
            Operator::Subtract => EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32,
            Operator::Multiply => EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32,
            Operator::MultiplyEven => EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64,
            Operator::And => {
                by_width(width, [EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpandq_zmm_k1z_zmm_zmmm512b64])
            }
            Operator::Or => {
                by_width(width, [EVEX_Vpord_zmm_k1z_zmm_zmmm512b32, EVEX_Vporq_zmm_k1z_zmm_zmmm512b64])
            }
            Operator::Xor => {
                by_width(width, [EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, EVEX_Vpxorq_zmm_k1z_zmm_zmmm512b64])
            }

            Operator::Lesser(reading) => {
                by_sign(reading, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32)
            }
            Operator::Greater(reading) => {
                by_sign(reading, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32)
            }
            Operator::FloatAdd => by_width(
                width,
                [EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
            ),
            Operator::FloatSubtract => by_width(
                width,
                [EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er],
            ),
            Operator::FloatMultiply => by_width(
                width,
                [EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
            ),
            Operator::FloatDivide => by_width(
                width,
                [EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
            ),
            _ => return self.irregular_vector(),
        };
        self.two_sources(code, width, None);
    }

    fn irregular_vector(&mut self) {
        use Code::*;
        match self.formula.operator {
            Operator::ShiftLeft => {
                self.shift_vector(EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32);
            }
            Operator::ShiftRight(Reading::Signed) => {
                self.shift_vector(EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32);
            }
            Operator::ShiftRight(_) => {
                self.shift_vector(EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32);
            }
            Operator::Funnel(count) => {
                self.two_sources(EVEX_Vpshrdd_zmm_k1z_zmm_zmmm512b32_imm8, Width::Word, Some(count));
            }
            Operator::Shuffle(choices) => {
                self.two_sources(EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8, Width::Word, Some(choices));
            }
            Operator::Interleave { is_upper: false } => {
                self.two_sources(EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32, Width::Word, None);
            }
            Operator::Interleave { is_upper: true } => {
                self.two_sources(EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32, Width::Word, None);
            }
            Operator::ToSingle(reading) => {
                let code = by_sign(
                    reading,
                    EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er,
                    EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er,
                );
                self.one_source(code, None);
            }
            Operator::Logic(table) => {
                let (second, third) = (self.register(1), self.any(2, Width::Word));
                let result = self.result_over(0);
                self.emit(
                    EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8,
                    &[result.into(), second.into(), third, table.into()],
                );
            }
            Operator::Select => self.select_lanes(),
            Operator::Compress => {
                let (register, words, result) = (self.register(0), self.register(1), self.result());
                self.emit(
                    EVEX_Vpcompressd_zmmm512_k1z_zmm,
                    &[result, words.into(), Operand::Mask { register, clears: true }],
                );
            }
            Operator::FloatRoot => self.one_source(
                by_width(
                    self.formula.width,
                    [EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er],
                ),
                None,
            ),
            Operator::FloatRound(direction) => {
                let codes = [
                    EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae,
                    EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae,
                ];
                self.one_source(by_width(self.formula.width, codes), Some(direction));
            }
            Operator::FloatMultiplyAdd => self.multiply_add([
                [EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er],
                [EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er],
                [EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
            ]),
            Operator::FloatMultiplySubtract => self.multiply_add([
                [EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er],
                [EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er],
                [EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
            ]),
            operator => unreachable!("{operator:?} has no vector form"),
        }
    }

    fn select_lanes(&mut self) {
        use Code::*;
        let (width, register) = (self.formula.width, self.register(0));
        let code =
            by_width(width, [EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64]);
        // With lanes cleared, the first source does not count.
        let clears = self.formula.terms[1] == Term::ZERO;
        let off = if clears { Register::ZMM0 } else { self.register(1) };
        let (on, result) = (self.any(2, width), self.result());
        self.emit(code, &[result, off.into(), on, Operand::Mask { register, clears }]);
    }

    /// The three forms overwrite the first factor, the second, or the addend.
    fn multiply_add(&mut self, forms: [[Code; 2]; 3]) {
        let overwritten = (0..3).rfind(|&operand| self.ends_here(operand)).unwrap_or(2);
        let (codes, width) = (forms[overwritten], self.formula.width);
        let (second, third) = [(2, 1), (0, 2), (0, 1)][overwritten];
        let (second, third, result) =
            (self.register(second), self.any(third, width), self.result_over(overwritten));
        self.emit(by_width(width, codes), &[result.into(), second.into(), third]);
    }

    pub(super) fn mask(&mut self) {
        use Code::*;
        let code = match self.formula.operator {
            Operator::MaskChunk(chunk) => {
                let (whole, result) = (self.register(0), self.result());
                return self.emit(VEX_Kshiftrq_kr_kr_imm8, &[result, whole.into(), (16 * chunk).into()]);
            }
            Operator::And => VEX_Kandw_kr_kr_kr,
            Operator::Or => VEX_Korw_kr_kr_kr,
            Operator::Xor => VEX_Kxorw_kr_kr_kr,
            Operator::JoinMasks => {
                by_width(self.formula.width, [VEX_Kunpckwd_kr_kr_kr, VEX_Kunpckdq_kr_kr_kr])
            }
            operator => unreachable!("{operator:?} has no form for masks"),
        };
        let (lower, upper, result) = (self.register(0), self.register(1), self.result());
        self.emit(code, &[result, upper.into(), lower.into()]);
    }
}
