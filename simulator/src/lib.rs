//! What AMD GCN instructions do: a 64-lane wavefront interpreter that is exact about EXEC, VCC and SCC.
//!
//! This crate knows no compiler, and touches no files or terminals.

mod launch;
mod report;

pub use launch::*;
pub use report::*;

/// Runs one function of a program to its end, or to a verdict.
pub fn run(_: &isa_spec::Program, _: Launch, _: &Progress) -> Result<Report, LaunchError> {
    Err(LaunchError::Invalid("execution is not implemented".into()))
}
