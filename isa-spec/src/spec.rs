//! One row of the instruction table.

use crate::table::{self, ABSENT, SIGNATURES, SPECS};
use crate::{Family, Feature, Generation, Role, Target, Type};

/// The instruction format, which also tells the unit that executes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// MFMA and SMFMAC.
    Matrix,
    Vintrp,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Global,
    Scratch,
    Exp,
}

impl Format {
    /// Whether the vector ALU or the matrix unit executes it.
    pub fn is_vector_alu(self) -> bool {
        use Format::*;
        matches!(self, Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Matrix | Vintrp)
    }

    /// Whether it is flat, global or scratch, which share an encoding.
    pub fn is_flat(self) -> bool {
        matches!(self, Format::Flat | Format::Global | Format::Scratch)
    }
}

/// State that an instruction uses without naming it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Implicit {
    Exec,
    Vcc,
    Scc,
    M0,
    Mode,
}

/// What may be written as an operand. An encoding can narrow it: DPP, for one, reads only VGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// A scalar register, numbered or named.
    Sgpr,
    /// Only a VGPR.
    Vgpr,
    /// Only an AGPR.
    Agpr,
    /// Either, on any chip that has both.
    VgprOrAgpr,
    /// A VGPR or, where the files are unified, an AGPR.
    Data,
    /// An AGPR or, where the files are unified, a VGPR.
    Accumulator,
    /// An `Accumulator` or an inline constant.
    AccumulatorOrInline,
    /// A VGPR, a scalar register, a special value or a constant.
    Source,
    /// A `Source` that is not a VGPR.
    ScalarSource,
    /// A `ScalarSource` that is not a literal.
    ScalarOrInline,
    /// A VGPR or an inline constant.
    VgprOrInline,
    /// A VGPR or `lds_direct`.
    VgprOrLds,
    /// A constant that always takes a word of its own.
    Literal,
    /// A scalar register or a number. The number goes in `Modifiers::offset`, leaving here a `Const` to
    /// add to it: zero, unless a gfx7 offset is 2 GiB or more.
    SmemOffset,
    /// A number of seven bits.
    Imm7,
    /// Signed or unsigned.
    Imm16,
    /// From 0 to 65535.
    UnsignedImm16,
    /// Zero if left out.
    OptionalImm16,
    /// A label, or a distance in words.
    Branch,
    /// Such as `vmcnt(0) lgkmcnt(1)`.
    WaitCounts,
    /// `hwreg(...)`.
    HardwareReg,
    /// `sendmsg(...)`.
    Message,
    /// `gpr_idx(...)`.
    GprIndexMode,
    /// Such as `attr0.x`.
    Attribute,
    /// `p10`, `p20` or `p0`: 0, 1 or 2.
    InterpParameter,
    /// Such as `mrt0` or `pos0`.
    ExportTarget,
}

/// What a row says about one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSpec {
    /// What it is for.
    pub role: Role,
    /// What may be written.
    pub class: Class,
    /// How its bits are read.
    pub ty: Type,
    /// How many registers, before modifiers such as `idxen` or `dmask` change it.
    pub count: u8,
}

impl OperandSpec {
    /// A `count` of zero stands for the type's own.
    pub(crate) const fn new(role: Role, class: Class, ty: Type, count: u8) -> OperandSpec {
        OperandSpec { role, class, ty, count: if count == 0 { ty.bits().div_ceil(32) as u8 } else { count } }
    }
}

/// A property of a row. Most say which encodings and modifiers it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flag {
    /// The destination's old value matters: it is an input, or some of it survives.
    ReadsDst,
    /// Writes only some bits of the destination, and keeps the rest. Comes with `ReadsDst`.
    PartialDst,
    /// Also writes its first source.
    WritesSrc0,
    /// The destination may not overlap a source.
    DistinctDst,
    /// Takes its sources in reverse order, so it cannot read `lds_direct`.
    Reversed,
    /// Reads and writes memory in one step.
    Atomic,
    /// The data is a new value and then the one to compare with, so it is twice as wide as the result.
    CompareSwap,

    /// Also has the VOP3 encoding.
    E64,
    /// Has the SDWA encoding, from gfx8.
    Sdwa,
    /// Has the DPP encoding, from gfx8.
    Dpp,
    /// Takes `clamp`.
    Clamp,
    /// Takes `clamp`, from gfx8.
    ClampFromGfx8,
    /// Takes `mul:2`, `mul:4` and `div:2`.
    Omod,
    /// Float sources take `-x` and `|x|`.
    NegAbs,
    /// So do the other sources.
    NegAbsBits,
    /// Integer sources take `sext(x)` in the VOP3 encoding too.
    Sext,
    /// Takes `op_sel`, from gfx9.
    OpSel,
    /// Takes `op_sel_hi`.
    OpSelHi,
    /// Takes `neg_lo` and `neg_hi`.
    NegHalves,
    /// Bits 3:2 of `op_sel` pick a byte of the destination, although there are only two sources.
    ByteSelect,
    /// Its SDWA form selects only from the source.
    NoDstSelect,
    /// `op_sel_hi` makes each source f16 or f32, and `Operand::ty` says which.
    MixedPrecision,
    /// Takes `bitop3`.
    TruthTable,
    /// Takes `fi` and `bound_ctrl`.
    LaneControls,
    /// Takes `high`.
    High,

    /// The first matrix is sparse, and the last source holds its indices.
    Sparse,
    /// `cbsz` and `blgp` give the element formats of the two matrices, and so their widths.
    MixedFormats,
    /// The `blgp` field negates sources, and is written `neg`.
    MatrixNeg,

    /// Takes `offset0` and `offset1` in place of `offset`.
    TwoOffsets,
    /// Its offset is a lane pattern.
    Swizzle,
    /// Needs `gds`.
    GdsOnly,
    /// Does not take `gds`.
    NoGds,
    /// Before gfx9, M0 limits its LDS addresses.
    BoundedByM0,
    /// Its data is encoded where an address usually is.
    DataInAddressField,

    /// Moves data between memory and LDS.
    Lds,
    /// Takes `lds` in place of a destination.
    MayLoadToLds,
    /// Its data count is of 16-bit components, which most chips pack two to a register.
    D16Components,
    /// A cache operation that takes `sc0` and `sc1`.
    Scoped,
    /// An image instruction that takes `d16`, from gfx8.
    D16,
    /// Returns four values, of the one channel that `dmask` names.
    Gather,
}

