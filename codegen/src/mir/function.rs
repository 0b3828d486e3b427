//! Machine functions and their blocks.

use std::ops::RangeInclusive;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use isa_spec::Target;
use smallvec::SmallVec;

use super::{Frame, Inst, Place, Reg, Registers, Value};
use crate::ir::Name;

/// Blocks are numbered in the order of selection: topological but for back edges, with each loop contiguous.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "bb");

/// What a conditional branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Scc0,
    Scc1,
    Vccz,
    Vccnz,
    Execz,
    Execnz,
}

impl Condition {
    pub fn inverse(self) -> Condition {
        use Condition::*;
        [Scc1, Scc0, Vccnz, Vccz, Execnz, Execz][self as usize]
    }

    pub fn mnemonic(self) -> &'static str {
        [
            "s_cbranch_scc0",
            "s_cbranch_scc1",
            "s_cbranch_vccz",
            "s_cbranch_vccnz",
            "s_cbranch_execz",
            "s_cbranch_execnz",
        ][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// The last instruction ends the wave or returns.
    #[default]
    Stop,
    /// To the end of the function's code, where a shader's epilog will be.
    Epilog,
    Jump(Block),
    Branch {
        condition: Condition,
        taken: Block,
        otherwise: Block,
    },
}

impl Exit {
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let (first, second) = match self {
            Exit::Stop | Exit::Epilog => (None, None),
            Exit::Jump(next) => (Some(next), None),
            Exit::Branch { taken, otherwise, .. } => {
                (Some(taken), Some(otherwise).filter(|&other| other != taken))
            }
        };
        first.into_iter().chain(second)
    }
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub result: Reg,
    pub incoming: SmallVec<[(Block, Value); 2]>,
    /// Each lane takes its own bit from the block that it came from.
    pub is_lane_mask: bool,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub name: Name,
    pub phis: Vec<Phi>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
}

impl BlockData {
    /// The index of the first instruction after the EXEC restore.
    pub fn body_start(&self) -> usize {
        self.insts.iter().take_while(|inst| inst.place == Place::Prologue).count()
    }

    /// The index of the first instruction that prepares the branch.
    pub fn body_end(&self) -> usize {
        self.insts.len() - self.insts.iter().rev().take_while(|inst| inst.place == Place::Tail).count()
    }

    pub fn prepend_to_body(&mut self, insts: impl IntoIterator<Item = Inst>) {
        let start = self.body_start();
        self.insts.splice(start..start, insts);
    }

    pub fn append_to_body(&mut self, insts: impl IntoIterator<Item = Inst>) {
        let end = self.body_end();
        self.insts.splice(end..end, insts);
    }

    /// Replaces each instruction by whatever `replace` pushes.
    pub fn rewrite(&mut self, mut replace: impl FnMut(Inst, &mut Vec<Inst>)) {
        let room = Vec::with_capacity(self.insts.len() + 2);
        for inst in std::mem::replace(&mut self.insts, room) {
            replace(inst, &mut self.insts);
        }
    }
}

pub type Predecessors = SecondaryMap<Block, SmallVec<[Block; 2]>>;

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    pub target: &'static Target,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The order in which blocks are written out. Until blocks are placed, that of their numbers.
    pub layout: Vec<Block>,
    pub registers: Registers,
    pub symbols: Vec<String>,
    pub frame: Frame,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn add_symbol(&mut self, expression: String) -> Value {
        self.symbols.push(expression);
        Value::Symbol(self.symbols.len() as u32 - 1)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    pub fn predecessors(&self) -> Predecessors {
        let mut predecessors = Predecessors::with_capacity(self.blocks.len());
        for &block in &self.layout {
            self.blocks[block].exit.successors().for_each(|next| predecessors[next].push(block));
        }
        predecessors
    }

    /// Each cycle, from the block that a back edge goes to up to the last block with such an edge. Inner loops
    /// come before outer ones.
    pub fn loops(&self) -> Vec<RangeInclusive<usize>> {
        let mut last_latch = vec![None; self.blocks.len()];
        for (block, data) in &self.blocks {
            for header in data.exit.successors().filter(|&next| next <= block) {
                last_latch[header.index()] = Some(block.index());
            }
        }
        last_latch.into_iter().enumerate().rev().filter_map(|(header, last)| Some(header..=last?)).collect()
    }

    /// How many loops each block is in, by its number.
    pub fn loop_depths(&self) -> Vec<u32> {
        let mut changes = vec![0; self.blocks.len() + 1];
        for blocks in self.loops() {
            changes[*blocks.start()] += 1;
            changes[*blocks.end() + 1] -= 1;
        }
        let running = changes.into_iter().scan(0_i32, |depth, change| {
            *depth += change;
            Some(*depth as u32)
        });
        running.collect()
    }
}
