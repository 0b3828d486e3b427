//! Tells a compiler that crashed from one that refused its input.

use codegen::ir::{AddressSpace, Callee, Function, InstData, Module, Op};
use isa_spec::{Generation, Target};
use simulator::{Finding, Kind};

/// A run of a compiler that gave no assembly.
#[derive(Clone, Debug)]
pub struct Failure {
    /// How it ended, as in "was ended by signal 6".
    pub ending: String,
    /// It did not exit by itself with a small status.
    pub is_abnormal: bool,
    pub is_out_of_time: bool,
    pub stderr: String,
}

/// With these, LLVM says that it does not do something, even if it then aborts.
const REFUSALS: [&str; 9] = [
    "unsupported",
    "not supported",
    "not implemented",
    "does not support",
    "not available",
    "exceeds limit",
    "ran out of registers",
    "invalid register",
    "inline assembly requires",
];
/// These mean a crash, unless the function asks for something that not every chip has.
const SELECTION_FAILURES: [&str; 6] = [
    "cannot select",
    "unable to legalize",
    "unable to map",
    "do not know how to",
    "unable to translate",
    "unable to lower",
];

impl Failure {
    /// The line of its output that says most.
    pub fn cause(&self) -> &str {
        let lines = || self.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        let is_telling = |line: &&str| {
            ["error", "ERROR", "Assertion", "UNREACHABLE", "Bad machine code"]
                .iter()
                .any(|word| line.contains(word))
        };
        let pass = || {
            lines()
                .rfind(|line| line.contains("Running pass"))
                .map(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()))
        };
        lines().find(is_telling).or_else(pass).or_else(|| lines().next()).unwrap_or("it printed nothing")
    }

    pub fn finding(&self, target: &Target, needs_feature: bool) -> Finding {
        let (cause, lower) = (self.cause(), self.cause().to_lowercase());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let is_diagnosed = cause.contains("error: ") && !self.is_abnormal;
        let kind = match () {
            _ if lower.contains("bad machine code") => Kind::Verifier,
            _ if says(&REFUSALS) || says(&SELECTION_FAILURES) && needs_feature => Kind::Unsupported,
            _ if self.is_abnormal
                || says(&SELECTION_FAILURES)
                || lower.contains("illegal") && is_diagnosed =>
            {
                Kind::CompilerCrash
            }
            _ => Kind::Unsupported,
        };
        let message = match kind {
            Kind::Unsupported => format!("the compiler refuses it for {}: {cause}", target.name),
            _ => format!("the compiler {}: {cause}", self.ending),
        };
        Finding::new(kind, message)
    }
}

/// Whether a function, or one that it calls, uses something that this chip may lack.
pub fn needs_feature(module: &Module, function: &Function, target: &Target) -> bool {
    const EVERYWHERE: [&str; 3] =
        ["llvm.amdgcn.workitem.", "llvm.amdgcn.workgroup.", "llvm.amdgcn.s.barrier"];
    let is_special = |function: &Function| {
        function.instructions().any(|(_, inst)| {
            let data = &function[inst];
            let mut spaces = data
                .args
                .iter()
                .filter_map(|&arg| module.pool.types.address_space(function.type_of(&module.pool, arg)));
            let is_lacking = |space| {
                space == AddressSpace::REGION
                    || space == AddressSpace::FLAT && target.generation == Generation::Gfx6
            };
            data.op.intrinsic().is_some_and(|name| {
                name.starts_with("llvm.amdgcn.") && !EVERYWHERE.iter().any(|start| name.starts_with(start))
            }) || matches!(data.op, Op::Call(Callee::Asm(_), _))
                || spaces.any(is_lacking)
        })
    };
    let callee = |(_, inst)| {
        if let Op::Call(Callee::Function(id), _) = function[inst as codegen::ir::Inst].op {
            Some(&module.functions[id])
        } else {
            None
        }
    };
    is_special(function) || function.instructions().filter_map(callee).any(is_special)
}

/// The image instructions of gfx6 and gfx7 take and give only whole words. LLVM loops for ever where it should
/// say so, and would use up the time limit on each such function.
pub fn refuse_short_image_operands(
    module: &Module,
    function: &Function,
    target: &Target,
) -> Result<(), String> {
    let types = &module.pool.types;
    // The data comes first in a result that also reports failures.
    let is_short = |ty| types.bits(types.member(ty, 0).map_or(ty, |(first, _)| types.scalar(first))) == 16;
    let has_short_operand = |data: &InstData| {
        data.op.intrinsic().is_some_and(|name| name.starts_with("llvm.amdgcn.image."))
            && (is_short(data.ty)
                || data.args.iter().any(|&arg| is_short(function.type_of(&module.pool, arg))))
    };
    if target.generation < Generation::Gfx8
        && function.instructions().any(|(_, inst)| has_short_operand(&function[inst]))
    {
        return Err(format!("{} has no image instructions with 16-bit operands", target.name));
    }
    Ok(())
}
