//! Where each word is live, and with which value.
//!
//! Instruction `n` reads at position `2n` and writes at `2n + 1`. Each block has one more number at its end.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::mir::{Block, Function, Inst, Predecessors, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    /// Segments with the same number hold the same bits wherever they overlap.
    pub value: u32,
}

/// In order, without overlap.
pub type Segments = SmallVec<[Segment; 2]>;

/// A read or a write of a word.
#[derive(Clone, Copy, Default)]
struct Occurrence {
    position: u32,
    block: u32,
    /// For a write, the value.
    written: Option<u32>,
}

pub fn compute(function: &Function) -> Vec<Segments> {
    let values = value_numbers(function);
    let (starts, occurrences) = occurrences(function, &values);
    let mut bounds = vec![0];
    bounds.extend(function.blocks.values().scan(0, |end, block| {
        *end += 2 * (block.insts.len() as u32 + 1);
        Some(*end)
    }));
    let mut tracer = Tracer {
        predecessors: function.predecessors(),
        bounds,
        marks: SecondaryMap::new(),
        pending: Vec::new(),
    };
    let words = (0..).zip(starts.windows(2)).zip(values);
    words
        .map(|((word, run), value)| match &occurrences[run[0]..run[1]] {
            [] => Segments::new(),
            own => tracer.trace(word, value.unwrap_or(word), own),
        })
        .collect()
}

/// For each virtual word with one definition, the word that it is a copy of, through any chain; or itself.
fn value_numbers(function: &Function) -> Vec<Option<u32>> {
    let mut definitions = vec![0_u32; function.registers.word_count()];
    function.insts().flat_map(Inst::writes).flat_map(Reg::indices).for_each(|word| definitions[word] += 1);
    let mut values = vec![None; definitions.len()];
    for inst in function.insts() {
        for reg in inst.writes().filter(|reg| reg.is_virtual()) {
            for (offset, word) in reg.indices().enumerate().filter(|&(_, word)| definitions[word] == 1) {
                values[word] = copied_value(function, &values, inst, offset).or(Some(word as u32));
            }
        }
    }
    values
}

fn copied_value(function: &Function, values: &[Option<u32>], inst: &Inst, offset: usize) -> Option<u32> {
    let (to, from) = inst.as_copy()?;
    let from = from.reg().filter(|from| from.is_virtual() && to.is_virtual())?;
    let is_alike = function.registers.class(from.index()) == function.registers.class(to.index());
    values[from.index() + offset].filter(|_| is_alike)
}

/// All occurrences, by word and then by position, and where those of each word start.
fn occurrences(function: &Function, values: &[Option<u32>]) -> (Vec<usize>, Vec<Occurrence>) {
    let is_tracked = |reg: &Reg| {
        reg.is_virtual() || !reg.is_special() && !function.frame.is_reserved(*reg, function.target)
    };
    let (mut found, mut position) = (Vec::with_capacity(4 * values.len()), 0);
    for (block, data) in (0..).zip(function.blocks.values()) {
        for inst in &data.insts {
            for reg in inst.reads().filter(is_tracked) {
                found.extend(reg.indices().map(|word| (word, Occurrence { position, block, written: None })));
            }
            for reg in inst.writes().filter(is_tracked) {
                let position = position + u32::from(!inst.clobbers_early(function.target));
                for (offset, word) in reg.indices().enumerate() {
                    let value = values[word].or_else(|| copied_value(function, values, inst, offset));
                    found.push((word, Occurrence { position, block, written: value.or(Some(word as u32)) }));
                }
            }
            position += 2;
        }
        position += 2;
    }
    let mut starts = vec![0; values.len() + 1];
    found.iter().for_each(|&(word, _)| starts[word] += 1);
    (1..starts.len()).for_each(|word| starts[word] += starts[word - 1]);
    let mut all = vec![Occurrence::default(); found.len()];
    for (word, occurrence) in found.into_iter().rev() {
        starts[word] -= 1;
        all[starts[word]] = occurrence;
    }
    (starts, all)
}

/// What is known of one word in one block.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The word that the rest is about, plus one.
    stamp: u32,
    is_live_out: bool,
    /// The index of its last segment in the block.
    last_segment: Option<usize>,
}

struct Tracer {
    predecessors: Predecessors,
    /// The first position of each block, and then the end.
    bounds: Vec<u32>,
    marks: SecondaryMap<Block, Mark>,
    /// Blocks at whose start the word is live.
    pending: Vec<Block>,
}

impl Tracer {
    fn mark(&mut self, block: Block, word: u32) -> &mut Mark {
        let mark = &mut self.marks[block];
        if mark.stamp != word + 1 {
            *mark = Mark { stamp: word + 1, ..Mark::default() };
        }
        mark
    }

    /// `value` is what the word holds where it comes in from another block.
    fn trace(&mut self, word: u32, value: u32, occurrences: &[Occurrence]) -> Segments {
        let mut segments = Segments::new();
        for &Occurrence { position, block: number, written } in occurrences {
            let block = Block::new(number as usize);
            let last = &mut self.mark(block, word).last_segment;
            match (written, *last) {
                (None, Some(index)) => segments[index].end = position + 1,
                (Some(value), _) => {
                    *last = Some(segments.len());
                    segments.push(Segment { start: position, end: (position | 1) + 1, value });
                }
                (None, None) => {
                    *last = Some(segments.len());
                    segments.push(Segment { start: self.bounds[block.index()], end: position + 1, value });
                    self.pending.push(block);
                }
            }
        }
        if !self.pending.is_empty() {
            self.extend_backwards(word, value, &mut segments);
            segments.sort_unstable_by_key(|segment| segment.start);
        }
        segments.dedup_by(|later, earlier| {
            let continues = earlier.end >= later.start && earlier.value == later.value;
            earlier.end = if continues { later.end } else { earlier.end };
            continues
        });
        // There was one for each block that the word lives through.
        segments.shrink_to_fit();
        segments
    }

    fn extend_backwards(&mut self, word: u32, value: u32, segments: &mut Segments) {
        while let Some(block) = self.pending.pop() {
            for index in 0..self.predecessors[block].len() {
                let from = self.predecessors[block][index];
                let (start, end) = (self.bounds[from.index()], self.bounds[from.index() + 1]);
                let mark = self.mark(from, word);
                match (std::mem::replace(&mut mark.is_live_out, true), mark.last_segment) {
                    (true, _) => {}
                    (false, Some(last)) => segments[last].end = end,
                    (false, None) => {
                        segments.push(Segment { start, end, value });
                        self.pending.push(from);
                    }
                }
            }
        }
    }
}
