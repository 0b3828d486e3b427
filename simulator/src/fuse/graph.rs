//! What a run of operations computes, as nodes that are each about one host instruction.

use rustc_hash::FxHashMap;

use super::operator::{Address, Element, File, Operator, Passage, Reading, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An operand as the simplifier sees it, before it is in any file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(u64),
    Node(Id),
}

impl Term {
    pub const ZERO: Term = Term::Constant(0);

    pub fn id(self) -> Option<Id> {
        match self {
            Term::Constant(_) => None,
            Term::Node(id) => Some(id),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    pub operator: Operator,
    pub width: Width,
    pub file: File,
    pub terms: [Term; 3],
}

#[derive(Debug)]
pub struct Node {
    pub formula: Formula,
    /// The terms, each in the file from which the host instruction takes it.
    operands: [Id; 3],
    count: u8,
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        &self.operands[..self.count.into()]
    }
}

/// A node comes after its operands, and no two are alike.
#[derive(Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    known: FxHashMap<Formula, Id>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Graph {
    pub fn with_capacity(nodes: usize) -> Graph {
        let known = FxHashMap::with_capacity_and_hasher(nodes, Default::default());
        Graph { nodes: Vec::with_capacity(nodes), known }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + ExactSizeIterator + use<> {
        (0..self.nodes.len() as u32).map(Id)
    }

    pub fn formula(&self, term: Term) -> Option<Formula> {
        term.id().map(|id| self[id].formula)
    }

    pub fn is_uniform(&self, term: Term) -> bool {
        self.formula(term).is_none_or(|formula| formula.file == File::General)
    }

    /// Whether one mask plainly has no bits but those of another.
    pub fn is_within(&self, inner: Term, outer: Term) -> bool {
        inner == outer
            || outer == Term::Constant(u64::MAX)
            || self
                .formula(inner)
                .is_some_and(|it| it.operator == Operator::And && it.terms[..2].contains(&outer))
    }

    pub fn load(&mut self, address: Address, width: Width) -> Term {
        Term::Node(self.insert(Operator::Load(address), width, address.file(), &[]))
    }

    pub fn store(&mut self, address: Address, width: Width, value: Term) -> Id {
        self.insert(Operator::Store(address), width, address.file(), &[value])
    }

    pub fn fetch(&mut self, passage: Passage, number: u16, pointer: Term) -> Term {
        let (width, file) = match passage.element {
            Element::Nothing | Element::Word => (Width::Word, File::General),
            Element::Pair => (Width::Wide, File::General),
            _ => (Width::Word, File::Vector),
        };
        Term::Node(self.insert(Operator::Fetch(passage, number), width, file, &[pointer]))
    }

    pub fn put(&mut self, passage: Passage, number: u16, terms: [Term; 3]) -> Id {
        self.insert_masked(Operator::Put(passage, number), terms)
    }

    pub fn accumulate(&mut self, number: u16, terms: [Term; 3]) -> Id {
        self.insert(Operator::Accumulate(number), Width::Word, File::Vector, &terms)
    }

    pub fn gather(&mut self, number: u16, terms: [Term; 3]) -> Term {
        Term::Node(self.insert_masked(Operator::Gather(number), terms))
    }

    fn insert_masked(&mut self, operator: Operator, terms: [Term; 3]) -> Id {
        let count = if terms[2] == Term::Constant(1) { 2 } else { 3 };
        self.insert(operator, Width::Word, File::Vector, &terms[..count])
    }

    /// Returns nothing unless the term is a comparison.
    pub fn guard(&mut self, holds: Term) -> Option<Id> {
        let Formula { operator: Operator::Compare(comparison), file, terms, .. } = self.formula(holds)?
        else {
            return None;
        };
        Some(self.insert(Operator::Guard(comparison), Width::Bit, file, &terms[..2]))
    }

    pub fn first_word(&mut self, vector: Term) -> Term {
        match self.is_uniform(vector) {
            true => vector,
            false => Term::Node(self.insert(Operator::Transfer, Width::Word, File::General, &[vector])),
        }
    }

    /// What is the same in all lanes is computed once, in a general register, if the host can do it there.
    pub fn apply(&mut self, operator: Operator, width: Width, terms: &[Term]) -> Term {
        use Operator::*;
        if let Some(simpler) = self.simplified(operator, width, padded(terms)) {
            return simpler;
        }
        let has_general_form = match operator {
            Add | Subtract | Multiply | And | Or | Xor | ShiftLeft | ShiftRight(_) | Select => true,
            Join | Low | High => true,
            Compare(comparison) => comparison.reading != Reading::Float,
            _ => false,
        };
        let file = match width {
            _ if has_general_form && terms.iter().all(|&term| self.is_uniform(term)) => File::General,
            Width::Bit => File::Mask,
            _ => File::Vector,
        };
        Term::Node(self.insert(operator, width, file, terms))
    }

    /// A truth for each lane of a chunk, from a scalar with a bit for each lane of the wave.
    pub fn chunk_of_mask(&mut self, mask: Term, chunk: u8) -> Term {
        match (mask, self.formula(mask)) {
            (Term::Constant(bits @ (0 | u64::MAX)), _) => Term::Constant(bits & 1),
            (_, Some(Formula { operator: Operator::Transfer, terms: [Term::Node(whole), ..], .. })) => {
                let half = self[whole].operands[usize::from(chunk / 2)];
                Term::Node(self[half].operands[usize::from(chunk % 2)])
            }
            (_, Some(Formula { operator: Operator::Load(Address::Scalars(byte)), .. })) => {
                let address = Address::Scalars(byte + 2 * u16::from(chunk));
                Term::Node(self.insert(Operator::Load(address), Width::Bit, File::Mask, &[]))
            }
            _ if chunk == 0 => Term::Node(self.in_file(mask, Width::Wide, File::Mask)),
            _ => Term::Node(self.insert(Operator::MaskChunk(chunk), Width::Bit, File::Mask, &[mask])),
        }
    }

    /// The reverse of [`Graph::chunk_of_mask`].
    pub fn mask_of_chunks(&mut self, chunks: [Term; 4]) -> Term {
        if self.is_uniform(chunks[0]) && chunks == [chunks[0]; 4] {
            return self.apply(Operator::Select, Width::Wide, &[chunks[0], Term::ZERO, Term::Constant(!0)]);
        }
        let mut join =
            |width, halves: &[Term]| Term::Node(self.insert(Operator::JoinMasks, width, File::Mask, halves));
        let halves = [join(Width::Word, &chunks[..2]), join(Width::Word, &chunks[2..])];
        let whole = join(Width::Wide, &halves);
        Term::Node(self.insert(Operator::Transfer, Width::Wide, File::General, &[whole]))
    }

    /// `width` is the term's own. A term that is already in a vector or a mask stays as it is.
    pub fn in_file(&mut self, term: Term, width: Width, file: File) -> Id {
        match term {
            Term::Node(id) if file == File::General || !self.is_uniform(term) => id,
            _ if file == File::Mask && width == Width::Bit => {
                let all = self.mask_of_chunks([term; 4]);
                self.in_file(all, Width::Wide, File::Mask)
            }
            Term::Constant(bits) => self.insert(Operator::Literal(bits), width, file, &[]),
            Term::Node(id) => match self[id].formula.operator {
                load @ Operator::Load(_) => self.insert(load, width, file, &[]),
                _ => self.insert(Operator::Transfer, width, file, &[term]),
            },
        }
    }

    fn insert(&mut self, operator: Operator, width: Width, file: File, terms: &[Term]) -> Id {
        let formula = Formula { operator, width, file, terms: padded(terms) };
        if let Some(&id) = self.known.get(&formula) {
            return id;
        }
        let mut operands = [Id(0); 3];
        for (position, (operand, &term)) in operands.iter_mut().zip(terms).enumerate() {
            let (width, file) = formula.operand(position);
            *operand = self.in_file(term, width, file);
        }
        let id = Id(self.nodes.len() as u32);
        self.nodes.push(Node { formula, operands, count: terms.len() as u8 });
        self.known.insert(formula, id);
        id
    }
}

impl Formula {
    /// The width of an operand, and the file that it has to be in if it is uniform.
    fn operand(&self, position: usize) -> (Width, File) {
        let is_general = self.file == File::General;
        match self.operator {
            Operator::Transfer => (self.width, File::General),
            Operator::Fetch(..) | Operator::Gather(_) | Operator::Put(..) | Operator::Accumulate(_)
                if position == 0 =>
            {
                (Width::Wide, File::General)
            }
            Operator::Gather(_) | Operator::Put(..) if position == 2 => (Width::Bit, File::Mask),
            Operator::Compare(comparison) | Operator::Guard(comparison) if is_general => {
                (comparison.operands, File::General)
            }
            Operator::Compare(comparison) | Operator::Guard(comparison) => {
                (comparison.operands, File::Vector)
            }
            Operator::Select | Operator::Compress if position == 0 && !is_general => (Width::Bit, File::Mask),
            Operator::Join | Operator::Interleave { .. } => (Width::Word, self.file),
            Operator::MaskChunk(_) => (Width::Wide, File::Mask),
            Operator::JoinMasks => (Width::Bit, File::Mask),
            _ => (self.width, self.file),
        }
    }
}

pub(super) fn padded(terms: &[Term]) -> [Term; 3] {
    std::array::from_fn(|i| terms.get(i).copied().unwrap_or(Term::ZERO))
}
