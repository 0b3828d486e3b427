//! What LLVM IR means on a GPU: an interpreter that runs the lanes of a wave together.
//!
//! It shares the launch, the address map and textures with the simulator, but no arithmetic, and it uses
//! none of the compiler's passes or analyses. Each value says how much of it the IR settles ([`Doubt`]).

mod access;
mod cast;
mod code;
mod constant;
mod control;
mod data;
pub(crate) mod format;
mod integer;
mod intrinsic;
pub(crate) mod memory;
mod order;
mod real;
mod recurrence;
pub(crate) mod shape;
pub(crate) mod slices;
mod step;
pub(crate) mod value;

use std::sync::OnceLock;

use codegen::ir::{FunctionId, Module};
use cranelift_entity::EntityRef;

use crate::inputs::Inputs;
pub(crate) use access::to_memory;
use code::Code;
pub(crate) use code::VALUE_SLOTS;
pub use intrinsic::Export;
pub(crate) use intrinsic::unspecified_dpp_rows;
pub use memory::{Memory, Races};
pub use real::Liberties;
pub use value::{Doubt, Scalar, Slot};

/// Why an instruction cannot be carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    /// Undefined behaviour.
    Undefined,
    /// What happens next depends on a value that the IR leaves open.
    Open,
    Unsupported,
    Trap,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub kind: StopKind,
    /// What the instruction does, as in "divides by zero", or for `Unsupported` what it needs.
    pub message: Box<str>,
    pub line: u32,
}

impl Stop {
    #[cold]
    fn new(kind: StopKind, message: impl Into<String>) -> Stop {
        Stop { kind, message: message.into().into(), line: 0 }
    }

    pub(crate) fn undefined(deed: impl Into<String>) -> Stop {
        Stop::new(StopKind::Undefined, deed)
    }

    pub(crate) fn unsupported(what: impl Into<String>) -> Stop {
        Stop::new(StopKind::Unsupported, what)
    }

    /// For a value that has to be known, and is not. `role` is as in "an address".
    fn not_known(value: Scalar, role: &str) -> Stop {
        match value.doubt {
            Doubt::Poison => Stop::undefined(format!("uses poison as {role}")),
            Doubt::Undef(_) => Stop::undefined(format!("uses `undef` as {role}")),
            _ => Stop::new(StopKind::Open, format!("uses a value that the IR leaves open as {role}")),
        }
    }

    pub(crate) fn at(self, line: u32) -> Stop {
        Stop { line: if self.line == 0 { line } else { self.line }, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Returned,
    /// It is proved that the loop which ends at this line runs for ever.
    Never {
        line: u32,
        /// No other order of lanes and waves could end it, and the compiler may not assume that it ends.
        is_certain: bool,
    },
    Stopped(Stop),
    OutOfSteps {
        line: u32,
    },
}

/// What a run of the IR gave.
#[derive(Debug)]
pub struct Outcome<'a> {
    pub ending: Ending,
    /// Instructions that waves executed.
    pub steps: u64,
    pub memory: Memory<'a>,
    /// What the first wave returned, and in which lanes.
    pub returned: Vec<Slot>,
    pub returned_lanes: u64,
    /// The exports of the first wave, and those of its lanes that were not killed.
    pub exports: Vec<Export>,
    pub survivors: u64,
    /// The first place where the IR allows several ways to go on, of which the run took one.
    pub choice: Option<Stop>,
    /// The run computed with `undef`, poison or open bits, so that correct code may compute with garbage.
    pub used_garbage: bool,
    /// A derivative was taken in a quad whose lanes were not all there.
    pub has_open_derivative: bool,
    /// Helper lanes ran beside the live ones.
    pub has_helpers: bool,
}

/// What a run does about lanes that touch the same memory with nothing to order them.
#[derive(Clone, Copy, Debug, Default)]
pub enum Racing<'a> {
    /// They take turns, the lowest first.
    #[default]
    Ignore,
    /// The same, and [`Memory::races`] tells where it mattered. This is slower.
    Find,
    /// What these races decide is left open.
    Allow(&'a Races),
}

/// Runs the functions of one module, any number of times.
pub struct Interpreter<'m> {
    module: &'m Module,
    liberties: Liberties,
    codes: Vec<OnceLock<Box<Result<Code<'m>, Stop>>>>,
}

impl<'m> Interpreter<'m> {
    /// `liberties` are those that the compiler was given on its command line.
    pub fn new(module: &'m Module, liberties: Liberties) -> Self {
        Interpreter { module, liberties, codes: module.functions.keys().map(|_| OnceLock::new()).collect() }
    }

    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// What the command line and its own attributes allow a function.
    pub(crate) fn liberties(&self, function: FunctionId) -> Liberties {
        self.liberties.with_attributes(&self.module.functions[function].attributes)
    }

    pub fn run<'a>(&'a self, inputs: &'a Inputs, racing: Racing<'a>) -> Outcome<'a> {
        let _span = tracing::trace_span!("interpret").entered();
        control::run(self, inputs, racing)
    }

    fn code(&self, id: FunctionId) -> Result<&Code<'m>, Stop> {
        let prepare = || Box::new(Code::new(self.module, &self.module.functions[id], self.liberties));
        Result::as_ref(self.codes[id.index()].get_or_init(prepare)).map_err(Stop::clone)
    }
}
