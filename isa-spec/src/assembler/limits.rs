//! The sizes past which a file is refused. `docs/assembly.md` lists them.

pub(super) const MAX_ERRORS: usize = 20;
/// The invalid instructions that `assemble_valid_functions` passes over.
pub(super) const MAX_SET_ASIDE_ERRORS: usize = 2_000;
pub(super) const MAX_SOURCE_BYTES: usize = 1 << 30;
/// What all macros and repetitions of a file may produce together.
pub(super) const MAX_EXPANDED_LINES: usize = 2_000_000;
pub(super) const MAX_EXPANDED_BYTES: usize = 128 << 20;
pub(super) const MAX_EXPANSION_DEPTH: usize = 256;
pub(super) const MAX_MACRO_PARAMETERS: usize = 256;
pub(super) const MAX_EXPRESSION_DEPTH: usize = 128;
/// The operations that may be spent on expressions that turn out to depend on a later line.
pub(super) const MAX_WASTED_STEPS: usize = 50_000_000;
pub(super) const MAX_ALIGNMENT: u64 = 1 << 20;
/// The `s_nop` instructions that alignment and data directives may put between instructions.
pub(super) const MAX_PADDING_INSTS: usize = 4_000_000;
pub(super) const MAX_YAML_DEPTH: usize = 32;
