//! What instructions do.

use super::{CallingConv, FunctionId, Intrinsic, Name, Type};

/// An operation. The comments list the instruction's `args`, then its `blocks`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`
    FNeg,
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[value]`, converted to the instruction's type.
    Cast(CastOp),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[value]`
    Freeze,
    /// `args[i]` is the value that comes from `blocks[i]`. Each predecessor is listed once, however many
    /// edges it has.
    Phi,

    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[first, second]`, with the mask; `None` is a poison element.
    ShuffleVector(Box<[Option<u32>]>),
    /// `[aggregate]`, with the path of indices.
    ExtractValue(Box<[u32]>),
    /// `[aggregate, member]`, with the path of indices.
    InsertValue(Box<[u32]>),
    /// `[members...]`: a whole vector, array or struct. Only passes make this.
    Build,

    /// `[count]`
    Alloca {
        allocated: Type,
        align: u64,
    },
    /// `[pointer]`
    Load(Access),
    /// `[value, pointer]`
    Store(Access),
    /// `[pointer, value]`
    AtomicRmw(RmwOp, Access),
    /// `[pointer, expected, replacement]`; the result is `{ old value, i1 }`.
    CmpXchg {
        access: Access,
        failure: Ordering,
        weak: bool,
    },
    Fence(Ordering, SyncScope),
    /// `[pointer, indices...]`, with the type that the first index counts in.
    GetElementPtr(Type),

    /// `[arguments...]`: a call of a function whose name starts with `llvm.`. The parser checks them against
    /// the module's declaration, not against what the intrinsic really takes.
    Intrinsic(Intrinsic),
    /// `[arguments...]`, and last the pointer if the callee is [`Callee::Indirect`].
    Call(Callee, CallingConv),
    /// An instruction that means nothing on a GPU, by its keyword: `va_arg` or `landingpad`.
    Other(Name),

    /// `[]` or `[value]`
    Ret,
    /// `[]`, `[target]`
    Br,
    /// `[condition]`, `[if_true, if_false]`
    CondBr,
    /// `[value, cases...]`, `[default, targets...]`: case `args[i]` goes to `blocks[i]`.
    Switch,
    Unreachable,
    /// A terminator that means nothing on a GPU, by its keyword: `invoke`, `callbr`, `indirectbr`, `resume`.
    OtherTerminator(Name),

    // Divergent control flow, which only the `annotate` pass makes. These print as the `llvm.amdgcn`
    // intrinsics of the same names. Masks are uniform `i64` values.
    /// `[condition]`, `[then, join]`: a terminator. Switches off the lanes whose condition is false, and yields
    /// their mask. Goes to `join` at once if no lane is left.
    If,
    /// `[mask of the If]`, `[else, join]`: the terminator of an `If`'s join block, which otherwise holds only
    /// phis. Swaps the active lanes for the waiting ones, and yields the mask of those that now wait.
    Else,
    /// `[condition, mask]`: the mask with the active lanes whose condition is true added.
    IfBreak,
    /// `[mask]`, `[exit, header]`: a terminator. Switches off the lanes in the mask, and goes round again if
    /// any are left.
    Loop,
    /// `[mask]`: switches the lanes in the mask back on. It comes straight after a block's phis.
    EndCf,
}

impl Op {
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(self, Ret | Br | CondBr | Switch | Unreachable | OtherTerminator(_) | If | Else | Loop)
    }

    /// The base name of the intrinsic that this calls.
    pub fn intrinsic(&self) -> Option<&str> {
        if let Op::Intrinsic(intrinsic) = self { Some(intrinsic.base()) } else { None }
    }

    /// The comparison that holds exactly when this one does not.
    pub fn inverse_comparison(&self) -> Option<Op> {
        match self {
            Op::ICmp(predicate) => Some(Op::ICmp(predicate.inverse())),
            Op::FCmp(predicate) => Some(Op::FCmp(predicate.inverse())),
            _ => None,
        }
    }

    pub fn access(&self) -> Option<Access> {
        match *self {
            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
                Some(access)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// With opaque pointers, the arguments and the result need not have the function's types.
    Function(FunctionId),
    Indirect,
    Asm(Box<InlineAsm>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
}

/// How memory is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// In bytes.
    pub align: u64,
    pub volatile: bool,
    /// `None` unless the access is atomic.
    pub ordering: Option<Ordering>,
    pub scope: SyncScope,
}

impl Access {
    /// Neither volatile nor atomic.
    pub fn plain(align: u64) -> Self {
        Self { align, volatile: false, ordering: None, scope: SyncScope::SYSTEM }
    }

    /// The access to a part that starts so many bytes in.
    pub fn at(self, offset: u64) -> Self {
        Self { align: 1 << (self.align | offset).trailing_zeros(), ..self }
    }

    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering.is_none()
    }
}

/// A `syncscope`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncScope {
    pub level: ScopeLevel,
    /// The name ends in `one-as`: only the operation's own address space is ordered.
    pub one_address_space: bool,
}

impl SyncScope {
    pub const SYSTEM: Self = Self { level: ScopeLevel::System, one_address_space: false };
}

keywords! {
    /// Who an atomic operation synchronizes with, narrowest first.
    ScopeLevel {
        SingleThread = "singlethread",
        Wavefront = "wavefront",
        Workgroup = "workgroup",
        Cluster = "cluster",
        Agent = "agent",
        System = "",
    }
}

keywords! {
    Ordering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

keywords! {
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }
}

keywords! {
    CastOp {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        PtrToInt = "ptrtoint",
        PtrToAddr = "ptrtoaddr",
        IntToPtr = "inttoptr",
        BitCast = "bitcast",
        AddrSpaceCast = "addrspacecast",
    }
}

keywords! {
    IntPredicate {
        Eq = "eq",
        Ne = "ne",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Sgt = "sgt",
        Sge = "sge",
        Slt = "slt",
        Sle = "sle",
    }
}

impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that means the same with the operands exchanged.
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }
}

keywords! {
    /// In LLVM's numbering: bits 0 to 3 say whether it holds for equal, greater, less and unordered operands.
    FloatPredicate {
        False = "false",
        Oeq = "oeq",
        Ogt = "ogt",
        Oge = "oge",
        Olt = "olt",
        Ole = "ole",
        One = "one",
        Ord = "ord",
        Uno = "uno",
        Ueq = "ueq",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Une = "une",
        True = "true",
    }
}

impl FloatPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    /// The predicate that means the same with the operands exchanged.
    pub fn swapped(self) -> Self {
        let bits = self as usize;
        Self::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }
}

keywords! {
    RmwOp {
        Xchg = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        Max = "max",
        Min = "min",
        UMax = "umax",
        UMin = "umin",
        UIncWrap = "uinc_wrap",
        UDecWrap = "udec_wrap",
        USubCond = "usub_cond",
        USubSat = "usub_sat",
        FAdd = "fadd",
        FSub = "fsub",
        FMax = "fmax",
        FMin = "fmin",
        FMaximum = "fmaximum",
        FMinimum = "fminimum",
    }
}

impl RmwOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}
