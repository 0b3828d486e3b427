//! Compares each function's kind and stage with its calling convention in the IR.

use std::collections::HashMap;

use isa_spec::{FunctionKind, Program, Stage};

use crate::Tally;

const CONVENTIONS: [(&str, Stage); 9] = [
    ("amdgpu_kernel", Stage::Compute),
    ("spir_kernel", Stage::Compute),
    ("amdgpu_cs", Stage::Compute),
    ("amdgpu_ps", Stage::Pixel),
    ("amdgpu_vs", Stage::Vertex),
    ("amdgpu_gs", Stage::Geometry),
    ("amdgpu_es", Stage::Export),
    ("amdgpu_hs", Stage::Hull),
    ("amdgpu_ls", Stage::Local),
];

/// A function's name and, unless it is callable, its stage.
fn definition(line: &str) -> Option<(&str, Option<Stage>)> {
    let (head, rest) = line.trim_start().strip_prefix("define ")?.split_once('@')?;
    let stage = CONVENTIONS.iter().find(|(name, _)| head.split_whitespace().any(|word| word == *name));
    Some((rest.split_once('(')?.0.trim().trim_matches('"'), stage.map(|&(_, stage)| stage)))
}

pub fn check(program: &Program, ir: &str, tally: &Tally) -> Result<(), String> {
    let stages: HashMap<_, _> = ir.lines().filter_map(definition).collect();
    for function in &program.functions {
        // The compiler adds some functions of its own.
        let Some(&expected) = stages.get(&*function.name) else { continue };
        tally.count(match &function.kind {
            FunctionKind::Callable if expected.is_none() => "functions of the right kind",
            FunctionKind::Entry(entry) if entry.guessed.stage && expected == Some(entry.stage) => {
                "stages guessed right"
            }
            FunctionKind::Entry(entry) if entry.guessed.stage && expected.is_some() => "stages guessed wrong",
            FunctionKind::Entry(entry) if expected == Some(entry.stage) => "functions of the right kind",
            kind => return Err(format!("{} should have stage {expected:?}, but is {kind:?}", function.name)),
        });
    }
    Ok(())
}
