//! Instruction selection: from scalarised, annotated IR to machine IR in SSA form.
//!
//! An IR value is a list of machine values: one lane mask for an `i1`, and otherwise a word for each 32 bits of
//! each scalar in it. Bits above a narrow type's width are garbage. A result is in SGPRs if all its sources are
//! and the scalar unit can compute it, so uniformity is only consulted for phis and where a scalar is required.
//!
//! Operands are not yet legal for their encodings, and much of what is emitted is dead: later passes see to both.

mod address;
mod atomic;
mod builder;
mod control;
mod convention;
mod convert;
mod divide;
mod elementary;
mod float;
mod integer;
mod intrinsic;
mod kernel;
mod mask;
mod memory;
mod values;
mod word;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use isa_spec::{Feature, Generation, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::CompileError;
use crate::analysis::Uniformity;
use crate::ir::{self, InstData, Op, Pool, Type};
use crate::mir::{self, Input, Reg, Value};
use crate::pipeline::Unit;
use builder::{BlockState, Facts};

/// The words and masks of one IR value.
type Words = SmallVec<[Value; 2]>;
type Selected<T = Words> = Result<T, CompileError>;

struct Selector<'a> {
    module: &'a ir::Module,
    source: &'a ir::Function,
    pool: &'a mut Pool,
    target: &'static Target,
    uniformity: Uniformity,
    /// The instructions and parameters that are operands of something.
    used: FxHashSet<ir::Value>,
    params: Vec<Words>,
    results: SecondaryMap<ir::Inst, Option<Words>>,
    blocks: SecondaryMap<ir::Block, Option<mir::Block>>,
    ways_out: SecondaryMap<ir::Block, Option<ir::Block>>,
    /// Where the machine phis of each IR phi start in their block.
    first_phis: FxHashMap<ir::Inst, usize>,
    /// What each phi takes from each predecessor, of which a `switch` can give it thousands.
    phi_inputs: FxHashMap<(ir::Inst, ir::Block), ir::Value>,
    inputs: Vec<(Input, Reg)>,
    lds_addresses: FxHashMap<ir::GlobalId, u32>,

    out: mir::Function,
    facts: Facts,
    block: BlockState,
    line: u32,
    /// An instruction that the current expansion asked for and the chip lacks.
    missing: Option<String>,
}

pub fn run(unit: &mut Unit) -> Selected<mir::Function> {
    let uniformity = unit.take_uniformity();
    let (source, target) = (&unit.function, unit.options.target);
    if target.has(Feature::Gfx940Insts) {
        return Err(CompileError::unsupported(source.line, format!("compiling for {}", target.name)));
    }
    let mut out = mir::Function {
        name: source.name.clone(),
        target,
        blocks: PrimaryMap::with_capacity(source.layout.len()),
        layout: Vec::new(),
        registers: mir::Registers::default(),
        symbols: Vec::new(),
        frame: convention::frame(source, target),
    };
    let mut blocks = SecondaryMap::new();
    for &block in &source.layout {
        let machine =
            out.blocks.push(mir::BlockData { name: source[block].name.clone(), ..Default::default() });
        out.layout.push(machine);
        blocks[block] = Some(machine);
    }
    let operands = source.instructions().flat_map(|(_, inst)| source[inst].args.iter().copied());
    let phis = source.layout.iter().flat_map(|&block| source.phis(block));
    let phi_inputs =
        phis.flat_map(|&phi| source[phi].incoming().map(move |(from, value)| ((phi, from), value)));
    let mut selector = Selector {
        module: unit.module,
        source,
        uniformity,
        pool: unit.pool,
        target,
        used: operands.filter(|value| value.as_constant().is_none()).collect(),
        params: Vec::new(),
        results: SecondaryMap::with_capacity(source.insts.len()),
        blocks,
        ways_out: control::ways_out(source),
        first_phis: FxHashMap::default(),
        phi_inputs: phi_inputs.collect(),
        inputs: Vec::new(),
        lds_addresses: FxHashMap::default(),
        out,
        facts: Facts::default(),
        block: BlockState::new(mir::Function::ENTRY),
        line: source.line,
        missing: None,
    };
    selector.select_function()?;
    Ok(selector.out)
}

