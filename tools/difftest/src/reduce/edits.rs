//! Small changes that make a function simpler. They need not keep its meaning, nor even keep it valid.

use codegen::ir::{Block, Builder, Function, Inst, Op, Pool, Replacements, Type, TypeData, Value};

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    /// A branch always takes the successor with this index.
    Decide(usize),
    /// A terminator becomes a return.
    Return,
    /// An instruction that nothing needs goes.
    Remove,
    /// A result becomes this number.
    Number(u64),
    /// A result becomes the operand with this index, or the nearest value of its type that feeds that.
    Operand(usize),
    /// A result becomes one of the first values of its type in the function.
    Early(usize),
    /// A constant operand becomes this number.
    Constant(u64),
    /// A block takes in its only successor.
    Merge,
    /// Branches go past a block that only jumps.
    Bypass,
}

/// Those that can take most away come first.
pub const EDITS: [Edit; 19] = [
    Edit::Remove,
    Edit::Decide(1),
    Edit::Decide(0),
    Edit::Operand(0),
    Edit::Operand(1),
    Edit::Number(0),
    Edit::Merge,
    Edit::Bypass,
    Edit::Return,
    Edit::Number(1),
    Edit::Operand(2),
    Edit::Decide(2),
    Edit::Early(0),
    Edit::Early(1),
    Edit::Early(2),
    Edit::Early(3),
    Edit::Early(5),
    Edit::Constant(0),
    Edit::Constant(1),
];

impl Edit {
    /// The instructions that it may apply to, the last first: what they leave unused goes with them.
    pub fn sites(self, function: &Function) -> Vec<(Block, Inst)> {
        let applies = |&(_, inst): &(Block, Inst)| {
            let data = &function[inst];
            match self {
                Edit::Decide(index) => data.op.is_terminator() && data.blocks.len() > index.max(1),
                Edit::Return => data.op.is_terminator() && data.op != Op::Ret,
                Edit::Remove => {
                    !data.op.is_terminator() && (data.ty == Type::VOID || data.op.access().is_some())
                }
                Edit::Number(_) | Edit::Early(_) => data.ty != Type::VOID,
                Edit::Operand(index) => data.ty != Type::VOID && index < data.args.len(),
                // Many arguments of intrinsics are settings, of which not all are valid.
                Edit::Constant(_) => {
                    data.op.intrinsic().is_none() && data.args.iter().any(|arg| arg.as_constant().is_some())
                }
                Edit::Merge | Edit::Bypass => data.op == Op::Br,
            }
        };
        let mut sites: Vec<_> = function.instructions().filter(applies).collect();
        sites.reverse();
        sites
    }

    pub fn apply(self, function: &mut Function, pool: &mut Pool, sites: &[(Block, Inst)]) {
        let mut builder = Builder::new(function, pool);
        let mut replacements = Replacements::default();
        for &(block, inst) in sites {
            let value = self.apply_at(builder.at(block), inst, &mut replacements);
            if let Some(value) = value.filter(|&value| replacements.resolve(value) != inst.into()) {
                replacements.insert(inst, value);
            }
        }
        replacements.apply(function);
    }