/// Instructions that cost the same on any one chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Cost {
    /// Needs no execution unit.
    Internal,
    Branch,
    Message,
    Salu,
    /// Takes two issue slots.
    SaluSlow,
    ScalarMemory,
    Valu,
    Convert,
    /// Full rate only with `Feature::FastFma`.
    Fma,
    IntegerMultiply,
    QuarterRate,
    Transcendental,
    Int64,
    F64,
    F64Multiply,
    F64Transcendental,
    /// A matrix instruction of two passes.
    Matrix2,
    Matrix4,
    Matrix8,
    Matrix16,
    Interpolation,
    Lds,
    VectorMemory,
    /// An image instruction that uses a sampler.
    Sample,
    Export,
}

/// An encoding, without the settings that [`crate::Form`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum FormKind {
    Native,
    E64,
    Sdwa,
    Dpp,
}

impl FormKind {
    /// In the order in which the assembler tries them.
    pub const ALL: [FormKind; 4] = [FormKind::Native, FormKind::E64, FormKind::Sdwa, FormKind::Dpp];
}

/// What the table says about one mnemonic, on the chips where it has one meaning.
#[derive(Debug, PartialEq)]
pub struct Spec {
    /// Lower case, as LLVM prints it, without `_e32`, `_e64`, `_sdwa` or `_dpp`.
    pub mnemonic: &'static str,
    /// Other names that assemble to it.
    pub aliases: &'static [&'static str],
    /// Its own encoding.
    pub format: Format,
    /// What it reads on every chip and with any modifiers. [`crate::Inst::reads`] adds the rest.
    pub reads: &'static [Implicit],
    /// What it writes without naming it.
    pub writes: &'static [Implicit],
    /// Its class in the cycle model.
    pub cost: Cost,
    /// What it does, in one line.
    pub description: &'static str,
    pub(crate) index: u16,
    pub(crate) signature: u16,
    pub(crate) flags: u64,
    pub(crate) opcodes: [u16; Family::COUNT],
    pub(crate) needs: &'static [Feature],
}

impl Spec {
    /// Every row, for all chips.
    pub fn all() -> &'static [Spec] {
        &SPECS
    }

    /// The row that a mnemonic or alias, in any letter case, means on a chip.
    pub fn find(mnemonic: &str, target: &Target) -> Option<&'static Spec> {
        table::rows_named(mnemonic).find(|spec| spec.exists_on(target))
    }

    /// The row's place in [`Spec::all`], for side tables.
    pub fn index(&self) -> usize {
        self.index.into()
    }

    /// In the order written.
    pub fn operands(&self) -> &'static [OperandSpec] {
        SIGNATURES[usize::from(self.signature)]
    }

    /// The operand that has this role.
    pub fn operand(&self, role: Role) -> Option<&'static OperandSpec> {
        self.operands().iter().find(|operand| operand.role == role)
    }

    /// Whether the row lists the flag.
    pub fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u8 & 1 != 0
    }

    /// Whether two rows take the same operands, encodings and modifiers.
    pub fn has_syntax_of(&self, other: &Spec) -> bool {
        (self.format, self.signature, self.flags) == (other.format, other.signature, other.flags)
    }

    /// The opcode in the row's own format, if the chip has the instruction.
    pub fn opcode(&self, target: &Target) -> Option<u16> {
        let opcode = self.opcodes[target.family as usize];
        (opcode != ABSENT && self.needs.iter().all(|&feature| target.has(feature))).then_some(opcode)
    }

    /// Whether the chip has the instruction.
    pub fn exists_on(&self, target: &Target) -> bool {
        self.opcode(target).is_some()
    }

    /// Whether it has this encoding on a chip where it exists.
    pub fn has_form(&self, form: FormKind, target: &Target) -> bool {
        match form {
            FormKind::Native => true,
            FormKind::E64 => self.has(Flag::E64),
            FormKind::Sdwa => self.has(Flag::Sdwa) && target.generation >= Generation::Gfx8,
            FormKind::Dpp => self.has(Flag::Dpp) && target.generation >= Generation::Gfx8,
        }
    }

    /// Whether this form is VOP3 or VOP3P, where any source may be scalar but none a literal.
    pub(crate) fn is_wide(&self, form: FormKind) -> bool {
        form == FormKind::E64 || matches!(self.format, Format::Vop3 | Format::Vop3p | Format::Matrix)
    }

    pub(crate) fn has_64_bit_values(&self) -> bool {
        self.operands().iter().any(|operand| operand.ty.bits() == 64 && operand.ty != Type::LaneMask)
    }

    /// How many of its operands are sources.
    pub fn source_count(&self) -> usize {
        self.operands().iter().filter(|operand| operand.role.source_index().is_some()).count()
    }
}