impl Selector<'_> {
    fn select_function(&mut self) -> Selected<()> {
        let source = self.source;
        self.receive_arguments()?;
        let clobbered = memory::clobbered_blocks(source, self.pool);
        for &block in &source.layout {
            if block != source.entry() {
                self.block = BlockState::new(self.machine_block(block));
            }
            self.block.is_memory_clobbered = clobbered[block];
            for &inst in &source[block].insts {
                self.line = source[inst].line;
                self.select_inst(block, inst)?;
                if let Some(mnemonic) = self.missing.take() {
                    return self.refuse(format!("this needs `{mnemonic}`, which {} lacks", self.target.name));
                }
                self.block.is_memory_clobbered |= memory::may_clobber(source, self.pool, &source[inst]);
            }
            self.out.blocks[self.block.id].insts = std::mem::take(&mut self.block.insts);
        }
        self.place_inputs();
        Ok(())
    }

    fn select_inst(&mut self, block: ir::Block, inst: ir::Inst) -> Selected<()> {
        let data = &self.source[inst];
        let count = self.word_count(data.ty)?;
        let words = match &data.op {
            Op::Phi => return self.declare_phi(block, inst).map(drop),
            op if op.is_terminator() => self.terminator(block, data)?,
            _ => self.operation(data, self.used.contains(&inst.into()))?,
        };
        if words.len() != count && self.missing.is_none() {
            return self.refuse_type(data.ty);
        }
        self.results[inst] = Some(words);
        Ok(())
    }

    fn operation(&mut self, inst: &InstData, is_used: bool) -> Selected {
        match &inst.op {
            Op::Binary(op) if op.is_float() => self.float_binary(*op, inst),
            Op::Binary(op) => self.integer_binary(*op, inst),
            Op::FNeg => self.change_sign(inst.args[0], word::IntOp::Xor),
            Op::ICmp(predicate) => {
                Ok(smallvec![self.integer_compare(*predicate, inst.args[0], inst.args[1])?])
            }
            Op::FCmp(predicate) => {
                Ok(smallvec![self.float_compare(*predicate, inst.args[0], inst.args[1])?])
            }
            Op::Cast(op) => self.cast(*op, inst.args[0], inst.ty),
            Op::Select => self.select(inst),
            Op::Freeze => self.freeze(inst.args[0]),
            Op::Build => inst.args.iter().try_fold(Words::new(), |mut all, &member| {
                all.extend(self.words(member)?);
                Ok(all)
            }),
            Op::ExtractElement => {
                match self.pool.as_bits(inst.args[1]).and_then(|index| u32::try_from(index).ok()) {
                    Some(index) => self.member(inst.args[0], &[index]),
                    None => self.refuse("an element chosen at run time"),
                }
            }
            Op::ExtractValue(path) => self.member(inst.args[0], path),
            Op::Alloca { allocated, align } => self.alloca(inst, *allocated, *align),
            Op::GetElementPtr(_) => self.offset_pointer(inst),
            Op::Load(access) => self.load(inst, *access),
            Op::Store(access) => self.store(inst, *access),
            Op::AtomicRmw(op, access) => self.atomic_rmw(*op, *access, inst, is_used),
            Op::CmpXchg { access, failure, .. } => self.compare_exchange(*access, *failure, inst),
            Op::Fence(ordering, scope) => Ok(self.fence(*ordering, *scope)),
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic, inst, is_used),
            Op::IfBreak | Op::EndCf => self.mask_bookkeeping(inst),
            Op::Call(ir::Callee::Function(id), _) => self
                .refuse(format!("a call of `{}`, which cannot be inlined", self.module.functions[*id].name)),
            Op::Call(ir::Callee::Indirect, _) => self.refuse("an indirect call"),
            Op::Call(ir::Callee::Asm(_), _) => self.refuse("inline assembly"),
            Op::Other(keyword) => self.refuse(format!("`{keyword}`")),
            _ => self.refuse("a vector or aggregate operation that has not been scalarised"),
        }
    }

    fn refuse<T>(&self, what: impl Into<String>) -> Selected<T> {
        Err(CompileError::unsupported(self.line, what))
    }

    fn refuse_type<T>(&self, ty: Type) -> Selected<T> {
        self.refuse(format!("this operation on `{}`", self.pool.types.spell(ty)))
    }

    fn type_of(&self, value: ir::Value) -> Type {
        self.source.type_of(self.pool, value)
    }

    fn machine_block(&self, block: ir::Block) -> mir::Block {
        self.blocks[block].expect("branches stay within the function")
    }

    fn is_from(&self, generation: Generation) -> bool {
        self.target.generation >= generation
    }
}
