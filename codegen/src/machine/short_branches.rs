//! Removes an `s_cbranch_execz` over a few instructions that do nothing when EXEC is 0 anyway.
//!
//! Provides: every block can still be reached.

use isa_spec::Cost;

use crate::mir::{Block, Condition, Effect, Exit, Function, Inst};
use crate::{Bug, CompileError, Options};

/// From here on, the branch is cheaper than what it skips.
const SKIP_THRESHOLD: usize = 12;

pub fn run(function: &mut Function, options: &Options) -> Result<(), CompileError> {
    // Backwards, so that an inner branch is gone before the one around it is judged.
    for position in (1..function.layout.len()).rev() {
        let (block, next) = (function.layout[position - 1], function.layout[position]);
        let destination = match function.blocks[block].exit {
            Exit::Branch { condition: Condition::Execz, taken, otherwise } if otherwise == next => taken,
            Exit::Branch { condition: Condition::Execnz, taken, otherwise } if taken == next => otherwise,
            _ => continue,
        };
        if is_harmless(function, &function.layout[position..], destination, options) {
            function.blocks[block].exit = Exit::Jump(next);
        }
    }
    Ok(())
}

/// Whether the wave can run from the first of these blocks to `destination` with no lane on.
fn is_harmless(function: &Function, blocks: &[Block], destination: Block, options: &Options) -> bool {
    let mut count = 0;
    for pair in blocks.windows(2).take(SKIP_THRESHOLD) {
        let (block, next) = (&function.blocks[pair[0]], pair[1]);
        count += block.insts.len();
        if count >= SKIP_THRESHOLD
            || block.insts.iter().any(acts_without_lanes)
            || may_stray(block.exit, next, options)
        {
            return false;
        }
        if next == destination {
            return true;
        }
    }
    false
}

fn acts_without_lanes(inst: &Inst) -> bool {
    let reads_lane = matches!(inst.mnemonic(), "v_readfirstlane_b32" | "v_readlane_b32");
    let is_slow = inst.spec().is_none_or(|spec| spec.cost == Cost::Lds);
    matches!(inst.effect, Effect::Load | Effect::Visible) || reads_lane || is_slow
}

/// With EXEC = 0, a branch that would leave a loop might never be taken.
fn may_stray(exit: Exit, next: Block, options: &Options) -> bool {
    if options.injects(Bug::DropLoopExitExecz) {
        return matches!(exit, Exit::Branch { condition: Condition::Vccz | Condition::Vccnz, .. });
    }
    exit != Exit::Jump(next)
}
