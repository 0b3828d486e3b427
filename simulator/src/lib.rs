//! What AMD GCN instructions do: a 64-lane wavefront interpreter that is exact about EXEC, VCC and SCC.
//!
//! [`run`] takes a program and a [`Launch`] to a [`Report`]. A debugger or a timing model that wants to
//! schedule waves itself makes a [`Dispatch`], and steps the waves of its [`Group`]s with a [`Machine`].
//!
//! ```
//! use simulator::{Launch, Progress, Verdict};
//!
//! let program = isa_spec::assemble("v_lshlrev_b32 v1, 1, v0\n s_endpgm", None).unwrap();
//! let launch = Launch { lanes: Some(4), ..Launch::default() };
//! let report = simulator::run(&program, launch, &Progress::default()).unwrap();
//! assert_eq!(report.verdict(), Verdict::Ok);
//! assert_eq!(report.registers[0].values, [0, 2, 4, 6]);
//! ```
//!
//! This crate knows no compiler, and touches no files or terminals. What these pages do not show is for lanesim's
//! own tools, and may change.

#![warn(missing_docs)]

mod abi;
mod alu;
mod chain;
mod check;
mod dispatch;
mod fuse;
#[doc(hidden)]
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
#[doc(hidden)]
mod prepared;
mod registers;
mod report;
mod run;
mod schedule;
mod setup;
mod shadow;
#[doc(hidden)]
pub mod timing;
#[doc(hidden)]
pub mod trace;
mod translate;
mod vectors;
mod wave;

pub use dispatch::Dispatch;
pub use launch::*;
pub use machine::Machine;
pub use memory::MemorySnapshot;
#[doc(hidden)]
pub use memory::map;
#[doc(hidden)]
pub use prepared::{Execution, substitute_descriptor};
pub use report::*;
pub use run::run;
#[doc(hidden)]
pub use setup::Grid;
pub use wave::{Group, Status, Wave};
