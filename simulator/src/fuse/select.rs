//! Chooses the x86-64 instructions for each node. The host has AVX-512 as of Ice Lake, and BMI2.

use iced_x86::{Code, OpKind, Register};

use super::allocate::{Allocator, SPARE_MASK};
use super::assemble::{Function, LINE, Memory, Operand};
use super::graph::{
    Comparison, Element, File, Formula, Graph, Id, Operator, Passage, Reading, Relation, Term, Width,
};

/// Returns nothing if the function would need too large a frame.
pub fn compile(graph: &Graph, order: &[Id]) -> Option<Function> {
    let mut allocator = Allocator::new(graph, order);
    for (position, &id) in order.iter().enumerate() {
        let (formula, operands) = (graph[id].formula, graph[id].operands());
        let mut step = Step { allocator: &mut allocator, id, position, formula, operands };
        match (formula.operator, formula.file) {
            (Operator::Store(_), _) => step.store(),
            (Operator::Transfer, _) => step.transfer(),
            (Operator::Fetch(passage), _) => step.fetch(passage),
            (Operator::Gather, _) => step.gather(),
            (Operator::Accumulate(_), _) => step.accumulate(),
            (Operator::Put(passage, _), _) => step.put(passage),
            (Operator::Guard(comparison), _) => step.guard(comparison),
            (_, File::General) => step.general(),
            (Operator::Compare(comparison), _) => _ = step.compare_vectors(comparison),
            (_, File::Vector) => step.vector(),
            (_, File::Mask) => step.mask(),
        }
        allocator.finish(id);
    }
    allocator.assembler.finish()
}

struct Step<'a, 'g> {
    allocator: &'a mut Allocator<'g>,
    id: Id,
    position: usize,
    formula: Formula,
    operands: &'g [Id],
}

fn sized(register: Register, width: Width) -> Register {
    if width == Width::Wide { register.full_register() } else { register.full_register32() }
}

fn by_width<T>(width: Width, [narrow, wide]: [T; 2]) -> T {
    if width == Width::Wide { wide } else { narrow }
}

fn by_sign(reading: Reading, unsigned: Code, signed: Code) -> Code {
    if reading == Reading::Signed { signed } else { unsigned }
}

impl Step<'_, '_> {
    fn emit(&mut self, code: Code, operands: &[Operand]) {
        self.allocator.assembler.emit(code, operands);
    }

    fn register(&mut self, operand: usize) -> Register {
        self.allocator.register(self.operands[operand])
    }

    fn any(&mut self, operand: usize, width: Width) -> Operand {
        self.allocator.register_or_memory(self.operands[operand], self.position, width)
    }

    fn result(&mut self) -> Operand {
        self.allocator.result(self.id, self.position).into()
    }

    fn result_over(&mut self, operand: usize) -> Register {
        self.allocator.result_over(self.id, self.position, self.operands[operand])
    }

    fn ends_here(&self, operand: usize) -> bool {
        self.allocator.ends_at(self.operands[operand], self.position)
    }

    /// An operand as the immediate of an instruction on general registers, if it can be one.
    fn immediate(&self, operand: usize, width: Width) -> Option<Operand> {
        let Term::Constant(bits) = self.formula.terms[operand] else { return None };
        let kind = by_width(width, [OpKind::Immediate32, OpKind::Immediate32to64]);
        (width != Width::Wide || i32::try_from(bits as i64).is_ok()).then_some(Operand::Immediate(kind, bits))
    }

    fn store(&mut self) {
        let Formula { operator: Operator::Store(address), width, file, .. } = self.formula else { return };
        self.allocator.rescue(address, width);
        match self.immediate(0, width).filter(|_| file == File::General) {
            Some(immediate) => {
                let code = by_width(width, [Code::Mov_rm32_imm32, Code::Mov_rm64_imm32]);
                self.emit(code, &[Operand::Memory(Memory::Wave(address)), immediate]);
            }
            None => {
                let value = self.register(0);
                self.allocator.assembler.store(Memory::Wave(address), value);
                self.allocator.note_stored(self.operands[0], address);
            }
        }
        self.allocator.retire_operands(self.id, self.position);
    }

    fn fetch(&mut self, Passage { element, displacement }: Passage) {
        let code = match element {
            Element::Nothing => Code::Prefetcht0_m8,
            Element::Word => Code::Mov_r32_rm32,
            Element::Pair => Code::Mov_r64_rm64,
            Element::OneWord => Code::EVEX_Vpbroadcastd_zmm_k1z_xmmm32,
            Element::Bytes => Code::EVEX_Vpmovzxbd_zmm_k1z_xmmm128,
            Element::Shorts => Code::EVEX_Vpmovzxwd_zmm_k1z_ymmm256,
            Element::Words => Code::EVEX_Vmovdqu32_zmm_k1z_zmmm512,
        };
        let (memory, result) = (Memory::Near(self.register(0), displacement), self.result());
        self.emit(code, &[result, Operand::Memory(memory)][usize::from(element == Element::Nothing)..]);
    }

