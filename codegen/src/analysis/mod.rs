//! Facts about a function, as side tables. None survives a change to what it describes.

mod cfg;
mod dominators;
mod graph;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use graph::Graph;
