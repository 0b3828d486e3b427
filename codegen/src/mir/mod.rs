//! The machine IR: GCN instructions and a few pseudo-instructions, on virtual or physical registers.
//!
//! Registers are counted in 32-bit words. A tuple is a run of consecutive words, each with its own definition
//! and lifetime, so building a tuple is one copy a word and taking one apart is free. Up to phi elimination
//! each virtual word has one definition.
//!
//! The graph is structured, so it is both the graph of paths that a lane can take and the graph of paths that
//! the wave can take. The two paths differ: a lane goes from an `if` straight to the join while the wave runs
//! the other lanes' side. Vector registers follow the lane's path, because writes are masked. Scalar registers
//! follow the wave's, which is why lane masks are merged at joins, and why a register that is written with
//! other lanes switched on ([`Class::WholeWave`]) shares no physical register with ordinary values.
//!
//! SCC, VCC and M0 are never live from one block to another.

mod defs;
mod frame;
mod function;
mod inst;
mod print;
mod reg;

pub use defs::*;
pub use frame::*;
pub use function::*;
pub use inst::*;
pub use reg::*;
