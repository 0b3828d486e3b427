//! The sorts of instruction that the hazard table names.

use super::Resource;
use crate::{Cost, Flag, Form, Format, Inst, Role, Select, Special, Value};

/// A sort of instruction that some rule names. An instruction can be of several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Salu,
    SetReg,
    /// An `s_setreg` whose field includes the VSKIP bit of MODE.
    SetRegOfVskip,
    SetVskip,
    GetReg,
    ReturnFromTrap,
    ScalarMoveRelative,
    Message,
    ScalarMemory,
    ScalarBufferLoad,

    /// Any vector ALU instruction that is not a matrix one.
    Valu,
    Transcendental,
    /// A `Valu` that is not `Transcendental`.
    OrdinaryValu,
    Dpp,
    DivFmas,
    Dot,
    /// A `Valu` that is not a `Dot`.
    NotDot,
    FmaF64,
    ReadLane,
    ReadFirstLane,
    WriteLane,
    LaneSwap,
    AccumulatorRead,
    AccumulatorWrite,
    Interpolation,
    HalfInterpolation,
    LdsDirect,
    /// SDWA or `op_sel` puts its result above bit 0.
    ShiftedResult,
    /// SDWA puts its result in the lowest byte or word.
    LowResult,

    Matrix,
    /// The manuals' XDL: a matrix instruction on elements narrower than 32 bits.
    Xdl,
    TwoPassXdl,
    LongerXdl,
    /// A matrix instruction on f32 elements.
    Sgemm,
    /// A matrix instruction on f64 elements.
    Dgemm,
    Dgemm4x4,
    Dgemm16x16,

    VectorMemory,
    /// A store or atomic that reads its more than 64 bits of data late.
    WideStore,
    Lds,
    Gds,
    /// Gives each lane an LDS address from M0: `addtid`, and the transfers between memory and LDS.
    LdsByLane,
    Export,
}

/// A set of [`Sort`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sorts(u64);

impl Sorts {
    pub(super) const MOST: usize = u64::BITS as usize;

    pub(super) const fn new(sorts: &[Sort]) -> Sorts {
        match sorts {
            [] => Sorts(0),
            [sort, rest @ ..] => Sorts(1 << *sort as u8 | Sorts::new(rest).0),
        }
    }

    /// Whether the sort with this number is among them.
    pub(super) const fn has(self, number: usize) -> bool {
        self.0 >> number & 1 != 0
    }

    pub(super) fn numbers(self) -> impl Iterator<Item = usize> {
        super::each_bit(self.0.into())
    }

    fn with(self, sort: Sort, holds: bool) -> Sorts {
        Sorts(self.0 | u64::from(holds) << sort as u8)
    }

    pub fn of(inst: &Inst) -> Sorts {
        use Format::*;
        let (sorts, modifiers) = (Sorts::default(), &inst.modifiers);
        match inst.spec.format {
            Sop1 | Sop2 | Sopk | Sopc | Sopp => Sorts::of_scalar(inst),
            Smem => Sorts::new(&[Sort::ScalarMemory])
                .with(Sort::ScalarBufferLoad, inst.spec.mnemonic.starts_with("s_buffer_load")),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp => Sorts::of_vector(inst),
            Matrix => Sorts::of_matrix(inst),
            Ds => sorts
                .with(Sort::Lds, !modifiers.gds)
                .with(Sort::Gds, modifiers.gds)
                .with(Sort::LdsByLane, inst.spec.mnemonic.ends_with("addtid_b32")),
            Mubuf | Mtbuf | Mimg | Flat | Global | Scratch => {
                let is_exempt =
                    inst.reg(Role::Offset).is_some() || inst.spec.format == Mimg && !modifiers.r128;
                Sorts::new(&[Sort::VectorMemory]).with(Sort::LdsByLane, modifiers.lds).with(
                    Sort::WideStore,
                    !is_exempt && inst.reg(Role::Data0).is_some_and(|data| data.count > 2),
                )
            }
            Exp => Sorts::new(&[Sort::Export]),
        }
    }

