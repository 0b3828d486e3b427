//! What ALU instructions compute, each as a function of one lane.

pub mod approximate;
pub mod compare;
pub mod convert;
pub mod cross_lane;
mod divide;
mod elementary;
pub mod float;
mod format;
pub mod integer;
mod kernel;
pub mod matrix;
pub mod number;
mod rounding;
pub mod scalar;
pub mod small_float;
pub mod stage;
pub mod value;

pub use convert::to_bf16;
pub use float::extreme;
pub use format::{F16, Float, FloatFormat, Mode};
pub use kernel::{Flush, Kernel, Port, Rule, Shape, lanewise, serial};
