//! Instructions as bytes.

mod memory;
mod scalar;
mod vector;

pub(crate) use memory::NO_BASE;
pub(crate) use vector::{DPP_MARKER, LOAD_SCALE, SDWA_MARKER, dpp_code, first_vop3_opcode};

use crate::{Constant, Format, Generation, Inst, Operand, RegFile, Role, Target, Value};

impl Inst {
    /// The machine code, or `None` if the chip lacks the instruction or one of its registers.
    pub fn encode(&self, target: &Target) -> Option<Vec<u8>> {
        use Format::*;
        let opcode = self.spec.opcode(target)?.into();
        let is_old = target.generation < Generation::Gfx8;
        let encoder = Encoder { inst: self, target, opcode, is_old };
        self.operands.iter().try_for_each(|operand| encoder.code_of(operand).map(drop))?;
        let bits = match self.spec.format {
            Sop1 | Sop2 | Sopk | Sopc | Sopp => encoder.scalar_alu(),
            Smem if is_old => encoder.smrd(),
            Smem => encoder.smem(),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp => encoder.vector_alu(),
            Matrix => encoder.matrix(),
            Ds => encoder.ds(),
            Mubuf | Mtbuf => encoder.buffer(),
            Mimg => encoder.image(),
            Flat | Global | Scratch => encoder.flat(),
            Exp => encoder.export(),
        };
        let bits = bits.put(32, 32, self.literal().unwrap_or(0));
        Some(bits.0.to_le_bytes().get(..self.size.into())?.to_vec())
    }

    /// The 16-bit field of a branch to `destination`: the distance in words from the next instruction.
    pub(crate) fn branch_field(&self, destination: u64) -> u16 {
        (destination.wrapping_sub(self.address).wrapping_sub(self.size.into()) / 4) as u16
    }
}

/// An encoding being built.
#[derive(Clone, Copy)]
struct Bits(u128);

impl Bits {
    /// Starts with the bits that name the format, which are at the top of the first word.
    fn format(width: u32, value: u32) -> Bits {
        Bits(0).put(32 - width, width, value)
    }

    /// Fills the field that starts at bit `low`, dropping what does not fit.
    fn put(self, low: u32, width: u32, value: impl Into<u32>) -> Bits {
        Bits(self.0 | (u128::from(value.into()) & ((1 << width) - 1)) << low)
    }

    fn flag(self, bit: u32, value: bool) -> Bits {
        self.put(bit, 1, value)
    }
}

struct Encoder<'a> {
    inst: &'a Inst,
    target: &'a Target,
    opcode: u32,
    /// The chip has the layouts of gfx6 and gfx7.
    is_old: bool,
}

impl Encoder<'_> {
    fn code_of(&self, operand: &Operand) -> Option<u16> {
        match (operand.value, operand.constant) {
            (_, Some(Constant::Inline(code))) => Some(code.into()),
            (_, Some(Constant::Literal(_))) => Some(255),
            (Value::Reg(reg), _) => reg.code(self.target),
            (Value::Special(special), _) => special.code(self.target),
            (Value::Const(field), _) => Some(field as u16),
            (Value::Address(destination), _) => Some(self.inst.branch_field(destination)),
            (Value::Off, _) => Some(0),
        }
    }

    /// An operand's code or field, or zero if there is none. A VGPR's number is in the low eight bits.
    fn code(&self, role: Role) -> u32 {
        self.inst.operand(role).and_then(|operand| self.code_of(operand)).unwrap_or(0).into()
    }

    /// The code of whichever of two roles the row has, preferring the first.
    fn either(&self, first: Role, second: Role) -> u32 {
        self.code(if self.inst.spec.operand(first).is_some() { first } else { second })
    }

    fn is_agpr(&self, role: Role) -> bool {
        self.inst.reg(role).is_some_and(|reg| reg.file == RegFile::Accumulator)
    }
}
