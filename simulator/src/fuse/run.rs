//! Follows a run of operations with terms in place of the registers' contents.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::access::{Lead, Reach};
use super::assemble::Function;
use super::graph::{Formula, Graph, Id, Term};
use super::operator::{Address, Comparison, File, Operator, Reading, Relation, Width};
use super::simplify::{HIGH_WORDS, LOW_WORDS};
use super::site::Site;
use super::trace::{Results, Sources, Trace};
use super::{schedule, select};
use crate::alu::{FloatFormat, Kernel, Port, Shape};
use crate::lanes::{ALL_LANES, CHUNKS};
use crate::op::Op;
use crate::registers::{Cell, Layout, Place, Registers, Slot, row, scalar};
use crate::translate::Step;

/// What is done in the order of the operations, before the run changes anything.
pub enum Check {
    Holds(Term),
    Reaches(Reach),
    Fetches(Term),
}

/// The nodes that matter for themselves.
#[derive(Default)]
pub struct Effects {
    /// Tests, and reads of memory that threads share.
    pub first: Vec<Id>,
    /// Each store of a chunk, with the size of the graph when its value was ready.
    pub chunks: Vec<(Id, usize)>,
    /// The other reads, then writes of memory, and then stores of scalars.
    pub last: Vec<Id>,
}

pub struct Run<'a> {
    pub graph: RefCell<Graph>,
    pub checks: Vec<Check>,
    /// How many accesses there have been.
    pub accesses: u16,
    /// Reads of memory that no other thread has. They may wait until they are needed, but not past a write.
    pub local_fetches: Vec<Id>,
    pub puts: Vec<Id>,
    pub leads: Vec<Lead>,
    /// Only its constants are read, which are the same in every wave that runs this block.
    registers: &'a Registers,
    layout: Layout,
    /// As it is for all the vector operations of the block.
    pub exec: Term,
    first_exec: Term,
    /// Negative in the lanes in which an operation under this EXEC has met a hard case.
    doubts: [Term; CHUNKS],
    scalars: FxHashMap<u16, Term>,
    /// Right in the active lanes, each with the size of the graph when it was written.
    rows: FxHashMap<u16, ([Term; CHUNKS], usize)>,
    /// What earlier blocks wrote, right in all lanes.
    settled: FxHashMap<u16, ([Term; CHUNKS], usize)>,
}

impl<'a> Run<'a> {
    /// `is_full` promises that all lanes are active at the start of the run.
    pub fn new(registers: &'a Registers, layout: Layout, is_full: bool, length: usize) -> Self {
        let mut graph = Graph::with_capacity(2 * CHUNKS * length);
        let exec = match is_full {
            true => Term::Constant(ALL_LANES),
            false => graph.load(Address::scalar(scalar::EXEC), Width::Wide),
        };
        Run {
            graph: graph.into(),
            checks: Vec::new(),
            accesses: 0,
            local_fetches: Vec::new(),
            puts: Vec::new(),
            leads: Vec::new(),
            registers,
            layout,
            exec,
            scalars: FxHashMap::default(),
            rows: FxHashMap::default(),
            settled: FxHashMap::default(),
            first_exec: exec,
            doubts: [Term::ZERO; _],
        }
    }

    pub fn is_uniform(&self, term: Term) -> bool {
        self.graph.borrow().is_uniform(term)
    }

    pub fn is_full(&self) -> bool {
        self.exec == Term::Constant(ALL_LANES)
    }

    pub fn apply(&self, operator: Operator, width: Width, terms: &[Term]) -> Term {
        self.graph.borrow_mut().apply(operator, width, terms)
    }

    fn initial_scalar(&self, slot: u16) -> Term {
        match slot {
            scalar::EXEC => self.apply(Operator::Low, Width::Word, &[self.first_exec]),
            _ if slot == scalar::EXEC + 1 => self.apply(Operator::High, Width::Word, &[self.first_exec]),
            scalar::ZERO.. => Term::Constant(self.registers.scalars.get(slot).into()),
            _ => self.graph.borrow_mut().load(Address::scalar(slot), Width::Word),
        }
    }

