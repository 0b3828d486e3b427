//! Gets assembly for the functions of a module, from the built-in compiler or from any other.

mod dialect;
mod failure;
mod outside;
mod workplace;

use std::sync::Arc;

use codegen::ir::{CallingConv, Function, FunctionId, Module};
use codegen::{CompileError, ErrorKind};
use isa_spec::Target;
use simulator::{Finding, Kind};

use crate::check::CheckError;
use crate::interpret::Liberties;
pub use dialect::Dialect;
pub(crate) use dialect::up_to_last;
pub use outside::Command;

#[derive(Debug)]
pub enum Compiler {
    /// The target of the options is replaced by that of the check.
    Builtin(codegen::Options),
    Outside(Command),
}

/// Functions that are compiled together.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub target: &'static Target,
    /// They need the triple for shaders.
    pub is_graphics: bool,
    pub functions: Vec<FunctionId>,
}

/// What became of a batch, or of a part of one.
pub(crate) struct Output {
    pub batch: Batch,
    pub assembly: Result<Arc<str>, Finding>,
}

/// A module, and the text that it came from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub text: &'a str,
    pub module: &'a Module,
}

fn find_chip(name: &str) -> Result<&'static Target, String> {
    Target::find(name).ok_or_else(|| format!("the chip `{name}` is not implemented"))
}

fn is_graphics(function: &Function) -> bool {
    !matches!(
        function.calling_conv,
        CallingConv::Kernel | CallingConv::C | CallingConv::Fast | CallingConv::Cold
    )
}

impl Compiler {
    /// What its command line allows floating-point operations.
    pub fn liberties(&self) -> Liberties {
        match self {
            Compiler::Builtin(_) => Liberties::default(),
            Compiler::Outside(command) => command.liberties(),
        }
    }

    /// How it passes the arguments on which LLVM's versions differ.
    pub fn dialect(&self, target: &'static Target) -> Dialect {
        match self {
            Compiler::Builtin(_) => Dialect::probe(target, |text| {
                let module = codegen::parse(text).ok()?;
                Some(codegen::compile(&module, &codegen::Options { target, ..Default::default() }).assembly)
            }),
            Compiler::Outside(command) => command.dialect(target),
        }
    }

    /// The chip that its command names.
    pub fn own_target(&self) -> Result<Option<&'static Target>, String> {
        let Compiler::Outside(command) = self else { return Ok(None) };
        command.chip().map(find_chip).transpose()
    }

    /// The chip to compile a function for: the one that was asked for, else its own, else the default.
    fn target(&self, function: &Function, asked: Option<&'static Target>) -> Result<&'static Target, String> {
        let own = function.attributes.get("target-cpu").filter(|name| !name.is_empty() && *name != "generic");
        if function
            .attributes
            .get("target-features")
            .is_some_and(|features| features.contains("+wavefrontsize32"))
        {
            return Err("waves of 32 lanes are not implemented".into());
        }
        let Compiler::Outside(_) = self else {
            return asked.map_or_else(|| own.map_or(Ok(Target::DEFAULT), find_chip), Ok);
        };
        let asked = self.own_target()?.or(asked);
        match (asked, own.map(find_chip).transpose()?) {
            (Some(asked), Some(own)) if asked != own => {
                Err(format!("its \"target-cpu\" is {}, not {}", own.name, asked.name))
            }
            (asked, own) => Ok(asked.or(own).unwrap_or(Target::DEFAULT)),
        }
    }

    /// Sorts the definitions by chip and triple. Also returns those that are not compiled, with the reason.
    pub(crate) fn batches(
        &self,
        module: &Module,
        asked: Option<&'static Target>,
    ) -> (Vec<Batch>, Vec<(FunctionId, Finding)>) {
        let has_kernel =
            module.definitions().any(|(_, function)| function.calling_conv == CallingConv::Kernel);
        let is_all_graphics = !has_kernel && module.definitions().any(|(_, function)| is_graphics(function));
        let has_two_triples = matches!(self, Compiler::Outside(command) if command.chooses_triple(module));
        let (mut batches, mut refused) = (Vec::<Batch>::new(), Vec::new());
        for (id, function) in module.definitions() {
            let is_graphics = is_all_graphics || has_two_triples && is_graphics(function);
            let target = self.target(function, asked).and_then(|target| match self {
                Compiler::Outside(_) => {
                    failure::refuse_short_image_operands(module, function, target).map(|()| target)
                }
                Compiler::Builtin(_) => Ok(target),
            });
            match target {
                Err(reason) => refused.push((
                    id,
                    Finding { line: Some(function.line), ..Finding::new(Kind::Unsupported, reason) },
                )),
                Ok(target) => match batches
                    .iter_mut()
                    .find(|batch| (batch.target, batch.is_graphics) == (target, is_graphics))
                {
                    Some(batch) => batch.functions.push(id),
                    None => batches.push(Batch { target, is_graphics, functions: vec![id] }),
                },
            }
        }
        (batches, refused)
    }

    /// Functions that fail are set apart, so that the others are compiled all the same. Of those that are not
    /// `wanted`, some may be left out.
    pub(crate) fn compile(
        &self,
        source: Source,
        batch: Batch,
        wanted: &(dyn Fn(FunctionId) -> bool + Sync),
    ) -> Result<Vec<Output>, CheckError> {
        let _span = tracing::debug_span!("compile", functions = batch.functions.len()).entered();
        match self {
            Compiler::Builtin(options) => compile_here(source.module, batch, options),
            Compiler::Outside(command) => command.compile(source, batch, wanted),
        }
    }
}

fn compile_here(
    module: &Module,
    mut batch: Batch,
    options: &codegen::Options,
) -> Result<Vec<Output>, CheckError> {
    let options = codegen::Options { target: batch.target, ..options.clone() };
    let compilation = codegen::compile_functions(module, &batch.functions, &options);
    let mut outputs = Vec::new();
    for error in compilation.errors {
        if error.kind == ErrorKind::Usage {
            return Err(CheckError::Usage(error.to_string()));
        }
        let functions =
            batch.functions.extract_if(.., |&mut id| module.functions[id].name == error.function).collect();
        outputs.push(Output { batch: Batch { functions, ..batch }, assembly: Err(compile_finding(&error)) });
    }
    outputs.extend(
        (!batch.functions.is_empty()).then(|| Output { batch, assembly: Ok(compilation.assembly.into()) }),
    );
    Ok(outputs)
}

/// Why the built-in compiler left out a function. The line is in the source.
pub fn compile_finding(error: &CompileError) -> Finding {
    let (kind, message) = match error.kind {
        ErrorKind::Verifier => (Kind::Verifier, error.to_string()),
        ErrorKind::Failure => (Kind::CompilerCrash, error.to_string()),
        ErrorKind::Unsupported | ErrorKind::Usage => (Kind::Unsupported, error.message.clone()),
    };
    let message = format!("cannot compile `{}`: {message}", error.function);
    Finding { line: Some(error.line), ..Finding::new(kind, message) }
}
