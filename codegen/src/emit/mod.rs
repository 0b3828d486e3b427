//! Writes assembly: code, the directives that say how it is launched, and global variables.

mod code;
mod data;
mod kernel;
mod shader;

use std::fmt::{self, Write};

use isa_spec::Target;
use rustc_hash::FxHashSet;

use crate::CompileError;
use crate::ir::{CallingConv, GlobalId, Linkage, Module, Pool};
use crate::mir::Function;

/// VCC, `flat_scratch` and `xnack_mask`, which hardware counts among a wave's SGPRs.
const SPECIAL_SGPRS: u32 = 6;

/// A name as the assembler reads it.
pub fn symbol(name: &str, line: u32) -> Result<String, CompileError> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    let is_quotable = |c: char| matches!(c, ' '..='~') && !matches!(c, '"' | '\\');
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.chars().all(is_plain) {
        Ok(name.into())
    } else if !name.is_empty() && !name.starts_with(".L") && name.chars().all(is_quotable) {
        Ok(format!("\"{name}\""))
    } else {
        Err(CompileError::unsupported(line, format!("the name {name:?}, which assembly has no way to write")))
    }
}

fn is_exported(linkage: Linkage) -> bool {
    !matches!(linkage, Linkage::Private | Linkage::Internal)
}

/// An assembly file in the making.
pub struct Assembly<'a> {
    module: &'a Module,
    target: &'static Target,
    code_object_version: u64,
    text: String,
    /// The entries of `amdhsa.kernels`.
    metadata: String,
    function_count: usize,
    written_globals: FxHashSet<GlobalId>,
}

impl<'a> Assembly<'a> {
    pub fn new(module: &'a Module, target: &'static Target) -> Self {
        let flag = module.flag("amdhsa_code_object_version").or(module.flag("amdgpu_code_object_version"));
        let code_object_version = if flag.is_some_and(|flag| flag < 500) { 4 } else { 5 };
        let chip = target.name;
        let text = format!(
            "\t.amdgcn_target \"amdgcn-amd-amdhsa--{chip}\"\n\t.amdhsa_code_object_version {code_object_version}\n"
        );
        Assembly {
            module,
            target,
            code_object_version,
            text,
            metadata: String::new(),
            function_count: 0,
            written_globals: FxHashSet::default(),
        }
    }

    /// Adds a function and the variables that it needs, or nothing at all.
    pub fn add(&mut self, function: &Function, linkage: Linkage, pool: &Pool) -> Result<(), CompileError> {
        let name = symbol(&function.name, 0)?;
        let (data, globals) =
            data::variables(self.module, pool, &function.frame.globals, &self.written_globals)?;
        self.written_globals.extend(globals);
        self.write_function(function, &name, linkage).expect("a string takes any text");
        self.text += &data;
        self.function_count += 1;
        Ok(())
    }

    fn write_function(&mut self, function: &Function, name: &str, linkage: Linkage) -> fmt::Result {
        let (out, frame, usage) = (&mut self.text, &function.frame, register_usage(function));
        if frame.convention.is_shader() {
            shader::config(out, function, usage)?;
        }
        writeln!(out, "\n\t.text")?;
        if is_exported(linkage) {
            writeln!(out, "\t.globl {name}\n\t.protected {name}")?;
        }
        writeln!(
            out,
            "\t.p2align {}\n\t.type {name},@function\n{name}:",
            if frame.is_callable() { 2 } else { 8 }
        )?;
        let end = code::write(out, function, self.function_count)?;
        writeln!(out, "\t.size {name}, {end}-{name}")?;
        writeln!(out, "; {} info:", if frame.is_callable() { "Function" } else { "Kernel" })?;
        writeln!(
            out,
            "; NumSgprs: {}\n; NumVgprs: {}\n; ScratchSize: {}",
            usage[0], usage[1], frame.stack_size
        )?;
        if frame.convention.is_shader() {
            writeln!(out, "; LDSByteSize: {}", frame.lds_size)?;
        } else if frame.convention == CallingConv::Kernel {
            let kernel = kernel::Kernel { function, usage, code_object_version: self.code_object_version };
            kernel.write_descriptor(out, name)?;
            kernel.write_metadata(&mut self.metadata)?;
        }
        Ok(())
    }

    pub fn finish(self) -> String {
        if self.metadata.is_empty() {
            return self.text;
        }
        let Assembly { text, metadata, target, code_object_version, .. } = self;
        let (chip, minor) = (target.name, code_object_version - 3);
        format!(
            "{text}\n\t.amdgpu_metadata\n---\namdhsa.target: amdgcn-amd-amdhsa--{chip}\namdhsa.version: [1, {minor}]\n\
             amdhsa.kernels:\n{metadata}...\n\t.end_amdgpu_metadata\n"
        )
    }
}

/// How many SGPRs and VGPRs a function needs, VCC and the like aside.
fn register_usage(function: &Function) -> [u32; 2] {
    let mut usage = function.frame.entry_registers.map(|count| count.max(1));
    let named = function.insts().flat_map(|inst| &inst.operands).filter_map(|operand| operand.value.reg());
    for reg in named.filter(|reg| !reg.is_special()) {
        usage[reg.bank as usize] = usage[reg.bank as usize].max(reg.number() + u32::from(reg.count));
    }
    usage
}
