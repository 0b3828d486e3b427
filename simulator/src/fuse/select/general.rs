//! Nodes in general registers.

use iced_x86::{Code, Register};

use super::{Emitter, by_width};
use crate::fuse::assemble::Operand;
use crate::fuse::graph::Term;
use crate::fuse::operator::{Comparison, Operator, Reading, Relation, Width};

fn sized(register: Register, width: Width) -> Register {
    if width == Width::Wide { register.full_register() } else { register.full_register32() }
}

impl Emitter<'_, '_> {
    /// `codes` are for a word and a wide value, with a register or memory and then with an immediate.
    fn second_of_two(&mut self, operand: usize, width: Width, codes: [[Code; 2]; 2]) -> (Code, Operand) {
        match self.immediate(operand, width) {
            Some(immediate) => (by_width(width, codes[1]), immediate),
            None => (by_width(width, codes[0]), self.any(operand, width)),
        }
    }

    pub(super) fn general(&mut self) {
        use Code::*;
        let width = self.formula.width;
        let codes = match self.formula.operator {
            Operator::Add => [[Add_r32_rm32, Add_r64_rm64], [Add_rm32_imm32, Add_rm64_imm32]],
            Operator::Subtract => [[Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm32, Sub_rm64_imm32]],
            Operator::And => [[And_r32_rm32, And_r64_rm64], [And_rm32_imm32, And_rm64_imm32]],
            Operator::Or => [[Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm32, Or_rm64_imm32]],
            Operator::Xor => [[Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm32, Xor_rm64_imm32]],
            _ => return self.irregular_general(),
        };
        let (code, second) = self.second_of_two(1, width, codes);
        let result = self.result_over(0);
        self.emit(code, &[result.into(), second]);
    }

    fn irregular_general(&mut self) {
        use Code::*;
        let width = self.formula.width;
        match self.formula.operator {
            Operator::Multiply => {
                let (second, result) = (self.any(1, width), self.result_over(0));
                self.emit(by_width(width, [Imul_r32_rm32, Imul_r64_rm64]), &[result.into(), second]);
            }
            Operator::ShiftLeft => self.shift_general([VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]),
            Operator::ShiftRight(Reading::Signed) => {
                self.shift_general([VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64]);
            }
            Operator::ShiftRight(_) => self.shift_general([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64]),
            Operator::Compare(comparison) => {
                let (set, _) = self.compare_general(comparison);
                let result = self.allocator.result(self.id, self.position);
                // The byte registers of the upper eight follow AH to DIL.
                let byte = Register::AL + (result.number() as u32 + if result.number() >= 8 { 4 } else { 0 });
                self.emit(set, &[byte.into()]);
                self.emit(Movzx_r32_rm8, &[result.into(), byte.into()]);
            }
            Operator::Select => {
                let (condition, on) = (self.register(0).full_register32(), self.any(2, width));
                self.emit(Test_rm32_r32, &[condition.into(); 2]);
                let result = self.result_over(1);
                self.emit(by_width(width, [Cmovne_r32_rm32, Cmovne_r64_rm64]), &[result.into(), on]);
            }
            Operator::Low => {
                let (pair, result) = (self.register(0), self.result());
                self.emit(Mov_r32_rm32, &[result, pair.full_register32().into()]);
            }
            Operator::High => {
                let result = self.result_over(0);
                self.emit(Shr_rm64_imm8, &[result.full_register().into(), 32.into()]);
            }
            Operator::Join if self.formula.terms[1] == Term::ZERO => _ = self.result_over(0),
            Operator::Join => {
                let (low, result) = (self.register(0).full_register(), self.result_over(1).into());
                // The halves may be one register.
                match self.operands[0] == self.operands[1] {
                    true => {
                        let factor = self.allocator.assembler.constant(1 << 32 | 1);
                        self.emit(Imul_r64_rm64, &[result, Operand::Memory(factor)]);
                    }
                    false => {
                        self.emit(Shl_rm64_imm8, &[result, 32.into()]);
                        self.emit(Or_r64_rm64, &[result, low.into()]);
                    }
                }
            }
            operator => unreachable!("{operator:?} has no general form"),
        }
    }

    fn shift_general(&mut self, codes: [Code; 2]) {
        let width = self.formula.width;
        let (count, value, result) = (sized(self.register(1), width), self.any(0, width), self.result());
        self.emit(by_width(width, codes), &[result, value, count.into()]);
    }

    /// Sets the host's flags, and returns the instructions that set a byte and that jump if the comparison holds.
    pub(super) fn compare_general(&mut self, comparison: Comparison) -> (Code, Code) {
        use Code::*;
        let first = self.register(0);
        let codes = [[Cmp_r32_rm32, Cmp_r64_rm64], [Cmp_rm32_imm32, Cmp_rm64_imm32]];
        let (code, second) = self.second_of_two(1, comparison.operands, codes);
        self.emit(code, &[first.into(), second]);
        let [holds, fails] = match (comparison.relation, comparison.reading) {
            (Relation::Equal, _) => [(Sete_rm8, Je_rel32_64), (Setne_rm8, Jne_rel32_64)],
            (Relation::Below, Reading::Signed) => [(Setl_rm8, Jl_rel32_64), (Setge_rm8, Jge_rel32_64)],
            (Relation::Below, _) => [(Setb_rm8, Jb_rel32_64), (Setae_rm8, Jae_rel32_64)],
            (Relation::AtMost, Reading::Signed) => [(Setle_rm8, Jle_rel32_64), (Setg_rm8, Jg_rel32_64)],
            (Relation::AtMost, _) => [(Setbe_rm8, Jbe_rel32_64), (Seta_rm8, Ja_rel32_64)],
        };
        if comparison.is_negated { fails } else { holds }
    }
}
