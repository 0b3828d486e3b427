//! Functions and their blocks.

use std::ops::{Index, IndexMut, Range};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::{Attributes, CallingConv, Inst, InstData, Linkage, Name, Pool, Type, Value, ValueAttributes};

/// A basic block of a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    pub name: Name,
    /// Phis first, and one terminator last.
    pub insts: Vec<Inst>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub ty: Type,
    pub name: Name,
    pub attributes: ValueAttributes,
}

/// A definition, or a declaration if it has no blocks.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: Name,
    pub linkage: Linkage,
    pub calling_conv: CallingConv,
    pub params: Vec<Param>,
    pub is_variadic: bool,
    pub return_type: Type,
    pub return_attributes: ValueAttributes,
    pub attributes: Attributes,
    /// `!reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// The line of `define` or `declare`, from 1.
    pub line: u32,
    /// The bytes of the text from `define` or `declare` to the end.
    pub span: Range<usize>,
    /// The blocks that are part of the function, the entry first. The entry has no predecessors.
    pub layout: Vec<Block>,
    /// Every block ever made; passes leave removed ones behind.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Every instruction ever made; only those in the blocks of `layout` are part of the function.
    pub insts: PrimaryMap<Inst, InstData>,
}

impl Function {
    /// A declaration of `void ()`.
    pub fn new(name: Name, calling_conv: CallingConv) -> Self {
        Self {
            name,
            linkage: Linkage::External,
            calling_conv,
            params: Vec::new(),
            is_variadic: false,
            return_type: Type::VOID,
            return_attributes: ValueAttributes::default(),
            attributes: Attributes::default(),
            required_group_size: None,
            line: 0,
            span: 0..0,
            layout: Vec::new(),
            blocks: PrimaryMap::new(),
            insts: PrimaryMap::new(),
        }
    }

    pub fn is_declaration(&self) -> bool {
        self.layout.is_empty()
    }

    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    pub fn type_of(&self, pool: &Pool, value: Value) -> Type {
        match value {
            Value::Inst(inst) => self[inst].ty,
            Value::Param(index) => self.params[index as usize].ty,
            Value::Constant(constant) => pool.type_of(constant),
        }
    }

    /// The instruction that yields a value.
    pub fn definition(&self, value: Value) -> Option<&InstData> {
        value.as_inst().map(|inst| &self[inst])
    }

    pub fn terminator(&self, block: Block) -> Inst {
        *self[block].insts.last().expect("a block ends in a terminator")
    }

    /// One for each edge, so a block can be there twice.
    pub fn successors(&self, block: Block) -> &[Block] {
        &self[self.terminator(block)].blocks
    }

    pub fn phis(&self, block: Block) -> &[Inst] {
        let insts = &self[block].insts;
        &insts[..insts.iter().take_while(|&&inst| self[inst].is_phi()).count()]
    }

    /// The instructions that are part of the function, in the order of the layout.
    pub fn instructions(&self) -> impl Iterator<Item = (Block, Inst)> + '_ {
        self.layout.iter().flat_map(|&block| self[block].insts.iter().map(move |&inst| (block, inst)))
    }

    /// Makes an empty block at the end of the layout.
    pub fn add_block(&mut self, name: impl Into<Name>) -> Block {
        let block = self.blocks.push(BlockData { name: name.into(), insts: Vec::new() });
        self.layout.push(block);
        block
    }

    pub fn append(&mut self, block: Block, data: InstData) -> Inst {
        let inst = self.insts.push(data);
        self[block].insts.push(inst);
        inst
    }

    /// Sends a block's edges to `old` to `new` instead. Phis are left alone.
    pub fn retarget(&mut self, block: Block, old: Block, new: Block) {
        let terminator = self.terminator(block);
        self[terminator].rename_block(old, new);
    }

    /// Has a block's phis take from `new` what they took from `old`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        for phi in self.phis(block).to_vec() {
            self[phi].rename_block(old, new);
        }
    }

    /// Tells the phis after `new` that it has taken over the terminator of `old`.
    pub fn hand_over_edges(&mut self, old: Block, new: Block) {
        if old != new {
            self.successors(new)
                .to_vec()
                .into_iter()
                .for_each(|successor| self.rename_predecessor(successor, old, new));
        }
    }

    /// The block that holds each instruction.
    pub fn homes(&self) -> SecondaryMap<Inst, Block> {
        let mut homes = SecondaryMap::with_default(self.entry());
        homes.resize(self.insts.len());
        self.instructions().for_each(|(block, inst)| homes[inst] = block);
        homes
    }
}

impl Index<Inst> for Function {
    type Output = InstData;

    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
