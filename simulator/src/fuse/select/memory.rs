//! Loads and stores, the tests before them, and moves between files.

use iced_x86::{Code, Register};

use super::{Emitter, by_width};
use crate::fuse::allocate::SPARE_MASK;
use crate::fuse::assemble::{LINE, Memory, Operand};
use crate::fuse::graph::Formula;
use crate::fuse::operator::{Comparison, Element, File, Operator, Passage, Width};

impl Emitter<'_, '_> {
    pub(super) fn store(&mut self) {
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

    pub(super) fn fetch(&mut self, Passage { element, displacement }: Passage) {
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
    pub(super) fn gather(&mut self) {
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

    pub(super) fn put(&mut self, Passage { element, displacement }: Passage) {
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

    pub(super) fn accumulate(&mut self) {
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

    pub(super) fn guard(&mut self, comparison: Comparison) {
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

    pub(super) fn transfer(&mut self) {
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
}
