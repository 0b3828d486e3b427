//! Puts the nodes that the stores need in an order that keeps few values alive.
//!
//! Chunks are independent until a mask of all lanes is made from them. So up to each such mask, the work
//! for some chunks is all done before that for the others. What is the same for all waits until it is needed.

use smallvec::{SmallVec, smallvec};

use super::graph::{Graph, Id};
use super::operator::{Address, File, Operator};
use super::run::Effects;
use crate::lanes::CHUNKS;

/// A run that writes no more has room in the host's registers for all four chunks, which hides more latency.
const FEW_ROWS: usize = 10;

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

struct Schedule<'a> {
    graph: &'a Graph,
    timings: Vec<Timing>,
    chunks_at_once: u8,
    is_needed: Vec<bool>,
    is_placed: Vec<bool>,
    order: Vec<Id>,
}

/// Loads and constants are left out: they are in memory from the start.
pub fn schedule(graph: &Graph, effects: &Effects) -> Vec<Id> {
    let count = graph.ids().len();
    let mut schedule = Schedule {
        graph,
        timings: timings(graph),
        chunks_at_once: if effects.chunks.len() <= FEW_ROWS * CHUNKS { 4 } else { 2 },
        is_needed: vec![false; count],
        is_placed: vec![false; count],
        order: Vec::with_capacity(count),
    };
    effects.first.iter().for_each(|&effect| schedule.add(&[], &[effect]));
    schedule.add(&effects.chunks, &effects.last);
    schedule.order
}

impl Schedule<'_> {
    /// Adds stores that each have a place, then others in their order, and before each what it needs.
    fn add(&mut self, stores: &[(Id, usize)], last: &[Id]) {
        let mut pending: Vec<(Id, usize)> =
            last.iter().map(|&id| (id, usize::MAX)).chain(stores.iter().copied()).collect();
        let mut keys = Vec::new();
        while let Some((id, place)) = pending.pop() {
            if !std::mem::replace(&mut self.is_needed[id.index()], true) {
                let Timing { stage, chunk } = self.timings[id.index()];
                let group = chunk.filter(|_| place != usize::MAX).map(|chunk| chunk / self.chunks_at_once);
                keys.extend(group.map(|group| (stage, group, place, id)));
                pending.extend(self.graph[id].operands().iter().map(|&it| (it, place.min(it.index()))));
            }
        }
        keys.sort_unstable();
        keys.iter().map(|(.., id)| id).chain(last).for_each(|&id| self.place(id));
    }

    fn place(&mut self, root: Id) {
        let mut pending: SmallVec<[Id; 8]> = smallvec![root];
        while let Some(&id) = pending.last() {
            let operands = self.graph[id].operands();
            match operands.iter().find(|operand| !self.is_placed[operand.index()]) {
                Some(&operand) => pending.push(operand),
                None => {
                    pending.pop();
                    let is_new = !std::mem::replace(&mut self.is_placed[id.index()], true);
                    self.order.extend((is_new && !operands.is_empty()).then_some(id));
                }
            }
        }
    }
}
