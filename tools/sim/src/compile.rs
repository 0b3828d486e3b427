//! `sim compile`, and what other commands need of the built-in compiler.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use codegen::ir::{FunctionId, Module};
use codegen::{Bug, CompileError, OptLevel, Options, ParseError, pipeline};
use isa_spec::Target;
use tracing::info_span;
use view::{Diagnostic, Source, did_you_mean, listed};

use crate::console::{self, Failure, Status};
use crate::input;
use crate::launch::Chip;

pub const BITCODE: &str = "reading bitcode is not implemented: turn it into text with `llvm-dis`";
const MOST_FUNCTIONS_LISTED: usize = 40;

/// The options of the built-in compiler, on every command that compiles.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct CompilerOptions {
    /// -O0 runs only the passes without which there would be no code [default: 1]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = PossibleValuesParser::new(["0", "1"])
        .map(|level| if level == "0" { OptLevel::O0 } else { OptLevel::O1 }))]
    pub opt_level: Option<OptLevel>,
    /// Bring back a bug that LLVM once had
    #[arg(long, value_name = "BUG", value_parser = PossibleValuesParser::new(Bug::ALL.map(Bug::name))
        .try_map(|name| name.parse::<Bug>()))]
    pub inject: Option<Bug>,
    /// Do not check what each pass promises
    #[arg(long)]
    pub no_verify: bool,
    /// Show the function on standard error after these passes, or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub print_after: Vec<String>,
    /// Leave these passes out
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub disable_pass: Vec<String>,
}

impl CompilerOptions {
    /// Refuses the name of a pass that does not exist.
    pub fn options(&self, target: &'static Target) -> Result<Options, String> {
        let options = Options {
            target,
            opt_level: self.opt_level.unwrap_or_default(),
            inject: self.inject,
            verify: !self.no_verify,
            print_after: self.print_after.clone(),
            stop_after: None,
            disabled_passes: self.disable_pass.clone(),
        };
        checked(options)
    }
}

fn checked(options: Options) -> Result<Options, String> {
    pipeline::check_pass_names(&options).map(|()| options).map_err(|error| error.to_string())
}

#[derive(clap::Args)]
pub struct CompileCommand {
    /// LLVM IR as text, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "list_passes")]
    path: Option<PathBuf>,
    /// Where the assembly goes [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Compile only this function
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The chip [default: what the file says, else gfx900]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<Chip>,
    /// Stop after this pass, and write the function as it then is
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// List the passes in order
    #[arg(long, exclusive = true)]
    list_passes: bool,
    #[command(flatten, next_help_heading = "Compiler options")]
    compiler: CompilerOptions,
}

impl CompileCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        let Some(path) = &self.path else {
            let line = |pass: &pipeline::Pass| {
                format!("{}{}\n", pass.name, if pass.is_optimization { " (not at -O0)" } else { "" })
            };
            return console::print(&pipeline::PASSES.iter().map(line).collect::<String>())
                .map(|()| Status::Ok);
        };
        let bytes = input::read(path)?;
        input::refuse_code_object(path, &bytes)?;
        let source = input::decode(path, &bytes);
        let refusal =
            self.mcpu.as_ref().and_then(Chip::refusal).or(is_bitcode(&bytes).then(|| BITCODE.into()));
        if let Some(message) = refusal {
            console::tell(&Diagnostic::unsupported(message).render(Some(&source)));
            return Ok(Status::Inconclusive);
        }
        let module = parse(&source)?;
        let target = self.mcpu.as_ref().and_then(Chip::target).unwrap_or_else(|| stated_target(&module));
        let options =
            checked(Options { stop_after: self.stop_after.clone(), ..self.compiler.options(target)? })?;
        let (assembly, errors) =
            compile(&module, &chosen_functions(&module, self.kernel.as_deref(), &source)?, &options);
        let status = show_errors(&errors, &source);
        match self.output.as_deref().filter(|output| !input::is_stdin(output)) {
            Some(output) => input::write(output, path, assembly.as_bytes())?,
            None => console::print(&assembly)?,
        }
        Ok(status)
    }
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

pub fn parse(source: &Source) -> Result<Module, Failure> {
    let module = info_span!("parse").in_scope(|| codegen::parse(&source.text));
    module.map_err(|error| Failure::new(explain_parse_error(&error, source), Some(source)))
}

pub fn explain_parse_error(error: &ParseError, source: &Source) -> Diagnostic {
    let line = source.line(error.line).unwrap_or_default();
    let mut columns =
        line.char_indices().skip(error.column as usize - 1).map(|(at, c)| at..at + c.len_utf8());
    Diagnostic::error(&error.message).at(error.line, columns.next().unwrap_or(line.len()..line.len()))
}

pub fn no_such_function<'a>(name: &str, names: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    let help = did_you_mean(name, names.clone())
        .unwrap_or_else(|| format!("it has {}", listed(names, MOST_FUNCTIONS_LISTED)));
    Diagnostic::error(format!("there is no function `{name}`")).help(help)
}

/// The first chip that a function's `target-cpu` names, or else the default.
pub fn stated_target(module: &Module) -> &'static Target {
    let mut names = module.definitions().filter_map(|(_, function)| function.attributes.get("target-cpu"));
    names.find_map(Target::find).unwrap_or(Target::DEFAULT)
}

/// The function of that name, or all that have a body.
pub fn chosen_functions(
    module: &Module,
    name: Option<&str>,
    source: &Source,
) -> Result<Vec<FunctionId>, Failure> {
    let matching = module.definitions().filter(|(_, function)| name.is_none_or(|name| function.name == name));
    match (matching.map(|(id, _)| id).collect::<Vec<_>>(), name) {
        (none, Some(name)) if none.is_empty() => {
            let names: Vec<_> = module.definitions().map(|(_, function)| function.name.as_str()).collect();
            Err(Failure::new(no_such_function(name, names.into_iter()), Some(source)))
        }
        (functions, _) => Ok(functions),
    }
}

/// The assembly of the functions that compile, and why the others do not. Shows what `--print-after` asks for.
pub fn compile(module: &Module, functions: &[FunctionId], options: &Options) -> (String, Vec<CompileError>) {
    let compilation =
        info_span!("compile").in_scope(|| codegen::compile_functions(module, functions, options));
    console::tell(&compilation.printed);
    (compilation.assembly, compilation.errors)
}

pub fn show_errors(errors: &[CompileError], source: &Source) -> Status {
    let statuses = errors.iter().map(difftest::compile_finding).map(|finding| {
        console::tell(&Diagnostic::from(&finding).render(Some(source)));
        finding.kind.verdict().into()
    });
    statuses.max().unwrap_or(Status::Ok)
}
