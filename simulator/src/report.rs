//! What a run found, as data.

use std::sync::atomic::AtomicU64;

use isa_spec::Reg;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Ok,
    Inconclusive,
    Bug,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Hang,
    Mismatch,
    HelperLane,
    UndefinedValue,
    Waitcnt,
    Hazard,
    Race,
    MemoryFault,
    Abi,
    Trap,
    StepBudget,
    Unsupported,
    /// It would be a bug, but an input that we made up may be the cause.
    MadeUpInput,
    /// These three come only from a comparison with the source.
    Verifier,
    CompilerCrash,
    SourceUndefined,
    /// The new code takes more cycles than the user allows.
    Slowdown,
}

impl Kind {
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
    pub group: [u32; 3],
    pub wave: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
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
    pub name: Option<String>,
    pub type_name: Option<String>,
    pub made_up: bool,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Value(Vec<u8>),
    Lds(u32),
    Buffer {
        address: u64,
        /// As the run left it. For a made-up buffer, from its start to the last byte that was used.
        bytes: Vec<u8>,
        written: bool,
        /// The bits of `bytes` that are garbage. Empty if none is.
        garbage: Vec<u8>,
    },
}

/// A register when the first wave ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterReport {
    pub reg: Reg,
    /// One value for a scalar register, else one for each launched lane.
    pub values: Vec<u32>,
    /// Bit `i` is set if `values[i]` holds garbage.
    pub garbage: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub function: String,
    pub groups: [u32; 3],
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
    pub graphics: crate::graphics::GraphicsReport,
    /// If it was asked for, and all waves ran to their end.
    pub timing: Option<crate::timing::Timing>,
}

impl Report {
    pub fn cycles(&self) -> Option<u64> {
        self.timing.as_ref().map(|timing| timing.cycles)
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|finding| finding.kind.verdict()).max().unwrap_or(Verdict::Ok)
    }
}

/// Counters that another thread can watch during a run.
#[derive(Debug, Default)]
pub struct Progress {
    pub groups: AtomicU64,
    pub groups_done: AtomicU64,
    pub instructions: AtomicU64,
}
