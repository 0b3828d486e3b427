//! The passes on IR. Each has a `run`, and states its contract at the top of its file.
//!
//! No pass leaves an unreachable block. A pass that changes the function drops the unit's uniformity.

pub mod annotate;
pub mod expand;
pub mod expand_atomics;
pub mod fix_irreducible;
pub mod inline;
pub mod lcssa;
pub mod lower_addresses;
pub mod lower_switches;
pub mod promote_allocas;
pub mod scalarize;
pub mod simplify;
pub mod simplify_cfg;
pub mod structurize;
pub mod unify_exits;
pub mod unify_loop_exits;
pub mod waterfall;

mod hub;
mod memory_intrinsics;
mod parts;
pub(crate) mod shape;
pub mod tidy;
