//! One instruction with its operands and modifiers.

use crate::{Flag, FormKind, Generation, Implicit, Spec, Target};

/// SGPRs, VGPRs or AGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum RegFile {
    Scalar,
    Vector,
    Accumulator,
}

/// A run of consecutive 32-bit registers.
///
/// Named scalar registers have the same index on every chip, whatever their encoding there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    /// The kind of register.
    pub file: RegFile,
    /// The first of the run.
    pub index: u16,
    /// The length of the run.
    pub count: u8,
}

impl Reg {
    /// Where flat instructions find the wave's scratch.
    pub const FLAT_SCRATCH: Reg = Reg::scalar(104, 2);
    /// The lane mask that short encodings compare and carry into.
    pub const VCC: Reg = Reg::scalar(106, 2);
    /// The trap handler's temporaries.
    pub const TTMP: Reg = Reg::scalar(108, 16);
    /// The implicit operand of LDS, indexing and message instructions.
    pub const M0: Reg = Reg::scalar(124, 1);
    /// The lanes that are switched on.
    pub const EXEC: Reg = Reg::scalar(126, 2);
    /// The lanes to replay after a page fault.
    pub const XNACK_MASK: Reg = Reg::scalar(128, 2);
    /// The address of the trap handler.
    pub const TBA: Reg = Reg::scalar(130, 2);
    /// The address of the trap handler's memory.
    pub const TMA: Reg = Reg::scalar(132, 2);

    /// `s[index:index + count - 1]`.
    pub const fn scalar(index: u16, count: u8) -> Reg {
        Reg { file: RegFile::Scalar, index, count }
    }

    /// `v[index:index + count - 1]`.
    pub const fn vector(index: u16, count: u8) -> Reg {
        Reg { file: RegFile::Vector, index, count }
    }

    /// Whether any register is in both runs.
    pub fn overlaps(self, other: Reg) -> bool {
        let end = |reg: Reg| reg.index + u16::from(reg.count);
        self.file == other.file && self.index < end(other) && other.index < end(self)
    }

    /// The registers that are in both runs.
    pub fn shared_with(self, other: Reg) -> Option<Reg> {
        let index = self.index.max(other.index);
        let rest = |reg: Reg| reg.count - (index - reg.index) as u8;
        self.overlaps(other).then(|| Reg { index, count: rest(self).min(rest(other)), ..self })
    }
}

/// A read-only source that is not a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Special {
    Scc,
    Vccz,
    Execz,
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    LdsDirect,
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// One register or a tuple.
    Reg(Reg),
    /// The bits that the instruction sees, at the operand's width: inline constants and literals are
    /// already widened as hardware widens them, and relocations are applied. Offsets are sign-extended.
    Const(u64),
    /// Such as `src_scc`.
    Special(Special),
    /// The address that a branch goes to.
    Address(u64),
    /// `off`: the operand is not used.
    Off,
}

/// What an operand is for. An instruction has each role at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The result, in whichever register file: also a compare's mask, and what a load or atomic returns.
    Dst,
    /// The second, scalar result: a carry, or the flag of `v_div_scale`.
    CarryOut,
    /// Sources in the order written, so the literal of `v_madmk` is `Src1`, and the mask of
    /// `v_cndmask` and a carry-in are `Src2`. The register of `s_cmpk` and `s_setreg` is `Src0`.
    Src0,
    /// The second source.
    Src1,
    /// The third source.
    Src2,
    /// The first scale of `v_mfma_scale`.
    Src3,
    /// The second scale of `v_mfma_scale`.
    Src4,
    /// The 16-bit field of SOPK and SOPP as encoded, zero-extended; an export's target; an attribute
    /// (`4 * number + channel`); the mode of `s_set_gpr_idx_on`.
    Imm,
    /// A branch's destination.
    Target,
    /// The address, index or coordinate VGPRs of a memory instruction.
    Address,
    /// What a store or atomic writes.
    Data0,
    /// The second value of an LDS instruction that takes two.
    Data1,
    /// A scalar base address or a descriptor.
    Base,
    /// The sampler of an image instruction.
    Sampler,
    /// The scalar offset of SMEM and buffer instructions.
    Offset,
}

impl Role {
    /// The `n` of `Src<n>`.
    pub fn source_index(self) -> Option<usize> {
        [Role::Src0, Role::Src1, Role::Src2, Role::Src3, Role::Src4].iter().position(|&role| role == self)
    }
}

