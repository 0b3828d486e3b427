//! How to compile.

use std::{fmt, str::FromStr};

use isa_spec::Target;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OptLevel {
    /// Only the passes without which there would be no code.
    O0,
    #[default]
    O1,
}

/// A mistake that LLVM's AMDGPU back end once made, which the pass that made it can make again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bug {
    /// Whole-quad mode does not follow a branch's VCC to a loop counter held in a VGPR.
    WqmIgnoresVcc,
    /// The copy for a trivial LCSSA phi lands after the EXEC restore that reads it.
    EndcfPhiCopy,
    /// The EXEC restore of an `if` lands in a loop header.
    EndcfInLoopHeader,
    /// A function whose only way out is an endless loop gets no dummy exit.
    InfiniteLoopNoExit,
    /// The `s_cbranch_execz` that leaves a loop is removed as a short branch.
    DropLoopExitExecz,
}

impl Bug {
    pub const ALL: [Bug; 5] = [
        Bug::WqmIgnoresVcc,
        Bug::EndcfPhiCopy,
        Bug::EndcfInLoopHeader,
        Bug::InfiniteLoopNoExit,
        Bug::DropLoopExitExecz,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Bug::WqmIgnoresVcc => "wqm-ignores-vcc",
            Bug::EndcfPhiCopy => "endcf-phi-copy",
            Bug::EndcfInLoopHeader => "endcf-in-loop-header",
            Bug::InfiniteLoopNoExit => "infinite-loop-no-exit",
            Bug::DropLoopExitExecz => "drop-loop-exit-execz",
        }
    }
}

impl fmt::Display for Bug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Bug {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = || format!("unknown bug `{name}`; the bugs are {}", Bug::ALL.map(Bug::name).join(", "));
        Bug::ALL.into_iter().find(|bug| bug.name() == name).ok_or_else(unknown)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub target: &'static Target,
    pub opt_level: OptLevel,
    pub inject: Option<Bug>,
    /// Check each pass's contract after it has run.
    pub verify: bool,
    /// Passes after which to record the function's text; `all` stands for every pass.
    pub print_after: Vec<String>,
    /// The last pass to run.
    pub stop_after: Option<String>,
    /// Passes to leave out.
    pub disabled_passes: Vec<String>,
}

impl Options {
    pub fn injects(&self, bug: Bug) -> bool {
        self.inject == Some(bug)
    }

    pub fn optimizes(&self) -> bool {
        self.opt_level != OptLevel::O0
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::DEFAULT,
            opt_level: OptLevel::default(),
            inject: None,
            verify: true,
            print_after: Vec::new(),
            stop_after: None,
            disabled_passes: Vec::new(),
        }
    }
}
