//! The `sim` command. To run kernels from Rust, use the crates `isa-spec` and `simulator`.

mod asm;
mod baseline;
mod bisect;
mod campaign;
mod check;
mod compile;
mod compiler;
mod console;
mod debug;
mod diff;
mod disasm;
mod examples;
mod explain;
mod fuzz;
mod input;
mod launch;
mod learn;
mod page;
mod progress;
mod reduce;
mod replay;
mod run;
mod timing;
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::fmt::format::FmtSpan;

use console::{Failure, Status};
#[doc(hidden)]
pub use launch::check_launch_input;

/// Runs AMD GCN code on a CPU and says whether the compiler got it right.
#[derive(Parser)]
#[command(name = "sim", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show each phase and its time on standard error (-vv for more)
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 100)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Execute assembly, a code object or LLVM IR, with every check on
    Run(Box<run::RunCommand>),
    /// Compile LLVM IR to assembly with the built-in compiler
    Compile(compile::CompileCommand),
    /// Compile LLVM IR, run the code, and compare it with what the IR means
    Check(Box<check::CheckCommand>),
    /// Check random programs, and write those that fail, reduced
    Fuzz(Box<fuzz::FuzzCommand>),
    /// Shrink a function in which `sim check` finds a bug
    Reduce(Box<reduce::ReduceCommand>),
    /// Compare two programs, or what two compilers make of the same sources
    Diff(Box<diff::DiffCommand>),
    /// Name the compiler pass that is to blame for a bug
    Bisect(Box<bisect::BisectCommand>),
    /// Show each executed instruction with its lanes, as text or as a page
    Trace(Box<trace::TraceCommand>),
    /// Step through a run, forwards and backwards, in the terminal
    Debug(Box<debug::DebugCommand>),
    /// Say what an instruction does, or what a finding or a term means
    Explain(explain::ExplainCommand),
    /// Learn about lanes and EXEC from short lessons, each with a program to repair
    Learn(learn::LearnCommand),
    /// Assemble to an ELF object that `ld.lld` can link
    Asm(asm::AsmCommand),
    /// Write a code object as assembly
    Disasm(disasm::DisasmCommand),
    /// Write the script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
}

/// Does what the command line of this process says.
pub fn main() -> ExitCode {
    let matches = examples::add_to(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let own_matches = matches.subcommand().map_or(&matches, |(_, own)| own);
    if cli.verbose > 0 {
        tracing_subscriber::fmt()
            .with_max_level(if cli.verbose == 1 { tracing::Level::DEBUG } else { tracing::Level::TRACE })
            .with_span_events(FmtSpan::CLOSE)
            .with_timer(tracing_subscriber::fmt::time::uptime())
            .with_writer(std::io::stderr)
            .log_internal_errors(false)
            .init();
    }
    let status = match cli.command {
        Command::Run(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Compile(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Check(command) => command.execute(own_matches).unwrap_or_else(Failure::show),
        Command::Fuzz(command) => command.execute(own_matches).unwrap_or_else(Failure::show),
        Command::Reduce(command) => command.execute(own_matches).unwrap_or_else(Failure::show),
        Command::Diff(command) => command.execute(own_matches).unwrap_or_else(Failure::show),
        Command::Bisect(command) => command.execute(own_matches).unwrap_or_else(Failure::show),
        Command::Trace(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Debug(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Explain(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Learn(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Asm(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Disasm(command) => command.execute().unwrap_or_else(Failure::show),
        Command::Completions { shell } => complete(shell).unwrap_or_else(Failure::show),
    };
    status.into()
}

fn complete(shell: clap_complete::Shell) -> Result<Status, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sim", &mut script);
    console::print(&String::from_utf8_lossy(&script)).map(|()| Status::Ok)
}
