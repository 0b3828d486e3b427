//! A function made ready to run: its blocks in order, and a place in the frame for each value.

use std::ops::Range;

use codegen::ir::{Block, Constant, Function, Inst, InstData, Module, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::order::{self, Place};
use super::real::Liberties;
use super::shape::{Element, slot_count};
use super::slices::{Descriptor, Slices};
use super::value::{Scalar, Slot};
use super::{Stop, constant};

/// The most slots, of half a kilobyte each, for one value and for the frames of one work-group.
pub const VALUE_SLOTS: u64 = 1 << 14;
pub const GROUP_SLOTS: usize = 1 << 20;

/// Where a value is in its frame.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub first: usize,
    /// At least one.
    pub count: usize,
    pub element: Element,
    pub ty: Type,
}

impl Operand {
    /// The frame's first slot, which is always zero.
    pub const ZERO: Operand = Operand { first: 0, count: 1, element: Element::integer(32), ty: Type::I32 };

    /// A scalar stands for each element of a vector.
    #[inline(always)]
    pub fn slot(self, index: usize) -> usize {
        self.first + index.min(self.count - 1)
    }

    pub fn slots(self) -> Range<usize> {
        self.first..self.first + self.count
    }

    /// Some of its slots, as a scalar or a vector.
    pub fn part(self, first: usize, count: usize, element: Element) -> Operand {
        let first = self.slot(first);
        Operand { first, count: count.clamp(1, self.slots().end - first), element, ..self }
    }
}

#[derive(Debug)]
pub struct Step<'m> {
    pub data: &'m InstData,
    pub result: Operand,
    pub args: SmallVec<[Operand; 3]>,
    /// If it runs in whole-wave mode, a bit for each of its operands that is known in all lanes.
    pub whole_wave: Option<u64>,
    /// Helper lanes are sure to take part.
    pub is_in_quads: bool,
    /// What the result is used as.
    pub descriptor: Option<Descriptor>,
}

#[derive(Debug)]
pub struct Edge {
    /// An index of [`Code::stations`].
    pub target: usize,
    /// What the target's phis do, as copies to one slot from another.
    pub copies: Vec<(usize, usize)>,
}

/// Where lanes can wait for their turn.
#[derive(Debug)]
pub enum Station {
    Block {
        steps: Range<usize>,
        edges: SmallVec<[Edge; 2]>,
        is_irreducible: bool,
    },
    /// Lanes go back from here to this station.
    Repeat(usize),
}

#[derive(Debug)]
pub struct Code<'m> {
    pub function: &'m Function,
    pub liberties: Liberties,
    pub stations: Vec<Station>,
    pub steps: Vec<Step<'m>>,
    pub params: Vec<Operand>,
    pub result: Operand,
    pub needs_helpers: bool,
    /// Whole-wave mode takes in instructions that are not meant for all lanes, such as loads.
    pub computes_on_garbage: bool,
    pub slot_count: usize,
    constants: Vec<(usize, Scalar)>,
}

struct Allocator<'m> {
    module: &'m Module,
    next: usize,
    params: Vec<Operand>,
    results: SecondaryMap<Inst, Option<Operand>>,
    known: FxHashMap<Constant, Operand>,
    constants: Vec<(usize, Scalar)>,
}

