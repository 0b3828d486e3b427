//! Chooses the x86-64 instructions for each node. The host has AVX-512 as of Ice Lake, and BMI2.

mod general;
mod memory;
mod vector;

use iced_x86::{Code, OpKind, Register};

use super::allocate::Allocator;
use super::assemble::{Function, Operand};
use super::graph::{Formula, Graph, Id, Term};
use super::operator::{File, Operator, Width};

/// Returns nothing if the function would need too large a frame.
pub fn compile(graph: &Graph, order: &[Id]) -> Option<Function> {
    let mut allocator = Allocator::new(graph, order);
    for (position, &id) in order.iter().enumerate() {
        let (formula, operands) = (graph[id].formula, graph[id].operands());
        let mut emitter = Emitter { allocator: &mut allocator, id, position, formula, operands };
        match (formula.operator, formula.file) {
            (Operator::Store(_), _) => emitter.store(),
            (Operator::Transfer, _) => emitter.transfer(),
            (Operator::Fetch(passage, _), _) => emitter.fetch(passage),
            (Operator::Gather(_), _) => emitter.gather(),
            (Operator::Accumulate(_), _) => emitter.accumulate(),
            (Operator::Put(passage, _), _) => emitter.put(passage),
            (Operator::Guard(comparison), _) => emitter.guard(comparison),
            (_, File::General) => emitter.general(),
            (Operator::Compare(comparison), _) => _ = emitter.compare_vectors(comparison),
            (_, File::Vector) => emitter.vector(),
            (_, File::Mask) => emitter.mask(),
        }
        allocator.finish(id);
    }
    allocator.assembler.finish()
}

/// Emits the instructions for one node.
struct Emitter<'a, 'g> {
    allocator: &'a mut Allocator<'g>,
    id: Id,
    position: usize,
    formula: Formula,
    operands: &'g [Id],
}

fn by_width<T>(width: Width, [narrow, wide]: [T; 2]) -> T {
    if width == Width::Wide { wide } else { narrow }
}

impl Emitter<'_, '_> {
    fn emit(&mut self, code: Code, operands: &[Operand]) {
        self.allocator.assembler.emit(code, operands);
    }

    fn register(&mut self, operand: usize) -> Register {
        self.allocator.register(self.operands[operand])
    }

    fn any(&mut self, operand: usize, width: Width) -> Operand {
        self.allocator.register_or_memory(self.operands[operand], self.position, width)
    }

    fn result(&mut self) -> Operand {
        self.allocator.result(self.id, self.position).into()
    }

    fn result_over(&mut self, operand: usize) -> Register {
        self.allocator.result_over(self.id, self.position, self.operands[operand])
    }

    fn ends_here(&self, operand: usize) -> bool {
        self.allocator.ends_at(self.operands[operand], self.position)
    }

    /// An operand as the immediate of an instruction on general registers, if it can be one.
    fn immediate(&self, operand: usize, width: Width) -> Option<Operand> {
        let Term::Constant(bits) = self.formula.terms[operand] else { return None };
        let kind = by_width(width, [OpKind::Immediate32, OpKind::Immediate32to64]);
        (width != Width::Wide || i32::try_from(bits as i64).is_ok()).then_some(Operand::Immediate(kind, bits))
    }
}