    pub fn scalar(&self, slot: u16) -> Term {
        self.scalars.get(&slot).copied().unwrap_or_else(|| self.initial_scalar(slot))
    }

    pub fn pair(&self, slot: u16) -> Term {
        self.apply(Operator::Join, Width::Wide, &[self.scalar(slot), self.scalar(slot + 1)])
    }

    pub fn set_scalar(&mut self, slot: u16, word: Term) {
        self.scalars.insert(slot, word);
    }

    pub fn set_pair(&mut self, slot: u16, pair: Term) {
        for (slot, half) in (slot..).zip([Operator::Low, Operator::High]) {
            self.scalars.insert(slot, self.apply(half, Width::Word, &[pair]));
        }
    }

    fn initial_row(&self, row: u16, chunk: u8) -> Term {
        let is_constant = row == row::ZERO || row >= self.layout.state().end;
        let words = self.registers.row(row);
        match is_constant && words.iter().all(|&word| word == words[0]) {
            true => Term::Constant(words[0].into()),
            false => self.graph.borrow_mut().load(Address::Chunk { row, chunk }, Width::Word),
        }
    }

    pub fn row(&self, row: u16, chunk: u8) -> Term {
        match (row.checked_sub(row::SCALARS), self.rows.get(&row)) {
            (Some(slot), _) => self.scalar(slot),
            (None, Some((chunks, _))) => chunks[usize::from(chunk)],
            (None, None) => self.settled_row(row, chunk),
        }
    }

    fn settled_row(&self, row: u16, chunk: u8) -> Term {
        self.settled
            .get(&row)
            .map_or_else(|| self.initial_row(row, chunk), |(chunks, _)| chunks[usize::from(chunk)])
    }

    fn settle(&mut self) {
        let doubts = std::mem::replace(&mut self.doubts, [Term::ZERO; _]);
        self.require(
            self.any_bits(|chunk| doubts[usize::from(chunk)]),
            Relation::AtMost,
            Term::Constant(i32::MAX as u64),
        );
        for (row, (chunks, ready)) in std::mem::take(&mut self.rows) {
            let merged =
                [0, 1, 2, 3].map(|i| self.merged(chunks[usize::from(i)], self.settled_row(row, i), i));
            self.settled.insert(row, (merged, ready));
        }
    }

    /// Returns the block's EXEC.
    pub fn begin_block(&mut self) -> Term {
        let exec = self.pair(scalar::EXEC);
        if exec != self.exec {
            self.settle();
            self.exec = exec;
        }
        exec
    }

    pub fn set_row(&mut self, row: u16, chunks: [Term; CHUNKS]) {
        self.rows.insert(row, (chunks, self.graph.get_mut().ids().len()));
    }

    /// Right in the active lanes.
    fn lane_mask(&self, slot: u16, chunk: u8) -> Term {
        let (mask, mut graph) = (self.pair(slot), self.graph.borrow_mut());
        match graph.formula(mask) {
            Some(Formula { operator: Operator::And, terms: [mask, exec, _], .. }) if exec == self.exec => {
                graph.chunk_of_mask(mask, chunk)
            }
            _ => graph.chunk_of_mask(mask, chunk),
        }
    }

    pub fn active(&self, chunk: u8) -> Term {
        self.graph.borrow_mut().chunk_of_mask(self.exec, chunk)
    }

    /// `inactive` in the lanes that EXEC leaves out.
    pub fn merged(&self, active: Term, inactive: Term, chunk: u8) -> Term {
        self.apply(Operator::Select, Width::Word, &[self.active(chunk), inactive, active])
    }

    /// An inactive lane's old integer is a denormal to the host, and a hundred times slower.
    fn tamed(&self, term: Term, chunk: u8) -> Term {
        use Operator::*;
        let is_tame = self.is_uniform(term)
            || self.graph.borrow().formula(term).is_some_and(|formula| {
                matches!(formula.operator, FloatAdd | FloatSubtract | FloatMultiply | FloatMultiplyAdd)
                    || matches!(formula.operator, ToSingle(_) | LOW_WORDS | HIGH_WORDS)
            });
        if is_tame { term } else { self.merged(term, Term::ZERO, chunk) }
    }