/// How an operand's bits are read, which decides what its constants and modifiers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Type {
    B16,
    F16,
    Bf16,
    B32,
    F32,
    /// An unsigned or untyped 64-bit value: a literal is zero-extended.
    B64,
    /// A signed 64-bit value: a literal is sign-extended.
    I64,
    F64,
    PackedB16,
    PackedF16,
    PackedBf16,
    PackedB32,
    PackedF32,
    /// One bit for each lane, in scalar registers.
    LaneMask,
    /// Any other number of registers.
    Words,
}

impl Type {
    /// The width of a value. For `Words`, of each word.
    pub const fn bits(self) -> u32 {
        use Type::*;
        match self {
            B16 | F16 | Bf16 => 16,
            B32 | F32 | PackedB16 | PackedF16 | PackedBf16 | Words => 32,
            B64 | I64 | F64 | PackedB32 | PackedF32 | LaneMask => 64,
        }
    }

    /// Whether it is a float, or a pair of them.
    pub fn is_float(self) -> bool {
        use Type::*;
        matches!(self, F16 | Bf16 | F32 | F64 | PackedF16 | PackedBf16 | PackedF32)
    }
}

/// How a constant source is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// By this operand code.
    Inline(u8),
    /// As this word, after the instruction.
    Literal(u32),
}

/// One operand of an instruction, with its own modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// What it is for.
    pub role: Role,
    /// How its bits are read.
    pub ty: Type,
    /// What it names.
    pub value: Value,
    /// `-x`, which applies after `abs`.
    pub neg: bool,
    /// `|x|`.
    pub abs: bool,
    /// SDWA: sign-extend the selected part.
    pub sext: bool,
    /// Set when the value is a constant source, and not a field such as an `Imm`.
    pub constant: Option<Constant>,
}

impl Operand {
    /// Without modifiers.
    pub fn new(role: Role, ty: Type, value: Value) -> Operand {
        Operand { role, ty, value, neg: false, abs: false, sext: false, constant: None }
    }
}

/// The part of a register that SDWA reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Select {
    Byte(u8),
    Word(u8),
    Dword,
}

/// What SDWA does with the destination bits that it does not select.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum Unused {
    Pad,
    SignExtend,
    Preserve,
}

/// The settings of sub-dword addressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub struct Sdwa {
    pub dst: Select,
    pub unused: Unused,
    pub src: [Select; 2],
}

/// The lane from which DPP takes the first source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum DppControl {
    QuadPerm([u8; 4]),
    RowShl(u8),
    RowShr(u8),
    RowRor(u8),
    WaveShl,
    WaveRol,
    WaveShr,
    WaveRor,
    RowMirror,
    RowHalfMirror,
    RowBcast15,
    RowBcast31,
    RowNewBcast(u8),
}

/// The settings of a data-parallel primitive, which reads another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub struct Dpp {
    pub control: DppControl,
    pub row_mask: u8,
    pub bank_mask: u8,
    pub bound_ctrl: bool,
}

/// Which of its encodings an instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// The encoding of the row's own format.
    Native,
    /// A VOP1, VOP2, VOPC or VINTRP instruction in the VOP3 encoding.
    E64,
    /// With parts of registers as operands.
    Sdwa(Sdwa),
    /// With its first source from another lane.
    Dpp(Dpp),
}

impl Form {
    /// The encoding without its settings.
    pub fn kind(self) -> FormKind {
        match self {
            Form::Native => FormKind::Native,
            Form::E64 => FormKind::E64,
            Form::Sdwa(_) => FormKind::Sdwa,
            Form::Dpp(_) => FormKind::Dpp,
        }
    }
}

/// What a float result is multiplied by: the `omod` field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub enum OutputScale {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

