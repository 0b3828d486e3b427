//! The registers that an instruction reads and writes.

use crate::{Flag, Implicit, Inst, Reg, Role, Target, Value};

/// Which way data goes between an instruction and a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The instruction takes its value.
    Read,
    /// The instruction gives it a value.
    Write,
    /// The old value of a destination of which only a part is written.
    Keep,
}

/// One way in which an instruction uses a run of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The registers.
    pub reg: Reg,
    /// `None` if the instruction does not name it.
    pub role: Option<Role>,
    /// What is done to them.
    pub direction: Direction,
}

impl Inst {
    /// The registers that it uses, as written: indexing by M0 is not applied. SCC and MODE are not among them.
    pub fn uses(&self, target: &Target) -> Vec<Use> {
        let mut uses = Vec::with_capacity(self.operands.len() + 2);
        for operand in &self.operands {
            let Value::Reg(reg) = operand.value else { continue };
            let mut add = |direction| uses.push(Use { reg, role: Some(operand.role), direction });
            match operand.role {
                Role::Dst if self.reads_dst() => {
                    let is_input = self.spec.has(Flag::ReadsDst) && !self.spec.has(Flag::PartialDst);
                    add(if is_input { Direction::Read } else { Direction::Keep });
                    add(Direction::Write);
                }
                Role::Dst | Role::CarryOut => add(Direction::Write),
                Role::Src0 if self.spec.has(Flag::WritesSrc0) => {
                    add(Direction::Read);
                    add(Direction::Write);
                }
                _ => add(Direction::Read),
            }
        }
        for (state, reg) in [(Implicit::Exec, Reg::EXEC), (Implicit::Vcc, Reg::VCC), (Implicit::M0, Reg::M0)]
        {
            if self.reads(state, target) {
                uses.push(Use { reg, role: None, direction: Direction::Read });
            }
            if self.spec.writes.contains(&state) {
                uses.push(Use { reg, role: None, direction: Direction::Write });
            }
        }
        uses
    }

    /// The 16-bit field of SOPK and SOPP, or an export's target.
    pub fn immediate(&self) -> Option<u16> {
        match self.operand(Role::Imm)?.value {
            Value::Const(field) => Some(field as u16),
            _ => None,
        }
    }
}
