//! What AMD GCN instructions do: a 64-lane wavefront interpreter that is exact about EXEC, VCC and SCC.
//!
//! [`run`] takes a program and a [`Launch`] to a [`Report`]. A debugger or a timing model that wants to
//! schedule waves itself makes a [`Dispatch`], and steps the waves of its [`Group`]s with a [`Machine`].
//!
//! This crate knows no compiler, and touches no files or terminals.

mod abi;
mod alu;
mod check;
mod dispatch;
pub mod graphics;
mod hang;
mod jump;
mod lanes;
mod launch;
mod log;
mod machine;
mod made_up;
mod memory;
mod op;
mod prepared;
mod registers;
mod report;
mod run;
mod schedule;
mod setup;
mod shadow;
pub mod timing;
pub mod trace;
mod translate;
mod vectors;
mod wave;

pub use dispatch::Dispatch;
pub use launch::*;
pub use machine::Machine;
pub use memory::{MemorySnapshot, map};
pub use prepared::{Execution, substitute_descriptor};
pub use report::*;
pub use run::run;
pub use setup::Grid;
pub use wave::{Group, Status, Wave};
