//! Instructions and their operands.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use super::{Attributes, Block, Constant, Name, Op, Type, ValueAttributes};

/// An instruction of a function, and the value that it yields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Inst(Inst),
    /// A parameter of the function, from 0.
    Param(u32),
    Constant(Constant),
}

impl Value {
    pub fn as_inst(self) -> Option<Inst> {
        if let Value::Inst(inst) = self { Some(inst) } else { None }
    }

    pub fn as_constant(self) -> Option<Constant> {
        if let Value::Constant(constant) = self { Some(constant) } else { None }
    }
}

impl From<Inst> for Value {
    fn from(inst: Inst) -> Self {
        Value::Inst(inst)
    }
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Value::Constant(constant)
    }
}

bitflags::bitflags! {
    /// What an instruction promises, on pain of poison, and the liberties that it allows.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const INBOUNDS = 1 << 0;
        const NUSW = 1 << 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        /// All the fast-math flags.
        const FAST = 0x7f << 8;
    }
}

impl Flags {
    /// The spellings, in the order in which they are written.
    pub const KEYWORDS: [(&str, Flags); 16] = [
        ("inbounds", Flags::INBOUNDS),
        ("nusw", Flags::NUSW),
        ("nuw", Flags::NUW),
        ("nsw", Flags::NSW),
        ("exact", Flags::EXACT),
        ("disjoint", Flags::DISJOINT),
        ("nneg", Flags::NNEG),
        ("samesign", Flags::SAMESIGN),
        ("fast", Flags::FAST),
        ("reassoc", Flags::REASSOC),
        ("nnan", Flags::NNAN),
        ("ninf", Flags::NINF),
        ("nsz", Flags::NSZ),
        ("arcp", Flags::ARCP),
        ("contract", Flags::CONTRACT),
        ("afn", Flags::AFN),
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub struct InstData {
    pub op: Op,
    /// The type of the result, or [`Type::VOID`].
    pub ty: Type,
    /// The operands, as [`Op`] lists them.
    pub args: SmallVec<[Value; 3]>,
    /// A terminator's successors, or a phi's predecessors.
    pub blocks: SmallVec<[Block; 2]>,
    pub flags: Flags,
    /// The line of the text, from 1. What a pass makes takes the line of its cause.
    pub line: u32,
    pub name: Name,
    pub annotations: Option<Box<Annotations>>,
}

impl InstData {
    pub fn new(op: Op, ty: Type, args: &[Value], line: u32) -> Self {
        Self {
            op,
            ty,
            args: SmallVec::from_slice(args),
            blocks: SmallVec::new(),
            flags: Flags::empty(),
            line,
            name: Name::default(),
            annotations: None,
        }
    }

    pub fn with_blocks(self, blocks: &[Block]) -> Self {
        Self { blocks: SmallVec::from_slice(blocks), ..self }
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.op, Op::Phi)
    }

    /// A phi's predecessors, each with its value.
    pub fn incoming(&self) -> impl Iterator<Item = (Block, Value)> + '_ {
        self.blocks.iter().copied().zip(self.args.iter().copied())
    }

    /// The value that a phi takes from a predecessor.
    pub fn incoming_from(&self, predecessor: Block) -> Option<Value> {
        self.incoming().find(|&(block, _)| block == predecessor).map(|(_, value)| value)
    }

    pub fn add_incoming(&mut self, predecessor: Block, value: Value) {
        self.blocks.push(predecessor);
        self.args.push(value);
    }

    /// Takes a phi's value for one of its predecessors away.
    pub fn remove_incoming(&mut self, predecessor: Block) -> Value {
        let index = self.blocks.iter().rposition(|&block| block == predecessor).expect("it is a predecessor");
        self.blocks.swap_remove(index);
        self.args.swap_remove(index)
    }

    /// Takes a phi's values for some predecessors away.
    pub fn take_incoming(&mut self, mut is_taken: impl FnMut(Block) -> bool) -> Vec<(Block, Value)> {
        let (taken, kept): (_, Vec<_>) = self.incoming().partition(|&(block, _)| is_taken(block));
        (self.blocks, self.args) = kept.into_iter().unzip();
        taken
    }

    pub fn rename_block(&mut self, old: Block, new: Block) {
        self.blocks.iter_mut().filter(|block| **block == old).for_each(|block| *block = new);
    }

    /// Whether metadata of this kind, such as `invariant.load`, is attached.
    pub fn has_metadata(&self, kind: &str) -> bool {
        self.annotations.as_ref().is_some_and(|annotations| annotations.metadata.iter().any(|k| k == kind))
    }
}

/// An instruction's metadata, and a call's attributes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    /// A call's return attributes, and `!range`, `!noundef`, `!nonnull`, `!align` and `!dereferenceable`.
    pub result: ValueAttributes,
    /// The attributes of a call's arguments: empty, or one for each.
    pub args: Vec<ValueAttributes>,
    /// A call's function attributes.
    pub attributes: Attributes,
    /// `!fpmath`: the error allowed, in ulps.
    pub fpmath: Option<f32>,
    /// The kinds of other metadata whose presence is its meaning: `invariant.load`, `nontemporal`, `amdgpu.*`.
    pub metadata: Vec<Name>,
}
