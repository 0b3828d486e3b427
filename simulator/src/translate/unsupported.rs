//! The reasons for which an instruction is not executed.

/// Why an instruction cannot be executed, to follow "`mnemonic` is not supported: ".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsupported(pub &'static str);

impl Unsupported {
    pub const HALT: Self = Self("it halts the wave until a debugger resumes it");
    pub const TRAP_HANDLER: Self = Self("trap handlers are not modelled");
    pub const BRANCH_STACK: Self = Self("the branch stack, which no compiler uses, is not modelled");
    pub const WAVE_SYNC: Self = Self("the global wave sync and ordered counters are not modelled");
    pub const SCALAR_SCRATCH: Self =
        Self("scratch has no global address here, and no compiler uses scalar access to it");
    pub const LONE_SCALE: Self = Self("it means something only as the first half of a `v_mfma_scale`");
    pub const HARDWARE_REGISTER: Self = Self("of the hardware registers, only MODE and TRAPSTS can be set");
    pub const PIXEL_ORDER: Self = Self("the ordering of overlapping pixels is not modelled");
    pub const ROW_GATHER: Self = Self("the manual does not say which four texels of a row it reads");
    pub const UNDOCUMENTED: Self = Self("the manuals do not say what it does with these modifiers");
}

/// Every row of the table has semantics or another reason, which a test checks.
pub const NO_SEMANTICS: Unsupported = Unsupported("the simulator does not know what it does");