impl Allocator<'_> {
    fn allocate(&mut self, ty: Type) -> Result<Operand, Stop> {
        let types = &self.module.pool.types;
        let count = slot_count(types, ty).max(1);
        if count > VALUE_SLOTS || self.next > GROUP_SLOTS {
            let limits = format!("{VALUE_SLOTS} elements in a value and {GROUP_SLOTS} in a function");
            return Err(Stop::unsupported(format!("values past the limits of {limits}")));
        }
        self.next += count as usize;
        Ok(Operand {
            first: self.next - count as usize,
            count: count as usize,
            element: Element::of(types, ty),
            ty,
        })
    }

    fn operand(&mut self, function: &Function, value: Value) -> Result<Operand, Stop> {
        match value {
            Value::Param(index) => Ok(self.params[index as usize]),
            Value::Inst(inst) => match self.results[inst] {
                Some(operand) => Ok(operand),
                None if function[inst].ty == Type::VOID => Ok(Operand { ty: Type::VOID, ..Operand::ZERO }),
                None => self.allocate(function[inst].ty).map(|operand| *self.results[inst].insert(operand)),
            },
            Value::Constant(constant) => match self.known.get(&constant) {
                Some(&operand) => Ok(operand),
                None => {
                    let operand = self.allocate(self.module.pool.type_of(constant))?;
                    self.constants.extend(operand.slots().zip(constant::evaluate(self.module, constant)?));
                    self.known.insert(constant, operand);
                    Ok(operand)
                }
            },
        }
    }

    /// Adds the copies for a block's phis to each edge that leads there.
    fn add_copies(&mut self, function: &Function, block: Block, edges: &mut Copies) -> Result<(), Stop> {
        let mut by_source: FxHashMap<Block, Vec<(usize, usize)>> = FxHashMap::default();
        for &phi in function.phis(block) {
            let line = function[phi].line;
            let to = self.operand(function, phi.into()).map_err(|stop| stop.at(line))?;
            for (source, value) in function[phi].incoming() {
                let from = self.operand(function, value).map_err(|stop| stop.at(line))?;
                by_source.entry(source).or_default().extend(to.slots().zip(from.slots()));
            }
        }
        let spare = self.next;
        for (source, mut copies) in by_source {
            copies.sort_unstable();
            let is_overwritten = |slot| copies.binary_search_by_key(&slot, |&(to, _)| to).is_ok();
            if copies.iter().any(|&(to, from)| to != from && is_overwritten(from)) {
                let saves = copies.iter().zip(spare..).map(|(&(_, from), spare)| (spare, from));
                let restores = copies.iter().zip(spare..).map(|(&(to, _), spare)| (to, spare));
                self.next = self.next.max(spare + copies.len());
                copies = saves.chain(restores).collect();
            }
            edges.insert((source, block), copies);
        }
        Ok(())
    }

    fn step<'m>(&mut self, function: &'m Function, inst: Inst, slices: &Slices) -> Result<Step<'m>, Stop> {
        let (data, result) = (&function[inst], self.operand(function, inst.into())?);
        let mut args = SmallVec::new();
        for &arg in &data.args {
            args.push(self.operand(function, arg)?);
        }
        Ok(Step {
            data,
            result,
            args,
            whole_wave: slices.whole_wave.get(&inst).copied(),
            is_in_quads: slices.in_quads.contains(&inst),
            descriptor: slices.descriptors.get(&inst.into()).copied(),
        })
    }
}

type Copies = FxHashMap<(Block, Block), Vec<(usize, usize)>>;

impl<'m> Code<'m> {
    pub fn new(module: &'m Module, function: &'m Function, liberties: Liberties) -> Result<Self, Stop> {
        let (params, results) = Default::default();
        let room = function.insts.len() / 2;
        let (known, constants) =
            (FxHashMap::with_capacity_and_hasher(room, FxBuildHasher), Vec::with_capacity(room));
        let mut allocator = Allocator { module, next: 1, params, results, known, constants };
        allocator.results.resize(function.insts.len());
        for param in &function.params {
            let operand = allocator.allocate(param.ty).map_err(|stop| stop.at(function.line))?;
            allocator.params.push(operand);
        }
        let result = allocator.allocate(function.return_type).map_err(|stop| stop.at(function.line))?;
        let (places, slices) = (order::places(function), Slices::new(function));
        let mut starts = SecondaryMap::<Block, usize>::new();
        let (mut repeats, mut copies) = (starts.clone(), Copies::default());
        for (index, &place) in places.iter().enumerate() {
            match place {
                Place::Repeat(head) => repeats[head] = index,
                Place::Block { block, .. } => {
                    starts[block] = index;
                    allocator.add_copies(function, block, &mut copies)?;
                }
            }
        }
        let (mut stations, mut steps) =
            (Vec::with_capacity(places.len()), Vec::with_capacity(function.insts.len()));
        for place in places {
            stations.push(match place {
                Place::Repeat(head) => Station::Repeat(starts[head]),
                Place::Block { block, is_irreducible } => {
                    let first = steps.len();
                    for &inst in function[block].insts.iter().filter(|&&inst| function[inst].op != Op::Phi) {
                        steps.push(
                            allocator
                                .step(function, inst, &slices)
                                .map_err(|stop| stop.at(function[inst].line))?,
                        );
                    }
                    let edge = |&to: &Block| Edge {
                        target: if starts[to] > starts[block] { starts[to] } else { repeats[to] },
                        copies: copies.get(&(block, to)).cloned().unwrap_or_default(),
                    };
                    let edges = function.successors(block).iter().map(edge).collect();
                    Station::Block { steps: first..steps.len(), edges, is_irreducible }
                }
            });
        }
        Ok(Code {
            function,
            liberties: liberties.with_attributes(&function.attributes),
            stations,
            steps,
            params: allocator.params,
            result,
            needs_helpers: slices.needs_helpers,
            computes_on_garbage: slices.computes_on_garbage,
            slot_count: allocator.next,
            constants: allocator.constants,
        })
    }

    pub fn new_slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        slots.resize_with(self.slot_count, Slot::default);
        self.constants.iter().for_each(|&(slot, value)| slots[slot] = Slot::splat(value));
        slots
    }
}
