//! What may be done with an instruction: moved, merged with its like, or dropped.

use super::{InstData, Op};

/// From the most freedom to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effects {
    /// The result depends only on the lane's own operands. Nothing traps on a GPU, not even division.
    None,
    /// The result depends on where the instruction stands: on memory, on other lanes, or on the way there.
    /// It can still be dropped if nothing uses it.
    Placed,
    Visible,
}

/// Generic intrinsics that work on each element of a vector by itself, without `llvm.`.
#[rustfmt::skip]
const ELEMENTWISE: &[&str] = &[
    "abs", "acos", "arithmetic.fence", "asin", "atan", "atan2", "bitreverse", "bswap", "canonicalize",
    "ceil", "copysign", "cos", "cosh", "ctlz", "ctpop", "cttz", "exp", "exp10", "exp2", "fabs", "floor",
    "fma", "fmuladd", "fptosi.sat", "fptoui.sat", "fptrunc.round", "frexp", "fshl", "fshr", "is.fpclass",
    "ldexp", "llrint", "llround", "log", "log10", "log2", "lrint", "lround", "maximum", "maximumnum",
    "maxnum", "minimum", "minimumnum", "minnum", "nearbyint", "pow", "powi", "ptrmask", "rint", "round",
    "roundeven", "sadd.sat", "sadd.with.overflow", "scmp", "sin", "sinh", "smax", "smin",
    "smul.with.overflow", "sqrt", "sshl.sat", "ssub.sat", "ssub.with.overflow", "tan", "tanh", "trunc",
    "uadd.sat", "uadd.with.overflow", "ucmp", "umax", "umin", "umul.with.overflow", "ushl.sat", "usub.sat",
    "usub.with.overflow",
];

/// How the names of pure intrinsics start, after `llvm.amdgcn.`.
#[rustfmt::skip]
const PURE: &[&str] = &[
    "work", "dispatch.", "implicitarg.", "kernarg.", "queue.ptr", "mbcnt.", "alignbyte", "class", "cos",
    "cube", "cvt.", "div.", "exp2", "fdiv.", "fma", "fmed3", "fmul.", "fract", "frexp.", "is.", "ldexp",
    "lerp", "log", "make.buffer.", "mul", "rcp", "rsq", "sad.", "sbfe", "sin", "sqrt", "ubfe",
];

/// The same for intrinsics that read memory or other lanes, and change nothing.
#[rustfmt::skip]
const READING: &[&str] = &[
    "ballot", "icmp", "fcmp", "readlane", "readfirstlane", "writelane", "ds.swizzle", "ds.bpermute",
    "ds.permute", "mov.dpp", "update.dpp", "set.inactive", "interp.", "image.sample", "image.gather",
    "image.get", "image.load", "ps.live", "live.mask", "wqm.vote", "softwqm", "strict.", "wwm",
    "wave.reduce.", "s.buffer.load",
];

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl InstData {
    pub fn effects(&self) -> Effects {
        match &self.op {
            Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::Select | Op::Freeze => {
                Effects::None
            }
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_) | Op::Build => Effects::None,
            Op::ExtractValue(_) | Op::InsertValue(_) | Op::GetElementPtr(_) => Effects::None,
            Op::Phi | Op::Alloca { .. } | Op::IfBreak => Effects::Placed,
            Op::Load(access) if access.is_plain() => Effects::Placed,
            Op::Intrinsic(intrinsic) => intrinsic.effects(),
            _ => Effects::Visible,
        }
    }
}

/// The class of an intrinsic by its base name, and whether it is elementwise.
pub(super) fn classify(base: &str) -> (Effects, bool) {
    let Some(own) = base.strip_prefix("llvm.amdgcn.") else {
        let name = base.trim_start_matches("llvm.");
        let is_elementwise = ELEMENTWISE.contains(&name);
        return (if is_elementwise { Effects::None } else { Effects::Visible }, is_elementwise);
    };
    let effects = match own {
        _ if starts_with_any(own, PURE) => Effects::None,
        _ if own == "wqm" || starts_with_any(own, READING) => Effects::Placed,
        _ => Effects::Visible,
    };
    (effects, false)
}
