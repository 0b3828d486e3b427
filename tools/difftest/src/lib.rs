//! Compares compiled code with what its LLVM IR means.
//!
//! [`check`] takes the text of a module and a [`Compiler`] to a report on each function. Its parts can be
//! used alone: [`Inputs`] makes up a launch, the [`Interpreter`] runs the IR on it, and a [`Subject`] compares
//! that with a program in the simulator. [`generate`] makes random programs, [`fuzz`] checks them, and a
//! [`Reducer`] shrinks those that fail.

mod check;
mod compiler;
pub mod fuzz;
pub mod generate;
mod inputs;
mod interpret;
mod reduce;

pub use check::{
    Blame, Change, CheckError, Cycles, FunctionReport, Located, MAX_STEPS, Options, Side, Subject, Text,
    Timed, bisect, check, check_module, diff_assembly, diff_file, diff_ir, record,
};
pub use compiler::{Command, Compiler, Dialect, compile_finding};
pub use inputs::{Inputs, Survey};
pub use interpret::{
    Doubt, Ending, Export, Interpreter, Liberties, Memory, Outcome, Races, Racing, Scalar, Slot, Stop,
    StopKind,
};
pub use reduce::{Case, Reducer, Symptom};