    fn source(&self, kernel: &Kernel, port: Port, slot: Slot, chunk: u8) -> [Term; 2] {
        let row = |row| match port.float.is_some() && kernel.result.float.is_some() {
            true => self.tamed(self.row(row, chunk), chunk),
            false => self.row(row, chunk),
        };
        let term = match port.place {
            Place::None => Term::ZERO,
            Place::Scalar if port.used == 1 => {
                self.apply(Operator::And, Width::Word, &[self.scalar(slot.low), Term::Constant(1)])
            }
            Place::Scalar => self.scalar(slot.low),
            Place::ScalarPair => self.pair(slot.low),
            Place::LaneMask => self.lane_mask(slot.low, chunk),
            Place::Row => row(slot.low),
            Place::RowPair => return [row(slot.low), row(slot.high)],
        };
        [term, Term::ZERO]
    }

    pub fn call(&self, trace: Trace, terms: [[Term; 2]; 4], imm: u32) -> Results {
        trace(&mut Sources { graph: &self.graph, terms: terms.into_iter(), imm })
    }

    fn compute(&mut self, op: &Op, kernel: &Kernel, trace: Trace, chunk: u8) -> Results {
        let sources = std::array::from_fn(|i| self.source(kernel, kernel.sources[i], op.sources[i], chunk));
        if kernel.sources[0].float != Some(FloatFormat::F64) {
            let results = self.call(trace, sources, op.imm);
            self.doubt(kernel, chunk, results.value[0], f32::INFINITY.to_bits());
            return results;
        }
        // A host register holds half a chunk of doubles.
        let [lower, upper] = [false, true].map(|is_upper| {
            let halves =
                std::array::from_fn(|i| [self.half(kernel.sources[i], sources[i], is_upper), Term::ZERO]);
            self.call(trace, halves, op.imm)
        });
        let joined = |words, halves: [Term; 2]| {
            // A uniform double has to be spread over a vector before it is taken for words.
            let halves = halves
                .map(|half| Term::Node(self.graph.borrow_mut().in_file(half, Width::Wide, File::Vector)));
            self.apply(words, Width::Word, &halves)
        };
        let value = [LOW_WORDS, HIGH_WORDS].map(|words| joined(words, [lower.value[0], upper.value[0]]));
        let flag = match [lower.flag, upper.flag] {
            [Term::ZERO, Term::ZERO] => Term::ZERO,
            flags => {
                let spread =
                    |flag| self.apply(Operator::Select, Width::Wide, &[flag, Term::ZERO, Term::Constant(!0)]);
                self.is_nonzero(joined(LOW_WORDS, flags.map(spread)), Reading::Unsigned, Width::Word)
            }
        };
        // Infinities have the high word of some NaNs, and are left to the handler too.
        self.doubt(kernel, chunk, value[1], (f64::MAX.to_bits() >> 32) as u32);
        Results { value, flag }
    }

    /// A source of a function of doubles, in half the lanes of a chunk.
    fn half(&self, port: Port, words: [Term; 2], is_upper: bool) -> Term {
        let interleaved =
            |words: [Term; 2]| self.apply(Operator::Interleave { is_upper }, Width::Wide, &words);
        if port.place != Place::LaneMask {
            return interleaved(words);
        }
        let high =
            self.apply(Operator::Select, Width::Word, &[words[0], Term::ZERO, Term::Constant(1 << 30)]);
        self.is_nonzero(interleaved([Term::ZERO, high]), Reading::Float, Width::Wide)
    }

    fn is_nonzero(&self, value: Term, reading: Reading, operands: Width) -> Term {
        let differs = Comparison { relation: Relation::Equal, is_negated: true, reading, operands };
        self.apply(Operator::Compare(differs), Width::Bit, &[value, Term::ZERO])
    }

