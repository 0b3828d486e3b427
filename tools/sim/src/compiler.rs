//! `--compiler`: the built-in one with its options, or the command of another.

use std::time::Duration;

use clap::Parser;
use difftest::{Command, Compiler};
use isa_spec::Target;

use crate::compile::CompilerOptions;

#[derive(clap::Args)]
pub struct CompilerChoice {
    /// `builtin` with any of its options, an llc command such as 'llc-22 -O0', or a command with {in} and {out}
    #[arg(long, value_name = "CMD", default_value = "builtin")]
    compiler: String,
    #[command(flatten)]
    settings: CompilerSettings,
}

/// What applies to any compiler's command.
#[derive(clap::Args)]
pub struct CompilerSettings {
    /// How long one run of an outside compiler may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    compiler_timeout: Duration,
    #[command(flatten)]
    builtin: CompilerOptions,
}

/// What may follow `builtin`.
#[derive(Parser)]
#[command(name = "builtin", disable_help_flag = true)]
struct Builtin {
    #[command(flatten)]
    options: CompilerOptions,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    const LONGEST: f64 = 1e6;
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= LONGEST);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| format!("expected a number above 0, and at most {LONGEST}"))
}

impl CompilerChoice {
    /// The compiler; or if it is the built-in one and no level is given, one for each level, with its option.
    pub fn at_each_level(&self) -> Result<Vec<(Compiler, Option<String>)>, String> {
        let compiler = self.compiler()?;
        let has_level = self.settings.builtin.opt_level.is_some() || self.compiler.contains("-O");
        if has_level || !matches!(compiler, Compiler::Builtin(_)) {
            return Ok(vec![(compiler, None)]);
        }
        let at = |level: &str| {
            Ok((self.settings.parse(&format!("{} {level}", self.compiler))?, Some(level.into())))
        };
        ["-O0", "-O1"].into_iter().map(at).collect()
    }

    pub fn compiler(&self) -> Result<Compiler, String> {
        self.settings.parse(&self.compiler)
    }
}

impl CompilerSettings {
    /// Options inside the command win over those beside it.
    pub fn parse(&self, command: &str) -> Result<Compiler, String> {
        let words = shlex::split(command).ok_or("the compiler's command has a quote that is not closed")?;
        let beside = self.builtin.options(Target::DEFAULT)?;
        if !beside.print_after.is_empty()
            || command.contains("--print-after") && command.starts_with("builtin")
        {
            return Err("--print-after is an option of `sim compile` and `sim run` only".into());
        }
        if words.first().is_none_or(|first| first != "builtin") {
            if self.builtin.opt_level.is_some() || beside != codegen::Options::default() {
                return Err(
                    "these options are the built-in compiler's; put another's inside --compiler".into()
                );
            }
            return Command::new(words, self.compiler_timeout).map(Compiler::Outside);
        }
        let inside = Builtin::try_parse_from(&words).map_err(|error| {
            format!(
                "in `{command}`: {}",
                error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")
            )
        })?;
        let (inside, beside) = (inside.options, self.builtin.clone());
        let merged = CompilerOptions {
            opt_level: inside.opt_level.or(beside.opt_level),
            inject: inside.inject.or(beside.inject),
            no_verify: inside.no_verify || beside.no_verify,
            disable_pass: [inside.disable_pass, beside.disable_pass].concat(),
            ..beside
        };
        merged.options(Target::DEFAULT).map(Compiler::Builtin)
    }
}
