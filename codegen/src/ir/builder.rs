//! Making and replacing instructions.

use cranelift_entity::SecondaryMap;

use super::{BinaryOp, Block, CastOp, Flags, Function, Inst, InstData, IntPredicate, Op, Pool, Type, Value};

/// Adds instructions at the end of a block, before its terminator if it has one.
pub struct Builder<'a> {
    pub function: &'a mut Function,
    pub pool: &'a mut Pool,
    pub block: Block,
    /// The line that new instructions take.
    pub line: u32,
}

impl<'a> Builder<'a> {
    pub fn new(function: &'a mut Function, pool: &'a mut Pool) -> Self {
        Self { block: function.entry(), line: function.line, function, pool }
    }

    /// Goes to a block, and takes the line of its last instruction.
    pub fn at(&mut self, block: Block) -> &mut Self {
        self.block = block;
        self.line = self.function[block].insts.last().map_or(self.line, |&last| self.function[last].line);
        self
    }

    /// Empties a block and goes there, so that it can be filled anew. Returns what it held.
    pub fn reopen(&mut self, block: Block) -> Vec<Inst> {
        self.block = block;
        let room = Vec::with_capacity(self.function[block].insts.len());
        std::mem::replace(&mut self.function[block].insts, room)
    }

    /// Puts in an instruction that is in no block.
    pub fn place(&mut self, inst: Inst) {
        let Function { blocks, insts, .. } = &mut *self.function;
        let list = &mut blocks[self.block].insts;
        let is_closed = list.last().is_some_and(|&last| insts[last].op.is_terminator());
        list.insert(list.len() - usize::from(is_closed), inst);
    }

    pub fn insert(&mut self, data: InstData) -> Value {
        let inst = self.function.insts.push(data);
        self.place(inst);
        inst.into()
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.insert(InstData::new(op, ty, args, self.line))
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(self.pool, value)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.type_of(left), &[left, right])
    }

    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.pool.int(self.type_of(left), right);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.emit(Op::ICmp(predicate), Type::I1, &[left, right])
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, left: Value, right: u64) -> Value {
        let right = self.pool.int(self.type_of(left), right);
        self.compare(predicate, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    /// The value itself if it has the type already.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty { value } else { self.emit(Op::Cast(op), ty, &[value]) }
    }

    /// Cuts an integer to a type, or extends it in the given way.
    pub fn resize(&mut self, extension: CastOp, value: Value, ty: Type) -> Value {
        let is_too_wide = self.pool.types.bits(self.type_of(value)) > self.pool.types.bits(ty);
        self.cast(if is_too_wide { CastOp::Trunc } else { extension }, value, ty)
    }

    /// The opposite of an `i1`. A comparison in this block is made again the other way round.
    pub fn not(&mut self, condition: Value) -> Value {
        if let Some(bits) = self.pool.as_bits(condition) {
            return self.pool.bool(bits == 0);
        }
        let is_near =
            |inst: &Inst| self.function[self.block].insts.iter().rev().take(64).any(|other| other == inst);
        let data = condition.as_inst().filter(is_near).map(|inst| &self.function[inst]);
        match data.map(|data| (data, data.op.inverse_comparison())) {
            Some((data, Some(op))) => self.insert(InstData { op, ..data.clone() }),
            _ => self.negated(condition).unwrap_or_else(|| self.binary_with(BinaryOp::Xor, condition, 1)),
        }
    }

    /// The `i1` that this one is the negation of.
    pub fn negated(&self, condition: Value) -> Option<Value> {
        let data = self.function.definition(condition).filter(|data| data.op == Op::Binary(BinaryOp::Xor))?;
        (self.pool.as_bits(data.args[1])? == 1).then_some(data.args[0])
    }

    /// A pointer plus a number of bytes, of the index width of its address space.
    pub fn offset_by(&mut self, pointer: Value, bytes: Value, flags: Flags) -> Value {
        let data =
            InstData::new(Op::GetElementPtr(Type::I8), self.type_of(pointer), &[pointer, bytes], self.line);
        self.insert(InstData { flags, ..data })
    }

    /// A pointer plus a number of bytes that stays within its object.
    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        let index_type = self.index_type(pointer);
        let offset = self.pool.int(index_type, bytes);
        if bytes == 0 { pointer } else { self.offset_by(pointer, offset, Flags::INBOUNDS) }
    }

    /// The type of offsets from a pointer.
    pub fn index_type(&mut self, pointer: Value) -> Type {
        let space = self.pool.types.address_space(self.type_of(pointer)).unwrap_or_default();
        self.pool.types.int(space.index_bits())
    }

    /// Puts a phi at the top of a block.
    pub fn phi(
        &mut self,
        block: Block,
        ty: Type,
        incoming: impl IntoIterator<Item = (Block, Value)>,
    ) -> Inst {
        let (blocks, args) = incoming.into_iter().unzip();
        let phi =
            self.function.insts.push(InstData { blocks, args, ..InstData::new(Op::Phi, ty, &[], self.line) });
        self.function[block].insts.insert(0, phi);
        phi
    }

    /// Gives the block a terminator, in place of any that it has.
    pub fn terminate(&mut self, op: Op, args: &[Value], targets: &[Block]) {
        let Function { blocks, insts, .. } = &mut *self.function;
        blocks[self.block].insts.pop_if(|last| insts[*last].op.is_terminator());
        self.insert(InstData::new(op, Type::VOID, args, self.line).with_blocks(targets));
    }

    pub fn jump(&mut self, target: Block) {
        self.terminate(Op::Br, &[], &[target]);
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(Op::CondBr, &[condition], &[if_true, if_false]);
    }

    /// Puts a new, empty block on the edge between two blocks.
    pub fn split_edge(&mut self, from: Block, to: Block, name: &str) -> Block {
        let middle = self.at(from).function.add_block(name);
        self.at(middle).jump(to);
        self.function.retarget(from, to, middle);
        self.function.rename_predecessor(to, from, middle);
        middle
    }
}

/// Values that are to take the place of instructions. Collecting them lets one sweep rewrite all uses.
#[derive(Default)]
pub struct Replacements {
    values: SecondaryMap<Inst, Option<Value>>,
}

impl Replacements {
    pub fn insert(&mut self, inst: Inst, value: Value) {
        self.values[inst] = Some(value);
    }

    pub fn contains(&self, inst: Inst) -> bool {
        self.values[inst].is_some()
    }

    /// What a value has become, through any number of replacements.
    pub fn resolve(&mut self, mut value: Value) -> Value {
        while let Value::Inst(inst) = value
            && let Some(next) = self.values[inst]
        {
            value = next.as_inst().and_then(|next| self.values[next]).unwrap_or(next);
            self.values[inst] = Some(value);
        }
        value
    }

    pub fn resolve_args(&mut self, data: &mut InstData) {
        data.args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
    }

    /// Removes the replaced instructions and rewrites their uses. Returns whether there were any.
    pub fn apply(mut self, function: &mut Function) -> bool {
        if self.values.is_empty() {
            return false;
        }
        for &block in &function.layout {
            let insts = &mut function.blocks[block].insts;
            insts.retain(|&inst| !self.contains(inst));
            insts.iter().for_each(|&inst| self.resolve_args(&mut function.insts[inst]));
        }
        true
    }
}
