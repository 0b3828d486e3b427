//! What a run found, as data.

use std::sync::atomic::AtomicU64;

use isa_spec::Reg;

/// Of several verdicts, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Nothing is wrong.
    Ok,
    /// The run shows neither that something is wrong nor that nothing is.
    Inconclusive,
    /// The code is wrong.
    Bug,
}

/// What sort of thing was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A loop is proved never to end.
    Hang,
    /// A result is not the expected one.
    Mismatch,
    /// A pixel shader mishandles the lanes that are only there for derivatives.
    HelperLane,
    /// Garbage decides an address, a branch, a derivative or which lanes act on memory.
    UndefinedValue,
    /// An `s_waitcnt` is missing.
    Waitcnt,
    /// Two instructions have too few wait states between them.
    Hazard,
    /// Waves use the same memory with nothing to order them.
    Race,
    /// An access is outside its object, or otherwise not allowed.
    MemoryFault,
    /// A function breaks the calling convention.
    Abi,
    /// A trap was executed.
    Trap,
    /// [`Launch::max_steps`](crate::Launch::max_steps) are spent.
    StepBudget,
    /// The code needs something that is not implemented.
    Unsupported,
    /// It would be a bug, but an input that we made up may be the cause.
    MadeUpInput,
    /// These three come only from a comparison with the source.
    Verifier,
    /// The compiler gave no code.
    CompilerCrash,
    /// The source's own behaviour is undefined on these inputs.
    SourceUndefined,
    /// The new code takes more cycles than the user allows.
    Slowdown,
}

impl Kind {
    /// As reports spell it, such as `memory-fault`.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Hang => "hang",
            Kind::Mismatch => "mismatch",
            Kind::HelperLane => "helper-lane",
            Kind::UndefinedValue => "undefined-value",
            Kind::Waitcnt => "waitcnt",
            Kind::Hazard => "hazard",
            Kind::Race => "race",
            Kind::MemoryFault => "memory-fault",
            Kind::Abi => "abi",
            Kind::Trap => "trap",
            Kind::StepBudget => "step-budget",
            Kind::Unsupported => "unsupported",
            Kind::MadeUpInput => "made-up-input",
            Kind::Verifier => "verifier",
            Kind::CompilerCrash => "compiler-crash",
            Kind::SourceUndefined => "source-undefined",
            Kind::Slowdown => "slowdown",
        }
    }

    /// Of a run with such a finding and no other.
    pub fn verdict(self) -> Verdict {
        match self {
            Kind::StepBudget | Kind::Unsupported | Kind::MadeUpInput | Kind::SourceUndefined => {
                Verdict::Inconclusive
            }
            _ => Verdict::Bug,
        }
    }
}

/// A wave's place in the dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaveId {
    /// Along x, y and z.
    pub group: [u32; 3],
    /// Within the group, from 0.
    pub wave: u32,
}

/// A bug, or a reason why the run is inconclusive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Decides the verdict.
    pub kind: Kind,
    /// One sentence that says what is wrong.
    pub message: String,
    /// The line where it showed.
    pub line: Option<u32>,
    /// The lanes concerned; for a hang, EXEC.
    pub lanes: Option<u64>,
    /// The first wave in which it showed, if the dispatch has several.
    pub wave: Option<WaveId>,
    /// Other lines that take part, such as the cause, each with a few words.
    pub related: Vec<(u32, String)>,
    /// Further sentences: why, and what is missing.
    pub details: Vec<String>,
}

impl Finding {
    /// With no place.
    pub fn new(kind: Kind, message: String) -> Finding {
        Finding {
            kind,
            message,
            line: None,
            lanes: None,
            wave: None,
            related: Vec::new(),
            details: Vec::new(),
        }
    }
}

/// An argument as the run saw it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgReport {
    /// From the kernel's metadata.
    pub name: Option<String>,
    /// From the kernel's metadata, such as `float4*`.
    pub type_name: Option<String>,
    /// The launch left it out.
    pub made_up: bool,
    /// When the run ended.
    pub contents: Contents,
}

/// What an argument holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Passed by value.
    Value(Vec<u8>),
    /// A pointer to this many bytes of LDS.
    Lds(u32),
    /// A pointer to global memory.
    Buffer {
        /// Where the code saw it.
        address: u64,
        /// As the run left it. For a made-up buffer, from its start to the last byte that was used.
        bytes: Vec<u8>,
        /// The code stored to it.
        written: bool,
        /// The bits of `bytes` that are garbage. Empty if none is.
        garbage: Vec<u8>,
    },
}

/// A register when the first wave ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterReport {
    /// A single register.
    pub reg: Reg,
    /// One value for a scalar register, else one for each launched lane.
    pub values: Vec<u32>,
    /// Bit `i` is set if `values[i]` holds garbage.
    pub garbage: u64,
}

/// What a run did and found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The name of the one that ran.
    pub function: String,
    /// Along x, y and z.
    pub groups: [u32; 3],
    /// The work-items that were launched in each.
    pub group_size: [u32; 3],
    /// Wave instructions executed.
    pub instructions: u64,
    /// At most one of each kind for each line.
    pub findings: Vec<Finding>,
    /// Remarks that leave the verdict alone.
    pub notes: Vec<String>,
    /// The explicit arguments, given or made up.
    pub args: Vec<ArgReport>,
    /// For code that is no kernel, the registers that it wrote, with EXEC and VCC as their two halves.
    pub registers: Vec<RegisterReport>,
    /// SCC at the end, if `registers` are reported and it was written.
    pub scc: Option<bool>,
    /// A shader's coverage and exports.
    pub graphics: crate::graphics::GraphicsReport,
    /// If it was asked for, and all waves ran to their end.
    pub timing: Option<crate::timing::Timing>,
}

impl Report {
    /// What the buffer of an argument holds, counting from 0. `None` if that argument is no buffer.
    pub fn buffer(&self, argument: usize) -> Option<&[u8]> {
        match &self.args.get(argument)?.contents {
            Contents::Buffer { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    /// If the run was timed.
    pub fn cycles(&self) -> Option<u64> {
        self.timing.as_ref().map(|timing| timing.cycles)
    }

    /// The worst of its findings.
    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|finding| finding.kind.verdict()).max().unwrap_or(Verdict::Ok)
    }
}

/// Counters that another thread can watch during a run.
#[derive(Debug, Default)]
pub struct Progress {
    /// The work-groups of the dispatch.
    pub groups: AtomicU64,
    /// Those that have ended.
    pub groups_done: AtomicU64,
    /// Wave instructions executed so far.
    pub instructions: AtomicU64,
}
