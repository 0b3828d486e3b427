//! What hardware and its runtime do before a wave's first instruction.

mod arguments;
#[doc(hidden)]
mod grid;
mod start;

use std::ops::Range;

pub use arguments::Arguments;
pub use grid::Grid;
use isa_spec::{Abi, Entry, Function, FunctionKind, Program, Role, Stage, Value};
pub use start::{Start, TABLE_BASE};

use crate::abi;
use crate::launch::{Launch, LaunchError};
use crate::registers::Layout;

/// How a function gets its inputs.
#[derive(Clone, Copy, Debug)]
pub enum Convention<'a> {
    /// From a kernel argument segment.
    Kernel(&'a Entry),
    /// In registers, from the graphics pipeline.
    Shader(&'a Entry),
    /// In registers and on the stack, from a caller.
    Function,
    /// In SGPRs from `s0` up.
    Bare,
}

impl<'a> Convention<'a> {
    pub fn of(program: &Program, function: &'a Function, launch: &Launch) -> Self {
        match &function.kind {
            FunctionKind::Entry(entry) if entry.abi == Abi::Hsa => Convention::Kernel(entry),
            // Outside HSA, a kernel and a compute shader have the same directives.
            FunctionKind::Entry(entry) if entry.stage == Stage::Compute && entry.abi == Abi::Mesa => {
                let reads_arguments = program.insts[function.insts.clone()].iter().any(|inst| {
                    inst.spec.mnemonic.starts_with("s_load")
                        && inst.modifiers.offset >= arguments::LEGACY_PREFIX as i32
                });
                if reads_arguments || !launch.args.is_empty() {
                    Convention::Kernel(entry)
                } else {
                    Convention::Shader(entry)
                }
            }
            FunctionKind::Entry(entry) => Convention::Shader(entry),
            FunctionKind::Callable => Convention::Function,
            FunctionKind::Bare => Convention::Bare,
        }
    }

    pub fn entry(self) -> Option<&'a Entry> {
        match self {
            Convention::Kernel(entry) | Convention::Shader(entry) => Some(entry),
            Convention::Function | Convention::Bare => None,
        }
    }
}

/// The function asked for. Without a name: the only one, or the only one that hardware can start.
pub fn choose_function<'a>(program: &'a Program, name: Option<&str>) -> Result<&'a Function, LaunchError> {
    let names = |functions: &[&Function]| functions.iter().map(|function| function.name.clone()).collect();
    if let Some(function) = name.and_then(|name| program.function(name)) {
        return Ok(function);
    }
    let all: Vec<&Function> = program.functions.iter().collect();
    if all.is_empty() {
        return Err(LaunchError::NoCode);
    }
    if let Some(name) = name {
        return Err(LaunchError::NoSuchFunction { name: name.into(), candidates: names(&all) });
    }
    let entries: Vec<&Function> =
        all.iter().copied().filter(|function| !matches!(function.kind, FunctionKind::Callable)).collect();
    match (&all[..], &entries[..]) {
        ([only], _) | (_, [only]) => Ok(only),
        _ => Err(LaunchError::SeveralFunctions { candidates: names(&all) }),
    }
}

/// The function's own instructions, or all of them if it may leave those.
pub fn reachable_code(program: &Program, function: &Function, convention: Convention) -> Range<usize> {
    let own = &program.insts[function.insts.clone()];
    let addresses =
        own.first().map_or(0, |first| first.address)..=own.last().map_or(0, |last| last.address + 8);
    let leaves = |inst: &isa_spec::Inst| {
        let is_return = inst.reg(Role::Src0).is_some_and(|reg| reg.index == abi::RETURN_ADDRESS);
        inst.spec.mnemonic == "s_swappc_b64"
            || inst.spec.mnemonic == "s_setpc_b64"
                && !(is_return && matches!(convention, Convention::Function))
            || inst
                .operands
                .iter()
                .any(|operand| matches!(operand.value, Value::Address(to) if !addresses.contains(&to)))
    };
    if matches!(convention, Convention::Bare) || own.iter().any(leaves) {
        0..program.insts.len()
    } else {
        function.insts.clone()
    }
}

/// Enough registers for some code. Each wave has to fill them with garbage.
pub fn layout(program: &Program, code: Range<usize>, convention: Convention) -> Layout {
    const ALL: u16 = 256;
    if matches!(convention, Convention::Function) {
        return Layout {
            vgprs: ALL,
            agprs: if program.target.has(isa_spec::Feature::Agprs) { ALL } else { 0 },
        };
    }
    let stated =
        convention.entry().and_then(|entry| entry.vgpr_count).map(|count| count.next_multiple_of(4).min(ALL));
    let used = program.vector_use(code);
    let least = stated.unwrap_or(if used.is_indexed { ALL } else { 0 });
    Layout { vgprs: used.vgprs.max(least).max(4), agprs: used.agprs }
}
