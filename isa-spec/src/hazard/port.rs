//! The ways in which the hazard table says where two instructions meet.

use std::fmt;

use crate::{Direction, Flag, Inst, Reg, RegFile, Role, Special, Type, Use, Value};

/// What two instructions can meet in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    Reg(Reg),
    /// By the number that `s_getreg` and `s_setreg` give it.
    HardwareReg(u8),
}

impl Resource {
    pub(super) const MODE: Resource = Resource::HardwareReg(1);
    const TRAP_STATUS: Resource = Resource::HardwareReg(3);

    pub(super) fn named_by(field: u16) -> Resource {
        Resource::HardwareReg(field as u8 & 63)
    }

    /// The part that both have.
    pub fn shared_with(self, other: Resource) -> Option<Resource> {
        match (self, other) {
            (Resource::Reg(reg), Resource::Reg(other)) => reg.shared_with(other).map(Resource::Reg),
            _ => (self == other).then_some(self),
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Resource::Reg(reg) => reg.fmt(f),
            Resource::MODE => f.write_str("MODE"),
            Resource::TRAP_STATUS => f.write_str("TRAPSTS"),
            Resource::HardwareReg(number) => write!(f, "hardware register {number}"),
        }
    }
}

/// Picks some of the things that an instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// Includes EXEC and M0 where they are written without being named.
    ScalarResults,
    VectorResults,
    /// Leaves out AGPRs.
    VgprResults,
    M0Result,
    /// A destination of which a part survives.
    KeptResult,
    /// All that it names.
    Operands,
    /// All that it names and reads.
    Sources,
    SourcesButCarry,
    Src0,
    Src1,
    /// What a dot product or matrix instruction adds to.
    Addend,
    /// Its other sources.
    Factors,
    StoreData,
    /// VCC or EXEC, if `vccz` or `execz` is an operand.
    ZeroFlags,
    /// The one that its field names.
    HardwareReg,
    // These stand for themselves, whatever the instruction.
    Exec,
    Vcc,
    M0,
    Mode,
    TrapStatus,
}

impl Port {
    pub(super) fn pick(self, inst: &Inst, uses: &[Use], mut found: impl FnMut(Resource)) {
        match self {
            Port::Exec => found(Resource::Reg(Reg::EXEC)),
            Port::Vcc => found(Resource::Reg(Reg::VCC)),
            Port::M0 => found(Resource::Reg(Reg::M0)),
            Port::Mode => found(Resource::MODE),
            Port::TrapStatus => found(Resource::TRAP_STATUS),
            Port::HardwareReg => inst.immediate().map(Resource::named_by).into_iter().for_each(found),
            Port::ZeroFlags => inst.operands.iter().for_each(|operand| match operand.value {
                Value::Special(Special::Vccz) => found(Resource::Reg(Reg::VCC)),
                Value::Special(Special::Execz) => found(Resource::Reg(Reg::EXEC)),
                _ => {}
            }),
            _ => uses
                .iter()
                .filter(|used| self.takes(inst, used))
                .for_each(|used| found(Resource::Reg(used.reg))),
        }
    }

    fn takes(self, inst: &Inst, &Use { reg, role, direction }: &Use) -> bool {
        let is_source = direction == Direction::Read && role.is_some();
        let is_result = direction == Direction::Write;
        let addend = Some(if inst.spec.has(Flag::ReadsDst) { Role::Dst } else { Role::Src2 });
        match self {
            Port::ScalarResults => is_result && reg.file == RegFile::Scalar,
            Port::VectorResults => is_result && reg.file != RegFile::Scalar,
            Port::VgprResults => is_result && reg.file == RegFile::Vector,
            Port::M0Result => is_result && reg == Reg::M0,
            Port::KeptResult => direction == Direction::Keep,
            Port::Operands => role.is_some(),
            Port::Sources => is_source,
            Port::SourcesButCarry => {
                let is_mask = inst.operand(Role::Src2).is_some_and(|carry| carry.ty == Type::LaneMask);
                is_source && !(role == Some(Role::Src2) && is_mask && inst.operand(Role::CarryOut).is_some())
            }
            Port::Src0 => is_source && role == Some(Role::Src0),
            Port::Src1 => is_source && role == Some(Role::Src1),
            Port::Addend => is_source && role == addend,
            Port::Factors => is_source && role != addend,
            Port::StoreData => role == Some(Role::Data0),
            _ => false,
        }
    }
}