    /// Returns the value that is to take the instruction's place, if any.
    fn apply_at(self, builder: &mut Builder, inst: Inst, replacements: &mut Replacements) -> Option<Value> {
        let (block, data) = (builder.block, builder.function[inst].clone());
        match self {
            Edit::Decide(index) => builder.jump(data.blocks[index]),
            Edit::Return => {
                let ty = builder.function.return_type;
                let result = (ty != Type::VOID).then(|| builder.pool.zero(ty).into());
                builder.terminate(Op::Ret, result.as_slice(), &[]);
            }
            Edit::Remove => builder.function[block].insts.retain(|&other| other != inst),
            Edit::Number(bits) => return number(builder.pool, data.ty, bits),
            Edit::Operand(index) => return source_of_type(builder, data.args[index], data.ty),
            Edit::Early(index) => {
                let params = (0..builder.function.params.len() as u32).map(Value::Param);
                let earlier = builder
                    .function
                    .instructions()
                    .map(|(_, other)| other)
                    .take_while(|&other| other != inst);
                return params
                    .chain(earlier.map(Value::from))
                    .filter(|&value| builder.type_of(value) == data.ty)
                    .nth(index);
            }
            Edit::Constant(bits) => {
                let is_plain = |arg: &Value| builder.pool.as_splat(*arg).is_some_and(|old| old <= 1);
                let index = data.args.iter().position(|arg| arg.as_constant().is_some() && !is_plain(arg))?;
                let ty = builder.type_of(data.args[index]);
                builder.function[inst].args[index] = number(builder.pool, ty, bits)?;
            }
            Edit::Merge => merge(builder.function, block, replacements),
            Edit::Bypass => bypass(builder.function, block),
        }
        None
    }
}

/// No pointer: the null one would only make the behaviour undefined.
fn number(pool: &mut Pool, ty: Type, bits: u64) -> Option<Value> {
    match pool[ty] {
        TypeData::Int(_) => Some(pool.int(ty, bits)),
        TypeData::Pointer(_) | TypeData::Other(_) => None,
        _ => (bits == 0).then(|| pool.zero(ty).into()),
    }
}

fn source_of_type(builder: &Builder, operand: Value, ty: Type) -> Option<Value> {
    const MOST_STEPS: usize = 6;
    let sources = std::iter::successors(Some(operand), |&value| {
        builder.function.definition(value)?.args.first().copied()
    });
    sources.take(MOST_STEPS).find(|&value| builder.type_of(value) == ty)
}

fn predecessors(function: &Function, block: Block) -> Vec<Block> {
    function.layout.iter().copied().filter(|&from| function.successors(from).contains(&block)).collect()
}

fn merge(function: &mut Function, block: Block, replacements: &mut Replacements) {
    if !function.layout.contains(&block) {
        return;
    }
    let &[next] = function.successors(block) else { return };
    if next == block || predecessors(function, next) != [block] {
        return;
    }
    function.phis(next).iter().for_each(|&phi| replacements.insert(phi, function[phi].args[0]));
    let insts = std::mem::take(&mut function[next].insts);
    function[block].insts.pop();
    function[block].insts.extend(insts);
    function.layout.retain(|&other| other != next);
    function.hand_over_edges(next, block);
}

fn bypass(function: &mut Function, block: Block) {
    let &[next] = function.successors(block) else { return };
    let own_phis = function.phis(block).to_vec();
    if next == block || function[block].insts.len() != own_phis.len() + 1 {
        return;
    }
    for from in predecessors(function, block) {
        for phi in function.phis(next).to_vec() {
            let through = function[phi].incoming_from(block).and_then(|value| match value {
                Value::Inst(own) if own_phis.contains(&own) => function[own].incoming_from(from),
                _ => Some(value),
            });
            if let (Some(value), None) = (through, function[phi].incoming_from(from)) {
                function[phi].add_incoming(from, value);
            }
        }
        function.retarget(from, block, next);
    }
}

/// Their indices, in order.
pub fn unused_params(function: &Function) -> Vec<u32> {
    let is_used =
        |index| function.instructions().any(|(_, inst)| function[inst].args.contains(&Value::Param(index)));
    (0..function.params.len() as u32).filter(|&index| !is_used(index)).collect()
}

/// `unused` is in order.
pub fn drop_params(function: &mut Function, unused: &[u32]) {
    for &index in unused.iter().rev() {
        function.params.remove(index as usize);
    }
    for arg in function.insts.values_mut().flat_map(|data| &mut data.args) {
        if let Value::Param(index) = arg {
            *index -= unused.partition_point(|dropped| dropped < index) as u32;
        }
    }
}
