//! Proves that a wave never leaves a cycle: all that decides its branches comes round again.

use codegen::ir::Op;

use super::code::{Code, Station, Step};
use super::control::{Frame, Lanes};
use super::memory::Memory;
use super::value::Slot;

/// How often a frame goes round before its state is first kept. Each later wait is twice as long.
const FIRST_SNAPSHOT: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    /// The lanes that go round.
    pub lanes: u64,
    /// How often memory had changed, if the branches depend on it.
    memory_changes: Option<u64>,
}

impl Proof {
    pub fn reads_memory(self) -> bool {
        self.memory_changes.is_some()
    }

    pub fn still_holds(self, memory: &Memory) -> bool {
        self.memory_changes.is_none_or(|changes| changes == memory.changes)
    }
}

#[derive(Default)]
pub struct Watch {
    repeats: u64,
    snapshot: Option<Box<Snapshot>>,
}

struct Snapshot {
    station: usize,
    waiting: Vec<u64>,
    slots: Vec<Slot>,
    lanes: Lanes,
    memory_changes: u64,
    /// The blocks and the lanes that have run since.
    visited: Vec<bool>,
    visitors: u64,
    /// For those blocks.
    slice: Option<Slice>,
}

/// What the branches of some blocks depend on.
struct Slice {
    slots: Vec<usize>,
    reads_memory: bool,
}

impl Watch {
    #[inline]
    pub fn visit(&mut self, station: usize, lanes: u64) {
        if let Some(snapshot) = &mut self.snapshot {
            snapshot.visitors |= lanes;
            if !std::mem::replace(&mut snapshot.visited[station], true) {
                snapshot.slice = None;
            }
        }
    }

    /// Is told each time that lanes go back to the head of a cycle.
    pub fn repeat(&mut self, frame: &Frame, lanes: &Lanes, memory: &Memory) -> Option<Proof> {
        self.repeats += 1;
        if let Some(proof) = self.snapshot.as_mut().and_then(|snapshot| snapshot.recurs(frame, lanes, memory))
        {
            *self = Watch::default();
            return Some(proof);
        }
        if self.repeats >= FIRST_SNAPSHOT && self.repeats.is_power_of_two() {
            self.snapshot = Some(Box::new(Snapshot {
                station: frame.station,
                waiting: frame.waiting.clone(),
                slots: frame.slots.clone(),
                lanes: *lanes,
                memory_changes: memory.changes,
                visited: vec![false; frame.waiting.len()],
                visitors: 0,
                slice: None,
            }));
        }
        None
    }
}

impl Snapshot {
    fn recurs(&mut self, frame: &Frame, lanes: &Lanes, memory: &Memory) -> Option<Proof> {
        if frame.station != self.station || *lanes != self.lanes {
            return None;
        }
        let slice = self.slice.get_or_insert_with(|| Slice::new(frame.code, &self.visited));
        let proof =
            Proof { lanes: self.visitors, memory_changes: slice.reads_memory.then_some(self.memory_changes) };
        let is_same = |&slot: &usize| frame.slots[slot].is_same_as(&self.slots[slot]);
        (proof.still_holds(memory) && slice.slots.iter().all(is_same) && frame.waiting == self.waiting)
            .then_some(proof)
    }
}

/// Whether an instruction can move lanes to another place, or stop them.
fn steers(step: &Step) -> bool {
    let op = &step.data.op;
    op.is_terminator()
        || matches!(op, Op::Call(..))
        || op.intrinsic().is_some_and(|name| name.ends_with("kill") || name.ends_with("demote"))
}

fn reads_memory(step: &Step) -> bool {
    let op = &step.data.op;
    let is_access = |name: &str| ["load", "atomic", ".image.", ".ds."].iter().any(|part| name.contains(part));
    op.access().is_some() || matches!(op, Op::Call(..)) || op.intrinsic().is_some_and(is_access)
}

impl Slice {
    fn new(code: &Code, visited: &[bool]) -> Slice {
        let mut needs = vec![Vec::new(); code.slot_count];
        let (mut work, mut from_memory, mut reads) = (Vec::new(), vec![false; code.slot_count], false);
        for (station, _) in code.stations.iter().zip(visited).filter(|&(_, &is_visited)| is_visited) {
            let Station::Block { steps, edges, .. } = station else { continue };
            edges.iter().flat_map(|edge| &edge.copies).for_each(|&(to, from)| needs[to].push(from));
            for step in &code.steps[steps.clone()] {
                let (args, first) = (step.args.iter().flat_map(|arg| arg.slots()), step.result.first);
                if steers(step) {
                    work.extend(args);
                    reads |= reads_memory(step);
                } else if first != 0 {
                    needs[first].extend(args);
                    from_memory[first] = reads_memory(step);
                    step.result.slots().for_each(|slot| needs[slot].push(first));
                }
            }
        }
        let (mut is_needed, mut slots) = (vec![false; code.slot_count], Vec::new());
        while let Some(slot) = work.pop() {
            if !std::mem::replace(&mut is_needed[slot], true) {
                slots.push(slot);
                work.append(&mut needs[slot]);
            }
        }
        Slice { reads_memory: reads || slots.iter().any(|&slot| from_memory[slot]), slots }
    }
}