    fn of_scalar(inst: &Inst) -> Sorts {
        const VSKIP_BIT: u16 = 28;
        let is = |prefix| inst.spec.mnemonic.starts_with(prefix);
        let covers_vskip = |field: u16| {
            let (offset, last) = (field >> 6 & 31, field >> 11);
            Resource::named_by(field) == Resource::MODE && (offset..=offset + last).contains(&VSKIP_BIT)
        };
        Sorts::new(&[Sort::Salu])
            .with(Sort::SetReg, is("s_setreg"))
            .with(Sort::SetRegOfVskip, is("s_setreg") && inst.immediate().is_some_and(covers_vskip))
            .with(Sort::SetVskip, is("s_setvskip"))
            .with(Sort::GetReg, is("s_getreg"))
            .with(Sort::ReturnFromTrap, is("s_rfe"))
            .with(Sort::ScalarMoveRelative, is("s_movrel"))
            .with(Sort::Message, inst.spec.cost == Cost::Message)
    }

    fn of_matrix(inst: &Inst) -> Sorts {
        let name = inst.spec.mnemonic;
        let is_dgemm = name.ends_with("f64");
        let is_sgemm = name.ends_with("f32") && !name.ends_with("xf32");
        let is_xdl = !is_dgemm && !is_sgemm;
        Sorts::new(&[Sort::Matrix])
            .with(Sort::Xdl, is_xdl)
            .with(Sort::TwoPassXdl, is_xdl && inst.passes() == 2)
            .with(Sort::LongerXdl, is_xdl && inst.passes() > 2)
            .with(Sort::Sgemm, is_sgemm)
            .with(Sort::Dgemm, is_dgemm)
            .with(Sort::Dgemm4x4, is_dgemm && inst.passes() == 4)
            .with(Sort::Dgemm16x16, is_dgemm && inst.passes() > 4)
    }

    fn of_vector(inst: &Inst) -> Sorts {
        let (spec, is) = (inst.spec, |prefix| inst.spec.mnemonic.starts_with(prefix));
        let is_transcendental = matches!(spec.cost, Cost::Transcendental | Cost::F64Transcendental);
        let (is_low, is_shifted) = match inst.form {
            Form::Sdwa(sdwa) => match sdwa.dst {
                Select::Dword => (false, false),
                Select::Byte(part) | Select::Word(part) => (part == 0, part != 0),
            },
            _ => {
                let selects = if spec.has(Flag::ByteSelect) { 0b1100 } else { 0b1000 };
                (false, spec.has(Flag::PartialDst) && inst.modifiers.op_sel & selects != 0)
            }
        };
        let is_direct =
            inst.operands.iter().any(|operand| operand.value == Value::Special(Special::LdsDirect));
        Sorts::new(&[Sort::Valu])
            .with(Sort::Transcendental, is_transcendental)
            .with(Sort::OrdinaryValu, !is_transcendental)
            .with(Sort::Dpp, matches!(inst.form, Form::Dpp(_)))
            .with(Sort::DivFmas, is("v_div_fmas"))
            .with(Sort::Dot, is("v_dot"))
            .with(Sort::NotDot, !is("v_dot"))
            .with(Sort::FmaF64, is("v_fma_f64") || is("v_fmac_f64"))
            .with(Sort::ReadLane, is("v_readlane"))
            .with(Sort::ReadFirstLane, is("v_readfirstlane"))
            .with(Sort::WriteLane, is("v_writelane"))
            .with(Sort::LaneSwap, is("v_permlane"))
            .with(Sort::AccumulatorRead, is("v_accvgpr_read"))
            .with(Sort::AccumulatorWrite, is("v_accvgpr_write"))
            .with(Sort::Interpolation, spec.format == Format::Vintrp)
            .with(Sort::HalfInterpolation, spec.format != Format::Vintrp && is("v_interp"))
            .with(Sort::LdsDirect, is_direct)
            .with(Sort::ShiftedResult, is_shifted)
            .with(Sort::LowResult, is_low)
    }
}
