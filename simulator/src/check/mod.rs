//! The checks that catch bugs which a run would otherwise survive.

pub mod abi;
mod hazards;
pub mod helper;
pub mod race;
pub mod undefined;
pub mod waits;
