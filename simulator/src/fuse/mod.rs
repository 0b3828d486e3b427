//! Joins runs of a hot block's operations into host code, which keeps values in the host's registers.
//!
//! No opcode is known here. A lane function that is marked [`fusable!`] is called with [symbols](symbol) in
//! place of numbers, and so writes what it does into a [graph]. The graph is simplified as it grows, put in
//! order, given registers and encoded. Every other operation keeps its handler, and all checks stay outside.
//!
//! A memory operation joins a run if its lanes lie in a simple [pattern](site). The code tests that they still
//! do before it changes anything, and otherwise leaves the work to the handlers.

mod access;
mod allocate;
mod assemble;
mod circuit;
mod graph;
mod heat;
mod native;
mod operator;
mod plan;
mod run;
mod schedule;
mod select;
mod simplify;
mod site;
mod symbol;
mod trace;

pub use circuit::{ALLOWED_LANES, LEG_EXECS, Leg, MOST_LEGS, fuse_lap};
pub use heat::{Counter, Heat};
pub use native::Fused;
pub use symbol::Primitive;
pub(crate) use trace::fusable;
pub use trace::{Results, Sources, Trace, Traceable};
