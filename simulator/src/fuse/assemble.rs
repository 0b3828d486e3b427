//! Encodes x86-64 instructions, and lays out a function with its constants and its frame.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};
use rustc_hash::FxHashMap;

use super::graph::Formula;
use super::operator::{Address, File, Width};
use crate::lanes::{Chunk, Row};
use crate::registers::row;

/// The function's arguments.
const SCALARS: Register = Register::RDI;
const ROWS: Register = Register::RSI;
/// The row that the second argument points at. Those within 32 of it have short encodings.
pub const MIDDLE_ROW: u16 = row::VGPRS + 32;

pub const LINE: usize = 64;
/// A larger frame could skip the guard page of the stack.
const LARGEST_FRAME: usize = 4096 - 2 * LINE;
/// Where the body is taken to be while it is encoded. Before it are the constants, and then a line
/// that starts with the return for a failed test and ends with the prologue.
const BODY: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
pub enum Memory {
    Wave(Address),
    Constant(usize),
    Stack(usize),
    /// At some distance from a pointer.
    Near(Register, i32),
    /// At a distance that is in a register, or at a vector of them.
    Scattered(Register, Register),
}

impl Memory {
    /// A vector that lives here has that element in all its lanes.
    pub fn holds_one_element(self) -> bool {
        matches!(self, Memory::Wave(Address::Scalars(_)) | Memory::Constant(_))
    }

