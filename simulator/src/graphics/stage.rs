//! Gives a stage to code whose file does not say, or says the wrong one.

use isa_spec::{Abi, Entry, Function, FunctionKind, Program, Stage};

/// Denormals kept, DX10 clamping on and IEEE mode off, as LLVM compiles shaders.
const SHADER_MODE: u32 = 0x1f0;
/// The perspective barycentrics at the pixel's centre, and then its position.
const USUAL_PIXEL_INPUTS: u32 = 0xf02;

/// Makes a function a shader of this stage. Without a name: all but those that look like subroutines.
pub fn assume_stage(program: &mut Program, name: Option<&str>, stage: Stage) {
    let is_callable = |function: &Function| matches!(function.kind, FunctionKind::Callable);
    let has_entries = !program.functions.iter().all(is_callable);
    let is_meant = |function: &&mut Function| match name {
        Some(name) => function.name == name,
        None => !has_entries || !is_callable(function),
    };
    program.functions.iter_mut().filter(is_meant).for_each(|function| make_shader(function, stage));
}

/// What the file says about its setup is kept.
fn make_shader(function: &mut Function, stage: Stage) {
    let mut entry = match &function.kind {
        FunctionKind::Entry(entry) if entry.abi != Abi::Hsa => entry.clone(),
        _ => Box::new(Entry { mode: SHADER_MODE, ..Entry::new(stage, Abi::Mesa) }),
    };
    (entry.stage, entry.guessed.stage) = (stage, false);
    if stage == Stage::Pixel && entry.pixel_input_address == 0 {
        (entry.pixel_input_enable, entry.pixel_input_address) = (USUAL_PIXEL_INPUTS, USUAL_PIXEL_INPUTS);
    }
    function.kind = FunctionKind::Entry(entry);
}