/// The words after the operands. Those not written hold the value that the encoding would.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub struct Modifiers {
    pub clamp: bool,
    pub omod: OutputScale,
    /// Bit `i` is for source `i`; in VOP3, bit 3 is for the destination.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub neg_lo: u8,
    pub neg_hi: u8,
    /// The truth table of `v_bitop3`.
    pub bitop3: u8,
    /// Lane swaps: read inactive lanes too (`fi`), and read zero from invalid ones.
    pub fetch_inactive: bool,
    pub bound_ctrl: bool,

    /// In bytes, even for the SMRD offsets that gfx6 and gfx7 write in dwords. The pattern of `ds_swizzle`.
    pub offset: i32,
    /// SMEM: the encoding has both an offset register and `offset`, even if that is zero.
    pub both_offsets: bool,
    /// The offsets of two-address LDS instructions, in elements.
    pub offset0: u8,
    pub offset1: u8,
    pub offen: bool,
    pub idxen: bool,
    pub addr64: bool,
    /// Also spelled `sc0`.
    pub glc: bool,
    /// Also spelled `nt`.
    pub slc: bool,
    /// Also spelled `scc`.
    pub sc1: bool,
    pub gds: bool,
    /// The load goes to LDS, whether a modifier or the mnemonic says so.
    pub lds: bool,
    pub tfe: bool,
    pub data_format: u8,
    pub number_format: u8,

    pub dmask: u8,
    pub unorm: bool,
    pub da: bool,
    pub r128: bool,
    pub a16: bool,
    pub d16: bool,
    pub lwe: bool,

    pub done: bool,
    pub compr: bool,
    pub vm: bool,
    /// 16-bit interpolation reads the high half of the attribute.
    pub high: bool,

    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
}

/// How many operations of each kind `s_waitcnt` lets stay pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
pub struct WaitCounts {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl WaitCounts {
    /// The largest counts that a chip can encode, which wait for nothing.
    pub fn none(target: &Target) -> WaitCounts {
        WaitCounts { vm: if target.generation >= Generation::Gfx9 { 63 } else { 15 }, exp: 7, lgkm: 15 }
    }

    /// Splits the operand of `s_waitcnt`.
    pub fn decode(field: u16, target: &Target) -> WaitCounts {
        let vm = (field & 15 | field >> 14 << 4) as u8 & WaitCounts::none(target).vm;
        WaitCounts { vm, exp: (field >> 4 & 7) as u8, lgkm: (field >> 8 & 15) as u8 }
    }

    /// The operand of `s_waitcnt`.
    pub fn encode(self) -> u16 {
        let [vm, exp, lgkm] = [self.vm, self.exp, self.lgkm].map(u16::from);
        vm & 15 | exp << 4 | lgkm << 8 | vm >> 4 << 14
    }
}

/// One instruction of a program.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    /// Its row of the table.
    pub spec: &'static Spec,
    /// Its encoding.
    pub form: Form,
    /// Includes the `vcc` that 32-bit encodings spell out but do not encode. A buffer or image atomic
    /// that returns has its one register operand twice, as `Data0` and as `Dst` (the returned part).
    pub operands: Vec<Operand>,
    /// The words after the operands.
    pub modifiers: Modifiers,
    /// Where it is loaded.
    pub address: u64,
    /// The encoded size in bytes.
    pub size: u8,
    /// The source line, from 1. Inside a macro, the line in its body.
    pub line: u32,
}

impl Inst {
    /// The operand that has this role.
    pub fn operand(&self, role: Role) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.role == role)
    }

    /// The register that has this role, if it is a register.
    pub fn reg(&self, role: Role) -> Option<Reg> {
        match self.operand(role)?.value {
            Value::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    /// Whether it reads this state without naming it: what the row lists, and M0 wherever the chip, a
    /// modifier or an operand brings it in.
    pub fn reads(&self, state: Implicit, target: &Target) -> bool {
        self.spec.reads.contains(&state)
            || state == Implicit::M0
                && (self.modifiers.gds
                    || self.modifiers.lds
                    || self.spec.has(Flag::BoundedByM0) && target.generation < Generation::Gfx9
                    || self
                        .operands
                        .iter()
                        .any(|operand| operand.value == Value::Special(Special::LdsDirect)))
    }

    /// Whether the destination's old value matters, because of the row or of SDWA.
    pub fn reads_dst(&self) -> bool {
        let preserves = |sdwa: Sdwa| sdwa.unused == Unused::Preserve && sdwa.dst != Select::Dword;
        self.spec.has(Flag::ReadsDst) || matches!(self.form, Form::Sdwa(sdwa) if preserves(sdwa))
    }

    /// The constant part of a memory instruction's address, in bytes.
    pub fn constant_offset(&self) -> i64 {
        let operand = match self.operand(Role::Offset).map(|operand| operand.value) {
            Some(Value::Const(bytes)) => bytes as i64,
            _ => 0,
        };
        operand + i64::from(self.modifiers.offset)
    }

    /// The word that follows the instruction, if a source is a literal.
    pub fn literal(&self) -> Option<u32> {
        self.operands.iter().find_map(|operand| match operand.constant {
            Some(Constant::Literal(word)) => Some(word),
            _ => None,
        })
    }
}
