//! The passes on machine IR, other than register allocation. Each module has a `run`.

pub mod cluster_loads;
pub mod combine;
pub mod dead_code;
pub mod eliminate_phis;
pub mod expand_pseudos;
pub mod hoist;
pub mod insert_nops;
pub mod insert_waits;
pub mod legalize;
pub mod lower_control_flow;
pub mod lower_frame;
pub mod lower_i1;
pub mod place_blocks;
pub mod short_branches;
pub mod verify;
pub mod whole_quad_mode;