    fn base_and_displacement(self) -> (Register, i64) {
        match self {
            Memory::Wave(Address::Scalars(byte)) => (SCALARS, byte.into()),
            Memory::Wave(Address::Chunk { row, chunk }) => {
                let rows = i64::from(row) - i64::from(MIDDLE_ROW);
                (ROWS, rows * size_of::<Row>() as i64 + i64::from(chunk) * size_of::<Chunk>() as i64)
            }
            Memory::Constant(index) => (Register::RIP, BODY as i64 - (LINE + 8 * (index + 1)) as i64),
            Memory::Stack(slot) => (Register::RSP, (slot * LINE) as i64),
            Memory::Near(pointer, displacement) => (pointer, displacement.into()),
            Memory::Scattered(pointer, _) => (pointer, 0),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    Broadcast(Memory),
    Immediate(OpKind, u64),
    /// The code that makes the function return false.
    Failure,
    /// The mask of the lanes that are written. The others are kept, or else cleared.
    Mask {
        register: Register,
        clears: bool,
    },
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

impl From<u8> for Operand {
    fn from(byte: u8) -> Operand {
        Operand::Immediate(OpKind::Immediate8, byte.into())
    }
}

/// A function that runs wherever it is put, if that is at the start of a line.
pub struct Function {
    pub bytes: Vec<u8>,
    pub entry: usize,
}

pub struct Assembler {
    encoder: Encoder,
    length: usize,
    constants: FxHashMap<u64, usize>,
    spill_slots: usize,
    workspace: Option<usize>,
    pub uses_low_vectors: bool,
}

impl Default for Assembler {
    fn default() -> Self {
        let (encoder, constants) = (Encoder::new(64), FxHashMap::default());
        Assembler { encoder, length: 0, constants, spill_slots: 0, workspace: None, uses_low_vectors: false }
    }
}

impl Assembler {
    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (position, &operand) in (0..).zip(operands) {
            match operand {
                Operand::Register(register) => instruction.set_op_register(position, register),
                Operand::Memory(memory) | Operand::Broadcast(memory) => {
                    let (base, displacement) = memory.base_and_displacement();
                    instruction.set_op_kind(position, OpKind::Memory);
                    instruction.set_memory_base(base);
                    if let Memory::Scattered(_, offsets) = memory {
                        instruction.set_memory_index(offsets);
                    }
                    instruction.set_memory_displacement64(displacement as u64);
                    instruction.set_memory_displ_size(1);
                    instruction.set_is_broadcast(matches!(operand, Operand::Broadcast(_)));
                }
                Operand::Immediate(kind, bits) => {
                    instruction.set_op_kind(position, kind);
                    instruction.set_immediate_u64(position, bits);
                }
                Operand::Failure => {
                    instruction.set_op_kind(position, OpKind::NearBranch64);
                    instruction.set_near_branch64(BODY - LINE as u64);
                }
                Operand::Mask { register, clears } => {
                    instruction.set_op_mask(register);
                    instruction.set_zeroing_masking(clears);
                }
            }
        }
        let encoded = self.encoder.encode(&instruction, BODY + self.length as u64);
        self.length += encoded.unwrap_or_else(|error| panic!("{code:?} cannot take {operands:?}: {error}"));
    }

    pub fn constant(&mut self, bits: u64) -> Memory {
        let next = self.constants.len();
        Memory::Constant(*self.constants.entry(bits).or_insert(next))
    }

    /// Two lines of the frame, for one instruction's own use.
    pub fn workspace(&mut self) -> [i32; 2] {
        let first = *self.workspace.get_or_insert_with(|| {
            self.spill_slots += 2;
            self.spill_slots - 2
        });
        [first, first + 1].map(|slot| (slot * LINE) as i32)
    }

    pub fn spill_slot(&mut self) -> Memory {
        self.spill_slots += 1;
        Memory::Stack(self.spill_slots - 1)
    }

    pub fn load(&mut self, register: Register, memory: Memory, value: &Formula) {
        let is_wide = value.width == Width::Wide;
        let (code, register) = match value.file {
            File::General if is_wide => (Code::Mov_r64_rm64, register.full_register()),
            File::General => (Code::Mov_r32_rm32, register.full_register32()),
            File::Vector if !memory.holds_one_element() => (Code::EVEX_Vmovdqa32_zmm_k1z_zmmm512, register),
            File::Vector if is_wide => (Code::EVEX_Vpbroadcastq_zmm_k1z_xmmm64, register),
            File::Vector => (Code::EVEX_Vpbroadcastd_zmm_k1z_xmmm32, register),
            File::Mask if value.width == Width::Bit => (Code::VEX_Kmovw_kr_km16, register),
            File::Mask => (Code::VEX_Kmovq_kr_km64, register),
        };
        self.emit(code, &[register.into(), Operand::Memory(memory)]);
    }

    pub fn store(&mut self, memory: Memory, register: Register) {
        let code = match register {
            _ if register.is_zmm() => Code::EVEX_Vmovdqa32_zmmm512_k1z_zmm,
            _ if register.is_k() => Code::VEX_Kmovq_m64_kr,
            _ if register.is_gpr64() => Code::Mov_rm64_r64,
            _ => Code::Mov_rm32_r32,
        };
        self.emit(code, &[Operand::Memory(memory), register.into()]);
    }

    pub fn copy(&mut self, to: Register, from: Register) {
        match to.is_zmm() {
            true => self.emit(Code::EVEX_Vmovdqa32_zmm_k1z_zmmm512, &[to.into(), from.into()]),
            false => self.emit(Code::Mov_r64_rm64, &[to.full_register().into(), from.full_register().into()]),
        }
    }

    /// Returns all that has been encoded, which then ends with a return.
    fn leave(&mut self, is_success: bool) -> Vec<u8> {
        if self.uses_low_vectors {
            self.emit(Code::VEX_Vzeroupper, &[]);
        }
        if self.spill_slots > 0 {
            self.emit(Code::Leaveq, &[]);
        }
        self.emit(
            Code::Mov_r32_imm32,
            &[Register::EAX.into(), Operand::Immediate(OpKind::Immediate32, is_success.into())],
        );
        self.emit(Code::Retnq, &[]);
        self.encoder.take_buffer()
    }

    /// Returns nothing if the function needs too large a frame.
    pub fn finish(mut self) -> Option<Function> {
        let frame = Some(self.spill_slots * LINE).filter(|&frame| frame <= LARGEST_FRAME)?;
        let (body, failure) = (self.leave(true), self.leave(false));
        if frame > 0 {
            let immediate = |value: i64| Operand::Immediate(OpKind::Immediate32to64, value as u64);
            self.emit(Code::Push_r64, &[Register::RBP.into()]);
            self.copy(Register::RBP, Register::RSP);
            self.emit(Code::And_rm64_imm32, &[Register::RSP.into(), immediate(-(LINE as i64))]);
            self.emit(Code::Sub_rm64_imm32, &[Register::RSP.into(), immediate(frame as i64)]);
        }
        let prologue = self.encoder.take_buffer();
        let table = (8 * self.constants.len()).next_multiple_of(LINE);
        let mut bytes = vec![0; table + LINE - prologue.len()];
        bytes[table..][..failure.len()].copy_from_slice(&failure);
        for (bits, index) in self.constants {
            bytes[table - 8 * (index + 1)..][..8].copy_from_slice(&bits.to_le_bytes());
        }
        Some(Function { entry: bytes.len(), bytes: [bytes, prologue, body].concat() })
    }
}
