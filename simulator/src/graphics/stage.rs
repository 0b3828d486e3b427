//! What kind of shader a function is, where its directives do not say.

use isa_spec::{Abi, Entry, Function, FunctionKind, Inst, Program, Reg, Role, Stage, Value};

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

pub fn interpolates(insts: &[Inst]) -> bool {
    insts.iter().any(|inst| inst.spec.mnemonic.starts_with("v_interp"))
}

/// Where the first instructions of a shader look for the descriptor of its scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScratchSource {
    /// PAL: in a table. This SGPR has the low word of its address, and the code's own gives the high one.
    Table(u16),
    /// Mesa: `s[0:1]` points at its first two words.
    Pointer,
    /// Mesa's compute shaders: `s[0:1]` are those words.
    Words,
}

impl ScratchSource {
    pub fn of(insts: &[Inst], entry: &Entry) -> Option<ScratchSource> {
        const PROLOGUE: usize = 12;
        let prologue = &insts[..insts.len().min(PROLOGUE)];
        // The source of the first move to a register.
        let moved_to = |index: u16| {
            let is_move = |inst: &&Inst| inst.spec.mnemonic == "s_mov_b32";
            let found = prologue
                .iter()
                .filter(is_move)
                .find(|inst| inst.reg(Role::Dst) == Some(Reg::scalar(index, 1)));
            Some(found?.operand(Role::Src0)?.value)
        };
        let first_pair = Some(Reg::scalar(0, 2));
        prologue.iter().find_map(|inst| {
            let index = inst.reg(Role::Dst)?.index;
            let is_unbounded =
                entry.scratch_size > 0 && moved_to(index + 2) == Some(Value::Const(u32::MAX.into()));
            match (inst.spec.mnemonic, moved_to(index)) {
                ("s_getpc_b64", Some(Value::Reg(low))) => Some(ScratchSource::Table(low.index)),
                ("s_load_dwordx2", _) if is_unbounded && inst.reg(Role::Base) == first_pair => {
                    Some(ScratchSource::Pointer)
                }
                ("s_mov_b64", _) if is_unbounded && inst.reg(Role::Src0) == first_pair => {
                    Some(ScratchSource::Words)
                }
                _ => None,
            }
        })
    }
}
