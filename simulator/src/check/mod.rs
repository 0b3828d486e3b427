//! The checks that catch bugs which a run would otherwise survive.

mod hazards;
pub mod helper;
pub mod undefined;
pub mod waits;
