//! The checks that catch bugs which a run would otherwise survive.

pub mod undefined;