    /// The instruction clears its mask, and waits for the old contents of its result.
    fn gather(&mut self) {
        let (memory, spare) = (Memory::Scattered(self.register(0), self.register(1)), SPARE_MASK.into());
        match self.operands.len() {
            2 => self.emit(Code::VEX_Kxnorw_kr_kr_kr, &[spare, Register::K0.into(), Register::K0.into()]),
            _ => {
                let lanes = self.register(2);
                self.emit(Code::VEX_Kmovw_kr_km16, &[spare, lanes.into()]);
            }
        }
        let result = self.allocator.result_apart(self.id, self.position).into();
        self.emit(Code::EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, &[result; 3]);
        let mask = Operand::Mask { register: SPARE_MASK, clears: false };
        self.emit(Code::EVEX_Vpgatherdd_zmm_k1_vm32z, &[result, Operand::Memory(memory), mask]);
    }

    fn put(&mut self, Passage { element, displacement }: Passage) {
        let code = match element {
            Element::Bytes => Code::EVEX_Vpmovdb_xmmm128_k1z_zmm,
            Element::Shorts => Code::EVEX_Vpmovdw_ymmm256_k1z_zmm,
            _ => Code::EVEX_Vmovdqu32_zmmm512_k1z_zmm,
        };
        let (memory, value) = (Memory::Near(self.register(0), displacement), self.register(1));
        let register = if self.operands.len() > 2 { self.register(2) } else { Register::None };
        self.emit(code, &[Operand::Memory(memory), value.into(), Operand::Mask { register, clears: false }]);
        self.allocator.retire_operands(self.id, self.position);
    }

    fn accumulate(&mut self) {
        let [pointer, offsets, addends] = [0, 1, 2].map(|operand| self.register(operand));
        let (places, [offset, addend]) =
            (self.allocator.assembler.workspace(), [(); 2].map(|()| self.allocator.scratch()));
        for (place, vector) in places.into_iter().zip([offsets, addends]) {
            self.allocator.assembler.store(Memory::Near(Register::RSP, place), vector);
        }
        for byte in (0..LINE as i32).step_by(4) {
            for (place, word) in places.into_iter().zip([offset, addend]) {
                self.emit(
                    Code::Mov_r32_rm32,
                    &[
                        word.full_register32().into(),
                        Operand::Memory(Memory::Near(Register::RSP, place + byte)),
                    ],
                );
            }
            self.emit(
                Code::Add_rm32_r32,
                &[Operand::Memory(Memory::Scattered(pointer, offset)), addend.full_register32().into()],
            );
        }
        self.allocator.retire_operands(self.id, self.position);
    }

    fn guard(&mut self, comparison: Comparison) {
        use Code::*;
        let failing = Comparison { is_negated: !comparison.is_negated, ..comparison };
        if self.formula.file != File::General {
            let failures = self.compare_vectors(failing);
            self.emit(VEX_Kortestw_kr_kr, &[failures; 2]);
            return self.emit(Jne_rel32_64, &[Operand::Failure]);
        }
        let (_, jump) = self.compare_general(failing);
        self.emit(jump, &[Operand::Failure]);
        self.allocator.retire_operands(self.id, self.position);
    }

    fn transfer(&mut self) {
        if (self.formula.file, self.formula.width) == (File::General, Width::Word) {
            let (vector, result) = (Register::XMM0 + self.register(0).number() as u32, self.result());
            return self.emit(Code::EVEX_Vmovd_rm32_xmm, &[result, vector.into()]);
        }
        let code = match self.formula.file {
            File::General => Code::VEX_Kmovq_r64_kr,
            File::Mask => Code::VEX_Kmovq_kr_r64,
            File::Vector => by_width(
                self.formula.width,
                [Code::EVEX_Vpbroadcastd_zmm_k1z_r32, Code::EVEX_Vpbroadcastq_zmm_k1z_r64],
            ),
        };
        let (source, result) = (self.register(0), self.result());
        self.emit(code, &[result, source.into()]);
    }

    /// `codes` are for a word and a wide value, with a register or memory and then with an immediate.
    fn second_of_two(&mut self, operand: usize, width: Width, codes: [[Code; 2]; 2]) -> (Code, Operand) {
        match self.immediate(operand, width) {
            Some(immediate) => (by_width(width, codes[1]), immediate),
            None => (by_width(width, codes[0]), self.any(operand, width)),
        }
    }

    fn general(&mut self) {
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
    fn compare_general(&mut self, comparison: Comparison) -> (Code, Code) {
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

    fn compare_vectors(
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

    fn vector(&mut self) {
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

    fn mask(&mut self) {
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
