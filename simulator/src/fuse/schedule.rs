//! Puts the nodes that the stores need in an order that keeps few values alive.
//!
//! Chunks are independent until a mask of all lanes is made from them. So up to each such mask, the work
//! for some chunks is all done before that for the others. What is the same for all waits until it is needed.

use super::graph::{Address, File, Graph, Id, Operator};
use super::run::Effects;

/// Two hide most of an instruction's latency, and leave room for sixteen rows in the host's registers.
const CHUNKS_AT_ONCE: u8 = 2;

#[derive(Clone, Copy, Default)]
struct Timing {
    /// The most masks of all lanes that lie one after another on a path to the node.
    stage: u32,
    chunk: Option<u8>,
}

fn timings(graph: &Graph) -> Vec<Timing> {
    let mut timings: Vec<Timing> = Vec::with_capacity(graph.ids().len());
    for id in graph.ids() {
        let mut timing = Timing::default();
        if let Operator::Load(Address::Chunk { chunk, .. }) | Operator::Store(Address::Chunk { chunk, .. }) =
            graph[id].formula.operator
        {
            timing.chunk = Some(chunk);
        }
        for &operand in graph[id].operands() {
            let Timing { stage, chunk } = timings[operand.index()];
            match graph[operand].formula.file {
                File::General => timing.stage = timing.stage.max(stage + u32::from(chunk.is_some())),
                _ => timing = Timing { stage: timing.stage.max(stage), chunk: timing.chunk.max(chunk) },
            }
        }
        timings.push(timing);
    }
    timings
}

/// Loads and constants are left out: they are in memory from the start.
pub fn schedule(graph: &Graph, effects: &Effects) -> Vec<Id> {
    let timings = timings(graph);
    // For each node that a store needs, its place in the order of the operations.
    let mut places: Vec<Option<usize>> = vec![None; timings.len()];
    effects.chunks.iter().for_each(|&(store, ready)| places[store.index()] = Some(ready));
    effects.last.iter().for_each(|store| places[store.index()] = Some(usize::MAX));
    let mut keys = Vec::with_capacity(timings.len());
    for id in graph.ids().rev() {
        let (Some(place), Timing { stage, chunk }) = (places[id.index()], timings[id.index()]) else {
            continue;
        };
        keys.extend(
            chunk.filter(|_| place != usize::MAX).map(|chunk| (stage, chunk / CHUNKS_AT_ONCE, place, id)),
        );
        graph[id]
            .operands()
            .iter()
            .for_each(|operand| places[operand.index()] = Some(place.min(operand.index())));
    }
    keys.sort_unstable();

    let (mut order, mut is_placed) = (Vec::with_capacity(timings.len()), vec![false; timings.len()]);
    let wanted = effects.first.iter().chain(keys.iter().map(|(.., id)| id)).chain(&effects.last);
    let mut pending: Vec<Id> = wanted.rev().copied().collect();
    while let Some(&id) = pending.last() {
        match graph[id].operands().iter().find(|operand| !is_placed[operand.index()]) {
            Some(&operand) => pending.push(operand),
            None => {
                pending.pop();
                let is_new = !std::mem::replace(&mut is_placed[id.index()], true);
                order.extend((is_new && !graph[id].operands().is_empty()).then_some(id));
            }
        }
    }
    order
}
