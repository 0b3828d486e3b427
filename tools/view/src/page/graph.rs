//! The control-flow graph of the functions that ran.

use std::collections::BTreeSet;

use isa_spec::{Inst, Role, Value};
use serde::Serialize;

use crate::printable;
use crate::trace::Run;

/// Its instructions are counted among those that the page shows.
#[derive(Serialize)]
pub(super) struct Block {
    name: String,
    first: usize,
    last: usize,
    /// Indices of blocks.
    successors: Vec<usize>,
}

fn never_goes_on(inst: &Inst) -> bool {
    let name = inst.spec.mnemonic;
    matches!(name, "s_branch" | "s_setpc_b64" | "s_swappc_b64" | "s_call_b64") || name.starts_with("s_endpgm")
}

/// `shown` are indices in the program, in order. Edges are those that the code names and those that a wave took.
pub(super) fn blocks(run: &Run, shown: &[usize]) -> Vec<Block> {
    let (insts, position) = (&run.program.insts, |inst: usize| shown.binary_search(&inst).ok());
    let named = shown.iter().filter_map(|&from| match insts[from].operand(Role::Target)?.value {
        Value::Address(address) => Some((from, run.program.inst_at(address)?)),
        _ => None,
    });
    let steps = run.recording.waves.iter().flat_map(|trace| &trace.steps);
    let taken = steps.filter_map(|step| Some((step.inst as usize, step.next? as usize)));
    let taken = taken.filter(|&(from, to)| to != from + 1 || never_goes_on(&insts[from]));
    let jumps: BTreeSet<(usize, usize)> =
        named.chain(taken).filter_map(|(from, to)| Some((position(from)?, position(to)?))).collect();

    let follows =
        |at: usize| at > 0 && shown[at - 1] + 1 == shown[at] && !never_goes_on(&insts[shown[at - 1]]);
    let mut starts: BTreeSet<usize> = (0..shown.len()).filter(|&at| !follows(at)).collect();
    starts.extend(jumps.iter().flat_map(|&(from, to)| [from + 1, to]).filter(|&at| at < shown.len()));
    let starts: Vec<usize> = starts.into_iter().collect();

    let block = |(index, &first): (usize, &usize)| {
        let (end, inst) = (starts.get(index + 1).copied().unwrap_or(shown.len()), &insts[shown[first]]);
        let targets = jumps.range((end - 1, 0)..(end, 0)).map(|&(_, to)| to);
        let mut successors: Vec<usize> = targets
            .chain(Some(end).filter(|&end| end < shown.len() && follows(end)))
            .map(|to| starts.partition_point(|&start| start < to))
            .collect();
        successors.dedup();
        let name = run.label(inst.address).map_or_else(|| format!("line {}", inst.line), printable);
        Block { name, first, last: end - 1, successors }
    };
    starts.iter().enumerate().map(block).collect()
}
