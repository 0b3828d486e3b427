//! Joins runs of a hot block's operations into host code, which keeps values in the host's registers.
//!
//! No opcode is known here. A lane function that is marked [`fusable!`] is called with [symbols](symbol) in
//! place of numbers, and so writes what it does into a [graph]. The graph is simplified as it grows, put in
//! order, given registers and encoded. Every other operation keeps its handler, and all checks stay outside.

mod allocate;
mod assemble;
mod graph;
mod native;
mod run;
mod schedule;
mod select;
mod simplify;
mod symbol;
mod trace;

pub use native::{Entry, Fused};
pub use symbol::Primitive;
pub(crate) use trace::fusable;
pub use trace::{Results, Sources, Trace, Traceable};
