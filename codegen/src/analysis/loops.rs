//! Natural loops and their nesting.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::{Cfg, Dominators};
use crate::ir::Block;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

struct LoopData {
    header: Block,
    parent: Option<Loop>,
    /// Where its blocks are in `order`.
    positions: Range<u32>,
}

pub struct Loops {
    /// Inner loops come before outer ones.
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
    /// The reachable blocks in a topological order in which each loop's blocks are together.
    pub order: Vec<Block>,
    positions: SecondaryMap<Block, u32>,
}

impl Loops {
    pub fn compute(cfg: &Cfg, dominators: &Dominators) -> Self {
        let positions = SecondaryMap::with_default(u32::MAX);
        let mut loops =
            Self { loops: PrimaryMap::new(), innermost: SecondaryMap::new(), order: Vec::new(), positions };
        let mut shortcuts = SecondaryMap::new();
        for &header in cfg.order.iter().rev() {
            let latches = cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from));
            let latches: Vec<Block> = latches.copied().collect();
            if !latches.is_empty() {
                loops.discover(cfg, header, latches, &mut shortcuts);
            }
        }
        loops.arrange(cfg);
        loops
    }

    /// Walks back from the latches. `shortcuts` leads from a loop towards the outermost one found around it.
    fn discover(
        &mut self,
        cfg: &Cfg,
        header: Block,
        mut pending: Vec<Block>,
        shortcuts: &mut SecondaryMap<Loop, Option<Loop>>,
    ) {
        let id = self.loops.push(LoopData { header, parent: None, positions: 0..1 });
        self.innermost[header] = Some(id);
        while let Some(mut block) = pending.pop() {
            let mut size = 1;
            if let Some(mut outer) = self.innermost[block] {
                while outer != id
                    && let Some(next) = shortcuts[outer].replace(id)
                {
                    outer = next;
                }
                if outer == id {
                    continue;
                }
                self.loops[outer].parent = Some(id);
                (block, size) = (self.header(outer), self.loops[outer].positions.end);
            } else {
                self.innermost[block] = Some(id);
            }
            self.loops[id].positions.end += size;
            pending.extend(cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from)));
        }
    }

    /// Gives each loop, whose range so far starts at 0, its place.
    fn arrange(&mut self, cfg: &Cfg) {
        self.order = cfg.order.clone();
        // The next free position in the function, and in each loop.
        let mut next_free = vec![0; self.loops.len() + 1];
        let slot = |level: Option<Loop>| level.map_or(0, |id| id.0 as usize + 1);
        for &block in &cfg.order {
            if let Some(id) = self.headed_by(block) {
                let LoopData { parent, positions, .. } = &mut self.loops[id];
                let start = next_free[slot(*parent)];
                *positions = start..start + positions.end;
                (next_free[slot(*parent)], next_free[slot(Some(id))]) = (positions.end, start);
            }
            let position = &mut next_free[slot(self.innermost[block])];
            self.order[*position as usize] = block;
            self.positions[block] = *position;
            *position += 1;
        }
    }

    /// Inner loops come before outer ones.
    pub fn all(&self) -> cranelift_entity::Keys<Loop> {
        self.loops.keys()
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&id| self.header(id) == block)
    }

    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.loops[id].positions.contains(&self.positions[block])
    }

    /// The loops that hold `from` but not `to`, innermost first.
    pub fn left_between(&self, from: Block, to: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.innermost(from), |&id| self.parent(id))
            .take_while(move |&id| !self.contains(id, to))
    }
}