    /// Notes the lanes in which a result that may stand for a hard case is past `largest`, apart from its sign.
    fn doubt(&mut self, kernel: &Kernel, chunk: u8, word: Term, largest: u32) {
        if kernel.defers {
            let size = self.apply(Operator::And, Width::Word, &[word, Term::Constant(i32::MAX as u64)]);
            let excess = self.apply(Operator::Subtract, Width::Word, &[Term::Constant(largest.into()), size]);
            let doubts = self.apply(Operator::Or, Width::Word, &[self.doubts[usize::from(chunk)], excess]);
            self.doubts[usize::from(chunk)] = doubts;
        }
    }

    /// Returns nothing if one cannot be fused.
    pub fn add_steps(&mut self, steps: &[Step], sites: &[Option<Site>]) -> Option<()> {
        for (step, site) in steps.iter().zip(sites) {
            match site {
                Some(site) => self.access(&step.op, site),
                None => self.execute(&step.op, &step.kernel, step.kernel.trace?),
            }
        }
        Some(())
    }

    fn execute(&mut self, op: &Op, kernel: &Kernel, trace: Trace) {
        if kernel.shape == Shape::Scalar {
            let Results { value: [value, _], flag } = self.compute(op, kernel, trace, 0);
            match kernel.result.place {
                Place::ScalarPair => self.set_pair(op.result.low, value),
                Place::Scalar => self.set_scalar(op.result.low, value),
                _ => {}
            }
            self.scalars.extend((kernel.flag != Place::None).then_some((op.flag, flag)));
            return;
        }
        let results: [Results; CHUNKS] = std::array::from_fn(|i| self.compute(op, kernel, trace, i as u8));

        for (half, row) in
            [op.result.low, op.result.high].into_iter().take(kernel.result.place.rows()).enumerate()
        {
            self.set_row(row, results.map(|results| results.value[half]));
        }
        if kernel.flag != Place::None {
            let mask = self.graph.get_mut().mask_of_chunks(results.map(|results| results.flag));
            self.set_pair(op.flag, self.apply(Operator::And, Width::Wide, &[mask, self.exec]));
        }
    }

    /// Only the registers that are wanted get stored. Returns nothing if a test can never pass, or too much is spilled.
    pub fn compile(mut self, is_wanted: impl Fn(Cell) -> bool) -> Option<Function> {
        self.rows.retain(|&row, _| is_wanted(Cell::Row(row)));
        self.settle();
        let (effects, graph) = (self.effects(is_wanted)?, self.graph.get_mut());
        select::compile(graph, &schedule::schedule(graph, &effects))
    }

    fn effects(&self, is_wanted: impl Fn(Cell) -> bool) -> Option<Effects> {
        let fetches = self.local_fetches.iter().filter(|_| !self.puts.is_empty());
        let mut effects =
            Effects { last: fetches.chain(&self.puts).copied().collect(), ..Effects::default() };
        for check in &self.checks {
            let conditions = match check {
                Check::Holds(holds) => vec![*holds],
                Check::Reaches(reach) => self.bounds(reach).into(),
                Check::Fetches(value) => {
                    effects.first.extend(value.id());
                    continue;
                }
            };
            for holds in conditions.into_iter().filter(|&holds| holds != Term::Constant(1)) {
                effects.first.push(self.graph.borrow_mut().guard(holds)?);
            }
        }
        for (&row, &(chunks, ready)) in self.settled.iter().filter(|&(&row, _)| is_wanted(Cell::Row(row))) {
            for (chunk, value) in (0..).zip(chunks) {
                let store = self.graph.borrow_mut().store(Address::Chunk { row, chunk }, Width::Word, value);
                effects.chunks.push((store, ready));
            }
        }
        let is_stored = |slot: u16| self.scalars.contains_key(&slot) && is_wanted(Cell::Scalar(slot));
        for &slot in self.scalars.keys().filter(|&&slot| is_stored(slot)) {
            // The host cannot forward two stores to one load.
            let (width, value) = match is_stored(slot ^ 1) {
                true if slot % 2 == 1 => continue,
                true => (Width::Wide, self.pair(slot)),
                false => (Width::Word, self.scalar(slot)),
            };
            effects.last.push(self.graph.borrow_mut().store(Address::scalar(slot), width, value));
        }
        Some(effects)
    }
}
